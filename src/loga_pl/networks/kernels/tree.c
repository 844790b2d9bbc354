/* The prefix trees of groups of texts. See tree.py. */
#include "threads.h"

typedef struct {
    Team team;
    i64 groups, vocabulary, own_roots;
    const i64 *bounds, *offsets, *words;
    i64 slots, *table;     /* a power of two above the token count, of -1 */
    i64 *input_of;         /* scratch [vocabulary] */
    i64 *node_bounds, *input_bounds, *path, *parent, *input, *word;
} Tree;

i64 prefix_tree(const Tree *p) {
    i64 nodes = p->own_roots ? p->bounds[p->groups] : p->groups, inputs = 0;
    for (i64 root = 0; root < nodes; root++) p->parent[root] = p->input[root] = -1;
    for (i64 group = 0;; group++) {
        p->node_bounds[group] = nodes, p->input_bounds[group] = inputs;
        if (group == p->groups) return 0;
        memset(p->input_of, -1, p->vocabulary * sizeof(i64));
        for (i64 text = p->bounds[group]; text < p->bounds[group + 1]; text++) {
            i64 above = p->own_roots ? text : group;
            for (i64 at = p->offsets[text]; at < p->offsets[text + 1]; at++) {
                i64 word = p->words[at], node;
                if (p->input_of[word] < 0) p->word[p->input_of[word] = inputs++] = word;
                i64 input = p->input_of[word], last = p->slots - 1;
                i64 slot = ((uint64_t)above << 32 | input) * 0x9E3779B97F4A7C15u >> 32 & last;
                while ((node = p->table[slot]) >= 0
                       && (p->parent[node] != above || p->input[node] != input))
                    slot = (slot + 1) & last;
                if (node < 0) {
                    node = p->table[slot] = nodes++;
                    p->parent[node] = above, p->input[node] = input;
                }
                above = p->path[at] = node;
            }
        }
    }
}
