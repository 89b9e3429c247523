//! Model files: reading GGUF, packing its matrices for the kernels, and making one from safetensors.

mod convert;
mod gguf;
mod packed_store;
mod safetensors_folder;

use std::collections::HashMap;
use std::path::Path;

use candle_core::quantized::QMatMul;
use candle_core::{Device, Tensor};

pub use convert::{convert, converted_copy};
pub use gguf::Gguf;
pub(crate) use gguf::TokenType;
pub use safetensors_folder::check_convertible;

use crate::kernels::{Backend, Linear, PackedMatrix};
use crate::{Progress, Result};

/// Hands out a file's tensors in the form that a backend wants.
pub(crate) struct Weights<'a> {
    pub file: &'a Gguf,
    backend: &'a Backend,
    packed: HashMap<String, PackedMatrix>,
}

impl<'a> Weights<'a> {
    /// Packed matrices are kept under `cache`, or in memory if there is no folder to write to.
    pub fn open(file: &'a Gguf, backend: &'a Backend, cache: Option<&Path>, progress: &Progress) -> Result<Self> {
        let packed = match backend.packing_pool() {
            Some(pool) => packed_store::open(file, pool, cache, progress)?,
            None => HashMap::new(),
        };
        Ok(Self { file, backend, packed })
    }

    pub fn device(&self) -> &Device {
        self.backend.device()
    }

    pub fn vector(&self, name: &str, len: usize) -> Result<Tensor> {
        Ok(Tensor::new(self.file.floats(name, &[len])?, self.device())?)
    }

    /// Fuses matrices that share an input, and whose shapes have been checked.
    pub fn linear(&self, names: impl IntoIterator<Item = String>) -> Result<Linear> {
        let mut runs = Vec::new();
        for name in names {
            match (self.packed.get(&name).cloned(), runs.last_mut()) {
                (Some(matrix), Some(Linear::Packed(run))) => run.push(matrix),
                (Some(matrix), _) => runs.push(Linear::Packed(vec![matrix])),
                (None, _) => runs.push(Linear::Candle(QMatMul::from_qtensor(self.file.tensor(&name, self.device())?)?)),
            }
        }
        Ok(if runs.len() == 1 { runs.remove(0) } else { Linear::Apart(runs) })
    }
}
