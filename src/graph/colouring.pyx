"""Checks a guess at the period by colouring the states: O(states + edges).

If each edge leads from a colour to the next one modulo g, then g divides every cycle length. An
edge that is plainly on no cycle is exempt: one into a dead end, or into an earlier search's states.
Any search tree gives valid colours. So the first search begins with a scan in storage order, which
finishes a naturally numbered grid, and goes on breadth first, which can fetch its data ahead.
See claims G5 and G6 of docs/internals/proofs-graph.md.
"""
import numpy as np

from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t

from common cimport poll, state_t
from search cimport offset_t, prefetch

cdef enum:
    RUN = 2048       # states between two polls
    AHEAD = 24       # places in the queue between a prefetch and its use
    MIN_WAITING = 8  # with a shorter queue, each step waits for memory
    DENSE_FROM = 12  # edges for each state; few states then find a new one

ctypedef fused colour_t:
    uint8_t
    uint32_t

# Each shape of graph gets its own loops, as a test for it would slow the others by a quarter.
ctypedef struct Thin:
    char unused
ctypedef struct Usual:
    char unused
ctypedef struct Dense:
    char unused

ctypedef fused shape_t:
    Thin
    Usual
    Dense


def colour_states(
    const offset_t[::1] start, const state_t[::1] target, uint32_t g, state_t root=-1,
    state_t goal=-1,
):
    """Colour modulo g the states that `root` reaches, or all states. With g = 0 no colour repeats.

    Returns the colours (0 for a state not reached) and the first clash, which is None if all edges
    fit. A clash is (the search's root, the edge's head, the edge's slack). The search ends early
    once `goal` has a colour. It gives up, and the colours are None, if the graph is too narrow for
    a breadth-first search to pay.
    """
    cdef bint is_small = 0 < g < 255
    colours = np.zeros(start.shape[0] - 1, np.uint8 if is_small else np.uint32)
    cdef uint8_t[::1] small = colours if is_small else None
    cdef uint32_t[::1] large = None if is_small else colours
    if is_small:
        return by_shape(start, target, small, g, root, goal)
    return by_shape(start, target, large, g if g else UINT32_MAX - 1, root, goal)


cdef by_shape(
    const offset_t[::1] start, const state_t[::1] target, colour_t[::1] colours, uint32_t g,
    state_t root, state_t goal,
):
    if 2 * target.shape[0] < 3 * start.shape[0]:
        return colour_all(start, target, colours, g, root, goal, <Thin*>NULL)
    if target.shape[0] < DENSE_FROM * start.shape[0]:
        return colour_all(start, target, colours, g, root, goal, <Usual*>NULL)
    return colour_all(start, target, colours, g, root, goal, <Dense*>NULL)


cdef colour_all(
    const offset_t[::1] starts, const state_t[::1] targets, colour_t[::1] colours, uint32_t g,
    state_t only, state_t goal, shape_t* _,
):
    """Colours run from 1 to g. An unseen state has 0, and one of an earlier search has g + 1.

    `queue[first - 1:tail]` holds the states of the latest search. `first` is 0 for the first
    search, whose scan expands `scanned` states without queueing them.
    """
    cdef int64_t n = starts.shape[0] - 1, head = 0, tail = 0, first = 0, scanned = 0, work = 0
    cdef int64_t root = 0, x = 0, i
    cdef state_t[::1] waiting = np.empty(n + 1, np.int32)
    cdef state_t* queue = &waiting[0]
    cdef const offset_t* start = &starts[0]
    cdef const state_t* target = &targets[0] if targets.shape[0] else NULL
    cdef colour_t* colour = &colours[0] if n else NULL
    cdef bint is_dense = shape_t is Dense
    with nogil:
        for root in range(max(only, 0), n if only < 0 else only + 1):
            if colour[root] or start[root] == start[root + 1]:
                continue
            # Only a further search needs the last one's states to be set apart.
            if scanned and not first:
                for x in range(n):
                    colour[x] = g + 1 if colour[x] else 0
            for i in range(first - 1 if first else tail, tail):
                colour[queue[i]] = g + 1
            colour[root] = 1
            if scanned:
                queue[tail] = root
                first = tail = tail + 1
            x = n if scanned else root
            while x < n:
                if colour[x]:
                    if shape_t is Thin:
                        i = min(RUN - 1 - scanned % RUN, n - 1 - x)
                        i = follow_chain(start, target, colour, x, i, g)
                        x, scanned = x + i, scanned + i
                    if not (is_dense and is_done(start, target, colour, x, g)):
                        tail = expand(start, target, colour, queue, tail, x, g, True)
                    if tail < 0:
                        break
                    scanned += 1
                    if scanned % RUN == 0:
                        if goal >= 0 and colour[goal]:
                            head = tail
                            break
                        poll(&work, 8 * RUN)
                x += 1
            while head < tail:
                if tail - head > 2 * AHEAD:
                    prefetch(start + queue[head + 2 * AHEAD])
                    prefetch(target + start[queue[head + AHEAD]])
                    if shape_t is Usual:
                        x = queue[head + AHEAD // 4]
                        for i in range(start[x], start[x + 1]):
                            prefetch(colour + target[i])
                elif tail - head > MIN_WAITING:
                    prefetch(start + queue[head + MIN_WAITING])
                    prefetch(target + start[queue[head + MIN_WAITING // 2]])
                x = queue[head]
                if not (is_dense and is_done(start, target, colour, x, g)):
                    tail = expand(start, target, colour, queue, tail, x, g, False)
                head += 1
                if head % RUN == 0 and tail >= 0:
                    if goal >= 0 and colour[goal]:
                        break
                    if tail - head < MIN_WAITING and 2 * (scanned + head) < n:
                        with gil:
                            return None, None
                    poll(&work, 16 * RUN)
            if tail < 0 or scanned + head >= n:
                break
    if tail >= 0:
        return colours.base, None
    return colours.base, (root, ~tail, <int64_t>colour[x] + 1 - colour[~tail])


cdef inline int64_t follow_chain(
    const offset_t* start, const state_t* target, colour_t* colour, int64_t x, int64_t most,
    uint32_t g,
) noexcept nogil:
    """Colour x + 1, x + 2, ... while each is new and the only successor of the one before.

    Returns how many. The next state is guessed, so no load waits for another.
    """
    cdef int64_t k = 0, edge = start[x]
    cdef uint32_t now = colour[x]
    while k < most and start[x + k + 1] == edge + k + 1 and target[edge + k] == x + k + 1:
        if colour[x + k + 1]:
            break
        k += 1
        now = now + 1 if now < g else 1
        colour[x + k] = now
    return k


cdef inline bint is_done(
    const offset_t* start, const state_t* target, const colour_t* colour, int64_t x, uint32_t g
) noexcept nogil:
    """Whether all of x's successors have the next colour. This takes no store and few branches."""
    cdef uint32_t wanted = colour[x] + 1 if colour[x] < g else 1, differs = 0
    cdef int64_t edge = start[x], end = start[x + 1]
    while edge + 4 <= end:
        differs |= (colour[target[edge]] ^ wanted) | (colour[target[edge + 1]] ^ wanted)
        differs |= (colour[target[edge + 2]] ^ wanted) | (colour[target[edge + 3]] ^ wanted)
        edge += 4
    for edge in range(edge, end):
        differs |= colour[target[edge]] ^ wanted
    return not differs


cdef inline int64_t expand(
    const offset_t* start, const state_t* target, colour_t* colour, state_t* queue,
    int64_t tail, int64_t x, uint32_t g, bint scanning,
) noexcept nogil:
    """Colour x's successors and queue the new ones. Returns the queue's end; ~y if y clashes."""
    cdef uint32_t wanted = colour[x] + 1 if colour[x] < g else 1, seen
    cdef int64_t edge, y
    for edge in range(start[x], start[x + 1]):
        y = target[edge]
        seen = colour[y]
        if scanning and seen == wanted:
            continue
        # One test, which is nearly always false. Whether y is new could not be predicted.
        if <uint64_t>seen * (seen ^ wanted):
            if seen <= g and start[y] < start[y + 1]:
                return ~y
            continue
        colour[y] = wanted
        queue[tail] = y
        tail += y < x if scanning else not seen
    return tail
