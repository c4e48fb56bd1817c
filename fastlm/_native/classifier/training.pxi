# Stochastic gradient descent (SGD) for the classifier (Joulin et al., 2016). For each minibatch:
#
# 1. Forward: a text's hidden vector is the weighted sum of its bag's input rows, and its scores are
#    the dot products of that with the output rows. Without a hidden layer, the sum is the scores.
# 2. Loss: softmax, one-versus-all logistic, hierarchical softmax (Morin and Bengio, 2005), negative
#    sampling (Mikolov et al., 2013), or the squared hinge loss of a linear SVM. A model on TF-IDF
#    without a hidden layer has a `margin`: the hinge then replaces the first two.
# 3. Importance sampling: most easy examples, whose gradient is small, skip the backward pass.
# 4. Backward: update the output rows, and then the input rows of the bag.
#
# Threads update the input rows without locks (Hogwild; Recht et al., 2011). Every text would write
# the first output rows, so each thread has copies of those, which it merges periodically.
#
# Here, a "gradient" has already been multiplied by minus the learning rate: it is simply added.

cdef double MIN_KEEP_PROBABILITY = 1e-6  # in importance sampling; it bounds the scaling


cdef enum ClassifierLoss:
    SOFTMAX_LOSS
    ONE_VERSUS_ALL_LOSS
    HIERARCHICAL_LOSS
    NEGATIVE_SAMPLING_LOSS


cdef struct LabelledBag:  # a training example
    const int32_t* bag
    int64_t size
    int64_t prefetch_bound  # the entries from here to the end of the shard
    const int32_t* labels
    int true_count  # of `labels`
    uint64_t random  # the upper half draws `target`, and the lowest 24 bits decide the sampling
    float rate_factor
    int target  # one of `labels`, for the losses that take only one


cdef inline int round_up_to_lanes(int floats) noexcept nogil:
    return (floats + simd.LANES - 1) // simd.LANES * simd.LANES


@cython.final
cdef class ClassifierWorker:
    """One thread's buffers for training on a `ClassifierTask`."""

    cdef:
        float[:, ::1] inputs, vectors, scores
        float[:, ::1] signs  # the target of each score: +1 or -1
        const int64_t[::1] label_offsets, path_offsets
        const int32_t[::1] labels, path_nodes
        const int8_t[::1] path_signs
        const float[::1] rate_factors
        HogwildRows outputs
        NegativeSampler negatives
        simd.RowOps* ops
        vector[float*] output_rows, hidden, hidden_gradients
        vector[LabelledBag] batch
        ClassifierLoss loss_kind
        int padded_size, label_count, batch_size
        bint weighted  # whether bags hold `BagEntry` or `UnweightedEntry`
        float importance_threshold, margin
        double total_loss

    def __init__(self, task):
        cdef int i
        self.inputs = task.inputs
        self.padded_size = round_up_to_lanes(task.vector_size)
        self.ops = simd.new_row_ops(task.vector_size)
        self.loss_kind, self.margin = OBJECTIVES.index(task.objective), task.margin
        self.batch_size = task.batch_size
        self.importance_threshold = task.importance_threshold
        self.labels, self.label_offsets = task.labels, task.label_offsets
        self.rate_factors = task.rate_factors
        self.label_count = max_scores = task.label_count
        if task.paths is not None:
            self.path_offsets, self.path_nodes, self.path_signs = task.paths
        if task.negatives is not None:
            self.negatives = NegativeSampler(task.negatives)
            max_scores = task.negatives.size + 1
        self.scores = aligned_zeros(self.batch_size, max_scores)
        self.signs = aligned_zeros(1, max_scores)
        self.vectors = aligned_zeros(2 * self.batch_size, self.padded_size)
        self.batch.resize(self.batch_size)
        for i in range(self.batch_size):
            self.hidden.push_back(&self.vectors[i, 0])
            self.hidden_gradients.push_back(&self.vectors[self.batch_size + i, 0])
        if task.outputs is not None:
            self.outputs = HogwildRows(task.outputs)
            for i in range(max_scores + SPARE_OUTPUTS):
                self.output_rows.push_back(self.outputs.row(min(i, self.label_count - 1)))

    def __dealloc__(self):
        del self.ops

    def train(
        self, const int32_t[:, ::1] entries, const int64_t[::1] offsets, const int64_t[::1] texts,
        float first_rate, float last_rate, uint64_t key,
    ):
        """Train on one shard of `texts`, with a linearly decaying rate. Return the summed loss."""
        cdef const int32_t* bags = &entries[0, 0]
        cdef const int64_t* span
        cdef int64_t i, true_count, m = 0, count = texts.shape[0], width = entries.shape[1]
        cdef uint64_t float_mode, random
        self.total_loss = 0
        self.weighted = width == 2
        with nogil:
            float_mode = simd.flush_to_zero()
            if self.outputs is not None:
                self.outputs.fetch()
            if self.negatives is not None:
                self.negatives.restart(~key)
            for i in range(count):
                simd.prefetch(&self.label_offsets[texts[min(i + 2, count - 1)]])
                simd.prefetch(&self.labels[self.label_offsets[texts[min(i + 1, count - 1)]]])
                span = &self.label_offsets[texts[i]]
                true_count = span[1] - span[0]
                random = random_bits(key, i)
                self.batch[m] = LabelledBag(
                    bag=bags + width * offsets[i], size=offsets[i + 1] - offsets[i],
                    prefetch_bound=offsets[count] - offsets[i],
                    labels=&self.labels[span[0]], true_count=true_count,
                    random=random, target=self.labels[span[0] + below(random, true_count)],
                    rate_factor=1 if self.rate_factors is None else self.rate_factors[texts[i]],
                )
                m += 1
                if m == self.batch_size or i + 1 == count:
                    self.sgd_step(m, first_rate + (last_rate - first_rate) * (i + 1 - m) / count)
                    m = 0
            if self.outputs is not None:
                self.outputs.merge(self.ops)
            simd.set_float_mode(float_mode)
        return self.total_loss

    cdef void sgd_step(self, int m, float rate) noexcept nogil:
        """Train on a minibatch of m examples, which have n scores each."""
        cdef LabelledBag* batch = self.batch.data()
        cdef float* scores = &self.scores[0, 0]
        cdef int i, kept = 0, n = self.label_count, stride = self.scores.shape[1]
        cdef bint has_hidden = self.outputs is not None
        for i in range(m):
            self.sum_inputs(self.hidden[i] if has_hidden else scores + i * stride, &batch[i])
        if self.loss_kind == HIERARCHICAL_LOSS:  # in these two branches, a minibatch is one example
            n = self.select_path(batch.target)
        elif self.loss_kind == NEGATIVE_SAMPLING_LOSS:
            n = self.select_negatives(batch.target)
        if has_hidden:
            self.ops.dots(self.hidden.data(), m, self.output_rows.data(), n, scores, stride)
        for i in range(m):
            self.total_loss += self.loss_and_gradients(
                &batch[i], scores + i * stride, n, rate * batch[i].rate_factor
            )
            if self.importance_sample(&batch[i], scores + i * stride, n, rate):
                if kept < i:  # move the kept examples to the front
                    simd.copy(scores + kept * stride, scores + i * stride, n)
                    self.hidden[kept], self.hidden[i] = self.hidden[i], self.hidden[kept]
                    batch[kept] = batch[i]
                kept += 1
        if kept and has_hidden:
            self.update_outputs(kept, n)
        for i in range(kept):
            self.update_inputs(
                self.hidden_gradients[i] if has_hidden else scores + i * stride, &batch[i]
            )

    cdef void sum_inputs(self, float* out, const LabelledBag* example) noexcept nogil:
        """The forward pass of the input layer: the weighted sum, or the mean, of a bag's rows."""
        cdef float* rows = &self.inputs[0, 0]
        cdef int64_t stride = sizeof(float) * self.inputs.shape[1]
        cdef int64_t n = example.size, bound = example.prefetch_bound
        cdef int size = self.padded_size
        if self.weighted:
            bag_ops.sum_bag(out, rows, stride, size, <const BagEntry*>example.bag, n, bound)
        else:
            bag_ops.sum_bag(out, rows, stride, size, <const UnweightedEntry*>example.bag, n, bound)
            bag_ops.scale(out, size, 1.0 / max(n, 1))

    cdef int select_path(self, int label) noexcept nogil:
        """Hierarchical softmax: score the nodes on a label's Huffman path. Return their number."""
        cdef int64_t start = self.path_offsets[label]
        cdef int j, n = self.path_offsets[label + 1] - start
        for j in range(n):
            self.output_rows[j] = self.outputs.row(self.path_nodes[start + j])
            self.signs[0, j] = self.path_signs[start + j]
        return n

    cdef int select_negatives(self, int label) noexcept nogil:
        """Negative sampling: score a label against randomly drawn others. Return their number."""
        cdef int j, n = 1
        cdef const int32_t* drawn
        self.output_rows[0] = self.outputs.row(label)
        self.signs[0, 0] = 1
        while n <= self.negatives.size:
            drawn = self.negatives.take()
            for j in range(self.negatives.size):
                if drawn[j] != label and n <= self.negatives.size:
                    self.output_rows[n] = self.outputs.row(drawn[j])
                    self.signs[0, n] = -1
                    n += 1
        return n

    cdef float loss_and_gradients(
        self, const LabelledBag* example, float* scores, int n, float rate
    ) noexcept nogil:
        """Replace n scores by their gradients, and return the example's loss."""
        cdef float* signs = &self.signs[0, 0]
        cdef float loss
        cdef int j
        if self.loss_kind == SOFTMAX_LOSS and not self.margin:  # cross-entropy
            loss = -scores[example.target]
            loss += bag_ops.softmax(scores, n, -rate)
            scores[example.target] += rate
            return loss
        # A binary decision for each label. SOFTMAX_LOSS gets here only with a margin, as a hinge.
        if self.loss_kind in (SOFTMAX_LOSS, ONE_VERSUS_ALL_LOSS):
            for j in range(n):
                signs[j] = -1
            for j in range(example.true_count):
                signs[example.labels[j]] = 1
        memset(signs + n, 0, sizeof(float) * (round_up_to_lanes(n) - n))
        if self.margin:
            return bag_ops.squared_hinge_gradients(scores, signs, n, self.margin, rate)
        return simd.logistic_gradients(scores, signs, n, rate)

    cdef bint importance_sample(
        self, const LabelledBag* example, float* gradients, int n, float rate
    ) noexcept nogil:
        """Return whether to run an example's backward pass, which costs most of its time.

        Below the threshold, it is kept with a probability in proportion to its gradient's L1 norm,
        and the gradient is divided by that probability, so that it stays unbiased.
        """
        cdef float norm = bag_ops.l1_norm(gradients, n)
        cdef float threshold = self.importance_threshold * rate
        if not norm < threshold:
            return True
        cdef float uniform = <float>(example.random % (1 << 24)) / (1 << 24)  # in [0, 1)
        if norm <= threshold * uniform or norm < MIN_KEEP_PROBABILITY * threshold:
            return False
        bag_ops.scale(gradients, n, threshold / norm)
        return True

    cdef void update_outputs(self, int m, int n) noexcept nogil:
        """Backpropagate to the m hidden vectors, and update the n output rows."""
        cdef float** rows = self.output_rows.data()
        cdef float** hidden = self.hidden.data()
        cdef float** hidden_gradients = self.hidden_gradients.data()
        cdef simd.Coefficients gradients = simd.Coefficients(
            &self.scores[0, 0], self.scores.shape[1], 1
        )
        if m <= 2:  # both in one pass over the rows
            self.ops.backward_pass(
                hidden, hidden_gradients, m, rows, n, gradients, simd.PrefetchList(NULL, 0)
            )
        else:  # two matrix products, the second with the gradients transposed
            self.ops.set_weighted_sums(hidden_gradients, m, rows, n, gradients)
            gradients = simd.Coefficients(&self.scores[0, 0], 1, self.scores.shape[1])
            self.ops.add_weighted_sums(rows, n, hidden, m, gradients)
        self.outputs.merge_if_due(self.ops, m)

    cdef void update_inputs(self, float* gradient, const LabelledBag* example) noexcept nogil:
        """Add the gradient of a bag's sum to each of its rows, times the row's weight."""
        cdef float* rows = &self.inputs[0, 0]
        cdef int64_t stride = self.inputs.shape[1], n = example.size
        cdef int size = self.padded_size
        if self.weighted:
            bag_ops.add_to_bag(gradient, rows, stride, size, <const BagEntry*>example.bag, n)
        else:
            bag_ops.scale(gradient, size, 1.0 / max(n, 1))
            bag_ops.add_to_bag(gradient, rows, stride, size, <const UnweightedEntry*>example.bag, n)
