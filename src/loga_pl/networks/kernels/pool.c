#include "pool.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <time.h>

/* The gaps between a step's kernels are shorter. A helper offers its core all the while. */
#define AWAKE_NS 4000000
#define EAGER_NS 50000 /* the caller's wait for a last task, before it offers its core */

typedef struct {
    void (*work)(void *, i64);
    void *job;
    i64 threads;
    fenv_t rules; /* the caller's, since flushing subnormals is set for each thread */
    _Atomic i64 joined;
} Call;

static struct {
    pthread_mutex_t calling, waking;
    pthread_cond_t wake;
    i64 helpers;
    Call *_Atomic call;
    _Atomic i64 calls, inside, asleep;
} pool;

/* Also in the child of a fork, which has no helpers. */
static void reset(void) {
    memset(&pool, 0, sizeof pool);
    pthread_mutex_init(&pool.calling, NULL);
    pthread_mutex_init(&pool.waking, NULL);
    pthread_cond_init(&pool.wake, NULL);
}

__attribute__((constructor)) static void set_up(void) {
    reset();
    pthread_atfork(NULL, NULL, reset);
}

static i64 now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000ll + time.tv_nsec;
}

static void await_call_after(i64 seen) {
    for (i64 end = now() + AWAKE_NS; pool.calls == seen && now() < end;) sched_yield();
    if (pool.calls != seen) return;
    pthread_mutex_lock(&pool.waking);
    pool.asleep++;
    while (pool.calls == seen) pthread_cond_wait(&pool.wake, &pool.waking);
    pool.asleep--;
    pthread_mutex_unlock(&pool.waking);
}

static void *help(void *unused) {
    for (i64 seen = 0;;) {
        await_call_after(seen);
        seen = pool.calls;
        pool.inside++; /* first, so that the caller cannot leave while we hold its call */
        Call *call = pool.call;
        i64 thread = call ? ++call->joined : 0;
        if (call && thread < call->threads) {
            fesetenv(&call->rules);
            call->work(call->job, thread);
        }
        pool.inside--;
    }
    return NULL;
}

/* Signals are for Python's threads. If the system grants no more threads, fewer do the work. */
static void hire(i64 helpers) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.helpers < helpers; pool.helpers++)
        if (!pthread_create(&thread, NULL, help, NULL)) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void with_helpers(void (*work)(void *, i64), void *job, i64 threads) {
    if (threads < 2 || pthread_mutex_trylock(&pool.calling)) {
        work(job, 0);
        return;
    }
    if (pool.helpers < threads - 1) hire(threads - 1);
    Call call = {work, job, threads};
    fegetenv(&call.rules);
    pool.call = &call;
    pool.calls++;
    if (pool.asleep) {
        pthread_mutex_lock(&pool.waking);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.waking);
    }
    work(job, 0);
    pool.call = NULL;
    for (i64 end = now() + EAGER_NS; pool.inside;)
        if (now() > end) sched_yield();
    pthread_mutex_unlock(&pool.calling);
}
