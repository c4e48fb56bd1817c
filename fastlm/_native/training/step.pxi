# One SGD step on a minibatch of m input rows and n output rows; word2vec.pxi has the formulas.
# All scores are taken at the old weights, and a row that occurs twice gets both updates.

cdef enum:
    MAX_INPUTS = 24
    MAX_CENTRES = 4
    SPARE_OUTPUTS = 3  # the forward pass takes outputs in fours


@cython.final
cdef class Step(CacheLinePadded):
    """The objective fills in `outputs`, `n` and `signs`. Then call `fused_step`, or in order:

    1. `set_labels` or `label_one_input`
    2. `forward`
    3. `logistic_loss` or `softmax_loss`, which turn the scores into their gradients
    4. `backward_and_update` or `backward`
    """

    cdef:
        Row* inputs
        Row* outputs
        int m, n
        simd.PrefetchList upcoming  # on a Huffman path, or else in `prefetch_queue`
        int prefetch_capacity
        vector[Row] output_buffer, prefetch_queue
        float* signs[MAX_CENTRES]  # for each centre and output: +1 positive, -1 negative, 0 neither
        float* labels
        float* label_buffer
        float* scores  # m rows of `pitch`
        int pitch
        bint frozen_outputs
        bint may_fuse  # none occurs twice
        bint had_collision  # a centre may have been among its negatives, which changes the signs
        simd.RowOps* ops
        object memory  # keeps the arrays behind the pointers alive

    def __init__(self, int64_t max_outputs):
        cdef int64_t padded_outputs = max_outputs + SPARE_OUTPUTS
        cdef float[:, ::1] matrices = aligned_zeros(2, MAX_INPUTS * padded_outputs + simd.LANES)
        cdef float[:, ::1] signs = aligned_zeros(MAX_CENTRES, max_outputs + 16)
        self.memory = matrices, signs
        point_at_rows(self.signs, signs)
        self.label_buffer, self.scores = &matrices[0, 0], &matrices[1, 0]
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
        return m <= simd.MAX_FUSED_INPUTS and self.may_fuse and not self.frozen_outputs

    cdef inline float fused_step(
        self, Row* inputs, Row* updated, int m, int centres, float** masks, float rate
    ) noexcept nogil:
        """Do all four stages with the logistic loss, and return that. Ask `can_fuse` first."""
        self.set_transposed_labels(m, centres, masks)
        return self.ops.skipgram_step(inputs, updated, m, self.fused_args(rate))

    cdef inline void set_transposed_labels(self, int m, int centres, float** masks) noexcept nogil:
        simd.label_matrix(self.label_buffer, self.n, m, centres, self.signs, masks)

    cdef inline simd.StepArgs fused_args(self, float rate) noexcept nogil:
        cdef simd.PrefetchList upcoming = self.take_prefetches(not self.frozen_outputs)
        return simd.StepArgs(self.outputs, self.n, self.label_buffer, self.scores, upcoming, rate)

    cdef inline int padded_n(self) noexcept nogil:
        return (self.n + SPARE_OUTPUTS) & ~SPARE_OUTPUTS

    cdef inline void set_labels(self, int m, int centres, float** masks) noexcept nogil:
        """`masks[c][i]` is 1 if input i predicts centre c, and otherwise 0."""
        self.labels = self.label_buffer
        simd.label_matrix(self.labels, m, self.padded_n(), centres, masks, self.signs)

    cdef inline void label_one_input(self) noexcept nogil:
        self.labels = self.signs[0]

    cdef inline void forward(self, Row* inputs, int m) noexcept nogil:
        self.inputs, self.m = inputs, m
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

        The first few inputs get one fused pass. The rest take their `gradients` before it, since
        those from updated outputs lower the quality on many threads. Outputs that may repeat are
        never fused: their updated values would make training diverge sooner.
        """
        cdef simd.Coefficients g = simd.Coefficients(self.scores, self.pitch, 1)
        cdef Row* outputs = self.outputs
        cdef bint fuses = self.may_fuse and not self.frozen_outputs
        cdef int fused = simd.MAX_BACKWARD_INPUTS if fuses else 0
        cdef simd.PrefetchList upcoming = self.take_prefetches(0 < fused < self.m)
        if self.m <= fused:
            self.ops.backward_and_update(self.inputs, updated, self.m, outputs, self.n, g)
            return
        cdef simd.Coefficients rest = g
        rest.values += fused * self.pitch
        self.ops.set_weighted_sums(gradients + fused, self.m - fused, outputs, self.n, rest)
        if fused:
            self.ops.backward_widest(self.inputs, gradients, outputs, self.n, g, upcoming)
        if not self.frozen_outputs:
            rest.target_stride, rest.source_stride = 1, self.pitch  # the transpose
            self.ops.add_weighted_sums(outputs, self.n, self.inputs + fused, self.m - fused, rest)
        self.ops.add_rows(updated, gradients, self.m)

    cdef inline void backward(self, Row* gradients) noexcept nogil:
        """Update the outputs, and write the gradients of the inputs, of which there are up to two.

        An output row that occurs twice contributes its updated value the second time.
        """
        cdef simd.Coefficients g = simd.Coefficients(self.scores, self.pitch, 1)
        cdef simd.PrefetchList ahead = self.take_prefetches(not self.frozen_outputs)
        if self.frozen_outputs:
            self.ops.set_weighted_sums(gradients, self.m, self.outputs, self.n, g)
        else:
            self.ops.backward_pass(self.inputs, gradients, self.m, self.outputs, self.n, g, ahead)


cdef void point_at_rows(Row* pointers, float[:, ::1] matrix) noexcept:
    cdef int i
    for i in range(matrix.shape[0]):
        pointers[i] = &matrix[i, 0]
