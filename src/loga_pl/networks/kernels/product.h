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

#define AHEAD 4 /* rows; the processor cannot guess where an index leads */

INLINE void prefetch(const float *x, i64 width) {
    for (i64 i = 0; i < width; i += 16) __builtin_prefetch(x + i);
}

INLINE void copy_rows(i64 m, i64 n, Rows from, Rows to) {
    for (i64 i = 0; i < m; i++) {
        const float *source = row(from, i);
        float *target = row(to, i);
        if (i + AHEAD < m) prefetch(row(from, i + AHEAD), n);
        EACH(j, n) AT(target + j) = AT(source + j);
    }
}

/* A right-hand side as it lies, for one that is too small or too little used to pack. */
INLINE Panels unpacked(const float *data, i64 step) { return (Panels){data, step, PANEL}; }
INLINE Panels packed(const float *data, i64 k) { return (Panels){data, PANEL, k * PANEL}; }
INLINE i64 packed_size(i64 k, i64 n) { return k * pieces(n, PANEL) * PANEL; }


INLINE const float *panel_column(Panels b, i64 j) {
    return b.data + j / PANEL * b.apart + j % PANEL;
}

/* The i-th vector along a row, from the start of a panel or within one. */
INLINE vec panel_vector(Panels b, const float *from, int i) {
    return AT(from + i / TILE_VECTORS * b.apart + i % TILE_VECTORS * LANES);
}

/* Lays out b[k, n], or the transpose of b[n, k], in the order that a product reads it. */
Panels pack(i64 k, i64 n, Rows b, float *to);
Panels pack_transposed(i64 k, i64 n, Rows b, float *to);

/* c[m, n] = start + a[m, k] b[k, n], where a's columns lie `k_step` floats apart.
 * `start` is ZEROS, a bias with a step of 0, c itself or any other rows. */
void product(i64 m, i64 n, i64 k, Rows a, i64 k_step, Panels b, Rows start, Rows c);
