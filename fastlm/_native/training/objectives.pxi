# The objective chooses a step's output rows, and turns its scores into steps and a loss.

cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.algorithm cimport fill

from fastlm._native cimport simd

from fastlm._native.training.records import NegativeSampling, Tree


cdef enum Kind:
    NEGATIVE
    HIERARCHICAL
    SOFTMAX


@cython.final
cdef class Objective:
    cdef:
        Kind kind
        HogwildRows outputs
        Negatives negatives
        Route route
        int most_outputs
        simd.RowOps* ops

    def __init__(self, objective, outputs, int run_size):
        self.outputs = HogwildRows(outputs)
        self.kind, self.most_outputs = SOFTMAX, len(outputs.matrix)
        if isinstance(objective, NegativeSampling):
            self.kind, self.most_outputs = NEGATIVE, objective.size + MOST_CENTRES
            self.negatives = Negatives(objective)
        elif isinstance(objective, Tree):
            self.route = Route(objective.paths, self.outputs, run_size + 1)
            self.kind, self.most_outputs = HIERARCHICAL, self.route.longest

    cdef Step new_step(self, int centres, bint frozen):
        """Make a step for so many centres, and fill in what never changes."""
        cdef Step step = Step(self.most_outputs)
        cdef int c, j
        step.ops, step.frozen, step.is_distinct = self.ops, frozen, self.kind != NEGATIVE
        fill(step.own_outputs.begin(), step.own_outputs.end(), self.outputs.row(0))
        if self.kind == SOFTMAX:
            step.n = self.most_outputs
            for j in range(step.n):
                step.outputs[j] = self.outputs.row(j)
        elif self.kind == NEGATIVE:
            step.n = centres + self.negatives.size
            step.expected.resize(0 if frozen else step.n)
            step.coming.rows, step.most_expected = step.expected.data(), step.expected.size()
            for c in range(centres):
                for j in range(step.n):
                    step.signs[c][j] = -1 if j >= centres else j == c
        return step

    cdef void plan(self, Windows windows, uint64_t key) noexcept nogil:
        """Get ready for a planned run."""
        if self.kind == NEGATIVE:
            self.negatives.restart(key)
        elif self.kind == HIERARCHICAL:  # a pair may reach past the last centre
            self.route.plan(&windows.rows[windows.first], windows.stop + 1 - windows.first)

    cdef inline void choose(self, Step step, const int32_t* word) noexcept nogil:
        """Choose the outputs for predicting one word."""
        if self.kind == NEGATIVE:
            self.choose_negatives(step, word, 1)
        elif self.kind == HIERARCHICAL:
            self.route.choose(step, word)

    cdef inline void choose_negatives(self, Step step, const int32_t* words, int k) noexcept nogil:
        """Choose k words and one set of negatives. No word is its own negative."""
        cdef const int32_t* drawn = self.negatives.take()
        cdef Row* outputs = step.outputs
        cdef int c, j, size = self.negatives.size
        cdef bint clash = False, repeat = self.negatives.may_repeat()
        for c in range(k):
            outputs[c] = self.outputs.row(words[c])
            clash |= self.negatives.may_hold(words[c])
            for j in range(c):
                repeat |= words[j] == words[c]
        for j in range(size):
            outputs[k + j] = self.outputs.row(drawn[j])
        # With 16 registers, one pass over so few outputs is no faster.
        step.is_distinct = simd.REGISTERS > 16 and not clash | repeat
        if clash or step.had_clash:  # seldom; and floats that were just stored are slow to read
            step.had_clash = clash
            for c in range(k):
                for j in range(size):
                    step.signs[c][k + j] = -1 if drawn[j] != words[c] else 0

    cdef inline float judge(self, Step step, int word, float rate) noexcept nogil:
        return step.softmax(word, rate) if self.kind == SOFTMAX else step.logistic(rate)

    cdef inline void prefetch_word(self, Step step, const int32_t* word) noexcept nogil:
        """Fetch the row of a word that is soon the centre. A route does that for its paths."""
        if self.kind == NEGATIVE:
            step.expect(self.outputs.row(word[0]))

    cdef inline void prefetch_negatives(self, Step step) noexcept nogil:
        if self.kind == NEGATIVE:
            self.negatives.prefetch(step, self.outputs)
