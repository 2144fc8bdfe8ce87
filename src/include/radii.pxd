# Arithmetic on floats that each carry a radius, which covers the input's error and all rounding.
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs


cdef inline void subtract_row(
    double* row, double* row_radius, const double* other, const double* other_radius, int width,
    double top, double top_radius, double pivot, double pivot_radius,
) noexcept nogil:
    """Subtract top / pivot times the other row. The pivot must exceed its radius."""
    cdef double factor = top / pivot
    cdef double blur = (top_radius + fabs(factor) * pivot_radius) / (fabs(pivot) - pivot_radius)
    cdef int j
    blur += 4 * DBL_EPSILON * fabs(factor)
    for j in range(width):
        row[j] -= factor * other[j]
        row_radius[j] += (
            (fabs(factor) + blur) * other_radius[j] + blur * fabs(other[j])
            + 2 * DBL_EPSILON * fabs(row[j])
        )


cdef inline int sure_rank(
    double* entries, double* radius, int height, int width, double* least_pivot
) noexcept nogil:
    """A lower bound on the rank of every matrix within the radii, by Gaussian elimination in place.

    A pivot counts only if it is twice its radius.
    """
    cdef int rank = 0, best, top, row, i, j
    while rank < min(height, width):
        best = 0
        for i in range(1, height * width):
            if fabs(entries[i]) - 2 * radius[i] > fabs(entries[best]) - 2 * radius[best]:
                best = i
        if not fabs(entries[best]) > 2 * radius[best]:
            break
        least_pivot[0] = min(least_pivot[0], fabs(entries[best]))
        j, top = best % width, best - best % width
        for i in range(height):
            row = i * width
            if row != top and (entries[row + j] or radius[row + j]):
                subtract_row(
                    entries + row, radius + row, entries + top, radius + top, width,
                    entries[row + j], radius[row + j], entries[best], radius[best],
                )
                entries[row + j] = radius[row + j] = 0
        for j in range(width):
            entries[top + j] = radius[top + j] = 0
        rank += 1
    return rank
