# Counts words on many threads, in a sharded hash table with one lock for each shard (lock
# striping). Threads add their blocks in any order. One thread then lists each block's new words, in
# the order of the text, so that the vocabulary depends on neither the threads nor the block size.

cdef extern from "<mutex>" namespace "std" nogil:
    cppclass mutex:
        void lock()
        void unlock()


cdef enum:
    SHARDS = 64


cdef struct Entry:  # a word of a block, on its way into a shard
    Token token
    int64_t count
    int32_t block_id, id  # in the block, and in the shard
    bint is_new  # no earlier block has shown it so far


cdef int add_to_shard(
    StringTable shard, vector[int64_t]& first_blocks, vector[Entry]& entries, int64_t block
) except -1 nogil:
    """A shard is out of cache, so each loop prefetches what the next one needs."""
    cdef size_t i, id, n = entries.size()
    for i in range(n):
        shard.prefetch_slot(entries[i].token.hash)
    for i in range(n):
        id = entries[i].id = shard.add(entries[i].token, 0)
        if id >= first_blocks.size():
            first_blocks.resize(id + 1, block)
        prefetch_l1(&shard.counts[id])
        prefetch_l1(&first_blocks[id])
    if shard.counts.size() > INT32_MAX // SHARDS:
        raise OverflowError("more than 2^31 distinct words")
    for i in range(n):
        id = entries[i].id
        shard.counts[id] += entries[i].count
        entries[i].is_new = block <= first_blocks[id]
        if entries[i].is_new:
            first_blocks[id] = block
    return 0


@cython.final
cdef class NewWords:
    """The words of a block that no earlier block had shown when it was added, in its order."""

    cdef:
        vector[int32_t] keys
        vector[int64_t] sizes


@cython.final
cdef class ShardedWordCounter:
    """Counts the words of blocks that threads add concurrently.

    A word's hash picks its shard. Its key encodes that shard and its id there, which depends on
    timing. Its index in the list that `list_words` builds does not.
    """

    cdef:
        list tables  # keeps the shards alive
        PyObject* shards[SHARDS]
        mutex locks[SHARDS]
        vector[int64_t] first_blocks[SHARDS]  # the earliest block with each word
        vector[int32_t] listed  # keys, in the order of first occurrence
        vector[uint8_t] is_listed
        readonly size_t text_size

    def __init__(self):
        self.tables = [StringTable() for _ in range(SHARDS)]
        for shard, table in enumerate(self.tables):
            self.shards[shard] = <PyObject*>table

    def __len__(self):
        return self.listed.size()

    @property
    def key_limit(self):
        return self.is_listed.size()

    @property
    def nbytes(self):
        """The most that the listed words take, once the tables have doubled and are exported."""
        return (4 * sizeof(Slot) + 64) * self.listed.size() + 3 * self.text_size

    def add_block(self, TokenBlock block, int64_t number, int32_t[::1] out):
        """Count the block with this `number`, and move its tokens to `out` as keys."""
        cdef StringTable words = block.words
        cdef NewWords new_words = NewWords()
        with nogil:
            self.add_words(words, number, new_words, block.ids, &out[0] if out.shape[0] else NULL)
        return new_words

    cdef int add_words(
        self, StringTable words, int64_t number, NewWords new_words, vector[int32_t]& tokens,
        int32_t* out,
    ) except -1 nogil:
        cdef vector[Entry] entries[SHARDS]
        cdef vector[int32_t] ids, keys = vector[int32_t](words.counts.size())
        cdef vector[uint8_t] is_new = vector[uint8_t](words.counts.size())
        cdef size_t i, shard
        cdef Token token
        cdef Entry entry
        ids.swap(tokens)  # so that they are freed without the GIL
        for shard in range(<size_t>SHARDS):
            entries[shard].reserve(keys.size() * 5 // (4 * SHARDS))
        for i in range(keys.size()):
            token = words.token(i)
            shard = (token.hash >> 32) % SHARDS
            entries[shard].push_back(Entry(token, words.counts[i], i, 0, False))
        for i in range(<size_t>SHARDS):
            shard = (i + number) % SHARDS  # or all threads would queue for the first
            self.locks[shard].lock()
            try:
                add_to_shard(
                    <StringTable>self.shards[shard], self.first_blocks[shard], entries[shard],
                    number,
                )
            finally:
                self.locks[shard].unlock()
            for entry in entries[shard]:
                keys[entry.block_id] = entry.id * SHARDS + shard
                is_new[entry.block_id] = entry.is_new
        for i in range(keys.size()):
            if is_new[i]:
                new_words.keys.push_back(keys[i])
                new_words.sizes.push_back(words.offsets[i + 1] - words.offsets[i])
        for i in range(ids.size()):
            out[i] = keys[ids[i]]
        return 0

    def list_words(self, NewWords new_words):
        """List a block's new words. One thread calls this, for each block in order."""
        cdef size_t i, key
        with nogil:
            for i in range(new_words.keys.size()):
                key = new_words.keys[i]
                if key >= self.is_listed.size():
                    self.is_listed.resize(key + 1, False)
                if not self.is_listed[key]:  # else a block that came earlier was added later
                    self.is_listed[key] = True
                    self.listed.push_back(key)
                    self.text_size += new_words.sizes[i]

    def export_counts(
        self, slice span, int64_t[::1] sizes, int64_t[::1] counts, int32_t[::1] indices
    ):
        """Write the sizes and counts of a span of the list, and the index of each key."""
        cdef size_t i, key, start = span.start, stop = span.stop
        with nogil:
            for i in range(start, stop):
                key = self.listed[i]
                indices[key] = i
                sizes[i] = self.token(key).size
                counts[i] = (<StringTable>self.shards[key % SHARDS]).counts[key // SHARDS]

    def export_text(self, slice span, const int64_t[::1] offsets, uint8_t[::1] text):
        """Write the text of a span of the list, at the `offsets` that its sizes give."""
        cdef size_t i, start = span.start, stop = span.stop
        cdef Token token
        with nogil:
            for i in range(start, stop):
                token = self.token(self.listed[i])
                memcpy(&text[offsets[i]], token.start, token.size)

    cdef inline Token token(self, size_t key) noexcept nogil:
        return (<StringTable>self.shards[key % SHARDS]).token(key // SHARDS)

    def clear(self):
        """Start anew in the same memory. Tables that came and went would fragment the heap."""
        for shard in range(SHARDS):
            (<StringTable>self.shards[shard]).clear()
            self.first_blocks[shard].clear()
        self.listed.clear()
        self.is_listed.clear()
        self.text_size = 0
