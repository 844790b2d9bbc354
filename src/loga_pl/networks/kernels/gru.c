/* A GRU over the prefix tree of many texts: a beginning that texts share is run once.
 * Nodes are numbered by depth; levels[t] is the first node at depth t. See gru.py. */
#include "simd.h"

/* Fills path[token] = its node, and parent, word and levels. Returns the number of levels.
 * `table` is `slots` (a power of two above the token count) entries of -1. */
i64 prefix_tree(i64 texts, const i64 *offsets, const i64 *words, i64 slots, i64 *table, i64 *alive,
                i64 *path, i64 *parent, i64 *word, i64 *levels) {
    i64 nodes = 0, depth = 0;
    for (i64 i = 0; i < texts; i++) alive[i] = i;
    for (; texts; depth++) {
        levels[depth] = nodes;
        i64 longer = 0;
        for (i64 i = 0; i < texts; i++) {
            i64 text = alive[i], at = offsets[text] + depth, above = depth ? path[at - 1] : -1;
            uint64_t key = (uint64_t)above << 32 | (uint64_t)words[at];
            i64 slot = (key * 0x9E3779B97F4A7C15u) >> 32 & (slots - 1), node;
            while ((node = table[slot]) >= 0 && (parent[node] != above || word[node] != words[at]))
                slot = (slot + 1) & (slots - 1);
            if (node < 0) {
                node = table[slot] = nodes++;
                parent[node] = above;
                word[node] = words[at];
            }
            path[at] = node;
            if (at + 1 < offsets[text + 1]) alive[longer++] = text;
        }
        texts = longer;
    }
    levels[depth] = nodes;
    return depth;
}

static void copy_parent(float *to, const float *h, i64 parent, i64 d) {
    EACH(i, d) AT(to + i) = parent < 0 ? splat(0) : AT(h + parent * d + i);
}

/* inputs [words, 3d] holds W_ih x + b_ih; weight_t [d, 3d]. Writes h [nodes, d] and, if given,
 * gates [nodes, 4d]. `scratch` is [BLOCK, 4d]. */
void gru_forward(i64 d, i64 depth, const i64 *levels, const i64 *parent, const i64 *word,
                 const float *inputs, const float *weight_t, const float *bias, float *h,
                 float *gates, float *scratch) {
    float *before = scratch, *hidden = scratch + BLOCK * d;
    for (i64 t = 0; t < depth; t++)
        for (i64 first = levels[t]; first < levels[t + 1]; first += BLOCK) {
            i64 rows = levels[t + 1] - first < BLOCK ? levels[t + 1] - first : BLOCK;
            for (i64 row = 0; row < rows; row++) {
                copy_parent(before + row * d, h, parent[first + row], d);
                memcpy(hidden + row * 3 * d, bias, 3 * d * sizeof(float));
            }
            if (t) add_product(rows, 3 * d, d, before, d, 1, weight_t, hidden);
            for (i64 row = 0, node = first; row < rows; row++, node++) {
                const float *x = inputs + word[node] * 3 * d, *y = hidden + row * 3 * d;
                EACH(i, d) {
                    vec reset = sigmoid_lanes(AT(x + i) + AT(y + i));
                    vec keep = sigmoid_lanes(AT(x + d + i) + AT(y + d + i));
                    vec fresh = tanh_lanes(AT(x + 2 * d + i) + reset * AT(y + 2 * d + i));
                    AT(h + node * d + i) = fresh + keep * (AT(before + row * d + i) - fresh);
                    if (!gates) continue;
                    float *g = gates + node * 4 * d + i;
                    AT(g) = reset, AT(g + d) = keep, AT(g + 2 * d) = fresh;
                    AT(g + 3 * d) = AT(y + 2 * d + i);
                }
            }
        }
}

static int is_zero(const float *x, i64 d) {
    for (i64 i = 0; i < d; i++)
        if (x[i] != 0) return 0;
    return 1;
}

/* Consumes dh [nodes, d]; adds to d_inputs, d_weight [3d, d] and d_bias. Nodes that no gradient
 * reaches, such as those read only for TD targets, are skipped. `scratch` is [2 BLOCK, 5d]. */
void gru_backward(i64 d, i64 depth, const i64 *levels, const i64 *parent, const i64 *word,
                  const float *weight, const float *h, const float *gates, float *dh,
                  float *d_inputs, float *d_weight, float *d_bias, float *scratch) {
    float *before = scratch, *d_hidden = scratch + 2 * BLOCK * d;
    float *d_before = scratch + 8 * BLOCK * d;
    i64 held = 0, above[BLOCK]; /* rows wait until there are enough for a product with d_weight */
    for (i64 t = depth - 1; t >= 0; t--)
        for (i64 node = levels[t]; node < levels[t + 1];) {
            i64 rows = 0;
            for (; node < levels[t + 1] && rows < BLOCK; node++) {
                if (is_zero(dh + node * d, d)) continue;
                const float *g = gates + node * 4 * d;
                float *old = before + (held + rows) * d, *dy = d_hidden + (held + rows) * 3 * d;
                float *dx = d_inputs + word[node] * 3 * d;
                copy_parent(old, h, above[rows] = parent[node], d);
                EACH(i, d) {
                    vec reset = AT(g + i), keep = AT(g + d + i), fresh = AT(g + 2 * d + i);
                    vec grad = AT(dh + node * d + i);
                    vec d_fresh = grad * (1.f - keep) * (1.f - fresh * fresh);
                    vec d_keep = grad * (AT(old + i) - fresh) * keep * (1.f - keep);
                    vec d_reset = d_fresh * AT(g + 3 * d + i) * reset * (1.f - reset);
                    AT(dx + i) += d_reset, AT(dx + d + i) += d_keep, AT(dx + 2 * d + i) += d_fresh;
                    AT(dy + i) = d_reset, AT(dy + d + i) = d_keep;
                    AT(dy + 2 * d + i) = d_fresh * reset;
                    AT(d_before + rows * d + i) = grad * keep;
                }
                add_scaled(d_bias, 1, dy, 3 * d);
                rows++;
            }
            if (!t) continue; /* the state before a first word is zero */
            add_product(rows, d, 3 * d, d_hidden + held * 3 * d, 3 * d, 1, weight, d_before);
            for (i64 row = 0; row < rows; row++)
                add_scaled(dh + above[row] * d, 1, d_before + row * d, d);
            held += rows;
            if (held >= BLOCK || (t == 1 && node == levels[2])) {
                add_product(3 * d, d, held, d_hidden, 1, 3 * d, before, d_weight);
                held = 0;
            }
        }
}
