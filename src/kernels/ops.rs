//! The operations themselves, and the choice between ruki's kernels and candle's.

use std::borrow::Cow;
use std::fs::File;

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Storage, Tensor};

use super::cpu::CpuKernels;
use super::isa::{Cpu, Isa};
use super::matrix::PackedMatrix;
use super::pages::Pages;
use super::pool::Pool;
use super::tensor_cache::TensorCache;
use super::{Activation, Attending, DeltaState, DeltaWeights, Gpu, Heads};
use crate::{Error, Result};

/// Matrices that share an input. Their outputs lie side by side.
#[derive(Clone)]
pub enum Linear {
    Packed(Vec<PackedMatrix>),
    Candle(QMatMul),
    /// Each of these alone, where not all are packed.
    Apart(Vec<Linear>),
}

impl Linear {
    /// Says which product follows this one in a pass, so that its weights can be fetched early.
    /// If `is_gated`, that one is for [`Backend::gated`].
    pub fn precede(&mut self, next: &Self, is_gated: bool) {
        if let (Self::Packed(own), Self::Packed(next)) = (self, next) {
            own[0].successors = next[..if is_gated { 1 } else { next.len() }].into();
        }
    }
}

/// The keys and values of one sequence. It has no length of its own: a pass overwrites whatever
/// lies at its positions and sees nothing beyond them.
#[derive(Clone)]
pub enum KvStore {
    Pages(Pages),
    Tensors(TensorCache),
}

impl KvStore {
    pub fn free_beyond(&mut self, tokens: usize) {
        if let Self::Pages(pages) = self {
            pages.free_beyond(tokens);
        }
    }

    /// The first `tokens` tokens, in pieces to write one after another.
    pub fn saved(&self, tokens: usize) -> Option<Vec<Cow<'_, [u8]>>> {
        match self {
            Self::Pages(pages) => Some(pages.saved(tokens).map(Cow::from).collect()),
            Self::Tensors(cache) => Some(vec![cache.saved(tokens).ok()?.into()]),
        }
    }

    /// Takes the first `tokens` tokens from the start of `file`, whose content is `bytes`, and
    /// returns how many bytes they were.
    pub fn restore(&mut self, tokens: usize, file: &File, bytes: &[u8]) -> Option<usize> {
        match self {
            Self::Pages(pages) => pages.map(tokens, file).ok(),
            Self::Tensors(cache) => cache.restore(tokens, bytes).ok(),
        }
    }
}

/// A device, and the kernels and threads that run on it.
pub struct Backend {
    device: Device,
    gpu_name: Option<String>,
    kernels: CpuKernels,
    /// Every operation that candle has is left to it.
    is_candle: bool,
    /// `None` leaves the matrix products to candle.
    products: Option<Cpu>,
}

impl Backend {
    pub fn cpu(cpu: Cpu, threads: usize) -> Result<Self> {
        let (isa, products) = Isa::choose(cpu)?;
        let pool = Pool::new(threads).map_err(Error::io(format!("cannot start {threads} threads")))?;
        Ok(Self { device: Device::Cpu, gpu_name: None, kernels: CpuKernels { isa, pool }, is_candle: false, products })
    }

    #[cfg(all(test, target_arch = "x86_64"))]
    pub(super) fn emulated_avx512() -> Self {
        let mut this = Self::cpu(Cpu::Scalar, 2).unwrap();
        (this.kernels.isa, this.products) = (Isa::Emulated(super::simd::Portable), Some(Cpu::Avx512));
        this
    }

    /// candle's own operations, on a GPU or else on the CPU. The threads serve recurrent layers.
    pub fn candle(gpu: Option<Gpu>, threads: usize) -> Result<Self> {
        let (device, gpu_name) = gpu.map_or((Device::Cpu, None), |gpu| (gpu.device, Some(gpu.name)));
        Ok(Self { device, gpu_name, is_candle: true, products: None, ..Self::cpu(Cpu::Auto, threads)? })
    }

    /// `None` on the CPU.
    pub fn gpu_name(&self) -> Option<&str> {
        self.gpu_name.as_deref()
    }

    /// The name of the matrix kernels.
    pub fn name(&self) -> &'static str {
        self.products.map_or("candle", Cpu::name)
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The pool to pack weights on, if this backend multiplies packed weights.
    pub fn packing_pool(&self) -> Option<&Pool> {
        self.products.and(Some(&self.kernels.pool))
    }

    pub fn threads(&self) -> usize {
        self.kernels.pool.threads()
    }

    /// The bytes a second at which the packed weights of `linear`'s model can be read, if it has any.
    pub fn bandwidth(&self, linear: &Linear) -> Option<f64> {
        let Linear::Packed(matrices) = linear else { return None };
        Some(self.kernels.bandwidth(matrices[0].whole_mapping()))
    }

    pub fn new_kv(&self, heads: Heads, layers: usize) -> KvStore {
        if self.is_candle {
            KvStore::Tensors(TensorCache::new(heads, layers, &self.device))
        } else {
            KvStore::Pages(Pages::new(heads, layers))
        }
    }

    /// The rows `tokens` of a table that is one matrix.
    pub fn embed(&self, table: &Linear, tokens: &[u32]) -> Result<Tensor> {
        match table {
            Linear::Candle(table) => Ok(table.embedding(&Tensor::new(tokens, &self.device)?)?),
            Linear::Apart(table) => self.embed(&table[0], tokens),
            Linear::Packed(table) => {
                let width = table[0].shape.columns;
                let mut rows = vec![0.0; tokens.len() * width];
                let pool = &self.kernels.pool;
                pool.for_each_chunk(&mut rows, width, |at, row| table[0].dequantize_row(tokens[at] as usize, row));
                to_tensor(rows, tokens.len())
            }
        }
    }

    pub fn rms_norm(&self, x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
        if self.is_candle {
            return Ok(candle_nn::ops::rms_norm(x, weight, epsilon)?);
        }
        let out = with_floats(x, |x| with_floats(weight, |weight| Ok(self.kernels.rms_norm(x, weight, epsilon))))?;
        to_tensor(out, x.dim(0)?)
    }

    /// `linear x + residual`
    pub fn project(&self, x: &Tensor, linear: &Linear, residual: Option<&Tensor>) -> Result<Tensor> {
        let out = match linear {
            Linear::Packed(matrices) => {
                let project = |x: &[f32], residual: Option<&[f32]>| Ok(self.kernels.project(x, matrices, residual));
                let out = with_floats(x, |x| match residual {
                    Some(residual) => with_floats(residual, |residual| project(x, Some(residual))),
                    None => project(x, None),
                })?;
                return to_tensor(out, x.dim(0)?);
            }
            Linear::Candle(matrix) => matrix.forward(&x.contiguous()?)?,
            Linear::Apart(parts) => {
                let outputs: Result<Vec<_>> = parts.iter().map(|part| self.project(x, part, None)).collect();
                Tensor::cat(&outputs?, 1)?
            }
        };
        Ok(residual.map_or(Ok(out.clone()), |residual| out + residual)?)
    }

    /// `activation(gate x) * (up x)`, where `gate_up` is those two matrices.
    pub fn gated(&self, x: &Tensor, gate_up: &Linear, activation: Activation) -> Result<Tensor> {
        if let Linear::Packed(pair) = gate_up {
            let out = with_floats(x, |x| Ok(self.kernels.gated(x, &pair[0], &pair[1], activation)))?;
            return to_tensor(out, x.dim(0)?);
        }
        let pair = match gate_up {
            Linear::Apart(pair) => pair.iter().map(|matrix| self.project(x, matrix, None)).collect::<Result<_>>()?,
            merged => self.project(x, merged, None)?.chunk(2, 1)?,
        };
        let gate = if activation == Activation::Gelu { pair[0].gelu() } else { pair[0].silu() };
        Ok((gate? * &pair[1])?)
    }

    /// Rotates the keys of `qkv`, and stores them and the values.
    pub fn store(&self, qkv: &Tensor, attending: Attending, kv: &mut KvStore) -> Result<()> {
        match kv {
            KvStore::Tensors(cache) => Ok(cache.store(qkv, attending)?),
            KvStore::Pages(pages) => {
                pages.reserve(attending.positions.range()).map_err(Error::io("no memory for the KV cache"))?;
                with_floats(qkv, |qkv| {
                    self.kernels.store(qkv, attending, pages);
                    Ok(())
                })
            }
        }
    }

    /// Causal attention for the last `wanted` tokens of `qkv`, which is already stored.
    pub fn attend(&self, qkv: &Tensor, attending: Attending, kv: &KvStore, wanted: usize) -> Result<Tensor> {
        match kv {
            KvStore::Tensors(cache) => Ok(cache.attend(qkv, attending, wanted)?),
            KvStore::Pages(pages) => {
                to_tensor(with_floats(qkv, |qkv| Ok(self.kernels.attend(qkv, attending, pages, wanted)))?, wanted)
            }
        }
    }

    /// A recurrent layer over the rows of `x`, the first of which stands at `start`. candle has no
    /// such operation, so it runs on the CPU whatever the device.
    pub fn recur(&self, x: &Tensor, weights: &DeltaWeights, state: &mut DeltaState, start: usize) -> Result<Tensor> {
        let out = with_floats(&x.to_device(&Device::Cpu)?, |x| Ok(self.kernels.recur(x, weights, state, start)))?;
        Ok(to_tensor(out, x.dim(0)?)?.to_device(&self.device)?)
    }
}

/// Lends the values of a CPU tensor, with no copy if they are contiguous.
fn with_floats<R>(tensor: &Tensor, read: impl FnOnce(&[f32]) -> Result<R>) -> Result<R> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cpu(storage) = &*storage else {
        return Err(candle_core::Error::msg("a CPU kernel was given a tensor on another device").into());
    };
    read(&storage.as_slice()?[layout.start_offset()..][..tensor.elem_count()])
}

fn to_tensor(values: Vec<f32>, rows: usize) -> Result<Tensor> {
    let width = values.len() / rows;
    Ok(Tensor::from_vec(values, (rows, width), &Device::Cpu)?)
}
