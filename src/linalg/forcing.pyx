"""Zero forcing: a region in which the unknowns must be zero, grown by local steps.

A row with one unknown outside the region takes that in. Where no row has, a *trial* names a few
unknowns at the border as parameters, and expresses their neighbours in them, until the rows that
close show the parameters to be zero. Each step starts from exact zeros, so errors never add up, and
the finding holds for all matrices within the stated error of the given one.
"""
import numpy as np

from irlid._kernels.reach import reverse_edges

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from common cimport poll, position_t
from radii cimport subtract_row, sure_rank

cdef enum:  # the limits of one trial
    PARAMETERS = 8
    COLUMNS = 96
    CLOSED_ROWS = 32
    TOUCHED_ROWS = 4096

cdef enum:  # any other status is a place in the trial
    OPEN = -1
    ZERO = -2

cdef enum:
    BORDER = 3  # a trial starts from a row that is down to so many open columns
    PATIENCE = 200  # trials that may fail in a row
    CLEAR = 16  # times the error, for the pivot of an expression


@cython.final
cdef class Forcing:
    """The matrix repeats no column in a row. `least_pivot` is the least that the last run used."""
    cdef const position_t[::1] start, column_start
    cdef const int32_t[::1] column, holder
    cdef const double[::1] value
    cdef double error
    cdef int32_t[::1] status, n_open, ready, border
    cdef int64_t n_ready, n_border, n_zero, work
    cdef readonly double least_pivot

    cdef int n_parameters, n_columns, n_closed, n_touched
    cdef int32_t columns[COLUMNS]
    cdef int32_t touched[TOUCHED_ROWS]
    cdef double terms[COLUMNS][2][PARAMETERS]  # each column's coefficients, and their radii
    cdef double closed[2][CLOSED_ROWS][PARAMETERS]

    def __init__(self, matrix, double error):
        self.start, self.column, self.value = matrix[:3]
        self.column_start, self.holder = reverse_edges(*matrix[:2], matrix[3])
        self.error = error
        # A row is listed each time that its count of open columns falls to a low one.
        self.ready = np.empty(self.start.shape[0], np.int32)
        self.border = np.empty(BORDER * self.start.shape[0], np.int32)

    def count_forced(self, int32_t seed):
        """How many columns must be zero, the `seed` included, if that one is. It may be -1."""
        self.status = np.full(self.column_start.shape[0] - 1, OPEN, np.int32)
        self.n_open = np.diff(self.start).astype(np.int32)
        self.n_ready = self.n_border = self.n_zero = 0
        self.least_pivot = 1
        cdef int64_t row, length
        cdef int is_balanced
        with nogil:
            if seed >= 0:
                self.force(seed)
            # Short rows that do not sum to zero come first: they tend to be next to an exit.
            for is_balanced in range(2):
                for length in range(1, (BORDER if seed < 0 else 1) + 1):
                    for row in range(self.n_open.shape[0]):
                        if self.n_open[row] == length == self.start[row + 1] - self.start[row]:
                            if self.sums_to_zero(row) == is_balanced:
                                self.enlist(row)
                    self.grow()
        return self.n_zero

    cdef inline bint sums_to_zero(self, int64_t row) noexcept nogil:
        cdef double total = 0
        cdef int64_t entry
        for entry in range(self.start[row], self.start[row + 1]):
            total += self.value[entry]
        return fabs(total) <= self.error

    cdef int grow(self) except -1 nogil:
        """Work off the listed rows, until too many trials in a row have failed."""
        cdef int64_t row, entry, head = 0
        cdef int failures = 0
        while failures < PATIENCE and (self.n_ready or head < self.n_border):
            if self.n_ready:
                self.n_ready -= 1
                entry = self.first_open(self.ready[self.n_ready])
                if entry >= 0 and fabs(self.value[entry]) > 2 * self.error:
                    self.least_pivot = min(self.least_pivot, fabs(self.value[entry]))
                    self.force(self.column[entry])
                continue
            row, head = self.border[head], head + 1
            if self.n_open[row]:
                failures = 0 if self.trial(row) else failures + 1
        self.n_border = 0
        return 0

    cdef inline int64_t first_open(self, int64_t row) noexcept nogil:
        cdef int64_t entry
        if self.n_open[row]:
            for entry in range(self.start[row], self.start[row + 1]):
                if self.status[self.column[entry]] == OPEN:
                    return entry
        return -1

    cdef int force(self, int32_t j) except -1 nogil:
        cdef int64_t entry
        cdef int32_t row
        self.status[j] = ZERO
        self.n_zero += 1
        for entry in range(self.column_start[j], self.column_start[j + 1]):
            row = self.holder[entry]
            self.n_open[row] -= 1
            self.enlist(row)
        return poll(&self.work, 16 * self.n_holders(j))

    cdef inline void enlist(self, int32_t row) noexcept nogil:
        if self.n_open[row] == 1:
            self.ready[self.n_ready] = row
            self.n_ready += 1
        elif 1 < self.n_open[row] <= BORDER:
            self.border[self.n_border] = row
            self.n_border += 1

    cdef int trial(self, int32_t row) except -1 nogil:
        """Whether some open columns near this row, and one of its own, turn out to be zero."""
        cdef int head = 0, i
        cdef int64_t entry
        cdef bint is_zero = False
        self.n_parameters = self.n_columns = self.n_closed = self.n_touched = 0
        while not is_zero and self.n_columns < COLUMNS and self.n_closed < CLOSED_ROWS:
            if head < self.n_touched:
                head += 1
                row = self.touched[head - 1]
                entry = self.first_open(row)
                if self.n_open[row] != 1 or fabs(self.value[entry]) <= CLEAR * self.error:
                    continue
                self.express(row, entry, &self.terms[self.n_columns][0][0],
                             &self.terms[self.n_columns][1][0])
            else:
                if self.n_columns:
                    row = self.nearest_to_closing()
                if row < 0 or self.n_parameters == PARAMETERS:
                    break
                entry = self.first_open(row)
                memset(&self.terms[self.n_columns], 0, sizeof(self.terms[0]))
                self.terms[self.n_columns][0][self.n_parameters] = 1
                self.n_parameters, row = self.n_parameters + 1, -1
            if self.n_touched + self.n_holders(self.column[entry]) > TOUCHED_ROWS:
                break
            is_zero = self.enter(self.column[entry], row) and self.has_full_rank()
        for i in range(self.n_columns):
            self.status[self.columns[i]] = OPEN
        for i in range(self.n_touched):
            self.n_open[self.touched[i]] += 1
        for i in range(self.n_columns * is_zero):
            self.force(self.columns[i])
        if is_zero:  # its pivots have no common scale, but were as clear as this one
            self.least_pivot = min(self.least_pivot, 2 * self.error)
        poll(&self.work, 64 * self.n_touched)
        return is_zero

    cdef inline int64_t n_holders(self, int32_t j) noexcept nogil:
        return self.column_start[j + 1] - self.column_start[j]

    cdef bint enter(self, int32_t j, int32_t defining) noexcept nogil:
        """Add a column whose terms are written. Returns whether that closed another row."""
        cdef int64_t entry
        cdef int32_t row
        cdef int before = self.n_closed
        self.status[j], self.columns[self.n_columns] = self.n_columns, j
        self.n_columns += 1
        for entry in range(self.column_start[j], self.column_start[j + 1]):
            row = self.holder[entry]
            self.n_open[row] -= 1
            self.touched[self.n_touched] = row
            self.n_touched += 1
            if not self.n_open[row] and row != defining and self.n_closed < CLOSED_ROWS:
                self.express(row, -1, &self.closed[0][self.n_closed][0],
                             &self.closed[1][self.n_closed][0])
                self.n_closed += 1
        return self.n_closed > before

    cdef void express(self, int32_t row, int64_t pivot, double* terms, double* radii
                      ) noexcept nogil:
        """In the parameters: the column of the entry `pivot` or, if that is -1, the whole row."""
        cdef int64_t entry
        cdef int32_t place
        memset(terms, 0, 8 * PARAMETERS)
        memset(radii, 0, 8 * PARAMETERS)
        for entry in range(self.start[row], self.start[row + 1]):
            place = self.status[self.column[entry]]
            if place >= 0:
                subtract_row(
                    terms, radii, &self.terms[place][0][0], &self.terms[place][1][0], PARAMETERS,
                    self.value[entry], self.error,
                    self.value[pivot] if pivot >= 0 else 1, self.error * (pivot >= 0),
                )

    cdef bint has_full_rank(self) noexcept nogil:
        cdef double copy[2][CLOSED_ROWS][PARAMETERS]
        cdef double pivot = 1
        if self.n_closed < self.n_parameters:
            return False
        memcpy(copy, self.closed, sizeof(copy))
        return self.n_parameters == sure_rank(
            &copy[0][0][0], &copy[1][0][0], self.n_closed, PARAMETERS, &pivot
        )

    cdef int32_t nearest_to_closing(self) noexcept nogil:
        """The first of the touched rows with fewest open columns, but at least one; or -1."""
        cdef int32_t best = -1, row
        cdef int i
        for i in range(self.n_touched):
            row = self.touched[i]
            if self.n_open[row] and (best < 0 or self.n_open[row] < self.n_open[best]):
                best = row
        return best
