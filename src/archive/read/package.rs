//! Documents that are XML in a zip file: DOCX, PPTX, OpenDocument and EPUB.

use std::io::{Cursor, Read};

use super::markup::{self, Node, Role};
use super::{MAX_BYTES, Reading, damaged, decode, split, too_large};

const PASSWORD: &str = "it needs a password";

/// Office saves a file with a password as a container with a stream of this name.
pub(super) fn is_locked(bytes: &[u8]) -> bool {
    let name: Vec<u8> = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes).collect();
    bytes.starts_with(b"\xd0\xcf\x11\xe0") && bytes.windows(name.len()).any(|window| window == name)
}

fn too_large_unpacked() -> String {
    too_large() + " when unpacked"
}

pub(super) struct Package<'a> {
    zip: zip::ZipArchive<Cursor<&'a [u8]>>,
    /// How many more bytes may be unpacked.
    room: usize,
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, String> {
        let refusal = |error| if is_locked(bytes) { PASSWORD.into() } else { damaged(error) };
        let mut package = Self { zip: zip::ZipArchive::new(Cursor::new(bytes)).map_err(refusal)?, room: MAX_BYTES };
        // What it declares may be a lie, so the parts are counted again as they are read.
        if package.zip.decompressed_size().is_some_and(|bytes| bytes > MAX_BYTES as u128) {
            return Err(too_large_unpacked());
        }
        let is_encrypted =
            package.xml("META-INF/manifest.xml").is_ok_and(|list| !list.named("encryption-data").is_empty());
        if is_encrypted { Err(PASSWORD.into()) } else { Ok(package) }
    }

    fn text(&mut self, name: &str) -> Result<String, String> {
        let (part, mut bytes) = (self.zip.by_name(name).map_err(|_| damaged(format!("it lacks {name}")))?, Vec::new());
        part.take(self.room as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(too_large_unpacked)?;
        Ok(decode(&bytes)?.into_owned())
    }

    fn xml(&mut self, name: &str) -> Result<Node, String> {
        Node::parse_xml(&self.text(name)?)
    }

    /// The parts that an Office part refers to: the id, the kind and the name of each.
    fn relations(&mut self, part: &str) -> Vec<[String; 3]> {
        let (folder, file) = part.rsplit_once('/').unwrap_or(("", part));
        let list = self.xml(&resolve(part, &format!("/{folder}/_rels/{file}.rels"))).unwrap_or_default();
        let read = |relation: &Node| {
            let kind = relation.attribute("Type")?.rsplit('/').next()?;
            Some([relation.attribute("Id")?.into(), kind.into(), resolve(part, relation.attribute("Target")?)])
        };
        list.named("Relationship").into_iter().filter_map(read).collect()
    }

    fn related(&mut self, part: &str, kinds: &[&str]) -> Vec<String> {
        let relations = self.relations(part).into_iter();
        relations.filter(|[_, kind, _]| kinds.contains(&kind.as_str())).map(|[.., name]| name).collect()
    }

    fn main_part(&mut self) -> Result<String, String> {
        self.related("", &["officeDocument"]).pop().ok_or_else(|| damaged("it holds no document"))
    }
}

/// The name of the part that a link in the part `from` points at.
fn resolve(from: &str, link: &str) -> String {
    let mut parts: Vec<_> = if link.starts_with('/') { Vec::new() } else { from.split('/').collect() };
    parts.pop();
    for step in link.split('/').filter(|step| !["", "."].contains(step)) {
        if step == ".." { _ = parts.pop() } else { parts.push(step) }
    }
    percent_encoding::percent_decode_str(&parts.join("/")).decode_utf8_lossy().into_owned()
}

/// The elements that Word's text and PowerPoint's share.
fn office(node: &Node) -> Role {
    match node.name.as_str() {
        // Deleted text, field codes, and the second copy of a text box.
        "del" | "moveFrom" | "instrText" | "Fallback" | "pPr" | "positionH" | "positionV" | "sizeRelH" | "sizeRelV"
        | "tblPr" => Role::Hidden,
        "p" => Role::Paragraph,
        "t" => Role::Literal,
        "tab" => Role::Sign("\t"),
        "br" | "cr" => Role::Sign("\n"),
        "noBreakHyphen" => Role::Sign("-"),
        "tbl" => Role::Table,
        "tr" => Role::Row,
        "tc" => Role::Cell(node.at(&["tcPr", "gridSpan"]).and_then(|span| span.number("val")).unwrap_or(1)),
        _ => Role::Inline,
    }
}

pub(super) fn word(bytes: &[u8]) -> Reading {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let styles = package.related(&main, &["styles"]).pop().and_then(|name| package.xml(&name).ok()).unwrap_or_default();
    // A style's id follows the author's language; its name does not.
    let role = |style: &Node| {
        let role = match style.at(&["name"])?.attribute("val")?.to_lowercase().as_str() {
            "title" => Role::Heading(1),
            name if name.starts_with("list ") => Role::Item,
            name => Role::Heading(name.strip_prefix("heading ")?.parse().ok()?),
        };
        Some((style.attribute("styleId")?.to_owned(), role))
    };
    let styled: std::collections::HashMap<_, _> = styles.named("style").into_iter().filter_map(role).collect();
    let roles = |node: &Node| {
        let role = node.at(&["pPr", "pStyle"]).and_then(|style| styled.get(style.attribute("val")?).copied());
        // The number 0 takes a paragraph out of its list.
        let list = node.at(&["pPr", "numPr", "numId"]).and_then(|id| id.number("val")).filter(|id| *id > 0);
        role.or(list.map(|_| Role::Item)).unwrap_or_else(|| office(node))
    };
    let others = package.related(&main, &["footnotes", "endnotes", "header", "footer", "comments"]);
    let parts = [main].into_iter().chain(others).map(|name| Ok(package.xml(&name)?.render(&roles)));
    Ok(split::paragraphs(&parts.collect::<Result<String, String>>()?))
}

/// A slide is a page, and holds its speaker's notes.
pub(super) fn slides(bytes: &[u8]) -> Reading {
    let mut package = Package::open(bytes)?;
    let main = package.main_part()?;
    let (relations, mut pages) = (package.relations(&main), Vec::new());
    let roles = |node: &Node| match node.at(&["nvSpPr", "nvPr", "ph"]).and_then(|place| place.attribute("type")) {
        Some("title" | "ctrTitle") => Role::Heading(1),
        Some("sldNum") => Role::Hidden,
        _ => office(node),
    };
    for slide in package.xml(&main)?.named("sldId") {
        let Some([.., name]) = relations.iter().find(|[id, ..]| slide.attributes("id").any(|own| own == id)) else {
            continue;
        };
        let parts = [vec![name.clone()], package.related(name, &["notesSlide"])].concat();
        pages.push(parts.iter().map(|name| Ok(package.xml(name)?.render(&roles))).collect::<Result<String, String>>()?);
    }
    Ok(split::pages(pages.iter().map(String::as_str)))
}

pub(super) fn open_document(bytes: &[u8]) -> Reading {
    let roles = |node: &Node| match node.name.as_str() {
        "tracked-changes" | "automatic-styles" | "note-citation" | "binary-data" => Role::Hidden,
        "h" => Role::Heading(node.number("outline-level").unwrap_or(1)),
        "p" => Role::Paragraph,
        "list-item" => Role::Item,
        "s" | "tab" => Role::Sign(" "),
        "line-break" => Role::Sign("\n"),
        "table" => Role::Table,
        "table-row" => Role::Row,
        "table-cell" | "covered-table-cell" => Role::Cell(node.number("number-columns-repeated").unwrap_or(1)),
        _ => Role::Inline,
    };
    Ok(split::paragraphs(&Package::open(bytes)?.xml("content.xml")?.render(&roles)))
}

pub(super) fn book(bytes: &[u8]) -> Reading {
    let mut package = Package::open(bytes)?;
    let container = package.xml("META-INF/container.xml")?;
    let root = container.named("rootfile").first().and_then(|root| root.attribute("full-path")).unwrap_or_default();
    let (contents, locks) = (package.xml(root)?, package.xml("META-INF/encryption.xml").unwrap_or_default());
    let (items, locked) = (contents.named("item"), locks.named("CipherReference"));
    let described = contents.find(&|node| ["title", "creator"].contains(&node.name.as_str()));
    let mut text: String = described.iter().map(|node| node.render(&markup::web_page) + "\n").collect();
    for chapter in contents.named("itemref") {
        let item = items.iter().find(|item| item.attribute("id") == chapter.attribute("idref"));
        let name = resolve(root, item.and_then(|item| item.attribute("href")).unwrap_or_default());
        if locked.iter().filter_map(|lock| lock.attribute("URI")).any(|link| resolve("", link) == name) {
            return Err("it is copy-protected".into());
        }
        // A chapter should be XML, but many use the entities of HTML.
        let source = package.text(&name)?;
        text += &markup::xml(&source, markup::web_page).unwrap_or_else(|_| markup::html(&source));
    }
    Ok(split::paragraphs(&text))
}
