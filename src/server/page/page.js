// All text from the model and from documents enters the page as text nodes, never as markup.

/**
 * @typedef {{path: string, line: number, quote: string}} Source
 * @typedef {{line: number, end_line: number, heading: string, text: string}} Passage
 * @typedef {{id: string, name: string, arguments: unknown}} Call
 * @typedef {object} Answer
 * @property {string} answer
 * @property {boolean} from_memory
 * @property {string[]} unsupported
 * @property {Source[]} sources
 * @property {{text: string, source: number}[]} figures
 * @property {{completion_tokens: number}} usage
 * @property {{writing_s: number, total_s: number}} timings
 * @typedef {{answer: Answer, places: string[], labels: Record<string, string>, messages: unknown[]}} Done
 */

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = /** @type {HTMLTextAreaElement} */ (part("question"));
const viewer = /** @type {HTMLDialogElement} */ (part("viewer"));
const token = new URLSearchParams(location.search).get("token");

/** @type {unknown[]} */
let messages = [];
/** @type {AbortController | undefined} */
let running;

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * @param {string} className
 * @param {string} label
 * @param {() => void} onclick
 */
function button(className, label, onclick) {
  return Object.assign(make("button", className, label), { onclick });
}

/**
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 */
async function request(path, body, signal) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @param {unknown} error */
function complaint(error) {
  const text = error instanceof TypeError ? "ruki does not answer. Is `ruki serve` still running?" : String(error);
  return make("p", "error", text);
}

/**
 * @param {Response} response
 * @returns {AsyncGenerator<{type: string, data: any, error?: {message: string}}>}
 */
async function* events(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}

/**
 * @param {Passage} passage
 * @param {string} quote The part to highlight, if it has one.
 */
function numberedLines({ text, line, end_line }, quote) {
  let start = text.indexOf(quote);
  return text.split("\n").map((own, index) => {
    const [from, to] = [start, start + quote.length].map((at) => Math.min(Math.max(at, 0), own.length));
    const marked = from < to ? [make("mark", "", own.slice(from, to))] : [];
    start -= own.length + 1;
    const number = index === 0 || end_line > line ? String(line + index) : "";
    return make("div", "line", make("span", "", number), make("span", "", own.slice(0, from), ...marked, own.slice(to)));
  });
}

/**
 * @param {Source} source
 * @param {string} place
 */
async function openSource(source, place) {
  const lines = part("lines");
  part("place").textContent = place;
  lines.replaceChildren();
  viewer.showModal();
  try {
    /** @type {{passages: Passage[], at: number}} */
    const { passages, at } = await (await request("/page/source", { source })).json();
    passages.forEach((passage, index) => {
      if (passage.heading && passage.heading !== passages[index - 1]?.heading) lines.append(make("h3", "", passage.heading));
      lines.append(...numberedLines(passage, index === at ? source.quote : ""));
    });
    lines.querySelector("mark")?.scrollIntoView({ block: "center" });
  } catch (error) {
    lines.append(complaint(error), make("p", "", source.quote));
  }
}

/**
 * The text, with its checked figures as buttons and what no source holds marked.
 * @param {string} text
 * @param {Done} done
 */
function annotate(text, { answer, places, labels }) {
  const claims = [...answer.unsupported, ...answer.figures.map((figure) => figure.text)];
  if (claims.length === 0) return [text];
  const choices = claims.sort((a, b) => b.length - a.length).map((claim) => claim.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return text.split(new RegExp(`(?<!\\d[.,]?)(${choices.join("|")})(?![.,]?\\d)`)).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const at = answer.figures.find((figure) => figure.text === piece)?.source;
    if (at === undefined) return Object.assign(make("mark", "unsupported", piece), { title: labels.unsupported });
    return Object.assign(button("figure", piece, () => openSource(answer.sources[at], places[at])), { title: places[at] });
  });
}

/** One question and all that comes of it. */
class Turn {
  /** @param {string} question */
  constructor(question) {
    this.view = make("article", "", make("p", "question", question));
    /** @type {Map<string, HTMLElement>} */
    this.steps = new Map();
    this.isDone = false;
    part("log").append(this.view);
  }

  /**
   * The last element if it is of this kind, or else a new one.
   * @param {string} className
   * @param {() => HTMLElement} create
   */
  continued(className, create) {
    const last = this.view.lastElementChild;
    return last?.className === className ? last : this.view.appendChild(create());
  }

  /** @param {{id: string, name: string}} call */
  step({ id, name }) {
    const step = this.steps.get(id) ?? this.view.appendChild(make("details", "call", make("summary", "", `${name} `)));
    this.steps.set(id, step);
    return step;
  }

  /** @param {Call} call */
  call(call) {
    const summary = make("summary", "", `${call.name} ${JSON.stringify(call.arguments)}`);
    this.step(call).replaceChildren(summary, make("pre", "", JSON.stringify(call.arguments, null, 2)));
    part("status").textContent = `Running ${call.name}…`;
  }

  /** @param {{call: Call, output: {text: string, error: boolean}}} result */
  result({ call, output }) {
    this.step(call).append(make("pre", output.error ? "error" : "", output.text));
    if (output.error) this.step(call).firstElementChild?.prepend("Failed: ");
    part("status").textContent = "Answering…";
  }

  /** @param {{id: string, call: Call}} approval */
  approval({ id, call }) {
    const box = make("div", "approval", make("p", "", `Run ${call.name} with these arguments?`));
    /** @param {boolean} allow */
    const decide = (allow) => () => {
      box.remove();
      input.focus();
      request("/page/approve", { id, allow }).catch((error) => this.view.append(complaint(error)));
    };
    // A key that was meant for the next question must not approve anything.
    const refuse = button("", "Refuse", decide(false));
    box.append(make("pre", "", JSON.stringify(call.arguments, null, 2)), refuse, button("main", "Allow", decide(true)));
    this.view.append(box);
    part("status").textContent = `${call.name} waits for your approval.`;
    refuse.focus();
  }

  /** @param {Done} done */
  done(done) {
    const { answer, places, labels } = done;
    for (const text of this.view.querySelectorAll(".answer")) text.replaceChildren(...annotate(text.textContent ?? "", done));
    answer.sources.forEach((source, at) => {
      this.view.append(make("p", "note", `${labels.source}: `, button("source", places[at], () => openSource(source, places[at]))));
    });
    if (answer.unsupported.length) this.view.append(make("p", "note error", `${labels.unsupported}: ${answer.unsupported.join("; ")}`));
    if (answer.from_memory) this.view.append(make("p", "note", labels.from_memory));
    const [tokens, { writing_s, total_s }] = [answer.usage.completion_tokens, answer.timings];
    const rate = writing_s > 0 ? `, ${tokens} tokens at ${(tokens / writing_s).toFixed(0)} tokens/s` : "";
    part("status").textContent = `Answered in ${total_s.toFixed(1)} s${rate}.`;
    [messages, this.isDone] = [done.messages, true];
  }

  /**
   * @param {string} type
   * @param {any} data
   */
  show(type, data) {
    if (type === "text") {
      const text = this.continued("answer", () => make("p", "answer"));
      text.append(text.hasChildNodes() ? data : data.trimStart());
    } else if (type === "thinking") {
      const create = () => make("details", "thinking", make("summary", "", "Thinking"), make("pre", ""));
      this.continued("thinking", create).lastElementChild?.append(data);
    } else if (type === "call_started") this.step(data);
    else if (type === "call_arguments") this.view.querySelector(".call:last-of-type summary")?.append(data.fragment);
    else if (type === "notice") this.view.append(make("p", "note", data));
    else if (type === "call" || type === "result" || type === "approval" || type === "done") this[type](data);
  }
}

/** @param {AbortController} [controller] */
function setRunning(controller) {
  running = controller;
  [part("send").hidden, part("stop").hidden] = [Boolean(controller), !controller];
  part("log").ariaBusy = String(Boolean(controller));
  input.focus();
}

/** @param {string} question */
async function ask(question) {
  const [turn, log, controller] = [new Turn(question), part("log"), new AbortController()];
  part("welcome").hidden = true;
  part("status").textContent = "Reading…";
  log.scrollTop = log.scrollHeight;
  setRunning(controller);
  try {
    for await (const { type, data, error } of events(await request("/page/ask", { question, messages }, controller.signal))) {
      if (error) throw new Error(error.message);
      const follows = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      turn.show(type, data);
      if (follows) log.scrollTop = log.scrollHeight;
    }
    if (!turn.isDone) throw new TypeError();
  } catch (error) {
    turn.view.append(controller.signal.aborted ? make("p", "note", "Stopped. This question is not part of the conversation.") : complaint(error));
    part("status").textContent = "";
    if (turn.view.isConnected) input.value ||= question;
    log.scrollTop = log.scrollHeight;
  }
  turn.view.querySelector(".approval")?.remove();
  setRunning();
}

part("form").onsubmit = (event) => {
  event.preventDefault();
  const question = input.value.trim();
  if (!question || running) return;
  input.value = "";
  ask(question);
};
input.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  /** @type {HTMLFormElement} */ (part("form")).requestSubmit();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !viewer.open) running?.abort();
};
part("stop").onclick = () => running?.abort();
part("close").onclick = () => viewer.close();
part("reset").onclick = () => {
  running?.abort();
  messages = [];
  part("log").replaceChildren(Object.assign(part("welcome"), { hidden: false }));
  part("status").textContent = "";
  input.focus();
};
input.focus();
part("model").textContent = (await (await request("/v1/models")).json()).data[0].id;
