"""Conjugate gradients on (AᵀA + diag(shift)) x = b, for a few right-hand sides at once.

A step reads each row of A once, for both products and all sides. All that it needs of an unknown
lies in one cache line, so on a random graph four sides cost little more than one.
"""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from common cimport poll, position_t

cdef extern from "simd.h" nogil:
    void prefetch_for_writing(const void* address)

cdef enum:
    LANES = 4
    LINE = 2 * LANES  # floats in a cache line
    AHEAD = 32  # entries

SIDES = LANES


@cython.final
cdef class ConjugateGradients:
    """`gradient` starts as b, and is kept equal to the residual of `x`. Both have SIDES columns.

    A side is done once the squares of its residual, times `weight`, sum to at most its `goal`.
    """

    cdef const position_t[::1] start
    cdef const int32_t[::1] column
    cdef const double[::1] value, shift, weight, goal
    cdef double[:, ::1] point, residual
    cdef double[:, ::1] lines  # for each unknown, the direction p and then q = (AᵀA + shift) p
    cdef double previous[LANES]
    cdef readonly object x, gradient

    def __init__(self, matrix, shift, gradient, weight, goal):
        self.start, self.column, self.value = matrix[:3]
        self.shift, self.weight, self.goal = shift, weight, goal
        if gradient.shape != (matrix[3], LANES) or len(goal) != LANES:
            raise ValueError(f"there must be {LANES} right-hand sides of {matrix[3]} rows")
        self.residual = self.gradient = gradient
        self.point = self.x = np.zeros(gradient.shape)
        room = np.zeros(LINE * (len(gradient) + 1))
        first = -room.ctypes.data // 8 % LINE
        self.lines = room[first : first - LINE].reshape(-1, LINE)
        self.restart()

    def restart(self):
        """Forget the last direction, as a new preconditioner needs."""
        for k in range(LANES):
            self.previous[k] = 0

    def step(self, const double[:, ::1] guided):
        """Return True if all sides are done, and else move them.

        `guided` is the gradient times the preconditioner's inverse.
        """
        cdef Py_ssize_t n = self.residual.shape[0], i, k
        cdef double[:, ::1] x = self.point, r = self.residual, p = self.lines
        cdef double[LANES] gain, left, keep, take, slope, curvature, length
        cdef bint is_done = True
        with nogil:
            for k in range(LANES):
                gain[k] = left[k] = slope[k] = curvature[k] = 0
            for i in range(n):
                for k in range(LANES):
                    gain[k] += r[i, k] * guided[i, k]
                    left[k] += r[i, k] * r[i, k] * self.weight[i]
            for k in range(LANES):
                take[k] = not (left[k] <= self.goal[k] or gain[k] <= 0)
                keep[k] = take[k] * gain[k] / self.previous[k] if self.previous[k] > 0 else 0
                self.previous[k] = gain[k]
                is_done &= not take[k]
        if is_done:
            return True
        with nogil:
            for i in range(n):
                for k in range(LANES):
                    p[i, k] = keep[k] * p[i, k] + take[k] * guided[i, k]
                    p[i, LANES + k] = self.shift[i] * p[i, k]
                    slope[k] += r[i, k] * p[i, k]
                    curvature[k] += p[i, LANES + k] * p[i, k]
            self.add_normal_product(curvature)
            for k in range(LANES):
                length[k] = slope[k] / curvature[k] if take[k] else 0
            for i in range(n):
                for k in range(LANES):
                    x[i, k] += length[k] * p[i, k]
                    r[i, k] -= length[k] * p[i, LANES + k]
        return False

    cdef int add_normal_product(self, double* squares) except -1 nogil:
        """Add AᵀA p to q, and |A p|² to `squares`."""
        cdef const position_t[::1] start = self.start
        cdef const int32_t[::1] column = self.column
        cdef const double[::1] value = self.value
        cdef double[LANES] image, total, added
        cdef double* lines = &self.lines[0, 0]
        cdef double* line
        cdef int64_t row, i, k, work = 0, last = column.shape[0] - 1
        for k in range(LANES):
            total[k] = 0
        for row in range(start.shape[0] - 1):
            for k in range(LANES):
                image[k] = 0
            for i in range(start[row], start[row + 1]):
                prefetch_for_writing(lines + <int64_t>LINE * column[min(i + AHEAD, last)])
                line = lines + <int64_t>LINE * column[i]
                for k in range(LANES):
                    image[k] += value[i] * line[k]
            for i in range(start[row], start[row + 1]):
                line = lines + <int64_t>LINE * column[i] + LANES
                for k in range(LANES):
                    added[k] = line[k] + value[i] * image[k]
                for k in range(LANES):
                    line[k] = added[k]
            for k in range(LANES):
                total[k] += image[k] * image[k]
            poll(&work, 1 + start[row + 1] - start[row])
        for k in range(LANES):
            squares[k] += total[k]
        return 0
