/* GRUs over prefix trees. See gru.py.
 *
 * A task is a grove: some whole subtrees of one GRU's tree, run depth by depth. */
#include "product.h"
#include "threads.h"

typedef struct { i64 group, first, end; } Grove; /* its nodes are order[first:end] */

typedef struct {
    Team team;
    i64 d, groups, zero_roots;
    const i64 *node_bounds, *parent, *input;
    const float *const *weights; /* W_hh [3d, d] and b_hh of each group in turn */
    i64 *depth, *top, *order;    /* scratch [nodes]; a node's top is its ancestor of depth 0 */
    i64 *tally;                  /* scratch [2 nodes] */
    Grove *groves;               /* scratch [nodes] */
    float *h;                    /* [nodes, d] */
    float *gates;                /* [nodes, 4d] for the backward pass, or NULL */
} Forest;

/* Sorts the nodes whose subtrees have tops from `first` to `end` by depth, into a new grove. */
static Grove plant(const Forest *p, i64 group, i64 first, i64 end, i64 at) {
    i64 last = p->node_bounds[group + 1], deepest = 0;
    i64 *next = p->tally + p->node_bounds[p->groups];
    Grove grove = {group, at, at};
#define OWN_NODES for (i64 node = first; node < last; node++) \
    if (first <= p->top[node] && p->top[node] < end)
    OWN_NODES {
        if (p->depth[node] == deepest) next[deepest++] = 0;
        next[p->depth[node]]++;
    }
    for (i64 t = 0; t < deepest; t++) {
        i64 count = next[t];
        next[t] = grove.end, grove.end += count;
    }
    OWN_NODES p->order[next[p->depth[node]]++] = node;
#undef OWN_NODES
    return grove;
}

static int larger_first(const void *left, const void *right) {
    const Grove *a = left, *b = right;
    return (b->end - b->first) - (a->end - a->first);
}

/* A smaller grove has fewer rows to a product, so trees are cut only as the threads need. */
static i64 divide(const Forest *p) {
    i64 roots = p->node_bounds[0], nodes = p->node_bounds[p->groups], count = 0, at = 0;
    for (i64 node = roots; node < nodes; node++) {
        i64 above = p->parent[node];
        p->depth[node] = above < roots ? 0 : p->depth[above] + 1;
        p->top[node] = above < roots ? node : p->top[above];
        p->tally[node] = 0, p->tally[p->top[node]]++;
    }
    for (i64 group = 0; group < p->groups; group++) {
        i64 first = p->node_bounds[group], last = p->node_bounds[group + 1], held = 0;
        i64 total = last - first, cuts = pieces(total * p->team.threads, nodes);
        for (i64 node = first; node < last; node++) {
            held += p->tally[node];
            if (!held || (held * cuts < total && node + 1 < last)) continue;
            p->groves[count] = plant(p, group, first, node + 1, at);
            at = p->groves[count++].end, first = node + 1, held = 0;
        }
    }
    qsort(p->groves, count, sizeof(Grove), larger_first);
    return count;
}

typedef struct {
    Forest forest;
    const float *inputs; /* [inputs, 3d] W_ih x + b_ih */
} Forward;

static void forward_grove(const void *problem, i64 task, float *scratch) {
    const Forest *p = problem;
    const float *inputs = ((const Forward *)problem)->inputs;
    Grove grove = p->groves[task];
    i64 d = p->d, above[BLOCK];
    Rows hidden = rows_at(scratch, 3 * d), bias = rows_at(p->weights[2 * grove.group + 1], 0);
    Rows before = {p->h, d, above}, plain = rows_at(p->weights[2 * grove.group], d);
    Panels weight = pack_transposed(d, 3 * d, plain, row(hidden, BLOCK));
    for (i64 at = grove.first, rows; at < grove.end; at += rows) {
        const i64 *nodes = p->order + at, depth = p->depth[*nodes];
        i64 most = least(BLOCK, grove.end - at);
        for (rows = 0; rows < most && p->depth[nodes[rows]] == depth; rows++)
            above[rows] = p->parent[nodes[rows]];
        product(rows, 3 * d, depth || !p->zero_roots ? d : 0, before, 1, weight, bias, hidden);
        for (i64 r = 0; r < rows; r++) {
            const float *x = inputs + p->input[nodes[r]] * 3 * d, *old = row(before, r);
            float *y = row(hidden, r), *h = p->h + nodes[r] * d;
            float *g = p->gates ? p->gates + nodes[r] * 4 * d : y;
            /* Two short loops overlap their steps better than one long one. */
            EACH(i, 2 * d) AT(g + i) = sigmoid_lanes(AT(x + i) + AT(y + i));
            EACH(i, d) {
                vec recurrent = AT(y + 2 * d + i);
                vec fresh = tanh_lanes(AT(x + 2 * d + i) + AT(g + i) * recurrent);
                AT(h + i) = fresh + AT(g + d + i) * (AT(old + i) - fresh);
                if (g != y) AT(g + 2 * d + i) = recurrent, AT(g + 3 * d + i) = fresh;
            }
        }
    }
}

/* Fills h past the roots. A node's gates are reset, keep, W_hn h + b_hn and the fresh state. */
i64 gru_forward(const Forward *p) {
    const Forest *f = &p->forest;
    i64 floats = BLOCK * 3 * f->d + packed_size(f->d, 3 * f->d);
    return share(f->team, forward_grove, p, divide(f), floats);
}

typedef struct {
    Forest forest;
    const float *d_out; /* [nodes, d] */
    float *dh;          /* [nodes, d] what children pass up; the roots' rows start at zero */
    float *d_gates;     /* [nodes, 4d] of the three parts of W_hh h + b_hh, and of W_in x + b_in */
    i64 *live;          /* [nodes] of 0; set for each node that a gradient reaches */
} Backward;

static int is_zero(const float *x, i64 d) {
    for (i64 i = 0; i < d; i++)
        if (x[i] != 0) return 0;
    return 1;
}

static void backward_grove(const void *problem, i64 task, float *scratch) {
    const Forest *p = problem;
    const Backward *b = problem;
    Grove grove = p->groves[task];
    i64 d = p->d, nodes[BLOCK];
    Rows d_before = rows_at(scratch, d), d_hidden = {b->d_gates, 4 * d, nodes};
    Panels weight = pack(3 * d, d, rows_at(p->weights[2 * grove.group], d), row(d_before, BLOCK));
    for (i64 at = grove.end; at > grove.first;) {
        i64 rows = 0, depth = p->depth[p->order[at - 1]];
        for (; rows < BLOCK && at > grove.first && p->depth[p->order[at - 1]] == depth; at--) {
            i64 node = p->order[at - 1], from_below = b->live[node];
            const float *d_out = b->d_out + node * d, *dh = b->dh + node * d;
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
i64 gru_backward(const Backward *p) {
    const Forest *f = &p->forest;
    i64 floats = BLOCK * f->d + packed_size(3 * f->d, f->d);
    return share(f->team, backward_grove, p, divide(f), floats);
}
