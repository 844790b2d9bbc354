/* Whole matrix products and sums of rows, on every thread. See matrices.py. */
#include "product.h"
#include "threads.h"

#define WIDE 128 /* a task's columns */
#define DEEP 256 /* with WIDE, as much of a right-hand side as stays in the second cache */

typedef struct {
    Team team;
    i64 m, n, k, transposed;
    Rows a, b, start, c;
} Product;

/* Each task packs b again, so the rows are cut only as finely as the threads need. */
static i64 rows_in_task(const Product *p) {
    i64 cuts = p->team.threads > 1 ? pieces(2 * p->team.threads, pieces(p->n, WIDE)) : 1;
    return BLOCK / 2 * (p->m / cuts / (BLOCK / 2) + 1);
}

static void multiply_part(const void *problem, i64 task, float *scratch) {
    const Product *p = problem;
    i64 across = pieces(p->n, WIDE), top = task / across * rows_in_task(p);
    i64 left = task % across * WIDE, m = least(rows_in_task(p), p->m - top);
    i64 n = least(WIDE, p->n - left);
    Rows c = corner(p->c, top, left), start = corner(p->start, top, left);
    for (i64 done = 0; done < p->k; done += DEEP, start = c) {
        i64 k = least(DEEP, p->k - done);
        Panels b = p->transposed ? pack_transposed(k, n, corner(p->b, left, done), scratch)
                                 : pack(k, n, corner(p->b, done, left), scratch);
        product(m, n, k, corner(p->a, top, done), 1, b, start, c);
    }
}

/* c = start + a b, where b is [k, n] or, transposed, [n, k]. */
i64 multiply(const Product *p) {
    i64 tasks = pieces(p->m, rows_in_task(p)) * pieces(p->n, WIDE);
    return share(p->team, multiply_part, p, tasks, DEEP * WIDE);
}

typedef struct {
    Team team;
    i64 m, n, k;
    Rows a, b, c;
    float *totals;
} Outer;

typedef struct {
    Outer of;
    i64 parts;
    float *partial; /* the c and the totals of each part after the first */
} OuterInParts;

#define STEP 96            /* rows of a and b taken at once */
#define PADDED (WIDE + 16) /* rows a power of two apart would evict each other */

static Rows part_of_c(const OuterInParts *q, i64 part) {
    return part ? rows_at(q->partial + (part - 1) * q->of.m * (q->of.n + 1), q->of.n) : q->of.c;
}

static float *part_of_totals(const OuterInParts *q, i64 part) {
    return part ? row(part_of_c(q, part), q->of.m) : q->of.totals;
}

static void outer_part(const void *problem, i64 task, float *scratch) {
    const OuterInParts *q = problem;
    const Outer *p = &q->of;
    i64 across = pieces(p->n, WIDE), down = pieces(p->m, WIDE), part = task / across / down;
    i64 top = task / across % down * WIDE, left = task % across * WIDE;
    i64 m = least(WIDE, p->m - top), n = least(WIDE, p->n - left);
    i64 done = p->k * part / q->parts, end = p->k * (part + 1) / q->parts;
    Rows a = rows_at(scratch, PADDED), c = corner(part_of_c(q, part), top, left), start = ZEROS;
    float *totals = p->totals && !left ? part_of_totals(q, part) + top : NULL;
    if (totals) memset(totals, 0, m * sizeof(float));
    do { /* once even without rows, to write the zeros */
        i64 k = least(STEP, end - done);
        copy_rows(k, m, corner(p->a, done, top), a);
        for (i64 i = 0; totals && i < k; i++) add_scaled(totals, 1, row(a, i), m);
        Panels b = pack(k, n, corner(p->b, done, left), scratch + STEP * PADDED);
        product(m, n, k, rows_at(a.data, 1), PADDED, b, start, c);
        start = c;
    } while ((done += STEP) < end);
}

static void add_parts(const void *problem, i64 task, float *scratch) {
    const OuterInParts *q = problem;
    const Outer *p = &q->of;
    for (i64 part = 1, top = 16 * task; part < q->parts; part++) {
        for (i64 i = top; i < top + 16; i++)
            add_scaled(row(p->c, i), 1, row(part_of_c(q, part), i), p->n);
        if (p->totals) add_scaled(p->totals + top, 1, part_of_totals(q, part) + top, 16);
    }
}

/* c[m, n] = a[k, m]' b[k, n] and, if given, totals[m] = the sum of a's rows. */
i64 outer(const Outer *p) {
    i64 blocks = pieces(p->m, WIDE) * pieces(p->n, WIDE);
    OuterInParts q = {*p, least(p->k / (2 * STEP) + 1, pieces(16, blocks)), NULL};
    if (!(q.partial = allocate((q.parts - 1) * p->m * (p->n + 1)))) return OUT_OF_MEMORY;
    i64 status = share(p->team, outer_part, &q, q.parts * blocks, STEP * (PADDED + WIDE));
    if (!status && q.parts > 1) status = share(p->team, add_parts, &q, p->m / 16, 0);
    free(q.partial);
    return status;
}

typedef struct {
    Team team;
    i64 count, groups, width;
    Rows from;
    const i64 *group; /* [count] */
    float *sums;      /* [groups, width] */
} Sums;

/* A task owns every so many groups, since the early ones have the most rows. */
static void sum_part(const void *problem, i64 task, float *scratch) {
    const Sums *p = problem;
    uint32_t tasks = p->team.threads;
    for (i64 first = 16 * task; first < p->groups; first += 16 * tasks)
        memset(p->sums + first * p->width, 0, least(16, p->groups - first) * p->width * 4);
    for (i64 i = 0; i < p->count; i++)
        if ((uint32_t)(p->group[i] / 16) % tasks == task)
            add_scaled(p->sums + p->group[i] * p->width, 1, row(p->from, i), p->width);
}

i64 sum_rows(const Sums *p) { return share(p->team, sum_part, p, p->team.threads, 0); }
