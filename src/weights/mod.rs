//! Model files: reading GGUF, packing its matrices for the kernels, and making one from safetensors.

mod convert;
mod gguf;
mod packed_store;
mod safetensors_folder;

use std::collections::HashMap;
use std::path::Path;

use candle_core::Tensor;
use candle_core::quantized::QMatMul;

pub use convert::{convert, converted_copy};
pub use gguf::Gguf;
pub(crate) use gguf::TokenType;
pub use safetensors_folder::check_convertible;

use crate::kernels::{Backend, Linear, PackedMatrix};
use crate::{Progress, Result};

/// Hands out a file's tensors in the form that a backend wants.
pub(crate) struct Weights<'a> {
    file: &'a Gguf,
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

    pub fn vector(&self, name: &str, len: usize) -> Result<Tensor> {
        self.file.expect_shape(name, &[len])?;
        Ok(self.file.tensor(name, self.backend.device())?.dequantize(self.backend.device())?)
    }

    /// Fuses matrices, given by name and number of rows, that share an input of `columns` values.
    pub fn linear(&self, matrices: &[(String, usize)], columns: usize) -> Result<Linear> {
        for (name, rows) in matrices {
            self.file.expect_shape(name, &[*rows, columns])?;
        }
        if let Some(packed) = matrices.iter().map(|(name, _)| self.packed.get(name).cloned()).collect() {
            return Ok(Linear::Packed(packed));
        }
        let load = |name: &str| Ok(QMatMul::from_qtensor(self.file.tensor(name, self.backend.device())?)?);
        matrices.iter().map(|(name, _)| load(name)).collect::<Result<_>>().map(Linear::Candle)
    }
}
