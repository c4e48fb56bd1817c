"""gensim's rule for words: runs of letters and underscores."""

from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ, PyUnicode_Substring
from libc.stdint cimport uint32_t


cdef enum:
    SLOT_BITS = 17
    MAX_SHARED_LENGTH = 32
    HASH_MULTIPLIER = 0x2C1B3C6D

# A direct-mapped cache of words, which the GIL guards. Tokens that are one object take no memory of
# their own and are hashed once, so every later step of a script finds them in the CPU's cache.
cdef PyObject* recent_words[1 << SLOT_BITS]


cdef inline bint is_letter(Py_UCS4 character) noexcept:
    r"""Match what `[^\W\d]` does."""
    if character < 0x80:
        return <unsigned>((<unsigned>character | 0x20) - ord("a")) < 26 or character == "_"
    return character.isalnum() and not character.isdecimal()


cdef inline bint occurs_at(str word, str text, Py_ssize_t start) noexcept:
    cdef Py_ssize_t i
    for i in range(len(word)):
        if word[i] != text[start + i]:
            return False
    return True


cdef inline str shared_word(str text, Py_ssize_t start, Py_ssize_t stop, uint32_t hash):
    """Return `text[start:stop]`, as the same object as last time if the cache still has that."""
    cdef PyObject** slot = &recent_words[hash >> (32 - SLOT_BITS)]
    if slot[0] and len(<str>slot[0]) == stop - start and occurs_at(<str>slot[0], text, start):
        return <str>slot[0]
    cdef str word = PyUnicode_Substring(text, start, stop)
    if stop - start <= MAX_SHARED_LENGTH:
        Py_INCREF(word)
        Py_XDECREF(slot[0])
        slot[0] = <PyObject*>word
    return word


def letter_runs(string, double shortest, double longest, bint any_start):
    """List the runs of these lengths. Without `any_start`, none begins with an underscore."""
    cdef str text = str.__str__(string)  # NumPy's strings are a subclass
    cdef Py_ssize_t start, stop = 0, size = len(text)
    cdef unsigned int kind = PyUnicode_KIND(text)
    cdef void* data = PyUnicode_DATA(text)
    cdef uint32_t hash
    runs = []
    while stop < size:
        start = stop
        hash = 0
        while stop < size and is_letter(PyUnicode_READ(kind, data, stop)):
            hash = (hash + <uint32_t>PyUnicode_READ(kind, data, stop)) * HASH_MULTIPLIER
            stop += 1
        if stop > start and shortest <= stop - start <= longest:
            if any_start or text[start] != "_":
                runs.append(shared_word(text, start, stop, hash))
        stop += 1
    return runs
