"""Looks over a list of texts: whether it is just that, and where to cut it for threads."""

from cpython.number cimport PyIndex_Check


cdef enum:
    TOKEN_CHARACTERS = 6  # what a listed token counts as
    TEXT_CHARACTERS = 32  # and what a text costs beyond its characters


def are_plain(list texts):
    """Say if all are texts that are no printed lists, or lists of strings, or lists of integers."""
    cdef bint has_strings = False, has_integers = False
    for text in texts:
        if isinstance(text, str):
            has_strings = True
            if len(text) and (<str>text)[0] == "[" and (<str>text)[len(text) - 1] == "]":
                return False
        elif type(text) is list:
            for token in <list>text:
                if isinstance(token, str):
                    has_strings = True
                elif PyIndex_Check(token) and not hasattr(token, "__len__"):
                    has_integers = True
                else:
                    return False
        else:
            return False
    return not (has_strings and has_integers)


def batch_ends(list texts, Py_ssize_t characters):
    """Return where batches of about so many characters end. There is at least one."""
    cdef Py_ssize_t i, size = 0
    ends = []
    for i in range(len(texts)):
        if size >= characters:
            ends.append(i)
            size = 0
        text = texts[i]
        size += TEXT_CHARACTERS + len(text) * (1 if isinstance(text, str) else TOKEN_CHARACTERS)
    ends.append(len(texts))
    return ends
