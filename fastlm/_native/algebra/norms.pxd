from libc.stdint cimport int64_t


cdef extern from "algebra/norms.h" namespace "norms" nogil:
    float dot(const float* a, const float* b, int64_t size)
    double exact_dot(const float* a, const float* b, int64_t size)
    float inverse_norm(const float* values, int64_t size)
