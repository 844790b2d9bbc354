/* A linear layer. See linear.py. */
#include "matrices.h"

typedef struct {
    i64 rows, outputs, inputs;
    float *x, *weight;
    float *bias, *y; /* in the backward pass, their gradients */
    float *d_weight, *d_x; /* there only; d_x may be NULL */
} Linear;

KERNEL(linear_forward, Linear) {
    Rows x = rows_at(p->x, p->inputs), y = rows_at(p->y, p->outputs);
    Rows weight = rows_at(p->weight, p->inputs), bias = rows_at(p->bias, 0);
    multiply(work, 1, &(Product){p->rows, p->outputs, p->inputs, x, weight, 1, bias, y});
}

KERNEL(linear_backward, Linear) {
    Rows x = rows_at(p->x, p->inputs), dy = rows_at(p->y, p->outputs);
    Rows weight = rows_at(p->weight, p->inputs), dx = rows_at(p->d_x, p->inputs);
    Gradient gradient = {p->outputs, p->inputs, p->rows, dy, x, p->d_weight, p->bias};
    weight_gradients(work, 1, &gradient);
    if (!p->d_x) return;
    multiply(work, 1, &(Product){p->rows, p->inputs, p->outputs, dy, weight, 0, ZEROS, dx});
}
