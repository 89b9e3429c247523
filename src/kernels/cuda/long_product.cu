// What comes before and after cuBLAS in a product of many tokens. It multiplies bfloat16, which unlike half
// precision holds the largest activations.

#include <cuda_bf16.h>

#include "product.cuh"

// It has a twin in long_product.rs.
struct LongProduct {
    Product product;
    // The tokens, and then the rows of weights.
    __nv_bfloat162 *operands;
    const float *sums;
    size_t rows;
};

__device__ void write_token(const Product &p, int token, __nv_bfloat162 *out) {
    const float2 *x = reinterpret_cast<const float2 *>(p.x + size_t(token) * p.columns);
    const int lane = threadIdx.x % LANES;
    float factor = 1;
    if (p.norm) {
        float squares = 0;
#pragma unroll 8
        for (int at = lane; at < p.columns / 2; at += LANES) squares += x[at].x * x[at].x + x[at].y * x[at].y;
        factor = rsqrtf(sum_over<LANES>(squares) / p.columns + p.epsilon);
    }
    for (int block = 0; block < p.columns; block += BLOCK) {
#pragma unroll
        for (int step = 0; step < BLOCK / 2; step += LANES) {
            const int at = block / 2 + step + lane;
            const float2 weight = p.norm ? __ldg(reinterpret_cast<const float2 *>(p.norm) + at) : float2{1, 1};
            const float2 value = __ldg(x + at);
            out[at] = __floats2bfloat162_rn(value.x * factor * weight.x, value.y * factor * weight.y);
        }
    }
}

template <int BLOCK_BYTES> __device__ void write_row(const Product &p, const uint8_t *row, __nv_bfloat162 *out) {
    const int lane = threadIdx.x % LANES;
#pragma unroll 2
    for (int block = lane / BLOCK_LANES; block < p.columns / BLOCK; block += LANES / BLOCK_LANES) {
        Weights groups[2];
        (BLOCK_BYTES == Q4K_BYTES ? unpack_q4k : unpack_q6k)(row + block * BLOCK_BYTES, lane % BLOCK_LANES, groups);
        for (const Weights &weights : groups) {
            const auto one = [&](int at) {
                return weights.scale * (weights.bytes[at / 4] >> at % 4 * 8 & 0xff) - weights.offset;
            };
            const auto two = [&](int at) {
                const __nv_bfloat162 pair = __floats2bfloat162_rn(one(at), one(at + 1));
                return *reinterpret_cast<const uint32_t *>(&pair);
            };
            uint4 *group = reinterpret_cast<uint4 *>(out + (block * BLOCK + weights.group * GROUP) / 2);
            group[0] = {two(0), two(2), two(4), two(6)};
            group[1] = {two(8), two(10), two(12), two(14)};
        }
    }
}

// A warp for each token, and for each row of weights.
extern "C" __global__ void prepare(const __grid_constant__ LongProduct job) {
    const Product &p = job.product;
    const size_t index = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / LANES;
    if (index >= p.tokens + job.rows) return;
    __nv_bfloat162 *out = job.operands + index * p.columns / 2;
    if (index < p.tokens) return write_token(p, index, out);
    const Matrix row = row_at(p, index - p.tokens);
    if (row.block_bytes == Q4K_BYTES) return write_row<Q4K_BYTES>(p, row.blocks, out);
    write_row<Q6K_BYTES>(p, row.blocks, out);
}

// The grid is tokens, and runs of outputs.
extern "C" __global__ void finish(const __grid_constant__ LongProduct job) {
    const Product &p = job.product;
    const size_t token = blockIdx.x;
    const float *sums = job.sums + token * job.rows;
#pragma unroll 4
    for (int output = blockIdx.y * blockDim.x + threadIdx.x; output < p.width; output += gridDim.y * blockDim.x) {
        float value = __ldg(sums + output);
        if (p.gate != UNGATED) value = activate(p.gate, value) * __ldg(sums + p.width + output);
        if (p.residual) value += __ldg(p.residual + token * p.residual_stride + output);
        p.out[token * p.width + output] = value;
    }
}
