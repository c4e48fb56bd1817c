# A hash table of strings, with open addressing and linear probing. Tables that outgrow the cache
# hide its misses by software prefetching.

from libcpp.algorithm cimport fill

from fastlm._native.simd.draws cimport GOLDEN_GAMMA
from fastlm._native.simd.prefetch_l1 cimport prefetch_l1


cdef enum:
    PREFETCH_AHEAD = 12  # in strings
    LOOKUP_BATCH = 256  # strings whose slots are prefetched together


cdef struct Slot:
    uint64_t prefix  # the first 8 bytes, so that most look-ups never touch the text
    uint32_t length  # 0 in an empty slot
    int32_t id


cdef inline uint64_t first_bytes(const uint8_t* p, size_t n, const uint8_t* limit) noexcept nogil:
    """Return up to 8 bytes as one integer, padded with zeros."""
    cdef uint64_t prefix = 0
    if p + 8 <= limit:
        memcpy(&prefix, p, 8)
        # For an empty string the shift would be 64, which is undefined.
        return prefix & (~0ULL >> ((64 - 8 * min(n, <size_t>8)) & 63))
    memcpy(&prefix, p, n)
    return prefix


cdef inline uint64_t hash_of(uint64_t prefix, const uint8_t* p, size_t n) noexcept nogil:
    """A multiply and xor-shift hash, 8 bytes at a time. The last two steps may overlap."""
    cdef uint64_t word, mixed = prefix * GOLDEN_GAMMA
    cdef size_t position = 8
    while position < n:
        memcpy(&word, p + min(position, n - 8), 8)
        mixed = (mixed ^ (mixed >> 32) ^ word) * GOLDEN_GAMMA
        position += 8
    return (mixed ^ (mixed >> 32)) * 0xBF58476D1CE4E5B9ULL


cdef struct Token:  # if it is empty, no table finds it
    const uint8_t* start
    size_t size
    uint64_t prefix, hash


cdef inline Token token_at(const uint8_t* p, size_t n, const uint8_t* limit) noexcept nogil:
    """Hash the n bytes at `p`. Bytes up to `limit` may be read."""
    cdef uint64_t prefix = first_bytes(p, n, limit)
    return Token(p, n, prefix, hash_of(prefix, p, n))


cdef inline Token packed_token(
    const uint8_t* text, const int64_t* offsets, size_t i, size_t n
) noexcept nogil:
    """Return string i of n packed strings."""
    return token_at(text + offsets[i], offsets[i + 1] - offsets[i], text + offsets[n])


cdef inline bint same_tails(const uint8_t* a, const uint8_t* b, size_t n) noexcept nogil:
    """Compare what follows the first 8 bytes. With a fixed size, `memcmp` is one instruction."""
    return memcmp(a + n - 8, b + n - 8, 8) == 0 and (n <= 16 or memcmp(a, b, n) == 0)


@cython.final
cdef class StringTable:
    """Distinct byte strings with their counts, numbered in the order that they first appear."""

    cdef:
        vector[Slot] slots
        int shift  # the top bits of a hash choose its slot
        vector[uint8_t] text
        vector[int64_t] offsets, counts
        readonly int64_t longest

    def __init__(self, size_t capacity=8):
        """The table does not have to grow for the first `capacity` strings."""
        self.shift = 60
        while (1ULL << (63 - self.shift)) < capacity:
            self.shift -= 1
        self.slots.resize(1ULL << (64 - self.shift))
        self.offsets.push_back(0)

    @staticmethod
    def of(text, offsets):
        table = StringTable(len(offsets) - 1)
        table.merge(text, offsets, np.zeros(len(offsets) - 1, np.int64))
        return table

    def __len__(self):
        return self.counts.size()

    cdef inline Slot* find(self, Token token) noexcept nogil:
        """Return the slot that holds this string, or the empty one where it belongs."""
        cdef size_t position = token.hash >> self.shift, n = token.size
        cdef Slot* slot
        while True:
            slot = &self.slots[position]
            if slot.prefix == token.prefix and slot.length == n:
                if n <= 8 or same_tails(&self.text[self.offsets[slot.id]], token.start, n):
                    return slot
            elif slot.length == 0:
                return slot
            position = (position + 1) & (self.slots.size() - 1)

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
            raise OverflowError("more than 2^31 distinct strings")
        self.text.insert(self.text.end(), token.start, token.start + token.size)
        self.offsets.push_back(self.text.size())
        self.counts.push_back(0)
        self.longest = max(self.longest, <int64_t>token.size)
        slot[0] = Slot(token.prefix, token.size, id)
        if 2 * self.counts.size() > self.slots.size():
            self.grow(1)
        return id

    cdef int grow(self, int doublings) except -1 nogil:
        cdef vector[Slot] old
        cdef size_t id, n = self.counts.size()
        cdef Token token
        old.resize(self.slots.size() << doublings)
        old.swap(self.slots)
        self.shift -= doublings
        for id in range(n):
            self.prefetch_slot(self.token(min(id + PREFETCH_AHEAD, n - 1)).hash)
            token = self.token(id)
            self.find(token)[0] = Slot(token.prefix, token.size, id)
        return 0

    cdef int clear(self) except -1 nogil:
        fill(self.slots.begin(), self.slots.end(), Slot(0, 0, 0))
        self.text.clear()
        self.offsets.resize(1)
        self.counts.clear()
        return 0

    cdef inline void prefetch_slot(self, uint64_t hash) noexcept nogil:
        prefetch_l1(&self.slots[hash >> self.shift])

    cdef inline Token token(self, size_t id) noexcept nogil:
        cdef size_t size = self.offsets[id + 1] - self.offsets[id]
        cdef const uint8_t* text = self.text.data()
        return token_at(text + self.offsets[id], size, text + self.text.size())

    cdef int add_all(
        self, const uint8_t* text, const int64_t* offsets, const int64_t* counts, size_t n,
        int32_t* ids,
    ) except -1 nogil:
        """Add packed strings. A large table is out of cache, so their slots are prefetched."""
        cdef size_t i
        for i in range(n):
            self.prefetch_slot(packed_token(text, offsets, min(i + PREFETCH_AHEAD, n - 1), n).hash)
            ids[i] = self.add(packed_token(text, offsets, i, n), 0)
        for i in range(n):
            self.counts[ids[i]] += counts[i]
        return 0

    def merge(self, const uint8_t[::1] text, const int64_t[::1] offsets, const int64_t[::1] counts):
        """Add packed strings, which may repeat, and return their ids.

        An empty string equals no other, so each gets an id of its own.
        """
        ids = np.empty(counts.shape[0], np.int32)
        cdef int32_t[::1] out = ids
        cdef const uint8_t* start = &text[0] if text.shape[0] else <const uint8_t*>b""
        if counts.shape[0]:
            with nogil:
                self.add_all(start, &offsets[0], &counts[0], counts.shape[0], &out[0])
        return ids

    cpdef int32_t id_of(self, word) except -2:
        """Return the id of one string, or -1."""
        cdef const uint8_t* start
        cdef Py_ssize_t size
        try:
            start = <const uint8_t*>PyUnicode_AsUTF8AndSize(word, &size)
        except UnicodeEncodeError:
            return -1
        if not size:
            return -1
        cdef const Slot* slot = self.find(token_at(start, size, start + size))
        return slot.id if slot.length else -1

    def find_all(self, text, offsets):
        """Return the id of each packed string, or -1."""
        return self.find_spans(text, offsets[:len(offsets) - 1], offsets[1:])

    def find_spans(self, const uint8_t[::1] text, const int64_t[:] starts, const int64_t[:] stops):
        """Return the id of each `text[start:stop]`, or -1. Threads may search at the same time."""
        ids = np.empty(starts.shape[0], np.int32)
        cdef int32_t[::1] out = ids
        cdef Token[LOOKUP_BATCH] tokens
        cdef Py_ssize_t i, first = 0, size
        cdef Slot* slot
        cdef const uint8_t* start = &text[0] if text.shape[0] else <const uint8_t*>b""
        with nogil:
            while first < out.shape[0]:
                size = min(<Py_ssize_t>LOOKUP_BATCH, out.shape[0] - first)
                for i in range(size):
                    tokens[i] = token_at(
                        start + starts[first + i], stops[first + i] - starts[first + i],
                        start + text.shape[0],
                    )
                    self.prefetch_slot(tokens[i].hash)
                for i in range(size):
                    slot = self.find(tokens[i])
                    out[first + i] = slot.id if slot.length else -1
                first += size
        return ids

    def arrays(self):
        """Return copies of the text of all strings, their offsets, and the counts."""
        return (
            copy_to_array(self.text.data(), self.text.size()),
            copy_to_array(self.offsets.data(), 8 * self.offsets.size()).view(np.int64),
            copy_to_array(self.counts.data(), 8 * self.counts.size()).view(np.int64),
        )


cdef copy_to_array(const void* data, size_t size):
    array = np.empty(size, np.uint8)
    cdef uint8_t[::1] view = array
    if size:
        memcpy(&view[0], data, size)
    return array
