//! The forward pass and its caches, on small random models.

use std::fs::File;
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, gguf_file};
use candle_core::{Device, Tensor};
use candle_transformers::models::quantized_llama::ModelWeights;
use ruki::kernels::{Backend, Cpu, Heads};
use ruki::model::Transformer;
use ruki::model::random::RandomModel;
use ruki::tools::Toolbox;
use ruki::weights::Gguf;
use ruki::{Agent, Cancel, Model, ModelOptions, Options, Progress, Sampling};

use crate::support::ask;

/// Of the logits' length. Engines round their activations to eight bits, each in its own way.
pub const OTHER_ROUNDING: f32 = 0.04;
/// The same arithmetic, where a last bit of a float may tip a rounding to eight bits.
const SAME_ROUNDING: f32 = 0.02;
/// In a long pass the VNNI kernels round the weights to eight bits too, which is as much again as
/// the rounding of the activations. Independent errors add in squares.
const WEIGHTS_ROUNDED_TOO: f32 = OTHER_ROUNDING * std::f32::consts::SQRT_2;

fn rounds_weights(engine: &Transformer) -> bool {
    ["avx512", "avx-vnni"].contains(&engine.backend().name())
}

pub fn write(model: &RandomModel, folder: &Path) -> PathBuf {
    let path = folder.join("model.gguf");
    model.write(&path).unwrap();
    path
}

pub fn engines(path: &Path) -> Vec<Transformer> {
    let own = Cpu::VECTOR.into_iter().chain([Cpu::Scalar]).filter_map(|cpu| Backend::cpu(cpu, 2).ok());
    let load = |backend| Transformer::load(&Gguf::open(path).unwrap(), backend, None, &Progress::default()).unwrap();
    own.chain([Backend::candle(None, 2).unwrap()]).map(load).collect()
}

pub fn tokens(count: u32) -> Vec<u32> {
    (0..count).map(|at| at * 37 % 251).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, context: impl std::fmt::Debug) {
    let error: f32 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    let share = (error / expected.iter().map(|value| value * value).sum::<f32>()).sqrt();
    assert!(actual.len() == expected.len() && share <= tolerance, "{context:?}: off by {share}");
}

#[test]
fn logits_agree_with_candle_transformers() {
    use GgmlDType::{BF16, F16, F32, Q2K, Q3K, Q4_0, Q5_0, Q5K, Q8_0};
    let small =
        RandomModel { width: 128, hidden: 192, heads: Heads { query: 4, kv: 1, size: 32 }, ..RandomModel::default() };
    for model in [
        RandomModel::default(),
        RandomModel { types: vec![Q5K, Q3K], layers: 1, ..RandomModel::default() },
        RandomModel { types: vec![Q2K, F16, BF16], layers: 1, ..RandomModel::default() },
        RandomModel { types: vec![Q4_0, Q5_0, Q8_0], layers: 1, ..small.clone() },
        RandomModel { types: vec![F32], ..small },
    ] {
        let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(24));
        let path = write(&model, folder.path());
        let mut file = File::open(&path).unwrap();
        let mut theirs =
            ModelWeights::from_gguf(gguf_file::Content::read(&mut file).unwrap(), &mut file, &Device::Cpu).unwrap();
        let passes = [(0, &tokens[..23]), (23, &tokens[23..])];
        let expected = passes.map(|(at, tokens)| {
            let input = Tensor::new(tokens, &Device::Cpu).unwrap().unsqueeze(0).unwrap();
            theirs.forward(&input, at).unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap()
        });
        for ours in engines(&path) {
            let (mut cache, tolerance) = (
                ours.new_cache(),
                if model.types == [F32] {
                    1e-3
                } else if rounds_weights(&ours) {
                    WEIGHTS_ROUNDED_TOO
                } else {
                    OTHER_ROUNDING
                },
            );
            for ((_, tokens), expected) in passes.iter().zip(&expected) {
                let logits = ours.forward(tokens, &mut cache, 1, &Cancel::default()).unwrap();
                assert_close(&logits[0], expected, tolerance, (ours.backend().name(), &model.types));
            }
        }
    }
}

#[test]
fn any_way_of_appending_gives_the_same_logits() {
    let (folder, tokens) = (tempfile::tempdir().unwrap(), tokens(64));
    for engine in engines(&write(&RandomModel::default(), folder.path())) {
        let mut cache = engine.new_cache();
        let mut run = |from: usize, sizes: &[usize]| {
            assert_eq!(cache.rewind(from), from);
            let pass = |size: &usize| {
                let at = cache.position();
                engine.forward(&tokens[at..at + size], &mut cache, 1, &Cancel::default()).unwrap().remove(0)
            };
            let logits = sizes.iter().map(pass).collect::<Vec<_>>().pop().unwrap();
            // Something else takes the place of the tail, for the next run to roll back.
            cache.rewind(30);
            engine.forward(&[7; 9], &mut cache, 0, &Cancel::default()).unwrap();
            logits
        };
        let (whole, stepwise) = (run(0, &[64]), run(0, &[1; 64]));
        assert_close(&run(0, &[20, 1, 8, 16, 19]), &stepwise, SAME_ROUNDING, engine.backend().name());
        let tolerance = if rounds_weights(&engine) { OTHER_ROUNDING } else { SAME_ROUNDING };
        for (from, sizes) in [(0, &[23, 1, 40][..]), (0, &[1; 64]), (30, &[3, 31])] {
            assert_close(&run(from, sizes), &whole, tolerance, (engine.backend().name(), from, sizes.len()));
        }
    }
}

fn tiny() -> RandomModel {
    let (heads, types) = (Heads { query: 1, kv: 1, size: 32 }, vec![GgmlDType::Q8_0]);
    RandomModel { width: 32, hidden: 32, heads, types, ..RandomModel::default() }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension() != Some("lock".as_ref())).collect()
}

#[test]
fn cold_warm_and_repaired_runs_agree_and_count_the_cache_apart() {
    let folder = tempfile::tempdir().unwrap();
    let (path, cache) = (write(&tiny(), folder.path()), folder.path().join("cache"));
    let run = |cache: Option<&Path>, system: &str| {
        let model =
            Model::load(&path, &ModelOptions { cache: cache.map(PathBuf::from), ..ModelOptions::default() }).unwrap();
        let options = Options { max_tokens: 8, system: Some(system.into()), ..Options::default() };
        let mut agent = Agent::new(&model, Toolbox::default(), options).unwrap();
        (ask(&mut agent, "Hello?").0.usage, agent.tokens().to_vec())
    };
    let unstored = run(None, "a");
    assert_eq!(files(folder.path()), [path.as_path()], "nothing is written unasked");
    let [cold, warm, again] = [(); 3].map(|()| run(Some(&cache), "a"));
    assert!(cold == unstored && warm == again && warm.1 == cold.1);
    assert!(cold.0.cached_tokens == 0 && warm.0.cached_tokens > 30);
    assert_eq!(cold.0.evaluated_tokens, warm.0.evaluated_tokens + warm.0.cached_tokens);
    // The user's own words are no part of what is saved.
    assert_eq!(run(Some(&cache), "b").0.cached_tokens, warm.0.cached_tokens);
    let mut saved =
        Vec::from_iter(files(&cache.join("prefixes")).iter().map(|file| file.extension().unwrap().to_owned()));
    saved.sort();
    assert_eq!(saved, ["kv", "seal"]);
    for file in [files(&cache.join("packed")), files(&cache.join("prefixes"))].concat() {
        if file.extension() != Some("json".as_ref()) {
            std::fs::write(&file, vec![0x55; file.metadata().unwrap().len() as usize]).unwrap();
        }
    }
    assert_eq!(run(Some(&cache), "a"), cold);
    assert_eq!(run(Some(&path.join("not-a-folder")), "a"), cold);
    write(&RandomModel { seed: 2, ..tiny() }, folder.path());
    assert_eq!(run(Some(&cache), "a"), run(None, "a"));
}

#[test]
fn drafts_and_threads_leave_the_output_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let model = Model::load(write(&tiny(), folder.path()), &ModelOptions::default()).unwrap();
    let run = |drafts, temperature| {
        let sampling = Sampling { temperature, seed: 5, ..Sampling::default() };
        let options = Options { max_tokens: 40, drafts, sampling, ..Options::default() };
        let mut agent = Agent::new(&model, Toolbox::default(), options).unwrap();
        (ask(&mut agent, "Hello?").0.usage.forward_passes, agent.tokens().to_vec())
    };
    for temperature in [0.0, 0.1] {
        let [drafted, plain] = std::thread::scope(|scope| {
            [true, false]
                .map(|drafts| scope.spawn(move || run(drafts, temperature)))
                .map(|thread| thread.join().unwrap())
        });
        assert_eq!(drafted.1, plain.1);
        assert!(temperature > 0.0 || drafted.0 < plain.0, "a greedy random model repeats itself, so drafts hold");
    }
}
