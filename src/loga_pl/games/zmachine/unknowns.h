/* Let one run of the story's code stand for many commands.
 *
 * A token is a number that no story uses. It stands for something that differs between the
 * commands, such as the action or the second object, and the story copies it like any number. When
 * an instruction needs to know it, the commands either agree on the outcome, and the run goes on,
 * or they divide, and `explore` follows each group in turn. */
#pragma once
#include "decode.h"
#include "objects.h"

INLINE int is_token(u16 value) { return (u16)(value - FIRST_TOKEN) < TOKENS; }

/* Leaves only the choices from `from` to `to` open. */
static void narrow(Screen *s, Unknown *unknown, int from, int to) {
    unknown->from = from;
    unknown->to = to;
    for (int token = 0; token < FIRST_DERIVED; token++) {
        if (s->owners[token] != unknown) continue;
        const u16 *values = s->values[token];
        int i = from, value = values[unknown->choices[from]];
        while (i < to && values[unknown->choices[i]] == value) i++;
        s->now.shared[token] = i == to ? value : -1;
    }
}

enum { OPAQUE = 1 << 30 };

/* All that the instruction makes of its operands: its result, unless that is marked OPAQUE.
 * Commands with the same gist go on together. */
INLINE u32 gist(Machine *m, const Op *op, const u16 *x, int count) {
    int is_object = x[0] && x[0] <= max_object(m), equal = 0;
    switch (op->opcode) {
    case OP2 + 1:
        for (int i = 1; i < count; i++) equal |= x[i] == x[0];
        return equal;
    case OP1 + 0: return !x[0];
    case OP2 + 2: return (short)x[0] < (short)x[1];
    case OP2 + 3: return (short)x[0] > (short)x[1];
    case OP2 + 9: return x[0] & x[1];
    case OP2 + 20: return (u16)(x[0] + x[1]);
    case OP2 + 21: return (u16)(x[0] - x[1]);
    case OP2 + 23: if (x[1]) return (u16)((short)x[0] / (short)x[1]); break;
    case OP2 + 15: return read_word(m, op, x[0] + 2 * x[1]);
    case OP2 + 16: return read_bits(m, op, x[0] + x[1], 0xff);
    case OP1 + 4: return property_length(m, m->memory[(u16)(x[0] - 1)]);
    case OP2 + 6: if (is_object) return is_in(m, op, x[0], x[1]); break;
    case OP1 + 3: if (is_object) return get_link(m, op, x[0], PARENT); break;
    case OP2 + 17: if (is_object) return get_property(m, op, x[0], x[1]); break;
    case OP2 + 18: if (is_object) return find_property(m, x[0], x[1]); break;
    case OP2 + 10:
        if (is_object && x[1] < 8 * attribute_bytes(m)) return has_attribute(m, op, x[0], x[1]);
    }
    return OPAQUE | (x[0] ^ x[1] << 14);
}

typedef enum { DIVIDE, AGREED, DERIVED } Agreement;

/* Objects differ in much that a story computes, such as a property's address, and in little that it
 * then decides. So a result that differs between them becomes a token of its own, in `x[0]`. */
static Agreement derive(Screen *s, u16 *x) {
    Unknown *open = s->dividing;
    u16 *values = s->derived[s->now.token_count];
    for (int i = open->from; i < open->to; i++) values[open->choices[i]] = s->gists[i];
    s->owners[s->now.token_count] = open;
    s->values[s->now.token_count] = values;
    x[0] = FIRST_TOKEN + s->now.token_count++;
    return DERIVED;
}

/* Replaces the tokens among up to four operands by one command's values, if the commands agree on
 * the gist. If not, leaves each one's in `gists`. */
static __attribute__((noinline)) Agreement agree(Machine *m, const Op *op, u16 *x, int count) {
    Screen *s = &m->screening;
    Unknown *open = NULL;
    const u16 *values[4];
    int places[4], tokens = 0, is_mixed = 0;
    for (int i = 0; i < count; i++) {
        int token = (u16)(x[i] - FIRST_TOKEN);
        if (token >= s->now.token_count) continue;
        Unknown *owner = s->owners[token];
        if (owner->to - owner->from == 1 || (token < FIRST_DERIVED && s->now.shared[token] >= 0)) {
            x[i] = s->values[token][owner->choices[owner->from]];
        } else if (open && open != owner) {
            is_mixed = 1;
        } else {
            open = owner, values[tokens] = s->values[token], places[tokens++] = i;
        }
    }
    if (!open) return AGREED;
    u32 differences = 0, marks = 0;
    for (int i = open->from; i < open->to; i++) {
        for (int t = 0; t < tokens; t++) x[places[t]] = values[t][open->choices[i]];
        /* Of two unknowns, the first must be known before the second can be judged. */
        marks |= s->gists[i] = is_mixed ? OPAQUE | x[places[0]] : gist(m, op, x, count);
        differences |= s->gists[i] ^ s->gists[open->from];
    }
    if (!differences) return is_mixed ? agree(m, op, x, count) : AGREED;
    s->dividing = open;
    int may_derive = open != &s->unknowns[LINE] || s->stands_in;
    may_derive &= shape_of(op->opcode, m->version) == STORES;
    return may_derive && !(marks & OPAQUE) && s->now.token_count < TOKENS ? derive(s, x) : DIVIDE;
}

/* For an instruction that has no gist but its operands themselves. */
static int agree_on_each(Machine *m, u16 *x, int count) {
    static const Op any = {.opcode = ILLEGAL};
    for (int i = 0; i < count; i++) {
        u16 one[2] = {x[i]};
        if (is_token(x[i]) && !agree(m, &any, one, 1)) return 0;
        x[i] = one[0];
    }
    return 1;
}

/* A draw is followed as it falls, and also at its lowest and its highest, to see if luck matters.
 * False if the three have yet to divide. */
static int agree_on_luck(Screen *s) {
    Unknown *luck = s->dividing = &s->unknowns[LUCK];
    for (int i = luck->from; i < luck->to; i++) s->gists[i] = luck->choices[i];
    return luck->to - luck->from == 1;
}

/* Puts the partner's token in place of a word, in a table of the words that were typed. */
static void replace_word(Machine *m, u16 table, u16 word) {
    for (int i = 0; table && i < m->memory[table + 1]; i++) {
        u32 at = table + 2 + 4 * i;
        if (at + 1 < m->ram_bytes && word_at(m->memory, at) == word)
            write_word(m, at, FIRST_TOKEN + OTHER);
    }
}

/* A command may hold one word that the dictionary lacks, and the parser then meets a token. */
static void plant_word(Machine *m, u16 table) {
    if (m->screening.plants_word) replace_word(m, table, 0);
}

static u16 variable(const Machine *m, const u16 *fp, int number) {
    return number < 16 ? fp[-number] : word_at(m->memory, (u16)(m->globals + 2 * (number - 16)));
}

/* Call once the routine at `pc` has its frame. Says whether it is the performer. */
static int note_call(Machine *m, u32 pc, const u16 *fp, int arguments) {
    const Performer *p = &m->performer;
    if (m->calls) {
        Call *call = &m->calls->open[m->frames];
        *call = (Call){pc, m->frames};
        for (int i = 1; i < VARIABLES; i++)
            if (i <= arguments || i >= 16) call->variables[i] = variable(m, fp, i);
    }
    if (pc != p->pc || m->frames != p->depth) return 0;
    m->trace.mode = m->trace.next_mode;
    m->call_path[(u8)m->frames] = 0;
    /* Inform calls every method through one routine, and the others have fewer arguments. */
    if (arguments < p->arguments) return 0;
    for (int i = 0; i < p->count; i++) m->performed[p->roles[i]] = variable(m, fp, p->variables[i]);
    return 1;
}
