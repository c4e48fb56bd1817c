# Counts on many threads. They merge their blocks' tables into a `Census`, and one thread lists the
# new types of each block in turn, so that their order depends on neither threads nor block size.

cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


cdef extern from "<mutex>" namespace "std" nogil:
    cppclass mutex:
        void lock()
        void unlock()


cdef enum:
    SHARDS = 64


cdef struct Entry:  # a type of a block, on its way into a census
    Token token
    int64_t count
    int32_t own_id, id  # in the block, and in the shard
    bint is_claimed


cdef int enter(
    Types shard, vector[int64_t]& first_blocks, vector[Entry]& entries, int64_t block
) except -1 nogil:
    """A shard is out of cache, so each loop fetches what the next one needs."""
    cdef size_t i, id, n = entries.size()
    for i in range(n):
        shard.fetch(entries[i].token.hash)
    for i in range(n):
        id = entries[i].id = shard.add(entries[i].token, 0)
        if id >= first_blocks.size():
            first_blocks.resize(id + 1, block)
        prefetch(&shard.counts[id])
        prefetch(&first_blocks[id])
    if shard.counts.size() > INT32_MAX // SHARDS:
        raise OverflowError("more than 2^31 types")
    for i in range(n):
        id = entries[i].id
        shard.counts[id] += entries[i].count
        entries[i].is_claimed = block <= first_blocks[id]
        if entries[i].is_claimed:
            first_blocks[id] = block
    return 0


@cython.final
cdef class Claims:
    """The types that no earlier block had shown when theirs was merged, in its order."""

    cdef:
        vector[int32_t] keys
        vector[int64_t] sizes


@cython.final
cdef class Census:
    """Counts the types of blocks that threads merge at once, in any order.

    A type's hash picks one of many tables, each with its own lock. Its key names that table and its
    id there, which depends on timing. Its place in the list that `admit` makes does not.
    """

    cdef:
        list owned
        PyObject* shards[SHARDS]
        mutex locks[SHARDS]
        vector[int64_t] first_blocks[SHARDS]
        vector[int32_t] listed  # only keys: threads `measure` and `spell` them in the end
        vector[uint8_t] is_listed
        readonly size_t text_size

    def __init__(self):
        self.owned = [Types() for _ in range(SHARDS)]
        for shard, types in enumerate(self.owned):
            self.shards[shard] = <PyObject*>types

    def __len__(self):
        return self.listed.size()

    @property
    def key_limit(self):
        return self.is_listed.size()

    @property
    def nbytes(self):
        """The most that the admitted types take, once the tables have doubled and are spelt."""
        return (4 * sizeof(Slot) + 64) * self.listed.size() + 3 * self.text_size

    def merge(self, Block block, int64_t number, int32_t[::1] out):
        """Count the block with this `number`, and move its tokens to `out` as keys."""
        cdef Types own = block.types
        cdef Claims claims = Claims()
        with nogil:
            self.merge_types(own, number, claims, block.ids, &out[0] if out.shape[0] else NULL)
        return claims

    cdef int merge_types(
        self, Types own, int64_t number, Claims claims, vector[int32_t]& tokens, int32_t* out
    ) except -1 nogil:
        cdef vector[Entry] entries[SHARDS]
        cdef vector[int32_t] ids, keys = vector[int32_t](own.counts.size())
        cdef vector[uint8_t] claimed = vector[uint8_t](own.counts.size())
        cdef size_t i, shard
        cdef Token token
        cdef Entry entry
        ids.swap(tokens)  # so that they are freed without the GIL
        for shard in range(<size_t>SHARDS):
            entries[shard].reserve(keys.size() * 5 // (4 * SHARDS))
        for i in range(keys.size()):
            token = own.token(i)
            entries[(token.hash >> 32) % SHARDS].push_back(Entry(token, own.counts[i], i, 0, False))
        for i in range(<size_t>SHARDS):
            shard = (i + number) % SHARDS  # or all threads would queue for the first
            self.locks[shard].lock()
            try:
                enter(<Types>self.shards[shard], self.first_blocks[shard], entries[shard], number)
            finally:
                self.locks[shard].unlock()
            for entry in entries[shard]:
                keys[entry.own_id] = entry.id * SHARDS + shard
                claimed[entry.own_id] = entry.is_claimed
        for i in range(keys.size()):
            if claimed[i]:
                claims.keys.push_back(keys[i])
                claims.sizes.push_back(own.offsets[i + 1] - own.offsets[i])
        for i in range(ids.size()):
            out[i] = keys[ids[i]]
        return 0

    def admit(self, Claims claims):
        """List a block's new types. One thread calls this, for each block in order."""
        cdef size_t i, key
        with nogil:
            for i in range(claims.keys.size()):
                key = claims.keys[i]
                if key >= self.is_listed.size():
                    self.is_listed.resize(key + 1, False)
                if not self.is_listed[key]:  # else a block that came earlier was merged later
                    self.is_listed[key] = True
                    self.listed.push_back(key)
                    self.text_size += claims.sizes[i]

    def measure(self, slice part, int64_t[::1] sizes, int64_t[::1] counts, int32_t[::1] places):
        """Write the sizes and counts of a part of the finished list, and its keys' places in it."""
        cdef size_t i, key, start = part.start, stop = part.stop
        with nogil:
            for i in range(start, stop):
                key = self.listed[i]
                places[key], sizes[i] = i, self.token(key).size
                counts[i] = (<Types>self.shards[key % SHARDS]).counts[key // SHARDS]

    def spell(self, slice part, const int64_t[::1] offsets, uint8_t[::1] text):
        """Write the text of a part of the finished list, at the `offsets` that its sizes give."""
        cdef size_t i, start = part.start, stop = part.stop
        cdef Token token
        with nogil:
            for i in range(start, stop):
                token = self.token(self.listed[i])
                memcpy(&text[offsets[i]], token.start, token.size)

    cdef inline Token token(self, size_t key) noexcept nogil:
        return (<Types>self.shards[key % SHARDS]).token(key // SHARDS)

    def clear(self):
        """Start anew in the same memory. Tables that came and went would fragment the heap."""
        for shard in range(SHARDS):
            (<Types>self.shards[shard]).clear()
            self.first_blocks[shard].clear()
        self.listed.clear()
        self.is_listed.clear()
        self.text_size = 0
