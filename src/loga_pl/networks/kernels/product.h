/* One thread's matrix product.
 *
 * The matrices here have a right-hand side that stays in cache and rows picked by an index, where
 * BLAS would spend long on copying. Each sum is taken in order, however the rows are grouped. */
#pragma once
#include "simd.h"

/* A tile's sums fill most of the vector registers: 24 of 32, or 12 of 16. */
#define TILE_ROWS 6
#define TILE_VECTORS (LANES == 16 ? 4 : 2)
#define PANEL (TILE_VECTORS * LANES)
#define BLOCK (8 * TILE_ROWS) /* rows worked on at once */

/* Row i is at data + step * index[i], or without an index at data + step * i. */
typedef struct {
    float *data;
    i64 step;
    const i64 *index;
} Rows;

/* A right-hand side, in panels of PANEL columns that lie `apart` floats from each other. */
typedef struct {
    const float *data;
    i64 step, apart;
} Panels;

#define ZEROS ((Rows){0})

INLINE Rows rows_at(const float *data, i64 step) { return (Rows){(float *)data, step, NULL}; }
INLINE float *row(Rows x, i64 i) { return x.data + x.step * (x.index ? x.index[i] : i); }

/* x[top:, left:] */
INLINE Rows corner(Rows x, i64 top, i64 left) {
    if (!x.data) return x;
    if (x.index) return (Rows){x.data + left, x.step, x.index + top};
    return rows_at(row(x, top) + left, x.step);
}

INLINE void copy_rows(i64 m, i64 n, Rows from, Rows to) {
    for (i64 i = 0; i < m; i++) {
        const float *source = row(from, i);
        float *target = row(to, i);
        EACH(j, n) AT(target + j) = AT(source + j);
    }
}

/* A right-hand side as it lies, for one that is too small or too little used to pack. */
INLINE Panels unpacked(const float *data, i64 step) { return (Panels){data, step, PANEL}; }
INLINE Panels packed(const float *data, i64 k) { return (Panels){data, PANEL, k * PANEL}; }
INLINE i64 packed_size(i64 k, i64 n) { return k * pieces(n, PANEL) * PANEL; }
INLINE i64 packed_at(i64 k, i64 p, i64 j) { return (j / PANEL * k + p) * PANEL + j % PANEL; }

INLINE const float *panel_column(Panels b, i64 j) {
    return b.data + j / PANEL * b.apart + j % PANEL;
}

/* The i-th vector along a row, from the start of a panel or within one. */
INLINE vec panel_vector(Panels b, const float *from, int i) {
    return AT(from + i / TILE_VECTORS * b.apart + i % TILE_VECTORS * LANES);
}

/* Lays out b[k, n] in the order that a product reads it. */
static inline Panels pack(i64 k, i64 n, Rows b, float *to) {
    for (i64 p = 0; p < k; p++) {
        const float *from = row(b, p);
        EACH(j, n) AT(to + packed_at(k, p, j)) = AT(from + j);
    }
    return packed(to, k);
}

/* The same for the transpose of b[n, k]. */
static inline Panels pack_transposed(i64 k, i64 n, Rows b, float *to) {
    for (i64 j = 0; j < n; j += 4) {
        const float *from[] = {row(b, j), row(b, j + 1), row(b, j + 2), row(b, j + 3)};
        float *column = to + packed_at(k, 0, j);
        for (i64 p = 0; p < k; p += 4) {
            quad x[4];
            UNROLLED for (int i = 0; i < 4; i++) x[i] = *(const quad *)(from[i] + p);
            transpose_quads(x);
            UNROLLED for (int i = 0; i < 4; i++) *(quad *)(column + (p + i) * PANEL) = x[i];
        }
    }
    return packed(to, k);
}

/* `rows` and `vectors` are constants at each call, so that the sums live in registers. */
INLINE void tile(int rows, int vectors, i64 column, i64 k, float *const *a, i64 k_step, Panels b,
                 float *const *start, float *const *c) {
    vec sum[TILE_ROWS][2 * TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < vectors; j++)
            sum[i][j] = start ? AT(start[i] + column + j * LANES) : splat(0);
    const float *right = panel_column(b, column);
    for (i64 at = 0; at != k * k_step; at += k_step, right += b.step) {
        vec line[2 * TILE_VECTORS];
        UNROLLED for (int j = 0; j < vectors; j++) line[j] = panel_vector(b, right, j);
        UNROLLED for (int i = 0; i < rows; i++)
            UNROLLED for (int j = 0; j < vectors; j++) sum[i][j] += a[i][at] * line[j];
    }
    UNROLLED for (int i = 0; i < rows; i++)
        UNROLLED for (int j = 0; j < vectors; j++) AT(c[i] + column + j * LANES) = sum[i][j];
}

INLINE void strip(int rows, i64 top, i64 n, i64 k, Rows a, i64 k_step, Panels b, Rows start,
                  Rows c) {
    float *left[TILE_ROWS], *first[TILE_ROWS], *out[TILE_ROWS];
    UNROLLED for (int i = 0; i < rows; i++) {
        left[i] = row(a, top + i), out[i] = row(c, top + i);
        first[i] = start.data ? row(start, top + i) : NULL;
    }
    i64 j = 0;
#define TILES(vectors) \
    for (; j + (vectors) * LANES <= n; j += (vectors) * LANES) \
        tile(rows, vectors, j, k, left, k_step, b, start.data ? first : NULL, out)
    if (rows <= 2) TILES(2 * TILE_VECTORS); /* or too few sums are in flight */
    TILES(TILE_VECTORS);
    if (PANEL > 16) TILES(1);
#undef TILES
}

/* c[m, n] = start + a[m, k] b[k, n], where a's columns lie `k_step` floats apart.
 * `start` is ZEROS, a bias with a step of 0, c itself or any other rows. */
static __attribute__((noinline)) void product(i64 m, i64 n, i64 k, Rows a, i64 k_step, Panels b,
                                              Rows start, Rows c) {
    for (i64 top = 0, rows; top < m; top += rows) {
        rows = m - top;
        if (rows > TILE_ROWS) rows = least(TILE_ROWS, (rows + 1) / 2); /* leave no thin strip */
        switch (rows) {
#define STRIP(count) case count: strip(count, top, n, k, a, k_step, b, start, c); break
            STRIP(1); STRIP(2); STRIP(3); STRIP(4); STRIP(5); STRIP(6);
#undef STRIP
        }
    }
}
