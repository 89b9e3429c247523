//! A list of a document, whole: what to pack, the steps of a task, what is left to do.

use super::Recognised;
use crate::archive::{Passage, Snapshot};
use crate::lists::{self, List};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Anticipation;
use crate::{Result, prose};

/// A list is followed so many passages back, and so many on. In Word or HTML, each item is one.
const REACH: [usize; 2] = [100, 300];
const SECTIONS_TRIED: usize = 6;
/// With more text than this beside its lists, a heading is no title of theirs.
const OTHER_CHARACTERS: usize = 400;
/// These may be asked of any list.
const GENERAL: &str = "need* take bring make cook prepare get go put use show give all every* thing* item* step* \
    ingredient* instruction* todo still yet already left remain* done finished completed \
    нужн* надо взять брать делать сделать  приготовить готовить входит входят все еще уже остал* сделан* выполнен* \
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
const UNDONE: &str = "not t still yet left remain* не остал*";
const DONE: &str = "done finished completed already сделан* выполнен* уже";

/// With "to do" as one word.
fn words(text: &str) -> Vec<String> {
    prose::word_list(&prose::word_list(text).join(" ").replace("to do", "todo"))
}

/// `None` for a line with no box.
fn is_ticked(line: &Source) -> Option<bool> {
    let starts = [line.quote.trim_start(), lists::after_mark(&line.quote).unwrap_or_default()];
    let has = |boxes: &[&str]| starts.iter().any(|start| boxes.iter().any(|own| start.starts_with(own)));
    has(&["[x]", "[X]", "☑"]).then_some(true).or(has(&["[ ]", "☐"]).then_some(false))
}

/// The passages around `passage` that are under its heading.
fn section(archive: &Snapshot, passage: &Passage) -> Result<Vec<Source>> {
    let around =
        archive.passages(&passage.document, passage.number.saturating_sub(REACH[0])..passage.number + REACH[1])?;
    let mut runs = around.chunk_by(|a, b| a.place.heading == b.place.heading);
    let own = runs.find(|run| run.iter().any(|other| other.number == passage.number));
    Ok(own.unwrap_or_default().iter().map(Passage::source).collect())
}

fn may_touch_list(Passage { text, place, .. }: &Passage) -> bool {
    place.row.is_none()
        && (place.is_item || text.contains('\n') || text.ends_with(':') || lists::after_mark(text).is_some())
}

/// How many words of the question ask for the `lines` under `title`. It is 0 if one is neither there nor further above.
fn closeness(asked: &[String], title: &str, lines: &[Source]) -> usize {
    let mut own = words(title);
    own.extend(lines.iter().find_map(is_ticked).map(|_| "todo".into()));
    let above = words(&format!("{} {}", lines[0].path, lines[0].place.heading));
    let telling =
        Vec::from_iter(asked.iter().filter(|word| !prose::is_little(word) && !prose::is_among(ANY_LIST, word)));
    let particular = || telling.iter().filter(|word| !prose::is_among(GENERAL, word));
    if !particular().all(|word| prose::has_form_of(&own, word) || prose::has_form_of(&above, word)) {
        return 0;
    }
    let is_implied =
        |(asking, titles): &(&str, &str)| prose::any_among(asking, asked) && prose::any_among(titles, &own);
    let is_implied =
        particular().next().is_some() && !prose::any_among("many", asked) && IMPLIED.iter().any(is_implied);
    telling.iter().filter(|word| prose::has_form_of(&own, word)).count() + usize::from(is_implied)
}

/// The lines of `section` that the question asks for, and their [`closeness`]: each list with such a lead,
/// or else all of a section that is little but lists.
fn asked_for(asked: &[String], section: &[Source]) -> Option<(usize, Vec<Source>)> {
    let lists = lists::find(section);
    let size = |lines: &[Source]| lines.iter().map(|line| line.quote.chars().count()).sum::<usize>();
    let listed: usize = lists.iter().map(|list| size(&list.items)).sum();
    let whole = section.first().filter(|_| listed > 0 && size(section) <= listed + listed / 4 + OTHER_CHARACTERS).map(
        |first| {
            let title = Some(first.place.inner_heading()).filter(|heading| !heading.is_empty());
            let lines = Vec::from_iter(section.iter().flat_map(Source::lines));
            (closeness(asked, title.unwrap_or(first.path.rsplit('/').next().unwrap_or_default()), &lines), lines)
        },
    );
    let led =
        |List { lead, items }| lead.map(|lead| (closeness(asked, &lead.quote, &items), [vec![lead], items].concat()));
    let mut led = Vec::from_iter(lists.into_iter().filter_map(led));
    let best = led.iter().map(|(closeness, _)| *closeness).max().unwrap_or(0);
    led.retain(|(closeness, _)| *closeness == best);
    let led = (best, led.into_iter().flat_map(|(_, lines)| lines).collect());
    Some(whole.filter(|(closeness, _)| *closeness > best).unwrap_or(led)).filter(|(closeness, _)| *closeness > 0)
}

/// For a question that has only the words of a list's title. No model is needed.
pub(super) fn recognise(archive: &Snapshot, question: &str) -> Result<Recognised> {
    if !lists::asks_for_several(question) {
        return Ok(None);
    }
    let (asked, mut sections) = (words(question), Vec::<Vec<Source>>::new());
    for ranked in
        archive.candidates(question)?.best.iter().filter(|ranked| may_touch_list(&ranked.passage)).take(SECTIONS_TRIED)
    {
        if !sections.iter().flatten().any(|known| *known == ranked.passage.source()) {
            sections.push(section(archive, &ranked.passage)?);
        }
    }
    let all = Vec::from_iter(sections.iter().filter_map(|section| asked_for(&asked, section)));
    let Some(best) = all.iter().map(|(closeness, _)| *closeness).max() else { return Ok(None) };
    let wanted = prose::any_among(UNDONE, &asked).then_some(false).or(prose::any_among(DONE, &asked).then_some(true));
    let lines = all.into_iter().filter(|(closeness, _)| *closeness == best).flat_map(|(_, lines)| lines);
    let (lines, others): (Vec<_>, Vec<_>) =
        lines.partition(|line| is_ticked(line).zip(wanted).is_none_or(|(is, wanted)| is == wanted));
    // Where no box is as asked, they all show that.
    let lines = if lines.iter().any(|line| is_ticked(line).is_some()) { lines } else { [lines, others].concat() };
    Ok(Some(Anticipation::answered(question.into(), ToolOutput::quoting(Kind::Document, Source::joined(lines)))))
}

/// The list that `passage` leads or is part of, if `query` may want it whole.
pub(super) fn whole_list(archive: &Snapshot, passage: &Passage, query: &str) -> Result<Option<Vec<Source>>> {
    if !may_touch_list(passage) || !lists::asks_for_several(query) {
        return Ok(None);
    }
    let section = section(archive, passage)?;
    let paragraphs = |list: &List| {
        let first = section.iter().position(|own| own.overlaps(list.lead.as_ref().unwrap_or(&list.items[0])))?;
        let last = section.iter().rposition(|own| list.items.last().is_some_and(|item| own.overlaps(item)))?;
        let is_wanted = section[first..=last].contains(&passage.source())
            && list.items.iter().all(|item| list.words_particular_to(item, query).is_empty());
        is_wanted.then(|| section[first..=last].to_vec())
    };
    Ok(lists::find(&section).iter().find_map(paragraphs))
}
