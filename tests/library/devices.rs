//! One body of tests for every device. On the CPU, candle's operations stand in for a GPU's.
//! `scripts/check-gpu.sh` runs those that a plain `cargo test` skips.

use std::io::Write;
use std::path::Path;

use candle_core::quantized::GgmlDType;
use ruki::kernels::{Backend, Cpu, Heads};
use ruki::model::Transformer;
use ruki::model::random::RandomModel;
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

/// The model on ruki's CPU kernels, and on candle's operations on `device`.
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

/// Passes of 1, 3 and 16 tokens, since a GPU has other kernels from nine on.
fn quantized_weights_agree_with_the_cpu(device: Device) {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(20));
    for architecture in RandomModel::architectures() {
        let model = RandomModel { architecture, layers: 1, ..RandomModel::default() };
        let [expected, actual] = both(&write(&model, folder.path()), device).map(|engine| {
            let mut cache = engine.new_cache();
            let pass = |part: &[u32]| engine.forward(part, &mut cache, part.len(), &Cancel::default()).unwrap();
            [&tokens[..16], &tokens[16..17], &tokens[17..]].map(pass).concat()
        });
        let distance = distance(&actual, &expected);
        assert!(distance < OTHER_ROUNDING, "{architecture}: {distance}");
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
