"""Checks a pickle's opcodes before Python's unpickler sees them.

That allocates whatever a length or a memo index asks for, and hashes nested tuples by unchecked
recursion. So a few damaged bytes could exhaust the memory or the C stack.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr
from libcpp.vector cimport vector

import pickletools

cdef enum:
    MAX_TUPLES = 1000  # within one tuple, at any depth

cdef enum Role:
    REFUSED, OTHER, MARK, TUPLE, PUT, MEMOIZE, GET, FRAME, STOP

cdef struct Opcode:
    Role role
    int lines  # of its argument
    int width  # of its argument, or of that argument's length
    bint has_length, pops_to_mark, pushes
    int pops  # below any mark

cdef Opcode[256] OPCODES

# What no pickler writes for plain data in protocols 2 to 5.
_UNUSED = (
    "POP POP_MARK DUP GET PUT INST OBJ EXT1 EXT2 EXT4 PERSID BINPERSID NEXT_BUFFER READONLY_BUFFER"
).split()
_ROLES = {
    **dict.fromkeys(_UNUSED, REFUSED),
    **dict.fromkeys(("TUPLE", "TUPLE1", "TUPLE2", "TUPLE3"), TUPLE),
    **dict.fromkeys(("BINPUT", "LONG_BINPUT"), PUT),
    **dict.fromkeys(("BINGET", "LONG_BINGET"), GET),
    **{"MARK": MARK, "MEMOIZE": MEMOIZE, "FRAME": FRAME, "STOP": STOP},
}
_LENGTH_WIDTHS = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}


cdef Opcode describe(info) except *:
    cdef Opcode opcode
    size = info.arg.n if info.arg else 0
    popped = info.stack_before
    opcode.role = _ROLES.get(info.name, OTHER)
    opcode.lines = 2 if info.name == "GLOBAL" else int(size == pickletools.UP_TO_NEWLINE)
    opcode.has_length = size in _LENGTH_WIDTHS
    opcode.width = _LENGTH_WIDTHS.get(size, max(size, 0))
    opcode.pops_to_mark = pickletools.markobject in popped
    opcode.pops = popped.index(pickletools.markobject) if opcode.pops_to_mark else len(popped)
    opcode.pushes = len(info.stack_after) > 0
    return opcode


for _info in pickletools.opcodes:
    OPCODES[ord(_info.code)] = describe(_info)


def check_opcodes(bytes data not None):
    """Raise a ValueError or an IndexError unless the pickle is whole and safe to parse."""
    cdef const uint8_t* start = data
    cdef const uint8_t* end = start + len(data)
    cdef const uint8_t* p = start
    cdef vector[size_t] stack, memo  # for each object, the number of tuples that it is made of
    cdef vector[size_t] marks
    cdef size_t first, tuples, i, first_index = 0
    cdef uint64_t argument
    cdef Opcode opcode
    while p < end:
        opcode = OPCODES[p[0]]
        if opcode.role == REFUSED:
            raise ValueError(f"byte {p - start:,} is no opcode of plain data")
        if opcode.role == STOP:
            return
        p = read_argument(&opcode, p + 1, end, &argument)
        if p == NULL or (opcode.role == FRAME and argument > <uint64_t>(end - p)):
            break
        if opcode.role == MARK:
            marks.push_back(stack.size())
        elif opcode.role == GET:
            stack.push_back(memo.at(argument - first_index))
        elif opcode.role == PUT or opcode.role == MEMOIZE:
            if opcode.role == MEMOIZE:
                argument = memo.size()
            if memo.empty() and argument == 1:  # as Python 2 counts
                first_index = 1
            if argument != first_index + memo.size():
                raise ValueError("the memo is out of order")
            memo.push_back(stack.at(stack.size() - 1))
        else:
            first = stack.size()
            if opcode.pops_to_mark:
                first = marks.at(marks.size() - 1)
                marks.pop_back()
            if first > stack.size() or first < <size_t>opcode.pops:
                raise ValueError("the stack is empty")
            first -= opcode.pops
            tuples = stack[first] if opcode.pops else 0  # which may be changed in place
            if opcode.role == TUPLE:
                tuples = 1
                for i in range(first, stack.size()):
                    tuples += stack[i]
                if tuples > MAX_TUPLES:
                    raise ValueError("too many tuples are nested")
            stack.resize(first)
            if opcode.pushes:
                stack.push_back(tuples)
    raise ValueError("it ends too early")


cdef const uint8_t* read_argument(
    const Opcode* opcode, const uint8_t* p, const uint8_t* end, uint64_t* number
) noexcept:
    """Return the position after the argument, or NULL if the data end before that."""
    cdef int i
    for _ in range(opcode.lines):
        p = <const uint8_t*>memchr(p, ord("\n"), end - p)
        if p == NULL:
            return NULL
        p += 1
    if opcode.width > end - p:
        return NULL
    number[0] = 0
    for i in range(opcode.width):
        number[0] |= <uint64_t>p[i] << 8 * i
    p += opcode.width
    if not opcode.has_length:
        return p
    return p + number[0] if number[0] <= <uint64_t>(end - p) else NULL
