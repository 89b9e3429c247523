//! Quantizes a safetensors folder to a standard Q4_K_M file, a few rows at a time.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use candle_core::quantized::{GgmlDType, QStorage, QTensor, gguf_file};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};

use super::safetensors_folder::{Config, Folder, files_in};
use crate::kernels::Pool;
use crate::store::{self, Claim, Stamp};
use crate::{Error, Progress, Result};

const TASK_ROWS: usize = 32;

/// A layer's tensors: their names in transformers and in GGUF.
const LAYER_TENSORS: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

struct Step {
    source: String,
    target: String,
    /// Q6_K in place of Q4_K.
    more_bits: bool,
    /// For a matrix whose rows are rotated, the number of its heads.
    rotary_heads: Option<u32>,
}

/// The tensors to write. Which of them get more bits is what makes a file Q4_K_M.
fn plan(config: &Config, has_output: bool) -> Vec<Step> {
    let step = |source: &str, target: &str, more_bits| Step {
        source: format!("{source}.weight"),
        target: format!("{target}.weight"),
        more_bits,
        rotary_heads: None,
    };
    let mut steps = vec![step("model.embed_tokens", "token_embd", !has_output)];
    let layers = config.num_hidden_layers;
    for layer in 0..layers {
        let sensitive = layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
        steps.extend(LAYER_TENSORS.map(|(source, target)| Step {
            rotary_heads: match target {
                "attn_q" => Some(config.num_attention_heads),
                "attn_k" => Some(config.kv_heads()),
                _ => None,
            },
            ..step(
                &format!("model.layers.{layer}.{source}"),
                &format!("blk.{layer}.{target}"),
                sensitive && matches!(target, "attn_v" | "ffn_down"),
            )
        }));
    }
    steps.push(step("model.norm", "output_norm", false));
    steps.extend(has_output.then(|| step("lm_head", "output", true)));
    steps
}

fn choose_type(shape: &[usize], more_bits: bool) -> GgmlDType {
    match (shape, more_bits) {
        ([_, columns], false) if columns % 256 == 0 => GgmlDType::Q4K,
        ([_, columns], true) if columns % 256 == 0 => GgmlDType::Q6K,
        ([_, columns], false) if columns % 32 == 0 => GgmlDType::Q5_0,
        ([_, columns], true) if columns % 32 == 0 => GgmlDType::Q8_0,
        _ => GgmlDType::F32,
    }
}

fn quantize(weights: &MmapedSafetensors, step: &Step, pool: &Pool) -> candle_core::Result<QTensor> {
    let view = weights.get(&step.source)?;
    let (shape, source_type) = (view.shape(), DType::try_from(view.dtype())?);
    let (rows, columns) = match *shape {
        [rows, columns] => (rows, columns),
        [columns] => (1, columns),
        _ => (0, 0),
    };
    let head_size = step.rotary_heads.map(|heads| rows / heads.max(1) as usize);
    if rows * columns == 0 || head_size.is_some_and(|size| size == 0 || size % 2 == 1 || rows % size != 0) {
        candle_core::bail!("{} has the wrong shape {shape:?}", step.source);
    }
    // transformers rotates the two halves of a head; GGUF's `llama` rotates neighbouring rows.
    let source_row = |row: usize| head_size.map_or(row, |size| row / size * size + row % 2 * size / 2 + row % size / 2);
    let (dtype, row_bytes) = (choose_type(shape, step.more_bits), columns * source_type.size_in_bytes());
    let quantize_rows = |first: usize| -> candle_core::Result<Vec<u8>> {
        let pieces: Vec<_> = (first..rows.min(first + TASK_ROWS))
            .map(|row| &view.data()[source_row(row) * row_bytes..][..row_bytes])
            .collect();
        let floats = Tensor::from_raw_buffer(&pieces.concat(), source_type, &[pieces.len(), columns], &Device::Cpu)?;
        // candle's weighted quantizer takes five times as long, for no lower perplexity.
        Ok(QTensor::quantize(&floats, dtype)?.data()?.into_owned())
    };
    let mut parts: Vec<_> = (0..rows.div_ceil(TASK_ROWS)).map(|_| Ok(Vec::new())).collect();
    pool.for_each_chunk(&mut parts, 1, |task, part| part[0] = quantize_rows(task * TASK_ROWS));
    let bytes = parts.into_iter().collect::<candle_core::Result<Vec<_>>>()?.concat();
    QTensor::new(QStorage::from_data(Cow::Borrowed(&bytes), &Device::Cpu, dtype)?, shape)
}

/// Writes the model in `folder` to `target`, unless another process has just done so.
pub fn convert(folder: &Path, target: &Path, threads: usize, progress: &Progress) -> Result<()> {
    let source = Folder::open(folder)?;
    let claim = Claim::new(target).map_err(Error::writing(target))?;
    if store::is_undamaged(target) {
        return Ok(());
    }
    let pool = Pool::new(threads).map_err(Error::io("cannot start threads"))?;
    let damaged = |error| Error::model(folder, error);
    // SAFETY: the files are only read, and nothing of ruki's writes to them meanwhile.
    let map = || unsafe { MmapedSafetensors::multi(&source.weight_files) }.map_err(damaged);
    let sizes: std::collections::HashMap<_, _> =
        map()?.tensors().into_iter().map(|(name, view)| (name, view.data().len() as u64)).collect();
    let steps = plan(&source.config, sizes.contains_key("lm_head.weight"));
    if let Some(name) =
        sizes.keys().find(|name| !name.ends_with("inv_freq") && steps.iter().all(|step| step.source != **name))
    {
        return Err(Error::model(folder, format!("cannot convert the tensor {name}; use a GGUF file of this model")));
    }
    let (total, mut done) = (steps.iter().filter_map(|step| sizes.get(&step.source)).sum(), 0);
    let mut tensors = Vec::new();
    for step in &steps {
        // Mapping afresh for each tensor keeps the float model from ever being resident.
        tensors.push((step.target.as_str(), quantize(&map()?, step, &pool).map_err(damaged)?));
        done += sizes[&step.source];
        progress.report("Quantizing to Q4_K_M", done, total);
    }
    let metadata: Vec<_> = source.metadata.iter().map(|(key, value)| (*key, value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor)).collect();
    let written = claim.write_sealed(|file| {
        let mut writer = BufWriter::new(file);
        gguf_file::write(&mut writer, &metadata, &tensors)
            .map_err(|error| io::Error::other(crate::error::first_line(&error)))?;
        writer.flush()
    });
    written.map_err(Error::writing(target))
}

/// The GGUF file for the safetensors in `folder`, made under `cache` when the folder is new or
/// has changed.
pub fn converted_copy(folder: &Path, cache: &Path, threads: usize, progress: &Progress) -> Result<PathBuf> {
    let home = cache.join("converted").join(store::key(folder.canonicalize().map_err(Error::reading(folder))?));
    let stamps: Vec<_> = files_in(folder)?.iter().map(|file| Stamp::of(file).ok()).collect();
    let target = home.join(store::key(stamps)).with_extension("gguf");
    if !store::is_undamaged(&target) {
        convert(folder, &target, threads, progress)?;
        for outdated in files_in(&home)?.iter().filter(|file| file.file_prefix() != target.file_prefix()) {
            // Another process may still be using it.
            let _ = std::fs::remove_file(outdated);
        }
    }
    Ok(target)
}
