/* Check saved bytes before anything indexes with them. Each check returns what is wrong, or NULL.
 *
 * The story's own memory needs no check: a buggy story can write anything there, so the
 * instruction loop already distrusts it. */
#pragma once
#include "memo.h"
#include "turn.h"

/* The words of one of Frotz's windows that it divides by, calls, or indexes its screen with. */
enum { TOP, LEFT, HEIGHT, WIDTH, LEFT_MARGIN = 6, RIGHT_MARGIN, HOOK, HOOK_DELAY, FONT_SIZE = 13 };

static int is_sound_window(const u16 *window, const u16 *usual, int screen_rows) {
    /* No instruction that we allow changes these. */
    static const int fixed[] = {LEFT, WIDTH, LEFT_MARGIN, RIGHT_MARGIN, HOOK, HOOK_DELAY, FONT_SIZE};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        if (window[fixed[i]] != usual[fixed[i]]) return 0;
    return window[TOP] >= 1 && window[TOP] + window[HEIGHT] - 1 <= screen_rows;
}

/* `read`, `read_char`, `restart` and `quit`, the only instructions at which a turn ends. */
static int ends_a_turn(u8 first_byte) {
    return first_byte == 0xe4 || first_byte == 0xf6 || first_byte == 0xb7 || first_byte == 0xba;
}

static const char *check_snapshot(const Machine *m, const Snapshot *s) {
    if (s->pc < m->ram_bytes || s->pc >= m->story_bytes || !ends_a_turn(m->memory[s->pc]))
        return "its program counter is not at a prompt";
    const char *problem = check_stack(m, s->stack, s->sp, s->fp, s->frames);
    if (problem) return problem;
    /* Frotz would take a seed of -1 from the clock. */
    if (s->seed < 0 || (u32)s->random_interval >= 1000 || (u32)s->random_counter >= 1000)
        return "its random generator is out of range";
    if (s->window > 1 || s->screen_on > 1) return "it prints to a window that does not exist";
    for (int i = 0; i < WINDOWS; i++)
        if (!is_sound_window(s->windows[i], m->windows + WINDOW_WORDS * i, *m->z.h_screen_rows))
            return "a window does not fit the screen";
    /* `save` leaves the last two bytes empty, so that the word fits Frotz's buffer. */
    if (s->unflushed[sizeof s->unflushed - 2]) return "its prompt is too long";
    for (const char *c = s->unflushed; *c; c++)
        if ((u8)*c < ' ' && *c != '\n') return "its prompt holds a control character";
    return NULL;
}

/* Records that the `words` at `position` are one record. False if they are not free to be. */
static int claim(const Memo *memo, u64 position, u64 words, Use use) {
    if (position < FIRST_RECORD || position >= memo->loaded || !has_room(memo, position, words))
        return 0;
    memset(memo->uses + position, BODY, words);
    memo->uses[position] = use;
    return 1;
}

static const char *check_condition(const Machine *m, const Condition *condition) {
    for (u32 i = 0; i < condition->count; i++)
        if ((u16)(condition->facts[i] >> 32) + 1u >= m->ram_bytes)
            return "a fact is about an address outside the story's memory";
    if (condition->record.key != condition_key(condition->facts, condition->count))
        return "a condition's facts do not match its key";
    return NULL;
}

static const char *claim_record(const Machine *m, const Memo *memo, u64 position) {
    const char *misplaced = "a link leads outside the memory, or to words already in use";
    if (position < FIRST_RECORD || position > memo->loaded - WORDS(Topic)) return misplaced;
    /* Records carry no type, but where a topic has a position a condition has a small count. */
    const Topic *topic = AT(Topic, position);
    if (topic->notes ? topic->notes <= MAX_FACTS : topic->record.key == condition_key(NULL, 0)) {
        if (!claim(memo, position, WORDS(Condition) + topic->notes, CONDITION)) return misplaced;
        return check_condition(m, AT(Condition, position));
    }
    if (!claim(memo, position, WORDS(Topic), TOPIC)) return misplaced;
    for (u32 at = topic->notes; at; at = AT(Note, at)->next)
        if (!claim(memo, at, WORDS(Note) + 1, NOTE)) return misplaced;
    return NULL;
}

static const char *check_notes(const Memo *memo, u64 position, u64 answers) {
    /* Only a topic of answers has notes and no value of its own. */
    int holds_answers = !has_room(memo, position + WORDS(Topic), 1);
    for (u32 at = AT(Topic, position)->notes; at; at = AT(Note, at)->next) {
        const Note *note = AT(Note, at);
        if (note->condition >= memo->loaded || memo->uses[note->condition] != CONDITION)
            return "a note's condition does not exist";
        if (holds_answers && note->value[0] >= answers) return "a note's answer does not exist";
    }
    return NULL;
}

/* Fills `memo->uses`, which must be clear. No word is claimed twice, so a cycle cannot pass and
 * the time is linear. */
static const char *check_memo(const Machine *m, const Memo *memo, u64 answers) {
    const char *problem;
    if (memo->loaded < FIRST_RECORD || memo->words[USED] != memo->loaded)
        return "its length is not the one that it records";
    for (u64 bucket = 0; bucket < BUCKET_COUNT; bucket++)
        for (u64 at = memo->words[BUCKETS + bucket]; at; at = AT(Record, at)->next) {
            if ((problem = claim_record(m, memo, at))) return problem;
            if (AT(Record, at)->key % BUCKET_COUNT != bucket)
                return "a record is filed under another's key";
        }
    for (u64 at = FIRST_RECORD; at < memo->loaded; at++)
        if (memo->uses[at] == TOPIC && (problem = check_notes(memo, at, answers))) return problem;
    return NULL;
}
