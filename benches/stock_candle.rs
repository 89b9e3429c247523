//! candle-transformers' own quantized model, timed as `ruki bench` times ruki's:
//! `RUKI_MODEL=FILE RUKI_DEVICE=cuda cargo bench --features cuda --bench stock_candle`

use std::error::Error;
use std::time::Instant;

use candle_core::quantized::gguf_file::Content;
use candle_core::{Device, Tensor};
use candle_transformers::models::{quantized_llama, quantized_qwen3};

const PROMPTS: [usize; 2] = [512, 4096];
const DECODED: usize = 32;
const RUNS: usize = 3;

type Forward = Box<dyn FnMut(&Tensor, usize) -> candle_core::Result<Tensor>>;

fn load(path: &str, device: &Device) -> Result<Forward, Box<dyn Error>> {
    let mut file = std::fs::File::open(path)?;
    let content = Content::read(&mut file)?;
    if content.metadata["general.architecture"].to_string()? == "qwen3" {
        let mut model = quantized_qwen3::ModelWeights::from_gguf(content, &mut file, device)?;
        return Ok(Box::new(move |tokens, position| {
            if position == 0 {
                model.clear_kv_cache();
            }
            model.forward(tokens, position)
        }));
    }
    let mut model = quantized_llama::ModelWeights::from_gguf(content, &mut file, device)?;
    Ok(Box::new(move |tokens, position| model.forward(tokens, position)))
}

fn main() -> Result<(), Box<dyn Error>> {
    let Ok(path) = std::env::var("RUKI_MODEL") else {
        println!("Skipped: RUKI_MODEL names no GGUF file.");
        return Ok(());
    };
    let device = match std::env::var("RUKI_DEVICE").as_deref() {
        Ok("cuda") => Device::new_cuda(0)?,
        Ok("metal") => Device::new_metal(0)?,
        _ => Device::Cpu,
    };
    let mut forward = load(&path, &device)?;
    for (count, per_pass) in PROMPTS.map(|prompt| (prompt, prompt)).into_iter().chain([(DECODED, 1)]) {
        let mut rates = Vec::new();
        for _ in 0..=RUNS {
            let start = Instant::now();
            for position in (0..count).step_by(per_pass) {
                let tokens = Tensor::arange(100 + position as u32, (100 + position + per_pass) as u32, &device)?;
                forward(&tokens.unsqueeze(0)?, position)?.to_device(&Device::Cpu)?;
            }
            rates.push(count as f64 / start.elapsed().as_secs_f64());
        }
        let timed = &mut rates[1..];
        timed.sort_by(f64::total_cmp);
        println!("{count} tokens, {per_pass} a pass: {:.1} tokens/s", timed[RUNS / 2]);
    }
    Ok(())
}
