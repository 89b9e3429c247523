//! PDF, page by page.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, Object};

use super::layout::Page;
use super::{Reading, damaged, split};

pub(super) fn read(bytes: &[u8]) -> Reading {
    // Loading removes the encryption of a file that opens without a password.
    let mut document = Document::load_mem(bytes).map_err(damaged)?;
    if document.is_encrypted() {
        return Err("it needs a password".into());
    }
    spell_out_widths(&mut document);
    let page = |number: u32| {
        let mut page = Page::default();
        let read = || pdf_extract::output_doc_page(&document, &mut page, number);
        let is_whole = catch_unwind(AssertUnwindSafe(read)).is_ok_and(|outcome| outcome.is_ok());
        // An index that lacked a page in silence would make "not found" a lie.
        if is_whole { Ok(page.text()) } else { Err(damaged(format!("page {number} cannot be read"))) }
    };
    let pages = document.get_pages().into_keys().map(page).collect::<Result<Vec<_>, _>>()?;
    match split::pages(pages.iter().map(String::as_str)) {
        _ if pages.is_empty() => Err(damaged("it has no pages")),
        blocks if blocks.is_empty() => Err("no text layer".into()),
        blocks => Ok(blocks),
    }
}

/// A font may give one width for a range of glyphs. pdf-extract misreads that form, and then
/// puts spaces inside words, so each range is rewritten as a list.
fn spell_out_widths(document: &mut Document) {
    let mut rewritten = Vec::new();
    for (id, font) in document.objects.iter().filter_map(|(id, object)| Some((*id, object.as_dict().ok()?))) {
        let Ok(mut rest) = font.get_deref(b"W", document).and_then(Object::as_array).map(Vec::as_slice) else {
            continue;
        };
        let mut widths = Vec::new();
        while let [first, second, after @ ..] = rest {
            let range = first.as_i64().ok().zip(second.as_i64().ok()).zip(after.first());
            let list = range.map(|((first, last), width)| {
                vec![width.clone(); last.saturating_sub(first).clamp(0, 0xffff) as usize + 1]
            });
            widths.extend([first.clone(), list.map_or_else(|| second.clone(), Object::Array)]);
            rest = &after[usize::from(range.is_some())..];
        }
        rewritten.extend(font.has(b"CIDSystemInfo").then_some((id, widths)));
    }
    for (id, widths) in rewritten {
        document.get_dictionary_mut(id).into_iter().for_each(|font| font.set("W", widths.clone()));
    }
}
