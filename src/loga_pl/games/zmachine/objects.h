/* The object table (Z-machine standard, section 12). */
#pragma once
#include "trace.h"

typedef enum { PARENT, SIBLING, CHILD } Link;

INLINE int is_small(const Machine *m) { return m->version <= 3; }
INLINE int max_object(const Machine *m) { return is_small(m) ? 255 : MAX_OBJECTS; }
INLINE int attribute_bytes(const Machine *m) { return is_small(m) ? 4 : 6; }

INLINE u16 object_address(const Machine *m, u16 object) {
    return m->object_zero + m->object_bytes * object;
}

INLINE u16 link_address(const Machine *m, u16 object, Link link) {
    return object_address(m, object) + (is_small(m) ? 4 + link : 6 + 2 * link);
}

INLINE u16 peek_link(const Machine *m, const u8 *ram, u16 object, Link link) {
    u16 address = link_address(m, object, link);
    return is_small(m) ? ram[address] : word_at(ram, address);
}

INLINE u16 get_link(Machine *m, const Op *op, u16 object, Link link) {
    u16 address = link_address(m, object, link);
    return is_small(m) ? read_bits(m, op, address, 0xff) : read_word(m, op, address);
}

INLINE int is_in(Machine *m, const Op *op, u16 object, u16 holder) {
    u16 parent = peek_link(m, m->memory, object, PARENT);
    /* An answer's key already says what is in each nearby thing, and so what is not. */
    if (RARELY(m->trace.mode) && (holder > MAX_OBJECTS || !m->trace.is_nearby[holder]))
        get_link(m, op, object, PARENT);
    return parent == holder;
}

INLINE int has_attribute(Machine *m, const Op *op, u16 object, u16 attribute) {
    return !!read_bits(m, op, object_address(m, object) + attribute / 8, 0x80 >> attribute % 8);
}

INLINE void set_link(Machine *m, u16 object, Link link, u16 value) {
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

INLINE u16 first_property(const Machine *m, u16 object) {
    u16 name = word_at(m->memory, (u16)(object_address(m, object) + (is_small(m) ? 7 : 12)));
    return name + 1 + 2 * m->memory[name];
}

INLINE u8 property_number(const Machine *m, u16 header) {
    return m->memory[header] & (is_small(m) ? 31 : 63);
}

/* The length of a property, from the byte just before its data. */
INLINE u8 property_length(const Machine *m, u8 size) {
    if (is_small(m)) return (size >> 5) + 1;
    if (size < 128) return (size >> 6) + 1;
    return size & 63 ? size & 63 : 64;
}

INLINE u16 property_data(const Machine *m, u16 header) {
    return header + 1 + (!is_small(m) && m->memory[header] >= 128);
}

INLINE u16 next_property(const Machine *m, u16 header) {
    u16 data = property_data(m, header);
    return data + property_length(m, m->memory[(u16)(data - 1)]);
}

INLINE int holds_one_byte(const Machine *m, u16 header) {
    return m->memory[header] < (is_small(m) ? 32 : 64);
}

/* The header of the object's first property numbered `number` or lower. */
INLINE u16 seek_property(const Machine *m, u16 object, u16 number) {
    u16 header = first_property(m, object);
    for (int steps = 0; property_number(m, header) > number && steps < 0x10000; steps++)
        header = next_property(m, header);
    return header;
}

/* The address of a property's data, or 0 if the object lacks it. */
INLINE u16 find_property(const Machine *m, u16 object, u16 number) {
    u16 header = seek_property(m, object, number);
    return property_number(m, header) == number ? property_data(m, header) : 0;
}

INLINE u16 get_property(Machine *m, const Op *op, u16 object, u16 number) {
    u16 header = seek_property(m, object, number), at = header + 1;
    if (property_number(m, header) != number)
        return word_at(m->memory, (u16)(m->objects + 2 * (number - 1)));
    return holds_one_byte(m, header) ? read_bits(m, op, at, 0xff) : read_word(m, op, at);
}

/* Jericho's log of moves and attribute changes, from which it tells what a command did. */
INLINE void log_change(int *count, u16 *objects, u16 *values, u16 object, u16 value) {
    if (*count >= 16) return;
    objects[*count] = object;
    values[(*count)++] = value;
}

/* Once a command has changed the world it has worked, whatever it goes on to read. */
static void note_change(Machine *m) {
    Trace *t = &m->trace;
    if (t->mode == FACTS && t->decided < 0 && m->z.world_changed()) t->decided = t->count;
}

static int by_number(const void *a, const void *b) { return *(const u16 *)a - *(const u16 *)b; }

/* The player's room, which may be a few levels up from a bed or a boat, then all that is in it. */
static int list_nearby(const Machine *m, const u8 *ram, u16 *out) {
    u8 listed[MAX_OBJECTS + 1] = {0};
    int room = m->rules.player, objects = m->rules.objects, count = 0;
    /* Most stories keep the room in their first variable, though not in the dark. */
    for (int depth = 0; depth < 16 && !(depth && room == word_at(ram, m->globals)); depth++) {
        int parent = peek_link(m, ram, room, PARENT);
        if (!parent || parent > objects) break;
        /* Infocom's rooms all lie in one object. */
        if (depth && !m->rules.made_by_inform && !peek_link(m, ram, parent, PARENT)) break;
        room = parent;
    }
    out[count++] = room;
    listed[room] = 1;
    for (int i = 0; i < count; i++) {
        int child = peek_link(m, ram, out[i], CHILD);
        while (child && child <= objects && !listed[child]) {
            listed[child] = 1;
            out[count++] = child;
            child = peek_link(m, ram, child, SIBLING);
        }
    }
    qsort(out + 1, count - 1, sizeof *out, by_number);
    return count;
}
