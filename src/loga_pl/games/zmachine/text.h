/* Packed text (standard, section 3). Frotz makes several calls for each letter. */
#pragma once
#include "machine.h"

typedef struct {
    int length;
    int is_plain; /* It fits, and is printable ASCII. Other text is left to Frotz. */
    char letters[1024];
} Text;

INLINE void add_letter(Text *text, int letter) {
    if (text->length == sizeof text->letters) text->is_plain = 0;
    else text->letters[text->length++] = letter;
}

/* False if the text never ends: in garbage, abbreviations may hold themselves. */
static int unpack(Machine *m, u32 address, int depth, Text *text) {
    static const char alphabets[3][27] = {
        "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
        " \n0123456789.,!?_#'\"/\\-:()"};
    if (depth > 4 || address >= m->story_bytes) return 0;
    int bank = 0, alphabet = 0, literal_parts = 0, previous = 0;
    for (u16 word = 0; word < 0x8000; address += 2) {
        if (--m->budget < 0) return 0;
        word = word_at(m->memory, address);
        for (int shift = 10; shift >= 0; shift -= 5) {
            int code = word >> shift & 31, next_alphabet = 0;
            if (literal_parts) {
                int letter = previous << 5 | code;
                if (!--literal_parts) {
                    text->is_plain &= letter >= 32 && letter <= 126;
                    add_letter(text, letter);
                }
            } else if (bank) {
                u16 entry = m->abbreviations + 64 * (bank - 1) + 2 * code;
                if (!unpack(m, 2 * word_at(m->memory, entry), depth + 1, text)) return 0;
                bank = 0;
            } else if (code == 6 && alphabet == 2) {
                literal_parts = 2;
            } else if (code >= 6 || code == 0) {
                add_letter(text, code ? alphabets[alphabet][code - 6] : ' ');
            } else if (code <= 3) {
                bank = code;
            } else {
                next_alphabet = code - 3;
            }
            alphabet = next_alphabet;
            previous = code;
        }
    }
    return 1;
}

/* Leaves Frotz as printing `text` would have. False, having done nothing, unless it is writing
 * to the screen in the usual way: a word at a time, keeping the last until it is complete. */
static int print_plain(Machine *m, const Text *text) {
    const Frotz *z = &m->z;
    if (*z->ostream_memory || !*z->ostream_screen || !*z->enable_buffering) return 0;
    if (*z->screen_buffer_ptr - m->screen + text->length > TEXT_BYTES - 1024) return 0;
    const char *letter = text->letters, *end = letter + text->length, *last_word = end;
    while (last_word > letter && last_word[-1] != '\n' && *--last_word != ' ') continue;
    if (last_word > letter) z->flush_buffer();
    /* The cursor stays put, since Jericho's Frotz does not move it for whole words. */
    for (; letter < last_word; letter++) {
        if (*letter == '\n') z->new_line();
        else *(*z->screen_buffer_ptr)++ = *letter;
    }
    for (; letter < end; letter++) z->print_char(*letter);
    return 1;
}
