/* The vocabulary in which `interpret.h` writes its handlers. The macros use its variables. */
#pragma once
#include "io.h"
#include "unknowns.h"

#define OPERAND(i)                                                                    \
    (op->kind[i] == LOCAL ? fp[-op->value[i]] : op->kind[i] == CONSTANT ? op->value[i] \
     : op->kind[i] == STACK ? *sp++ : read_word(m, op, op->value[i]))
#define FETCH_0(i) op->value[i]
#define FETCH_1(i) fp[-(long)op->value[i]]
#define FETCH_2(i) *sp++
#define FETCH_3(i) read_word(m, op, op->value[i])

/* In a screen, an instruction that does more than copy its operands must first know them. It does
 * so when it has fetched them all and changed nothing, since it may have to start again. */
#define KNOW(...)                                                  \
    if (SCREENING && RARELY(ANY_TOKEN(__VA_ARGS__, 0, 0))) {       \
        u16 known[3] = {__VA_ARGS__};                              \
        Agreement agreement = agree(m, op, known, 2);              \
        if (agreement == DIVIDE) goto divide;                      \
        TAKE_KNOWN(__VA_ARGS__, spare);                            \
        if (agreement == DERIVED) goto derived;                    \
    }
#define ANY_TOKEN(x, y, ...) is_token(x) | is_token(y)
#define TAKE_KNOWN(x, y, ...) x = known[0], y = known[1]
#define KNOW_VALUE(x) \
    if (SCREENING && RARELY(is_token(x))) { spare = x; KNOW_EACH(&spare, 1); x = spare; }
#define KNOW_EACH(values, count) if (SCREENING && !agree_on_each(m, values, count)) goto divide

/* A handler for each kind of operand `i`, which is in `a`; or also of the next, in `b`. */
#define UNARY_AT(i, name, ...)                      \
    name##_0: a = FETCH_0(i); __VA_ARGS__;          \
    name##_1: a = FETCH_1(i); __VA_ARGS__;          \
    name##_2: a = FETCH_2(i); __VA_ARGS__;          \
    name##_3: a = FETCH_3(i); __VA_ARGS__
#define BINARY_AT(i, name, ...)                                 \
    UNARY_AT(i, name##_0, b = FETCH_0(i + 1); __VA_ARGS__);     \
    UNARY_AT(i, name##_1, b = FETCH_1(i + 1); __VA_ARGS__);     \
    UNARY_AT(i, name##_2, b = FETCH_2(i + 1); __VA_ARGS__);     \
    UNARY_AT(i, name##_3, b = FETCH_3(i + 1); __VA_ARGS__)
#define UNARY(name, ...) UNARY_AT(0, name, KNOW(a); __VA_ARGS__)
#define BINARY(name, ...) BINARY_AT(0, name, KNOW(a, b); __VA_ARGS__)
#define FOUR(name) &&name##_0, &&name##_1, &&name##_2, &&name##_3
#define U(name) {FOUR(name)}
#define B(name) {FOUR(name##_0), FOUR(name##_1), FOUR(name##_2), FOUR(name##_3)}
#define G(name) {&&name}

/* For the handlers that have one version only. */
#define ONE a = OPERAND(0); KNOW(a)
#define TWO a = OPERAND(0); b = OPERAND(1); KNOW(a, b)
#define THREE a = OPERAND(0); b = OPERAND(1); c = OPERAND(2); KNOW(a, b)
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
#define SPEND if (RARELY(--budget < 0 || (size_t)(sp - stack) > STACK_WORDS)) goto fault
#define OP_AT(pc) \
    ((pc) < MEMORY_BYTES && program->at[pc] ? program->at[pc] : decode_from(m, program, pc, code))
#define GO(address) do { pc = (address); SPEND; op = OP_AT(pc); goto *op->code; } while (0)
#define FOLLOW \
    do { SPEND; if (RARELY(!op->target)) goto resolve; op = op->target; goto *op->code; } while (0)
#define BRANCH(test) do { if ((!(test)) == op->branch_if) NEXT; FOLLOW; } while (0)

/* Frames are laid out as Frotz lays them, so that it can take over at the next prompt. */
#define PUSH_FRAME(locals)                                               \
    if (RARELY((size_t)(sp - stack - 4 - (locals)) > STACK_WORDS - 4u - (locals))) goto fault; \
    sp -= 4;                                                             \
    sp[3] = op->after_operands >> 9;                                     \
    sp[2] = op->after_operands & 511;                                    \
    sp[1] = fp - stack - 1;                                              \
    sp[0] = (op->count - 1) | (locals) << 8 | op->branch_if << 12;       \
    fp = sp;                                                             \
    sp -= (locals);                                                      \
    m->callers[(u8)(m->frames + 1)] = op;                                \
    m->call_path[(u8)(m->frames + 1)] = m->call_path[(u8)m->frames] * 31 + op->pc; \
    m->routines++;                                                       \
    m->frames++
/* Calls the routine that the instruction names outright, with `a` and `b` as far as it has them. */
#define CALL_FIXED(pass)                                                 \
    if (RARELY(!op->target)) find_routine(m, program, op, code);         \
    PUSH_FRAME(op->locals);                                              \
    set_locals(m, fp, op->destination, op->locals);                      \
    pass;                                                                \
    budget--;                                                            \
    if (RARELY(m->frames <= m->watched_depth)) goto called_fixed;        \
    op = op->target;                                                     \
    goto *op->code
#define RETURN(v)                                                        \
    do {                                                                 \
        a = (v);                                                         \
        if (RARELY(sp > fp || (size_t)(fp - stack) > STACK_WORDS - 4)) goto fault; \
        if (RARELY(!(op = m->callers[(u8)m->frames]))) goto leave_old_frame; \
        sp = fp + 4;                                                     \
        fp = stack + 1 + fp[1];                                          \
        m->frames--;                                                     \
        if (op->branch_if) NEXT;                                         \
        RESULT(a);                                                       \
    } while (0)

#define OBJECT(n) if (RARELY((n) > last_object)) goto fault
#define ATTRIBUTE(n) if (RARELY((n) >= 8 * attribute_bytes(m))) goto fault

/* `routine` is the address of its count of locals. Old stories list their first values there. */
INLINE void set_locals(const Machine *m, u16 *fp, u32 routine, int count) {
    if (m->version >= 5) memset(fp - 16, 0, 32);
    else for (int i = 0; i < count; i++) fp[-1 - i] = word_at(m->memory, routine + 1 + 2 * i);
}

static u32 first_instruction(const Machine *m, u32 routine) {
    return routine + 1 + (m->version <= 4 ? 2 * m->memory[routine] : 0);
}

static void find_routine(Machine *m, Program *program, Op *op, const void *const code[][VARIANTS]) {
    op->destination = (u32)op->value[0] << m->packing;
    op->locals = m->memory[op->destination];
    u32 pc = first_instruction(m, op->destination);
    op->target = OP_AT(pc);
}
