# Word2Vec's training loop. The architecture chooses a step's input rows, and the objective its
# output rows. Centres are taken a few at a time: their windows overlap, so each context row is
# read and written once for them all, and they share one set of negatives.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport random_bits

import numpy as np

from fastlm._base.memory import aligned_zeros


cdef enum:
    CENTRES_AHEAD = 4  # how early rows are prefetched


@cython.final
cdef class Word2VecWorker:
    """All that one thread owns while it trains a `Word2VecTask`, or while it is only `traced`."""

    cdef:
        Windows windows
        Objective objective
        HogwildRows inputs
        Step step, other_step
        Crown crown
        Composer composer
        const uint8_t[::1] frozen
        bint cbow
        int centres, most_inputs
        simd.RowOps* ops
        simd.Trace* trace
        int64_t run_size, token_count

        vector[Row] sources, targets  # of each planned token: where it is read, and where updated
        Row context[MOST_INPUTS]
        Row context_targets[MOST_INPUTS]
        Row errors[MOST_INPUTS]
        Row hidden[2]
        Row discard  # takes the updates of frozen rows
        float* marks[MOST_CENTRES]  # for each centre, over all windows: 1 in its own, or else 0
        float* shares[2]  # the same, divided by the size of its context
        float* ones  # the marks of inputs that all predict one centre
        object memory

        float rate
        double loss
        int64_t predictions

    def __init__(self, task, bint traced=False):
        cdef int i
        self.windows, self.objective = Windows(task.text), Objective(task.objective, task.outputs)
        self.trace = new simd.Trace() if traced else NULL
        self.ops = <simd.RowOps*>self.trace if traced else simd.new_row_ops(task.vector_size)
        self.objective.ops, self.ops.trains = self.ops, not task.frozen_outputs
        self.inputs, self.frozen = HogwildRows(task.inputs), task.frozen_inputs
        self.cbow, self.most_inputs = task.cbow, min(task.most_inputs, MOST_INPUTS)
        self.centres = min(task.centres, MOST_CENTRES)
        self.step = self.objective.new_step(max(self.centres, 1), task.frozen_outputs)
        self.other_step = self.objective.new_step(1, task.frozen_outputs)
        if self.objective.kind == HIERARCHICAL and task.objective.crown is not None:
            self.crown = Crown(task, self.objective, self.windows)
        if task.bags is not None:
            self.composer = Composer(task.bags, self.inputs, self.windows.rows.size())
            self.composer.ops = self.ops
        self.run_size, self.token_count = task.text.run_size, len(task.text.ids)
        self.sources.resize(self.windows.rows.size())
        self.targets.resize(self.windows.rows.size())

        cdef float[:, ::1] rows = aligned_zeros(MOST_INPUTS + 3, task.vector_size)
        cdef int widest = 2 * task.text.window + MOST_INPUTS
        cdef float[:, ::1] marks = aligned_zeros(MOST_CENTRES + 3, widest)
        self.memory = rows, marks
        for i in range(MOST_INPUTS):
            self.errors[i] = &rows[i, 0]
        for i in range(MOST_CENTRES):
            self.marks[i] = &marks[3 + i, 0]
        for i in range(2):
            self.hidden[i], self.shares[i] = &rows[MOST_INPUTS + i, 0], &marks[i, 0]
        self.discard, self.ones = &rows[MOST_INPUTS + 2, 0], &marks[2, 0]
        marks[2, :] = 1

    def __dealloc__(self):
        del self.ops

    def train(
        self, const int64_t[::1] starts, uint64_t key, float rate, bint opens=True, bint closes=True
    ):
        """Train the runs that begin at `starts`. Return the summed loss, and the predictions.

        A chunk opens by fetching the private rows, and closes by merging them.
        """
        cdef uint64_t mode
        cdef Py_ssize_t i
        self.rate, self.loss, self.predictions = rate, 0, 0
        with nogil:
            mode = simd.flush_to_zero()
            if opens:
                self.inputs.fetch()
                self.objective.outputs.fetch()
            for i in range(starts.shape[0]):
                if self.objective.kind == NEGATIVE:
                    self.objective.negatives.restart(random_bits(~key, starts[i]))
                self.windows.plan(starts[i], min(starts[i] + self.run_size, self.token_count), key)
                if i + 1 < starts.shape[0]:
                    self.windows.prefetch(starts[i + 1], self.run_size)
                self.train_run()
            if closes:
                if self.composer is not None:
                    self.composer.settle()
                self.inputs.merge(self.ops)
                self.objective.outputs.merge(self.ops)
            simd.set_float_mode(mode)
        return self.loss, self.predictions

    def take_trace(self):
        """Return and forget the events of `trace.h`."""
        events = np.array(self.trace.events if self.trace else [], np.uint64)
        if self.trace:
            self.trace.events.clear()
        return events

    cdef void train_run(self) noexcept nogil:
        cdef const int32_t* rows = self.windows.rows.data()
        cdef int i, centre = self.windows.first, stop = self.windows.stop
        if self.composer is not None:
            self.composer.compose(self.windows, self.sources.data())
        else:
            for i in range(centre + self.windows.window + CENTRES_AHEAD):
                self.ops.prefetch(self.inputs.row(rows[i]))
            for i in range(self.windows.count):
                self.sources[i] = self.inputs.row(rows[i])
        for i in range(self.windows.count):
            self.targets[i] = self.discard if self.frozen[rows[i]] else self.sources[i]
        if self.crown is not None:
            self.crown.tally()
        while centre < stop:
            self.ops.begin_step()
            if self.cbow:
                centre += self.cbow_pair(centre)
            elif self.centres == 3:  # the usual number, so that its loops are unrolled
                centre += self.skipgram_group(centre, 3)
            elif self.centres:
                centre += self.skipgram_group(centre, self.centres)
            else:
                centre += self.skipgram_window(self.windows.around(centre))
                self.crown_up_to(centre if centre < stop else self.windows.count)
        self.inputs.count(self.ops, stop - self.windows.first)
        self.objective.outputs.count(self.ops, stop - self.windows.first)

    cdef inline void prefetch_after(self, int centre) noexcept nogil:
        self.ops.prefetch(self.sources[centre + CENTRES_AHEAD + self.windows.window])
        self.objective.prefetch_word(&self.windows.rows[centre + CENTRES_AHEAD])

    cdef inline void mark(
        self, float* marks, float* shares, Window w, int start, int count
    ) noexcept nogil:
        simd.mark_window(marks, shares, count, w.left - start, w.centre - start, w.right - start)

    cdef inline int skipgram_group(self, int centre, int k) noexcept nogil:
        """Each word in k windows predicts the centres that it is near, against one set."""
        cdef Window[MOST_CENTRES] group
        cdef int c, m, start = centre, end = centre
        for c in range(k):
            group[c] = self.windows.around(centre + c)
            start, end = min(start, group[c].left), max(end, group[c].right)
            self.predictions += group[c].size
        self.objective.choose_negatives(self.step, &self.windows.rows[centre], k)
        while start < end:
            m = min(end - start, self.most_inputs)
            for c in range(k):
                self.mark(self.marks[c], NULL, group[c], start, m)
            self.prefetch_after(centre)
            self.step.score(&self.sources[start], m)
            self.step.label(m, k, self.marks)
            self.objective.prefetch_negatives()
            self.loss += self.step.logistic(self.rate)
            self.prefetch_after(centre + k // 2)
            self.step.descend(&self.targets[start], self.errors)
            self.prefetch_after(centre + k - 1)
            start += m
        return k

    cdef int skipgram_window(self, Window w) noexcept nogil:
        """Each context word predicts the centre."""
        cdef const int32_t* word = &self.windows.rows[w.centre]
        cdef int i, m, start = w.left, end = w.left + w.size  # counted without the centre
        while start < end:
            m = min(end - start, self.most_inputs)
            for i in range(start, start + m):
                self.context[i - start] = self.sources[i + (i >= w.centre)]
                self.context_targets[i - start] = self.targets[i + (i >= w.centre)]
            self.objective.choose(self.step, word)
            self.objective.prefetch_negatives()
            self.step.score(self.context, m)
            self.step.label(m, 1, &self.ones)
            self.loss += self.objective.judge(self.step, word[0], self.rate)
            if start == w.left:  # while the steps are still being worked out
                self.prefetch_after(w.centre)
            self.step.descend(self.context_targets, self.errors)
            start += m
        self.predictions += w.size
        return 1

    cdef inline void crown_up_to(self, int end) noexcept nogil:
        """Take the words before `end` through the top of the tree, in whole blocks if more come."""
        cdef int m, start
        while self.crown is not None and self.crown.done < end:
            start = self.crown.done
            m = min(end - start, self.crown.block)
            if m < self.crown.block and end < self.windows.count:
                return
            self.loss += self.crown.judge(&self.sources[start], m, self.rate)
            self.crown.step.descend(&self.targets[start], self.errors)

    cdef int cbow_pair(self, int centre) noexcept nogil:
        """The mean of each context predicts its centre, and each word takes the whole error."""
        cdef const int32_t* words = &self.windows.rows[centre]
        cdef Window[2] pair
        pair[0], pair[1] = self.windows.around(centre), self.windows.around(centre + 1)
        cdef int start = min(pair[0].left, pair[1].left)
        cdef int c, count = max(pair[0].right, pair[1].right) - start
        cdef int pitch = self.marks[1] - self.marks[0]
        for c in range(2):
            self.mark(self.marks[c], self.shares[c], pair[c], start, count)
            self.predictions += pair[c].size > 0
        if self.centres:
            self.objective.choose_negatives(self.step, words, 2)
        else:
            self.objective.choose(self.step, words)
            self.objective.prefetch_negatives()
            self.objective.choose(self.other_step, words + 1)
        self.prefetch_after(centre)

        cdef simd.Mix means = simd.Mix(self.shares[0], pitch, 1)
        self.ops.set_mixes(self.hidden, 2, &self.sources[start], count, means)
        self.objective.prefetch_negatives()
        if self.centres:
            self.predict_together(pair)
        else:
            self.predict_apart(pair, words)
        self.prefetch_after(centre + 1)
        cdef simd.Mix members = simd.Mix(self.marks[0], 1, pitch)
        self.ops.add_mixes(&self.targets[start], count, self.errors, 2, members)
        return 2

    cdef inline void predict_together(self, const Window* pair) noexcept nogil:
        cdef float[2] first = [pair[0].size > 0, 0], second = [0, pair[1].size > 0]
        cdef float* marks[2]
        marks[0], marks[1] = first, second
        self.step.label(2, 2, marks)
        self.step.score(self.hidden, 2)
        self.loss += self.step.logistic(self.rate)
        self.step.exchange(self.errors)

    cdef inline void predict_apart(self, const Window* pair, const int32_t* words) noexcept nogil:
        """The two steps go stage by stage, so that one runs while the other waits for a result."""
        cdef int first = pair[0].size > 0, second = pair[1].size > 0  # inputs of each step
        self.step.label_one()
        self.other_step.label_one()
        self.step.score(&self.hidden[0], first)
        self.other_step.score(&self.hidden[1], second)
        self.loss += self.objective.judge(self.step, words[0], self.rate)
        self.loss += self.objective.judge(self.other_step, words[1], self.rate)
        self.step.exchange(&self.errors[0])
        self.other_step.exchange(&self.errors[1])
