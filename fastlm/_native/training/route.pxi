# The way of a planned run through the tree: the paths of its centres, end to end. So the rows to
# prefetch during a step lie at a fixed distance from its own, however long the paths are.

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd

import numpy as np

from fastlm._base.memory import aligned_zeros


cdef enum:
    NODES_AHEAD = 48  # how early rows are prefetched
    PATHS_AHEAD = 32  # and paths; their offsets twice as early, which is within LOOKAHEAD


@cython.final
cdef class Route(Apart):
    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] nodes
        const int8_t[::1] branches
        HogwildRows outputs
        int longest
        # The plan. The path of words[i] is rows[starts[i]:starts[i + 1]], with signs[i].
        const int32_t* words
        vector[int] starts
        vector[Row] rows
        float[:, ::1] signs

    def __init__(self, paths, HogwildRows outputs, int most_words):
        self.offsets, self.nodes, self.branches = paths
        self.outputs, self.longest = outputs, np.diff(self.offsets).max()
        self.starts.resize(most_words + 1)
        self.rows.assign(most_words * self.longest + NODES_AHEAD, outputs.row(0))
        self.signs = aligned_zeros(most_words, max(self.longest, 1))

    cdef void plan(self, const int32_t* words, int count) noexcept nogil:
        cdef const int64_t* offsets = &self.offsets[0]
        cdef int64_t at
        cdef int i, n, end = 0
        self.words = words
        for i in range(count):
            simd.prefetch(&offsets[words[i + 2 * PATHS_AHEAD]])
            at = offsets[words[i + PATHS_AHEAD]]
            simd.prefetch(&self.nodes[at])
            simd.prefetch(&self.nodes[at + 15])
            simd.prefetch(&self.branches[at])
            simd.prefetch(&self.branches[at + 15])
            at = offsets[words[i]]
            n = offsets[words[i] + 1] - at
            simd.spell_path(
                &self.nodes[at], &self.branches[at], n, self.outputs.homes, self.outputs.hot,
                self.outputs.stride, &self.rows[end], &self.signs[i, 0],
            )
            end += n
            self.starts[i + 1] = end
        for i in range(end, end + NODES_AHEAD):  # not rows of an earlier run
            self.rows[i] = self.rows[0]

    cdef inline void choose(self, Step step, const int32_t* word) noexcept nogil:
        """`word` points at one of the planned words."""
        cdef int i = word - self.words
        step.outputs, step.signs[0] = &self.rows[self.starts[i]], &self.signs[i, 0]
        step.n = self.starts[i + 1] - self.starts[i]
        step.coming = simd.Coming(step.outputs + NODES_AHEAD, step.n)
