// What the lanes of a warp work out together.
#pragma once

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// The sum over each run of `COUNT` lanes, in all of them.
template <int COUNT, typename Number> __device__ Number sum_over(Number value) {
    for (int step = COUNT / 2; step > 0; step /= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

template <int COUNT> __device__ float max_over(float value) {
    for (int step = COUNT / 2; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}
