//! Compiles ruki's CUDA kernels, for the feature `cuda`.

fn main() {
    println!("cargo::rerun-if-changed=src/kernels/cuda");
    #[cfg(feature = "cuda")]
    cudaforge::KernelBuilder::new()
        .source_dir("src/kernels/cuda")
        .watch(["src/kernels/cuda/product.cuh", "src/kernels/cuda/warp.cuh"])
        .compute_cap(80)
        .args(["-std=c++17", "-O3"])
        .build_ptx()
        .expect("nvcc compiles the kernels");
}
