//! Mail: each message under its subject, with its attachments where ruki reads their format.

use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{Address, Message, MessageParser, MimeHeaders, PartType};

use super::{Format, Reading, damaged, extension, markup, split};

pub(super) fn message(bytes: &[u8]) -> Reading {
    Ok(split::paragraphs(&parse(bytes)?))
}

pub(super) fn mailbox(bytes: &[u8]) -> Reading {
    let messages = MessageIterator::new(bytes).map(|message| parse(message.map_err(damaged)?.contents()));
    match messages.collect::<Result<String, _>>()? {
        text if text.is_empty() && !bytes.is_empty() => Err(damaged("it holds no message")),
        text => Ok(split::paragraphs(&text)),
    }
}

fn parse(bytes: &[u8]) -> Result<String, String> {
    MessageParser::default().parse(bytes).map(|message| write(&message)).ok_or_else(|| damaged("not a message"))
}

fn people(address: &Address) -> String {
    let person = |one: &mail_parser::Addr| one.name().into_iter().chain(one.address()).collect::<Vec<_>>().join(" ");
    address.iter().map(person).collect::<Vec<_>>().join(", ")
}

fn write(message: &Message) -> String {
    let mut text = format!("# {}\n\n", split::one_line(message.subject().unwrap_or("(no subject)")));
    for (name, address) in [("From", message.from()), ("To", message.to()), ("Cc", message.cc())] {
        text.extend(address.map(|address| format!("{name}: {}\n", people(address))));
    }
    text.extend(message.date().map(|date| format!("Date: {}\n", date.to_rfc822())));
    for part in message.text_bodies().chain(message.attachments()) {
        let body = match (&part.body, part.attachment_name()) {
            (PartType::Message(forwarded), _) => write(forwarded),
            (PartType::Html(html), None) => markup::html(html),
            (_, None) => part.text_contents().unwrap_or_default().to_owned(),
            (_, Some(name)) => {
                let blocks = Format::of(&extension(name.as_ref())).and_then(|format| format.read(part.contents()));
                let texts = blocks.unwrap_or_default().into_iter().map(|block| block.text + "\n\n");
                format!("## {}\n\n{}", split::one_line(name), texts.collect::<String>())
            }
        };
        text.extend(["\n", &body, "\n\n"]);
    }
    text
}
