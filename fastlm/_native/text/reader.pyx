"""Turns texts into a fitted model's ids: its tokeniser and its words' hash table, in one call."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from fastlm._native.text cimport scanner
from fastlm._native.text.phrases cimport PhraseMatcher
from fastlm._native.text.rules cimport PART_BYTES, TokenRules

import re
from operator import index

import numpy as np

from fastlm._base.checks import invalid_unicode
from fastlm._base.errors import WrongTypeError

include "string_table.pxi"
include "bags.pxi"


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


cpdef enum:
    UNKNOWN = -1
    # Only among a reader's `model_ids`:
    DROPPED = -2  # the token gets no id at all
    EXCLUDED = -3  # it is unknown, has no spelling, and is not resolved


cdef enum:
    SCAN_BATCH = 64  # tokens whose slots are prefetched together
    EXPECTED_TYPES = 1 << 10  # at most
    MIN_NOGIL_BYTES = 1 << 12  # for fewer, taking the GIL back may cost more than the scan
    MIN_NOGIL_TOKENS = 1 << 12  # likewise for counting
    PART_CHARACTERS = 1 << 19  # a longer text is counted in parts, so that its memory is bounded


cdef struct Utf8:
    const uint8_t* start
    size_t size


cdef object empty = np.empty
cdef object find_space = re.compile(r"\s").search
cdef object UINT8 = np.dtype(np.uint8), INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef object to_array(const void* data, size_t count, dtype):
    """Copy into a new array. A typed memoryview would take several times as long to get."""
    cdef Py_buffer view
    array = empty(count, dtype)
    if count:
        PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
        memcpy(view.buf, data, view.len)
        PyBuffer_Release(&view)
    return array


cdef object to_offsets(const vector[int64_t]& ends):
    cdef vector[int64_t] offsets
    offsets.reserve(ends.size() + 1)
    offsets.push_back(0)
    offsets.insert(offsets.end(), ends.const_begin(), ends.const_end())
    return to_array(offsets.data(), offsets.size(), INT64)


cdef inline Utf8 utf8_of(text) except *:
    """Point into bytes or a string, which must outlive the result."""
    cdef Py_ssize_t size
    cdef const char* start
    if type(text) is bytes:
        return Utf8(<bytes>text, len(<bytes>text))
    start = PyUnicode_AsUTF8AndSize(text, &size)
    return Utf8(<const uint8_t*>start, size)


cdef inline Token token_of(Utf8 text) noexcept nogil:
    return token_at(text.start, text.size, text.start + text.size)


cdef inline int32_t id_in(StringTable table, Token token) noexcept nogil:
    cdef const Slot* slot = table.find(token)
    return slot.id if slot.length else UNKNOWN


cdef inline int32_t add_unknown(Tokens* out, const uint8_t* start, size_t size) except 0 nogil:
    """Return the negative id of an unknown token, and keep its text if that is wanted."""
    if not out.spells_unknown:
        return UNKNOWN
    if out.unknown_ends.size() == INT32_MAX:
        raise MemoryError("more than 2^31 unknown tokens")
    out.unknown_text.insert(out.unknown_text.end(), start, start + size)
    out.unknown_ends.push_back(out.unknown_text.size())
    return -<int32_t>out.unknown_ends.size()


cdef inline int add_token(StringTable table, Token token, Tokens* out) except -1 nogil:
    cdef int32_t id = id_in(table, token)
    out.ids.push_back(id if id >= 0 else add_unknown(out, token.start, token.size))
    return 0


cdef const int32_t* first_of(const int32_t[::1] array) except? NULL:
    return &array[0] if array.shape[0] else NULL


@cython.final
cdef class Reader:
    """Gives the tokens that a corpus would have, as ids. It never changes, so threads share it.

    Args:
        table: every string that matters: the model's words, and the phrases and their words.
        rules: the tokeniser's.
        prepare: None, or a function from a text to the text to scan, or to its tokens.
        passes: for each pass of phrases, its matcher and the two arrays of a `PhrasePass`.
        model_ids: for each string of the table, its id or one of the negative constants.
        resolve: None, or a function that gives the id of a token that has none, or UNKNOWN.
    """

    def __init__(
        self, StringTable table not None, TokenRules rules not None, prepare=None, passes=(),
        model_ids=None, resolve=None,
    ):
        cdef PhraseMatcher matcher
        self.table = table
        self.rules = rules
        self.prepare = prepare
        self.resolve = resolve
        self.arrays = tuple(passes), model_ids  # which the pointers need alive
        if model_ids is not None:
            self.model_ids = first_of(model_ids)
        for matcher, word_ids, phrase_ids in passes:
            self.passes.push_back(
                PhrasePass(<void*>matcher, first_of(word_ids), first_of(phrase_ids))
            )

    cdef int read(self, text, Tokens* out) except -1:
        """Append one text or one iterable of tokens."""
        cdef size_t start = out.ids.size()
        cdef Utf8 utf8
        out.spells_unknown |= self.resolve is not None
        text = self.split(text)
        if type(text) is list:
            self.add_listed(text, out)
        else:
            utf8 = utf8_of(text)
            if utf8.size < MIN_NOGIL_BYTES:
                self.add_text(utf8.start, utf8.size, out)
            else:
                with nogil:
                    self.add_text(utf8.start, utf8.size, out)
        return self.resolve_unknown(out, start)

    cdef int read_all(self, texts, Tokens* out) except -1:
        """Append each of some texts. A run of strings is scanned in one release of the GIL."""
        if type(texts) is list and len(<list>texts) == 1:  # saves a sentence two allocations
            return self.read((<list>texts)[0], out)
        cdef size_t start = out.ids.size()
        cdef list waiting = []
        out.spells_unknown |= self.resolve is not None
        for text in texts:
            text = self.split(text)
            if type(text) is list:
                add_texts(self, waiting, out)
                self.add_listed(text, out)
            else:
                waiting.append(text)
        add_texts(self, waiting, out)
        return self.resolve_unknown(out, start)

    cpdef int32_t find(self, word) except -2:
        """Return the id of one token, a string or an integer, or -1."""
        if not isinstance(word, str):
            word = digits_of(word)
        cdef int32_t id = (<StringTable>self.table).id_of(word)
        if id >= 0 and self.model_ids:
            id = self.model_ids[id]
        if id == UNKNOWN and self.resolve is not None and is_valid(word):
            return self.resolve(word)
        return max(id, <int32_t>UNKNOWN)

    cdef object split(self, text):
        """Do what needs Python. Return a list of tokens, or else an ASCII string or UTF-8."""
        if not isinstance(text, str):
            return text if type(text) is list else list_tokens(text)
        if self.prepare is not None:
            text = self.prepare(text)
        if type(text) is list or PyUnicode_IS_ASCII(text):
            return text
        try:  # `utf8_of` would leave a copy in the user's string
            return str.encode(text)
        except UnicodeEncodeError as error:
            raise invalid_unicode(error) from error

    cdef int add_listed(self, tokens, Tokens* out) except -1:
        cdef Utf8 utf8
        reserve_more(out.ids, len(<list>tokens))
        for token in <list>tokens:
            if not isinstance(token, str):
                token = digits_of(token)
            try:
                utf8 = utf8_of(token)
            except UnicodeEncodeError as error:
                raise invalid_unicode(error) from error
            if utf8.size:  # an empty string is no token
                add_token(<StringTable>self.table, token_of(utf8), out)
        return self.end_text(out)

    cdef int add_text(self, const uint8_t* text, size_t size, Tokens* out) except -1 nogil:
        cdef const uint8_t* end = text + size
        cdef scanner.Scanner found
        cdef string folded
        reserve_more(out.ids, min(size, <size_t>PART_BYTES) // 4)
        while text < end:
            text = self.rules.start(&found, text, end, folded)
            self.scan(found, out)
        return self.end_text(out)

    cdef int scan(self, scanner.Scanner found, Tokens* out) except -1 nogil:
        """Find a batch of tokens and prefetch their slots, and only then look them up."""
        cdef Token batch[SCAN_BATCH]
        cdef int i, n
        while found.p < found.end:
            n = 0
            while found.p < found.end and n < SCAN_BATCH:
                if scanner.next_token(&found) == scanner.LETTER:
                    batch[n] = token_at(found.start, found.stop - found.start, found.end)
                    (<StringTable>self.table).prefetch_slot(batch[n].hash)
                    n += 1
            for i in range(n):
                add_token(<StringTable>self.table, batch[i], out)
        return 0

    cdef int end_text(self, Tokens* out) except -1 nogil:
        """Join the phrases of the last text, and turn its ids in the table into the model's."""
        cdef size_t i, start = out.ends.back() if out.ends.size() else 0
        cdef size_t kept = 0, size = out.ids.size() - start
        cdef int32_t* ids = out.ids.data() + start
        cdef int32_t id
        cdef PhrasePass phrases
        cdef Token token
        for phrases in self.passes:
            size = (<PhraseMatcher>phrases.matcher).join(
                ids, size, phrases.word_ids, phrases.phrase_ids
            )
        if self.model_ids:
            for i in range(size):
                id = ids[i]
                if id >= 0:
                    id = self.model_ids[id]
                    if id == DROPPED:
                        continue
                    if id < 0:
                        token = (<StringTable>self.table).token(ids[i])
                        id = add_unknown(out, token.start, token.size if id == UNKNOWN else 0)
                ids[kept] = id
                kept += 1
            size = kept
        out.ids.resize(start + size)
        out.ends.push_back(start + size)
        return 0

    cdef int resolve_unknown(self, Tokens* out, size_t start) except -1:
        """Ask `resolve` for each distinct unknown token from `start` on."""
        if self.resolve is None or out.unknown_ends.empty():
            return 0
        cdef dict resolved = {"": UNKNOWN}  # which is how an excluded token is spelled
        cdef size_t i
        cdef int32_t id
        for i in range(start, out.ids.size()):
            if out.ids[i] < 0:
                token = unknown_token(out, out.ids[i])
                if token not in resolved:
                    resolved[token] = self.resolve(token)
                id = resolved[token]
                if id >= 0:
                    out.ids[i] = id
        return 0

    def ids(self, text):
        """Return the id of each token of one text, or -1."""
        cdef Tokens found
        self.read(text, &found)
        return id_array(&found)

    def encode(self, texts):
        """Return the ids of all the texts' tokens, and the offset of each text among them."""
        cdef Tokens found
        self.read_all(texts, &found)
        return id_array(&found), to_offsets(found.ends)

    def spell(self, texts):
        """Return what `encode` does, and the unknown tokens as packed strings.

        The token whose id is -1 - i is string i. Each occurrence has a string of its own.
        """
        cdef Tokens found
        found.spells_unknown = True
        self.read_all(texts, &found)
        ids = to_array(found.ids.data(), found.ids.size(), INT32)
        text = to_array(found.unknown_text.data(), found.unknown_text.size(), UINT8)
        return ids, to_offsets(found.ends), text, to_offsets(found.unknown_ends)

    def tabulate(self, texts):
        """Encode texts with a vocabulary of their own, as a corpus is. It must not stem.

        Return the ids, the offsets, and the arrays of that vocabulary.
        """
        cdef Tokens found
        cdef Token token
        cdef Utf8 utf8
        cdef size_t i
        found.spells_unknown = True
        self.read_all(texts, &found)
        cdef StringTable types = StringTable(min(found.ids.size(), <size_t>EXPECTED_TYPES))
        for i in range(found.ids.size()):
            if found.ids[i] >= 0:
                token = (<StringTable>self.table).token(found.ids[i])
            else:
                utf8.start = spelling(&found, found.ids[i], &utf8.size)
                token = token_of(utf8)
            found.ids[i] = types.add(token, 1)
        arrays = sort_types(types, found.ids)
        return to_array(found.ids.data(), found.ids.size(), INT32), to_offsets(found.ends), *arrays

    def bag(self, text):
        """Return the distinct known ids of one text in ascending order, and their counts."""
        cdef Bags bags
        add_bags(self, [text], &bags)
        return bag_arrays(&bags)

    def bags(self, texts):
        """Return each text's bag, as the columns, the values and the offsets of CSR rows."""
        cdef Bags bags
        add_bags(self, texts, &bags)
        return bag_rows(&bags)


cdef int add_bags(Reader reader, texts, Bags* bags) except -1:
    cdef bint may_cut = reader.prepare is None and reader.passes.empty()  # they look across spaces
    cdef list waiting = []
    for text in texts:
        if may_cut and isinstance(text, str) and len(text) > PART_CHARACTERS:
            add_whole_bags(reader, waiting, bags)
            add_bag_in_parts(reader, text, bags)
            waiting = []
        else:
            waiting.append(text)
    return add_whole_bags(reader, waiting, bags)


cdef int add_whole_bags(Reader reader, list texts, Bags* bags) except -1:
    cdef Tokens found
    reader.read_all(texts, &found)
    if found.ids.size() < MIN_NOGIL_TOKENS:
        return count_ids(&found, bags)
    with nogil:
        return count_ids(&found, bags)


cdef int add_bag_in_parts(Reader reader, text, Bags* bags) except -1:
    """Count a long text, of which only one part at a time is encoded and read."""
    cdef vector[int64_t] totals  # by id
    cdef Py_ssize_t stop, start = 0
    cdef size_t id
    while start < len(text):
        space = find_space(text, start + PART_CHARACTERS)
        stop = space.end() if space else len(text)
        add_to_totals(reader, text[start:stop], totals)
        start = stop
    for id in range(totals.size()):
        if totals[id]:
            bags.ids.push_back(id)
            bags.counts.push_back(totals[id])
    bags.ends.push_back(bags.ids.size())
    return 0


cdef int add_to_totals(Reader reader, text, vector[int64_t]& totals) except -1:
    cdef Tokens found
    cdef int32_t id
    reader.read(text, &found)
    with nogil:
        for id in found.ids:
            if id >= <int64_t>totals.size():
                totals.resize(id + 1)
            if id >= 0:
                totals[id] += 1
    return 0


cdef int add_texts(Reader reader, list texts, Tokens* out) except -1:
    """Scan what `Reader.split` returned, and empty the list."""
    cdef vector[Utf8] spans
    cdef Utf8 span
    cdef size_t size = 0
    if not texts:
        return 0
    for text in texts:
        spans.push_back(utf8_of(text))
        size += spans.back().size
    if size < MIN_NOGIL_BYTES:
        for span in spans:
            reader.add_text(span.start, span.size, out)
    else:
        with nogil:
            for span in spans:
                reader.add_text(span.start, span.size, out)
    del texts[:]
    return 0


cdef inline int reserve_more(vector[int32_t]& ids, size_t count) except -1 nogil:
    """Save a short text its many small reallocations. A batch still grows geometrically."""
    if ids.empty():
        ids.reserve(count + 1)
    return 0


cdef tuple sort_types(StringTable types, vector[int32_t]& ids):
    """Renumber `ids` by falling count, and return the arrays of a vocabulary in that order."""
    cdef size_t i, rank, size = types.counts.size()
    cdef vector[pair[int64_t, int32_t]] order
    cdef vector[int32_t] ranks
    cdef vector[uint8_t] text
    cdef vector[int64_t] ends, counts
    cdef Token token
    order.resize(size)
    ranks.resize(size)
    ends.resize(size)
    counts.resize(size)
    text.reserve(types.text.size())
    for i in range(size):
        order[i].first = -types.counts[i]
        order[i].second = i
    sort(order.begin(), order.end())
    for rank in range(size):
        token = types.token(order[rank].second)
        text.insert(text.end(), token.start, token.start + token.size)
        ranks[order[rank].second] = rank
        ends[rank] = text.size()
        counts[rank] = -order[rank].first
    for i in range(ids.size()):
        ids[i] = ranks[ids[i]]
    packed = to_array(text.data(), text.size(), UINT8), to_offsets(ends)
    return *packed, to_array(counts.data(), size, INT64)


cdef bint is_valid(word) except -1:
    try:
        utf8_of(word)
    except UnicodeEncodeError:
        return False
    return True


cdef list list_tokens(tokens):
    if isinstance(tokens, (bytes, bytearray)) or not np.iterable(tokens):
        raise WrongTypeError(f"expected a text or a list of tokens, not {type(tokens).__name__}")
    return list(tokens)


cdef str digits_of(token):
    """Integers are stored as their decimal digits."""
    try:
        return str(index(token))
    except TypeError as error:
        raise WrongTypeError(
            f"a token must be a string or an integer, not {repr(token)[:40]}"
        ) from error


cdef inline str unknown_token(const Tokens* tokens, int32_t id):
    cdef size_t size
    cdef const uint8_t* start = spelling(tokens, id, &size)
    return PyUnicode_DecodeUTF8(<const char*>start, size, NULL)


cdef object id_array(Tokens* tokens):
    cdef size_t i
    if tokens.unknown_ends.size():
        for i in range(tokens.ids.size()):
            tokens.ids[i] = max(tokens.ids[i], <int32_t>UNKNOWN)
    return to_array(tokens.ids.data(), tokens.ids.size(), INT32)


cdef tuple bag_arrays(Bags* bags):
    ids = to_array(bags.ids.data(), bags.ids.size(), INT32)
    return ids, to_array(bags.counts.data(), bags.counts.size(), INT64)


cdef tuple bag_rows(Bags* bags):
    """Return the columns, the values and the offsets of CSR rows."""
    return *bag_arrays(bags), to_offsets(bags.ends)
