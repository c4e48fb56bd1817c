"""Between CSR arrays and Python's lists: bags of (id, value) pairs, and tokens by a dict of ids."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport Py_TYPE, PyObject, PyTypeObject
from cpython.sequence cimport (
    PySequence_Fast,
    PySequence_Fast_GET_ITEM,
    PySequence_Fast_GET_SIZE,
    PySequence_Fast_ITEMS,
)
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE
from cython.operator cimport dereference
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair as Pair
from libcpp.vector cimport vector

from fastlm._native.simd cimport prefetch
from fastlm._native.simd.draws cimport below, random_bits
from fastlm._native.text.reader cimport to_array

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* container)


cdef enum:
    PAIRS_AHEAD = 16  # to prefetch

cdef object FLOAT64 = np.dtype(np.float64), INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


cdef inline tuple pair_of(id, value):
    """A pair of numbers is in no cycle, so the garbage collector need not visit it."""
    cdef tuple pair = (id, value)
    PyObject_GC_UnTrack(<PyObject*>pair)
    return pair


def read_bags(bags, const unsigned char[::1] wanted=None):
    """Return the values, ids and offsets of bags, without zeros.

    `wanted` is a mask of the ids. Its last entry also stands for all larger ones.
    """
    values, ids = bytearray(), bytearray()  # unlike vectors, they become arrays without a copy
    cdef vector[int64_t] offsets = vector[int64_t](1)
    cdef Py_ssize_t i, length, size = 0, capacity = 0
    cdef PyObject* pair
    cdef int64_t id
    cdef double value
    cdef bint has_mask = wanted is not None
    cdef int64_t last = wanted.shape[0] - 1 if has_mask else 0
    for bag in bags:
        PyErr_CheckSignals()
        try:
            pairs = PySequence_Fast(bag, "a bag must be iterable")
        except TypeError as error:
            raise not_a_bag(offsets.size(), bag) from error
        length = PySequence_Fast_GET_SIZE(pairs)
        if size + length > capacity:
            capacity = 2 * size + length
            resize(values, ids, capacity)
        i = 0
        try:
            while i < length:
                if has_mask:
                    i = skip_unwanted(PySequence_Fast_ITEMS(pairs), i, length, &wanted[0], last)
                    if i == length:
                        break
                prefetch(PySequence_Fast_GET_ITEM(pairs, min(i + PAIRS_AHEAD, length - 1)))
                pair = PySequence_Fast_GET_ITEM(pairs, i)  # borrowed: counting it would be a write
                if not is_plain_pair(<object>pair):
                    item = <object>pair
                    converted = plain_pair(item)  # whose Python code may even shorten the bag
                    pair = <PyObject*>converted
                    length = min(length, PySequence_Fast_GET_SIZE(pairs))
                id = <object>PyTuple_GET_ITEM(<object>pair, 0)
                value = as_double(<object>PyTuple_GET_ITEM(<object>pair, 1))
                if not (0 <= id < INT32_MAX and isfinite(value)):
                    raise ValueError
                (<int32_t*>PyByteArray_AS_STRING(ids))[size] = <int32_t>id
                (<double*>PyByteArray_AS_STRING(values))[size] = value
                size += value != 0 and (not has_mask or wanted[min(id, last)] != 0)
                i += 1
        except (TypeError, ValueError, OverflowError) as error:
            raise not_a_bag(offsets.size(), pairs[i]) from error
        offsets.push_back(size)
    resize(values, ids, size)
    return (
        np.frombuffer(values, FLOAT64),
        np.frombuffer(ids, INT32),
        to_array(offsets.data(), offsets.size(), INT64),
    )


cdef Py_ssize_t skip_unwanted(
    PyObject** pairs, Py_ssize_t start, Py_ssize_t stop, const unsigned char* wanted, size_t last
) except -1:
    """Return the index of the next pair that may be wanted, or `stop`. It reads no values."""
    cdef PyObject* id
    cdef int64_t number
    cdef Py_ssize_t i
    for i in range(start, stop):
        prefetch(pairs[min(i + PAIRS_AHEAD, stop - 1)])
        if not is_two_tuple(<object>pairs[i]):
            return i
        id = PyTuple_GET_ITEM(<object>pairs[i], 0)
        if Py_TYPE(<object>id) != <PyTypeObject*>int:
            return i
        number = <object>id
        if number < 0 or wanted[min(<size_t>number, last)]:
            return i
    return stop


cdef inline bint is_two_tuple(pair) noexcept:
    return type(pair) is tuple and PyTuple_GET_SIZE(pair) == 2


cdef int resize(values, ids, Py_ssize_t size) except -1:
    if PyByteArray_Resize(values, size * sizeof(double)) < 0:
        return -1
    return PyByteArray_Resize(ids, size * sizeof(int32_t))


cdef object not_a_bag(size_t document, pair):
    return InputError(
        f"document {document:,} is no bag of words: {pair!r:.40} is not a pair of an id from 0 and "
        "a finite number"
    )


cdef inline bint is_plain_pair(pair) noexcept:
    """Say if it is a tuple of Python's own numbers, which are read without running any code."""
    if not is_two_tuple(pair):
        return False
    cdef PyTypeObject* kind = Py_TYPE(<object>PyTuple_GET_ITEM(pair, 1))
    cdef bint has_value = kind == <PyTypeObject*>int or kind == <PyTypeObject*>float
    return has_value and Py_TYPE(<object>PyTuple_GET_ITEM(pair, 0)) == <PyTypeObject*>int


cdef tuple plain_pair(pair):
    """An array of pairs has floats for ids."""
    key, number = pair
    cdef double value = number
    id = int(key)
    return id if id == key else -1, value


cdef inline double as_double(number) except? -1:
    """Python would make a float object of an integer first."""
    return <double><int64_t>number if type(number) is int else <double>number


def fill_vector(bag, float[::1] dense):
    """Write the values of one bag at their ids."""
    cdef Py_ssize_t id
    for pair in bag:
        key, number = pair if is_plain_pair(pair) else plain_pair(pair)
        id = key
        if not 0 <= id < dense.shape[0]:
            raise IndexError(f"{pair!r:.40} has no id from 0 to {dense.shape[0] - 1:,}")
        dense[id] = <float>as_double(number)


def shuffle_documents(int32_t[::1] ids, const int64_t[::1] offsets):
    """Shuffle each document's tokens (Fisher-Yates), in a way that only its length decides."""
    cdef int64_t document, start, length, i, j
    with nogil:
        for document in range(offsets.shape[0] - 1):
            start = offsets[document]
            length = offsets[document + 1] - start
            for i in range(1, length):
                j = below(random_bits(length, i), <uint32_t>(i + 1))
                ids[start + i], ids[start + j] = ids[start + j], ids[start + i]


def list_bags(const double[::1] values, const int32_t[::1] ids, const int64_t[::1] offsets):
    """Return CSR rows as lists of (id, value), without zeros."""
    cdef Py_ssize_t row, i
    cdef list bag, bags = []
    for row in range(offsets.shape[0] - 1):
        bag = []
        for i in range(offsets[row], offsets[row + 1]):
            if values[i]:
                bag.append(pair_of(ids[i], values[i]))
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


cdef inline PyObject* look_up(tokens, Py_ssize_t i, dict index, list unknown) except? NULL:
    """Return the id of the ith token, or else add the token to any list of `unknown`."""
    token = <object>PySequence_Fast_GET_ITEM(tokens, i)
    if not isinstance(token, str):
        token = decoded(token)
    cdef PyObject* found = PyDict_GetItemWithError(index, token)
    if not found and unknown is not None:
        unknown.append(token)
    return found


cdef object SKIP = object()


cdef list known_ids(tokens, dict index, list unknown, default=SKIP):
    cdef list ids = []
    cdef PyObject* found
    cdef Py_ssize_t i = 0
    while i < PySequence_Fast_GET_SIZE(tokens):
        found = look_up(tokens, i, index, unknown)
        if found:
            ids.append(<object>found)
        elif default is not SKIP:
            ids.append(default)
        i += 1
    return ids


def list_ids(document, dict index not None, default):
    """Return the id of each token in `index`, or else `default`."""
    return known_ids(listed_tokens(document), index, None, default)


def encode_tokens(documents, dict index not None):
    """Return the id of each token in `index`, or -1, and the documents' offsets."""
    cdef vector[int32_t] ids
    cdef vector[int64_t] offsets = vector[int64_t](1)
    cdef PyObject* found
    cdef Py_ssize_t i
    for document in documents:
        PyErr_CheckSignals()
        tokens = listed_tokens(document)
        i = 0
        while i < PySequence_Fast_GET_SIZE(tokens):
            found = look_up(tokens, i, index, None)
            ids.push_back(<int32_t><object>found if found else -1)
            i += 1
        offsets.push_back(ids.size())
    return (
        to_array(ids.data(), ids.size(), INT32),
        to_array(offsets.data(), offsets.size(), INT64),
    )


def bag_of_tokens(document, dict index not None, list unknown=None):
    """Return the (id, count) pairs of one document, by id. `unknown` gets the other tokens."""
    cdef list ids = known_ids(listed_tokens(document), index, unknown)
    cdef list bag = []  # which shares the dictionary's own integers
    cdef size_t i, start = 0, size = len(ids)
    cdef vector[uint64_t] keys = vector[uint64_t](size)  # an id, and then its position
    for i in range(size):
        keys[i] = <uint64_t><int32_t>ids[i] << 32 | i
    sort(keys.begin(), keys.end())
    for i in range(1, size + 1):
        if i == size or keys[i] >> 32 != keys[start] >> 32:
            bag.append(pair_of(ids[<uint32_t>keys[start]], i - start))
            start = i
    return bag


cdef struct Frequencies:
    int64_t documents, tokens, last_document


def add_tokens(documents, dict index not None, dict dfs not None, dict cfs not None):
    """Add documents to a dictionary. The new tokens of each get the next ids, in sorted order.

    `dfs` counts each id's documents, and `cfs` its tokens. Return the numbers of the documents, of
    their tokens, and of the pairs in their bags.
    """
    cdef unordered_map[int32_t, Frequencies] counts
    cdef Pair[int32_t, Frequencies] unseen
    cdef Frequencies* own
    cdef int64_t size = 0, tokens = 0, pairs = 0
    cdef list ids, unknown
    unseen.second = Frequencies(0, 0, 0)
    for document in documents:
        PyErr_CheckSignals()
        unknown = []
        ids = known_ids(listed_tokens(document), index, unknown)
        for token in sorted(set(unknown)):
            index[token] = len(index)
        ids += known_ids(unknown, index, None)
        size += 1
        tokens += len(ids)
        for id in ids:
            unseen.first = id
            found = counts.find(unseen.first)
            if found == counts.end():
                found = counts.insert(unseen).first  # unlike [], this may raise a MemoryError
            own = &dereference(found).second
            own.tokens += 1
            own.documents += own.last_document != size
            own.last_document = size
    cdef vector[int32_t] seen
    for entry in counts:
        seen.push_back(entry.first)
    sort(seen.begin(), seen.end())  # so that the dicts have the same order on every platform
    for number in seen:
        id = number
        own = &counts[number]
        dfs[id] = dfs.get(id, 0) + own.documents
        cfs[id] = cfs.get(id, 0) + own.tokens
        pairs += own.documents
    return size, tokens, pairs
