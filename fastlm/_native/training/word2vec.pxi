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
cdef class Word2VecWorker(Apart):
    """All that one thread owns while it trains a `Word2VecTask`, or while it is only `traced`."""

    cdef:
        Windows windows
        Objective objective
        HogwildRows inputs
        Step step
        Crown crown
        Pair pair
        Composer composer
        const uint8_t[::1] frozen
        bint has_frozen
        int centres, most_inputs
        simd.RowOps* ops
        simd.Trace* trace
        int64_t run_size, token_count

        vector[Row] sources, targets  # of each planned token: where it is read, and where updated
        Row errors[MOST_INPUTS]
        Row discard  # takes the updates of frozen rows
        float* marks[MOST_CENTRES]  # for each centre, over all windows: 1 in its own, or else 0
        float* ones  # the marks of inputs that all predict one centre
        object memory

        float rate
        double loss
        int64_t predictions

    def __init__(self, task, bint traced=False):
        cdef int i
        self.windows = Windows(task.text)
        self.objective = Objective(task.objective, task.outputs, task.text.run_size)
        self.trace = new simd.Trace() if traced else NULL
        self.ops = <simd.RowOps*>self.trace if traced else simd.new_row_ops(task.vector_size)
        self.objective.ops, self.ops.trains = self.ops, not task.frozen_outputs
        self.inputs, self.frozen = HogwildRows(task.inputs), task.frozen_inputs
        self.has_frozen = task.frozen_inputs.any()
        self.most_inputs = min(task.most_inputs, MOST_INPUTS)
        self.centres = min(task.centres, MOST_CENTRES)
        self.step = self.objective.new_step(max(self.centres, 1), task.frozen_outputs)
        if self.objective.kind == HIERARCHICAL and task.objective.crown is not None:
            self.crown = Crown(task, self.objective, self.windows)
        if task.cbow:
            self.pair = Pair(task, self.objective, self.windows, self.step)
        if task.bags is not None:
            self.composer = Composer(task.bags, self.inputs, self.windows.rows.size())
            self.composer.ops = self.ops
        self.run_size, self.token_count = task.text.run_size, len(task.text.ids)
        self.sources.resize(self.windows.rows.size())
        self.targets.resize(self.windows.rows.size())

        cdef float[:, ::1] rows = aligned_zeros(MOST_INPUTS + 1, task.vector_size)
        cdef float[:, ::1] marks = aligned_zeros(MOST_CENTRES + 1, MOST_INPUTS)
        self.memory = rows, marks
        for i in range(MOST_INPUTS):
            self.errors[i] = &rows[i, 0]
        for i in range(MOST_CENTRES):
            self.marks[i] = &marks[i, 0]
        self.discard, self.ones = &rows[MOST_INPUTS, 0], &marks[MOST_CENTRES, 0]
        marks[MOST_CENTRES, :] = 1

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
                self.windows.plan(starts[i], min(starts[i] + self.run_size, self.token_count), key)
                self.objective.plan(self.windows, random_bits(~key, starts[i]))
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
            self.targets[i] = self.sources[i]
        for i in range(self.windows.count if self.has_frozen else 0):
            if self.frozen[rows[i]]:
                self.targets[i] = self.discard
        if self.crown is not None:
            self.crown.tally()
        while centre < stop:
            self.ops.begin_step()
            if self.pair is not None:
                centre += self.cbow_pair(centre)
            elif self.centres == 3:  # the usual number, so that its loops are unrolled
                centre += self.skipgram_group(centre, 3)
            elif self.centres:
                centre += self.skipgram_group(centre, self.centres)
            else:
                centre += self.skipgram_window(centre)
                self.crown_up_to(centre if centre < stop else self.windows.count)
        self.inputs.count(self.ops, stop - self.windows.first)
        self.objective.outputs.count(self.ops, stop - self.windows.first)

    cdef inline void prefetch_after(self, int centre) noexcept nogil:
        self.step.expect(self.sources[centre + CENTRES_AHEAD + self.windows.window])
        self.objective.prefetch_word(self.step, &self.windows.rows[centre + CENTRES_AHEAD])

    cdef inline void learn(self, int start, int m, int k, float** marks, int word) noexcept nogil:
        """Have m inputs from `start` predict the k centres that mark them."""
        cdef Row* sources = &self.sources[start]
        cdef Row* targets = &self.targets[start]
        if self.objective.kind != SOFTMAX and self.step.fits_at_once(m):
            self.loss += self.step.learn(sources, targets, m, k, marks, self.rate)
        else:
            self.step.label(m, k, marks)
            self.step.score(sources, m)
            self.loss += self.objective.judge(self.step, word, self.rate)
            self.step.descend(targets, self.errors)

    cdef inline int skipgram_group(self, int centre, int k) noexcept nogil:
        """Each word in k windows predicts the centres that it is near, against one set."""
        cdef Window[MOST_CENTRES] group
        cdef int c, m, start = centre, end = centre
        for c in range(k):
            group[c] = self.windows.around(centre + c)
            start, end = min(start, group[c].left), max(end, group[c].right)
            self.predictions += group[c].size
            self.prefetch_after(centre + c)
        self.objective.choose_negatives(self.step, &self.windows.rows[centre], k)
        self.objective.prefetch_negatives(self.step)
        while start < end:
            m = min(end - start, self.most_inputs)
            for c in range(k):
                mark(self.marks[c], NULL, group[c], start, m)
            self.learn(start, m, k, self.marks, 0)
            start += m
        return k

    cdef inline int skipgram_window(self, int centre) noexcept nogil:
        """Each context word predicts the centre, whose place the first of them borrows."""
        cdef Window w = self.windows.around(centre)
        cdef const int32_t* word = &self.windows.rows[w.centre]
        cdef Row source = self.sources[w.centre], target = self.targets[w.centre]
        cdef int m, start = w.left + 1
        self.sources[w.centre], self.targets[w.centre] = self.sources[w.left], self.targets[w.left]
        self.prefetch_after(w.centre)
        while start < w.right:
            m = min(w.right - start, self.most_inputs)
            self.objective.choose(self.step, word)
            self.objective.prefetch_negatives(self.step)
            self.learn(start, m, 1, &self.ones, word[0])
            start += m
        self.sources[w.centre], self.targets[w.centre] = source, target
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
        self.predictions += self.pair.choose(centre)
        self.prefetch_after(centre)
        self.prefetch_after(centre + 1)
        self.loss += self.pair.learn(self.sources.data(), self.targets.data(), self.rate)
        return 2
