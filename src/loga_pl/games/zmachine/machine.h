/* The types that the parts of the library share. */
#pragma once
#include <stdlib.h>
#include <string.h>

#include "frotz.h"

enum {
    /* No address that a story can form lies beyond this, so reads need no bounds check. */
    MEMORY_BYTES = 0x90000,
    /* Runaway code is caught at its next jump; until then it may stray this far off the stack. */
    STACK_MARGIN = 1 << 19,
    MAX_OPS = 1 << 19,
    MAX_FACTS = 1 << 15,
    BACKGROUND_BITS = 23,
    HEADER_BYTES = 64,
};

/* How a command ended. Python's `Status` has the same values. */
typedef enum { WAITING, ENDED, FAULT, TOO_LONG } Status;

/* A game waiting for input. Checkpoints hold these bytes: append to them, never rearrange. */
typedef struct {
    int64_t random_state;
    int32_t random_interval, random_counter, seed;
    u32 pc;
    u16 sp, fp, frames, flags;
    u16 windows[WINDOWS][WINDOW_WORDS];
    u8 window, screen_on, unused[2];
    char unflushed[276]; /* The word that Frotz has not yet shown, usually the prompt. */
    u16 stack[STACK_WORDS];
    u8 ram[];
} Snapshot;

/* One decoded instruction. */
typedef struct Op {
    const void *code;
    struct Op *target; /* Where it branches to, once it has. */
    u32 pc, after_operands, destination;
    u16 value[8];
    u8 kind[8];
    u8 opcode, count, result, branch_if;
} Op;

/* How to judge a story that Jericho has no bindings for. Python's `Rules` mirrors it. */
typedef struct {
    int32_t enabled, objects, score_address, end_address, watched_count;
    u16 watched[64];
    u8 attribute_mask[8];
} Rules;

typedef struct {
    u64 effect; /* Equal for commands that change the world alike; 0 for no change. */
    int32_t status, score, took, cost;
} Outcome;

/* A fact is "the word at this address, under this mask, had this value". */
typedef u64 Fact;

typedef enum { UNTRACED, BACKGROUND, FACTS } Tracing;

typedef struct {
    Tracing mode;
    const u8 *start;   /* Memory as it was before the command. */
    u8 known[0x10002]; /* Bits that the command has written, or whose first read is on record. */
    u8 background[1 << (BACKGROUND_BITS - 3)];
    Fact facts[MAX_FACTS];
    int count;
} Trace;

typedef struct {
    Frotz z;
    Rules rules;
    u8 *memory, *pristine;
    u32 story_bytes, ram_bytes;
    u16 globals, objects;
    int version, packing, seed, ignores_attribute_48;
    u16 *windows;

    u16 stack_space[STACK_MARGIN + STACK_WORDS + STACK_MARGIN], *stack, *sp, *fp;
    u32 pc;
    u16 frames;
    long budget;
    const char *input; /* The command, until the story has read it. */
    int diverged;      /* The command asked for something that Jericho must not be left to do. */
    int tables_open;
    u16 tables[16];

    Op ops[MAX_OPS], *op_at[MEMORY_BYTES];
    int op_count;
    Trace trace;
    long faults;
} Machine;

static inline u16 word_at(const u8 *memory, u32 address) {
    return memory[address] << 8 | memory[address + 1];
}

static inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 0x632be59bd9b4e019u;
    return hash ^ hash >> 29;
}
