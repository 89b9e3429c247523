//! A conversation as a file. Every later release must open what this one writes.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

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

    /// Writes the file in one step, for its owner alone. It must be absent or hold `replaced`, so
    /// that what another process has saved there is never lost.
    pub fn write(&self, path: &Path, replaced: Option<&Self>) -> Result<()> {
        let claim = Claim::new(path).map_err(Error::writing(path))?;
        let is_there = |replaced: &Self| Self::read(path).is_ok_and(|there| json!(there) == json!(replaced));
        if path.exists() && !replaced.is_some_and(is_there) {
            return Err(Error::Input(format!("another chat is saved as {}; choose a new name", path.display())));
        }
        claim.write(|file| file.write_all(&serde_json::to_vec_pretty(self)?)).map_err(Error::writing(path))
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
