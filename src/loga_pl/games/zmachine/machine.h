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
    BACKGROUND_BITS = 20,
    MAX_WRITES = 1 << 17,
    MAX_CHOICES = 1 << 12,
    MAX_ROLES = 32,
    HARMLESS = 509,
    SITES = 4094,
    MAX_CALLS = 128,
    DEEPEST_PERFORMER = 12,
    MAX_OBJECTS = 2000,
    VARIABLES = 256, /* As the story numbers them: locals from 1, and globals from 16. */
    HEADER_BYTES = 64,
};

/* How a command ended. Python's `Status` has the first four; only a screen meets the others. */
typedef enum { WAITING, ENDED, FAULT, TOO_LONG, ENTERED, RETURNED, DIVIDED } Status;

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
    int32_t made_by_inform;
    u8 attribute_mask[8]; /* Clear for an attribute that is only scratch. */
    int32_t parser_pc, parser_frames; /* Where the story waits for an ordinary command. */
    int32_t score_address, score_factor; /* With no address, the score is Jericho's. */
    int32_t forgoes_last_mark; /* A reply that lacks only its full stop is left so. */
    /* The rest is for a story that Jericho has no bindings for. */
    int32_t has_profile, end_address, watched_count;
    u16 watched[64];
} Rules;

#define PAYS 2ull /* Set in the effect of a command that raises the score. Python has it too. */

/* What a variable holds as the story begins to carry a command out. Python has the same values. */
typedef enum { ACTION, VERB, FIRST, SECOND, ROLES } Role;

/* The routine by which the main loop carries out what the parser understood, and the variables
 * that tell it what to do. Python mirrors it. */
typedef struct {
    u32 pc;
    int32_t depth, arguments, count;
    u8 variables[MAX_ROLES], roles[MAX_ROLES];
} Performer;

/* A call that may be the performer's, and the variables as it began. Python mirrors it. */
typedef struct { u32 pc; int32_t depth; u16 variables[VARIABLES]; } Call;

typedef struct {
    int32_t count;
    Call printing[MAX_CALLS];        /* The calls in which something was printed. */
    Call open[DEEPEST_PERFORMER + 1]; /* By depth: those that have printed nothing yet. */
} CallLog;

typedef struct {
    u64 effect; /* Equal for commands that change the world alike; 0 for no change. */
    int32_t status, score, took, cost;
    u16 performed[ROLES]; /* The performer's last arguments. FIRST is 0 if it was not called. */
} Outcome;

/* These bits of the word at this address were read. */
typedef struct { u16 address, mask; } Fact;

/* What the finder has learnt to ignore, by address. Python owns and saves it. */
typedef struct { u8 scratch[0x10002], rises[0x10002], falls[0x10002]; } Noise;

typedef enum { UNTRACED, BACKGROUND, FACTS, EVERY_READ } Tracing;

typedef struct {
    Tracing mode, next_mode; /* The next takes over as the performer is called. */
    const u8 *start; /* Memory as it was before the command. */
    Noise *noise;
    int decided;     /* How many facts there were at the first change to the world, or -1. */
    int unprinted;   /* How many there were at the first print. */
    int count;
    Fact facts[MAX_FACTS];
    u8 is_nearby[MAX_OBJECTS + 1];
    /* By address: */
    u8 relied_on[0x10002]; /* The bits on which the answer depends. */
    u8 settled[0x10002];   /* Those, and the bits that are ignored. */
    u8 known[0x10002];     /* Those, and the bits that the command has written. */
    u8 disturbed[0x10002]; /* The value that a command which did nothing left, XOR the old one. */
    u8 background[1 << (BACKGROUND_BITS - 3)];
} Trace;

/* The tokens of `unknowns.h`: ACTION and VERB are a line's, OTHER is the partner's, and the rest
 * are computed from those. As an address each lies past most stories' end, and as a number it is
 * near -700. */
enum { OTHER = 2, FIRST_DERIVED, TOKENS = 128, FIRST_TOKEN = 0xfd01 };
enum { LINE, PARTNER, LUCK, UNKNOWNS };
enum { AS_IT_FALLS, LOWEST, HIGHEST, LUCKS };

/* Something that differs between a screen's commands, and the choices that are still open. */
typedef struct { int from, to; u16 choices[MAX_CHOICES]; } Unknown;

/* A bit for each action that changes something, and for each object or word; modulo 64. */
typedef struct { u64 actions, subjects; } Writers;

/* `site` is a hash of the place in the code that wrote to an array, and otherwise 0. */
typedef struct { u16 address, length, site; u8 old[2], known[2]; } Write;

/* The part of a screen that differs from one way to another. */
typedef struct {
    int write_count, token_count;
    int floor;       /* How many frames deep the performer is while it runs, or else 0. */
    int first_write; /* The performer's, among the writes. */
    int has_entered; /* The performer, ever. */
    int has_drawn;   /* A random number, in the performer. */
    int shared[FIRST_DERIVED]; /* By token: the value that every open choice gives, or -1. */
} Progress;

typedef struct {
    Progress now;
    Unknown unknowns[UNKNOWNS], *dividing;
    u32 gists[MAX_CHOICES];
    Unknown *owners[TOKENS];
    const u16 *values[TOKENS]; /* By choice. */
    u16 derived[TOKENS][MAX_CHOICES];
    int stands_in;      /* The lines are objects. */
    int plants_word;    /* The command has an unknown word. */
    int is_logging;     /* Writes can be taken back. */
    int is_parser_loud; /* Jericho took what the parser did for a change. */
    Write writes[MAX_WRITES + 1];
    u8 entry[0x10002];         /* Memory as the performer was called. */
    u32 seen[0x10002], serial; /* For visiting each written byte once. */

    /* What the screens of one search learn: */
    u8 live[0x10002]; /* The bits that the rest of an idle turn reads. */
    u64 idle_effect;  /* What that changes. */
    long way_budget;
    u64 harmless[HARMLESS]; /* Hashes of live changes after which the turn was an idle one. */
    Writers writers[0x10002], attribute_writers[48]; /* By address, and by number. */
    u8 attribute_mask[8];                            /* Clear for one that is scratch. */
    Writers site_writers[SITES];
} Screen;

/* A story's instructions, as far as one of the two loops has decoded them. */
typedef struct { Op ops[MAX_OPS], *at[MEMORY_BYTES]; int count; } Program;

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
    Op *callers[256]; /* By depth: the call that made the frame, if this command did. */
    u32 pc;
    u16 frames;
    long budget;
    const char *input; /* The command, until the story has read it. */
    int diverged;      /* The command asked for something that Jericho must not be left to do. */
    u32 call_path[256]; /* By depth: a hash of the calls that this command made to get there. */
    int quiet;          /* Nobody will read the reply or keep the state. */
    int printed;
    /* Places on the screen: past the last reply's final word, where the present window was
     * selected, and past the main window's text. */
    int shown, window_start, main_end;
    char unflushed[sizeof((Snapshot *)0)->unflushed];
    u16 input_buffer, word_buffer; /* Where the story last had a line read to, and its words. */
    int tables_open;
    u16 tables[16];

    Performer performer;
    u16 performed[ROLES];
    int watched_depth; /* Calls that go no deeper are noted. */
    CallLog *calls;    /* Set while the performer is sought. */

    long faults, routines; /* Totals: of commands that failed, and of calls. */
    Trace trace;
    Screen screening;
    Program programs[2];
} Machine;

#define INLINE static inline __attribute__((always_inline))
#define RARELY(test) __builtin_expect(!!(test), 0)

INLINE u16 word_at(const u8 *memory, size_t address) {
    return memory[address] << 8 | memory[address + 1];
}

static inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u + 0x632be59bd9b4e019u;
    return hash ^ hash >> 29;
}
