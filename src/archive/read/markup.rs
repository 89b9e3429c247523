//! HTML and the XML of office files as text: paragraphs, `#` headings and table rows. A format is
//! only a function that gives each element its role.

use super::{damaged, split, table};

/// Deeper elements give their text and no structure.
const MAX_DEPTH: usize = 100;
/// A cell may claim to span or repeat over any number of columns.
const MAX_SPAN: usize = 256;

/// An element by its local name or, with no name, a piece of text.
#[derive(Default)]
pub(super) struct Node {
    pub name: String,
    text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Inline,
    /// Inline, with its line breaks kept.
    Literal,
    Hidden,
    Line,
    Paragraph,
    /// A paragraph in a list.
    Item,
    Heading(usize),
    /// Stands for this text.
    Sign(&'static str),
    Table,
    Row,
    /// Over so many columns.
    Cell(usize),
}

type Roles<'a> = &'a dyn Fn(&Node) -> Role;

impl Node {
    fn text(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn parse_xml(source: &str) -> Result<Self, String> {
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..roxmltree::ParsingOptions::default() };
        let document = roxmltree::Document::parse_with_options(source.trim_start(), options).map_err(damaged)?;
        Ok(Self::from_xml(document.root_element(), 0))
    }

    fn from_xml(node: roxmltree::Node, depth: usize) -> Self {
        if !node.is_element() || depth > MAX_DEPTH {
            return Self::text(
                node.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect(),
            );
        }
        Self {
            name: node.tag_name().name().into(),
            attributes: node
                .attributes()
                .map(|attribute| (attribute.name().into(), attribute.value().into()))
                .collect(),
            children: node.children().map(|child| Self::from_xml(child, depth + 1)).collect(),
            ..Self::default()
        }
    }

    fn from_html(element: scraper::ElementRef, depth: usize) -> Self {
        if depth > MAX_DEPTH {
            return Self::text(element.text().collect());
        }
        let children = element.children().filter_map(|child| match scraper::ElementRef::wrap(child) {
            Some(inner) => Some(Self::from_html(inner, depth + 1)),
            None => Some(Self::text(child.value().as_text()?.to_string())),
        });
        Self {
            name: element.value().name().into(),
            attributes: element.value().attrs().map(|(name, value)| (name.into(), value.into())).collect(),
            children: children.collect(),
            ..Self::default()
        }
    }

    /// The values of the attributes with this local name.
    pub fn attributes(&self, name: &str) -> impl Iterator<Item = &str> {
        self.attributes.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes(name).next()
    }

    pub fn number(&self, attribute: &str) -> Option<usize> {
        self.attribute(attribute)?.parse().ok()
    }

    /// The element that these names lead to, from child to child.
    pub fn at(&self, names: &[&str]) -> Option<&Self> {
        names.iter().try_fold(self, |node, name| node.children.iter().find(|child| child.name == *name))
    }

    /// The outermost elements below this one that are `wanted`.
    pub fn find(&self, wanted: &dyn Fn(&Self) -> bool) -> Vec<&Self> {
        self.children.iter().flat_map(|child| if wanted(child) { vec![child] } else { child.find(wanted) }).collect()
    }

    pub fn named(&self, name: &str) -> Vec<&Self> {
        self.find(&|node| node.name == name)
    }

    pub fn render(&self, roles: Roles) -> String {
        let mut text = String::new();
        self.children.iter().for_each(|child| child.write(roles, false, &mut text));
        text
    }

    fn write(&self, roles: Roles, literal: bool, out: &mut String) {
        if self.name.is_empty() {
            for sign in self.text.chars() {
                match sign {
                    _ if literal || !sign.is_ascii_whitespace() => out.push(sign),
                    _ if out.is_empty() || out.ends_with([' ', '\n']) => {}
                    _ => out.push(' '),
                }
            }
            return;
        }
        match roles(self) {
            Role::Hidden => {}
            Role::Sign(sign) => out.push_str(sign),
            role @ (Role::Inline | Role::Literal) => {
                self.children.iter().for_each(|child| child.write(roles, literal || role == Role::Literal, out));
            }
            Role::Line => out.extend([self.render(roles).trim(), "\n"]),
            Role::Item => {
                let text = self.render(roles);
                let is_text = text.trim_start().starts_with(|first| first != '#');
                out.extend(["\n\n", if is_text { split::ITEM } else { "" }, text.trim_start(), "\n\n"]);
            }
            Role::Heading(level) => {
                let title = split::one_line(&self.render(roles));
                out.extend((!title.is_empty()).then(|| format!("\n\n{} {title}\n\n", "#".repeat(level.clamp(1, 6)))));
            }
            Role::Table if !self.is_layout(roles) => {
                out.extend(self.named("caption").iter().map(|caption| format!("\n\n{}", caption.render(roles))));
                out.extend(["\n\n", &table::paragraphs(self.rows(roles))]);
            }
            _ => out.extend(["\n\n", &self.render(roles), "\n\n"]),
        }
    }

    /// Whether a table only arranges a page, as those of letters and newsletters do.
    fn is_layout(&self, roles: Roles) -> bool {
        !self.find(&|node| matches!(roles(node), Role::Table | Role::Heading(_))).is_empty()
            || self.find(&|node| roles(node) == Role::Row).len() < 2
    }

    fn rows(&self, roles: Roles) -> Vec<Vec<String>> {
        let cells = |row: &Self| {
            let mut texts = Vec::new();
            for cell in row.find(&|node| matches!(roles(node), Role::Cell(_))) {
                texts.push(cell.render(roles));
                if let Role::Cell(span @ 2..) = roles(cell) {
                    texts.resize(texts.len() + span.min(MAX_SPAN) - 1, String::new());
                }
            }
            texts
        };
        self.find(&|node| roles(node) == Role::Row).into_iter().map(cells).collect()
    }
}

pub(super) fn xml(source: &str, roles: impl Fn(&Node) -> Role) -> Result<String, String> {
    Ok(Node::parse_xml(source)?.render(&roles))
}

pub(super) fn html(source: &str) -> String {
    Node::from_html(scraper::Html::parse_document(source).root_element(), 0).render(&web_page)
}

pub(super) fn web_page(node: &Node) -> Role {
    match node.name.as_str() {
        "script" | "style" | "template" | "svg" | "noscript" | "select" => Role::Hidden,
        "title" => Role::Heading(1),
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Role::Heading(node.name[1..].parse().unwrap_or(1)),
        "li" => Role::Item,
        "p" | "div" | "dt" | "dd" | "blockquote" | "section" | "article" | "header" | "footer" | "nav" | "aside"
        | "main" | "figure" | "figcaption" | "address" | "summary" | "caption" | "hr" | "ul" | "ol" | "form" => {
            Role::Paragraph
        }
        "pre" => Role::Literal,
        "br" => Role::Sign("\n"),
        "table" => Role::Table,
        "tr" => Role::Row,
        "td" | "th" => Role::Cell(node.number("colspan").unwrap_or(1)),
        _ => Role::Inline,
    }
}

/// FB2, whose tables are those of HTML.
pub(super) fn fiction_book(node: &Node) -> Role {
    match node.name.as_str() {
        "binary" | "stylesheet" | "document-info" | "genre" | "lang" => Role::Hidden,
        "book-title" => Role::Heading(1),
        "title" => Role::Heading(2),
        "p" | "stanza" | "subtitle" | "text-author" | "author" | "date" => Role::Paragraph,
        "v" | "first-name" | "middle-name" | "last-name" => Role::Line,
        "table" | "tr" | "td" | "th" => web_page(node),
        _ => Role::Inline,
    }
}
