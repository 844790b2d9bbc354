/* Frotz's instruction loop again, several times faster, with every fault caught.
 *
 * It computes what Frotz computes, on Frotz's memory and with Frotz's stack frames. It gives up
 * after `budget` jumps, so whether a command hangs never depends on the clock. */
#pragma once
#include "io.h"
#include "objects.h"

#define OPERAND(i)                                                                    \
    (op->kind[i] == LOCAL ? fp[-op->value[i]] : op->kind[i] == CONSTANT ? op->value[i] \
     : op->kind[i] == STACK ? *sp++ : read_word(m, op, op->value[i]))
#define ONE a = OPERAND(0)
#define TWO ONE; b = OPERAND(1)
#define THREE TWO; c = OPERAND(2)
#define ALL for (int i = 0; i < op->count; i++) arguments[i] = OPERAND(i)

#define GLOBAL_ADDRESS(n) ((u16)(m->globals + 2 * ((n) - 16)))
/* Variables named by an operand: 0 is the top of the stack, in place. */
#define PEEK(n) ((n) == 0 ? *sp : (n) < 16 ? fp[-(n)] : read_word(m, op, GLOBAL_ADDRESS(n)))
#define POKE(n, v)                                      \
    if ((n) == 0) *sp = (v);                            \
    else if ((n) < 16) fp[-(n)] = (v);                  \
    else if ((n) < 256) write_word(m, GLOBAL_ADDRESS(n), v); \
    else goto fault
#define PUT(n, v)                       \
    if ((n) == 0) *--sp = (v);          \
    else if ((n) < 16) fp[-(n)] = (v);  \
    else write_word(m, GLOBAL_ADDRESS(n), v)

#define NEXT goto *(++op)->code
#define RESULT(v) do { c = (v); PUT(op->result, c); NEXT; } while (0)
#define SPEND if (--budget < 0 || (size_t)(sp - stack) > STACK_WORDS) goto fault
#define OP_AT(pc) \
    ((pc) < MEMORY_BYTES && m->op_at[pc] ? m->op_at[pc] : decode_from(m, pc, code))
#define GO(address) do { pc = (address); SPEND; op = OP_AT(pc); goto *op->code; } while (0)
#define FOLLOW do { SPEND; if (!op->target) goto resolve; op = op->target; goto *op->code; } while (0)
#define BRANCH(test) do { if ((!(test)) == op->branch_if) NEXT; FOLLOW; } while (0)
#define RETURN(v) do { a = (v); goto leave; } while (0)
#define OBJECT(n) if ((n) > last_object) goto fault
#define ATTRIBUTE(n) if ((n) >= 8 * attribute_bytes(m)) goto fault
#define ATTRIBUTE_BYTE (u16)(object_address(m, a) + b / 8)
#define ATTRIBUTE_BIT (0x80 >> b % 8)

/* Runs from `m->pc` until the story asks for more input than `m->input`. */
static Status interpret(Machine *m) {
    static const void *const code[OPCODES] = {
        [OP2] = &&fault, &&je, &&jl, &&jg, &&dec_chk, &&inc_chk, &&jin, &&test, &&or, &&and,
        &&test_attr, &&set_attr, &&clear_attr, &&store, &&insert_obj, &&loadw, &&loadb,
        &&get_prop, &&get_prop_addr, &&get_next_prop, &&add, &&sub, &&mul, &&div, &&mod,
        &&call_s, &&call_n, &&frotz, &&throw, &&fault, &&fault, &&follow,
        [VAR] = &&call_s, &&storew, &&storeb, &&put_prop, &&read, &&frotz, &&frotz, &&frotz,
        &&push, &&pull, &&frotz, &&frotz, &&call_s, &&frotz, &&frotz, &&frotz, &&frotz, &&frotz,
        &&frotz, &&frotz, &&frotz, &&frotz, &&read, &&scan, &&not, &&call_n, &&call_n, &&frotz,
        &&frotz, &&copy, &&frotz, &&check_arg_count,
        [OP1] = &&jz, &&get_sibling, &&get_child, &&get_parent, &&get_prop_len, &&inc, &&dec,
        &&frotz, &&call_s, &&remove_obj, &&frotz, &&ret, &&jump, &&frotz, &&load, &&not_or_call,
        [OP0] = &&rtrue, &&rfalse, &&frotz, &&frotz, &&nop, &&refuse, &&refuse, &&quit,
        &&ret_popped, &&pop_or_catch, &&quit, &&frotz, &&frotz, &&genuine, &&fault, &&genuine,
        [EXT] = &&refuse, &&refuse, &&log_shift, &&art_shift, &&frotz, &&fault, &&fault, &&fault,
        &&fault, &&save_undo, &&refuse, &&frotz, &&frotz,
        [EXT + 13 ... EXT + 30] = &&fault, [IGNORED] = &&nop,
    };
    const Frotz *z = &m->z;
    u8 *const memory = m->memory;
    u16 *const stack = m->stack, *const arguments = z->zargs;
    const u16 last_object = max_object(m);
    u16 *sp = m->sp, *fp = m->fp, a, b, c;
    long budget = m->budget;
    u32 pc;
    Op *op;
    Status status;
    GO(m->pc);

resolve:
    if (op->destination < 2) RETURN(op->destination);
    op = op->target = OP_AT(op->destination);
    goto *op->code;
follow: FOLLOW;
jump:
    if (op->target) FOLLOW;
    ONE;
    pc = op->after_operands + (short)a - 2;
    if (op->kind[0] == CONSTANT) op->target = OP_AT(pc);
    GO(pc);
je:
    if (op->count == 2) { TWO; BRANCH(a == b); }
    ONE;
    c = 0;
    for (int i = 1; i < op->count; i++) c |= OPERAND(i) == a;
    BRANCH(c);
jz: ONE; BRANCH(a == 0);
jl: TWO; BRANCH((short)a < (short)b);
jg: TWO; BRANCH((short)a > (short)b);
test: TWO; BRANCH((a & b) == b);
dec_chk: TWO; c = PEEK(a) - 1; POKE(a, c); BRANCH((short)c < (short)b);
inc_chk: TWO; c = PEEK(a) + 1; POKE(a, c); BRANCH((short)c > (short)b);
check_arg_count: ONE; BRANCH(a <= (fp == stack + STACK_WORDS ? 0 : *fp & 0xff));
genuine: BRANCH(1);

or: TWO; RESULT(a | b);
and: TWO; RESULT(a & b);
not: ONE; RESULT(~a);
add: TWO; RESULT(a + b);
sub: TWO; RESULT(a - b);
mul: TWO; RESULT((u32)a * b);
div: TWO; if (!b) goto fault; RESULT((short)a / (short)b);
mod: TWO; if (!b) goto fault; RESULT((short)a % (short)b);
log_shift: TWO; RESULT((short)b > 0 ? (u32)a << (b & 31) : (u32)a >> (-b & 31));
art_shift: TWO; RESULT((short)b > 0 ? (int)((u32)a << (b & 31)) : (short)a >> (-b & 31));

inc: ONE; c = PEEK(a) + 1; POKE(a, c); NEXT;
dec: ONE; c = PEEK(a) - 1; POKE(a, c); NEXT;
load: ONE; RESULT(PEEK(a));
store: TWO; POKE(a, b); NEXT;
push: ONE; *--sp = a; NEXT;
pull: ONE; b = *sp++; POKE(a, b); NEXT;
nop: ALL; NEXT;
loadw: TWO; RESULT(read_word(m, op, a + 2 * b));
loadb: TWO; RESULT(read_bits(m, op, a + b, 0xff));
storeb: THREE; if (!store_byte(m, a + b, c)) goto fault; NEXT;
storew:
    THREE;
    a += 2 * b;
    if (a >= HEADER_BYTES && a + 1u < m->ram_bytes) write_word(m, a, c);
    else if (!store_byte(m, a, c >> 8) || !store_byte(m, a + 1, c)) goto fault;
    NEXT;
copy:
    THREE;
    m->budget = budget;
    if (!copy_table(m, op, a, b, c)) goto fault;
    budget = m->budget;
    NEXT;
scan:
    ALL;
    m->budget = budget;
    c = scan_table(m, op, arguments[0], arguments[1], arguments[2],
                   op->count < 4 ? 0x82 : arguments[3]);
    budget = m->budget;
    PUT(op->result, c);
    BRANCH(c);

    /* Object 0 is an error that Frotz passes over, so stories rely on these answers. */
jin: TWO; OBJECT(a); BRANCH((a ? get_link(m, op, a, PARENT) : 0) == b);
get_parent: ONE; OBJECT(a); RESULT(a ? get_link(m, op, a, PARENT) : 0);
get_sibling:
    ONE; OBJECT(a); c = a ? get_link(m, op, a, SIBLING) : 0; PUT(op->result, c); BRANCH(c);
get_child:
    ONE; OBJECT(a); c = a ? get_link(m, op, a, CHILD) : 0; PUT(op->result, c); BRANCH(c);
test_attr:
    TWO; OBJECT(a); ATTRIBUTE(b); BRANCH(a && read_bits(m, op, ATTRIBUTE_BYTE, ATTRIBUTE_BIT));
set_attr:
clear_attr:
    TWO;
    if (b == 48 && m->ignores_attribute_48) NEXT;
    OBJECT(a); ATTRIBUTE(b);
    if (op->opcode == OP2 + 11) {
        log_change(z->attr_diff_cnt, z->attr_diff_objs, z->attr_diff_nb, a, b);
        if (a) memory[ATTRIBUTE_BYTE] |= ATTRIBUTE_BIT;
    } else {
        log_change(z->attr_clr_cnt, z->attr_clr_objs, z->attr_clr_nb, a, b);
        if (a) memory[ATTRIBUTE_BYTE] &= ~ATTRIBUTE_BIT;
    }
    m->trace.known[ATTRIBUTE_BYTE] |= ATTRIBUTE_BIT;
    NEXT;
remove_obj: ONE; OBJECT(a); if (a && !detach(m, a)) goto fault; NEXT;
insert_obj:
    TWO;
    log_change(z->move_diff_cnt, z->move_diff_objs, z->move_diff_dest, a, b);
    if (!a || !b) NEXT;
    OBJECT(a); OBJECT(b);
    if (!detach(m, a)) goto fault;
    set_link(m, a, PARENT, b);
    c = peek_link(m, memory, b, CHILD);
    set_link(m, b, CHILD, a);
    set_link(m, a, SIBLING, c);
    NEXT;
get_prop_len: ONE; RESULT(property_length(m, memory[(u16)(a - 1)]));
get_prop_addr:
    TWO; OBJECT(a);
    if (!a) RESULT(0);
    a = seek_property(m, a, b);
    RESULT(property_number(m, a) == b ? property_data(m, a) : 0);
get_prop:
    TWO; OBJECT(a);
    if (!a) RESULT(0);
    a = seek_property(m, a, b);
    if (property_number(m, a) != b) RESULT(word_at(memory, (u16)(m->objects + 2 * (b - 1))));
    RESULT(holds_one_byte(m, a) ? read_bits(m, op, a + 1, 0xff) : read_word(m, op, a + 1));
get_next_prop:
    TWO; OBJECT(a);
    if (!a) RESULT(0);
    if (!b) RESULT(property_number(m, first_property(m, a)));
    a = seek_property(m, a, b);
    if (property_number(m, a) != b) goto fault;
    RESULT(property_number(m, next_property(m, a)));
put_prop:
    THREE; OBJECT(a);
    if (!a) NEXT;
    a = seek_property(m, a, b);
    if (property_number(m, a) != b || a + 1u >= m->ram_bytes) goto fault;
    if (holds_one_byte(m, a)) write_byte(m, a + 1, c);
    else write_word(m, a + 1, c);
    NEXT;

not_or_call:
    if (m->version <= 4) goto not;
call_n:
    ALL;
    if (!arguments[0]) NEXT;
    c = 1;
    goto enter;
call_s:
    ALL;
    if (!arguments[0]) RESULT(0);
    c = 0;
enter: /* `c` says whether the caller discards the result. */
    pc = (u32)arguments[0] << m->packing;
    b = memory[pc++];
    if (pc > m->story_bytes || b > 15 || sp - stack < 4 + b || !op->count) goto fault;
    sp -= 4;
    sp[3] = op->after_operands >> 9;
    sp[2] = op->after_operands & 511;
    sp[1] = fp - stack - 1;
    sp[0] = (op->count - 1) | b << 8 | c << 12;
    fp = sp;
    m->frames++;
    if (m->version <= 4) {
        for (int i = 0; i < b; i++, pc += 2) fp[-1 - i] = word_at(memory, pc);
    } else {
        memset(fp - 16, 0, 32);
    }
    for (int i = 1; i < op->count; i++) fp[-i] = arguments[i];
    sp -= b;
    GO(pc);
rtrue: RETURN(1);
rfalse: RETURN(0);
ret_popped: RETURN(*sp++);
ret: ONE; goto leave;
pop_or_catch:
    if (m->version >= 5) RESULT(m->frames);
    sp++;
    NEXT;
throw:
    TWO;
    if (b > m->frames) goto fault;
    for (; m->frames > b; m->frames--) fp = stack + 1 + fp[1];
leave: /* Returns `a`. */
    if (sp > fp || fp > stack + STACK_WORDS - 4) goto fault;
    sp = fp + 4;
    c = fp[0] >> 12;
    pc = fp[3] << 9 | fp[2];
    fp = stack + 1 + fp[1];
    m->frames--;
    if (c > 1 || pc >= m->story_bytes) goto fault;
    if (!c) { b = memory[pc++]; PUT(b, a); }
    GO(pc);

save_undo: RESULT(1);
refuse: /* save, restore and undo fail, as the standard lets them. */
    ALL;
    m->diverged = 1;
    if (m->version <= 3) BRANCH(0);
    RESULT(0);
read:
    if (!m->input) { status = WAITING; goto stop; }
    ALL;
    if ((status = prepare_input(m, op, arguments)) != WAITING) goto stop;
    goto hand_over;
frotz:
    ALL;
hand_over:
    m->sp = sp;
    m->fp = fp;
    m->budget = budget;
    switch (vet(m, op, arguments)) {
    case REFUSE: goto fault;
    case SKIP: m->diverged = 1; NEXT;
    case ALLOW: if (!delegate(m, op)) goto fault;
    }
    sp = m->sp;
    budget = m->budget;
    if (op->opcode != OP0 + 3) NEXT;
    z->new_line();
    RETURN(1);
quit: /* Or restart: either way this episode is over. */
    m->diverged = 1;
    status = ENDED;
    goto stop;
fault:
    m->budget = budget;
    return FAULT;
stop:
    m->pc = op->pc;
    m->sp = sp;
    m->fp = fp;
    m->budget = budget;
    return status;
}
