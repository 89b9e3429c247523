//! Which word a mistyped one may stand for.

/// Among shorter words, most have a neighbour that is one letter away.
const SHORTEST_MISTYPED: usize = 6;

/// Whether [`is_typo`] can hold for `word` at all.
pub(super) fn can_be_respelled(word: &str) -> bool {
    word.chars().count() >= SHORTEST_MISTYPED && word.chars().all(char::is_alphabetic)
}

/// Whether a letter that is left out, added or misplaced makes `typed` of `meant`. One that is exchanged
/// too often makes another word, as in "Marta" and "Maria".
pub(super) fn is_typo(typed: &str, meant: &str) -> bool {
    let (a, b) = (Vec::from_iter(typed.chars()), Vec::from_iter(meant.chars()));
    let start = a.iter().zip(&b).take_while(|(a, b)| a == b).count();
    let end = a[start..].iter().rev().zip(b[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let is_moved = |from: &[char], to: &[char]| {
        from.split_first().is_some_and(|(first, rest)| to.split_last() == Some((first, rest)))
    };
    let (own, other) = (&a[start..a.len() - end], &b[start..b.len() - end]);
    can_be_respelled(typed)
        && can_be_respelled(meant)
        && start > 0
        && (own.len() + other.len() == 1 || is_moved(own, other) || is_moved(other, own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_typo_drops_adds_or_moves_one_letter() {
        for (a, b) in [("thorton", "thornton"), ("ghandi", "gandhi"), ("reciept", "receipt"), ("достевск", "достоевск")]
        {
            assert!(is_typo(a, b) && is_typo(b, a), "{a} {b}");
        }
        for (a, b) in [
            ("berger", "burger"),
            ("weight", "eight"),
            ("marta", "martha"),
            ("inv20417", "inv2047"),
            ("receipt", "receipt"),
        ] {
            assert!(!is_typo(a, b) && !is_typo(b, a), "{a} {b}");
        }
    }
}
