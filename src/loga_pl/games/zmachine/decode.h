/* Decode each instruction once (standard, section 4). Frotz decodes it every time it runs. */
#pragma once
#include "machine.h"

enum { CONSTANT, LOCAL, STACK, GLOBAL, VARIANTS = 16 };

/* One numbering for the five tables of opcodes. */
enum { OP2 = 0, VAR = 32, OP1 = 64, OP0 = 80, EXT = 96, OPCODES = 129 };
/* Unused numbers that we give to forms worth a handler of their own. */
enum {
    ILLEGAL = OP2 + 0, JE_MANY = OP2 + 29, GOTO = OP2 + 30, CONTINUE = OP2 + 31,
    CALL_0 = EXT + 29, CALL_1, CALL_2, IGNORED,
};

enum { STORES = 1, BRANCHES = 2, TEXT = 4, LAST = 8 };

static int shape_of(int opcode, int version) {
    switch (opcode) {
    case OP2 + 1 ... OP2 + 7: case OP2 + 10: case OP1 + 0: case OP0 + 13: case OP0 + 15:
    case VAR + 31:
        return BRANCHES;
    case OP2 + 8: case OP2 + 9: case OP2 + 15 ... OP2 + 25: case OP1 + 3: case OP1 + 4:
    case OP1 + 8: case OP1 + 14: case VAR + 0: case VAR + 7: case VAR + 12: case VAR + 22:
    case VAR + 24: case EXT + 0 ... EXT + 4: case EXT + 9: case EXT + 10: case EXT + 12:
        return STORES;
    case OP1 + 1: case OP1 + 2: case VAR + 23:
        return STORES | BRANCHES;
    case OP1 + 15:
        return version <= 4 ? STORES : 0;
    case OP0 + 9: case VAR + 4:
        return version >= 5 ? STORES : 0;
    case OP0 + 5: case OP0 + 6:
        return version <= 3 ? BRANCHES : STORES;
    case OP0 + 2:
        return TEXT;
    case OP0 + 3:
        return TEXT | LAST;
    case ILLEGAL: case OP2 + 28: case OP1 + 11: case OP1 + 12: case OP0 + 0: case OP0 + 1:
    case OP0 + 7: case OP0 + 8: case OP0 + 10:
        return LAST;
    }
    return 0;
}

static u32 decode_operand(const Machine *m, Op *op, u32 pc, int type) {
    int i = op->count++;
    if (type == 0) {
        op->value[i] = word_at(m->memory, pc);
        return pc + 2;
    }
    u8 byte = m->memory[pc];
    op->value[i] = byte;
    if (type == 2) op->kind[i] = byte == 0 ? STACK : byte < 16 ? LOCAL : GLOBAL;
    if (op->kind[i] == GLOBAL) op->value[i] = m->globals + 2 * (byte - 16);
    return pc + 1;
}

static u32 decode_operands(const Machine *m, Op *op, u32 pc, int type_bytes) {
    const u8 *types = m->memory + pc;
    pc += type_bytes;
    for (int i = 0; i < type_bytes; i++)
        for (int shift = 6; shift >= 0 && (types[i] >> shift & 3) != 3; shift -= 2)
            pc = decode_operand(m, op, pc, types[i] >> shift & 3);
    return pc;
}

/* Fills `op` and returns the address of the next instruction, or 0 if control never gets there. */
static u32 decode_one(const Machine *m, Op *op, u32 pc) {
    *op = (Op){.pc = pc};
    if (pc < m->ram_bytes || pc >= m->story_bytes) return 0;
    u8 first = m->memory[pc++];
    if (first < 0x80) {
        op->opcode = OP2 + (first & 31);
        pc = decode_operand(m, op, pc, first & 0x40 ? 2 : 1);
        pc = decode_operand(m, op, pc, first & 0x20 ? 2 : 1);
    } else if (first < 0xb0) {
        op->opcode = OP1 + (first & 15);
        pc = decode_operand(m, op, pc, first >> 4 & 3);
    } else if (first == 0xbe) {
        op->opcode = m->memory[pc] < 29 ? EXT + m->memory[pc] : IGNORED;
        pc = decode_operands(m, op, pc + 1, 1);
    } else if (first < 0xc0) {
        op->opcode = OP0 + (first & 15);
    } else {
        op->opcode = first - 0xc0;
        pc = decode_operands(m, op, pc, first == 0xec || first == 0xfa ? 2 : 1);
    }
    if (op->opcode >= OP2 + 29 && op->opcode <= OP2 + 31) op->opcode = ILLEGAL;
    op->after_operands = pc;

    int shape = shape_of(op->opcode, m->version);
    if (shape & STORES) op->result = m->memory[pc++];
    if (shape & BRANCHES) {
        u8 byte = m->memory[pc++];
        int offset = byte & 63;
        if (!(byte & 64)) offset = ((offset ^ 32) - 32) * 256 + m->memory[pc++];
        op->branch_if = byte >> 7;
        /* Offsets 0 and 1 mean "return false" and "return true". */
        op->destination = offset == 0 || offset == 1 ? (u32)offset : pc + offset - 2;
    }
    if (shape & TEXT) {
        while (m->memory[pc] < 128) pc += 2;
        pc += 2;
    }
    return shape & LAST ? 0 : pc;
}

static int is_call(int opcode, int version) {
    return opcode == OP2 + 25 || opcode == OP2 + 26 || opcode == VAR + 0 || opcode == VAR + 12 ||
           opcode == VAR + 25 || opcode == VAR + 26 || opcode == OP1 + 8 ||
           (opcode == OP1 + 15 && version >= 5);
}

/* A hot instruction has a handler for each kind of its first two operands (a call, of its first
 * two arguments), so that it need not ask what they are. */
static const void *handler_for(const Machine *m, Op *op, const void *const code[][VARIANTS]) {
    int form = op->opcode, first = 0;
    if (is_call(form, m->version)) {
        op->branch_if = !(shape_of(form, m->version) & STORES);
        u32 routine = (u32)op->value[0] << m->packing;
        int is_fixed = op->kind[0] == CONSTANT && routine >= m->ram_bytes &&
                       routine < m->story_bytes && m->memory[routine] <= 15;
        form = is_fixed && op->count <= 3 ? CALL_0 + op->count - 1 : VAR + 0;
        first = 1;
    } else if (form == OP2 + 1 && op->count != 2) {
        form = JE_MANY;
    } else if (form == OP1 + 12 && op->kind[0] == CONSTANT) {
        form = GOTO;
        op->destination = op->after_operands + (short)op->value[0] - 2;
    }
    const void *variant = code[form][op->kind[first] + 4 * op->kind[first + 1]];
    if (!variant) variant = code[form][op->kind[first]];
    return variant ? variant : code[form][0];
}

/* Decodes straight on from `pc`, so that each instruction's successor is the next `Op`. */
static Op *decode_from(Machine *m, Program *p, u32 pc, const void *const code[][VARIANTS]) {
    static Op illegal;
    Op *first = &p->ops[p->count];
    if (pc >= m->story_bytes || p->count + 2 > MAX_OPS) {
        illegal.code = code[ILLEGAL][0];
        return &illegal;
    }
    for (;;) {
        Op *op = &p->ops[p->count++];
        if (p->at[pc] || p->count == MAX_OPS) {
            *op = (Op){.code = code[CONTINUE][0], .destination = pc};
            return first;
        }
        p->at[pc] = op;
        pc = decode_one(m, op, pc);
        op->code = handler_for(m, op, code);
        if (!pc) return first;
    }
}
