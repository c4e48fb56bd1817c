# fastText's hashes. Its files hold no n-grams, only the rows that these choose.

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp
from libcpp.vector cimport vector


cdef inline uint32_t hash_start() noexcept nogil:
    return 2166136261U


cdef inline uint32_t hash_step(uint32_t hashed, uint8_t byte) noexcept nogil:
    """FNV-1a, except that fastText extends the sign of the byte."""
    return (hashed ^ <uint32_t><int8_t>byte) * 16777619U


cdef inline uint8_t bracketed(const uint8_t* word, size_t size, size_t at) noexcept nogil:
    """Return a byte of <word>."""
    return ord("<") if at == 0 else ord(">") if at > size else word[at - 1]


cdef inline bint continues(const uint8_t* word, size_t size, size_t at) noexcept nogil:
    return (bracketed(word, size, at) & 0xC0) == 0x80


cdef inline int add_ngram_hashes(
    const uint8_t* word, size_t size, int min_n, int max_n, vector[uint32_t]* hashes
) except -1 nogil:
    """Append the hash of each character n-gram of <word>, by start and then by length."""
    return add_ngram_hashes_between(word, size, 0, size + 2, min_n, max_n, hashes)


cdef inline int add_ngram_hashes_between(
    const uint8_t* word, size_t size, size_t first, size_t last, int min_n, int max_n,
    vector[uint32_t]* hashes,
) except -1 nogil:
    """Append only those that start from byte `first` of <word> and before `last`."""
    cdef size_t start, at, end = size + 2
    cdef uint32_t hashed
    cdef int n
    if size == 4 and memcmp(word, b"</s>", 4) == 0:  # the end of a line has no spelling
        return 0
    for start in range(first, min(last, end)):
        if continues(word, size, start):
            continue
        hashed, at, n = hash_start(), start, 0
        while at < end and n < max_n:
            hashed, at, n = hash_step(hashed, bracketed(word, size, at)), at + 1, n + 1
            while continues(word, size, at):
                hashed, at = hash_step(hashed, word[at - 1]), at + 1
            if n >= min_n and (n > 1 or (start > 0 and at < end)):  # a bracket alone is none
                hashes.push_back(hashed)
    return 0


cdef enum:
    SHORT_NGRAM = 4  # characters


cdef inline size_t hash_short_ngrams(
    const uint8_t* word, size_t size, int min_n, int max_n, uint32_t* out
) noexcept nogil:
    """Hash the n-grams that end at each character side by side."""
    cdef uint32_t ending[SHORT_NGRAM]
    cdef size_t at = 0, count = 0
    cdef int n, shortest = max(min_n, 1), longest = 1
    for n in range(SHORT_NGRAM):
        ending[n] = hash_step(hash_start(), ord("<"))
    while at < size:
        start_character(ending, word[at])
        at += 1
        while at < size and (word[at] & 0xC0) == 0x80:
            for n in range(SHORT_NGRAM):
                ending[n] = hash_step(ending[n], word[at])
            at += 1
        longest = min(longest + 1, max_n)
        count += copy_lengths(ending, shortest, longest, out + count)
    start_character(ending, ord(">"))  # which alone is no n-gram
    return count + copy_lengths(ending, max(min_n, 2), min(longest + 1, max_n), out + count)


cdef inline void start_character(uint32_t* ending, uint8_t byte) noexcept nogil:
    cdef int n
    for n in range(SHORT_NGRAM - 1, 0, -1):
        ending[n] = hash_step(ending[n - 1], byte)
    ending[0] = hash_step(hash_start(), byte)


cdef inline size_t copy_lengths(
    const uint32_t* ending, int shortest, int longest, uint32_t* out
) noexcept nogil:
    """Return how many to keep. Shorter n-grams are overwritten, and longer ones lie beyond."""
    cdef int n
    for n in range(SHORT_NGRAM):  # a fixed count, which keeps `ending` in registers
        out[max(0, n + 1 - shortest)] = ending[n]
    return max(0, longest + 1 - shortest)
