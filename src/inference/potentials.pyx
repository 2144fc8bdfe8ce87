"""Numbers from their differences along a spanning forest, by union-find: nearly O(edges)."""
import numpy as np

from libc.stdint cimport int64_t

from common cimport poll, state_t
from search cimport prefetch

cdef enum:
    AHEAD = 16  # edges

# A vertex's number is that of its parent plus `rise`. A root has minus its tree's size as parent.
ctypedef struct Node:
    int64_t parent
    double rise


cdef inline int64_t root_of(Node* nodes, int64_t x, double* rise) noexcept nogil:
    """It adds to `rise` how far x is above the root, and halves the path."""
    cdef int64_t parent
    while (parent := nodes[x].parent) >= 0:
        if nodes[parent].parent >= 0:
            nodes[x] = Node(nodes[parent].parent, nodes[x].rise + nodes[parent].rise)
        rise[0] += nodes[x].rise
        x = nodes[x].parent
    return x


def potentials(
    const state_t[::1] first, const state_t[::1] second, const double[::1] difference, Py_ssize_t n
):
    """Vectors u and z of n + 1 numbers with u[first] - z[second] = `difference` and z[n] = 0.

    An equation that the earlier ones imply or contradict is skipped. The third result gives, for
    each place of z, the last place that the equations tie to it.
    """
    cdef int64_t[::1] storage = np.tile(np.array([-1, 0], np.int64), 2 * n + 2)
    cdef Node* nodes = <Node*>&storage[0]
    cdef double[::1] result = np.zeros(2 * n + 2)
    cdef state_t[::1] last = np.full(2 * n + 2, -1, np.int32), tied = np.empty(n + 1, np.int32)
    cdef int64_t m = first.shape[0], i, x, y, work = 0
    cdef double above, below
    nodes[2 * n + 1].parent = -2 * n - 2  # so it stays a root
    with nogil:
        for i in range(m):
            prefetch(nodes + n + 1 + second[min(i + AHEAD, m - 1)])
            above, below = 0, difference[i]
            x, y = root_of(nodes, first[i], &above), root_of(nodes, n + 1 + second[i], &below)
            if x != y:
                if nodes[x].parent < nodes[y].parent:
                    x, y, above, below = y, x, below, above
                nodes[y].parent += nodes[x].parent
                nodes[x] = Node(y, below - above)
            poll(&work, 8)
        for x in range(2 * n + 1, -1, -1):
            y = root_of(nodes, x, &result[x])
            if x > n:
                last[y] = max(last[y], <state_t>(x - n - 1))
                tied[x - n - 1] = last[y]
            poll(&work, 4)
    return result.base[:n + 1], result.base[n + 1:], tied.base
