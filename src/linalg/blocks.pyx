"""Rows of floats that say no more than "these unknowns are equal" or "are zero".

Every finding here holds for all matrices within the stated error of the given one, so it is a
proof for exact input, and cannot rest on the rounding of any other.
"""
import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy, memset

from common cimport poll, position_t
from forest cimport find
from radii cimport sure_rank

cdef enum:
    SIDE = 32  # larger blocks, and rows of twice as many entries, are left as they are


cdef struct Block:
    int height
    int width
    int32_t names[SIDE]  # its columns
    double entries[SIDE * SIDE]
    # The block before it, whose rank often serves again.
    int last_height
    int last_width
    int last_rank
    double last_entries[SIDE * SIDE]
    double last_pivot


def full_rank_blocks(matrix, const position_t[::1] block_start, double error):
    """Marks the runs of rows whose columns are independent, and gives their least pivot."""
    cdef const position_t[::1] start = matrix[0]
    cdef const int32_t[::1] column = matrix[1]
    cdef const double[::1] value = matrix[2]
    cdef uint8_t[::1] full = np.zeros(block_start.shape[0] - 1, np.uint8)
    cdef Block block
    cdef double pivot = 1
    cdef int64_t i, work = 0
    block.last_height = -1
    with nogil:
        for i in range(full.shape[0]):
            if gather(&block, start, column, value, block_start[i], block_start[i + 1], 0):
                if rank(&block, error) == block.width:
                    full[i], pivot = True, min(pivot, block.last_pivot)
            poll(&work, 64)
    return full.base, pivot


def tie_columns(matrix, const position_t[::1] block_start, double error):
    """Each column's class, whose unknowns the rows force to be equal; and the least pivot.

    A class is named by one of its columns, or by the matrix's width if it must be zero. First each
    run of rows is tried as a whole. Then any row that is down to two classes ties them, which
    may do the same for others: those of the smaller class are read again. Cost: O(entries log).
    """
    cdef const position_t[::1] start = matrix[0]
    cdef const int32_t[::1] column = matrix[1]
    cdef const double[::1] value = matrix[2]
    cdef int32_t zero = matrix[3], x, y
    cdef int64_t height = start.shape[0] - 1, i, row, top = 0, work = 0
    cdef int32_t[::1] parent = np.arange(zero + 1, dtype=np.int32)
    cdef uint8_t[::1] is_done = np.zeros(height + 1, np.uint8)
    cdef Block block
    cdef double pivot = 1
    cdef int j, balanced
    block.last_height = -1
    with nogil:
        for i in range(block_start.shape[0] - 1):
            if block_start[i + 1] - block_start[i] > 1 and gather(
                &block, start, column, value, block_start[i], block_start[i + 1], 1
            ):
                balanced = is_balanced(start, value, block_start[i], block_start[i + 1])
                if rank(&block, error) >= block.width - balanced:
                    pivot = min(pivot, block.last_pivot)
                    for j in range(block.width):
                        x = find(&parent[0], block.names[j])
                        y = find(&parent[0], block.names[0]) if balanced else zero
                        parent[min(x, y)] = max(x, y)
                    is_done[block_start[i]:block_start[i + 1]] = True
            poll(&work, 64)

    # Each class keeps a list of the entries in its columns, linked through `later`.
    cdef int64_t[::1] first = np.full(zero + 1, -1), size = np.zeros(zero + 1, np.int64)
    cdef int64_t[::1] later = np.empty(column.shape[0], np.int64), last = np.empty_like(size)
    cdef int32_t[::1] row_of = np.empty(column.shape[0], np.int32)
    cdef int32_t[::1] waiting = np.empty(height + 1, np.int32)
    cdef uint8_t[::1] is_waiting = np.zeros(height + 1, np.uint8)
    cdef int32_t tied[2]
    with nogil:
        for row in range(height):
            if not is_done[row] and start[row + 1] - start[row] <= 2 * SIDE:
                waiting[top], is_waiting[row] = row, True
                top += 1
                for i in range(start[row], start[row + 1]):
                    x = find(&parent[0], column[i])
                    if not size[x]:
                        last[x] = i
                    row_of[i], later[i] = row, first[x]
                    first[x], size[x] = i, size[x] + 1
        while top:
            top -= 1
            row = waiting[top]
            is_waiting[row] = False
            poll(&work, 32)
            if not ties(start, column, value, row, &parent[0], zero, error, tied, &pivot):
                continue
            x, y = tied[0], tied[1]
            if y != zero and size[x] > size[y]:
                x, y = y, x
            parent[x], i, is_done[row] = y, first[x], True
            while i >= 0:
                if not (is_waiting[row_of[i]] or is_done[row_of[i]]):
                    waiting[top], is_waiting[row_of[i]] = row_of[i], True
                    top += 1
                i = later[i]
            if y != zero:
                later[last[x]], first[y], size[y] = first[y], first[x], size[x] + size[y]
        for x in range(zero):
            parent[x] = find(&parent[0], x)
    return parent.base[:zero], pivot


cdef inline bint ties(
    const position_t[::1] start, const int32_t[::1] column, const double[::1] value, int64_t row,
    int32_t* parent, int32_t zero, double error, int32_t* tied, double* pivot,
) noexcept nogil:
    """Whether the row is down to c (x - y) or c x with c clear of 0; `tied` then has them."""
    cdef int32_t names[2 * SIDE]
    cdef double sums[2 * SIDE]
    cdef double kept[2]
    cdef double blur = 0
    cdef int count = 0, left = 0, j
    cdef int64_t i
    for i in range(start[row], start[row + 1]):
        names[count], sums[count] = find(parent, column[i]), 0
        j = locate(names, count, names[count])
        sums[j] += value[i]
        count += j == count
        blur += 4 * DBL_EPSILON * (1 + fabs(value[i]))
    for j in range(count):
        if names[j] != zero and fabs(sums[j]) > blur:
            if left == 2:
                return False
            tied[left], kept[left] = names[j], sums[j]
            left += 1
    if not left or fabs(kept[0]) <= error * (start[row + 1] - start[row]):
        return False
    if left == 1:
        tied[1] = zero
    elif fabs(kept[0] + kept[1]) > blur:
        return False
    pivot[0] = min(pivot[0], fabs(kept[0]))
    return True


cdef inline int locate(const int32_t* names, int count, int32_t name) noexcept nogil:
    cdef int j = 0
    while j < count and names[j] != name:
        j += 1
    return j


cdef inline bint is_balanced(
    const position_t[::1] start, const double[::1] value, int64_t first, int64_t last
) noexcept nogil:
    """Whether each of the rows sums to 0, so that equal unknowns solve it."""
    cdef int64_t row, i
    cdef double total, mass
    for row in range(first, last):
        total, mass = 0, 1
        for i in range(start[row], start[row + 1]):
            total, mass = total + value[i], mass + fabs(value[i])
        if fabs(total) > 8 * DBL_EPSILON * mass:
            return False
    return True


cdef inline bint gather(
    Block* block, const position_t[::1] start, const int32_t[::1] column, const double[::1] value,
    int64_t first, int64_t last, int surplus,
) noexcept nogil:
    """Make rows first to last dense, unless they have over `surplus` more columns than rows."""
    cdef int64_t i
    cdef int row
    block.height, block.width = min(last - first, SIDE), 0
    for i in range(start[first], start[last]):
        if locate(block.names, block.width, column[i]) == block.width:
            if block.width == min(block.height + surplus, SIDE):
                return False
            block.names[block.width] = column[i]
            block.width += 1
    memset(block.entries, 0, 8 * block.height * block.width)
    for row in range(block.height):
        for i in range(start[first + row], start[first + row + 1]):
            block.entries[
                row * block.width + locate(block.names, block.width, column[i])
            ] = value[i]
    return True


cdef int rank(Block* block, double error) noexcept nogil:
    """A lower bound on the rank of any block whose non-zero entries are within `error` of these."""
    cdef int size = block.height * block.width, i
    cdef double radius[SIDE * SIDE]
    if block.height == block.last_height and block.width == block.last_width:
        if not memcmp(block.entries, block.last_entries, 8 * size):
            return block.last_rank
    memcpy(block.last_entries, block.entries, 8 * size)
    block.last_height, block.last_width, block.last_pivot = block.height, block.width, 1
    for i in range(size):
        radius[i] = error if block.entries[i] != 0 else 0
    block.last_rank = sure_rank(block.entries, radius, block.height, block.width, &block.last_pivot)
    return block.last_rank
