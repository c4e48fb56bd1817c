# A stream of negative samples, drawn in batches so that their rows can be prefetched.

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native.simd.draws cimport below, random_bits


cdef enum:
    SETS_AHEAD = 2


cdef struct Group:  # of consecutive words that are equally likely
    uint32_t keep  # the chance that a draw of this slot stays with it, out of 2^31
    uint32_t alias  # the group that it goes to otherwise
    uint32_t first, size


@cython.final
cdef class Negatives:
    cdef:
        const uint32_t[:, ::1] table
        vector[int32_t] drawn
        int size  # of a set
        int cursor, batch
        uint64_t key, passed

    def __init__(self, const uint32_t[:, ::1] table, int size):
        self.table, self.size = table, size
        self.batch = size * max(8, 4096 // size)
        self.drawn.resize(self.batch + SETS_AHEAD * size)

    cdef void restart(self, uint64_t key) noexcept nogil:
        self.key, self.passed = key, 0
        self.draw()

    cdef void draw(self) noexcept nogil:
        cdef const Group* table = <const Group*>&self.table[0, 0]
        cdef const Group* group
        cdef int32_t* drawn = self.drawn.data()
        cdef uint32_t slot, stays, slots = self.table.shape[0]
        cdef uint64_t bits, key = self.key, passed = self.passed
        cdef size_t i
        for i in range(self.drawn.size()):
            bits = random_bits(key, passed + i)
            slot = below(bits, slots)
            stays = -<uint32_t>((bits & 0x7FFFFFFF) < table[slot].keep)  # a branch would mispredict
            group = &table[(slot & stays) | (table[slot].alias & ~stays)]
            drawn[i] = group.first + below(bits * 0x9E3779B97F4A7C15ULL, group.size)
        self.cursor = 0

    cdef inline const int32_t* take(self) noexcept nogil:
        if self.cursor == self.batch:
            self.passed += self.batch
            self.draw()
        self.cursor += self.size
        return &self.drawn[self.cursor - self.size]

    cdef inline const int32_t* coming(self) noexcept nogil:
        """Return the set that is SETS_AHEAD after the one last taken."""
        return &self.drawn[self.cursor + (SETS_AHEAD - 1) * self.size]


def draw_negatives(const uint32_t[:, ::1] table, Py_ssize_t count, uint64_t key):
    """Return the first `count` negatives of the stream that `key` starts."""
    cdef Negatives negatives = Negatives(table, 1)
    negatives.restart(key)
    return [negatives.take()[0] for _ in range(count)]
