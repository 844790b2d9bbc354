/* Record what a command's outcome depended on.
 *
 * Every command reads the clock, the parser's tables and each object in scope. So idle commands
 * are run first, and each (instruction, address) that they read becomes background. What a
 * command reads beyond that, before writing it, is particular to it: its facts. */
#pragma once
#include "machine.h"

static inline Fact make_fact(u16 address, u16 mask, u16 value) {
    return (u64)address << 32 | (u64)mask << 16 | value;
}

static inline int fact_holds(Fact fact, const u8 *ram) {
    return (word_at(ram, fact >> 32) & (u16)(fact >> 16)) == (u16)fact;
}

static void trace_read(Machine *m, u32 pc, u16 address, u16 mask) {
    Trace *t = &m->trace;
    if (address + 1u >= m->ram_bytes) return;
    u16 unknown = mask & ~word_at(t->known, address);
    if (!unknown) return;
    u64 slot = ((u64)pc << 32 | (u32)address << 16 | mask) * 0x9e3779b97f4a7c15u;
    slot >>= 64 - BACKGROUND_BITS;
    if (t->mode == BACKGROUND) {
        t->background[slot / 8] |= 1 << slot % 8;
    } else if (!(t->background[slot / 8] >> slot % 8 & 1) && t->count < MAX_FACTS) {
        t->facts[t->count++] = make_fact(address, unknown, word_at(t->start, address) & unknown);
        t->known[address] |= unknown >> 8;
        t->known[address + 1] |= unknown;
    }
}

static inline u16 read_word(Machine *m, const Op *op, u16 address) {
    if (m->trace.mode) trace_read(m, op->pc, address, 0xffff);
    return word_at(m->memory, address);
}

static inline u8 read_bits(Machine *m, const Op *op, u16 address, u8 mask) {
    if (m->trace.mode) trace_read(m, op->pc, address, mask << 8);
    return m->memory[address] & mask;
}

static inline void write_byte(Machine *m, u16 address, u8 value) {
    m->trace.known[address] = 0xff;
    m->memory[address] = value;
}

static inline void write_word(Machine *m, u16 address, u16 value) {
    u8 bytes[2] = {value >> 8, value};
    memset(m->trace.known + address, 0xff, 2);
    memcpy(m->memory + address, bytes, 2);
}

/* For memory that Frotz writes on our behalf. */
static void mark_written(Machine *m, u16 address, u32 length) {
    if (address + length <= m->ram_bytes) memset(m->trace.known + address, 0xff, length);
}
