#include "product.h"

INLINE i64 packed_at(i64 k, i64 p, i64 j) { return (j / PANEL * k + p) * PANEL + j % PANEL; }

Panels pack(i64 k, i64 n, Rows b, float *to) {
    for (i64 p = 0; p < k; p++) {
        const float *from = row(b, p);
        if (p + AHEAD < k) prefetch(row(b, p + AHEAD), n);
        EACH(j, n) AT(to + packed_at(k, p, j)) = AT(from + j);
    }
    return packed(to, k);
}

Panels pack_transposed(i64 k, i64 n, Rows b, float *to) {
    for (i64 j = 0; j < n; j += 4) {
        const float *from[] = {row(b, j), row(b, j + 1), row(b, j + 2), row(b, j + 3)};
        for (i64 i = j + AHEAD; i < least(j + AHEAD + 4, n); i++) prefetch(row(b, i), k);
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

void product(i64 m, i64 n, i64 k, Rows a, i64 k_step, Panels b, Rows start, Rows c) {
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
