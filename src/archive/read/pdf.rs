//! PDF, page by page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, PlainTextOutput};

use super::{Reading, damaged, split};

pub(super) fn read(bytes: &[u8]) -> Reading {
    // Loading removes the encryption of a file that opens without a password.
    let document = Document::load_mem(bytes).map_err(damaged)?;
    if document.is_encrypted() {
        return Err("it needs a password".into());
    }
    let page = |number: u32| {
        let mut text = String::new();
        let read = || pdf_extract::output_doc_page(&document, &mut PlainTextOutput::new(&mut text), number);
        let is_whole = catch_unwind(AssertUnwindSafe(read)).is_ok_and(|outcome| outcome.is_ok());
        // An index that lacked a page in silence would make "not found" a lie.
        if is_whole { Ok(text) } else { Err(damaged(format!("page {number} cannot be read"))) }
    };
    let pages = document.get_pages().into_keys().map(page).collect::<Result<Vec<_>, _>>()?;
    match split::pages(pages.iter().map(String::as_str)) {
        _ if pages.is_empty() => Err(damaged("it has no pages")),
        blocks if blocks.is_empty() => Err("no text layer".into()),
        blocks => Ok(blocks),
    }
}
