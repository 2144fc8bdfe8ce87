"""Products of matrices in compressed rows (start, column, value), in floats or modulo a prime.

Rows may be unsorted and repeat a column.
"""
import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t

from common cimport poll, position_t
from modular cimport Modulus
from scalars cimport arithmetic, plus, scalar, times


def product(left, right, uint64_t prime):
    """(start, column, value) of a sparse product, without repeats or zeros."""
    if prime:
        return multiply[uint64_t](left, left[2], right, right[2], prime)
    return multiply[double](left, left[2], right, right[2], prime)


def apply(
    const position_t[::1] start,
    const int32_t[::1] column,
    const double[::1] value,
    const double[:, ::1] vectors,
):
    """The product with a dense matrix of floats. That of residues is `sparse_rows.multiply`."""
    cdef double[:, ::1] result = np.zeros((start.shape[0] - 1, vectors.shape[1]))
    cdef int64_t row, i, k, work = 0
    with nogil:
        for row in range(result.shape[0]):
            for i in range(start[row], start[row + 1]):
                for k in range(result.shape[1]):
                    result[row, k] += value[i] * vectors[column[i], k]
            poll(&work, (1 + start[row + 1] - start[row]) * result.shape[1])
    return result.base


def to_dense(matrix, uint64_t prime):
    dense = np.zeros((len(matrix[0]) - 1, matrix[3]), matrix[2].dtype)
    if prime:
        scatter[uint64_t](matrix[0], matrix[1], matrix[2], dense, prime)
    else:
        scatter[double](matrix[0], matrix[1], matrix[2], dense, prime)
    return dense


cdef int scatter(
    const position_t[::1] start, const int32_t[::1] column, const scalar[::1] value,
    scalar[:, ::1] dense, uint64_t prime,
) except -1:
    cdef Modulus m = arithmetic(prime)
    cdef int64_t row, i
    with nogil:
        for row in range(dense.shape[0]):
            for i in range(start[row], start[row + 1]):
                dense[row, column[i]] = plus(dense[row, column[i]], value[i], &m)
    return 0


cdef tuple multiply(left, const scalar[::1] weight, right, const scalar[::1] value, uint64_t prime):
    cdef const position_t[::1] left_start = left[0], right_start = right[0]
    cdef const int32_t[::1] source = left[1], column = right[1]
    cdef Py_ssize_t n_rows = left_start.shape[0] - 1, width = right[3]
    cdef int64_t room = 0, used = 0, work = 0, row, i, j, first, last, at
    cdef Modulus m = arithmetic(prime)
    cdef scalar term
    for i in range(source.shape[0]):
        room += right_start[source[i] + 1] - right_start[source[i]]
    cdef position_t[::1] start = np.empty(n_rows + 1, np.int64)
    cdef int32_t[::1] columns = np.empty(room, np.int32)
    cdef scalar[::1] values = np.empty(room, np.uint64 if prime else np.float64)
    cdef int64_t[::1] place = np.zeros(width, np.int64)  # of each column; valid if it points back
    cdef double[::1] mass  # the sum of the magnitudes behind each entry of the row
    if scalar is double:
        mass = np.empty(width)
    with nogil:
        for row in range(n_rows):
            start[row] = first = last = used
            for i in range(left_start[row], left_start[row + 1]):
                for j in range(right_start[source[i]], right_start[source[i] + 1]):
                    term = times(weight[i], value[j], &m)
                    at = place[column[j]]
                    if first <= at < last and columns[at] == column[j]:
                        values[at] = plus(values[at], term, &m)
                        if scalar is double:
                            mass[at - first] += fabs(term)
                    else:
                        place[column[j]], columns[last], values[last] = last, column[j], term
                        if scalar is double:
                            mass[last - first] = fabs(term)
                        last += 1
                poll(&work, 1 + right_start[source[i] + 1] - right_start[source[i]])
            for at in range(first, last):
                columns[used], values[used] = columns[at], values[at]
                if scalar is double:  # what is left by the rounding of a sum is no entry
                    used += fabs(values[at]) > 2 * DBL_EPSILON * mass[at - first]
                else:
                    used += values[at] != 0
            poll(&work, 3 * (1 + last - first))
        start[n_rows] = used
    return start.base, columns.base[:used], values.base[:used]
