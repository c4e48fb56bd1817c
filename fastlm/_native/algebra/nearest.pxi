# The rows nearest to one query: see nearest.h.

from libc.stdint cimport int8_t, int64_t


cdef extern from "algebra/nearest.h" nogil:
    ctypedef struct FloatRows "nearest::Rows":
        const float* values
        const float* inv_norms
        int64_t count, size

    ctypedef struct Int8Rows "nearest::Int8Rows":
        int8_t* codes
        float* steps
        float* errors

    void fill_int8_rows "nearest::quantise_rows"(FloatRows rows, Int8Rows quantised)
    void search_rows "nearest::search"(
        const float* query, FloatRows rows, Int8Rows quantised, int64_t k, int64_t* best,
        float* scores,
    ) except +


cdef Int8Rows as_int8_rows(int8_t[:, :, :, ::1] codes, float[::1] steps, float[::1] errors):
    return Int8Rows(&codes[0, 0, 0, 0], &steps[0], &errors[0])


def quantise_rows(const float[:, ::1] matrix, const float[::1] inv_norms, quantised):
    """Quantise to 8 bits: fill the codes, steps and errors. The codes start as zeros."""
    cdef FloatRows rows = FloatRows(&matrix[0, 0], &inv_norms[0], matrix.shape[0], matrix.shape[1])
    cdef Int8Rows out = as_int8_rows(quantised.codes, quantised.steps, quantised.errors)
    with nogil:
        fill_int8_rows(rows, out)


def nearest_rows(
    const float[::1] query,
    const float[:, ::1] matrix,
    const float[::1] inv_norms,
    quantised,
    int64_t[::1] best,
    float[::1] scores,
):
    """Fill `best` and `scores`, with or without 8-bit rows. `best` is padded with -1."""
    cdef FloatRows rows = FloatRows(&matrix[0, 0], &inv_norms[0], matrix.shape[0], matrix.shape[1])
    cdef Int8Rows codes = Int8Rows(NULL, NULL, NULL)
    if quantised is not None:
        codes = as_int8_rows(quantised.codes, quantised.steps, quantised.errors)
    with nogil:
        search_rows(&query[0], rows, codes, best.shape[0], &best[0], &scores[0])
