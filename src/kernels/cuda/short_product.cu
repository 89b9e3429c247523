// Q4_K and Q6_K matrices times a few tokens, with the norm before and the activation or residual after.
// Each block rounds the whole input to bytes for itself, which costs less than another launch.

#include "product.cuh"

constexpr int WARPS = 16, CACHE_LINE = 128;

// The input in shared memory: each group's bytes, and its scale and sum.
struct Rounded {
    int4 *bytes;
    float2 *scales;
    int groups;

    // Spreads the groups that eight lanes read at once over all banks.
    __device__ int place(int token, int group) const { return token * groups + (group ^ (group & 8 ? 6 : 0)); }
};

// Rounds one token times the norm's weights, and returns this warp's share of the token's squares.
__device__ float round_token(const Product &p, int token, const Rounded &rounded) {
    float squares = 0;
#pragma unroll 4
    for (int at = threadIdx.x; at < p.columns / 4; at += WARPS * LANES) {
        float4 x = __ldg(reinterpret_cast<const float4 *>(p.x + token * p.columns) + at);
        squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
        if (p.norm) {
            const float4 weight = __ldg(reinterpret_cast<const float4 *>(p.norm) + at);
            x = {x.x * weight.x, x.y * weight.y, x.z * weight.z, x.w * weight.w};
        }
        const float scale = max_over<4>(fmaxf(fmaxf(fabsf(x.x), fabsf(x.y)), fmaxf(fabsf(x.z), fabsf(x.w)))) / 127;
        const float inverse = scale > 1e-30f ? __fdividef(1, scale) : 0;
        const auto byte = [&](float value) { return static_cast<signed char>(__float2int_rn(value * inverse)); };
        const char4 bytes = {byte(x.x), byte(x.y), byte(x.z), byte(x.w)};
        const int sum = sum_over<4>(bytes.x + bytes.y + bytes.z + bytes.w), place = rounded.place(token, at / 4);
        reinterpret_cast<char4 *>(rounded.bytes + place)[at % 4] = bytes;
        if (at % 4 == 0) rounded.scales[place] = {scale, scale * sum};
    }
    return sum_over<LANES>(squares);
}

// Asks for the weights of an output ahead of their use.
__device__ void prefetch(const Product &p, int output) {
    if (output >= p.width) return;
    for (int part = 0; part < (p.gate == UNGATED ? 1 : 2); part++) {
        const Matrix row = row_at(p, output + part * p.width);
        const int bytes = p.columns / BLOCK * row.block_bytes;
        for (int at = threadIdx.x % LANES * CACHE_LINE; at < bytes; at += LANES * CACHE_LINE) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(row.blocks + at));
        }
    }
}

// A row times each token. Lane `n` returns the product of token `n`.
template <int TOKENS, int BLOCK_BYTES> __device__ float dot(const Product &p, const uint8_t *row, const Rounded &x) {
    const int lane = threadIdx.x % LANES;
    float sums[TOKENS] = {};
#pragma unroll 2
    for (int block = lane / BLOCK_LANES; block < p.columns / BLOCK; block += LANES / BLOCK_LANES) {
        Weights groups[2];
        (BLOCK_BYTES == Q4K_BYTES ? unpack_q4k : unpack_q6k)(row + block * BLOCK_BYTES, lane % BLOCK_LANES, groups);
#pragma unroll
        for (int token = 0; token < TOKENS; token++) {
            if (token > 0 && token >= p.tokens) break;
            for (const Weights &weights : groups) {
                const int place = x.place(token, block * (BLOCK / GROUP) + weights.group);
                const int4 packed = x.bytes[place];
                const int words[4] = {packed.x, packed.y, packed.z, packed.w};
                int whole = 0;
                for (int at = 0; at < 4; at++) whole = __dp4a(int(weights.bytes[at]), words[at], whole);
                const float2 scales = x.scales[place];
                sums[token] += weights.scale * scales.x * whole - weights.offset * scales.y;
            }
        }
    }
    float own = 0;
#pragma unroll
    for (int token = 0; token < TOKENS; token++) {
        const float sum = sum_over<LANES>(sums[token]);
        if (lane == token) own = sum;
    }
    return own;
}

template <int TOKENS> __device__ void multiply(const Product &p) {
    extern __shared__ int4 room[];
    __shared__ float squares[TOKENS][WARPS];
    const int warp = threadIdx.x / LANES, lane = threadIdx.x % LANES, groups = p.columns / GROUP;
    const int first = blockIdx.x * WARPS + warp, stride = gridDim.x * WARPS;
    prefetch(p, first);
    const Rounded x = {room, reinterpret_cast<float2 *>(room + p.tokens * groups), groups};
    for (int token = 0; token < p.tokens; token++) {
        const float share = round_token(p, token, x);
        if (lane == 0) squares[token][warp] = share;
    }
    __syncthreads();
    // Rounding does not depend on a token's length, so the norm can divide the products instead.
    float factor = 1;
    if (p.norm && lane < p.tokens) {
        float sum = 0;
        for (const float share : squares[lane]) sum += share;
        factor = rsqrtf(sum / p.columns + p.epsilon);
    }
    const auto product = [&](int index) {
        const Matrix row = row_at(p, index);
        return factor * (row.block_bytes == Q4K_BYTES ? dot<TOKENS, Q4K_BYTES>(p, row.blocks, x)
                                                      : dot<TOKENS, Q6K_BYTES>(p, row.blocks, x));
    };
    for (int output = first; output < p.width; output += stride) {
        prefetch(p, output + stride);
        const float residual = p.residual && lane < p.tokens ? p.residual[lane * p.residual_stride + output] : 0;
        float value = product(output);
        if (p.gate != UNGATED) value = activate(p.gate, value) * product(output + p.width);
        if (lane < p.tokens) p.out[lane * p.width + output] = value + residual;
    }
}

#define MULTIPLY(TOKENS)                                                                                               \
    extern "C" __global__ __launch_bounds__(WARPS *LANES,                                                              \
                                            2) void multiply_##TOKENS(const __grid_constant__ Product p) {             \
        multiply<TOKENS>(p);                                                                                           \
    }

MULTIPLY(1)
MULTIPLY(8)
