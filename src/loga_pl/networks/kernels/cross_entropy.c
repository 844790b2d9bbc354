/* The cross-entropy of each row of logits with its target class. See cross_entropy.py. */
#include <math.h>

#include "work.h"

#define ROWS 16 /* in a task */

typedef struct {
    i64 rows, classes;
    const float *logits;
    const i64 *targets;
    float *losses;
    const float *d_losses; /* for the backward pass, like the next */
    float *d_logits;
} Losses;

static void forward_rows(const void *problem, i64 task, float *scratch) {
    const Losses *p = problem;
    for (i64 r = task * ROWS; r < least((task + 1) * ROWS, p->rows); r++) {
        const float *x = p->logits + r * p->classes;
        vec tops = AT(x), totals = {0};
        EACH(i, p->classes) tops = choose(AT(x + i) > tops, AT(x + i), tops);
        float top = tops[0], total = 0;
        for (int i = 1; i < LANES; i++) top = tops[i] > top ? tops[i] : top;
        EACH(i, p->classes) totals += exp_lanes(AT(x + i) - top);
        for (int i = 0; i < LANES; i++) total += totals[i];
        p->losses[r] = logf(total) + (top - x[p->targets[r]]);
    }
}

static void backward_rows(const void *problem, i64 task, float *scratch) {
    const Losses *p = problem;
    for (i64 r = task * ROWS; r < least((task + 1) * ROWS, p->rows); r++) {
        const float *x = p->logits + r * p->classes;
        float *dx = p->d_logits + r * p->classes, d_loss = p->d_losses[r];
        float target = x[p->targets[r]], loss = p->losses[r];
        EACH(i, p->classes) AT(dx + i) = d_loss * exp_lanes(AT(x + i) - target - loss);
        dx[p->targets[r]] -= d_loss;
    }
}

KERNEL(cross_entropy_forward, Losses) { share(work, forward_rows, p, pieces(p->rows, ROWS), 0); }
KERNEL(cross_entropy_backward, Losses) { share(work, backward_rows, p, pieces(p->rows, ROWS), 0); }
