//! The vector operations that the kernels are written in, so that each kernel is written once.
//!
//! A value of a type that implements these traits proves that the CPU has the instructions.
//! Everything that runs under [`Floats::enter`] must be `#[inline(always)]` and free of closures:
//! code that is not inlined is compiled without those instructions.

use half::f16;
use half::slice::HalfFloatSliceExt;

pub(super) trait Floats: Copy + Sync {
    const LANES: usize;
    type F: Copy;

    /// Runs `kernel`, compiled for this instruction set.
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::F;
    fn load(self, from: &[f32]) -> Self::F;
    fn store(self, value: Self::F, to: &mut [f32]);
    fn load_f16(self, from: &[f16]) -> Self::F;
    fn store_f16(self, value: Self::F, to: &mut [f16]);
    fn add(self, a: Self::F, b: Self::F) -> Self::F;
    fn sub(self, a: Self::F, b: Self::F) -> Self::F;
    fn mul(self, a: Self::F, b: Self::F) -> Self::F;
    fn div(self, a: Self::F, b: Self::F) -> Self::F;
    fn max(self, a: Self::F, b: Self::F) -> Self::F;
    fn min(self, a: Self::F, b: Self::F) -> Self::F;
    /// `a * b + c`
    fn mul_add(self, a: Self::F, b: Self::F, c: Self::F) -> Self::F;
    /// Shifts each lane's bits left by 23, from the bottom of the mantissa into the exponent.
    fn mantissa_to_exponent(self, a: Self::F) -> Self::F;
    fn sum_lanes(self, a: Self::F) -> f32;
    fn max_lane(self, a: Self::F) -> f32;
    /// Asks for the cache line at `address`, which need not be valid.
    fn prefetch<T>(self, address: *const T);

    /// Two to the power of `x`, with a relative error under 1e-6. Zero from -127 down.
    #[inline(always)]
    fn exp2(self, x: Self::F) -> Self::F {
        let x = self.min(self.max(x, self.splat(-127.0)), self.splat(127.0));
        let bias = self.splat(ROUNDING_BIAS + 127.0);
        let biased = self.add(x, bias);
        let fraction = self.sub(x, self.sub(biased, bias));
        // The Taylor series of 2^f: (ln 2)^n / n!.
        let mut series = self.splat(1.540_353e-4);
        for term in [1.333_355_8e-3, 9.618_129e-3, 5.550_411e-2, 0.240_226_5, std::f32::consts::LN_2, 1.0] {
            series = self.mul_add(series, fraction, self.splat(term));
        }
        self.mul(series, self.mantissa_to_exponent(biased))
    }

    /// `factor * sigmoid(x)`
    #[inline(always)]
    fn times_sigmoid(self, factor: Self::F, x: Self::F) -> Self::F {
        self.div(factor, self.add(self.splat(1.0), self.exp2(self.mul(x, self.splat(-std::f32::consts::LOG2_E)))))
    }
}

/// Adding this to a small float rounds it to an integer, which is left in the low mantissa bits.
pub(super) const ROUNDING_BIAS: f32 = 12_582_912.0;

/// Plain arrays, which the compiler vectorizes for whatever the target always has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Portable<const LANES: usize>;

macro_rules! lanewise {
    ($($name:ident($($arg:ident),*) => $lane:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: Self::F),*) -> Self::F {
            std::array::from_fn(|lane| {
                $(let $arg = $arg[lane];)*
                $lane
            })
        }
    )*};
}

impl<const LANES: usize> Floats for Portable<LANES> {
    const LANES: usize = LANES;
    type F = [f32; LANES];

    // Inlined but not optimized, all kernels would share one frame and overflow a thread's stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    lanewise! {
        add(a, b) => a + b;
        sub(a, b) => a - b;
        mul(a, b) => a * b;
        div(a, b) => a / b;
        max(a, b) => a.max(b);
        min(a, b) => a.min(b);
        mul_add(a, b, c) => a * b + c;
        mantissa_to_exponent(a) => f32::from_bits(a.to_bits() << 23);
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::F {
        [value; LANES]
    }

    #[inline(always)]
    fn load(self, from: &[f32]) -> Self::F {
        from.as_chunks().0[0]
    }

    #[inline(always)]
    fn store(self, value: Self::F, to: &mut [f32]) {
        to[..LANES].copy_from_slice(&value);
    }

    #[inline(always)]
    fn load_f16(self, from: &[f16]) -> Self::F {
        let mut lanes = [0.0; LANES];
        from[..LANES].convert_to_f32_slice(&mut lanes);
        lanes
    }

    #[inline(always)]
    fn store_f16(self, value: Self::F, to: &mut [f16]) {
        to[..LANES].convert_from_f32_slice(&value);
    }

    #[inline(always)]
    fn sum_lanes(self, a: Self::F) -> f32 {
        a.iter().sum()
    }

    #[inline(always)]
    fn max_lane(self, a: Self::F) -> f32 {
        a.into_iter().fold(f32::NEG_INFINITY, f32::max)
    }

    #[inline(always)]
    fn prefetch<T>(self, _address: *const T) {}
}
