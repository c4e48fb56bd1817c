# Hogwild SGD (Niu et al., 2011): the one deliberate data race. Threads read and write the shared
# weights without locks. Updates are sparse, so few collide, and SGD tolerates those that do.
#
# The hot rows, of the most frequent words, would collide all the time, and their cache lines would
# bounce between cores. So each thread trains thread-local copies of those, and merges them now and
# then. models/word2vec/hot_rows.py chooses the rows and the interval.

ctypedef float* Row


cdef class CacheLinePadded:
    """The base of all state that one thread keeps writing, against false sharing.

    Python allocates the small objects of all threads side by side, and two in one cache line would
    pass it between their cores at each step.
    """

    cdef char padding[128]  # two lines, since some CPUs fetch them in pairs


@cython.final
cdef class HogwildRows(CacheLinePadded):
    """One thread's view of some `SharedRows`. The first `hot` rows are thread-local."""

    cdef:
        float[:, ::1] matrix
        float[:, ::1] copies  # the hot rows, and then their snapshots from the last merge
        const float[::1] merge_fractions
        float* bases[2]  # of shared and of local rows; a branch between them would mispredict
        int64_t stride, merge_every, unmerged
        int hot

    def __init__(self, rows):
        self.matrix, self.merge_fractions, self.merge_every = rows
        self.stride = self.matrix.shape[1]
        self.hot = self.merge_fractions.shape[0]
        self.copies = aligned_zeros(2 * self.hot + 1, self.stride)
        self.bases[:] = [&self.matrix[0, 0], &self.copies[0, 0]]

    cdef inline Row row(self, int index) noexcept nogil:
        return self.bases[index < self.hot] + index * self.stride

    cdef void fetch(self) noexcept nogil:
        """Start the local copies and their snapshots from the shared rows."""
        cdef size_t floats = self.hot * self.stride
        memcpy(self.bases[1], self.bases[0], floats * sizeof(float))
        memcpy(self.bases[1] + floats, self.bases[1], floats * sizeof(float))

    cdef void merge_if_due(self, simd.RowOps* ops, int examples) noexcept nogil:
        """Count the examples just trained, and merge after every `merge_every` of them."""
        self.unmerged += examples
        if self.unmerged >= self.merge_every:
            self.merge(ops)

    cdef void merge(self, simd.RowOps* ops) noexcept nogil:
        """Add a fraction of each copy's change to its shared row, and restart it from there."""
        cdef Row local = self.bases[1], snapshots = local + self.hot * self.stride
        cdef int64_t index, at
        if not self.unmerged:
            return
        for index in range(self.hot):
            at = index * self.stride
            ops.prefetch(&self.matrix[min(index + 3, self.hot - 1), 0])
            ops.merge(self.bases[0] + at, local + at, snapshots + at, self.merge_fractions[index])
        self.unmerged = 0
