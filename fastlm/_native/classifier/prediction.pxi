# Prediction: a text's hidden vector, the probabilities of the labels, and the top k of those.
#
# Where a text is the mean of its rows, the sum of a word's row and its character n-grams' rows is
# the same in every text. A direct-mapped cache keeps those sums. A word that was used gets a second
# chance before it is replaced, so the many rare words seldom evict the frequent ones.
#
# An SVM's rows are sparse, and its hidden vector is the labels' logits, by its `Calibration`.
#
# The scores of several texts are one matrix product, so that each output row is read once for all.

cdef enum:
    MAX_CACHED_WORDS = 1 << 16
    WORD_CACHE_FLOATS = 1 << 22  # at most
    MAX_CACHED_WORD_BYTES = 24
    WORDS_PER_GROUP = 32
    PART_BYTES = 1 << 15  # of a long text
    MAX_KEPT_BYTES = 1 << 23  # of buffers, in a worker that is used again
    TEXTS_PER_TILE = 16
    LABELS_PER_TILE = 32  # a multiple of any SIMD vector's lanes
    MAX_TILE_SCORES = 1 << 20
    SIGMOID_STEPS = 32  # for each unit of fastText's look-up table
    SIGMOID_LIMIT = 8
    SPARSE_PREFETCH = 8  # rows ahead


cdef float LOWEST_SCORE = -1e30


cdef struct WordKey:  # with its size, this identifies a word of up to MAX_CACHED_WORD_BYTES
    uint64_t first, middle, last


cdef struct CachedWord:  # 32 bytes, so that none spans two cache lines
    WordKey key
    uint32_t hashed
    short feature_count  # or STOP_WORD
    uint8_t size, was_used


cdef struct WordLookup:
    WordKey key
    uint32_t slot, hashed
    int64_t feature_count  # or STOP_WORD
    size_t start, end  # of its entries, after a miss


cdef inline WordKey word_key(Word word) noexcept nogil:
    """Cover a word with overlapping loads. A branch on its size would mispredict."""
    cdef uint64_t zero = 0
    cdef const uint8_t* sources[2]
    cdef size_t size = word.size, last = max(size, <size_t>8) - 8
    cdef uint32_t head, tail
    cdef WordKey key
    sources[0], sources[1] = <const uint8_t*>&zero, word.start
    memcpy(&key.first, sources[size >= 8], 8)
    memcpy(&key.middle, sources[size >= 8] + last // 2, 8)
    memcpy(&key.last, sources[size >= 8] + last, 8)
    memcpy(&head, sources[size >= 4], 4)
    memcpy(&tail, sources[size >= 4] + max(size, <size_t>4) - 4, 4)
    cdef uint32_t few = word.start[0] | word.start[size // 2] << 8 | word.start[size - 1] << 16
    key.middle ^= <uint64_t>tail << 32 | head | (few & -<uint32_t>(size < 4))
    return key


cdef inline uint32_t hash_key(WordKey key) noexcept nogil:
    cdef uint64_t mixed = (key.first * GOLDEN_GAMMA + key.middle) * GOLDEN_GAMMA
    return ((mixed ^ mixed >> 32) + key.last) * GOLDEN_GAMMA >> 40


cdef inline bint holds_word(const CachedWord* cached, WordKey key, size_t size) noexcept nogil:
    return not (
        (cached.key.first ^ key.first) | (cached.key.middle ^ key.middle)
        | (cached.key.last ^ key.last) | (cached.size ^ size)
    )


cdef inline float sigmoid(float score) noexcept nogil:
    return 1 / (1 + expf(-score))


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
        const uint8_t[::1] sparse_data
        const int64_t[::1] sparse_offsets
        const float[::1] scales, intercepts, link, shifts
        float link_limit, rival_weight
        ClassifierLoss loss_kind
        int size, padded_size, label_count
        int tile_texts, score_pitch
        bint has_hidden, scans_backwards
        unique_ptr[simd.RowOps] ops
        vector[float*] output_rows  # and spare ones
        vector[float] hidden_rows, score_rows  # for a tile of texts
        bint[TEXTS_PER_TILE] is_blank
        float[2 * SIGMOID_LIMIT * SIGMOID_STEPS + 1] sigmoids
        vector[float] partial_sum
        size_t cache_slots  # a power of two, or 0 without a cache
        float[:, ::1] word_sums  # a row for each slot, and then for each word of a group
        float[:, ::1] cache_memory  # whose pages cost nothing until they are used
        CachedWord* cache
        vector[ScoredLabel] best, stack
        TopLabels top  # a heap in `best`

    def __init__(self, task, int64_t part_bytes=PART_BYTES):
        cdef int i
        self.extractor = FeatureExtractor(task.features, part_bytes)
        self.outputs, self.children = task.outputs, task.children
        if isinstance(task.inputs, SparseRows):
            self.sparse_data, self.sparse_offsets, self.scales = task.inputs
            self.size = self.scales.shape[0]
        else:
            self.inputs, self.scales = task.inputs, None
            self.input_rows = &self.inputs[0, 0] if self.inputs.shape[0] else NULL
            self.size = task.inputs.shape[1] // sizeof(float)
        self.link = None
        if task.calibration is not None:
            self.intercepts, self.link, self.shifts, self.rival_weight = task.calibration
        self.link_limit = LINK_LIMIT
        self.has_hidden = task.outputs is not None
        self.loss_kind = OBJECTIVES.index(task.objective)
        self.class_indices, self.label_count = task.class_indices, len(task.class_indices)
        self.padded_size = round_up_to_lanes(self.size)
        self.score_pitch = (self.label_count // LABELS_PER_TILE + 1) * LABELS_PER_TILE
        self.tile_texts = max(1, min(<int>TEXTS_PER_TILE, MAX_TILE_SCORES // self.score_pitch))
        self.hidden_rows.resize(self.tile_texts * self.padded_size)
        self.score_rows.resize(self.tile_texts * self.score_pitch)
        self.ops.reset(simd.new_row_ops(self.size))
        for i in range(self.score_pitch if self.has_hidden else 0):
            self.output_rows.push_back(<float*>&self.outputs[min(i, self.label_count - 1), 0])
        for i in range(2 * SIGMOID_LIMIT * SIGMOID_STEPS + 1):
            self.sigmoids[i] = sigmoid(<float>i / SIGMOID_STEPS - SIGMOID_LIMIT)
        self.best.resize(self.label_count + 1)
        self.stack.resize(self.label_count + 1)
        if self.extractor.is_mean and self.extractor.max_n:
            slots = min(MAX_CACHED_WORDS, max(1, WORD_CACHE_FLOATS // self.padded_size))
            self.cache_slots = 1 << (int(slots).bit_length() - 1)
            cache_bytes = self.cache_slots * sizeof(CachedWord)
            self.cache_memory = aligned_zeros(1, cache_bytes // sizeof(float))
            self.cache = <CachedWord*>&self.cache_memory[0, 0]
            self.word_sums = aligned_zeros(self.cache_slots + WORDS_PER_GROUP, self.padded_size)
            self.partial_sum.resize(self.padded_size)

    @property
    def is_oversized(self):
        """Whether a long text has left so much memory that the worker should be dropped."""
        return self.extractor.buffer_bytes() > MAX_KEPT_BYTES

    def rank(self, TextBatch texts not None, int64_t first, int64_t end, tuple limits not None):
        """Return the `Ranking` of a range of texts, within the `Limits`."""
        cdef int k = limits[0], i, count
        cdef float threshold = limits[1]
        cdef bint keeps_best = limits[2], labels_blank = limits[3]
        cdef Ranking ranking = Ranking.__new__(Ranking)
        ranking.width = 1 if keeps_best else k
        with nogil:
            while first < end:
                count = self.score_tile(texts, first, end)
                for i in range(count):
                    if labels_blank or not self.is_blank[i]:
                        self.find_top(i, k, threshold, keeps_best)
                        self.append_top(ranking)
                    ranking.ends.push_back(ranking.predictions.size())
                first += count
        return ranking

    cdef inline int append_top(self, Ranking ranking) except -1 nogil:
        cdef ScoredLabel scored
        for scored in self.best.data()[:self.top.size]:
            ranking.predictions.push_back(
                Prediction(self.class_indices[scored.label], scored.probability)
            )
        ranking.width = max(ranking.width, self.top.size)
        return 0

    def fill_probabilities(
        self, TextBatch texts not None, int64_t first, int64_t end, float[:, ::1] out
    ):
        """Fill the rows of a range of texts with the probability of every class."""
        cdef float* values
        cdef int i, j, count
        with nogil:
            while first < end:
                count = self.score_tile(texts, first, end)
                for i in range(count):
                    values = self.scores(i)
                    if self.loss_kind == HIERARCHICAL_LOSS:
                        self.search_tree(i, self.label_count, 0)
                        for j in range(self.top.size):
                            values[self.best[j].label] = self.best[j].probability
                    else:
                        self.to_probabilities(values)
                    for j in range(self.label_count):
                        out[first + i, self.class_indices[j]] = values[j]
                first += count

    def fill_vectors(self, TextBatch texts not None, int64_t first, int64_t end, float[:, ::1] out):
        """Fill the rows of a range of texts with their hidden vectors."""
        cdef int64_t index
        with nogil:
            for index in range(first, end):
                self.compute_hidden(texts, index, self.hidden(0))
                memcpy(&out[index, 0], self.hidden(0), sizeof(float) * out.shape[1])

    cdef inline float* hidden(self, int text) noexcept nogil:
        return &self.hidden_rows[<size_t>text * self.padded_size]

    cdef inline float* scores(self, int text) noexcept nogil:
        return &self.score_rows[<size_t>text * self.score_pitch]

    cdef int score_tile(self, TextBatch texts, int64_t first, int64_t end) except -1 nogil:
        """Compute the next texts' hidden vectors, and scores unless in a tree. Return how many."""
        cdef float* hidden_rows[TEXTS_PER_TILE]
        cdef int i, label, count = min(end - first, <int64_t>self.tile_texts)
        cdef int tiles = (self.label_count + LABELS_PER_TILE - 1) // LABELS_PER_TILE
        for i in range(count):
            hidden_rows[i] = self.hidden(i)
            self.compute_hidden(texts, first + i, hidden_rows[i])
            self.is_blank[i] = self.extractor.is_blank
            if not self.has_hidden:
                memcpy(self.scores(i), hidden_rows[i], sizeof(float) * self.label_count)
        if self.loss_kind == HIERARCHICAL_LOSS or not self.has_hidden:
            return count
        self.scans_backwards = not self.scans_backwards  # to start with the rows still in cache
        for i in range(tiles):
            label = LABELS_PER_TILE * (tiles - 1 - i if self.scans_backwards else i)
            self.ops.get().dots(
                hidden_rows, count, &self.output_rows[label],
                (min(<int>LABELS_PER_TILE, self.label_count - label) + 3) & ~3,
                self.scores(0) + label, self.score_pitch,
            )
        return count

    cdef int compute_hidden(self, TextBatch texts, int64_t index, float* hidden) except -1 nogil:
        cdef int64_t feature_count = 0
        if not self.cache_slots:
            self.extractor.size = 0
            self.extractor.add_text(texts, index, False)
            if self.scales is None:
                self.sum_entries(hidden, 0, self.extractor.size)
            else:
                self.sum_sparse_entries(hidden)
            if self.link is not None:
                self.calibrate(hidden)
        else:
            memset(hidden, 0, sizeof(float) * self.padded_size)
            self.extractor.begin_text()
            while self.extractor.position != TEXT_END:
                self.extractor.split_part(texts, index)
                feature_count += self.add_part(hidden)
            bag_ops.scale(hidden, self.padded_size, 1.0 / max(1, feature_count))
        return require_finite_score(bag_ops.l1_norm(hidden, self.padded_size))

    cdef int64_t add_part(self, float* hidden) except -1 nogil:
        """Add the rows of the part that has been split, and return their number."""
        cdef int64_t feature_count = 0
        cdef size_t count, done = 0
        while done < self.extractor.splitter.words.size():
            count = min(self.extractor.splitter.words.size() - done, <size_t>WORDS_PER_GROUP)
            feature_count += self.add_word_sums(hidden, done, count)
            done += count
        self.extractor.size = self.extractor.missing = 0
        self.extractor.add_word_ngrams()
        self.sum_entries(self.partial_sum.data(), 0, self.extractor.size)
        simd.add_to(hidden, self.partial_sum.data(), self.padded_size)
        return feature_count + self.extractor.size + self.extractor.missing

    cdef inline void sum_entries(self, float* out, size_t start, size_t end) noexcept nogil:
        bag_ops.sum_bag(
            out, self.input_rows, self.inputs.strides[0], self.size,
            self.extractor.entries.data() + start, end - start, end - start,
        )

    cdef void sum_sparse_entries(self, float* out) noexcept nogil:
        cdef const BagEntry* bag = self.extractor.entries.data()
        cdef const int64_t* offsets = &self.sparse_offsets[0]
        cdef const uint8_t* data = &self.sparse_data[0]
        cdef const float* scales = &self.scales[0]
        cdef const int64_t* span
        cdef int64_t i, count = self.extractor.size
        cdef int size = self.size
        memset(out, 0, sizeof(float) * size)
        for i in range(count):
            simd.prefetch(&offsets[bag[i].row])
        for i in range(count):
            simd.prefetch(data + offsets[bag[min(i + SPARSE_PREFETCH, count - 1)].row])
            span = &offsets[bag[i].row]
            add_sparse_row(out, size, data + span[0], span[1] - span[0], bag[i].weight)
        for i in range(size):
            out[i] *= scales[i]

    cdef void calibrate(self, float* sums) noexcept nogil:
        """Replace the SVMs' sums by logits."""
        cdef const float* link = &self.link[0]
        cdef int j, piece, pieces = self.link.shape[0] - 1
        cdef float position, limit = self.link_limit, pieces_per_unit = pieces / (2 * limit)
        cdef float score, best = sums[0] + self.intercepts[0], second = LOWEST_SCORE
        cdef int best_label = 0
        for j in range(1, self.size):
            score = sums[j] + self.intercepts[j]
            if score > best:
                second, best, best_label = best, score, j
            elif score > second:
                second = score
        cdef float by_rival = self.rival_weight * best
        for j in range(self.size):
            position = (sums[j] + self.intercepts[j] + limit) * pieces_per_unit
            piece = <int>min(position, <float>(pieces - 1)) if position > 0 else 0
            sums[j] = link[piece] + (position - piece) * (link[piece + 1] - link[piece])
            sums[j] += self.shifts[j] + by_rival
        sums[best_label] += self.rival_weight * (second - best)

    cdef int64_t add_word_sums(self, float* hidden, size_t first, int count) except -1 nogil:
        """Add the rows of words and their character n-grams to `hidden`. Return their number.

        Each stage loops over all the words, so that their cache misses overlap.
        """
        cdef const Word* words = &self.extractor.splitter.words[first]
        cdef WordLookup lookups[WORDS_PER_GROUP]
        cdef BagEntry sums[WORDS_PER_GROUP]  # rows of `word_sums`
        cdef int misses[WORDS_PER_GROUP]
        cdef int64_t feature_count = 0
        cdef int i, miss_count = self.look_up(words, count, lookups, misses)
        for i in range(count):
            sums[i] = BagEntry(lookups[i].slot, 1)
        for i in misses[:miss_count]:
            lookups[i].hashed = self.extractor.hash_token(words[i])
        self.extractor.size = 0
        for i in misses[:miss_count]:
            self.extract_word(words[i], &lookups[i])
        for i in misses[:miss_count]:
            sums[i].row = self.cache_slots + i
            self.sum_entries(&self.word_sums[sums[i].row, 0], lookups[i].start, lookups[i].end)
        bag_ops.sum_bag(
            self.partial_sum.data(), &self.word_sums[0, 0], self.word_sums.strides[0], self.size,
            &sums[0], count, count,
        )
        simd.add_to(hidden, self.partial_sum.data(), self.padded_size)
        for i in misses[:miss_count]:
            self.cache_word(words[i], &lookups[i], &self.word_sums[sums[i].row, 0])
        for i in range(count):
            feature_count += max(0, lookups[i].feature_count)
            if self.extractor.word_ngrams > 1 and lookups[i].feature_count != STOP_WORD:
                self.extractor.word_hashes.push_back(lookups[i].hashed)
        return feature_count

    cdef inline int look_up(
        self, const Word* words, int count, WordLookup* lookups, int* misses
    ) noexcept nogil:
        """Find words in the cache, with no branch. List those that are missing, and count them."""
        cdef CachedWord* cached
        cdef int i, miss_count = 0
        cdef bint is_hit
        for i in range(count):
            lookups[i].key = word_key(words[i])
            lookups[i].slot = hash_key(lookups[i].key) & (self.cache_slots - 1)
            simd.prefetch(&self.cache[lookups[i].slot])
            simd.prefetch(&self.word_sums[lookups[i].slot, 0])
        for i in range(count):
            cached = &self.cache[lookups[i].slot]
            is_hit = holds_word(cached, lookups[i].key, words[i].size)
            cached.was_used |= is_hit
            lookups[i].hashed = cached.hashed
            lookups[i].feature_count = cached.feature_count
            misses[miss_count] = i
            miss_count += not is_hit
        return miss_count

    cdef inline int extract_word(self, Word word, WordLookup* lookup) except -1 nogil:
        cdef size_t i
        lookup.start = lookup.end = self.extractor.size
        self.extractor.missing = 0
        if not self.extractor.add_word(word, lookup.hashed):
            lookup.feature_count = STOP_WORD
            return 0
        self.extractor.add_character_ngrams()
        lookup.end = self.extractor.size
        lookup.feature_count = lookup.end - lookup.start + self.extractor.missing
        for i in range(lookup.start, lookup.end):
            simd.prefetch(&self.inputs[self.extractor.entries[i].row, 0])
        return 0

    cdef inline void cache_word(
        self, Word word, const WordLookup* lookup, const float* total
    ) noexcept nogil:
        cdef CachedWord* cached = &self.cache[lookup.slot]
        if word.size > MAX_CACHED_WORD_BYTES:
            return
        if cached.was_used:
            cached.was_used = False
            return
        cached.key = lookup.key
        cached.size = word.size
        cached.hashed = lookup.hashed
        cached.feature_count = lookup.feature_count
        simd.copy(&self.word_sums[lookup.slot, 0], total, self.padded_size)

    cdef inline float table_sigmoid(self, float score) noexcept nogil:
        """Return the value in fastText's look-up table."""
        if abs(score) > SIGMOID_LIMIT:
            return score > 0
        return self.sigmoids[<int>(SIGMOID_STEPS * (score + SIGMOID_LIMIT))]

    cdef int to_probabilities(self, float* values) except -1 nogil:
        """Take the softmax of the scores or, for independent labels, the sigmoid of each."""
        cdef int j
        require_finite_score(bag_ops.l1_norm(values, self.label_count))
        if self.loss_kind == SOFTMAX_LOSS:
            bag_ops.softmax(values, self.label_count, 1)
        elif self.extractor.is_mean:
            for j in range(self.label_count):
                values[j] = self.table_sigmoid(values[j])
        else:
            for j in range(self.label_count):
                values[j] = sigmoid(values[j])
        return 0

    cdef int find_top(self, int text, int k, float threshold, bint keeps_best) except -1 nogil:
        """Leave the k likeliest labels of a tile's text in `best`, in order.

        With `keeps_best`, there is one at least.
        """
        if self.loss_kind != HIERARCHICAL_LOSS:
            self.to_probabilities(self.scores(text))
        self.select_labels(text, k, threshold)
        if keeps_best and not self.top.size:
            self.select_labels(text, 1, 0)
        self.top.sort()
        return 0

    cdef int select_labels(self, int text, int k, float threshold) except -1 nogil:
        cdef const float* probabilities = self.scores(text)
        cdef int j
        if self.loss_kind == HIERARCHICAL_LOSS:
            return self.search_tree(text, k, threshold)
        self.top.reset(self.best.data(), k)
        for j in range(self.label_count):
            if probabilities[j] >= threshold:
                self.top.add(ScoredLabel(min(probabilities[j], <float>1), j))
                if self.top.size == k:  # the heap's least
                    threshold = self.best[0].probability
        return 0

    cdef int search_tree(self, int text, int k, float threshold) except -1 nogil:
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
            score = self.scores(text)[node.label]
            if self.has_hidden:
                score = simd.dot(self.hidden(text), self.output_rows[node.label], self.padded_size)
            require_finite_score(score)
            odds = expf(-abs(score))
            likelier = node.probability / (1 + odds)
            stack[n] = ScoredLabel(likelier * odds, self.children[node.label, <int>(score <= 0)])
            stack[n + 1] = ScoredLabel(likelier, self.children[node.label, <int>(score > 0)])
            n += 2
        return 0
