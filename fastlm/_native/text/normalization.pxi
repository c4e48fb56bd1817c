# Gives lower-cased code points one spelling. `spare` is working memory.

cdef extern from * nogil:
    """
    #include <algorithm>
    static void sort_by_class(uint32_t* first, uint32_t* last, const uint8_t* classes) {
        auto is_before = [classes](uint32_t a, uint32_t b) { return classes[a] < classes[b]; };
        if (!std::is_sorted(first, last, is_before)) std::stable_sort(first, last, is_before);
    }
    """
    void sort_by_class(uint32_t* first, uint32_t* last, const uint8_t* classes)


cpdef enum Flag:  # of a character
    MAY_CHANGE = 1  # a word that has it may need normalising
    IS_UNSPACED = 2
    STARTS_PAIR = 4  # it may compose with a following character that has ENDS_PAIR
    ENDS_PAIR = 8
    HAS_PLAIN_FORM = 16
    DECOMPOSES = 32
    COMPOSES = 64  # with some character before it
    IS_INVISIBLE = 128  # and no joiner
    IS_INDEX = 256  # a superscript or subscript digit
    IS_SHAPING = 512  # of a script in which a joiner changes the letters' shapes
    IS_VIRAMA = 1024
    MARKS_BREAKS = 2048  # of a script that ends its words with a zero-width space
    IS_CASED = 4096
    IS_CASE_IGNORABLE = 8192
    CHANGES_CASE = 16384  # or becomes the straight apostrophe
    IS_ORDERED = 32768  # it has a combining class


cdef enum:
    DOT_ABOVE = 0x307
    NON_JOINER = 0x200C
    JOINER = 0x200D
    # Hangul composes by arithmetic: section 3.12 of the Unicode Standard.
    FIRST_SYLLABLE = 0xAC00
    FIRST_LEAD = 0x1100
    FIRST_VOWEL = 0x1161
    NO_TRAIL = 0x11A7
    LEADS = 19
    VOWELS = 21
    TRAILS = 28


cdef int normalize(Spelling* spelling, Codes& codes, Codes& spare) except -1 nogil:
    cdef int flags = combined_flags(spelling, codes)
    if flags & HAS_PLAIN_FORM:
        expand(spelling, spelling.plain_forms, HAS_PLAIN_FORM, codes, spare)
    while True:
        drop_invisible(spelling, codes)
        expand(spelling, spelling.decompositions, DECOMPOSES, codes, spare)
        order_marks(spelling, codes)
        compose(spelling, codes)
        if not drop_second_dots(codes):
            break
    if flags & IS_INDEX:
        flatten_indices(spelling, codes)
    return 0


cdef int combined_flags(Spelling* spelling, Codes& codes) noexcept nogil:
    cdef int flags = 0
    for code in codes:
        flags |= spelling.flags[code]
    return flags


cdef int expand(
    Spelling* spelling, unordered_map[uint32_t, Codes]& forms, int flag, Codes& codes, Codes& spare
) except -1 nogil:
    """Replace each character that has the `flag` by its form."""
    cdef Codes* form
    spare.clear()
    for code in codes:
        if spelling.flags[code] & flag:
            form = &dereference(forms.find(code)).second
            spare.insert(spare.end(), form.begin(), form.end())
        else:
            spare.push_back(code)
    codes.swap(spare)
    return 0


cdef inline bint is_joiner(uint32_t code) noexcept nogil:
    return code == NON_JOINER or code == JOINER


cdef int drop_invisible(Spelling* spelling, Codes& codes) except -1 nogil:
    """Keep a joiner only after a virama, or inside a word whose letters it shapes."""
    cdef size_t i, kept = 0
    cdef uint32_t code, before = 0
    for i in range(codes.size()):
        code = codes[i]
        if not (spelling.flags[code] & IS_INVISIBLE or (code == before and is_joiner(code))):
            codes[kept] = before = code
            kept += 1
    codes.resize(kept)
    kept = before = 0
    for i in range(codes.size()):
        code = codes[i]
        if not is_joiner(code) or spelling.flags[before] & IS_VIRAMA or (
            spelling.flags[before] & IS_SHAPING and is_shaping_next(spelling, codes, i + 1)
        ):
            codes[kept] = code
            kept += 1
        before = code
    codes.resize(kept)
    return 0


cdef bint is_shaping_next(Spelling* spelling, Codes& codes, size_t i) noexcept nogil:
    i += i < codes.size() and is_joiner(codes[i])
    return i < codes.size() and spelling.flags[codes[i]] & IS_SHAPING


cdef void order_marks(Spelling* spelling, Codes& codes) noexcept nogil:
    """The canonical ordering algorithm of Unicode's normal forms (UAX #15)."""
    cdef size_t i, first = 0
    for i in range(codes.size() + 1):
        if i == codes.size() or not spelling.combining_classes[codes[i]]:
            if i - first > 1:
                sort_by_class(codes.data() + first, codes.data() + i, spelling.combining_classes)
            first = i + 1


cdef int compose(Spelling* spelling, Codes& codes) except -1 nogil:
    """The canonical composition algorithm (UAX #15), which gives NFC."""
    cdef const uint8_t* classes = spelling.combining_classes
    cdef Py_ssize_t i, kept = 0, starter = -1
    cdef uint32_t code, composite
    for i in range(<Py_ssize_t>codes.size()):
        code = codes[i]
        if starter >= 0 and spelling.flags[code] & COMPOSES:
            if starter == kept - 1 or classes[codes[kept - 1]] < classes[code]:  # not blocked
                composite = composite_of(spelling, codes[starter], code)
                if composite:
                    codes[starter] = composite
                    continue
        if not classes[code]:
            starter = kept
        codes[kept] = code
        kept += 1
    codes.resize(kept)
    return 0


cdef uint32_t composite_of(Spelling* spelling, uint32_t first, uint32_t second) noexcept nogil:
    """Return 0 if there is none."""
    cdef uint32_t lead = first - FIRST_LEAD, syllable = first - FIRST_SYLLABLE
    cdef uint32_t vowel = second - FIRST_VOWEL, trail = second - NO_TRAIL
    if lead < LEADS and vowel < VOWELS:
        return FIRST_SYLLABLE + (lead * VOWELS + vowel) * TRAILS
    if syllable < LEADS * VOWELS * TRAILS and syllable % TRAILS == 0 and 0 < trail < TRAILS:
        return first + trail
    found = spelling.compositions.find(pair_key(first, second))
    return 0 if found == spelling.compositions.end() else dereference(found).second


cdef inline uint64_t pair_key(uint32_t first, uint32_t second) noexcept nogil:
    return <uint64_t>first << 32 | second


cdef bint drop_second_dots(Codes& codes) except -1 nogil:
    """Lower-casing İ leaves its dot on an i, which has one. Say if there was any."""
    cdef size_t i, kept = 0, size = codes.size()
    for i in range(size):
        if not (codes[i] == DOT_ABOVE and kept and codes[kept - 1] == ord("i")):
            codes[kept] = codes[i]
            kept += 1
    codes.resize(kept)
    return kept < size


cdef void flatten_indices(Spelling* spelling, Codes& codes) noexcept nogil:
    """m² is m2, but 10² is not 102."""
    cdef size_t i
    cdef bint follows_letter = False
    for i in range(codes.size()):
        if not spelling.flags[codes[i]] & IS_INDEX:
            follows_letter = ord("a") <= codes[i] <= ord("z")
        elif follows_letter:
            codes[i] = dereference(spelling.plain_forms.find(codes[i])).second[0]
