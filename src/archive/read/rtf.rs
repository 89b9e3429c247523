//! Rich Text Format: its text in the code pages of its fonts, and its tables.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};
use rtf_grimoire::tokenizer::{Token, read_token};

use super::{Reading, damaged, split, table};

/// Groups that hold no text of the document.
const HIDDEN: [&str; 9] =
    ["fonttbl", "colortbl", "stylesheet", "info", "pict", "object", "fldinst", "listtable", "deleted"];
/// A font's `\fcharset`, and the Windows code page that it stands for.
const CHARSETS: [(i32, u16); 12] = [
    (128, 932),
    (129, 949),
    (134, 936),
    (136, 950),
    (161, 1253),
    (162, 1254),
    (177, 1255),
    (178, 1256),
    (186, 1257),
    (204, 1251),
    (222, 874),
    (238, 1250),
];
const SIGNS: [(&str, &str); 10] = [
    ("line", "\n"),
    ("tab", "\t"),
    ("emdash", "—"),
    ("endash", "–"),
    ("lquote", "‘"),
    ("rquote", "’"),
    ("ldblquote", "“"),
    ("rdblquote", "”"),
    ("bullet", "•"),
    ("nestcell", " "),
];

/// What a group inherits.
#[derive(Clone, Copy, Default)]
struct Group {
    hidden: bool,
    font: i32,
    /// How many bytes follow each `\u`, for readers without Unicode.
    substitutes: usize,
}

#[derive(Default)]
struct Reader {
    group: Group,
    outer: Vec<Group>,
    code_page: Option<&'static Encoding>,
    default_font: i32,
    fonts: HashMap<i32, &'static Encoding>,
    to_skip: usize,
    /// Text that waits to be decoded: a character may be several escapes.
    bytes: Vec<u8>,
    paragraph: Vec<u16>,
    in_table: bool,
    row: Vec<String>,
    rows: Vec<Vec<String>>,
    text: String,
}

pub(super) fn read(mut bytes: &[u8]) -> Reading {
    if !bytes.trim_ascii_start().starts_with(b"{\\rtf") {
        return Err(damaged("not RTF"));
    }
    let mut reader = Reader { group: Group { substitutes: 1, ..Group::default() }, ..Reader::default() };
    bytes = bytes.trim_ascii_start();
    loop {
        let token;
        (bytes, token) = read_token(bytes).map_err(|_| damaged("it is cut short"))?;
        reader.take(token);
        if reader.outer.is_empty() {
            reader.end_paragraph();
            return Ok(split::paragraphs(&reader.text));
        }
    }
}

impl Reader {
    fn take(&mut self, token: Token) {
        match token {
            Token::Text(text) => return self.push_bytes(&text),
            Token::ControlWord { name, arg: Some(byte) } if name == "'" => return self.push_bytes(&[byte as u8]),
            Token::ControlSymbol(sign @ ('\\' | '{' | '}')) => return self.push_bytes(&[sign as u8]),
            Token::Newline(_) => return,
            _ => {}
        }
        let (bytes, font) = (std::mem::take(&mut self.bytes), self.fonts.get(&self.group.font).copied());
        self.push(&font.or(self.code_page).unwrap_or(WINDOWS_1252).decode_without_bom_handling(&bytes).0);
        self.to_skip = 0;
        match token {
            Token::StartGroup => self.outer.push(self.group),
            Token::EndGroup => self.group = self.outer.pop().unwrap_or_default(),
            Token::ControlSymbol('*') => self.group.hidden = true,
            Token::ControlSymbol('~') => self.push("\u{a0}"),
            Token::ControlSymbol('_') => self.push("-"),
            Token::ControlSymbol('\n' | '\r') => self.obey("par", 0),
            Token::ControlWord { name, arg } => self.obey(&name, arg.unwrap_or(0)),
            _ => {}
        }
    }

    fn obey(&mut self, word: &str, number: i32) {
        match word {
            "ansicpg" => self.code_page = codepage::to_encoding(number as u16),
            "deff" => (self.default_font, self.group.font) = (number, number),
            "plain" => self.group.font = self.default_font,
            "f" => self.group.font = number,
            "fcharset" => {
                let page = CHARSETS.iter().find(|(charset, _)| *charset == number);
                self.fonts.extend(page.and_then(|(_, page)| Some((self.group.font, codepage::to_encoding(*page)?))));
            }
            "uc" => self.group.substitutes = number.max(0) as usize,
            _ if self.group.hidden || HIDDEN.contains(&word) => self.group.hidden = true,
            "u" => {
                self.paragraph.push(number as u16);
                self.to_skip = self.group.substitutes;
            }
            "pard" | "intbl" => self.in_table = word == "intbl",
            "par" if self.in_table => self.push(" "),
            "par" | "page" | "sect" => self.end_paragraph(),
            "cell" => self.row.push(String::from_utf16_lossy(&std::mem::take(&mut self.paragraph))),
            "row" => self.rows.push(std::mem::take(&mut self.row)),
            _ => SIGNS.iter().filter(|(name, _)| *name == word).for_each(|(_, sign)| self.push(sign)),
        }
    }

    fn push_bytes(&mut self, bytes: &[u8]) {
        let skipped = self.to_skip.min(bytes.len());
        self.to_skip -= skipped;
        self.bytes.extend(&bytes[skipped..]);
    }

    fn push(&mut self, text: &str) {
        self.paragraph.extend(text.encode_utf16().filter(|_| !self.group.hidden));
    }

    fn end_paragraph(&mut self) {
        self.text += &table::paragraphs(std::mem::take(&mut self.rows));
        self.text.extend([&String::from_utf16_lossy(&std::mem::take(&mut self.paragraph)), "\n\n"]);
    }
}
