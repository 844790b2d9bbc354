/* Appendix B.1's attention with its mean over tokens, for many (text, key) pairs.
 * Pairs come sorted by key, and each (node, key) is computed once. See attention.py. */
#include "simd.h"

#define LEAK 0.01f

typedef struct {
    i64 d, pairs;
    const i64 *text, *key;                /* [pairs] */
    const i64 *text_offsets, *text_path;  /* rows of o for each text */
    const i64 *key_offsets, *key_path;    /* rows of a for each key */
    const float *o, *a;                   /* token encodings */
    const float *from_o, *from_a;         /* W_o o + b and W_c a */
    i64 *slot, *nodes;                    /* scratch [rows of o]; slot holds -1 between keys */
    float *alpha;                         /* scratch [BLOCK + 1, stride] */
    i64 stride;                           /* the longest key, rounded up to 16 */
    float *features;                      /* scratch [BLOCK, 6d] */
} Problem;

#define TOKENS(at, p, pair) \
    for (i64 at = p->text_offsets[p->text[pair]]; at < p->text_offsets[p->text[pair] + 1]; at++)

static float share(const Problem *p, i64 pair) {
    return 1.f / (p->text_offsets[p->text[pair] + 1] - p->text_offsets[p->text[pair]]);
}

/* Lists the distinct nodes of the pairs that share the key of `first`; returns their end. */
static i64 gather(const Problem *p, i64 first, i64 *count) {
    i64 pair = first;
    for (*count = 0; pair < p->pairs && p->key[pair] == p->key[first]; pair++)
        TOKENS(at, p, pair) {
            i64 node = p->text_path[at];
            if (p->slot[node] < 0) p->nodes[p->slot[node] = (*count)++] = node;
        }
    return pair;
}

/* The weights alpha over the key's words, the summary c, and the features [o * c, |o - c|]. */
INLINE void attend(const Problem *p, const float *o, const i64 *words, i64 length, float *alpha,
                   float *c, float *features) {
    i64 d = p->d;
    float top = -__builtin_inff(), total = 0;
    for (i64 j = 0; j < length; j++) {
        alpha[j] = dot(o, p->a + words[j] * d, d);
        top = alpha[j] > top ? alpha[j] : top;
    }
    EACH(j, length) AT(alpha + j) = exp_lanes(AT(alpha + j) - top);
    for (i64 j = 0; j < length; j++) total += alpha[j];
    EACH(j, length) AT(alpha + j) *= 1.f / total;
    EACH(i, d) {
        vec sum = {0};
        for (i64 j = 0; j < length; j++) sum += alpha[j] * AT(p->a + words[j] * d + i);
        vec gap = AT(o + i) - sum;
        AT(c + i) = sum;
        AT(features + i) = AT(o + i) * sum;
        AT(features + d + i) = (vec)((ivec)gap & 0x7fffffff);
    }
}

/* weight_t is [2d, d]; writes out [pairs, d]. With `keep`, z holds every pre-activation for the
 * backward pass; without, it is reused for each key and stays in cache. */
void attention_forward(const Problem *p, const float *weight_t, float *out, float *z, i64 keep) {
    i64 d = p->d, count;
    float *c = p->features + BLOCK * 2 * d;
    for (i64 first = 0, end; first < p->pairs; first = end, z += keep * count * d) {
        end = gather(p, first, &count);
        const i64 *words = p->key_path + p->key_offsets[p->key[first]];
        i64 length = p->key_offsets[p->key[first] + 1] - p->key_offsets[p->key[first]];
        for (i64 start = 0; start < count; start += BLOCK) {
            i64 rows = count - start < BLOCK ? count - start : BLOCK;
            for (i64 row = 0; row < rows; row++) {
                i64 node = p->nodes[start + row];
                attend(p, p->o + node * d, words, length, p->alpha, c, p->features + row * 2 * d);
                EACH(i, d) {
                    vec sum = AT(p->from_o + node * d + i);
                    for (i64 j = 0; j < length; j++)
                        sum += p->alpha[j] * AT(p->from_a + words[j] * d + i);
                    AT(z + (start + row) * d + i) = sum;
                }
            }
            add_product(rows, d, 2 * d, p->features, 2 * d, 1, weight_t, z + start * d);
        }
        for (i64 pair = first; pair < end; pair++) {
            float *mean = out + pair * d, weight = share(p, pair);
            memset(mean, 0, d * sizeof(float));
            TOKENS(at, p, pair) EACH(i, d) {
                vec x = AT(z + p->slot[p->text_path[at]] * d + i);
                AT(mean + i) += weight * choose(x > 0.f, x, LEAK * x);
            }
        }
        for (i64 i = 0; i < count; i++) p->slot[p->nodes[i]] = -1;
    }
}

/* weight is [d, 2d]; dz is scratch [rows of o, d]. Adds to the five gradients. */
void attention_backward(const Problem *p, const float *weight, const float *d_out, const float *z,
                        float *dz, float *d_o, float *d_a, float *d_from_o, float *d_from_a,
                        float *d_weight) {
    i64 d = p->d, count;
    float *features = p->features, *d_features = features + BLOCK * 2 * d;
    float *summaries = d_features + BLOCK * 2 * d, *dc = summaries + BLOCK * d;
    float *d_alpha = p->alpha + BLOCK * p->stride;
    for (i64 first = 0, end; first < p->pairs; first = end, z += count * d) {
        end = gather(p, first, &count);
        const i64 *words = p->key_path + p->key_offsets[p->key[first]];
        i64 length = p->key_offsets[p->key[first] + 1] - p->key_offsets[p->key[first]];
        memset(dz, 0, count * d * sizeof(float));
        for (i64 pair = first; pair < end; pair++)
            TOKENS(at, p, pair)
                add_scaled(dz + p->slot[p->text_path[at]] * d, share(p, pair), d_out + pair * d, d);
        EACH(i, count * d) AT(dz + i) *= choose(AT(z + i) > 0.f, splat(1), splat(LEAK));
        for (i64 start = 0; start < count; start += BLOCK) {
            i64 rows = count - start < BLOCK ? count - start : BLOCK;
            for (i64 row = 0; row < rows; row++)
                attend(p, p->o + p->nodes[start + row] * d, words, length,
                       p->alpha + row * p->stride, summaries + row * d, features + row * 2 * d);
            add_product(d, 2 * d, rows, dz + start * d, 1, d, features, d_weight);
            memset(d_features, 0, rows * 2 * d * sizeof(float));
            add_product(rows, 2 * d, d, dz + start * d, d, 1, weight, d_features);
            for (i64 row = 0; row < rows; row++) {
                i64 node = p->nodes[start + row];
                const float *o = p->o + node * d, *c = summaries + row * d;
                const float *grad = dz + (start + row) * d, *df = d_features + row * 2 * d;
                const float *alpha = p->alpha + row * p->stride;
                add_scaled(d_from_o + node * d, 1, grad, d);
                EACH(i, d) {
                    vec gap = AT(o + i) - AT(c + i), d_abs = AT(df + d + i);
                    vec d_gap = choose(gap > 0.f, d_abs, choose(gap < 0.f, -d_abs, splat(0)));
                    AT(d_o + node * d + i) += AT(df + i) * AT(c + i) + d_gap;
                    AT(dc + i) = AT(df + i) * AT(o + i) - d_gap;
                }
                float mean = 0;
                for (i64 j = 0; j < length; j++) {
                    d_alpha[j] = dot(dc, p->a + words[j] * d, d)
                               + dot(grad, p->from_a + words[j] * d, d);
                    mean += alpha[j] * d_alpha[j];
                }
                for (i64 j = 0; j < length; j++) {
                    float weight_j = alpha[j], d_score = weight_j * (d_alpha[j] - mean);
                    i64 at = words[j] * d;
                    EACH(i, d) {
                        AT(d_from_a + at + i) += weight_j * AT(grad + i);
                        AT(d_a + at + i) += weight_j * AT(dc + i) + d_score * AT(o + i);
                        AT(d_o + node * d + i) += d_score * AT(p->a + at + i);
                    }
                }
            }
        }
        for (i64 i = 0; i < count; i++) p->slot[p->nodes[i]] = -1;
    }
}
