# Feature extraction: from a text to its bag, a list of input rows with a weight each.
#
# The features are fastText's (Joulin et al., 2016, "Bag of Tricks for Efficient Text
# Classification"): words, word n-grams and character n-grams. Words are looked up in a hash table.
# N-grams are mapped to buckets by feature hashing (the hashing trick; Weinberger et al., 2009).
# The weights give either the mean of the rows, as in fastText, or their TF-IDF weighted sum.
#
# In prediction, a long text is taken in parts, and its duplicate rows are merged on the way. So the
# working memory is bounded by the model's number of rows, whatever the text's length.

cdef enum:
    UNKNOWN_WORD = -1
    STOP_WORD = -2
    WORD_NGRAM_MULTIPLIER = 116049371  # fastText's
    RENUMBERING_PREFETCH = 64  # entries ahead


# Under TF-IDF, the weights of a text's words and word n-grams have the L2 norm 1.
cdef float BIAS_WEIGHT = 0.5


# A bit vector with rank support, for 32 buckets. Unlike an array of rows, it stays in the cache.
cdef struct RankBlock:
    uint32_t has_row, first_row


cdef inline BagEntry* append_bucket(
    BagEntry* out, const RankBlock* blocks, uint32_t word_count, uint32_t bucket
) noexcept nogil:
    """Write a bucket's row, and advance if it has one. A branch on that would mispredict."""
    if blocks == NULL:
        out[0] = BagEntry(word_count + bucket, 1)
        return out + 1
    cdef RankBlock block = blocks[bucket >> 5]
    cdef uint32_t bits_so_far = block.has_row << (31 - (bucket & 31))
    out[0] = BagEntry(block.first_row + bag_ops.popcount(bits_so_far) - 1, 1)
    return out + (bits_so_far >> 31)


@cython.final
cdef class FeatureExtractor:
    """One thread's buffers for turning texts into bags, by a `FeatureTable`."""

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        const uint32_t[:, ::1] slots, rank_table
        const RankBlock* rank_blocks  # or NULL, if every bucket has a row
        const float[::1] idf
        int min_n, max_n, word_ngrams, bias_row
        uint32_t word_count, buckets
        uint64_t buckets_inverse  # for `fast_modulo`
        float missing_idf, word_ngram_weight, character_norm
        bint is_mean, counts_missing
        WordSplitter splitter
        vector[uint32_t] token_hashes, word_hashes  # the latter skip stop words
        vector[uint32_t] ngram_hashes, merge_table
        vector[BagEntry] entries
        size_t size, ngram_count  # how much of `entries` and of `ngram_hashes` is in use
        int64_t missing  # features without an entry, which still count in the mean or the norm
        int64_t missing_word_ngrams  # of those
        int64_t part_bytes, position  # of a text's parts, and where the next one starts
        bint is_blank  # the text so far
        vector[BagEntry] earlier_ngrams  # the merged rows of a long text's character n-grams
        int64_t earlier_missing

    def __init__(self, table, int64_t part_bytes=UINT64_MAX >> 4):
        self.part_bytes = part_bytes
        self.text, self.offsets, self.slots = table.text, table.offsets, table.slots
        self.word_count = table.word_count
        self.rank_table = table.rank_blocks
        if table.rank_blocks is not None:
            self.rank_blocks = <const RankBlock*>&self.rank_table[0, 0]
        self.idf, self.missing_idf = table.idf, table.missing_idf
        self.word_ngram_weight = table.spec.word_ngram_weight
        self.character_norm = table.spec.character_norm
        self.is_mean = table.idf is None
        self.counts_missing = table.counts_missing
        if table.spec.buckets:
            self.min_n, self.max_n, self.word_ngrams, self.buckets = table.spec[:4]
            self.buckets_inverse = UINT64_MAX // self.buckets + 1
        cdef Word end = Word(<const uint8_t*>b"</s>", 4)
        self.bias_row = self.find_row(end, hash_word(end))
        self.splitter = WordSplitter(table.fold_rules, table.spec.as_fasttext)

    def extract(
        self, TextBatch texts not None, const int64_t[::1] indices, bint merge_duplicates,
        const int32_t[::1] renumbering=None,
    ):
        """Return the entries of the texts at `indices`, and the offsets of their bags.

        An entry is a row and the bits of its weight. In a mean whose duplicates are not merged,
        all weights are equal, and it is only a row. Row r is written as `renumbering[r]`.
        """
        cdef int64_t[::1] offsets = np.zeros(indices.shape[0] + 1, np.int64)
        cdef Py_ssize_t i
        self.size = 0
        with nogil:
            for i in range(indices.shape[0]):
                texts.prefetch_next(&indices[i] + 1, indices.shape[0] - i - 1)
                self.add_text(texts, indices[i], merge_duplicates)
                offsets[i + 1] = self.size
        cdef bint weighted = merge_duplicates or not self.is_mean
        cdef int32_t[:, ::1] result = np.empty((self.size, 1 + weighted), np.int32)
        cdef int32_t* out = &result[0, 0] if self.size else NULL
        cdef const BagEntry* entries = self.entries.data()
        cdef Py_ssize_t last = result.shape[0] - 1
        with nogil:
            if weighted and self.size:
                memcpy(out, entries, self.size * sizeof(BagEntry))
            for i in range(result.shape[0]):
                if renumbering is None:
                    out[i << weighted] = entries[i].row
                else:
                    simd.prefetch(&renumbering[entries[min(i + RENUMBERING_PREFETCH, last)].row])
                    out[i << weighted] = renumbering[entries[i].row]
        return np.asarray(result), np.asarray(offsets)

    cdef int add_text(self, TextBatch texts, int64_t index, bint merge_duplicates) except -1 nogil:
        """Append a text's bag to `entries`."""
        cdef size_t i, first = self.size, merged = 0
        self.begin_text()
        while self.position != TEXT_END:
            if self.size - first > 2 * merged:
                self.merge_duplicates(first)
                merged = self.size - first
            self.tokenize(texts, index)
            self.prefetch_words()
            for i in range(self.splitter.words.size()):
                if self.add_word(self.splitter.words[i], self.token_hashes[i]):
                    self.word_hashes.push_back(self.token_hashes[i])
            self.add_word_ngrams()
        if not self.is_mean:
            # Each group has its own norm, or the many character n-grams would outweigh the words.
            self.apply_tfidf(first, 1, self.word_ngram_weight)
            for i in range(first, self.size):
                if self.entries[i].row == self.bias_row:
                    self.entries[i].weight = BIAS_WEIGHT
            first = self.size
        self.add_character_ngrams()
        if not self.is_mean:
            return self.apply_tfidf(first, self.character_norm, 1)
        cdef float scale = 1.0 / max(1, <int64_t>(self.size - first) + self.missing)
        if merge_duplicates:
            self.merge_duplicates(first)
        for i in range(first, self.size):
            self.entries[i].weight *= scale
        return 0

    cdef inline void begin_text(self) noexcept nogil:
        self.word_hashes.clear()
        self.position = self.missing = self.missing_word_ngrams = self.ngram_count = 0
        self.is_blank = True

    cdef int split_part(self, TextBatch texts, int64_t index) except -1 nogil:
        """Split a text's next part. The last token is </s>, whose row is the bias."""
        self.position = self.splitter.split(texts, index, self.position, self.part_bytes)
        self.is_blank &= self.splitter.is_blank()
        if self.position == TEXT_END:
            self.splitter.words.push_back(Word(<const uint8_t*>b"</s>", 4))
        return 0

    cdef int tokenize(self, TextBatch texts, int64_t index) except -1 nogil:
        """Split a text's next part and hash its tokens."""
        cdef size_t i
        self.split_part(texts, index)
        self.token_hashes.resize(self.splitter.words.size())
        for i in range(self.splitter.words.size()):
            self.token_hashes[i] = self.hash_token(self.splitter.words[i])
        return 0

    cdef inline uint32_t hash_token(self, Word word) noexcept nogil:
        """Also prefetch the slot that `find_row` will read."""
        cdef uint32_t hashed = hash_word(word)
        simd.prefetch(&self.slots[hashed & (self.slots.shape[0] - 1), 0])
        return hashed

    cdef size_t buffer_bytes(self) noexcept nogil:
        """Count the memory that grows with the longest text so far."""
        return (
            sizeof(BagEntry) * (self.entries.capacity() + self.earlier_ngrams.capacity())
            + sizeof(uint32_t) * (self.ngram_hashes.capacity() + self.merge_table.capacity())
            + sizeof(Word) * self.splitter.words.capacity()
            + self.splitter.folded.capacity()
        )

    cdef inline void prefetch_words(self) noexcept nogil:
        """Prefetch the bytes that `find_row` will compare, so that the cache misses overlap."""
        cdef const WordSlot* slots = <const WordSlot*>&self.slots[0, 0]
        cdef size_t i, number, mask = self.slots.shape[0] - 1
        for i in range(self.token_hashes.size()):
            number = slots[self.token_hashes[i] & mask].number
            if number:
                simd.prefetch(&self.text[self.offsets[number - 1]])

    cdef inline int find_row(self, Word word, uint32_t hashed) noexcept nogil:
        """Return a word's row, UNKNOWN_WORD or STOP_WORD, by linear probing."""
        cdef const WordSlot* slots = <const WordSlot*>&self.slots[0, 0]
        cdef size_t mask = self.slots.shape[0] - 1, i = hashed & mask
        cdef const int64_t* span
        while slots[i].number:
            if slots[i].hashed == hashed:
                span = &self.offsets[slots[i].number - 1]
                if <size_t>(span[1] - span[0]) == word.size:
                    if memcmp(&self.text[span[0]], word.start, word.size) == 0:
                        if slots[i].number > self.word_count:
                            return STOP_WORD
                        return slots[i].number - 1
            i = (i + 1) & mask
        return UNKNOWN_WORD

    cdef inline BagEntry* reserve(self, size_t more) except NULL nogil:
        """Make room for `more` entries, and return where the first goes."""
        if self.entries.size() <= self.size + more:
            self.entries.resize(2 * (self.size + more) + 1)
        return self.entries.data() + self.size

    cdef inline void commit(self, BagEntry* end, size_t features) noexcept nogil:
        """Keep the entries up to `end`, which were written for so many `features`."""
        cdef size_t found = end - self.entries.data() - self.size
        self.size += found
        self.missing += (features - found) * self.counts_missing

    cdef inline bint add_word(self, Word word, uint32_t hashed) except -1 nogil:
        """Append a word's row, and hash its character n-grams. Return False for a stop word."""
        cdef int row = self.find_row(word, hashed)
        if row == STOP_WORD:
            return False
        self.reserve(1)[0] = BagEntry(row, 1)
        self.size += row != UNKNOWN_WORD
        self.missing += row == UNKNOWN_WORD and not self.is_mean
        if self.max_n:
            self.hash_character_ngrams(word)
        return True

    cdef inline int hash_character_ngrams(self, Word word) except -1 nogil:
        cdef size_t first = 0
        cdef size_t bound = self.ngram_count + (word.size + 2) * self.max_n + SHORT_NGRAM
        if word.size == 4 and memcmp(word.start, b"</s>", 4) == 0:
            return 0
        if self.max_n <= SHORT_NGRAM and word.size <= <size_t>self.part_bytes:
            if self.ngram_hashes.size() < bound:
                self.ngram_hashes.resize(2 * bound)
            self.ngram_count += hash_short_ngrams(
                word.start, word.size, self.min_n, self.max_n, &self.ngram_hashes[self.ngram_count]
            )
            return self.limit_ngrams()
        while first < word.size + 2:
            self.ngram_hashes.resize(self.ngram_count)
            add_ngram_hashes_between(
                word.start, word.size, first, first + self.part_bytes, self.min_n, self.max_n,
                &self.ngram_hashes,
            )
            self.ngram_count = self.ngram_hashes.size()
            self.limit_ngrams()
            first += self.part_bytes
        return 0

    cdef inline int limit_ngrams(self) except -1 nogil:
        """Once a part's worth of hashes waits, merge their rows into `earlier_ngrams`."""
        cdef size_t limit = SHORT_NGRAM * self.part_bytes + 2 * self.earlier_ngrams.size()
        if self.ngram_count <= limit:
            return 0
        cdef size_t first = self.size
        cdef int64_t missing = self.missing
        self.add_character_ngrams()
        self.merge_duplicates(first)
        self.earlier_ngrams.insert(
            self.earlier_ngrams.end(), self.entries.data() + first, self.entries.data() + self.size
        )
        self.earlier_missing = self.missing - missing
        self.size = first
        self.missing = missing
        return 0

    cdef int add_character_ngrams(self) except -1 nogil:
        """Append the rows of the n-grams that `add_word` has hashed since the last call."""
        cdef const uint32_t* hashes = self.ngram_hashes.data()
        cdef size_t i, count = self.ngram_count
        cdef uint32_t bucket, buckets = self.buckets, word_count = self.word_count
        cdef uint64_t inverse = self.buckets_inverse
        cdef size_t earlier = self.earlier_ngrams.size()
        cdef BagEntry* out = self.reserve(earlier + count)
        if earlier:
            memcpy(out, self.earlier_ngrams.data(), earlier * sizeof(BagEntry))
            out += earlier
            self.size += earlier
            self.earlier_ngrams.clear()
        self.missing += self.earlier_missing
        self.earlier_missing = 0
        cdef const RankBlock* blocks = self.rank_blocks
        for i in range(count):
            bucket = bag_ops.fast_modulo(hashes[i], inverse, buckets)
            out = append_bucket(out, blocks, word_count, bucket)
        self.commit(out, count)
        self.ngram_count = 0
        return 0

    cdef int add_word_ngrams(self) except -1 nogil:
        """Append their rows, by fastText's rolling hash, which sign-extends the words' hashes.

        Those that may reach into the text's next part wait for it.
        """
        cdef size_t i, j, features = 0, count = self.word_hashes.size()
        cdef size_t waiting = 0 if self.position == TEXT_END else max(0, self.word_ngrams - 1)
        cdef size_t ready = count - min(count, waiting)
        cdef const int32_t* hashes = <const int32_t*>self.word_hashes.data()
        cdef uint64_t hashed
        cdef BagEntry* out = self.reserve(count * max(0, self.word_ngrams - 1))
        cdef const RankBlock* blocks = self.rank_blocks
        for i in range(ready if self.word_ngrams > 1 else 0):
            hashed = <int64_t>hashes[i]
            for j in range(i + 1, min(count, i + self.word_ngrams)):
                hashed = hashed * WORD_NGRAM_MULTIPLIER + <uint64_t><int64_t>hashes[j]
                out = append_bucket(out, blocks, self.word_count, hashed % self.buckets)
                features += 1
        cdef int64_t missing = self.missing
        self.commit(out, features)
        self.missing_word_ngrams += self.missing - missing
        self.word_hashes.erase(self.word_hashes.begin(), self.word_hashes.begin() + ready)
        return 0

    cdef int merge_duplicates(self, size_t first) except -1 nogil:
        """Leave one entry for each row from `first` on, with its term frequency as the weight."""
        cdef BagEntry* bag = self.entries.data() + first
        cdef size_t i, slot, kept = 0, count = self.size - first
        cdef int bits = 4
        while (<size_t>1 << bits) < 4 * count:
            bits += 1
        self.merge_table.clear()
        self.merge_table.resize(<size_t>1 << bits)  # unlike `assign`, this may raise a MemoryError
        cdef uint32_t* table = self.merge_table.data()  # an entry's index + 1, or 0
        for i in range(count):
            slot = (bag[i].row * GOLDEN_GAMMA) >> (64 - bits)  # Fibonacci hashing
            while table[slot] and bag[table[slot] - 1].row != bag[i].row:
                slot = (slot + 1) & ((<size_t>1 << bits) - 1)
            if table[slot]:
                bag[table[slot] - 1].weight += bag[i].weight
            else:
                bag[kept] = bag[i]
                kept += 1
                table[slot] = kept
        self.size = first + kept
        self.missing += (count - kept) * self.is_mean
        return 0

    cdef int apply_tfidf(self, size_t first, float norm, float ngram_weight) except -1 nogil:
        """Weight the entries from `first` on by TF-IDF with sublinear TF, scaled to an L2 `norm`.

        Unknown features count in the norm, or the few known ones of a new text would be inflated.
        """
        cdef BagEntry* bag = self.entries.data()
        cdef size_t i
        cdef float missing = self.missing - self.missing_word_ngrams * (1 - ngram_weight ** 2)
        cdef double squares = missing * self.missing_idf * self.missing_idf
        cdef float[2] kind_weights = [1, ngram_weight]  # a branch would mispredict
        self.missing = self.missing_word_ngrams = 0
        self.merge_duplicates(first)
        for i in range(first, self.size):
            if bag[i].weight > 1:
                bag[i].weight = 1 + logf(bag[i].weight)
            bag[i].weight *= self.idf[bag[i].row] * kind_weights[bag[i].row >= <int>self.word_count]
            squares += bag[i].weight * bag[i].weight
        cdef float scale = norm / sqrt(squares) if squares else 0
        for i in range(first, self.size):
            bag[i].weight *= scale
        return 0
