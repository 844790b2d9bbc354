/* What both passes of the attention share: a block of texts' nodes attends to one key. */
#pragma once
#include "pairs.h"
#include "sparse.h"
#include "threads.h"

#define LEAK 0.01f

/* Where each word's weight for the rows from r is, in a [length, BLOCK] array. */
#define EACH_WORD(at, r, length) for (i64 at = r; at < (length) * BLOCK; at += BLOCK)

typedef struct {
    Team team;
    i64 d, pairs, runs, chunks, longest;
    Plan plan;
    const i64 *lengths; /* [pairs] of the texts */
    float *vectors;     /* [nodes, d] */
    float *weight;      /* [d, 4d] */
    /* All that the backward pass keeps. The forward pass fills them in, unless they are NULL. */
    Marks *positive;    /* [entries] the units that are above the activation's bend */
    float *positives;   /* [runs, d] how often each one is */
} Attention;

/* Some entries of a chunk, in a thread's scratch. */
typedef struct {
    i64 d, rows, length, nodes[BLOCK];
    Rows o, c;    /* [rows, d] the nodes' vectors, and their summaries of the key */
    Rows a;       /* [length, d] the key's words */
    float *alpha; /* [length, BLOCK], so that a vector holds one word's weight for several rows */
    float *rest;  /* of the scratch */
} Block;

INLINE i64 block_floats(const Attention *p) { return p->longest * (p->d + BLOCK) + BLOCK * p->d; }

static void load_key(const Attention *p, Chunk chunk, Block *b, float *scratch) {
    i64 d = b->d = p->d, length = b->length = chunk.length;
    b->o = (Rows){p->vectors, d, b->nodes};
    b->a = rows_at(scratch, d), b->c = corner(b->a, length, 0);
    b->alpha = row(b->c, BLOCK), b->rest = b->alpha + length * BLOCK;
    for (i64 j = 0; j < length; j++) {
        i64 node = p->plan.row_node[p->plan.word_row[chunk.first_word + j]];
        memcpy(row(b->a, j), p->vectors + node * d, d * sizeof(float));
    }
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
static void attend(const Attention *p, Block *b, i64 first, i64 end) {
    b->rows = least(BLOCK, end - first);
    for (i64 r = 0; r < b->rows; r++) b->nodes[r] = p->plan.row_node[p->plan.entry_row[first + r]];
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
