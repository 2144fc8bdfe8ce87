/* Sums over the links of a network, for several destinations at once. See path_sums.pyx.
 *
 * Every array over states has a row of `width` numbers for each, one for each destination. The
 * loops over a row are innermost, so the compiler turns them into vector instructions.
 */
#ifndef IRLID_PATH_SUMS_H
#define IRLID_PATH_SUMS_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#include "simd.h"

#define MOST_WIDTH 32
#define MOST_CHANGES 32

typedef struct {
    const int64_t *start;
    const int32_t *target;
    const double *weight;  /* for each link */
    const double *z;
    const double *visits;  /* the expected visits over z */
    const double *changes; /* links x k */
    const double *slopes;  /* k x states x width: the change of each value */
    double *by_link, *by_state, *products;
    double discount;
    ptrdiff_t n, width, k;
} Sums;

#define ROW for (ptrdiff_t i = 0; i < width; i++)
/* Unrolled first, GCC would leave such a loop scalar. */
#define WHOLE_ROW _Pragma("GCC unroll 1") ROW

SIMD_INLINE double total(const double *row, ptrdiff_t width) {
    double part[4] = {0, 0, 0, 0};
    ptrdiff_t i = 0;
    for (; i + 4 <= width; i += 4)
        for (int j = 0; j < 4; j++) part[j] += row[i + j];
    for (; i < width; i++) part[0] += row[i];
    return (part[0] + part[1]) + (part[2] + part[3]);
}

/* The change of the log probability of link e, from x to y, under change j. */
SIMD_INLINE void advantage(const Sums *s, ptrdiff_t width, ptrdiff_t j, int64_t e, ptrdiff_t x,
                           ptrdiff_t y, double *__restrict out) {
    const double *slopes = s->slopes + j * s->n * width;
    const double change = s->changes[e * s->k + j], discount = s->discount;
    ROW out[i] = change + (discount * slopes[y * width + i] - slopes[x * width + i]);
}

/* The nodes of a network are often numbered with no regard to where they lie. */
SIMD_INLINE void fetch_head(const Sums *s, const double *rows, ptrdiff_t width, int64_t e) {
    if (width > 16 || e + 16 >= s->start[s->n]) return;
    const double *row = rows + s->target[e + 16] * width;
    prefetch_for_reading(row);
    if (width > 2) prefetch_for_reading(row + width - 1);
}

SIMD_INLINE void look_ahead_state(const Sums *s, ptrdiff_t width, ptrdiff_t x) {
    for (ptrdiff_t j = 0; j < s->k; j++) {
        double sum[MOST_WIDTH];
        ROW sum[i] = 0;
        for (int64_t e = s->start[x]; e < s->start[x + 1]; e++) {
            const double *z = s->z + s->target[e] * width;
            const double factor = s->weight[e] * s->changes[e * s->k + j];
            if (!j) fetch_head(s, s->z, width, e);
            if (factor != 0) ROW sum[i] += factor * z[i];
        }
        ROW s->by_state[(j * s->n + x) * width + i] = sum[i];
    }
}

SIMD_INLINE void flows_state(const Sums *s, ptrdiff_t width, ptrdiff_t x) {
    double flow[MOST_WIDTH], rises[MOST_CHANGES * MOST_WIDTH];
    for (int64_t e = s->start[x]; e < s->start[x + 1]; e++) {
        const ptrdiff_t y = s->target[e];
        const double weight = s->weight[e];
        double *__restrict product = s->products;
        fetch_head(s, s->z, width, e);
        for (ptrdiff_t j = 0; j < s->k; j++) fetch_head(s, s->slopes + j * s->n * width, width, e);
        if (weight == 0) continue;
        ROW flow[i] = s->visits[x * width + i] * (weight * s->z[y * width + i]);
        s->by_link[e] += total(flow, width);
        for (ptrdiff_t j = 0; j < s->k; j++) {
            double weighted[MOST_WIDTH];
            advantage(s, width, j, e, x, y, rises + j * width);
            ROW weighted[i] = flow[i] * rises[j * width + i];
            for (ptrdiff_t other = 0; other <= j; other++, product += width)
                ROW product[i] += weighted[i] * rises[other * width + i];
        }
    }
}

SIMD_INLINE void shifts_state(const Sums *s, ptrdiff_t width, ptrdiff_t x) {
    double shift[MOST_WIDTH];
    for (int64_t e = s->start[x]; e < s->start[x + 1]; e++) {
        const ptrdiff_t y = s->target[e];
        const double weight = s->weight[e], discount = s->discount;
        if (weight == 0) continue;
        advantage(s, width, 0, e, x, y, shift);
        ROW shift[i] *= s->visits[x * width + i] * weight;
        ROW s->by_state[y * width + i] += discount * shift[i];
        ROW shift[i] *= s->z[y * width + i];
        s->by_link[e] += total(shift, width);
    }
}

enum { LOOK_AHEAD, FLOWS, SHIFTS };

SIMD_INLINE void sum_states(const Sums *s, ptrdiff_t width, int job, ptrdiff_t x, ptrdiff_t end) {
    for (; x < end; x++) {
        if (job == LOOK_AHEAD) look_ahead_state(s, width, x);
        else if (job == FLOWS) flows_state(s, width, x);
        else shifts_state(s, width, x);
    }
}

/* With a usual width as a constant, a row stays in registers. */
SIMD_COPIES(void, sums, (const Sums *s, int job, ptrdiff_t x, ptrdiff_t end),
            if (s->width == MOST_WIDTH) sum_states(s, MOST_WIDTH, job, x, end);
            else if (s->width == 1) sum_states(s, 1, job, x, end);
            else if (s->width == 2) sum_states(s, 2, job, x, end);
            else if (s->width == 3) sum_states(s, 3, job, x, end);
            else if (s->width == 4) sum_states(s, 4, job, x, end);
            else sum_states(s, s->width, job, x, end))

/* Gauss-Seidel for x = rhs + M x. Row `state` of M has `weight` in the columns `other`. */
typedef struct {
    const int64_t *start;
    const int32_t *other;
    const double *weight, *rhs;
    double *x;
    ptrdiff_t n, width;
} Sweep;

#define SETTLED 1e-11
#define SMALLEST 1e-305

/* Update `width` entries of a state from `column` on. Returns whether they and all before had
 * settled: each changed by a negligible share of its terms. */
SIMD_INLINE int relax(const Sweep *s, ptrdiff_t width, ptrdiff_t column, ptrdiff_t state,
                      int is_settled) {
    const double *rhs = s->rhs + state * s->width + column, *x = s->x + column;
    double sum[MOST_WIDTH], *own = s->x + state * s->width + column;
    const int64_t first = s->start[state], last = s->start[state + 1];
    ROW sum[i] = rhs[i];
    for (int64_t e = first; e < last; e++) {
        const double *row = x + s->other[e] * s->width, weight = s->weight[e];
        WHOLE_ROW sum[i] += weight * row[i];
    }
    if (is_settled) {
        int64_t moved = 0;
        WHOLE_ROW moved |= !(fabs(sum[i] - own[i]) <= SETTLED * fabs(sum[i]) + SMALLEST);
        if (moved) { /* unless the terms cancel */
            double terms[MOST_WIDTH];
            ROW terms[i] = fabs(rhs[i]);
            for (int64_t e = first; e < last; e++)
                ROW terms[i] += s->weight[e] * fabs(x[s->other[e] * s->width + i]);
            ROW is_settled &= fabs(sum[i] - own[i]) <= SETTLED * terms[i] + SMALLEST;
        }
    }
    ROW own[i] = sum[i];
    return is_settled;
}

/* A row is cut into pieces of constant widths, whose sums stay in registers. */
SIMD_INLINE int relax_states(const Sweep *given, ptrdiff_t state, ptrdiff_t end, int is_settled) {
    const Sweep copy = *given, *s = &copy;
    const ptrdiff_t step = state < end ? 1 : -1, width = s->width;
    for (; state != end; state += step) {
        const ptrdiff_t ahead = state + 8 * step;
        if (width > 2 && ahead >= 0 && ahead < s->n)
            for (int64_t e = s->start[ahead]; e < s->start[ahead + 1]; e++) {
                prefetch_for_reading(s->x + s->other[e] * width);
                prefetch_for_reading(s->x + s->other[e] * width + width - 1);
            }
        ptrdiff_t i = 0;
        for (; i + 16 <= width; i += 16) is_settled = relax(s, 16, i, state, is_settled);
        if (width & 8) is_settled = relax(s, 8, i, state, is_settled), i += 8;
        if (width & 4) is_settled = relax(s, 4, i, state, is_settled), i += 4;
        if (width & 2) is_settled = relax(s, 2, i, state, is_settled), i += 2;
        if (width & 1) is_settled = relax(s, 1, i, state, is_settled);
    }
    return is_settled;
}

SIMD_COPIES(int, sweep_states, (const Sweep *s, ptrdiff_t state, ptrdiff_t end, int is_settled),
            return relax_states(s, state, end, is_settled))

#undef SETTLED
#undef SMALLEST
#undef WHOLE_ROW
#undef ROW
#endif
