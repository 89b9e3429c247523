//! Each kernel on one thread, at SmolLM2-1.7B's sizes: `cargo bench -- q4k/avx2`
//!
//! One matrix fits the last-level cache, so these time arithmetic. `ruki bench` includes the memory.

use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QTensor};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use memmap2::MmapMut;
use ruki::kernels::{Attending, Backend, Cpu, Heads, Linear, PackedMatrix, PackedShape, Pool, Positions, Sight};
use ruki::model::random::random_tensor;

const WIDTH: usize = 2048;

fn backends() -> impl Iterator<Item = Backend> {
    Cpu::VECTOR.into_iter().filter_map(|cpu| Backend::cpu(cpu, 1).ok())
}

fn packed(dtype: GgmlDType) -> Linear {
    let matrix = QTensor::quantize(&random_tensor(&[WIDTH, WIDTH], 0.1, 1).unwrap(), dtype).unwrap();
    let shape = PackedShape::new(dtype, WIDTH, WIDTH).unwrap();
    let mut target = MmapMut::map_anon(shape.bytes()).unwrap();
    shape.pack(&Pool::new(1).unwrap(), &matrix.data().unwrap(), &mut target);
    Linear::Packed(vec![PackedMatrix::new(shape, Arc::new(target.make_read_only().unwrap()), 0)])
}

/// An element is one multiplication and addition.
fn products(criterion: &mut Criterion) {
    use GgmlDType::{F16, Q2K, Q3K, Q4_0, Q4K, Q5_0, Q5K, Q6K, Q8_0};
    for dtype in [Q2K, Q3K, Q4K, Q5K, Q6K, Q4_0, Q5_0, Q8_0, F16] {
        let (linear, mut group) = (packed(dtype), criterion.benchmark_group(format!("{dtype:?}").to_lowercase()));
        for backend in backends() {
            for tokens in [1, 4, 8, 37, 512] {
                let x = random_tensor(&[tokens, WIDTH], 1.0, 2).unwrap();
                group.throughput(Throughput::Elements((tokens * WIDTH * WIDTH) as u64));
                group.bench_function(BenchmarkId::new(backend.name(), tokens), |timer| {
                    timer.iter(|| backend.project(&x, &linear, None).unwrap());
                });
            }
        }
    }
}

fn attention(criterion: &mut Criterion) {
    let (heads, depth) = (Heads { query: 32, kv: 32, size: 64 }, 2048);
    let sight = Sight { frequencies: vec![0.5; 32], ..Sight::default() };
    let mut group = criterion.benchmark_group("attention");
    for backend in backends() {
        let mut cache = backend.new_kv(heads, 1);
        let qkv = random_tensor(&[depth, 3 * WIDTH], 1.0, 3).unwrap();
        let attending = Attending { heads, slot: 0, positions: &Positions::new(0..depth, &sight), norms: None };
        backend.store(&qkv, attending, &mut cache).unwrap();
        for tokens in [1, 8, 512] {
            let (qkv, positions) =
                (qkv.narrow(0, depth - tokens, tokens).unwrap(), Positions::new(depth - tokens..depth, &sight));
            group.bench_function(BenchmarkId::new(backend.name(), tokens), |timer| {
                timer.iter(|| {
                    backend.attend(&qkv, Attending { positions: &positions, ..attending }, &cache, tokens).unwrap()
                });
            });
        }
    }
}

criterion_group!(benches, products, attention);
criterion_main!(benches);
