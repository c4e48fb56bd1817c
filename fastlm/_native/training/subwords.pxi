# Inputs that are bags of rows, as in fastText (Bojanowski et al., 2017), where a word is the mean
# of its own row and those of its character n-grams.
#
# A word's mean is computed before a segment, and trained like a plain row. Then its change is added
# to every row of the bag, so that their mean moves by as much.
#
# A frequent word does so at only a random few of its occurrences. At the others, all threads train
# one shared copy of its mean, so a token touches one row and not a whole bag. What that copy has
# learnt reaches the bag with the next write-back. models/word2vec/bags.py gives the reasons.

cdef enum:
    BAG_ROWS_AT_ONCE = 32
    BAGS_AHEAD = 4  # how early a bag's indices and weights are prefetched
    SYNC_DRAWS = 1 << 16  # the equally likely outcomes that a probability is compared with


@cython.final
cdef class BagCache(CacheLinePadded):
    """One thread's view of some `SharedBags`: a write-back cache of their weighted sums."""

    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] members
        const float[::1] weights, update_fractions
        HogwildRows rows
        simd.RowOps* ops
        uint64_t key  # for the segment's random bits

        int shared_count  # the first so many words have `SharedSums`
        float[:, ::1] shared_sums, shared_snapshots
        const float[::1] sync_probabilities
        float min_probability, sync_factor

        float[:, ::1] sums  # two rows for each cached word: its sum, and a snapshot of it
        vector[int32_t] words  # the `count` distinct ones of the segment
        vector[int32_t] hash_table  # of their indices there, with linear probing; -1 is empty
        int count

    def __init__(self, bags, HogwildRows rows, int max_words):
        (self.offsets, self.members, self.weights), self.update_fractions, shared = bags
        if shared is not None:
            self.shared_sums = shared.sums
            self.shared_snapshots = shared.snapshots
            self.sync_probabilities = shared.sync_probabilities
            self.min_probability = shared.min_probability
            self.shared_count = self.shared_sums.shape[0]
        self.rows = rows
        self.sums = aligned_zeros(2 * max_words, rows.stride)
        self.words.resize(max_words)
        self.hash_table.resize(2 << (<object>max_words).bit_length())

    cdef inline uint32_t slot_of(self, int32_t word) noexcept nogil:
        """Return the slot of the hash table that has the word, or the empty one that would."""
        cdef uint32_t mask = self.hash_table.size() - 1
        cdef uint32_t slot = (word * GOLDEN_GAMMA >> 32) & mask
        while self.hash_table[slot] >= 0 and self.words[self.hash_table[slot]] != word:
            slot = (slot + 1) & mask
        return slot

    cdef inline void add(self, int32_t word) noexcept nogil:
        cdef uint32_t slot = self.slot_of(word)
        if self.hash_table[slot] < 0:
            self.hash_table[slot] = self.count
            self.words[self.count] = word
            self.count += 1
            simd.prefetch(&self.offsets[word])

    cdef void choose_words(self, Windows windows) noexcept nogil:
        """Add the words that have no shared sum, and draw those whose sum is synchronised."""
        cdef int i, word
        fill(self.hash_table.begin(), self.hash_table.end(), -1)
        for i in range(windows.count):
            word = windows.rows[i]
            if word >= self.shared_count or self.draw_sync(word, random_bits(self.key, i)):
                self.add(word)

    cdef inline bint draw_sync(self, int32_t word, uint64_t bits) noexcept nogil:
        cdef float probability = self.sync_probabilities[word] * self.sync_factor
        return below(bits, SYNC_DRAWS) < max(probability, self.min_probability) * SYNC_DRAWS

    cdef void load(self, Windows windows, Row* token_rows) noexcept nogil:
        """Sum the bags of a planned segment, and point each token's row at its word's sum."""
        cdef int i, index, word
        cdef int64_t later
        self.write_back()
        self.choose_words(windows)
        for i in range(windows.count):
            word = windows.rows[i]
            index = self.hash_table[self.slot_of(word)]
            token_rows[i] = &self.sums[2 * index, 0] if index >= 0 else &self.shared_sums[word, 0]
        for i in range(self.count):
            later = self.offsets[self.words[min(i + BAGS_AHEAD, self.count - 1)]]
            simd.prefetch(&self.members[later])
            simd.prefetch(&self.weights[later])
            simd.prefetch(&self.update_fractions[later])
            self.prefetch(self.words[min(i + 1, self.count - 1)])
            self.sum_bag(self.words[i], &self.sums[2 * i, 0])
            simd.copy(&self.sums[2 * i + 1, 0], &self.sums[2 * i, 0], self.rows.stride)
            self.exchange(self.words[i], &self.sums[2 * i, 0])

    cdef inline void exchange(self, int32_t word, Row own) noexcept nogil:
        """If a word has a shared sum, add its change to our `own`, and restart it from there."""
        if word < self.shared_count:
            self.ops.merge(own, &self.shared_sums[word, 0], &self.shared_snapshots[word, 0], 1)

    cdef inline void prefetch(self, int32_t word) noexcept nogil:
        cdef int64_t at
        for at in range(self.offsets[word], self.offsets[word + 1]):
            self.ops.prefetch(self.rows.row(self.members[at]))
        if word < self.shared_count:
            self.ops.prefetch(&self.shared_sums[word, 0])
            self.ops.prefetch(&self.shared_snapshots[word, 0])

    cdef inline int next_rows(self, Row* rows, int64_t at, int64_t end) noexcept nogil:
        """Point `rows` at as many members from `at` on as fit, and return their number."""
        cdef int i, n = min(end - at, <int64_t>BAG_ROWS_AT_ONCE)
        for i in range(n):
            rows[i] = self.rows.row(self.members[at + i])
        return n

    cdef inline void sum_bag(self, int32_t word, Row out) noexcept nogil:
        cdef Row[BAG_ROWS_AT_ONCE] rows
        cdef int64_t at = self.offsets[word], end = self.offsets[word + 1]
        cdef int n = self.next_rows(rows, at, end)
        self.ops.set_weighted_sums(&out, 1, rows, n, simd.Coefficients(&self.weights[at], 0, 1))
        while at + n < end:
            at += n
            n = self.next_rows(rows, at, end)
            self.ops.add_weighted_sums(&out, 1, rows, n, simd.Coefficients(&self.weights[at], 0, 1))

    cdef void write_back(self) noexcept nogil:
        """Add each sum's change to its bag's rows. The newest go first, while they are in cache."""
        cdef const float* fractions = &self.update_fractions[0]
        cdef Row[BAG_ROWS_AT_ONCE] rows
        cdef Row change
        cdef int64_t at, end
        cdef int i, n
        for i in range(self.count - 1, -1, -1):
            change = &self.sums[2 * i, 0]
            self.exchange(self.words[i], change)
            subtract_row(self.ops, change, &self.sums[2 * i + 1, 0])
            self.prefetch(self.words[max(i - 1, 0)])  # another core may have taken its rows since
            at, end = self.offsets[self.words[i]], self.offsets[self.words[i] + 1]
            while at < end:
                n = self.next_rows(rows, at, end)
                self.ops.add_weighted_sums(
                    rows, n, &change, 1, simd.Coefficients(fractions + at, 1, 0)
                )
                at += n
        self.count = 0


cdef inline void subtract_row(simd.RowOps* ops, Row row, Row other) noexcept nogil:
    cdef float[2] signs = [1, -1]
    cdef Row[2] both = [row, other]
    ops.set_weighted_sums(both, 1, both, 2, simd.Coefficients(&signs[0], 0, 1))
