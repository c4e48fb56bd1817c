# Counts the ids of each text by sorting them, so that nothing is as large as the vocabulary.

cdef enum:
    MIN_RADIX_SORT = 40  # ids
    DIGIT_BITS = 8
    DIGIT_VALUES = 1 << DIGIT_BITS


cdef int32_t* sort_ids(int32_t* ids, int32_t* spare, size_t size) noexcept nogil:
    """Sort by LSD radix sort, and return whichever of the two buffers has the result."""
    cdef size_t starts[DIGIT_VALUES]
    cdef size_t i, total, count
    cdef int32_t high_bits = 0
    cdef int shift = 0
    cdef uint8_t digit
    if size < MIN_RADIX_SORT:
        sort(ids, ids + size)
        return ids
    for i in range(size):
        high_bits |= ids[i]
    while high_bits:
        memset(starts, 0, sizeof(starts))
        for i in range(size):
            starts[<uint8_t>(ids[i] >> shift)] += 1
        total = 0
        for i in range(min(<size_t>high_bits + 1, <size_t>DIGIT_VALUES)):
            count = starts[i]
            starts[i] = total
            total += count
        for i in range(size):
            digit = <uint8_t>(ids[i] >> shift)
            spare[starts[digit]] = ids[i]
            starts[digit] += 1
        ids, spare = spare, ids
        shift += DIGIT_BITS
        high_bits >>= DIGIT_BITS
    return ids


cdef int add_bag(int32_t* known, int32_t* spare, size_t size, Bags* bags) except -1 nogil:
    """Append the run lengths of the sorted ids, with no branch on where a run ends."""
    cdef const int32_t* ids = sort_ids(known, spare, size)
    cdef size_t i, first = bags.ids.size(), distinct = size > 0, run = 0, run_start = 0
    cdef bint is_new
    for i in range(1, size):
        distinct += ids[i] != ids[i - 1]
    bags.ids.resize(first + distinct)
    bags.counts.resize(first + distinct)
    for i in range(size):
        is_new = ids[i] != ids[run_start]
        run += is_new
        run_start = i if is_new else run_start
        bags.ids[first + run] = ids[i]
        bags.counts[first + run] = i + 1 - run_start
    bags.ends.push_back(bags.ids.size())
    return 0


cdef int count_ids(const Tokens* tokens, Bags* bags) except -1 nogil:
    """Append the bag of each text."""
    cdef vector[int32_t] buffers
    cdef size_t text, i, size, start = 0, stop
    for text in range(tokens.ends.size()):
        stop = tokens.ends[text]
        if buffers.size() < 2 * (stop - start):
            buffers.resize(2 * (stop - start))
        size = 0
        for i in range(start, stop):
            buffers[size] = tokens.ids[i]
            size += tokens.ids[i] >= 0
        add_bag(buffers.data(), buffers.data() + size, size, bags)
        start = stop
    return 0
