# A stream of sets of negative samples. A few sets take turns for a while, so that their rows stay
# in this core's cache. Meanwhile the rows of the next pool are fetched.

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native.simd.draws cimport below, random_bits


cdef enum:
    SIEVE = 2048  # places; a word has that of its lowest bits


cdef struct Group:  # of consecutive words that are equally likely
    uint32_t keep  # the chance that a draw of this slot stays with it, out of 2^31
    uint32_t alias  # the group that it goes to otherwise
    uint32_t first, size


cdef inline uint8_t next_bit(uint8_t bit) noexcept nogil:
    return bit << 1 | bit >> 7


@cython.final
cdef class Negatives(Apart):
    cdef:
        const uint32_t[:, ::1] table
        vector[int32_t] drawn
        int32_t* pool
        int32_t* coming
        int size, pool_size, uses  # the sizes of a set and of the pool, in words
        int cursor, uses_left
        uint64_t key, passed
        # Each set of the pool has a bit, which every eighth shares. `turn` is the taken set's.
        uint8_t sieve[SIEVE]  # the sets with a word in this place
        uint8_t crowded, turn  # the sets with two words in one place

    def __init__(self, sampling):
        self.table, self.size, self.uses = sampling.table, sampling.size, sampling.uses
        self.pool_size = self.size * sampling.pool
        self.drawn.resize(2 * self.pool_size)
        self.pool, self.coming = &self.drawn[0], &self.drawn[self.pool_size]

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.key, self.passed = key, 0
        self.draw()
        self.draw()

    cdef void draw(self) noexcept nogil:
        """Go on to the coming pool, and draw the one after it."""
        cdef const Group* table = <const Group*>&self.table[0, 0]
        cdef const Group* group
        cdef int32_t* drawn = self.pool
        cdef uint32_t slot, stays, slots = self.table.shape[0]
        cdef uint64_t bits, key = self.key, passed = self.passed
        cdef int i
        for i in range(self.pool_size):
            self.sieve[drawn[i] & (SIEVE - 1)] = 0
            bits = random_bits(key, passed + i)
            slot = below(bits, slots)
            stays = -<uint32_t>((bits & 0x7FFFFFFF) < table[slot].keep)  # a branch would mispredict
            group = &table[(slot & stays) | (table[slot].alias & ~stays)]
            drawn[i] = group.first + below(bits * 0x9E3779B97F4A7C15ULL, group.size)
        self.pool, self.coming = self.coming, drawn
        self.passed, self.cursor, self.uses_left = passed + self.pool_size, 0, self.uses
        self.sift()

    cdef inline void sift(self) noexcept nogil:
        cdef const int32_t* word = self.pool
        cdef const int32_t* end = word + self.pool_size
        cdef uint8_t bit = 1, crowded = 0
        cdef int j, size = self.size
        while word < end:
            for j in range(size):
                crowded |= self.sieve[word[j] & (SIEVE - 1)] & bit
                self.sieve[word[j] & (SIEVE - 1)] |= bit
            word, bit = word + size, next_bit(bit)
        self.crowded = crowded

    cdef inline const int32_t* take(self) noexcept nogil:
        if self.cursor == self.pool_size:
            self.cursor, self.uses_left = 0, self.uses_left - 1
            if not self.uses_left:
                self.draw()
        self.turn = next_bit(self.turn) if self.cursor else 1
        self.cursor += self.size
        return self.pool + self.cursor - self.size

    cdef inline bint may_hold(self, int32_t word) noexcept nogil:
        """Say if the taken set may have a word. It is seldom wrong, and never when it says no."""
        return self.sieve[word & (SIEVE - 1)] & self.turn

    cdef inline bint may_repeat(self) noexcept nogil:
        return self.crowded & self.turn

    cdef inline void prefetch(self, Step step, HogwildRows rows) noexcept nogil:
        """Fetch this turn's share of the coming pool."""
        cdef int j = self.uses_left - 1
        while j < self.size:
            step.expect(rows.row(self.coming[self.cursor - self.size + j]))
            j += self.uses


def draw_negatives(sampling, Py_ssize_t count, uint64_t key):
    """Return the first word of each of the first `count` sets that `key` gives."""
    cdef Negatives negatives = Negatives(sampling)
    negatives.restart(key)
    return [negatives.take()[0] for _ in range(count)]
