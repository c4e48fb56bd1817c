# The regular records of JSON Lines: objects by RFC 8259, with a string or null at each wanted key.
# Each function steps over one thing, and returns its end or NULL. A line's end stops them all.

cdef enum:
    MAX_DEPTH = 32
    MAX_DIGITS = 512  # Python may refuse a longer integer
    HIGH_SURROGATE = 0xD800
    LOW_SURROGATE = 0xDC00
    SURROGATES = 0x400  # of each kind
    ROOT = -1  # the record itself, as a node
    UNWANTED = -2


cdef struct Node:  # of the trie of the wanted keys
    int parent
    int cell  # or -1, if the key only leads to others


cdef int8_t hex_values[256]
cdef uint8_t unescaped[256]
hex_values = [-1] * 256
for digit in "0123456789abcdefABCDEF":
    hex_values[ord(digit)] = int(digit, 16)
for escape, character in zip('"\\/bfnrt', '"\\/\b\f\n\r\t'):
    unescaped[ord(escape)] = ord(character)


@cython.final
cdef class JsonParser(RecordParser):
    cdef vector[Node] nodes
    cdef vector[string] keys  # of the nodes

    def __init__(self, list keys):
        """The `keys` of the text are distinct. A tuple of them leads into nested objects."""
        numbers = {(): ROOT}
        for cell, key in enumerate(keys):
            path = (key,) if isinstance(key, str) else key
            for depth, step in enumerate(path):
                if path[:depth + 1] not in numbers:
                    numbers[path[:depth + 1]] = self.nodes.size()
                    self.nodes.push_back(Node(numbers[path[:depth]], -1))
                    self.keys.push_back(step.encode(errors="surrogatepass"))
            self.nodes[numbers[path]].cell = cell
        self.cell_count = len(keys)

    cdef inline int child(self, int parent, Cell key) noexcept nogil:
        cdef size_t i
        for i in range(self.nodes.size()):
            if self.nodes[i].parent == parent and equals(key, self.keys[i]):
                return i
        return UNWANTED

    cdef Outcome parse(self, Record* record) noexcept nogil:
        cdef const uint8_t* p = skip_spaces(record.p)
        cdef size_t i
        if p[0] == c"\n":
            record.p = p
            return BLANK
        for i in range(self.cell_count):
            record.cells[i] = Cell(NULL, 0)
        p = self.read_members(p, record, ROOT, 0) if p[0] == c"{" else NULL
        if p == NULL:
            return IRREGULAR
        record.p = skip_spaces(p)
        for i in range(self.cell_count):
            if record.cells[i].start == NULL:
                return IRREGULAR
        return REGULAR if record.p[0] == c"\n" else IRREGULAR

    cdef const uint8_t* read_members(
        self, const uint8_t* p, Record* record, int node, int depth
    ) noexcept nogil:
        """Step over an object or an array."""
        cdef bint is_object = p[0] == c"{"
        cdef uint8_t closing = c"}" if is_object else c"]"
        cdef Cell key, value
        cdef int child = UNWANTED
        p = skip_spaces(p + 1)
        if p[0] == closing:
            return p + 1
        while True:
            if is_object:
                p = read_key(p, record, &key)
                child = self.child(node, key) if p else UNWANTED
            if p:
                p = self.read_value(p, record, &value, child, depth + 1)
            if p == NULL:
                return NULL
            if child != UNWANTED and self.nodes[child].cell >= 0:
                record.cells[self.nodes[child].cell] = value
            p = skip_spaces(p)
            if p[0] != c",":
                return p + 1 if p[0] == closing else NULL
            p = skip_spaces(p + 1)

    cdef const uint8_t* read_value(
        self, const uint8_t* p, Record* record, Cell* text, int node, int depth
    ) noexcept nogil:
        """The `text` of a value other than a string or null starts at NULL."""
        text[0] = Cell(NULL, 0)
        if p[0] == c'"':
            return read_string(p + 1, record, text)
        if p[0] == c"{" or p[0] == c"[":
            return self.read_members(p, record, node, depth) if depth < MAX_DEPTH else NULL
        if p[0] == c"n":
            text.start = p
            return skip_word(p, b"null")
        if p[0] == c"t":
            return skip_word(p, b"true")
        if p[0] == c"f":
            return skip_word(p, b"false")
        if p[0] == c"N":  # as Python writes a missing number
            return skip_word(p, b"NaN")
        return skip_number(p)


cdef inline const uint8_t* skip_spaces(const uint8_t* p) noexcept nogil:
    while p[0] == c" " or p[0] == c"\t" or p[0] == c"\r":
        p += 1
    return p


cdef inline const uint8_t* skip_word(const uint8_t* p, const char* word) noexcept nogil:
    while word[0] and p[0] == word[0]:
        p += 1
        word += 1
    return p if not word[0] else NULL


cdef inline const uint8_t* skip_digits(const uint8_t* start) noexcept nogil:
    cdef const uint8_t* p = start
    while c"0" <= p[0] <= c"9":
        p += 1
    return p if 0 < p - start <= MAX_DIGITS else NULL


cdef const uint8_t* skip_number(const uint8_t* p) noexcept nogil:
    p += p[0] == c"-"
    p = p + 1 if p[0] == c"0" else skip_digits(p)
    if p and p[0] == c".":
        p = skip_digits(p + 1)
    if p and (p[0] == c"e" or p[0] == c"E"):
        p = skip_digits(p + 1 + (p[1] == c"+" or p[1] == c"-"))
    return p


cdef inline const uint8_t* read_key(const uint8_t* p, Record* record, Cell* key) noexcept nogil:
    """Step over a key and its colon."""
    p = read_string(p + 1, record, key) if p[0] == c'"' else NULL
    if p == NULL:
        return NULL
    p = skip_spaces(p)
    return skip_spaces(p + 1) if p[0] == c":" else NULL


cdef const uint8_t* read_string(const uint8_t* p, Record* record, Cell* text) noexcept nogil:
    """Unescape the inside of a string."""
    cdef const uint8_t* end = record.end
    cdef uint8_t* out = record.spare
    cdef size_t count
    cdef uint32_t code
    while p[0] != c'"':
        if p[0] != c"\\":
            count = copy_plain(p, end, out)
            if not count:
                return NULL
            p += count
            out += count
        elif p[1] == c"u":
            p = read_code(p, end, &code)
            if p == NULL:
                return NULL
            out = utf8.encode(code, out)
        elif unescaped[p[1]]:
            out[0] = unescaped[p[1]]
            p += 2
            out += 1
        else:
            return NULL
    text[0] = Cell(record.spare, out - record.spare)
    record.spare = out
    return p + 1


cdef inline size_t copy_plain(const uint8_t* p, const uint8_t* end, uint8_t* out) noexcept nogil:
    """Copy and count bytes up to a quote, a backslash or a control character, 8 at once (SWAR)."""
    cdef uint64_t word, stops
    cdef size_t count = 0
    while True:
        word = utf8.load_word(p + count, end, 0)
        memcpy(out + count, &word, WORD_BYTES)
        stops = (
            (word - 0x20 * EACH_BYTE)
            | ((word ^ c'"' * EACH_BYTE) - EACH_BYTE)
            | ((word ^ c"\\" * EACH_BYTE) - EACH_BYTE)
        ) & ~word & 0x80 * EACH_BYTE
        if stops:
            return count + utf8.first_marked(stops)
        count += WORD_BYTES


cdef inline int read_unit(const uint8_t* p, const uint8_t* end) noexcept nogil:
    """Return the value of an escape with four hex digits, or a negative number."""
    if end - p < 6 or p[0] != c"\\" or p[1] != c"u":
        return -1
    cdef int high_byte = hex_values[p[2]] * 16 | hex_values[p[3]]
    return high_byte * 256 | hex_values[p[4]] * 16 | hex_values[p[5]]


cdef inline const uint8_t* read_code(
    const uint8_t* p, const uint8_t* end, uint32_t* code
) noexcept nogil:
    """Read the escape of a character, which past U+FFFF is a pair of surrogates."""
    cdef int unit = read_unit(p, end)
    cdef uint32_t low, high = unit - HIGH_SURROGATE
    if high >= 2 * SURROGATES:
        code[0] = unit
        return p + 6 if unit >= 0 else NULL
    low = read_unit(p + 6, end) - LOW_SURROGATE
    code[0] = 0x10000 + high * SURROGATES + low
    return p + 12 if high < SURROGATES and low < SURROGATES else NULL
