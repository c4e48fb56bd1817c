"""Looks over a source of texts: whether it is just that, and where to cut it for threads."""

from cpython.number cimport PyIndex_Check

import os

from numpy import ndarray


cdef enum:
    TOKEN_CHARACTERS = 6  # what a listed token counts as
    TEXT_CHARACTERS = 32  # and what a text costs beyond its characters
    SAMPLED_ROWS = 21
    MAX_NAME_CHARACTERS = 1024  # of a file
    MAX_SUFFIX_CHARACTERS = 8


cpdef list plain_texts(source):
    """Return a source as a list, if it is only texts or token lists that are in memory.

    With None it needs a corpus, which knows files, tables, rows, printed lists and missing values.
    """
    cdef list texts
    if type(source) is list:
        texts = source
    elif type(source) is tuple:
        texts = list(source)
    elif getattr(source, "ndim", None) == 1 and hasattr(source, "tolist"):  # an array or a series
        texts = source.tolist()
    elif len(getattr(source, "shape", ())) == 1 and hasattr(source, "to_list"):  # of Polars
        texts = source.to_list()
    else:
        return None
    if not texts or not are_plain(texts):
        return None
    first = texts[0]
    if not isinstance(first, str):
        return None if may_be_rows(texts) else texts
    if len(first) and (<str>first)[0] == "\ufeff":
        return None
    return None if may_name_file(<str>first) and os.path.isfile(first) else texts


cdef bint are_plain(list texts) except -1:
    """Say if all are texts that are no printed lists, or tokens that are all of one type."""
    cdef bint has_strings = False, has_integers = False
    for text in texts:
        if isinstance(text, str):
            has_strings = True
            if may_be_printed_list(<str>text):
                return False
        elif is_token_list(text):
            for token in text:
                if isinstance(token, str):
                    has_strings = True
                elif type(token) is int or (PyIndex_Check(token) and not hasattr(token, "__len__")):
                    has_integers = True
                else:
                    return False
        else:
            return False
    return not (has_strings and has_integers)


cdef inline bint is_token_list(text) except -1:
    return type(text) is list or type(text) is tuple or (type(text) is ndarray and text.ndim == 1)


cdef bint may_be_printed_list(str text) except -1:
    """Say if the text is in brackets, and is no remark such as [deleted]."""
    if not text or text[0] != "[" or text[len(text) - 1] != "]":
        return False
    inside = text[1:len(text) - 1]
    return not inside or inside != inside.strip() or "," in inside or "'" in inside or '"' in inside


cdef bint may_be_rows(list texts) except -1:
    """Rows of a table are equally long, and have texts where token lists have words."""
    first = texts[0]
    if type(first) is list and len(texts) == 1:
        return False
    sample = texts[:SAMPLED_ROWS]
    for row in sample:
        if len(row) != len(first):
            return False
    if type(first) is tuple and len(first) == 1:
        return True
    for row in sample:
        for cell in row:
            if isinstance(cell, str) and " " in cell:
                return True
    return False


cdef bint may_name_file(str text) except -1:
    """Asking the system takes longer than reading a sentence, so it is asked only about a name."""
    cdef Py_ssize_t i, size = len(text)
    if size > MAX_NAME_CHARACTERS:
        return False
    for i in range(size - 1, max(-1, size - 2 - MAX_SUFFIX_CHARACTERS), -1):
        if text[i] == "." and i < size - 1:
            return True
        if not text[i].isalnum():
            break
    return " " not in text and ("/" in text or "\\" in text)


cdef inline Py_ssize_t size_of(text) except -1:
    return TEXT_CHARACTERS + len(text) * (1 if isinstance(text, str) else TOKEN_CHARACTERS)


cpdef bint are_few(list texts) except -1:
    """Say if the texts are so short that neither a corpus nor threads would pay."""
    cdef Py_ssize_t size = 0
    for text in texts:
        size += size_of(text)
        if size >= FEW_CHARACTERS:
            return False
    return True


def batch_ends(list texts, Py_ssize_t characters):
    """Return where batches of about so many characters end. There is at least one."""
    cdef Py_ssize_t i, size = 0
    ends = []
    for i in range(len(texts)):
        if size >= characters:
            ends.append(i)
            size = 0
        size += size_of(texts[i])
    ends.append(len(texts))
    return ends
