# Inputs that are bags of rows. A run composes each of its distinct inputs once, and trains that
# like any row. Then every row of the bag takes the change, so their mean moves by as much.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t
from libcpp.vector cimport vector

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


cdef enum:
    MEMBERS_AT_ONCE = 32


@cython.final
cdef class Composer(Apart):
    """One thread's view of some `SharedBags`."""

    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] members
        const float[::1] weights, shares
        HogwildRows rows
        simd.RowOps* ops
        float[:, ::1] composed  # two rows for each input: as it is now, and as it began
        vector[int32_t] inputs  # the distinct ones of the run
        vector[int32_t] places  # a hash table of their places there
        int count

    def __init__(self, bags, HogwildRows rows, int most_inputs):
        (self.offsets, self.members, self.weights), self.shares = bags
        self.rows, self.composed = rows, aligned_zeros(2 * most_inputs, rows.stride)
        self.inputs.resize(most_inputs)
        self.places.resize(2 << (<object>most_inputs).bit_length())

    cdef inline int place_of(self, int32_t wanted) noexcept nogil:
        cdef uint32_t last = self.places.size() - 1, at = (wanted * 0x9E3779B1U >> 8) & last
        while self.places[at] >= 0 and self.inputs[self.places[at]] != wanted:
            at = (at + 1) & last
        if self.places[at] < 0:
            self.places[at], self.inputs[self.count] = self.count, wanted
            self.count += 1
            simd.prefetch(&self.offsets[wanted])
        return self.places[at]

    cdef void compose(self, Windows run, Row* sources) noexcept nogil:
        """Make the inputs of a planned run, and point each token's source at its own."""
        cdef int i
        self.settle()
        self.places.assign(self.places.size(), -1)
        for i in range(run.count):
            sources[i] = &self.composed[2 * self.place_of(run.rows[i]), 0]
        for i in range(self.count):
            simd.prefetch(&self.members[self.offsets[self.inputs[min(i + 4, self.count - 1)]]])
            simd.prefetch(&self.weights[self.offsets[self.inputs[min(i + 4, self.count - 1)]]])
            self.prefetch(self.inputs[min(i + 1, self.count - 1)])
            self.gather(self.inputs[i], &self.composed[2 * i, 0])
            simd.copy(&self.composed[2 * i + 1, 0], &self.composed[2 * i, 0], self.rows.stride)

    cdef inline void prefetch(self, int32_t bag) noexcept nogil:
        cdef int64_t at
        for at in range(self.offsets[bag], self.offsets[bag + 1]):
            self.ops.prefetch(self.rows.row(self.members[at]))

    cdef inline int point(self, Row* rows, int64_t at, int64_t end) noexcept nogil:
        cdef int i, n = min(end - at, <int64_t>MEMBERS_AT_ONCE)
        for i in range(n):
            rows[i] = self.rows.row(self.members[at + i])
        return n

    cdef inline void gather(self, int32_t bag, Row total) noexcept nogil:
        cdef Row[MEMBERS_AT_ONCE] rows
        cdef int64_t at = self.offsets[bag], end = self.offsets[bag + 1]
        cdef int n = self.point(rows, at, end)
        self.ops.set_mixes(&total, 1, rows, n, simd.Mix(&self.weights[at], 0, 1))
        while at + n < end:
            at += n
            n = self.point(rows, at, end)
            self.ops.add_mixes(&total, 1, rows, n, simd.Mix(&self.weights[at], 0, 1))

    cdef void settle(self) noexcept nogil:
        """Give the rows what the last run has learnt. The newest are likeliest to be in cache."""
        cdef float[2] signs = [1, -1]
        cdef Row[2] pair
        cdef Row[MEMBERS_AT_ONCE] rows
        cdef int64_t at, end
        cdef int i, n, bag
        for i in range(self.count - 1, -1, -1):
            pair[0], pair[1] = &self.composed[2 * i, 0], &self.composed[2 * i + 1, 0]
            self.ops.set_mixes(pair, 1, pair, 2, simd.Mix(&signs[0], 0, 1))
            self.prefetch(self.inputs[max(i - 1, 0)])  # another core may have taken its rows since
            bag = self.inputs[i]
            at, end = self.offsets[bag], self.offsets[bag + 1]
            while at < end:
                n = self.point(rows, at, end)
                self.ops.add_mixes(rows, n, pair, 1, simd.Mix(&self.shares[at], 1, 0))
                at += n
        self.count = 0
