# A document's shares of fixed topics, by collapsed variational Bayes of order zero (CVB0).

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from fastlm._native cimport simd

import numpy as np


cdef extern from "topics/mixtures.h" namespace "topics" nogil:
    void share_word(
        const float* chances, const float* alphas, float count, int length, float* shares,
        float* expected,
    )


def expect_topics(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] chances,
    const float[::1] alphas,
    float[:, ::1] expected,
    int passes,
    float tolerance,
):
    """Add to the zeros of `expected` the tokens of each topic in the CSR rows that `offsets` cuts.

    A document is done when a pass changes its counts by less than `tolerance` of their sum.
    """
    cdef int k, length = chances.shape[1]
    cdef float[:, ::1] shares = np.empty((np.diff(offsets).max(initial=0) + 1, length), "f4")
    cdef float[::1] before = np.empty(length, "f4")
    cdef float* own
    cdef float change, size
    cdef int64_t row, at, first, _
    with nogil:
        for row in range(expected.shape[0]):
            first, own = offsets[row], &expected[row, 0]
            memset(&shares[0, 0], 0, (offsets[row + 1] - first) * length * sizeof(float))
            for _ in range(passes):
                memcpy(&before[0], own, length * sizeof(float))
                for at in range(first, offsets[row + 1]):
                    share_word(
                        &chances[words[at], 0], &alphas[0], counts[at], length,
                        &shares[at - first, 0], own,
                    )
                change = size = 0
                for k in range(length):
                    change += fabs(own[k] - before[k])
                    size += own[k]
                if change <= tolerance * size:
                    break
