//! Each architecture and vocabulary, against other implementations.

use std::path::PathBuf;

use ruki::Cancel;
use ruki::model::Transformer;
use ruki::model::random::RandomModel;
use ruki::tokenizer::Tokenizer;
use ruki::weights::Gguf;
use serde::Deserialize;

use crate::forward::engines;

/// Of the logits' length, with float weights. What is left is the cache's half precision.
pub const FLOATS: f32 = 0.002;

/// The logits after every token, by three ways of getting there.
pub fn ways(engine: &Transformer, tokens: &[u32]) -> impl Iterator<Item = Vec<Vec<f32>>> {
    let run = |(sizes, detour): (&[usize], usize)| {
        let mut sizes = sizes.iter().copied().cycle();
        let (mut cache, mut rows, cancel) = (engine.new_cache(), Vec::new(), Cancel::default());
        while let Some(size) = sizes.next().map(|size| size.min(tokens.len() - rows.len())).filter(|size| *size > 0) {
            let reached = cache.rewind(rows.len());
            rows.extend(engine.forward(&tokens[reached..rows.len() + size], &mut cache, size, &cancel).unwrap());
            // Wrong tokens for the next pass to roll back: a fork's, which must not show, and its own.
            for wrong in [&mut cache.fork(rows.len() - 1), &mut cache].into_iter().filter(|_| detour > 0) {
                engine.forward(&vec![7; detour * size], wrong, 0, &cancel).unwrap();
            }
        }
        rows
    };
    [(&[usize::MAX][..], 0), (&[1], 0), (&[23, 1, 40, 3, 9], 2)].into_iter().map(run)
}

/// How far two sets of logits are apart, as a share of their length. A constant in a row does not count.
pub fn distance(actual: &[Vec<f32>], expected: &[Vec<f32>]) -> f32 {
    let centred = |rows: &[Vec<f32>]| {
        let mean = |row: &[f32]| row.iter().sum::<f32>() / row.len() as f32;
        Vec::from_iter(rows.iter().flat_map(|row| row.iter().zip(std::iter::repeat(mean(row))).map(|(a, b)| a - b)))
    };
    let (actual, expected) = (centred(actual), centred(expected));
    assert_eq!(actual.len(), expected.len());
    let error: f32 = actual.iter().zip(&expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|value| value * value).sum::<f32>()).sqrt()
}

#[derive(Deserialize)]
struct Reference {
    file: String,
    variant: String,
    peer: String,
    tokens: Vec<u32>,
    logits: Vec<Vec<f32>>,
    /// llama.cpp's logits from a quantized file, which show what rounding does to this model.
    rounded: Option<Vec<Vec<f32>>>,
}

#[test]
#[ignore = "needs RUKI_REFERENCES, from tests/peers/references.py"]
fn logits_agree_with_transformers_and_llama_cpp() {
    let folder = PathBuf::from(std::env::var("RUKI_REFERENCES").unwrap());
    let cases: Vec<Reference> = serde_json::from_slice(&std::fs::read(folder.join("models.json")).unwrap()).unwrap();
    assert!(RandomModel::architectures().all(|name| cases.iter().any(|case| case.file.starts_with(name))));
    for Reference { file, variant, peer, tokens, logits, rounded } in cases {
        let engine = engines(&folder.join(&file)).remove(0);
        let ways = ways(&engine, &tokens).take(if ["F32", "Q8_0"].contains(&variant.as_str()) { 3 } else { 1 });
        let distances: Vec<_> = ways.map(|ours| distance(&ours, &logits)).collect();
        // The reference has the weights before they were rounded.
        let expected = match variant.as_str() {
            "F16" => 0.0..2.0 * FLOATS,
            "BF16" => 0.0..0.03,
            "Q8_0" => 0.0..2.0 * distance(&rounded.unwrap(), &logits),
            "wrong-rope" => 2.0 * FLOATS..f32::MAX,
            _ => 0.0..FLOATS,
        };
        println!("{file} against {peer}: {distances:?} in {expected:?}");
        assert!(distances.iter().all(|distance| expected.contains(distance)), "{file} against {peer}");
    }
}

#[test]
#[ignore = "needs RUKI_VOCABULARIES: GGUF files with llama.cpp's .inp and .out cases"]
fn public_vocabularies_give_the_expected_ids_or_are_refused_by_name() {
    let files =
        std::fs::read_dir(std::env::var("RUKI_VOCABULARIES").unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let mut accepted = 0;
    for path in files.filter(|path| path.extension() == Some("gguf".as_ref())) {
        let tokenizer = match Tokenizer::from_gguf(&Gguf::open(&path).unwrap()) {
            Ok(tokenizer) => tokenizer,
            Err(error) => {
                assert!(error.to_string().contains(": the tokenizer "), "{error}");
                continue;
            }
        };
        let [texts, ids] =
            ["gguf.inp", "gguf.out"].map(|end| std::fs::read_to_string(path.with_extension(end)).unwrap());
        assert!(ids.lines().count() >= 46);
        for (text, ids) in texts.split("\n__ggml_vocab_test__\n").zip(ids.lines()) {
            let expected: Vec<u32> = ids.split_whitespace().map(|id| id.parse().unwrap()).collect();
            assert_eq!(tokenizer.encode_prompt(text, true).unwrap(), expected, "{path:?} {text:?}");
            assert_eq!(tokenizer.decode(&tokenizer.encode(text).unwrap()), text, "{path:?}");
        }
        accepted += 1;
    }
    assert!(accepted >= 6, "{accepted}");
}
