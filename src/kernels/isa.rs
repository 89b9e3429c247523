//! Which instructions the kernels use, chosen at run time.

use super::simd::Portable;
#[cfg(target_arch = "x86_64")]
use super::x86::{Avx2, Avx512, Avx512Bw, AvxVnni};
use crate::{Error, Result};

/// The kernels that a user can ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Cpu {
    /// The fastest that this CPU has.
    #[default]
    Auto,
    /// Intel's matrix tiles. Not built: asking for them is an error.
    Amx,
    /// AVX-512 with VNNI.
    Avx512,
    /// AVX2 with AVX-VNNI.
    AvxVnni,
    /// AVX-512 without VNNI.
    Avx512Bw,
    /// AVX2 alone.
    Avx2,
    /// Plain loops: slow, and the measure of the others' accuracy.
    Scalar,
}

impl Cpu {
    /// The vector kernels, fastest first. `Auto` takes these, so each must have run on real hardware.
    pub const VECTOR: [Self; 4] = [Self::Avx512, Self::AvxVnni, Self::Avx512Bw, Self::Avx2];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Amx => "amx",
            Self::Avx512 => "avx512",
            Self::AvxVnni => "avx-vnni",
            Self::Avx512Bw => "avx512-bw",
            Self::Avx2 => "avx2",
            Self::Scalar => "scalar",
        }
    }
}

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub(super) enum Isa {
    Portable(Portable<4>),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(AvxVnni),
    #[cfg(target_arch = "x86_64")]
    Avx512Bw(Avx512Bw),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    /// The shape of AVX-512, for tests.
    #[cfg(all(test, target_arch = "x86_64"))]
    Emulated(Portable<16>),
}

impl Isa {
    fn detect(cpu: Cpu) -> Option<Self> {
        match cpu {
            Cpu::Scalar => Some(Self::Portable(Portable)),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2 => Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            Cpu::AvxVnni => AvxVnni::detect().map(Self::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512Bw => Avx512Bw::detect().map(Self::Avx512Bw),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512 => Avx512::detect().map(Self::Avx512),
            _ => None,
        }
    }

    /// The instruction set, and the matrix kernels that go with it: `None` for candle's.
    pub fn choose(wanted: Cpu) -> Result<(Self, Option<Cpu>)> {
        let with_name = |cpu| Self::detect(cpu).map(|isa| (isa, Some(cpu)));
        match wanted {
            Cpu::Auto => Ok(Cpu::VECTOR.into_iter().find_map(with_name).unwrap_or((Self::Portable(Portable), None))),
            Cpu::Amx => Err(Error::Input("ruki has no AMX kernels; use --cpu auto".into())),
            _ => with_name(wanted)
                .ok_or_else(|| Error::Input(format!("this CPU lacks {}; use --cpu auto", wanted.name()))),
        }
    }
}

/// Runs `$kernel` with `$simd` bound to the vector operations of `$isa`.
macro_rules! vectorized {
    ($isa:expr, |$simd:ident| $kernel:expr) => {
        vectorized!($isa, $simd, $kernel, Portable if all(), Avx2 if target_arch = "x86_64",
            AvxVnni if target_arch = "x86_64", Avx512Bw if target_arch = "x86_64", Avx512 if target_arch = "x86_64",
            Emulated if all(test, target_arch = "x86_64"))
    };
    ($isa:expr, $simd:ident, $kernel:expr, $($name:ident if $built:meta),*) => {
        match $isa {$(
            #[cfg($built)]
            $crate::kernels::isa::Isa::$name($simd) => {
                $crate::kernels::simd::Floats::enter($simd, #[inline(always)] || $kernel)
            }
        )*}
    };
}
pub(super) use vectorized;
