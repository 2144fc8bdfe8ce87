"""An integer matrix times one vector, exactly.

This is bound by memory, so 16-bit and 32-bit entries make it several times faster than BLAS.
"""
import numpy as np

from libc.stdint cimport int16_t, int32_t, int64_t


cdef extern from * nogil:
    """
    #define DEFINE_DOT(name, type, attributes) \\
        attributes static int64_t name(const type *row, const int32_t *x, Py_ssize_t n) { \\
            int64_t total = 0; \\
            for (Py_ssize_t j = 0; j < n; j++) total += (int64_t)row[j] * x[j]; \\
            return total; \\
        }
    #if defined(__GNUC__) && defined(__x86_64__)
    #define FOR_AVX2 __attribute__((target("avx2")))
    #define has_avx2() __builtin_cpu_supports("avx2")
    #else
    #define FOR_AVX2
    #define has_avx2() 0
    #endif
    DEFINE_DOT(dot16, int16_t, inline)
    DEFINE_DOT(dot32, int32_t, inline)
    DEFINE_DOT(dot16_avx2, int16_t, FOR_AVX2)
    DEFINE_DOT(dot32_avx2, int32_t, FOR_AVX2)
    """
    bint has_avx2()
    int64_t dot16(const int16_t* row, const int32_t* x, Py_ssize_t n)
    int64_t dot32(const int32_t* row, const int32_t* x, Py_ssize_t n)
    int64_t dot16_avx2(const int16_t* row, const int32_t* x, Py_ssize_t n)
    int64_t dot32_avx2(const int32_t* row, const int32_t* x, Py_ssize_t n)

ctypedef fused digit_t:
    int16_t
    int32_t


def times_vector(const digit_t[:, ::1] matrix, const int32_t[::1] x, bint portable=False):
    cdef Py_ssize_t i, n = x.shape[0]
    cdef bint wide = has_avx2() != 0 and not portable
    result = np.empty(matrix.shape[0], np.int64)
    cdef int64_t[::1] out = result
    cdef const digit_t* row
    with nogil:
        for i in range(matrix.shape[0]):
            row = &matrix[i, 0]
            if digit_t is int16_t:
                out[i] = dot16_avx2(row, &x[0], n) if wide else dot16(row, &x[0], n)
            else:
                out[i] = dot32_avx2(row, &x[0], n) if wide else dot32(row, &x[0], n)
    return result
