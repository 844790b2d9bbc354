/* Find which of many commands may do something, at far less cost than trying each.
 *
 * A screen parses one command, stops as the story begins to carry it out, and puts tokens in place
 * of its action and its other object. It then follows each way through the story's own code for
 * the action. There is no more parsing and no text, and the rest of the turn is played only if
 * the action has changed something that it reads. */
#pragma once
#include "leads.h"

#define INTERPRET interpret_tokens
#define SCREENING 1
#include "interpret.h"

enum {
    MAX_JUMPS = 150000000, /* In a screen: a second or two, in which Python answers no signal. */
    TURNS_FOR_A_WAY = 8,   /* A way that costs more than so many idle turns is left to a trial. */
};

/* All that it takes to go back to a point in a run, but the stack and its callers. */
typedef struct {
    u32 pc;
    u16 *sp, *fp, frames;
    long budget, random_state;
    int random_interval, random_counter, logged[3], printed;
    int facts, decided, unprinted;
    Tracing mode;
    Progress progress;
    int ranges[UNKNOWNS][2];
} Fork;

static Fork fork_here(const Machine *m) {
    const Frotz *z = &m->z;
    const Trace *t = &m->trace;
    const Unknown *u = m->screening.unknowns;
    return (Fork){
        m->pc, m->sp, m->fp, m->frames, m->budget,
        z->getRngA(), z->getRngInterval(), z->getRngCounter(),
        {*z->move_diff_cnt, *z->attr_diff_cnt, *z->attr_clr_cnt}, m->printed,
        t->count, t->decided, t->unprinted, t->mode, m->screening.now,
        {{u[0].from, u[0].to}, {u[1].from, u[1].to}, {u[2].from, u[2].to}}};
}

static void go_back(Machine *m, const Fork *f) {
    const Frotz *z = &m->z;
    Screen *s = &m->screening;
    Trace *t = &m->trace;
    for (int i = s->now.write_count; i-- > f->progress.write_count;) {
        const Write *write = &s->writes[i];
        memcpy(m->memory + write->address, write->old, 2);
        t->known[write->address] = write->known[0] | t->settled[write->address];
        t->known[write->address + 1] = write->known[1] | t->settled[write->address + 1];
    }
    s->now = f->progress;
    for (int i = 0; i < UNKNOWNS; i++)
        s->unknowns[i].from = f->ranges[i][0], s->unknowns[i].to = f->ranges[i][1];
    m->pc = f->pc, m->sp = f->sp, m->fp = f->fp, m->frames = f->frames;
    m->budget = f->budget, m->printed = f->printed;
    z->setRng(f->random_state, f->random_interval, f->random_counter);
    *z->move_diff_cnt = f->logged[0], *z->attr_diff_cnt = f->logged[1];
    *z->attr_clr_cnt = f->logged[2], *z->ram_diff_cnt = 0;
    t->count = f->facts, t->decided = f->decided, t->unprinted = f->unprinted, t->mode = f->mode;
}

/* Runs a statement `times` times, each from the present point, and ends there too. */
#define FROM_HERE(m, i, times, ...)                                                   \
    do {                                                                              \
        const Fork fork = fork_here(m);                                               \
        size_t words = m->stack + STACK_WORDS - m->sp, depth = (u8)m->frames + 1;     \
        u16 stack[words + 1];                                                         \
        Op *callers[depth];                                                           \
        u32 paths[depth];                                                             \
        memcpy(stack, m->sp, 2 * words);                                              \
        memcpy(callers, m->callers, sizeof callers);                                  \
        memcpy(paths, m->call_path, sizeof paths);                                    \
        for (int i = 0; i < (times); i++) {                                           \
            __VA_ARGS__;                                                              \
            go_back(m, &fork);                                                        \
            memcpy(m->sp, stack, 2 * words);                                          \
            memcpy(m->callers, callers, sizeof callers);                              \
            memcpy(m->call_path, paths, sizeof paths);                                \
        }                                                                             \
    } while (0)

/* Runs until the commands divide, the performer is entered or left, or the turn is over. */
static Status advance(Machine *m) {
    Status status = interpret_tokens(m);
    if (*m->z.emulator_halted) {
        /* Frotz notices a stray write only after making it. */
        u32 rest = m->ram_bytes;
        memcpy(m->memory + rest, m->pristine + rest, 0x10002 - rest);
        *m->z.emulator_halted = 0;
        return FAULT;
    }
    return (size_t)(m->sp - m->stack) > STACK_WORDS ? FAULT : status;
}

/* Call when the loop has stopped with ENTERED. */
static void enter_performer(Machine *m) {
    Screen *s = &m->screening;
    s->now.floor = m->frames;
    s->now.first_write = s->now.write_count;
    s->now.has_entered = 1, s->now.has_drawn = 0;
    m->callers[(u8)m->frames] = NULL; /* So that the loop notices the return. */
    memcpy(s->entry, m->memory, m->ram_bytes);
}

static void set_variable(Machine *m, int number, u16 value) {
    u16 at = m->globals + 2 * (number - 16);
    if (number < 16) m->fp[-number] = value;
    else if (at + 1u < m->ram_bytes) write_word(m, at, value);
}

/* Enters the performer in a screen of words. Says whether it was given the stand-in. */
static int enter_with_tokens(Machine *m, const Survey *survey) {
    const Performer *p = &m->performer;
    int replaced = 0;
    for (int i = 0; survey->stand_in && i < p->count; i++) {
        u16 value = variable(m, m->fp, p->variables[i]);
        if (p->roles[i] < FIRST || value != survey->stand_in) continue;
        set_variable(m, p->variables[i], FIRST_TOKEN + ACTION);
        replaced = 1;
    }
    for (int i = 1; survey->placeholder && i < VARIABLES; i++)
        if ((i <= p->arguments || i >= 16) && variable(m, m->fp, i) == survey->placeholder)
            set_variable(m, i, FIRST_TOKEN + OTHER);
    if (survey->placeholder && survey->has_words)
        replace_word(m, m->word_buffer, survey->placeholder);
    if (survey->measure == NET) forget_changes(m); /* They are the parser's. */
    enter_performer(m);
    return replaced;
}

/* Puts the open choices with the same gist side by side. Returns how many groups there are. */
static int group_choices(Screen *s, u16 *bounds) {
    Unknown *unknown = s->dividing;
    int groups = 0;
    for (int at = bounds[0] = unknown->from; at < unknown->to; bounds[++groups] = at) {
        u32 gist = s->gists[at++];
        for (int i = at; i < unknown->to; i++) {
            if (s->gists[i] != gist) continue;
            u16 choice = unknown->choices[i];
            unknown->choices[i] = unknown->choices[at], s->gists[i] = s->gists[at];
            unknown->choices[at++] = choice;
        }
    }
    return groups;
}

static void explore(Exploration *e, u64 live);

/* Explores every group but the largest, and leaves that open. So forks nest only a little. */
static void divide(Exploration *e, u64 live) {
    Machine *m = e->machine;
    Unknown *unknown = m->screening.dividing;
    u16 bounds[unknown->to - unknown->from + 1];
    int groups = group_choices(&m->screening, bounds), largest = 0;
    for (int i = 1; i < groups; i++)
        if (bounds[i + 1] - bounds[i] > bounds[largest + 1] - bounds[largest]) largest = i;
    FROM_HERE(m, i, (e->has_given_up ? 0 : groups - 1), {
        int group = i + (i >= largest);
        narrow(&m->screening, unknown, bounds[group], bounds[group + 1]);
        explore(e, live);
    });
    narrow(&m->screening, unknown, bounds[largest], bounds[largest + 1]);
}

/* Follows the open commands on, each to the end of its way. */
static void explore(Exploration *e, u64 live) {
    Machine *m = e->machine;
    Screen *s = &m->screening;
    while (!e->has_given_up) {
        long budget = m->budget;
        Status status = advance(m);
        e->jumps += budget - m->budget + 8;
        if (e->jumps > MAX_JUMPS || s->now.write_count == MAX_WRITES) e->has_given_up = 1;
        else if (status == DIVIDED) divide(e, live);
        else if (status == ENTERED) e->has_stood_in |= enter_with_tokens(m, e->survey);
        else if (judge(e, status, &live)) return;
        else s->now.floor = 0, m->trace.mode = UNTRACED;
    }
}

static void open_choices(Screen *s, int which, int count) {
    for (int i = 0; i < count; i++) s->unknowns[which].choices[i] = i;
    narrow(s, &s->unknowns[which], 0, count);
}

static void prepare(Screen *s, const Survey *survey) {
    static const u16 none[1];
    s->now.token_count = FIRST_DERIVED;
    s->stands_in = survey->stand_in;
    s->owners[ACTION] = s->owners[VERB] = &s->unknowns[LINE];
    s->owners[OTHER] = &s->unknowns[PARTNER];
    s->values[ACTION] = survey->line_count ? survey->actions : none;
    s->values[VERB] = survey->line_count ? survey->verbs : none;
    s->values[OTHER] = survey->partner_count ? survey->partners : none;
    open_choices(s, LINE, survey->line_count + !survey->line_count);
    open_choices(s, PARTNER, survey->partner_count + !survey->partner_count);
    open_choices(s, LUCK, LUCKS);
}

/* Returns false, with no leads, if the story never carried out a command on the stand-in. */
static int explore_all(Machine *m, Survey *survey, int score) {
    Exploration e = {m, survey, score};
    Screen *s = &m->screening;
    int count = survey->count;
    prepare(s, survey);
    int lines = s->unknowns[LINE].to, partners = s->unknowns[PARTNER].to;
    explore(&e, 0);
    int is_sound = e.has_stood_in || !survey->stand_in;
    if (e.has_given_up || !is_sound) survey->count = count;
    for (int i = 0; e.has_given_up && is_sound && i < lines; i++)
        for (int j = 0; j < partners; j++) add_lead(survey, 0, i, j);
    survey->is_chancy |= e.sums[LOWEST] != e.sums[AS_IT_FALLS] || e.sums[HIGHEST] != e.sums[LOWEST];
    return is_sound;
}

static int begin_screen(Machine *m, const Snapshot *state, const char *command, long budget,
                        int plants_word) {
    Screen *s = &m->screening;
    m->quiet = 1;
    set_tracing(m, FACTS);
    s->now = (Progress){0};
    s->plants_word = plants_word;
    prepare(s, &(Survey){0});
    return begin_turn(m, state, command, budget);
}

/* Parses a command and stops in the performer. Returns false if it never gets there. */
static int parse(Machine *m, const Snapshot *state, const char *command, long budget,
                 int marks_writes) {
    begin_screen(m, state, command, budget, 0);
    if (marks_writes) memset(m->trace.known, 0, m->ram_bytes); /* Then it holds nothing else. */
    int has_entered = advance(m) == ENTERED && m->performed[FIRST];
    if (has_entered) enter_performer(m);
    m->screening.is_parser_loud = effect_of(m, 0, WAITING) != 0;
    forget_changes(m);
    m->trace.decided = -1;
    return has_entered;
}

/* Call after `parse`. Plays its command out, to learn what the rest of the turn reads and does.
 * What even this command writes, such as what "it" means, is not live. */
static void learn_turn(Machine *m, int is_net) {
    Screen *s = &m->screening;
    Trace *t = &m->trace;
    if (is_net) forget_writers(m);
    memset(s->live, 0xff, m->ram_bytes);
    memset(t->known, 0, m->ram_bytes);
    memset(s->harmless, 0, sizeof s->harmless);
    s->idle_effect = 0;
    s->way_budget = m->budget;
    t->mode = t->next_mode = UNTRACED;
    open_choices(s, LUCK, 1);
    int score = score_of(m);
    if (advance(m) != RETURNED) return;
    if (effect_of(m, score_of(m) - score, WAITING)) memset(t->known, 0, m->ram_bytes);

    forget_changes(m);
    s->now.floor = t->count = 0;
    t->mode = t->next_mode = EVERY_READ;
    score = score_of(m);
    while (advance(m) == ENTERED) continue;
    s->way_budget = 10000 + TURNS_FOR_A_WAY * (s->way_budget - m->budget);
    s->idle_effect = effect_of(m, score_of(m) - score, WAITING);
    memset(s->live, t->count == MAX_FACTS ? 0xff : 0, m->ram_bytes);
    for (const Fact *fact = t->facts; fact < t->facts + t->count; fact++) {
        s->live[fact->address] |= fact->mask >> 8;
        s->live[fact->address + 1] |= fact->mask;
    }
}

/* Call after `parse`, any number of times. Screens other actions and objects in its place. */
static void screen_actions(Machine *m, Survey *survey) {
    Screen *s = &m->screening;
    const u16 values[ROLES] = {
        FIRST_TOKEN + ACTION, FIRST_TOKEN + VERB, survey->first, survey->second};
    s->is_logging = 1;
    FROM_HERE(m, once, 1, {
        for (int i = 0; i < m->performer.count; i++)
            set_variable(m, m->performer.variables[i], values[m->performer.roles[i]]);
        enter_performer(m);
        forget_changes(m);
        if (m->budget > s->way_budget) m->budget = s->way_budget;
        explore_all(m, survey, score_of(m));
    });
    s->is_logging = 0;
}

/* Screens a command as it is typed, with each of the partners in its placeholder's place. */
static int screen_words(Machine *m, const Snapshot *state, const char *command, long budget,
                        Survey *survey) {
    Screen *s = &m->screening;
    int score = begin_screen(m, state, command, budget, survey->has_words && !survey->placeholder);
    s->is_logging = 1;
    int is_sound = explore_all(m, survey, score);
    s->is_logging = 0;
    return is_sound;
}
