/* One step of the advantage map under a policy, and one step of its adjoint.
 *
 * Arrays over states or pairs hold `width` columns in each row. The width is a constant in each
 * copy of the loops, so that a row stays in registers. Both steps only gather, and write to the
 * rows of their own states, so threads can share a step.
 */
#ifndef IRLID_ADVANTAGE_H
#define IRLID_ADVANTAGE_H

#include <stdint.h>

#include "simd.h"

enum { GRAM_ROWS = 48, EDGES_AHEAD = 32 };

typedef struct {
    const int64_t *pair_start;
    /* Going backward, each pair's edges and their targets; going forward, the edges into each state
     * and their pairs. `probability` is NULL if all are 1, and so is `edge_start` going backward. */
    const int64_t *edge_start;
    const int32_t *far_end;
    const double *probability;
    const uint32_t *earliest; /* a state is skipped at the times before this one */
    const double *policy;
    /* Some pairs of this step are listed: `pair + first_key` is among the ascending `keys`. */
    const int64_t *keys;
    int64_t first_key, n_keys, n_edges;
    double discount;
    uint32_t time;
    int width;
} step_t;

typedef struct {
    const double *changes;
    const double *later;  /* dV one step later */
    const double *weight; /* of each state; NULL for none */
    double *now;          /* dV */
    double *advantages;   /* J, times weight and policy if there is a weight; or NULL */
    double *listed;       /* J, with a row for each key */
    double *gram;         /* gains the lower triangle of the weighted sum of J's squares; or NULL */
    double *rows, *weighted; /* room for GRAM_ROWS rows and those of any one state */
} backward_t;

typedef struct {
    const double *source;  /* over the pairs, or NULL for zeros */
    const double *listed;  /* more sources, with a row for each key */
    const double *inflow;  /* into each state; NULL if it comes from `earlier` */
    const double *earlier; /* the flow through each pair one step earlier */
    double *flow;          /* through each pair */
    double *total;         /* gains that flow, unless NULL */
    double *weight;        /* gains each state's sources less its inflow, unless NULL */
} forward_t;

#if defined(__GNUC__)
/* Left to themselves, compilers keep half of a row in single numbers. */
typedef double vector_t __attribute__((vector_size(32), aligned(8)));
#define EACH(k, count) _Pragma("GCC unroll 8") for (int k = 0; k < (count); k++)
/* Ends the body of a short loop over rows, so that it is not vectorised across them. */
#define KEEP_LOOP __asm__("")
#else
typedef double vector_t;
#define EACH(k, count) for (int k = 0; k < (count); k++)
#define KEEP_LOOP ((void)0)
#endif

enum { VECTOR_LANES = sizeof(vector_t) / sizeof(double), LONGEST_ROW = 32 / VECTOR_LANES };

/* The place in `keys` of the first listed pair from this one on. */
SIMD_INLINE int64_t first_listed(const step_t *s, int64_t pair) {
    int64_t low = 0, high = s->n_keys;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (s->keys[middle] < s->first_key + pair) low = middle + 1;
        else high = middle;
    }
    return low;
}

SIMD_INLINE int64_t listed_pair(const step_t *s, int64_t place) {
    return place < s->n_keys ? s->keys[place] - s->first_key : INT64_MAX;
}

#define LANES double
#define NAMED(name) name##_numbers
#include "advantage_rows.h"
#define LANES vector_t
#define NAMED(name) name##_vectors
#include "advantage_rows.h"

#define WITH(loop, n) (step->probability ? loop(step, arrays, x, end, 1, n) \
                                         : loop(step, arrays, x, end, 0, n))
#define AT_WIDTH(direction)                                                \
    switch (step->width) {                                                 \
        case 1: WITH(direction##_numbers, 1); break;                       \
        case 4: WITH(direction##_vectors, 4 / VECTOR_LANES); break;        \
        case 8: WITH(direction##_vectors, 8 / VECTOR_LANES); break;        \
        case 12: WITH(direction##_vectors, 12 / VECTOR_LANES); break;      \
        case 16: WITH(direction##_vectors, 16 / VECTOR_LANES); break;      \
        default: WITH(direction##_vectors, LONGEST_ROW);                   \
    }

SIMD_COPIES(void, backward_copy,
            (const step_t *step, const backward_t *arrays, int64_t x, int64_t end),
            AT_WIDTH(backward))
SIMD_COPIES(void, forward_copy,
            (const step_t *step, const forward_t *arrays, int64_t x, int64_t end),
            AT_WIDTH(forward))

#endif
