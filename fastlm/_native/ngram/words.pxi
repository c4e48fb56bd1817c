# A table of words that is only read, once it is made.

from libc.stdint cimport uint32_t
from libc.string cimport memcmp


cdef struct Slot:
    uint64_t head  # the first 8 bytes, which are all of most words
    uint32_t size  # 0 in an empty slot
    int32_t id


cdef inline uint64_t head_of(const uint8_t* word, size_t size, const uint8_t* limit) noexcept nogil:
    cdef uint64_t head = 0
    if word + 8 > limit:
        memcpy(&head, word, size)
        return head
    memcpy(&head, word, 8)
    return head & ~0ULL >> 64 - 8 * min(size, <size_t>8)


cdef inline uint64_t hash_of(uint64_t mixed, const uint8_t* word, size_t size) noexcept nogil:
    cdef uint64_t part
    cdef size_t at
    for at in range(8, size, 8):
        memcpy(&part, word + min(at, size - 8), 8)
        mixed = (mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9ULL + part
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15ULL


@cython.final
cdef class WordIndex:
    """The ids of packed words. It never changes, so threads share it. Of two alike, the first."""

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        object memory
        Slot* slots
        int shift  # leaves a hash's top bits as the slot

    def __init__(self, const uint8_t[::1] text, const int64_t[::1] offsets):
        cdef int bits = (2 * offsets.shape[0]).bit_length()
        cdef uint64_t[::1] memory = np.zeros(2 << <object>bits, np.uint64)
        cdef Py_ssize_t id, size
        cdef uint64_t head
        cdef Slot* slot
        cdef const uint8_t* word
        self.text, self.offsets, self.memory = text, offsets, memory
        self.slots, self.shift = <Slot*>&memory[0], 64 - bits
        with nogil:
            for id in range(offsets.shape[0] - 1):
                word, size = &text[offsets[id]], offsets[id + 1] - offsets[id]
                head = head_of(word, size, &text[0] + text.shape[0])
                slot = self.slot(hash_of(head, word, size) >> self.shift, head, word, size)
                if not slot.size:
                    slot[0] = Slot(head, size, id)

    cdef inline Slot* slot(
        self, size_t at, uint64_t head, const uint8_t* word, size_t size
    ) noexcept nogil:
        """Return the slot that holds a word, or the empty one where it belongs."""
        cdef Slot* slot = self.slots + at
        while slot.size:
            if slot.head == head and slot.size == size:
                if size <= 8 or memcmp(&self.text[self.offsets[slot.id]], word, size) == 0:
                    break
            at = (at + 1) & ~0ULL >> self.shift
            slot = self.slots + at
        return slot

    def find(self, const uint8_t[::1] text, const int64_t[:, ::1] spans):
        """Return the id of the word in each (start, stop) of `text`, or -1. None may be empty."""
        ids = np.empty(spans.shape[0], np.int32)
        cdef int32_t[::1] out = ids
        cdef uint64_t[BATCH] heads, places
        cdef Py_ssize_t turn, batch, i, size
        cdef const uint8_t* word
        cdef Slot* slot
        with nogil:
            for turn in range((spans.shape[0] + BATCH - 1) // BATCH):
                batch = turn * BATCH
                for i in range(batch, min(batch + BATCH, spans.shape[0])):
                    word, size = &text[spans[i, 0]], spans[i, 1] - spans[i, 0]
                    heads[i - batch] = head_of(word, size, &text[0] + text.shape[0])
                    places[i - batch] = hash_of(heads[i - batch], word, size) >> self.shift
                    prefetch(self.slots + places[i - batch])
                for i in range(batch, min(batch + BATCH, spans.shape[0])):
                    word, size = &text[spans[i, 0]], spans[i, 1] - spans[i, 0]
                    slot = self.slot(places[i - batch], heads[i - batch], word, size)
                    out[i] = slot.id if slot.size else -1
        return ids
