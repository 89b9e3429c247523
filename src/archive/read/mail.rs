//! Mail: each message under its subject, with its attachments where ruki reads their format.

use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{AddressList, Mailbox, MessageParser, MessageRef, PartKind};

use super::{Format, Reading, damaged, decode, extension, markup, split};

pub(super) fn message(bytes: &[u8]) -> Reading {
    Ok(split::paragraphs(&parse(bytes)?))
}

pub(super) fn mailbox(bytes: &[u8]) -> Reading {
    // A line of a body that begins with "From " starts a piece which is no message.
    let read = |piece: &[u8]| parse(piece).unwrap_or_else(|_| decode(piece).unwrap_or_default().into_owned());
    let messages = MessageIterator::new(bytes).map(|message| message.map(|message| read(message.contents())));
    match messages.collect::<Result<String, _>>().map_err(damaged)? {
        text if text.is_empty() && !bytes.is_empty() => Err(damaged("it holds no message")),
        text => Ok(split::paragraphs(&text)),
    }
}

fn parse(bytes: &[u8]) -> Result<String, String> {
    MessageParser::default().parse(bytes).map(|message| write(message.root())).ok_or_else(|| damaged("not a message"))
}

fn people(address: AddressList) -> String {
    let person = |one: Mailbox| one.name().into_iter().chain(one.address()).collect::<Vec<_>>().join(" ");
    address.mailboxes().map(person).collect::<Vec<_>>().join(", ")
}

/// The marks of a quoted message would hide its paragraphs and lists. A sign of comparison has a figure after it.
fn unquoted(body: &str) -> String {
    let is_bound = |line: &str| {
        line.strip_prefix('>').is_some_and(|rest| rest.starts_with(|next: char| next.is_numeric() || next == '='))
    };
    let text = |line| {
        if str::starts_with(line, '>') && !is_bound(line) { str::trim_start_matches(line, ['>', ' ']) } else { line }
    };
    body.lines().flat_map(|line| [text(line), "\n"]).collect()
}

fn write(message: MessageRef) -> String {
    let subject = message.subject().filter(|subject| !subject.is_empty()).unwrap_or("(no subject)");
    let mut text = format!("# {}\n\n", split::one_line(subject));
    for (name, address) in [("From", message.from()), ("To", message.to()), ("Cc", message.cc())] {
        text.extend(address.map(|address| format!("{name}: {}\n", people(address))));
    }
    text.extend(message.date().map(|date| format!("Date: {}\n", date.to_rfc822())));
    for part in message.text_body().chain(message.attachments()) {
        let body = match (part.kind(), part.attachment_name()) {
            (PartKind::Message(forwarded), _) => write(forwarded),
            (PartKind::Html, None) => markup::html(&part.text().unwrap_or_default()),
            (_, None) => unquoted(&part.text().unwrap_or_default()),
            (_, Some(name)) => {
                let text = part.content_type().and_then(|kind| kind.attribute("charset")).and_then(|_| part.text());
                let bytes = text.map_or_else(|| part.decoded(), |text| text.into_owned().into_bytes().into());
                let blocks = Format::of(&extension(name.as_ref())).and_then(|format| format.read(&bytes));
                let paragraph = |split::Block { place, text }| {
                    [if place.is_item { split::ITEM } else { "" }, &text, "\n\n"].concat()
                };
                let texts = blocks.unwrap_or_default().into_iter().map(paragraph);
                format!("## {}\n\n{}", split::one_line(name), texts.collect::<String>())
            }
        };
        text.extend(["\n", &body, "\n\n"]);
    }
    text
}
