//! A conversation as a file. Every later release must open what this one writes.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::message::Message;
use crate::store::Claim;
use crate::{Error, Result};

const VERSION: u32 = 1;

/// It holds text and no tokens, so any model can take it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedChat {
    version: u32,
    pub system: Option<String>,
    pub messages: Vec<Message>,
}

impl SavedChat {
    pub fn new(system: Option<String>, messages: Vec<Message>) -> Self {
        Self { version: VERSION, system, messages }
    }

    /// Replaces the file in one step. Only its owner can read it.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = |claim: Claim| claim.write(|file| file.write_all(&serde_json::to_vec_pretty(self)?));
        Claim::new(path).and_then(write).map_err(Error::writing(path))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let wrong = |reason: String| {
            Error::Input(format!("{} is not a saved chat that this ruki can open: {reason}", path.display()))
        };
        let bytes = std::fs::read(path).map_err(Error::reading(path))?;
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| wrong(error.to_string()))?;
        if json["version"] != VERSION {
            return Err(wrong(format!("its version is {}, not {VERSION}", json["version"])));
        }
        serde_json::from_value(json).map_err(|error| wrong(error.to_string()))
    }
}
