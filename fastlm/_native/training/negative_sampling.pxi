# Negative sampling (Mikolov et al., 2013): a stream of sets of negative samples, drawn from the
# noise distribution by Walker's alias method.
#
# The few sets of a pool are used in rotation several times, so that their rows stay in this core's
# cache. Meanwhile the rows of the next pool are prefetched.

cdef enum:
    FILTER_SIZE = 2048  # a power of two: a word's hash is its low bits


cdef struct AliasEntry:  # for a group of consecutive words that are equally likely
    uint32_t keep_probability  # that a draw of this slot stays with its group
    uint32_t alias  # the group that it goes to otherwise
    uint32_t first, size


cdef inline uint8_t rotate_left(uint8_t bit) noexcept nogil:
    return bit << 1 | bit >> 7


@cython.final
cdef class NegativeSampler(CacheLinePadded):
    cdef:
        const uint32_t[:, ::1] table
        vector[int32_t] buffer
        int32_t* pool
        int32_t* next_pool
        int size, pool_size  # of a set and of the pool, in words
        int uses, cursor, uses_left
        float weight
        uint64_t key, draws
        # A Bloom filter with one hash for each set of the pool, as one bit of these bytes. Every
        # eighth set has the same bit.
        uint8_t filter[FILTER_SIZE]
        uint8_t repeating  # the bits of the sets in which two words have the same hash
        uint8_t set_bit  # that of the set taken last

    def __init__(self, sampling):
        self.table, self.size, pool_sets, self.uses, self.weight = sampling
        self.pool_size = self.size * pool_sets
        self.buffer.resize(2 * self.pool_size)
        self.pool = &self.buffer[0]
        self.next_pool = &self.buffer[self.pool_size]

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.key = key
        self.draws = 0
        self.advance()
        self.advance()

    cdef void advance(self) noexcept nogil:
        """Go on to the next pool, and draw the one after it."""
        cdef const AliasEntry* table = <const AliasEntry*>&self.table[0, 0]
        cdef const AliasEntry* group
        cdef int32_t* drawn = self.pool
        cdef uint32_t slot, stays, slots = self.table.shape[0]
        cdef uint64_t bits, key = self.key, draws = self.draws
        cdef int i
        for i in range(self.pool_size):
            self.filter[drawn[i] & (FILTER_SIZE - 1)] = 0
            bits = random_bits(key, draws + i)
            slot = below(bits, slots)
            # A mask of all ones or zeros, since a branch would mispredict.
            stays = -<uint32_t>bernoulli(bits, table[slot].keep_probability)
            group = &table[(slot & stays) | (table[slot].alias & ~stays)]
            # Fibonacci hashing gives a second draw from the bits.
            drawn[i] = group.first + below(bits * GOLDEN_GAMMA, group.size)
        self.pool = self.next_pool
        self.next_pool = drawn
        self.draws = draws + self.pool_size
        self.cursor = 0
        self.uses_left = self.uses
        self.fill_filter()

    cdef inline void fill_filter(self) noexcept nogil:
        cdef const int32_t* word = self.pool
        cdef const int32_t* end = word + self.pool_size
        cdef uint8_t bit = 1, repeating = 0
        cdef int j, size = self.size
        while word < end:
            for j in range(size):
                repeating |= self.filter[word[j] & (FILTER_SIZE - 1)] & bit
                self.filter[word[j] & (FILTER_SIZE - 1)] |= bit
            word += size
            bit = rotate_left(bit)
        self.repeating = repeating

    cdef inline const int32_t* take(self) noexcept nogil:
        """Return the next set, of `size` words."""
        if self.cursor == self.pool_size:
            self.cursor = 0
            self.uses_left -= 1
            if not self.uses_left:
                self.advance()
        self.set_bit = rotate_left(self.set_bit) if self.cursor else 1
        self.cursor += self.size
        return self.pool + self.cursor - self.size

    cdef inline bint may_contain(self, int32_t word) noexcept nogil:
        """Say if the set taken last may have a word. False positives are rare."""
        return self.filter[word & (FILTER_SIZE - 1)] & self.set_bit

    cdef inline bint may_repeat(self) noexcept nogil:
        return self.repeating & self.set_bit

    cdef inline void prefetch(self, Step step, HogwildRows rows) noexcept nogil:
        """Prefetch a few rows of the next pool, so that all have come when this one is used up."""
        cdef int j = self.uses_left - 1
        while j < self.size:
            step.queue_prefetch(rows.row(self.next_pool[self.cursor - self.size + j]))
            j += self.uses
