# The rows nearest to one query: see nearest.h.


cdef extern from "algebra/nearest.h" nogil:
    ctypedef struct FloatRows "nearest::Rows":
        const float* values
        int64_t count, size, stride

    ctypedef struct Int8Rows "nearest::Int8Rows":
        int8_t* codes
        float* steps
        float* errors

    void fill_int8_rows "nearest::quantise_rows"(FloatRows rows, Int8Rows quantised)
    bint score_all_rows "nearest::score_all"(const float* query, FloatRows rows, float* scores)
    int64_t search_rows "nearest::search"(
        const float* query, FloatRows rows, Int8Rows quantised, int64_t k, int64_t* best,
        float* scores,
    ) except +


cdef Int8Rows as_int8_rows(int8_t[:, :, :, ::1] codes, float[::1] steps, float[::1] errors):
    return Int8Rows(&codes[0, 0, 0, 0], &steps[0], &errors[0])


cdef FloatRows as_float_rows(const float[:, :] matrix):
    """Rows may be padded, but the values of each must be adjacent."""
    return FloatRows(&matrix[0, 0], matrix.shape[0], matrix.shape[1], matrix.strides[0] // 4)


def quantise_rows(const float[:, :] matrix, quantised):
    """Quantise to 8 bits: fill the codes, steps and errors. The codes start as zeros."""
    cdef FloatRows rows = as_float_rows(matrix)
    cdef Int8Rows out = as_int8_rows(quantised.codes, quantised.steps, quantised.errors)
    with nogil:
        fill_int8_rows(rows, out)


def row_cosines(const float[::1] query, const float[:, :] matrix, float[::1] cosines):
    """Fill in each row's cosine with a unit query. Return whether the rows are finite."""
    cdef FloatRows rows = as_float_rows(matrix)
    cdef bint is_finite
    with nogil:
        is_finite = score_all_rows(&query[0], rows, &cosines[0])
    return is_finite


def nearest_rows(
    const float[::1] query, const float[:, :] matrix, quantised, int64_t[::1] best,
    float[::1] scores,
):
    """Fill `best` and `scores`, with or without 8-bit rows.

    Return how many rows those failed to rule out, or -1 if a row is not finite.
    """
    cdef FloatRows rows = as_float_rows(matrix)
    cdef Int8Rows codes = Int8Rows(NULL, NULL, NULL)
    cdef int64_t reranked
    if quantised is not None:
        codes = as_int8_rows(quantised.codes, quantised.steps, quantised.errors)
    with nogil:
        reranked = search_rows(&query[0], rows, codes, best.shape[0], &best[0], &scores[0])
    return reranked
