"""Sparse LU without pivoting, by the left-looking supernodal method (Ng and Peyton 1993).

Each diagonal block of a block triangular matrix becomes L D⁻¹ U, where L and U both have the
diagonal D. A supernode is a run of k pivots that share one list of m unknowns, which starts with
the pivots. It holds their rows of U and their columns of L as two k x m panels. So transposing
swaps the panels, and a symmetric matrix needs only one. No step is long, and all of them poll.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from common cimport poll, position_t
from search cimport prefetch


cdef extern from "triangular.h" nogil:
    ctypedef struct triangle_t:
        const double* panel
        const double* inverse
        const int32_t* unknown
        int64_t k
        int64_t m
    ctypedef void (*substitute_t)(const triangle_t*, int, double*, int64_t, double*) noexcept nogil
    substitute_t substitute_at(int level)

cdef extern from "panel_update.h" nogil:
    enum:
        OVERRUN
    ctypedef struct update_t:
        const double* left
        const double* inverse
        const double* right
        int64_t stride
        int64_t depth
        int64_t height
        int64_t width
        double* target
        int64_t target_stride
        const int32_t* where
        double* factors
    ctypedef void (*narrow_update_t)(const update_t*) noexcept nogil
    narrow_update_t panel_update_at(int level)

cdef int64_t NOWHERE = -(1LL << 62)  # the slot of an entry whose mirror image serves

cdef enum:
    MOST_PIVOTS = 128  # in a supernode
    AHEAD = 32         # entries between a prefetch and its use
    STRIP = 8          # rows of a panel that are finished before the next are updated

ctypedef struct Supernode:
    position_t list   # where its unknowns start
    position_t panel  # where its panels start
    int64_t first     # the place of its first pivot in the order
    int32_t k
    int32_t m
    int32_t done      # how many of its unknowns have had their update
    int32_t next      # in the list of those that wait for the same supernode
    int32_t block
    int32_t crossings  # how many entries its rows have outside the block

# Such an entry. They are kept in the order of their supernodes, so that a solution streams them.
ctypedef struct Crossing:
    int32_t row
    int32_t column
    double value


@cython.final
cdef class Factors:
    """The structure of the factors of one pattern, and their values for the last matrix.

    The matrix is in compressed rows; no entry leads to a later `block`. `links`, `position` and
    `group` come from the kernel `ordering`. Takes time in proportion to the lists, not the panels.
    """

    cdef readonly double multiplications  # in one factorisation
    cdef readonly int64_t size  # the numbers in the panels
    cdef readonly Py_ssize_t longest  # of the lists of unknowns
    cdef const position_t[::1] start, link_start
    cdef const int32_t[::1] column, link, block, position
    cdef int32_t[::1] order, owner, unknown
    cdef int64_t[::1] storage, first_crossing
    cdef int64_t[::1] slot  # each entry's place in the panels, or that of its crossing inverted
    cdef double[::1] crossing_storage
    cdef Crossing* crossings
    cdef double[::1] panels, inverse
    cdef Supernode* nodes
    cdef Py_ssize_t n, count
    cdef int64_t lower, work  # the panels of L start at `lower`
    cdef narrow_update_t update_panel

    def __init__(self, matrix, block, links, position, const int32_t[::1] group, bint symmetric):
        self.start, self.column, self.block, self.position = matrix[0], matrix[1], block, position
        self.link_start, self.link = links
        self.n = len(position)
        self.order, self.owner = np.empty((2, self.n), np.int32)
        self.storage = np.zeros((self.n + 1) * sizeof(Supernode) // 8, np.int64)
        self.nodes = <Supernode*>&self.storage[0]
        self.panels = None
        cdef Py_ssize_t i, s = -1
        cdef Supernode* node
        for i in range(self.n):
            self.order[self.position[i]] = i
        for i in range(self.n):
            if not i or group[self.order[i]] != group[self.order[i - 1]]:
                s += 1
            elif self.nodes[s].k == MOST_PIVOTS:
                s += 1
            self.owner[self.order[i]] = s
            self.nodes[s].k += 1
            self.nodes[s].block = self.block[self.order[i]]
        self.count = s + 1
        self.list_unknowns(False)
        for s in range(self.count):
            node = self.nodes + s
            node[1].list, node[1].panel = node.list + node.m, node.panel + <int64_t>node.k * node.m
            node[1].first = node.first + node.k
            self.multiplications += node.k * (node.m - node.k / 2.0) ** 2 / (1 + symmetric)
            self.longest = max(self.longest, node.m)
        self.lower = 0 if symmetric else self.nodes[self.count].panel
        self.size = self.lower + self.nodes[self.count].panel

    cdef int list_unknowns(self, bint write) except -1:
        """Unknown x is in the supernodes on the paths up the tree from its earlier neighbours."""
        cdef int32_t[::1] parent = np.full(self.count, -1, np.int32)
        cdef Py_ssize_t i, s, x
        cdef position_t e
        with nogil:
            for s in range(self.count):
                self.nodes[s].m, self.nodes[s].done = 0, -1
            for i in range(self.n):
                x = self.order[i]
                self.add_unknown(self.owner[x], x, write)
                for e in range(self.link_start[x], self.link_start[x + 1]):
                    s = self.owner[self.link[e]]
                    while s < self.owner[x] and self.nodes[s].done != x:
                        self.add_unknown(s, x, write)
                        if parent[s] < 0:
                            parent[s] = self.owner[x]
                        s = parent[s]
                        poll(&self.work, 2)
        return 0

    cdef inline void add_unknown(self, Py_ssize_t s, int32_t x, bint write) noexcept nogil:
        if write:
            self.unknown[self.nodes[s].list + self.nodes[s].m] = x
        self.nodes[s].m += 1
        self.nodes[s].done = x

    cdef int allocate(self) except -1:
        """Make room for the factors, and find each entry's place in them."""
        cdef Py_ssize_t row, x, y, low, high, middle
        cdef position_t e, at
        cdef Supernode* node
        self.unknown = np.empty(self.nodes[self.count].list + 1, np.int32)
        self.list_unknowns(True)
        self.slot = np.full(self.column.shape[0], NOWHERE, np.int64)
        self.first_crossing = np.zeros(self.count + 1, np.int64)
        if self.is_split():
            for row in range(self.n):
                for e in range(self.start[row], self.start[row + 1]):
                    x = self.block[row] != self.block[self.column[e]]
                    self.first_crossing[self.owner[row] + 1] += x
            self.first_crossing = np.cumsum(self.first_crossing)
        self.crossing_storage = np.empty(2 * self.first_crossing[self.count] + 1)
        self.crossings = <Crossing*>&self.crossing_storage[0]
        with nogil:
            for row in range(self.n):
                for e in range(self.start[row], self.start[row + 1]):
                    x, y = row, self.column[e]
                    if self.block[x] != self.block[y]:
                        node = self.nodes + self.owner[x]
                        at = self.first_crossing[self.owner[x]] + node.crossings
                        self.crossings[at].row, self.crossings[at].column = x, y
                        self.slot[e] = ~at
                        node.crossings += 1
                        continue
                    if self.position[x] > self.position[y]:
                        if not self.lower:
                            continue
                        x, y = y, x
                    node = self.nodes + self.owner[x]
                    low, high = 0, node.m - 1
                    while low < high:
                        middle = (low + high) // 2
                        if self.position[self.unknown[node.list + middle]] < self.position[y]:
                            low = middle + 1
                        else:
                            high = middle
                    high = self.position[x] - node.first
                    self.slot[e] = node.panel + high * node.m + low + (x != row) * self.lower
                poll(&self.work, 8 * (self.start[row + 1] - self.start[row]))
        self.link_start = self.link = None
        self.inverse, self.panels = np.empty(self.n + 1), np.zeros(self.size + OVERRUN)
        return 0

    def factorise(self, const double[::1] value, int level):
        """Factorise the matrix with these entries, and return the least pivot."""
        cdef int64_t stale = 0 if self.panels is None else self.size
        if self.panels is None:
            self.allocate()
        self.update_panel = panel_update_at(level)
        cdef double[::1] scratch = np.empty(min(self.longest, MOST_PIVOTS) ** 2 + 1)
        cdef int32_t[::1] integers = np.full(self.n + self.count + self.longest + 1, -1, np.int32)
        cdef int32_t* place = &integers[0]  # of each unknown in the current supernode
        cdef int32_t* waiting = place + self.n  # the first supernode that must update each
        cdef int32_t* where = waiting + self.count
        cdef Supernode* node
        cdef Supernode* source
        cdef int32_t* unknown
        cdef Py_ssize_t s, d, i, j, end, strip
        cdef double pivot, least = INFINITY
        with nogil:
            for i in range(0, stale, 1 << 20):
                memset(&self.panels[i], 0, 8 * min(self.size - i, 1 << 20))
                poll(&self.work, min(self.size - i, 1 << 20))
            for i in range(value.shape[0]):
                prefetch(&self.panels[max(self.slot[min(i + AHEAD, value.shape[0] - 1)], 0)])
                if self.slot[i] >= 0:
                    self.panels[self.slot[i]] += value[i]
                elif self.slot[i] != NOWHERE:
                    self.crossings[~self.slot[i]].value = value[i]
                poll(&self.work, 2)
            for s in range(self.count):
                node = self.nodes + s
                for i in range(node.m):
                    place[self.unknown[node.list + i]] = i
                while (d := waiting[s]) >= 0:
                    source = self.nodes + d
                    waiting[s], unknown, end = source.next, &self.unknown[source.list], source.done
                    for i in range(source.done, source.m):
                        where[i] = place[unknown[i]]
                        end += where[i] < node.k
                    self.update(node, source, 0, source.k, source.done, end, where, &scratch[0])
                    self.wait(d, end, waiting)
                if node.k > 1:
                    for i in range(node.m):
                        where[i] = i
                for j in range(node.k):
                    strip = j - j % STRIP
                    if j > strip:
                        self.update(node, node, strip, j, j, j + 1, where, &scratch[0])
                    elif j:
                        self.update(node, node, 0, j, j, min(j + STRIP, node.k), where, &scratch[0])
                    pivot = self.panels[node.panel + j * node.m + j]
                    self.inverse[node.first + j] = 1 / pivot
                    if least > 0 and not pivot >= least:  # a NaN stays
                        least = pivot
                self.wait(s, node.k, waiting)
        return least

    cdef inline void wait(self, Py_ssize_t s, Py_ssize_t done, int32_t* waiting) noexcept nogil:
        """Queue a supernode for the owner of its first unknown that has had no update."""
        cdef Supernode* node = self.nodes + s
        node.done = done
        if done < node.m:
            waiting += self.owner[self.unknown[node.list + done]]
            node.next, waiting[0] = waiting[0], s

    cdef inline int update(
        self, Supernode* target, Supernode* source, Py_ssize_t first_pivot, Py_ssize_t end_pivot,
        Py_ssize_t first_row, Py_ssize_t end_row, const int32_t* where, double* scratch,
    ) except -1 nogil:
        """Subtract what some pivots of `source` contribute to some of its later rows and columns.

        These belong to `target`, where unknown i of `source` has the place `where[i]`.
        """
        cdef double* corner = &self.panels[source.panel + first_pivot * source.m + first_row]
        cdef update_t u = update_t(
            corner + self.lower, &self.inverse[source.first + first_pivot], corner, source.m,
            end_pivot - first_pivot, end_row - first_row, source.m - first_row,
            &self.panels[target.panel], target.m, where + first_row, scratch,
        )
        self.update_panel(&u)
        if self.lower:
            u.left, u.right, u.target = u.right, u.left, u.target + self.lower
            self.update_panel(&u)
        return poll(&self.work, 8 + u.depth * u.height * u.width // 16)

    def solve(self, double[:, ::1] x, bint transposed, int level):
        """Overwrite the columns of `x` with the solutions. Several threads may call it at once.

        Returns how many blocks took only a division.
        """
        cdef Py_ssize_t width = x.shape[1], done = 0, divided = 0, low, high, s, block
        if not (width and self.n):
            return 0
        cdef double[::1] scratch = np.empty(self.longest)
        cdef double* lower = &self.panels[0 if transposed else self.lower]
        cdef double* upper = &self.panels[self.lower if transposed else 0]
        cdef bint is_split = self.is_split()
        cdef substitute_t kernel = substitute_at(level)
        cdef double* own
        cdef int64_t work = 0
        with nogil:
            while done < self.count:
                # The supernodes low to high make up the next block.
                low, high = 0, self.count - 1
                if is_split:
                    low = high = self.count - 1 - done if transposed else done
                    block = self.nodes[low].block
                    while transposed and low and self.nodes[low - 1].block == block:
                        low -= 1
                    while high + 1 < self.count and self.nodes[high + 1].block == block:
                        high += 1
                if is_split and not transposed:
                    self.cross(low, high, &x[0, 0], width, False)
                done += high + 1 - low
                if low == high and self.nodes[low].m == 1:
                    # A block of one unknown is common, as all of an acyclic chain's are.
                    own = &x[self.unknown[self.nodes[low].list], 0]
                    for s in range(width):
                        own[s] *= self.inverse[self.nodes[low].first]
                    divided += 1
                    poll(&work, 8 + width)
                else:
                    self.substitute(low, high, lower, upper, kernel, x, &scratch[0], &work)
                if is_split and transposed:
                    self.cross(low, high, &x[0, 0], width, True)
        return divided

    cdef inline bint is_split(self) noexcept nogil:
        return self.count and self.nodes[0].block != self.nodes[self.count - 1].block

    cdef inline int substitute(
        self, Py_ssize_t low, Py_ssize_t high, const double* lower, const double* upper,
        substitute_t kernel, double[:, ::1] x, double* scratch, int64_t* work,
    ) except -1 nogil:
        cdef triangle_t triangle
        cdef Py_ssize_t s
        for s in range(low, high + 1):
            triangle = self.triangle(s, lower)
            kernel(&triangle, True, &x[0, 0], x.shape[1], scratch)
            poll(work, 8 + x.shape[1] * triangle.k * triangle.m // 4)
        for s in range(high, low - 1, -1):
            triangle = self.triangle(s, upper)
            kernel(&triangle, False, &x[0, 0], x.shape[1], scratch)
            poll(work, 8 + x.shape[1] * triangle.k * triangle.m // 4)
        return 0

    cdef inline triangle_t triangle(self, Py_ssize_t s, const double* panels) noexcept nogil:
        cdef Supernode* node = self.nodes + s
        return triangle_t(
            panels + node.panel, &self.inverse[node.first], &self.unknown[node.list], node.k, node.m
        )

    cdef inline void cross(
        self, Py_ssize_t low, Py_ssize_t high, double* x, Py_ssize_t width, bint transposed
    ) noexcept nogil:
        """Apply the entries of some supernodes' rows that lie outside their block."""
        cdef position_t at
        cdef Crossing entry
        for at in range(self.first_crossing[low], self.first_crossing[high + 1]):
            entry = self.crossings[at]
            if transposed:
                subtract(x + entry.column * width, entry.value, x + entry.row * width, width)
            else:
                subtract(x + entry.row * width, entry.value, x + entry.column * width, width)


cdef inline void subtract(double* a, double factor, const double* b, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        a[i] -= factor * b[i]
