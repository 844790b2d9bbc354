/* The object table (Z-machine standard, section 12). */
#pragma once
#include "trace.h"

typedef enum { PARENT, SIBLING, CHILD } Link;

static inline int is_small(const Machine *m) { return m->version <= 3; }
static inline int max_object(const Machine *m) { return is_small(m) ? 255 : 2000; }
static inline int attribute_bytes(const Machine *m) { return is_small(m) ? 4 : 6; }

static inline u16 object_address(const Machine *m, u16 object) {
    return m->objects + (is_small(m) ? 53 + 9 * object : 112 + 14 * object);
}

static inline u16 link_address(const Machine *m, u16 object, Link link) {
    return object_address(m, object) + (is_small(m) ? 4 + link : 6 + 2 * link);
}

static inline u16 peek_link(const Machine *m, const u8 *ram, u16 object, Link link) {
    u16 address = link_address(m, object, link);
    return is_small(m) ? ram[address] : word_at(ram, address);
}

static inline u16 get_link(Machine *m, const Op *op, u16 object, Link link) {
    u16 address = link_address(m, object, link);
    return is_small(m) ? read_bits(m, op, address, 0xff) : read_word(m, op, address);
}

static inline void set_link(Machine *m, u16 object, Link link, u16 value) {
    u16 address = link_address(m, object, link);
    if (is_small(m)) write_byte(m, address, value);
    else write_word(m, address, value);
}

/* False if the tree is broken, where Frotz would loop for ever. */
static int detach(Machine *m, u16 object) {
    u16 holder = peek_link(m, m->memory, object, PARENT);
    if (!holder) return 1;
    u16 next = peek_link(m, m->memory, object, SIBLING);
    set_link(m, object, PARENT, 0);
    set_link(m, object, SIBLING, 0);
    Link link = CHILD;
    for (int steps = 0; holder <= max_object(m) && steps <= max_object(m); steps++) {
        u16 linked = peek_link(m, m->memory, holder, link);
        if (linked == object) {
            set_link(m, holder, link, next);
            return 1;
        }
        holder = linked;
        link = SIBLING;
    }
    return 0;
}

static inline u16 first_property(const Machine *m, u16 object) {
    u16 name = word_at(m->memory, (u16)(object_address(m, object) + (is_small(m) ? 7 : 12)));
    return name + 1 + 2 * m->memory[name];
}

static inline u8 property_number(const Machine *m, u16 header) {
    return m->memory[header] & (is_small(m) ? 31 : 63);
}

/* The length of a property, from the byte just before its data. */
static inline u8 property_length(const Machine *m, u8 size) {
    if (is_small(m)) return (size >> 5) + 1;
    if (size < 128) return (size >> 6) + 1;
    return size & 63 ? size & 63 : 64;
}

static inline u16 property_data(const Machine *m, u16 header) {
    return header + 1 + (!is_small(m) && m->memory[header] >= 128);
}

static inline u16 next_property(const Machine *m, u16 header) {
    u16 data = property_data(m, header);
    return data + property_length(m, m->memory[(u16)(data - 1)]);
}

static inline int holds_one_byte(const Machine *m, u16 header) {
    return m->memory[header] < (is_small(m) ? 32 : 64);
}

/* The header of the object's first property numbered `number` or lower. */
static inline u16 seek_property(const Machine *m, u16 object, u16 number) {
    u16 header = first_property(m, object);
    for (int steps = 0; property_number(m, header) > number && steps < 0x10000; steps++)
        header = next_property(m, header);
    return header;
}

/* Jericho's log of moves and attribute changes, from which it tells what a command did. */
static inline void log_change(int *count, u16 *objects, u16 *values, u16 object, u16 value) {
    if (*count >= 16) return;
    objects[*count] = object;
    values[(*count)++] = value;
}
