"""Writes the words, word n-grams and character n-grams of documents as text, to be counted."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.string cimport string as buffer
from libcpp.vector cimport vector

from fastlm._native.text.reader cimport Bags, Reader, Tokens, bag_rows, count_ids

# A token may contain any character but a surrogate, so two surrogates are the separators.
TERM_END, DOCUMENT_END = 0xD800, 0xD801

cdef const char* TERM_END_UTF8 = b"\xed\xa0\x80"
cdef const char* DOCUMENT_END_UTF8 = b"\xed\xa0\x81"

cdef enum:
    SEPARATOR_BYTES = 3


cdef class TermWriter:
    """The terms of documents, whose ids index packed strings. Only `kept` strings take part."""

    cdef const int32_t[::1] ids
    cdef const int64_t[::1] offsets, text_offsets
    cdef const uint8_t[::1] text, kept
    cdef size_t word_ngrams, min_n, max_n

    def __init__(self, ids, offsets, text, text_offsets, kept, word_ngrams, min_n, max_n):
        self.ids = ids
        self.offsets = offsets
        self.text = text
        self.text_offsets = text_offsets
        self.kept = kept
        self.word_ngrams = word_ngrams
        self.min_n = max(1, min_n)
        self.max_n = max_n

    def write(self, int64_t start, int64_t stop, int64_t document, int64_t last):
        """Write the terms that start in [start, stop), and end the documents [document, last)."""
        cdef buffer out, padded
        cdef vector[size_t] starts
        cdef int64_t at
        with nogil:
            for at in range(start, stop + 1):
                while document < last and self.offsets[document + 1] == at:
                    out.append(DOCUMENT_END_UTF8, SEPARATOR_BYTES)
                    document += 1
                if at < stop:
                    self.add_terms(out, at, self.offsets[document + 1], padded, starts)
        return <bytes>out

    def count(self, Reader terms not None):
        """Return what `Reader.bags` does, for the terms of each document."""
        cdef buffer out, padded
        cdef vector[size_t] starts
        cdef Tokens found
        cdef Bags bags
        cdef int64_t document, at
        for document in range(self.offsets.shape[0] - 1):
            out.clear()
            for at in range(self.offsets[document], self.offsets[document + 1]):
                self.add_terms(out, at, self.offsets[document + 1], padded, starts)
            terms.add_text(<const uint8_t*>out.data(), out.size(), &found)
        count_ids(&found, &bags)
        return bag_rows(&bags)

    cdef inline int add_terms(
        self, buffer& out, int64_t at, int64_t end, buffer& padded, vector[size_t]& starts
    ) except -1 nogil:
        if self.kept[self.ids[at]]:
            self.add_word_ngrams(out, at, end)
            if self.max_n:
                self.add_char_ngrams(out, self.ids[at], padded, starts)
        return 0

    cdef inline int add_word(self, buffer& out, int32_t word) except -1 nogil:
        cdef int64_t start = self.text_offsets[word]
        out.append(<const char*>&self.text[start], self.text_offsets[word + 1] - start)
        return 0

    cdef int add_word_ngrams(self, buffer& out, int64_t at, int64_t end) except -1 nogil:
        """Add the word n-grams that start at a token. Each is the one before, extended."""
        cdef size_t words = 0, first = out.size(), size = 0
        while words < self.word_ngrams and at < end:
            if self.kept[self.ids[at]]:
                if words:
                    out.append(out, first, size)
                    out.push_back(b" ")
                    first = out.size() - size - 1
                self.add_word(out, self.ids[at])
                words += 1
                size = out.size() - first
                out.append(TERM_END_UTF8, SEPARATOR_BYTES)
            at += 1
        return 0

    cdef int add_char_ngrams(
        self, buffer& out, int32_t word, buffer& padded, vector[size_t]& starts
    ) except -1 nogil:
        """Add the character n-grams of a word between spaces, or all of it if it is too short."""
        cdef size_t at, n, size
        padded.clear()
        padded.push_back(b" ")
        self.add_word(padded, word)
        padded.push_back(b" ")
        starts.clear()
        for at in range(padded.size()):
            if padded[at] & 0xC0 != 0x80:  # not a UTF-8 continuation byte
                starts.push_back(at)
        size = starts.size()
        starts.push_back(padded.size())
        for n in range(min(self.min_n, size), min(self.max_n, size) + 1):
            for at in range(size - n + 1):
                if self.word_ngrams:  # keeps the "cat" in "scatter" apart from the word
                    out.push_back(b"\t")
                out.append(padded.data() + starts[at], starts[at + n] - starts[at])
                out.append(TERM_END_UTF8, SEPARATOR_BYTES)
        return 0
