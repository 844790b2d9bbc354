/* Input, output and random numbers stay Frotz's work. These guards decide what reaches it. */
#pragma once
#include "decode.h"
#include "objects.h"
#include "reply.h"
#include "text.h"

/* Stores as the story does. Frotz opens a file when the transcript bit is set, so it never is. */
static inline int store_byte(Machine *m, u16 address, u8 value) {
    if (address >= m->ram_bytes) return 0;
    if (address == 0x11) {
        m->diverged |= value & 1;
        value &= ~1;
        *m->z.h_flags = (*m->z.h_flags & ~3) | (value & 2);
    }
    write_byte(m, address, value);
    return 1;
}

static int copy_table(Machine *m, const Op *op, u16 from, u16 to, u16 size) {
    int forwards = !to || (short)size < 0 || from > to;
    int length = to && (short)size < 0 ? -(short)size : size;
    m->budget -= length / 8;
    for (int n = 0; n < length; n++) {
        int i = forwards ? n : length - 1 - n;
        int stored = to ? store_byte(m, to + i, read_bits(m, op, from + i, 0xff))
                        : store_byte(m, from + i, 0);
        if (!stored) return 0;
    }
    return 1;
}

static u16 scan_table(Machine *m, const Op *op, u16 wanted, u16 address, u16 count, u16 form) {
    m->budget -= count / 8;
    for (; count; count--, address += form & 127)
        if (wanted == (form & 128 ? read_word(m, op, address) : read_bits(m, op, address, 0xff)))
            return address;
    return 0;
}

static int is_writable(const Machine *m, u16 address) {
    return address >= HEADER_BYTES && address < m->ram_bytes;
}

static void mark_tokens(Machine *m, u16 table) {
    mark_written(m, table + 1, 1 + 4 * m->memory[table]);
}

/* Hands Frotz the command for a `read` or a `read_char`. */
static Status prepare_input(Machine *m, const Op *op, u16 *arguments) {
    char line[INPUT_BYTES];
    size_t length = strlen(m->input);
    int whole_line = op->opcode == VAR + 4, timer = whole_line ? 2 : 1;
    if (whole_line) {
        if (op->count < 2) arguments[1] = 0;
        u16 text = arguments[0], tokens = arguments[1];
        if (!is_writable(m, text) || (tokens && !is_writable(m, tokens))) return FAULT;
        /* Frotz would write past the end of the story's buffer, and of its own. */
        size_t typed = length + (m->version >= 5 ? m->memory[text + 1] : 0);
        if (typed + (m->version <= 4) > m->memory[text] || typed > INPUT_BYTES - 2) return TOO_LONG;
        m->input_buffer = text, m->word_buffer = tokens;
        mark_written(m, text + 1, m->memory[text]);
        if (tokens) mark_tokens(m, tokens);
    } else if (length > 1) {
        /* Frotz would keep the other keys, outside any snapshot, for a later prompt. */
        length = 1;
        m->diverged = 1;
    }
    /* Frotz times input by the wall clock. */
    if (op->count > timer && arguments[timer]) m->diverged = 1;
    arguments[timer] = 0;
    memcpy(line, m->input, length);
    strcpy(line + length, "\n");
    m->z.dumb_set_next_action(line);
    m->input = NULL;
    return WAITING;
}

/* `read` for an old story, without the status line that Frotz draws first. */
static void read_quietly(Machine *m, const char *command, u16 text, u16 tokens) {
    size_t length = strlen(command);
    if (text + 2 + length > m->ram_bytes) length = 0;
    memcpy(m->memory + text + 1, command, length);
    m->memory[text + 1 + length] = 0;
    if (tokens) m->z.tokenise_line(text, tokens, 0, 0);
    m->z.new_line();
}

/* Whether a screen, whose text nobody reads, can leave the instruction out. */
static int only_shows(const Op *op) {
    switch (op->opcode) {
    case OP0 + 2: case OP0 + 3: case OP0 + 11: case OP0 + 12: case OP1 + 7: case OP1 + 10:
    case OP1 + 13: case VAR + 5: case VAR + 6: case VAR + 10: case VAR + 11:
    case VAR + 13 ... VAR + 15: case VAR + 17 ... VAR + 21: case VAR + 30: case EXT + 11:
        return 1;
    }
    return 0;
}

static void note_print(Machine *m) {
    CallLog *log = m->calls;
    for (int depth = 0; RARELY(log) && depth <= m->frames && depth <= DEEPEST_PERFORMER; depth++) {
        if (log->open[depth].pc && log->count < MAX_CALLS)
            log->printing[log->count++] = log->open[depth];
        log->open[depth].pc = 0;
    }
    if (!m->printed) m->trace.unprinted = m->trace.count;
    m->printed = 1;
}

typedef enum { ALLOW, DONE, SKIP, REFUSE } Verdict;

static Verdict vet_stream(Machine *m, short stream, u16 table) {
    if (stream == 2 || stream == 4) return SKIP; /* Files. */
    if (stream == 3) {
        if (m->tables_open == 16 || !is_writable(m, table)) return REFUSE;
        m->tables[m->tables_open++] = table;
    } else if (stream == -3 && m->tables_open) {
        m->z.flush_buffer();
        table = m->tables[--m->tables_open];
        mark_written(m, table, 2 + word_at(m->memory, table));
    }
    return ALLOW;
}

/* Prints packed text ourselves if it is plain, and otherwise sees that Frotz safely can. */
static Verdict vet_text(Machine *m, u32 address, int print) {
    Text text;
    if (print) note_print(m);
    text.length = 0;
    text.is_plain = print && m->has_usual_alphabet;
    if (!unpack(m, address, 0, &text)) return REFUSE;
    return text.is_plain && print_plain(m, &text) ? DONE : ALLOW;
}

static Verdict vet_name(Machine *m, u16 object, int print) {
    if (object > max_object(m)) return REFUSE;
    u16 name = word_at(m->memory, (u16)(object_address(m, object) + m->object_bytes - 2));
    /* Frotz makes a name up for an object whose own is blank. */
    if (!m->memory[name] || word_at(m->memory, name + 1) == 0x94a5) return ALLOW;
    return vet_text(m, name + 1, print);
}

/* REFUSE where Frotz would write outside its arrays; SKIP where it would leave the process. */
static Verdict vet(Machine *m, const Op *op, const u16 *arguments) {
    u16 first = arguments[0];
    switch (op->opcode) {
    case VAR + 10: /* split_window */
        return first >= m->memory[0x20] && m->version > 3 ? SKIP : first > 127 ? REFUSE : ALLOW;
    case VAR + 11: /* set_window */
        return first > 1 ? REFUSE : ALLOW;
    case VAR + 13: /* erase_window */
        m->budget -= 2000;
        return first > 1 && first < 0xfffe ? REFUSE : ALLOW;
    case VAR + 14: /* erase_line, which Jericho's text never shows */
        m->z.flush_buffer();
        return SKIP;
    case VAR + 16: /* get_cursor */
        mark_written(m, first, 4);
        return is_writable(m, first) ? ALLOW : REFUSE;
    case VAR + 19:
        return vet_stream(m, first, arguments[1]);
    case VAR + 20: /* input_stream */
    case VAR + 21: /* sound_effect, which rings the terminal's bell */
        return SKIP;
    case VAR + 27: /* tokenise */
        mark_tokens(m, arguments[1]);
        return is_writable(m, arguments[1]) ? ALLOW : REFUSE;
    case VAR + 28: /* encode_text */
        mark_written(m, arguments[3], 6);
        return is_writable(m, arguments[3]) ? ALLOW : REFUSE;
    case VAR + 30: /* print_table */
        m->budget -= (long)arguments[1] * (op->count > 2 ? arguments[2] : 1);
        return m->budget < 0 ? REFUSE : ALLOW;
    case OP1 + 10: /* print_obj */
        return vet_name(m, first, 1);
    case OP0 + 2: /* print */
    case OP0 + 3: /* print_ret */
        return vet_text(m, op->after_operands, 1);
    case OP1 + 7: /* print_addr */
        return vet_text(m, first, 1);
    case OP1 + 13: /* print_paddr */
        return vet_text(m, (u32)first << m->packing, 1);
    case OP0 + 12: /* show_status */
    case VAR + 4:  /* read */
        m->budget -= 100;
        return m->version <= 3 ? vet_name(m, word_at(m->memory, m->globals), 0) : ALLOW;
    }
    return ALLOW;
}

/* Runs Frotz's handler on our stack. False if Frotz halted. */
static int delegate(Machine *m, const Op *op) {
    const Frotz *z = &m->z;
    int n = op->opcode;
    *z->zargc = op->count;
    *z->pcp = m->memory + op->after_operands;
    *z->sp = m->sp;
    *z->fp = m->fp;
    int sets_window = n == VAR + 11;
    if (sets_window) note_window(m);
    if (n >= EXT) z->ext_opcodes[n - EXT]();
    else if (n == OP0 + 3) z->op0_opcodes[2](); /* print_ret: the caller returns. */
    else if (n >= OP0) z->op0_opcodes[n - OP0]();
    else if (n >= OP1) z->op1_opcodes[n - OP1]();
    else z->var_opcodes[n]();
    if (sets_window) m->window_start = printed_bytes(m);
    m->sp = *z->sp;
    m->budget -= 8;
    return !*z->emulator_halted;
}
