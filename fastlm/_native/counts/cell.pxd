# A cell of the co-occurrence matrix. Arrays of them pass to and from Python as rows of 16 bytes.

from libc.stdint cimport int32_t, int64_t


cdef struct Cell:
    int32_t row, column
    double count


cdef struct Sum:  # a cell while it is being counted, in fixed point
    int32_t row, column
    int64_t total
