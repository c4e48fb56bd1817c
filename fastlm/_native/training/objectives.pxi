# The objective chooses a step's output rows, and turns its scores into steps and a loss.

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t

from fastlm._native cimport simd

import numpy as np

from fastlm._native.training.records import NegativeSampling, Tree


cdef enum:
    WARM_NODES = 384  # so many nodes at the top of the tree stay in cache without prefetching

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
        const int64_t[::1] path_offsets
        const int32_t[::1] path_nodes
        const int8_t[::1] path_signs
        int most_outputs
        simd.RowOps* ops

    def __init__(self, objective, outputs):
        self.outputs = HogwildRows(outputs)
        self.kind, self.most_outputs = SOFTMAX, len(outputs.matrix)
        if isinstance(objective, NegativeSampling):
            self.kind, self.most_outputs = NEGATIVE, objective.size + MOST_CENTRES
            self.negatives = Negatives(objective)
        elif isinstance(objective, Tree):
            self.path_offsets, self.path_nodes, self.path_signs = objective.paths
            self.kind = HIERARCHICAL
            self.most_outputs = np.diff(self.path_offsets).max()

    cdef Step new_step(self, int centres, bint frozen):
        """Make a step for so many centres, and fill in what never changes."""
        cdef Step step = Step(self.most_outputs)
        cdef int c, j
        step.ops, step.frozen, step.is_distinct = self.ops, frozen, self.kind != NEGATIVE
        step.outputs.assign(self.most_outputs + 16, self.outputs.row(0))  # they go in blocks
        if self.kind == SOFTMAX:
            step.n = self.most_outputs
            for j in range(step.n):
                step.outputs[j] = self.outputs.row(j)
        elif self.kind == NEGATIVE:
            step.n = centres + self.negatives.size
            for c in range(centres):
                for j in range(step.n):
                    step.signs[c][j] = -1 if j >= centres else j == c
        return step

    cdef inline void choose(self, Step step, const int32_t* word) noexcept nogil:
        """Choose the outputs for predicting one word."""
        if self.kind == NEGATIVE:
            self.choose_negatives(step, word, 1)
        elif self.kind == HIERARCHICAL:
            self.choose_path(step, word[0])

    cdef inline void choose_negatives(self, Step step, const int32_t* words, int k) noexcept nogil:
        """Choose k words and one set of negatives. No word is its own negative."""
        cdef const int32_t* drawn = self.negatives.take()
        cdef Row* outputs = step.outputs.data()
        cdef int c, j, size = self.negatives.size
        cdef bint clash = False
        for c in range(k):
            outputs[c] = self.outputs.row(words[c])
        for j in range(size):
            outputs[k + j] = self.outputs.row(drawn[j])
            for c in range(k):
                clash |= drawn[j] == words[c]
        if clash or step.had_clash:  # seldom; and floats that were just stored are slow to read
            step.had_clash = clash
            for c in range(k):
                for j in range(size):
                    step.signs[c][k + j] = -1 if drawn[j] != words[c] else 0

    cdef inline void choose_path(self, Step step, int word) noexcept nogil:
        cdef int64_t at = self.path_offsets[word]
        step.n = self.path_offsets[word + 1] - at
        simd.spell_path(
            &self.path_nodes[at], &self.path_signs[at], step.n, self.outputs.homes,
            self.outputs.hot, self.outputs.stride, step.outputs.data(), step.signs[0],
        )

    cdef inline float judge(self, Step step, int word, float rate) noexcept nogil:
        return step.softmax(word, rate) if self.kind == SOFTMAX else step.logistic(rate)

    cdef inline void prefetch_word(self, const int32_t* word) noexcept nogil:
        """Fetch the rows of a word that is soon the centre, and the paths of later ones."""
        cdef int64_t at
        if self.kind == NEGATIVE:
            self.ops.prefetch(self.outputs.row(word[0]))
        elif self.kind == HIERARCHICAL:
            simd.prefetch(&self.path_offsets[word[8]])
            simd.prefetch(&self.path_nodes[self.path_offsets[word[4]]])
            simd.prefetch(&self.path_nodes[self.path_offsets[word[4] + 1]])
            simd.prefetch(&self.path_signs[self.path_offsets[word[4]]])
            at = self.path_offsets[word[0] + 1] - 1
            while at >= self.path_offsets[word[0]] and self.path_nodes[at] >= WARM_NODES:
                self.ops.prefetch(self.outputs.row(self.path_nodes[at]))
                at -= 1

    cdef inline void prefetch_negatives(self) noexcept nogil:
        if self.kind == NEGATIVE:
            self.negatives.prefetch(self.ops, self.outputs)
