/* Judge what one way through the story's code has done, and record it for its commands. */
#pragma once
#include "search.h"

/* A command that may do something. Those with the same signature do the same, unless it is 0:
 * then the screen could not tell. Python mirrors it. */
typedef struct { u64 signature; u32 screen; u16 line, partner; } Lead;

/* What counts as a change: what Jericho logs; nothing, while the screen counts which actions write
 * each byte; or any byte that is left different and is not scratch. Python has the same values. */
typedef enum { LOGGED, WRITERS, NET } Measure;

/* The commands of one screen, and what a search's screens have found. Python mirrors it. */
typedef struct {
    const u16 *actions, *verbs, *partners;
    const u8 *is_meta; /* By line: it only reports on the game, and so reads much in vain. */
    int32_t line_count, partner_count;
    u16 first, second; /* Each an object, 0, or the partner's token. */
    u16 stand_in;      /* In a screen of words: an object in whose place go the `actions`, */
    u16 placeholder;   /* and a number or a word in whose place go the `partners`, once parsed. */
    int32_t measure, is_order, has_words;
    u32 screen; /* Python's number for it. */
    Lead *leads;
    int32_t capacity, count;
    int32_t is_chancy; /* Other random numbers would have given other leads. */
} Survey;

typedef struct {
    Machine *machine;
    Survey *survey;
    int score, has_stood_in, has_given_up, ways;
    long jumps;
    u64 sums[LUCKS]; /* Of the leads. */
} Exploration;

enum {
    /* A byte is scratch if so many actions change it, or commands on so many objects or words.
     * An attribute is if both. */
    SCRATCH_ACTIONS = 8,
    SCRATCH_SUBJECTS = 5,
    MAX_HELD = 4,
    COMPILER_VARIABLES = 230, /* Inform keeps those from here on for itself. */
};

/* What a way has done. Where it has stored a token, its commands have stored different values. */
typedef struct {
    u64 signature;
    int is_cut_short, is_unsure, held_count;
    u16 held[MAX_HELD]; /* The addresses. */
} Way;

static int holds_token(const Machine *m, u16 address) {
    u16 now = word_at(m->memory, address);
    return (u16)(now - FIRST_TOKEN) < m->screening.now.token_count &&
           now != word_at(m->screening.entry, address);
}

static void note_token(Way *way, u16 address) {
    if (way->held_count < MAX_HELD) way->held[way->held_count++] = address;
}

/* Runs a statement once for each byte that the performer has written. */
#define FOR_EACH_WRITE(m, at, ...)                                                              \
    m->screening.serial++;                                                                      \
    for (const Write *w = m->screening.writes + m->screening.now.first_write;                   \
         w < m->screening.writes + m->screening.now.write_count; w++)                           \
        for (u32 at = w->address; at < w->address + (u32)w->length; at++) {                     \
            if (at >= m->ram_bytes || m->screening.seen[at] == m->screening.serial) continue;   \
            m->screening.seen[at] = m->screening.serial;                                        \
            __VA_ARGS__;                                                                        \
        }

/* Hashes what the performer has changed that the rest of the turn will read: in the object table,
 * and elsewhere. Each is 0 for nothing. */
static void hash_live_changes(Machine *m, int is_idle, u64 *objects, u64 *rest) {
    const Screen *s = &m->screening;
    *objects = *rest = 0;
    FOR_EACH_WRITE(m, at, {
        u8 flipped = m->memory[at] ^ s->entry[at];
        if (!flipped) continue;
        int is_object = in_object_table(m, at);
        if (flipped & s->live[at]) *(is_object ? objects : rest) += mix(mix(1, at), m->memory[at]);
        if (is_idle && !is_object && m->trace.start[at] != m->memory[at]) note_disturbance(m, at);
    })
}

static int many_actions(Writers w) { return __builtin_popcountll(w.actions) >= SCRATCH_ACTIONS; }
static int many_subjects(Writers w) { return __builtin_popcountll(w.subjects) >= SCRATCH_SUBJECTS; }

/* Where an address lies in its object's row of the object table, or -1 if in none. */
static int column_of(const Machine *m, u32 address) {
    if (address < m->object_zero || !in_object_table(m, address)) return -1;
    return (address - m->object_zero) % m->object_bytes;
}

static int is_watched(const Machine *m, u32 address) {
    for (int i = 0; i < watched_bytes(m); i++)
        if (watched_byte(m, i) == address) return 1;
    return 0;
}

/* The bits of a byte that are part of the world. The order of an object's contents is not. */
static u8 worldly_bits(const Machine *m, u32 address) {
    const Screen *s = &m->screening;
    int column = column_of(m, address);
    if (column >= attribute_bytes(m)) return column <= attribute_bytes(m) + !is_small(m) ? 0xff : 0;
    if (column >= 0) return s->attribute_mask[column];
    Writers writers = s->writers[address];
    u32 offset = address - m->globals;
    if (offset < 480) { /* A variable's two bytes are one. */
        writers.actions |= s->writers[m->globals + (offset ^ 1)].actions;
        writers.subjects |= s->writers[m->globals + (offset ^ 1)].subjects;
    }
    /* What a story writes to an array after a draw only keeps it from repeating a joke. */
    int is_joke = s->now.has_drawn && offset >= 480 && address > m->globals;
    /* Infocom's properties lie before the variables. Casting a spell on anything uses it up. */
    int is_property = !m->rules.made_by_inform && address < m->globals;
    int is_scratch = is_joke || many_actions(writers) || (many_subjects(writers) && !is_property);
    return is_scratch && !is_watched(m, address) ? 0 : 0xff;
}

/* A hash of what the performer has left different in the world, apart from tokens, or 0. */
static u64 net_changes(Machine *m, Way *way) {
    Screen *s = &m->screening;
    u64 hash = 0;
    FOR_EACH_WRITE(m, at, {
        /* Inform 7 notes each action that has happened, and to which object, in tables. */
        if (w->site && many_actions(s->site_writers[w->site]) && !is_watched(m, at)) continue;
        u8 bits = worldly_bits(m, at), flipped = (m->memory[at] ^ s->entry[at]) & bits;
        if (!bits) continue;
        rely_on_bits(&m->trace, at, bits & m->trace.known[at]); /* They may have been so already. */
        /* Which verb was used is no part of the world. */
        int is_verb = (u16)(word_at(m->memory, at) - FIRST_TOKEN) < OTHER && !s->stands_in;
        if (is_verb) continue;
        if (holds_token(m, at)) note_token(way, at);
        else if (!holds_token(m, at - 1)) hash += flipped ? mix(mix(1, at), flipped) : 0;
        else if (!worldly_bits(m, at - 1)) note_token(way, at - 1); /* Half a word is watched. */
    })
    return hash;
}

/* Call after a parse. Inform's library declares its variables before the story's own, and the
 * parser's last. The story's code may have set one or two as it parsed. */
static int library_variables(const Machine *m) {
    int count = m->rules.made_by_inform ? COMPILER_VARIABLES : 0;
    for (int written = 0; count && written < 3;)
        written += m->trace.known[m->globals + 2 * --count] != 0;
    return count;
}

/* Call after a parse. What the parser has written is scratch, whichever action writes it too. */
static void forget_writers(Machine *m) {
    Screen *s = &m->screening;
    for (u32 at = 0; at < m->ram_bytes; at++)
        s->writers[at] = (Writers){m->trace.known[at] ? ~0ull : 0};
    for (int i = 2 * library_variables(m); i--;) s->writers[m->globals + i].actions = ~0ull;
    memset(s->site_writers, 0, sizeof s->site_writers);
    memset(s->attribute_writers, 0, sizeof s->attribute_writers);
    memcpy(s->attribute_mask, m->rules.attribute_mask, sizeof s->attribute_mask);
}

static void count_writers(Exploration *e) {
    Machine *m = e->machine;
    Screen *s = &m->screening;
    const Unknown *lines = &s->unknowns[LINE];
    u64 action = s->stands_in ? 0 : 1ull << s->values[ACTION][lines->choices[lines->from]] % 64;
    u64 subject = 1ull << (e->survey->first ? e->survey->first : e->ways++) % 64;
    FOR_EACH_WRITE(m, at, {
        u8 flipped = m->memory[at] ^ s->entry[at];
        if (w->site && many_actions(s->site_writers[w->site])) mark_scratch(m, at);
        s->site_writers[w->site].actions |= action;
        s->writers[at].actions |= action;
        s->writers[at].subjects |= subject;
        int column = column_of(m, at);
        for (int bit = 0; column >= 0 && column < attribute_bytes(m) && bit < 8; bit++) {
            if (!(flipped & 0x80 >> bit)) continue;
            Writers *writers = &s->attribute_writers[8 * column + bit];
            writers->actions |= action;
            writers->subjects |= 1ull << at / m->object_bytes % 64;
            if (many_actions(*writers) && many_subjects(*writers))
                s->attribute_mask[column] &= ~(0x80 >> bit);
        }
    })
}

static void note_watched_tokens(const Machine *m, Way *way) {
    for (int i = 0; i < watched_bytes(m); i++)
        if (holds_token(m, watched_byte(m, i) - 1)) note_token(way, watched_byte(m, i) - 1);
}

static u64 signature_of(const Machine *m, const Way *way, int line, int partner) {
    const Screen *s = &m->screening;
    u64 signature = way->signature;
    for (const u16 *at = way->held; at < way->held + way->held_count; at++) {
        int token = word_at(m->memory, *at) - FIRST_TOKEN;
        u16 value = s->values[token][s->owners[token] == &s->unknowns[LINE] ? line : partner];
        for (int i = 0; i < 2; i++) {
            u8 flipped = (value >> (8 - 8 * i)) ^ s->entry[*at + i];
            if (flipped) signature += mix(mix(1, *at + i), flipped);
        }
    }
    return signature;
}

static void add_lead(Survey *survey, u64 signature, int line, int partner) {
    if (survey->count < survey->capacity)
        survey->leads[survey->count++] = (Lead){signature, survey->screen, line, partner};
}

static int only_reports(const Exploration *e) {
    const Unknown *lines = &e->machine->screening.unknowns[LINE];
    int is_meta = e->survey->is_meta != NULL;
    for (int i = lines->from; is_meta && i < lines->to; i++)
        is_meta = e->survey->is_meta[lines->choices[i]];
    return is_meta;
}

/* Records the commands that have come all this way together. */
static void record(Exploration *e, const Way *way) {
    Machine *m = e->machine;
    const Unknown *lines = &m->screening.unknowns[LINE], *luck = &m->screening.unknowns[LUCK];
    const Unknown *partners = &m->screening.unknowns[PARTNER];
    int works = way->signature || way->held_count;
    if (!only_reports(e)) rely_on_command(m, works, way->is_cut_short);
    for (int i = lines->from; works && i < lines->to; i++)
        for (int j = partners->from; j < partners->to; j++) {
            int line = lines->choices[i], partner = partners->choices[j];
            u64 signature = signature_of(m, way, line, partner);
            u64 summand = mix(way->is_cut_short ? 1 : signature, line << 16 | partner);
            for (int k = luck->from; signature && k < luck->to; k++) {
                e->sums[luck->choices[k]] += summand;
                if (luck->choices[k] == AS_IT_FALLS)
                    add_lead(e->survey, way->is_unsure ? 0 : signature, line, partner);
            }
        }
}

static int is_harmless(const Screen *s, u64 live) {
    return !live || s->harmless[live % HARMLESS] == live;
}

static Way measure_way(Exploration *e, int is_net) {
    Machine *m = e->machine;
    int points = score_of(m) - e->score;
    Way way = {0};
    if (!is_net && (way.signature = effect_of(m, points, WAITING))) note_watched_tokens(m, &way);
    if (is_net && !only_reports(e))
        way.signature = net_changes(m, &way) + (points ? mix(2, points) : 0);
    return way;
}

/* Call after `effect_of`. Jericho also logs what is scratch, or was put back. */
static int has_lasted(const Exploration *e) {
    const Machine *m = e->machine;
    if (*m->z.ram_diff_cnt || score_of(m) != e->score) return 1;
    return net_change(m, m->screening.attribute_mask) != 0;
}

/* Returns false if the way must first be followed to the end of the turn. `live` is then why. */
static int judge(Exploration *e, Status status, u64 *live) {
    Machine *m = e->machine;
    Screen *s = &m->screening;
    const Survey *survey = e->survey;
    /* Infocom carries an order out as a second command. */
    if (survey->is_order && status == RETURNED && !*live) return *live = 1, 0;
    int is_net = survey->measure == NET && s->now.floor && status != FAULT;
    if (survey->measure == WRITERS || (is_net && survey->has_words)) count_writers(e);
    if (survey->measure == WRITERS) return 1;

    Way way = measure_way(e, is_net);
    int works = way.signature || way.held_count;
    if (status == RETURNED && !(is_net && works)) {
        u64 objects, rest;
        hash_live_changes(m, !works, &objects, &rest);
        *live = objects + (is_harmless(s, rest) ? 0 : rest);
        if (!works && !is_harmless(s, *live)) {
            if (is_net) forget_changes(m); /* They came to nothing. */
            return 0;
        }
        if (works && *live) way.signature = mix(way.signature, *live) | 1;
    } else if (status == WAITING && (at_parser(m) || !s->now.has_entered)) {
        if (survey->measure == NET && !has_lasted(e)) way = (Way){0};
        if (way.signature == s->idle_effect) {
            s->harmless[*live % HARMLESS] = *live;
            way = (Way){0};
        }
    } else if (status != RETURNED) {
        /* It has hung, quit, or stopped at a question or an ending. Menus all wait in one place. */
        u64 place = mix(m->pc, is_net ? survey->first : 0);
        way = (Way){mix(way.signature, place) | 1, .is_cut_short = 1, .is_unsure = status == FAULT};
    }
    record(e, &way);
    return 1;
}
