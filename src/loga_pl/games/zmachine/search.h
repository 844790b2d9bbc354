/* One search for valid actions: its trial commands, and the condition that its answer rests on. */
#pragma once
#include "turn.h"

/* A word of memory has this value under this mask. A saved answer holds these bytes. */
typedef struct { u16 address, mask, value; } Clause;

/* Starts the background afresh, with a `wait`. */
static void begin_search(Machine *m, const Snapshot *state, long budget) {
    Trace *t = &m->trace;
    memset(t->background, 0, sizeof t->background);
    memset(t->is_nearby, 0, sizeof t->is_nearby);
    memset(t->relied_on, 0, m->ram_bytes);
    memset(t->disturbed, 0, m->ram_bytes);
    memcpy(t->settled, t->noise->scratch, m->ram_bytes);
    /* The key covers the nearby things, but for the order they lie in, which decides nothing. */
    u16 nearby[MAX_OBJECTS + 1];
    for (int i = list_nearby(m, state->ram, nearby); i--;) {
        t->is_nearby[nearby[i]] = 1;
        u16 at = object_address(m, nearby[i]);
        if (at + m->object_bytes <= m->ram_bytes) memset(t->settled + at, 0xff, m->object_bytes);
    }
    m->quiet = 1;
    set_tracing(m, BACKGROUND);
    if (rehearse(m, state, "wait", budget).status == WAITING) learn_wanderers(m);
}

/* Those that Jericho watches, and then those of the story's profile. */
static int watched_bytes(const Machine *m) {
    return *m->z.num_special_addrs + 2 * m->rules.watched_count;
}

static u16 watched_byte(const Machine *m, int i) {
    int past = i - *m->z.num_special_addrs;
    return past < 0 ? (*m->z.special_ram_addrs)[i] : m->rules.watched[past / 2] + past % 2;
}

static void add_fact_if_written(Machine *m, u16 address) {
    Trace *t = &m->trace;
    if (address + 1u < m->ram_bytes && t->known[address] & ~t->settled[address])
        add_fact(t, address, 0xff00);
}

/* Call when a command has run. One that has changed the world works, whatever it then reads. */
static void rely_on_command(Machine *m, int works, int has_ended) {
    Trace *t = &m->trace;
    /* An ending's summary reads the clock and the score. */
    if (has_ended && t->decided < 0 && m->printed) t->decided = t->unprinted;
    if (works && t->decided >= 0) t->count = t->decided;
    /* Writing to a watched byte is a change only if the byte held something else. */
    for (int i = 0; i < watched_bytes(m); i++) add_fact_if_written(m, watched_byte(m, i));
    rely_on(t, t->count);
}

static Outcome try_in_search(Machine *m, const Snapshot *state, const char *command, long budget,
                             u64 idle_effect) {
    m->quiet = 1;
    set_tracing(m, FACTS);
    Outcome outcome = rehearse(m, state, command, budget);
    /* Jericho drops a command that first picks its object up, whatever it goes on to do. */
    if (!outcome.took) rely_on_command(m, outcome.effect && !idle_effect, outcome.status == ENDED);
    if (!outcome.effect && outcome.status == WAITING)
        FOR_EACH_CHANGE(m, at, note_disturbance(m, at))
    return outcome;
}

static int list_clauses(const Machine *m, const u8 *ram, Clause *clauses) {
    const Trace *t = &m->trace;
    int count = 0;
    for (u32 at = 0; at + 1 < m->ram_bytes; at += 2) {
        u16 mask = word_at(t->relied_on, at);
        if (mask && (mask &= ~word_at(t->noise->scratch, at)))
            clauses[count++] = (Clause){at, mask, word_at(ram, at) & mask};
    }
    return count;
}

/* Conditions follow one another, each ending in a clause with no mask. Returns the place of the
 * first that holds, or -1. */
static int first_holding(const Machine *m, const u8 *ram, const Clause *clauses, int count) {
    int place = 0, holds = 1;
    for (const Clause *c = clauses; c < clauses + count; c++) {
        if (c->mask) {
            holds = holds && c->address + 1u < m->ram_bytes &&
                    (word_at(ram, c->address) & c->mask) == c->value;
            continue;
        }
        if (holds) return place;
        holds = 1;
        place++;
    }
    return -1;
}
