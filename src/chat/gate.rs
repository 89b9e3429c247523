//! Holds a reply's bytes back until they are certainly text: whole characters that begin no call.

use std::ops::Range;

use super::dialect::Opener;

const THINK: &[u8] = b"<think>";
const END_THINK: &[u8] = b"</think>";

enum Match {
    No,
    SoFar,
    Whole(usize),
}

/// Matches `pieces` at the start of `bytes`, with any whitespace between them.
fn match_pieces(bytes: &[u8], pieces: &[impl AsRef<[u8]>]) -> Match {
    let mut rest = bytes;
    for (index, piece) in pieces.iter().enumerate() {
        let here = if index == 0 { rest } else { rest.trim_ascii_start() };
        match here.strip_prefix(piece.as_ref()) {
            Some(after) => rest = after,
            None if piece.as_ref().starts_with(here) => return Match::SoFar,
            None => return Match::No,
        }
    }
    Match::Whole(bytes.len() - rest.len())
}

/// `bytes` without a character that is still being written.
pub(super) fn whole_characters(bytes: &[u8]) -> &[u8] {
    let tail = bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
    let unfinished = std::str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
    &bytes[..bytes.len() - if unfinished { tail.len() } else { 0 }]
}

/// What a reply begins in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Opening {
    #[default]
    Text,
    /// The prompt has opened the thinking tags.
    Thinking,
    /// It continues a raw prompt: tags mean nothing, and whitespace is kept.
    Raw,
}

#[derive(Default)]
pub(super) struct Gate {
    opening: Opening,
    bytes: Vec<u8>,
    /// Where each token starts in `bytes`.
    starts: Vec<usize>,
    /// No tag or opener starts before this.
    clear: usize,
    passed: usize,
    /// What stands between the thinking tags, to the end while they are open.
    thought: Range<usize>,
    pub thinking: String,
    pub text: String,
}

/// An opener that has been written in full.
pub(super) struct Opened {
    /// The opener as the grammar spells it, and the rest of its last token.
    pub text: Vec<u8>,
    /// The index of the token that it starts in.
    pub token: usize,
}

impl Gate {
    pub fn new(opening: Opening) -> Self {
        Self { opening, bytes: if opening == Opening::Thinking { THINK.into() } else { Vec::new() }, ..Self::default() }
    }

    pub fn push(&mut self, token: &[u8]) {
        self.starts.push(self.bytes.len());
        self.bytes.extend(token);
    }

    /// Forgets the tokens from `token` on, none of which has passed.
    pub fn rewind(&mut self, token: usize) {
        self.bytes.truncate(self.starts.get(token).copied().unwrap_or(usize::MAX));
        self.starts.truncate(token);
        self.clear = self.clear.min(self.bytes.len());
    }

    /// The token in which a byte of `text` lies, and that token's bytes before it.
    pub fn locate(&self, text_offset: usize) -> (usize, &[u8]) {
        let offset = self.passed.saturating_sub(self.text.len() - text_offset);
        let token = self.token_at(offset);
        (token, &self.bytes[self.starts[token]..offset])
    }

    fn token_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset).saturating_sub(1)
    }

    fn is_outside_prose(&self, offset: usize) -> bool {
        let before = self.bytes[..offset].strip_suffix(END_THINK).map_or(&self.bytes[..offset], |_| &[]);
        let starts_line = before.iter().rfind(|&&byte| byte != b' ').is_none_or(|&byte| byte == b'\n');
        starts_line && before.windows(3).filter(|window| window == b"```").count() % 2 == 0
    }

    /// Looks through the new bytes. An opener counts inside reasoning too, and ends it.
    pub fn scan(&mut self, openers: &[Opener]) -> Option<Opened> {
        while self.clear < self.bytes.len() {
            let (at, rest) = (self.clear, &self.bytes[self.clear..]);
            let tag = match self.thought.end {
                0 if self.opening != Opening::Raw && self.bytes[..at].trim_ascii_start().is_empty() => Some(THINK),
                usize::MAX => Some(END_THINK),
                _ => None,
            };
            match tag.map_or(Match::No, |tag| match_pieces(rest, &[tag])) {
                Match::Whole(len) => {
                    self.thought = if tag == Some(THINK) { at + len..usize::MAX } else { self.thought.start..at };
                    self.clear += len;
                    continue;
                }
                Match::SoFar => return None,
                Match::No => {}
            }
            let mut undecided = false;
            for opener in openers {
                match match_pieces(rest, &opener.pieces) {
                    Match::No => {}
                    _ if opener.bare && !self.is_outside_prose(at) => {}
                    Match::SoFar => undecided = true,
                    Match::Whole(len) => {
                        let text = [opener.canonical.as_bytes(), &rest[len..]].concat();
                        return Some(Opened { text, token: self.token_at(at) });
                    }
                }
            }
            if undecided {
                return None;
            }
            self.clear += 1;
        }
        None
    }

    /// Lets through all but the token in which an opener may start, so that it can be undone.
    pub fn release_certain(&mut self) {
        let end = if self.clear < self.bytes.len() { self.starts[self.token_at(self.clear)] } else { self.clear };
        self.release(end);
    }

    pub fn release_before_opener(&mut self) {
        self.release(self.clear);
    }

    pub fn release_all(&mut self) {
        self.release(self.bytes.len());
    }

    /// Adds to the reasoning and the text. Neither has whitespace at its ends.
    fn release(&mut self, end: usize) {
        let Range { start, end: thought_end } = self.thought;
        let text_start = if thought_end == 0 { 0 } else { thought_end.saturating_add(END_THINK.len()) };
        let parts = [(start..thought_end.min(end), &mut self.thinking), (text_start..end, &mut self.text)];
        for (range, out) in parts {
            let (from, known) = (range.start.max(self.passed), out.len());
            let (new, trims) =
                (whole_characters(self.bytes.get(from..range.end).unwrap_or_default()), self.opening != Opening::Raw);
            let new = if trims { new.trim_ascii_end() } else { new };
            if !new.is_empty() {
                self.passed = from + new.len();
                out.push_str(&String::from_utf8_lossy(if trims && known == 0 { new.trim_ascii_start() } else { new }));
            }
        }
    }
}
