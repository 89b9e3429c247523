//! Guesses the next tokens by finding the last few earlier in the context. Arguments and answers
//! mostly repeat the question and the results.

/// A longer match than this says no more about what follows.
const LONGEST_MATCH: usize = 6;

/// How many tokens to guess after a match of each length, where copying is likely and where it is
/// not. A wrong guess wastes a share of a pass, so free prose needs stronger evidence.
const WHEN_COPYING: [usize; LONGEST_MATCH + 1] = [0, 2, 3, 4, 5, 5, 7];
const IN_PROSE: [usize; LONGEST_MATCH + 1] = [0, 0, 0, 0, 2, 3, 5];

#[derive(Clone, Copy)]
pub(crate) struct Drafter {
    /// Whether the model is writing a call, or an answer from results.
    pub copying: bool,
}

impl Drafter {
    pub fn draft(self, tokens: &[u32]) -> &[u32] {
        let matched = |end: usize| {
            tokens[..end].iter().rev().zip(tokens.iter().rev()).take(LONGEST_MATCH).take_while(|(a, b)| a == b).count()
        };
        // Of equal matches, the latest.
        let Some((length, end)) = (1..tokens.len()).map(|end| (matched(end), end)).max() else { return &[] };
        let wanted = if self.copying { WHEN_COPYING } else { IN_PROSE }[length];
        &tokens[end..tokens.len().min(end + wanted)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_match_wins_and_prose_needs_a_long_one() {
        let tokens = [1, 2, 3, 4, 5, 6, 9, 2, 8, 1, 2];
        assert_eq!(Drafter { copying: true }.draft(&tokens), [3, 4, 5]);
        assert!(Drafter { copying: false }.draft(&tokens).is_empty());
        assert!(Drafter { copying: true }.draft(&[1, 2, 3]).is_empty());
    }
}
