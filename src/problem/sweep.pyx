"""Backward induction on several reward changes at once, in floats or modulo a prime.

A change is invisible when, at every occupied (time, state), all actions have the same value.
The sweep reports the differences between them. Cost: O(edges of each layer) for each change.
"""
import numpy as np

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from chunks cimport newest_chunk, older_chunk
from common cimport poll, position_t, state_t
from modular cimport Modulus
from scalars cimport arithmetic, negative, plus, scalar, times

cdef extern from "simd.h" nogil:
    void prefetch_for_reading(const void* address)

cdef enum:
    AHEAD = 32  # edges; the states of a layer mostly come in order


def sweep(dynamics, chunks, probabilities, discount, changes, values, differences, largest,
          int64_t time, int64_t stop, last, completed, uint64_t prime):
    """Step back from `time` towards `stop`. Returns the time reached and the number of rows.

    `values[t % 2]` holds the discounted values at time t. Modulo a prime, the sweep halts after
    the first step with a difference, and writes as many non-zero rows as fit in `differences`. In
    floats it adds every row to `differences`, with a random sign and going round once that is full,
    and raises `largest` to each change's largest value.

    With `last`, each state's last decision is not checked. The change of its first pair is taken
    as its value then, and the changes that give that value are written to `completed`.
    """
    if prime:
        return sweep_in[uint64_t](dynamics, chunks, probabilities, <uint64_t>discount, changes,
                                  values, differences, largest, time, stop, last, completed, prime)
    return sweep_in[double](dynamics, chunks, probabilities, <double>discount, changes,
                            values, differences, largest, time, stop, last, completed, prime)


cdef inline void expect(
    const scalar* probability, const state_t* target, int64_t first, int64_t stop,
    const scalar* values, int64_t width, scalar* means, const Modulus* m,
) noexcept nogil:
    """The mean of each column of `values` over these edges. Four sums fit in registers."""
    cdef scalar sums[4]
    cdef const scalar* row
    cdef int64_t edge, k, lane
    for k in range(0, width - 3, 4):
        for lane in range(4):
            sums[lane] = 0
        for edge in range(first, stop):
            row = values + target[edge] * width + k
            for lane in range(4):
                sums[lane] = plus(sums[lane], times(probability[edge], row[lane], m), m)
        for lane in range(4):
            means[k + lane] = sums[lane]
    for k in range(width & ~3, width):
        sums[0] = 0
        for edge in range(first, stop):
            row = values + target[edge] * width + k
            sums[0] = plus(sums[0], times(probability[edge], row[0], m), m)
        means[k] = sums[0]


cdef tuple sweep_in(
    dynamics, chunks, const scalar[::1] probabilities, scalar discount,
    const scalar[:, ::1] changes, scalar[:, :, ::1] values, scalar[:, ::1] differences,
    double[::1] largest, int64_t time, int64_t stop, const int64_t[::1] last,
    scalar[:, ::1] completed, uint64_t prime,
):
    cdef const position_t[::1] pair_start = dynamics.pair_start, chunk_start = chunks[1]
    cdef const position_t[::1] edge_start = dynamics.edge_start
    cdef const state_t[::1] target = dynamics.target, states = chunks[0]
    cdef int64_t onset = chunks[2], period = chunks[3], width = changes.shape[1]
    cdef int64_t chunk, i, k, pair, first, edge, work = 0, final = target.shape[0] - 1
    cdef int64_t found = 0, row = 0, room = differences.shape[0]
    cdef bint stochastic = probabilities is not None, completes = last is not None, differs, is_last
    cdef Modulus m = arithmetic(prime)
    cdef const scalar* later
    cdef const scalar* own
    cdef const scalar* earned = &changes[0, 0]
    cdef scalar* now
    cdef const scalar* expected
    cdef scalar[::1] means = np.empty(width, np.uint64 if prime else np.float64)
    cdef scalar value
    cdef double sign = 1
    cdef uint64_t bits = 0
    cdef state_t x
    if completes:
        earned = &completed[0, 0]
    with nogil:
        while time > stop and not (prime and found):
            later = &values[time & 1, 0, 0]
            time -= 1
            chunk = newest_chunk(time, chunk_start.shape[0] - 1, period)
            while chunk >= 0:
                for i in range(chunk_start[chunk], chunk_start[chunk + 1]):
                    x = states[i]
                    first, now = pair_start[x], &values[time & 1, x, 0]
                    is_last = completes and last[x] == time
                    for pair in range(first, pair_start[x + 1]):
                        differs, own = False, earned + pair * width
                        for edge in range(edge_start[pair], edge_start[pair + 1]):
                            prefetch_for_reading(later + target[min(edge + AHEAD, final)] * width)
                        if stochastic:
                            expected = &means[0]
                            expect(&probabilities[0], &target[0], edge_start[pair],
                                   edge_start[pair + 1], later, width, &means[0], &m)
                        else:
                            expected = later + target[pair] * width
                        if is_last:
                            for k in range(width):
                                now[k] = changes[first, k]
                                completed[pair, k] = plus(now[k], negative(expected[k], &m), &m)
                        elif pair == first:
                            for k in range(width):
                                now[k] = plus(own[k], expected[k], &m)
                        elif scalar is double:
                            for k in range(width):
                                differences[row, k] += sign * (own[k] + expected[k] - now[k])
                        elif found < room:
                            for k in range(width):
                                value = plus(own[k], expected[k], &m)
                                differences[found, k] = plus(value, negative(now[k], &m), &m)
                                differs |= value != now[k]
                        if scalar is not double:
                            found += differs
                        elif pair > first and not is_last:
                            found, row = found + 1, row + 1 if row + 1 < room else 0
                            # Knuth's generator, so that each sweep gets the same signs.
                            bits = bits * 6364136223846793005ULL + 1442695040888963407ULL
                            sign = 1 - 2 * <double><int64_t>(bits >> 63)
                    if discount != 1:
                        for k in range(width):
                            now[k] = times(now[k], discount, &m)
                    if scalar is double:
                        for k in range(width):
                            largest[k] = max(largest[k], fabs(now[k]))
                    poll(&work, (1 + 2 * (pair_start[x + 1] - first)) * width)
                chunk = older_chunk(chunk, onset, period)
    return time, found
