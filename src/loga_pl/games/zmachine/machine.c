/* The calls that Python makes. The headers beside this file each hold one part of the work. */
#include <stdio.h>

#include "check.h"
#include "screen.h"

/* For Python to hold its own declarations against. */
const size_t sizeof_Rules = sizeof(Rules), sizeof_Outcome = sizeof(Outcome),
             sizeof_Performer = sizeof(Performer), sizeof_CallLog = sizeof(CallLog),
             sizeof_Lead = sizeof(Lead), sizeof_Survey = sizeof(Survey),
             sizeof_Noise = sizeof(Noise);

size_t snapshot_header_bytes(void) { return sizeof(Snapshot); }
long machine_faults(const Machine *m) { return m->faults; }
long machine_routines(const Machine *m) { return m->routines; }
int machine_input_buffer(const Machine *m) { return m->input_buffer; }
int machine_score(const Machine *m) { return score_of(m); }

void machine_set_rules(Machine *m, const Rules *rules) { m->rules = *rules; }

void machine_set_performer(Machine *m, const Performer *performer) {
    m->performer = *performer;
    m->watched_depth = performer->depth;
}

Machine *machine_new(void *library) {
    Machine *m = calloc(1, sizeof *m);
    if (m && !bind_frotz(&m->z, library)) {
        free(m);
        return NULL;
    }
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
    m->object_zero = m->objects + (is_small(m) ? 53 : 112);
    m->object_bytes = is_small(m) ? 9 : 14;
    m->abbreviations = word_at(memory, 0x18);
    m->globals = word_at(memory, 0x0c);
    m->ram_bytes = word_at(memory, 0x0e);
    /* What no command can change needs no tracing. */
    memset(m->trace.known + m->ram_bytes, 0xff, sizeof m->trace.known - m->ram_bytes);
    m->ignores_attribute_48 = *z->story_id == STORY_SHERLOCK;
    m->has_usual_alphabet = !word_at(memory, 0x34);
    m->screen = z->dumb_get_screen();
    m->windows = z->curwinrec() - WINDOW_WORDS * *z->cwin;
    if (story) memcpy(memory + m->ram_bytes, story + m->ram_bytes, m->story_bytes - m->ram_bytes);
    memcpy(m->pristine, memory, 0x10002);
    if (story) {
        m->pc = word_at(memory, 6);
        type(m, NULL, budget);
        Status status = run(m);
        if (status != WAITING) return status;
    } else {
        take_unflushed(m);
    }
    save(m, to);
    return WAITING;
}

/* Call after `machine_start`, if `setup` left the opening in `world` just as it was printed. */
void machine_cut_opening(Machine *m) {
    char text[TEXT_BYTES];
    const char *last_line = strrchr(strcpy(text, m->z.world), '\n');
    /* It may hold the prompt and the status line. */
    m->main_end = last_line && strchr(last_line, '>') ? last_line - text : (int)strlen(text);
    make_reply(m, text, 0, 1);
}

const char *snapshot_problem(const Machine *m, const Snapshot *state) {
    return check_snapshot(m, state);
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
    m->quiet = !to;
    set_tracing(m, idle ? BACKGROUND : UNTRACED);
    *outcome = rehearse(m, from, command, budget);
    if (to && outcome->status < FAULT) save(m, to);
}

/* Fills `effects` for commands that follow one another in `commands`, each ending in a NUL. */
void machine_effects(Machine *m, const Snapshot *from, const char *commands, int count,
                     long budget, u64 *effects) {
    for (int i = 0; i < count; i++, commands += strlen(commands) + 1) {
        Outcome outcome;
        machine_try(m, from, commands, budget, 0, NULL, &outcome);
        effects[i] = outcome.effect;
    }
}

/* A move of the game: a trial shows that it is safe, and then Jericho's own `step` plays it. */
void machine_play(Machine *m, const Snapshot *from, const char *command, long budget,
                  Snapshot *to, Outcome *outcome) {
    const Frotz *z = &m->z;
    machine_try(m, from, command, budget, 0, to, outcome);
    if (outcome->status >= FAULT || m->diverged) return;
    char line[INPUT_BYTES], reply[TEXT_BYTES];
    snprintf(line, sizeof line, "%s\n", command);
    strcpy(reply, z->world);
    machine_load(m, from);
    z->step(line);
    if (*z->emulator_halted) {
        recover(m);
        outcome->status = FAULT;
        return;
    }
    take_from_jericho(m);
    strcpy(z->world, reply);
    take_unflushed(m);
    outcome->score = score_of(m);
    outcome->status = is_over(m) ? ENDED : WAITING;
    save(m, to);
}

/* Lists (object, parent, attributes) for the player's room, then by number for its contents. */
int machine_nearby(const Machine *m, const Snapshot *state, u64 *out) {
    u16 nearby[MAX_OBJECTS + 1];
    int count = list_nearby(m, state->ram, nearby);
    for (int i = 0; i < count; i++) {
        u64 attributes = 0;
        const u8 *bytes = state->ram + object_address(m, nearby[i]);
        for (int b = 0; b < attribute_bytes(m); b++)
            attributes = attributes << 8 | (bytes[b] & m->rules.attribute_mask[b]);
        *out++ = nearby[i];
        *out++ = peek_link(m, state->ram, nearby[i], PARENT);
        *out++ = attributes;
    }
    return count;
}

/* A trial that fills an empty `log`. */
void machine_calls(Machine *m, const Snapshot *state, const char *command, long budget,
                   CallLog *log) {
    Outcome outcome;
    m->calls = log, m->watched_depth = DEEPEST_PERFORMER;
    machine_try(m, state, command, budget, 0, NULL, &outcome);
    m->calls = NULL, m->watched_depth = m->performer.depth;
}

/* A search lasts until the next begins. `noise` must last as long. */
void search_begin(Machine *m, const Snapshot *state, long budget, Noise *noise) {
    m->trace.noise = noise;
    begin_search(m, state, budget);
}

/* A trial on whose facts the answer depends. `idle_effect` is what a turn changes by passing. */
void search_try(Machine *m, const Snapshot *state, const char *command, long budget,
                u64 idle_effect, Outcome *outcome) {
    *outcome = try_in_search(m, state, command, budget, idle_effect);
}

/* Returns the command's first object, or 0. Only `search_actions` may come before the next call. */
int search_parse(Machine *m, const Snapshot *state, const char *command, long budget) {
    return parse(m, state, command, budget, 0) ? m->performed[FIRST] : 0;
}

/* Call once before the screens, with an idle command. False if it cannot be parsed. */
int search_learn_turn(Machine *m, const Snapshot *state, const char *command, long budget,
                      int is_net) {
    if (!parse(m, state, command, budget, 1)) return 0;
    learn_turn(m, is_net);
    return 1;
}

/* Call after that. What differs between these two is scratch to a screen of net changes. */
void search_ignore(Machine *m, const Snapshot *before, const Snapshot *after) {
    for (u32 at = 0; at < m->ram_bytes; at++)
        if (before->ram[at] != after->ram[at]) m->screening.writers[at].actions = ~0ull;
}

int search_is_parser_loud(const Machine *m) { return m->screening.is_parser_loud; }

void search_actions(Machine *m, Survey *survey) { screen_actions(m, survey); }

int search_words(Machine *m, const Snapshot *state, const char *command, long budget,
                 Survey *survey) {
    return screen_words(m, state, command, budget, survey);
}

/* `clauses` has room for one for each word of memory. Returns how many there are. */
int search_condition(const Machine *m, const Snapshot *state, Clause *clauses) {
    return list_clauses(m, state->ram, clauses);
}

int search_recall(const Machine *m, const Snapshot *state, const Clause *clauses, int count) {
    return first_holding(m, state->ram, clauses, count);
}
