/* Record what a search's answer depends on, so that it can be used again.
 *
 * Every command reads the clock, the parser's tables and each object in scope. So idle commands
 * are run first, and each (place in the code, address) that they read becomes background.
 * What a command reads beyond that, before writing it, is particular to it: its facts. */
#pragma once
#include "machine.h"

INLINE u64 background_slot(u32 site, u16 address, u16 mask) {
    u64 read = (u64)site << 32 | (u32)address << 16 | mask;
    return read * 0x9e3779b97f4a7c15u >> (64 - BACKGROUND_BITS);
}

static void add_fact(Trace *t, u16 address, u16 mask) {
    if (t->count < MAX_FACTS) t->facts[t->count++] = (Fact){address, mask};
}

/* A puzzle may ask the same routine as a description or a daemon does, so the calls count too. */
INLINE u32 site_of(const Machine *m, const Op *op) {
    return op->pc + (m->performer.pc ? m->call_path[(u8)m->frames] * 31 : 0);
}

static __attribute__((noinline)) void trace_read(Machine *m, const Op *op, u16 address, u16 mask) {
    Trace *t = &m->trace;
    u16 unknown = mask & ~word_at(t->known, address);
    if (address + 1u >= m->ram_bytes) return;
    if (t->mode == EVERY_READ) return add_fact(t, address, unknown);
    u64 slot = background_slot(site_of(m, op), address, mask);
    if (t->mode == BACKGROUND) {
        t->background[slot / 8] |= 1 << slot % 8;
    } else if (!(t->background[slot / 8] >> slot % 8 & 1)) {
        add_fact(t, address, unknown);
    }
}

INLINE u16 read_word(Machine *m, const Op *op, u16 address) {
    u16 known;
    memcpy(&known, m->trace.known + address, 2);
    if (RARELY(m->trace.mode) && known != 0xffff) trace_read(m, op, address, 0xffff);
    return word_at(m->memory, address);
}

INLINE u8 read_bits(Machine *m, const Op *op, u16 address, u8 mask) {
    if (RARELY(m->trace.mode) && mask & ~m->trace.known[address])
        trace_read(m, op, address, mask << 8);
    return m->memory[address] & mask;
}

/* Call before changing one or two bytes, so that a screen can take the change back. */
INLINE void will_write(Machine *m, u16 address, u16 length) {
    Screen *s = &m->screening;
    if (!RARELY(s->is_logging)) return;
    Write *write = &s->writes[s->now.write_count < MAX_WRITES ? s->now.write_count++ : MAX_WRITES];
    write->address = address, write->length = length, write->site = 0;
    memcpy(write->old, m->memory + address, 2);
    memcpy(write->known, m->trace.known + address, 2);
}

INLINE void write_bits(Machine *m, u16 address, u8 mask, u8 value) {
    will_write(m, address, 1);
    m->trace.known[address] |= mask;
    m->memory[address] = (m->memory[address] & ~mask) | (value & mask);
}

INLINE void write_byte(Machine *m, u16 address, u8 value) { write_bits(m, address, 0xff, value); }

INLINE void write_word(Machine *m, u16 address, u16 value) {
    u8 bytes[2] = {value >> 8, value};
    will_write(m, address, 2);
    memset(m->trace.known + address, 0xff, 2);
    memcpy(m->memory + address, bytes, 2);
}

/* Call after writing to an array. */
INLINE void note_site(Machine *m, const Op *op) {
    Screen *s = &m->screening;
    if (RARELY(s->is_logging) && s->now.write_count)
        s->writes[s->now.write_count - 1].site = 1 + site_of(m, op) % (SITES - 1);
}

/* For memory that Frotz writes on our behalf. */
static void mark_written(Machine *m, u16 address, u32 length) {
    if (address + length > m->ram_bytes) return;
    for (u32 i = 0; m->screening.is_logging && i < length; i += 2) will_write(m, address + i, 2);
    memset(m->trace.known + address, 0xff, length);
}

static void rely_on_bits(Trace *t, u32 address, u8 bits) {
    bits &= ~t->settled[address];
    t->relied_on[address] |= bits;
    t->settled[address] |= bits;
    t->known[address] |= bits;
}

/* The answer depends on the facts that the command has read so far, or the first `count`. */
static void rely_on(Trace *t, int count) {
    for (const Fact *fact = t->facts; fact < t->facts + count; fact++)
        for (int i = 0; i < 2; i++) rely_on_bits(t, fact->address + i, fact->mask >> (8 - 8 * i));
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
    u8 *scratch = m->trace.noise->scratch;
    if (scratch[address]) return;
    for (int i = 0; i < *m->z.num_special_addrs; i++)
        if ((*m->z.special_ram_addrs)[i] - address + 1 <= 2) return;
    scratch[address] = 0xff;
    u32 offset = address - m->globals;
    if (offset < 480) scratch[m->globals + (offset ^ 1)] = 0xff; /* Its other byte. */
}

/* A byte that commands which do nothing leave at two different new values is scratch, such as
 * what "it" means. A flag, a timer and the clock each have only one. */
static void note_disturbance(Machine *m, u32 address) {
    Trace *t = &m->trace;
    u8 change = t->start[address] ^ m->memory[address], earlier = t->disturbed[address];
    if (earlier && earlier != change) mark_scratch(m, address);
    t->disturbed[address] = change;
}

/* Call after a `wait`. A byte that waiting often raises and often lowers follows something that
 * wanders, and would spoil most answers. It is in the key once it is near. Clocks go one way. */
static void learn_wanderers(Machine *m) {
    u8 *rises = m->trace.noise->rises, *falls = m->trace.noise->falls;
    FOR_EACH_CHANGE(m, at, {
        u8 *count = m->memory[at] > m->trace.start[at] ? &rises[at] : &falls[at];
        *count += *count < 255;
        if (rises[at] >= 64 && falls[at] >= 64) mark_scratch(m, at);
    })
}

/* What a parser reads decides little, so where the performer is known, tracing begins there. */
static void set_tracing(Machine *m, Tracing mode) {
    m->trace.next_mode = mode;
    m->trace.mode = m->performer.pc ? UNTRACED : mode;
}
