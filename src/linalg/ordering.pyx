"""An order of elimination that causes little fill, and how much fill to expect beforehand.

Graphs are undirected: vertex v has the neighbours `target[start[v]:start[v + 1]]`, none twice.
"""
import numpy as np

from libc.math cimport log2, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from buckets cimport Buckets, discard, first, open_buckets, place
from common cimport poll, position_t
from forest cimport find
from search cimport fetch_ahead


def links(const position_t[::1] start, const int32_t[::1] column, const int32_t[::1] block):
    """The graph that joins i and j of one block if a square matrix has the entry ij or ji."""
    cdef Py_ssize_t n = start.shape[0] - 1, i, j
    cdef position_t[::1] bound = np.zeros(n + 1, np.int64)
    cdef int32_t[::1] target = np.empty(2 * column.shape[0], np.int32)
    cdef int32_t[::1] met_by = np.full(n, -1, np.int32)
    cdef position_t e, begin, kept = 0
    cdef int64_t work = 0
    with nogil:
        for i in range(n):
            for e in range(start[i], start[i + 1]):
                j = column[e]
                if j != i and block[j] == block[i]:
                    bound[i] += 1
                    bound[j] += 1
            poll(&work, 2 * (1 + start[i + 1] - start[i]))
        for i in range(n):
            bound[i + 1] += bound[i]
        for i in range(n):
            for e in range(start[i], start[i + 1]):
                j = column[e]
                if j != i and block[j] == block[i]:
                    bound[i] -= 1
                    bound[j] -= 1
                    target[bound[i]], target[bound[j]] = j, i
            poll(&work, 4 * (1 + start[i + 1] - start[i]))
        for i in range(n):
            begin, bound[i] = bound[i], kept
            for e in range(begin, bound[i + 1]):
                j = target[kept] = target[e]
                kept += met_by[j] != i
                met_by[j] = i
            poll(&work, 1 + bound[i + 1] - begin)
        bound[n] = kept
    return bound.base, target.base[:kept].copy()


cdef inline bint is_hub(Py_ssize_t degree, Py_ssize_t n) noexcept nogil:
    """Hubs go last. Tracking their degrees would take quadratic time."""
    return degree > 16 and degree > min(10 * sqrt(n), n // 2)


def hubs(const position_t[::1] start):
    """A mask of the vertices that are hubs."""
    cdef Py_ssize_t n = start.shape[0] - 1, x
    cdef uint8_t[::1] mask = np.empty(n, np.uint8)
    for x in range(n):
        mask[x] = is_hub(start[x + 1] - start[x], n)
    return mask.base.view(bool)


def by_levels(const position_t[::1] start, const int32_t[::1] target):
    """The vertices of a directed graph in reverse breadth-first order, with the hubs last.

    Neighbours are then about a level apart. None if a level holds much of the graph.
    """
    cdef Py_ssize_t n = start.shape[0] - 1, head, tail = 0, root
    cdef const int32_t* edges = &target[0] if target.shape[0] else NULL
    cdef int32_t[::1] queue = np.empty(n + 1, np.int32), is_met = np.zeros(n, np.int32)
    cdef int32_t x
    cdef position_t edge
    cdef int64_t work = 0
    with nogil:
        for x in range(n):
            if is_hub(start[x + 1] - start[x], n):
                queue[tail], is_met[x] = x, True
                tail += 1
        head = tail
        for root in range(n):
            queue[tail] = <int32_t>root
            tail += not is_met[root]
            is_met[root] = True
            while head < tail <= head + 16 + n // 16:
                fetch_ahead(&start[0], edges, &is_met[0], &queue[head], tail - head)
                x = queue[head]
                head += 1
                for edge in range(start[x], start[x + 1]):
                    queue[tail] = target[edge]
                    tail += not is_met[target[edge]]
                    is_met[target[edge]] = True
                poll(&work, 1 + start[x + 1] - start[x])
            if head < tail:
                break
    return None if head < tail else queue.base[:n][::-1].copy()


def widest_separator(const position_t[::1] start, const int32_t[::1] target):
    """About the side of the largest dense block in the factors, and the depth of the search.

    It takes nearly linear time.

    In a breadth-first search, the vertices of one level that are joined through that level and
    deeper ones cut those off from the rest. The largest such set has 1 vertex on a tree, about the
    side of a grid, and much of a random graph. Hubs are left out of the search, and added.
    """
    cdef Py_ssize_t n = start.shape[0] - 1, head = 0, tail = 0, widest = 0, hubs = 0, root, i
    cdef const int32_t* edges = &target[0] if target.shape[0] else NULL
    cdef int32_t[::1] level = np.full(n, -1, np.int32)  # -2 for a hub
    cdef int32_t[::1] queue = np.empty(n, np.int32)
    cdef int32_t[::1] parent = np.arange(n, dtype=np.int32)
    cdef int32_t[::1] members = np.zeros(n, np.int32)
    cdef int32_t x, y
    cdef position_t edge
    cdef int64_t work = 0
    with nogil:
        for i in range(n):
            if is_hub(start[i + 1] - start[i], n):
                level[i] = -2
                hubs += 1
        for root in range(n):
            if level[root] != -1:
                continue
            level[root] = 0
            queue[tail] = <int32_t>root
            tail += 1
            while head < tail:
                fetch_ahead(&start[0], edges, &level[0], &queue[head], tail - head)
                x = queue[head]
                head += 1
                for edge in range(start[x], start[x + 1]):
                    y = target[edge]
                    if level[y] == -1:
                        level[y] = level[x] + 1
                        queue[tail] = y
                        tail += 1
                poll(&work, 1 + start[x + 1] - start[x])
        while tail > 0:
            # Join the deepest level left, queue[head:tail], to what lies below, and count.
            head = tail
            while head > 0 and level[queue[head - 1]] == level[queue[tail - 1]]:
                head -= 1
                x = queue[head]
                for edge in range(start[x], start[x + 1]):
                    if level[target[edge]] >= level[x]:
                        y = find(&parent[0], target[edge])
                        parent[find(&parent[0], x)] = y
                poll(&work, 1 + start[x + 1] - start[x])
            for i in range(head, tail):
                x = find(&parent[0], queue[i])
                members[x] += 1
                widest = max(widest, members[x])
            for i in range(head, tail):
                members[find(&parent[0], queue[i])] = 0
            tail = head
    return widest + hubs, np.max(level, initial=0)


# A vertex until it is eliminated, and then the clique that its elimination leaves.
ctypedef struct Node:
    position_t list     # in the pool: a vertex's cliques, then its neighbours; a clique's members
    int32_t length
    int32_t cliques     # how many entries of a vertex's list are cliques
    int32_t weight      # the vertices that it stands for; 0 if it is a hub or is gone
    int32_t degree      # a bound on a vertex's degree; the weight of a clique's members
    int32_t outside     # the weight of a clique's members that are not in the newest clique
    int32_t seen        # the last pivot that met it
    int32_t absorber    # the later clique that contains this one, or -1
    int32_t twin        # the next vertex with the same hash


cdef inline Py_ssize_t key(Py_ssize_t degree) noexcept nogil:
    return degree if degree < 512 else <Py_ssize_t>(64 * log2(degree)) - 64


def minimum_degree(
    const position_t[::1] start,
    const int32_t[::1] target,
    const int32_t[::1] block,
    double most_reads,
    const uint8_t[::1] stage=None,
):
    """Each vertex's place in the order, and its group: the vertices that are eliminated together.

    This is the approximate minimum degree method (Amestoy, Davis and Duff 1996). Fill is kept as
    cliques, and vertices with equal lists merge. No edge joins two blocks; they come out in order.
    The result is None if it takes more than `most_reads` entries of lists to find. With `stage`,
    a vertex is not chosen until all those of lower stages are gone.
    """
    cdef Py_ssize_t n = start.shape[0] - 1, left = n, n_pivots = 0, i, k
    cdef position_t e, begin, out, used = target.shape[0]
    cdef int32_t[::1] pool = np.concatenate([target, np.empty(4 * n + 1, np.int32)])
    cdef int64_t[::1] storage = np.empty((n + 1) * sizeof(Node) // 8, np.int64)
    cdef Node* nodes = <Node*>&storage[0]
    cdef Node* v
    cdef Node* u
    cdef int32_t[::1] group = np.arange(n, dtype=np.int32), pivots = np.empty(n, np.int32)
    cdef int32_t[::1] mass = np.zeros(n, np.int32)  # the size of each pivot's group
    cdef int32_t[::1] hashed = np.full(2 * n, -1, np.int32)  # the first vertex with each hash
    cdef int64_t[::1] listed = np.full(n, -1, np.int64)  # the last comparison whose list held it
    cdef int32_t p, x, y, total, cliques
    cdef int64_t degree, work = 0, comparison = 0
    cdef uint64_t code, mask
    cdef int64_t[::1] zeros = np.zeros(n, np.int64)  # in each group's panel
    if stage is None:
        stage = np.zeros(n, np.uint8)
    cdef int64_t[::1] by_stage = np.argsort(stage, stable=True)
    cdef Py_ssize_t admitted = 0
    cdef int current = -1
    cdef Buckets queue
    _links = open_buckets(&queue, n)
    with nogil:
        for x in range(n):
            k = start[x + 1] - start[x]
            nodes[x] = Node(start[x], k, 0, not is_hub(k, n), k, 0, -1, -1, -1)
        while (p := first(&queue)) >= 0 or admitted < n:
            if p < 0:
                current, k = stage[by_stage[admitted]], admitted
                while admitted < n and stage[by_stage[admitted]] == current:
                    admitted += 1
                for i in range(admitted - 1, k - 1, -1):
                    if nodes[by_stage[i]].weight:
                        place(&queue, by_stage[i], key(nodes[by_stage[i]].degree))
                continue
            if most_reads < 0:
                with gil:
                    return None
            discard(&queue, p)
            if used + n > pool.shape[0]:
                with gil:
                    pool = np.concatenate([pool, np.empty(used, np.int32)])
            # The new clique: the pivot's neighbours, and the members of its cliques.
            mass[p], nodes[p].weight, begin, total = nodes[p].weight, 0, used, 0
            for k in range(nodes[p].cliques + 1):
                u, i = nodes + p, nodes[p].cliques
                if k < nodes[p].cliques:
                    u, i = nodes + pool[nodes[p].list + k], 0
                    if u.absorber >= 0:
                        continue
                    u.absorber = p
                for e in range(u.list + i, u.list + u.length):
                    v = nodes + pool[e]
                    if v.weight and v.seen != p:
                        v.seen, pool[used] = p, pool[e]
                        used += 1
                        total += v.weight
            for i in range(begin, used):
                v = nodes + pool[i]
                for e in range(v.list, v.list + v.cliques):
                    u = nodes + pool[e]
                    u.outside = (u.outside if u.seen == p else u.degree) - v.weight
                    u.seen = p
            # Drop from each member's list what the new clique covers, and add up the rest.
            mask = 1
            while mask < <uint64_t>(used - begin) // 2:
                mask = 2 * mask + 1
            for i in range(begin, used):
                x = pool[i]
                v, out, degree, code = nodes + x, nodes[x].list, 0, 0
                poll(&work, 8 * v.length)
                most_reads -= v.length
                for e in range(v.list, v.list + v.cliques):
                    u = nodes + pool[e]
                    if u.absorber < 0 and u.outside == 0:
                        u.absorber = p
                    elif u.absorber < 0:
                        degree, code, pool[out] = degree + u.outside, code + pool[e], pool[e]
                        out += 1
                cliques = out - v.list
                for e in range(v.list + v.cliques, v.list + v.length):
                    u = nodes + pool[e]
                    if u.weight and u.seen != p:
                        degree, code, pool[out] = degree + u.weight, code + pool[e], pool[e]
                        out += 1
                if degree == 0:  # it has no other neighbour, so it goes with the pivot
                    mass[p] += v.weight
                    total -= v.weight
                    group[x], v.weight = p, 0
                    continue
                # The list has lost the pivot or one of its cliques, so there is room.
                pool[out] = pool[v.list + cliques]
                pool[v.list + cliques] = p
                v.cliques, v.length = cliques + 1, out + 1 - v.list
                v.degree = min(v.degree, degree)
                v.outside = (code * 0x9E3779B97F4A7C15ULL) >> 33
                y = hashed[v.outside & mask]
                while y >= 0:
                    u = nodes + y
                    if u.outside == v.outside and u.length == v.length:
                        comparison += 1
                        for e in range(u.list, u.list + u.length):
                            listed[pool[e]] = comparison
                        for e in range(v.list, v.list + v.length):
                            if listed[pool[e]] != comparison:
                                break
                        else:
                            u.weight += v.weight
                            group[x], v.weight = y, 0
                            break
                    y = u.twin
                else:
                    v.twin, hashed[v.outside & mask] = hashed[v.outside & mask], x
            left -= mass[p]
            out = begin
            for i in range(begin, used):
                x = pool[i]
                v = nodes + x
                hashed[v.outside & mask] = -1
                if v.weight:
                    v.degree = min(<int64_t>v.degree + total, left) - v.weight
                    if stage[x] <= current:
                        place(&queue, x, key(v.degree))
                    pool[out] = x
                    out += 1
                else:
                    discard(&queue, x)
            nodes[p].list, nodes[p].length, nodes[p].degree, used = begin, out - begin, total, out
            pivots[n_pivots] = p
            n_pivots += 1

        # A group joins the one that absorbed it if that stores few zeros, as wide panels are
        # quicker. The zeros may fill a row and a half, and 3% of the panel.
        k = 0
        for i in range(n_pivots):
            p, x = pivots[i], nodes[pivots[i]].absorber
            if x >= 0 and nodes[p].degree > 2:
                total = mass[p] + mass[x]
                degree = <int64_t>mass[p] * (mass[x] + nodes[x].degree - nodes[p].degree)
                degree += zeros[p] + zeros[x]
                if degree <= (total / 2.0 + nodes[x].degree) * (1.5 + 0.03 * total):
                    group[p], mass[x], zeros[x] = x, total, degree
                    continue
            pivots[k] = p
            k += 1
        n_pivots = k

        # Each clique comes straight after those that it absorbed, which keeps the work local.
        for x in range(n):
            nodes[x].outside = mass[x]  # now the size of the subtree; then the end of its free room
        for i in range(n_pivots):
            v = nodes + pivots[i]
            if v.absorber >= 0:
                v.absorber = find(&group[0], v.absorber)
                nodes[v.absorber].outside += v.outside
    cdef int32_t[::1] end = np.bincount(block).cumsum(dtype=np.int32)
    cdef int32_t[::1] position = np.empty(n, np.int32)
    cdef int32_t* room
    with nogil:
        for x in range(n):
            if group[x] == x and not mass[x]:  # a hub
                end[block[x]] -= 1
                position[x], group[x] = end[block[x]], ~block[x]
        for i in range(n_pivots - 1, -1, -1):
            p = pivots[i]
            v = nodes + p
            room = &end[block[p]] if v.absorber < 0 else &nodes[v.absorber].outside
            v.degree = room[0]  # now the end of its group
            room[0] -= v.outside
            v.outside = v.degree - mass[p]
        for x in range(n):
            if group[x] >= 0:
                p = group[x] = find(&group[0], x)
                nodes[p].degree -= 1
                position[x] = nodes[p].degree
    return position.base, group.base
