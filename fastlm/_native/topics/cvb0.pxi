# CVB0 fold-in: infers the topics of new documents while the topics' word distributions stay fixed,
# by zero-order collapsed variational Bayes (Asuncion, Welling, Smyth and Teh, 2009).

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

import numpy as np


cdef extern from "topics/conditionals.h" namespace "topics" nogil:
    void cvb0_update(
        const float* phi, const float* alphas, float count, int length, float* gamma,
        float* expected,
    )


def cvb0_fold_in(
    const int64_t[::1] offsets,
    const int32_t[::1] words,
    const float[::1] counts,
    const float[:, ::1] phi,
    const float[::1] alphas,
    float[:, ::1] expected,
    int passes,
    float tolerance,
):
    """Add each document's expected topic counts to `expected`, which starts as zeros.

    `offsets`, `words` and `counts` are a CSR matrix. `phi[w, k]` is proportional to p(w | k).
    A document has converged when a pass changes its counts by less than `tolerance` of their sum.
    """
    cdef int k, length = phi.shape[1]
    cdef float[:, ::1] gamma = np.empty((np.diff(offsets).max(initial=0) + 1, length), "f4")
    cdef float[::1] before = np.empty(length, "f4")
    cdef float* n_dk
    cdef float change, total
    cdef int64_t row, entry, first, _
    with nogil:
        for row in range(expected.shape[0]):
            first = offsets[row]
            n_dk = &expected[row, 0]
            memset(&gamma[0, 0], 0, (offsets[row + 1] - first) * length * sizeof(float))
            for _ in range(passes):
                memcpy(&before[0], n_dk, length * sizeof(float))
                for entry in range(first, offsets[row + 1]):
                    cvb0_update(
                        &phi[words[entry], 0], &alphas[0], counts[entry], length,
                        &gamma[entry - first, 0], n_dk,
                    )
                change = total = 0
                for k in range(length):
                    change += fabs(n_dk[k] - before[k])
                    total += n_dk[k]
                if change <= tolerance * total:
                    break
