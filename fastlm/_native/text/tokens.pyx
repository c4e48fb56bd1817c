"""Cuts text into tokens and numbers their types.

Threads scan blocks of text into small tables of their own, which stay in cache.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.vector cimport vector

from operator import index

import numpy as np


cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char* ptr
    to_chars_result to_chars(char* first, char* last, int64_t value)


cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) ((void)0)
    #endif
    #ifndef __GNUC__
    #define __builtin_prefetch(address) ((void)0)
    #endif
    """
    void malloc_trim(size_t pad)
    void prefetch "__builtin_prefetch"(const void* address)


cpdef enum Role:  # of a character
    SEPARATOR
    LETTER
    MARK  # continues a token, but starts none
    ALONE  # a token by itself
    NEWLINE


cdef enum:
    SHARDS = 64  # of a census
    BATCH = 64  # tokens of a scan
    AHEAD = 12  # strings whose slots are being fetched


cdef struct Slot:
    uint64_t head  # the first 8 bytes, so that most look-ups never touch the text
    uint32_t length  # 0 in an empty slot
    int32_t id


cdef inline uint64_t first_bytes(const uint8_t* p, size_t n, const uint8_t* limit) noexcept nogil:
    cdef uint64_t head = 0
    if p + 8 <= limit:
        memcpy(&head, p, 8)
        return head & (~0ULL >> (64 - 8 * min(n, <size_t>8)))
    memcpy(&head, p, n)
    return head


cdef inline uint64_t hash_of(uint64_t head, const uint8_t* p, size_t n) noexcept nogil:
    cdef uint64_t word, mixed = head * 0x9E3779B97F4A7C15ULL
    cdef size_t at = 8
    while at < n:
        memcpy(&word, p + min(at, n - 8), 8)
        mixed = (mixed ^ (mixed >> 32) ^ word) * 0x9E3779B97F4A7C15ULL
        at += 8
    return (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9ULL


cdef struct Token:  # a non-empty string
    const uint8_t* start
    size_t size
    uint64_t head, hash


cdef inline Token token_at(const uint8_t* p, size_t n, const uint8_t* limit) noexcept nogil:
    """Bytes up to `limit` may be read."""
    cdef uint64_t head = first_bytes(p, n, limit)
    return Token(p, n, head, hash_of(head, p, n))


cdef inline bint same_tails(const uint8_t* a, const uint8_t* b, size_t n) noexcept nogil:
    """Compare what follows the first 8 bytes. With a fixed size, `memcmp` is one instruction."""
    return memcmp(a + n - 8, b + n - 8, 8) == 0 and (n <= 16 or memcmp(a, b, n) == 0)


@cython.final
cdef class Types:
    """Distinct byte strings with their counts, numbered in the order that they first appear."""

    cdef:
        vector[Slot] slots
        int shift  # leaves a hash's top bits as the slot
        vector[uint8_t] text
        vector[int64_t] offsets, counts
        readonly int64_t longest

    def __init__(self):
        self.slots.resize(16)
        self.shift = 60
        self.offsets.push_back(0)

    def __len__(self):
        return self.counts.size()

    @property
    def nbytes(self):
        return sizeof(Slot) * self.slots.size() + self.text.size() + 16 * self.counts.size()

    cdef inline Slot* find(self, Token token) noexcept nogil:
        """Return the slot that holds this string, or the empty one where it belongs."""
        cdef size_t at = token.hash >> self.shift, n = token.size
        cdef Slot* slot
        while True:
            slot = &self.slots[at]
            if slot.head == token.head and slot.length == n:
                if n <= 8 or same_tails(&self.text[self.offsets[slot.id]], token.start, n):
                    return slot
            elif slot.length == 0:
                return slot
            at = (at + 1) & (self.slots.size() - 1)

    cdef inline int32_t add(self, Token token, int64_t count) except -1 nogil:
        """Count a string and return its id."""
        cdef Slot* slot = self.find(token)
        cdef int32_t id = slot.id if slot.length else self.insert(slot, token)
        if count:
            self.counts[id] += count
        return id

    cdef int insert(self, Slot* slot, Token token) except -1 nogil:
        cdef int32_t id = self.counts.size()
        if id == INT32_MAX:
            raise OverflowError("more than 2^31 types")
        self.text.insert(self.text.end(), token.start, token.start + token.size)
        self.offsets.push_back(self.text.size())
        self.counts.push_back(0)
        self.longest = max(self.longest, <int64_t>token.size)
        slot[0] = Slot(token.head, token.size, id)
        if 2 * self.counts.size() > self.slots.size():
            self.grow(1)
        return id

    cdef int grow(self, int doublings) except -1 nogil:
        cdef vector[Slot] old
        cdef size_t id
        cdef Token token
        old.resize(self.slots.size() << doublings)
        old.swap(self.slots)
        self.shift -= doublings
        for id in range(self.counts.size()):
            token = self.token(id)
            self.find(token)[0] = Slot(token.head, token.size, id)
        return 0

    cdef inline void fetch(self, uint64_t hash) noexcept nogil:
        prefetch(&self.slots[hash >> self.shift])

    cdef inline Token token(self, size_t id) noexcept nogil:
        cdef size_t size = self.offsets[id + 1] - self.offsets[id]
        return token_at(&self.text[self.offsets[id]], size, self.text.data() + self.text.size())

    cdef int add_all(
        self, const uint8_t* text, const int64_t* cuts, const int64_t* counts, size_t n,
        int32_t* ids,
    ) except -1 nogil:
        """Add packed strings. A large table is out of cache, so their slots are fetched ahead."""
        cdef const uint8_t* limit = text + cuts[n]
        cdef size_t i, soon
        for i in range(n):
            soon = min(i + AHEAD, n - 1)
            self.fetch(token_at(text + cuts[soon], cuts[soon + 1] - cuts[soon], limit).hash)
            ids[i] = self.add(token_at(text + cuts[i], cuts[i + 1] - cuts[i], limit), 0)
        for i in range(n):
            self.counts[ids[i]] += counts[i]
        return 0

    def merge(self, const uint8_t[::1] text, const int64_t[::1] cuts, const int64_t[::1] counts):
        """Add packed strings, which may repeat, and return their ids."""
        ids = np.empty(counts.shape[0], np.int32)
        cdef int32_t[::1] out = ids
        if counts.shape[0]:
            self.add_all(&text[0], &cuts[0], &counts[0], counts.shape[0], &out[0])
        return ids

    def absorb(self, Block block):
        """Add a block's types. Return its tokens as ids of this table, and its sentence ends."""
        cdef Types other = block.types
        cdef vector[int32_t] renumbered
        cdef size_t i
        ids = np.empty(block.ids.size(), np.int32)
        cdef int32_t[::1] out = ids
        with nogil:
            renumbered.resize(other.counts.size())
            self.add_all(
                other.text.data(), other.offsets.data(), other.counts.data(), renumbered.size(),
                renumbered.data(),
            )
            for i in range(block.ids.size()):
                out[i] = renumbered[block.ids[i]]
        return ids, block.sentence_ends()

    def arrays(self):
        """Return copies of the text of all types, the offsets that cut it, and the counts."""
        return (
            copied(self.text.data(), self.text.size()),
            copied(self.offsets.data(), 8 * self.offsets.size()).view(np.int64),
            copied(self.counts.data(), 8 * self.counts.size()).view(np.int64),
        )


cdef copied(const void* data, size_t size):
    array = np.empty(size, np.uint8)
    cdef uint8_t[::1] view = array
    if size:
        memcpy(&view[0], data, size)
    return array


cdef inline int role_at(const uint8_t* p, const uint8_t* roles, int* width) noexcept nogil:
    """Decode one character of valid UTF-8."""
    if p[0] < 0x80:
        width[0] = 1
        return roles[p[0]]
    width[0] = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0)
    cdef uint32_t code = p[0] & (0x7F >> width[0])
    cdef int i
    for i in range(1, width[0]):
        code = code << 6 | (p[i] & 0x3F)
    return roles[code]


cdef inline const uint8_t* past_printable(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Skip ASCII above the space, 8 bytes at a time: a loop over bytes mispredicts at each end."""
    cdef uint64_t word, stops
    while p + 8 <= end:
        memcpy(&word, p, 8)
        stops = (word | (word - 0x2121212121212121ULL)) & 0x8080808080808080ULL
        if stops:  # the product's top byte is the place of the first
            return p + (((stops & (~stops + 1)) >> 7) * 0x0001020304050607ULL >> 56)
        p += 8
    return p


@cython.final
cdef class Block:
    """Consecutive tokens of a corpus, numbered by a table of their own."""

    cdef:
        readonly Types types
        vector[int32_t] ids
        vector[int64_t] ends  # of sentences; the last one may go on in the next block
        readonly bint has_strings, has_integers

    def __init__(self):
        self.types = Types()

    def __len__(self):
        return self.ids.size() + self.ends.size()

    @property
    def token_count(self):
        return self.ids.size()

    def sentence_ends(self):
        return copied(self.ends.data(), 8 * self.ends.size()).view(np.int64)

    def add_text(self, const uint8_t[::1] text, const uint8_t[::1] roles):
        """Add valid UTF-8. `roles` holds the `Role` of every code point."""
        if text.shape[0]:
            with nogil:
                self.ids.reserve(text.shape[0] // 4)
                if text.shape[0] >= 1 << 19 and self.types.slots.size() == 16:
                    self.types.grow(12)  # to where prose would take it step by step
                self.scan(&text[0], &text[0] + text.shape[0], &roles[0])
            self.has_strings |= not self.ids.empty()

    cdef int scan(self, const uint8_t* p, const uint8_t* end, const uint8_t* roles) except -1 nogil:
        """Cut a batch of tokens and fetch their slots, and only then look them up."""
        cdef Token batch[BATCH]
        cdef const uint8_t* start
        cdef int role, width, code, i, n
        cdef bint joins_printable = True
        for code in range(0x21, 0x80):
            joins_printable &= roles[code] == LETTER
        while p < end:
            n = 0
            while p < end and n < BATCH:
                start = p
                role = role_at(p, roles, &width)
                p += width
                if role == LETTER:
                    if joins_printable and width == 1:
                        p = past_printable(p, end)
                    while p < end and LETTER <= role_at(p, roles, &width) <= MARK:
                        p += width
                elif role != ALONE:
                    if role == NEWLINE:
                        self.ends.push_back(self.ids.size() + n)
                    continue
                batch[n] = token_at(start, p - start, end)
                self.types.fetch(batch[n].hash)
                n += 1
            for i in range(n):
                self.ids.push_back(self.types.add(batch[i], 1))
        return 0

    def add_sentence(self, tokens):
        """Add strings or integers. An empty string is no token."""
        cdef const uint8_t* p
        cdef Py_ssize_t size
        for token in tokens:
            if isinstance(token, str):
                self.has_strings = True
            else:
                token = str(index(token))
                self.has_integers = True
            p = <const uint8_t*>PyUnicode_AsUTF8AndSize(token, &size)
            if size:
                self.ids.push_back(self.types.add(token_at(p, size, p + size), 1))
        self.ends.push_back(self.ids.size())

    def add_integers(self, const int64_t[:, ::1] sentences):
        """Add a sentence for each row. Integers are stored as their decimal digits."""
        cdef char digits[24]
        cdef const uint8_t* p = <const uint8_t*>digits
        cdef Py_ssize_t i, j, size
        with nogil:
            for i in range(sentences.shape[0]):
                for j in range(sentences.shape[1]):
                    size = to_chars(digits, digits + 24, sentences[i, j]).ptr - digits
                    self.ids.push_back(self.types.add(token_at(p, size, p + 24), 1))
                self.ends.push_back(self.ids.size())
        self.has_integers = True


include "census.pxi"


def find_all(
    const uint8_t[::1] text,
    const int64_t[::1] offsets,
    const uint8_t[::1] among_text,
    const int64_t[::1] among_offsets,
):
    """Return the place of each packed string among distinct others, or -1. None may be empty."""
    cdef Types table = Types()
    cdef const uint8_t* p
    cdef Slot* slot
    cdef Py_ssize_t i, n
    places = np.empty(offsets.shape[0] - 1, np.int32)
    cdef int32_t[::1] out = places
    with nogil:
        for i in range(among_offsets.shape[0] - 1):
            p, n = &among_text[among_offsets[i]], among_offsets[i + 1] - among_offsets[i]
            table.add(token_at(p, n, &among_text[0] + among_text.shape[0]), 0)
        for i in range(out.shape[0]):
            p, n = &text[offsets[i]], offsets[i + 1] - offsets[i]
            slot = table.find(token_at(p, n, &text[0] + text.shape[0]))
            out[i] = slot.id if slot.length else -1
    return places


def renumber(int32_t[::1] ids, const int32_t[::1] new_ids):
    """Replace each id by `new_ids[id]`, in place."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            ids[i] = new_ids[ids[i]]


def release_memory():
    """Hand freed memory back to the system: glibc would keep each thread's share for itself."""
    malloc_trim(0)
