/* The work that attention from many texts to many keys comes to, once all sharing is taken out.
 *
 * An entry is a distinct (node of a text, key). A run is a chain of entries that the same pairs
 * pass through, so a pair's sum is that of a few runs. A chunk is some whole runs of one key. */
#pragma once
#include "work.h"

#define CHUNK 192 /* entries at most */

/* Texts and keys are paths in prefix trees: two that share a node share all before it. */
typedef struct {
    i64 count, texts, nodes;
    const i64 *text, *key;     /* [count] */
    const i64 *offsets, *path; /* the nodes of each text or key */
} Pairs;

typedef struct {
    i64 first, end;         /* its entries */
    i64 first_word, length; /* its key, in `word_node` */
} Chunk;

typedef struct {
    i64 entries, runs, chunk_count, words, longest_key;
    i64 *entry_node, *entry_run;
    i64 *word_node;  /* the words of each chunk's key */
    i64 *run_parent; /* -1 for a run that begins a text */
    i64 *pair_run;   /* the run that ends each pair's text */
    Chunk *chunks;
} Plan;

INLINE i64 length_of(const Pairs *p, i64 text) { return p->offsets[text + 1] - p->offsets[text]; }

Plan plan_pairs(Work *work, const Pairs *p);
