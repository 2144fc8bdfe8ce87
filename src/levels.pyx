"""Period finding by breadth-first levels (Denardo 1977): O(states + edges).

The slack of an edge x -> y is level(x) + 1 - level(y). A cycle's length is the sum of its slacks,
so their gcd divides every cycle length. That is a lower bound, and the period itself if the graph
is strongly connected. To do without that premise, the search also flags each state that it sees
lead back to the root. Edges into flagged states lie in the root's strong component, so the gcd of
their slacks is a multiple of that component's period. On most graphs the two bounds meet.

Unlike a depth-first search, this one knows its next states, and fetches their data ahead of time.
"""
import numpy as np

from libc.stdint cimport int64_t, uint32_t

from common cimport poll, position_t, state_t
from search cimport gcd, prefetch

cdef enum:
    AHEAD = 6          # places in the queue for each of the three dependent loads
    FIRST_REVIEW = 2048  # states searched before the width of the levels is first judged
    MIN_WIDTH = 8      # narrower levels leave nothing to fetch ahead


def bound_period(
    const position_t[::1] start, const state_t[::1] target, const state_t[::1] roots=None
):
    """Search from each root in turn that has edges and is still unseen; by default from all states.

    Returns None if the levels are too narrow for this method to pay. Otherwise:

    - `lower`, which divides the length of every cycle that was reached;
    - `upper`, a multiple of the gcd of those in the roots' components (0 if none was seen);
    - the number of searches made;
    - a mark for each state: 0 if unseen, else 2 * level + flag, with levels from 1.

    Without `roots` it stops once `upper` is 1.
    """
    cdef Py_ssize_t n = start.shape[0] - 1, head = 0, tail = 0, searches = 0, i
    cdef bint everywhere = roots is None
    cdef Py_ssize_t n_roots = n if everywhere else roots.shape[0], review = FIRST_REVIEW
    marks = np.zeros(n, np.uint32)
    cdef uint32_t[::1] mark = marks
    cdef state_t[::1] queue = np.empty(n + 1, np.int32)
    cdef uint32_t lower = 0, upper = 0, root_mark, next_mark = 2, seen, slack, leads_back
    cdef state_t x, y
    cdef position_t edge, end
    cdef bint narrow = False, loops
    cdef int64_t work = 0

    with nogil:
        for i in range(n_roots):
            x = i if everywhere else roots[i]
            if mark[x] or start[x] == start[x + 1]:
                continue
            # Levels go on rising, so a mark below this one belongs to an earlier search.
            root_mark = next_mark
            mark[x] = root_mark + 1
            queue[tail] = x
            tail += 1
            searches += 1
            while head < tail:
                if head + 3 * AHEAD < tail:
                    prefetch(&start[queue[head + 3 * AHEAD]])
                    prefetch(&target[0] + start[queue[head + 2 * AHEAD]])
                    y = queue[head + AHEAD]
                    for edge in range(start[y], start[y + 1]):
                        prefetch(&mark[target[edge]])
                x = queue[head]
                head += 1
                next_mark = (mark[x] & ~1u) + 2
                end = start[x + 1]
                poll(&work, 1 + end - start[x])
                if upper == 1:
                    if everywhere or tail == n:
                        break
                    for edge in range(start[x], end):
                        y = target[edge]
                        seen = mark[y]
                        queue[tail] = y
                        tail += seen == 0
                        mark[y] = seen if seen else next_mark
                    continue
                leads_back = loops = False
                for edge in range(start[x], end):
                    y = target[edge]
                    seen = mark[y]
                    if seen == 0:
                        mark[y] = next_mark
                        queue[tail] = y
                        tail += 1
                    elif seen >= root_mark:
                        slack = (next_mark + 1 - seen) >> 1
                        if gcd(lower, slack) != lower and start[y] < start[y + 1]:
                            lower = gcd(lower, slack)
                        if seen & 1:
                            upper = gcd(upper, slack)
                            leads_back = True
                        loops |= y == x
                mark[x] |= leads_back
                if loops and (leads_back or everywhere):
                    upper = 1
                if head >= review:
                    review *= 2
                    narrow = head < n // 2 and next_mark // 2 > head // MIN_WIDTH
                    if narrow:
                        break
            if head < tail or narrow:
                break
    return None if narrow else (lower, upper, searches, marks)
