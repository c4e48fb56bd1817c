cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector


cdef struct Prediction:
    int32_t index  # in the sorted classes
    float probability


@cython.final
cdef class Ranking:
    cdef:
        vector[Prediction] predictions
        vector[int64_t] ends  # of each text's predictions
        readonly int width  # the most predictions that a text may have

    cdef inline int64_t start(self, size_t text) noexcept
    cdef object probability_array(self, size_t text, dtype)
