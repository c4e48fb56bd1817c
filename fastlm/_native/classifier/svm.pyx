"""Linear SVMs by dual coordinate descent (Hsieh et al., 2008), and a shortlist of hard negatives.

An SVM minimises |w|^2 / 2 + sum(cost * max(0, 1 - sign * score)^2) over the texts. Its weights are
the sum of the texts' bags, each times a dual variable that has the text's sign or is 0. A step sets
one dual variable to its optimum, so there is no learning rate and nothing can diverge.
"""

cimport cython
from libc.math cimport fabsf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset
from libcpp.vector cimport vector

from fastlm._native.simd cimport prefetch
from fastlm._native.simd.bags cimport BagEntry, ScoredLabel, TopLabels, add_to_bag, sum_bag

import numpy as np

from fastlm._base.arrays import aligned_zeros


cdef enum:
    COLUMNS = 16  # SVMs that are solved side by side: a feature's weights are one cache line
    LABELS_PER_FEATURE = 8  # in the index of centroids
    BIN_SHIFT = 20  # a float's bits above these give 8 bins for each power of 2
    BINS = 1 << (31 - BIN_SHIFT)
    PREFETCH_DISTANCE = 8
    FIRST_ROWS = 48  # of a bag, which `sum_bag` does not prefetch

BLOCK_COLUMNS = COLUMNS


cdef class BagReader:
    """Reads `Bags`."""

    cdef:
        const int32_t[:, ::1] entries
        const int64_t[::1] offsets

    def __init__(self, bags):
        self.entries, self.offsets = bags.entries, bags.offsets

    @cython.final
    cdef inline const BagEntry* bag(self, int64_t text) noexcept nogil:
        return <const BagEntry*>&self.entries[0, 0] + self.offsets[text]

    @cython.final
    cdef inline int64_t size(self, int64_t text) noexcept nogil:
        return self.offsets[text + 1] - self.offsets[text]


@cython.final
cdef class BlockSolver(BagReader):
    """One thread's weights for a block of SVMs. No call takes time for a row that is not in use."""

    cdef:
        float[:, ::1] weights
        uint8_t[::1] is_used  # of each row
        vector[int32_t] used_rows
        float[::1] squared_norms  # of each text whose rows are in use, and otherwise 0
        vector[int64_t] used_texts

    def __init__(self, bags):
        super().__init__(bags)
        self.weights = aligned_zeros(bags.row_count, COLUMNS)
        self.is_used = np.zeros(bags.row_count, np.uint8)
        self.squared_norms = np.zeros(len(bags.offsets) - 1, np.float32)

    def clear(self):
        """Set all weights to 0."""
        cdef int64_t index
        cdef size_t i
        with nogil:
            for i in range(self.used_rows.size()):
                index = self.used_row(i)
                memset(&self.weights[index, 0], 0, sizeof(float) * COLUMNS)
                self.is_used[index] = False
            for index in self.used_texts:
                self.squared_norms[index] = 0
            self.used_rows.clear()
            self.used_texts.clear()

    def add_weights(
        self, const int32_t[::1] rows, const int32_t[::1] columns, const float[::1] values
    ):
        cdef Py_ssize_t i
        with nogil:
            for i in range(rows.shape[0]):
                self.use_row(rows[i])
                self.weights[rows[i], columns[i]] += values[i]

    def add_texts(self, const int64_t[::1] texts, const float[:, ::1] duals):
        """Add the weights that the texts' dual variables stand for."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(texts.shape[0]):
                self.use_text(texts[i])
                self.add(texts[i], &duals[i, 0])

    def descend(
        self, const int64_t[::1] texts, const int64_t[::1] order, const float[:, ::1] costs,
        const float[::1] intercepts, float[:, ::1] duals, uint8_t[::1] is_support,
    ):
        """Take a step for each index of `order`, into `texts`, `costs`, `duals` and `is_support`.

        A cost has the sign of its text, or is 0 to leave the text out of that SVM. Return the
        summed loss and the duality gap, both as they were before each step.
        """
        cdef float scores[COLUMNS]
        cdef float changes[COLUMNS]
        cdef float sign, cost, old, new, violation, residual, norm, loss, gap, moved, held
        cdef double total_loss = 0, total_gap = 0
        cdef int64_t n, i, j, text, last = order.shape[0] - 1
        with nogil:
            for n in range(last + 1):
                i = order[min(n + 2, last)]
                prefetch(self.bag(texts[i]))
                prefetch(&costs[i, 0])
                prefetch(&duals[i, 0])
                self.prefetch_first_rows(texts[order[min(n + 1, last)]])
                i = order[n]
                text = texts[i]
                self.score(text, scores)
                norm = self.use_text(text)
                loss = gap = moved = held = 0
                for j in range(COLUMNS):
                    sign = 1 if costs[i, j] > 0 else -1
                    cost = fabsf(costs[i, j])
                    old = fabsf(duals[i, j])
                    violation = 1 - sign * (scores[j] + intercepts[j])
                    residual = 2 * cost * violation - old
                    new = max(<float>0, old + residual / (2 * cost * norm + 1))
                    duals[i, j] = sign * new
                    changes[j] = sign * (new - old)
                    moved += fabsf(changes[j])
                    held += new
                    violation = max(violation, <float>0)
                    residual = 2 * cost * violation - old
                    loss += cost * violation * violation
                    gap += residual * residual / max(4 * cost, <float>1e-30)
                if moved:
                    self.add(text, changes)
                is_support[i] = held > 0
                total_loss += loss
                total_gap += gap
        return total_loss, total_gap

    def scores(self, const int64_t[::1] texts):
        """Return each text's score in each column, without the intercepts."""
        cdef float[:, ::1] out = np.empty((texts.shape[0], COLUMNS), np.float32)
        cdef Py_ssize_t i
        with nogil:
            for i in range(texts.shape[0]):
                self.score(texts[i], &out[i, 0])
        return np.asarray(out)

    def prune(self, const float[::1] importance, float fraction, int width):
        """Zero the least weights, and return the rows, columns and values of the others.

        A weight's size is its magnitude times its row's `importance`. Each of the first `width`
        columns loses at most a `fraction` of its squared sizes. Only those are returned, and column
        `width + j` is cut at the same size as column j.
        """
        cdef float thresholds[COLUMNS]
        cdef vector[int32_t] rows, columns
        cdef vector[float] values
        cdef float* weights
        cdef float factor
        cdef int32_t row, j
        cdef size_t i
        with nogil:
            self.find_thresholds(&importance[0], fraction, width, thresholds)
            for i in range(self.used_rows.size()):
                row = self.used_row(i)
                weights = &self.weights[row, 0]
                factor = importance[row]
                for j in range(COLUMNS):
                    weights[j] = weights[j] if fabsf(weights[j]) * factor >= thresholds[j] else 0
                for j in range(width):
                    if weights[j]:
                        rows.push_back(row)
                        columns.push_back(j)
                        values.push_back(weights[j])
        if rows.empty():
            return np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
        return (
            np.array(<int32_t[:rows.size()]>rows.data()),
            np.array(<int32_t[:rows.size()]>columns.data()),
            np.array(<float[:rows.size()]>values.data()),
        )

    cdef int find_thresholds(
        self, const float* importance, float fraction, int width, float* thresholds
    ) except -1 nogil:
        """Use a histogram of the sizes, whose bins are the leading bits of a float."""
        cdef vector[double] squares = vector[double](width * BINS)
        cdef double allowed
        cdef float size
        cdef uint32_t bits = 0
        cdef int32_t row, j, index
        cdef size_t i
        for i in range(self.used_rows.size()):
            row = self.used_row(i)
            for j in range(width):
                size = fabsf(self.weights[row, j]) * importance[row]
                memcpy(&bits, &size, sizeof(float))
                squares[(bits >> BIN_SHIFT) % BINS * width + j] += size * size
        for j in range(width):
            allowed = 0
            for index in range(BINS):
                allowed += fraction * squares[index * width + j]
            index = 0
            while allowed > 0 and index < BINS - 1 and squares[index * width + j] < allowed:
                allowed -= squares[index * width + j]
                index += 1
            bits = index << BIN_SHIFT
            memcpy(&thresholds[j], &bits, sizeof(float))
        for j in range(width, COLUMNS):
            thresholds[j] = thresholds[j - width]
        return 0

    cdef inline void score(self, int64_t text, float* out) noexcept nogil:
        cdef int64_t n = self.size(text)
        sum_bag(out, &self.weights[0, 0], sizeof(float) * COLUMNS, COLUMNS, self.bag(text), n, n)

    cdef inline void prefetch_first_rows(self, int64_t text) noexcept nogil:
        cdef const BagEntry* bag = self.bag(text)
        cdef int64_t i
        for i in range(min(self.size(text), <int64_t>FIRST_ROWS)):
            prefetch(&self.weights[bag[i].row, 0])

    cdef inline void add(self, int64_t text, const float* factors) noexcept nogil:
        add_to_bag(factors, &self.weights[0, 0], COLUMNS, COLUMNS, self.bag(text), self.size(text))

    cdef inline int32_t used_row(self, size_t i) noexcept nogil:
        """Return the i-th row in use, and prefetch a later one."""
        cdef size_t ahead = min(i + 4 * PREFETCH_DISTANCE, self.used_rows.size() - 1)
        prefetch(&self.weights[self.used_rows[ahead], 0])
        return self.used_rows[i]

    cdef inline int use_row(self, int32_t row) except -1 nogil:
        if not self.is_used[row]:
            self.is_used[row] = True
            self.used_rows.push_back(row)
        return 0

    cdef inline float use_text(self, int64_t text) except -1 nogil:
        """Note that a text's rows may change, and return its squared norm."""
        cdef const BagEntry* bag = self.bag(text)
        cdef float norm = 0
        cdef int64_t i
        if not self.squared_norms[text]:
            for i in range(self.size(text)):
                self.use_row(bag[i].row)
                norm += bag[i].weight * bag[i].weight
            self.squared_norms[text] = norm
            self.used_texts.push_back(text)
        return self.squared_norms[text]


@cython.final
cdef class CentroidIndex(BagReader):
    """Finds the labels whose centroids are nearest to a text.

    It is an inverted index that keeps only each feature's heaviest labels, so the time for a text
    does not grow with the number of labels.
    """

    cdef:
        vector[ScoredLabel] postings  # of each row, in descending order
        int label_count

    def __init__(self, bags, const int64_t[::1] texts, const int64_t[::1] offsets):
        """Label i has the `texts` at `offsets[i]:offsets[i + 1]`."""
        super().__init__(bags)
        cdef vector[float] centroid = vector[float](<size_t>bags.row_count)
        cdef vector[int32_t] rows
        cdef const BagEntry* bag
        cdef int64_t i, j, row
        cdef float squares
        cdef int label
        self.label_count = offsets.shape[0] - 1
        self.postings.resize(centroid.size() * LABELS_PER_FEATURE, ScoredLabel(0, 0))
        with nogil:
            for label in range(self.label_count):
                rows.clear()
                for i in range(offsets[label], offsets[label + 1]):
                    bag = self.bag(texts[i])
                    for j in range(self.size(texts[i])):
                        if not centroid[bag[j].row]:
                            rows.push_back(bag[j].row)
                        centroid[bag[j].row] += bag[j].weight
                squares = 0
                for row in rows:
                    squares += centroid[row] * centroid[row]
                squares = squares ** <float>-0.5
                for row in rows:
                    self.post(row, ScoredLabel(centroid[row] * squares, label))
                    centroid[row] = 0

    cdef inline void post(self, int64_t row, ScoredLabel posting) noexcept nogil:
        cdef ScoredLabel* own = &self.postings[row * LABELS_PER_FEATURE]
        cdef int i = LABELS_PER_FEATURE - 1
        if not posting.probability > own[i].probability:
            return
        while i and own[i - 1].probability < posting.probability:
            own[i] = own[i - 1]
            i -= 1
        own[i] = posting

    def nearest(self, int64_t first, int64_t end, int count, float fraction):
        """Return the nearest `count` labels of each of a range of texts. -1 pads a row.

        Leave out those whose score is under a `fraction` of the best.
        """
        cdef int32_t[:, ::1] out = np.full((end - first, count), -1, np.int32)
        cdef vector[float] scores = vector[float](self.label_count)
        cdef vector[ScoredLabel] heap = vector[ScoredLabel](count + 1)
        cdef vector[int32_t] labels  # that have a score
        cdef const ScoredLabel* own
        cdef const BagEntry* bag
        cdef TopLabels top
        cdef int64_t text, i, j, size, found, ahead
        cdef float weight
        with nogil:
            for text in range(first, end):
                bag = self.bag(text)
                size = self.size(text)
                labels.resize(max(labels.size(), <size_t>size * LABELS_PER_FEATURE))
                found = 0
                for i in range(size):
                    ahead = bag[min(i + PREFETCH_DISTANCE, size - 1)].row
                    prefetch(&self.postings[ahead * LABELS_PER_FEATURE])
                    own = &self.postings[<int64_t>bag[i].row * LABELS_PER_FEATURE]
                    for j in range(LABELS_PER_FEATURE):
                        # What all of a feature's labels share tells none from those left out.
                        weight = own[j].probability - own[LABELS_PER_FEATURE - 1].probability
                        if not weight:
                            break
                        labels[found] = own[j].label
                        found += not scores[own[j].label]
                        scores[own[j].label] += bag[i].weight * weight
                top.reset(heap.data(), count)
                for i in range(found):
                    if top.admits(scores[labels[i]]):
                        top.add(ScoredLabel(scores[labels[i]], labels[i]))
                    scores[labels[i]] = 0
                top.sort()
                for i in range(top.size):
                    if heap[i].probability >= fraction * heap[0].probability:
                        out[text - first, i] = heap[i].label
        return np.asarray(out)
