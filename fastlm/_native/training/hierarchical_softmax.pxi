# Hierarchical softmax (Morin and Bengio, 2005) on a Huffman tree (Mikolov et al., 2013). The
# outputs for a word are the inner nodes on its path, and their labels are the branches taken.

cdef enum:
    NODES_AHEAD = 48  # how early rows are prefetched
    PATHS_AHEAD = 32  # and paths; their offsets twice as early, which is within LOOKAHEAD
    PATH_PADDING = 16  # spare entries after the last path
    TOP_NODES = 8  # a byte for each fills a uint64_t


@cython.final
cdef class HuffmanPathBatch(CacheLinePadded):
    """The paths of all centres of a segment, end to end.

    So the rows to prefetch during a step are a fixed distance ahead, however long the paths are.
    The path of words[i] is rows[starts[i]:starts[i + 1]], with labels[i].
    """

    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] nodes
        const int8_t[::1] signs
        HogwildRows outputs
        int longest
        const int32_t* words
        vector[int] starts
        vector[Row] rows
        float[:, ::1] labels

    def __init__(self, paths, HogwildRows outputs, int max_words):
        self.offsets, self.nodes, self.signs = paths
        self.outputs = outputs
        self.longest = np.diff(self.offsets).max()
        self.starts.resize(max_words + 1)
        self.rows.resize(max_words * self.longest + NODES_AHEAD, outputs.row(0))
        self.labels = aligned_zeros(max_words, max(self.longest, 1))

    cdef void plan(self, const int32_t* words, int count) noexcept nogil:
        cdef const int64_t* offsets = &self.offsets[0]
        cdef int64_t at
        cdef int i, n, end = 0
        self.words = words
        for i in range(count):
            simd.prefetch(&offsets[words[i + 2 * PATHS_AHEAD]])
            at = offsets[words[i + PATHS_AHEAD]]
            simd.prefetch(&self.nodes[at])
            simd.prefetch(&self.nodes[at + PATH_PADDING - 1])  # it may straddle two cache lines
            simd.prefetch(&self.signs[at])
            simd.prefetch(&self.signs[at + PATH_PADDING - 1])
            at = offsets[words[i]]
            n = offsets[words[i] + 1] - at
            simd.expand_path(
                &self.nodes[at], &self.signs[at], n, self.outputs.bases, self.outputs.hot,
                self.outputs.stride, &self.rows[end], &self.labels[i, 0],
            )
            end += n
            self.starts[i + 1] = end
        for i in range(end, end + NODES_AHEAD):  # or rows of an earlier segment are prefetched
            self.rows[i] = self.rows[0]

    cdef inline void select_outputs(self, Step step, const int32_t* word) noexcept nogil:
        """`word` points at one of the planned words."""
        cdef int i = word - self.words
        step.outputs = &self.rows[self.starts[i]]
        step.signs[0] = &self.labels[i, 0]
        step.n = self.starts[i + 1] - self.starts[i]
        step.upcoming = simd.PrefetchList(step.outputs + NODES_AHEAD, step.n)


cdef struct BranchCounts:  # a byte for each top node, so that one addition counts at all of them
    uint64_t positive, negative


@cython.final
cdef class TopTreeNodes(CacheLinePadded):
    """The nodes nearest the root, in skip-gram.

    A context word predicts several centres, whose paths all start with the same few nodes. So it
    is scored against each of those just once, with the number of centres that take either branch.
    """

    cdef:
        const uint8_t[:, ::1] branches
        Windows windows
        Step step
        int batch_size, done
        vector[BranchCounts] differences  # whose prefix sums are the counts of each token
        BranchCounts counts  # of the last token done
        uint64_t labels[2][MAX_INPUTS + 1]  # the positive and the negative counts of a minibatch

    def __init__(self, task, Objective objective, Windows windows):
        self.branches, batch_size = task.objective.top_nodes
        self.batch_size = min(batch_size, MAX_INPUTS)
        self.windows = windows
        self.differences.resize(windows.rows.size() + 1)
        self.step = Step(TOP_NODES)
        self.step.ops = objective.ops
        self.step.n = TOP_NODES
        self.step.may_fuse = True
        for node in range(TOP_NODES):
            self.step.outputs[node] = objective.outputs.row(node)

    cdef void count_branches(self) noexcept nogil:
        """For each token of a planned segment, count the branches of the centres it predicts."""
        cdef const BranchCounts* branches = <const BranchCounts*>&self.branches[0, 0]
        cdef BranchCounts taken
        cdef Window w
        cdef int centre
        self.done = 0
        self.counts = BranchCounts(0, 0)
        memset(self.differences.data(), 0, (self.windows.count + 1) * sizeof(BranchCounts))
        for centre in range(self.windows.first, self.windows.stop):
            simd.prefetch(&branches[self.windows.rows[centre + LOOKAHEAD - 1]])
            w = self.windows.around(centre)
            taken = branches[self.windows.rows[centre]]
            self.add_to_range(w.left, centre, taken)
            self.add_to_range(centre + 1, w.right, taken)

    cdef inline void add_to_range(self, int start, int end, BranchCounts taken) noexcept nogil:
        cdef BranchCounts* differences = self.differences.data()
        differences[start].positive += taken.positive
        differences[start].negative += taken.negative
        differences[end].positive -= taken.positive
        differences[end].negative -= taken.negative

    cdef float loss_and_gradients(self, Row* inputs, int m, float rate) noexcept nogil:
        """Score the next m tokens, leave the scores' gradients in `step`, and return the loss."""
        cdef int i
        cdef BranchCounts counts = self.counts
        for i in range(m):
            counts.positive += self.differences[self.done + i].positive
            counts.negative += self.differences[self.done + i].negative
            self.labels[0][i], self.labels[1][i] = counts.positive, counts.negative
        self.labels[0][m] = self.labels[1][m] = 0  # a SIMD vector may extend past the end
        self.done += m
        self.counts = counts
        self.step.forward(inputs, m)
        return simd.binomial_gradients(
            self.step.scores, <int8_t*>self.labels[0], <int8_t*>self.labels[1], m * TOP_NODES, rate
        )
