# Doc2Vec, or paragraph vectors (Le and Mikolov, 2014), with the step of word2vec.pxi.
#
#     PV-DBOW      each tag of a document is an input that predicts the document's words
#     PV-DM        CBOW in which the document's tags join every context
#     inference    trains one new tag for a text, while all other rows are frozen

cdef enum:
    DBOW_WORDS_AHEAD = 12  # how early the rows of a document's words are prefetched


cdef int64_t coprime_stride(int64_t count) noexcept nogil:
    """Return a stride that visits each of `count` indices once, each far from the last."""
    cdef int64_t stride = <int64_t>(0.618 * count), a = 0, b  # by the golden ratio
    while a != 1:
        stride += 1
        a, b = stride, count
        while b:  # Euclid's algorithm
            a, b = b, a % b
    return stride


@cython.final
cdef class Doc2VecWorker(SegmentWorker):
    """Trains or infers a `Doc2VecTask`."""

    cdef:
        TagRows tags
        bint is_dm, infers
        int groups
        Row hidden[2]
        Row gradients[2]
        Row tag_mean[2]  # the mean of a document's tags, and a snapshot of it
        float* masks[2]  # for each centre, over both windows: 1 in its context, or else 0
        float* mean_weights[2]  # the mask, divided by the number of its inputs
        float* zeros

    def __init__(self, task):
        super().__init__(task.words)
        self.tags = TagRows(task.tags)
        self.is_dm = task.is_dm
        self.groups = task.groups
        self.infers = task.infers
        self.ops.trains_outputs = not self.infers
        self.objective.max_outputs *= max(self.groups, 1)
        self.step = self.objective.new_step(2 if self.centres else 1)

        cdef float[:, ::1] rows = aligned_zeros(7, task.words.vector_size)
        cdef float[:, ::1] masks = aligned_zeros(5, 2 * self.windows.window + MAX_INPUTS)
        self.memory = rows, masks
        point_at_rows(self.hidden, rows[:2])
        point_at_rows(self.gradients, rows[2:4])
        point_at_rows(self.tag_mean, rows[4:6])
        point_at_rows(self.masks, masks[:2])
        point_at_rows(self.mean_weights, masks[2:4])
        self.discard = &rows[6, 0]
        self.zeros = &masks[4, 0]

    def infer(self, const int64_t[::1] documents, schedule, int64_t first_step, int64_t end_step):
        """Take each document through these steps of its schedule: each is a segment of an epoch.

        All random draws depend on positions within the document, and on nothing around it.
        """
        cdef int64_t epochs = schedule.epochs, i, start, end, segments, stride, step, position
        cdef double first_rate = schedule.first_rate, decay = first_rate - schedule.last_rate
        cdef uint64_t key = schedule.key, epoch_key, mode
        with nogil:
            mode = simd.flush_to_zero()
            for i in range(documents.shape[0]):
                start = self.windows.offsets[documents[i]]
                end = self.windows.offsets[documents[i] + 1]
                segments = (end - start + self.segment_size - 1) // self.segment_size
                stride = coprime_stride(segments)  # or the end of a long text would count most
                for step in range(first_step, min(end_step, epochs * segments)):
                    self.rate = first_rate - decay * (step + 0.5) / (epochs * segments)
                    position = start + step % segments * stride % segments * self.segment_size
                    epoch_key = key_from(random_bits(key, step // segments), start)
                    self.plan(position, min(position + self.segment_size, end), epoch_key)
                    self.train_segment()
            simd.set_float_mode(mode)

    cdef void plan(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        self.windows.plan(start, end, key)
        self.objective.plan(self.windows, ~random_bits(key, start))  # not those of skip-gram

    cdef void train_segment(self) noexcept nogil:
        cdef const int32_t* words = self.windows.rows.data()
        cdef int i, end, centre = self.windows.first, stop = self.windows.stop
        cdef int64_t document, at
        if self.bags is not None:
            self.bags.load(self.windows, self.token_rows.data())
        if self.is_dm:
            self.find_token_rates()
            for i in range(self.windows.count):
                if self.bags is None:
                    self.token_rows[i] = self.inputs.row(words[i])
                self.update_rows[i] = self.discard if self.frozen[words[i]] else self.token_rows[i]
        while centre < stop:
            document = self.windows.sentences[centre]
            end = centre + 1
            while end < stop and self.windows.sentences[end] == document:
                end += 1
            if self.is_dm:
                self.train_dm(document, centre, end)
            else:
                for at in range(self.tags.offsets[document], self.tags.offsets[document + 1]):
                    self.train_dbow(self.tags.row(at), centre, end)
            centre = end
        if self.bags is not None:
            self.bags.write_back()
        self.tags.merge(self.ops)

    cdef void train_dbow(self, Row tag, int centre, int end) noexcept nogil:
        """PV-DBOW: the tag predicts each of the tokens [centre, end)."""
        cdef const int32_t* words = self.windows.rows.data()
        cdef int k
        self.predictions += end - centre
        while centre < end:
            if self.groups:
                k = self.select_groups(words + centre, end - centre)
            else:
                k = 1
                self.objective.select_outputs(self.step, words + centre)
                self.objective.prefetch_word(self.step, words + centre + CENTRES_AHEAD)
                self.objective.prefetch_negatives(self.step)
            self.step.label_one_input()
            self.step.forward(&tag, 1)
            self.loss += self.objective.loss_and_gradients(self.step, words[centre], self.rate)
            self.step.backward(self.gradients)
            self.ops.add_rows(&tag, self.gradients, 1)
            centre += k

    cdef inline int select_groups(self, const int32_t* words, int limit) noexcept nogil:
        """Select a minibatch of words as the outputs, and return how many those are.

        Each group of words shares a set of negatives. A negative counts once for every word of its
        group that it differs from.
        """
        cdef Row* outputs = self.step.outputs
        cdef float* labels = self.step.signs[0]
        cdef const int32_t* drawn
        cdef int c, j, end, others, n = 0, done = 0, count = min(limit, self.groups * self.centres)
        while done < count:
            end = min(done + self.centres, count)
            drawn = self.objective.negatives.take()
            self.objective.prefetch_negatives(self.step)
            if self.objective.rates is not None:
                self.objective.look_up_rates(self.step, n, words + done, end - done, drawn)
            for c in range(done, end):
                self.objective.prefetch_word(self.step, words + c + DBOW_WORDS_AHEAD)
                outputs[n] = self.objective.outputs.row(words[c])
                labels[n] = 1
                n += 1
            for j in range(self.objective.negatives.size):
                others = 0
                for c in range(done, end):
                    others += drawn[j] != words[c]
                outputs[n] = self.objective.outputs.row(drawn[j])
                labels[n] = -others * self.objective.negatives.weight
                n += 1
            done = end
        simd.copy(labels + n, self.zeros, simd.LANES)
        self.step.n = n
        return count

    cdef void train_dm(self, int64_t document, int centre, int end) noexcept nogil:
        """PV-DM. All tags would take the same gradients, so their mean is trained instead."""
        cdef int64_t at, first = self.tags.offsets[document], last = self.tags.offsets[document + 1]
        cdef float weight = 1.0 / max(last - first, 1)
        cdef simd.Coefficients mean = simd.Coefficients(&weight, 0, 0)
        cdef int at_once = 2 if self.centres else 1
        cdef Row tag
        self.ops.set_weighted_sums(self.tag_mean, 2, &tag, 0, mean)  # an empty sum: zeros
        for at in range(first, last):
            tag = self.tags.row(at)
            self.ops.add_weighted_sums(self.tag_mean, 2, &tag, 1, mean)
        while centre < end:
            centre += self.dm_step(centre, min(end - centre, at_once), last - first)
        subtract_row(self.ops, self.tag_mean[0], self.tag_mean[1])
        for at in range(first, last):
            tag = self.tags.row(at)
            self.ops.add_rows(&tag, self.tag_mean, 1)

    cdef inline int dm_step(self, int centre, int k, int tags) noexcept nogil:
        """Train one centre or two. The tags' mean stands in for the token after their windows."""
        cdef const int32_t* words = &self.windows.rows[centre]
        cdef Window[2] pair
        pair[0], pair[1] = self.windows.around(centre), self.windows.around(centre + k - 1)
        cdef int start = min(pair[0].left, pair[1].left), end = max(pair[0].right, pair[1].right)
        cdef int c, count = end - start, pitch = self.masks[1] - self.masks[0]
        cdef Row next_row = self.token_rows[end], next_update = self.update_rows[end]
        if pair[0].size + tags == 0:
            return k
        self.token_rows[end] = self.update_rows[end] = self.tag_mean[0]
        for c in range(k):
            mask_context(self.masks[c], self.mean_weights[c], pair[c], start, count, tags)
            if self.objective.rates is not None:
                simd.multiply(self.masks[c], self.masks[c], &self.token_rates[start], count)
            self.masks[c][count] = 1
            self.mean_weights[c][count] = <float>tags / (context_weight(pair[c]) + tags)
            self.ops.prefetch(self.inputs.row(words[c + CENTRES_AHEAD + self.windows.window]))
            self.objective.prefetch_word(self.step, words + c + CENTRES_AHEAD)
        cdef simd.Coefficients means = simd.Coefficients(self.mean_weights[0], pitch, 1)
        self.ops.set_weighted_sums(self.hidden, k, &self.token_rows[start], count + 1, means)
        self.predict_from_hidden(words, k)
        cdef int skipped = count if self.infers else 0  # inference updates only the tags' mean
        cdef simd.Coefficients masks = simd.Coefficients(self.masks[0] + skipped, 1, pitch)
        cdef Row* updated = &self.update_rows[start + skipped]
        self.ops.add_weighted_sums(updated, count + 1 - skipped, self.gradients, k, masks)
        self.token_rows[end], self.update_rows[end] = next_row, next_update
        return k

    cdef inline void predict_from_hidden(self, const int32_t* words, int k) noexcept nogil:
        """Have each of k hidden vectors predict its word, and leave their `gradients`."""
        cdef float[2] first = [1, 0], second = [0, 1]
        cdef float* identity[2]
        if self.centres:
            identity[0], identity[1] = first, second
            self.objective.share_negatives(self.step, words, 2)
            self.step.set_labels(k, 2, identity)
        else:
            self.objective.select_outputs(self.step, words)
            self.step.label_one_input()
        self.objective.prefetch_negatives(self.step)
        self.step.forward(self.hidden, k)
        self.loss += self.objective.loss_and_gradients(self.step, words[0], self.rate)
        self.step.backward(self.gradients)
        self.predictions += k
