//! Whole documents for a model to read. One that is too long is cut down to the sentences that
//! cover the most of it, from all its parts.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use crate::archive::{Document, Passage, Snapshot, query_terms};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Context;
use crate::{Result, prose};

/// Few vocabularies do worse than this on prose, English or Russian.
const BYTES_PER_TOKEN: f32 = 2.5;
/// What a word of the question counts for, against the commonest word of the document.
const ASKED: f32 = 3.0;
/// A paragraph's first sentence tends to give its point, and needs nothing before it to be understood.
const OPENS_PARAGRAPH: f32 = 2.0;

pub(super) fn read(archive: &Snapshot, documents: &[Document], kind: Kind, context: &Context) -> Result<ToolOutput> {
    let passages = documents.iter().map(|document| archive.passages(document.key, 0..usize::MAX));
    let sources: Vec<_> = passages.collect::<Result<Vec<_>>>()?.iter().flatten().map(Passage::source).collect();
    let (budget, whole) =
        ((context.result_tokens as f32 * BYTES_PER_TOKEN) as usize, ToolOutput::quoting(kind, sources));
    if whole.text.len() <= budget {
        return Ok(whole);
    }
    let parts =
        |source: &Source| Vec::from_iter(prose::sentences(&source.quote).into_iter().map(|range| source.part(range)));
    let numbered = whole.sources.iter().flat_map(|source| parts(source).into_iter().enumerate());
    let (opens_paragraph, sentences): (Vec<_>, Vec<_>) = numbered.map(|(at, sentence)| (at == 0, sentence)).unzip();
    let chosen = choose(&sentences, &opens_paragraph, &context.question, budget);
    let note = format!(
        "the model read {} of the {} sentences of {}, chosen from all its parts",
        chosen.len(),
        sentences.len(),
        documents[0].path
    );
    Ok(ToolOutput {
        note: Some(note),
        ..ToolOutput::quoting(kind, chosen.into_iter().map(|at| sentences[at].clone()).collect())
    })
}

/// The first sentence and the last, and then always the one that adds most for its length. A word
/// counts by how often the document uses it, and only until a chosen sentence has it.
fn choose(sentences: &[Source], opens_paragraph: &[bool], question: &str, mut budget: usize) -> Vec<usize> {
    let terms: Vec<_> = sentences.iter().map(|sentence| query_terms(&sentence.quote)).collect();
    let mut worth = HashMap::<&str, f32>::new();
    terms.iter().flatten().for_each(|term| *worth.entry(term).or_default() += 1.0);
    let (asked, most) = (query_terms(question), (sentences.len() as f32).ln_1p());
    for (term, count) in &mut worth {
        // A running number says nothing, and every line has another.
        let is_number = term.starts_with(|sign: char| sign.is_ascii_digit());
        *count = if asked.iter().any(|word| word == term) {
            ASKED * most
        } else if is_number {
            0.0
        } else {
            count.ln_1p()
        };
    }
    let cost = |at: usize| sentences[at].quote.len() + sentences[at].place.heading.len() + 2;
    let gain = |at: usize, worth: &HashMap<&str, f32>| {
        let is_end = at == 0 || at + 1 == sentences.len();
        let sum: f32 = terms[at].iter().map(|term| worth[term.as_str()]).sum();
        let weight = if opens_paragraph[at] { OPENS_PARAGRAPH } else { 1.0 };
        if is_end { u32::MAX } else { (1e4 * weight * sum / (cost(at) as f32).powf(0.75)) as u32 }
    };
    let mut queue: BinaryHeap<_> = (0..sentences.len()).map(|at| (gain(at, &worth), Reverse(at))).collect();
    let mut chosen = Vec::new();
    while let Some((promised @ 1.., Reverse(at))) = queue.pop() {
        // Gains only fall, so one that still holds is the best.
        match (gain(at, &worth), budget.checked_sub(cost(at))) {
            (_, None) => {}
            (now, _) if now < promised => queue.push((now, Reverse(at))),
            (_, Some(left)) => {
                terms[at].iter().for_each(|term| _ = worth.insert(term, 0.0));
                budget = left;
                chosen.push(at);
            }
        }
    }
    chosen.sort_unstable();
    chosen
}
