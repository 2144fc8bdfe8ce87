"""Adds up observed paths by destination and state, in one pass over their steps."""
import numpy as np

from libc.stdint cimport INT64_MAX, int64_t, uint8_t

from common cimport poll, position_t, state_t


cdef packed struct Seen:
    double visits, net
    int64_t entry
    state_t state
    uint8_t is_point


cdef object SEEN = np.dtype(
    [("visits", "f8"), ("net", "f8"), ("entry", "i8"), ("state", "i4"), ("is_point", "u1")]
)


cdef inline Seen* row_of(
    state_t state, Seen* seen, position_t* row, int64_t first, int64_t* count
) noexcept nogil:
    """A state's row among those from `first` on, which is added if it has none."""
    if row[state] < first:
        row[state] = count[0]
        seen[count[0]] = Seen(0, 0, -1, state, False)
        count[0] += 1
    return seen + row[state]


def tally(
    dynamics, const state_t[::1] arrival, steps, const position_t[::1] start,
    const state_t[::1] episodes, double discount,
):
    """Those `episodes[start[k]:start[k + 1]]` go to destination k.

    Returns the count of each pair, and for each destination a run of `SEEN` rows with its offset.
    `visits` are the weighted decisions in the state. `net` is what leaves it less γ times what
    enters, and is 0 unless `is_point`. `entry` is a step at which a path starts or breaks off
    there, or -1.
    """
    cdef const state_t[::1] tail = dynamics.pair_state, head = dynamics.target, pair = steps.pair
    cdef const position_t[::1] offset = steps.start
    cdef const double[::1] weight = steps.weight
    cdef bint is_weighted = steps.weight is not None
    most = min(2 * len(steps.pair), (len(start) - 1) * dynamics.n_states)
    counts, found, ends = np.zeros(len(head)), np.empty(most, SEEN), np.zeros(len(start), np.int64)
    cdef double[::1] taken = counts
    cdef Seen[::1] seen = found
    cdef position_t[::1] end = ends, row = np.full(dynamics.n_states, -1, np.int64)
    cdef int64_t k, i, step, last, count = 0, work = 0
    cdef double own, entering
    cdef bint is_joined
    cdef Seen* at
    cdef state_t y
    with nogil:
        for k in range(start.shape[0] - 1):
            for i in range(start[k], start[k + 1]):
                last, is_joined, entering = offset[episodes[i] + 1] - 1, False, 0
                for step in range(offset[episodes[i]], last + 1):
                    own, y = weight[step] if is_weighted else 1, head[pair[step]]
                    taken[pair[step]] += own
                    at = row_of(tail[pair[step]], &seen[0], &row[0], end[k], &count)
                    at.visits += own
                    if own != entering or not is_joined:
                        at.net, at.is_point = at.net + (own - entering), True
                        at.entry = step if at.entry < 0 and not is_joined else at.entry
                    is_joined = step < last and tail[pair[step + 1]] == y
                    entering = discount * own if is_joined else 0
                    if not is_joined and arrival[y] != k:
                        at = row_of(y, &seen[0], &row[0], end[k], &count)
                        at.net, at.is_point = at.net - discount * own, True
                        at.entry = step if at.entry < 0 else at.entry
                    poll(&work, 8)
            end[k + 1] = count
    return counts, found[:count], ends


def first_faults(
    const state_t[::1] node, const uint8_t[::1] is_zone, const state_t[::1] pair,
    const position_t[::1] first, const state_t[::1] goal,
):
    """The first step that leaves its path's `goal`, and the first that passes through a zone.

    Either is -1 if there is none. Each pair leaves a `node`, and each path has a `first` step.
    """
    cdef int64_t i, step, end, past = INT64_MAX, passing = INT64_MAX, work = 0
    with nogil:
        for i in range(first.shape[0]):
            end = first[i + 1] if i + 1 < first.shape[0] else pair.shape[0]
            for step in range(first[i], end):
                if node[pair[step]] == goal[i]:
                    past = min(past, step)
                if is_zone[node[pair[step]]] and step > first[i]:
                    passing = min(passing, step)
                poll(&work, 2)
    return (past if past < INT64_MAX else -1), (passing if passing < INT64_MAX else -1)
