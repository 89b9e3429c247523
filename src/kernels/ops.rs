//! The operations themselves, and the choice between ruki's kernels and candle's.

use candle_core::quantized::QMatMul;
use candle_core::{Device, Module, Storage, Tensor};

use super::cpu::CpuKernels;
use super::isa::{Cpu, Isa};
use super::packed::PackedMatrix;
use super::pages::Pages;
use super::pool::Pool;
use super::reference::LayerTensors;
use super::{Activation, Attending, DeltaState, DeltaWeights, Heads};
use crate::{Error, Result};

/// Matrices that share an input. Their outputs lie side by side.
#[derive(Clone)]
pub enum Linear {
    Packed(Vec<PackedMatrix>),
    Candle(QMatMul),
    /// Each of these alone, where not all are packed.
    Apart(Vec<Linear>),
}

/// The keys and values of one sequence. It has no length of its own: a pass overwrites whatever
/// lies at its positions and sees nothing beyond them.
#[derive(Clone)]
pub enum KvStore {
    Pages(Pages),
    Tensors(Vec<LayerTensors>),
}

impl KvStore {
    pub fn free_beyond(&mut self, tokens: usize) {
        if let Self::Pages(pages) = self {
            pages.free_beyond(tokens);
        }
    }

    /// The memory that holds the first `tokens` tokens, where it can be saved.
    pub fn memory(&mut self, tokens: usize) -> Option<Vec<&mut [u8]>> {
        match self {
            Self::Pages(pages) => pages.memory(tokens).ok(),
            Self::Tensors(_) => None,
        }
    }

    /// Makes the saved memory at the start of `file` that of the first `tokens` tokens, if it can.
    pub fn map(&mut self, tokens: usize, file: &std::fs::File) -> bool {
        match self {
            Self::Pages(pages) => pages.map(tokens, file).is_ok(),
            Self::Tensors(_) => false,
        }
    }
}

/// A device, and the kernels and threads that run on it.
pub struct Backend {
    device: Device,
    /// `None` leaves every operation to candle.
    kernels: Option<CpuKernels>,
    /// `None` leaves the matrix products to candle.
    products: Option<Cpu>,
}

impl Backend {
    pub fn cpu(cpu: Cpu, threads: usize) -> Result<Self> {
        let (isa, products) = Isa::choose(cpu)?;
        let pool = Pool::new(threads).map_err(Error::io(format!("cannot start {threads} threads")))?;
        Ok(Self { device: Device::Cpu, kernels: Some(CpuKernels { isa, pool }), products })
    }

    #[cfg(all(test, target_arch = "x86_64"))]
    pub(super) fn emulated_avx512() -> Self {
        let kernels = CpuKernels { isa: Isa::Emulated(super::simd::Portable), pool: Pool::new(2).unwrap() };
        Self { device: Device::Cpu, kernels: Some(kernels), products: Some(Cpu::Avx512) }
    }

    /// Only candle's own operations, on any device.
    pub fn candle(device: Device) -> Self {
        Self { device, kernels: None, products: None }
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
        self.products.and(self.kernels.as_ref()).map(|kernels| &kernels.pool)
    }

    fn own_kernels(&self) -> &CpuKernels {
        self.kernels.as_ref().expect("packed weights and pages are made only for ruki's kernels")
    }

    pub fn new_kv(&self, heads: Heads, layers: usize) -> Result<KvStore> {
        Ok(match self.kernels {
            Some(_) => KvStore::Pages(Pages::new(heads, layers)),
            None => {
                let layers = (0..layers).map(|_| LayerTensors::new(heads, &self.device));
                KvStore::Tensors(layers.collect::<candle_core::Result<_>>()?)
            }
        })
    }

    /// The rows `tokens` of a table that is one matrix.
    pub fn embed(&self, table: &Linear, tokens: &[u32]) -> Result<Tensor> {
        match table {
            Linear::Candle(table) => Ok(table.embedding(&Tensor::new(tokens, &self.device)?)?),
            Linear::Apart(table) => self.embed(&table[0], tokens),
            Linear::Packed(table) => {
                let width = table[0].shape.columns;
                let mut rows = vec![0.0; tokens.len() * width];
                let pool = &self.own_kernels().pool;
                pool.for_each_chunk(&mut rows, width, |at, row| table[0].dequantize_row(tokens[at] as usize, row));
                to_tensor(rows, tokens.len())
            }
        }
    }

    pub fn rms_norm(&self, x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
        let Some(kernels) = &self.kernels else {
            return Ok(candle_nn::ops::rms_norm(x, weight, epsilon)?);
        };
        let out = with_floats(x, |x| with_floats(weight, |weight| Ok(kernels.rms_norm(x, weight, epsilon))))?;
        to_tensor(out, x.dim(0)?)
    }

    /// `linear x + residual`
    pub fn project(&self, x: &Tensor, linear: &Linear, residual: Option<&Tensor>) -> Result<Tensor> {
        let out = match linear {
            Linear::Packed(matrices) => {
                let project =
                    |x: &[f32], residual: Option<&[f32]>| Ok(self.own_kernels().project(x, matrices, residual));
                let out = with_floats(x, |x| match residual {
                    Some(residual) => with_floats(residual, |residual| project(x, Some(residual))),
                    None => project(x, None),
                })?;
                return to_tensor(out, x.dim(0)?);
            }
            Linear::Candle(matrix) => matrix.forward(x)?,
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
            let out = with_floats(x, |x| Ok(self.own_kernels().gated(x, &pair[0], &pair[1], activation)))?;
            return to_tensor(out, x.dim(0)?);
        }
        let pair = self.project(x, gate_up, None)?.chunk(2, 1)?;
        let gate = if activation == Activation::Gelu { pair[0].gelu() } else { pair[0].silu() };
        Ok((gate? * &pair[1])?)
    }

    /// Rotates the keys of `qkv`, and stores them and the values.
    pub fn store(&self, qkv: &Tensor, attending: Attending, kv: &mut KvStore) -> Result<()> {
        match kv {
            KvStore::Tensors(layers) => Ok(layers[attending.slot].store(qkv, attending)?),
            KvStore::Pages(pages) => {
                pages.reserve(attending.positions.range()).map_err(Error::io("no memory for the KV cache"))?;
                with_floats(qkv, |qkv| {
                    self.own_kernels().store(qkv, attending, pages);
                    Ok(())
                })
            }
        }
    }

    /// Causal attention for the last `wanted` tokens of `qkv`, which is already stored.
    pub fn attend(&self, qkv: &Tensor, attending: Attending, kv: &KvStore, wanted: usize) -> Result<Tensor> {
        match kv {
            KvStore::Tensors(layers) => Ok(layers[attending.slot].attend(qkv, attending, wanted)?),
            KvStore::Pages(pages) => {
                to_tensor(with_floats(qkv, |qkv| Ok(self.own_kernels().attend(qkv, attending, pages, wanted)))?, wanted)
            }
        }
    }

    /// A recurrent layer over the rows of `x`, the first of which stands at `start`. candle has no
    /// such operation, so it runs on the CPU whatever the device.
    pub fn recur(&self, x: &Tensor, weights: &DeltaWeights, state: &mut DeltaState, start: usize) -> Result<Tensor> {
        let Some(kernels) = &self.kernels else {
            let out = Self::cpu(Cpu::Auto, 1)?.recur(&x.to_device(&Device::Cpu)?, weights, state, start)?;
            return Ok(out.to_device(&self.device)?);
        };
        to_tensor(with_floats(x, |x| Ok(kernels.recur(x, weights, state, start)))?, x.dim(0)?)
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
