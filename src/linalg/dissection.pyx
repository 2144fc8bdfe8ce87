"""Nested dissection (George 1973), with distances from a few far vertices as the coordinates.

Along an edge a distance changes by at most 1, and so does half the difference of two. So each
level of such a coordinate separates the lower vertices from the higher. A part is cut at its best
level, which is found by counting: after the searches no edge is read again. O(edges + n log n).
"""
import numpy as np

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t

from common cimport poll, position_t

cdef enum:
    LANDMARKS = 5
    COORDINATES = LANDMARKS * (LANDMARKS + 1) // 2
    LEAF = 96      # vertices; minimum degree orders a smaller part as well as cuts would
    DEEPEST = 40

ctypedef struct Point:
    int32_t vertex
    int32_t distance[LANDMARKS + 1]  # the last is 0

ctypedef struct Cut:
    int first   # the landmarks of its coordinate
    int second
    int32_t level
    double cost


cdef inline int32_t coordinate(const Point* point, int first, int second) noexcept nogil:
    return (point.distance[first] - point.distance[second]) >> (second < LANDMARKS)


cdef Cut best_cut(const Point* points, Py_ssize_t n, int32_t* count) noexcept nogil:
    """The level with the fewest vertices for the pairs that it separates. `count` stays zero."""
    cdef Cut best = Cut(-1, -1, 0, 1.0 / n)  # a quarter of the vertices is no cut worth having
    cdef int first, second
    cdef int32_t level, low, high
    cdef Py_ssize_t i
    cdef double below, pairs
    for first in range(LANDMARKS):
        for second in range(first + 1, LANDMARKS + 1):
            low, high, below = INT32_MAX, -INT32_MAX, 0
            for i in range(n):
                level = coordinate(points + i, first, second)
                low, high = min(low, level), max(high, level)
                count[level] += 1
            for level in range(low, high + 1):
                pairs = below * (n - below - count[level])
                if count[level] < best.cost * pairs and 8 * pairs > <double>n * n:
                    best = Cut(first, second, level, count[level] / pairs)
                below += count[level]
                count[level] = 0
    return best


cdef int dissect(
    Point* points, Py_ssize_t n, int depth, int32_t* count, uint8_t* stage, int64_t* work
) except -1 nogil:
    if n <= LEAF or depth == DEEPEST:
        return 0
    poll(work, COORDINATES * n)
    cdef Cut cut = best_cut(points, n, count)
    cdef Py_ssize_t below = 0, i = 0, above = n
    cdef int32_t level
    if cut.first < 0:
        return 0
    while i < above:
        level = coordinate(points + i, cut.first, cut.second)
        if level > cut.level:
            above -= 1
            points[i], points[above] = points[above], points[i]
            continue
        if level < cut.level:
            points[i], points[below] = points[below], points[i]
            below += 1
        else:
            stage[points[i].vertex] = DEEPEST - depth
        i += 1
    dissect(points, below, depth + 1, count, stage, work)
    return dissect(points + above, n - above, depth + 1, count, stage, work)


def stages(const position_t[::1] start, const int32_t[::1] target, const uint8_t[::1] is_hub):
    """For each vertex 0, or for that of a separator a number above those of the two sides."""
    cdef Py_ssize_t n = start.shape[0] - 1, root, size, head, tail, i
    cdef uint8_t[::1] stage = np.zeros(n, np.uint8)
    cdef int32_t[::1] storage = np.zeros((n + 1) * sizeof(Point) // 4, np.int32)
    cdef Point* points = <Point*>&storage[0]
    cdef int32_t[::1] count = np.zeros(2 * n + 1, np.int32)
    cdef int32_t[::1] members = np.empty(n, np.int32), queue = np.empty(n, np.int32)
    cdef int32_t[::1] nearest = np.empty(n, np.int32)  # each member's distance from any landmark
    cdef int32_t[::1] distance = np.where(is_hub, np.int32(0), np.int32(-1))
    cdef int32_t x, far
    cdef int landmark
    cdef position_t edge
    cdef int64_t work = 0
    with nogil:
        for root in range(n):
            if distance[root] >= 0:
                continue
            # The first search only finds the component, and a vertex on its rim.
            far = root
            for landmark in range(-1, LANDMARKS):
                queue[0], distance[far], head, tail = far, 0, 0, 1
                while head < tail:
                    x = queue[head]
                    head += 1
                    for edge in range(start[x], start[x + 1]):
                        if distance[target[edge]] < 0:
                            distance[target[edge]], queue[tail] = distance[x] + 1, target[edge]
                            tail += 1
                    poll(&work, 1 + start[x + 1] - start[x])
                size, far = tail, queue[tail - 1]
                if size <= LEAF:
                    break
                for i in range(size):
                    if landmark < 0:
                        members[i], nearest[i] = queue[i], INT32_MAX
                    else:
                        points[i].vertex = members[i]
                        points[i].distance[landmark] = distance[members[i]]
                        nearest[i] = min(nearest[i], distance[members[i]])
                        if i == 0 or nearest[i] > nearest[head]:
                            head, far = i, members[i]
                    if landmark < LANDMARKS - 1:
                        distance[members[i]] = -1
            dissect(points, size, 0, &count[n], &stage[0], &work)
    return stage.base
