/* Whole matrix products and sums of rows, on every thread. Several that do not depend on each
 * other are given together, so that the threads wait only once. */
#pragma once
#include "product.h"
#include "work.h"

/* c[m, n] = start + a[m, k] b, where b is [k, n] or, if transposed, [n, k]. */
typedef struct {
    i64 m, n, k;
    Rows a, b;
    int transposed;
    Rows start, c;
} Product;

void multiply(Work *work, i64 count, const Product *products);

/* A layer's gradients: weight[m, n] = d_out[k, m]' in[k, n] and, if wanted, bias[m] = the sum of
 * d_out's rows. */
typedef struct {
    i64 m, n, k;
    Rows d_out, in;
    float *weight, *bias;
} Gradient;

void weight_gradients(Work *work, i64 count, const Gradient *gradients);

/* sums[groups, width] = the sum of the rows in each group. Row i of `from` is in group[i]. */
void sum_rows(Work *work, i64 count, Rows from, const i64 *group, i64 groups, i64 width, Rows sums);
