//! ruki's own CUDA kernels. A small model on a large card is bound by launches, so each does the work
//! of many of candle's operations. What they do not cover is left to those.

mod attention;
mod long_product;
mod product;
mod short_product;

use std::sync::Arc;

use candle_core::cuda::cudarc::driver::result::{device, mem_pool};
use candle_core::cuda::cudarc::driver::sys::{CUdevice_attribute, CUmemPool_attribute};
use candle_core::cuda::cudarc::driver::{
    CudaContext, CudaFunction, CudaStream, DevicePtr, DeviceRepr, DriverError, LaunchConfig, PushKernelArg,
};
use candle_core::cuda::{CudaDType, WrapErr};
use candle_core::op::BackpropOp;
use candle_core::{CudaDevice, CudaStorage, Device, Result, Storage, Tensor};

use super::Gpu;
use attention::AttentionKernels;
use product::ProductKernels;

/// Ampere's, which `build.rs` compiles for. The driver translates that for later cards.
const LEAST_CAPABILITY: (i32, i32) = (8, 0);
const LANES: usize = 32;
/// An address on the device, or zero for none.
type Address = u64;

/// The first card.
pub(super) fn open() -> Result<Gpu> {
    // candle's default is a stream for each thread, on which its shared workspaces would race.
    let device = Device::new_cuda_with_stream(0)?;
    let stream = device.as_cuda_device()?.cuda_stream();
    let context = stream.context();
    // SAFETY: the events order work between streams, and this device has only one.
    unsafe { context.disable_event_tracking() };
    keep_freed_memory(context).w()?;
    Ok(Gpu { device, name: context.name().w()?, free_bytes: context.mem_get_info().w()?.0 })
}

/// By default the driver takes freed memory back after every pass, and maps it again in the next.
fn keep_freed_memory(context: &CudaContext) -> std::result::Result<(), DriverError> {
    if !context.has_async_alloc() {
        return Ok(());
    }
    let (attribute, mut kept) = (CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
    // SAFETY: the device is open and has a pool, and this attribute is a `u64`.
    unsafe {
        let pool = device::get_mem_pool(context.cu_device())?;
        // What earlier models left counts as free.
        mem_pool::trim_to(pool, 0)?;
        mem_pool::set_attribute(pool, attribute, (&raw mut kept).cast())
    }
}

pub(super) struct CudaKernels {
    pub products: ProductKernels,
    pub attention: AttentionKernels,
}

impl CudaKernels {
    /// `None` for another kind of device, or too old a card.
    pub fn load(device: &Device) -> Result<Option<Self>> {
        let Device::Cuda(device) = device else { return Ok(None) };
        let stream = device.cuda_stream();
        if stream.context().compute_capability().w()? < LEAST_CAPABILITY {
            return Ok(None);
        }
        let processors =
            stream.context().attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).w()?;
        let card = Card { device: device.clone(), stream, processors: processors as usize };
        Ok(Some(Self { products: ProductKernels::load(card.clone())?, attention: AttentionKernels::load(card)? }))
    }
}

#[derive(Clone)]
struct Card {
    device: CudaDevice,
    stream: Arc<CudaStream>,
    processors: usize,
}

impl Card {
    fn function(&self, name: &str, module: &str, ptx: &str) -> Result<CudaFunction> {
        Ok(self.device.get_or_load_custom_func(name, module, ptx)?.into_cuda_function())
    }

    /// Where the first value of `tensor` lies, which must be a `T`.
    fn address<T: CudaDType>(&self, tensor: &Tensor) -> Result<Address> {
        let (storage, layout) = tensor.storage_and_layout();
        let Storage::Cuda(storage) = &*storage else { candle_core::bail!("a CUDA kernel was given a host's tensor") };
        Ok(storage.as_cuda_slice::<T>()?.device_ptr(&self.stream).0 + (layout.start_offset() * size_of::<T>()) as u64)
    }

    /// A tensor for a kernel to fill.
    fn output(&self, rows: usize, width: usize) -> Result<Tensor> {
        // SAFETY: any bits are a valid `f32`.
        let values = unsafe { self.device.alloc::<f32>(rows * width)? };
        let storage = Storage::Cuda(CudaStorage::wrap_cuda_slice(values, self.device.clone()));
        Ok(Tensor::from_storage(storage, (rows, width), BackpropOp::none(), false))
    }

    /// # Safety
    /// `argument` is the kernel's own struct, and its sizes and the grid keep the kernel within the tensors
    /// that it points to. Those may be dropped straight after, since the stream frees them in order.
    unsafe fn launch(
        &self,
        function: &CudaFunction,
        argument: &impl DeviceRepr,
        [x, y, z]: [usize; 3],
        threads: usize,
        shared_bytes: usize,
    ) -> Result<()> {
        let (grid_dim, block_dim) = ((x as u32, y as u32, z as u32), (threads as u32, 1, 1));
        let config = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: shared_bytes as u32 };
        // SAFETY: the caller's promise.
        unsafe { self.stream.launch_builder(function).arg(argument).launch(config) }.w().map(drop)
    }
}
