# One SGD step on a minibatch of m input rows and n output rows; word2vec.pxi has the formulas.
# All scores are taken at the old weights, and a row that occurs twice gets both updates.
# Gradients use the old weights too, except in `backward` and in the fused step of CBOW: there an
# output row that occurs twice contributes its updated value the second time.

cdef enum:
    MAX_INPUTS = 24
    MAX_CENTRES = 4
    SPARE_OUTPUTS = 3  # the forward pass takes outputs in fours
    SPARE_SIGNS = 16  # they are read in whole SIMD vectors


@cython.final
cdef class Step(CacheLinePadded):
    """The objective fills in `outputs`, `n` and `signs`. Then call `fused_step`, or in order:

    1. `set_labels` or `label_one_input`
    2. `forward`
    3. `logistic_loss` or `softmax_loss`, which turn the scores into their gradients
    4. `backward_and_update` or `backward`; or `backward_at_row_rates`, if it has `output_rates`
    """

    cdef:
        Row* inputs
        Row* outputs
        int m, n
        simd.PrefetchList upcoming  # rows to prefetch; points into `prefetch_queue` or a path
        int prefetch_capacity
        vector[Row] output_buffer, prefetch_queue
        float* signs[MAX_CENTRES]  # for each centre and output: +1 positive, -1 negative, 0 neither
        float* labels
        float* label_buffer
        float* scores  # m rows of `pitch`
        int pitch
        float* output_rates  # as multiples of the common rate; or NULL, if all have that
        float* scores_by_rate
        bint frozen_outputs  # in Doc2Vec's inference, which calls only `backward`
        bint may_fuse  # no output occurs twice, and one pass over them is the faster way
        bint had_collision  # a centre may have been among its negatives, which changes the signs
        simd.RowOps* ops
        object memory  # keeps the arrays behind the pointers alive

    def __init__(self, int64_t max_outputs, bint has_row_rates=False):
        cdef int64_t padded_outputs = max_outputs + SPARE_OUTPUTS
        cdef float[:, ::1] matrices = aligned_zeros(4, MAX_INPUTS * padded_outputs + simd.LANES)
        cdef float[:, ::1] signs = aligned_zeros(MAX_CENTRES, max_outputs + SPARE_SIGNS)
        self.memory = matrices, signs
        point_at_rows(self.signs, signs)
        self.label_buffer = &matrices[0, 0]
        self.scores = &matrices[1, 0]
        if has_row_rates:
            self.output_rates = &matrices[2, 0]
            self.scores_by_rate = &matrices[3, 0]
        self.output_buffer.resize(padded_outputs)
        self.outputs = self.output_buffer.data()

    cdef inline void queue_prefetch(self, Row row) noexcept nogil:
        """Prefetch a row during the backward pass, or at once if the queue is full."""
        if self.upcoming.count < self.prefetch_capacity:
            self.upcoming.rows[self.upcoming.count] = row
            self.upcoming.count += 1
        else:
            self.ops.prefetch(row)

    cdef inline simd.PrefetchList take_prefetches(self, bint pass_prefetches) noexcept nogil:
        """Empty the queue: return its rows for the backward pass, or else prefetch them now."""
        cdef simd.PrefetchList upcoming = self.upcoming
        cdef int j
        self.upcoming.count = 0
        if pass_prefetches and simd.HAS_WRITE_PREFETCH:
            return upcoming
        for j in range(upcoming.count):
            self.ops.prefetch(upcoming.rows[j])
        return self.upcoming

    cdef inline bint can_fuse(self, int m) noexcept nogil:
        return m <= simd.MAX_FUSED_INPUTS and self.may_fuse

    cdef inline float fused_step(
        self, Row* inputs, Row* updated, int m, int centres, float** masks, float rate
    ) noexcept nogil:
        """Do all four stages with the logistic loss, and return that. Ask `can_fuse` first."""
        self.set_transposed_labels(m, centres, masks)
        return self.ops.skipgram_step(inputs, updated, m, self.fused_args(rate))

    cdef inline void set_transposed_labels(self, int m, int centres, float** masks) noexcept nogil:
        simd.label_matrix(self.label_buffer, self.n, m, centres, self.signs, masks)

    cdef inline simd.StepArgs fused_args(self, float rate) noexcept nogil:
        cdef simd.PrefetchList upcoming = self.take_prefetches(True)
        return simd.StepArgs(
            self.outputs, self.n, self.label_buffer, self.scores, upcoming, rate,
            self.output_rates, self.scores_by_rate,
        )

    cdef inline int padded_n(self) noexcept nogil:
        return (self.n + SPARE_OUTPUTS) & ~SPARE_OUTPUTS  # rounded up to a multiple of 4

    cdef inline void set_labels(self, int m, int centres, float** masks) noexcept nogil:
        """`masks[c][i]` is 1 if input i predicts centre c, and otherwise 0."""
        self.labels = self.label_buffer
        simd.label_matrix(self.labels, m, self.padded_n(), centres, masks, self.signs)

    cdef inline void label_one_input(self) noexcept nogil:
        self.labels = self.signs[0]

    cdef inline void forward(self, Row* inputs, int m) noexcept nogil:
        self.inputs = inputs
        self.m = m
        self.pitch = self.padded_n()
        self.ops.dots(inputs, m, self.outputs, self.n, self.scores, self.pitch)

    cdef inline float logistic_loss(self, float rate) noexcept nogil:
        return simd.logistic_gradients(self.scores, self.labels, self.m * self.pitch, rate)

    cdef float softmax_loss(self, int word, float rate) noexcept nogil:
        cdef float loss = 0
        cdef int64_t i
        for i in range(self.m):
            loss += simd.softmax_gradients(self.scores + i * self.pitch, self.n, word, rate)
        return loss

    cdef inline void backward_and_update(self, Row* updated, Row* gradients) noexcept nogil:
        """Update the outputs, and add the gradient of input i to `updated[i]`.

        The first few inputs get a combined backward pass, which reads and writes each output once.
        The gradients of the other inputs are computed first, before the outputs change: taking
        them afterwards lowers the quality on many threads. If an output may repeat, no input gets
        the combined pass, where its updated value would make training diverge sooner.
        """
        cdef simd.Coefficients g = simd.Coefficients(self.scores, self.pitch, 1)
        cdef Row* outputs = self.outputs
        cdef int combined = simd.MAX_BACKWARD_INPUTS if self.may_fuse else 0
        cdef int others = self.m - combined
        cdef simd.PrefetchList upcoming = self.take_prefetches(0 < combined < self.m)
        if others <= 0:
            self.ops.backward_and_update(self.inputs, updated, self.m, outputs, self.n, g)
            return
        cdef simd.Coefficients rest = g
        rest.values += combined * self.pitch
        self.ops.set_weighted_sums(gradients + combined, others, outputs, self.n, rest)
        if combined:
            self.ops.backward_widest(self.inputs, gradients, outputs, self.n, g, upcoming)
        rest.target_stride, rest.source_stride = 1, self.pitch  # the transpose
        self.ops.add_weighted_sums(outputs, self.n, self.inputs + combined, others, rest)
        self.ops.add_rows(updated, gradients, self.m)

    cdef inline void backward(self, Row* gradients) noexcept nogil:
        """Update the outputs, and write the gradients of the inputs, of which there are up to two.

        Without row rates, an output that occurs twice contributes its new value the second time.
        """
        if self.output_rates != NULL:
            self.backward_at_row_rates(gradients)
            return
        cdef simd.Coefficients g = simd.Coefficients(self.scores, self.pitch, 1)
        cdef simd.PrefetchList ahead = self.take_prefetches(not self.frozen_outputs)
        if self.frozen_outputs:
            self.ops.set_weighted_sums(gradients, self.m, self.outputs, self.n, g)
        else:
            self.ops.backward_pass(self.inputs, gradients, self.m, self.outputs, self.n, g, ahead)

    cdef void backward_at_row_rates(self, Row* gradients) noexcept nogil:
        """Write the gradients of the inputs, and then update each output at its own rate."""
        cdef simd.Coefficients g = simd.Coefficients(self.scores, self.pitch, 1)
        cdef simd.Coefficients transposed = simd.Coefficients(self.scores_by_rate, 1, self.pitch)
        cdef int i, at
        self.take_prefetches(False)
        for i in range(self.m):
            at = i * self.pitch
            simd.multiply(self.scores_by_rate + at, self.scores + at, self.output_rates, self.n)
        self.ops.set_weighted_sums(gradients, self.m, self.outputs, self.n, g)
        self.ops.add_weighted_sums(self.outputs, self.n, self.inputs, self.m, transposed)


cdef inline void add_multiple(simd.RowOps* ops, Row row, Row other, float factor) noexcept nogil:
    ops.add_weighted_sums(&row, 1, &other, 1, simd.Coefficients(&factor, 0, 0))


cdef void point_at_rows(Row* pointers, float[:, ::1] matrix) noexcept:
    cdef int i
    for i in range(matrix.shape[0]):
        pointers[i] = &matrix[i, 0]
