"""The factors of an M-matrix with only the heaviest forest of its entries, which have no fill.

Long paths and nearly deterministic policies are what slows iteration on a chain, and that forest
holds both. Kruskal's method on weights rounded to 3% takes O(entries), and a solve O(rows).
"""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from common cimport poll, position_t
from forest cimport find

cdef enum:
    RANKS = 2048  # 32 for each power of two; lighter entries share the last

ctypedef struct Entry:
    int32_t row
    int32_t column

# A vertex, which is eliminated before its parent. A root is its own parent, with no entries.
ctypedef struct Step:
    int32_t vertex
    int32_t parent
    double inverse  # of its pivot
    double up       # its row's entry for the parent, over the pivot
    double down     # the parent's entry for it, over the pivot


cdef inline Py_ssize_t rank(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return max(0, min(1023 * 32 - <Py_ssize_t>(bits << 1 >> 48), RANKS - 1))


@cython.final
cdef class HeaviestForest:
    """The matrix is in compressed rows that start with the diagonal and repeat no column."""

    cdef double[::1] storage
    cdef Step* steps
    cdef Py_ssize_t n

    def __init__(
        self, const position_t[::1] start, const int32_t[::1] column, const double[::1] value
    ):
        cdef Py_ssize_t n = start.shape[0] - 1, x, y, i, done = 0
        cdef position_t e
        cdef position_t[::1] bound = np.zeros(RANKS + 1, np.int64)
        cdef int64_t[::1] room = np.empty(start[n] - n + 1, np.int64)
        cdef Entry* entries = <Entry*>&room[0]
        cdef int32_t[::1] root = np.arange(n, dtype=np.int32)
        cdef int32_t[::1] degree = np.zeros(n, np.int32)
        cdef int32_t[::1] parent = np.zeros(n, np.int32)  # first the xor of a vertex's neighbours
        cdef double[::1] pivot = np.empty(n), up = np.zeros(n), down = np.zeros(n)
        cdef Step* step
        cdef int64_t work = 0
        self.n, self.storage = n, np.empty((n + 1) * sizeof(Step) // 8)
        self.steps = <Step*>&self.storage[0]
        with nogil:
            for x in range(n):
                for e in range(start[x] + 1, start[x + 1]):
                    bound[rank(value[e]) + 1] += 1
            for i in range(RANKS):
                bound[i + 1] += bound[i]
            for x in range(n):
                for e in range(start[x] + 1, start[x + 1]):
                    i = rank(value[e])
                    entries[bound[i]] = Entry(x, column[e])
                    bound[i] += 1
            for e in range(start[n] - n):
                x, y = find(&root[0], entries[e].row), find(&root[0], entries[e].column)
                if x != y:
                    root[max(x, y)] = min(x, y)
                    x, y = entries[e].row, entries[e].column
                    degree[x], degree[y] = degree[x] + 1, degree[y] + 1
                    parent[x], parent[y] = parent[x] ^ y, parent[y] ^ x
                poll(&work, 4)
            # Peel the leaves. One that is gone has the degree -1.
            for i in range(n):
                x = i
                while 0 <= degree[x] <= 1:
                    y = parent[x] = parent[x] if degree[x] else x
                    self.steps[done].vertex, self.steps[done].parent = x, y
                    done, degree[x] = done + 1, -1
                    if y != x:
                        degree[y], parent[y] = degree[y] - 1, parent[y] ^ x
                    x = y
            for x in range(n):
                pivot[x] = value[start[x]]
                for e in range(start[x] + 1, start[x + 1]):
                    if parent[x] == column[e]:
                        up[x] = value[e]
                    elif parent[column[e]] == x:
                        down[column[e]] = value[e]
            for i in range(n):
                step = self.steps + i
                x = step.vertex
                step.inverse = 1 / pivot[x]
                step.up, step.down = up[x] * step.inverse, down[x] * step.inverse
                pivot[step.parent] -= step.down * up[x]

    def solve(self, const double[::1] rhs, bint transposed):
        if rhs.shape[0] != self.n:
            raise ValueError(f"a right-hand side of {rhs.shape[0]} rows, not {self.n}")
        cdef double[::1] x = np.array(rhs)
        cdef Py_ssize_t i
        cdef Step* step
        with nogil:
            for i in range(self.n):
                step = self.steps + i
                x[step.parent] -= (step.up if transposed else step.down) * x[step.vertex]
            for i in range(self.n - 1, -1, -1):
                step = self.steps + i
                x[step.vertex] = step.inverse * x[step.vertex] - (
                    step.down if transposed else step.up
                ) * x[step.parent]
        return x.base
