/* Share numbered tasks among torch's threads.
 *
 * Tasks go to whichever thread is free, so one that the system pauses holds up little. No sum's
 * order may depend on who ran what, or on how many threads there are: each task writes only its
 * own rows, and a sum that spans tasks is cut by the data's shape alone. */
#pragma once
#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "simd.h"

/* The first field of each kernel's argument. library.py fills it in. */
typedef struct {
    void (*fork)(void (*)(void *), void *, unsigned, unsigned); /* OpenMP's GOMP_parallel */
    i64 threads;
} Team;

typedef void Task(const void *problem, i64 task, float *scratch);

typedef struct {
    Task *run;
    const void *problem;
    i64 tasks, floats;
    float *scratch;
    fenv_t rules; /* the caller's, since flushing subnormals is set for each thread */
    _Atomic i64 joined, next;
} Job;

#define OUT_OF_MEMORY (-1)

static float *allocate(i64 floats) {
    void *memory;
    return posix_memalign(&memory, 64, (floats + 1) * sizeof(float)) ? NULL : memory;
}

static void work(void *shared) {
    Job *job = shared;
    fenv_t own;
    fegetenv(&own);
    fesetenv(&job->rules);
    float *scratch = job->scratch + job->joined++ * job->floats;
    for (i64 task; (task = job->next++) < job->tasks;) job->run(job->problem, task, scratch);
    fesetenv(&own);
}

/* Runs the tasks, each with `floats` of scratch. Returns 0 or OUT_OF_MEMORY. */
static i64 share(Team team, Task *run, const void *problem, i64 tasks, i64 floats) {
    /* All or one: OpenMP ends the threads that a smaller team leaves out. */
    i64 threads = tasks > 1 ? team.threads : 1;
    Job job = {.run = run, .problem = problem, .tasks = tasks, .floats = pieces(floats, 16) * 16};
    if (!(job.scratch = allocate(threads * job.floats))) return OUT_OF_MEMORY;
    fegetenv(&job.rules);
    if (threads > 1) team.fork(work, &job, threads, 0);
    else work(&job);
    free(job.scratch);
    return 0;
}
