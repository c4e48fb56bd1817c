# The tokeniser's scan. Each thread scans a block of text into a small table, which stays in cache.

cdef extern from "<charconv>" namespace "std" nogil:
    ctypedef struct to_chars_result:
        char* ptr
    to_chars_result to_chars(char* first, char* last, int64_t value)


cpdef enum Role:  # of a character
    SEPARATOR = scanner.SEPARATOR
    LETTER = scanner.LETTER
    MARK = scanner.MARK
    ALONE = scanner.ALONE
    NEWLINE = scanner.NEWLINE
    APOSTROPHE = scanner.APOSTROPHE
    BRACKET = scanner.BRACKET
    UNSPACED = scanner.UNSPACED
    PREFIX = scanner.PREFIX


cdef enum:
    SCAN_BATCH = 64  # tokens whose slots are prefetched together
    LARGE_BLOCK = 1 << 19  # bytes
    PROSE_DOUBLINGS = 12  # of the table, that such a block of prose would cause one by one


def has_role(const uint8_t[::1] text, const uint8_t[::1] roles, int role):
    """Say if any character of valid UTF-8 has this role."""
    cdef Py_ssize_t at = 0
    cdef int width
    with nogil:
        while at < text.shape[0] and scanner.role_at(&text[at], &roles[0], &width) != role:
            at += width
    return at < text.shape[0]


@cython.final
cdef class TokenBlock:
    """Consecutive tokens of a corpus, as ids in the block's table of `words`."""

    cdef:
        readonly StringTable words
        vector[int32_t] ids
        vector[int64_t] ends  # of sentences; the last one may go on in the next block
        readonly bint has_strings, has_integers

    def __init__(self):
        self.words = StringTable()

    def __len__(self):
        return self.ids.size() + self.ends.size()

    @property
    def token_count(self):
        return self.ids.size()

    def sentence_ends(self):
        return copy_to_array(self.ends.data(), 8 * self.ends.size()).view(np.int64)

    def add_text(self, const uint8_t[::1] text, TokenRules rules not None):
        """Add valid UTF-8."""
        if not text.shape[0]:
            return
        cdef const uint8_t* p = &text[0]
        cdef const uint8_t* end = p + text.shape[0]
        cdef scanner.Scanner found
        cdef string folded
        with nogil:
            self.ids.reserve(text.shape[0] // 4)
            if text.shape[0] >= LARGE_BLOCK and self.words.slots.size() == 16:
                self.words.grow(PROSE_DOUBLINGS)
            while p < end:
                p = rules.start(&found, p, end, folded)
                self.scan(found)
        self.has_strings |= not self.ids.empty()

    cdef int scan(self, scanner.Scanner found) except -1 nogil:
        """Find a batch of tokens and prefetch their slots, and only then look them up."""
        cdef Token batch[SCAN_BATCH]
        cdef int role, i, n
        cdef const uint8_t* end = found.end
        while found.p < end:
            n = 0
            while found.p < end and n < SCAN_BATCH:
                role = scanner.next_token(&found)
                if role == LETTER:
                    batch[n] = token_at(found.start, found.stop - found.start, end)
                    self.words.prefetch_slot(batch[n].hash)
                    n += 1
                elif role == NEWLINE:
                    self.ends.push_back(self.ids.size() + n)
            for i in range(n):
                self.ids.push_back(self.words.add(batch[i], 1))
        return 0

    def add_sentence(self, tokens):
        """Add strings or integers. An empty string is no token."""
        cdef const uint8_t* p
        cdef Py_ssize_t size
        for token in tokens:
            if isinstance(token, str):
                self.has_strings = True
            else:
                token = str(index(token))
                self.has_integers = True
            p = <const uint8_t*>PyUnicode_AsUTF8AndSize(token, &size)
            if size:
                self.ids.push_back(self.words.add(token_at(p, size, p + size), 1))
        self.ends.push_back(self.ids.size())

    def add_integers(self, const int64_t[:, ::1] sentences):
        """Add a sentence for each row. Integers are stored as their decimal digits."""
        cdef char digits[24]
        cdef const uint8_t* p = <const uint8_t*>digits
        cdef Py_ssize_t i, j, size
        with nogil:
            for i in range(sentences.shape[0]):
                for j in range(sentences.shape[1]):
                    size = to_chars(digits, digits + 24, sentences[i, j]).ptr - digits
                    self.ids.push_back(self.words.add(token_at(p, size, p + 24), 1))
                self.ends.push_back(self.ids.size())
        self.has_integers = True

    def add_ids(self, const int32_t[::1] ids, const int64_t[::1] ends, first, second):
        """Add tokens by their indices in two lists of packed strings, counted as one list."""
        cdef const uint8_t[::1] text = first[0], more_text = second[0]
        cdef const int64_t[::1] offsets = first[1], more_offsets = second[1]
        cdef Py_ssize_t i, j, size = offsets.shape[0] - 1
        cdef Token token
        with nogil:
            for i in range(ids.shape[0]):
                if ids[i] < size:
                    token = packed_token(&text[0], &offsets[0], ids[i], size)
                else:
                    j = ids[i] - size
                    token = packed_token(&more_text[0], &more_offsets[0], j, j + 1)
                self.ids.push_back(self.words.add(token, 1))
            for i in range(ends.shape[0]):
                self.ends.push_back(ends[i])
        self.has_strings = True
