# The rows of documents' tags. Most belong to one short document, so one thread has them to itself.
# That of a very long document, or one that many share, would be pulled by all threads at once.
# So a run trains a copy of such a row, which then takes a share of the change.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


@cython.final
cdef class TagRows(Apart):
    """One thread's view of some `SharedTags`."""

    cdef:
        const int32_t[::1] ids, slots
        const int64_t[::1] offsets
        const float[::1] shares
        float[:, ::1] matrix, copies  # two for each slot: as it is now, and as it began
        vector[uint8_t] is_copied
        vector[int32_t] copied  # tags
        int copied_count

    def __init__(self, tags):
        self.ids, self.offsets, self.matrix, self.slots, self.shares = tags
        self.copies = aligned_zeros(2 * len(tags.shares) + 1, self.matrix.shape[1])
        self.is_copied.resize(len(tags.shares))
        self.copied.resize(len(tags.shares))

    cdef inline Row row(self, int64_t at) noexcept nogil:
        """Return the row to train for the tag at a place in `ids`."""
        cdef int tag = self.ids[at], slot = self.slots[tag], size = self.matrix.shape[1]
        if slot < 0:
            return &self.matrix[tag, 0]
        if not self.is_copied[slot]:
            self.is_copied[slot], self.copied[self.copied_count] = True, tag
            self.copied_count += 1
            simd.copy(&self.copies[2 * slot, 0], &self.matrix[tag, 0], size)
            simd.copy(&self.copies[2 * slot + 1, 0], &self.copies[2 * slot, 0], size)
        return &self.copies[2 * slot, 0]

    cdef void settle(self, simd.RowOps* ops) noexcept nogil:
        cdef int i, tag, slot
        cdef Row own
        for i in range(self.copied_count):
            tag = self.copied[i]
            slot = self.slots[tag]
            own, self.is_copied[slot] = &self.copies[2 * slot, 0], False
            ops.merge(&self.matrix[tag, 0], own, own + self.copies.shape[1], self.shares[slot])
        self.copied_count = 0
