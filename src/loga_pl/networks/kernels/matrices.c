#include "matrices.h"

#define WIDE 128 /* a task's columns */
#define DEEP 256 /* with WIDE, as much of a right-hand side as stays in the second cache */

static void multiply_part(const void *parts, i64 task, float *scratch) {
    const Product *p = (const Product *)parts + task;
    Rows start = p->start;
    for (i64 done = 0; done < p->k; done += DEEP, start = p->c) {
        i64 k = least(DEEP, p->k - done);
        Panels b = p->transposed ? pack_transposed(k, p->n, corner(p->b, 0, done), scratch)
                                 : pack(k, p->n, corner(p->b, done, 0), scratch);
        product(p->m, p->n, k, corner(p->a, 0, done), 1, b, start, p->c);
    }
}

void multiply(Work *work, i64 count, const Product *products) {
    i64 used = work->used, total = 1, most = 0, tasks = 0, threads = work->means.threads;
    for (const Product *p = products; p < products + count; p++) {
        total += p->m * p->n * p->k;
        most += pieces(p->m, BLOCK / 2) * pieces(p->n, WIDE);
    }
    Product *parts = BORROW(Product, most);
    for (const Product *p = products; p < products + count; p++) {
        /* Each task packs b again, so the rows are cut only as finely as the threads need. */
        i64 cuts = pieces(p->m * least(p->n, WIDE) * p->k * (3 * threads - 2), total);
        i64 rows = cuts ? pieces(p->m, cuts * BLOCK / 2) * BLOCK / 2 : 1;
        for (i64 top = 0; top < p->m; top += rows)
            for (i64 left = 0; left < p->n; left += WIDE)
                parts[tasks++] = (Product){
                    least(rows, p->m - top), least(WIDE, p->n - left), p->k, corner(p->a, top, 0),
                    p->transposed ? corner(p->b, left, 0) : corner(p->b, 0, left), p->transposed,
                    corner(p->start, top, left), corner(p->c, top, left)};
    }
    share(work, multiply_part, parts, tasks, DEEP * WIDE);
    work->used = used;
}

#define STEP 96            /* rows of d_out and in taken at once */
#define PADDED (WIDE + 16) /* rows a power of two apart would evict each other */
#define MOST_PARTS 4

/* A block of a gradient. Long sums are made in parts, each with a weight and a bias of its own. */
typedef struct {
    Gradient of;
    i64 step; /* between the rows of its weight */
    i64 later_parts;
} Patch;

static void sum_patch(const void *patches, i64 task, float *scratch) {
    const Patch *patch = (const Patch *)patches + task;
    const Gradient *p = &patch->of;
    Rows a = rows_at(scratch, PADDED), c = rows_at(p->weight, patch->step), start = ZEROS;
    if (p->bias) memset(p->bias, 0, p->m * sizeof(float));
    i64 done = 0;
    do { /* once even without rows, to write the zeros */
        i64 k = least(STEP, p->k - done);
        copy_rows(k, p->m, corner(p->d_out, done, 0), a);
        for (i64 i = 0; p->bias && i < k; i++) add_scaled(p->bias, 1, row(a, i), p->m);
        Panels b = pack(k, p->n, corner(p->in, done, 0), scratch + STEP * PADDED);
        product(p->m, p->n, k, rows_at(a.data, 1), PADDED, b, start, c);
        start = c;
    } while ((done += STEP) < p->k);
}

static void add_later_parts(const void *patches, i64 task, float *scratch) {
    const Patch *first = (const Patch *)patches + task;
    const Gradient *p = &first->of;
    for (const Patch *part = first + 1; part <= first + first->later_parts; part++) {
        for (i64 i = 0; i < p->m; i++)
            add_scaled(p->weight + i * first->step, 1, part->of.weight + i * part->step, p->n);
        if (p->bias) add_scaled(p->bias, 1, part->of.bias, p->m);
    }
}

void weight_gradients(Work *work, i64 count, const Gradient *gradients) {
    i64 used = work->used, blocks = 0, tasks = 0;
    for (const Gradient *p = gradients; p < gradients + count; p++)
        blocks += pieces(p->m, WIDE) * pieces(p->n, WIDE);
    Patch *patches = BORROW(Patch, blocks * MOST_PARTS);
    for (const Gradient *p = gradients; p < gradients + count; p++) {
        i64 parts = least(p->k / (4 * STEP) + 1, MOST_PARTS);
        for (i64 top = 0; top < p->m; top += WIDE)
            for (i64 left = 0; left < p->n; left += WIDE)
                for (i64 part = 0; part < parts; part++) {
                    i64 m = least(WIDE, p->m - top), n = least(WIDE, p->n - left);
                    i64 first = p->k * part / parts, k = p->k * (part + 1) / parts - first;
                    float *weight = part ? BORROW(float, m * n) : p->weight + top * p->n + left;
                    float *bias = !p->bias || left ? NULL : part ? BORROW(float, m) : p->bias + top;
                    Rows d_out = corner(p->d_out, first, top), in = corner(p->in, first, left);
                    patches[tasks++] = (Patch){
                        {m, n, k, d_out, in, weight, bias}, part ? n : p->n, part ? 0 : parts - 1};
                }
    }
    share(work, sum_patch, patches, tasks, STEP * (PADDED + WIDE));
    if (tasks > blocks) share(work, add_later_parts, patches, tasks, 0);
    work->used = used;
}

typedef struct {
    i64 count;
    Rows from;
    const i64 *group;
    i64 groups, width;
    Rows sums;
    uint32_t tasks;
} Sums;

#define TURN 16 /* tasks own this many groups in turn, since the early ones have the most rows */

static void sum_own_groups(const void *problem, i64 task, float *scratch) {
    const Sums *p = problem;
    for (i64 first = TURN * task; first < p->groups; first += TURN * p->tasks)
        for (i64 i = first; i < least(first + TURN, p->groups); i++)
            memset(row(p->sums, i), 0, p->width * sizeof(float));
    for (i64 i = 0; i < p->count; i++)
        if ((uint32_t)(p->group[i] / TURN) % p->tasks == task)
            add_scaled(row(p->sums, p->group[i]), 1, row(p->from, i), p->width);
}

void sum_rows(Work *work, i64 count, Rows from, const i64 *group, i64 groups, i64 width,
              Rows sums) {
    Sums problem = {count, from, group, groups, width, sums, work->means.threads};
    share(work, sum_own_groups, &problem, problem.tasks, 0);
}
