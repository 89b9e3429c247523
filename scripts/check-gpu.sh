#!/usr/bin/env bash
# The checks and timings that need a GPU: scripts/check-gpu.sh cuda|metal MODEL.gguf...
# With `cpu` it runs the same steps on candle's CPU operations, which tries the script itself.
set -euo pipefail
device=${1:?name a device: cuda, metal or cpu}
: "${2:?name at least one GGUF file}"
manifest=$(dirname "$0")/../Cargo.toml
build=(--release --manifest-path "$manifest" --features "${device/cpu/default}")
tests=(test "${build[@]}" --test library)

step() { printf '\n== %s\n' "$1"; }

step "Every architecture against the CPU"
cargo "${tests[@]}" -- "on_$device" --include-ignored --skip full_size

if [[ $device == cuda ]]; then
  step "The same under compute-sanitizer"
  cargo --config 'target."cfg(unix)".runner = "compute-sanitizer --error-exitcode 1"' "${tests[@]}" -- on_cuda --ignored --skip full_size
fi

for model in "${@:2}"; do
  RUKI_MODEL=$(realpath "$model")
  export RUKI_MODEL RUKI_DEVICE=$device
  step "$model: greedy tokens against the CPU"
  cargo "${tests[@]}" -- "greedy_tokens_of_the_cpu::on_$device" --ignored
  step "$model: ruki"
  cargo run "${build[@]}" -- bench --model "$model" --device "$device" --prompt 512,4096
  step "$model: candle-transformers"
  cargo bench "${build[@]:1}" --bench stock_candle
  step "$model: llama.cpp"
  if command -v llama-bench >/dev/null; then
    llama-bench --model "$model" --n-prompt 512,4096 --n-gen 32 --flash-attn 0,1
  else
    echo "Skipped: llama-bench is not on the PATH."
  fi
done
