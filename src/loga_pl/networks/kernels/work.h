/* What every kernel works with: scratch memory, and threads. See library.py.
 *
 * Tasks go to whichever thread is free, so one that the system pauses holds up little. No sum's
 * order may depend on who ran what, or on how many threads there are: each task writes only its
 * own rows, and a sum that spans tasks is cut by the data's shape alone. */
#pragma once
#include <setjmp.h>

#include "simd.h"

/* What library.py puts before each kernel's own arguments. */
typedef struct {
    i64 threads;
    char *memory;
    i64 bytes;
} Means;

typedef struct {
    Means means;
    i64 used;
    jmp_buf full;
} Work;

/* Defines a function for Python, whose body sees `work` and its arguments `p`. It returns 1 if the
 * scratch ran out, and is then called again with more, so it must not add to its outputs. */
#define KERNEL(name, Arguments) \
    static void name##_body(Work *work, const Arguments *p); \
    __attribute__((visibility("default"))) i64 name(const Means *means) { \
        Work work = {.means = *means}; \
        if (setjmp(work.full)) return 1; \
        name##_body(&work, (const Arguments *)(means + 1)); \
        return 0; \
    } \
    static void name##_body(Work *work, const Arguments *p)

/* Scratch until the kernel returns, or until `used` is put back. Tasks cannot borrow. */
void *borrow(Work *work, i64 bytes);
#define BORROW(type, count) ((type *)borrow(work, (count) * sizeof(type)))
#define FILLED(type, count, byte) \
    ((type *)memset(BORROW(type, count), byte, (count) * sizeof(type)))

typedef void Task(const void *problem, i64 task, float *scratch);

/* Runs the tasks numbered from 0, each with `floats` of scratch. */
void share(Work *work, Task *run, const void *problem, i64 tasks, i64 floats);
