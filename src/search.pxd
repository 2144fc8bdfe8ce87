# What the graph searches share.
from libc.stdint cimport uint32_t

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define irlid_prefetch(address) __builtin_prefetch(address)
    #else
    #define irlid_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "irlid_prefetch" (const void* address) noexcept nogil


cdef inline uint32_t gcd(uint32_t so_far, uint32_t value) noexcept nogil:
    """Quickest when `so_far` divides `value`, as a running gcd nearly always does."""
    if so_far == 1 or value == 0 or value == so_far:
        return so_far
    if so_far == 2:
        return 2 - (value & 1)
    while so_far:
        value, so_far = so_far, value % so_far
    return value
