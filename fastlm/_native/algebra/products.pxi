# SpMM, the product of a sparse and a dense matrix, where a truncated SVD spends its time.


cdef enum:
    ENTRIES_PER_STEP = 16


def sparse_product(
    const int64_t[::1] offsets,
    const int32_t[::1] columns,
    const float[::1] values,
    float[:, ::1] dense,
    float[:, ::1] out,
):
    """Set `out` to a CSR matrix times `dense`. Rows are padded."""
    cdef unique_ptr[simd.RowOps] ops = unique_ptr[simd.RowOps](simd.new_row_ops(dense.shape[1]))
    cdef float* sources[ENTRIES_PER_STEP]
    cdef float* target
    cdef int64_t row, at, last = columns.shape[0] - 1
    cdef int i, n
    ops.get().trains_outputs = False  # all threads read `dense`, so none prefetches it for writing
    with nogil:
        for row in range(out.shape[0]):
            at = offsets[row]
            target = &out[row, 0]
            ops.get().set_weighted_sums(&target, 1, sources, 0, simd.Coefficients(NULL, 0, 0))
            while at < offsets[row + 1]:
                n = min(offsets[row + 1] - at, <int64_t>ENTRIES_PER_STEP)
                for i in range(n):
                    sources[i] = &dense[columns[at + i], 0]
                    ops.get().prefetch(&dense[columns[min(at + i + ENTRIES_PER_STEP, last)], 0])
                ops.get().add_weighted_sums(
                    &target, 1, sources, n, simd.Coefficients(&values[at], 0, 1)
                )
                at += n
