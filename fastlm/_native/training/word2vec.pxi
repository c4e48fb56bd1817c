# Word2Vec's training loop. The architecture chooses a step's input rows, and the objective its
# output rows. Centres are taken two at a time: their windows overlap, so each context row is
# read and written once for both, and they share one set of negatives.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport random_bits

from fastlm._base.memory import aligned_zeros


cdef enum:
    CENTRES_AHEAD = 4  # how early rows are prefetched


@cython.final
cdef class Word2VecWorker:
    """All that one thread owns while it trains a `Word2VecTask`."""

    cdef:
        Windows windows
        Objective objective
        HogwildRows inputs
        Step step, other_step
        const uint8_t[::1] frozen
        bint cbow, shares_negatives
        int most_inputs
        simd.RowOps* ops
        int64_t run_size, token_count, merge_every, unmerged

        vector[Row] sources, targets  # of each planned token: where it is read, and where updated
        Row context[MOST_INPUTS]
        Row context_targets[MOST_INPUTS]
        Row errors[MOST_INPUTS]
        Row hidden[2]
        Row discard  # takes the updates of frozen words
        float* marks[2]  # for each centre, over both windows: 1 in its own, and otherwise 0
        float* shares[2]  # the same, divided by the size of its context
        float* alone[2]  # marks for inputs that all predict the first centre
        object memory

        float rate
        double loss
        int64_t predictions

    def __init__(self, task):
        cdef int i
        self.windows, self.objective = Windows(task.text), Objective(task.objective, task.outputs)
        self.ops = self.objective.ops = simd.new_row_ops(task.vector_size)
        self.inputs, self.frozen = HogwildRows(task.inputs), task.frozen_inputs
        self.step = self.objective.new_step(task.frozen_outputs)
        self.other_step = self.objective.new_step(task.frozen_outputs)
        self.shares_negatives = self.objective.kind == NEGATIVE and not task.objective.fresh
        self.cbow, self.most_inputs = task.cbow, min(task.most_inputs, MOST_INPUTS)
        self.run_size, self.token_count = task.text.run_size, len(task.text.ids)
        self.merge_every = task.merge_every
        self.sources.resize(self.windows.rows.size())
        self.targets.resize(self.windows.rows.size())

        cdef float[:, ::1] rows = aligned_zeros(MOST_INPUTS + 3, task.vector_size)
        cdef float[:, ::1] marks = aligned_zeros(6, max(2 * task.text.window + 2, MOST_INPUTS))
        self.memory = rows, marks
        for i in range(MOST_INPUTS):
            self.errors[i] = &rows[i, 0]
        self.discard = &rows[MOST_INPUTS + 2, 0]
        for i in range(2):
            self.hidden[i] = &rows[MOST_INPUTS + i, 0]
            self.marks[i], self.shares[i] = &marks[i, 0], &marks[2 + i, 0]
            self.alone[i] = &marks[4 + i, 0]
        marks[4, :] = 1

    def __dealloc__(self):
        del self.ops

    def train(self, const int64_t[::1] starts, uint64_t key, float rate):
        """Train the runs that begin at `starts`. Return the summed loss, and the predictions."""
        cdef uint64_t mode
        cdef Py_ssize_t i
        self.rate, self.loss, self.predictions = rate, 0, 0
        with nogil:
            mode = simd.flush_to_zero()
            if self.objective.kind == NEGATIVE:
                self.objective.negatives.restart(random_bits(~key, starts[0]))
            for i in range(starts.shape[0]):
                self.windows.plan(starts[i], min(starts[i] + self.run_size, self.token_count), key)
                if i + 1 < starts.shape[0]:
                    self.windows.prefetch(starts[i + 1], self.run_size)
                self.train_run()
            simd.set_float_mode(mode)
        return self.loss, self.predictions

    def merge(self):
        """Publish what the private rows have learnt."""
        with nogil:
            self.merge_rows()

    cdef void merge_rows(self) noexcept nogil:
        self.inputs.merge()
        self.objective.outputs.merge()
        self.unmerged = 0

    cdef void train_run(self) noexcept nogil:
        cdef const int32_t* rows = self.windows.rows.data()
        cdef int i, centre = self.windows.first
        cdef Window[2] pair
        for i in range(self.windows.first + self.windows.window + CENTRES_AHEAD):
            self.ops.prefetch(self.inputs.row(rows[i]))
        for i in range(self.windows.count):
            self.sources[i] = self.inputs.row(rows[i])
            self.targets[i] = self.discard if self.frozen[rows[i]] else self.sources[i]
        while centre < self.windows.stop:
            pair[0], pair[1] = self.windows.around(centre), self.windows.around(centre + 1)
            if self.cbow:
                self.cbow_pair(pair)
            elif self.shares_negatives:
                self.skipgram_pair(pair)
            else:
                self.skipgram_window(pair[0])
                self.skipgram_window(pair[1])
            centre += 2
        self.unmerged += self.windows.stop - self.windows.first
        if self.unmerged >= self.merge_every:
            self.merge_rows()

    cdef inline void prefetch_after(self, int centre) noexcept nogil:
        cdef const int32_t* word = &self.windows.rows[centre + CENTRES_AHEAD]
        self.ops.prefetch(self.inputs.row(word[self.windows.window]))
        self.objective.prefetch_word(word)

    cdef inline void mark(
        self, float* marks, Window w, int start, int count, float value
    ) noexcept nogil:
        simd.mark_window(marks, count, w.left - start, w.centre - start, w.right - start, value)

    cdef void skipgram_pair(self, const Window* pair) noexcept nogil:
        """Each word in the two windows predicts one centre or both, against the same negatives."""
        cdef int start = min(pair[0].left, pair[1].left), end = max(pair[0].right, pair[1].right)
        cdef int c, m
        self.objective.choose_negatives(self.step, &self.windows.rows[pair[0].centre], 2)
        while start < end:
            m = min(end - start, self.most_inputs)
            for c in range(2):
                self.mark(self.marks[c], pair[c], start, m, 1)
            self.step.label(m, self.marks)
            self.prefetch_after(pair[0].centre)
            self.step.score(&self.sources[start], m)
            self.objective.prefetch_negatives(0)
            self.loss += self.step.logistic(self.rate)
            self.step.find_errors(self.errors)
            self.objective.prefetch_negatives(1)
            self.step.update_outputs()
            self.prefetch_after(pair[1].centre)
            self.ops.add_rows(&self.targets[start], self.errors, m)
            start += m
        self.predictions += pair[0].size + pair[1].size

    cdef void skipgram_window(self, Window w) noexcept nogil:
        """Each context word predicts the centre."""
        cdef const int32_t* word = &self.windows.rows[w.centre]
        cdef int i, m, start = w.left, end = w.left + w.size  # counted without the centre
        self.prefetch_after(w.centre)
        while start < end:
            m = min(end - start, self.most_inputs)
            for i in range(start, start + m):
                self.context[i - start] = self.sources[i + (i >= w.centre)]
                self.context_targets[i - start] = self.targets[i + (i >= w.centre)]
            self.objective.choose(self.step, word)
            self.step.label(m, self.alone)
            self.objective.prefetch_negatives(0)
            self.step.score(self.context, m)
            self.objective.prefetch_negatives(1)
            self.loss += self.objective.judge(self.step, word[0], self.rate)
            self.step.find_errors(self.errors)
            self.step.update_outputs()
            self.ops.add_rows(self.context_targets, self.errors, m)
            start += m
        self.predictions += w.size

    cdef void cbow_pair(self, const Window* pair) noexcept nogil:
        """The mean of each context predicts its centre, and each word takes the whole error."""
        cdef const int32_t* words = &self.windows.rows[pair[0].centre]
        cdef int start = min(pair[0].left, pair[1].left)
        cdef int c, count = max(pair[0].right, pair[1].right) - start
        cdef int pitch = self.marks[1] - self.marks[0]
        if self.shares_negatives:
            self.objective.choose_negatives(self.step, words, 2)
        else:
            self.objective.choose(self.step, words)
            self.objective.choose(self.other_step, words + 1)
        for c in range(2):
            self.mark(self.marks[c], pair[c], start, count, 1)
            self.mark(self.shares[c], pair[c], start, count, <float>1 / max(pair[c].size, 1))
            self.predictions += pair[c].size > 0
        self.prefetch_after(pair[0].centre)

        cdef simd.Mix means = simd.Mix(self.shares[0], pitch, 1)
        self.ops.set_mixes(self.hidden, 2, &self.sources[start], count, means)
        if self.shares_negatives:
            self.predict_together(pair)
        else:
            self.predict_apart(pair, words)
        self.prefetch_after(pair[1].centre)
        cdef simd.Mix members = simd.Mix(self.marks[0], 1, pitch)
        self.ops.add_mixes(&self.targets[start], count, self.errors, 2, members)

    cdef inline void predict_together(self, const Window* pair) noexcept nogil:
        cdef float[2] first = [pair[0].size > 0, 0], second = [0, pair[1].size > 0]
        cdef float* marks[2]
        marks[0], marks[1] = first, second
        self.step.label(2, marks)
        self.step.score(self.hidden, 2)
        self.objective.prefetch_negatives(0)
        self.loss += self.step.logistic(self.rate)
        self.objective.prefetch_negatives(1)
        self.step.find_errors(self.errors)
        self.step.update_outputs()

    cdef inline void predict_apart(self, const Window* pair, const int32_t* words) noexcept nogil:
        """The two steps go stage by stage, so that one runs while the other waits for a result."""
        cdef int first = pair[0].size > 0, second = pair[1].size > 0  # inputs of each step
        self.step.label(first, self.alone)
        self.other_step.label(second, self.alone)
        self.step.score(&self.hidden[0], first)
        self.other_step.score(&self.hidden[1], second)
        self.objective.prefetch_negatives(0)
        self.loss += self.objective.judge(self.step, words[0], self.rate)
        self.loss += self.objective.judge(self.other_step, words[1], self.rate)
        self.objective.prefetch_negatives(1)
        self.step.find_errors(&self.errors[0])
        self.other_step.find_errors(&self.errors[1])
        self.step.update_outputs()
        self.other_step.update_outputs()
