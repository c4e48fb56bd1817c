# One gradient step, in which a block of input rows meets a block of output rows. All scores are
# taken at the old weights, and a row that occurs twice gets both updates.

cimport cython
from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd

from fastlm._base.memory import aligned_zeros


cdef enum:
    MOST_INPUTS = 24
    MOST_CENTRES = 4

ctypedef float* Row


@cython.final
cdef class Step(Apart):
    """Fill in `outputs`, `n` and `signs`; then `learn`, or go on in order from `label`."""

    cdef:
        Row* inputs
        Row* outputs
        int m, n
        simd.Coming coming  # rows of later steps: in a route, or else those `expected`
        int most_expected
        vector[Row] own_outputs, expected
        float* signs[MOST_CENTRES]  # of each output: +1 wanted, -1 unwanted, 0 neither
        float* labels
        float* label_block
        float* scores  # m rows of `pitch`; the objective turns them into steps
        int pitch
        bint frozen  # the outputs are
        bint is_distinct  # no output occurs twice
        bint had_clash  # maybe, of a centre with a negative, which changes the signs
        simd.RowOps* ops
        object memory

    def __init__(self, int64_t most_outputs):
        cdef float[:, ::1] blocks = aligned_zeros(2, MOST_INPUTS * (most_outputs + 3) + simd.LANES)
        cdef float[:, ::1] signs = aligned_zeros(MOST_CENTRES, most_outputs + 16)
        self.memory, self.label_block, self.scores = (blocks, signs), &blocks[0, 0], &blocks[1, 0]
        self.own_outputs.resize(most_outputs + 3)  # they go in fours
        self.outputs = self.own_outputs.data()
        for c in range(MOST_CENTRES):
            self.signs[c] = &signs[c, 0]

    cdef inline void expect(self, Row row) noexcept nogil:
        """Prefetch a row: during the pass over the outputs, if that has room for it."""
        if self.coming.count < self.most_expected:
            self.coming.rows[self.coming.count] = row
            self.coming.count += 1
        else:
            self.ops.prefetch(row)

    cdef inline simd.Coming take_coming(self, bint has_pass) noexcept nogil:
        """Return the rows for a pass to claim. If none will, they are prefetched now."""
        cdef simd.Coming coming = self.coming
        cdef int j
        self.coming.count = 0
        if has_pass and simd.CAN_CLAIM:
            return coming
        for j in range(coming.count):
            self.ops.prefetch(coming.rows[j])
        return self.coming

    cdef inline bint fits_at_once(self, int m) noexcept nogil:
        return m <= simd.MOST_AT_ONCE and self.is_distinct and not self.frozen

    cdef inline float learn(
        self, Row* inputs, Row* targets, int m, int centres, float** marks, float rate
    ) noexcept nogil:
        """Do the work of `label`, `score`, `logistic` and `descend`, if it `fits_at_once`."""
        self.label_by_output(m, centres, marks)
        return self.ops.learn(inputs, targets, m, self.lesson(rate))

    cdef inline void label_by_output(self, int m, int centres, float** marks) noexcept nogil:
        simd.label_block(self.label_block, self.n, m, centres, self.signs, marks)

    cdef inline simd.Lesson lesson(self, float rate) noexcept nogil:
        cdef simd.Coming coming = self.take_coming(not self.frozen)
        return simd.Lesson(self.outputs, self.n, self.label_block, self.scores, coming, rate)

    cdef inline void label(self, int m, int centres, float** marks) noexcept nogil:
        """`marks[c][i]` is 1 if input i predicts centre c, and otherwise 0."""
        self.labels = self.label_block
        simd.label_block(self.labels, m, (self.n + 3) & ~3, centres, marks, self.signs)

    cdef inline void label_one(self) noexcept nogil:
        self.labels = self.signs[0]

    cdef inline void score(self, Row* inputs, int m) noexcept nogil:
        self.inputs, self.m, self.pitch = inputs, m, (self.n + 3) & ~3
        self.ops.dots(inputs, m, self.outputs, self.n, self.scores, self.pitch)

    cdef inline float logistic(self, float rate) noexcept nogil:
        return simd.logistic_steps(self.scores, self.labels, self.m * self.pitch, rate)

    cdef float softmax(self, int word, float rate) noexcept nogil:
        cdef float loss = 0
        cdef int64_t i
        for i in range(self.m):
            loss += simd.softmax_steps(self.scores + i * self.pitch, self.n, word, rate)
        return loss

    cdef inline void descend(self, Row* targets, Row* errors) noexcept nogil:
        """Update the outputs, and add to each input's target. All is taken at the old weights.

        One pass does both for a few inputs. The others take their errors before it: errors from
        outputs that have moved lower the quality on many threads. It is not for outputs that may
        repeat, since their newer values make training diverge sooner.
        """
        cdef simd.Mix steps = simd.Mix(self.scores, self.pitch, 1)
        cdef Row* outputs = self.outputs
        cdef int few = simd.MOST_EXCHANGED if self.is_distinct and not self.frozen else 0
        cdef simd.Coming coming = self.take_coming(0 < few < self.m)
        if self.m <= few:
            self.ops.descend(self.inputs, targets, self.m, outputs, self.n, steps)
            return
        cdef simd.Mix others = simd.Mix(self.scores + few * self.pitch, self.pitch, 1)
        self.ops.set_mixes(errors + few, self.m - few, outputs, self.n, others)
        if few:
            self.ops.exchange_most(self.inputs, errors, outputs, self.n, steps, coming)
        if not self.frozen:
            others.per_target, others.per_source = 1, self.pitch
            self.ops.add_mixes(outputs, self.n, self.inputs + few, self.m - few, others)
        self.ops.add_rows(targets, errors, self.m)

    cdef inline void exchange(self, Row* errors) noexcept nogil:
        """Or write down the errors of up to two inputs. A repeated output gives its newer value."""
        cdef simd.Mix steps = simd.Mix(self.scores, self.pitch, 1)
        cdef simd.Coming coming = self.take_coming(not self.frozen)
        if self.frozen:
            self.ops.set_mixes(errors, self.m, self.outputs, self.n, steps)
        else:
            self.ops.exchange(self.inputs, errors, self.m, self.outputs, self.n, steps, coming)
