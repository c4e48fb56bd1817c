# Random bits as a pure function of a key and an index, so that no thread carries a generator's
# state and any piece of a job can be done again alone.

from libc.stdint cimport uint32_t, uint64_t


cdef extern from *:
    # 2^64 over the golden ratio: the increment of SplitMix64, and the factor of Fibonacci hashing.
    const uint64_t GOLDEN_GAMMA "0x9E3779B97F4A7C15ULL"


cdef inline uint64_t random_bits(uint64_t key, uint64_t index) noexcept nogil:
    """SplitMix64."""
    cdef uint64_t z = key + index * GOLDEN_GAMMA
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t key_from(uint64_t key, uint64_t origin) noexcept nogil:
    """Return the key whose bits from the index `origin` on are those that `key` has from 0."""
    return key - origin * GOLDEN_GAMMA


cdef inline uint32_t below(uint64_t bits, uint32_t limit) noexcept nogil:
    """Map the upper half of `bits` evenly onto 0 .. limit - 1."""
    return <uint32_t>(((bits >> 32) * limit) >> 32)
