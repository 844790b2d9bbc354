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
    BACKGROUND_BITS = 22,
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
    u8 window, screen_on;
    int16_t parsed_score; /* For one game Jericho reads the score off the status line. */
    char unflushed[276]; /* The word that Frotz has not yet shown, usually the prompt. */
    u16 stack[STACK_WORDS];
    u8 ram[];
} Snapshot;

/* One decoded instruction. */
typedef struct Op {
    const void *code;
    struct Op *target; /* Where it branches to, once it has. */
    u16 value[8];
    u8 opcode, count, result;
    u8 branch_if; /* For a call: whether it discards the result. */
    u32 pc, after_operands, destination;
    u8 kind[8];
    u8 locals; /* Of the routine that it calls, once it has. */
} Op;

/* How to read a story's memory. Python's `Rules` mirrors it. */
typedef struct {
    int32_t player, objects;
    int32_t rooms_have_parent; /* Infocom's all lie in one object, and Inform's in none. */
    u8 attribute_mask[8]; /* Clear for an attribute that is only scratch. */
    int32_t parser_pc, parser_frames; /* Where the story waits for an ordinary command. */
    int32_t score_address, score_factor; /* With no address, the score is Jericho's. */
    int32_t forgoes_last_mark; /* A reply that lacks only its full stop is left so. */
    /* The rest is for a story that Jericho has no bindings for. */
    int32_t has_profile, end_address, watched_count;
    u16 watched[64];
} Rules;

#define PAYS 2ull /* Set in the effect of a command that raises the score. Python has it too. */

typedef struct {
    u64 effect; /* Equal for commands that change the world alike; 0 for no change. */
    int32_t status, score, took, cost;
} Outcome;

/* A fact is "the word at this address, under this mask, had this value", or with NOT, had not. */
#define NOT (1ull << 48)
typedef u64 Fact;

typedef enum { UNTRACED, BACKGROUND, FACTS } Tracing;

typedef struct {
    Tracing mode;
    const u8 *start;   /* Memory as it was before the command. */
    u8 *scratch;       /* Bits that mean nothing from one turn to the next. */
    int learning;      /* Whether this command is searched for more scratch. */
    int main_depth;    /* How many frames deep the story's main loop is, or -1. */
    int decided;       /* How many facts there were at the first change to the world, or -1. */
    int unprinted;     /* How many there were at the first print. */
    u16 last_unequal[0x10000]; /* By address: where in `facts` its last NOT may be. */
    u8 known[0x10002]; /* Bits that the command has written, or whose first read is on record. */
    /* The instructions that read memory after parsing and before the first print. */
    u64 prelude[64];
    u8 background[1 << (BACKGROUND_BITS - 3)];
    Fact facts[MAX_FACTS];
    int count;
} Trace;

typedef struct {
    Frotz z;
    Rules rules;
    u8 *memory, *pristine;
    u32 story_bytes, ram_bytes;
    /* As the header first gave them, like Frotz: a story can overwrite its header. */
    u16 abbreviations, globals, objects, object_zero, object_bytes;
    int version, packing, seed, ignores_attribute_48, has_usual_alphabet;
    const char *screen;
    u16 *windows;

    u16 stack_space[STACK_MARGIN + STACK_WORDS + STACK_MARGIN], *stack, *sp, *fp;
    Op *callers[STACK_WORDS + 1]; /* By frame: the call that made it, if this command did. */
    u32 pc;
    u16 frames;
    long budget;
    const char *input; /* The command, until the story has read it. */
    int diverged;      /* The command asked for something that Jericho must not be left to do. */
    u32 call_path[256]; /* By depth: a hash of the calls that this command made to get there. */
    int quiet;          /* Nobody will read the reply or keep the state. */
    int printed, least_depth;
    /* Places on the screen: past the last reply's final word, where the present window was
     * selected, and past the main window's text. */
    int shown, window_start, main_end;
    char unflushed[sizeof((Snapshot *)0)->unflushed];
    u16 input_buffer; /* Where the story last had a line read to. */
    int tables_open;
    u16 tables[16];

    Op ops[MAX_OPS], *op_at[MEMORY_BYTES];
    int op_count;
    Trace trace;
    long faults;
} Machine;

#define INLINE static inline __attribute__((always_inline))

INLINE u16 word_at(const u8 *memory, size_t address) {
    return memory[address] << 8 | memory[address + 1];
}

static inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 0x632be59bd9b4e019u;
    return hash ^ hash >> 29;
}
