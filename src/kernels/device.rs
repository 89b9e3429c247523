//! Which processor runs a model.

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Device {
    /// A GPU, if this build has one and the model fits it; otherwise the CPU.
    #[default]
    Auto,
    Cpu,
    /// NVIDIA's first GPU. It needs the cargo feature `cuda`.
    Cuda,
    /// Apple's GPU. It needs the cargo feature `metal`.
    Metal,
}

pub struct Gpu {
    pub(super) device: candle_core::Device,
    pub(super) name: String,
    free_bytes: usize,
}

impl Device {
    /// The GPUs that this build can drive.
    pub const BUILT: &[Self] = &[
        #[cfg(feature = "cuda")]
        Self::Cuda,
        #[cfg(feature = "metal")]
        Self::Metal,
    ];

    fn open(self) -> Result<Gpu> {
        let name = format!("{self:?}").to_lowercase();
        let opened: Result<Gpu, String> = match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => open_cuda().map_err(|error| crate::error::first_line(&error)),
            #[cfg(feature = "metal")]
            Self::Metal => open_metal().map_err(|error| crate::error::first_line(&error)),
            _ => Err(format!("this ruki was built without `--features {name}`")),
        };
        opened.map_err(|reason| Error::Device(format!("there is no {name} device: {reason}; use --device cpu")))
    }

    /// The GPU for a model that takes `needed_bytes` there, or `None` for the CPU.
    pub fn gpu(self, needed_bytes: usize) -> Result<Option<Gpu>> {
        match self {
            Self::Cpu => Ok(None),
            Self::Auto => Ok(Self::BUILT.iter().find_map(|device| device.open().ok()?.holding(needed_bytes).ok())),
            named => named.open()?.holding(needed_bytes).map(Some),
        }
    }
}

impl Gpu {
    fn holding(self, needed_bytes: usize) -> Result<Self> {
        if needed_bytes <= self.free_bytes {
            return Ok(self);
        }
        let [needed, free] = [needed_bytes, self.free_bytes].map(|bytes| bytes >> 20);
        Err(Error::Device(format!(
            "the model and its context need {needed} MiB, and {} has {free} MiB free; {}",
            self.name,
            crate::error::NEEDS_LESS_MEMORY
        )))
    }
}

#[cfg(feature = "cuda")]
fn open_cuda() -> Result<Gpu, Box<dyn std::error::Error>> {
    // candle's default is a stream for each thread, on which its shared workspaces would race.
    let device = candle_core::Device::new_cuda_with_stream(0)?;
    let stream = device.as_cuda_device()?.cuda_stream();
    Ok(Gpu { name: stream.context().name()?, free_bytes: stream.context().mem_get_info()?.0, device })
}

#[cfg(feature = "metal")]
fn open_metal() -> Result<Gpu, Box<dyn std::error::Error>> {
    // candle panics where there is none.
    let first = candle_metal_kernels::metal::Device::all().into_iter().next().ok_or("this system has no GPU")?;
    let free_bytes = first.recommended_max_working_set_size().saturating_sub(first.current_allocated_size());
    Ok(Gpu { device: candle_core::Device::new_metal(0)?, name: "Apple's GPU".into(), free_bytes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_does_not_fit_is_refused_with_both_sizes() {
        let gpu = || Gpu { device: candle_core::Device::Cpu, name: "the card".into(), free_bytes: 100 << 20 };
        assert!(gpu().holding(100 << 20).is_ok());
        let refusal = gpu().holding(300 << 20).err().unwrap().to_string();
        assert!(refusal.contains("need 300 MiB, and the card has 100 MiB free; lower --context"), "{refusal}");
    }
}
