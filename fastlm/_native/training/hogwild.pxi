# The one deliberate race. Threads read and write the shared weights without locks: updates are
# sparse, so few collide, and SGD shrugs off those that do. The hottest rows would collide all the
# time and bounce between caches, so each thread trains its own copies and merges them now and then.

cimport cython
from libc.stdint cimport int64_t

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


@cython.final
cdef class HogwildRows:
    """One thread's view of some `SharedRows`."""

    cdef:
        float[:, ::1] matrix, copies
        const float[::1] shares
        float* homes[2]  # of shared and of private rows; a branch between them would mispredict
        float* base
        int64_t stride
        int hot

    def __init__(self, rows):
        self.matrix, self.shares = rows
        self.stride, self.hot = self.matrix.shape[1], self.shares.shape[0]
        self.copies = aligned_zeros(2 * self.hot + 1, self.stride)
        self.homes[0], self.homes[1] = &self.matrix[0, 0], &self.copies[0, 0]
        self.base = &self.copies[self.hot, 0]
        self.merge()

    cdef inline float* row(self, int index) noexcept nogil:
        return self.homes[index < self.hot] + index * self.stride

    cdef void merge(self) noexcept nogil:
        cdef int64_t at
        cdef int index
        for index in range(self.hot):
            at = index * self.stride
            simd.merge_row(
                self.homes[0] + at, self.homes[1] + at, self.base + at, self.shares[index],
                self.stride,
            )
