//! The VNNI instructions in plain arithmetic, so that the algorithms over them are tested on any CPU.

use bytemuck::cast;

use super::Ints;
use crate::kernels::simd::Portable;

macro_rules! lanewise {
    ($($name:ident($($vector:ident),* $(; $bits:ident)?) => $lane:expr;)*) => {$(
        fn $name(self, $($vector: Self::I),* $(, $bits: i32)?) -> Self::I {
            std::array::from_fn(|lane| {
                $(let $vector = $vector[lane];)*
                $lane
            })
        }
    )*};
}

fn wordwise(a: u32, b: u32, op: impl Fn(i16, i16) -> i16) -> u32 {
    let [a, b]: [[i16; 2]; 2] = cast([a, b]);
    cast([op(a[0], b[0]), op(a[1], b[1])])
}

fn byte_products(unsigned: u32, signed: u32) -> [i32; 4] {
    std::array::from_fn(|at| i32::from(unsigned.to_le_bytes()[at]) * i32::from(signed.to_le_bytes()[at] as i8))
}

impl<const LANES: usize> Ints for Portable<LANES> {
    const VNNI: bool = true;
    type I = [u32; LANES];

    lanewise! {
        and(a, b) => a & b;
        or(a, b) => a | b;
        shift_left(a; bits) => a << bits;
        shift_right(a; bits) => a >> bits;
        shift_right_signed(a; bits) => (a as i32 >> bits) as u32;
        add_int(a, b) => a.wrapping_add(b);
        sub_int(a, b) => a.wrapping_sub(b);
        mul_int(a, b) => a.wrapping_mul(b);
        shift_right_words(a; bits) => wordwise(a, 0, |word, _| (word as u16 >> bits) as i16);
        shift_right_signed_words(a; bits) => wordwise(a, 0, |word, _| word >> bits);
        add_words(a, b) => wordwise(a, b, i16::wrapping_add);
        mul_words(a, b) => wordwise(a, b, i16::wrapping_mul);
        dot_bytes(sum, unsigned, signed) => sum.wrapping_add_signed(byte_products(unsigned, signed).iter().sum());
        dot_words(sum, a, b) => {
            let [a, b]: [[i16; 2]; 2] = cast([a, b]);
            (0..2).fold(sum, |sum, at| sum.wrapping_add_signed(i32::from(a[at]) * i32::from(b[at])))
        };
    }

    fn dot_byte_pairs(self, _: Self::I, _: Self::I) -> Self::I {
        unreachable!("only kernels without VNNI use it")
    }

    fn splat_int(self, value: u32) -> Self::I {
        [value; LANES]
    }

    fn load_int(self, from: &[u32]) -> Self::I {
        from.as_chunks().0[0]
    }

    fn store_int(self, value: Self::I, to: &mut [u32]) {
        to[..LANES].copy_from_slice(&value);
    }

    fn to_float(self, a: Self::I) -> Self::F {
        a.map(|lane| lane as i32 as f32)
    }

    fn round(self, a: Self::F) -> Self::I {
        a.map(|lane| lane.round_ties_even() as i32 as u32)
    }
}
