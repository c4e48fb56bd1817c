# The objective chooses a step's output rows, and turns its scores into steps and a loss.

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t

from fastlm._native cimport simd

import numpy as np

from fastlm._native.training.records import NegativeSampling, Paths


cdef enum:
    WARM_NODES = 512  # so many nodes at the top of the tree stay in cache without prefetching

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
            self.kind, self.most_outputs = NEGATIVE, objective.size + 2
            self.negatives = Negatives(objective.table, objective.size)
        elif isinstance(objective, Paths):
            self.path_offsets, self.path_nodes, self.path_signs = objective
            self.kind = HIERARCHICAL
            self.most_outputs = np.diff(objective.offsets).max()

    cdef Step new_step(self, bint frozen):
        cdef Step step = Step(self.most_outputs)
        step.ops, step.frozen = self.ops, frozen
        if self.kind == SOFTMAX:  # the outputs are always all rows
            step.n = self.most_outputs
            for row in range(step.n):
                step.outputs[row] = self.outputs.row(row)
        return step

    cdef inline void choose(self, Step step, const int32_t* word) noexcept nogil:
        """Choose the outputs for predicting one word."""
        if self.kind == NEGATIVE:
            self.choose_negatives(step, word, 1)
        elif self.kind == HIERARCHICAL:
            self.choose_path(step, word[0])

    cdef inline void choose_negatives(self, Step step, const int32_t* words, int k) noexcept nogil:
        """Choose k (1 or 2) words and one set of negatives. No word is its own negative."""
        cdef const int32_t* drawn = self.negatives.take()
        cdef Row* outputs = step.outputs.data()
        cdef int c, j, size = self.negatives.size
        for c in range(k):
            outputs[c] = self.outputs.row(words[c])
            step.set_sign(c, c, 1)
        for j in range(size):
            outputs[k + j] = self.outputs.row(drawn[j])
            for c in range(k):
                step.set_sign(c, k + j, -1.0 if drawn[j] != words[c] else 0.0)
        step.n = k + size

    cdef inline void choose_path(self, Step step, int word) noexcept nogil:
        cdef const int32_t* nodes = &self.path_nodes[self.path_offsets[word]]
        cdef const int8_t* signs = &self.path_signs[self.path_offsets[word]]
        cdef int j, n = self.path_offsets[word + 1] - self.path_offsets[word]
        for j in range(n):
            step.outputs[j], step.signs[0][j] = self.outputs.row(nodes[j]), signs[j]
        step.n, step.signs[0][n] = n, 0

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
            simd.prefetch(&self.path_nodes[self.path_offsets[word[4] + 1] - 1])
            simd.prefetch(&self.path_signs[self.path_offsets[word[4]]])
            at = self.path_offsets[word[0] + 1] - 1
            while self.path_nodes[at] >= WARM_NODES:
                self.ops.prefetch(self.outputs.row(self.path_nodes[at]))
                at -= 1

    cdef inline void prefetch_negatives(self, int half) noexcept nogil:
        """Fetch the first or second half of a coming set. All at once would stall the core."""
        cdef int j, size
        if self.kind == NEGATIVE:
            size = self.negatives.size
            for j in range(half * size // 2, (half + 1) * size // 2):
                self.ops.prefetch(self.outputs.row(self.negatives.coming()[j]))
