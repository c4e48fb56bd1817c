# What Word2Vec and Doc2Vec share: a thread's state, and its loop over the segments of a chunk.

cdef enum:
    CENTRES_AHEAD = 4  # how early rows are prefetched


cdef class SegmentWorker(CacheLinePadded):
    """The state of one training thread. A subclass makes `step` and `discard`."""

    cdef:
        Windows windows
        Objective objective
        HogwildRows inputs
        Step step
        BagCache bags  # or None, if each input is one row
        const uint8_t[::1] frozen
        int centres  # that share a set of negatives; or 0, if each prediction has a new set
        simd.RowOps* ops
        int64_t segment_size, token_count

        # For each kept token, the input row that is read and the one that is updated. They differ
        # only for a frozen word, whose updates go to `discard`.
        vector[Row] token_rows, update_rows
        Row discard
        vector[float] token_rates  # as multiples of `rate`, if the objective has `rates`
        object memory  # keeps the arrays behind the pointers alive

        float rate
        uint64_t segment_bits  # random, for a choice that is made once in a segment
        double loss
        double predictions  # by their weights

    def __init__(self, task, bint traced=False):
        """A `traced` worker computes nothing, and only records the rows that it would touch."""
        self.ops = <simd.RowOps*>new simd.Trace() if traced else simd.new_row_ops(task.vector_size)
        self.windows = Windows(task.text)
        self.objective = Objective(task)
        self.objective.ops = self.ops
        self.inputs = HogwildRows(task.inputs)
        self.frozen = task.frozen_inputs
        self.centres = min(task.centres, MAX_CENTRES)
        self.segment_size = task.text.segment_size
        self.token_count = len(task.text.ids)
        self.token_rows.resize(self.windows.rows.size())
        self.update_rows.resize(self.windows.rows.size())
        self.token_rates.resize(self.windows.rows.size())
        if task.bags is not None:
            self.bags = BagCache(task.bags, self.inputs, self.windows.rows.size())
            self.bags.ops = self.ops

    def __dealloc__(self):
        del self.ops

    def train(
        self, const int64_t[::1] starts, uint64_t key, float rate, float sync_factor=1,
        bint fetch=True, bint merge=True,
    ):
        """Train the segments that begin at `starts`. Return the summed loss, and the predictions.

        The thread-local rows are fetched first and merged last. A simulation of many threads turns
        that off, to train a chunk in several calls.
        """
        cdef uint64_t mode
        cdef Py_ssize_t i, centres
        self.rate = rate
        self.loss = 0
        self.predictions = 0
        if self.bags is not None:
            self.bags.sync_factor = sync_factor
        with nogil:
            mode = simd.flush_to_zero()
            if self.objective.rates is not None:
                self.objective.rates.set_common_rate(rate)
            if fetch:
                self.inputs.fetch()
                self.objective.outputs.fetch()
            for i in range(starts.shape[0]):
                self.segment_bits = random_bits(key + 1, starts[i])
                self.plan(starts[i], min(starts[i] + self.segment_size, self.token_count), key)
                if i + 1 < starts.shape[0]:
                    self.windows.prefetch(starts[i + 1], self.segment_size)
                self.train_segment()
                centres = self.windows.stop - self.windows.first
                self.inputs.merge_if_due(self.ops, centres)
                self.objective.outputs.merge_if_due(self.ops, centres)
            if merge:
                if self.bags is not None:
                    self.bags.write_back()
                self.inputs.merge(self.ops)
                self.objective.outputs.merge(self.ops)
            simd.set_float_mode(mode)
        return self.loss, self.predictions

    cdef void plan(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """Draw the windows and seed the negatives of the segment [start, end)."""
        self.windows.plan(start, end, key)
        self.objective.plan(self.windows, random_bits(~key, start))
        if self.bags is not None:
            self.bags.key = ~random_bits(~key, start)

    cdef inline void find_token_rates(self) noexcept nogil:
        cdef const int32_t* words = self.windows.rows.data()
        if self.objective.rates is not None:
            self.objective.rates.look_up(self.token_rates.data(), words, self.windows.count)

    cdef void train_segment(self) noexcept nogil:
        """Train the planned segment."""
