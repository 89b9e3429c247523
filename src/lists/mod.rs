//! Lists in a document, and the questions that ask for one. A model copies a single item, which passes for all.

#[cfg(feature = "archive")]
pub(crate) mod boxes;
mod question;

pub(crate) use question::{are_opposed, asks_for_several};

use crate::message::Source;
use crate::{fields, prose};

/// Word's bullets come as the last two in RTF and PDF.
const BULLETS: [char; 10] = ['-', '*', '+', '•', '◦', '▪', '☐', '☑', '·', '\u{f0b7}'];
/// A longer line is neither a title nor an item without a mark.
const SHORT_CHARACTERS: usize = 80;
/// With more text than this between two items, they are in different lists. Numbered steps may have more.
const NOTE_CHARACTERS: usize = 200;
const STEP_NOTE_CHARACTERS: usize = 1000;
/// A line that begins so goes on with the list above it.
const GOING_ON: &str = "and also plus then nb note warning important optional а и еще также затем внимание важно";
const LIST: &str = "list checklist список перечень";

pub(crate) struct List {
    /// The line that introduces it.
    pub lead: Option<Source>,
    /// A sentence between that and the items.
    pub remark: Option<Source>,
    /// At least two, each with the lines that are indented under it. A note among them counts as one.
    pub items: Vec<Source>,
}

/// What follows the bullet, number or letter that `line` begins with.
pub(crate) fn after_mark(line: &str) -> Option<&str> {
    let (mark, rest) = line.trim_start().split_once([' ', '\t', '\u{a0}'])?;
    let is_number = |label: &str| (1..=3).contains(&label.len()) && label.parse::<u16>().is_ok();
    let is_mark = match mark.strip_suffix(')') {
        Some(label) => is_number(label.trim_start_matches('(')) || label.trim_start_matches('(').chars().count() == 1,
        // A dash before a capital begins a line of dialogue.
        None if ["–", "—"].contains(&mark) => !rest.starts_with(char::is_uppercase),
        None => mark.strip_suffix('.').is_some_and(is_number) || mark.strip_suffix(BULLETS) == Some(""),
    };
    is_mark.then(|| rest.trim_start())
}

fn is_short(line: &Source) -> bool {
    line.quote.chars().count() <= SHORT_CHARACTERS
}

fn indent(line: &Source) -> usize {
    line.quote.len() - line.quote.trim_start().len()
}

/// Whether the short lines under this one are items, though they have no mark.
fn announces_items(line: &Source) -> bool {
    line.quote.ends_with(':') || is_short(line) && prose::any_among(LIST, &prose::word_list(&line.quote))
}

fn as_lead(line: Source) -> Option<Source> {
    let last = prose::sentences(&line.quote).pop()?;
    if is_short(&line) { Some(line) } else { line.quote.ends_with(':').then(|| line.part(last)) }
}

fn number_of(item: &Source) -> Option<u32> {
    item.quote.trim_start().split(['.', ')']).next()?.parse::<u16>().ok().map(u32::from)
}

/// "3. CLEARING A JAM", in a paragraph of its own.
fn is_numbered_title(line: &Source, paragraph: &Source) -> bool {
    number_of(line).is_some() && line.quote == paragraph.quote && !line.quote.contains(char::is_lowercase)
}

/// A list that begins with `item`, after `notes`. One sentence may stand between its title and it.
fn begin(notes: &mut Vec<Source>, item: Source) -> List {
    let is_sentence = |line: &Source| line.quote.ends_with('.');
    let is_titled = matches!(&notes[..], [.., title, note] if is_sentence(note) && is_short(title) && !is_sentence(title) && !is_field(title));
    let remark = notes.pop_if(|_| is_titled);
    List { lead: notes.drain(..).next_back().and_then(as_lead), remark, items: vec![item] }
}

/// Whether the `notes` between `items` and a further `item` leave it one list. A title begins another.
fn only_interrupt(items: &[Source], notes: &[Source], item: &Source) -> bool {
    let Some(last) = notes.last() else { return true };
    let (number, before) = (number_of(item), items.iter().rev().find_map(number_of));
    let goes_on = prose::words(&last.quote).next().is_some_and(|(_, first)| prose::is_among(GOING_ON, &first));
    // Numbered sections have text after the first already.
    let most = if number.is_some() && items.len() > 1 { STEP_NOTE_CHARACTERS } else { NOTE_CHARACTERS };
    Source::characters(notes) <= most
        && number.map_or(last.quote.ends_with(['.', '!']) || goes_on, |number| {
            before.is_some_and(|before| before + 1 == number)
        })
}

/// A numbered `item` may be the title of the steps that are indented under it.
fn steps_under(item: &Source) -> Option<List> {
    let mut lines = number_of(item).map(|_| item.lines())?;
    let (lead, items) = (lines.next(), Vec::from_iter(lines));
    after_mark(&items.first()?.quote).is_some().then_some(List { lead, remark: None, items })
}

fn in_section(section: &[Source]) -> Vec<List> {
    // `notes` are the lines since the last item.
    let (mut lists, mut notes, mut is_announced) = (Vec::<List>::new(), Vec::new(), false);
    for paragraph in section {
        let lines = if paragraph.place.is_item { vec![paragraph.clone()] } else { paragraph.lines().collect() };
        for (at, line) in lines.into_iter().enumerate() {
            let is_marked =
                line.place.is_item || after_mark(&line.quote).is_some() && !is_numbered_title(&line, paragraph);
            let is_sentence = at == 0 && line.quote.ends_with(['.', '!', '?']);
            is_announced &=
                !is_marked && is_short(&line) && !is_field(&line) && !line.quote.ends_with(':') && !is_sentence;
            let (is_item, follows_item) = (is_marked || is_announced, at > 0 && notes.is_empty());
            let is_wrapped = !is_item && line.quote.starts_with(char::is_lowercase);
            match lists.last_mut().map(|list| &mut list.items) {
                Some(items) if follows_item && (is_wrapped || indent(&line) > indent(&items[0]) + 1) => {
                    items.last_mut().expect("a list begins with an item").append(&line);
                }
                Some(items) if is_item && only_interrupt(items, &notes, &line) => {
                    items.extend(notes.drain(..).chain([line]))
                }
                _ if is_item => lists.push(begin(&mut notes, line)),
                _ => {
                    is_announced = announces_items(&line);
                    notes.push(line);
                }
            }
        }
    }
    lists.extend(Vec::from_iter(lists.iter().flat_map(|list| &list.items).filter_map(steps_under)));
    lists.retain(|list| list.items.len() > 1);
    lists
}

/// Those in `paragraphs`, which are in their documents' order.
pub(crate) fn find(paragraphs: &[Source]) -> Vec<List> {
    paragraphs.chunk_by(Source::shares_section).flat_map(in_section).collect()
}

impl List {
    /// What stands above `items`, and those.
    pub fn lines<'a>(&'a self, items: impl IntoIterator<Item = &'a Source>) -> impl Iterator<Item = &'a Source> {
        self.lead.iter().chain(&self.remark).chain(items)
    }

    pub fn title(&self) -> &str {
        self.lead.as_ref().map_or(self.items[0].place.inner_heading(), |lead| &lead.quote)
    }

    /// The telling words of `question` that `item` has, and that nothing above the list has.
    pub fn words_particular_to(&self, item: &Source, question: &str) -> Vec<String> {
        let above = prose::word_list(&format!("{} {} {}", item.path, item.place.heading, self.title()));
        let own = prose::word_list(&item.quote);
        let asked = prose::telling_words(question).map(|(_, word)| word);
        asked.filter(|word| prose::has_form_of(&own, word) && !prose::has_form_of(&above, word)).collect()
    }
}

/// Whether `item` is a card's line, such as "- Height: 176 cm".
pub(crate) fn is_field(item: &Source) -> bool {
    fields::name_and_value(&item.quote).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::Place;

    fn lists(text: &str) -> Vec<String> {
        let paragraph = |quote: &str| Source { quote: quote.into(), place: Place::at(1), ..Source::default() };
        let written = |List { lead, items, .. }| Vec::from_iter(lead.into_iter().chain(items).map(|line| line.quote));
        find(&Vec::from_iter(text.split("\n\n").map(paragraph))).into_iter().map(|all| written(all).join("|")).collect()
    }

    #[test]
    fn a_list_is_found_with_any_mark_or_after_a_colon() {
        for (text, found) in [
            ("Take:\n- a hat\n- a coat\nThat is all.", "Take:|- a hat|- a coat"),
            ("Take\n\n1. A hat\n\n2) A coat", "Take|1. A hat|2) A coat"),
            ("Take:\nhat (by 9:30)\n\ncoat\n\nThat is all.", "Take:|hat (by 9:30)|coat"),
            ("1. Unplug it\n\nA light comes on\n\n2. Wait", "1. Unplug it|A light comes on|2. Wait"),
            ("- a hat\n\nAlso for Tom:\n- a coat", "- a hat|Also for Tom:|- a coat"),
            ("* clothes\n  * a hat\n* a map of\nthe town", "* clothes\n  * a hat|* a map of\nthe town"),
            ("Взять:\n— шапку;\n— пальто.", "Взять:|— шапку;|— пальто."),
        ] {
            assert_eq!(lists(text), [found]);
        }
    }

    #[test]
    fn a_title_begins_another_list() {
        let manual = "1. INK\n\nUse K72.\n\n1. Open\n2. Swap\n\n3. JAMS\n\n1. Stop\n2. Pull";
        assert_eq!(lists(manual), ["1. INK|1. Open|2. Swap", "3. JAMS|1. Stop|2. Pull"]);
        assert_eq!(lists("Ada:\n- a\n- b\n\nTom\n- c\n- d"), ["Ada:|- a|- b", "Tom|- c|- d"]);
    }

    #[test]
    fn dialogue_numbered_sections_and_fields_are_no_lists() {
        let sections = format!("1. Dues\n{}\n\n2. Road\nPut off.", "Agreed. ".repeat(30));
        for text in ["— Кто там?\n— Это я.", &sections, "Car:\nMake: Fiat\nYear: 2009"] {
            assert_eq!(lists(text), [""; 0], "{text}");
        }
    }
}
