//! Chooses a token from logits, under a grammar if there is one.

use std::cmp::Ordering;
use std::collections::HashMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Constraint;
use crate::{Error, Result};

/// A token this many nats behind the likeliest is never drawn.
pub(crate) const NEGLIGIBLE: f32 = 16.0;

/// The logarithm of the sum of the exponentials of those `logits` that are `within` so many nats of the highest.
pub(crate) fn log_sum_exp(logits: &[f32], within: f32) -> f32 {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let counted = logits.iter().filter(|logit| **logit > highest - within);
    highest + counted.map(|logit| f64::from((logit - highest).exp())).sum::<f64>().ln() as f32
}

/// How tokens are drawn. The default always takes the likeliest.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    pub temperature: f64,
    /// Draws only from the likeliest tokens that together have this probability.
    pub top_p: Option<f64>,
    /// Draws only from so many of the likeliest.
    pub top_k: Option<usize>,
    /// Taken off a token's logit once the reply has it, and for each time that it does.
    pub presence_penalty: f32,
    pub frequency_penalty: f32,
    /// Added to these tokens' logits.
    pub biases: Vec<(u32, f32)>,
    pub seed: u64,
}

/// A token and its probability, up to a common factor.
type Weighed = (u32, f32);

fn likeliest_first(a: &Weighed, b: &Weighed) -> Ordering {
    b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))
}

pub(crate) struct Sampler {
    settings: Sampling,
    random: StdRng,
}

impl Sampler {
    pub fn new(settings: &Sampling, vocab: usize) -> Result<Self> {
        let Sampling { temperature, top_p, .. } = *settings;
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(Error::Input(format!("the temperature must be 0 or more, not {temperature}")));
        }
        if let Some(top_p) = top_p.filter(|top_p| !(0.0..=1.0).contains(top_p)) {
            return Err(Error::Input(format!("top_p must be from 0 to 1, not {top_p}")));
        }
        if let Some((token, _)) = settings.biases.iter().find(|(token, _)| *token as usize >= vocab) {
            return Err(Error::Input(format!("there is no token {token} to bias; the model has {vocab}")));
        }
        Ok(Self { settings: settings.clone(), random: StdRng::seed_from_u64(settings.seed) })
    }

    /// The token to follow `written`, which is the reply so far.
    ///
    /// Checking one token is far cheaper than a mask, so the mask is made only after a refusal.
    /// Drawing again from the masked logits gives the masked distribution.
    pub fn sample(&mut self, logits: &mut [f32], written: &[u32], constraint: Option<&mut Constraint>) -> Result<u32> {
        let Sampling { presence_penalty, frequency_penalty, ref biases, .. } = self.settings;
        let mut counts = HashMap::<u32, f32>::new();
        if presence_penalty != 0.0 || frequency_penalty != 0.0 {
            written.iter().for_each(|token| *counts.entry(*token).or_default() += 1.0);
        }
        let penalties = counts.into_iter().map(|(token, count)| (token, -presence_penalty - count * frequency_penalty));
        penalties.chain(biases.iter().copied()).for_each(|(token, bias)| logits[token as usize] += bias);
        let token = self.draw(logits)?;
        let Some(constraint) = constraint else { return Ok(token) };
        if constraint.allows(&[token])? == 1 {
            return Ok(token);
        }
        constraint.mask(logits)?;
        self.draw(logits)
    }

    fn draw(&mut self, logits: &[f32]) -> Result<u32> {
        let (highest, temperature) =
            (logits.iter().copied().fold(f32::NAN, f32::max), self.settings.temperature as f32);
        if !highest.is_finite() {
            return Err(Error::Input("the model gave no usable logits; its file may be damaged".into()));
        }
        let mut likely = (0..).zip(logits).filter(|(_, logit)| **logit >= highest - NEGLIGIBLE * temperature);
        if temperature == 0.0 {
            return Ok(likely.next().map_or(0, |(token, _)| token));
        }
        let mut weights: Vec<_> =
            likely.map(|(token, logit)| (token, ((logit - highest) / temperature).exp())).collect();
        if let Some(count) = self.settings.top_k.filter(|count| (1..weights.len()).contains(count)) {
            weights.select_nth_unstable_by(count, likeliest_first);
            weights.truncate(count);
        }
        let sum = |weights: &[Weighed]| weights.iter().map(|(_, weight)| f64::from(*weight)).sum::<f64>();
        let mut total = sum(&weights);
        let nucleus = total * self.settings.top_p.unwrap_or(1.0);
        // Top-p with no sorting: a token is outside the nucleus if the likelier ones fill it. Then
        // so is every token after it, and the next draw is among those likelier ones.
        loop {
            let mut left = self.random.random_range(0.0..total);
            let is_reached = |(_, weight): &&Weighed| {
                left -= f64::from(*weight);
                left < 0.0
            };
            let drawn = *weights.iter().find(is_reached).unwrap_or(&weights[0]);
            weights.retain(|other| likeliest_first(other, &drawn).is_lt());
            total = sum(&weights);
            if weights.is_empty() || total < nucleus {
                return Ok(drawn.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_shapes_the_distribution() {
        let tenths = |settings: Sampling| {
            let (mut sampler, mut counts) = (Sampler::new(&settings, 4).unwrap(), [0; 4]);
            for _ in 0..5000 {
                counts[sampler.sample(&mut [0.1f32, 0.5, 0.3, 0.1].map(f32::ln), &[1, 1], None).unwrap() as usize] += 1;
            }
            counts.map(|count| (count + 250) / 500)
        };
        let warm = || Sampling { temperature: 1.0, ..Sampling::default() };
        assert_eq!(tenths(warm()), [1, 5, 3, 1]);
        assert_eq!(tenths(Sampling { top_p: Some(0.7), ..warm() }), [0, 6, 4, 0]);
        assert_eq!(tenths(Sampling { top_p: Some(0.0), ..warm() }), [0, 10, 0, 0]);
        assert_eq!(tenths(Sampling { top_k: Some(1), ..warm() }), [0, 10, 0, 0]);
        assert_eq!(tenths(Sampling { frequency_penalty: 0.3, ..Sampling::default() }), [0, 0, 10, 0]);
        assert_eq!(tenths(Sampling { presence_penalty: 0.3, ..Sampling::default() }), [0, 10, 0, 0]);
        assert_eq!(tenths(Sampling { biases: vec![(3, 2.0)], ..Sampling::default() }), [0, 0, 0, 10]);
    }
}
