/* Vectors, exp and a small matrix product, for the widest unit the compiler was told of.
 *
 * The matrices here have a few rows and a right-hand side that stays in cache, where a BLAS call
 * spends longer packing than multiplying. Every width is a multiple of 16 floats. */
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#define TILE_VECTORS 4
#elif defined(__AVX2__)
#define LANES 8
#define TILE_VECTORS 2
#else
#define LANES 4
#define TILE_VECTORS 2
#endif
#define TILE_ROWS 6
#define BLOCK (8 * TILE_ROWS) /* rows worked on at once */

typedef int64_t i64;
typedef float vec __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

#define INLINE static inline __attribute__((always_inline))
#define AT(pointer) (*(vec *)(pointer))
#define EACH(i, width) for (i64 i = 0; i < (width); i += LANES)

INLINE vec splat(float x) { return x - (vec){0}; }
INLINE vec choose(ivec mask, vec yes, vec no) {
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE float sum_lanes(vec x) {
    typedef float quad __attribute__((vector_size(16)));
    union { vec whole; quad part[LANES / 4]; } split = {x};
    quad sum = split.part[0];
    for (int i = 1; i < LANES / 4; i++) sum += split.part[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

INLINE float dot(const float *a, const float *b, i64 width) {
    vec sum = {0};
    EACH(i, width) sum += AT(a + i) * AT(b + i);
    return sum_lanes(sum);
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

/* `rows` and `vectors` are constants at each call, so that the sums live in registers. */
INLINE void tile(int rows, int vectors, i64 n, i64 k, const float *a, i64 row_step, i64 k_step,
                 const float *b, float *c) {
    vec sum[TILE_ROWS][TILE_VECTORS];
    _Pragma("GCC unroll 6") for (int i = 0; i < rows; i++)
        _Pragma("GCC unroll 4") for (int j = 0; j < vectors; j++)
            sum[i][j] = AT(c + i * n + j * LANES);
    for (i64 p = 0; p < k; p++, a += k_step, b += n) {
        vec right[TILE_VECTORS];
        _Pragma("GCC unroll 4") for (int j = 0; j < vectors; j++) right[j] = AT(b + j * LANES);
        _Pragma("GCC unroll 6") for (int i = 0; i < rows; i++)
            _Pragma("GCC unroll 4") for (int j = 0; j < vectors; j++)
                sum[i][j] += a[i * row_step] * right[j];
    }
    _Pragma("GCC unroll 6") for (int i = 0; i < rows; i++)
        _Pragma("GCC unroll 4") for (int j = 0; j < vectors; j++)
            AT(c + i * n + j * LANES) = sum[i][j];
}

INLINE void strip(int vectors, i64 m, i64 n, i64 k, const float *a, i64 row_step, i64 k_step,
                  const float *b, float *c) {
#define ROWS(count) tile(count, vectors, n, k, a + i * row_step, row_step, k_step, b, c + i * n)
    i64 i = 0;
    for (; i + TILE_ROWS <= m; i += TILE_ROWS) ROWS(TILE_ROWS);
    switch (m - i) {
    case 5: ROWS(5); break;
    case 4: ROWS(4); break;
    case 3: ROWS(3); break;
    case 2: ROWS(2); break;
    case 1: ROWS(1); break;
    }
#undef ROWS
}

/* to[columns, rows] = from[rows, columns] transposed; several times quicker than torch's copy. */
void transpose(i64 rows, i64 columns, const float *from, float *to) {
    for (i64 first = 0; first < rows; first += 16)
        for (i64 j = 0; j < columns; j++)
            for (i64 i = first; i < first + 16; i++) to[j * rows + i] = from[i * columns + j];
}

/* c[m, n] += a[m, k] b[k, n], where a[i, p] is at a + i * row_step + p * k_step. */
static void add_product(i64 m, i64 n, i64 k, const float *a, i64 row_step, i64 k_step,
                        const float *b, float *c) {
    i64 j = 0;
    for (; j + TILE_VECTORS * LANES <= n; j += TILE_VECTORS * LANES)
        strip(TILE_VECTORS, m, n, k, a, row_step, k_step, b + j, c + j);
    for (; j < n; j += LANES) strip(1, m, n, k, a, row_step, k_step, b + j, c + j);
}
