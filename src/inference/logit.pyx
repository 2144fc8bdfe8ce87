"""The conditional logit, by Newton's method: O(pairs x parameters²) for each step."""
import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, fabs, log, sqrt
from libc.stdint cimport int64_t

from common cimport poll, position_t

cdef enum:
    MOST_EVALUATIONS = 40

cdef double LAST_GAIN = 0.02  # the step after one that gains less is far shorter
cdef double SHRINKAGE = 100  # in decisions


@cython.final
cdef class Logit:
    """Pair p was chosen `counts[p]` times among its state's pairs.

    Its utility is `log_policy[p] + base[p] + terms[p] · θ`. `policy` and `log_policy` start at
    each state's observed shares, shrunk towards those of all states' first, second, ... pairs.
    """

    cdef readonly object policy, log_policy, theta
    cdef const position_t[::1] pair_start
    cdef const double[::1] counts
    cdef const double[:, :] terms
    cdef const double[:] base
    cdef double[::1] chance, log_chance, point, utility, visits, gradient, step, mean, origin
    cdef double[:, ::1] matrix
    cdef Py_ssize_t size
    cdef int64_t work

    def __init__(self, const position_t[::1] pair_start, const double[::1] counts, Py_ssize_t size):
        self.pair_start, self.counts, self.size = pair_start, counts, size
        self.policy, self.log_policy, self.utility = np.empty((3, counts.shape[0]))
        self.theta, self.gradient, self.step, self.mean, self.origin = np.zeros((5, size))
        self.chance, self.log_chance, self.point = self.policy, self.log_policy, self.theta
        self.visits, self.matrix = np.zeros(pair_start.shape[0] - 1), np.empty((size, size))
        cdef Py_ssize_t x, p, most = 0
        cdef double total
        for x in range(self.visits.shape[0]):
            most = max(most, pair_start[x + 1] - pair_start[x])
        cdef double[::1] pooled = np.ones(most)
        for x in range(self.visits.shape[0]):
            for p in range(pair_start[x], pair_start[x + 1]):
                self.visits[x] += counts[p]
                pooled[p - pair_start[x]] += counts[p]
        for x in range(self.visits.shape[0]):
            total = 0
            for p in range(pair_start[x + 1] - pair_start[x]):
                total += pooled[p]
            for p in range(pair_start[x], pair_start[x + 1]):
                self.chance[p] = counts[p] + SHRINKAGE * pooled[p - pair_start[x]] / total
                self.chance[p] /= self.visits[x] + SHRINKAGE
                self.log_chance[p] = log(self.chance[p])

    def refit(self, const double[:, :] terms, const double[:] base, double least_pivot):
        """Move θ close to the maximum for these terms, and the policy to its probabilities.

        Returns the largest change in θ, or infinity if the curvature is not clearly definite.
        """
        cdef Py_ssize_t i, _
        cdef double value, best = -INFINITY, gain = INFINITY, change = 0
        self.terms, self.base = terms, base
        with nogil:
            self.origin[:] = self.point
            for _ in range(MOST_EVALUATIONS):
                value = self.evaluate()
                # A step that ends where the choices are all but certain went too far as well.
                if value >= best and (gain := self.solve(least_pivot)) < INFINITY:
                    best = value
                    for i in range(self.size):
                        self.step[i] = self.gradient[i]
                        self.point[i] += self.step[i]
                    if gain <= LAST_GAIN:
                        break
                elif best == -INFINITY:
                    break
                else:
                    for i in range(self.size):
                        self.step[i] /= 2
                        self.point[i] -= self.step[i]
            for i in range(self.visits.shape[0]):
                self.choose(i)
            self.log_chance[:] = self.utility
            for i in range(self.size):
                change = max(change, fabs(self.point[i] - self.origin[i]))
        self.terms, self.base = None, None
        return change if gain <= LAST_GAIN else INFINITY

    cdef inline void choose(self, Py_ssize_t x) noexcept nogil:
        """Put the probabilities of a state's pairs in `chance`, and their logs in `utility`."""
        cdef Py_ssize_t first = self.pair_start[x], last = self.pair_start[x + 1], p, i
        cdef double own, best = -INFINITY, total = 0
        for p in range(first, last):
            own = self.log_chance[p] + self.base[p]
            for i in range(self.size):
                own += self.terms[p, i] * self.point[i]
            self.utility[p], best = own, max(best, own)
        for p in range(first, last):
            self.chance[p] = 1 if self.utility[p] == best else exp(self.utility[p] - best)
            total += self.chance[p]
        best += log(total) if first < last else 0
        for p in range(first, last):
            self.chance[p] /= total
            self.utility[p] -= best

    cdef double evaluate(self) except? -1 nogil:
        """The log-likelihood. It sets `gradient`, and the lower triangle of minus the Hessian."""
        cdef Py_ssize_t x, p, i, j, first, last
        cdef double value = 0, centred, weighted
        self.gradient[:] = 0
        self.matrix[:, :] = 0
        for x in range(self.visits.shape[0]):
            if self.visits[x] == 0:
                continue
            self.choose(x)
            first, last = self.pair_start[x], self.pair_start[x + 1]
            for i in range(self.size):
                self.mean[i] = 0
                for p in range(first, last):
                    self.mean[i] += self.chance[p] * self.terms[p, i]
            for p in range(first, last):
                value += self.counts[p] * self.utility[p]
                for i in range(self.size):
                    centred = self.terms[p, i] - self.mean[i]
                    self.gradient[i] += self.counts[p] * centred
                    weighted = self.visits[x] * self.chance[p] * centred
                    for j in range(i + 1):
                        self.matrix[i, j] += weighted * (self.terms[p, j] - self.mean[j])
            poll(&self.work, (last - first) * (8 + self.size * self.size))
        return value

    cdef double solve(self, double least_pivot) noexcept nogil:
        """Turn `gradient` into Newton's step, and return its gain; infinity at a small pivot."""
        cdef Py_ssize_t i, j, k
        cdef double entry, gain = 0
        for i in range(self.size):
            for j in range(i + 1):
                entry = self.matrix[i, j]
                for k in range(j):
                    entry -= self.matrix[i, k] * self.matrix[j, k]
                if i == j and not entry > max(least_pivot, 1e-8 * self.matrix[i, i]):
                    return INFINITY
                self.matrix[i, j] = sqrt(entry) if i == j else entry / self.matrix[j, j]
            entry = self.gradient[i]
            for k in range(i):
                entry -= self.matrix[i, k] * self.gradient[k]
            self.gradient[i] = entry / self.matrix[i, i]
            gain += self.gradient[i] * self.gradient[i] / 2
        for i in range(self.size - 1, -1, -1):
            for k in range(i + 1, self.size):
                self.gradient[i] -= self.matrix[k, i] * self.gradient[k]
            self.gradient[i] /= self.matrix[i, i]
        return gain
