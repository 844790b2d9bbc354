/* Attention flow between texts of any lengths. See flow.py.
 *
 * A task is one context with its query. The scores of a block of tokens never leave the cache, and
 * the backward pass makes them again. */
#include "matrices.h"

#define NEVER -1e30f /* the score of a column that only pads the query */

typedef struct {
    i64 d, pairs;
    const i64 *c_offsets, *q_offsets; /* [pairs + 1] */
    float *c, *q;                     /* [tokens, d] */
    float *w;                         /* [3, d] a score's weights for c, q and c * q */
    float *out;                       /* [c's tokens, 4d] */
    float *beta;                      /* [c's tokens] each one's weight in b */
    float *d_out, *d_c, *d_q;         /* for the backward pass */
    float *d_w;                       /* [pairs, 3, d] */
} Flow;

typedef struct {
    i64 d, tokens, words, width; /* the width is `words` rounded up to whole vectors */
    Rows c, q, out;
    Panels q_transposed;
    float *beta, *padding, *b;
    Rows keys, weights; /* [BLOCK, d] and [BLOCK, width] */
    float *spare;
} Pair;

static i64 width_of(i64 words) { return pieces(words, 16) * 16; }

static i64 scratch_for(const Flow *p) {
    i64 width = 0, d = p->d;
    for (i64 i = 0; i < p->pairs; i++) {
        i64 own = width_of(p->q_offsets[i + 1] - p->q_offsets[i]);
        if (own > width) width = own;
    }
    return (d + 1) * width + packed_size(d, width) + 2 * d + BLOCK * (3 * d + 2 * width);
}

static Pair open_pair(const Flow *p, i64 task, float *scratch) {
    i64 d = p->d, first = p->c_offsets[task], words = p->q_offsets[task + 1] - p->q_offsets[task];
    Pair x = {d, p->c_offsets[task + 1] - first, words, width_of(words), rows_at(p->c + first * d, d),
              rows_at(scratch, d), rows_at(p->out + first * 4 * d, 4 * d)};
    memcpy(scratch, p->q + p->q_offsets[task] * d, words * d * sizeof(float));
    memset(row(x.q, words), 0, (x.width - words) * d * sizeof(float));
    x.q_transposed = pack_transposed(d, x.width, x.q, row(x.q, x.width));
    x.beta = p->beta + first;
    x.padding = row(x.q, x.width) + packed_size(d, x.width);
    for (i64 j = 0; j < x.width; j++) x.padding[j] = j < words ? 0 : NEVER;
    x.b = x.padding + x.width;
    x.keys = rows_at(x.b + d, d);
    x.weights = rows_at(row(x.keys, BLOCK), x.width);
    x.spare = row(x.weights, BLOCK);
    return x;
}

INLINE float total(vec x) {
    float sum = 0;
    for (int i = 0; i < LANES; i++) sum += x[i];
    return sum;
}

INLINE float dot(const float *x, const float *y, i64 d) {
    vec sum = splat(0);
    EACH(i, d) sum += AT(x + i) * AT(y + i);
    return total(sum);
}

/* Fills `keys` and `weights` for these tokens. Gives each one's top score and where it stands. */
static void attend(const Pair *x, const float *w, i64 first, i64 rows, float *tops, i64 *best) {
    i64 d = x->d;
    for (i64 r = 0; r < rows; r++) {
        const float *c = row(x->c, first + r);
        EACH(i, d) AT(row(x->keys, r) + i) = AT(c + i) * AT(w + 2 * d + i) + AT(w + d + i);
    }
    product(rows, x->width, d, x->keys, 1, x->q_transposed, rows_at(x->padding, 0), x->weights);
    for (i64 r = 0; r < rows; r++) {
        float *scores = row(x->weights, r), top = NEVER;
        vec most = AT(scores), sum = splat(0);
        EACH(j, x->width) most = choose(AT(scores + j) > most, AT(scores + j), most);
        for (int i = 0; i < LANES; i++) top = most[i] > top ? most[i] : top;
        if (tops) tops[r] = top + dot(row(x->c, first + r), w, d);
        if (best)
            for (best[r] = 0; best[r] + 1 < x->words && scores[best[r]] != top;) best[r]++;
        EACH(j, x->width) sum += AT(scores + j) = exp_lanes(AT(scores + j) - top);
        float scale = 1 / total(sum);
        EACH(j, x->width) AT(scores + j) *= scale;
    }
}

static void sum_context(const Pair *x) {
    memset(x->b, 0, x->d * sizeof(float));
    for (i64 t = 0; t < x->tokens; t++) add_scaled(x->b, x->beta[t], row(x->c, t), x->d);
}

static void forward_pair(const void *problem, i64 task, float *scratch) {
    const Flow *p = problem;
    Pair x = open_pair(p, task, scratch);
    i64 d = x.d;
    for (i64 first = 0; first < x.tokens; first += BLOCK) {
        i64 rows = least(BLOCK, x.tokens - first);
        attend(&x, p->w, first, rows, x.beta + first, NULL);
        product(rows, d, x.words, x.weights, 1, unpacked(x.q.data, d), ZEROS, corner(x.out, first, d));
    }
    float top = NEVER, sum = 0;
    for (i64 t = 0; t < x.tokens; t++) top = x.beta[t] > top ? x.beta[t] : top;
    for (i64 t = 0; t < x.tokens; t++) sum += x.beta[t] = exp_lanes(splat(x.beta[t] - top))[0];
    for (i64 t = 0; t < x.tokens; t++) x.beta[t] /= sum;
    sum_context(&x);
    for (i64 t = 0; t < x.tokens; t++) {
        float *out = row(x.out, t);
        EACH(i, d) {
            vec c = AT(row(x.c, t) + i), a = AT(out + d + i);
            AT(out + i) = c, AT(out + 2 * d + i) = c * a, AT(out + 3 * d + i) = AT(x.b + i) * a;
        }
    }
}

KERNEL(flow_forward, Flow) { share(work, forward_pair, p, p->pairs, scratch_for(p)); }

static void backward_pair(const void *problem, i64 task, float *scratch) {
    const Flow *p = problem;
    Pair x = open_pair(p, task, scratch);
    i64 d = x.d, best[BLOCK];
    const float *w = p->w;
    float *d_b = x.spare, *d_w = p->d_w + task * 3 * d, d_tops[BLOCK];
    Rows d_a = rows_at(d_b + d, d), d_keys = rows_at(row(d_a, BLOCK), d);
    Rows d_scores = rows_at(row(d_keys, BLOCK), x.width);
    Rows d_out = rows_at(p->d_out + p->c_offsets[task] * 4 * d, 4 * d);
    Rows d_c = rows_at(p->d_c + p->c_offsets[task] * d, d);
    Rows d_q = rows_at(p->d_q + p->q_offsets[task] * d, d);
    memset(d_b, 0, d * sizeof(float));
    memset(d_w, 0, 3 * d * sizeof(float));
    memset(d_q.data, 0, x.words * d * sizeof(float));
    sum_context(&x);
    for (i64 t = 0; t < x.tokens; t++)
        EACH(i, d) AT(d_b + i) += AT(row(d_out, t) + 3 * d + i) * AT(row(x.out, t) + d + i);
    float along_b = dot(d_b, x.b, d);

    for (i64 first = 0; first < x.tokens; first += BLOCK) {
        i64 rows = least(BLOCK, x.tokens - first);
        attend(&x, w, first, rows, NULL, best);
        for (i64 r = 0; r < rows; r++) {
            const float *g = row(d_out, first + r), *c = row(x.c, first + r);
            EACH(i, d) AT(row(d_a, r) + i) =
                AT(g + d + i) + AT(g + 2 * d + i) * AT(c + i) + AT(g + 3 * d + i) * AT(x.b + i);
        }
        product(rows, x.width, d, d_a, 1, x.q_transposed, ZEROS, d_scores);
        for (i64 r = 0; r < rows; r++) {
            float *scores = row(d_scores, r), mean = dot(row(d_a, r), row(x.out, first + r) + d, d);
            EACH(j, x.width) AT(scores + j) = AT(row(x.weights, r) + j) * (AT(scores + j) - mean);
            d_tops[r] = x.beta[first + r] * (dot(d_b, row(x.c, first + r), d) - along_b);
            scores[best[r]] += d_tops[r];
        }
        product(rows, d, x.words, d_scores, 1, unpacked(x.q.data, d), ZEROS, d_keys);
        product(x.words, d, rows, rows_at(d_scores.data, 1), x.width, unpacked(x.keys.data, d), d_q, d_q);
        product(x.words, d, rows, rows_at(x.weights.data, 1), x.width, unpacked(d_a.data, d), d_q, d_q);
        for (i64 r = 0; r < rows; r++) {
            i64 t = first + r;
            const float *g = row(d_out, t);
            EACH(i, d) {
                vec c = AT(row(x.c, t) + i), a = AT(row(x.out, t) + d + i);
                vec d_key = AT(row(d_keys, r) + i);
                AT(row(d_c, t) + i) = AT(g + i) + AT(g + 2 * d + i) * a + x.beta[t] * AT(d_b + i) +
                                      d_tops[r] * AT(w + i) + d_key * AT(w + 2 * d + i);
                AT(d_w + i) += d_tops[r] * c;
                AT(d_w + d + i) += d_key;
                AT(d_w + 2 * d + i) += d_key * c;
            }
        }
    }
}

KERNEL(flow_backward, Flow) { share(work, backward_pair, p, p->pairs, scratch_for(p)); }
