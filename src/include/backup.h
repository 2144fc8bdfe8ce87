/* One step of soft value iteration, on blocks of slices that stay in the first-level cache.
 *
 * The exponential and the logarithm are branch-free polynomials, good to an ulp or two, so that
 * the compiler vectorises them; libm's are calls, and cost more than the rest of the step.
 */
#ifndef IRLID_BACKUP_H
#define IRLID_BACKUP_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "simd.h"

#if defined(__GNUC__)
/* A loop over the lanes becomes vector instructions only if it is not unrolled first. */
#define EACH_LANE _Pragma("GCC unroll 1") for (int lane = 0; lane < LANES; lane++)
#else
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
#endif

enum { LANES = 8, BLOCK_SLICES = 16, BLOCK_STATES = BLOCK_SLICES * LANES, BLOCK_ROWS = 64 };
enum { AHEAD = 16 }; /* rows between a prefetch and its use */

/* Where the lanes of a term lead: to `target`, to it and the next states, or to a row of a table. */
enum { ONE_TARGET, RUN_OF_TARGETS, LISTED_TARGETS };

typedef struct {
    int32_t kind, target, chance;
} term_t;

/* The layout that the kernel `slices` describes, with a reward in it. */
typedef struct {
    const int64_t *pair_start;
    const int32_t *state;
    const int64_t *row_start, *term_start;
    const term_t *terms;
    const int32_t *targets;
    const double *chances, *reward;
    double discount, temperature;
    int64_t prefetched; /* the rows of `targets` whose values are fetched ahead */
} problem_t;

SIMD_INLINE uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

SIMD_INLINE double double_of(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

#define LN2_HIGH 0x1.62e42fefa3800p-1 /* its product with an exponent is exact */
#define LN2_LOW 0x1.ef35793c76730p-45
#define ROUNDER 0x1.8p52 /* adding it leaves the nearest integer in the low bits */

/* exp(x) for x <= 0, and 0 below -708, where it is about to leave the normal doubles. */
SIMD_INLINE double exp_of_negative(double x) {
    double rounded = x * 0x1.71547652b82fep0 + ROUNDER, k = rounded - ROUNDER;
    double r = x - k * LN2_HIGH - k * LN2_LOW, r2 = r * r;
    /* Taylor's series, economised by Chebyshev's polynomials, as two chains that can overlap. */
    double even = 0x1.289184013c6bbp-22, odd = 0x1.af4de76a90952p-26;
    even = even * r2 + 0x1.a019b90e3c799p-16, odd = odd * r2 + 0x1.71de023288d0bp-19;
    even = even * r2 + 0x1.6c16c1788b9a4p-10, odd = odd * r2 + 0x1.a01a01abe7b65p-13;
    even = even * r2 + 0x1.5555555553d63p-5, odd = odd * r2 + 0x1.11111111100dcp-7;
    even = even * r2 + 0x1.0000000000001p-1, odd = odd * r2 + 0x1.5555555555557p-3;
    double mantissa = 1 + (r + r2 * (even + r * odd));
    uint64_t in_range = ((bits_of(708.0) - (bits_of(x) & INT64_MAX)) >> 63) - 1;
    return double_of((bits_of(mantissa) + (bits_of(rounded) << 52)) & in_range);
}

/* log(x) for x >= 1: x = 2^k m with m within a factor sqrt(2) of 1, and log(m) = 2 atanh(z). */
SIMD_INLINE double log_of_sum(double x) {
    uint64_t exponent = (bits_of(x) - bits_of(0x1.6a09e667f3bcdp-1)) >> 52;
    double m = double_of(bits_of(x) - (exponent << 52));
    double k = double_of(bits_of(ROUNDER) + exponent) - ROUNDER;
    double z = (m - 1) / (m + 1), z2 = z * z, z4 = z2 * z2;
    double even = 2.0 / 19, odd = 2.0 / 21;
    even = even * z4 + 2.0 / 15, odd = odd * z4 + 2.0 / 17;
    even = even * z4 + 2.0 / 11, odd = odd * z4 + 2.0 / 13;
    even = even * z4 + 2.0 / 7, odd = odd * z4 + 2.0 / 9;
    even = even * z4 + 2.0 / 3, odd = odd * z4 + 2.0 / 5;
    return k * LN2_HIGH + (2 * z + (z * z2 * (even + z2 * odd) + k * LN2_LOW));
}

/* Half of the lanes. Compilers keep an array that several branches add to in memory. */
#if defined(__GNUC__)
typedef double half_t __attribute__((vector_size(32), aligned(8), may_alias));
#define add_product(sum, chance, ...) (sum += *(const half_t *)(chance) * (half_t){__VA_ARGS__})
#else
typedef struct { double lane[4]; } half_t;
#define add_product(sum, chance, ...) \
    for (int i = 0; i < 4; i++) sum.lane[i] += (chance)[i] * (double[]){__VA_ARGS__}[i]
#endif
#define ADD_TERM(value)                                                  \
    add_product(low, chance, value(0), value(1), value(2), value(3));    \
    add_product(high, chance + 4, value(4), value(5), value(6), value(7))
#define LISTED(lane) later[targets[at * LANES + lane]]
#define RUN(lane) (later + at)[lane]
#define ONE(lane) later[at]

/* The expected later values in `count` rows. */
SIMD_INLINE void expect(const problem_t *problem, const double *__restrict later, int64_t first,
                        int64_t count, double *__restrict q) {
    const int64_t *start = problem->term_start + first;
    const term_t *terms = problem->terms, *term = terms + start[0];
    const int32_t *targets = problem->targets;
    const double *chances = problem->chances;
    for (int64_t row = 0; row < count; row++, q += LANES) {
        half_t low = {0}, high = {0};
        prefetch_for_reading(problem->reward + (first + row + AHEAD) * LANES);
        prefetch_for_reading(term + 4 * AHEAD);
        for (const term_t *end = terms + start[row + 1]; term < end; term++) {
            const double *chance = chances + (int64_t)term->chance * LANES;
            int64_t at = term->target;
            if (term->kind == LISTED_TARGETS) {
                prefetch_for_reading(chance + AHEAD * LANES);
                prefetch_for_reading(targets + (at + 3 * AHEAD) * LANES);
                if (at + AHEAD < problem->prefetched)
                    for (int lane = 0; lane < LANES; lane++)
                        prefetch_for_reading(later + targets[(at + AHEAD) * LANES + lane]);
                ADD_TERM(LISTED);
            } else if (term->kind == RUN_OF_TARGETS) {
                ADD_TERM(RUN);
            } else {
                ADD_TERM(ONE);
            }
        }
        *(half_t *)q = low, *(half_t *)(q + 4) = high;
    }
}
#undef ADD_TERM
#undef LISTED
#undef RUN
#undef ONE

SIMD_INLINE int are_consecutive(const int32_t *state) {
    int32_t differs = 0;
    EACH_LANE differs |= state[lane] - state[0] - lane;
    return !differs;
}

/* A constant `rows` lets the compiler transpose in registers. */
SIMD_INLINE void interleave(const double *__restrict from, double *__restrict to, const int rows) {
    EACH_LANE for (int a = 0; a < rows; a++) to[lane * rows + a] = from[a * LANES + lane];
}

/* Copy a slice's rows to its states' pairs. */
SIMD_INLINE void write_policy(const int64_t *pair_start, const int32_t *state, int64_t rows,
                              const double *__restrict from, double *__restrict policy) {
    const int64_t *start = pair_start + state[0];
    if (rows <= 4 && are_consecutive(state) && start[LANES] - start[0] == rows * LANES) {
        switch (rows) {
            case 2: interleave(from, policy + start[0], 2); return;
            case 3: interleave(from, policy + start[0], 3); return;
            case 4: interleave(from, policy + start[0], 4); return;
        }
    }
    double *to[LANES];
    int64_t fewest = rows;
    for (int lane = 0; lane < LANES; lane++) {
        start = pair_start + state[lane];
        to[lane] = policy + start[0];
        fewest = start[1] - start[0] < fewest ? start[1] - start[0] : fewest;
    }
    for (int64_t a = 0; a < fewest; a++)
        for (int lane = 0; lane < LANES; lane++) to[lane][a] = from[a * LANES + lane];
    for (int lane = 0; lane < LANES && fewest < rows; lane++) {
        start = pair_start + state[lane];
        for (int64_t a = fewest; a < start[1] - start[0]; a++) to[lane][a] = from[a * LANES + lane];
    }
}

/* Back up one block of slices, from `first` to at most `end`, and return the slice after it.
 * `q` and `weight` have room for BLOCK_ROWS rows, or for those of any one slice. */
SIMD_INLINE int64_t back_up(const problem_t *problem, int64_t first, int64_t end,
                            const double *__restrict later, double *value, double *policy,
                            int as_log, double *__restrict q, double *__restrict weight) {
    const int64_t *start = problem->row_start + first;
    const int32_t *state = problem->state + first * LANES;
    int64_t count = end - first < BLOCK_SLICES ? end - first : BLOCK_SLICES;
    while (count > 1 && start[count] - start[0] > BLOCK_ROWS) count /= 2;
    int64_t rows = start[count] - start[0];
    double best[BLOCK_STATES], sum[BLOCK_STATES], log_sum[BLOCK_STATES], soft[BLOCK_STATES];
    double temperature = problem->temperature, coldness = 1 / temperature;
    const double *reward = problem->reward + start[0] * LANES, discount = problem->discount;
#define EACH_SLICE for (int64_t s = 0; s < count; s++)
#define EACH_ROW \
    for (int64_t i = (start[s] - start[0]) * LANES; i < (start[s + 1] - start[0]) * LANES; i += LANES)

    /* The policy is written last, so its cache lines can arrive during the arithmetic. */
    const double *first_pair = policy ? policy + problem->pair_start[state[0]] : q;
    expect(problem, later, start[0], rows, q);
    EACH_SLICE {
        double top[LANES];
        EACH_LANE top[lane] = -INFINITY;
        EACH_ROW EACH_LANE {
            double own = q[i + lane] = reward[i + lane] + discount * q[i + lane];
            top[lane] = own > top[lane] ? own : top[lane];
        }
        EACH_LANE best[s * LANES + lane] = top[lane];
    }
    EACH_SLICE {
        double total[LANES];
        EACH_LANE total[lane] = 0;
        EACH_ROW {
            prefetch_for_writing(first_pair + i);
            EACH_LANE {
                double gap = q[i + lane] - best[s * LANES + lane];
                total[lane] += weight[i + lane] = exp_of_negative(gap * coldness);
            }
        }
        EACH_LANE sum[s * LANES + lane] = total[lane];
    }
    for (int64_t i = 0; i < count * LANES; i++) {
        log_sum[i] = log_of_sum(sum[i]);
        soft[i] = best[i] + temperature * log_sum[i];
    }
    for (int64_t i = 0; i < count * LANES; i += LANES) {
        if (are_consecutive(state + i)) memcpy(value + state[i], soft + i, 8 * LANES);
        else for (int lane = 0; lane < LANES; lane++) value[state[i + lane]] = soft[i + lane];
    }
    if (!policy) return first + count;
    EACH_SLICE {
        double share[LANES];
        if (as_log) {
            EACH_ROW EACH_LANE {
                int64_t x = s * LANES + lane;
                weight[i + lane] = (q[i + lane] - best[x]) * coldness - log_sum[x];
            }
        } else {
            EACH_LANE share[lane] = 1 / sum[s * LANES + lane];
            EACH_ROW EACH_LANE weight[i + lane] *= share[lane];
        }
    }
    EACH_SLICE {
        const double *from = weight + (start[s] - start[0]) * LANES;
        write_policy(problem->pair_start, state + s * LANES, start[s + 1] - start[s], from, policy);
    }
#undef EACH_SLICE
#undef EACH_ROW
    return first + count;
}

SIMD_COPIES(int64_t, back_up,
            (const problem_t *problem, int64_t first, int64_t end, const double *later, double *value,
             double *policy, int as_log, double *q, double *weight),
            return back_up(problem, first, end, later, value, policy, as_log, q, weight))

#endif
