# CBOW (Mikolov et al., 2013), for two adjacent centre words at a time. The hidden vector of each is
# the mean of its context's input rows. As in word2vec's code, every context word takes the hidden
# vector's whole gradient, not divided by their number. In a weighted window, both go by its weight.

@cython.final
cdef class CbowPair(CacheLinePadded):
    cdef:
        Windows windows
        Objective objective
        Step step, second_step  # the second is not used if they share their negatives
        bint shares_negatives
        bint has_usual_labels  # the last pair had two contexts and no collision
        const int32_t* words
        int start, count  # of the tokens in both windows
        int has_context[2]
        Row buffers[4]  # the two hidden vectors, and their gradients
        # Each has a row for either centre.
        float* masks[2]  # over the tokens: the weight in its context, times any row rate
        float* mean_weights[2]  # the mask, divided by the size of the context
        float* hidden_masks[2]  # over the hidden vectors: 1 at the centre's, if it has a context
        object memory

    def __init__(self, task, Objective objective, Windows windows, Step step):
        cdef float[:, ::1] rows = aligned_zeros(4, task.vector_size)
        cdef float[:, ::1] masks = aligned_zeros(6, 2 * windows.window + 2)
        self.memory = rows, masks
        point_at_rows(self.buffers, rows)
        point_at_rows(self.masks, masks[:2])
        point_at_rows(self.mean_weights, masks[2:4])
        point_at_rows(self.hidden_masks, masks[4:])
        self.objective = objective
        self.windows = windows
        self.step = step
        self.second_step = objective.new_step(1)
        self.shares_negatives = task.centres > 0

    cdef inline int select(self, int centre) noexcept nogil:
        """Select the contexts and outputs of this centre and the next. Return the predictions."""
        cdef Window[2] both
        cdef int c
        both[0], both[1] = self.windows.around(centre), self.windows.around(centre + 1)
        self.words = &self.windows.rows[centre]
        self.start = min(both[0].left, both[1].left)
        self.count = max(both[0].right, both[1].right) - self.start
        for c in range(2):
            self.has_context[c] = both[c].size > 0
            mask_context(self.masks[c], self.mean_weights[c], both[c], self.start, self.count, 0)
        if self.shares_negatives:
            self.objective.share_negatives(self.step, self.words, 2)
        else:
            self.objective.select_outputs(self.step, self.words)
            self.objective.prefetch_negatives(self.second_step)
            self.objective.select_outputs(self.second_step, self.words + 1)
        self.objective.prefetch_negatives(self.step)
        return self.has_context[0] + self.has_context[1]

    cdef inline void apply_rates(self, const float* token_rates) noexcept nogil:
        cdef int c
        for c in range(2):
            simd.multiply(self.masks[c], self.masks[c], token_rates + self.start, self.count)

    cdef inline float train(self, Row* token_rows, Row* update_rows, float rate) noexcept nogil:
        """Take the step, and return its loss."""
        cdef simd.CbowContexts contexts = simd.CbowContexts(
            token_rows + self.start, update_rows + self.start, self.count, self.mean_weights[0],
            self.masks[0], self.masks[1] - self.masks[0], &self.buffers[0],
        )
        if self.shares_negatives:
            return self.fused_step(contexts, rate)
        return self.two_steps(contexts, rate)

    cdef inline float fused_step(self, const simd.CbowContexts& pair, float rate) noexcept nogil:
        cdef bint usual = self.has_context[0] & self.has_context[1] & (not self.step.had_collision)
        if not (usual & self.has_usual_labels):
            self.hidden_masks[0][0] = self.has_context[0]
            self.hidden_masks[1][1] = self.has_context[1]
            self.step.set_transposed_labels(2, 2, self.hidden_masks)
        self.has_usual_labels = usual
        return self.step.ops.cbow_step(pair, self.step.fused_args(rate))

    cdef inline float two_steps(self, const simd.CbowContexts& pair, float rate) noexcept nogil:
        """The steps are interleaved, so that the CPU works on one while the other waits."""
        cdef Row* hidden = self.buffers
        cdef Row* gradients = self.buffers + 2
        cdef simd.Coefficients means = simd.Coefficients(pair.mean_weights, pair.pitch, 1)
        cdef simd.Coefficients masks = simd.Coefficients(pair.masks, 1, pair.pitch)
        self.step.ops.set_weighted_sums(hidden, 2, pair.inputs, pair.count, means)
        self.step.label_one_input()
        self.second_step.label_one_input()
        self.step.forward(&hidden[0], self.has_context[0])
        self.second_step.forward(&hidden[1], self.has_context[1])
        cdef float loss = self.objective.loss_and_gradients(self.step, self.words[0], rate)
        loss += self.objective.loss_and_gradients(self.second_step, self.words[1], rate)
        self.step.backward(&gradients[0])
        self.second_step.backward(&gradients[1])
        self.step.ops.add_weighted_sums(pair.updated, pair.count, gradients, 2, masks)
        return loss
