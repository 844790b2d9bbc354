/* Try templates on objects, skipping the commands that are known to do nothing here. */
#pragma once
#include <stdio.h>

#include "memo.h"
#include "turn.h"

enum { MAX_TEMPLATES = 2048, MASK_WORDS = MAX_TEMPLATES / 64, MAX_HELD = 2 * MAX_TEMPLATES };

/* Python's `Search` mirrors this. */
typedef struct {
    Memo memo;
    const char **templates[3]; /* By number of objects; "%s" marks each. */
    int32_t template_count[3], remember;
    int64_t budget;
    u64 idle_effect; /* What a turn changes by merely passing. */
    int64_t commands_run;
} Search;

typedef struct { u64 effect; int32_t template, first, second, objects; } Finding;

typedef struct {
    Machine *machine;
    Search *search;
    const Snapshot *state;
    const char **names;
    Finding *findings;
    int count, capacity;
    u16 relied_on[0x10000]; /* Per address, the bits on which the whole answer depends. */
} Sweep;

static void rely_on(Sweep *sweep, const Fact *facts, int count) {
    for (int i = 0; i < count; i++) sweep->relied_on[facts[i] >> 32] |= facts[i] >> 16;
}

static void fill(char *command, const char *template, const char *first, const char *second) {
    const char *end = command + INPUT_BYTES - 2;
    for (; *template && command < end; template++) {
        if (*template != '%') {
            *command++ = *template;
            continue;
        }
        while (*first && command < end) *command++ = *first++;
        first = second;
        template++;
    }
    *command = 0;
}

/* Runs every template with `objects` slots on one choice of objects. A note's value marks the
 * templates that did nothing; the topic's marks those that ever worked, which always run. */
static void try_templates(Sweep *sweep, u64 key, int objects, int first, int second) {
    Machine *m = sweep->machine;
    Search *search = sweep->search;
    Memo *memo = &search->memo;
    int templates = search->template_count[objects], words = (templates + 63) / 64, count = 0;
    u32 position = search->remember ? find_or_add(memo, key, WORDS(Topic) + words) : 0;
    Topic *topic = position ? AT(Topic, position) : NULL;
    Note *held[MAX_HELD];
    u64 skip[MASK_WORDS] = {0};
    if (topic) {
        visit(topic);
        count = holding_notes(memo, topic, sweep->state->ram, held, MAX_TEMPLATES);
    }
    for (int n = 0; n < count; n++) {
        u64 fresh = 0;
        for (int i = 0; i < words; i++) {
            fresh |= held[n]->value[i] & ~topic->value[i] & ~skip[i];
            skip[i] |= held[n]->value[i] & ~topic->value[i];
        }
        Condition *condition = AT(Condition, held[n]->condition);
        if (fresh) rely_on(sweep, condition->facts, condition->count);
    }

    for (int t = 0; t < templates; t++) {
        u64 bit = 1ull << t % 64;
        if (skip[t / 64] & bit) continue;
        char command[INPUT_BYTES];
        fill(command, search->templates[objects][t], objects ? sweep->names[first] : "",
             objects ? sweep->names[second] : "");
        Outcome outcome = rehearse(m, sweep->state, command, search->budget);
        search->commands_run++;
        rely_on(sweep, m->trace.facts, m->trace.count);
        int works = outcome.effect && !outcome.took && outcome.effect != search->idle_effect;
        if (works && sweep->count < sweep->capacity)
            sweep->findings[sweep->count++] = (Finding){outcome.effect, t, first, second, objects};
        if (!topic) continue;
        if (works) topic->value[t / 64] |= bit;
        if (topic->value[t / 64] & bit) continue;

        u32 condition = intern_condition(memo, m->trace.facts, m->trace.count);
        int n = 0;
        while (n < count && held[n]->condition != condition) n++;
        if (n == count) {
            if (!condition || !(held[n] = add_note(memo, topic, condition, words))) continue;
            count++;
        }
        held[n]->value[t / 64] |= bit;
    }
}
