# Prediction: a text's hidden vector, the probabilities of the labels, and the top k of those.
#
# Where a text is the mean of its rows, the sum of a word's row and its character n-grams' rows is
# the same in every text. A direct-mapped cache keeps those sums for recent words.

cdef enum:
    WORD_CACHE_FLOATS = 1 << 18
    MAX_CACHED_WORD_BYTES = 24
    WORDS_PER_GROUP = 32


cdef struct CachedWord:
    uint32_t hashed
    uint8_t size
    uint8_t text[MAX_CACHED_WORD_BYTES]
    unsigned short feature_count


cdef struct WordLookup:
    size_t slot  # in the cache
    bint is_miss
    size_t start, end  # of its entries, after a miss
    int64_t feature_count


cdef inline float sigmoid(float score) noexcept nogil:
    return 1 / (1 + expf(-score))


cdef inline float table_sigmoid(float score) noexcept nogil:
    """The value in fastText's look-up table, which has 512 steps from -8 to 8."""
    return 0 if score < -8 else 1 if score > 8 else sigmoid(floorf(32 * (score + 8)) / 32 - 8)


cdef inline int require_finite_score(float value) except -1 nogil:
    if not isfinite(value):
        with gil:
            raise InputError("a score is not finite: the model is damaged, or has diverged")
    return 0


@cython.final
cdef class PredictionWorker:
    """One thread's buffers for a `PredictionTask`. The results do not depend on its cache."""

    cdef:
        FeatureExtractor extractor
        const uint8_t[:, :] inputs
        const float[:, ::1] outputs
        const int32_t[:, ::1] children
        const int32_t[::1] class_indices
        const uint8_t* input_rows
        ClassifierLoss loss_kind
        int size, padded_size, label_count
        bint has_hidden
        vector[float] hidden, probabilities, word_sums, cached_sums
        vector[CachedWord] cache
        vector[ScoredLabel] best, stack
        TopLabels top  # a heap in `best`

    def __init__(self, task):
        self.extractor = FeatureExtractor(task.features)
        self.inputs, self.outputs, self.children = task.inputs, task.outputs, task.children
        self.input_rows = &self.inputs[0, 0] if self.inputs.shape[0] else NULL
        self.has_hidden = task.outputs is not None
        self.loss_kind = OBJECTIVES.index(task.objective)
        self.class_indices, self.label_count = task.class_indices, len(task.class_indices)
        self.size = task.inputs.shape[1] // sizeof(float)
        self.padded_size = round_up_to_lanes(self.size)
        self.hidden.resize(self.padded_size)
        self.probabilities.resize(round_up_to_lanes(self.label_count))
        self.best.resize(self.label_count + 1)
        self.stack.resize(self.label_count + 1)
        if self.extractor.is_mean and self.extractor.max_n:
            self.cache.resize(1 << max(0, (WORD_CACHE_FLOATS // self.padded_size).bit_length() - 1))
            self.cached_sums.resize(self.cache.size() * self.padded_size)
            self.word_sums.resize(WORDS_PER_GROUP * self.padded_size)

    def rank(
        self, TextBatch texts not None, int64_t first, int32_t[:, ::1] classes,
        float[:, ::1] probabilities, float threshold, bint labels_blank,
    ):
        """Fill a row with the top classes of each text from `first` on, padded with -1."""
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(classes.shape[0]):
                self.find_top(texts, first + i, classes.shape[1], threshold, labels_blank)
                for j in range(classes.shape[1]):
                    classes[i, j], probabilities[i, j] = -1, 0
                for j in range(self.top.size):
                    classes[i, j] = self.class_indices[self.best[j].label]
                    probabilities[i, j] = self.best[j].probability

    def rank_above(self, TextBatch texts not None, int64_t first, int64_t end, float threshold):
        """Find the classes that reach the threshold, or else the best, for the texts in a range.

        Return how many each text has, and all their classes and probabilities in a row.
        """
        cdef int32_t[::1] counts = np.empty(end - first, np.int32)
        cdef vector[ScoredLabel] found
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(counts.shape[0]):
                self.find_top(texts, first + i, self.label_count, threshold, False, True)
                counts[i] = self.top.size
                for j in range(self.top.size):
                    found.push_back(self.best[j])
        cdef int32_t[::1] classes = np.empty(found.size(), np.int32)
        cdef float[::1] probabilities = np.empty(found.size(), np.float32)
        for i in range(classes.shape[0]):
            classes[i], probabilities[i] = self.class_indices[found[i].label], found[i].probability
        return np.asarray(counts), np.asarray(classes), np.asarray(probabilities)

    def rank_one(
        self, TextBatch texts not None, int k, float threshold, bint keeps_best, list names
    ):
        """Return the first text's top labels and probabilities. Lists cost less than arrays."""
        cdef int j
        with nogil:
            self.find_top(texts, 0, k, threshold, False, keeps_best)
        return (
            [names[self.class_indices[self.best[j].label]] for j in range(self.top.size)],
            [self.best[j].probability for j in range(self.top.size)],
        )

    def fill_probabilities(self, TextBatch texts not None, int64_t first, float[:, ::1] out):
        """Fill a row with the probability of every class, for each text from `first` on."""
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(out.shape[0]):
                self.compute_hidden(texts, first + i)
                if self.loss_kind == HIERARCHICAL_LOSS:
                    self.search_tree(self.label_count, 0)
                    for j in range(self.top.size):
                        self.probabilities[self.best[j].label] = self.best[j].probability
                else:
                    self.compute_probabilities()
                for j in range(self.label_count):
                    out[i, self.class_indices[j]] = self.probabilities[j]

    def fill_vectors(self, TextBatch texts not None, int64_t first, float[:, ::1] out):
        """Fill a row with the hidden vector of each text from `first` on."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(out.shape[0]):
                self.compute_hidden(texts, first + i)
                memcpy(&out[i, 0], self.hidden.data(), sizeof(float) * out.shape[1])

    cdef int compute_hidden(self, TextBatch texts, int64_t index) except -1 nogil:
        cdef int64_t feature_count = 0
        cdef size_t count, done = 0
        cdef float* hidden = self.hidden.data()
        if self.cache.empty():
            self.extractor.size = 0
            self.extractor.add_text(texts, index, False)
            self.sum_entries(hidden, 0, self.extractor.size)
        else:
            self.extractor.tokenize(texts, index)
            memset(hidden, 0, sizeof(float) * self.padded_size)
            while done < self.extractor.token_hashes.size():
                count = min(self.extractor.token_hashes.size() - done, <size_t>WORDS_PER_GROUP)
                feature_count += self.add_word_sums(done, count)
                done += count
            self.extractor.size = self.extractor.missing = 0
            self.extractor.add_word_ngrams()
            feature_count += self.extractor.size + self.extractor.missing
            self.sum_entries(self.word_sums.data(), 0, self.extractor.size)
            simd.add_to(hidden, self.word_sums.data(), self.padded_size)
            bag_ops.scale(hidden, self.padded_size, 1.0 / max(1, feature_count))
        return require_finite_score(bag_ops.l1_norm(hidden, self.padded_size))

    cdef inline void sum_entries(self, float* out, size_t start, size_t end) noexcept nogil:
        bag_ops.sum_bag(
            out, self.input_rows, self.inputs.strides[0], self.size,
            self.extractor.entries.data() + start, end - start, end - start,
        )

    cdef int64_t add_word_sums(self, size_t first, int count) except -1 nogil:
        """Add the rows of words and their character n-grams to `hidden`. Return their number.

        Each stage loops over all the words, so that their cache misses overlap.
        """
        cdef const Word* words = &self.extractor.splitter.words[first]
        cdef const uint32_t* hashes = &self.extractor.token_hashes[first]
        cdef WordLookup lookups[WORDS_PER_GROUP]
        cdef CachedWord* cached
        cdef int64_t feature_count = 0
        cdef size_t size = self.padded_size
        cdef int i
        for i in range(count):
            lookups[i].slot = (hashes[i] ^ hashes[i] >> 16) & (self.cache.size() - 1)
            simd.prefetch(&self.cache[lookups[i].slot])
            simd.prefetch(&self.cached_sums[lookups[i].slot * size])
        self.extractor.size = 0
        for i in range(count):
            cached = &self.cache[lookups[i].slot]
            lookups[i].is_miss = cached.hashed != hashes[i] or cached.size != words[i].size or (
                memcmp(cached.text, words[i].start, words[i].size) != 0
            )
            if lookups[i].is_miss:
                self.extract_word(words[i], hashes[i], &lookups[i])
            else:
                self.extractor.word_hashes.push_back(hashes[i])
                lookups[i].feature_count = cached.feature_count
        for i in range(count):
            feature_count += lookups[i].feature_count
            if lookups[i].is_miss:
                self.sum_entries(&self.word_sums[i * size], lookups[i].start, lookups[i].end)
                simd.add_to(self.hidden.data(), &self.word_sums[i * size], size)
            else:
                simd.add_to(self.hidden.data(), &self.cached_sums[lookups[i].slot * size], size)
        for i in range(count):
            if lookups[i].is_miss and lookups[i].feature_count:
                self.cache_word(words[i], hashes[i], &lookups[i], &self.word_sums[i * size])
        return feature_count

    cdef inline int extract_word(
        self, Word word, uint32_t hashed, WordLookup* lookup
    ) except -1 nogil:
        cdef size_t i
        lookup.start = self.extractor.size
        self.extractor.missing = 0
        self.extractor.add_word(word, hashed)
        self.extractor.add_character_ngrams()
        lookup.end = self.extractor.size
        lookup.feature_count = lookup.end - lookup.start + self.extractor.missing
        for i in range(lookup.start, lookup.end):
            simd.prefetch(&self.inputs[self.extractor.entries[i].row, 0])
        return 0

    cdef inline void cache_word(
        self, Word word, uint32_t hashed, const WordLookup* lookup, const float* total
    ) noexcept nogil:
        cdef CachedWord* cached = &self.cache[lookup.slot]
        if word.size <= MAX_CACHED_WORD_BYTES:
            cached.hashed, cached.size = hashed, word.size
            cached.feature_count = lookup.feature_count
            memcpy(cached.text, word.start, word.size)
            simd.copy(&self.cached_sums[lookup.slot * self.padded_size], total, self.padded_size)

    cdef inline float score(self, int row) noexcept nogil:
        if self.has_hidden:
            return simd.dot(self.hidden.data(), &self.outputs[row, 0], self.padded_size)
        return self.hidden[row]

    cdef int compute_probabilities(self) except -1 nogil:
        """Take the softmax of the scores or, for independent labels, the sigmoid of each."""
        cdef float* values = self.probabilities.data()
        cdef int j
        for j in range(self.label_count):
            values[j] = self.score(j)
        require_finite_score(bag_ops.l1_norm(values, self.label_count))
        if self.loss_kind == SOFTMAX_LOSS:
            bag_ops.softmax(values, self.label_count, 1)
            return 0
        for j in range(self.label_count):
            values[j] = table_sigmoid(values[j]) if self.extractor.is_mean else sigmoid(values[j])
        return 0

    cdef int find_top(
        self, TextBatch texts, int64_t index, int k, float threshold, bint labels_blank,
        bint keeps_best=False,
    ) except -1 nogil:
        """Leave a text's k likeliest labels in `best`, in order.

        A blank text has none unless `labels_blank`. With `keeps_best`, any other has one at least.
        """
        self.compute_hidden(texts, index)
        cdef size_t word_count = self.extractor.splitter.words.size() - 1  # without the </s>
        if not labels_blank and self.extractor.splitter.is_blank(word_count):
            self.top.reset(self.best.data(), k)
            return 0
        if self.loss_kind != HIERARCHICAL_LOSS:
            self.compute_probabilities()
        self.select_labels(k, threshold)
        if keeps_best and not self.top.size:
            self.select_labels(1, 0)
        self.top.sort()
        return 0

    cdef int select_labels(self, int k, float threshold) except -1 nogil:
        cdef int j
        if self.loss_kind == HIERARCHICAL_LOSS:
            return self.search_tree(k, threshold)
        self.top.reset(self.best.data(), k)
        for j in range(self.label_count):
            if self.probabilities[j] >= threshold and self.top.admits(self.probabilities[j]):
                self.top.add(ScoredLabel(min(self.probabilities[j], <float>1), j))
        return 0

    cdef int search_tree(self, int k, float threshold) except -1 nogil:
        """Find the top k leaves of the Huffman tree by depth-first branch and bound.

        The likelier child goes first, so that most others are pruned. A leaf is ~label.
        """
        cdef ScoredLabel* stack = self.stack.data()
        cdef ScoredLabel node
        cdef float score, odds, likelier
        cdef int n = 1  # nodes on the stack
        self.top.reset(self.best.data(), k)
        stack[0] = ScoredLabel(1, 0 if self.label_count > 1 else ~0)
        while n:
            n -= 1
            node = stack[n]
            if node.probability < threshold or not self.top.admits(node.probability):
                continue
            if node.label < 0:
                self.top.add(ScoredLabel(node.probability, ~node.label))
                continue
            score = self.score(node.label)
            require_finite_score(score)
            odds = expf(-abs(score))
            likelier = node.probability / (1 + odds)
            stack[n] = ScoredLabel(likelier * odds, self.children[node.label, <int>(score <= 0)])
            stack[n + 1] = ScoredLabel(likelier, self.children[node.label, <int>(score > 0)])
            n += 2
        return 0
