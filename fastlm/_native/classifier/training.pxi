# The classifier's training loop. Threads race on the input rows, and keep the first output rows,
# which every text would write, in private copies.

cimport cython
from libc.stdint cimport int32_t, int64_t, int8_t, uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd cimport bags as bag_ops
from fastlm._native.simd.bags cimport Entry, Member
from fastlm._native.simd.draws cimport below, random_bits

from fastlm._base.memory import aligned_zeros
from fastlm._native.classifier.records import OBJECTIVES


cdef enum Loss:
    SOFTMAX_LOSS
    OVA_LOSS
    TREE_LOSS
    NEGATIVE_LOSS


cdef struct Example:
    const int32_t* bag
    int64_t size, reach  # of its own entries, and of those to the end of the block
    const int32_t* labels
    int label_count
    uint64_t bits
    int label  # drawn from those, for the objectives that take one


cdef inline int in_vectors(int floats) noexcept nogil:
    return (floats + simd.LANES - 1) // simd.LANES * simd.LANES


@cython.final
cdef class ClassifierWorker:
    cdef:
        float[:, ::1] inputs, vectors, scores, signs
        const int64_t[::1] label_offsets, path_offsets
        const int32_t[::1] labels, path_nodes
        const int8_t[::1] path_signs
        HogwildRows outputs
        Negatives negatives
        simd.RowOps* ops
        vector[float*] rows, hidden, errors
        vector[Example] examples
        Loss loss
        int length, label_count, batch
        bint weighted  # then the bags hold entries, and else members
        float faint, margin
        double total

    def __init__(self, task):
        cdef int i
        self.inputs, self.length = task.inputs, in_vectors(task.vector_size)
        self.loss, self.batch, self.faint = OBJECTIVES.index(task.objective), task.batch, task.faint
        self.label_count, self.label_offsets = task.label_count, task.label_offsets
        self.labels, self.ops = task.labels, simd.new_row_ops(task.vector_size)
        self.margin = task.margin
        most = task.label_count  # rows that a text meets
        if task.paths is not None:
            self.path_offsets, self.path_nodes, self.path_signs = task.paths
        if task.negatives is not None:
            self.negatives, most = Negatives(task.negatives), task.negatives.size + 1
        self.scores, self.signs = aligned_zeros(self.batch, most), aligned_zeros(1, most)
        self.vectors = aligned_zeros(2 * self.batch, self.length)
        self.examples.resize(self.batch)
        for i in range(self.batch):
            self.hidden.push_back(&self.vectors[i, 0])
            self.errors.push_back(&self.vectors[self.batch + i, 0])
        if task.outputs is not None:
            self.outputs = HogwildRows(task.outputs)
            for i in range(most + 3):
                self.rows.push_back(self.outputs.row(min(i, self.label_count - 1)))

    def __dealloc__(self):
        del self.ops

    def train(
        self, const int32_t[:, ::1] entries, const int64_t[::1] cuts, const int64_t[::1] texts,
        float first_rate, float last_rate, uint64_t key,
    ):
        """Train on the bags of `texts`. Return their summed loss."""
        cdef const int32_t* bags = &entries[0, 0]
        cdef const int64_t* labels
        cdef int64_t at, size, m = 0, count = texts.shape[0], width = entries.shape[1]
        cdef uint64_t mode, bits
        self.total, self.weighted = 0, width == 2
        with nogil:
            mode = simd.flush_to_zero()
            if self.outputs is not None:
                self.outputs.fetch()
            if self.negatives is not None:
                self.negatives.restart(~key)
            for at in range(count):
                simd.prefetch(&self.label_offsets[texts[min(at + 2, count - 1)]])
                simd.prefetch(&self.labels[self.label_offsets[texts[min(at + 1, count - 1)]]])
                labels = &self.label_offsets[texts[at]]
                bits, size = random_bits(key, at), labels[1] - labels[0]
                self.examples[m] = Example(
                    bags + width * cuts[at], cuts[at + 1] - cuts[at], cuts[count] - cuts[at],
                    &self.labels[labels[0]], size, bits, self.labels[labels[0] + below(bits, size)],
                )
                m += 1
                if m == self.batch or at + 1 == count:
                    self.step(m, first_rate + (last_rate - first_rate) * (at + 1 - m) / count)
                    m = 0
            if self.outputs is not None:
                self.outputs.merge(self.ops)
            simd.set_float_mode(mode)
        return self.total

    cdef void step(self, int m, float rate) noexcept nogil:
        cdef Example* examples = self.examples.data()
        cdef float* scores = &self.scores[0, 0]
        cdef int i, kept = 0, n = self.label_count, pitch = self.scores.shape[1]
        cdef bint is_direct = self.outputs is None
        for i in range(m):
            self.gather(scores + i * pitch if is_direct else self.hidden[i], &examples[i])
        if self.loss >= TREE_LOSS:  # then a batch is one text
            n = self.choose_rows(examples)
        if not is_direct:
            self.ops.dots(self.hidden.data(), m, self.rows.data(), n, scores, pitch)
        for i in range(m):
            self.total += self.set_steps(&examples[i], scores + i * pitch, n, rate)
            if self.is_worth_it(&examples[i], scores + i * pitch, n, rate):
                if kept < i:
                    simd.copy(scores + kept * pitch, scores + i * pitch, n)
                    self.hidden[kept], self.hidden[i] = self.hidden[i], self.hidden[kept]
                    examples[kept] = examples[i]
                kept += 1
        if kept and not is_direct:
            self.exchange(kept, n)
        for i in range(kept):
            self.spread(scores + i * pitch if is_direct else self.errors[i], &examples[i])

    cdef void gather(self, float* out, const Example* example) noexcept nogil:
        cdef float* rows = &self.inputs[0, 0]
        cdef int64_t stride = 4 * self.inputs.shape[1], size = example.size, reach = example.reach
        if self.weighted:
            bag_ops.sum_bag(out, rows, stride, self.length, <const Entry*>example.bag, size, reach)
        else:
            bag_ops.sum_bag(out, rows, stride, self.length, <const Member*>example.bag, size, reach)
            bag_ops.scale(out, self.length, 1.0 / max(size, 1))

    cdef void spread(self, float* step, const Example* example) noexcept nogil:
        cdef float* rows = &self.inputs[0, 0]
        cdef int64_t stride = self.inputs.shape[1], size = example.size
        if self.weighted:
            bag_ops.spread_bag(step, rows, stride, self.length, <const Entry*>example.bag, size)
        else:
            bag_ops.scale(step, self.length, 1.0 / max(size, 1))
            bag_ops.spread_bag(step, rows, stride, self.length, <const Member*>example.bag, size)

    cdef void exchange(self, int m, int n) noexcept nogil:
        """Set the errors of m texts, and move the n output rows."""
        cdef float** rows = self.rows.data()
        cdef simd.Mix steps = simd.Mix(&self.scores[0, 0], self.scores.shape[1], 1)
        if m <= 2:
            self.ops.exchange(
                self.hidden.data(), self.errors.data(), m, rows, n, steps, simd.Coming(NULL, 0)
            )
        else:
            self.ops.set_mixes(self.errors.data(), m, rows, n, steps)
            steps.per_target, steps.per_source = 1, steps.per_target
            self.ops.add_mixes(rows, n, self.hidden.data(), m, steps)
        self.outputs.count(self.ops, m)

    cdef int choose_rows(self, const Example* example) noexcept nogil:
        """Lay out the rows that one of the text's labels meets, with their signs."""
        cdef int label = example.label, j, n = 0
        cdef float* signs = &self.signs[0, 0]
        cdef const int32_t* drawn
        cdef int64_t at
        if self.loss == TREE_LOSS:
            for at in range(self.path_offsets[label], self.path_offsets[label + 1]):
                self.rows[n], signs[n] = self.outputs.row(self.path_nodes[at]), self.path_signs[at]
                n += 1
            return n
        self.rows[0], signs[0], n = self.outputs.row(label), 1, 1
        while n <= self.negatives.size:
            drawn = self.negatives.take()
            for j in range(self.negatives.size):
                if drawn[j] != label and n <= self.negatives.size:
                    self.rows[n], signs[n] = self.outputs.row(drawn[j]), -1
                    n += 1
        return n

    cdef float set_steps(
        self, const Example* example, float* scores, int n, float rate
    ) noexcept nogil:
        """Replace n scores by the steps that lower their loss, and return that."""
        cdef float* signs = &self.signs[0, 0]
        cdef float loss
        cdef int j
        if self.loss == SOFTMAX_LOSS and not self.margin:
            loss = -scores[example.label]
            loss += bag_ops.softmax(scores, n, -rate)
            scores[example.label] += rate
            return loss
        if self.loss <= OVA_LOSS:
            for j in range(n):
                signs[j] = -1
            for j in range(example.label_count):
                signs[example.labels[j]] = 1
        memset(signs + n, 0, 4 * (in_vectors(n) - n))
        if self.margin:
            return bag_ops.hinge_steps(scores, signs, n, self.margin, rate)
        return simd.logistic_steps(scores, signs, n, rate)

    cdef bint is_worth_it(
        self, const Example* example, float* steps, int n, float rate
    ) noexcept nogil:
        """Take a faint step only now and then, and enlarge it so that its mean stays the same."""
        cdef float size = bag_ops.sum_of_sizes(steps, n), least = self.faint * rate
        if not size < least:
            return True
        if size <= least * (example.bits & 0xFFFFFF) / 0x1000000 or size < 1e-6 * least:
            return False
        bag_ops.scale(steps, n, least / size)
        return True
