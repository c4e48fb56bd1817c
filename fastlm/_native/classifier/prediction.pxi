# From texts to labels.

cimport cython
from libc.math cimport expf, floorf, isfinite
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.classifier.texts cimport Texts, Word
from fastlm._native.simd cimport bags as bag_ops
from fastlm._native.simd.bags cimport Best, Guess

from fastlm._base.errors import InputError
from fastlm._native.classifier.records import OBJECTIVES


cdef enum:
    MEMORY_FLOATS = 1 << 18  # of the remembered sums
    LONGEST_REMEMBERED = 24
    WORDS_AT_ONCE = 32


cdef struct Remembered:  # a word whose sum is kept
    uint32_t hashed
    uint8_t size
    uint8_t spelling[LONGEST_REMEMBERED]
    unsigned short features


cdef struct Visit:  # to a word of a text
    size_t place  # among the remembered
    bint is_new
    size_t start, end  # of its entries
    int64_t features


cdef inline float sigmoid(float score) noexcept nogil:
    return 1 / (1 + expf(-score))


cdef inline float stepped_sigmoid(float score) noexcept nogil:
    """What fastText reads from its table."""
    return 0 if score < -8 else 1 if score > 8 else sigmoid(floorf(32 * (score + 8)) / 32 - 8)


@cython.final
cdef class Predictor:
    """One thread's view of a `PredictionTask`. Results don't depend on what it remembers."""

    cdef:
        Bagger bagger
        const uint8_t[:, :] inputs
        const float[:, ::1] outputs
        const int32_t[:, ::1] children
        const int32_t[::1] classes
        const uint8_t* rows
        Loss loss
        int size, length, label_count
        bint is_direct
        vector[float] hidden, parts, chances, sums
        vector[Remembered] remembered
        vector[Guess] guesses, branches
        Best best

    def __init__(self, task):
        self.bagger, self.inputs, self.outputs = Bagger(task.features), task.inputs, task.outputs
        self.loss, self.is_direct = OBJECTIVES.index(task.objective), task.outputs is None
        self.children, self.classes = task.children, task.classes
        self.size, self.label_count = task.inputs.shape[1] // 4, len(task.classes)
        self.length = in_vectors(self.size)
        self.hidden.resize(self.length)
        self.rows = &self.inputs[0, 0] if self.inputs.shape[0] else NULL
        self.chances.resize(in_vectors(self.label_count))
        self.guesses.resize(self.label_count + 1)
        self.branches.resize(self.label_count + 1)
        if self.bagger.is_mean and self.bagger.max_n:
            self.remembered.resize(1 << (MEMORY_FLOATS // self.length).bit_length() >> 1 or 1)
            self.parts.resize(WORDS_AT_ONCE * self.length)
            self.sums.resize(self.remembered.size() * self.length)

    def rank(
        self, Texts texts not None, int64_t first, int32_t[:, ::1] labels, float[:, ::1] chances,
        float threshold,
    ):
        """Fill a row for each text from `first` on. It ends with -1 where labels run out."""
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(labels.shape[0]):
                self.choose(texts, first + i, labels.shape[1], threshold)
                for j in range(labels.shape[1]):
                    labels[i, j], chances[i, j] = -1, 0
                for j in range(self.best.size):
                    labels[i, j] = self.classes[self.guesses[j].label]
                    chances[i, j] = self.guesses[j].chance

    def rank_one(self, Texts texts not None, int most, float threshold, list names):
        """Return the same for the first text as two lists, which cost less than arrays."""
        cdef int j
        with nogil:
            self.choose(texts, 0, most, threshold)
        return (
            [names[self.classes[self.guesses[j].label]] for j in range(self.best.size)],
            [self.guesses[j].chance for j in range(self.best.size)],
        )

    def spread(self, Texts texts not None, int64_t first, float[:, ::1] chances):
        """Fill a row with the chance of every class for each text."""
        cdef Py_ssize_t i, j
        with nogil:
            for i in range(chances.shape[0]):
                self.embed(texts, first + i)
                if self.loss == TREE_LOSS:
                    self.descend(self.label_count, 0)
                    for j in range(self.best.size):
                        self.chances[self.guesses[j].label] = self.guesses[j].chance
                else:
                    self.weigh_labels()
                for j in range(self.label_count):
                    chances[i, self.classes[j]] = self.chances[j]

    def embed_all(self, Texts texts not None, int64_t first, float[:, ::1] vectors):
        cdef Py_ssize_t i
        with nogil:
            for i in range(vectors.shape[0]):
                self.embed(texts, first + i)
                memcpy(&vectors[i, 0], self.hidden.data(), 4 * vectors.shape[1])

    cdef int embed(self, Texts texts, int64_t index) except -1 nogil:
        cdef int64_t features = 0
        cdef size_t count, at = 0
        if self.remembered.empty():
            self.bagger.size = 0
            self.bagger.add_text(texts, index, False)
            self.sum_rows(self.hidden.data(), 0, self.bagger.size)
        else:
            self.bagger.begin(texts, index)
            memset(self.hidden.data(), 0, 4 * self.length)
            while at < self.bagger.all_hashes.size():
                count = min(self.bagger.all_hashes.size() - at, <size_t>WORDS_AT_ONCE)
                features += self.add_words(at, count)
                at += count
            self.bagger.size = self.bagger.absent = 0
            self.bagger.add_word_ngrams()
            features += self.bagger.size + self.bagger.absent
            self.sum_rows(self.parts.data(), 0, self.bagger.size)
            simd.add_to(self.hidden.data(), self.parts.data(), self.length)
            bag_ops.scale(self.hidden.data(), self.length, 1.0 / max(1, features))
        return self.require_finite(bag_ops.sum_of_sizes(self.hidden.data(), self.length))

    cdef inline int require_finite(self, float value) except -1 nogil:
        if not isfinite(value):
            with gil:
                raise InputError("a score is not finite: the model is damaged, or has diverged")
        return 0

    cdef inline void sum_rows(self, float* out, size_t start, size_t end) noexcept nogil:
        bag_ops.sum_bag(
            out, self.rows, self.inputs.strides[0], self.size, self.bagger.store.data() + start,
            end - start, end - start,
        )

    cdef int64_t add_words(self, size_t first, int count) except -1 nogil:
        """Add the rows of words and their character n-grams, and return how many they are.

        Each stage takes all the words, so that their rows are fetched side by side.
        """
        cdef const Word* words = &self.bagger.cutter.words[first]
        cdef const uint32_t* hashes = &self.bagger.all_hashes[first]
        cdef Visit visits[WORDS_AT_ONCE]
        cdef Visit* visit
        cdef Remembered* slot
        cdef int64_t features = 0
        cdef size_t at, length = self.length
        cdef int i
        for i in range(count):
            at = visits[i].place = (hashes[i] ^ hashes[i] >> 16) & (self.remembered.size() - 1)
            simd.prefetch(&self.remembered[at])
            simd.prefetch(&self.sums[at * length])
        self.bagger.size = 0
        for i in range(count):
            visit, slot = &visits[i], &self.remembered[visits[i].place]
            visit.is_new = not (slot.hashed == hashes[i] and slot.size == words[i].size and (
                memcmp(slot.spelling, words[i].start, words[i].size) == 0
            ))
            if visit.is_new:
                self.look_up(words[i], hashes[i], visit)
            else:
                self.bagger.word_hashes.push_back(hashes[i])
                visit.features = slot.features
        for i in range(count):
            visit, features = &visits[i], features + visits[i].features
            if visit.is_new:
                self.sum_rows(&self.parts[i * length], visit.start, visit.end)
                simd.add_to(self.hidden.data(), &self.parts[i * length], length)
            else:
                simd.add_to(self.hidden.data(), &self.sums[visit.place * length], length)
        for i in range(count):
            visit, slot = &visits[i], &self.remembered[visits[i].place]
            if visit.is_new and visit.features and words[i].size <= LONGEST_REMEMBERED:
                slot.hashed, slot.size, slot.features = hashes[i], words[i].size, visit.features
                memcpy(slot.spelling, words[i].start, words[i].size)
                simd.copy(&self.sums[visit.place * length], &self.parts[i * length], length)
        return features

    cdef inline int look_up(self, Word word, uint32_t hashed, Visit* visit) except -1 nogil:
        cdef size_t at
        visit.start, self.bagger.absent = self.bagger.size, 0
        self.bagger.add_word(word, hashed)
        self.bagger.add_character_ngrams()
        visit.end = self.bagger.size
        visit.features = visit.end - visit.start + self.bagger.absent
        for at in range(visit.start, visit.end):
            simd.prefetch(&self.inputs[self.bagger.store[at].row, 0])
        return 0

    cdef inline float score(self, int row) noexcept nogil:
        if self.is_direct:
            return self.hidden[row]
        return simd.dot(self.hidden.data(), &self.outputs[row, 0], self.length)

    cdef int weigh_labels(self) except -1 nogil:
        cdef float* chances = self.chances.data()
        cdef int j
        for j in range(self.label_count):
            chances[j] = self.score(j)
        self.require_finite(bag_ops.sum_of_sizes(chances, self.label_count))
        if self.loss == SOFTMAX_LOSS:
            bag_ops.softmax(chances, self.label_count, 1)
            return 0
        for j in range(self.label_count):
            chances[j] = stepped_sigmoid(chances[j]) if self.bagger.is_mean else sigmoid(chances[j])
        return 0

    cdef int choose(self, Texts texts, int64_t index, int most, float threshold) except -1 nogil:
        """Leave the best `guesses` in order."""
        cdef int j
        self.embed(texts, index)
        if self.loss == TREE_LOSS:
            self.descend(most, threshold)
        else:
            self.weigh_labels()
            self.best.heap, self.best.size, self.best.most = self.guesses.data(), 0, most
            for j in range(self.label_count):
                if self.chances[j] >= threshold and self.best.admits(self.chances[j]):
                    self.best.add(Guess(min(self.chances[j], <float>1), j))
        self.best.sort()
        return 0

    cdef int descend(self, int most, float threshold) except -1 nogil:
        """Search the tree, the likelier branch first, so that most others can be left."""
        cdef Guess* branches = self.branches.data()
        cdef Guess at
        cdef float score, odds, likelier
        cdef int waiting = 1
        self.best.heap, self.best.size, self.best.most = self.guesses.data(), 0, most
        branches[0] = Guess(1, 0 if self.label_count > 1 else ~0)
        while waiting:
            waiting -= 1
            at = branches[waiting]
            if at.chance < threshold or not self.best.admits(at.chance):
                continue
            if at.label < 0:
                self.best.add(Guess(at.chance, ~at.label))
                continue
            score = self.score(at.label)
            self.require_finite(score)
            odds = expf(-abs(score))
            likelier = at.chance / (1 + odds)
            branches[waiting] = Guess(likelier * odds, self.children[at.label, <int>(score <= 0)])
            branches[waiting + 1] = Guess(likelier, self.children[at.label, <int>(score > 0)])
            waiting += 2
        return 0
