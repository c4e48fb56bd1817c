# GloVe (Pennington, Socher and Manning, 2014), trained by AdaGrad. A cell X of the co-occurrence
# matrix, for the word w and the context word u with the biases b and c, has the loss
#
#     f(X) (w . u + b + c - ln X)^2 / 2,    where f(X) = min(1, (X / x_max)^alpha)
#
# Threads race on the rows as in Hogwild, but each works in another tile of the matrix.

cdef enum:
    GLOVE_BATCH = 256  # cells whose logarithms are taken at once
    CELLS_AHEAD = 4  # how early rows are prefetched


@cython.final
cdef class GloveWorker:
    cdef:
        float[:, ::1] inputs, outputs
        const float[:, ::1] rates
        const uint8_t[::1] frozen
        int length  # of the weights in a row, padded to whole SIMD vectors
        int sums_offset  # where a row's AdaGrad sums begin
        float log_x_max, alpha
        float logs[GLOVE_BATCH]
        float weights[GLOVE_BATCH]
        double loss, untrained_loss

    def __init__(self, task):
        self.inputs = task.inputs
        self.outputs = task.outputs
        self.rates = task.rates
        self.frozen = task.frozen_inputs
        self.sums_offset = task.inputs.shape[1] // 2
        self.length = (task.vector_size + 2 + simd.LANES - 1) // simd.LANES * simd.LANES
        self.log_x_max = log(task.x_max)
        self.alpha = task.alpha

    def train(self, const uint8_t[:, ::1] records):
        """Train on cells. Return their summed loss, and what it is for weights of zero."""
        cdef const Cell* cells = <const Cell*>&records[0, 0]
        cdef int64_t left = records.shape[0]
        cdef uint64_t mode
        self.loss = self.untrained_loss = 0
        with nogil:
            mode = simd.flush_to_zero()
            while left > 0:
                self.train_batch(cells, left)
                cells += GLOVE_BATCH
                left -= GLOVE_BATCH
            simd.set_float_mode(mode)
        return self.loss, self.untrained_loss

    cdef void train_batch(self, const Cell* cells, int64_t left) noexcept nogil:
        cdef int i, count = min(left, <int64_t>GLOVE_BATCH)
        cdef const Cell* later
        cdef float* w
        cdef float* u
        cdef float difference, gradient, loss = 0, untrained_loss = 0
        for i in range(count):
            simd.split_count(cells[i].count, &self.logs[i], &self.weights[i])
        simd.logs_and_weights(self.logs, self.weights, count, self.log_x_max, self.alpha)
        for i in range(count):
            later = &cells[min(i + CELLS_AHEAD, left - 1)]
            w, u = &self.inputs[cells[i].row, 0], &self.outputs[cells[i].column, 0]
            simd.prefetch_row_to_write(&self.inputs[later.row, 0], 2 * self.sums_offset)
            difference = simd.dot(w, u, self.length) - self.logs[i]  # the biases are in the rows
            simd.prefetch_row_to_write(&self.outputs[later.column, 0], 2 * self.sums_offset)
            gradient = self.weights[i] * difference
            loss += gradient * difference
            untrained_loss += self.weights[i] * self.logs[i] * self.logs[i]
            simd.adagrad_pair(
                w, u, &self.rates[self.frozen[cells[i].row] != 0, 0], &self.rates[2, 0], gradient,
                self.length, self.sums_offset,
            )
        self.loss += loss / 2
        self.untrained_loss += untrained_loss / 2
