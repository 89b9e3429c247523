//! One body of tests for every device. On the CPU, candle's operations stand in for a GPU's.
//! `scripts/check-gpu.sh` runs those that a plain `cargo test` skips.

use std::io::Write;
use std::path::Path;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use ruki::kernels::{Activation, Backend, Cpu, Heads, Input, Linear};
use ruki::model::Transformer;
use ruki::model::random::{RandomModel, random_tensor};
use ruki::tools::Toolbox;
use ruki::weights::Gguf;
use ruki::{Agent, Cancel, Device, Model, ModelOptions, Options, Progress};
use serde_json::json;

use crate::families::{FLOATS, distance, ways};
use crate::forward::{OTHER_ROUNDING, tokens, write};
use crate::support::{ask, mirror};

macro_rules! on_every_device {
    ($($(#[$skip:meta])? $test:ident),*) => {$(
        mod $test {
            #[test]
            $(#[$skip])?
            fn on_cpu() {
                super::$test(ruki::Device::Cpu);
            }

            #[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn on_cuda() {
                super::$test(ruki::Device::Cuda);
            }

            #[test]
            #[ignore = "needs Apple's GPU"]
            fn on_metal() {
                super::$test(ruki::Device::Metal);
            }
        }
    )*};
}

on_every_device!(
    splices_rewinds_and_forks_change_no_logit,
    quantized_weights_agree_with_the_cpu,
    wide_heads_attend_as_on_the_cpu,
    products_agree_with_floats,
    a_saved_cache_goes_on_as_the_live_one,
    drafts_saved_prefixes_and_later_turns_work,
    a_call_is_constrained_and_its_result_spliced,
    #[ignore = "needs RUKI_MODEL, a GGUF file"]
    a_full_size_model_gives_the_greedy_tokens_of_the_cpu
);

pub fn small(architecture: &'static str) -> RandomModel {
    let (heads, types) = (Heads { query: 2, kv: 1, size: 16 }, vec![GgmlDType::F32]);
    RandomModel { architecture, layers: 4, width: 32, hidden: 32, heads, types, ..RandomModel::default() }
}

/// The model on ruki's CPU kernels, and on `device`.
fn both(path: &Path, device: Device) -> [Transformer; 2] {
    let (file, gpu) = (Gguf::open(path).unwrap(), device.gpu(0).unwrap());
    [Backend::cpu(Cpu::Auto, 2), Backend::candle(gpu, 2)]
        .map(|backend| Transformer::load(&file, backend.unwrap(), None, &Progress::default()).unwrap())
}

fn splices_rewinds_and_forks_change_no_logit(device: Device) {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(70));
    for architecture in RandomModel::architectures() {
        let engines = both(&write(&small(architecture), folder.path()), device);
        let all: Vec<_> = engines.iter().flat_map(|engine| ways(engine, &tokens)).collect();
        let distances: Vec<_> = all.iter().map(|logits| distance(logits, &all[0])).collect();
        assert!(distances.iter().all(|distance| *distance < FLOATS), "{architecture}: {distances:?}");
    }
}

/// Over all logits of `tokens`, in passes of these sizes.
fn distance_from_cpu(path: &Path, device: Device, tokens: &[u32], sizes: &[usize]) -> f32 {
    let [expected, actual] = both(path, device).map(|engine| {
        let (mut cache, mut rest) = (engine.new_cache(), tokens);
        let pass = |&size| engine.forward(rest.split_off(..size).unwrap(), &mut cache, size, &Cancel::default());
        sizes.iter().map(pass).flat_map(Result::unwrap).collect::<Vec<_>>()
    });
    distance(&actual, &expected)
}

/// A GPU has other kernels for one token, for up to eight, and for more.
fn quantized_weights_agree_with_the_cpu(device: Device) {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(28));
    for architecture in RandomModel::architectures() {
        let model = RandomModel { architecture, layers: 1, ..RandomModel::default() };
        let distance = distance_from_cpu(&write(&model, folder.path()), device, &tokens, &[16, 1, 3, 8]);
        assert!(distance < OTHER_ROUNDING, "{architecture}: {distance}");
    }
}

/// Rows of one block and of nine, of both types side by side, and more of them than a card has warps.
fn products_agree_with_floats(device: Device) {
    /// What rounding the input may cost. A gated output multiplies two products, so their errors add.
    const BOUNDS: [f32; 4] = [0.015, 0.015, 0.03, 0.03];
    let backends = [None, device.gpu(0).unwrap()].map(|gpu| Backend::candle(gpu, 1).unwrap());
    for (rows, columns, tokens) in
        [(4301, 256, 1), (37, 2304, 1), (37, 2304, 2), (5, 512, 8), (37, 2304, 9), (1301, 256, 70)]
    {
        let random = |shape: &[usize], seed| random_tensor(shape, 1.0, seed).unwrap();
        let weights = [GgmlDType::Q4K, GgmlDType::Q6K].map(|dtype| {
            let floats = (random(&[rows, columns], dtype as u64) / (columns as f64).sqrt()).unwrap();
            QTensor::quantize(&floats, dtype).unwrap()
        });
        let matrix = |weights: &QTensor, at: usize| match at {
            0 => QMatMul::Tensor(weights.dequantize(backends[0].device()).unwrap()),
            _ => {
                let (dtype, bytes) = (weights.dtype(), weights.data().unwrap());
                let copy = qtensor_from_ggml(dtype, &bytes, vec![rows, columns], backends[1].device());
                QMatMul::from_qtensor(copy.unwrap()).unwrap()
            }
        };
        let [expected, actual] = [0, 1].map(|at| {
            let (ops, pair) =
                (&backends[at], Linear::Apart(weights.iter().map(|one| Linear::Candle(matrix(one, at))).collect()));
            let shapes = [&[tokens, columns][..], &[columns], &[tokens, 2 * rows]];
            let [x, norm, residual] =
                shapes.map(|shape| random(shape, shape.len() as u64).to_device(ops.device()).unwrap());
            let normed = Input { x: &x, norm: Some((&norm, 1e-5)) };
            let [silu, gelu] = [Activation::Silu, Activation::Gelu].map(|gate| ops.gated(normed, &pair, gate));
            [ops.project(&x, &pair, Some(&residual)), ops.project(normed, &pair, None), silu, gelu]
                .map(|out| out.unwrap().to_vec2().unwrap())
        });
        let distances: Vec<_> =
            actual.iter().zip(&expected).map(|(actual, expected)| distance(actual, expected)).collect();
        let is_near = distances.iter().zip(BOUNDS).all(|(distance, bound)| *distance < bound);
        assert!(is_near, "{rows} by {columns}, {tokens}: {distances:?}");
    }
}

/// CUDA has a kernel for each of these sizes, and shares the keys among blocks from 257 on.
fn wide_heads_attend_as_on_the_cpu(device: Device) {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(290));
    let shapes = [(2, 2, 64), (3, 1, 128), (2, 1, 256)].map(|(query, kv, size)| Heads { query, kv, size });
    for (architecture, heads) in RandomModel::architectures().zip(shapes.into_iter().cycle()) {
        let model = RandomModel { heads, layers: 2, ..small(architecture) };
        let distance = distance_from_cpu(&write(&model, folder.path()), device, &tokens, &[1, 249, 1, 20, 1, 3, 15]);
        assert!(distance < FLOATS, "{architecture}: {distance}");
    }
}

fn a_saved_cache_goes_on_as_the_live_one(device: Device) {
    let (folder, tokens, cancel) = (tempfile::tempdir().unwrap(), tokens(70), Cancel::default());
    for architecture in RandomModel::architectures() {
        let [_, engine] = both(&write(&small(architecture), folder.path()), device);
        let (mut live, mut restored) = (engine.new_cache(), engine.new_cache());
        engine.forward(&tokens[..60], &mut live, 0, &cancel).unwrap();
        let (bytes, mut file) = (live.saved().unwrap().concat(), tempfile::tempfile().unwrap());
        file.write_all(&bytes).unwrap();
        assert!(!restored.restore(60, &file, &bytes[..bytes.len() - 1]) && restored.position() == 0);
        assert!(restored.restore(60, &file, &bytes));
        let [expected, actual] =
            [live, restored].map(|mut cache| engine.forward(&tokens[60..], &mut cache, 1, &cancel));
        assert_eq!(actual.unwrap(), expected.unwrap(), "{architecture}");
    }
}

fn drafts_saved_prefixes_and_later_turns_work(device: Device) {
    for architecture in RandomModel::architectures() {
        let folder = tempfile::tempdir().unwrap();
        let options = ModelOptions { device, cache: Some(folder.path().join("cache")), ..ModelOptions::default() };
        let model = Model::load(write(&small(architecture), folder.path()), &options).unwrap();
        assert_eq!(model.gpu_name().is_none(), device == Device::Cpu);
        let [cold, warm] = [false, true].map(|drafts| {
            let options = Options { max_tokens: 24, drafts, ..Options::default() };
            let mut agent = Agent::new(&model, Toolbox::default(), options).unwrap();
            (["Hello?", "And?"].map(|question| ask(&mut agent, question).0.usage), agent.tokens().to_vec())
        });
        assert_eq!(cold.1, warm.1, "{architecture}");
        assert!(cold.0[0].cached_tokens == 0 && warm.0[0].cached_tokens > 30, "{architecture}");
        assert!(warm.0[1].evaluated_tokens <= 25 + warm.0[1].completion_tokens + 1, "{architecture}: {:?}", warm.0);
    }
}

fn a_call_is_constrained_and_its_result_spliced(device: Device) {
    let folder = tempfile::tempdir().unwrap();
    let options = ModelOptions { device, ..ModelOptions::default() };
    let model = Model::load(write(&small("llama"), folder.path()), &options).unwrap();
    let tool = mirror("switch", json!({"properties": {"on": {"type": "boolean"}}, "required": ["on"]}));
    let options = Options { tool_choice: "switch".into(), parallel_calls: false, max_tokens: 90, ..Options::default() };
    let mut agent = Agent::new(&model, Toolbox::new([tool]).unwrap(), options).unwrap();
    // Another thread than the loader's, as in the server.
    let (answer, _) = std::thread::scope(|scope| scope.spawn(|| ask(&mut agent, "Go on.")).join().unwrap());
    assert!(answer.calls[0].arguments["on"].is_boolean() && !answer.calls[0].error, "{answer:?}");
    assert!(answer.usage.spliced_tokens > 0 && answer.usage.evaluated_tokens <= agent.tokens().len());
}

fn a_full_size_model_gives_the_greedy_tokens_of_the_cpu(device: Device) {
    /// In logits: a token this near the best may win on another device.
    const NEAR_TIE: f32 = 0.5;
    let engines = both(std::env::var("RUKI_MODEL").unwrap().as_ref(), device);
    let (mut caches, mut next) = (engines.each_ref().map(Transformer::new_cache), tokens(40));
    let best = |logits: &[f32]| (0..logits.len()).max_by(|a, b| logits[*a].total_cmp(&logits[*b])).unwrap();
    for step in 0..64 {
        let [expected, actual] =
            [0, 1].map(|at| engines[at].forward(&next, &mut caches[at], 1, &Cancel::default()).unwrap().remove(0));
        let behind = expected[best(&expected)] - expected[best(&actual)];
        assert!(behind < NEAR_TIE, "step {step}: the device's token is {behind} behind the best");
        next = vec![best(&expected) as u32];
    }
}
