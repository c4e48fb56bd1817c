# Word2Vec: skip-gram and CBOW (Mikolov et al., 2013), trained by Hogwild SGD (hogwild.pxi).
#
# In the paper, a word w has an input vector v(w) and an output vector v'(w). With negative
# sampling, an input word wI predicts an output word wO against k noise words w1 .. wk, at the loss
#
#     -ln sigmoid(v'(wO) . v(wI)) - sum over j of ln sigmoid(-v'(wj) . v(wI))
#
# As in word2vec's code, wI is a context word and wO the centre word. One pair at a time, this is
# bound by memory. So a step is a minibatch with shared negatives (Ji et al., 2016): a few adjacent
# centres and all words in their windows take one set of negatives, and the work is three small
# matrix products (GEMMs). Let V hold the m input vectors of those windows, and V' the n output
# vectors of the centres and the negatives. One step is:
#
#     labels      Y[i][j] = +1 if word i is in the context of centre j; for a negative j, minus the
#                 number of centres that word i predicts; and otherwise 0
#     forward     S = V V'^T                                      Step.forward
#     loss        sum of -|Y| ln sigmoid(sign(Y) S)               Objective.loss_and_gradients
#     gradient    G = -rate dloss/dS = rate Y sigmoid(-sign(Y) S)
#     update      V += G V' and V' += G^T V, from the old values  Step.backward_and_update
#
# simd/fused_step.h does the same in one call, where it can, and step.pxi notes where a repeated
# output gives its new value. The variants change only the rows:
#
#     CBOW                    V holds the mean of each context            cbow.pxi
#     hierarchical softmax    V' holds the nodes on the centre's path     hierarchical_softmax.pxi
#     fastText                a row of V is a mean of n-gram rows         subwords.pxi
#
# With the automatic rates, each row of V and V' has its own (row_rates.pxi), Y is weighted by a
# word's distance and by the negatives' weight, and the rows are regularised by weight decay.
#
# windows.pxi does the subsampling and draws the windows, and worker.pxi has the outer loop.

cdef enum:
    USUAL_CENTRES = 3  # CENTRES in models/word2vec/minibatch.py
    DECAY_EVERY = 8  # centres, of which one takes the weight decay of all


@cython.final
cdef class Word2VecWorker(SegmentWorker):
    """Trains a `Word2VecTask`."""

    cdef:
        TopTreeNodes top_nodes  # or None
        CbowPair cbow  # or None, for skip-gram
        bint traced, has_frozen
        int max_inputs
        Row gradients[MAX_INPUTS]
        float* masks[MAX_CENTRES]  # for each centre, over the inputs: the weight in its context
        float* ones  # the mask of inputs that all predict one centre

    def __init__(self, task, bint traced=False):
        super().__init__(task, traced)
        self.traced = traced
        self.has_frozen = task.frozen_inputs.any()
        self.max_inputs = min(task.max_inputs, MAX_INPUTS)
        self.step = self.objective.new_step(max(self.centres, 1))
        if self.objective.kind == HIERARCHICAL_SOFTMAX and task.objective.top_nodes is not None:
            self.top_nodes = TopTreeNodes(task, self.objective, self.windows)
        if task.cbow:
            self.cbow = CbowPair(task, self.objective, self.windows, self.step)

        cdef float[:, ::1] rows = aligned_zeros(MAX_INPUTS + 1, task.vector_size)
        cdef float[:, ::1] masks = aligned_zeros(MAX_CENTRES + 1, MAX_INPUTS)
        self.memory = rows, masks
        point_at_rows(self.gradients, rows[:MAX_INPUTS])
        point_at_rows(self.masks, masks[:MAX_CENTRES])
        self.discard = &rows[MAX_INPUTS, 0]  # a sink for the updates of frozen words
        self.ones = &masks[MAX_CENTRES, 0]
        masks[MAX_CENTRES, :] = 1

    def take_trace(self):
        """Return and forget the events that simd/trace.h has recorded."""
        cdef vector[uint64_t] events
        if self.traced:
            events.swap((<simd.Trace*>self.ops).events)
        return np.array(events, np.uint64)

    cdef void train_segment(self) noexcept nogil:
        cdef int centre = self.windows.first, stop = self.windows.stop
        self.find_input_rows()
        self.find_token_rates()
        if self.top_nodes is not None:
            self.top_nodes.count_branches()
        while centre < stop:
            self.ops.begin_step()
            if self.cbow is not None:
                centre += self.cbow_pair(centre)
            elif self.centres == USUAL_CENTRES:  # as a constant, so that the loops are unrolled
                centre += self.skipgram_shared_negatives(centre, USUAL_CENTRES)
            elif self.centres:
                centre += self.skipgram_shared_negatives(centre, self.centres)
            else:  # no shared negatives: a tree, the full softmax, or new ones for each pair
                centre += self.skipgram_one_centre(centre)
                self.train_top_nodes(centre if centre < stop else self.windows.count)
        if self.objective.rates is not None:
            self.decay_weights()

    cdef void decay_weights(self) noexcept nogil:
        """Shrink the rows of the segment's words, as an L2 penalty on each token would."""
        cdef float strength = DECAY_EVERY * self.objective.rates.weight_decay * self.rate, change
        # From a fixed start, some columns of records with a fixed length would never decay.
        cdef int i = self.windows.stop - 1 - below(self.segment_bits, DECAY_EVERY)
        cdef Row output
        while i >= self.windows.first:
            change = -strength * self.token_rates[i]
            output = self.objective.outputs.row(self.windows.rows[i])
            add_multiple(self.ops, self.update_rows[i], self.token_rows[i], change)
            add_multiple(self.ops, output, output, change)
            i -= DECAY_EVERY

    cdef inline void find_input_rows(self) noexcept nogil:
        cdef const int32_t* words = self.windows.rows.data()
        cdef int i, first_needed = self.windows.first + self.windows.window + CENTRES_AHEAD
        if self.bags is not None:
            self.bags.load(self.windows, self.token_rows.data())
        else:
            for i in range(min(first_needed, self.windows.count)):
                self.ops.prefetch(self.inputs.row(words[i]))
            for i in range(self.windows.count):
                self.token_rows[i] = self.inputs.row(words[i])
        for i in range(self.windows.count):
            self.update_rows[i] = self.token_rows[i]
        if self.has_frozen:
            for i in range(self.windows.count):
                if self.frozen[words[i]]:
                    self.update_rows[i] = self.discard

    cdef inline void prefetch_after(self, int centre) noexcept nogil:
        self.step.queue_prefetch(self.token_rows[centre + CENTRES_AHEAD + self.windows.window])
        self.objective.prefetch_word(self.step, &self.windows.rows[centre + CENTRES_AHEAD])

    cdef inline void sgd_step(
        self, int start, int m, int centres, float** masks, int word
    ) noexcept nogil:
        """Have m tokens from `start` predict the centres. Only the full softmax needs `word`."""
        cdef Row* inputs = &self.token_rows[start]
        cdef Row* updated = &self.update_rows[start]
        cdef int i
        if self.objective.kind != FULL_SOFTMAX and self.step.can_fuse(m):
            self.loss += self.step.fused_step(inputs, updated, m, centres, masks, self.rate)
            return
        self.step.set_labels(m, centres, masks)
        self.step.forward(inputs, m)
        self.loss += self.objective.loss_and_gradients(self.step, word, self.rate)
        if self.objective.rates is None:
            self.step.backward_and_update(updated, self.gradients)
            return
        self.step.backward_at_row_rates(self.gradients)
        for i in range(m):
            add_multiple(self.ops, updated[i], self.gradients[i], self.token_rates[start + i])

    cdef inline int skipgram_shared_negatives(self, int centre, int centres) noexcept nogil:
        """Train adjacent centres, each predicted by its context words, on one set of negatives."""
        cdef Window[MAX_CENTRES] group
        cdef int c, m, start = centre, end = centre
        for c in range(centres):
            group[c] = self.windows.around(centre + c)
            start, end = min(start, group[c].left), max(end, group[c].right)
            self.predictions += context_weight(group[c])
            self.prefetch_after(centre + c)
        self.objective.share_negatives(self.step, &self.windows.rows[centre], centres)
        self.objective.prefetch_negatives(self.step)
        while start < end:
            m = min(end - start, self.max_inputs)
            for c in range(centres):
                mask_context(self.masks[c], NULL, group[c], start, m, 0)
            self.sgd_step(start, m, centres, self.masks, 0)
            start += m
        return centres

    cdef inline int skipgram_one_centre(self, int centre) noexcept nogil:
        """Train one centre. To make its context contiguous, the first word stands in its slot."""
        cdef Window w = self.windows.around(centre)
        cdef const int32_t* word = &self.windows.rows[w.centre]
        cdef int m, start = w.left + 1
        self.swap_tokens(w.left, w.centre)
        self.prefetch_after(w.centre)
        while start < w.right:
            m = min(w.right - start, self.max_inputs)
            self.objective.select_outputs(self.step, word)
            self.objective.prefetch_negatives(self.step)
            self.sgd_step(start, m, 1, &self.ones, word[0])
            start += m
        self.swap_tokens(w.left, w.centre)
        self.predictions += w.size
        return 1

    cdef inline void swap_tokens(self, int i, int j) noexcept nogil:
        self.token_rows[i], self.token_rows[j] = self.token_rows[j], self.token_rows[i]
        self.update_rows[i], self.update_rows[j] = self.update_rows[j], self.update_rows[i]
        self.token_rates[i], self.token_rates[j] = self.token_rates[j], self.token_rates[i]

    cdef inline void train_top_nodes(self, int end) noexcept nogil:
        """Train the tokens before `end` on the top of the tree, in full minibatches if possible."""
        cdef int m, start
        while self.top_nodes is not None and self.top_nodes.done < end:
            start = self.top_nodes.done
            m = min(end - start, self.top_nodes.batch_size)
            if m < self.top_nodes.batch_size and end < self.windows.count:
                return
            self.loss += self.top_nodes.loss_and_gradients(&self.token_rows[start], m, self.rate)
            self.top_nodes.step.backward_and_update(&self.update_rows[start], self.gradients)

    cdef int cbow_pair(self, int centre) noexcept nogil:
        self.predictions += self.cbow.select(centre)
        self.prefetch_after(centre)
        self.prefetch_after(centre + 1)
        if self.objective.rates is not None:
            self.cbow.apply_rates(self.token_rates.data())
        self.loss += self.cbow.train(self.token_rows.data(), self.update_rows.data(), self.rate)
        return 2
