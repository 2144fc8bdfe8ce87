"""Steps of soft value iteration: O(states + edges) each."""
import numpy as np

from libc.math cimport fabs, fmax, fmin
from libc.stdint cimport int32_t, int64_t

from common cimport poll, position_t, state_t
from lockstep cimport abandon_tasks, claim_task, finish_task


cdef extern from "backup.h" nogil:
    enum:
        LANES
        BLOCK_ROWS
    ctypedef struct term_t:
        pass
    ctypedef struct problem_t:
        const position_t* pair_start
        const state_t* state
        const position_t* row_start
        const position_t* term_start
        const term_t* terms
        const state_t* targets
        const double* chances
        const double* reward
        double discount
        double temperature
        int64_t prefetched
    ctypedef int64_t (*back_up_t)(
        const problem_t* problem, int64_t first, int64_t end, const double* later,
        double* value, double* policy, int as_log, double* q, double* weight,
    ) noexcept nogil
    back_up_t back_up_at(int level)


def back_up(
    const position_t[::1] pair_start,
    const state_t[::1] state,
    const position_t[::1] row_start,
    const position_t[::1] term_start,
    const int32_t[:, ::1] terms,
    const state_t[::1] targets,
    const double[::1] chances,
    const double[::1] reward,
    double discount,
    double temperature,
    Py_ssize_t most_actions,
    int level,
    bint is_large,
    double[:, ::1] values,
    const position_t[::1] cuts,
    double[:, ::1] policy,
    bint as_log,
    Py_ssize_t done,
    Py_ssize_t steps,
    int64_t[::1] counters,
    double share,
):
    """Take `steps` steps back in time, after `done` earlier ones.

    Step i reads `values[i % 2]` and writes the other row. Unless `policy` is None, the steps fill
    its rows from last to first. The model and the reward are laid out by the kernel `slices`.
    With `is_large` the values are taken to miss the cache, and are fetched ahead.

    Threads that make the same call share the work. A task is one step on the slices between two
    `cuts`; lockstep.pxd describes `counters` and `share`.
    """
    cdef problem_t problem = problem_t(
        &pair_start[0], &state[0], &row_start[0], &term_start[0], <const term_t*>&terms[0, 0],
        &targets[0], &chances[0], &reward[0], discount, temperature,
        targets.shape[0] // LANES if is_large else 0,
    )
    cdef back_up_t back_up_block = back_up_at(level)
    cdef Py_ssize_t room = max(most_actions, <Py_ssize_t>BLOCK_ROWS) * LANES
    cdef double[::1] scratch = np.empty(2 * room + 8)
    cdef double* q = <double*>((<size_t>&scratch[0] + 63) & ~<size_t>63)  # on a cache line
    cdef double* row = NULL
    cdef int64_t parts = cuts.shape[0] - 1, task, step, part, x, after, turn = 0, work = 0
    try:
        with nogil:
            while (task := claim_task(&counters[0], steps, parts, share, &turn)) >= 0:
                step, part = task // parts, task % parts
                if policy is not None:
                    row = &policy[steps - 1 - step, 0]
                x = cuts[part]
                while x < cuts[part + 1]:
                    after = back_up_block(
                        &problem, x, cuts[part + 1], &values[(done + step) & 1, 0],
                        &values[(done + step + 1) & 1, 0], row, as_log, q, q + room,
                    )
                    poll(&work, 8 + 8 * (term_start[row_start[after]] - term_start[row_start[x]]))
                    x = after
                finish_task(&counters[0])
    except BaseException:
        abandon_tasks(&counters[0], steps, parts)
        raise


def drop_common_part(double[::1] numbers):
    """Subtract from all numbers the one nearest to 0, if they all have the same sign."""
    cdef double nearest = numbers[0]
    cdef Py_ssize_t i
    for i in range(numbers.shape[0]):
        if nearest > 0:
            if numbers[i] < nearest:
                nearest = fmax(numbers[i], 0)
        elif nearest == 0:
            return
        elif numbers[i] > nearest:
            nearest = fmin(numbers[i], 0)
    for i in range(numbers.shape[0]):
        numbers[i] -= nearest


def measure_residual(
    const position_t[::1] pair_start,
    const double[::1] reward,
    const double[::1] policy,
    const double[::1] value,
    double[::1] gain,
    double temperature,
    bint is_endless,
):
    """The largest gain T(V) - V, the size of its terms, their largest ratio, and the drift.

    If no episode ends, a gain that all states share is first taken out of `gain`. Its part nearest
    to 0 is the drift, which the caller takes out of the reward lest the values spend digits on it.
    """
    cdef Py_ssize_t x, pair, smallest = 0
    cdef double low = gain[0], high = gain[0], size = 0, largest = 0, relative = 0
    cdef double drift = 0, shared = 0, floor = temperature, own
    with nogil:
        for x in range(value.shape[0]):
            low, high, size = min(low, gain[x]), max(high, gain[x]), max(size, fabs(value[x]))
            if fabs(value[x]) < fabs(value[smallest]):
                smallest = x
        if is_endless:
            drift, shared = min(max(0.0, low), high), gain[smallest]
            floor += temperature + fabs(value[smallest])
            for pair in range(pair_start[smallest], pair_start[smallest + 1]):
                floor += policy[pair] * fabs(reward[pair] - drift)
        for x in range(value.shape[0]):
            gain[x] -= shared
            own = floor + fabs(value[x])
            for pair in range(pair_start[x], pair_start[x + 1]):
                own += policy[pair] * fabs(reward[pair] - drift)
            if not fabs(gain[x]) <= largest and largest == largest:  # a NaN stays
                largest = fabs(gain[x])
            relative = max(relative, fabs(gain[x]) / own)
    return largest, size + max(-low, high) + temperature, relative, drift
