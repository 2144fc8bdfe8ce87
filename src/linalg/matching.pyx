"""A largest matching of a sparse matrix's rows to columns in which they have an entry."""
import numpy as np

from irlid._kernels.reach import reverse_edges

from libc.stdint cimport int32_t, int64_t

from common cimport poll, position_t


def match_rows(const position_t[::1] start, const int32_t[::1] column, Py_ssize_t width):
    """Each row's column, or -1. No row repeats a column.

    A greedy pass takes first the rows that have one column left (Karp and Sipser), which settles a
    triangular matrix in any order. Rounds of depth-first search then find augmenting paths (Pothen
    and Fan). Each round is linear, and few are needed.
    """
    cdef Py_ssize_t height = start.shape[0] - 1, top = 0, turn = 0, root, row
    starts, holders = reverse_edges(start, column, width)
    cdef const position_t[::1] column_start = starts
    cdef const int32_t[::1] holder = holders
    cdef int32_t[::1] match = np.full(height, -1, np.int32), owner = np.full(width, -1, np.int32)
    cdef int32_t[::1] n_free = np.diff(start).astype(np.int32)
    cdef int32_t[::1] stack = np.empty(height + 1, np.int32), visited = np.zeros(width, np.int32)
    cdef position_t[::1] next_entry = np.empty(height, np.int64)
    cdef position_t entry
    cdef int32_t j, stamp = 0
    cdef int64_t work = 0
    cdef bint has_grown = True
    with nogil:
        for row in range(height):
            stack[top] = row
            top += n_free[row] == 1
        while top or turn < height:
            if top:
                top -= 1
                row = stack[top]
            else:
                row, turn = turn, turn + 1
            if match[row] >= 0 or not n_free[row]:
                continue
            j = free_column(start, column, owner, row)
            match[row], owner[j] = j, row
            for entry in range(column_start[j], column_start[j + 1]):
                n_free[holder[entry]] -= 1
                stack[top] = holder[entry]
                top += n_free[holder[entry]] == 1
            poll(&work, 4 * (column_start[j + 1] - column_start[j]))

        while has_grown:
            stamp, has_grown = stamp + 1, False
            for root in range(height):
                if match[root] >= 0:
                    continue
                stack[0], next_entry[root], top, j = root, start[root], 1, -1
                while top and j < 0:
                    row = stack[top - 1]
                    poll(&work, 8)
                    if next_entry[row] == start[row + 1]:
                        top -= 1
                        continue
                    entry = next_entry[row]
                    next_entry[row] += 1
                    if visited[column[entry]] != stamp:
                        visited[column[entry]], row = stamp, owner[column[entry]]
                        stack[top], next_entry[row] = row, start[row]
                        top += 1
                        j = free_column(start, column, owner, row)
                has_grown |= j >= 0
                while top:
                    top -= 1
                    owner[j] = stack[top]
                    match[stack[top]], j = j, match[stack[top]]
    return match.base


cdef inline int32_t free_column(
    const position_t[::1] start, const int32_t[::1] column, const int32_t[::1] owner, int64_t row
) noexcept nogil:
    cdef position_t entry
    for entry in range(start[row], start[row + 1]):
        if owner[column[entry]] < 0:
            return column[entry]
    return -1
