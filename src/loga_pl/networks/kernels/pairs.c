/* Works out pairs.h's Plan. */
#include "pairs.h"
#include "threads.h"

typedef struct {
    Team team;
    i64 pairs;
    const i64 *order;          /* [pairs] sorted by key */
    const i64 *text, *key;     /* [pairs] */
    const i64 *offsets, *path; /* the nodes of each text or key */
    i64 *entry_of, *text_row, *key_row; /* scratch [nodes] of -1 */
    i64 *above, *ends_run;              /* scratch [entries] */
    Plan plan;
    struct { i64 entries, runs, chunks, words, text_rows, rows, longest; } *count; /* of 0 */
} Pairs;

static i64 row_of(const Pairs *p, i64 *known, i64 node) {
    if (known[node] < 0) p->plan.row_node[known[node] = p->count->rows++] = node;
    return known[node];
}

/* Adds the entries of a pair that its key, whose own start at `first`, does not have yet. */
static i64 add_entries(const Pairs *p, i64 pair, i64 first) {
    i64 start = p->offsets[p->text[pair]], end = p->offsets[p->text[pair] + 1], at = end;
    while (at > start && p->entry_of[p->path[at - 1]] < first) at--;
    i64 last = at > start ? p->entry_of[p->path[at - 1]] : -1;
    if (last >= 0) p->ends_run[last] = 1;
    for (; at < end; at++) {
        i64 node = p->path[at], entry = p->entry_of[node] = p->count->entries++;
        p->plan.entry_row[entry] = row_of(p, p->text_row, node);
        p->above[entry] = last, p->ends_run[entry] = at + 1 == end;
        last = entry;
    }
    return last;
}

i64 plan_pairs(const Pairs *p) {
    const Plan *plan = &p->plan;
    for (i64 i = 0; i < p->pairs;) {
        i64 key = p->key[p->order[i]], first = p->count->entries;
        for (; i < p->pairs && p->key[p->order[i]] == key; i++)
            plan->pair_run[p->order[i]] = add_entries(p, p->order[i], first);
        for (i64 end; first < p->count->entries; first = end) {
            end = least(first + CHUNK, p->count->entries);
            p->ends_run[end - 1] = 1;
            i64 start = p->offsets[key], length = p->offsets[key + 1] - start;
            plan->chunks[p->count->chunks++] = (Chunk){first, end, p->count->words, length};
            memcpy(plan->word_row + p->count->words, p->path + start, length * sizeof(i64));
            p->count->words += length;
            if (length > p->count->longest) p->count->longest = length;
        }
    }
    p->count->text_rows = p->count->rows;
    for (i64 i = 0; i < p->count->words; i++)
        plan->word_row[i] = row_of(p, p->key_row, plan->word_row[i]);
    for (i64 entry = 0; entry < p->count->entries; entry++) {
        i64 above = p->above[entry];
        if (!entry || p->ends_run[entry - 1])
            plan->run_parent[p->count->runs++] = above < 0 ? -1 : plan->entry_run[above];
        plan->entry_run[entry] = p->count->runs - 1;
    }
    for (i64 i = 0; i < p->pairs; i++) plan->pair_run[i] = plan->entry_run[plan->pair_run[i]];
    return 0;
}
