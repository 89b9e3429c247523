//! Launches `long_product.cu`, and cuBLAS between its two kernels.

use candle_core::Result;
use candle_core::cuda::WrapErr;
use candle_core::cuda::cudarc::cublas::result::gemm_ex;
use candle_core::cuda::cudarc::cublas::sys::{cublasComputeType_t, cublasGemmAlgo_t, cublasOperation_t, cudaDataType};
use candle_core::cuda::cudarc::driver::{CudaFunction, DeviceRepr};

use super::product::Product;
use super::short_product::MAX_TOKENS;
use super::{Address, Card, LANES};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/long_product.ptx"));
const WARPS: usize = 8;
const OUTPUTS_A_THREAD: usize = 4;
/// Hopper's. Writing the weights out pays only where memory and 16-bit products are as fast as there.
const CAPABILITY: (i32, i32) = (9, 0);
/// A matrix of more weights, such as a large vocabulary's, would need too much scratch space.
const MAX_WEIGHTS: usize = 1 << 27;

#[repr(C)]
struct LongProduct {
    product: Product,
    operands: Address,
    sums: Address,
    rows: u64,
}

// SAFETY: plain numbers, laid out as its twin in `long_product.cu`.
unsafe impl DeviceRepr for LongProduct {}

pub(super) struct LongKernels {
    prepare: CudaFunction,
    finish: CudaFunction,
}

impl LongKernels {
    /// `None` on a card for which candle's integer kernels are kept.
    pub fn load(card: &Card) -> Result<Option<Self>> {
        if card.stream.context().compute_capability().w()? != CAPABILITY {
            return Ok(None);
        }
        let function = |name: &str| card.function(name, "long_product", PTX);
        Ok(Some(Self { prepare: function("prepare")?, finish: function("finish")? }))
    }

    pub fn cover(&self, tokens: usize, rows: usize, columns: usize) -> bool {
        tokens > MAX_TOKENS && rows * columns <= MAX_WEIGHTS
    }

    /// # Safety
    /// The sizes of `product` are those of its tensors, and its matrices have `rows` in all.
    pub unsafe fn multiply(&self, card: &Card, product: Product, rows: usize) -> Result<()> {
        let (tokens, columns, width) = (product.tokens as usize, product.columns as usize, product.width as usize);
        let operands = card.output(tokens + rows, columns / 2)?;
        let is_finished = product.gate == 0 && product.residual == 0;
        let sums = (!is_finished).then(|| card.output(tokens, rows)).transpose()?;
        let job = LongProduct {
            operands: card.address::<f32>(&operands)?,
            sums: sums.as_ref().map_or(Ok(product.out), |sums| card.address::<f32>(sums))?,
            rows: rows as u64,
            product,
        };
        let (weights, half) = (job.operands + (tokens * columns * 2) as u64, cudaDataType::CUDA_R_16BF);
        // SAFETY: the caller's promise; `operands` has two bytes for each input and weight, and `sums` a float for
        // each token and row. cuBLAS works on the same stream.
        unsafe {
            card.launch(&self.prepare, &job, [(tokens + rows).div_ceil(WARPS), 1, 1], WARPS * LANES, 0)?;
            gemm_ex(
                *card.device.cublas_handle().handle(),
                cublasOperation_t::CUBLAS_OP_T,
                cublasOperation_t::CUBLAS_OP_N,
                rows as i32,
                tokens as i32,
                columns as i32,
                std::ptr::from_ref(&1f32).cast(),
                weights as _,
                half,
                columns as i32,
                job.operands as _,
                half,
                columns as i32,
                std::ptr::from_ref(&0f32).cast(),
                job.sums as _,
                cudaDataType::CUDA_R_32F,
                rows as i32,
                cublasComputeType_t::CUBLAS_COMPUTE_32F,
                cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
            )
            .w()?;
            if !is_finished {
                let runs = width.div_ceil(OUTPUTS_A_THREAD * WARPS * LANES);
                card.launch(&self.finish, &job, [tokens, runs, 1], WARPS * LANES, 0)?;
            }
        }
        Ok(())
    }
}
