"""Cuts the classifier's texts into words. They may be any bytes, as in fastText."""

cimport cython
from cpython.unicode cimport PyUnicode_AsEncodedString
from libc.string cimport memcmp

from fastlm._native.simd cimport prefetch

import numpy as np


cdef extern from "Python.h" nogil:  # these only read tables
    bint is_space "Py_UNICODE_ISSPACE"(uint32_t code)
    uint32_t lower "Py_UNICODE_TOLOWER"(uint32_t code)


cdef class Texts:
    """Texts as they were written, or the sentences of a corpus."""

    @staticmethod
    def written(list strings not None):
        """Return None unless all are strings."""
        cdef Texts texts = Texts()
        cdef bytes encoded
        cdef const uint8_t* p
        texts.own_cuts.push_back(0)
        for string in strings:
            if not isinstance(string, str):
                return None
            p = encoded = PyUnicode_AsEncodedString(string, NULL, "replace")
            texts.own_text.insert(texts.own_text.end(), p, p + len(encoded))
            texts.own_cuts.push_back(texts.own_text.size())
        texts.text, texts.cuts = texts.own_text.data(), texts.own_cuts.data()
        texts.count, texts.size = texts.own_cuts.size() - 1, texts.own_text.size()
        return texts

    @staticmethod
    def encoded(
        const uint8_t[::1] text, const int64_t[::1] cuts, const int32_t[::1] ids,
        const int64_t[::1] offsets,
    ):
        """Text i is the packed words at `ids[offsets[i]:offsets[i + 1]]`."""
        cdef Texts texts = Texts()
        texts.held, texts.count = (text, cuts, ids, offsets), offsets.shape[0] - 1
        texts.cuts, texts.offsets, texts.size = &cuts[0], &offsets[0], 8 * ids.shape[0]
        if ids.shape[0]:
            texts.text, texts.ids = &text[0], &ids[0]
        return texts

    cdef void look_ahead(self, const int64_t* coming, Py_ssize_t count) noexcept nogil:
        """Each of the next texts is fetched a stage further: they lie anywhere in a corpus."""
        cdef int64_t at
        if self.offsets != NULL and count >= 3:
            prefetch(self.offsets + coming[2])
            prefetch(self.ids + self.offsets[coming[1]])
            prefetch(self.ids + self.offsets[coming[1] + 1])
            for at in range(self.offsets[coming[0]], self.offsets[coming[0] + 1]):
                prefetch(self.cuts + self.ids[at])


cdef inline uint32_t decode(const uint8_t* p, const uint8_t* end, int* width) noexcept nogil:
    """Read a character outside ASCII. One that is cut off is a byte long, and U+FFFD."""
    cdef int i, size = 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0)
    cdef uint32_t code = p[0] & (0x7F >> size)
    width[0] = 1
    if p[0] < 0xC0 or size > end - p:
        return 0xFFFD
    for i in range(1, size):
        code = code << 6 | (p[i] & 0x3F)
    width[0] = size
    return min(code, <uint32_t>0x10FFFF)


cdef inline uint8_t* encode(uint32_t code, uint8_t* out) noexcept nogil:
    if code < 0x80:
        out[0] = code
        return out + 1
    cdef int i, size = 2 + (code >= 0x800) + (code >= 0x10000)
    out[0] = (0xF00 >> size) | (code >> 6 * (size - 1))
    for i in range(1, size):
        out[i] = 0x80 | ((code >> 6 * (size - 1 - i)) & 0x3F)
    return out + size


cdef inline bint stands_alone(uint32_t code) noexcept nogil:
    """Punctuation, symbols and emoji. Ranges, unlike categories, are the same in every Python."""
    if code < 0x80:
        return not (ord("a") <= code <= ord("z") or ord("0") <= code <= ord("9") or code == 0x5F)
    return (
        0xA1 <= code <= 0xBF or 0x2010 <= code <= 0x2BFF or 0x3001 <= code <= 0x3003
        or 0x3008 <= code <= 0x301F or 0xFF01 <= code <= 0xFF0F or 0xFF1A <= code <= 0xFF20
        or 0x1F000 <= code <= 0x1FAFF
    )


@cython.final
cdef class Cutter:
    """One thread's words of one text at a time."""

    def __init__(self, bint folds, bint as_fasttext):
        self.folds, self.as_fasttext = folds, as_fasttext

    cdef int cut(self, Texts texts, int64_t index) except -1 nogil:
        cdef int64_t at
        cdef const int64_t* cut
        self.words.clear()
        if texts.offsets == NULL:
            self.split(texts.text + texts.cuts[index], texts.text + texts.cuts[index + 1])
        else:
            for at in range(texts.offsets[index], texts.offsets[index + 1]):
                prefetch(texts.text + texts.cuts[texts.ids[at]])
            for at in range(texts.offsets[index], texts.offsets[index + 1]):
                cut = texts.cuts + texts.ids[at]
                self.add(Word(texts.text + cut[0], cut[1] - cut[0]))
        return self.fold() if self.folds else 0

    cdef inline int add(self, Word word) except -1 nogil:
        """A label is no feature, so a labelled line may be predicted as it is."""
        if word.size and (word.size < 9 or memcmp(word.start, b"__label__", 9) != 0):
            self.words.push_back(word)
        return 0

    cdef int split(self, const uint8_t* p, const uint8_t* end) except -1 nogil:
        cdef const uint8_t* start = p
        cdef uint8_t plain = 0xFF - 0x21 if self.as_fasttext else 0xC1 - 0x21
        cdef int width
        cdef bint separates
        while start < end:
            while p < end and <uint8_t>(p[0] - 0x21) <= plain:
                p += 1
            width = 1
            if p == end:
                separates, width = True, 0
            elif self.as_fasttext:
                separates = p[0] == 0 or p[0] == 0x20 or 9 <= p[0] <= 13
            else:
                separates = is_space(p[0] if p[0] < 0x80 else decode(p, end, &width))
            if separates:
                if self.as_fasttext and p - start == 4 and memcmp(start, b"</s>", 4) == 0:
                    break
                self.add(Word(start, p - start))
                start = p + width
            p += width
        return 0

    cdef int fold(self) except -1 nogil:
        """Replace the words by their lower-cased pieces."""
        cdef size_t i, size = 0, count = self.words.size()
        cdef const uint8_t* p
        cdef const uint8_t* end
        cdef uint32_t code
        cdef int width
        cdef bint alone
        for i in range(count):
            size += 3 * self.words[i].size
        if self.folded.size() < size:
            self.folded.resize(size)
        cdef uint8_t* out = self.folded.data()
        cdef uint8_t* start = out
        for i in range(count):
            p = self.words[i].start
            end = p + self.words[i].size
            while p < end:
                if p[0] < 0x80:
                    code, width = p[0] + 32 * (ord("A") <= p[0] <= ord("Z")), 1
                else:
                    code = lower(decode(p, end, &width))
                p += width
                alone = stands_alone(code)
                if alone and out > start:
                    self.words.push_back(Word(start, out - start))
                    start = out
                out = encode(code, out)
                if alone or p == end:
                    self.words.push_back(Word(start, out - start))
                    start = out
        self.words.erase(self.words.begin(), self.words.begin() + count)
        return 0


def fold_words(const uint8_t[::1] text, const int64_t[::1] cuts):
    """Return the pieces of packed words, also packed, and the word that each comes from."""
    cdef Cutter cutter = Cutter(True, False)
    cdef vector[uint8_t] pieces
    cdef vector[int64_t] ends, owners
    cdef Py_ssize_t i
    cdef Word word
    with nogil:
        ends.push_back(0)
        for i in range(cuts.shape[0] - 1):
            cutter.words.assign(1, Word(&text[cuts[i]], cuts[i + 1] - cuts[i]))
            cutter.fold()
            for word in cutter.words:
                pieces.insert(pieces.end(), word.start, word.start + word.size)
                ends.push_back(pieces.size())
                owners.push_back(i)
    return (
        np.frombuffer((<char*>pieces.data())[:pieces.size()], np.uint8),
        np.frombuffer((<char*>ends.data())[:8 * ends.size()], np.int64),
        np.frombuffer((<char*>owners.data())[:8 * owners.size()], np.int64),
    )


def index_words(const uint8_t[::1] text, const int64_t[::1] cuts):
    """Return an open-addressed table of packed words, by fastText's hash."""
    cdef size_t at, mask = (2 << int(cuts.shape[0]).bit_length()) - 1
    table = np.zeros((mask + 1, 2), np.uint32)
    cdef uint32_t[:, ::1] view = table
    cdef Slot* slots = <Slot*>&view[0, 0]
    cdef vector[uint32_t] hashes = vector[uint32_t](cuts.shape[0] - 1)
    cdef size_t i
    with nogil:
        for i in range(hashes.size()):  # apart, so that the next loop's cache misses overlap
            hashes[i] = hash_word(Word(&text[cuts[i]], cuts[i + 1] - cuts[i]))
        for i in range(hashes.size()):
            at = hashes[i] & mask
            while slots[at].number:
                at = (at + 1) & mask
            slots[at] = Slot(hashes[i], i + 1)
    return table
