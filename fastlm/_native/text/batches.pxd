cpdef enum:
    FEW_CHARACTERS = 1 << 16  # reading them takes about as long as setting up a corpus


cpdef list plain_texts(source)
cpdef bint are_few(list texts) except -1
