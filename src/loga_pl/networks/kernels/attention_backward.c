/* The gradients of attention.c.
 *
 * All entries of a run get the same gradient from above, and it reaches each unit through one of
 * the activation's two slopes. A unit seldom changes slope within a run. So the products with the
 * projection are made once for each run, with the usual slopes, and then put right for each
 * exception. */
#include "attend.h"

#define ENTRIES_IN_PART 512
#define MOST_PARTS 16

typedef struct {
    const Attention *of;
    Plan plan;
    float *d_sums;     /* [runs, d] the gradient from above */
    float *usual;      /* [runs, d] that of z, through each unit's usual slope */
    float *change;     /* [runs, d] what the other slope adds to it */
    float *d_bias;     /* [runs, d] */
    Marks *mostly;     /* [runs] the units that are usually positive */
    float *d_features; /* [runs, 4d] usual W */
    float *features;   /* [runs, 4d] the sum of [o, c, o * c, |o - c|] */
    float *d_uses;     /* [entries + words, d] the gradient of each use of a vector */
    i64 parts;         /* of the chunks, whatever the number of threads */
    float *d_weights;  /* [parts, d, 4d] the exceptions' share from each */
} Backward;

static void find_slopes(const void *problem, i64 task, float *count) {
    const Backward *back = problem;
    const i64 d = back->of->d, words = mark_words(d), *entry_run = back->plan.entry_run;
    Chunk chunk = back->plan.chunks[task];
    for (i64 entry = chunk.first; entry < chunk.end;) {
        i64 run = entry_run[entry];
        float length = 0, *lead = count + d;
        memset(count, 0, d * sizeof(float));
        for (; entry < chunk.end && entry_run[entry] == run; entry++, length++)
            EACH(i, d) AT(count + i) += marked(back->of->positive + entry * words, i);
        EACH(i, d) {
            i64 at = run * d + i;
            vec above = AT(back->d_sums + at), positives = AT(count + i);
            ivec mostly = (AT(lead + i) = positives - length / 2) > 0.f;
            AT(back->d_bias + at) = above * (positives + LEAK * (length - positives));
            AT(back->usual + at) = above * choose(mostly, splat(1), splat(LEAK));
            AT(back->change + at) = above * choose(mostly, splat(LEAK - 1), splat(1 - LEAK));
        }
        mark_row(lead, d, back->mostly + run * words);
    }
}

/* From the gradients of o and c so far, which are `d_o` and `dc`, to those of o and the key. */
static void through_summary(const Block *b, Rows o, Rows dc, Rows d_o, Rows d_a, float *d_score) {
    const float *alpha = b->alpha;
    i64 d = b->d, length = b->length;
    product(length, d, b->rows, rows_at(alpha, BLOCK), 1, unpacked(dc.data, dc.step), d_a, d_a);
    if (length == 1) return; /* alpha is then a constant */
    dots(b, dc, d_score);
    EACH(r, b->rows) {
        vec mean = {0};
        EACH_WORD(j, r, length) mean += AT(alpha + j) * AT(d_score + j);
        EACH_WORD(j, r, length) AT(d_score + j) = AT(alpha + j) * (AT(d_score + j) - mean);
    }
    mix(b, d_score, b->a, d_o, d_o);
    product(length, d, b->rows, rows_at(d_score, BLOCK), 1, unpacked(o.data, o.step), d_a, d_a);
}

static void backward_chunk(const Backward *back, Chunk chunk, float *d_weight, float *scratch) {
    const Attention *p = back->of;
    const i64 d = p->d, words = mark_words(d), *run = back->plan.entry_run;
    Block b;
    load_key(p, &back->plan, chunk, &b, scratch);
    Rows o = rows_at(b.rest, d), dc = corner(o, BLOCK, 0);
    float *features = row(dc, BLOCK), *corrected = features + 4 * d, *d_score = corrected + 4 * d;
    Marks *odd = (Marks *)(d_score + b.length * BLOCK);
    Rows d_a = rows_at(back->d_uses + (back->plan.entries + chunk.first_word) * d, d);
    memset(d_a.data, 0, b.length * d * sizeof(float));
    i64 runs = run[chunk.end - 1] + 1 - run[chunk.first];
    memset(back->features + run[chunk.first] * 4 * d, 0, runs * 4 * d * sizeof(float));

    for (i64 first = chunk.first; first < chunk.end; first += BLOCK) {
        Rows d_o = rows_at(back->d_uses + first * d, d);
        attend(p, &back->plan, &b, first, chunk.end);
        for (i64 r = 0, entry = first; r < b.rows; r++, entry++) {
            const float *change = back->change + run[entry] * d, *x = row(b.o, r), *c = row(b.c, r);
            const float *df = back->d_features + run[entry] * 4 * d;
            Marks any = 0, *mostly = back->mostly + run[entry] * words;
            for (i64 i = 0; i < words; i++)
                any |= odd[i] = p->positive[entry * words + i] ^ mostly[i];
            if (any) {
                sparse_product(1, 4 * d, d, rows_at(change, 0), odd, unpacked(p->weight, 4 * d),
                               rows_at(df, 0), rows_at(corrected, 0));
                df = corrected;
            }
            EACH(i, d) {
                vec own = AT(x + i), summary = AT(c + i), gap = own - summary;
                vec d_times = AT(df + 2 * d + i), d_gap = AT(df + 3 * d + i) * sign_of(gap);
                AT(row(d_o, r) + i) = AT(df + i) + d_times * summary + d_gap;
                AT(row(dc, r) + i) = AT(df + d + i) + d_times * own - d_gap;
                AT(row(o, r) + i) = AT(features + i) = own;
                AT(features + d + i) = summary;
                AT(features + 2 * d + i) = own * summary;
                AT(features + 3 * d + i) = magnitude(gap);
            }
            add_scaled(back->features + run[entry] * 4 * d, 1, features, 4 * d);
            EACH_MARK(unit, odd, d)
                add_scaled(d_weight + unit * 4 * d, change[unit], features, 4 * d);
        }
        through_summary(&b, o, dc, d_o, d_a, d_score);
    }
}

static void backward_part(const void *problem, i64 part, float *scratch) {
    const Backward *back = problem;
    i64 floats = 4 * back->of->d * back->of->d;
    float *d_weight = memset(back->d_weights + part * floats, 0, floats * sizeof(float));
    for (i64 chunk = part; chunk < back->plan.chunk_count; chunk += back->parts)
        backward_chunk(back, back->plan.chunks[chunk], d_weight, scratch);
}

/* Adds the parts to 16 rows of the weight's gradient, and finishes as much of the bias's. */
static void add_parts(const void *problem, i64 task, float *scratch) {
    const Backward *back = problem;
    i64 d = back->of->d, unit = 16 * task, floats = 16 * 4 * d;
    for (i64 part = 0; part < back->parts; part++)
        add_scaled(back->of->d_weight + task * floats, 1,
                   back->d_weights + part * 4 * d * d + task * floats, floats);
    float *d_bias = memset(back->of->bias + unit, 0, 16 * sizeof(float));
    for (i64 run = 0; run < back->plan.runs; run++)
        add_scaled(d_bias, 1, back->d_bias + run * d + unit, 16);
}

KERNEL(attention_backward, Attention) {
    Plan plan = plan_pairs(work, &p->pairs);
    i64 d = p->d, each = plan.runs * d, uses = plan.entries + plan.words;
    i64 parts = least(plan.entries / ENTRIES_IN_PART + 1, MOST_PARTS);
    Backward back = {p, plan, .d_sums = FILLED(float, each, 0), .usual = BORROW(float, each),
                     .change = BORROW(float, each), .d_bias = BORROW(float, each),
                     .mostly = BORROW(Marks, plan.runs * mark_words(d)),
                     .d_features = BORROW(float, 4 * each), .features = BORROW(float, 4 * each),
                     .d_uses = BORROW(float, uses * d), .parts = parts,
                     .d_weights = BORROW(float, parts * 4 * d * d)};
    for (i64 pair = 0; pair < p->pairs.count; pair++) {
        float weight = 1.f / length_of(&p->pairs, p->pairs.text[pair]);
        for (i64 run = plan.pair_run[pair]; run >= 0; run = plan.run_parent[run])
            add_scaled(back.d_sums + run * d, weight, p->out + pair * d, d);
    }
    share(work, find_slopes, &back, plan.chunk_count, 2 * d);
    Rows usual = rows_at(back.usual, d), weight = rows_at(p->weight, 4 * d);
    Rows features = rows_at(back.features, 4 * d), d_features = rows_at(back.d_features, 4 * d);
    multiply(work, 1, &(Product){plan.runs, 4 * d, d, usual, weight, 0, ZEROS, d_features});
    i64 floats = block_floats(&plan, d) + (2 * BLOCK + 9) * d + plan.longest_key * BLOCK;
    share(work, backward_part, &back, parts, floats);
    weight_gradients(work, 1, &(Gradient){d, 4 * d, plan.runs, usual, features, p->d_weight, NULL});
    share(work, add_parts, &back, d / 16, 0);

    i64 *node = memcpy(BORROW(i64, uses), plan.entry_node, plan.entries * sizeof(i64));
    memcpy(node + plan.entries, plan.word_node, plan.words * sizeof(i64));
    Rows d_vectors = rows_at(p->d_vectors, d);
    sum_rows(work, uses, rows_at(back.d_uses, d), node, p->pairs.nodes, d, d_vectors);
}
