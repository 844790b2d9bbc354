/* Threads that help whoever calls, and that the caller never waits to arrive.
 *
 * OpenMP's barrier waits for its whole team, and its threads spin without yielding. Beside a busy
 * actor or a second run, that made two threads slower than one. */
#pragma once
#include "simd.h"

/* Calls `work(job, 0)` here, and `work(job, i)` with distinct i < `threads` on those helpers that
 * turn up in time. Returns when all of these calls have. */
void with_helpers(void (*work)(void *job, i64 thread), void *job, i64 threads);
