/* Number what is distinct in a batch of texts: its words, and its beginnings. See tree.py. */
#include "work.h"

/* Numbers keys from 0, in the order that they are first met. */
typedef struct {
    i64 count, last_slot;
    int32_t *slots; /* -1 where empty */
    i64 *keys;
} Numbering;

static Numbering numbering(Work *work, i64 most, i64 *keys) {
    i64 slots = 2;
    while (slots < 2 * most) slots *= 2;
    return (Numbering){0, slots - 1, FILLED(int32_t, slots, -1), keys};
}

static i64 number(Numbering *known, i64 key) {
    i64 slot = (uint64_t)key * 0x9E3779B97F4A7C15u >> 32 & known->last_slot;
    while (known->slots[slot] >= 0 && known->keys[known->slots[slot]] != key)
        slot = (slot + 1) & known->last_slot;
    if (known->slots[slot] < 0) known->keys[known->slots[slot] = known->count++] = key;
    return known->slots[slot];
}

typedef struct {
    i64 count;
    const i64 *values;
    i64 *distinct, *index; /* [count] each */
} Distinct;

KERNEL(distinct, Distinct) {
    Numbering known = numbering(work, p->count, p->distinct);
    for (i64 i = 0; i < p->count; i++) p->index[i] = number(&known, p->values[i]);
}

typedef struct {
    i64 groups, vocabulary, own_roots;
    const i64 *bounds, *offsets, *words;
    i64 *node_bounds, *input_bounds, *path, *parent, *input, *word;
} Tree;

KERNEL(prefix_tree, Tree) {
    i64 texts = p->bounds[p->groups], tokens = p->offsets[texts], inputs = 0;
    i64 roots = p->own_roots ? texts : p->groups, *input_of = BORROW(i64, p->vocabulary);
    Numbering nodes = numbering(work, tokens, BORROW(i64, tokens));
    for (i64 root = 0; root < roots; root++) p->parent[root] = p->input[root] = -1;
    for (i64 group = 0;; group++) {
        p->node_bounds[group] = roots + nodes.count, p->input_bounds[group] = inputs;
        if (group == p->groups) return;
        memset(input_of, -1, p->vocabulary * sizeof(i64));
        for (i64 text = p->bounds[group]; text < p->bounds[group + 1]; text++) {
            i64 above = p->own_roots ? text : group;
            for (i64 at = p->offsets[text]; at < p->offsets[text + 1]; at++) {
                i64 word = p->words[at], node = roots + number(&nodes, above << 32 | word);
                if (input_of[word] < 0) p->word[input_of[word] = inputs++] = word;
                p->parent[node] = above, p->input[node] = input_of[word];
                above = p->path[at] = node;
            }
        }
    }
}
