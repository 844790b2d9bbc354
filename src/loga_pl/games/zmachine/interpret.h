/* Frotz's instruction loop again, several times faster, with every fault caught.
 *
 * It computes what Frotz computes, on Frotz's memory and with Frotz's stack frames. It gives up
 * after `budget` jumps, so whether a command hangs never depends on the clock.
 *
 * This file is compiled twice, as the function INTERPRET. With SCREENING the loop prints nothing,
 * knows the tokens of `unknowns.h`, and stops as it enters and leaves the performer. */
#include "handlers.h"

/* Each handler must keep its own jump to the next, or the processor cannot predict them. */
#if defined(__GNUC__) && !defined(__clang__)
__attribute__((optimize("no-gcse", "no-crossjumping", "no-tree-vectorize")))
#endif
/* Runs from `m->pc` until the story asks for more input than `m->input`. */
static Status INTERPRET(Machine *m) {
    static const void *const code[OPCODES][VARIANTS] = {
        [OP2] = G(fault), B(je), B(jl), B(jg), B(dec_chk), B(inc_chk), B(jin), B(test), B(or),
        B(and), B(test_attr), G(set_attr), G(set_attr), B(store), G(insert_obj), B(loadw),
        B(loadb), B(get_prop), B(get_prop_addr), G(get_next_prop), B(add), B(sub), B(mul), G(div),
        G(mod), G(call), G(call), G(frotz), G(throw), U(je_many), G(follow), G(follow),
        [VAR] = G(call), B(storew), G(storeb), G(put_prop), G(read), G(print_char), G(frotz),
        G(frotz), U(push), G(pull), G(frotz), G(frotz), G(call), G(frotz), G(frotz), G(frotz),
        G(frotz), G(frotz), G(frotz), G(frotz), G(frotz), G(frotz), G(read), G(scan), G(not),
        G(call), G(call), G(frotz), G(frotz), G(copy), G(frotz), U(check_arg_count),
        [OP1] = U(jz), U(get_sibling), U(get_child), U(get_parent), U(get_prop_len), U(inc),
        U(dec), G(frotz), G(call), G(remove_obj), G(frotz), U(ret), G(jump), G(frotz), G(load),
        G(not),
        [OP0] = G(rtrue), G(rfalse), G(frotz), G(frotz), G(nop), G(refuse), G(refuse), G(quit),
        G(ret_popped), G(pop_or_catch), G(quit), G(frotz), G(frotz), G(genuine), G(fault),
        G(genuine),
        [EXT] = G(refuse), G(refuse), G(log_shift), G(art_shift), G(frotz), G(fault), G(fault),
        G(fault), G(fault), G(save_undo), G(refuse), G(frotz), G(frotz),
        [EXT + 13 ... EXT + 28] = G(fault),
        [CALL_0] = G(call_0), U(call_1), B(call_2), G(nop),
    };
    const Frotz *z = &m->z;
    u8 *const memory = m->memory;
    u16 *const stack = m->stack, *const arguments = z->zargs;
    const u16 last_object = max_object(m);
    Program *const program = &m->programs[SCREENING];
    Screen *const screen = &m->screening;
    u16 *sp = m->sp, *fp = m->fp, a, b, c, spare;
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
jump: ONE; GO(op->after_operands + (short)a - 2);
    BINARY(je, BRANCH(a == b));
    UNARY_AT(0, je_many,
        if (SCREENING) goto je_tokens;
        c = 0;
        for (int i = 1; i < op->count; i++) c |= OPERAND(i) == a;
        BRANCH(c));
je_tokens:
    arguments[0] = a;
    c = is_token(a);
    for (int i = 1; i < op->count; i++) c |= is_token(arguments[i] = OPERAND(i));
    if (c && !agree(m, op, arguments, op->count)) goto divide;
    BRANCH(gist(m, op, arguments, op->count));
    UNARY(jz, BRANCH(a == 0));
    BINARY(jl, BRANCH((short)a < (short)b));
    BINARY(jg, BRANCH((short)a > (short)b));
    BINARY(test, BRANCH((a & b) == b));
    BINARY(dec_chk, c = PEEK(a); KNOW_VALUE(c); c--; POKE(a, c); BRANCH((short)c < (short)b));
    BINARY(inc_chk, c = PEEK(a); KNOW_VALUE(c); c++; POKE(a, c); BRANCH((short)c > (short)b));
    UNARY(check_arg_count, BRANCH(a <= (fp == stack + STACK_WORDS ? 0 : *fp & 0xff)));
genuine: BRANCH(1);
derived: RESULT(a);

    BINARY(or, RESULT(a | b));
    BINARY(and, RESULT(a & b));
not: ONE; RESULT(~a);
    BINARY(add, RESULT(a + b));
    BINARY(sub, RESULT(a - b));
    BINARY(mul, RESULT((u32)a * b));
div: TWO; if (!b) goto fault; RESULT((short)a / (short)b);
mod: TWO; if (!b) goto fault; RESULT((short)a % (short)b);
log_shift: TWO; RESULT((short)b > 0 ? (u32)a << (b & 31) : (u32)a >> (-b & 31));
art_shift: TWO; RESULT((short)b > 0 ? (int)((u32)a << (b & 31)) : (short)a >> (-b & 31));

    UNARY(inc, c = PEEK(a); KNOW_VALUE(c); POKE(a, c + 1); NEXT);
    UNARY(dec, c = PEEK(a); KNOW_VALUE(c); POKE(a, c - 1); NEXT);
load: ONE; RESULT(PEEK(a));
    BINARY_AT(0, store, KNOW_VALUE(a); POKE(a, b); NEXT);
    UNARY_AT(0, push, *--sp = a; NEXT);
pull: ONE; b = *sp++; POKE(a, b); NEXT;
nop: ALL; NEXT;
    BINARY(loadw, RESULT(read_word(m, op, a + 2 * b)));
    BINARY(loadb, RESULT(read_bits(m, op, a + b, 0xff)));
storeb: THREE; KNOW_VALUE(c); if (!store_byte(m, a + b, c)) goto fault; note_site(m, op); NEXT;
    BINARY_AT(0, storew,
        c = OPERAND(2);
        KNOW(a, b);
        a += 2 * b;
        if (a >= HEADER_BYTES && a + 1u < m->ram_bytes) write_word(m, a, c);
        else if (!store_byte(m, a, c >> 8) || !store_byte(m, a + 1, c)) goto fault;
        note_site(m, op);
        NEXT);
copy:
    THREE; KNOW_VALUE(c);
    m->budget = budget;
    if (!copy_table(m, op, a, b, c)) goto fault;
    budget = m->budget;
    NEXT;
scan:
    ALL; KNOW_EACH(arguments, op->count);
    m->budget = budget;
    c = scan_table(m, op, arguments[0], arguments[1], arguments[2],
                   op->count < 4 ? 0x82 : arguments[3]);
    budget = m->budget;
    PUT(op->result, c);
    BRANCH(c);

    /* Object 0 is an error that Frotz passes over, so stories rely on these answers. */
    BINARY(jin, OBJECT(a); BRANCH(a ? is_in(m, op, a, b) : !b));
    UNARY(get_parent, OBJECT(a); RESULT(a ? get_link(m, op, a, PARENT) : 0));
    UNARY(get_sibling, OBJECT(a); c = a ? get_link(m, op, a, SIBLING) : 0;
        PUT(op->result, c); BRANCH(c));
    UNARY(get_child, OBJECT(a); c = a ? get_link(m, op, a, CHILD) : 0;
        PUT(op->result, c); BRANCH(c));
    BINARY(test_attr, OBJECT(a); ATTRIBUTE(b); BRANCH(a && has_attribute(m, op, a, b)));
set_attr: /* Or clear_attr. */
    TWO;
    if (b == 48 && m->ignores_attribute_48) NEXT;
    OBJECT(a); ATTRIBUTE(b);
    /* With a profile only real changes count, so the outcome depends on the old value. */
    if (m->rules.has_profile) has_attribute(m, op, a, b);
    c = op->opcode == OP2 + 11;
    if (c) log_change(z->attr_diff_cnt, z->attr_diff_objs, z->attr_diff_nb, a, b);
    else log_change(z->attr_clr_cnt, z->attr_clr_objs, z->attr_clr_nb, a, b);
    if (a) write_bits(m, object_address(m, a) + b / 8, 0x80 >> b % 8, -c);
    if (m->rules.attribute_mask[b / 8] & 0x80 >> b % 8) note_change(m);
    NEXT;
remove_obj:
    ONE; OBJECT(a);
    if (m->rules.has_profile) is_in(m, op, a, 0);
    if (a && !detach(m, a)) goto fault;
    NEXT;
insert_obj:
    TWO;
    log_change(z->move_diff_cnt, z->move_diff_objs, z->move_diff_dest, a, b);
    note_change(m);
    if (!a || !b) NEXT;
    OBJECT(a); OBJECT(b);
    if (m->rules.has_profile) is_in(m, op, a, b);
    if (!detach(m, a)) goto fault;
    set_link(m, a, PARENT, b);
    c = peek_link(m, memory, b, CHILD);
    set_link(m, b, CHILD, a);
    set_link(m, a, SIBLING, c);
    NEXT;
    UNARY(get_prop_len, RESULT(property_length(m, memory[(u16)(a - 1)])));
    BINARY(get_prop_addr, OBJECT(a); RESULT(a ? find_property(m, a, b) : 0));
    BINARY(get_prop, OBJECT(a); RESULT(a ? get_property(m, op, a, b) : 0));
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
    if (!holds_one_byte(m, a)) { write_word(m, a + 1, c); NEXT; }
    KNOW_VALUE(c);
    write_byte(m, a + 1, c);
    NEXT;

call_0: CALL_FIXED();
    UNARY_AT(1, call_1, CALL_FIXED(fp[-1] = a));
    BINARY_AT(1, call_2, CALL_FIXED(fp[-1] = a; fp[-2] = b));
called_fixed:
    pc = first_instruction(m, op->destination);
    goto called;
call:
    ALL; KNOW_VALUE(arguments[0]);
    if (!arguments[0] && op->branch_if) NEXT;
    if (!arguments[0]) RESULT(0);
    pc = (u32)arguments[0] << m->packing;
    b = memory[pc];
    if (pc >= m->story_bytes || b > 15 || !op->count) goto fault;
    PUSH_FRAME(b);
    set_locals(m, fp, pc, b);
    for (int i = 1; i < op->count; i++) fp[-i] = arguments[i];
    pc = first_instruction(m, pc);
    if (m->frames > m->watched_depth) GO(pc);
called:
    if (!note_call(m, pc, fp, op->count - 1) || !SCREENING || screen->now.floor) GO(pc);
    status = ENTERED;
    goto pause;
rtrue: RETURN(1);
rfalse: RETURN(0);
ret_popped: RETURN(*sp++);
    UNARY_AT(0, ret, RETURN(a));
pop_or_catch:
    if (m->version >= 5) RESULT(m->frames);
    sp++;
    NEXT;
throw:
    TWO;
    if (b > m->frames) goto fault;
    for (; m->frames > b; m->frames--) fp = stack + 1 + fp[1];
    RETURN(a);
leave_old_frame: /* Returns `a` to a caller from before this command. */
    sp = fp + 4;
    c = fp[0] >> 12;
    pc = fp[3] << 9 | fp[2];
    fp = stack + 1 + fp[1];
    m->frames--;
    if (c > 1 || pc >= m->story_bytes) goto fault;
    if (!c) { b = memory[pc++]; PUT(b, a); }
    if (SCREENING && m->frames < screen->now.floor) { status = RETURNED; goto pause; }
    m->call_path[(u8)m->frames] = 0;
    GO(pc);

save_undo: RESULT(-1); /* Jericho is built without undo. */
refuse: /* save, restore and undo fail, as the standard lets them. */
    ALL;
    m->diverged = 1;
    if (m->version <= 3) BRANCH(0);
    RESULT(0);
read:
    if (!m->input) { status = WAITING; goto stop; }
    ALL; KNOW_EACH(arguments, op->count);
    const char *command = m->input;
    if ((status = prepare_input(m, op, arguments)) != WAITING) goto stop;
    if (m->version > 3 || !m->quiet || op->opcode != VAR + 4) goto hand_over;
    read_quietly(m, command, arguments[0], arguments[1]);
    if (SCREENING) plant_word(m, arguments[1]);
    NEXT;
print_char:
    arguments[0] = OPERAND(0);
    if (SCREENING) NEXT;
    if (arguments[0] > 126) goto hand_over;
    z->print_char(arguments[0]);
    if (*z->emulator_halted) goto fault;
    budget--;
    NEXT;
frotz:
    ALL;
    if (SCREENING && only_shows(op)) {
        if (op->opcode < VAR + 10 || op->opcode >= OP1) note_print(m);
        if (op->opcode == OP0 + 3) RETURN(1);
        /* Text that is printed to a table comes out empty. */
        if (op->opcode == VAR + 19 && arguments[0] == 3 && is_writable(m, arguments[1] + 1))
            write_word(m, arguments[1], 0);
        NEXT;
    }
    KNOW_EACH(arguments, op->count);
    if (SCREENING && op->opcode == VAR + 7 && (short)arguments[0] > 1 && screen->now.floor) {
        if (!agree_on_luck(screen)) goto divide;
        const Unknown *luck = &screen->unknowns[LUCK];
        screen->now.has_drawn = 1;
        if (luck->choices[luck->from] != AS_IT_FALLS)
            RESULT(luck->choices[luck->from] == LOWEST ? 1 : arguments[0]);
    }
hand_over:
    a = arguments[1];
    m->sp = sp;
    m->fp = fp;
    m->budget = budget;
    switch (vet(m, op, arguments)) {
    case REFUSE: goto fault;
    case SKIP: m->diverged = 1; NEXT;
    case DONE: break;
    case ALLOW: if (!delegate(m, op)) goto fault;
    }
    sp = m->sp;
    budget = m->budget;
    if (SCREENING && (op->opcode == VAR + 4 || op->opcode == VAR + 27)) plant_word(m, a);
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
divide: /* The instruction will run again, once for each group of commands. */
    for (int i = 0; i < op->count; i++) sp -= op->kind[i] == STACK;
    status = DIVIDED;
stop:
    pc = op->pc;
pause:
    m->pc = pc;
    m->sp = sp;
    m->fp = fp;
    m->budget = budget;
    return status;
}

#undef INTERPRET
#undef SCREENING
