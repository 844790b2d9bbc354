#include "pairs.h"

typedef struct {
    i64 *entry_of;         /* [nodes] the latest entry of each, or -1 */
    i64 *above, *ends_run; /* [entries] */
} Links;

/* Adds the entries of a text that its key, whose own start at `first`, does not have yet.
 * Returns the text's last entry. */
static i64 add_text(const Pairs *p, i64 text, i64 first, Plan *plan, Links links) {
    i64 start = p->offsets[text], end = p->offsets[text + 1], at = end;
    while (at > start && links.entry_of[p->path[at - 1]] < first) at--;
    i64 last = at > start ? links.entry_of[p->path[at - 1]] : -1, entry = plan->entries;
    if (last >= 0) links.ends_run[last] = 1;
    for (; at < end; at++, last = entry++) {
        links.entry_of[plan->entry_node[entry] = p->path[at]] = entry;
        links.above[entry] = last, links.ends_run[entry] = at + 1 == end;
    }
    plan->entries = entry;
    return last;
}

static void add_chunks(const Pairs *p, i64 key, i64 first, Plan *plan, Links links) {
    for (i64 length = length_of(p, key), end; first < plan->entries; first = end) {
        end = least(first + CHUNK, plan->entries);
        links.ends_run[end - 1] = 1;
        plan->chunks[plan->chunk_count++] = (Chunk){first, end, plan->words, length};
        memcpy(plan->word_node + plan->words, p->path + p->offsets[key], length * sizeof(i64));
        plan->words += length;
        if (length > plan->longest_key) plan->longest_key = length;
    }
}

Plan plan_pairs(Work *work, const Pairs *p) {
    i64 tokens = 0, chunks = 0, words = 0;
    for (i64 pair = 0; pair < p->count; pair++) {
        i64 length = length_of(p, p->text[pair]), most = pieces(length, CHUNK);
        tokens += length, chunks += most, words += most * length_of(p, p->key[pair]);
    }
    Plan plan = {.entry_node = BORROW(i64, tokens), .entry_run = BORROW(i64, tokens),
                 .word_node = BORROW(i64, words), .run_parent = BORROW(i64, tokens),
                 .pair_run = BORROW(i64, p->count), .chunks = BORROW(Chunk, chunks)};
    i64 used = work->used;
    Links links = {FILLED(i64, p->nodes, -1), BORROW(i64, tokens), BORROW(i64, tokens)};

    i64 *first_pair = FILLED(i64, p->texts, -1), *next_pair = BORROW(i64, p->count);
    for (i64 pair = p->count - 1; pair >= 0; pair--)
        next_pair[pair] = first_pair[p->key[pair]], first_pair[p->key[pair]] = pair;
    for (i64 key = 0; key < p->texts; key++) {
        i64 first = plan.entries;
        for (i64 pair = first_pair[key]; pair >= 0; pair = next_pair[pair])
            plan.pair_run[pair] = add_text(p, p->text[pair], first, &plan, links);
        add_chunks(p, key, first, &plan, links);
    }
    for (i64 entry = 0; entry < plan.entries; entry++) {
        i64 above = links.above[entry];
        if (!entry || links.ends_run[entry - 1])
            plan.run_parent[plan.runs++] = above < 0 ? -1 : plan.entry_run[above];
        plan.entry_run[entry] = plan.runs - 1;
    }
    for (i64 pair = 0; pair < p->count; pair++)
        plan.pair_run[pair] = plan.entry_run[plan.pair_run[pair]];
    work->used = used;
    return plan;
}
