/* The calls that Python makes. The headers beside this file each hold one part of the work. */
#include "check.h"
#include "search.h"

/* For Python to hold its own declarations against. */
const size_t sizeof_Rules = sizeof(Rules), sizeof_Outcome = sizeof(Outcome),
             sizeof_Search = sizeof(Search), sizeof_Finding = sizeof(Finding);

size_t snapshot_header_bytes(void) { return sizeof(Snapshot); }
size_t memo_header_words(void) { return FIRST_RECORD; }
long machine_faults(const Machine *m) { return m->faults; }
int machine_input_buffer(const Machine *m) { return m->input_buffer; }
int machine_score(const Machine *m) { return score_of(m); }

void machine_set_rules(Machine *m, const Rules *rules) { m->rules = *rules; }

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
    m->ignores_attribute_48 = *z->story_id == STORY_SHERLOCK;
    m->has_usual_alphabet = !word_at(memory, 0x34);
    m->screen = z->dumb_get_screen();
    m->windows = z->curwinrec() - WINDOW_WORDS * *z->cwin;
    if (story) memcpy(memory + m->ram_bytes, story + m->ram_bytes, m->story_bytes - m->ram_bytes);
    memcpy(m->pristine, memory, 0x10002);
    if (story) {
        m->pc = word_at(memory, 6);
        Status status = run(m, NULL, budget);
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

/* `uses` has a clear byte for each of the `count` words, and must then be kept beside them. */
const char *memo_problem(const Machine *m, u64 *words, u8 *uses, u64 count, u64 answers) {
    return check_memo(m, &(Memo){words, count, uses, count}, answers);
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
    m->trace.mode = idle ? BACKGROUND : UNTRACED;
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
    u16 nearby[2001];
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

/* The answer stored under `key` whose facts hold in `state`, or -1. Begins a search. */
int64_t search_recall(Search *search, const Snapshot *state, u64 key) {
    Memo *memo = &search->memo;
    memo->words[EPOCH]++;
    u32 position = find_or_add(memo, key, WORDS(Topic));
    Note *note;
    if (!position) return -1;
    visit(AT(Topic, position), 1);
    return holding_notes(memo, AT(Topic, position), state->ram, &note, 1) ? (int64_t)note->value[0] : -1;
}

/* Starts the background afresh with a `wait`, which also shows where the main loop is. Returns a
 * hash of the code that gets to look at a command first: a room's own rules, or a bystander's. */
u64 search_begin(Machine *m, Search *search, const Snapshot *state) {
    long budget = search->budget;
    Outcome outcome;
    machine_try(m, state, "wait", budget, 0, NULL, &outcome);
    int is_usual_prompt = outcome.status == WAITING && m->pc == state->pc &&
                          m->frames == state->frames && m->least_depth < m->frames;
    m->trace.main_depth = is_usual_prompt ? m->least_depth : -1;
    memset(m->trace.background, 0, sizeof m->trace.background);
    memset(m->trace.prelude, 0, sizeof m->trace.prelude);
    machine_try(m, state, "wait", budget, 1, NULL, &outcome);
    if (outcome.status == WAITING) learn_wanderers(m, &search->memo);
    u64 hash = 0;
    for (int i = 0; i < 64; i++) hash = mix(hash, m->trace.prelude[i]);
    return hash;
}

/* Tries the templates alone, on each object and on each pair. The last object is "all". Each has
 * three keys: alone, in a pair, and paired with "all". Returns how many commands worked, and sets
 * `condition` to all that this depended on. */
int search_sweep(Machine *m, Search *search, const Snapshot *state, u64 place, int objects,
                 const char **names, const u64 keys[][3], Finding *findings, int capacity,
                 u32 *condition) {
    Sweep sweep = {m, search, state, names, objects - 1, findings, 0, capacity};
    m->trace.mode = search->remember ? FACTS : UNTRACED;
    m->trace.count = 0;
    m->quiet = 1;
    m->trace.scratch = (u8 *)(search->memo.words + SCRATCH);
    u16 nearby[2001];
    int things = list_nearby(m, state->ram, nearby);
    for (int i = 0; i < things; i++) sweep.is_nearby[nearby[i]] = 1;
    try_templates(&sweep, mix(place, 0), 0, 0, 0);
    for (int i = 0; i < objects; i++) try_templates(&sweep, mix(place, keys[i][0]), 1, i, i);
    for (int i = 0; i < objects; i++)
        for (int j = 0; j < objects; j++) {
            int use = i == sweep.all || j == sweep.all ? 2 : 1;
            if (j != i) try_templates(&sweep, mix(mix(2, keys[i][use]), keys[j][use]), 2, i, j);
        }
    /* The key covers the nearby things, but for the order they lie in, which decides nothing. */
    for (int i = 0; i < things; i++)
        memset(sweep.relied_on + object_address(m, nearby[i]), 0, m->object_bytes);
    int count = 0;
    for (u32 at = 0; at + 1 < m->ram_bytes && count < MAX_FACTS; at += 2) {
        u16 mask = word_at(sweep.relied_on, at) & ~word_at(m->trace.scratch, at);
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
