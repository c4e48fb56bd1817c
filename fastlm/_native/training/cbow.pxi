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
        bint is_usual  # the last pair had two contexts and no clash, so its labels can stay
        const int32_t* words
        int start, count  # of the places in both windows
        int has_context[2]
        Row room[4]  # for the means and their errors
        float* marks[2]  # for each centre, over both windows: 1 in its own, or else 0
        float* shares[2]  # the same, divided by the size of its context
        float* own[2]  # for each centre, over the means: 1 for its own, if it has a context
        object memory

    def __init__(self, task, Objective objective, Windows windows, Step step):
        cdef float[:, ::1] rows = aligned_zeros(4, task.vector_size)
        cdef float[:, ::1] marks = aligned_zeros(6, 2 * task.text.window + 2)
        cdef int c
        self.objective, self.windows, self.memory = objective, windows, (rows, marks)
        self.step, self.other_step = step, objective.new_step(1, task.frozen_outputs)
        self.shares_negatives = task.centres > 0
        for c in range(2):
            self.room[c], self.room[2 + c] = &rows[c, 0], &rows[2 + c, 0]
            self.marks[c], self.shares[c] = &marks[c, 0], &marks[2 + c, 0]
            self.own[c] = &marks[4 + c, 0]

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
        cdef simd.Contexts contexts = simd.Contexts(
            sources + self.start, targets + self.start, self.count, self.shares[0], self.marks[0],
            self.marks[1] - self.marks[0], &self.room[0],
        )
        if self.shares_negatives:
            return self.together(contexts, rate)
        return self.apart(contexts, rate)

    cdef inline float together(self, const simd.Contexts& contexts, float rate) noexcept nogil:
        cdef bint is_usual = self.has_context[0] & self.has_context[1] & (not self.step.had_clash)
        if not is_usual & self.is_usual:
            self.own[0][0], self.own[1][1] = self.has_context[0], self.has_context[1]
            self.step.label_by_output(2, 2, self.own)
        self.is_usual = is_usual
        return self.step.ops.learn_means(contexts, self.step.lesson(rate))

    cdef inline float apart(self, const simd.Contexts& contexts, float rate) noexcept nogil:
        """The two steps go stage by stage, so that one runs while the other waits for a result."""
        cdef Row* means = self.room
        cdef Row* errors = self.room + 2
        cdef simd.Mix shares = simd.Mix(contexts.shares, contexts.pitch, 1)
        cdef simd.Mix members = simd.Mix(contexts.marks, 1, contexts.pitch)
        self.step.ops.set_mixes(means, 2, contexts.sources, contexts.count, shares)
        self.step.label_one()
        self.other_step.label_one()
        self.step.score(&means[0], self.has_context[0])
        self.other_step.score(&means[1], self.has_context[1])
        cdef float loss = self.objective.judge(self.step, self.words[0], rate)
        loss += self.objective.judge(self.other_step, self.words[1], rate)
        self.step.exchange(&errors[0])
        self.other_step.exchange(&errors[1])
        self.step.ops.add_mixes(contexts.targets, contexts.count, errors, 2, members)
        return loss
