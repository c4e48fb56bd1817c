# GloVe's training loop. Threads race on the rows, but each works in another tile of the matrix.

cimport cython
from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t, uint64_t

from fastlm._native cimport simd
from fastlm._native.counts.cell cimport Cell


cdef enum:
    BATCH = 256  # cells whose logarithms are taken at once
    CELLS_AHEAD = 4


@cython.final
cdef class GloveWorker:
    cdef:
        float[:, ::1] inputs, outputs
        const float[:, ::1] rates
        const uint8_t[::1] frozen
        int length, sums
        float log_x_max, alpha
        float logs[BATCH]
        float weights[BATCH]
        double cost, untrained_cost

    def __init__(self, task):
        self.inputs, self.outputs, self.rates = task.inputs, task.outputs, task.rates
        self.frozen, self.sums = task.frozen_inputs, task.inputs.shape[1] // 2
        self.length = (task.vector_size + 2 + simd.LANES - 1) // simd.LANES * simd.LANES
        self.log_x_max, self.alpha = log(task.x_max), task.alpha

    def train(self, const uint8_t[:, ::1] records):
        """Train on cells. Return their summed cost, and what it is for weights of zero."""
        cdef const Cell* cells = <const Cell*>&records[0, 0]
        cdef int64_t left = records.shape[0]
        cdef uint64_t mode
        self.cost = self.untrained_cost = 0
        with nogil:
            mode = simd.flush_to_zero()
            while left > 0:
                self.train_batch(cells, left)
                cells += BATCH
                left -= BATCH
            simd.set_float_mode(mode)
        return self.cost, self.untrained_cost

    cdef void train_batch(self, const Cell* cells, int64_t left) noexcept nogil:
        cdef int i, count = min(left, <int64_t>BATCH)
        cdef const Cell* later
        cdef float* w
        cdef float* u
        cdef float difference, error, cost = 0, untrained_cost = 0
        for i in range(count):
            simd.split_count(cells[i].count, &self.logs[i], &self.weights[i])
        simd.logs_and_weights(self.logs, self.weights, count, self.log_x_max, self.alpha)
        for i in range(count):
            later = &cells[min(i + CELLS_AHEAD, left - 1)]
            w, u = &self.inputs[cells[i].row, 0], &self.outputs[cells[i].column, 0]
            simd.claim_row(&self.inputs[later.row, 0], 2 * self.sums)
            difference = simd.dot(w, u, self.length) - self.logs[i]  # the biases are in the rows
            simd.claim_row(&self.outputs[later.column, 0], 2 * self.sums)
            error = self.weights[i] * difference
            cost += error * difference
            untrained_cost += self.weights[i] * self.logs[i] * self.logs[i]
            simd.adagrad_pair(
                w, u, &self.rates[self.frozen[cells[i].row] != 0, 0], &self.rates[2, 0], error,
                self.length, self.sums,
            )
        self.cost += cost / 2
        self.untrained_cost += untrained_cost / 2
