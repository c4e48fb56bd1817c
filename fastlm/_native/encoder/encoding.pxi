# A text's vector: the sum of its words' rows, weighted by TF-IDF, at unit length.


cdef enum:
    MIN_BAG_SLOTS = 16
    SLOTS_PER_BAG_ENTRY = 4  # at least, so that probes are short


cdef int append_tfidf_bag(
    vector[BagEntry]& entries, vector[int32_t]& table, const int32_t* ids, int64_t count,
    const float* idf, int64_t words,
) except -1 nogil:
    """Append an entry for each distinct id that is not negative. `table` is scratch space."""
    cdef size_t first = entries.size(), slot, slots = MIN_BAG_SLOTS
    cdef int64_t i, distinct = 0, most = min(count, words)
    while slots < <size_t>(SLOTS_PER_BAG_ENTRY * most):
        slots *= 2
    table.clear()
    table.resize(slots, -1)  # a hash table of indices in `bag`, with linear probing
    entries.resize(first + most)
    cdef BagEntry* bag = entries.data() + first
    for i in range(count):
        if ids[i] < 0:
            continue
        slot = (ids[i] * GOLDEN_GAMMA >> 32) & (slots - 1)
        while table[slot] >= 0 and bag[table[slot]].row != ids[i]:
            slot = (slot + 1) & (slots - 1)
        if table[slot] < 0:
            table[slot] = distinct
            bag[distinct] = BagEntry(ids[i], 0)
            distinct += 1
        bag[table[slot]].weight += 1
    for i in range(distinct):
        if bag[i].weight > 1:
            bag[i].weight = 1 + logf(bag[i].weight)
        bag[i].weight *= idf[bag[i].row]
    entries.resize(first + distinct)
    return 0


cdef inline float normalize_padded(float* values, int length) noexcept nogil:
    """Scale to unit length, and return the factor. Zeros stay zeros, with a factor of 0."""
    cdef float square = simd.dot(values, values, length)
    cdef float factor = 1 / sqrt(square) if square != 0 else 0
    bag_ops.scale(values, length, factor)
    return factor


@cython.final
cdef class BagEncoder:
    """Encodes texts by rows that need no padding. It never changes, so threads share it."""

    cdef:
        const float[:, :] rows
        const float[::1] idf

    def __init__(self, rows, idf):
        self.rows = rows
        self.idf = idf

    def encode(self, const int32_t[::1] ids, const int64_t[::1] offsets, float[:, ::1] out):
        """Set row i of `out` to the vector of `ids[offsets[i]:offsets[i + 1]]`."""
        cdef const int32_t* tokens = &ids[0] if ids.shape[0] else NULL
        cdef int size = self.rows.shape[1]
        cdef int length = (size + simd.LANES - 1) // simd.LANES * simd.LANES
        cdef vector[float] total = vector[float](length)
        cdef vector[BagEntry] bag
        cdef vector[int32_t] table
        cdef int64_t i
        with nogil:
            for i in range(out.shape[0]):
                bag.clear()
                append_tfidf_bag(
                    bag, table, tokens + offsets[i], offsets[i + 1] - offsets[i], &self.idf[0],
                    self.idf.shape[0],
                )
                bag_ops.sum_bag(
                    total.data(), &self.rows[0, 0], self.rows.strides[0], size, bag.data(),
                    bag.size(), bag.size(),
                )
                normalize_padded(total.data(), length)
                memcpy(&out[i, 0], total.data(), size * sizeof(float))
