/* Gradient clipping by the norm and Adam's step, in two passes over memory. See _adam.py. */
#include <math.h>

#include "work.h"

#define PIECE 16384 /* floats in a task */

typedef struct {
    i64 size;
    float *weight, *gradient, *mean, *square, *steps;
} Parameter;

typedef struct {
    const struct { double most_norm, rate, beta1, beta2, epsilon; } *settings;
    i64 count;
    Parameter parameters[];
} Adam;

typedef struct {
    const Adam *of;
    Parameter *pieces;
    double *squares; /* of each piece's gradient */
    float scale;
} Step;

static void measure(const void *problem, i64 task, float *scratch) {
    const Step *step = problem;
    Parameter p = step->pieces[task];
    i64 i = 0;
    vec sums[4] = {0};
    for (; i + 4 * LANES <= p.size; i += 4 * LANES)
        UNROLLED for (int j = 0; j < 4; j++)
            sums[j] += AT(p.gradient + i + j * LANES) * AT(p.gradient + i + j * LANES);
    quad each = sum_each(sums);
    double total = (double)each[0] + each[1] + each[2] + each[3];
    for (; i < p.size; i++) total += p.gradient[i] * p.gradient[i];
    step->squares[task] = total;
}

static void update(const void *problem, i64 task, float *scratch) {
    const Step *step = problem;
    Parameter p = step->pieces[task];
    double beta1 = step->of->settings->beta1, beta2 = step->of->settings->beta2;
    float rate = step->of->settings->rate / (1 - pow(beta1, *p.steps + 1));
    float unbias = 1 / sqrt(1 - pow(beta2, *p.steps + 1)), epsilon = step->of->settings->epsilon;
    float scale = step->scale, gain1 = 1 - beta1, gain2 = 1 - beta2, kept2 = beta2;
    for (i64 i = 0; i < p.size; i++) {
        float gradient = scale * p.gradient[i];
        float mean = p.mean[i] += gain1 * (gradient - p.mean[i]);
        float square = p.square[i] = kept2 * p.square[i] + gain2 * gradient * gradient;
        p.weight[i] -= rate * mean / (sqrtf(square) * unbias + epsilon);
    }
}

KERNEL(adam_step, Adam) {
    const Parameter *end = p->parameters + p->count;
    i64 tasks = 0;
    for (const Parameter *q = p->parameters; q < end; q++) tasks += pieces(q->size, PIECE);
    Step step = {p, BORROW(Parameter, tasks), BORROW(double, tasks)};
    Parameter *piece = step.pieces;
    for (const Parameter *q = p->parameters; q < end; q++)
        for (i64 at = 0; at < q->size; at += PIECE)
            *piece++ = (Parameter){least(PIECE, q->size - at), q->weight + at, q->gradient + at,
                                   q->mean + at, q->square + at, q->steps};
    share(work, measure, &step, tasks, 0);
    double total = 0;
    for (i64 task = 0; task < tasks; task++) total += step.squares[task];
    double scale = p->settings->most_norm / (sqrt(total) + 1e-6); /* as in clip_grad_norm_ */
    step.scale = scale > 1 ? 1 : scale;
    share(work, update, &step, tasks, 0);
    for (const Parameter *q = p->parameters; q < end; q++) ++*q->steps;
}
