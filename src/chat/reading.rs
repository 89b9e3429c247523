//! How a model is asked to answer from excerpts: first the words that hold the answer, then a
//! sentence. A small model finds the words more surely than it writes the sentence.

use super::template::Turn;
use crate::message::{ToolOutput, is_look_up};
use crate::prose;

/// ruki writes this much of the reply itself.
pub(crate) const LEAD: &str = "Answer:";
/// What stands between the words and the sentence.
pub(crate) const SENTENCE: &str = "\nSentence:";
pub(crate) const NOT_FOUND: &str = "not found";

/// A passage, a question, the words and the sentence. An instruction beside them makes the answers worse.
const EXAMPLES: [[&str; 4]; 8] = [
    [
        "Unlike the older weir, which mainly served the tannery, the new one (the Lock Weir) feeds a turbine. The word millrace is often used for its channel, or leat.",
        "What did the older weir serve?",
        "the tannery",
        "The older weir mainly served the tannery.",
    ],
    ["Oleg Brandt\nBorn: 1902. Surveyor.\nShoe size: 43.", "Where did Oleg Brandt study?", NOT_FOUND, ""],
    [
        "The town lies on the Elde, a slow lowland river, and was granted its charter by Duke Otto II in 1311. Its mill burned down in 1790.",
        "Who gave Tarvin its charter?",
        "Duke Otto II",
        "Tarvin was granted its charter by Duke Otto II.",
    ],
    [
        "Ferry club\nChair: Nora Quist.\nJoined in May 2018.\nDues: 20 euros a year.",
        "How much does the ferry club cost?",
        "20 euros a year",
        "The ferry club costs 20 euros a year.",
    ],
    [
        "Most of the roses suffer from black spot in wet summers, mainly because the beds drain poorly and get little wind, so I spray them in June.",
        "What is the main reason that the roses get sick?",
        "the beds drain poorly and get little wind",
        "They get sick because the beds drain poorly and get little wind.",
    ],
    ["Order 118\nPlaced: 2 May 2019\nTotal: 64 euros", "When was order 118 delivered?", NOT_FOUND, ""],
    [
        "The survey team measured stream flow (discharge), depth and silt. They mapped the upper, middle and tidal reaches in 1954, and the estuary two years later.",
        "What is discharge?",
        "stream flow",
        "Discharge is stream flow.",
    ],
    [
        "The tenant, Maria Holm, pays 85 euros a month, and may end the lease with three months of written notice.",
        "How can the lease be cancelled?",
        "with three months of written notice",
        "It can be ended with three months of written notice.",
    ],
];

/// Whether the results of a reply are read in this way. No span answers yes or no.
pub(crate) fn applies(question: &str, outputs: &[ToolOutput]) -> bool {
    !prose::asks_yes_or_no(question) && is_look_up(outputs)
}

pub(super) fn frame(passage: &str, question: &str) -> String {
    format!("Passage: {passage}\n\nQuestion: {question}")
}

pub(super) fn examples() -> impl Iterator<Item = Turn<'static>> {
    EXAMPLES.into_iter().flat_map(|[passage, question, words, sentence]| {
        let rest = if sentence.is_empty() { String::new() } else { format!("{SENTENCE} {sentence}") };
        [Turn::new("user", frame(passage, question)), Turn::new("assistant", format!("{LEAD} {words}{rest}"))]
    })
}
