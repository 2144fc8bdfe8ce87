"""What the digits of floats tell: the fractions that they stand for, and the grid they lie on."""
import numpy as np

from libc.math cimport copysign, fabs, floor, log2, log10, pow, rint, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from common cimport poll, position_t

cdef uint64_t ONE = 1


cdef struct Format:
    double tolerance    # relative distance at which a float still stands for a fraction
    double denominator  # the largest denominator, for numbers up to 1
    double integer      # whole numbers below this are taken as they are
    double digits       # a decimal is short if its digits form a number below this
    bint single


cdef inline int64_t gcd(int64_t a, int64_t b) noexcept nogil:
    while b:
        a, b = b, a % b
    return a


cdef bint find_fraction(double x, const Format* form, int64_t* top, int64_t* bottom) noexcept nogil:
    """Write the fraction that x >= 0 stands for, if there is one."""
    if not x < form.integer:
        return False
    cdef double p = floor(x), q = 1, p_before = 1, q_before = 0, rest = x - p, term
    # About tolerance * x * limit^2 of all floats near x pass by chance: keep that share fixed.
    cdef double limit = form.denominator / sqrt(x) if x > 1 else form.denominator
    if rest == 0:
        top[0], bottom[0] = <int64_t>p, 1
        return True
    while q <= limit:
        if fabs(x * q - p) <= form.tolerance * p:
            top[0], bottom[0] = <int64_t>p, <int64_t>q
            return True
        if rest * limit < 0.5:
            break
        rest = 1 / rest
        term = floor(rest)
        rest -= term
        p, p_before = term * p + p_before, p
        q, q_before = term * q + q_before, q

    cdef int64_t common
    q = 10
    while q <= form.denominator and x * q < form.digits:
        p = rint(x * q)
        if (<float>(p / q) == x) if form.single else (p / q == x):
            common = gcd(<int64_t>p, <int64_t>q)
            top[0], bottom[0] = <int64_t>p // common, <int64_t>q // common
            return True
        q *= 10
    return False


def find_fractions(const double[::1] values, bint single):
    """(numerators, denominators), or None as soon as one float stands for no simple fraction.

    `single` says that the values were rounded to float32.
    """
    cdef Format form = Format(5 * 2.0**-52, 1e6, 2.0**53, 1e12, False)
    if single:
        form = Format(2 * 2.0**-23, 1e3, 2.0**20, 1e5, True)
    cdef Py_ssize_t i, size = values.shape[0]
    numerators, denominators = np.empty(size, np.int64), np.empty(size, np.int64)
    cdef int64_t[::1] top = numerators, bottom = denominators
    cdef int64_t work = 0
    cdef bint found = True
    with nogil:
        for i in range(size):
            found = find_fraction(fabs(values[i]), &form, &top[i], &bottom[i])
            if not found:
                break
            if values[i] < 0:
                top[i] = -top[i]
            poll(&work, 8)
    return (numerators, denominators) if found else None


def add_fractions(const int64_t[::1] top, const int64_t[::1] bottom, const position_t[::1] start):
    """Sum each run `start[i]:start[i + 1]` of non-negative fractions, in lowest terms.

    A sum that outgrows int64 gets the denominator 0.
    """
    cdef Py_ssize_t run, i, runs = start.shape[0] - 1
    numerators, denominators = np.zeros(runs, np.int64), np.zeros(runs, np.int64)
    cdef int64_t[::1] sum_top = numerators, sum_bottom = denominators
    cdef int64_t p, q, common, old_scale, new_scale, work = 0
    with nogil:
        for run in range(runs):
            p, q = 0, 1
            for i in range(start[run], start[run + 1]):
                old_scale = new_scale = 1
                if q != bottom[i]:
                    common = gcd(bottom[i], q)
                    old_scale, new_scale = bottom[i] // common, q // common
                if (<double>p + q) * old_scale + <double>top[i] * new_scale > 2.0**62:
                    q = 0
                    break
                p, q = p * old_scale + top[i] * new_scale, q * old_scale
            if q:
                common = gcd(p, q)
                sum_top[run], sum_bottom[run] = p // common, q // common
            poll(&work, 8 * (start[run + 1] - start[run]))
    return numerators, denominators


cdef enum:
    HANDFUL = 8


cdef struct Column:
    double low
    double high
    double largest   # magnitude
    double last_bit  # the least value of any entry's lowest set bit
    double step      # of the last decimal digit, at the largest entry that needs all `digits`
    uint64_t bits    # the union of the entries' mantissas
    int64_t count
    int digits       # significant decimal ones
    int distinct     # magnitudes, counted up to one more than a handful
    double magnitudes[HANDFUL]


def survey_columns(const double[::1] values, const int32_t[::1] column, Py_ssize_t width):
    """What the non-zero entries of each column show of the grid that they lie on.

    Returns the rows low, high, last_bit, step and distinct of `Column`, then the number of binary
    digits, the count and the magnitudes. `step` is 0 unless the entries are decimals too short to
    be so by chance. With `column` None, all entries are in one column. Cost: two passes.
    """
    cdef int64_t[::1] storage = np.zeros(width * sizeof(Column) // 8 + 1, np.int64)
    cdef Column* found = <Column*>&storage[0]
    cdef double[:, ::1] result = np.zeros((7 + HANDFUL, width))
    cdef Py_ssize_t i, j
    cdef int64_t work = 0
    with nogil:
        for i in range(values.shape[0]):
            if values[i] != 0:
                add_bits(found + (0 if column is None else column[i]), values[i])
            poll(&work, 2)
        for i in range(values.shape[0]):
            if values[i] != 0:
                add_digits(found + (0 if column is None else column[i]), fabs(values[i]))
            poll(&work, 8)
        for j in range(width):
            result[0, j], result[1, j] = found[j].low, found[j].high
            result[2, j], result[3, j] = found[j].last_bit, found[j].step
            result[4, j], result[6, j] = found[j].distinct, found[j].count
            if found[j].bits:
                result[5, j] = 53 - log2(<double>(found[j].bits & -found[j].bits))
            for i in range(HANDFUL):
                result[7 + i, j] = found[j].magnitudes[i]
    return result.base


cdef inline void add_bits(Column* found, double value) noexcept nogil:
    cdef double size = fabs(value)
    cdef uint64_t mantissa
    cdef int i = 0
    memcpy(&mantissa, &value, 8)
    mantissa = (mantissa & (ONE << 52) - 1) | ONE << 52
    cdef double last_bit = size / <int64_t>mantissa * <int64_t>(mantissa & -mantissa)
    if not found.distinct:
        found.low, found.high, found.last_bit = value, value, last_bit
    found.low, found.high = min(found.low, value), max(found.high, value)
    found.largest, found.last_bit = max(found.largest, size), min(found.last_bit, last_bit)
    found.bits |= mantissa
    found.count += 1
    if found.distinct <= HANDFUL:
        while i < found.distinct and found.magnitudes[i] != size:
            i += 1
        if i < HANDFUL:
            found.magnitudes[i] = size
        found.distinct += i == found.distinct


cdef inline void add_digits(Column* found, double size) noexcept nogil:
    cdef bint single = not found.bits & (ONE << 29) - 1
    cdef int most = 6 if single else 13
    if found.digits > most:
        return
    # An entry may be a difference of larger ones, and carry their rounding.
    cdef double blur = (2.0**-24 if single else 2.0**-51) * (size + found.largest)
    if size <= blur:
        return
    cdef double step = pow(10, floor(log10(size)) + 1 - found.digits)
    cdef bint has_grown = False
    while fabs(size - rint(size / step) * step) > blur:
        found.digits, step, has_grown = found.digits + 1, step / 10, True
    if found.digits > most:
        found.step = 0
    elif has_grown:
        found.step = step
    elif step > found.step and fabs(size - rint(size / step / 10) * step * 10) > blur:
        found.step = step


def shakes(const double[::1] values, uint64_t seed):
    """For each value a pseudo-random number of magnitude 1/2 to 1, which depends only on it.

    Opposite values get opposite numbers, and 0 gets 0.
    """
    cdef double[::1] result = np.empty(values.shape[0])
    cdef Py_ssize_t i
    cdef double size
    cdef uint64_t mixed
    with nogil:
        for i in range(values.shape[0]):
            size = fabs(values[i])
            memcpy(&mixed, &size, 8)
            # The finaliser of SplitMix64.
            mixed += (seed + 1) * 0x9E3779B97F4A7C15ULL
            mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9ULL
            mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBULL
            size = <int64_t>(mixed ^ mixed >> 31) * 2.0**-64
            result[i] = (size + copysign(0.5, size)) * ((values[i] > 0) - (values[i] < 0))
    return result.base
