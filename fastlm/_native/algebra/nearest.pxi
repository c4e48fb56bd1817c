# The rows nearest to one query: see nearest.h.

from libc.stdint cimport int8_t, int64_t


cdef extern from "algebra/nearest.h" nogil:
    ctypedef struct ScaledRows "nearest::Rows":
        const float* values
        const float* scales
        int64_t count, size

    ctypedef struct RowSketch "nearest::Sketch":
        int8_t* codes
        float* steps
        float* errors

    void fill_sketch "nearest::sketch_rows"(ScaledRows rows, RowSketch sketch)
    void search_rows "nearest::search"(
        const float* query, ScaledRows rows, RowSketch sketch, int64_t k, int64_t* best,
        float* scores,
    ) except +


cdef RowSketch as_sketch(int8_t[:, :, :, ::1] codes, float[::1] steps, float[::1] errors):
    return RowSketch(&codes[0, 0, 0, 0], &steps[0], &errors[0])


def sketch_rows(const float[:, ::1] matrix, const float[::1] scales, sketch):
    """Fill a sketch's codes, steps and errors. The codes start as zeros."""
    cdef ScaledRows rows = ScaledRows(&matrix[0, 0], &scales[0], matrix.shape[0], matrix.shape[1])
    cdef RowSketch out = as_sketch(sketch[0], sketch[1], sketch[2])
    with nogil:
        fill_sketch(rows, out)


def nearest_rows(
    const float[::1] query,
    const float[:, ::1] matrix,
    const float[::1] scales,
    sketch,
    int64_t[::1] best,
    float[::1] scores,
):
    """Fill `best` and `scores`, with or without a sketch. Places that stay empty hold -1."""
    cdef ScaledRows rows = ScaledRows(&matrix[0, 0], &scales[0], matrix.shape[0], matrix.shape[1])
    cdef RowSketch known = RowSketch(NULL, NULL, NULL)
    if sketch is not None:
        known = as_sketch(sketch[0], sketch[1], sketch[2])
    with nogil:
        search_rows(&query[0], rows, known, best.shape[0], &best[0], &scores[0])
