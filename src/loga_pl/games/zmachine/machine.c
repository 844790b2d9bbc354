/* The calls that Python makes. The headers beside this file each hold one part of the work. */
#include "search.h"

size_t snapshot_header_bytes(void) { return sizeof(Snapshot); }
size_t memo_header_words(void) { return FIRST_RECORD; }
long machine_faults(const Machine *m) { return m->faults; }

Machine *machine_new(void *library, const Rules *rules) {
    Machine *m = calloc(1, sizeof *m);
    if (m && !bind_frotz(&m->z, library)) {
        free(m);
        return NULL;
    }
    if (m) m->rules = *rules;
    return m;
}

void machine_free(Machine *m) {
    free(m->pristine);
    free(m);
}

/* Takes over the game that Jericho's `setup` has just started. With `story`, starts that instead,
 * under our guard: Jericho cannot survive an opening that hangs. */
Status machine_start(Machine *m, int seed, const u8 *story, long budget, Snapshot *to) {
    const Frotz *z = &m->z;
    m->stack = m->stack_space + STACK_MARGIN;
    take_from_jericho(m);
    m->story_bytes = *z->story_size;
    u8 *memory = m->memory = *z->zmp = realloc(*z->zmp, MEMORY_BYTES);
    if (!m->pristine) m->pristine = malloc(0x10002);
    if (!memory || !m->pristine) abort();
    /* The top bit ends a string, so printing from a wild address stops. */
    memset(memory + m->story_bytes, 0x80, MEMORY_BYTES - m->story_bytes);
    m->seed = seed;
    m->version = memory[0];
    m->packing = m->version <= 3 ? 1 : m->version <= 5 ? 2 : 3;
    m->objects = word_at(memory, 0x0a);
    m->globals = word_at(memory, 0x0c);
    m->ram_bytes = word_at(memory, 0x0e);
    m->ignores_attribute_48 = *z->story_id == STORY_SHERLOCK;
    m->windows = z->curwinrec() - WINDOW_WORDS * *z->cwin;
    z->f_setup[SETTING_UNDO_SLOTS] = 0; /* Or every read would copy memory. */
    if (story) memcpy(memory + m->ram_bytes, story + m->ram_bytes, m->story_bytes - m->ram_bytes);
    memcpy(m->pristine, memory, 0x10002);
    if (story) {
        m->pc = word_at(memory, 6);
        Status status = run(m, NULL, budget);
        if (status != WAITING) return status;
    }
    save(m, to);
    return WAITING;
}

/* Makes `state` the one that Jericho's own functions see, and returns its score. */
int machine_load(Machine *m, const Snapshot *state) {
    load(m, state);
    pass_to_jericho(m);
    return score_of(m);
}

/* A trial. `to`, if given, receives the state after it. With `idle`, what the command reads
 * becomes background for the next search. */
void machine_try(Machine *m, const Snapshot *from, const char *command, long budget, int idle,
                 Snapshot *to, Outcome *outcome) {
    m->trace.mode = idle ? BACKGROUND : UNTRACED;
    *outcome = rehearse(m, from, command, budget);
    if (to && outcome->status < FAULT) save(m, to);
}

/* A move of the game: a trial shows that it is safe, and then Jericho's own `step` plays it. */
void machine_play(Machine *m, const Snapshot *from, const char *command, long budget,
                  Snapshot *to, Outcome *outcome) {
    const Frotz *z = &m->z;
    machine_try(m, from, command, budget, 0, to, outcome);
    if (outcome->status >= FAULT || m->diverged) return;
    char line[INPUT_BYTES];
    snprintf(line, sizeof line, "%s\n", command);
    machine_load(m, from);
    z->f_setup[SETTING_UNDO_SLOTS] = m->version >= 5; /* These stories notice its absence. */
    z->step(line);
    z->f_setup[SETTING_UNDO_SLOTS] = 0;
    if (*z->emulator_halted) {
        recover(m);
        outcome->status = FAULT;
        return;
    }
    take_from_jericho(m);
    outcome->score = score_of(m);
    outcome->status = is_over(m) ? ENDED : WAITING;
    save(m, to);
}

/* Lists (object, parent, attributes) for the room that holds `player` and all that is in it. */
int machine_nearby(const Machine *m, const Snapshot *state, int player, int objects, u64 *out) {
    u8 listed[2001] = {0};
    int room = player, count = 0;
    for (int depth = 0; depth < 16; depth++) {
        int parent = peek_link(m, state->ram, room, PARENT);
        if (!parent || parent > objects) break;
        /* Infocom's rooms all lie in one nameless object, and Inform's in none. */
        int top = !peek_link(m, state->ram, parent, PARENT);
        u16 name = word_at(state->ram, object_address(m, parent) + (is_small(m) ? 7 : 12));
        if (depth && top && (name >= m->ram_bytes || !state->ram[name])) break;
        room = parent;
    }
    out[count++] = room;
    listed[room] = 1;
    for (int i = 0; i < count; i++) {
        int child = peek_link(m, state->ram, out[i], CHILD);
        for (; child && child <= objects && !listed[child];
             child = peek_link(m, state->ram, child, SIBLING)) {
            listed[child] = 1;
            out[count++] = child;
        }
    }
    for (int i = count - 1; i >= 0; i--) {
        u64 object = out[i], attributes = 0;
        for (int b = 0; b < attribute_bytes(m); b++)
            attributes = attributes << 8 | state->ram[object_address(m, object) + b];
        out[3 * i] = object;
        out[3 * i + 1] = peek_link(m, state->ram, object, PARENT);
        out[3 * i + 2] = attributes;
    }
    return count;
}

/* The answer stored under `key` whose facts hold in `state`, or -1. Begins a search. */
int64_t search_recall(Search *search, const Snapshot *state, u64 key) {
    Memo *memo = &search->memo;
    memo->words[EPOCH]++;
    u32 position = find_or_add(memo, key, WORDS(Topic));
    Note *note;
    if (!position) return -1;
    visit(AT(Topic, position));
    return holding_notes(memo, AT(Topic, position), state->ram, &note, 1) ? note->value[0] : -1;
}

void search_clear_background(Machine *m) {
    memset(m->trace.background, 0, sizeof m->trace.background);
}

/* Tries the templates alone, on each object and on each pair. `keys` say what state each object
 * is in. Returns how many commands worked, and sets `condition` to all that this depended on. */
int search_sweep(Machine *m, Search *search, const Snapshot *state, u64 place, int objects,
                 const char **names, const u64 *keys, Finding *findings, int capacity,
                 u32 *condition) {
    Sweep sweep = {m, search, state, names, findings, 0, capacity};
    m->trace.mode = search->remember ? FACTS : UNTRACED;
    m->trace.count = 0;
    try_templates(&sweep, mix(place, 0), 0, 0, 0);
    for (int i = 0; i < objects; i++) {
        u64 key = mix(mix(place, 1), keys[i]);
        try_templates(&sweep, key, 1, i, i);
        for (int j = 0; j < objects; j++)
            if (j != i) try_templates(&sweep, mix(key, keys[j]), 2, i, j);
    }
    int count = 0;
    for (u32 at = 0; at + 1 < m->ram_bytes && count < MAX_FACTS; at++) {
        u16 mask = sweep.relied_on[at];
        if (mask) m->trace.facts[count++] = make_fact(at, mask, word_at(state->ram, at) & mask);
    }
    *condition = search->remember ? intern_condition(&search->memo, m->trace.facts, count) : 0;
    return sweep.count;
}

void search_store(Search *search, u64 key, u32 condition, u64 answer) {
    Memo *memo = &search->memo;
    u32 position = condition ? find_or_add(memo, key, WORDS(Topic)) : 0;
    Note *note = position ? add_note(memo, AT(Topic, position), condition, 1) : NULL;
    if (note) note->value[0] = answer;
}
