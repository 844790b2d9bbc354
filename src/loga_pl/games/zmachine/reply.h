/* Make a turn's reply from what the story printed.
 *
 * Jericho cuts the prompts and the status line off by a rule for each game, such as "two characters
 * before the first >". Its cut stands unless that loses something which the story said. */
#pragma once
#include <ctype.h>

#include "machine.h"

enum { READ_LINE = 0xe4, READ_KEY = 0xf6, QUESTION_BYTES = 250 };

static int printed_bytes(const Machine *m) { return *m->z.screen_buffer_ptr - m->screen; }

/* Whether there is more between these two than a prompt and white space. */
static int says_something(const char *from, const char *to) {
    while (from < to && (*from == '>' || isspace((u8)*from))) from++;
    return from < to;
}

/* Call before an instruction that may select a window, and set `window_start` after it. */
static void note_window(Machine *m) {
    m->z.flush_buffer();
    int at = printed_bytes(m);
    if (!*m->z.cwin && at > m->window_start) m->main_end = at;
}

/* Moves the word that Frotz has not yet shown into `m->unflushed`. This empties its buffers. */
static void take_unflushed(Machine *m) {
    u16 windows[WINDOWS][WINDOW_WORDS];
    memcpy(windows, m->windows, sizeof windows);
    m->z.dumb_clear_screen();
    m->z.flush_buffer();
    memcpy(m->windows, windows, sizeof windows);
    int length = printed_bytes(m), most = sizeof m->unflushed - 2;
    memcpy(m->unflushed, m->screen, length = length < most ? length : most);
    m->unflushed[length] = 0;
}

static int at_parser(const Machine *m) {
    return m->pc == (u32)m->rules.parser_pc && m->frames == m->rules.parser_frames;
}

/* Infocom's and Inform's stories all end by asking whether to RESTART or RESTORE. */
static int asks_to_restart(const Machine *m, const char *text) {
    if (at_parser(m) || m->memory[m->pc] != READ_LINE) return 0;
    size_t length = strlen(text);
    if (length > QUESTION_BYTES) text += length - QUESTION_BYTES;
    return strstr(text, "RESTART") && strstr(text, "RESTORE");
}

/* Where the main window's text ends, without its prompt. The parser's may be a whole line. */
static const char *before_prompt(const Machine *m, const char *text, const char *end) {
    while (end > text && end[-1] == ' ') end--;
    if (end > text && end[-1] == '>' && at_parser(m))
        while (end > text && end[-1] != '\n') end--;
    while (end > text && !says_something(end - 1, end)) end--;
    return end;
}

/* Fills Frotz's `world` from `text`, of which the last reply has had the first `shown` bytes. */
static void make_reply(Machine *m, const char *text, int shown, int keeps_first_line) {
    /* Jericho's cleaners cut the text just before a ">", even when that is before its start. */
    char space[8 + TEXT_BYTES + 8], *copy = space + 8;
    memset(space, 0, 8);
    const char *end = text + (stpcpy(copy, text) - copy);
    memset(copy + (end - text), 0, 8);
    const char *cut = m->z.clean_observation(copy);
    const char *from = text + (cut - copy), *to = from + strlen(cut);
    if (from > end) from = to = end;

    const char *fresh = text + shown < end ? text + shown : end;
    if (from > fresh && keeps_first_line && says_something(fresh, from)) from = fresh;
    if (from < fresh && says_something(text, fresh)) from = fresh;

    /* A menu that waits for a key is drawn in the upper window, and has a ">" for its cursor. */
    const char *main_end = text + m->main_end < end ? text + m->main_end : end;
    int is_menu = m->memory[m->pc] == READ_KEY && to > main_end;
    const char *last = before_prompt(m, text, is_menu ? end : main_end);
    int lacks_only_mark = last == to + 1 && ispunct((u8)*to);
    if (says_something(to, last) && !(lacks_only_mark && m->rules.forgoes_last_mark)) to = last;

    const char *word = m->unflushed, *word_end = before_prompt(m, word, word + strlen(word));
    if (word_end > word) to = end;
    size_t length = to > from ? to - from : 0, more = word_end - word;
    if (length + more >= TEXT_BYTES) more = 0;
    memcpy(m->z.world, from, length);
    memcpy(m->z.world + length, word, more);
    m->z.world[length + more] = 0;
}

static void take_reply(Machine *m) {
    char text[TEXT_BYTES];
    int length = printed_bytes(m);
    if (!*m->z.cwin && length > m->window_start) m->main_end = length;
    memcpy(text, m->screen, length);
    text[length] = 0;
    take_unflushed(m);
    /* In an old story the first line is Frotz's status line. */
    make_reply(m, text, m->shown, m->version > 3);
}
