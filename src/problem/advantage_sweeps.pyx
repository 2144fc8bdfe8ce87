"""Sweeps of the advantage map under a policy, and of its adjoint: O(edges) a step and column."""
import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from common cimport poll, position_t, state_t
from lockstep cimport abandon_tasks, claim_task, finish_task


cdef extern from "advantage.h" nogil:
    enum:
        GRAM_ROWS
    ctypedef struct step_t:
        const position_t* pair_start
        const position_t* edge_start
        const int32_t* far_end
        const double* probability
        const uint32_t* earliest
        const double* policy
        const int64_t* keys
        int64_t first_key
        int64_t n_keys
        int64_t n_edges
        double discount
        uint32_t time
        int width
    ctypedef struct backward_t:
        const double* changes
        const double* later
        const double* weight
        double* now
        double* advantages
        double* listed
        double* gram
        double* rows
        double* weighted
    ctypedef struct forward_t:
        const double* source
        const double* listed
        const double* inflow
        const double* earlier
        double* flow
        double* total
        double* weight
    ctypedef void (*backward_copy_t)(
        const step_t* step, const backward_t* arrays, int64_t x, int64_t end
    ) noexcept nogil
    ctypedef void (*forward_copy_t)(
        const step_t* step, const forward_t* arrays, int64_t x, int64_t end
    ) noexcept nogil
    backward_copy_t backward_copy_at(int level)
    forward_copy_t forward_copy_at(int level)

WIDTHS = (1, 4, 8, 12, 16, 32)

cdef enum:
    LATEST = 0x7FFFFFFF  # every reachable state can be occupied by then
    PAIRS_PER_PART = 1024
    MOST_PARTS = 32


@cython.final
cdef class Sweeper:
    """Sweeps on arrays whose number of columns is one of `WIDTHS`; advantage.h has each array.

    An array over the times that ends early has no later rows, but a `policy` with one row serves
    all times. If `is_timed`, a state is skipped before it can first be occupied. `keys` index a
    times x pairs array. Threads that make the same call share the work, as lockstep.pxd tells.
    """

    cdef readonly int64_t parts
    cdef object dynamics
    cdef step_t out_of, into  # they point into `dynamics` and `reversed_edges`
    cdef tuple reversed_edges
    cdef int64_t n_states, n_pairs, n_edges, room
    cdef int64_t[MOST_PARTS + 1] cuts  # the first state of each part

    def __init__(self, dynamics):
        cdef const position_t[::1] pair_start = dynamics.pair_start, edge_start
        cdef const state_t[::1] target = dynamics.target, distance = dynamics.distance
        cdef const double[::1] probability
        self.out_of.pair_start, self.out_of.far_end = &pair_start[0], &target[0]
        self.out_of.earliest = <const uint32_t*>&distance[0]
        if dynamics.probabilities is not None:
            edge_start, probability = dynamics.edge_start, dynamics.probabilities.values
            self.out_of.edge_start, self.out_of.probability = &edge_start[0], &probability[0]
        self.dynamics, self.n_states, self.n_edges = dynamics, distance.shape[0], target.shape[0]
        self.n_pairs, self.out_of.n_edges = pair_start[self.n_states], self.n_edges
        self.parts = min(1 + self.n_pairs // PAIRS_PER_PART, <int64_t>MOST_PARTS)
        cdef int64_t x, part = 0
        for x in range(self.n_states):
            self.room = max(self.room, GRAM_ROWS + pair_start[x + 1] - pair_start[x])
            while part < self.parts and pair_start[x + 1] * self.parts > part * self.n_pairs:
                self.cuts[part] = x
                part += 1
        self.cuts[self.parts] = self.n_states

    def __reduce__(self):
        return Sweeper, (self.dynamics,)

    cdef void reverse_edges(self):
        """A counting sort of the edges by their targets. It keeps the GIL, so it runs once."""
        cdef step_t out = self.out_of
        cdef position_t[::1] start = np.zeros(self.n_states + 2, np.int64)
        cdef int32_t[::1] pairs = np.empty(self.n_edges, np.int32)
        cdef double[::1] probability = np.empty(self.n_edges if out.probability else 1)
        cdef int64_t x, pair, edge = 0, place
        if self.reversed_edges is not None:  # another thread came in while NumPy allocated
            return
        for place in range(self.n_edges):
            start[out.far_end[place] + 2] += 1
        for x in range(self.n_states):
            start[x + 2] += start[x + 1]
        for pair in range(self.n_pairs):
            while edge < (out.edge_start[pair + 1] if out.probability else pair + 1):
                place = start[out.far_end[edge] + 1]
                start[out.far_end[edge] + 1] += 1
                pairs[place] = pair
                if out.probability:
                    probability[place] = out.probability[edge]
                edge += 1
        self.into = out
        self.into.edge_start, self.into.far_end = &start[0], &pairs[0]
        self.into.probability = &probability[0] if out.probability else NULL
        self.reversed_edges = start, pairs, probability

    cdef void set_time(
        self, step_t* step, int64_t time, bint is_timed, const double* policy, int64_t rows
    ) noexcept nogil:
        step.time = time if is_timed and time < LATEST else LATEST
        step.policy = policy + (time if rows > 1 else 0) * self.n_pairs
        step.first_key = time * self.n_pairs

    def backward(
        self, double discount, const double[:, ::1] policy, bint is_timed,
        const double[:, ::1] changes, double[:, :, ::1] values, const double[:, ::1] weights,
        double[:, :, ::1] advantages, double[:, :, ::1] grams, const int64_t[::1] keys,
        double[:, ::1] listed, int level, int64_t[::1] counters, double share,
    ):
        """The step at time t writes dV to `values[t % 2]`. Each part has a matrix in `grams`."""
        cdef step_t step = self.out_of
        step.discount, step.width = discount, changes.shape[1]
        cdef int64_t steps = policy.shape[0], size = self.room * step.width
        cdef double[::1] scratch = np.empty(2 * size + 8)
        cdef backward_t arrays = backward_t(
            &changes[0, 0], NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
        )
        arrays.rows = <double*>((<size_t>&scratch[0] + 63) & ~<size_t>63)  # on a cache line
        arrays.weighted = arrays.rows + size
        if keys is not None and keys.shape[0]:
            step.keys, step.n_keys, arrays.listed = &keys[0], keys.shape[0], &listed[0, 0]
        cdef backward_copy_t take = backward_copy_at(level)
        cdef int64_t weighted = 0 if weights is None else weights.shape[0]
        cdef int64_t stored = 0 if advantages is None else advantages.shape[0]
        cdef int64_t task, time, part, turn = 0, work = 0
        try:
            with nogil:
                while (task := claim_task(&counters[0], steps, self.parts, share, &turn)) >= 0:
                    time, part = steps - 1 - task // self.parts, task % self.parts
                    self.set_time(&step, time, is_timed, &policy[0, 0], steps)
                    arrays.later, arrays.now = &values[1 - time % 2, 0, 0], &values[time % 2, 0, 0]
                    arrays.advantages = &advantages[time, 0, 0] if time < stored else NULL
                    if time < weighted:
                        arrays.weight = &weights[time, 0]
                        arrays.gram = NULL if grams is None else &grams[part, 0, 0]
                    take(&step, &arrays, self.cuts[part], self.cuts[part + 1])
                    finish_task(&counters[0])
                    poll(&work, 8 + self.n_edges // self.parts * (1 + step.width // 2))
        except BaseException:
            abandon_tasks(&counters[0], steps, self.parts)
            raise

    def forward(
        self, double discount, const double[:, ::1] policy, bint is_timed, int64_t steps,
        const double[:, ::1] inflow, const double[:, :, ::1] sources, const int64_t[::1] keys,
        const double[:, ::1] listed, double[:, :, ::1] flows, double[:, ::1] total,
        double[:, :, ::1] weights, int level, int64_t[::1] counters, double share,
    ):
        """`inflow` is that at time 0, and `flows` is zero. One row of `weights` sums all times."""
        if self.reversed_edges is None:
            self.reverse_edges()
        cdef step_t step = self.into
        step.discount, step.width = discount, flows.shape[2]
        cdef forward_t arrays = forward_t(NULL, NULL, NULL, NULL, NULL, NULL, NULL)
        if keys is not None and keys.shape[0]:
            step.keys, step.n_keys, arrays.listed = &keys[0], keys.shape[0], &listed[0, 0]
        if total is not None:
            arrays.total = &total[0, 0]
        cdef forward_copy_t take = forward_copy_at(level)
        cdef int64_t stored = 0 if sources is None else sources.shape[0]
        cdef int64_t task, time, part, turn = 0, work = 0
        try:
            with nogil:
                while (task := claim_task(&counters[0], steps, self.parts, share, &turn)) >= 0:
                    time, part = task // self.parts, task % self.parts
                    self.set_time(&step, time, is_timed, &policy[0, 0], policy.shape[0])
                    arrays.earlier, arrays.flow = &flows[1 - time % 2, 0, 0], &flows[time % 2, 0, 0]
                    arrays.inflow = arrays.source = NULL
                    if inflow is not None and not time:
                        arrays.inflow = &inflow[0, 0]
                    if time < stored:
                        arrays.source = &sources[time, 0, 0]
                    if weights is not None:
                        arrays.weight = &weights[time if weights.shape[0] > 1 else 0, 0, 0]
                    take(&step, &arrays, self.cuts[part], self.cuts[part + 1])
                    finish_task(&counters[0])
                    poll(&work, 8 + self.n_edges // self.parts * (1 + step.width // 2))
        except BaseException:
            abandon_tasks(&counters[0], steps, self.parts)
            raise
