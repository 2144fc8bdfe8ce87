/* The update of one panel of a sparse LU by the pivots of another.
 *
 * For a < height and a <= i < width, entry (where[a], where[i]) of the target loses the sum over
 * j < depth of left[j][a] inverse[j] right[j][i]. Tiles of sums stay in registers and go straight
 * to their places, where BLAS would need a pass to pack them and one to scatter them.
 *
 * A tile may also write left of the target's diagonal, which nothing reads, and may read up to
 * OVERRUN numbers past the end of `right`.
 */
#ifndef IRLID_PANEL_UPDATE_H
#define IRLID_PANEL_UPDATE_H

#include <stdint.h>

#include "simd.h"

enum { TILE_ROWS = 4, OVERRUN = 8 };

typedef struct {
    const double *left, *inverse, *right;
    int64_t stride, depth, height, width;
    double *target;
    int64_t target_stride;
    const int32_t *where; /* ascending */
    double *factors;      /* room for depth x height numbers */
} update_t;

#if defined(__GNUC__)
typedef double four_t __attribute__((vector_size(32), aligned(8), may_alias));
typedef double eight_t __attribute__((vector_size(64), aligned(8), may_alias));
#define UNROLLED _Pragma("GCC unroll 4")
#else
typedef double four_t, eight_t;
#define UNROLLED
#endif

/* `name` works on vectors of `type`, of which `most` make a row of a tile. */
#define PANEL_UPDATE(name, type, most)                                                            \
    SIMD_INLINE void name##_tile(const update_t *u, int64_t a, int64_t i, const int rows,         \
                                 const int count) {                                               \
        enum { length = sizeof(type) / 8 };                                                       \
        type sum[TILE_ROWS][most];                                                                \
        const double *factor = u->factors + a * u->depth, *right = u->right + i;                  \
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int c = 0; c < count; c++)          \
            sum[r][c] = factor[r * u->depth] * ((const type *)right)[c];                          \
        for (int64_t j = 1; j < u->depth; j++) {                                                  \
            right += u->stride;                                                                   \
            UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int c = 0; c < count; c++)      \
                sum[r][c] += factor[r * u->depth + j] * ((const type *)right)[c];                 \
        }                                                                                         \
        double *row[TILE_ROWS];                                                                   \
        UNROLLED for (int r = 0; r < rows; r++)                                                   \
            row[r] = u->target + u->where[a + r] * u->target_stride;                              \
        UNROLLED for (int c = 0; c < count; c++) {                                                \
            const int32_t *where = u->where + i + c * length;                                     \
            int64_t left = u->width - i - c * length;                                             \
            if (left >= length && where[length - 1] - where[0] == length - 1) {                   \
                int32_t at = where[0];                                                            \
                UNROLLED for (int r = 0; r < rows; r++) *(type *)(row[r] + at) -= sum[r][c];      \
                continue;                                                                         \
            }                                                                                     \
            double lanes[TILE_ROWS][length];                                                      \
            UNROLLED for (int r = 0; r < rows; r++) *(type *)lanes[r] = sum[r][c];                \
            for (int64_t lane = 0; lane < (left < length ? left : length); lane++)                \
                UNROLLED for (int r = 0; r < rows; r++) row[r][where[lane]] -= lanes[r][lane];    \
        }                                                                                         \
    }                                                                                             \
    SIMD_INLINE int64_t name##_columns(const update_t *u, int64_t i, const int count) {           \
        int64_t end = i + count * (int64_t)sizeof(type) / 8, a = 0;                               \
        for (; a + TILE_ROWS <= u->height && a < end; a += TILE_ROWS)                             \
            name##_tile(u, a, i, TILE_ROWS, count);                                               \
        for (; a + 2 <= u->height && a < end; a += 2) name##_tile(u, a, i, 2, count);             \
        if (a < u->height && a < end) name##_tile(u, a, i, 1, count);                             \
        return end;                                                                               \
    }                                                                                             \
    SIMD_INLINE void name##_loop(update_t u) {                                                    \
        for (int64_t a = 0; a < u.height; a++)                                                    \
            for (int64_t j = 0; j < u.depth; j++)                                                 \
                u.factors[a * u.depth + j] = u.left[j * u.stride + a] * u.inverse[j];             \
        int64_t i = 0, length = sizeof(type) / 8;                                                 \
        while (i + (most - 1) * length < u.width) i = name##_columns(&u, i, most);                \
        if (i + length < u.width) i = name##_columns(&u, i, 2);                                   \
        if (i < u.width) name##_columns(&u, i, 1);                                                \
    }                                                                                             \
    SIMD_COPIES(void, name, (const update_t *u), name##_loop(*u))

PANEL_UPDATE(narrow_update, four_t, 3)
PANEL_UPDATE(wide_update, eight_t, 4)

static inline narrow_update_t panel_update_at(int level) {
    int is_wide = level >= SIMD_AVX512 && simd_supported() >= SIMD_AVX512;
    return is_wide ? wide_update_at(level) : narrow_update_at(level);
}

#endif
