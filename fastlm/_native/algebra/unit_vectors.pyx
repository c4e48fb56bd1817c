"""Norms and cosines. One vector takes a fraction of the time that NumPy needs to start."""

from libc.math cimport isfinite, isnan, sqrt

from fastlm._native.algebra.norms cimport exact_dot, inverse_norm

import numpy as np

from fastlm._base.errors import InputError


cdef enum:
    MIN_NOGIL_VALUES = 1 << 15  # for fewer, taking the GIL back may cost more than the work


cdef object FLOAT32 = np.dtype(np.float32), ndarray = np.ndarray, empty = np.empty


def not_finite():
    """Return the error for a vector that has no norm."""
    return InputError("a vector's length is not finite: the vectors are damaged or diverged")


cdef as_floats(array):
    """Return float32 rows, which may be padded, but whose values are adjacent."""
    if type(array) is ndarray and array.dtype is FLOAT32 and array.strides[array.ndim - 1] == 4:
        return array
    return np.ascontiguousarray(array, FLOAT32)


cdef as_rows(array):
    if array.ndim == 2:
        return array
    return array[None] if array.ndim == 1 else array.reshape(-1, array.shape[array.ndim - 1])


cdef bint scale_rows(const float[:, :] rows, float* inv_norms, float* units) noexcept nogil:
    """Fill those of the two outputs that are not null. Return whether all norms are finite."""
    cdef Py_ssize_t row, j, size = rows.shape[1]
    cdef const float* values
    cdef float scale
    for row in range(rows.shape[0]):
        values = &rows[row, 0]
        scale = inverse_norm(values, size)
        if isnan(scale):
            return False
        if inv_norms:
            inv_norms[row] = scale
        if units:
            for j in range(size):
                units[row * size + j] = values[j] * scale
    return True


cdef int scale_all(const float[:, :] rows, float* inv_norms, float* units) except -1:
    cdef bint is_finite
    if rows.shape[0] * rows.shape[1] < MIN_NOGIL_VALUES:
        is_finite = scale_rows(rows, inv_norms, units)
    else:
        with nogil:
            is_finite = scale_rows(rows, inv_norms, units)
    if not is_finite:
        raise not_finite()
    return 0


def inverse_norms(matrix):
    """Return 1 / norm for each row, and 0 for a zero row, whose cosine with anything is 0."""
    inv_norms = np.zeros(len(matrix), FLOAT32)
    cdef float[::1] out = inv_norms
    if matrix.size:
        scale_all(as_floats(matrix), &out[0], NULL)
    return inv_norms


def normalize_rows(array):
    """Return a vector, or each of an array's rows, at unit length. Zeros stay zeros."""
    array = as_floats(array)
    units = empty(array.shape, FLOAT32)
    cdef float[:, ::1] out
    if units.size:
        out = as_rows(units)
        scale_all(as_rows(array), NULL, &out[0, 0])
    return units


def cosine(first, second):
    """Return the cosine, which is symmetric to the bit, and exactly 1 for a vector with itself."""
    cdef const float[::1] a = as_floats(first), b = as_floats(second)
    cdef Py_ssize_t size = a.shape[0]
    if b.shape[0] != size:
        raise InputError(f"one vector has {size} dimensions, and the other {b.shape[0]}")
    cdef double squares = exact_dot(&a[0], &a[0], size) * exact_dot(&b[0], &b[0], size)
    if not isfinite(squares):
        raise not_finite()
    return exact_dot(&a[0], &b[0], size) / sqrt(squares) if squares else 0.0


def is_finite(const float[::1] values):
    """Say if no value is infinite or NaN."""
    cdef Py_ssize_t i
    cdef int faults = 0
    for i in range(values.shape[0]):
        faults |= values[i] - values[i] != 0  # a loop that the compiler vectorises
    return not faults
