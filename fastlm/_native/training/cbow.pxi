# CBOW for two neighbouring centres: the mean of each context predicts its centre, and each word
# takes the whole error.

cimport cython
from libc.stdint cimport int32_t

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


@cython.final
cdef class Pair(Apart):
    cdef:
        Windows windows
        Objective objective
        Step step, other_step  # the second is not used if they share their negatives
        bint shares_negatives
        bint is_usual  # the labels in `step` are: both have a context, and neither is a negative
        const int32_t* words
        int start, count  # of the places in both windows
        int has_context[2]
        Row hidden[2]
        Row errors[2]
        float* marks[2]  # for each centre, over both windows: 1 in its own, or else 0
        float* shares[2]  # the same, divided by the size of its context
        object memory

    def __init__(self, task, Objective objective, Windows windows, Step step):
        cdef float[:, ::1] rows = aligned_zeros(4, task.vector_size)
        cdef float[:, ::1] marks = aligned_zeros(4, 2 * task.text.window + 2)
        cdef int c
        self.objective, self.windows, self.memory = objective, windows, (rows, marks)
        self.step, self.other_step = step, objective.new_step(1, task.frozen_outputs)
        self.shares_negatives = task.centres > 0
        for c in range(2):
            self.hidden[c], self.errors[c] = &rows[c, 0], &rows[2 + c, 0]
            self.marks[c], self.shares[c] = &marks[c, 0], &marks[2 + c, 0]

    cdef inline int choose(self, int centre) noexcept nogil:
        """Take this centre and the next. Return the number of predictions."""
        cdef Window[2] both
        cdef int c
        both[0], both[1] = self.windows.around(centre), self.windows.around(centre + 1)
        self.words, self.start = &self.windows.rows[centre], min(both[0].left, both[1].left)
        self.count = max(both[0].right, both[1].right) - self.start
        for c in range(2):
            self.has_context[c] = both[c].size > 0
            mark(self.marks[c], self.shares[c], both[c], self.start, self.count)
        if self.shares_negatives:
            self.objective.choose_negatives(self.step, self.words, 2)
        else:
            self.objective.choose(self.step, self.words)
            self.objective.prefetch_negatives(self.other_step)
            self.objective.choose(self.other_step, self.words + 1)
        self.objective.prefetch_negatives(self.step)
        return self.has_context[0] + self.has_context[1]

    cdef inline float learn(self, Row* sources, Row* targets, float rate) noexcept nogil:
        """Take the step, and return its loss."""
        cdef int pitch = self.marks[1] - self.marks[0]
        cdef simd.Mix means = simd.Mix(self.shares[0], pitch, 1)
        cdef simd.Mix members = simd.Mix(self.marks[0], 1, pitch)
        self.step.ops.set_mixes(self.hidden, 2, sources + self.start, self.count, means)
        cdef float loss = self.together(rate) if self.shares_negatives else self.apart(rate)
        self.step.ops.add_mixes(targets + self.start, self.count, self.errors, 2, members)
        return loss

    cdef inline float together(self, float rate) noexcept nogil:
        cdef bint is_usual = self.has_context[0] & self.has_context[1] & (not self.step.had_clash)
        if not is_usual & self.is_usual:
            self.label_together()
        self.is_usual = is_usual
        self.step.score(self.hidden, 2)
        cdef float loss = self.step.logistic(rate)
        self.step.exchange(self.errors)
        return loss

    cdef void label_together(self) noexcept nogil:
        cdef float[2] first = [self.has_context[0], 0], second = [0, self.has_context[1]]
        cdef float* marks[2]
        marks[0], marks[1] = first, second
        self.step.label(2, 2, marks)

    cdef inline float apart(self, float rate) noexcept nogil:
        """The two steps go stage by stage, so that one runs while the other waits for a result."""
        self.step.label_one()
        self.other_step.label_one()
        self.step.score(&self.hidden[0], self.has_context[0])
        self.other_step.score(&self.hidden[1], self.has_context[1])
        cdef float loss = self.objective.judge(self.step, self.words[0], rate)
        loss += self.objective.judge(self.other_step, self.words[1], rate)
        self.step.exchange(&self.errors[0])
        self.other_step.exchange(&self.errors[1])
        return loss
