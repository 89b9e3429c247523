//! Describes a product to the kernels, and chooses among them.

use candle_core::cuda::cudarc::driver::DeviceRepr;
use candle_core::quantized::{GgmlDType, QMatMul};
use candle_core::{Result, Tensor};

use super::long_product::LongKernels;
use super::short_product::ShortKernels;
use super::{Address, Card};
use crate::kernels::{Activation, Input, Linear};

const MAX_MATRICES: usize = 4;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Matrix {
    blocks: Address,
    rows: i32,
    block_bytes: i32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Product {
    matrices: [Matrix; MAX_MATRICES],
    x: Address,
    norm: Address,
    pub residual: Address,
    pub out: Address,
    pub tokens: i32,
    pub columns: i32,
    pub width: i32,
    residual_stride: i32,
    pub gate: i32,
    epsilon: f32,
}

// SAFETY: plain numbers, laid out as its twin in `product.cuh`.
unsafe impl DeviceRepr for Product {}

pub struct ProductKernels {
    card: Card,
    short: ShortKernels,
    long: Option<LongKernels>,
}

impl ProductKernels {
    pub(super) fn load(card: Card) -> Result<Self> {
        Ok(Self { short: ShortKernels::load(&card)?, long: LongKernels::load(&card)?, card })
    }

    /// As `Backend::project`, or `Backend::gated` if there is a `gate`. `None` for what the kernels do not cover.
    pub fn multiply(
        &self,
        Input { x, norm }: Input,
        linear: &Linear,
        residual: Option<&Tensor>,
        gate: Option<Activation>,
    ) -> Result<Option<Tensor>> {
        let (card, (tokens, columns)) = (&self.card, x.dims2()?);
        let Some(matrices) = matrices(linear, columns) else { return Ok(None) };
        let rows = matrices.iter().map(|matrix| matrix.rows as usize).sum::<usize>();
        let width = if gate.is_some() { rows / 2 } else { rows };
        let long = self.long.as_ref().filter(|long| long.cover(tokens, rows, columns));
        // The kernels read four floats at a time.
        let is_plain = |tensor: &Tensor| tensor.is_contiguous() && tensor.layout().start_offset().is_multiple_of(4);
        if (long.is_none() && !self.short.cover(tokens, columns))
            || !is_plain(x)
            || norm.is_some_and(|(weight, _)| !is_plain(weight) || weight.dims() != [columns])
            || residual.is_some_and(|residual| residual.dims() != [tokens, width] || residual.stride()[1] != 1)
        {
            return Ok(None);
        }
        let out = card.output(tokens, width)?;
        let product = Product {
            matrices,
            x: card.address::<f32>(x)?,
            norm: norm.map_or(Ok(0), |(weight, _)| card.address::<f32>(weight))?,
            residual: residual.map_or(Ok(0), |residual| card.address::<f32>(residual))?,
            out: card.address::<f32>(&out)?,
            tokens: tokens as i32,
            columns: columns as i32,
            width: width as i32,
            residual_stride: residual.map_or(0, |residual| residual.stride()[0] as i32),
            gate: gate.map_or(0, |gate| if gate == Activation::Silu { 1 } else { 2 }),
            epsilon: norm.map_or(0.0, |(_, epsilon)| epsilon),
        };
        // SAFETY: every tensor's shape was compared with `tokens`, `columns` and `width` above.
        unsafe { long.map_or_else(|| self.short.multiply(card, product), |long| long.multiply(card, product, rows))? };
        Ok(Some(out))
    }
}

/// `None` unless all are of a type that the kernels know, and have so many columns.
fn matrices(linear: &Linear, columns: usize) -> Option<[Matrix; MAX_MATRICES]> {
    let parts = if let Linear::Apart(parts) = linear { parts } else { std::slice::from_ref(linear) };
    let mut matrices = [Matrix::default(); MAX_MATRICES];
    for (at, part) in parts.iter().enumerate() {
        let Linear::Candle(QMatMul::QTensor(weights)) = part else { return None };
        let (dtype, (rows, own_columns)) = (weights.dtype(), weights.shape().dims2().ok()?);
        if !matches!(dtype, GgmlDType::Q4K | GgmlDType::Q6K) || own_columns != columns {
            return None;
        }
        let blocks = weights.device_ptr().ok()? as Address;
        *matrices.get_mut(at)? = Matrix { blocks, rows: rows as i32, block_bytes: dtype.type_size() as i32 };
    }
    Some(matrices)
}
