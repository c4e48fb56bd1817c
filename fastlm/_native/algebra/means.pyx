# cython: auto_pickle=False, binding=False
"""Vectors that are means of rows: a word's, of its character n-grams, and a text's, of its words.

The first is fastText's (Bojanowski et al., 2017).
"""

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.algebra.norms cimport inverse_norm
from fastlm._native.text.hashes cimport add_ngram_hashes
from fastlm._native.text.reader cimport Reader, Tokens, spelling, to_array, to_offsets

import numpy as np

from fastlm._native.algebra.unit_vectors import not_finite


cdef enum:
    NO_ROW = -1
    USUAL_NGRAMS = 64  # of a word
    PREFETCH_AHEAD = 4  # in rows
    CACHE_BYTES = 32 << 20  # for the composed vectors of the first words, which are most asked for
    MIN_NOGIL_ROWS = 1 << 10  # for fewer, taking the GIL back may cost more than the work


cdef object FLOAT32 = np.dtype(np.float32), INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef extern from * nogil:
    """
    struct NGramBags {
        std::vector<uint32_t> hashes;
        std::vector<int32_t> rows;
        std::vector<int64_t> ends;
    };
    """
    cppclass NGramBags:
        vector[uint32_t] hashes  # of the last word
        vector[int32_t] rows
        vector[int64_t] ends  # of the words in `rows`


cdef inline const uint8_t* start_of(const uint8_t[::1] text) noexcept nogil:
    return &text[0] if text.shape[0] else NULL


@cython.final
cdef class NGramTable:
    """Finds the row of each n-gram of a word, which is -1 if its bucket is empty.

    `hashes` are those of the trained n-grams, in ascending order. With None, all count as known.
    """

    cdef:
        int min_n, max_n
        const int32_t[::1] row_of_bucket
        const uint32_t[::1] hashes
        bint knows_all

    def __init__(self, int min_n, int max_n, row_of_bucket, hashes):
        self.min_n = min_n
        self.max_n = max_n if len(row_of_bucket) else 0
        self.row_of_bucket = row_of_bucket
        self.knows_all = hashes is None
        self.hashes = hashes

    cdef int add_bag(
        self, const uint8_t* word, size_t size, int32_t own_row, NGramBags* bags
    ) except -1 nogil:
        cdef uint32_t hashed, buckets = self.row_of_bucket.shape[0]
        if bags.rows.empty():
            bags.hashes.reserve(USUAL_NGRAMS)
            bags.rows.reserve(USUAL_NGRAMS)
        bags.hashes.clear()
        add_ngram_hashes(word, size, self.min_n, self.max_n, &bags.hashes)
        if own_row != NO_ROW:
            bags.rows.push_back(own_row)
        for hashed in bags.hashes:
            bags.rows.push_back(self.row_of_bucket[hashed % buckets])
        bags.ends.push_back(bags.rows.size())
        return 0

    cdef int add_bags(
        self, const uint8_t[::1] text, const int64_t[::1] offsets, const int32_t* own_rows,
        NGramBags* bags,
    ) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(offsets.shape[0] - 1):
            self.add_bag(
                start_of(text) + offsets[i], offsets[i + 1] - offsets[i],
                own_rows[i] if own_rows else NO_ROW, bags,
            )
        return 0

    def bags(self, const uint8_t[::1] text, const int64_t[::1] offsets):
        """Return the rows of the n-grams of packed words, and each word's offset among them."""
        cdef NGramBags bags
        with nogil:
            self.add_bags(text, offsets, NULL, &bags)
        return to_array(bags.rows.data(), bags.rows.size(), INT32), to_offsets(bags.ends)

    def knows(self, bytes word):
        """Say if a word has a known n-gram. A collision in a bucket is not enough."""
        cdef vector[uint32_t] hashes
        cdef uint32_t hashed
        if self.knows_all or not self.hashes.shape[0]:
            return self.knows_all
        add_ngram_hashes(word, len(word), self.min_n, self.max_n, &hashes)
        for hashed in hashes:
            if binary_search(&self.hashes[0], &self.hashes[0] + self.hashes.shape[0], hashed):
                return True
        return False

    def subwords(self, word, int32_t own_row):
        """Return the word if it has a row, and its n-grams; and the rows of those that have one."""
        cdef NGramBags bags
        cdef vector[int64_t] rows
        cdef bytes encoded = str.encode(word)
        cdef str text = f"<{encoded.decode()}>"
        cdef Py_ssize_t start, n, end = len(text)
        cdef int32_t row
        self.add_bag(encoded, len(encoded), own_row, &bags)
        names = [] if own_row == NO_ROW else [word]
        for start in range(end if bags.hashes.size() else 0):
            for n in range(max(1, self.min_n), min(self.max_n, end - start) + 1):
                if n > 1 or 0 < start < end - 1:  # a bracket alone is no n-gram
                    names.append(text[start:start + n])
        for row in bags.rows:
            if row != NO_ROW:
                rows.push_back(row)
        return names, to_array(rows.data(), rows.size(), INT64)


@cython.final
cdef class Composer:
    """Averages the rows of words' n-grams, less a `center`.

    An empty bucket counts as zeros, which is what an exported file has there. With `drops_empty`,
    as in fastText's pruned files, it drops out.

    Args:
        matrix: the rows as bytes, since the floats of a mapped file may lie at any address. For
            compressed rows, a function from ids to such a matrix and their indices in it.
        encoding: that of the text that was hashed.
    """

    cdef:
        NGramTable ngrams
        const uint8_t[:, :] matrix
        object decode
        const float[::1] center
        bint drops_empty
        str encoding
        Py_ssize_t size

    def __init__(self, NGramTable ngrams not None, matrix, center, bint drops_empty, str encoding):
        self.ngrams = ngrams
        self.decode = matrix if callable(matrix) else None
        self.matrix = None if callable(matrix) else matrix
        self.center = center
        self.drops_empty = drops_empty
        self.encoding = encoding
        self.size = len(center)

    cdef int average(self, NGramBags* bags, float* out) except -1:
        """Write the mean of each bag."""
        cdef const uint8_t[:, :] matrix = self.matrix
        cdef int32_t[::1] indices
        cdef size_t i
        if self.decode is not None:
            matrix, indices = self.decode(to_array(bags.rows.data(), bags.rows.size(), INT32))
            for i in range(bags.rows.size()):
                bags.rows[i] = indices[i]
        if bags.rows.size() < MIN_NOGIL_ROWS:
            return self.average_in(matrix, bags, out)
        with nogil:
            return self.average_in(matrix, bags, out)

    cdef int average_in(
        self, const uint8_t[:, :] matrix, NGramBags* bags, float* out
    ) except -1 nogil:
        cdef Py_ssize_t j, size = self.size
        cdef int64_t at, end, found, start = 0, prefetched = 0, total = bags.rows.size()
        cdef const int32_t* rows = bags.rows.data()
        cdef const float* center = &self.center[0]
        cdef const uint8_t* row
        cdef float value, divisor
        cdef int faults = 0
        for end in bags.ends:
            memset(out, 0, size * sizeof(float))
            found = 0
            for at in range(start, end):
                while prefetched < min(at + PREFETCH_AHEAD, total):
                    if rows[prefetched] != NO_ROW:
                        simd.prefetch_row(<const float*>&matrix[rows[prefetched], 0], size)
                    prefetched += 1
                if rows[at] != NO_ROW:
                    found += 1
                    row = &matrix[rows[at], 0]
                    for j in range(size):
                        memcpy(&value, row + j * sizeof(float), sizeof(float))
                        out[j] += value
            divisor = max(<int64_t>1, found if self.drops_empty else end - start)
            for j in range(size):
                faults |= out[j] - out[j] != 0
                out[j] = (out[j] - <float>found * center[j]) / divisor
            out += size
            start = end
        if faults:
            with gil:
                raise not_finite()
        return 0

    cdef int compose(self, const uint8_t* word, size_t size, int32_t own_row, float* out) except -1:
        cdef NGramBags bags
        self.ngrams.add_bag(word, size, own_row, &bags)
        return self.average(&bags, out)

    cdef int compose_unseen(self, str word, float* out) except -1:
        cdef bytes encoded = word.encode(self.encoding, "replace")
        return self.compose(encoded, len(encoded), NO_ROW, out)

    def vector(self, word):
        """Return the vector of a word that has no row of its own."""
        cdef vector[float] mean = vector[float](self.size)
        self.compose_unseen(str(word), mean.data())
        return to_array(mean.data(), self.size, FLOAT32)

    def means(self, const uint8_t[::1] text, const int64_t[::1] offsets, own_rows=None):
        """Return the vectors of packed words, each with its own row if those are given."""
        means = np.empty((offsets.shape[0] - 1, self.size), FLOAT32)
        if not len(means):
            return means
        cdef float[:, ::1] out = means
        cdef const int32_t[::1] rows = own_rows
        cdef const int32_t* first_row = NULL
        cdef NGramBags bags
        if own_rows is not None:
            first_row = &rows[0]
        with nogil:
            self.ngrams.add_bags(text, offsets, first_row, &bags)
        self.average(&bags, &out[0, 0])
        return means


cdef class WordRows:
    """The vector of each id. A `composer`, if there is one, gives those of unseen words."""

    cdef:
        const float[:, :] matrix
        Composer composer
        Py_ssize_t count, size

    def __init__(self, const float[:, :] matrix, Composer composer):
        self.matrix = matrix
        self.composer = composer
        self.count = matrix.shape[0]
        self.size = matrix.shape[1]

    cdef const float* row(self, Py_ssize_t id, float* spare) except NULL:
        """Point to a vector, which may have been written to `spare`."""
        return &self.matrix[id, 0]

    cdef void prefetch(self, Py_ssize_t id) noexcept:
        if 0 <= id < self.count:
            simd.prefetch_row(&self.matrix[id, 0], self.size)

    cpdef vector_at(self, Py_ssize_t id):
        """Return a copy of one vector."""
        if not 0 <= id < self.count:
            raise IndexError(f"there is no row {id}")
        cdef vector[float] spare
        if self.matrix is None:
            spare.resize(self.size)
        return to_array(self.row(id, spare.data()), self.size, FLOAT32)

    def read_only_vector_at(self, Py_ssize_t id):
        copy = self.vector_at(id)
        copy.setflags(False)
        return copy

    def unit_mean(self, Reader reader not None, text):
        """Return the mean of the unit vectors of a text's tokens, of those that are not zeros."""
        cdef Tokens tokens
        cdef vector[float] spare = vector[float](self.size)
        cdef vector[double] total = vector[double](self.size)
        cdef const float* values
        cdef const uint8_t* word
        cdef size_t at, length, found = 0
        cdef float scale
        tokens.spells_unknown = self.composer is not None
        reader.read(text, &tokens)
        for at in range(tokens.ids.size()):
            self.prefetch(tokens.ids[min(at + PREFETCH_AHEAD, tokens.ids.size() - 1)])
            if tokens.ids[at] >= 0:
                values = self.row(tokens.ids[at], spare.data())
            elif self.composer is not None:
                word = spelling(&tokens, tokens.ids[at], &length)
                self.composer.compose_unseen(word[:length].decode(), spare.data())
                values = spare.data()
            else:
                continue
            scale = inverse_norm(values, self.size)
            if isnan(scale):
                raise not_finite()
            add_scaled(total, values, scale)
            found += scale > 0
        divide(total, found, spare.data())
        return to_array(spare.data(), self.size, FLOAT32)

    def weighted_means(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, list unseen,
        const float[::1] weights, float unseen_weight,
    ):
        """Return the mean of each run of `ids`, in which -1 - i stands for `unseen[i]`.

        `weights` has one for each row, or is None if all are 1.
        """
        means = np.empty((offsets.shape[0] - 1, self.size), FLOAT32)
        cdef float[:, ::1] out = means
        cdef vector[double] total
        cdef const float* values
        cdef Py_ssize_t text, at
        cdef double total_weight
        cdef float weight
        cdef bint is_weighted = weights is not None
        for text in range(out.shape[0]):
            total.clear()
            total.resize(self.size)
            total_weight = 0
            for at in range(offsets[text], offsets[text + 1]):
                self.prefetch(ids[min(at + PREFETCH_AHEAD, ids.shape[0] - 1)])
                if ids[at] >= 0:
                    values = self.row(ids[at], &out[text, 0])
                    weight = weights[ids[at]] if is_weighted else 1
                else:
                    self.composer.compose_unseen(unseen[-1 - ids[at]], &out[text, 0])
                    values = &out[text, 0]
                    weight = unseen_weight
                add_scaled(total, values, weight)
                total_weight += weight
            divide(total, total_weight, &out[text, 0])
        return means


@cython.final
cdef class ComposedRows(WordRows):
    """The vectors of packed words, which are composed when they are asked for.

    Threads can share its cache, since that is used only under the GIL.
    """

    cdef:
        const uint8_t[::1] text
        const int64_t[::1] offsets
        const int32_t[::1] own_rows
        float[:, ::1] cache
        vector[uint8_t] is_cached

    def __init__(self, Composer composer not None, text, offsets, own_rows):
        self.matrix = None
        self.composer = composer
        self.text = text
        self.offsets = offsets
        self.own_rows = own_rows
        self.count = len(own_rows)
        self.size = composer.size
        self.is_cached.resize(min(self.count, CACHE_BYTES // (self.size * <int>sizeof(float))))
        self.cache = np.empty((self.is_cached.size(), self.size), FLOAT32)

    cdef const float* row(self, Py_ssize_t id, float* spare) except NULL:
        cdef bint has_room = id < self.cache.shape[0]
        if has_room and self.is_cached[id]:
            return &self.cache[id, 0]
        cdef size_t length = self.offsets[id + 1] - self.offsets[id]
        self.composer.compose(&self.text[self.offsets[id]], length, self.own_rows[id], spare)
        if has_room:
            memcpy(&self.cache[id, 0], spare, self.size * sizeof(float))
            self.is_cached[id] = True
        return spare

    cdef void prefetch(self, Py_ssize_t id) noexcept:
        if 0 <= id < self.cache.shape[0]:
            simd.prefetch_row(&self.cache[id, 0], self.size)


cdef inline void add_scaled(vector[double]& total, const float* values, float scale) noexcept:
    """The sum is in float64, since a text may have millions of words."""
    cdef double* sums = total.data()
    cdef size_t j, size = total.size()
    for j in range(size):
        sums[j] += values[j] * scale


cdef inline void divide(vector[double]& total, double divisor, float* out) noexcept:
    cdef size_t j
    cdef double factor = 1 / divisor if divisor > 0 else 0
    for j in range(total.size()):
        out[j] = total[j] * factor


def read_words(Reader reader not None, texts, respell):
    """Return the ids of the texts' tokens, and each text's offset among them.

    `respell` is asked once for each unknown token, and gives the ids that take its place.
    """
    cdef Tokens tokens
    cdef vector[int32_t] ids
    cdef vector[int64_t] ends
    cdef dict respelt = {}
    cdef const uint8_t* word
    cdef size_t length
    cdef int64_t at, end, start = 0
    tokens.spells_unknown = True
    reader.read_all(texts, &tokens)
    ids.reserve(tokens.ids.size())
    for end in tokens.ends:
        for at in range(start, end):
            if tokens.ids[at] >= 0:
                ids.push_back(tokens.ids[at])
                continue
            word = spelling(&tokens, tokens.ids[at], &length)
            token = word[:length].decode()
            if token not in respelt:
                respelt[token] = respell(token)
            for id in respelt[token]:
                ids.push_back(id)
        ends.push_back(ids.size())
        start = end
    return to_array(ids.data(), ids.size(), INT32), to_offsets(ends)
