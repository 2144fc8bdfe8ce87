"""The passes of BiCGSTAB over a matrix and its vectors: O(entries) each."""
import numpy as np

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint32_t

from common cimport position_t

cdef enum:
    LONGEST_SEARCHED = 32  # a longer row is not searched for mirror images, and corrects no pivot


@cython.final
cdef class IncompleteFactors:
    """An M-matrix as D (I + L + U + K), with L and U strictly triangular and D and K diagonal.

    D makes D (I + L) (I + U) agree with the matrix on the diagonal, so on a path or a tree that
    product is exact. It preconditions the matrix for the price of the product alone (Eisenstat
    1981). The matrix is in compressed rows that repeat no column.
    """

    cdef uint32_t[::1] lower_start, upper_start
    cdef int32_t[::1] lower_column, upper_column
    cdef double[::1] lower, upper, inverse, excess  # the last two are D⁻¹ and K - I

    def __init__(
        self, const position_t[::1] start, const int32_t[::1] column, const double[::1] value
    ):
        cdef Py_ssize_t n = start.shape[0] - 1, i, j
        cdef position_t e, f, below = 0, above = 0
        cdef double diagonal, pivot
        with nogil:
            for i in range(n):
                for e in range(start[i], start[i + 1]):
                    below, above = below + (column[e] < i), above + (column[e] > i)
        self.lower_start, self.upper_start = np.zeros((2, n + 1), np.uint32)
        # One entry is spare, so that an empty triangle has an address too.
        self.lower_column, self.lower = np.empty(below + 1, np.int32), np.empty(below + 1)
        self.upper_column, self.upper = np.empty(above + 1, np.int32), np.empty(above + 1)
        self.inverse, self.excess = np.empty((2, n))
        below = above = 0
        with nogil:
            for i in range(n):
                diagonal = pivot = 0
                for e in range(start[i], start[i + 1]):
                    j = column[e]
                    if j == i:
                        diagonal = value[e]
                    elif j > i:
                        self.upper_column[above], self.upper[above] = j, value[e]
                        above += 1
                    else:
                        self.lower_column[below], self.lower[below] = j, value[e]
                        below += 1
                        if self.upper_start[j + 1] - self.upper_start[j] <= LONGEST_SEARCHED:
                            for f in range(self.upper_start[j], self.upper_start[j + 1]):
                                pivot -= (self.upper_column[f] == i) * value[e] * self.upper[f]
                pivot += diagonal
                # Any D gives an equivalent system, also if the matrix is singular.
                self.inverse[i] = 1 / pivot if pivot > 1e-14 else 1
                self.excess[i] = diagonal * self.inverse[i] - 2
                self.lower_start[i + 1], self.upper_start[i + 1] = below, above
                for f in range(self.lower_start[i], below):
                    self.lower[f] *= self.inverse[i]
                for f in range(self.upper_start[i], above):
                    self.upper[f] *= self.inverse[i]

    def enter(self, double[::1] residual):
        """Multiply a residual by (I + L)⁻¹ D⁻¹."""
        cdef Py_ssize_t i, e
        cdef double total
        with nogil:
            for i in range(residual.shape[0]):
                total = residual[i] * self.inverse[i]
                for e in range(self.lower_start[i], self.lower_start[i + 1]):
                    total -= self.lower[e] * residual[self.lower_column[e]]
                residual[i] = total

    def apply(
        self, const double[::1] vector, double[::1] step, double[::1] image, double[::1] scratch
    ):
        """Write (I + U)⁻¹ `vector` to `step`, and what that takes from an entered residual."""
        cdef const uint32_t* start = &self.upper_start[0]
        cdef const int32_t* column = &self.upper_column[0]
        cdef const double* value = &self.upper[0]
        cdef const double* excess = &self.excess[0]
        cdef Py_ssize_t n = vector.shape[0], i, e = start[n]
        cdef double total
        with nogil:
            for i in range(n - 1, -1, -1):
                total = vector[i]
                while e > start[i]:
                    e -= 1
                    total -= value[e] * step[column[e]]
                step[i] = total
            start, column, value = &self.lower_start[0], &self.lower_column[0], &self.lower[0]
            for i in range(n):
                total = vector[i] + excess[i] * step[i]
                while e < start[i + 1]:
                    total -= value[e] * scratch[column[e]]
                    e += 1
                scratch[i], image[i] = total, step[i] + total


def products(const double[::1] image, const double[::1] other):
    """The inner products of `image` with `other` and with itself."""
    cdef double mixed = 0, square = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(image.shape[0]):
            mixed += image[i] * other[i]
            square += image[i] * image[i]
    return mixed, square


def advance(
    double[::1] x,
    double[::1] residual,
    double length,
    const double[::1] step,
    const double[::1] image,
    bint sums,
):
    """Take a step. Returns the largest magnitudes in `x` and `residual`, or their `sums`."""
    cdef double size = 0, left = 0, own, rest
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            x[i] = own = x[i] + length * step[i]
            residual[i] = rest = residual[i] - length * image[i]
            if sums:
                size, left = size + fabs(own), left + fabs(rest)
            else:
                size, left = max(size, fabs(own)), max(left, fabs(rest))
    return size, left


def turn(
    double[::1] direction,
    const double[::1] residual,
    const double[::1] image,
    double beta,
    double omega,
):
    """BiCGSTAB's next direction."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(direction.shape[0]):
            direction[i] = residual[i] + beta * (direction[i] - omega * image[i])
