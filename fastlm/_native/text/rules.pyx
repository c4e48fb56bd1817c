"""A built-in tokeniser in native form: it folds a text's spelling, and starts a scanner on it.

Folding lower-cases the text, and notes where Unicode's quick check (UAX #15) leaves doubt. Only the
words around those characters are normalised.
"""

cimport cython
from cpython.unicode cimport PyUnicode_AsEncodedString, PyUnicode_DecodeUTF8
from cython.operator cimport dereference
from libc.string cimport memcmp, memcpy
from libcpp.algorithm cimport sort

from fastlm._native.text cimport utf8
from fastlm._native.text.scanner cimport LETTER, new_scanner, next_token, unlikely
from fastlm._native.text.utf8 cimport EACH_BYTE

include "normalization.pxi"


cdef enum:
    DOTTED_CAPITAL_I = 0x130
    CAPITAL_SIGMA = 0x3A3
    FINAL_SIGMA = 0x3C2
    ZERO_WIDTH_SPACE = 0x200B
    NEEDS_CARE = CHANGES_CASE | MAY_CHANGE | ENDS_PAIR | IS_ORDERED


@cython.final
cdef class TokenRules:
    """The rules of one edition of a tokeniser. Threads may share them."""

    def __init__(self, roles, unpaired_roles=None, int edition=0, make_tables=None):
        """`roles` holds the `Role` of every code point. With no more, no spelling changes.

        Words are normalised as `unpaired_roles` split them, since pairs of characters overlap.
        `make_tables` is called at the first character that is not ASCII.
        """
        cdef const uint8_t[::1] paired = roles
        cdef const uint8_t[::1] unpaired = roles if unpaired_roles is None else unpaired_roles
        self.arrays = [roles, unpaired_roles]
        self.scanner = new_scanner(&paired[0])
        self.unpaired_scanner = new_scanner(&unpaired[0])
        self.edition = edition
        self.make_tables = make_tables
        self.has_spelling.store(False)

    def split(self, text):
        """Return a text's tokens."""
        cdef bytes data = PyUnicode_AsEncodedString(text, NULL, NULL)  # of a subclass too
        cdef string buffer
        cdef Scanner scanner
        cdef const uint8_t* p = data
        cdef const uint8_t* end = p + len(data)
        tokens = []
        while p < end:
            p = self.start(&scanner, p, end, buffer)
            while scanner.p < scanner.end:
                if next_token(&scanner) == LETTER:
                    size = scanner.stop - scanner.start
                    tokens.append(PyUnicode_DecodeUTF8(<char*>scanner.start, size, NULL))
        return tokens

    def fold(self, text):
        """Lower-case and normalise a text, without splitting it."""
        if not self.edition:
            return text
        cdef bytes data = PyUnicode_AsEncodedString(text, NULL, "surrogatepass")
        cdef string folded
        cdef vector[size_t] doubts
        cdef Codes codes, spare
        cdef bint is_ascii = len(data) == len(text)
        self.lower(data, len(data), folded, doubts)
        if self.edition > 1 and not is_ascii:
            decode_all(<uint8_t*>folded.data(), <uint8_t*>folded.data() + folded.size(), codes)
            normalize(&self.spelling, codes, spare)
            folded.clear()
            encode_all(codes, folded)
        return PyUnicode_DecodeUTF8(folded.data(), folded.size(), "surrogatepass")

    cdef const uint8_t* start(
        self, Scanner* scanner, const uint8_t* text, const uint8_t* end, string& buffer
    ) except NULL nogil:
        """Set a scanner on the first part of valid UTF-8, and return the start of the rest.

        The scanner may point into `buffer`, which holds the folded part.
        """
        cdef vector[size_t] doubts
        scanner[0] = self.scanner
        if not self.edition:
            scanner.p = text
            scanner.end = end
            return end
        end = part_end(text, end)
        if self.lower(text, end - text, buffer, doubts) & IS_UNSPACED:
            add_apostrophes(buffer, doubts)  # pairs would end a word before its apostrophe is seen
        if not doubts.empty():
            self.respell(buffer, doubts)
        scanner.p = <const uint8_t*>buffer.data()
        scanner.end = scanner.p + buffer.size()
        return end

    cdef int load_spelling(self) except -1 with gil:
        tables = self.make_tables()
        cdef const int32_t[::1] lower_offsets = tables.lower_offsets
        cdef const uint16_t[::1] flags = tables.flags
        cdef const uint8_t[::1] combining_classes = tables.combining_classes
        cdef Spelling spelling
        spelling.lower_offsets = &lower_offsets[0]
        spelling.flags = &flags[0]
        spelling.combining_classes = &combining_classes[0]
        for character, form in tables.plain_forms.items():
            spelling.plain_forms[ord(character)] = list(map(ord, form))
        for character, form in tables.decompositions.items():
            spelling.decompositions[ord(character)] = list(map(ord, form))
        for (first, second), character in tables.compositions.items():
            spelling.compositions[pair_key(ord(first), ord(second))] = ord(character)
        if not self.has_spelling.load():  # or another thread was quicker, and is reading them
            self.spelling = spelling
            self.arrays.append(tables)
            self.has_spelling.store(True)
        return 0

    cdef int lower(
        self, const uint8_t* text, size_t size, string& lowered, vector[size_t]& doubts
    ) except -1 nogil:
        """Do what `str.lower` does, straighten apostrophes, and make word breaks spaces.

        List the offsets in `lowered` of characters that may change. Return all characters' flags.
        """
        lowered.resize(size + size // 2 + 8)  # no character grows by more than half
        cdef uint8_t* first = <uint8_t*>&lowered[0]
        cdef uint8_t* out = first
        cdef const uint8_t* p = text
        cdef const uint8_t* end = text + size
        cdef const uint16_t* flags
        cdef uint32_t code, before
        cdef size_t count
        cdef int width, combined = 0
        while p < end:
            if p[0] < 0x80:
                count = lower_ascii(p, end, out, straightens=self.edition > 2)
                p += count
                out += count
                continue
            if unlikely(not self.has_spelling.load()):
                self.load_spelling()
            flags = self.spelling.flags
            before = 0
            while p < end and p[0] >= 0x80:
                code = utf8.decode(p, &width)
                if unlikely(flags[code] & NEEDS_CARE):
                    if code == DOTTED_CAPITAL_I:
                        out = utf8.encode(ord("i"), out)
                    code = lower_character(&self.spelling, code, text, p, end)
                    if is_doubtful(&self.spelling, before, code):
                        doubts.push_back(out - first)
                before = code
                combined |= flags[code]
                out = utf8.encode(code, out)
                p += width
        lowered.resize(out - first)
        return combined

    cdef int respell(self, string& text, vector[size_t]& doubts) except -1 nogil:
        """Normalise each run of characters between spaces that has one of the sorted `doubts`."""
        cdef const uint8_t* data = <const uint8_t*>text.data()
        cdef size_t start, stop, done = 0
        cdef string out
        cdef Codes codes, spare
        out.reserve(text.size() + text.size() // 8)
        for doubt in doubts:
            if doubt < done:
                continue
            start = stop = doubt
            while start > done and data[start - 1] > ord(" "):
                start -= 1
            while stop < text.size() and data[stop] > ord(" "):
                stop += 1
            out.append(text, done, start - done)
            self.respell_run(data + start, data + stop, out, codes, spare)
            done = stop
        out.append(text, done, text.size() - done)
        text.swap(out)
        return 0

    cdef int respell_run(
        self, const uint8_t* start, const uint8_t* end, string& out, Codes& codes, Codes& spare
    ) except -1 nogil:
        """Append a run's normalised words, or the run itself if they need no second scan."""
        cdef size_t size, word_start, run_start = out.size()
        cdef bint needs_scan = False
        cdef Scanner scanner = self.unpaired_scanner
        scanner.p = start
        scanner.end = end
        while scanner.p < end:
            if next_token(&scanner) != LETTER:
                continue
            decode_all(scanner.start, scanner.stop, codes)
            needs_scan |= (combined_flags(&self.spelling, codes) & IS_UNSPACED) != 0
            normalize(&self.spelling, codes, spare)
            word_start = out.size()
            encode_all(codes, out)
            size = scanner.stop - scanner.start
            if out.size() != word_start + size or memcmp(&out[word_start], scanner.start, size):
                needs_scan = True
            out.push_back(b" ")
        if not needs_scan:
            out.resize(run_start)
            out.append(<const char*>start, end - start)
        return 0


cdef inline const uint8_t* part_end(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Return where to cut a long text, so that its parts have the tokens of the whole."""
    p += min(<size_t>(end - p), <size_t>PART_BYTES)
    while p < end and p[0] > ord(" "):
        p += 1
    return p


cdef inline size_t lower_ascii(
    const uint8_t* p, const uint8_t* end, uint8_t* out, bint straightens
) noexcept nogil:
    """Lower-case 8 bytes at once (SWAR), and count those before the first that is not ASCII."""
    cdef uint64_t top_bits = 0x80 * EACH_BYTE, word = utf8.load_word(p, end, 0x80)
    cdef uint64_t stops = word & top_bits
    word &= ~top_bits
    word |= (utf8.bytes_between(word, ord("A"), ord("Z")) >> 7) * (ord("a") - ord("A"))
    if straightens:
        word ^= (utf8.bytes_between(word, ord("`"), ord("`")) >> 7) * (ord("`") ^ ord("'"))
    memcpy(out, &word, 8)
    return utf8.first_marked(stops) if stops else 8


cdef inline uint32_t lower_character(
    Spelling* spelling, uint32_t code, const uint8_t* start, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """Lower-case the character at `p`. Of İ, return the dot."""
    if code == DOTTED_CAPITAL_I:
        return DOT_ABOVE
    if code == CAPITAL_SIGMA and ends_word(spelling.flags, start, p, end):
        return FINAL_SIGMA
    if code == ZERO_WIDTH_SPACE and is_word_break(spelling.flags, start, p, end):
        return ord(" ")
    return code + spelling.lower_offsets[code]


cdef inline bint is_doubtful(Spelling* spelling, uint32_t before, uint32_t code) noexcept nogil:
    """Say if a character may not be in its normal form, given the one before it."""
    cdef const uint16_t* flags = spelling.flags
    if flags[code] & MAY_CHANGE or (flags[before] & STARTS_PAIR and flags[code] & ENDS_PAIR):
        return True
    return 0 < spelling.combining_classes[code] < spelling.combining_classes[before]


cdef bint is_word_break(
    const uint16_t* flags, const uint8_t* start, const uint8_t* p, const uint8_t* end
) noexcept nogil:
    """Say if `p` is at a zero-width space beside a script that ends its words with one."""
    cdef int width
    if utf8.decode(p, &width) != ZERO_WIDTH_SPACE:
        return False
    if p + width < end and flags[utf8.decode(p + width, &width)] & MARKS_BREAKS:
        return True
    return p > start and flags[utf8.decode(utf8.previous(p), &width)] & MARKS_BREAKS


cdef bint ends_word(
    const uint16_t* flags, const uint8_t* start, const uint8_t* sigma, const uint8_t* end
) noexcept nogil:
    """Unicode's Final_Sigma: a cased letter comes before it, and none after it."""
    cdef const uint8_t* p = sigma
    cdef int width, found = IS_CASE_IGNORABLE
    while p > start and found & IS_CASE_IGNORABLE:
        p = utf8.previous(p)
        found = 0 if is_word_break(flags, start, p, end) else flags[utf8.decode(p, &width)]
    if not found & IS_CASED:
        return False
    utf8.decode(sigma, &width)
    p = sigma + width
    found = IS_CASE_IGNORABLE
    while p < end and found & IS_CASE_IGNORABLE:
        found = 0 if is_word_break(flags, start, p, end) else flags[utf8.decode(p, &width)]
        p += width
    return not found & IS_CASED


cdef int add_apostrophes(string& text, vector[size_t]& offsets) except -1 nogil:
    cdef size_t offset = text.find(<char>ord("'"), 0)
    while offset < text.size():
        offsets.push_back(offset)
        offset = text.find(<char>ord("'"), offset + 1)
    sort(offsets.begin(), offsets.end())
    return 0


cdef int decode_all(const uint8_t* p, const uint8_t* end, Codes& codes) except -1 nogil:
    cdef int width
    codes.clear()
    while p < end:
        codes.push_back(utf8.decode(p, &width))
        p += width
    return 0


cdef int encode_all(Codes& codes, string& out) except -1 nogil:
    """Append the UTF-8 of code points."""
    cdef size_t size = out.size()
    out.resize(size + utf8.MAX_WIDTH * codes.size())
    cdef uint8_t* first = <uint8_t*>&out[0]
    cdef uint8_t* p = first + size
    for code in codes:
        p = utf8.encode(code, p)
    out.resize(p - first)
    return 0
