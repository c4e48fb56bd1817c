cdef extern from "simd/prefetch_l1.h" nogil:
    void prefetch_l1(const void* address)
