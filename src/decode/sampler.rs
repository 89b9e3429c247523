//! Chooses a token from logits, under a grammar if there is one.

use candle_core::{Device, Tensor};
use candle_transformers::generation::LogitsProcessor;

use super::Constraint;
use crate::{Error, Result};

pub(crate) struct Sampler(LogitsProcessor);

impl Sampler {
    pub fn new(temperature: f64, seed: u64) -> Result<Self> {
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(Error::Input(format!("the temperature must be 0 or more, not {temperature}")));
        }
        Ok(Self(LogitsProcessor::new(seed, Some(temperature), None)))
    }

    /// Checking one token is far cheaper than a mask, so the mask is made only after a refusal.
    /// Drawing again from the masked logits gives exactly the masked distribution.
    pub fn sample(&mut self, logits: &mut [f32], constraint: Option<&mut Constraint>) -> Result<u32> {
        let token = self.draw(logits)?;
        let Some(constraint) = constraint else { return Ok(token) };
        if constraint.allows(&[token])? == 1 {
            return Ok(token);
        }
        constraint.mask(logits)?;
        self.draw(logits)
    }

    fn draw(&mut self, logits: &[f32]) -> Result<u32> {
        let token = self.0.sample(&Tensor::new(logits, &Device::Cpu)?)?;
        if logits[token as usize].is_finite() {
            return Ok(token);
        }
        Err(Error::Input("the model gave no usable logits; its file may be damaged".into()))
    }
}
