/* One thread's matrix product, for a left-hand side that is mostly zeros. */
#pragma once
#include "product.h"

#if LANES > 4
#include <immintrin.h>
#endif

/* A row's marks are a bit for each column, set where it counts. */
typedef uint64_t Marks;

INLINE i64 mark_words(i64 width) { return pieces(width, 64); }

INLINE Marks mark_lanes(vec x) {
#if LANES == 16
    return _mm512_cmp_ps_mask(x, splat(0), _CMP_GT_OQ);
#elif LANES == 8
    return _mm256_movemask_ps((vec)(x > 0.f));
#else
    ivec each = (x > 0.f) & (ivec){1, 2, 4, 8};
    return each[0] | each[1] | each[2] | each[3];
#endif
}

/* Marks the columns where x > 0. */
INLINE void mark_row(const float *x, i64 width, Marks *marks) {
    for (i64 first = 0; first < width; first += 64) {
        Marks word = 0;
        EACH(i, least(64, width - first)) word |= mark_lanes(AT(x + first + i)) << i;
        *marks++ = word;
    }
}

/* 1 in each lane whose column, counting from `column`, is marked, and 0 in the others. */
INLINE vec marked(const Marks *marks, i64 column) {
    ivec bit;
    for (int i = 0; i < LANES; i++) bit[i] = 1 << i;
    return choose((bit & (int32_t)(marks[column / 64] >> column % 64)) != 0, splat(1), splat(0));
}

#define EACH_MARK(i, marks, width) \
    for (i64 word_ = 0, i; word_ < mark_words(width); word_++) \
        for (Marks left_ = (marks)[word_]; \
             left_ && (i = 64 * word_ + __builtin_ctzll(left_), 1); left_ &= left_ - 1)

INLINE void sparse_strip(int vectors, i64 column, i64 m, i64 k, Rows a, const Marks *marks,
                         Panels b, Rows start, Rows c) {
    const float *right = panel_column(b, column);
    for (i64 r = 0; r < m; r++, marks += mark_words(k)) {
        const float *left = row(a, r), *first = row(start, r) + column;
        float *out = row(c, r) + column;
        vec sum[8];
        UNROLLED for (int j = 0; j < vectors; j++) sum[j] = AT(first + j * LANES);
        EACH_MARK(p, marks, k)
            UNROLLED for (int j = 0; j < vectors; j++)
                sum[j] += left[p] * panel_vector(b, right + p * b.step, j);
        UNROLLED for (int j = 0; j < vectors; j++) AT(out + j * LANES) = sum[j];
    }
}

/* c[m, n] = start + a[m, k] b[k, n], over the marked entries of a alone. */
INLINE void sparse_product(i64 m, i64 n, i64 k, Rows a, const Marks *marks, Panels b, Rows start,
                           Rows c) {
    i64 j = 0;
#define STRIPS(vectors) \
    for (; j + (vectors) * LANES <= n; j += (vectors) * LANES) \
        sparse_strip(vectors, j, m, k, a, marks, b, start, c)
    STRIPS(8);
    STRIPS(TILE_VECTORS);
    if (PANEL > 16) STRIPS(1);
#undef STRIPS
}
