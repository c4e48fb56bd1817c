# The rows of documents' tags: the paragraph vectors. Most belong to one short document, so only one
# thread writes them. The tag of a very long document, or of many, would take stale gradients from
# all threads at once. So a segment trains a thread-local copy of such a row, and then merges a
# fraction of its change.

@cython.final
cdef class TagRows(CacheLinePadded):
    """One thread's view of some `SharedTags`."""

    cdef:
        const int32_t[::1] ids, slots
        const int64_t[::1] offsets
        const float[::1] merge_fractions
        float[:, ::1] matrix
        float[:, ::1] copies  # two rows for each slot: the local copy, and a snapshot of it
        vector[uint8_t] is_copied  # for each slot
        vector[int32_t] copied_tags
        int copied_count

    def __init__(self, tags):
        self.ids, self.offsets, self.matrix, self.slots, self.merge_fractions = tags
        self.copies = aligned_zeros(2 * len(tags.merge_fractions) + 1, self.matrix.shape[1])
        self.is_copied.resize(len(tags.merge_fractions))
        self.copied_tags.resize(len(tags.merge_fractions))

    cdef inline Row row(self, int64_t at) noexcept nogil:
        """Return the row to train for the tag `ids[at]`."""
        cdef int tag = self.ids[at], slot = self.slots[tag], size = self.matrix.shape[1]
        if slot < 0:
            return &self.matrix[tag, 0]
        if not self.is_copied[slot]:
            self.is_copied[slot] = True
            self.copied_tags[self.copied_count] = tag
            self.copied_count += 1
            simd.copy(&self.copies[2 * slot, 0], &self.matrix[tag, 0], size)
            simd.copy(&self.copies[2 * slot + 1, 0], &self.copies[2 * slot, 0], size)
        return &self.copies[2 * slot, 0]

    cdef void merge(self, simd.RowOps* ops) noexcept nogil:
        cdef int i, tag, slot
        for i in range(self.copied_count):
            tag = self.copied_tags[i]
            slot = self.slots[tag]
            self.is_copied[slot] = False
            ops.merge(
                &self.matrix[tag, 0], &self.copies[2 * slot, 0], &self.copies[2 * slot + 1, 0],
                self.merge_fractions[slot],
            )
        self.copied_count = 0
