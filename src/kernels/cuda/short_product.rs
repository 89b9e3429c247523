//! Launches `short_product.cu`.

use candle_core::Result;
use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::driver::CudaFunction;
use candle_core::cuda::cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute};

use super::product::Product;
use super::{Card, LANES};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/short_product.ptx"));
const WARPS: usize = 16;
const BLOCKS_A_PROCESSOR: usize = 2;
/// Longer passes are bound by arithmetic, and need the tensor cores.
pub(super) const MAX_TOKENS: usize = 8;

pub(super) struct ShortKernels {
    /// For one token, and for more.
    functions: [CudaFunction; 2],
    max_shared_bytes: usize,
}

/// A byte for each input, and two floats for each sixteen.
fn shared_bytes(tokens: usize, columns: usize) -> usize {
    tokens * columns * 3 / 2
}

impl ShortKernels {
    pub fn load(card: &Card) -> Result<Self> {
        let function = |name: &str| card.function(name, "short_product", PTX);
        let functions = [function("multiply_1")?, function("multiply_8")?];
        let limit = CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
        let room = card.stream.context().attribute(limit).w()? - functions[1].shared_size_bytes().w()?;
        for function in &functions {
            function.set_attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room).w()?;
        }
        Ok(Self { functions, max_shared_bytes: room as usize })
    }

    pub fn cover(&self, tokens: usize, columns: usize) -> bool {
        tokens <= MAX_TOKENS && shared_bytes(tokens, columns) <= self.max_shared_bytes
    }

    /// # Safety
    /// The sizes of `product` are those of its tensors, and these kernels cover them.
    pub unsafe fn multiply(&self, card: &Card, product: Product) -> Result<()> {
        let (tokens, columns) = (product.tokens as usize, product.columns as usize);
        let blocks = (product.width as usize).div_ceil(WARPS).min(BLOCKS_A_PROCESSOR * card.processors);
        let function = &self.functions[usize::from(tokens > 1)];
        // SAFETY: the caller's promise.
        unsafe { card.launch(function, &product, [blocks, 1, 1], WARPS * LANES, shared_bytes(tokens, columns)) }
    }
}
