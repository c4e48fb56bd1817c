"""Splits the classifier's texts into words, and folds them. As in fastText, any bytes will do."""

cimport cython
from cpython.unicode cimport PyUnicode_1BYTE_DATA, PyUnicode_AsEncodedString
from cython.operator cimport dereference
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy
from libcpp.utility cimport pair

from fastlm._native.simd cimport prefetch
from fastlm._native.text.reader cimport Reader
from fastlm._native.text.scanner cimport ALONE, LETTER, new_scanner, next_token
from fastlm._native.text.utf8 cimport EACH_BYTE, MAX_WIDTH, decode, encode, first_marked, load_word

import numpy as np

from fastlm._native.text.utf8 import line_offsets


cdef extern from "Python.h" nogil:  # it only reads a table
    bint is_space "Py_UNICODE_ISSPACE"(uint32_t code)


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cpdef enum Folded:  # An entry of the rules of folding is a folded code point plus some of these.
    KNOWN = 1 << 24
    CLUSTER = 1 << 25  # it folds to no character or to several, so it is a cluster even alone
    CONTINUES_CLUSTER = 1 << 26  # it is folded together with the character before it


cdef enum:
    CODE_MASK = (1 << 24) - 1
    TOKEN_BYTES = 8  # what a corpus's token counts as
    MAX_CACHED_CLUSTERS = 1 << 16


cdef class TextBatch:
    """Raw strings, or the sentences of an encoded corpus."""

    @staticmethod
    def from_strings(list strings not None):
        """Return None unless all are strings. ASCII is not copied."""
        cdef TextBatch texts = TextBatch.__new__(TextBatch)
        cdef list owners = strings[:]
        cdef Py_ssize_t i
        cdef const uint8_t* start
        texts.owners = owners
        texts.count = len(owners)
        texts.strings.resize(texts.count)
        for i in range(texts.count):
            text = owners[i]
            if not isinstance(text, str):
                return None
            if type(text) is str and PyUnicode_IS_ASCII(text):
                start = PyUnicode_1BYTE_DATA(text)
            else:
                owners[i] = text = PyUnicode_AsEncodedString(text, NULL, "replace")
                start = <bytes>text
            texts.strings[i] = Word(start, len(text))
            texts.size += texts.strings[i].size
        return texts

    @staticmethod
    def from_lines(bytes data not None):
        """Take each line of valid UTF-8 as a text, without a copy."""
        cdef TextBatch texts = TextBatch.__new__(TextBatch)
        cdef const int64_t[::1] offsets = line_offsets(data)
        cdef const uint8_t* start = data
        cdef Py_ssize_t i
        texts.owners = data
        texts.count = offsets.shape[0] - 1
        texts.size = len(data)
        for i in range(texts.count):
            texts.strings.push_back(Word(start + offsets[i], offsets[i + 1] - offsets[i] - 1))
        return texts

    @staticmethod
    def from_reader(Reader reader not None, sources):
        """Tokenise texts with a reader that knows no word, and so spells out every token."""
        cdef TextBatch texts = TextBatch.__new__(TextBatch)
        cdef Tokens* tokens = &texts.tokens
        cdef size_t i
        tokens.spells_unknown = True
        reader.read_all(sources, tokens)
        for i in range(tokens.ids.size()):
            tokens.ids[i] = -1 - tokens.ids[i]
        texts.count, texts.size = tokens.ends.size(), TOKEN_BYTES * tokens.ids.size()
        tokens.ends.insert(tokens.ends.begin(), 0)
        tokens.unknown_ends.insert(tokens.unknown_ends.begin(), 0)
        texts.text, texts.text_offsets = tokens.unknown_text.data(), tokens.unknown_ends.data()
        texts.ids, texts.offsets = tokens.ids.data(), tokens.ends.data()
        return texts

    @staticmethod
    def from_corpus(
        const uint8_t[::1] text, const int64_t[::1] text_offsets, const int32_t[::1] ids,
        const int64_t[::1] offsets,
    ):
        """Text i is the packed words at `ids[offsets[i]:offsets[i + 1]]`."""
        cdef TextBatch texts = TextBatch()
        texts.owners = text, text_offsets, ids, offsets
        texts.text_offsets, texts.offsets = &text_offsets[0], &offsets[0]
        texts.count, texts.size = offsets.shape[0] - 1, TOKEN_BYTES * ids.shape[0]
        if ids.shape[0]:
            texts.text, texts.ids = &text[0], &ids[0]
        return texts

    cdef void prefetch_next(self, const int64_t* indices, Py_ssize_t count) noexcept nogil:
        """Prefetch the next three texts, which may lie anywhere: the nearer, the deeper."""
        cdef int64_t i
        if self.offsets != NULL and count >= 3:
            prefetch(self.offsets + indices[2])
            prefetch(self.ids + self.offsets[indices[1]])
            prefetch(self.ids + self.offsets[indices[1] + 1])
            for i in range(self.offsets[indices[0]], self.offsets[indices[0] + 1]):
                prefetch(self.text_offsets + self.ids[i])


cdef inline uint32_t decode_any(const uint8_t* p, const uint8_t* end, int* width) noexcept nogil:
    """Decode a character of any bytes. A truncated one is U+FFFD, and one byte long."""
    if p[0] >= 0x80 and (p[0] < 0xC0 or 2 + (p[0] >= 0xE0) + (p[0] >= 0xF0) > end - p):
        width[0] = 1
        return 0xFFFD
    return min(decode(p, width), <uint32_t>0x10FFFF)


@cython.final
cdef class WordSplitter:
    """One thread's buffer for the words of a text."""

    def __init__(self, rules, bint as_fasttext):
        self.rules, self.folds, self.as_fasttext = rules, rules is not None, as_fasttext
        if self.folds:
            self.characters, self.roles = rules.characters, rules.roles
            self.scanner = new_scanner(&self.roles[0])

    cdef int64_t split(
        self, TextBatch texts, int64_t index, int64_t position, int64_t part_bytes
    ) except -2 nogil:
        """Set `words` to those of a text's next part. Return the position after it, or TEXT_END."""
        cdef int64_t i, first, count
        cdef const int64_t* span
        self.words.clear()
        if texts.offsets == NULL:
            position = self.split_string(texts.strings[index], position, part_bytes)
        else:
            first = texts.offsets[index] + position
            count = min(texts.offsets[index + 1] - first, 1 + part_bytes // TOKEN_BYTES)
            position = TEXT_END if first + count == texts.offsets[index + 1] else position + count
            for i in range(first, first + count):
                prefetch(texts.text + texts.text_offsets[texts.ids[i]])
            for i in range(first, first + count):
                span = texts.text_offsets + texts.ids[i]
                self.add(Word(texts.text + span[0], span[1] - span[0]))
        if self.folds:
            self.fold()
        return position

    cdef bint is_blank(self) noexcept nogil:
        """Whether the words are only white space, as given tokens may be."""
        cdef const uint8_t* p
        cdef const uint8_t* end
        cdef size_t i
        cdef int width
        for i in range(self.words.size()):
            p = self.words[i].start
            end = p + self.words[i].size
            while p < end:
                if not is_space(decode_any(p, end, &width)):
                    return False
                p += width
        return True

    cdef inline int add(self, Word word) except -1 nogil:
        """A label is not a feature, so a labelled line may be predicted as it is."""
        if word.size and (word.size < 9 or memcmp(word.start, b"__label__", 9) != 0):
            self.words.push_back(word)
        return 0

    cdef int64_t split_string(
        self, Word text, int64_t position, int64_t part_bytes
    ) except -2 nogil:
        cdef const uint8_t* end = text.start + text.size
        cdef const uint8_t* p = text.start + position
        cdef const uint8_t* start = p
        # The bytes from 0x21 to 0x21 + `plain` cannot start a separator.
        cdef uint8_t plain = 0xFF - 0x21 if self.as_fasttext else 0xC1 - 0x21
        cdef int width
        cdef bint separates
        if self.folds and end - p > part_bytes:
            end = next_mark_or_space(self, p + part_bytes, end)
        while start < end:
            if start - text.start - position >= part_bytes:
                return start - text.start
            if self.as_fasttext:
                p = next_control_or_space(p, end)
            while p < end and <uint8_t>(p[0] - 0x21) <= plain:
                p += 1
            width = 1
            if p == end:
                separates = True
                width = 0
            elif self.as_fasttext:
                separates = p[0] == 0 or p[0] == 0x20 or 9 <= p[0] <= 13
            else:
                separates = is_space(decode_any(p, end, &width))
            if separates:
                if self.as_fasttext and p - start == 4 and memcmp(start, b"</s>", 4) == 0:
                    break
                self.add(Word(start, p - start))
                start = p + width
            p += width
        return TEXT_END if end == text.start + text.size else end - text.start

    cdef int fold(self) except -1 nogil:
        """Fold the words' spelling, and split them with the tokenisers' scanner."""
        cdef size_t i, count = self.words.size()
        cdef Scanner scanner = self.scanner
        self.fold_spelling()
        scanner.end = self.folded.data()
        for i in range(count):
            scanner.p = scanner.end
            scanner.end += self.words[i].size
            if self.words[i].start == NULL:
                self.words.push_back(Word(scanner.p, self.words[i].size))
                continue
            while scanner.p < scanner.end:
                if next_token(&scanner) == LETTER:
                    self.words.push_back(Word(scanner.start, scanner.stop - scanner.start))
        self.words.erase(self.words.begin(), self.words.begin() + count)
        return 0

    cdef int fold_spelling(self) except -1 nogil:
        """Write the words to `folded` cluster by cluster, and give each word its new size.

        A word of only letters needs no scanning, which a `start` of NULL says.
        """
        cdef size_t i, start, size = 0, capacity = 0
        cdef const uint8_t* first
        cdef const uint8_t* p
        cdef const uint8_t* end
        cdef string* cluster
        cdef const uint32_t* characters = &self.characters[0]
        cdef const uint8_t* roles = self.scanner.roles
        cdef uint32_t entry, following
        cdef int width
        cdef bint is_letters
        for i in range(self.words.size()):
            capacity += MAX_WIDTH * self.words[i].size
        if self.folded.size() < capacity:
            self.folded.resize(capacity)
        cdef uint8_t* out = self.folded.data()
        for i in range(self.words.size()):
            start = size
            p = self.words[i].start
            end = p + self.words[i].size
            is_letters = True
            while p < end and p[0] < 0x80 and characters[p[0]]:  # ASCII folds to ASCII
                entry = characters[p[0]] & CODE_MASK
                out[size] = entry
                is_letters &= roles[entry] == LETTER
                size += 1
                p += 1
            if p < end and size > start:  # a mark may follow, so take the last character again
                size -= 1
                p -= 1
            following = self.read(p, end, &width)
            while p < end:
                first, entry = p, following
                p += width
                following = self.read(p, end, &width)
                if not (entry & CLUSTER or following & CONTINUES_CLUSTER):
                    size = encode(entry & CODE_MASK, out + size) - out
                    is_letters &= roles[entry & CODE_MASK] == LETTER
                    continue
                is_letters = False
                while following & CONTINUES_CLUSTER:
                    p += width
                    following = self.read(p, end, &width)
                cluster = self.fold_cluster(first, p - first)
                capacity += cluster.size()
                if self.folded.size() < capacity:
                    self.folded.resize(2 * capacity)
                    out = self.folded.data()
                memcpy(out + size, cluster.data(), cluster.size())
                size += cluster.size()
            self.words[i].size = size - start
            if is_letters and size > start:
                self.words[i].start = NULL
        return 0

    cdef inline uint32_t read(
        self, const uint8_t* p, const uint8_t* end, int* width
    ) except 0 nogil:
        """Return the entry of the character at `p`, or an empty one at the end."""
        if p >= end:
            return KNOWN
        cdef uint32_t code = decode_any(p, end, width)
        if not self.characters[code]:
            learn_character(<void*>self.rules, code)
        return self.characters[code]

    cdef string* fold_cluster(self, const uint8_t* start, size_t size) except NULL nogil:
        """Return a folded cluster. The rules are asked only about a new one."""
        cdef string key
        key.append(<const char*>start, size)
        cdef unordered_map[string, string].iterator found = self.clusters.find(key)
        if found != self.clusters.end():
            return &dereference(found).second
        if self.clusters.size() >= MAX_CACHED_CLUSTERS:
            self.clusters.clear()
        cdef string folded
        with gil:
            folded = self.rules.fold(key.decode("utf-8", "replace")).encode()
        cdef pair[string, string] entry
        entry.first.swap(key)
        entry.second.swap(folded)
        found = self.clusters.insert(entry).first  # unlike [], this may raise a MemoryError
        return &dereference(found).second


cdef inline const uint8_t* next_control_or_space(
    const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """Look at 8 bytes at once (SWAR), so that a word's length is no branch to mispredict."""
    cdef uint64_t word, stops
    while True:
        word = load_word(p, end, 0)
        stops = (word - 0x21 * EACH_BYTE) & ~word & 0x80 * EACH_BYTE
        if stops:
            return p + first_marked(stops)
        p += 8


cdef const uint8_t* next_mark_or_space(
    WordSplitter splitter, const uint8_t* p, const uint8_t* end
) except NULL nogil:
    """Find where folding ends a word anyway, so that even a text without spaces comes in parts."""
    cdef uint32_t entry
    cdef int width
    while p < end and p[0] != ord(" "):
        if (p[0] & 0xC0) != 0x80:
            entry = splitter.read(p, end, &width)
            if not entry & (CLUSTER | CONTINUES_CLUSTER):
                if splitter.scanner.roles[entry & CODE_MASK] == ALONE:
                    break
        p += 1
    return p


cdef int learn_character(void* rules, uint32_t code) except -1 with gil:
    (<object>rules).learn_character(code)
    return 0


def fold_words(const uint8_t[::1] text, const int64_t[::1] offsets, rules):
    """Fold packed words. Return the pieces, also packed, and the word that each comes from."""
    cdef WordSplitter splitter = WordSplitter(rules, False)
    cdef vector[uint8_t] pieces
    cdef vector[int64_t] ends, sources
    cdef Py_ssize_t i
    cdef Word word
    with nogil:
        ends.push_back(0)
        for i in range(offsets.shape[0] - 1):
            splitter.words.clear()
            splitter.words.push_back(Word(&text[offsets[i]], offsets[i + 1] - offsets[i]))
            splitter.fold()
            for word in splitter.words:
                pieces.insert(pieces.end(), word.start, word.start + word.size)
                ends.push_back(pieces.size())
                sources.push_back(i)
    return (
        np.frombuffer((<char*>pieces.data())[:pieces.size()], np.uint8),
        np.frombuffer((<char*>ends.data())[:8 * ends.size()], np.int64),
        np.frombuffer((<char*>sources.data())[:8 * sources.size()], np.int64),
    )


def hash_bytes(bytes data):
    """Return fastText's hash of a word or an n-gram."""
    return hash_word(Word(data, len(data)))


def build_word_table(const uint8_t[::1] text, const int64_t[::1] offsets):
    """Return a hash table of packed words, with linear probing and fastText's hash."""
    cdef size_t slot, mask = (2 << int(offsets.shape[0]).bit_length()) - 1
    table = np.zeros((mask + 1, 2), np.uint32)
    cdef uint32_t[:, ::1] view = table
    cdef WordSlot* slots = <WordSlot*>&view[0, 0]
    cdef vector[uint32_t] hashes = vector[uint32_t](offsets.shape[0] - 1)
    cdef size_t i
    with nogil:
        for i in range(hashes.size()):  # first, so that the next loop's cache misses overlap
            hashes[i] = hash_word(Word(&text[offsets[i]], offsets[i + 1] - offsets[i]))
        for i in range(hashes.size()):
            slot = hashes[i] & mask
            while slots[slot].number:
                slot = (slot + 1) & mask
            slots[slot] = WordSlot(hashes[i], i + 1)
    return table
