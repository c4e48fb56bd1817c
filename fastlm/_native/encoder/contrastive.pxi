# Contrastive training with in-batch negatives. A batch has n queries q and their positives p, all
# of unit length, and query i has the InfoNCE loss (van den Oord, Li and Vinyals, 2018)
#
#     -ln(exp(q_i . p_i / t) / sum over j of exp(q_i . p_j / t)),    where t is the temperature
#
# Without a given query, a span must find the rest of its passage: the inverse cloze task (Lee,
# Chang and Toutanova, 2019). Each row takes one AdaGrad step for a batch, and threads race on the
# rows as in Hogwild. As in losses.h, gradients are stored negated.


cdef enum:
    PRODUCT_BLOCK = 16  # vectors that stay in the L1 cache while the other side passes

cdef enum:  # the index of each random draw for a passage. Those of its tokens follow
    DRAW_GIVEN, DRAW_LENGTH, DRAW_OPENING, DRAW_START, DRAW_OVERLAP, DRAW_FIRST_TOKEN


@cython.final
cdef class ContrastiveWorker:
    """Bag 2i of a batch is the query of its passage i, and bag 2i + 1 is the positive."""

    cdef:
        const int32_t[::1] ids
        const int64_t[:, ::1] bounds
        float[:, ::1] rows
        const float[::1] idf
        float[::1] adagrad_sums
        int length  # of a padded row
        int min_span, max_span
        uint32_t given, opening, overlap, keep  # probabilities, out of 2^31
        float temperature, learning_rate
        unique_ptr[simd.RowOps] ops

        vector[BagEntry] entries  # of all the bags, one after another
        vector[int64_t] bag_offsets
        vector[int32_t] kept, table
        float[:, ::1] vectors, gradients, scores, row_gradient
        vector[float] inverse_norms
        vector[float*] queries, positives, query_gradients, positive_gradients

        vector[BagEntry] by_row  # the entries transposed: an entry's `row` is its bag
        vector[int32_t] used_rows
        vector[int64_t] cursors  # for each row of the model. They are 0 between steps

    def __init__(self, task):
        cdef int i, batch = task.max_batch
        self.ids, self.bounds = task.passages
        self.rows = task.rows
        self.idf = task.idf
        self.adagrad_sums = task.adagrad_sums
        self.length = task.rows.shape[1]
        self.min_span, self.max_span, *probabilities = task.sampling
        self.given, self.opening, self.overlap, self.keep = [int(p * 2**31) for p in probabilities]
        self.temperature = task.temperature
        self.learning_rate = task.learning_rate
        self.ops.reset(simd.new_row_ops(self.length))
        # A spare cache line keeps vectors of 256 floats from all mapping to the same cache sets.
        self.vectors = aligned_zeros(2 * batch, self.length + 1)
        self.gradients = aligned_zeros(2 * batch, self.length + 1)
        self.scores = aligned_zeros(batch, batch + 1)
        self.row_gradient = aligned_zeros(1, self.length)
        self.inverse_norms.resize(2 * batch)
        self.cursors.resize(task.rows.shape[0])
        for i in range(batch):
            self.queries.push_back(&self.vectors[2 * i, 0])
            self.positives.push_back(&self.vectors[2 * i + 1, 0])
            self.query_gradients.push_back(&self.gradients[2 * i, 0])
            self.positive_gradients.push_back(&self.gradients[2 * i + 1, 0])
        self.positives.resize(batch + SPARE_OUTPUTS, self.positives[0])

    def step(self, const int64_t[::1] passages, uint64_t key):
        """Train on one batch of at most `max_batch` passages. Return their summed loss."""
        cdef int i, n = passages.shape[0]
        cdef float loss
        with nogil:
            self.entries.clear()
            self.bag_offsets.resize(1)  # the first is always 0
            for i in range(n):
                self.draw_pair(&self.bounds[passages[i], 0], random_bits(key, passages[i]))
            self.forward(2 * n)
            loss = self.loss_and_gradients(n)
            self.backward_through_norms(2 * n)
            self.transpose_bags(2 * n)
            self.update_rows()
        return loss

    cdef int draw_pair(self, const int64_t* bounds, uint64_t key) except -1 nogil:
        """Append the bags of a query and of its positive."""
        cdef const int32_t* passage = &self.ids[0] + bounds[0]
        cdef int64_t i, kept = 0, size = bounds[1] - bounds[0], start = 0, span = 0
        cdef bint is_outside, is_kept
        cdef bint takes_given = size < 2 or bernoulli(random_bits(key, DRAW_GIVEN), self.given)
        if takes_given and bounds[3] > bounds[2]:
            self.append_bag(&self.ids[bounds[2]], bounds[3] - bounds[2])
        else:
            span = below(random_bits(key, DRAW_LENGTH), self.max_span - self.min_span + 1)
            span = min(self.min_span + span, size // 2)
            if not bernoulli(random_bits(key, DRAW_OPENING), self.opening):
                start = below(random_bits(key, DRAW_START), size - span + 1)
            self.append_bag(passage + start, span)
        if bernoulli(random_bits(key, DRAW_OVERLAP), self.overlap):
            span = 0
        self.kept.resize(size)
        for i in range(size):  # with no branch, which would often be mispredicted
            is_outside = (i < start) | (i >= start + span)
            is_kept = bernoulli(random_bits(key, DRAW_FIRST_TOKEN + i), self.keep)
            self.kept[kept] = passage[i]
            kept += is_outside & is_kept
        return self.append_bag(self.kept.data(), kept)

    cdef int append_bag(self, const int32_t* ids, int64_t count) except -1 nogil:
        append_tfidf_bag(self.entries, self.table, ids, count, &self.idf[0], self.idf.shape[0])
        self.bag_offsets.push_back(self.entries.size())
        return 0

    cdef void forward(self, int bags) noexcept nogil:
        cdef int64_t i, start
        for i in range(bags):
            start = self.bag_offsets[i]
            bag_ops.sum_bag(
                &self.vectors[i, 0], &self.rows[0, 0], self.rows.strides[0], self.length,
                self.entries.data() + start, self.bag_offsets[i + 1] - start,
                self.entries.size() - start,
            )
            self.inverse_norms[i] = normalize_padded(&self.vectors[i, 0], self.length)

    cdef float loss_and_gradients(self, int n) noexcept nogil:
        """Set the gradients of the unit vectors, times the temperature."""
        cdef simd.RowOps* ops = self.ops.get()
        cdef int i, block, first, count, pitch = self.scores.shape[1]
        cdef int blocks = (n + PRODUCT_BLOCK - 1) // PRODUCT_BLOCK
        cdef float loss = 0
        for block in range(blocks):
            first = block * PRODUCT_BLOCK
            count = min(n - first, <int>PRODUCT_BLOCK)
            ops.dots(
                self.queries.data(), n, &self.positives[first], count, &self.scores[0, first], pitch
            )
        for i in range(n):
            bag_ops.scale(&self.scores[i, 0], n, 1 / self.temperature)
            loss += simd.softmax_gradients(&self.scores[i, 0], n, i, 1)
        memset(&self.gradients[0, 0], 0, 2 * n * self.gradients.strides[0])
        for block in range(blocks):
            first = block * PRODUCT_BLOCK
            count = min(n - first, <int>PRODUCT_BLOCK)
            ops.add_weighted_sums(
                self.query_gradients.data(), n, &self.positives[first], count,
                simd.Coefficients(&self.scores[0, first], pitch, 1),
            )
            ops.add_weighted_sums(
                self.positive_gradients.data(), n, &self.queries[first], count,
                simd.Coefficients(&self.scores[first, 0], 1, pitch),
            )
        return loss

    cdef void backward_through_norms(self, int bags) noexcept nogil:
        """Turn each unit vector's gradient into its sum's: drop the part along the vector."""
        cdef float* unit
        cdef float* gradient
        cdef float along
        cdef int i
        for i in range(bags):
            unit, gradient = &self.vectors[i, 0], &self.gradients[i, 0]
            along = simd.dot(unit, gradient, self.length)
            add_multiple(self.ops.get(), gradient, unit, -along)
            bag_ops.scale(gradient, self.length, self.inverse_norms[i])

    cdef int transpose_bags(self, int bags) except -1 nogil:
        """Group the entries by row, with a counting sort. Each cursor is left at its row's end."""
        cdef BagEntry entry
        cdef int64_t at, count, start = 0
        cdef int32_t row, bag
        self.used_rows.clear()
        for entry in self.entries:
            if not self.cursors[entry.row]:
                self.used_rows.push_back(entry.row)
            self.cursors[entry.row] += 1
        for row in self.used_rows:
            count = self.cursors[row]
            self.cursors[row] = start
            start += count
        self.by_row.resize(start)
        for bag in range(bags):
            for at in range(self.bag_offsets[bag], self.bag_offsets[bag + 1]):
                entry = self.entries[at]
                self.by_row[self.cursors[entry.row]] = BagEntry(bag, entry.weight)
                self.cursors[entry.row] += 1
        return 0

    cdef void update_rows(self) noexcept nogil:
        """AdaGrad with one sum for a row: of its gradients' mean squares."""
        cdef float* gradient = &self.row_gradient[0, 0]
        cdef int64_t i, start = 0, count = self.used_rows.size()
        cdef int32_t row, upcoming
        cdef float total, rate
        for i in range(count):
            row = self.used_rows[i]
            upcoming = self.used_rows[min(i + 1, count - 1)]
            simd.prefetch_row_to_write(&self.rows[upcoming, 0], self.length)
            simd.prefetch(&self.adagrad_sums[upcoming])
            bag_ops.sum_bag(
                gradient, &self.gradients[0, 0], self.gradients.strides[0], self.length,
                self.by_row.data() + start, self.cursors[row] - start, 0,
            )
            start = self.cursors[row]
            self.cursors[row] = 0
            total = self.adagrad_sums[row] + simd.dot(gradient, gradient, self.length) / self.length
            self.adagrad_sums[row] = total
            rate = self.learning_rate / sqrt(total)
            add_multiple(self.ops.get(), &self.rows[row, 0], gradient, rate)
