/* GRUs over prefix trees. See gru.py.
 *
 * A task is a grove: some whole subtrees of one GRU's tree, run depth by depth. */
#include <stdlib.h>

#include "matrices.h"

typedef struct { float *input, *hidden, *input_bias, *hidden_bias; } Weights; /* as in nn.GRU */

typedef struct {
    i64 d, e, groups, vocabulary; /* d and e are the widths of a state and of a word */
    const i64 *node_bounds, *input_bounds, *parent, *input, *word; /* tree.py's PrefixTree */
    i64 zero_roots;
    float *x;        /* [vocabulary, e] */
    float *h;        /* [nodes, d], with the roots given */
    float *gates;    /* [nodes, 4d] reset, keep, W_hn h + b_hn and the fresh state, or NULL */
    float *d_out, *d_x, *d_roots; /* for the backward pass; d_roots is NULL with zero_roots */
    Weights weights[];            /* for each group, and in that pass then their gradients */
} GRUs;

typedef struct { i64 group, first, end; } Grove; /* its nodes are order[first:end] */

typedef struct {
    i64 count;
    Grove *groves;
    i64 *depth, *order; /* [nodes] */
} Forest;

/* Makes a grove of the subtrees whose tops are from `first` to `end`, with its nodes by depth. */
static void plant(Forest *f, i64 group, i64 first, i64 end, i64 last, const i64 *top, i64 *next) {
    i64 deepest = 0, start = f->count ? f->groves[f->count - 1].end : 0, at = start;
#define OWN_NODES \
    for (i64 node = first; node < last; node++) \
        if (first <= top[node] && top[node] < end)
    OWN_NODES {
        if (f->depth[node] == deepest) next[deepest++] = 0;
        next[f->depth[node]]++;
    }
    for (i64 t = 0; t < deepest; t++) {
        i64 count = next[t];
        next[t] = at, at += count;
    }
    OWN_NODES f->order[next[f->depth[node]]++] = node;
#undef OWN_NODES
    f->groves[f->count++] = (Grove){group, start, at};
}

static int larger_first(const void *left, const void *right) {
    const Grove *a = left, *b = right;
    return (b->end - b->first) - (a->end - a->first);
}

/* A smaller grove has fewer rows to a product, so trees are cut only as the threads need. */
static Forest divide(Work *work, const GRUs *p) {
    i64 roots = p->node_bounds[0], nodes = p->node_bounds[p->groups], threads = work->means.threads;
    Forest f = {0, BORROW(Grove, p->groups * threads), BORROW(i64, nodes), BORROW(i64, nodes)};
    i64 *top = BORROW(i64, nodes), *below = FILLED(i64, nodes, 0), *scratch = BORROW(i64, nodes);
    for (i64 node = roots; node < nodes; node++) {
        i64 above = p->parent[node];
        f.depth[node] = above < roots ? 0 : f.depth[above] + 1;
        below[top[node] = above < roots ? node : top[above]]++;
    }
    for (i64 group = 0; group < p->groups; group++) {
        i64 first = p->node_bounds[group], last = p->node_bounds[group + 1], held = 0;
        i64 total = last - first, cuts = pieces(total * threads, nodes);
        for (i64 node = first; node < last; node++) {
            held += below[node];
            if (!held || (held * cuts < total && node + 1 < last)) continue;
            plant(&f, group, first, node + 1, last, top, scratch);
            first = node + 1, held = 0;
        }
    }
    qsort(f.groves, f.count, sizeof(Grove), larger_first);
    return f;
}

/* A group's rows of an array that has one for each input, and its words' vectors. */
static Rows own_inputs(const GRUs *p, i64 group, float *data, i64 step) {
    return rows_at(data + p->input_bounds[group] * step, step);
}

static Rows own_words(const GRUs *p, i64 group) {
    return (Rows){p->x, p->e, p->word + p->input_bounds[group]};
}

typedef struct {
    const GRUs *of;
    Forest forest;
    float *inputs; /* [inputs, 3d] W_ih x + b_ih */
} Forward;

static void forward_grove(const void *problem, i64 task, float *scratch) {
    const GRUs *p = ((const Forward *)problem)->of;
    const Forest *f = &((const Forward *)problem)->forest;
    const float *inputs = ((const Forward *)problem)->inputs;
    Grove grove = f->groves[task];
    i64 d = p->d, above[BLOCK];
    Rows bias = rows_at(p->weights[grove.group].hidden_bias, 0);
    Rows before = {p->h, d, above}, plain = rows_at(p->weights[grove.group].hidden, d);
    Panels weight = pack_transposed(d, 3 * d, plain, scratch + BLOCK * 3 * d);
    for (i64 at = grove.first, rows; at < grove.end; at += rows) {
        const i64 *nodes = f->order + at, depth = f->depth[*nodes];
        i64 most = least(BLOCK, grove.end - at);
        for (rows = 0; rows < most && f->depth[nodes[rows]] == depth; rows++)
            above[rows] = p->parent[nodes[rows]];
        /* Straight into the gates, so that the product hides the wait for their memory. */
        Rows hidden = p->gates ? (Rows){p->gates, 4 * d, nodes} : rows_at(scratch, 3 * d);
        product(rows, 3 * d, depth || !p->zero_roots ? d : 0, before, 1, weight, bias, hidden);
        for (i64 r = 0; r < rows; r++) {
            const float *x = inputs + p->input[nodes[r]] * 3 * d, *old = row(before, r);
            float *g = row(hidden, r), *h = p->h + nodes[r] * d;
            /* Two short loops overlap their steps better than one long one. */
            EACH(i, 2 * d) AT(g + i) = sigmoid_lanes(AT(x + i) + AT(g + i));
            EACH(i, d) {
                vec fresh = tanh_lanes(AT(x + 2 * d + i) + AT(g + i) * AT(g + 2 * d + i));
                AT(h + i) = fresh + AT(g + d + i) * (AT(old + i) - fresh);
                if (p->gates) AT(g + 3 * d + i) = fresh;
            }
        }
    }
}

KERNEL(gru_forward, GRUs) {
    i64 d = p->d, e = p->e;
    Forward pass = {p, divide(work, p), BORROW(float, p->input_bounds[p->groups] * 3 * d)};
    Product inputs[p->groups];
    for (i64 g = 0; g < p->groups; g++) {
        Rows weight = rows_at(p->weights[g].input, e), bias = rows_at(p->weights[g].input_bias, 0);
        Rows own = own_inputs(p, g, pass.inputs, 3 * d);
        inputs[g] = (Product){p->input_bounds[g + 1] - p->input_bounds[g], 3 * d, e,
                              own_words(p, g), weight, 1, bias, own};
    }
    multiply(work, p->groups, inputs);
    share(work, forward_grove, &pass, pass.forest.count, BLOCK * 3 * d + packed_size(d, 3 * d));
}

typedef struct {
    const GRUs *of;
    Forest forest;
    float *dh;      /* [nodes, d] what a node's children pass up */
    float *d_gates; /* [nodes, 4d] of the three parts of W_hh h + b_hh, and of W_in x + b_in */
    i64 *live;      /* [nodes] whether any gradient has reached it */
} Backward;

static int is_zero(const float *x, i64 d) {
    for (i64 i = 0; i < d; i++)
        if (x[i] != 0) return 0;
    return 1;
}

static void backward_grove(const void *problem, i64 task, float *scratch) {
    const Backward *b = problem;
    const GRUs *p = b->of;
    const Forest *f = &b->forest;
    Grove grove = f->groves[task];
    i64 d = p->d, nodes[BLOCK];
    Rows d_before = rows_at(scratch, d), d_hidden = {b->d_gates, 4 * d, nodes};
    Rows plain = rows_at(p->weights[grove.group].hidden, d);
    Panels weight = pack(3 * d, d, plain, row(d_before, BLOCK));
    for (i64 at = grove.end; at > grove.first;) {
        i64 rows = 0, depth = f->depth[f->order[at - 1]];
        for (; rows < BLOCK && at > grove.first && f->depth[f->order[at - 1]] == depth; at--) {
            i64 node = f->order[at - 1], from_below = b->live[node];
            const float *d_out = p->d_out + node * d, *dh = b->dh + node * d;
            if (!from_below && is_zero(d_out, d)) continue;
            b->live[nodes[rows] = node] = 1;
            const float *g = p->gates + node * 4 * d, *old = p->h + p->parent[node] * d;
            float *dg = row(d_hidden, rows), *d_old = row(d_before, rows++);
            EACH(i, d) {
                vec reset = AT(g + i), keep = AT(g + d + i), fresh = AT(g + 3 * d + i);
                vec grad = AT(d_out + i);
                if (from_below) grad += AT(dh + i);
                vec d_fresh = grad * (1.f - keep) * (1.f - fresh * fresh);
                AT(dg + i) = d_fresh * AT(g + 2 * d + i) * reset * (1.f - reset);
                AT(dg + d + i) = grad * (AT(old + i) - fresh) * keep * (1.f - keep);
                AT(dg + 2 * d + i) = d_fresh * reset;
                AT(dg + 3 * d + i) = d_fresh;
                AT(d_old + i) = grad * keep;
            }
        }
        if (!depth && p->zero_roots) continue; /* which groves share, and nobody asks about */
        product(rows, d, 3 * d, d_hidden, 1, weight, d_before, d_before);
        for (i64 r = 0; r < rows; r++) {
            i64 above = p->parent[nodes[r]];
            if (b->live[above]) add_scaled(b->dh + above * d, 1, row(d_before, r), d);
            else memcpy(b->dh + above * d, row(d_before, r), d * sizeof(float));
            b->live[above] = 1;
        }
    }
}

/* Nodes that no gradient reaches, such as those read only for TD targets, are skipped. */
KERNEL(gru_backward, GRUs) {
    i64 d = p->d, e = p->e, roots = p->node_bounds[0], nodes = p->node_bounds[p->groups];
    Backward b = {p, divide(work, p), BORROW(float, nodes * d), BORROW(float, nodes * 4 * d),
                  FILLED(i64, nodes, 0)};
    share(work, backward_grove, &b, b.forest.count, BLOCK * d + packed_size(3 * d, d));
    for (i64 root = 0; p->d_roots && root < roots; root++) {
        memcpy(p->d_roots + root * d, p->d_out + root * d, d * sizeof(float));
        if (b.live[root]) add_scaled(p->d_roots + root * d, 1, b.dh + root * d, d);
    }

    i64 inputs = p->input_bounds[p->groups], count = 0;
    i64 *live = BORROW(i64, nodes), *above = BORROW(i64, nodes), *input = BORROW(i64, nodes);
    float *d_inputs = BORROW(float, inputs * 3 * d), *d_words = BORROW(float, inputs * e);
    Gradient layers[2 * p->groups];
    Product words[p->groups];
    for (i64 g = 0; g < p->groups; g++) {
        i64 first = count, own = p->input_bounds[g + 1] - p->input_bounds[g];
        for (i64 node = p->node_bounds[g]; node < p->node_bounds[g + 1]; node++) {
            live[count] = node, above[count] = p->parent[node], input[count] = p->input[node];
            count += b.live[node];
        }
        Weights to = p->weights[p->groups + g];
        Rows d_hidden = {b.d_gates, 4 * d, live + first}, before = {p->h, d, above + first};
        Rows d_own = own_inputs(p, g, d_inputs, 3 * d);
        layers[g] =
            (Gradient){3 * d, d, count - first, d_hidden, before, to.hidden, to.hidden_bias};
        layers[p->groups + g] =
            (Gradient){3 * d, e, own, d_own, own_words(p, g), to.input, to.input_bias};
        words[g] = (Product){own, e, 3 * d, d_own, rows_at(p->weights[g].input, e), 0, ZEROS,
                             own_inputs(p, g, d_words, e)};
    }
    Rows d_gates = {b.d_gates, 4 * d, live}, sums = rows_at(d_inputs, 3 * d);
    sum_rows(work, count, d_gates, input, inputs, 2 * d, sums);
    sum_rows(work, count, corner(d_gates, 0, 3 * d), input, inputs, d, corner(sums, 0, 2 * d));
    weight_gradients(work, 2 * p->groups, layers);
    multiply(work, p->groups, words);
    sum_rows(work, inputs, rows_at(d_words, e), p->word, p->vocabulary, e, rows_at(p->d_x, e));
}
