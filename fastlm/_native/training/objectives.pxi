# The objective selects a step's output rows and their labels, and computes the loss of its scores.

cdef enum ObjectiveKind:
    NEGATIVE_SAMPLING
    HIERARCHICAL_SOFTMAX
    FULL_SOFTMAX


@cython.final
cdef class Objective:
    cdef:
        ObjectiveKind kind
        HogwildRows outputs
        NegativeSampler negatives
        HuffmanPathBatch paths
        RateFactors rates  # or None, if all rows have the common rate
        int max_outputs
        simd.RowOps* ops

    def __init__(self, task):
        self.outputs = HogwildRows(task.outputs)
        if task.row_rates is not None:
            self.rates = RateFactors(task.row_rates)
        if isinstance(task.objective, NegativeSampling):
            self.negatives = NegativeSampler(task.objective)
            self.kind = NEGATIVE_SAMPLING
            self.max_outputs = self.negatives.size + MAX_CENTRES
        elif isinstance(task.objective, HierarchicalSoftmax):
            max_words = task.text.segment_size + 1
            self.paths = HuffmanPathBatch(task.objective.paths, self.outputs, max_words)
            self.kind = HIERARCHICAL_SOFTMAX
            self.max_outputs = self.paths.longest
        else:
            self.kind = FULL_SOFTMAX
            self.max_outputs = len(task.outputs.matrix)

    cdef Step new_step(self, int centres):
        """Make a step for so many centres, and fill in what never changes."""
        cdef Step step = Step(self.max_outputs, self.rates is not None)
        cdef int c, j
        step.ops = self.ops
        step.frozen_outputs = not self.ops.trains_outputs
        step.may_fuse = self.kind != NEGATIVE_SAMPLING
        fill(step.output_buffer.begin(), step.output_buffer.end(), self.outputs.row(0))
        if self.kind == FULL_SOFTMAX:
            step.n = self.max_outputs
            for j in range(step.n):
                step.outputs[j] = self.outputs.row(j)
        elif self.kind == NEGATIVE_SAMPLING:  # the outputs are the centres, and then the negatives
            step.n = centres + self.negatives.size
            step.prefetch_capacity = 0 if step.frozen_outputs else step.n
            step.prefetch_queue.resize(step.prefetch_capacity)
            step.upcoming.rows = step.prefetch_queue.data()
            for c in range(centres):
                for j in range(step.n):
                    step.signs[c][j] = -self.negatives.weight if j >= centres else j == c
        return step

    cdef void plan(self, Windows windows, uint64_t key) noexcept nogil:
        """Get ready for a planned segment."""
        if self.kind == NEGATIVE_SAMPLING:
            self.negatives.restart(key)
        elif self.kind == HIERARCHICAL_SOFTMAX:  # a CBOW pair may extend past the last centre
            self.paths.plan(&windows.rows[windows.first], windows.stop + 1 - windows.first)

    cdef inline void select_outputs(self, Step step, const int32_t* word) noexcept nogil:
        """Select the outputs for predicting one word."""
        if self.kind == NEGATIVE_SAMPLING:
            self.share_negatives(step, word, 1)
        elif self.kind == HIERARCHICAL_SOFTMAX:
            self.paths.select_outputs(step, word)

    cdef inline void share_negatives(self, Step step, const int32_t* words, int k) noexcept nogil:
        """Select k words and one set of negatives for them all. No word is its own negative."""
        cdef const int32_t* drawn = self.negatives.take()
        cdef Row* outputs = step.outputs
        cdef int c, j, size = self.negatives.size
        cdef bint collision = False, repeat = self.negatives.may_repeat()
        for c in range(k):
            outputs[c] = self.outputs.row(words[c])
            collision |= self.negatives.may_contain(words[c])
            for j in range(c):
                repeat |= words[j] == words[c]
        for j in range(size):
            outputs[k + j] = self.outputs.row(drawn[j])
        if self.rates is not None:
            self.look_up_rates(step, 0, words, k, drawn)
        else:  # with 16 registers, a fused pass over so few outputs is no faster
            step.may_fuse = simd.REGISTERS > 16 and not (collision | repeat)
        # Signs are rewritten only then: a vector load of floats that were just stored would stall.
        if collision or step.had_collision:
            step.had_collision = collision
            for c in range(k):
                for j in range(size):
                    step.signs[c][k + j] = -self.negatives.weight if drawn[j] != words[c] else 0

    cdef inline void look_up_rates(
        self, Step step, int first, const int32_t* words, int k, const int32_t* drawn
    ) noexcept nogil:
        """Give the outputs from `first` on the rates of k words, and then of a set of negatives."""
        self.rates.look_up(step.output_rates + first, words, k)
        self.rates.look_up(step.output_rates + first + k, drawn, self.negatives.size)

    cdef inline float loss_and_gradients(self, Step step, int word, float rate) noexcept nogil:
        """Replace the step's scores by their gradients, and return the loss."""
        if self.kind == FULL_SOFTMAX:
            return step.softmax_loss(word, rate)
        return step.logistic_loss(rate)

    cdef inline void prefetch_word(self, Step step, const int32_t* word) noexcept nogil:
        """Prefetch the output row of a word that is soon the centre. Paths prefetch their own."""
        if self.kind == NEGATIVE_SAMPLING:
            step.queue_prefetch(self.outputs.row(word[0]))

    cdef inline void prefetch_negatives(self, Step step) noexcept nogil:
        if self.kind == NEGATIVE_SAMPLING:
            self.negatives.prefetch(step, self.outputs)
