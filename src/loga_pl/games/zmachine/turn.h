/* One turn: load a snapshot, run a command, and judge what it did. */
#pragma once
#define INTERPRET interpret
#define SCREENING 0
#include "interpret.h"

static void load(Machine *m, const Snapshot *s) {
    const Frotz *z = &m->z;
    memcpy(m->memory, s->ram, m->ram_bytes);
    memcpy(m->stack + s->sp, s->stack + s->sp, 2 * (STACK_WORDS - s->sp));
    m->sp = m->stack + s->sp;
    m->fp = m->stack + s->fp;
    m->pc = s->pc;
    m->frames = s->frames;
    z->setRng(s->random_state, s->random_interval, s->random_counter);
    z->set_random_seed(m->seed = s->seed);
    *z->h_flags = s->flags;
    *z->score = s->parsed_score;
    *z->ostream_screen = s->screen_on;
    /* Selecting a window moves its cursor and sets flags from it, so copy before and after. */
    memcpy(m->windows, s->windows, sizeof s->windows);
    z->zargs[0] = s->window;
    z->z_set_window();
    z->flush_buffer();
    memcpy(m->windows, s->windows, sizeof s->windows);
    z->dumb_clear_screen();
    for (const char *c = s->unflushed; *c; c++) z->print_char(*c);
    m->shown = strlen(s->unflushed);
    z->world[0] = 0; /* Jericho reads some games' scores from the text. */
}

/* Call after `take_unflushed`. */
static void save(Machine *m, Snapshot *s) {
    const Frotz *z = &m->z;
    memset(s, 0, sizeof *s);
    s->random_state = z->getRngA();
    s->random_interval = z->getRngInterval();
    s->random_counter = z->getRngCounter();
    s->seed = m->seed;
    s->pc = m->pc;
    s->sp = m->sp - m->stack;
    s->fp = m->fp - m->stack;
    s->frames = m->frames;
    s->flags = *z->h_flags;
    s->parsed_score = *z->score;
    s->window = *z->cwin;
    s->screen_on = *z->ostream_screen;
    memcpy(s->windows, m->windows, sizeof s->windows);
    strcpy(s->unflushed, m->unflushed);
    memcpy(s->stack + s->sp, m->sp, 2 * (STACK_WORDS - s->sp));
    memcpy(s->ram, m->memory, m->ram_bytes);
}

static int score_of(const Machine *m) {
    if (!m->rules.score_address) return m->z.get_score();
    return m->rules.score_factor * (short)word_at(m->memory, m->rules.score_address);
}

static int is_over(const Machine *m) {
    if (m->rules.has_profile) return word_at(m->memory, m->rules.end_address) != 0;
    return m->z.game_over() || m->z.victory() || asks_to_restart(m, m->z.world);
}

/* Jericho's verdict: a hash of the moves and attribute changes that it logged, or 0. */
static u64 logged_change(const Machine *m) {
    if (!m->z.world_changed()) return 0;
    u16 diff[DIFF_WORDS] = {0};
    u64 hash = 0, part;
    m->z.get_cleaned_world_diff(diff, diff + DIFF_WORDS / 2);
    for (int i = 0; i < DIFF_WORDS; i += 4) {
        memcpy(&part, diff + i, sizeof part);
        hash = mix(hash, part);
    }
    return hash;
}

/* A hash of what is different now in the object table and in a profile's variables, or 0. */
static u64 net_change(const Machine *m, const u8 *attribute_mask) {
    const Rules *rules = &m->rules;
    const u8 *before = m->trace.start;
    u64 hash = 0;
    for (int object = 1; object <= rules->objects; object++) {
        u16 parent = peek_link(m, m->memory, object, PARENT), at = object_address(m, object);
        if (parent != peek_link(m, before, object, PARENT)) hash = mix(mix(hash, at), parent);
        for (int i = 0; i < attribute_bytes(m); i++) {
            u8 flipped = (m->memory[at + i] ^ before[at + i]) & attribute_mask[i];
            if (flipped) hash = mix(mix(hash, -(at + i)), flipped);
        }
    }
    for (int i = 0; i < rules->watched_count; i++) {
        u16 at = rules->watched[i], value = word_at(m->memory, at);
        if (value != word_at(before, at)) hash = mix(mix(hash, at), value);
    }
    return hash;
}

static void recover(Machine *m) {
    const Frotz *z = &m->z;
    z->init_buffer();
    while (*z->ostream_memory) z->memory_close();
    m->tables_open = 0;
    *z->emulator_halted = 0;
    /* Frotz notices a stray write only after making it. */
    memcpy(m->memory, m->pristine, 0x10002);
    m->faults++;
}

/* What is wrong with a stack and its frames, or NULL. Frotz follows their links unchecked. */
static const char *check_stack(const Machine *m, const u16 *stack, size_t sp, size_t fp,
                               int frames) {
    if (sp > fp || fp > STACK_WORDS) return "its stack pointer or frame pointer is out of range";
    for (; frames && fp <= STACK_WORDS - 4; frames--) {
        const u16 *frame = stack + fp;
        u32 caller = (u32)frame[3] << 9 | frame[2];
        if (frame[1] + 1u < fp + 4) return "a stack frame links to one that is not its caller's";
        if (frame[0] >> 12 > 1 || caller < m->ram_bytes || caller >= m->story_bytes)
            return "a stack frame returns to a place outside the story's code";
        fp = frame[1] + 1u;
    }
    return frames || fp != STACK_WORDS ? "its stack does not hold the frames that it counts" : NULL;
}

static void type(Machine *m, const char *command, long budget) {
    m->input = command;
    m->budget = budget;
    m->diverged = m->printed = m->window_start = m->main_end = 0;
    m->call_path[(u8)m->frames] = 0;
    memset(m->callers, 0, sizeof(Op *) * ((u8)m->frames + 1));
    memset(m->performed, 0, sizeof m->performed);
}

static Status run(Machine *m) {
    Status status = interpret(m);
    /* A turn may leave only what `check_snapshot` would let back in. */
    if (m->tables_open || check_stack(m, m->stack, m->sp - m->stack, m->fp - m->stack, m->frames))
        status = FAULT;
    if (status == ENDED) m->z.flush_buffer();
    /* What a story prints before it halts is sound, unlike what it prints while it hangs. */
    if (status != FAULT || (m->budget >= 0 && !m->tables_open)) take_reply(m);
    if (status == FAULT) recover(m);
    return status;
}

/* Empties Jericho's log. */
static void forget_changes(Machine *m) {
    const Frotz *z = &m->z;
    *z->move_diff_cnt = *z->attr_diff_cnt = *z->attr_clr_cnt = *z->ram_diff_cnt = 0;
    z->update_special_ram();
}

/* Loads a state and types a command there. Returns the score. */
static int begin_turn(Machine *m, const Snapshot *from, const char *command, long budget) {
    load(m, from);
    if (m->trace.next_mode) memcpy(m->trace.known, m->trace.settled, m->ram_bytes);
    m->trace.decided = -1;
    m->trace.start = from->ram;
    m->trace.count = 0;
    forget_changes(m);
    type(m, command, budget);
    return score_of(m);
}

/* The effect of the turn so far, which has gained `points`. */
static u64 effect_of(Machine *m, int points, Status status) {
    *m->z.ram_diff_cnt = 0;
    m->z.update_ram_diff();
    u64 change = m->rules.has_profile ? net_change(m, m->rules.attribute_mask) : logged_change(m);
    if (!change && !points && status != ENDED) return 0;
    return (mix(mix(change, points), status) & ~PAYS) | 1 | (points > 0 ? PAYS : 0);
}

/* Plays `command` from `from` in our loop, and leaves its reply in Frotz's `world`. */
static Outcome rehearse(Machine *m, const Snapshot *from, const char *command, long budget) {
    int score = begin_turn(m, from, command, budget);
    Outcome outcome = {.status = run(m), .score = score};
    outcome.cost = budget - m->budget;
    memcpy(outcome.performed, m->performed, sizeof m->performed);
    if (outcome.status >= FAULT) return outcome;

    outcome.score = score_of(m);
    if (is_over(m)) outcome.status = ENDED;
    outcome.took = strstr(m->z.world, "(Taken)") != NULL;
    outcome.effect = effect_of(m, outcome.score - score, outcome.status);
    return outcome;
}

/* Jericho keeps the first byte of the waiting instruction apart from the program counter. */
static void pass_to_jericho(Machine *m) {
    const Frotz *z = &m->z;
    memcpy(z->stack, m->stack, 2 * STACK_WORDS);
    *z->sp = z->stack + (m->sp - m->stack);
    *z->fp = z->stack + (m->fp - m->stack);
    *z->frame_count = m->frames;
    *z->next_opcode = m->memory[m->pc];
    *z->pcp = m->memory + m->pc + 1;
}

static void take_from_jericho(Machine *m) {
    const Frotz *z = &m->z;
    memcpy(m->stack, z->stack, 2 * STACK_WORDS);
    m->sp = m->stack + (*z->sp - z->stack);
    m->fp = m->stack + (*z->fp - z->stack);
    m->frames = *z->frame_count;
    m->pc = *z->pcp - *z->zmp - 1;
}
