cdef class Apart:
    """The base of what one thread keeps writing. Python puts small objects of all threads side by
    side, and two in one cache line would pass it between their cores at each step."""

    cdef char gap[128]  # some CPUs fetch lines in pairs
