//! An agent's events and answer, for a person to read.

use super::terminal::{print, print_line, tell, tell_line};
use crate::agent::{Answer, Event, Usage};
use crate::language::Language;
use crate::{Cancel, Result};

const RESULT_PREVIEW_BYTES: usize = 160;

pub struct View {
    /// Whether the answer goes to standard output as it is written.
    streams: bool,
    trace: bool,
    /// The answer's last line has not been ended.
    mid_line: bool,
    is_thinking: bool,
    /// The first failure to write, which also stops the reply.
    pub written: Result<()>,
    cancel: Cancel,
}

impl View {
    pub fn new(streams: bool, trace: bool, cancel: &Cancel) -> Self {
        Self { streams, trace, mid_line: false, is_thinking: false, written: Ok(()), cancel: cancel.clone() }
    }

    fn write(&mut self, text: &str) {
        if self.written.is_ok() {
            self.written = print(text).inspect_err(|_| self.cancel.cancel());
        }
    }

    pub fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            self.write("\n");
        }
    }

    fn aside(&mut self, text: String) {
        self.end_line();
        tell_line(text);
    }

    pub fn show(&mut self, event: Event) {
        if std::mem::replace(&mut self.is_thinking, matches!(event, Event::Thinking(_))) && !self.is_thinking {
            tell("\n\n");
        }
        match event {
            Event::Thinking(text) => tell(&text),
            Event::Text(text) if self.streams => {
                self.write(&text);
                self.mid_line = true;
            }
            Event::Notice(notice) => self.aside(format!("note: {notice}")),
            Event::Anticipated if self.trace => self.aside("--- ruki makes this call itself, from the question".into()),
            Event::Call(call) if self.streams || self.trace => {
                self.aside(format!("> {} {}", call.name, call.arguments))
            }
            Event::Result { call, output, seconds } if self.trace => {
                let outcome = if output.error { "failed" } else { "ran" };
                self.aside(format!("--- {} {outcome} in {seconds:.3} s\n{}", call.name, output.text));
            }
            Event::Result { output, .. } if self.streams && output.error => {
                self.aside(format!(
                    "  failed: {}",
                    &output.text[..output.text.floor_char_boundary(RESULT_PREVIEW_BYTES)]
                ));
            }
            Event::Reading { text, tokens, cached } if self.trace => {
                self.aside(format!("--- the model reads {tokens} tokens, {cached} of them from the cache\n{text}"));
            }
            Event::Replied { written, tokens, passes, seconds } if self.trace => {
                self.aside(format!(
                    "--- the model wrote {tokens} tokens in {passes} passes; {seconds:.3} s with the reading\n{written}"
                ));
            }
            _ => {}
        }
    }

    /// What the answer rests on.
    pub fn conclude(&self, question: &str, answer: &Answer) -> Result<()> {
        let labels = Language::of(question).labels();
        for source in &answer.sources {
            print_line(format!("{}: {source}: {}", labels.source, source.quote.trim().replace('\n', " ")))?;
        }
        if !answer.unsupported.is_empty() {
            print_line(format!("{}: {}", labels.unsupported, answer.unsupported.join("; ")))?;
        }
        if answer.from_memory {
            print_line(format!("({})", labels.from_memory))?;
        }
        if self.trace {
            let Usage {
                prompt_tokens,
                cached_tokens,
                spliced_tokens,
                completion_tokens,
                evaluated_tokens,
                forward_passes,
            } = answer.usage;
            tell_line(format!(
                "--- tokens: {prompt_tokens} prompt ({cached_tokens} cached), {spliced_tokens} spliced, {completion_tokens} written; \
                 {evaluated_tokens} evaluated in {forward_passes} passes; {:.3} s",
                answer.timings.total_s
            ));
        }
        Ok(())
    }
}
