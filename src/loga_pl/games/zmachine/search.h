/* Try templates on objects, skipping the commands that are known to do nothing here. */
#pragma once
#include <stdio.h>

#include "memo.h"
#include "turn.h"

enum { MAX_TEMPLATES = 2048, MASK_WORDS = MAX_TEMPLATES / 64, MAX_HELD = 2 * MAX_TEMPLATES };

/* Python's `Search` mirrors this. */
typedef struct {
    Memo memo;
    /* By number of objects; "%s" marks each. A leading "!" marks a verb that only reports on the
     * game, such as "pronouns", and so reads a great deal that does not matter. */
    const char **templates[3];
    int32_t template_count[3], remember;
    int64_t budget;
    u64 idle_effect; /* What a turn changes by merely passing. */
} Search;

typedef struct { u64 effect; int32_t template, first, second, objects; u32 condition; } Finding;

typedef struct {
    Machine *machine;
    Search *search;
    const Snapshot *state;
    const char **names;
    int all; /* Which of `names` is "all". */
    Finding *findings;
    int count, capacity;
    u8 is_nearby[2001];
    /* By address: */
    u8 relied_on[0x10008]; /* The bits on which the whole answer depends. */
    u8 disturbed[0x10000]; /* The value that a command which did nothing left, XOR the old one. */
} Sweep;

static void rely_on(Sweep *sweep, const Fact *facts, int count) {
    for (int i = 0; i < count; i++) {
        u16 address = facts[i] >> 32, mask = facts[i] >> 16;
        u16 holder = mask == 0xffff ? (u16)facts[i] : (u16)facts[i] >> 8;
        /* The answer's key already says what is in each nearby thing, and so what is not. */
        if (facts[i] & NOT && holder <= 2000 && sweep->is_nearby[holder]) continue;
        sweep->relied_on[address] |= mask >> 8;
        sweep->relied_on[address + 1] |= mask;
    }
}

/* A byte that commands which do nothing leave at two different new values is scratch, such as
 * what "it" means. A flag, a timer and the clock each have only one. */
static void learn_scratch(Sweep *sweep) {
    Machine *m = sweep->machine;
    int never_left_parser = m->trace.main_depth >= 0 && m->least_depth > m->trace.main_depth;
    FOR_EACH_CHANGE(m, at, {
        u8 change = m->trace.start[at] ^ m->memory[at], earlier = sweep->disturbed[at];
        if (never_left_parser || (earlier && earlier != change)) mark_scratch(m, at);
        sweep->disturbed[at] = change;
    })
}

/* Call after a `wait`. A byte that waiting often raises and often lowers follows something that
 * wanders, and would spoil most answers. It is in the key once it is near. Clocks go one way. */
static void learn_wanderers(Machine *m, Memo *memo) {
    u8 *rises = (u8 *)(memo->words + RISES), *falls = (u8 *)(memo->words + FALLS);
    m->trace.scratch = (u8 *)(memo->words + SCRATCH);
    FOR_EACH_CHANGE(m, at, {
        u8 *count = m->memory[at] > m->trace.start[at] ? &rises[at] : &falls[at];
        *count += *count < 255;
        if (rises[at] >= 64 && falls[at] >= 64) mark_scratch(m, at);
    })
}

static void add_fact_if_written(Machine *m, u16 address) {
    Trace *t = &m->trace;
    if (address + 1u >= m->ram_bytes || t->count == MAX_FACTS) return;
    if (t->known[address] & ~t->scratch[address])
        t->facts[t->count++] = make_fact(address, 0xff00, t->start[address] << 8);
}

/* Writing to a watched byte is a change only if the byte held something else. */
static void add_watched_facts(Machine *m) {
    for (int i = 0; i < *m->z.num_special_addrs; i++)
        add_fact_if_written(m, (*m->z.special_ram_addrs)[i]);
    for (int i = 0; i < 2 * m->rules.watched_count; i++)
        add_fact_if_written(m, m->rules.watched[i / 2] + i % 2);
}

static int contains(const Fact *facts, int count, Fact fact) {
    while (count && facts[count - 1] != fact) count--;
    return count > 0;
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

/* An earlier finding with this effect, on none but these objects. As long as the facts of both
 * hold, this command is only another name for that one. */
static const Finding *better_name(const Sweep *sweep, const Finding *found) {
    for (const Finding *f = sweep->findings; f < sweep->findings + sweep->count; f++) {
        if (f->effect != found->effect || !f->condition) continue;
        int same = f->objects == found->objects && f->first == found->first &&
                   f->second == found->second;
        int part = f->objects == 1 && found->objects == 2 && f->first != sweep->all &&
                   (f->first == found->first || f->first == found->second);
        if (same || part) return f;
    }
    return NULL;
}

/* Runs one command. Returns the condition under which it need not run again, or 0. */
static u32 try_command(Sweep *sweep, Finding found, int *works) {
    Machine *m = sweep->machine;
    Search *search = sweep->search;
    Memo *memo = &search->memo;
    Trace *trace = &m->trace;
    char command[INPUT_BYTES];
    const char *template = search->templates[found.objects][found.template];
    int is_meta = *template == '!';
    fill(command, template + is_meta, sweep->names[found.first], sweep->names[found.second]);
    /* Scratch is soon known, and looking for it takes as long as a short command. */
    trace->learning = ++memo->words[TRIALS] < 20000 || memo->words[TRIALS] % 17 == 0;
    Outcome outcome = rehearse(m, sweep->state, command, search->budget);
    found.effect = outcome.effect;
    *works = outcome.effect && !outcome.took && outcome.effect != search->idle_effect;

    const Finding *better = NULL;
    if (search->remember) {
        /* An ending's summary reads the clock and the score. */
        if (outcome.status == ENDED && trace->decided < 0 && m->printed)
            trace->decided = trace->unprinted;
        int decided = *works && trace->decided >= 0 && !search->idle_effect;
        /* A synonym stays one only if all that it read stays put. If that is much, rerun it. */
        if (*works && (!decided || trace->count <= trace->decided + 8))
            better = better_name(sweep, &found);
        if (decided && !better) trace->count = trace->decided;
        /* Jericho drops a command that first picks its object up, whatever it goes on to do. */
        if (is_meta || outcome.took) trace->count = 0;
        else add_watched_facts(m);
        rely_on(sweep, trace->facts, trace->count);
        if (trace->learning && !outcome.effect && outcome.status == WAITING) learn_scratch(sweep);
        if (better) {
            const Condition *theirs = AT(Condition, better->condition);
            int own = trace->count;
            for (u32 i = 0; i < theirs->count && trace->count < MAX_FACTS; i++)
                if (!contains(trace->facts, own, theirs->facts[i]))
                    trace->facts[trace->count++] = theirs->facts[i];
        }
        found.condition = intern_condition(memo, trace->facts, trace->count);
    }
    if (better) *works = 0;
    if (*works && sweep->count < sweep->capacity) sweep->findings[sweep->count++] = found;
    return *works ? 0 : found.condition;
}

/* Runs every template with `objects` slots on one choice of objects. A note's value marks the
 * templates that did nothing new; the topic's marks those that ever did, which always run. */
static void try_templates(Sweep *sweep, u64 key, int objects, int first, int second) {
    Search *search = sweep->search;
    Memo *memo = &search->memo;
    int templates = search->template_count[objects], words = (templates + 63) / 64, count = 0;
    u32 position = search->remember ? find_or_add(memo, key, WORDS(Topic) + words) : 0;
    Topic *topic = position ? AT(Topic, position) : NULL;
    Note *held[MAX_HELD];
    u64 skip[MASK_WORDS] = {0};
    if (topic && !value_fits(memo, topic->value, 0, words)) topic = NULL;
    if (topic) {
        visit(topic, objects == 2);
        count = holding_notes(memo, topic, sweep->state->ram, held, MAX_TEMPLATES);
    }
    for (int n = 0; words > 1 && n < count; n++)
        if (!value_fits(memo, held[n]->value, 1, words)) topic = NULL, count = 0;
    for (int n = 0; n < count; n++) {
        u64 fresh = 0;
        for (int i = 0; i < words; i++) {
            fresh |= held[n]->value[i] & ~topic->value[i] & ~skip[i];
            skip[i] |= held[n]->value[i] & ~topic->value[i];
        }
        Condition *condition = AT(Condition, held[n]->condition);
        if (fresh && condition->relied_on != memo->words[EPOCH]) {
            rely_on(sweep, condition->facts, condition->count);
            condition->relied_on = memo->words[EPOCH];
        }
    }

    for (int t = 0; t < templates; t++) {
        u64 bit = 1ull << t % 64;
        if (skip[t / 64] & bit) continue;
        int works;
        u32 condition = try_command(sweep, (Finding){0, t, first, second, objects}, &works);
        if (topic && works) topic->value[t / 64] |= bit;
        if (!topic || !condition || topic->value[t / 64] & bit) continue;
        int n = 0;
        while (n < count && held[n]->condition != condition) n++;
        if (n == count) {
            if (!(held[n] = add_note(memo, topic, condition, words))) continue;
            count++;
        }
        held[n]->value[t / 64] |= bit;
    }
}
