//! 512-bit vectors: AVX-512, with or without VNNI.

use std::arch::x86_64::*;

use half::f16;

use super::Ints;
use crate::kernels::simd::Floats;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zmm<const VNNI: bool>(());

pub type Avx512Bw = Zmm<false>;
pub type Avx512 = Zmm<true>;

impl<const VNNI: bool> Zmm<VNNI> {
    pub fn detect() -> Option<Self> {
        let supported = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq")
            && (!VNNI || is_x86_feature_detected!("avx512vnni"));
        supported.then_some(Self(()))
    }
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512dq")]
fn with_avx512_bw<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[target_feature(enable = "avx512f,avx512bw,avx512vl,avx512dq,avx512vnni")]
fn with_avx512<R>(kernel: impl FnOnce() -> R) -> R {
    kernel()
}

#[inline]
#[target_feature(enable = "avx512f")]
fn pin(mut value: __m512i) -> __m512i {
    // SAFETY: the assembly is only a comment.
    unsafe { std::arch::asm!("/* {} */", inout(zmm_reg) value, options(nomem, nostack, preserves_flags)) };
    value
}

impl<const VNNI: bool> Floats for Zmm<VNNI> {
    const LANES: usize = 16;
    type F = __m512;

    #[inline(always)]
    fn enter<R>(self, kernel: impl FnOnce() -> R) -> R {
        // SAFETY: `detect` has found these features.
        unsafe { if VNNI { with_avx512(kernel) } else { with_avx512_bw(kernel) } }
    }

    #[inline(always)]
    fn prefetch<T>(self, address: *const T) {
        // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    intrinsics! {
        fn splat(value: f32) -> __m512 = _mm512_set1_ps(value);
        fn load(from: &[f32]) -> __m512 = _mm512_loadu_ps(from[..16].as_ptr());
        fn store(value: __m512, to: &mut [f32]) = _mm512_storeu_ps(to[..16].as_mut_ptr(), value);
        fn load_f16(from: &[f16]) -> __m512 = _mm512_cvtph_ps(_mm256_loadu_si256(from[..16].as_ptr().cast()));
        fn store_f16(value: __m512, to: &mut [f16]) =
            _mm256_storeu_si256(to[..16].as_mut_ptr().cast(), _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(value));
        fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
        fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
        fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
        fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
        fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn mantissa_to_exponent(a: __m512) -> __m512 =
            _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(a)));
        fn sum_lanes(a: __m512) -> f32 = _mm512_reduce_add_ps(a);
        fn max_lane(a: __m512) -> f32 = _mm512_reduce_max_ps(a);
    }
}

impl<const VNNI: bool> Ints for Zmm<VNNI> {
    const VNNI: bool = VNNI;
    type I = __m512i;

    intrinsics! {
        fn splat_int(value: u32) -> __m512i = _mm512_set1_epi32(value as i32);
        fn load_int(from: &[u32]) -> __m512i = _mm512_loadu_si512(from[..16].as_ptr().cast());
        fn store_int(value: __m512i, to: &mut [u32]) = _mm512_storeu_si512(to[..16].as_mut_ptr().cast(), value);
        fn and(a: __m512i, b: __m512i) -> __m512i = _mm512_and_si512(a, b);
        fn or(a: __m512i, b: __m512i) -> __m512i = _mm512_or_si512(a, b);
        fn shift_left(a: __m512i, bits: i32) -> __m512i = _mm512_sll_epi32(a, _mm_cvtsi32_si128(bits));
        fn shift_right(a: __m512i, bits: i32) -> __m512i = _mm512_srl_epi32(a, _mm_cvtsi32_si128(bits));
        fn shift_right_signed(a: __m512i, bits: i32) -> __m512i = _mm512_sra_epi32(a, _mm_cvtsi32_si128(bits));
        fn add_int(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi32(a, b);
        fn sub_int(a: __m512i, b: __m512i) -> __m512i = _mm512_sub_epi32(a, b);
        fn mul_int(a: __m512i, b: __m512i) -> __m512i = _mm512_mullo_epi32(a, b);
        fn shift_right_words(a: __m512i, bits: i32) -> __m512i = _mm512_srl_epi16(a, _mm_cvtsi32_si128(bits));
        fn shift_right_signed_words(a: __m512i, bits: i32) -> __m512i = _mm512_sra_epi16(a, _mm_cvtsi32_si128(bits));
        fn add_words(a: __m512i, b: __m512i) -> __m512i = _mm512_add_epi16(a, b);
        fn mul_words(a: __m512i, b: __m512i) -> __m512i = _mm512_mullo_epi16(a, b);
        fn dot_byte_pairs(unsigned: __m512i, signed: __m512i) -> __m512i = _mm512_maddubs_epi16(unsigned, signed);
        fn dot_bytes(sum: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i = if VNNI {
            _mm512_dpbusd_epi32(sum, unsigned, signed)
        } else {
            unreachable!("only kernels with VNNI use it")
        };
        fn dot_words(sum: __m512i, a: __m512i, b: __m512i) -> __m512i =
            if VNNI { _mm512_dpwssd_epi32(sum, a, b) } else { _mm512_add_epi32(sum, _mm512_madd_epi16(a, b)) };
        fn pin(a: __m512i) -> __m512i = pin(a);
        fn to_float(a: __m512i) -> __m512 = _mm512_cvtepi32_ps(a);
        fn round(a: __m512) -> __m512i = _mm512_cvtps_epi32(a);
    }
}
