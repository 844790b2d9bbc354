#include "work.h"

#include <fenv.h>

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
    fenv_t rules; /* the caller's, since flushing subnormals is set for each thread */
    _Atomic i64 joined, next;
} Job;

static void take_tasks(Job *job) {
    float *scratch = job->scratch + job->joined++ * job->floats;
    for (i64 task; (task = job->next++) < job->tasks;) job->run(job->problem, task, scratch);
}

static void join(void *job) {
    fenv_t own;
    fegetenv(&own);
    fesetenv(&((Job *)job)->rules);
    take_tasks(job);
    fesetenv(&own);
}

void share(Work *work, Task *run, const void *problem, i64 tasks, i64 floats) {
    /* All or one: OpenMP ends the threads that a smaller team leaves out. */
    i64 threads = tasks > 1 ? work->means.threads : 1, used = work->used;
    Job job = {.run = run, .problem = problem, .tasks = tasks, .floats = pieces(floats, 16) * 16};
    job.scratch = BORROW(float, threads * job.floats);
    if (threads > 1) {
        fegetenv(&job.rules);
        work->means.fork(join, &job, threads, 0);
    } else {
        take_tasks(&job);
    }
    work->used = used;
}
