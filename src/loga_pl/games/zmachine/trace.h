/* Record what a command's outcome depended on.
 *
 * Every command reads the clock, the parser's tables and each object in scope. So idle commands
 * are run first, and each (place in the code, address) that they read becomes background.
 * What a command reads beyond that, before writing it, is particular to it: its facts. */
#pragma once
#include "machine.h"

static inline Fact make_fact(u16 address, u16 mask, u16 value) {
    return (u64)address << 32 | (u64)mask << 16 | value;
}

static inline int fact_holds(Fact fact, const u8 *ram) {
    int equal = (word_at(ram, (u16)(fact >> 32)) & (u16)(fact >> 16)) == (u16)fact;
    return equal != ((fact & NOT) != 0);
}

INLINE u64 background_slot(u32 site, u16 address, u16 mask) {
    u64 read = (u64)site << 32 | (u32)address << 16 | mask;
    return read * 0x9e3779b97f4a7c15u >> (64 - BACKGROUND_BITS);
}

/* The bits of `mask` that make a new fact: not yet known, and not background. */
static inline u16 new_bits(Machine *m, const Op *op, u16 address, u16 mask) {
    Trace *t = &m->trace;
    u16 unknown = t->mode == BACKGROUND ? mask : mask & ~word_at(t->known, address);
    if (!unknown || address + 1u >= m->ram_bytes) return 0;
    /* Past the parser, a puzzle may ask the same routine as a description or a daemon does. */
    u32 site = op->pc + (m->least_depth <= t->main_depth ? m->call_path[(u8)m->frames] * 31 : 0);
    u64 slot = background_slot(site, address, mask);
    if (t->mode == BACKGROUND) {
        /* A command that never leaves the parser draws the status line from there. */
        u64 anywhere = background_slot(op->pc, address, mask);
        t->background[anywhere / 8] |= 1 << anywhere % 8;
        t->background[slot / 8] |= 1 << slot % 8;
        u32 bit = op->pc * 0x9e3779b1u >> 20;
        if (!m->printed) t->prelude[bit / 64] |= 1ull << bit % 64;
    }
    return t->background[slot / 8] >> slot % 8 & 1 || t->count == MAX_FACTS ? 0 : unknown;
}

static __attribute__((noinline)) void trace_read(Machine *m, const Op *op, u16 address, u16 mask) {
    Trace *t = &m->trace;
    if (!(mask = new_bits(m, op, address, mask))) return;
    t->facts[t->count++] = make_fact(address, mask, word_at(t->start, address) & mask);
    t->known[address] |= mask >> 8;
    t->known[address + 1] |= mask;
}

/* Stories ask every object whether it is here. Where else it is does not matter to them. */
static __attribute__((noinline)) void trace_unequal(Machine *m, const Op *op, u16 address,
                                                    u16 mask, u16 value) {
    Trace *t = &m->trace;
    if (new_bits(m, op, address, mask) != mask) return;
    Fact fact = make_fact(address, mask, value) | NOT;
    if (t->last_unequal[address] < t->count && t->facts[t->last_unequal[address]] == fact) return;
    t->last_unequal[address] = t->count;
    t->facts[t->count++] = fact;
}

INLINE u16 read_word(Machine *m, const Op *op, u16 address) {
    if (__builtin_expect(m->trace.mode, 0)) trace_read(m, op, address, 0xffff);
    return word_at(m->memory, address);
}

INLINE u8 read_bits(Machine *m, const Op *op, u16 address, u8 mask) {
    if (__builtin_expect(m->trace.mode, 0)) trace_read(m, op, address, mask << 8);
    return m->memory[address] & mask;
}

INLINE void write_byte(Machine *m, u16 address, u8 value) {
    m->trace.known[address] = 0xff;
    m->memory[address] = value;
}

INLINE void write_word(Machine *m, u16 address, u16 value) {
    u8 bytes[2] = {value >> 8, value};
    memset(m->trace.known + address, 0xff, 2);
    memcpy(m->memory + address, bytes, 2);
}

/* For memory that Frotz writes on our behalf. */
static void mark_written(Machine *m, u16 address, u32 length) {
    if (address + length <= m->ram_bytes) memset(m->trace.known + address, 0xff, length);
}

/* Runs a statement for each byte outside the object table that the command has altered. */
#define FOR_EACH_CHANGE(m, at, ...)                                                       \
    for (u32 block = HEADER_BYTES; block < m->ram_bytes; block += 128) {                  \
        u32 end = block + 128 < m->ram_bytes ? block + 128 : m->ram_bytes;                \
        if (!memcmp(m->trace.start + block, m->memory + block, end - block)) continue;    \
        for (u32 at = block; at < end; at++)                                              \
            if (m->trace.start[at] != m->memory[at] && !in_object_table(m, at)) __VA_ARGS__; \
    }

static int in_object_table(const Machine *m, u32 address) {
    u32 end = m->object_zero + m->object_bytes * (m->rules.objects + 1u);
    return address >= m->objects && address < end;
}

static void mark_scratch(Machine *m, u32 address) {
    if (m->trace.scratch[address]) return;
    for (int i = 0; i < *m->z.num_special_addrs; i++)
        if ((*m->z.special_ram_addrs)[i] - address + 1 <= 2) return;
    m->trace.scratch[address] = 0xff;
    u32 offset = address - m->globals;
    if (offset < 480) m->trace.scratch[m->globals + (offset ^ 1)] = 0xff; /* Its other byte. */
}

/* Whatever the parser alters is scratch, such as the last command's objects. It reads those
 * leftovers, but they do not decide whether a command works. */
static void learn_parser_scratch(Machine *m) { FOR_EACH_CHANGE(m, at, mark_scratch(m, at)) }

/* The story has returned from a routine that was waiting for input. */
static void note_return(Machine *m) {
    m->least_depth = m->frames;
    m->call_path[(u8)m->frames] = 0;
    if (m->trace.mode == BACKGROUND && !m->printed)
        memset(m->trace.prelude, 0, sizeof m->trace.prelude);
    if (m->trace.mode == FACTS && m->trace.learning && m->frames == m->trace.main_depth && !m->printed)
        learn_parser_scratch(m);
}
