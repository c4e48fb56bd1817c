"""The log-likelihood of sentences under Word2Vec with hierarchical softmax."""

cimport cython
from libc.math cimport expf, fabsf, log
from libc.stdint cimport int8_t, int32_t, int64_t
from libcpp.algorithm cimport fill
from libcpp.vector cimport vector

from fastlm._native.algebra.norms cimport dot

import numpy as np


@cython.final
cdef class TreeScorer:
    """Scores with whole windows. `inputs` has a row for each word, and `nodes` for each node."""

    cdef:
        const float[:, :] inputs, nodes
        const int64_t[::1] path_offsets
        const int32_t[::1] path_nodes
        const int8_t[::1] signs
        Py_ssize_t window
        bint is_skipgram

    def __init__(self, inputs, nodes, paths, Py_ssize_t window, bint is_skipgram):
        self.inputs = inputs
        self.nodes = nodes
        self.path_offsets, self.path_nodes, self.signs = paths
        self.window = window
        self.is_skipgram = is_skipgram

    cdef double log_prob(self, int32_t word, const float* hidden, float scale) noexcept nogil:
        """Sum log sigmoid(x) = min(x, 0) - log(1 + exp(-|x|)) along the path, with one log."""
        cdef double total = 0, product = 1
        cdef float logit
        cdef int64_t at
        for at in range(self.path_offsets[word], self.path_offsets[word + 1]):
            logit = dot(hidden, &self.nodes[self.path_nodes[at], 0], self.nodes.shape[1])
            logit *= scale * self.signs[at]
            total += min(<float>0, logit)
            product *= 1 + expf(-fabsf(logit))
        return total - log(product)

    cdef double score(self, const vector[int32_t]& words, vector[float]& hidden) noexcept nogil:
        cdef Py_ssize_t centre, at, first, stop, j, size = self.inputs.shape[1]
        cdef const float* row
        cdef double total = 0
        for centre in range(<Py_ssize_t>words.size()):
            first = max(0, centre - self.window)
            stop = min(<Py_ssize_t>words.size(), centre + self.window + 1)
            fill(hidden.begin(), hidden.end(), 0)
            for at in range(first, stop):
                row = &self.inputs[words[at], 0]
                if at != centre and self.is_skipgram:
                    total += self.log_prob(words[centre], row, 1)
                elif at != centre:
                    for j in range(size):
                        hidden[j] += row[j]
            if not self.is_skipgram and stop - first > 1:
                total += self.log_prob(words[centre], hidden.data(), 1.0 / (stop - first - 1))
        return total

    def scores(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        """Score each run of `ids`. Negative ones are left out."""
        scores = np.empty(offsets.shape[0] - 1, np.float32)
        cdef float[::1] out = scores
        cdef vector[int32_t] words
        cdef vector[float] hidden = vector[float](self.inputs.shape[1])
        cdef int64_t sentence, at
        with nogil:
            for sentence in range(out.shape[0]):
                words.clear()
                for at in range(offsets[sentence], offsets[sentence + 1]):
                    if ids[at] >= 0:
                        words.push_back(ids[at])
                out[sentence] = self.score(words, hidden)
        return scores
