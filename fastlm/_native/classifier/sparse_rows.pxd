# The bytes of a row of `SparseWeights`. A row with a byte for each label holds their codes. Any
# other holds entries: a code, and then a label in one to three bytes, the lowest first.

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy


cdef inline int entry_bytes(int label_count) noexcept nogil:
    return 2 + (label_count > 1 << 8) + (label_count > 1 << 16)


cdef inline void add_sparse_row(
    float* scores, int label_count, const uint8_t* row, int64_t size, float factor
) noexcept nogil:
    """Add a row's codes times `factor`. This may read two bytes past its end."""
    cdef int j, step = entry_bytes(label_count)
    cdef uint32_t entry = 0, mask = (<uint32_t>1 << 8 * (step - 1)) - 1, last = label_count - 1
    cdef const uint8_t* end = row + size - step
    if size == label_count:
        for j in range(label_count):
            scores[j] += factor * <int8_t>row[j]
        return
    while row <= end:
        memcpy(&entry, row, sizeof(entry))
        scores[min(entry >> 8 & mask, last)] += factor * <int8_t>entry
        row += step
