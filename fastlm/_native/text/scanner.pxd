# Finds the tokens of valid UTF-8, by a table that gives each code point a role.

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcpy

from fastlm._native.text.utf8 cimport EACH_BYTE, bytes_between, decode, first_marked


cdef extern from * nogil:
    bint likely(bint condition)  # macros of Cython's
    bint unlikely(bint condition)


cdef enum:  # the roles, which `tokens.Role` names for Python
    SEPARATOR
    LETTER
    MARK  # continues a token, but starts none
    ALONE  # a token by itself
    NEWLINE
    APOSTROPHE  # joins the parts of a contraction
    BRACKET  # may open <s>, </s> or <unk>
    UNSPACED  # with its marks a token, and with the next such character a second one
    PREFIX  # unspaced, and one character with the next, as a Thai vowel before its consonant


cdef enum:
    LONGEST_CLITIC = 6  # bytes


cdef struct Scanner:
    const uint8_t* start  # of the last token
    const uint8_t* stop
    const uint8_t* p  # where the search goes on
    const uint8_t* end
    const uint8_t* roles
    int first_letter, last_letter  # of the range of ASCII letters around "a"
    bint keeps_punctuation  # and with it the clitics, as tokens of their own
    bint is_pair_next  # the character at `p` has been a token by itself


cdef inline Scanner new_scanner(const uint8_t* roles) noexcept nogil:
    """Set `p` and `end` before each text."""
    cdef int first = ord("a"), last = first - 1
    while last < 0x7F and roles[last + 1] == LETTER:
        last += 1
    while first > 0 and roles[first - 1] == LETTER:
        first -= 1
    return Scanner(NULL, NULL, NULL, NULL, roles, first, last, roles[ord(".")] == ALONE, False)


cdef inline int role_at(const uint8_t* p, const uint8_t* roles, int* width) noexcept nogil:
    """Decode one character."""
    if likely(p[0] < 0x80):
        width[0] = 1
        return roles[p[0]]
    return roles[decode(p, width)]


cdef inline int peek(const Scanner* scanner, const uint8_t* p, int* width) noexcept nogil:
    return role_at(p, scanner.roles, width) if p < scanner.end else SEPARATOR


cdef inline const uint8_t* skip_ascii(const Scanner* scanner, const uint8_t* p) noexcept nogil:
    """Skip the usual ASCII letters, 8 bytes at a time (SWAR). A byte loop mispredicts each end."""
    cdef uint64_t word, stops
    while p + 8 <= scanner.end:
        memcpy(&word, p, 8)
        stops = word & 0x80 * EACH_BYTE
        stops |= ~bytes_between(word ^ stops, scanner.first_letter, scanner.last_letter)
        stops &= 0x80 * EACH_BYTE
        if stops:
            return p + first_marked(stops)
        p += 8
    return p


cdef inline const uint8_t* skip_letters(const Scanner* scanner, const uint8_t* p) noexcept nogil:
    cdef int width
    while p < scanner.end and LETTER <= role_at(p, scanner.roles, &width) <= MARK:
        p += width
    return p


cdef inline int next_token(Scanner* scanner) noexcept nogil:
    """Step from `p`, which must be before `end`.

    Return LETTER if `start` and `stop` now hold a token, and else NEWLINE or SEPARATOR.
    """
    cdef int width
    cdef int role = role_at(scanner.p, scanner.roles, &width)
    cdef const uint8_t* p = scanner.p + width
    cdef Scanner copy
    scanner.start = scanner.p
    if likely(role == LETTER):
        if width == 1:
            p = skip_ascii(scanner, p)
        while p < scanner.end:
            role = role_at(p, scanner.roles, &width)
            if role == SEPARATOR:  # the usual end, which is skipped in the same step
                scanner.stop = p
                scanner.p = p + width
                return LETTER
            if unlikely(role > MARK):
                break
            p += width
        scanner.p = scanner.stop = p
        if role != APOSTROPHE:
            return LETTER
        role = LETTER
    else:
        scanner.p = scanner.stop = p
        if likely(role == SEPARATOR or role == NEWLINE):
            return role
        if role == ALONE:
            return LETTER
    copy = scanner[0]  # so that no call takes the scanner's address, and it stays in registers
    role = finish_token(&copy, role)
    scanner[0] = copy
    return role


cdef inline int finish_token(Scanner* scanner, int first_role) noexcept nogil:
    """Do the rest of a step whose token is more than a run of letters."""
    if first_role == LETTER:
        take_contraction(scanner)
        return LETTER
    if first_role >= UNSPACED:
        take_unspaced(scanner)
        return LETTER
    if first_role == BRACKET and take_special_token(scanner):
        return LETTER
    if first_role == APOSTROPHE:
        take_possessive(scanner)
    return LETTER if scanner.keeps_punctuation and first_role != MARK else SEPARATOR


cdef inline bint is_among(const uint8_t* p, const uint8_t* stop, const char* words) noexcept nogil:
    """Each of the `words` has a space after it."""
    cdef const uint8_t* matched
    if stop - p > LONGEST_CLITIC:
        return False
    while words[0]:
        matched = p
        while matched < stop and matched[0] == <uint8_t>words[0]:
            matched += 1
            words += 1
        if matched == stop and words[0] == ord(" "):
            return True
        while words[0] != ord(" "):
            words += 1
        words += 1
    return False


cdef inline bint starts_suffix(const Scanner* scanner, const uint8_t* p) noexcept nogil:
    """Say if an apostrophe is at `p`, and a letter that is no digit after it."""
    cdef int width
    if peek(scanner, p, &width) != APOSTROPHE or peek(scanner, p + 1, &width) != LETTER:
        return False
    return not ord("0") <= p[1] <= ord("9")


cdef inline void take_contraction(Scanner* scanner) noexcept nogil:
    """Extend a word over its apostrophes, but leave out an elided article and a possessive."""
    cdef const uint8_t* suffix
    cdef const uint8_t* stop
    if starts_suffix(scanner, scanner.stop) and is_elided(scanner.start, scanner.stop):
        scanner.p = scanner.stop = scanner.stop + 1
        if scanner.keeps_punctuation:
            return
        scanner.start = scanner.stop
        scanner.p = scanner.stop = skip_letters(scanner, scanner.start)
    while starts_suffix(scanner, scanner.stop):
        suffix = scanner.stop + 1
        stop = skip_letters(scanner, suffix)
        if is_among(suffix, stop, b"s ") and not is_among(
            scanner.start, scanner.stop, b"it he she that there here what who where how let "
        ):
            return
        scanner.p = scanner.stop = stop


cdef inline bint is_elided(const uint8_t* start, const uint8_t* apostrophe) noexcept nogil:
    """French, Italian and Catalan elide these words before a vowel or an h."""
    if apostrophe[1] < 0x80 and memchr(b"aeiouyh", apostrophe[1], 7) == NULL:
        return False
    return is_among(
        start, apostrophe,
        b"l d j c m n s t qu jusqu lorsqu puisqu quoiqu "
        b"un all dall dell nell sull coll quell quest anch ",
    )


cdef inline void take_possessive(Scanner* scanner) noexcept nogil:
    """Extend an apostrophe over the s of a possessive. An 's' in quotes is none."""
    cdef int width
    cdef const uint8_t* stop = skip_letters(scanner, scanner.p)
    if is_among(scanner.p, stop, b"s ") and peek(scanner, stop, &width) != APOSTROPHE:
        scanner.p = scanner.stop = stop


cdef inline bint take_special_token(Scanner* scanner) noexcept nogil:
    """Extend a bracket to <s>, </s> or <unk>, if it opens one of them."""
    cdef size_t size = min(<size_t>(scanner.end - scanner.p), <size_t>LONGEST_CLITIC)
    cdef const uint8_t* closing = <const uint8_t*>memchr(scanner.p, ord(">"), size)
    if closing == NULL or memchr(scanner.p, ord(" "), closing - scanner.p) != NULL:
        return False
    if not is_among(scanner.p, closing, b"s /s unk "):
        return False
    scanner.p = scanner.stop = closing + 1
    return True


cdef inline const uint8_t* skip_cluster(const Scanner* scanner, const uint8_t* p) noexcept nogil:
    """Skip an unspaced character with its prefix and its marks."""
    cdef int width
    cdef int role = role_at(p, scanner.roles, &width)
    p += width
    if role == PREFIX and peek(scanner, p, &width) == UNSPACED:
        p += width
    while peek(scanner, p, &width) == MARK:
        p += width
    return p


cdef inline void take_unspaced(Scanner* scanner) noexcept nogil:
    """Take a character alone, and at the next call together with the one after it."""
    cdef int width
    scanner.p = scanner.stop = skip_cluster(scanner, scanner.start)
    if scanner.is_pair_next:
        scanner.stop = skip_cluster(scanner, scanner.p)
        scanner.is_pair_next = False
    elif peek(scanner, scanner.p, &width) >= UNSPACED:
        scanner.p = scanner.start
        scanner.is_pair_next = True
