//! A list of a document, whole: what to pack, the steps of a task, what is left to do.

use std::collections::HashSet;

use super::Recognised;
use crate::archive::{Passage, Snapshot};
use crate::lists::boxes::{self, TO_DO};
use crate::lists::{self, List};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Anticipation;
use crate::{Result, prose};

/// A list is followed so many passages back, and so many on. In Word or HTML, each item is one.
const REACH: [usize; 2] = [100, 300];
const SECTIONS_TRIED: usize = 6;
/// With more text than this beside its lists, a heading is no title of theirs.
const OTHER_CHARACTERS: usize = 800;
/// These may be asked of any list.
const GENERAL: &str = "need* make cook prepare get go put use show give all every* thing* item* step* \
    ingredient* instruction* still yet already left remain* done finished completed \
    нужн* надо делать сделать  приготовить готовить входит входят все еще уже остал* сделан* выполнен* \
    шаг* ингредиент* покажи перечисли";
/// These tell no list from another.
const ANY_LIST: &str = "list lists список списк*";
/// Words of a question, and the titles that they ask for.
const IMPLIED: [(&str, &str); 3] = [
    ("need* ingredient* нужн* надо ингредиент*", "ingredient* need* ингредиент* состав понадоб* продукты"),
    (
        "how step* instruction* как шаг*",
        "step* method instruction* direction* preparation приготовлени* шаг* инструкци*",
    ),
    ("take bring взять брать", "pack* bring взять вещи"),
];

/// With "to do" as one word.
fn words(text: &str) -> Vec<String> {
    prose::word_list(&format!(" {} ", prose::word_list(text).join(" ")).replace(" to do ", &format!(" {TO_DO} ")))
}

fn may_touch_list(Passage { text, place, .. }: &Passage) -> bool {
    let is_title =
        text.ends_with(':') || prose::any_among(ANY_LIST, &prose::word_list(&text[..text.floor_char_boundary(100)]));
    place.row.is_none() && (place.is_item || is_title || text.contains('\n') || lists::after_mark(text).is_some())
}

fn around(archive: &Snapshot, Passage { document, number, .. }: &Passage) -> Result<Vec<Source>> {
    let passages = archive.passages(document, number.saturating_sub(REACH[0])..number + REACH[1])?;
    Ok(passages.iter().map(Passage::source).collect())
}

/// The run of `paragraphs` that has `own`, and is under `heading` or its subheadings.
fn under<'a>(heading: &str, paragraphs: &'a [Source], own: &Source) -> &'a [Source] {
    let is_under = |paragraph: &Source| {
        paragraph
            .place
            .heading
            .strip_prefix(heading)
            .is_some_and(|rest| heading.is_empty() || rest.is_empty() || rest.starts_with(" / "))
    };
    paragraphs.chunk_by(|a, b| is_under(a) == is_under(b)).find(|run| run.contains(own)).unwrap_or_default()
}

/// How many words of `question` ask for the `lines` under `title`, which stands under `above`.
/// `None` if one is in neither, or none is in the title.
fn closeness(question: &str, title: &str, above: &str, lines: &[Source]) -> Option<usize> {
    let (asked, mut own, above) = (words(question), words(title), words(&format!("{} {above}", lines[0].path)));
    let has_boxes = lines.iter().any(|line| boxes::is_ticked(&line.quote).is_some());
    own.extend(has_boxes.then(|| TO_DO.into()));
    let implied =
        IMPLIED.iter().filter(|(asking, titles)| prose::any_among(asking, &asked) && prose::any_among(titles, &own));
    let implied = Vec::from_iter(implied.map(|(asking, _)| *asking)).join(" ");
    let (mut in_title, mut in_all) = (0, 0);
    for word in asked.iter().filter(|word| !prose::is_little(word) && !prose::is_among(ANY_LIST, word)) {
        match [&own, &above].map(|words| prose::has_form_of(words, word)) {
            [false, false] if prose::is_among(GENERAL, word) || prose::is_among(&implied, word) => {}
            [false, false] if word == TO_DO && prose::any_among("how need", &asked) => {}
            [false, false] => return None,
            [is_own, _] => (in_title, in_all) = (in_title + usize::from(is_own), in_all + 1),
        }
    }
    let is_implied = in_all > 0 && !implied.is_empty() && !prose::any_among("many", &asked);
    let is_meant = (in_title > 0 || is_implied) && (has_boxes || !lists::are_opposed(question, title));
    is_meant.then_some(in_all + usize::from(is_implied))
}

/// What `question` may ask for near `own`, each with its [`closeness`]: a list by its lead, and by its heading
/// a section that is little but lists.
fn asked_for(question: &str, paragraphs: &[Source], own: &Source) -> Vec<(usize, Vec<Source>)> {
    let (heading, name) = (own.place.heading.as_str(), own.path.rsplit('/').next().unwrap_or_default());
    let led = |list: List| {
        let closeness = closeness(question, list.title(), &list.lead.as_ref()?.place.heading, &list.items)?;
        Some((closeness, list.lines(&list.items).cloned().collect()))
    };
    let mut all = Vec::from_iter(lists::find(under(heading, paragraphs, own)).into_iter().filter_map(led));
    let best = all.iter().map(|(closeness, _)| *closeness).max();
    let outer = heading.rmatch_indices(" / ").map(|(at, _)| &heading[..at]);
    let whole = |heading: &str| {
        let section = under(heading, paragraphs, own);
        let title = heading.rsplit(" / ").next().filter(|title| !title.is_empty()).unwrap_or(name);
        let lines = Vec::from_iter(section.iter().flat_map(Source::lines));
        let closeness = closeness(question, title, heading, &lines).filter(|closeness| Some(*closeness) > best)?;
        let listed: usize = lists::find(section).iter().map(|list| Source::characters(&list.items)).sum();
        (listed > 0 && Source::characters(section) <= listed + listed / 4 + OTHER_CHARACTERS)
            .then_some((closeness, lines))
    };
    all.extend([heading].into_iter().chain(outer).chain([""]).find_map(whole));
    all
}

/// For a question that has only the words of a list's title. No model is needed.
pub(super) fn recognise(archive: &Snapshot, question: &str) -> Result<Recognised> {
    if !lists::asks_for_several(question) {
        return Ok(None);
    }
    let (asked, mut sections, mut all) = (words(question), HashSet::new(), Vec::new());
    let query = if asked.iter().any(|word| word == TO_DO) { &asked.join(" ") } else { question };
    let passages = archive.candidates(query)?.best.into_iter().map(|ranked| ranked.passage).filter(may_touch_list);
    for passage in
        passages.filter(|own| sections.insert((own.document.clone(), own.place.heading.clone()))).take(SECTIONS_TRIED)
    {
        all.push(asked_for(question, &around(archive, &passage)?, &passage.source()));
    }
    let (sections, all) = (all.iter().filter(|own| !own.is_empty()).count(), all.concat());
    let Some(best) = all.iter().map(|(closeness, _)| *closeness).max() else { return Ok(None) };
    let lines =
        all.iter().filter(|(closeness, _)| *closeness == best).flat_map(|(_, lines)| lines).flat_map(Source::lines);
    let mut seen = HashSet::new();
    let lines = boxes::with_boxes_as_asked(&asked, lines.filter(|line| seen.insert(line.clone())).collect());
    let note = (sections == SECTIONS_TRIED)
        .then(|| format!("{sections} lists were read, and more may fit; name the file or the heading"));
    let output = ToolOutput { note, ..ToolOutput::quoting(Kind::Document, Source::joined(lines)) };
    Ok(Some(Anticipation::answered(question.into(), output)))
}

/// Of a list that `passage` leads or is part of, the items that have most words of `query`, which are all if none
/// has any. Then the passage's other lines.
pub(super) fn with_rest_of_list(archive: &Snapshot, passage: &Passage, query: &str) -> Result<Option<Vec<Source>>> {
    if !may_touch_list(passage) || !lists::asks_for_several(query) {
        return Ok(None);
    }
    let own = passage.source();
    let is_its = |list: &List| list.lines(&list.items).any(|line| own.overlaps(line));
    let Some(list) = lists::find(&around(archive, passage)?).into_iter().find(is_its) else { return Ok(None) };
    let counts = Vec::from_iter(list.items.iter().map(|item| list.words_particular_to(item, query).len()));
    let most = counts.iter().max();
    let wanted =
        Vec::from_iter(list.items.iter().zip(&counts).filter(|(_, count)| Some(*count) == most).map(|(item, _)| item));
    if wanted.len() == 1 {
        return Ok(None);
    }
    let is_beside = |line: &Source| !list.lines(&list.items).any(|listed| listed.overlaps(line));
    Ok(Some(
        Source::joined(list.lines(wanted).cloned().collect())
            .into_iter()
            .chain(own.lines().filter(is_beside))
            .collect(),
    ))
}
