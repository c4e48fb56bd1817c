# cython: auto_pickle=False
"""Norms and cosines. One vector takes a fraction of the time that NumPy needs to start."""

cimport cython
from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport isfinite, isnan, sqrt
from libc.string cimport strcmp

from fastlm._native.algebra.norms cimport exact_dot, inverse_norm

import numpy as np

from fastlm._base.errors import InputError


cdef enum:
    MIN_NOGIL_VALUES = 1 << 15  # for fewer, taking the GIL back may cost more than the work


cdef object FLOAT32 = np.dtype(np.float32), empty = np.empty


def not_finite():
    """Return the error for a vector that has no norm."""
    return InputError("a vector's length is not finite: the vectors are damaged or diverged")


@cython.final
cdef class Rows:
    """An array as float32 rows, which may be padded. A memoryview takes longer to get."""

    cdef:
        Py_buffer view
        Py_ssize_t count, size, stride  # the last in bytes

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef bint is_readable(self):
        """Say if the values are floats, those of a row adjacent, and the rows evenly spaced."""
        cdef int last = self.view.ndim - 1
        if not 0 <= last <= 1 or strcmp(self.view.format, "f"):
            return False
        return self.view.strides[last] == sizeof(float)

    cdef float* row(self, Py_ssize_t index) noexcept nogil:
        return <float*>(<char*>self.view.buf + index * self.stride)


cdef Rows as_rows(array):
    """The array is copied only if it must be."""
    cdef Rows rows = Rows.__new__(Rows)
    PyObject_GetBuffer(array, &rows.view, PyBUF_RECORDS_RO)
    if not rows.is_readable():
        PyBuffer_Release(&rows.view)
        array = np.require(array, FLOAT32, ["C", "A"])
        PyObject_GetBuffer(array, &rows.view, PyBUF_RECORDS_RO)
    rows.size = rows.view.shape[rows.view.ndim - 1] if rows.view.ndim else 1
    rows.count = rows.view.len // sizeof(float) // rows.size if rows.size else 0
    rows.stride = rows.view.strides[0] if rows.view.ndim == 2 else rows.size * sizeof(float)
    return rows


cdef bint scale_rows(Rows rows, float* inv_norms, float* units) noexcept nogil:
    """Fill those of the two outputs that are not null. Return whether all norms are finite."""
    cdef Py_ssize_t row, j, size = rows.size
    cdef const float* values
    cdef float scale
    for row in range(rows.count):
        values = rows.row(row)
        scale = inverse_norm(values, size)
        if isnan(scale):
            return False
        if inv_norms:
            inv_norms[row] = scale
        if units:
            for j in range(size):
                units[row * size + j] = values[j] * scale
    return True


cdef int scale_all(Rows rows, float* inv_norms, float* units) except -1:
    cdef bint is_finite
    if rows.count * rows.size < MIN_NOGIL_VALUES:
        is_finite = scale_rows(rows, inv_norms, units)
    else:
        with nogil:
            is_finite = scale_rows(rows, inv_norms, units)
    if not is_finite:
        raise not_finite()
    return 0


def inverse_norms(array):
    """Return 1 / norm for each row, and 0 for a zero row, whose cosine with anything is 0."""
    inv_norms = np.zeros(array.shape[:array.ndim - 1], FLOAT32)
    cdef Rows out = as_rows(inv_norms)
    scale_all(as_rows(array), out.row(0), NULL)
    return inv_norms


def normalize_rows(array):
    """Return a vector, or each of an array's rows, at unit length. Zeros stay zeros."""
    units = empty(array.shape, FLOAT32)
    cdef Rows out = as_rows(units)
    scale_all(as_rows(array), NULL, out.row(0))
    return units


def cosine(first, second):
    """Return the cosine, which is symmetric to the bit, and exactly 1 for a vector with itself."""
    cdef Rows a = as_rows(first), b = as_rows(second)
    if a.count != 1 or b.count != 1 or a.size != b.size:
        raise InputError("a cosine needs two vectors of one size")
    cdef const float* x = a.row(0)
    cdef const float* y = b.row(0)
    cdef double squares = exact_dot(x, x, a.size) * exact_dot(y, y, a.size)
    if not isfinite(squares):
        raise not_finite()
    return exact_dot(x, y, a.size) / sqrt(squares) if squares else 0.0


def is_finite(const float[::1] values):
    """Say if no value is infinite or NaN."""
    cdef Py_ssize_t i
    cdef int faults = 0
    for i in range(values.shape[0]):
        faults |= values[i] - values[i] != 0  # a loop that the compiler vectorises
    return not faults
