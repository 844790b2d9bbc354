/* Vectors and exp, for the widest unit the compiler was told of. Every width is a multiple of 16
 * floats. */
#pragma once
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

typedef int64_t i64;
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef float quad __attribute__((vector_size(16), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

#define INLINE static inline __attribute__((always_inline))
#define AT(pointer) (*(vec *)(pointer))
#define EACH(i, width) for (i64 i = 0; i < (width); i += LANES)
#define UNROLLED _Pragma("GCC unroll 8")

INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }
INLINE i64 pieces(i64 total, i64 each) { return (total + each - 1) / each; }

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec magnitude(vec x) { return (vec)((ivec)x & 0x7fffffff); }
INLINE vec sign_of(vec x) {
    return choose(x > 0.f, splat(1), choose(x < 0.f, splat(-1), splat(0)));
}

#ifdef __clang__
#define PICK __builtin_shufflevector
#else
typedef int32_t iquad __attribute__((vector_size(16)));
#define PICK(a, b, ...) __builtin_shuffle(a, b, (iquad){__VA_ARGS__})
#endif

INLINE void transpose_quads(quad x[4]) {
    quad a = x[0], b = x[1], c = x[2], d = x[3];
    quad low = PICK(a, b, 0, 4, 1, 5), high = PICK(a, b, 2, 6, 3, 7);
    quad next_low = PICK(c, d, 0, 4, 1, 5), next_high = PICK(c, d, 2, 6, 3, 7);
    x[0] = PICK(low, next_low, 0, 1, 4, 5), x[1] = PICK(low, next_low, 2, 3, 6, 7);
    x[2] = PICK(high, next_high, 0, 1, 4, 5), x[3] = PICK(high, next_high, 2, 3, 6, 7);
}

/* The sum of the lanes of each of four vectors. */
INLINE quad sum_each(const vec x[4]) {
    quad sums[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        union { vec whole; quad part[LANES / 4]; } split = {x[i]};
        sums[i] = split.part[0];
        UNROLLED for (int j = 1; j < LANES / 4; j++) sums[i] += split.part[j];
    }
    transpose_quads(sums);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

INLINE void add_scaled(float *to, float scale, const float *from, i64 width) {
    EACH(i, width) AT(to + i) += scale * AT(from + i);
}

/* exp(x) = 2^n exp(r) with |r| <= ln(2)/2, and Taylor's series for exp(r). A NaN stays a NaN. */
INLINE vec exp_lanes(vec x) {
    x = choose(x < -80.f, splat(-80.f), choose(x > 80.f, splat(80.f), x));
    vec shifted = x * 1.44269504f + 12582912.f; /* 1.5 * 2^23 rounds n into the low bits */
    vec n = shifted - 12582912.f;
    vec r = x - n * 0.693359375f + n * 2.12194440e-4f; /* ln 2 in two parts */
    vec series = splat(1.f / 5040);
    const float terms[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f, 1.f};
    for (int i = 0; i < 7; i++) series = series * r + terms[i];
    return series * (vec)((((ivec)shifted + 127) & 255) << 23);
}

INLINE vec sigmoid_lanes(vec x) { return 1.f / (1.f + exp_lanes(-x)); }
INLINE vec tanh_lanes(vec x) { return 1.f - 2.f / (1.f + exp_lanes(2.f * x)); }
