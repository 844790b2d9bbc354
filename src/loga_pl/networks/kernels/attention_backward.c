/* The gradients of attention.c.
 *
 * All entries of a run get the same gradient from above, and it reaches each unit through one of
 * the activation's two slopes. A unit seldom changes slope within a run. So the products with the
 * projection are made once for each run, with the usual slopes, and then put right for each
 * exception. */
#include "attend.h"

typedef struct {
    Attention of;
    const float *d_out; /* [pairs, d] */
    float *usual;       /* [runs, d] the gradient of z through each unit's usual slope */
    float *change;      /* [runs, d] what the other slope adds to that */
    Marks *mostly;      /* [runs] the units that are usually positive */
    float *d_bias;      /* [d] */
    float *d_features;  /* [runs, 4d] usual W */
    float *features;    /* [runs, 4d] the sum of [o, c, o * c, |o - c|] */
    float *d_uses;      /* [entries + words, d] the gradient of each use of a vector */
    i64 parts;
    float *d_weight;    /* [parts, d, 4d] the exceptions' share, from each part of the chunks */
} Backward;

/* Fills in `usual`, `change`, `mostly` and `d_bias`, so that the caller can make `d_features`. */
i64 attention_slopes(const Backward *back) {
    const Attention *p = &back->of;
    i64 d = p->d, entries = p->plan.chunks[p->chunks - 1].end;
    memset(back->usual, 0, p->runs * d * sizeof(float));
    memset(back->d_bias, 0, d * sizeof(float));
    for (i64 pair = 0; pair < p->pairs; pair++)
        for (i64 run = p->plan.pair_run[pair]; run >= 0; run = p->plan.run_parent[run])
            add_scaled(back->usual + run * d, 1.f / p->lengths[pair], back->d_out + pair * d, d);
    for (i64 run = 0, entry = 0; run < p->runs; run++) {
        float length = 0, *usual = back->usual + run * d, *change = back->change + run * d;
        for (; entry < entries && p->plan.entry_run[entry] == run; entry++) length++;
        EACH(i, d) AT(change + i) = AT(p->positives + run * d + i) - length / 2;
        mark_row(change, d, back->mostly + run * mark_words(d));
        EACH(i, d) {
            vec above = AT(usual + i), count = AT(p->positives + run * d + i);
            ivec mostly = AT(change + i) > 0.f;
            AT(back->d_bias + i) += above * (count + LEAK * (length - count));
            AT(usual + i) = above * choose(mostly, splat(1), splat(LEAK));
            AT(change + i) = above * choose(mostly, splat(LEAK - 1), splat(1 - LEAK));
        }
    }
    return 0;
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
    const Attention *p = &back->of;
    const i64 d = p->d, words = mark_words(d), *run = p->plan.entry_run;
    Block b;
    load_key(p, chunk, &b, scratch);
    Rows o = rows_at(b.rest, d), dc = corner(o, BLOCK, 0);
    float *features = row(dc, BLOCK), *corrected = features + 4 * d, *d_score = corrected + 4 * d;
    Marks *odd = (Marks *)(d_score + b.length * BLOCK);
    Rows d_a = rows_at(back->d_uses + (p->plan.chunks[p->chunks - 1].end + chunk.first_word) * d, d);
    memset(d_a.data, 0, b.length * d * sizeof(float));
    i64 runs = run[chunk.end - 1] + 1 - run[chunk.first];
    memset(back->features + run[chunk.first] * 4 * d, 0, runs * 4 * d * sizeof(float));

    for (i64 first = chunk.first; first < chunk.end; first += BLOCK) {
        Rows d_o = rows_at(back->d_uses + first * d, d);
        attend(p, &b, first, chunk.end);
        for (i64 r = 0, entry = first; r < b.rows; r++, entry++) {
            const float *change = back->change + run[entry] * d, *x = row(b.o, r), *c = row(b.c, r);
            const float *df = back->d_features + run[entry] * 4 * d;
            Marks any = 0;
            for (i64 i = 0; i < words; i++)
                any |= odd[i] = p->positive[entry * words + i] ^ back->mostly[run[entry] * words + i];
            if (any) {
                sparse_product(1, 4 * d, d, rows_at(change, 0), odd, unpacked(p->weight, 4 * d),
                               rows_at(df, 0), rows_at(corrected, 0));
                df = corrected;
            }
            EACH(i, d) {
                vec own = AT(x + i), summary = AT(c + i), gap = own - summary;
                vec d_times = AT(df + 2 * d + i), d_abs = AT(df + 3 * d + i);
                vec d_gap = choose(gap > 0.f, d_abs, choose(gap < 0.f, -d_abs, splat(0)));
                AT(row(d_o, r) + i) = AT(df + i) + d_times * summary + d_gap;
                AT(row(dc, r) + i) = AT(df + d + i) + d_times * own - d_gap;
                AT(row(o, r) + i) = AT(features + i) = own;
                AT(features + d + i) = summary;
                AT(features + 2 * d + i) = own * summary;
                AT(features + 3 * d + i) = magnitude(gap);
            }
            add_scaled(back->features + run[entry] * 4 * d, 1, features, 4 * d);
            EACH_MARK(unit, odd, d) add_scaled(d_weight + unit * 4 * d, change[unit], features, 4 * d);
        }
        through_summary(&b, o, dc, d_o, d_a, d_score);
    }
}

static void backward_part(const void *problem, i64 part, float *scratch) {
    const Backward *back = problem;
    const Attention *p = problem;
    i64 floats = 4 * p->d * p->d;
    float *d_weight = memset(back->d_weight + part * floats, 0, floats * sizeof(float));
    for (i64 chunk = part; chunk < p->chunks; chunk += back->parts)
        backward_chunk(back, p->plan.chunks[chunk], d_weight, scratch);
}

i64 attention_backward(const Backward *back) {
    const Attention *p = &back->of;
    i64 floats = block_floats(p) + (2 * BLOCK + 9) * p->d + p->longest * BLOCK;
    return share(p->team, backward_part, back, back->parts, floats);
}
