# Doc2Vec's loop (Le and Mikolov, 2014). In PV-DBOW each tag of a document predicts its words. In
# PV-DM the tags join every context, whose mean predicts the centre. To infer is to train one new
# row for a text while all others are frozen.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport key_from, random_bits

from fastlm._base.memory import aligned_zeros


cdef enum:
    WORDS_AHEAD = 12  # how early a tag's words are prefetched


cdef int64_t scattering_stride(int64_t count) noexcept nogil:
    """Return a stride that visits `count` places in a circle, each once and far from the last."""
    cdef int64_t stride = <int64_t>(0.618 * count), a = 0, b
    while a != 1:
        stride += 1
        a, b = stride, count
        while b:
            a, b = b, a % b
    return stride


@cython.final
cdef class Doc2VecWorker(Apart):
    """All that one thread owns while it trains or infers a `Doc2VecTask`."""

    cdef:
        Windows windows
        Objective objective
        HogwildRows inputs
        TagRows tags
        Step step
        Composer composer
        const uint8_t[::1] frozen
        bint has_context, infers
        int centres, block
        simd.RowOps* ops
        int64_t run_size, token_count

        vector[Row] sources, targets  # of each planned token: where it is read, and where updated
        Row hidden[2]
        Row errors[2]
        Row mean[2]  # of a document's tags: as it is now, and as it began
        Row discard  # takes the updates of frozen rows
        float* marks[2]  # for each centre, over both windows: 1 in its own, or else 0
        float* shares[2]  # the same, divided by the number of its inputs
        float* zeros
        object memory

        float rate
        double loss
        int64_t predictions

    def __init__(self, task):
        words = task.words
        self.windows, self.tags = Windows(words.text), TagRows(task.tags)
        self.objective = Objective(words.objective, words.outputs, words.text.run_size)
        self.ops = self.objective.ops = simd.new_row_ops(words.vector_size)
        self.inputs, self.frozen = HogwildRows(words.inputs), words.frozen_inputs
        if words.bags is not None:
            self.composer = Composer(words.bags, self.inputs, self.windows.rows.size())
            self.composer.ops = self.ops
        self.has_context, self.infers = task.has_context, words.frozen_outputs
        self.ops.trains = not self.infers
        self.centres, self.block = words.centres, task.block
        self.objective.most_outputs *= max(self.block, 1)
        self.step = self.objective.new_step(2 if self.centres else 1, self.infers)
        self.run_size, self.token_count = words.text.run_size, len(words.text.ids)
        self.sources.resize(self.windows.rows.size())
        self.targets.resize(self.windows.rows.size())

        cdef int c
        cdef float[:, ::1] rows = aligned_zeros(7, words.vector_size)
        cdef float[:, ::1] marks = aligned_zeros(5, 2 * words.text.window + MOST_INPUTS)
        self.memory, self.discard, self.zeros = (rows, marks), &rows[6, 0], &marks[4, 0]
        for c in range(2):
            self.hidden[c], self.errors[c] = &rows[c, 0], &rows[2 + c, 0]
            self.mean[c] = &rows[4 + c, 0]
            self.marks[c], self.shares[c] = &marks[c, 0], &marks[2 + c, 0]

    def __dealloc__(self):
        del self.ops

    def train(self, const int64_t[::1] starts, uint64_t key, float rate):
        """Train the runs that begin at `starts`. Return the summed loss, and the predictions."""
        cdef uint64_t mode
        cdef Py_ssize_t i
        self.rate, self.loss, self.predictions = rate, 0, 0
        with nogil:
            mode = simd.flush_to_zero()
            self.inputs.fetch()
            self.objective.outputs.fetch()
            for i in range(starts.shape[0]):
                if i + 1 < starts.shape[0]:
                    self.windows.prefetch(starts[i + 1], self.run_size)
                self.train_run(starts[i], self.token_count, key)
            self.inputs.merge(self.ops)
            self.objective.outputs.merge(self.ops)
            simd.set_float_mode(mode)
        return self.loss, self.predictions

    def infer(self, const int64_t[::1] documents, schedule, int64_t first_turn, int64_t end_turn):
        """Give each document those of these turns that it has. A turn is one run of one epoch.

        All that is drawn depends on places within the document, and on nothing around it.
        """
        cdef int64_t epochs = schedule.epochs, i, start, end, runs, stride, turn, run
        cdef double first_rate = schedule.first_rate, fall = first_rate - schedule.last_rate
        cdef uint64_t key = schedule.key, mode
        with nogil:
            mode = simd.flush_to_zero()
            for i in range(documents.shape[0]):
                start = self.windows.offsets[documents[i]]
                end = self.windows.offsets[documents[i] + 1]
                runs = (end - start + self.run_size - 1) // self.run_size
                stride = scattering_stride(runs)  # or the end of a long text would count most
                for turn in range(first_turn, min(end_turn, epochs * runs)):
                    self.rate = first_rate - fall * (turn + 0.5) / (epochs * runs)
                    run = start + turn % runs * stride % runs * self.run_size
                    self.train_run(run, end, key_from(random_bits(key, turn // runs), start))
            simd.set_float_mode(mode)

    cdef void train_run(self, int64_t start, int64_t limit, uint64_t key) noexcept nogil:
        self.windows.plan(start, min(start + self.run_size, limit), key)
        self.objective.plan(self.windows, ~random_bits(key, start))
        cdef const int32_t* rows = self.windows.rows.data()
        cdef int i, end, centre = self.windows.first, stop = self.windows.stop
        cdef int64_t document, at
        if self.composer is not None:
            self.composer.compose(self.windows, self.sources.data())
        for i in range(self.windows.count if self.has_context else 0):
            if self.composer is None:
                self.sources[i] = self.inputs.row(rows[i])
            self.targets[i] = self.discard if self.frozen[rows[i]] else self.sources[i]
        while centre < stop:
            document, end = self.windows.sentences[centre], centre + 1
            while end < stop and self.windows.sentences[end] == document:
                end += 1
            if self.has_context:
                self.join_contexts(document, centre, end)
            else:
                for at in range(self.tags.offsets[document], self.tags.offsets[document + 1]):
                    self.predict_words(self.tags.row(at), centre, end)
            centre = end
        if self.composer is not None:
            self.composer.settle()
        self.tags.settle(self.ops)
        self.inputs.count(self.ops, stop - self.windows.first)
        self.objective.outputs.count(self.ops, stop - self.windows.first)

    cdef void predict_words(self, Row tag, int centre, int end) noexcept nogil:
        """PV-DBOW."""
        cdef const int32_t* words = self.windows.rows.data()
        cdef int k
        self.predictions += end - centre
        while centre < end:
            if self.block:
                k = self.choose_groups(words + centre, end - centre)
            else:
                k = 1
                self.objective.choose(self.step, words + centre)
                self.objective.prefetch_word(self.step, words + centre + CENTRES_AHEAD)
                self.objective.prefetch_negatives(self.step)
            self.step.label_one()
            self.step.score(&tag, 1)
            self.loss += self.objective.judge(self.step, words[centre], self.rate)
            self.step.exchange(self.errors)
            self.ops.add_rows(&tag, self.errors, 1)
            centre += k

    cdef inline int choose_groups(self, const int32_t* words, int most) noexcept nogil:
        """Choose a block of groups of words, and return how many words those are.

        A group has one set of negatives. Each of those counts once for every word but itself.
        """
        cdef Row* outputs = self.step.outputs
        cdef float* labels = self.step.signs[0]
        cdef const int32_t* drawn
        cdef int c, j, end, others, n = 0, done = 0, count = min(most, self.block * self.centres)
        while done < count:
            end, drawn = min(done + self.centres, count), self.objective.negatives.take()
            self.objective.prefetch_negatives(self.step)
            for c in range(done, end):
                self.objective.prefetch_word(self.step, words + c + WORDS_AHEAD)
                outputs[n], labels[n] = self.objective.outputs.row(words[c]), 1
                n += 1
            for j in range(self.objective.negatives.size):
                others = 0
                for c in range(done, end):
                    others += drawn[j] != words[c]
                outputs[n], labels[n] = self.objective.outputs.row(drawn[j]), -others
                n += 1
            done = end
        simd.copy(labels + n, self.zeros, simd.LANES)
        self.step.n = n
        return count

    cdef void join_contexts(self, int64_t document, int centre, int end) noexcept nogil:
        """PV-DM. Every tag would take the same errors, so their mean is trained in their stead."""
        cdef int64_t at, first = self.tags.offsets[document], last = self.tags.offsets[document + 1]
        cdef float[3] weights = [1, -1, 1.0 / max(last - first, 1)]
        cdef int at_once = 2 if self.centres else 1
        cdef Row tag
        self.ops.set_mixes(self.mean, 2, &tag, 0, simd.Mix(&weights[0], 0, 0))
        for at in range(first, last):
            tag = self.tags.row(at)
            self.ops.add_mixes(self.mean, 2, &tag, 1, simd.Mix(&weights[2], 0, 0))
        while centre < end:
            centre += self.predict_centres(centre, min(end - centre, at_once), last - first)
        self.ops.set_mixes(self.mean, 1, self.mean, 2, simd.Mix(&weights[0], 0, 1))
        for at in range(first, last):
            tag = self.tags.row(at)
            self.ops.add_rows(&tag, self.mean, 1)

    cdef inline int predict_centres(self, int centre, int k, int tags) noexcept nogil:
        """Take one centre or two. The tags' mean borrows the place after their windows."""
        cdef const int32_t* words = &self.windows.rows[centre]
        cdef Window[2] pair
        pair[0], pair[1] = self.windows.around(centre), self.windows.around(centre + k - 1)
        cdef int start = min(pair[0].left, pair[1].left), end = max(pair[0].right, pair[1].right)
        cdef int c, count = end - start, pitch = self.marks[1] - self.marks[0]
        cdef Row source = self.sources[end], target = self.targets[end]
        if pair[0].size + tags == 0:
            return k
        self.sources[end] = self.targets[end] = self.mean[0]
        for c in range(k):
            simd.mark_window(
                self.marks[c], self.shares[c], count, pair[c].left - start, pair[c].centre - start,
                pair[c].right - start, tags,
            )
            self.marks[c][count], self.shares[c][count] = 1, <float>tags / (pair[c].size + tags)
            self.ops.prefetch(self.inputs.row(words[c + CENTRES_AHEAD + self.windows.window]))
            self.objective.prefetch_word(self.step, words + c + CENTRES_AHEAD)
        cdef simd.Mix means = simd.Mix(self.shares[0], pitch, 1)
        self.ops.set_mixes(self.hidden, k, &self.sources[start], count + 1, means)
        self.judge_centres(words, k)
        cdef int skipped = count if self.infers else 0
        cdef simd.Mix members = simd.Mix(self.marks[0] + skipped, 1, pitch)
        start += skipped
        self.ops.add_mixes(&self.targets[start], end + 1 - start, self.errors, k, members)
        self.sources[end], self.targets[end] = source, target
        return k

    cdef inline void judge_centres(self, const int32_t* words, int k) noexcept nogil:
        cdef float[2] first = [1, 0], second = [0, 1]
        cdef float* marks[2]
        if self.centres:
            marks[0], marks[1] = first, second
            self.objective.choose_negatives(self.step, words, 2)
            self.step.label(k, 2, marks)
        else:
            self.objective.choose(self.step, words)
            self.step.label_one()
        self.objective.prefetch_negatives(self.step)
        self.step.score(self.hidden, k)
        self.loss += self.objective.judge(self.step, words[0], self.rate)
        self.step.exchange(self.errors)
        self.predictions += k
