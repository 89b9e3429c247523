//! A file's passages, or the reason that it has none.

mod json;
mod layout;
mod mail;
mod markup;
mod package;
mod pdf;
mod rtf;
mod table;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::split::{self, Block};
use crate::Cancel;
use crate::process::{Deadline, Program};

/// Of a file, of what it unpacks to, and of the text that it gives.
pub(super) const MAX_BYTES: usize = 256 << 20;
const HELPER_TIME: Duration = Duration::from_secs(20);
const HELPER_SECONDS_PER_MB: u64 = 5;
/// Recognising the text of a scanned book takes long.
const CONVERTER_TIME: Duration = Duration::from_secs(600);

const TEXT_EXTENSIONS: &str = " txt text log rst org adoc tex bib srt vtt ics vcf xml yaml yml toml ini cfg conf sql \
    c h cc cpp hpp cs go java kt swift m rs py rb php pl lua r jl js jsx ts tsx css scss sh bash zsh bat ps1 hs ml scala dart";

type Reading = Result<Vec<Block>, String>;

fn damaged(error: impl std::fmt::Display) -> String {
    format!("damaged: {}", crate::error::first_line(&error))
}

pub(super) fn too_large() -> String {
    format!("larger than {} MB", MAX_BYTES >> 20)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    // Exports of fixed width leave a NUL here and there.
    if text.matches('\0').count() * 20 > text.len() { Err("not text".into()) } else { Ok(text) }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[derive(Clone, Copy)]
pub(super) struct Format {
    read: fn(&[u8]) -> Reading,
    /// Its parser takes time and memory in proportion to the file, whatever that holds.
    is_plain: bool,
}

impl Format {
    fn of(extension: &str) -> Result<Self, String> {
        let (plain, rich) = (|read| Ok(Self { read, is_plain: true }), |read| Ok(Self { read, is_plain: false }));
        match extension {
            "md" | "markdown" => plain(|bytes| Ok(split::blocks(&table::in_markdown(&decode(bytes)?), true))),
            "csv" | "tsv" => plain(table::separated),
            "json" | "jsonl" => plain(json::read),
            "html" | "htm" | "xhtml" => rich(|bytes| Ok(split::paragraphs(&markup::html(&decode(bytes)?)))),
            "fb2" => rich(|bytes| Ok(split::paragraphs(&markup::xml(&decode(bytes)?, markup::fiction_book)?))),
            "pdf" => rich(pdf::read),
            "rtf" => rich(rtf::read),
            "docx" => rich(package::word),
            "pptx" => rich(package::slides),
            "odt" | "odp" => rich(package::open_document),
            "epub" => rich(package::book),
            "xlsx" | "xlsm" | "xls" | "ods" => rich(table::workbook),
            "eml" => rich(mail::message),
            "mbox" => rich(mail::mailbox),
            _ if crate::prose::is_among(TEXT_EXTENSIONS, extension) => {
                plain(|bytes| Ok(split::blocks(&decode(bytes)?, false)))
            }
            _ => Err(format!("ruki does not read .{extension} files; the config file can name a converter")),
        }
    }

    fn read(self, bytes: &[u8]) -> Reading {
        std::panic::catch_unwind(|| (self.read)(bytes)).unwrap_or_else(|_| Err(damaged("its reader failed")))
    }
}

/// The work of a [`Readers::helper`]: given its last argument and its input, what it must print.
pub fn help_read(extension: &str, bytes: &[u8]) -> String {
    serde_json::json!(Format::of(extension).and_then(|format| format.read(bytes))).to_string()
}

/// Other programs that read an archive's files.
#[derive(Clone, Debug, Default)]
pub struct Readers {
    /// Runs [`help_read`], so that a parser that hangs or crashes takes only its own process down.
    /// Without one, every file is read in this process.
    pub helper: Option<Program>,
    /// By lower-case extension, programs that print the text of the file `{path}` in UTF-8, with a
    /// form feed between pages. Each is used for the files in which ruki itself finds no text.
    pub converters: BTreeMap<String, Program>,
}

/// Why a file gave no text.
pub(super) enum Unread {
    /// It will be the same until the file changes.
    Lasting(String),
    /// The fault lies with a program, so the next refresh tries again.
    Passing(String),
}

impl Readers {
    /// Stands for the way in which `path` is read. An error if there is none.
    pub(super) fn method(&self, path: &Path) -> Result<u64, String> {
        match self.converters.get(&extension(path)) {
            Some(converter) => Ok(xxhash_rust::xxh3::xxh3_64(format!("{converter:?}").as_bytes())),
            None => Format::of(&extension(path)).map(|_| 0),
        }
    }

    pub(super) fn read(&self, path: &Path, bytes: Vec<u8>, cancel: &Cancel) -> Result<Vec<Block>, Unread> {
        let extension = extension(path);
        let own = match (Format::of(&extension), &self.helper) {
            (Ok(Format { is_plain: false, .. }), Some(helper)) => {
                let helper =
                    Program { args: [&helper.args[..], std::slice::from_ref(&extension)].concat(), ..helper.clone() };
                let time = HELPER_TIME + Duration::from_secs(HELPER_SECONDS_PER_MB * (bytes.len() as u64 >> 20));
                let reading =
                    run(&helper, bytes, time, cancel)?.map_err(|_| damaged("its reader ran out of time or memory"));
                reading.and_then(|json| serde_json::from_str::<Reading>(&json).map_err(damaged)?)
            }
            (format, _) => format.and_then(|format| format.read(&bytes)),
        };
        let Some(converter) = self.converters.get(&extension).filter(|_| own.is_err()) else {
            return own.map_err(Unread::Lasting);
        };
        // The path is absolute, so it cannot be taken for an option.
        let args = converter.args.iter().map(|argument| argument.replace("{path}", &path.to_string_lossy())).collect();
        let text = run(&Program { args, ..converter.clone() }, Vec::new(), CONVERTER_TIME, cancel)?;
        let text = text.map_err(|reason| Unread::Lasting(format!("its converter failed: {reason}")))?;
        let blocks = if text.contains('\x0c') { split::pages(text.split('\x0c')) } else { split::paragraphs(&text) };
        if blocks.is_empty() { Err(Unread::Lasting("its converter found no text".into())) } else { Ok(blocks) }
    }
}

/// What a program printed, or what went wrong with this input.
fn run(program: &Program, input: Vec<u8>, time: Duration, cancel: &Cancel) -> Result<Result<String, String>, Unread> {
    match program.run(input, MAX_BYTES, &Deadline::new(time, cancel)) {
        Err(late @ crate::Error::TimedOut(_)) => Ok(Err(late.to_string())),
        Err(error) => Err(Unread::Passing(error.to_string())),
        Ok(finished) => Ok(match finished.status {
            Some(status) if status.success() => Ok(finished.output),
            Some(status) => Err(format!("{status}: {}", finished.complaint.lines().last().unwrap_or_default())),
            None => Err(too_large()),
        }),
    }
}
