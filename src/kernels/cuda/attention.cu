// Attention over the half-precision cache, with the heads' norm and rotation. No score reaches memory.
// The registers of a matrix product are laid out as in the PTX manual's "mma.m16n8k16".

#include <cstdint>
#include <cuda_fp16.h>

#include "warp.cuh"

// A block takes a tile of queries that share a head of keys. Its warps take tiles of keys in turn.
constexpr int WARPS = 4, TILE = 16;
// Below any score, and finite, so that a warp that sees no key computes no NaN.
constexpr float LOWEST = -1e30f;

// It has a twin in attention.rs.
struct Attention {
    const float *qkv, *cosines, *sines, *norm;
    __half *keys, *values;
    // For each share of the keys, its output and the logarithm of its sum of weights.
    float *out, *log_sums;
    int query_heads, kv_heads, size, capacity;
    int start, tokens, wanted, window, pairs, is_halves;
    float epsilon;
};

__device__ const float *head_of(const Attention &a, int token, int head) {
    return a.qkv + (size_t(token) * (a.query_heads + 2 * a.kv_heads) + head) * a.size;
}

// A warp writes one head to `out`: normed, rotated and scaled.
__device__ void turn(const Attention &a, int token, int head, float scale, __half *out) {
    const float *x = head_of(a, token, head);
    const int lane = threadIdx.x % LANES;
    if (a.norm) {
        float squares = 0;
        for (int at = lane; at < a.size; at += LANES) squares += x[at] * x[at];
        scale *= rsqrtf(sum_over<LANES>(squares) / a.size + a.epsilon);
    }
    const auto scaled = [&](int at) { return x[at] * scale * (a.norm ? a.norm[at] : 1); };
    for (int pair = lane; pair < a.size / 2; pair += LANES) {
        const bool is_turned = pair < a.pairs, is_apart = is_turned && a.is_halves;
        const int first = is_apart ? pair : 2 * pair, second = first + (is_apart ? a.pairs : 1);
        const float cosine = is_turned ? a.cosines[token * a.pairs + pair] : 1;
        const float sine = is_turned ? a.sines[token * a.pairs + pair] : 0;
        const float u = scaled(first), v = scaled(second);
        out[first] = u * cosine - v * sine;
        out[second] = u * sine + v * cosine;
    }
}

// A block of two warps for each token and head: one for the key, one for the value.
extern "C" __global__ void store(const __grid_constant__ Attention a) {
    const int token = blockIdx.x, head = blockIdx.y;
    const size_t place = (size_t(head) * a.capacity + a.start + token) * a.size;
    if (threadIdx.x < LANES) return turn(a, token, a.query_heads + head, 1, a.keys + place);
    const float *value = head_of(a, token, a.query_heads + a.kv_heads + head);
    for (int at = threadIdx.x - LANES; at < a.size; at += LANES) a.values[place + at] = value[at];
}

__device__ void add_product(float (&sums)[4], uint4 left, uint32_t early, uint32_t late) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(early), "r"(late));
}

__device__ uint32_t halves(float first, float second) {
    const __half2 pair = __floats2half2_rn(first, second);
    return *reinterpret_cast<const uint32_t *>(&pair);
}

__device__ uint4 eight(const __half *first) { return *reinterpret_cast<const uint4 *>(first); }

// One of the eight halves of `first`, beside its like in `second`.
__device__ uint32_t column(uint4 first, uint4 second, int at) {
    const auto word = [&](uint4 row) { return at < 2 ? row.x : at < 4 ? row.y : at < 6 ? row.z : row.w; };
    return __byte_perm(word(first), word(second), at % 2 ? 0x7632 : 0x5410);
}

// A lane's part of a running softmax. It has rows `quad` and `quad + 8` of the tile, with three other lanes.
// The order of dimensions in a product is free, so each lane takes those that it can load at once.
template <int SIZE> struct Running {
    // With this padding, the lanes that read queries together meet different banks.
    using Queries = __half[TILE][SIZE + 32];

    const int quad = threadIdx.x % LANES / 4, member = threadIdx.x % 4;
    float highest[2] = {LOWEST, LOWEST}, total[2] = {}, out[SIZE / 8][4] = {};

    // Takes in the tile of keys from `base` on. `last` is the last that is stored, and `own` each row's position.
    __device__ void add(const Queries &queries, const __half *keys, const __half *values, int base, int last,
                        const int (&own)[2], int window) {
        const auto start_of = [&](int key) { return size_t(min(base + key, last)) * SIZE; };
        float scores[2][4] = {};
#pragma unroll
        for (int run = 0; run < SIZE; run += 32) {
            const int at = run + 8 * member;
            const uint4 upper = eight(&queries[quad][at]), lower = eight(&queries[quad + 8][at]);
            for (int side = 0; side < 2; side++) {
                const uint4 key = eight(keys + start_of(8 * side + quad) + at);
                add_product(scores[side], {upper.x, lower.x, upper.y, lower.y}, key.x, key.y);
                add_product(scores[side], {upper.z, lower.z, upper.w, lower.w}, key.z, key.w);
            }
        }
        const auto key_of = [&](int at) { return at / 2 * 8 + 2 * member + at % 2; };
        float weights[2][4];
#pragma unroll
        for (int row = 0; row < 2; row++) {
            float peak = highest[row];
            for (int at = 0; at < 4; at++) {
                const int distance = own[row] - base - key_of(at);
                weights[row][at] = distance >= 0 && distance < window ? scores[at / 2][2 * row + at % 2] : -INFINITY;
                peak = fmaxf(peak, weights[row][at]);
            }
            peak = max_over<4>(peak);
            rescale(row, __expf(highest[row] - peak));
            highest[row] = peak;
            for (float &weight : weights[row]) total[row] += weight = __expf(weight - peak);
        }
        const uint4 left = {halves(weights[0][0], weights[0][1]), halves(weights[1][0], weights[1][1]),
                            halves(weights[0][2], weights[0][3]), halves(weights[1][2], weights[1][3])};
#pragma unroll
        for (int run = 0; run < SIZE; run += 64) {
            uint4 rows[4];
            for (int at = 0; at < 4; at++) rows[at] = eight(values + start_of(key_of(at)) + run + 8 * quad);
#pragma unroll
            for (int at = 0; at < 8; at++) {
                add_product(out[run / 8 + at], left, column(rows[0], rows[1], at), column(rows[2], rows[3], at));
            }
        }
    }

    __device__ void rescale(int row, float factor) {
        total[row] *= factor;
#pragma unroll
        for (auto &sums : out) sums[2 * row] *= factor, sums[2 * row + 1] *= factor;
    }

    __device__ void add_to(float (&sums)[TILE][SIZE + 1], bool is_first) const {
#pragma unroll
        for (int part = 0; part < SIZE / 8; part++) {
            for (int at = 0; at < 4; at++) {
                float &sum = sums[quad + at / 2 * 8][part / 8 * 64 + (2 * member + at % 2) * 8 + part % 8];
                sum = (is_first ? 0 : sum) + out[part][at];
            }
        }
    }
};

// The logarithm of the sum of the exponentials of `count` values, `stride` apart.
__device__ float log_sum(const float *values, int count, int stride) {
    float peak = LOWEST, sum = 0;
    for (int at = 0; at < count; at++) peak = fmaxf(peak, values[at * stride]);
    for (int at = 0; at < count; at++) sum += __expf(values[at * stride] - peak);
    return sum > 0 ? peak + __logf(sum) : LOWEST;
}

// The grid is tiles of queries, heads of keys, and shares of the keys.
template <int SIZE> __device__ void attend(const Attention &a) {
    __shared__ __align__(16) typename Running<SIZE>::Queries queries;
    __shared__ float sums[TILE][SIZE + 1], log_sums[TILE][WARPS];
    const int warp = threadIdx.x / LANES, lane = threadIdx.x % LANES, group = a.query_heads / a.kv_heads;
    const int first = blockIdx.x * TILE, rows = min(TILE, a.wanted * group - first), skipped = a.tokens - a.wanted;
    const auto token_of = [&](int row) { return skipped + (first + min(row, rows - 1)) / group; };
    const auto query_of = [&](int row) { return blockIdx.y * group + (first + row) % group; };
    for (int row = warp; row < TILE; row += WARPS) {
        if (row < rows) turn(a, token_of(row), query_of(row), rsqrtf(SIZE), queries[row]);
        for (int at = lane; row >= rows && at < SIZE; at += LANES) queries[row][at] = 0;
    }
    __syncthreads();

    Running<SIZE> running;
    const int own[2] = {a.start + token_of(running.quad), a.start + token_of(running.quad + 8)};
    const int begin = max(0, a.start + token_of(0) + 1 - a.window), last = a.start + token_of(TILE);
    const size_t head = size_t(blockIdx.y) * a.capacity * SIZE;
    for (int base = begin + (blockIdx.z * WARPS + warp) * TILE; base <= last; base += gridDim.z * WARPS * TILE) {
        running.add(queries, a.keys + head, a.values + head, base, last, own, a.window);
    }

    for (int row = 0; row < 2; row++) {
        const float total = sum_over<4>(running.total[row]);
        if (running.member == 0) log_sums[running.quad + 8 * row][warp] = running.highest[row] + __logf(total);
    }
    __syncthreads();
#pragma unroll
    for (int row = 0; row < 2; row++) {
        running.rescale(row, __expf(running.highest[row] - log_sum(log_sums[running.quad + 8 * row], WARPS, 1)));
    }
    // In turns, since atomic additions would round differently from run to run.
    for (int adding = 0; adding < WARPS; adding++) {
        if (warp == adding) running.add_to(sums, warp == 0);
        __syncthreads();
    }
    for (int row = warp; row < rows; row += WARPS) {
        const size_t place = (size_t(blockIdx.z) * a.wanted + token_of(row) - skipped) * a.query_heads + query_of(row);
        for (int at = lane; at < SIZE; at += LANES) a.out[place * SIZE + at] = sums[row][at];
        if (a.log_sums && lane == 0) a.log_sums[place] = log_sum(log_sums[row], WARPS, 1);
    }
}

#define ATTEND(SIZE)                                                                                                   \
    extern "C" __global__ __launch_bounds__(WARPS *LANES) void attend_##SIZE(const __grid_constant__ Attention a) {    \
        attend<SIZE>(a);                                                                                               \
    }

ATTEND(64)
ATTEND(128)
ATTEND(256)

// It has a twin in attention.rs.
struct Shares {
    float *out;
    const float *log_sums;
    size_t count;
};

// Weighs the shares' outputs into the first's. A block for each query, and a thread for each dimension.
extern "C" __global__ void merge(const __grid_constant__ Shares shares) {
    const float *log_sums = shares.log_sums + blockIdx.x, whole = log_sum(log_sums, shares.count, gridDim.x);
    float *out = shares.out + blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
#pragma unroll 8
    for (size_t share = 0; share < shares.count; share++) {
        sum += __expf(log_sums[share * gridDim.x] - whole) * out[share * gridDim.x * blockDim.x];
    }
    *out = sum;
}
