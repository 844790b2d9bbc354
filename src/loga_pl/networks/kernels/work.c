#include "work.h"

#include "pool.h"

#define LINE 64 /* bytes of cache, which two threads should not share */

void *borrow(Work *work, i64 bytes) {
    i64 start = work->used + (-(uintptr_t)(work->means.memory + work->used) & (LINE - 1));
    if (start + bytes > work->means.bytes) longjmp(work->full, 1);
    work->used = start + bytes;
    return work->means.memory + start;
}

typedef struct {
    Task *run;
    const void *problem;
    i64 tasks, floats;
    float *scratch;
    _Atomic i64 next;
} Job;

static void take_tasks(void *shared, i64 thread) {
    Job *job = shared;
    float *scratch = job->scratch + thread * job->floats;
    for (i64 task; (task = job->next++) < job->tasks;) job->run(job->problem, task, scratch);
}

void share(Work *work, Task *run, const void *problem, i64 tasks, i64 floats) {
    i64 threads = least(tasks, work->means.threads), used = work->used;
    Job job = {.run = run, .problem = problem, .tasks = tasks, .floats = pieces(floats, 16) * 16};
    job.scratch = BORROW(float, threads * job.floats);
    with_helpers(take_tasks, &job, threads);
    work->used = used;
}
