# CVB0 fold-in: infers the topics of new documents while the topics' word distributions stay fixed,
# by zero-order collapsed variational Bayes (Asuncion, Welling, Smyth and Teh, 2009).

from libc.math cimport fabs


cdef extern from "topics/conditionals.h" namespace "topics" nogil:
    void cvb0_update(
        const float* phi, const float* alphas, float count, int length, float* gamma,
        float* expected,
    )


def cvb0_fold_in(
    const float[::1] counts,
    const int32_t[::1] words,
    const int64_t[::1] offsets,
    const float[:, ::1] phi,
    const double[::1] alphas,
    double[:, ::1] theta,
    int passes,
    float tolerance,
):
    """Write each document's topic proportions to `theta`.

    `counts`, `words` and `offsets` are a CSR matrix. `phi[w, k]` is proportional to p(w | k).
    A document has converged when a pass changes its counts by less than `tolerance` of their sum.
    """
    cdef int k, length = phi.shape[1], topics = alphas.shape[0]
    cdef vector[float] priors, expected, before, gamma  # the expected topic counts are n_dk
    cdef float change, total
    cdef double weight
    cdef int64_t row, entry, first, _
    with nogil:
        priors.resize(length)
        expected.resize(length)
        for k in range(topics):
            priors[k] = <float>alphas[k]
        for row in range(theta.shape[0]):
            first = offsets[row]
            fill(expected.begin(), expected.end(), 0)
            gamma.clear()
            gamma.resize((offsets[row + 1] - first) * length)
            for _ in range(passes):
                before.assign(expected.begin(), expected.end())
                for entry in range(first, offsets[row + 1]):
                    cvb0_update(
                        &phi[words[entry], 0], priors.data(), counts[entry], length,
                        &gamma[(entry - first) * length], expected.data(),
                    )
                change = total = 0
                for k in range(length):
                    change += fabs(expected[k] - before[k])
                    total += expected[k]
                if change <= tolerance * total:
                    break
            weight = 0
            for k in range(topics):
                theta[row, k] = max(expected[k], <float>0) + alphas[k]
                weight += theta[row, k]
            for k in range(topics):
                theta[row, k] /= weight
