"""Checks recorded steps against the dynamics, and draws new ones. Cost: O(log edges) a step."""
import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t, uint32_t, uint64_t

from common cimport poll, position_t, state_t

cdef enum:
    LONG_ROW = 64  # of pairs or edges; a shorter one is read from end to end


cdef struct BitGenerator:  # NumPy's bitgen_t, whose layout is part of its public C API
    void* state
    uint64_t (*next_uint64)(void* state) noexcept nogil
    uint32_t (*next_uint32)(void* state) noexcept nogil
    double (*next_double)(void* state) noexcept nogil


def first_impossible(dynamics, const state_t[::1] pair, const state_t[::1] next_state):
    """The first i for which `pair[i]` cannot lead to `next_state[i]`, or -1.

    A negative next state is not checked.
    """
    cdef const position_t[::1] edge_start = dynamics.edge_start
    cdef const state_t[::1] target = dynamics.target
    cdef int64_t i, edge, count, half, work = 0, found = -1
    with nogil:
        for i in range(pair.shape[0]):
            if next_state[i] < 0:
                continue
            edge = edge_start[pair[i]]
            count = edge_start[pair[i] + 1] - edge
            while count > 1:
                half = count >> 1
                edge += half if target[edge + half] <= next_state[i] else 0
                count -= half
            if target[edge] != next_state[i]:
                found = i
                break
            poll(&work, 4)
    return found


def pairs_between(dynamics, const state_t[::1] state, const state_t[::1] next_state):
    """The pair that can make each move: -1 if none can, and -2 if several can."""
    cdef const position_t[::1] pair_start = dynamics.pair_start, edge_start = dynamics.edge_start
    cdef const state_t[::1] target = dynamics.target
    result = np.full(state.shape[0], -1, np.int32)
    cdef state_t[::1] found = result
    # The moves from a state with many edges wait in a list, and then share one look at those.
    cdef position_t[::1] waiting = np.zeros(dynamics.n_states, np.int64)
    cdef position_t[::1] earlier = np.empty(state.shape[0], np.int64)
    cdef state_t[::1] pair_to = np.full(dynamics.n_states, -1, np.int32)
    cdef int64_t i, x, pair, edge, work = 0
    with nogil:
        for i in range(state.shape[0]):
            x = state[i]
            if edge_start[pair_start[x + 1]] - edge_start[pair_start[x]] > LONG_ROW:
                earlier[i], waiting[x] = waiting[x], i + 1
            else:
                for pair in range(pair_start[x], pair_start[x + 1]):
                    for edge in range(edge_start[pair], edge_start[pair + 1]):
                        if target[edge] == next_state[i]:
                            found[i] = pair if found[i] == -1 else -2
            poll(&work, 16)
        for x in range(waiting.shape[0]):
            if not (i := waiting[x]):
                continue
            for pair in range(pair_start[x], pair_start[x + 1]):
                for edge in range(edge_start[pair], edge_start[pair + 1]):
                    pair_to[target[edge]] = pair if pair_to[target[edge]] == -1 else -2
            while i:
                found[i - 1], i = pair_to[next_state[i - 1]], earlier[i - 1]
                poll(&work, 16)
            for edge in range(edge_start[pair_start[x]], edge_start[pair_start[x + 1]]):
                pair_to[target[edge]] = -1
                poll(&work, 2)
    return result


cdef inline int64_t draw(
    BitGenerator* generator, const double* probability, double* sums, int64_t first, int64_t end
) noexcept nogil:
    """An index by its probability. Rounding cannot pick one whose probability is 0.

    A long row is searched by its running `sums`, which are zeros until it is first drawn from.
    """
    cdef double left = generator.next_double(generator.state), total = 0
    cdef int64_t i, half, last_possible = first
    if end - first > LONG_ROW:
        if sums[end - 1] == 0:
            for i in range(first, end):
                sums[i] = total = total + probability[i]
        left, i = left * sums[end - 1], end - first
        while i > 1:
            half = i >> 1
            first += half if sums[first + half - 1] <= left else 0
            i -= half
        return first
    for i in range(first, end):
        left -= probability[i]
        if left < 0:
            return i
        if probability[i] > 0:
            last_possible = i
    return last_possible


def draw_episodes(
    dynamics, const double[:, ::1] policy, const state_t[::1] starts, int64_t length,
    int64_t most_steps, bit_generator,
):
    """The pairs of one episode from each start, and the offset at which each episode begins.

    An episode stops at a terminal state or after `length` decisions. `policy` has a row for each
    time, or one for all. Returns None if there would be more than `most_steps` decisions.
    """
    cdef BitGenerator* generator = <BitGenerator*>PyCapsule_GetPointer(
        bit_generator.capsule, "BitGenerator"
    )
    cdef const position_t[::1] pair_start = dynamics.pair_start, edge_start = dynamics.edge_start
    cdef const state_t[::1] target = dynamics.target
    cdef bint stochastic = dynamics.probabilities is not None, timed = policy.shape[0] > 1
    cdef const double[::1] probability = dynamics.probabilities.values if stochastic else None
    cdef double[:, ::1] pair_sums = np.zeros((policy.shape[0], policy.shape[1]))
    cdef double[::1] edge_sums = np.zeros(target.shape[0])
    cdef state_t[::1] taken = np.empty(1024, np.int32)
    cdef position_t[::1] offset = np.zeros(starts.shape[0] + 1, np.int64)
    cdef int64_t episode, time, row, pair, edge, count = 0, work = 0
    cdef state_t x
    with bit_generator.lock, nogil:
        for episode in range(starts.shape[0]):
            x = starts[episode]
            for time in range(length):
                if pair_start[x] == pair_start[x + 1]:
                    break
                if count == taken.shape[0]:
                    with gil:
                        if count >= most_steps:
                            return None
                        taken = np.pad(taken, (0, min(count, most_steps - count)))
                row = time if timed else 0
                pair = draw(
                    generator, &policy[row, 0], &pair_sums[row, 0], pair_start[x], pair_start[x + 1]
                )
                edge = pair
                if stochastic:
                    edge = draw(
                        generator, &probability[0], &edge_sums[0], edge_start[pair],
                        edge_start[pair + 1],
                    )
                taken[count], x = pair, target[edge]
                count += 1
                poll(&work, LONG_ROW)
            offset[episode + 1] = count
    return np.array(taken[:count]), np.asarray(offset)
