//! Continuing a raw prompt: no template, no tools and no conversation.

use std::time::Instant;

use super::turn::Turn;
use super::{Agent, Answer, Event};
use crate::chat::{Opening, Rendered};
use crate::{Error, Result};

impl Agent {
    /// Has the model go on from these tokens, with this agent's cache, sampling and limits.
    pub fn complete(&mut self, prompt: &[u32], mut watch: impl FnMut(Event)) -> Result<Answer> {
        if prompt.is_empty() || !self.messages.is_empty() || self.tools.iter().next().is_some() {
            return Err(Error::Input("a completion needs a prompt, and an agent with no tools or messages".into()));
        }
        let mut turn = Turn::new(self, &mut watch);
        turn.splice(&Rendered { tokens: prompt.into(), prefix: 0 })?;
        turn.decode(Opening::Raw, Instant::now())?;
        Ok(turn.finish())
    }
}
