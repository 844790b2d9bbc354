/* What both passes of the attention share: a block of texts' nodes attends to one key. */
#pragma once
#include "matrices.h"
#include "pairs.h"
#include "sparse.h"

#define LEAK 0.01f

/* Where each word's weight for the rows from r is, in a [length, BLOCK] array. */
#define EACH_WORD(at, r, length) for (i64 at = r; at < (length) * BLOCK; at += BLOCK)

typedef struct {
    Pairs pairs;
    i64 d;
    float *vectors;  /* [nodes, d] */
    float *weight;   /* [d, 4d] */
    Marks *positive; /* [entries] the units above the activation's bend, to keep; or NULL */
    float *bias;     /* [d]; in the backward pass, its gradient */
    float *out;      /* [pairs, d]; likewise */
    float *d_vectors, *d_weight; /* there only */
} Attention;

/* Some entries of a chunk, in a thread's scratch. */
typedef struct {
    i64 d, rows, length;
    Rows o, c;    /* [rows, d] the nodes' vectors, and their summaries of the key */
    Rows a;       /* [length, d] the key's words */
    float *alpha; /* [length, BLOCK], so that a vector holds one word's weight for several rows */
    float *rest;  /* of the scratch */
} Block;

INLINE i64 block_floats(const Plan *plan, i64 d) {
    return plan->longest_key * (d + BLOCK) + BLOCK * d;
}

static void load_key(const Attention *p, const Plan *plan, Chunk chunk, Block *b, float *scratch) {
    i64 d = b->d = p->d, length = b->length = chunk.length;
    b->a = rows_at(scratch, d), b->c = corner(b->a, length, 0);
    b->alpha = row(b->c, BLOCK), b->rest = b->alpha + length * BLOCK;
    copy_rows(length, d, (Rows){p->vectors, d, plan->word_node + chunk.first_word}, b->a);
    if (length > 1) return;
    /* A third of the commands are one word, which has all the weight. */
    EACH(r, BLOCK) AT(b->alpha + r) = splat(1);
    b->c = rows_at(b->a.data, 0);
}

/* out[j, r] = x[r] . a[j], with zeros up to a whole vector of rows. */
static void dots(const Block *b, Rows x, float *out) {
    for (i64 r = 0; r < b->rows; r += 4) {
        const float *left[4];
        UNROLLED for (int i = 0; i < 4; i++) left[i] = row(x, least(r + i, b->rows - 1));
        for (i64 j = 0; j < b->length; j++) {
            const float *word = row(b->a, j);
            vec sum[4] = {0};
            EACH(at, b->d)
                UNROLLED for (int i = 0; i < 4; i++) sum[i] += AT(left[i] + at) * AT(word + at);
            *(quad *)(out + j * BLOCK + r) = sum_each(sum);
        }
    }
    for (i64 j = 0; j < b->length; j++)
        for (i64 r = b->rows; r % LANES; r++) out[j * BLOCK + r] = 0;
}

/* out[r] = start[r] + the sum of weights[j, r] words[j] */
static void mix(const Block *b, const float *weights, Rows words, Rows start, Rows out) {
    Panels right = unpacked(words.data, words.step);
    product(b->rows, b->d, b->length, rows_at(weights, 1), BLOCK, right, start, out);
}

/* Moves on to as many of the entries from `first` to `end` as fit, and fills in alpha and c. */
static void attend(const Attention *p, const Plan *plan, Block *b, i64 first, i64 end) {
    b->rows = least(BLOCK, end - first);
    b->o = (Rows){p->vectors, p->d, plan->entry_node + first};
    if (b->length == 1) return;
    float *alpha = b->alpha;
    dots(b, b->o, alpha);
    EACH(r, b->rows) {
        vec top = AT(alpha + r), total = {0};
        EACH_WORD(j, r, b->length) top = choose(AT(alpha + j) > top, AT(alpha + j), top);
        EACH_WORD(j, r, b->length) total += AT(alpha + j) = exp_lanes(AT(alpha + j) - top);
        EACH_WORD(j, r, b->length) AT(alpha + j) /= total;
    }
    mix(b, alpha, b->a, ZEROS, b->c);
}
