/* The finder's memory: values filed under a key, each good for as long as its facts hold.
 *
 * It is one array of 64-bit words that Python owns, so saving it is a copy. Records refer to one
 * another by position, and 0 means none. */
#pragma once
#include "trace.h"

enum {
    /* The words that begin the array. */
    USED = 0, EPOCH = 1, TRIALS = 2, SCRATCH = 3, RISES = SCRATCH + 0x10000 / 8,
    FALLS = RISES + 0x10000 / 8, BUCKETS = FALLS + 0x10000 / 8,
    BUCKET_COUNT = 1 << 18, FIRST_RECORD = BUCKETS + BUCKET_COUNT,
    /* How many notes a topic keeps: the ones that held most recently. */
    MAX_NOTES = 256,
};

/* The start of every record that can be looked up. */
typedef struct { u64 key, next; } Record;

/* Facts that must all hold. Shared, and checked once per search: the two stamps are epochs. */
typedef struct { Record record; u32 count, holds; u64 checked, relied_on; Fact facts[]; } Condition;

/* A value that is good under a condition. */
typedef struct { u32 next, condition; u64 value[]; } Note;

/* The notes on one subject, and a value of the subject's own. */
typedef struct { Record record; u32 notes, visits; u64 value[]; } Topic;

/* What a word of a loaded memory is. A topic's value and a note's later ones count as FREE. */
typedef enum { FREE, BODY, TOPIC, CONDITION, NOTE } Use;

typedef struct {
    u64 *words, capacity;
    u8 *uses;   /* A `Use` for each word that was loaded. */
    u64 loaded; /* How many words were. */
} Memo;

#define AT(type, position) ((type *)(memo->words + (position)))
#define WORDS(type) (sizeof(type) / 8)

/* Whether the `words` at `position` run into no other record. A saved memory does not say how
 * long a value is, so only a search that has asked for one can tell whether it fits. */
static int has_room(const Memo *memo, u64 position, u64 words) {
    if (position + words > memo->loaded) return 0;
    while (words && memo->uses[position + words - 1] == FREE) words--;
    return !words;
}

static int value_fits(const Memo *memo, const u64 *value, int from, int words) {
    u64 position = value - memo->words;
    return position > memo->loaded || has_room(memo, position + from, words - from);
}

/* 0 when the memory is full. Python then empties it before the next search. */
static u32 allocate(Memo *memo, u64 words) {
    u64 position = memo->words[USED];
    if (position + words > memo->capacity) return 0;
    memo->words[USED] += words;
    memset(memo->words + position, 0, 8 * words);
    return position;
}

static u32 find_or_add(Memo *memo, u64 key, u64 words) {
    u64 *bucket = &memo->words[BUCKETS + key % BUCKET_COUNT];
    for (u64 at = *bucket; at; at = AT(Record, at)->next)
        if (AT(Record, at)->key == key) return at;
    u32 position = allocate(memo, words);
    if (position) {
        *AT(Record, position) = (Record){key, *bucket};
        *bucket = position;
    }
    return position;
}

static u64 condition_key(const Fact *facts, int count) {
    u64 key = 1;
    for (int i = 0; i < count; i++) key += mix(mix(2, facts[i]), 3);
    return mix(key, count);
}

static u32 intern_condition(Memo *memo, const Fact *facts, int count) {
    u32 position = find_or_add(memo, condition_key(facts, count), WORDS(Condition) + count);
    /* A loaded topic could bear a condition's key. */
    if (position < memo->loaded && AT(Condition, position)->count != (u32)count) return 0;
    if (position) {
        AT(Condition, position)->count = count;
        memcpy(AT(Condition, position)->facts, facts, count * sizeof(Fact));
    }
    return position;
}

static int condition_holds(Memo *memo, u32 position, const u8 *ram) {
    Condition *condition = AT(Condition, position);
    if (condition->checked != memo->words[EPOCH]) {
        u32 i = 0;
        while (i < condition->count && fact_holds(condition->facts[i], ram)) i++;
        condition->holds = i == condition->count;
        condition->checked = memo->words[EPOCH];
    }
    return condition->holds;
}

static Note *add_note(Memo *memo, Topic *topic, u32 condition, int value_words) {
    u32 position = allocate(memo, WORDS(Note) + value_words);
    if (!position) return NULL;
    *AT(Note, position) = (Note){topic->notes, condition};
    topic->notes = position;
    return AT(Note, position);
}

/* Fills `held` with the topic's notes that hold in `ram`, up to `wanted`, and moves them first. */
static int holding_notes(Memo *memo, Topic *topic, const u8 *ram, Note **held, int wanted) {
    int count = 0, seen = 0;
    for (u32 *link = &topic->notes; *link && count < wanted;) {
        u32 position = *link;
        Note *note = AT(Note, position);
        if (++seen >= MAX_NOTES + 4 * count) note->next = 0;
        int holds = condition_holds(memo, note->condition, ram);
        if (holds) held[count++] = note;
        if (holds && link != &topic->notes) {
            *link = note->next;
            note->next = topic->notes;
            topic->notes = position;
        } else {
            link = &note->next;
        }
    }
    return count;
}

/* Facts miss luck, and whatever idle commands read too, so a topic starts afresh now and then. */
static void visit(Topic *topic, int is_costly) {
    u32 visits = ++topic->visits;
    if ((visits == 32 && !is_costly) || visits == 256 || visits % 4096 == 0) topic->notes = 0;
}
