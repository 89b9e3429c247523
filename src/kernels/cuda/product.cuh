// What a product is given, and how Q4_K and Q6_K weights are read.
#pragma once

#include <cstdint>
#include <cuda_fp16.h>

#include "warp.cuh"

constexpr int MAX_MATRICES = 4;
// Values that share a scale.
constexpr int GROUP = 16;
// Both types keep 256 weights in a block, of which a lane takes two groups.
constexpr int BLOCK = 256, BLOCK_LANES = 8, Q4K_BYTES = 144, Q6K_BYTES = 210;

enum Gate { UNGATED, SILU, GELU };

// This and `Product` have twins in product.rs.
struct Matrix {
    const uint8_t *blocks;
    int rows, block_bytes;
};

struct Product {
    Matrix matrices[MAX_MATRICES];
    const float *x, *norm, *residual;
    float *out;
    int tokens, columns, width, residual_stride;
    Gate gate;
    float epsilon;
};

// A group of weights, each `scale * byte - offset`, and its place in its block.
struct Weights {
    uint32_t bytes[4];
    float scale, offset;
    int group;
};

__device__ void unpack_q4k(const uint8_t *block, int lane, Weights (&out)[2]) {
    const uint4 head = __ldg(reinterpret_cast<const uint4 *>(block));
    const uint4 packed = __ldg(reinterpret_cast<const uint4 *>(block) + 1 + lane);
    const uint32_t words[4] = {packed.x, packed.y, packed.z, packed.w};
    const float2 units = __half22float2(*reinterpret_cast<const __half2 *>(&head.x));
    // The first four scales and minimums have six bits in a byte. The last four borrow its other two.
    const int shift = 8 * (lane & 2);
    const auto six_bits = [&](uint32_t early, uint32_t late) {
        return (lane < 4 ? early & 0x3f3f3f3f : (late & 0x0f0f0f0f) | (early >> 2 & 0x30303030)) >> shift;
    };
    const uint32_t scales = six_bits(head.y, head.w), minimums = six_bits(head.z, head.w >> 4);
    for (int half = 0; half < 2; half++) {
        for (int at = 0; at < 4; at++) out[half].bytes[at] = words[at] >> 4 * half & 0x0f0f0f0f;
        out[half].scale = units.x * (scales >> 8 * half & 0xff);
        out[half].offset = units.y * (minimums >> 8 * half & 0xff);
        out[half].group = lane / 2 * 4 + half * 2 + lane % 2;
    }
}

// Sixteen bytes at an even address. It reads up to four more, which lie in the same block.
__device__ void load_unaligned(const uint8_t *bytes, uint32_t (&out)[4]) {
    const int skew = reinterpret_cast<uintptr_t>(bytes) & 2;
    const uint32_t *words = reinterpret_cast<const uint32_t *>(bytes - skew);
    for (int at = 0; at < 4; at++) out[at] = __funnelshift_r(__ldg(words + at), __ldg(words + at + 1), 8 * skew);
}

__device__ void unpack_q6k(const uint8_t *block, int lane, Weights (&out)[2]) {
    uint32_t low[4], high[4];
    load_unaligned(block + 16 * lane, low);
    load_unaligned(block + 128 + lane / 4 * 32 + lane % 2 * 16, high);
    const float unit = __half2float(__ldg(reinterpret_cast<const __half *>(block + 208)));
    for (int half = 0; half < 2; half++) {
        for (int at = 0; at < 4; at++) {
            const uint32_t top = high[at] >> ((lane & 2) + 4 * half) & 0x03030303;
            out[half].bytes[at] = (low[at] >> 4 * half & 0x0f0f0f0f) | top << 4;
        }
        out[half].group = lane / 4 * 8 + half * 4 + lane % 4;
        out[half].scale = unit * __ldg(reinterpret_cast<const int8_t *>(block + 192 + out[half].group));
        out[half].offset = 32 * out[half].scale;
    }
}

// One row of the matrices, counted through all of them.
__device__ Matrix row_at(const Product &p, int row) {
    int at = 0;
    while (row >= p.matrices[at].rows) row -= p.matrices[at++].rows;
    const int block_bytes = p.matrices[at].block_bytes;
    return {p.matrices[at].blocks + size_t(row) * (p.columns / BLOCK * block_bytes), 1, block_bytes};
}

__device__ float activate(Gate gate, float x) {
    // GELU's tanh approximation is x times the sigmoid of twice the tanh's argument.
    const float argument = gate == SILU ? x : 1.5957691f * x * (1 + 0.044715f * x * x);
    return x / (1 + __expf(-argument));
}
