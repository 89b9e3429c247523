//! A file's text, or the reason that it has none.

use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::split::{self, Block};

pub(super) const MAX_BYTES: u64 = 256 << 20;

pub(super) enum Format {
    Markdown,
    Text,
}

impl Format {
    pub fn of(path: &Path) -> Result<Self, String> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "md" | "markdown" => Ok(Self::Markdown),
            "txt" | "text" | "" => Ok(Self::Text),
            other => Err(format!("ruki does not read .{other} files")),
        }
    }

    pub fn read(&self, bytes: &[u8]) -> Result<Vec<Block>, String> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
        if text.contains('\0') {
            return Err("not text".into());
        }
        Ok(split::blocks(&text, matches!(self, Self::Markdown)))
    }
}
