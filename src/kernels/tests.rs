//! Every kernel against its plain twin, and the twin against candle.

use std::io::Write;
use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QMatMul, QStorage, QTensor};
use candle_core::{Device, Tensor};
use memmap2::MmapMut;

use super::*;
use crate::model::random::random_tensor;

const TYPES: [GgmlDType; 8] = {
    use GgmlDType::*;
    [Q2K, Q3K, Q4K, Q5K, Q6K, Q4_0, Q5_0, Q8_0]
};

/// The same integers, summed in another order of floats.
const SAME_ARITHMETIC: f32 = 1e-5;
/// One rounding to eight bits, of the inputs or of expanded weights.
const EIGHT_BITS: f32 = 0.01;
/// Keys that differ in the last bit of a half-precision float.
const HALF_PRECISION: f32 = 1e-3;

fn scalar() -> Backend {
    Backend::cpu(Cpu::Scalar, 1).unwrap()
}

fn vector_backends() -> Vec<Backend> {
    let available = |cpu: Cpu| {
        // Written past the test harness, which would hide it.
        let announce = |_: &_| writeln!(std::io::stderr(), "SKIPPED: this CPU lacks {}", cpu.name()).unwrap();
        Backend::cpu(cpu, 3).inspect_err(announce).ok()
    };
    let backends = Cpu::VECTOR.into_iter().filter_map(available);
    #[cfg(target_arch = "x86_64")]
    let backends = backends.chain([Backend::emulated_avx512()]);
    backends.collect()
}

fn pack(matrices: &[&QTensor]) -> Linear {
    let pack_one = |matrix: &&QTensor| {
        let (rows, columns) = matrix.shape().dims2().unwrap();
        let shape = PackedShape::new(matrix.dtype(), rows, columns).unwrap();
        let mut target = MmapMut::map_anon(shape.bytes()).unwrap();
        shape.pack(&Pool::new(2).unwrap(), &matrix.data().unwrap(), &mut target);
        PackedMatrix::new(shape, Arc::new(target.make_read_only().unwrap()), 0)
    };
    Linear::Packed(matrices.iter().map(pack_one).collect())
}

fn random_matrix(dtype: GgmlDType, rows: usize, columns: usize, seed: u64) -> QTensor {
    // Groups of unlike size give unlike scales.
    let spread = (random_tensor(&[rows, columns / 16, 1], 0.8, seed + 1).unwrap() + 1.0).unwrap();
    let values = random_tensor(&[rows, columns / 16, 16], 0.1, seed).unwrap().broadcast_mul(&spread).unwrap();
    QTensor::quantize(&values.flatten_from(1).unwrap(), dtype).unwrap()
}

#[track_caller]
fn assert_close(actual: &Tensor, expected: &Tensor, tolerance: f32, context: impl std::fmt::Debug) {
    let length = |tensor: &Tensor| {
        let values = tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();
        values.into_iter().map(|value| f64::from(value).powi(2)).sum::<f64>().sqrt()
    };
    let (error, size) = (length(&(actual - expected).unwrap()), length(expected));
    assert!(error <= f64::from(tolerance) * size, "{context:?}: error {error} in {size}");
}

fn tolerance(backend: &Backend, tokens: usize) -> f32 {
    if ["avx2", "avx512-bw"].contains(&backend.name()) || tokens < matmul::EXPAND_FROM_TOKENS {
        SAME_ARITHMETIC
    } else {
        EIGHT_BITS
    }
}

#[test]
fn packing_keeps_the_weights() {
    for dtype in TYPES.into_iter().chain([GgmlDType::Q4_1, GgmlDType::Q5_1]) {
        let matrix = random_matrix(dtype, 70, 256 + dtype.block_size(), 1);
        let rows = scalar().embed(&pack(&[&matrix]), &Vec::from_iter(0..70)).unwrap();
        let tolerance = match dtype {
            GgmlDType::Q4_1 | GgmlDType::Q5_1 => EIGHT_BITS,
            GgmlDType::Q8_0 => 2.5e-3,
            GgmlDType::Q4_0 | GgmlDType::Q5_0 => 3e-4,
            _ => 1e-6,
        };
        assert_close(&rows, &matrix.dequantize(&Device::Cpu).unwrap(), tolerance, dtype);
    }
}

#[test]
fn products_match_the_scalar_twin_on_awkward_shapes() {
    let backends = vector_backends();
    for dtype in TYPES {
        for (rows, tokens) in [
            (1, 1),
            (130, 1),
            (17, 2),
            (40, 3),
            (40, 6),
            (64, 8),
            (64, 13),
            (5, 4),
            (20, 5),
            (65, 7),
            (33, 19),
            (9, 30),
            (9, 31),
            (9, 32),
            (9, 33),
            (9, 34),
            (66, 53),
        ] {
            let columns = 256 + dtype.block_size();
            let matrix = random_matrix(dtype, rows, columns, tokens as u64);
            let (linear, x) = (pack(&[&matrix]), random_tensor(&[tokens, columns], 3.0, 7).unwrap());
            let expected = scalar().project(&x, &linear, None).unwrap();
            if rows > 1 {
                let floats = x.matmul(&matrix.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap();
                assert_close(&expected, &floats, EIGHT_BITS, (dtype, rows, tokens));
            }
            for backend in &backends {
                let actual = backend.project(&x, &linear, None).unwrap();
                assert_close(&actual, &expected, tolerance(backend, tokens), (backend.name(), dtype, rows, tokens));
            }
        }
    }
}

#[test]
fn half_precision_weights_match_candle() {
    let backends = Vec::from_iter(vector_backends().into_iter().chain([scalar()]));
    for (dtype, rows, columns, tokens) in
        [(GgmlDType::F16, 1, 16, 1), (GgmlDType::F16, 130, 272, 11), (GgmlDType::BF16, 65, 48, 8)]
    {
        let matrix = random_matrix(dtype, rows, columns, 1);
        let (linear, floats) = (pack(&[&matrix]), matrix.dequantize(&Device::Cpu).unwrap());
        let x = random_tensor(&[tokens, columns], 3.0, 7).unwrap();
        for backend in &backends {
            let (actual, expected) = (backend.project(&x, &linear, None).unwrap(), x.matmul(&floats.t().unwrap()));
            assert_close(&actual, &expected.unwrap(), SAME_ARITHMETIC, (backend.name(), dtype, rows));
            assert_close(&backend.embed(&linear, &Vec::from_iter(0..rows as u32)).unwrap(), &floats, 1e-6, dtype);
        }
    }
}

/// Every code and integer scale at a limit, against inputs at theirs: nothing may saturate.
#[test]
fn products_survive_extreme_values() {
    let backends = vector_backends();
    for dtype in TYPES {
        let mut bytes = Vec::new();
        for (row, fill) in [0xff, 0x00, 0x7f, 0x80, 0xff, 0x7f, 0xff].into_iter().enumerate() {
            let mut block = vec![fill; dtype.type_size()];
            // The largest, a negative, a subnormal and a zero float scale.
            let scale = [0x7bff_u16, 0x7bff, 0x7bff, 0x7bff, 0xfbff, 0x0001, 0][row].to_le_bytes();
            match dtype {
                GgmlDType::Q2K => block[80..].copy_from_slice(&scale.repeat(2)),
                GgmlDType::Q3K => block[108..].copy_from_slice(&scale),
                GgmlDType::Q4K | GgmlDType::Q5K => block[..4].copy_from_slice(&scale.repeat(2)),
                GgmlDType::Q6K => block[192..].copy_from_slice(&[&[[0x7f, 0x80][row % 2]; 16][..], &scale].concat()),
                _ => block[..2].copy_from_slice(&scale),
            }
            bytes.extend(block.repeat(256 / dtype.block_size()));
        }
        let matrix = QTensor::new(QStorage::from_data(bytes.into(), &Device::Cpu, dtype).unwrap(), (7, 256)).unwrap();
        let linear = pack(&[&matrix]);
        for (value, tokens) in [(1e6f32, 1), (-1e6, 3), (1e-20, 1), (0.0, 2), (1e6, 30), (-1e6, 30), (0.0, 30)] {
            let x = Tensor::full(value, (tokens, 256), &Device::Cpu).unwrap();
            let expected = scalar().project(&x, &linear, None).unwrap();
            let floats = x.matmul(&matrix.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap();
            assert_close(&expected, &floats, 1e-4, (dtype, value));
            for backend in &backends {
                let actual = backend.project(&x, &linear, None).unwrap();
                for row in 0..7 {
                    let [actual, expected] = [&actual, &expected].map(|sums| sums.narrow(1, row, 1).unwrap());
                    let context = (backend.name(), dtype, value, row);
                    if tolerance(backend, tokens) == SAME_ARITHMETIC {
                        assert_close(&actual, &expected, SAME_ARITHMETIC, context);
                        continue;
                    }
                    // Equal weights are all rounded one way, each by a share of the row's largest.
                    let largest = |values: Tensor| values.abs().unwrap().max_all().unwrap().to_scalar::<f32>().unwrap();
                    let weight = largest(matrix.dequantize(&Device::Cpu).unwrap().get(row).unwrap());
                    assert!(
                        largest((actual - expected).unwrap()) <= EIGHT_BITS * weight * 256.0 * value.abs(),
                        "{context:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn fused_operations_match_candle() {
    let matrices = [random_matrix(GgmlDType::Q4K, 70, 256, 1), random_matrix(GgmlDType::Q6K, 70, 256, 3)];
    let packed = pack(&matrices.each_ref());
    let floats = matrices.map(|matrix| Linear::Candle(QMatMul::Tensor(matrix.dequantize(&Device::Cpu).unwrap())));
    let (candle, floats) = (Backend::candle(None, 1).unwrap(), Linear::Apart(floats.into()));
    let (x, residual) = (random_tensor(&[9, 256], 9.0, 5).unwrap(), random_tensor(&[9, 140], 9.0, 6).unwrap());
    let weight = random_tensor(&[140], 2.0, 7).unwrap();
    for backend in vector_backends().into_iter().chain([scalar()]) {
        let run = |backend: &Backend, linear| {
            let norm = backend.rms_norm(&residual, &weight, 1e-5);
            let [silu, gelu] = [Activation::Silu, Activation::Gelu].map(|kind| backend.gated(&x, linear, kind));
            [backend.project(&x, linear, Some(&residual)), silu, gelu, norm].map(Result::unwrap)
        };
        let (actual, expected) = (run(&backend, &packed), run(&candle, &floats));
        for (op, tolerance) in [EIGHT_BITS, EIGHT_BITS, EIGHT_BITS, SAME_ARITHMETIC].into_iter().enumerate() {
            assert_close(&actual[op], &expected[op], tolerance, (backend.name(), op));
        }
    }
}

#[test]
fn attention_matches_candle_across_pages_and_rewinds() {
    for (query, kv, size, limit, pairs, pairing, window, is_normed) in [
        (2, 2, 64, 2.0, 32, Pairing::Neighbours, None, false),
        (6, 2, 80, 2.0, 40, Pairing::Neighbours, None, false),
        (5, 1, 16, 30.0, 8, Pairing::Neighbours, None, false),
        (4, 2, 128, 9.0, 16, Pairing::Halves, Some(70), true),
        (2, 1, 256, 2.0, 32, Pairing::Halves, None, true),
        (2, 1, 32, 2.0, 0, Pairing::Halves, Some(3), false),
    ] {
        let heads = Heads { query, kv, size };
        let sight = Sight { frequencies: (0..pairs).map(|pair| 0.8f32.powi(pair)).collect(), pairing, window };
        let [query, key] = [1, 2].map(|seed| random_tensor(&[size], 2.0, seed).unwrap().to_vec1().unwrap());
        let norms = is_normed.then_some(HeadNorms::new(query, key, 1e-6));
        let run = |backend: &Backend| {
            let mut store = backend.new_kv(heads, 2);
            [(0..1, 1), (1..64, 63), (64..65, 1), (65..131, 5), (60..70, 10), (70..72, 2)].map(|(range, wanted)| {
                let qkv = random_tensor(&[range.len(), heads.qkv_width()], limit, range.start as u64).unwrap();
                let positions = &Positions::new(range, &sight);
                let attending = Attending { heads, slot: 1, positions, norms: norms.as_ref() };
                backend.store(&qkv, attending, &mut store).unwrap();
                backend.attend(&qkv, attending, &store, wanted).unwrap()
            })
        };
        let expected = run(&Backend::candle(None, 1).unwrap());
        for backend in vector_backends().into_iter().chain([scalar()]) {
            for (pass, (actual, expected)) in run(&backend).iter().zip(&expected).enumerate() {
                assert_close(actual, expected, HALF_PRECISION, (backend.name(), heads, pass));
            }
        }
    }
}

#[test]
fn the_delta_rule_is_the_same_on_every_kernel_and_however_the_tokens_arrive() {
    let shape = DeltaShape { key_heads: 2, value_heads: 4, size: 64, taps: 4 };
    let random = |len, seed| random_tensor(&[len], 1.0, seed).unwrap().to_vec1::<f32>().unwrap();
    let (convolution, step_bias, norm) = (random(4 * shape.channels(), 1), random(4, 2), random(64, 3));
    let weights =
        DeltaWeights { shape, convolution, decay: vec![-0.01, -0.1, -1.0, -9.0], step_bias, norm, epsilon: 1e-6 };
    let x = random_tensor(&[50, shape.channels() + shape.output_width() + 8], 2.0, 4).unwrap();
    let expected = scalar().recur(&x, &weights, &mut DeltaState::new(shape), 0).unwrap();
    for backend in vector_backends() {
        let mut state = DeltaState::new(shape);
        for (start, len) in [(0, 1), (1, 30), (15, 8), (17, 1), (18, 2), (18, 32)] {
            let actual = backend.recur(&x.narrow(0, start, len).unwrap(), &weights, &mut state, start).unwrap();
            assert_close(&actual, &expected.narrow(0, start, len).unwrap(), SAME_ARITHMETIC, (backend.name(), start));
        }
    }
}
