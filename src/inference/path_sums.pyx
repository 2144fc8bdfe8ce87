"""Sums over the links of a network, for up to `WIDTH` destinations at once.

A link from x to y has a `weight` w, and is taken with probability w z(y) / z(x). `visits` holds
each state's expected visits over z, so the flow on the link is visits(x) w z(y). A change δ of the
reward moves the values by `slopes`, and the link's log probability by J = δ + γ slopes(y) -
slopes(x). Arrays over states have a column for each destination.
"""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from common cimport poll


cdef extern from "path_sums.h":
    enum:
        MOST_WIDTH, MOST_CHANGES, LOOK_AHEAD, FLOWS, SHIFTS
    ctypedef struct Sums:
        const int64_t* start
        const int32_t* target
        const double* weight
        const double* z
        const double* visits
        const double* changes
        const double* slopes
        double* by_link
        double* by_state
        double* products
        double discount
        Py_ssize_t n, width, k
    ctypedef void (*sums_t)(const Sums*, int, Py_ssize_t, Py_ssize_t) noexcept nogil
    sums_t sums_at(int level)
    ctypedef struct Sweep:
        const int64_t* start
        const int32_t* other
        const double* weight
        const double* rhs
        double* x
        Py_ssize_t n, width
    ctypedef int (*sweep_states_t)(const Sweep*, Py_ssize_t, Py_ssize_t, int) noexcept nogil
    sweep_states_t sweep_states_at(int level)

WIDTH = MOST_WIDTH


def add_columns(
    double[:, ::1] array, const double[:, :, ::1] columns, const double[:, ::1] factors
):
    """Add Σ columns[s] * factors[s] to the array, in one pass over it."""
    cdef Py_ssize_t x, s, i, width = array.shape[1]
    cdef double* row
    cdef const double* added
    cdef const double* factor
    cdef int64_t work = 0
    with nogil:
        for x in range(array.shape[0]):
            for s in range(columns.shape[0]):
                row, added, factor = &array[x, 0], &columns[s, x, 0], &factors[s, 0]
                for i in range(width):
                    row[i] += added[i] * factor[i]
            poll(&work, 8 * columns.shape[0])


@cython.final
cdef class PathSums:
    """The links `start[x]:start[x + 1]` leave state x. `changes` are always links x k."""

    cdef Sums given
    cdef sums_t loop
    cdef object arrays  # keeps alive what `given` points to

    def __init__(
        self, const int64_t[::1] start, const int32_t[::1] target, const double[::1] weight,
        const double[:, ::1] z, double discount, int simd_level,
    ):
        if not 0 < z.shape[1] <= MOST_WIDTH:
            raise ValueError(f"a block of {z.shape[1]} destinations")
        self.arrays, self.loop = (start, target, weight, z), sums_at(simd_level)
        self.given.start, self.given.target, self.given.weight = &start[0], &target[0], &weight[0]
        self.given.z, self.given.n, self.given.width = &z[0, 0], z.shape[0], z.shape[1]
        self.given.discount, self.given.k = discount, 0

    def look_ahead(self, const double[:, ::1] changes, double[:, :, ::1] out):
        """For each change, write Σ w δ z(y) over the links of each state."""
        cdef Sums sums = self.given
        sums.changes, sums.k, sums.by_state = &changes[0, 0], changes.shape[1], &out[0, 0, 0]
        self.run(&sums, LOOK_AHEAD)

    def flows(
        self, const double[:, ::1] visits, double[::1] by_link,
        const double[:, ::1] changes=None, const double[:, :, ::1] slopes=None,
    ):
        """Add the flows to `by_link`, and return the k x k sum of flow J Jᵀ."""
        cdef Sums sums = self.given
        if changes is not None:
            sums.changes, sums.slopes, sums.k = &changes[0, 0], &slopes[0, 0, 0], changes.shape[1]
        if sums.k > MOST_CHANGES:
            raise ValueError(f"{sums.k} changes at once")
        rows, columns = np.tril_indices(sums.k)
        cdef double[:, ::1] products = np.zeros((len(rows) + 1, sums.width))
        sums.visits, sums.by_link, sums.products = &visits[0, 0], &by_link[0], &products[0, 0]
        self.run(&sums, FLOWS)
        result = np.empty((sums.k, sums.k))
        result[rows, columns] = result[columns, rows] = np.sum(products[:len(rows)], axis=1)
        return result

    def shifts(
        self, const double[:, ::1] visits, double[::1] by_link,
        const double[:, ::1] change, const double[:, :, ::1] slopes, double[:, ::1] by_state,
    ):
        """For one change, add flow J to `by_link`, and γ flow J / z(y) to `by_state` at each y."""
        cdef Sums sums = self.given
        sums.changes, sums.slopes, sums.k = &change[0, 0], &slopes[0, 0, 0], 1
        sums.visits, sums.by_link, sums.by_state = &visits[0, 0], &by_link[0], &by_state[0, 0]
        self.run(&sums, SHIFTS)

    cdef int run(self, const Sums* sums, int job) except -1:
        cdef Py_ssize_t x = 0, end
        cdef int64_t work = 0
        with nogil:
            while x < sums.n:
                end = min(x + 256, sums.n)
                self.loop(sums, job, x, end)
                poll(&work, (sums.start[end] - sums.start[x]) * (1 + sums.k) * (2 + sums.k))
                x = end
        return 0


def sweep(
    const int64_t[::1] start, const int32_t[::1] other, const double[::1] weight,
    const double[:, ::1] rhs, double[:, ::1] x, int simd_level,
):
    """Improve x = rhs + M x by a Gauss-Seidel sweep up the states, and one down.

    Returns whether the second changed each entry by a negligible share of its terms.
    """
    cdef Py_ssize_t n = x.shape[0], width = x.shape[1], low = 0, high = n
    cdef Sweep given = Sweep(&start[0], &other[0], &weight[0], &rhs[0, 0], &x[0, 0], n, width)
    cdef sweep_states_t loop = sweep_states_at(simd_level)
    cdef int64_t work = 0
    cdef bint is_settled = True
    with nogil:
        while low < n:
            high = min(low + 256, n)
            loop(&given, low, high, False)
            poll(&work, (high - low + start[high] - start[low]) * width)
            low = high
        while high > 0:
            low = max(high - 256, 0)
            is_settled = loop(&given, high - 1, low - 1, is_settled)
            poll(&work, (high - low + start[high] - start[low]) * width)
            high = low
    return is_settled
