/* Appendix B.1's attention with its mean over tokens, for many (text, key) pairs.
 *
 * Of z = W_o o + W_c c + W_m (o * c) + W_d |o - c| + b, only the third term needs a whole product
 * for each entry. The first two are linear, so they are made once for each node and word. And for
 * any signs s, |o - c| = s (o - c) + 2 max(s (c - o), 0). With the signs that o - c usually has,
 * the first part joins the linear terms and the second is mostly zeros. */
#include "attend.h"

typedef struct {
    Attention of;
    float *signs;    /* [d] s */
    float *folded;   /* [d, 2d] W_o + W_d s, and W_c - W_d s */
    float *panels;   /* W_m and W_d, transposed and packed */
    float *linear;   /* [rows, d] the linear terms of each text's node, and of each key's word */
    float *run_sums; /* [runs, d] */
    float *out;      /* [pairs, d] */
} Forward;

#define POLLS 32 /* places where a few entries vote on the signs */

static void prepare(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    const Attention *p = problem;
    i64 d = p->d, entries = p->plan.chunks[p->chunks - 1].end;
    if (task) {
        Rows part = rows_at(p->weight + (task + 1) * d, 4 * d);
        pack_transposed(d, d, part, f->panels + (task - 1) * packed_size(d, d));
        return;
    }
    float *s = memset(f->signs, 0, d * sizeof(float));
    const Chunk *chunk = p->plan.chunks;
    for (i64 first = 0; first < entries; first += entries / POLLS + BLOCK) {
        while (chunk->end <= first) chunk++;
        Block b;
        load_key(p, *chunk, &b, scratch);
        attend(p, &b, first, least(first + 4, chunk->end));
        for (i64 r = 0; r < b.rows; r++)
            EACH(i, d)
                AT(s + i) += choose(AT(row(b.o, r) + i) > AT(row(b.c, r) + i), splat(1), splat(-1));
    }
    EACH(i, d) AT(s + i) = choose(AT(s + i) > 0.f, splat(1), splat(-1));
    for (i64 unit = 0; unit < d; unit++) {
        const float *w = p->weight + unit * 4 * d;
        EACH(i, d) {
            vec moved = AT(w + 3 * d + i) * AT(s + i);
            AT(f->folded + unit * 2 * d + i) = AT(w + i) + moved;
            AT(f->folded + unit * 2 * d + d + i) = AT(w + d + i) - moved;
        }
    }
}

/* Fills in `signs`, `folded` and `panels`, so that the caller can make `linear`. */
i64 attention_prepare(const Forward *f) {
    return share(f->of.team, prepare, f, 3, block_floats(&f->of));
}

static void forward_chunk(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    const Attention *p = problem;
    const i64 d = p->d, *run = p->plan.entry_run;
    const float *signs = f->signs;
    Panels for_product = packed(f->panels, d), for_gap = packed(f->panels + packed_size(d, d), d);
    Chunk chunk = p->plan.chunks[task];
    Block b;
    load_key(p, chunk, &b, scratch);
    Rows z = rows_at(b.rest, d), times = corner(z, BLOCK, 0), excess = corner(times, BLOCK, 0);
    Rows from_a = corner(excess, BLOCK, 0);
    Marks *marks = (Marks *)row(from_a, b.length);
    copy_rows(b.length, d, (Rows){f->linear, d, p->plan.word_row + chunk.first_word}, from_a);
    i64 own = run[chunk.first] * d, bytes = ((run[chunk.end - 1] + 1) * d - own) * sizeof(float);
    memset(f->run_sums + own, 0, bytes);
    if (p->positives) memset(p->positives + own, 0, bytes);

    for (i64 first = chunk.first; first < chunk.end; first += BLOCK) {
        attend(p, &b, first, chunk.end);
        for (i64 r = 0; r < b.rows; r++) {
            const float *o = row(b.o, r), *c = row(b.c, r);
            EACH(i, d) {
                vec own = AT(o + i), summary = AT(c + i);
                AT(row(times, r) + i) = own * summary;
                AT(row(excess, r) + i) = 2.f * AT(signs + i) * (summary - own);
            }
            mark_row(row(excess, r), d, marks + r * mark_words(d));
        }
        mix(&b, b.alpha, from_a, (Rows){f->linear, d, p->plan.entry_row + first}, z);
        sparse_product(b.rows, d, d, excess, marks, for_gap, z, z);
        product(b.rows, d, d, times, 1, for_product, z, z);
        for (i64 r = 0; r < b.rows; r++) {
            const float *x = row(z, r);
            float *sum = f->run_sums + run[first + r] * d;
            EACH(i, d) AT(sum + i) += choose(AT(x + i) > 0.f, AT(x + i), LEAK * AT(x + i));
            if (!p->positives) continue;
            mark_row(x, d, p->positive + (first + r) * mark_words(d));
            float *count = p->positives + run[first + r] * d;
            EACH(i, d) AT(count + i) += choose(AT(x + i) > 0.f, splat(1), splat(0));
        }
    }
}

static void pool_pairs(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    const Attention *p = problem;
    for (i64 d = p->d, pair = task * CHUNK; pair < least((task + 1) * CHUNK, p->pairs); pair++) {
        float *mean = memset(f->out + pair * d, 0, d * sizeof(float));
        for (i64 run = p->plan.pair_run[pair]; run >= 0; run = p->plan.run_parent[run])
            add_scaled(mean, 1.f / p->lengths[pair], f->run_sums + run * d, d);
    }
}

i64 attention_forward(const Forward *f) {
    const Attention *p = &f->of;
    i64 floats = block_floats(p) + (4 * BLOCK + p->longest) * p->d;
    return share(p->team, forward_chunk, f, p->chunks, floats)
        || share(p->team, pool_pairs, f, pieces(p->pairs, CHUNK), 0);
}
