/* Check a saved game before anything indexes with it. The check returns what is wrong, or NULL.
 *
 * The story's own memory needs no check: a buggy story can write anything there, so the
 * instruction loop already distrusts it. */
#pragma once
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
