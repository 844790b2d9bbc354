/* Appendix B.1's attention with its mean over tokens, for many (text, key) pairs.
 *
 * Of z = W_o o + W_c c + W_m (o * c) + W_d |o - c| + b, only the third term needs a whole product
 * for each entry. The first two are linear, so they are made once for each node and word. And for
 * any signs s, |o - c| = s (o - c) + 2 max(s (c - o), 0). With the signs that o - c usually has,
 * the first part joins the linear terms and the second is mostly zeros. */
#include "attend.h"

typedef struct {
    const Attention *of;
    Plan plan;
    float *signs;               /* [d] s */
    float *folded;              /* [d, 2d] W_o + W_d s, and W_c - W_d s */
    float *for_times, *for_gap; /* W_m and W_d, transposed and packed */
    Rows from_o, from_a;        /* the linear terms of each entry, and of each word of a chunk */
    float *run_sums;            /* [runs, d] */
} Forward;

#define POLLS 32 /* places where a few entries vote on the signs */

static void choose_signs(const Forward *f, float *scratch) {
    const Attention *p = f->of;
    i64 d = p->d;
    float *s = memset(f->signs, 0, d * sizeof(float));
    const Chunk *chunk = f->plan.chunks;
    for (i64 first = 0; first < f->plan.entries; first += f->plan.entries / POLLS + BLOCK) {
        while (chunk->end <= first) chunk++;
        Block b;
        load_key(p, &f->plan, *chunk, &b, scratch);
        attend(p, &f->plan, &b, first, least(first + 4, chunk->end));
        for (i64 r = 0; r < b.rows; r++)
            EACH(i, d) AT(s + i) += sign_of(AT(row(b.o, r) + i) - AT(row(b.c, r) + i));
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

static void prepare(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    i64 d = f->of->d;
    Rows weight = rows_at(f->of->weight, 4 * d);
    if (task == 0) choose_signs(f, scratch);
    if (task == 1) pack_transposed(d, d, corner(weight, 0, 2 * d), f->for_times);
    if (task == 2) pack_transposed(d, d, corner(weight, 0, 3 * d), f->for_gap);
}

/* The product of each of some nodes' vectors with a weight, made once for each distinct node. */
static Product for_each_node(Work *work, const Attention *p, i64 count, const i64 *nodes,
                             Rows weight, Rows bias, Rows *result) {
    i64 d = p->d, rows = 0, *row_of = FILLED(i64, p->pairs.nodes, -1);
    i64 *distinct = BORROW(i64, p->pairs.nodes), *index = BORROW(i64, count);
    for (i64 i = 0; i < count; i++) {
        if (row_of[nodes[i]] < 0) distinct[row_of[nodes[i]] = rows++] = nodes[i];
        index[i] = row_of[nodes[i]];
    }
    *result = (Rows){BORROW(float, rows * d), d, index};
    Rows vectors = {p->vectors, d, distinct};
    return (Product){rows, d, d, vectors, weight, 1, bias, rows_at(result->data, d)};
}

static void forward_chunk(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    const Attention *p = f->of;
    const i64 d = p->d, *run = f->plan.entry_run;
    const float *signs = f->signs;
    Chunk chunk = f->plan.chunks[task];
    Block b;
    load_key(p, &f->plan, chunk, &b, scratch);
    Rows z = rows_at(b.rest, d), times = corner(z, BLOCK, 0), excess = corner(times, BLOCK, 0);
    Rows from_a = corner(excess, BLOCK, 0);
    Marks *marks = (Marks *)row(from_a, b.length);
    copy_rows(b.length, d, corner(f->from_a, chunk.first_word, 0), from_a);
    i64 runs = run[chunk.end - 1] + 1 - run[chunk.first];
    memset(f->run_sums + run[chunk.first] * d, 0, runs * d * sizeof(float));

    for (i64 first = chunk.first; first < chunk.end; first += BLOCK) {
        attend(p, &f->plan, &b, first, chunk.end);
        for (i64 r = 0; r < b.rows; r++) {
            const float *o = row(b.o, r), *c = row(b.c, r);
            EACH(i, d) {
                vec own = AT(o + i), summary = AT(c + i);
                AT(row(times, r) + i) = own * summary;
                AT(row(excess, r) + i) = 2.f * AT(signs + i) * (summary - own);
            }
            mark_row(row(excess, r), d, marks + r * mark_words(d));
        }
        mix(&b, b.alpha, from_a, corner(f->from_o, first, 0), z);
        sparse_product(b.rows, d, d, excess, marks, packed(f->for_gap, d), z, z);
        product(b.rows, d, d, times, 1, packed(f->for_times, d), z, z);
        for (i64 r = 0; r < b.rows; r++) {
            const float *x = row(z, r);
            float *sum = f->run_sums + run[first + r] * d;
            EACH(i, d) AT(sum + i) += choose(AT(x + i) > 0.f, AT(x + i), LEAK * AT(x + i));
            if (p->positive) mark_row(x, d, p->positive + (first + r) * mark_words(d));
        }
    }
}

static void pool_pairs(const void *problem, i64 task, float *scratch) {
    const Forward *f = problem;
    const Pairs *pairs = &f->of->pairs;
    for (i64 d = f->of->d, i = task * CHUNK; i < least((task + 1) * CHUNK, pairs->count); i++) {
        float *mean = memset(f->of->out + i * d, 0, d * sizeof(float));
        for (i64 run = f->plan.pair_run[i]; run >= 0; run = f->plan.run_parent[run])
            add_scaled(mean, 1.f / length_of(pairs, pairs->text[i]), f->run_sums + run * d, d);
    }
}

KERNEL(attention_forward, Attention) {
    i64 d = p->d;
    Plan plan = plan_pairs(work, &p->pairs);
    Forward f = {p, plan, .signs = BORROW(float, d), .folded = BORROW(float, 2 * d * d),
                 .for_times = BORROW(float, packed_size(d, d)),
                 .for_gap = BORROW(float, packed_size(d, d)),
                 .run_sums = BORROW(float, plan.runs * d)};
    share(work, prepare, &f, 3, block_floats(&plan, d));
    Rows for_o = rows_at(f.folded, 2 * d), for_a = corner(for_o, 0, d), bias = rows_at(p->bias, 0);
    Product linear[] = {
        for_each_node(work, p, plan.entries, plan.entry_node, for_o, bias, &f.from_o),
        for_each_node(work, p, plan.words, plan.word_node, for_a, ZEROS, &f.from_a)};
    multiply(work, 2, linear);
    i64 floats = block_floats(&plan, d) + (4 * BLOCK + plan.longest_key) * d;
    share(work, forward_chunk, &f, plan.chunk_count, floats);
    share(work, pool_pairs, &f, pieces(p->pairs.count, CHUNK), 0);
}
