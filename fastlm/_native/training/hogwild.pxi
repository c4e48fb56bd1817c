# The one deliberate race. Threads read and write the shared weights without locks: updates are
# sparse, so few collide, and SGD shrugs off those that do. The hottest rows would collide all the
# time and bounce between caches, so each thread trains its own copies and merges them now and then.

cimport cython
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


@cython.final
cdef class HogwildRows(Apart):
    """One thread's view of some `SharedRows`."""

    cdef:
        float[:, ::1] matrix, copies
        const float[::1] shares
        float* homes[2]  # of shared and of private rows; a branch between them would mispredict
        int64_t stride, merge_every, unmerged
        int hot

    def __init__(self, rows):
        self.matrix, self.shares, self.merge_every = rows
        self.stride, self.hot = self.matrix.shape[1], self.shares.shape[0]
        self.copies = aligned_zeros(2 * self.hot + 1, self.stride)  # and how they last agreed
        self.homes[0], self.homes[1] = &self.matrix[0, 0], &self.copies[0, 0]

    cdef inline float* row(self, int index) noexcept nogil:
        return self.homes[index < self.hot] + index * self.stride

    cdef void count(self, simd.RowOps* ops, int centres) noexcept nogil:
        self.unmerged += centres
        if self.unmerged >= self.merge_every:
            self.merge(ops)

    cdef void fetch(self) noexcept nogil:
        """Start the copies from the shared rows."""
        cdef size_t floats = self.hot * self.stride
        memcpy(self.homes[1], self.homes[0], 4 * floats)
        memcpy(self.homes[1] + floats, self.homes[1], 4 * floats)

    cdef void merge(self, simd.RowOps* ops) noexcept nogil:
        cdef float* own = self.homes[1]
        cdef int64_t index, at, base = self.hot * self.stride
        for index in range(self.hot if self.unmerged else 0):
            at = index * self.stride
            ops.prefetch(&self.matrix[min(index + 3, self.hot - 1), 0])
            ops.merge(self.homes[0] + at, own + at, own + base + at, self.shares[index])
        self.unmerged = 0
