"""gensim's rule for words: runs of letters and underscores."""

from cpython.unicode cimport PyUnicode_Substring


cdef inline bint is_letter(Py_UCS4 character) noexcept:
    r"""Match what `[^\W\d]` does."""
    if character < 0x80:
        return <unsigned>((<unsigned>character | 0x20) - ord("a")) < 26 or character == "_"
    return character.isalnum() and not character.isdecimal()


def letter_runs(string, double shortest, double longest, bint any_start):
    """List the runs of these lengths. Without `any_start`, none begins with an underscore."""
    cdef str text = str.__str__(string)  # NumPy's strings are a subclass
    cdef Py_ssize_t start, stop = 0, size = len(text)
    runs = []
    while stop < size:
        start = stop
        while stop < size and is_letter(text[stop]):
            stop += 1
        if stop > start and shortest <= stop - start <= longest:
            if any_start or text[start] != "_":
                runs.append(PyUnicode_Substring(text, start, stop))
        stop += 1
    return runs
