# One gradient step, in which a block of input rows meets a block of output rows. All scores are
# taken at the old weights, and a row that occurs twice gets both updates.

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


cdef enum:
    MOST_INPUTS = 24

ctypedef float* Row


@cython.final
cdef class Step:
    """Fill in `outputs`, `n` and `signs`; then call the methods in their order here."""

    cdef:
        Row* inputs
        vector[Row] outputs
        int m, n
        float* signs[2]  # of each output, for each centre: +1 wanted, -1 unwanted, 0 neither
        float* labels
        float* scores  # m rows of `pitch`; the objective turns them into steps
        int pitch
        bint frozen  # the outputs are
        simd.RowOps* ops
        object memory

    def __init__(self, int64_t most_outputs):
        cdef float[:, ::1] blocks = aligned_zeros(4, MOST_INPUTS * (most_outputs + 1) + simd.LANES)
        self.memory = blocks
        self.signs[0], self.signs[1] = &blocks[0, 0], &blocks[1, 0]
        self.labels, self.scores = &blocks[2, 0], &blocks[3, 0]
        self.outputs.resize(most_outputs)

    cdef inline void set_sign(self, int centre, int output, float sign) noexcept nogil:
        # Signs seldom change, and reading a vector of floats that were just stored is slow.
        if self.signs[centre][output] != sign:
            self.signs[centre][output] = sign

    cdef inline void label(self, int m, float** marks) noexcept nogil:
        """`marks[c][i]` is 1 if input i predicts centre c, and otherwise 0."""
        simd.label_block(self.labels, m, self.n + self.n % 2, marks, self.signs)

    cdef inline void score(self, Row* inputs, int m) noexcept nogil:
        self.inputs, self.m, self.pitch = inputs, m, self.n + self.n % 2
        self.ops.dots(inputs, m, self.outputs.data(), self.n, self.scores, self.pitch)

    cdef inline float logistic(self, float rate) noexcept nogil:
        return simd.logistic_steps(self.scores, self.labels, self.m * self.pitch, rate)

    cdef float softmax(self, int word, float rate) noexcept nogil:
        cdef float loss = 0
        cdef int64_t i
        for i in range(self.m):
            loss += simd.softmax_steps(self.scores + i * self.pitch, self.n, word, rate)
        return loss

    cdef inline void find_errors(self, Row* errors) noexcept nogil:
        """Write what each input should gain."""
        cdef simd.Mix steps = simd.Mix(self.scores, self.pitch, 1)
        self.ops.set_mixes(errors, self.m, self.outputs.data(), self.n, steps)

    cdef inline void update_outputs(self) noexcept nogil:
        cdef simd.Mix steps = simd.Mix(self.scores, 1, self.pitch)
        if not self.frozen:
            self.ops.add_mixes(self.outputs.data(), self.n, self.inputs, self.m, steps)
