"""The step of TF-IDF that all its formulas share."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t


cdef enum:
    MIN_NOGIL_ENTRIES = 1 << 12  # for fewer, taking the GIL back may cost more than the work


def weigh_rows(
    double[::1] values,
    const int32_t[::1] columns,
    const int64_t[::1] offsets,
    const double[::1] idf,
    const double[::1] norms,
):
    """Turn the term frequencies of CSR rows into tf x idf / norm, in place.

    With None for `norms`, each row gets the length 1. A row whose norm is 0 becomes zeros.
    """
    cdef Py_ssize_t rows = offsets.shape[0] - 1
    if not values.shape[0]:
        return
    cdef const double* given = NULL
    if norms is not None:
        given = &norms[0]
    if values.shape[0] < MIN_NOGIL_ENTRIES:
        weigh(&values[0], &columns[0], &offsets[0], rows, &idf[0], given)
    else:
        with nogil:
            weigh(&values[0], &columns[0], &offsets[0], rows, &idf[0], given)


cdef void weigh(
    double* values, const int32_t* columns, const int64_t* offsets, Py_ssize_t rows,
    const double* idf, const double* norms,
) noexcept nogil:
    cdef Py_ssize_t row, i
    cdef double squares, norm, scale
    for row in range(rows):
        squares = 0
        for i in range(offsets[row], offsets[row + 1]):
            values[i] *= idf[columns[i]]
            squares += values[i] * values[i]
        norm = norms[row] if norms else sqrt(squares)
        scale = 1 / norm if norm else 0
        for i in range(offsets[row], offsets[row + 1]):
            values[i] *= scale
