/* The work that attention from many texts to many keys comes to, once all sharing is taken out.
 *
 * An entry is a distinct (node of a text, key). A run is a chain of entries that the same pairs
 * pass through, so a pair's sum is that of a few runs. A chunk is some whole runs of one key. */
#pragma once
#include "simd.h"

#define CHUNK 192 /* entries at most */

typedef struct {
    i64 first, end;         /* its entries */
    i64 first_word, length; /* its key, in `word_row` */
} Chunk;

/* Filled by pairs.c. pairs.py gives the sizes. */
typedef struct {
    i64 *row_node;   /* the distinct nodes of the texts, then those of the keys */
    i64 *entry_row;  /* each entry's place in `row_node` */
    i64 *word_row;   /* and that of each word of each chunk's key */
    i64 *entry_run;
    i64 *run_parent; /* -1 for a run that begins a text */
    i64 *pair_run;   /* the run that ends each pair's text */
    Chunk *chunks;
} Plan;
