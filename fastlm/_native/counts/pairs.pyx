"""Between CSR arrays and Python's lists: bags of (id, value) pairs, and tokens by a dict of ids."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast, PySequence_Fast_GET_ITEM, PySequence_Fast_GET_SIZE
from libc.math cimport fabs, isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError


cdef object as_array(const void* data, size_t size, dtype):
    array = np.empty(size, dtype)
    cdef unsigned char[::1] raw
    if size:
        raw = array.view(np.uint8)
        memcpy(&raw[0], data, raw.shape[0])
    return array


def read_bags(bags, const unsigned char[::1] wanted=None):
    """Return the values, ids and offsets of bags, without zeros. `wanted` is a mask of the ids."""
    cdef vector[double] values
    cdef vector[int32_t] ids
    cdef vector[int64_t] offsets = vector[int64_t](1)
    cdef int64_t id
    cdef double value
    cdef bint has_mask = wanted is not None
    for bag in bags:
        PyErr_CheckSignals()
        pair = bag
        try:
            for pair in bag:
                key, number = pair
                id = key if type(key) is int else whole_number(key)
                if not 0 <= id < INT32_MAX:
                    raise ValueError
                if has_mask and not (id < wanted.shape[0] and wanted[id]):
                    continue
                value = number
                if not isfinite(value):
                    raise ValueError
                if value:
                    ids.push_back(<int32_t>id)
                    values.push_back(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"document {offsets.size():,} is no bag of words: {pair!r:.40} is not a pair of an "
                "id from 0 and a finite number"
            ) from error
        offsets.push_back(ids.size())
    return (
        as_array(values.data(), values.size(), np.float64),
        as_array(ids.data(), ids.size(), np.int32),
        as_array(offsets.data(), offsets.size(), np.int64),
    )


cdef int64_t whole_number(key) except? -1:
    """An array of pairs has floats for ids."""
    whole = int(key)
    return whole if whole == key else -1


def list_bags(
    const double[::1] values, const int32_t[::1] ids, const int64_t[::1] offsets, double floor
):
    """Return CSR rows as lists of (id, value), with the values that are larger than ±`floor`."""
    cdef Py_ssize_t row, i
    cdef list bag, bags = []
    for row in range(offsets.shape[0] - 1):
        bag = []
        for i in range(offsets[row], offsets[row + 1]):
            if fabs(values[i]) > floor:
                bag.append((ids[i], values[i]))
        bags.append(bag)
    return bags


cdef object listed_tokens(tokens):
    if isinstance(tokens, str) or not hasattr(tokens, "__iter__"):
        raise WrongTypeError(f"a document must be a list of tokens, not {tokens!r:.40}: split it")
    return PySequence_Fast(tokens, "a document must be a list of tokens")


cdef object decoded(token):
    if isinstance(token, bytes):
        return token.decode()
    raise WrongTypeError(f"a token must be a string, not {token!r:.40}")


cdef Py_ssize_t look_up(tokens, dict index, vector[int32_t]& ids, list unknown) except -1:
    """Append each token's id, or -1. Any list of `unknown` gets the tokens without one."""
    cdef PyObject* found
    cdef Py_ssize_t i = 0
    while i < PySequence_Fast_GET_SIZE(tokens):
        token = <object>PySequence_Fast_GET_ITEM(tokens, i)
        if not isinstance(token, str):
            token = decoded(token)
        found = PyDict_GetItemWithError(index, token)
        if found:
            ids.push_back(<int32_t><object>found)
        else:
            ids.push_back(-1)
            if unknown is not None:
                unknown.append(token)
        i += 1
    return 0


def encode_tokens(documents, dict index not None):
    """Return the id of each token in `index`, or -1, and the documents' offsets."""
    cdef vector[int32_t] ids
    cdef vector[int64_t] offsets = vector[int64_t](1)
    for document in documents:
        PyErr_CheckSignals()
        look_up(listed_tokens(document), index, ids, None)
        offsets.push_back(ids.size())
    return (
        as_array(ids.data(), ids.size(), np.int32),
        as_array(offsets.data(), offsets.size(), np.int64),
    )


def bag_of_tokens(document, dict index not None, list unknown=None, bint grow=False):
    """Return the (id, count) pairs of one document, by id.

    An empty list of `unknown` gets the other tokens. With `grow`, those then get the next ids, in
    sorted order.
    """
    cdef vector[int32_t] ids
    cdef size_t i, start = 0
    cdef list bag = []
    look_up(listed_tokens(document), index, ids, unknown)
    if grow and unknown:
        for token in sorted(set(unknown)):
            index[token] = len(index)
        look_up(unknown, index, ids, None)
    sort(ids.begin(), ids.end())
    for i in range(1, ids.size() + 1):
        if i == ids.size() or ids[i] != ids[start]:
            if ids[start] >= 0:
                bag.append((ids[start], i - start))
            start = i
    return bag


def tally(list bag, dict documents, dict tokens):
    """Add a bag to the counts of documents and of tokens by id. Return its own tokens."""
    cdef int64_t total = 0
    for id, count in bag:
        documents[id] = documents.get(id, 0) + 1
        tokens[id] = tokens.get(id, 0) + count
        total += <int64_t>count
    return total
