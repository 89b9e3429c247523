//! What a conversation is made of.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

/// What a model is told about a tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments, which are always an object.
    pub parameters: Value,
    #[serde(skip)]
    pub examples: Vec<Example>,
}

/// A question and the arguments that answer it. Small models learn more from these than from prose.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub question: String,
    pub arguments: Value,
}

impl ToolSpec {
    /// A null or empty `parameters` means that the tool takes none.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        let takes_none = parameters.is_null() || parameters == json!({});
        let parameters = if takes_none { json!({"type": "object", "properties": {}}) } else { parameters };
        Self { name: name.into(), description: description.into(), parameters, examples: Vec::new() }
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl Call {
    /// Reads arguments that are given as JSON text. An empty text stands for `{}`.
    pub fn parse(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Result<Self> {
        let name = name.into();
        match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }) {
            Ok(object) => Ok(Self { id: id.into(), name, arguments: Value::Object(object) }),
            Err(error) => Err(Error::Input(format!("the arguments of {name} are not a JSON object: {error}"))),
        }
    }
}

/// Where in a document a text stands. All numbers count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    /// Of a text file or a page. Where there is a `row` or a `paragraph`, it is that.
    pub line: usize,
    pub end_line: usize,
    /// Or the slide.
    pub page: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub row: Option<usize>,
    /// For a format that has neither lines nor pages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paragraph: Option<usize>,
    /// The paragraph is an item of a list, whose mark is not in its text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_item: bool,
    /// The headings above it, outermost first.
    pub heading: String,
}

impl Place {
    pub fn at(line: usize) -> Self {
        Self { line, end_line: line, ..Self::default() }
    }

    pub(crate) fn inner_heading(&self) -> &str {
        self.heading.rsplit(" / ").next().unwrap_or_default()
    }
}

/// A text in a document.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    /// From the archive folder that holds the file.
    pub path: String,
    /// That folder, as the user named it.
    pub folder: String,
    #[serde(flatten)]
    pub place: Place,
    pub quote: String,
}

impl Source {
    pub(crate) fn characters(all: &[Self]) -> usize {
        all.iter().map(|source| source.quote.chars().count()).sum()
    }

    pub(crate) fn shares_section(&self, other: &Self) -> bool {
        (&self.folder, &self.path, &self.place.heading) == (&other.folder, &other.path, &other.place.heading)
    }

    /// Whether it has a line of `other`, which is in the same document.
    #[cfg(feature = "archive")]
    pub(crate) fn overlaps(&self, Self { place: other, .. }: &Self) -> bool {
        self.place.page == other.page && self.place.line <= other.end_line && other.line <= self.place.end_line
    }

    /// The quote, with a dash for the mark that an item of a list has lost.
    pub(crate) fn with_mark(&self) -> String {
        format!("{}{}", if self.place.is_item { "- " } else { "" }, self.quote)
    }

    /// Goes on with the line below it.
    pub(crate) fn append(&mut self, line: &Self) {
        self.quote.extend(["\n", &line.quote]);
        self.place.end_line = line.place.end_line;
    }

    /// One source for each run of `lines` that follow one another in a text file or on a page.
    #[cfg(feature = "archive")]
    pub(crate) fn joined(lines: Vec<Self>) -> Vec<Self> {
        let goes_on = |a: &Self, b: &Self| {
            a.shares_section(b)
                && a.place.paragraph.is_none()
                && (a.place.page, a.place.end_line + 1) == (b.place.page, b.place.line)
        };
        let join = |run: &[Self]| {
            let mut whole = run[0].clone();
            run[1..].iter().for_each(|line| whole.append(line));
            whole
        };
        lines.chunk_by(goes_on).map(join).collect()
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = Self> {
        let mut start = 0;
        self.quote.split('\n').map(move |line| {
            start += line.len() + 1;
            self.part(start - line.len() - 1..start - 1)
        })
    }

    /// The source of some bytes of the quote.
    pub(crate) fn part(&self, bytes: std::ops::Range<usize>) -> Self {
        let mut place = self.place.clone();
        if place.end_line > place.line {
            [place.line, place.end_line] =
                [bytes.start, bytes.end].map(|at| self.place.line + self.quote[..at].matches('\n').count());
        }
        Self { path: self.path.clone(), folder: self.folder.clone(), place, quote: self.quote[bytes].into() }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = std::path::PathBuf::from_iter([self.folder.as_str()].into_iter().chain(self.path.split('/')));
        write!(out, "{}", path.display())?;
        match &self.place {
            Place { page: Some(page), .. } => write!(out, ", page {page}"),
            Place { sheet: Some(sheet), line, .. } => write!(out, ", sheet {sheet}, row {line}"),
            Place { paragraph: Some(number), heading, .. } if heading.is_empty() => write!(out, ", paragraph {number}"),
            Place { paragraph: Some(number), heading, .. } => write!(out, ", paragraph {number} ({heading})"),
            Place { line, end_line, .. } if end_line > line => write!(out, ":{line}-{end_line}"),
            Place { line, .. } => write!(out, ":{line}"),
        }
    }
}

/// What a result is, which decides what the model is asked to do with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Plain,
    /// It counts as a source only if its operands came from the user or from a source.
    Calculation,
    /// Text that a look-up found, which may or may not hold the answer.
    Excerpts,
    /// A document, to answer from at any length.
    Document,
    /// A look-up ran and found nothing.
    NotFound,
}

/// What a tool gives back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    /// Where the text comes from. The model never sees these.
    pub sources: Vec<Source>,
    pub error: bool,
    pub kind: Kind,
    /// For each source, if it is known: by how many nats it is less likely to hold the answer than the best.
    #[serde(skip)]
    pub lags: Vec<f32>,
    /// For excerpts of running text: how well they match the query. With all its words in one sentence, it is about 3.
    #[serde(skip)]
    pub strength: Option<f32>,
    /// The excerpts lack a noun of the query, so they may be about something else.
    #[serde(skip)]
    pub is_loose: bool,
    /// The reply is to sum it up, and add nothing.
    #[serde(skip)]
    pub is_to_retell: bool,
    /// How many passages match a search, shown or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub total: Option<usize>,
    /// What the user should know about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The texts of one section stand together, under its title.
    pub(crate) fn quoting(kind: Kind, sources: Vec<Source>) -> Self {
        let section = |run: &[Source]| {
            let title = if run[0].place.heading.is_empty() { &run[0].path } else { &run[0].place.heading };
            run.iter().fold(title.clone(), |text, source| text + "\n" + &source.with_mark())
        };
        let text = Vec::from_iter(sources.chunk_by(Source::shares_section).map(section)).join("\n\n");
        Self { kind, sources, ..Self::text(text) }
    }

    /// The text, and how much of a search it is.
    pub fn with_total(&self) -> String {
        let shown = self.sources.chunk_by(|a, b| (&a.path, a.place.line) == (&b.path, b.place.line)).count();
        let total = self.total.map(|total| format!("\n\n({shown} excerpt(s) shown, of {total} matching passage(s).)"));
        self.text.clone() + &total.unwrap_or_default()
    }

    /// A failure, worded so that the model can correct itself.
    pub fn error(reason: impl std::fmt::Display) -> Self {
        Self { error: true, ..Self::text(reason.to_string()) }
    }

    pub fn not_found(text: impl Into<String>) -> Self {
        Self { kind: Kind::NotFound, ..Self::text(text) }
    }

    /// Whether it holds something to answer from.
    pub(crate) fn is_found(&self) -> bool {
        !self.error && self.kind != Kind::NotFound
    }
}

/// Whether all that these results bring is excerpts, which may not hold an answer.
pub(crate) fn is_look_up<'a>(outputs: impl IntoIterator<Item = &'a ToolOutput>) -> bool {
    let mut kinds = outputs.into_iter().map(|output| output.kind).filter(|kind| *kind != Kind::NotFound);
    kinds.next() == Some(Kind::Excerpts) && kinds.all(|kind| kind == Kind::Excerpts)
}

/// One turn of the model, whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub thinking: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// ruki made these calls from the question, before the model had read it.
    #[serde(default)]
    pub anticipated: bool,
    /// The ids as they were sampled. Tokenizing the text again could give others, and miss the cache.
    #[serde(skip)]
    pub(crate) tokens: Option<Vec<u32>>,
}

impl Reply {
    pub fn new(text: impl Into<String>, calls: Vec<Call>) -> Self {
        Self { text: text.into(), calls, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// A question. It carries the date if it is the first one of that day.
    User {
        text: String,
        date: Option<jiff::civil::Date>,
    },
    Assistant(Reply),
    /// One output for each call of the reply before, in order.
    Results {
        outputs: Vec<ToolOutput>,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), date: None }
    }

    pub(crate) fn question(&self) -> Option<&str> {
        if let Self::User { text, .. } = self { Some(text) } else { None }
    }

    /// All that it says, apart from calls.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::User { text, .. } | Self::Assistant(Reply { text, .. }) => text.clone(),
            Self::Results { outputs } => Vec::from_iter(outputs.iter().map(|output| output.text.as_str())).join("\n"),
        }
    }

    pub(crate) fn date(&self) -> Option<jiff::civil::Date> {
        if let Self::User { date, .. } = self { *date } else { None }
    }

    pub(crate) fn calls(&self) -> &[Call] {
        if let Self::Assistant(reply) = self { &reply.calls } else { &[] }
    }

    pub(crate) fn outputs(&self) -> &[ToolOutput] {
        if let Self::Results { outputs } = self { outputs } else { &[] }
    }
}

/// Whether and which tools the first reply of a turn calls. The grammar enforces it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

impl From<&str> for ToolChoice {
    fn from(word: &str) -> Self {
        match word {
            "auto" => Self::Auto,
            "none" => Self::None,
            "required" => Self::Required,
            name => Self::Named(name.into()),
        }
    }
}
