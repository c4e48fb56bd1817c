"""First-order and second-order random walks (Grover and Leskovec, 2016).

A second-order step is drawn by rejection sampling, with the return edge's excess weight folded in
as an outlier (Yang et al., 2019, KnightKing). So it needs no table for each pair of edges.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from fastlm._native.simd.draws cimport below, random_bits

import numpy as np


cdef enum:
    INTERLEAVED = 32  # walks that take a step each in turn, so that their cache misses overlap
    MIN_TRIALS = 32  # of rejection sampling, before a step is drawn by a scan of the edges
    DOUBLE_BITS = 53  # of precision


cdef struct Stream:  # the random numbers of one walk
    uint64_t key, used


cdef inline uint64_t next_bits(Stream* stream) noexcept nogil:
    stream.used += 1
    return random_bits(stream.key, stream.used)


cdef inline double next_uniform(Stream* stream) noexcept nogil:
    return <int64_t>(next_bits(stream) >> (64 - DOUBLE_BITS)) * (1.0 / (1LL << DOUBLE_BITS))


ctypedef fused Sorted:
    int32_t
    double


cdef inline int64_t find_last_up_to(
    const Sorted* values, int64_t first, int64_t stop, Sorted value
) noexcept nogil:
    """Binary search without branches. It returns `first` if all the values are greater."""
    cdef int64_t half, size = stop - first
    while size > 1:
        half = size // 2
        first += half if values[first + half] <= value else 0
        size -= half
    return first


@cython.final
cdef class Walker:
    """Walks on a graph in compressed sparse rows. Threads may share one."""

    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] neighbours  # ascending for each node
        bint is_weighted, is_first_order
        double[::1] weight_before  # each edge: the summed weight of its node's earlier edges
        double[::1] total_weight  # of each node's edges
        # What an edge's weight is multiplied by, if it leads back, to a neighbour of the previous
        # node, or further out. They are scaled so that the greater of the last two is 1.
        double return_bias, near_bias, far_bias
        int32_t padding

    def __init__(self, offsets, neighbours, const double[::1] weights, double p, double q):
        """`weights` are positive, or None if all are equal."""
        self.offsets = offsets
        self.neighbours = neighbours
        self.padding = len(offsets) - 1
        self.is_first_order = p == 1 and q == 1
        self.near_bias = min(1, q)
        self.far_bias = self.near_bias / q
        self.return_bias = self.near_bias / p
        self.is_weighted = weights is not None
        if self.is_weighted:
            self.accumulate(weights)

    cdef int accumulate(self, const double[::1] weights) except -1:
        cdef int64_t node, edge
        self.weight_before = np.empty(weights.shape[0])
        self.total_weight = np.zeros(self.padding)
        for node in range(self.padding):
            for edge in range(self.offsets[node], self.offsets[node + 1]):
                self.weight_before[edge] = self.total_weight[node]
                self.total_weight[node] += weights[edge]
        return 0

    cdef inline int64_t degree(self, int32_t node) noexcept nogil:
        return self.offsets[node + 1] - self.offsets[node]

    cdef inline double weight(self, int32_t node, int64_t edge) noexcept nogil:
        if not self.is_weighted:
            return 1
        if edge + 1 == self.offsets[node + 1]:
            return self.total_weight[node] - self.weight_before[edge]
        return self.weight_before[edge + 1] - self.weight_before[edge]

    cdef inline int64_t find_edge(self, int32_t node, int32_t target) noexcept nogil:
        """Return the edge's index, or -1. The node must have an edge."""
        cdef int64_t edge = find_last_up_to(
            &self.neighbours[0], self.offsets[node], self.offsets[node + 1], target
        )
        return edge if self.neighbours[edge] == target else -1

    cdef inline double bias(self, int32_t previous, int32_t target) noexcept nogil:
        if target == previous:
            return self.return_bias
        return self.near_bias if self.find_edge(previous, target) >= 0 else self.far_bias

    cdef inline int32_t first_order_step(self, int32_t node, Stream* stream) noexcept nogil:
        cdef int64_t first = self.offsets[node], stop = self.offsets[node + 1]
        if not self.is_weighted:
            return self.neighbours[first + below(next_bits(stream), stop - first)]
        cdef double point = next_uniform(stream) * self.total_weight[node]
        return self.neighbours[find_last_up_to(&self.weight_before[0], first, stop, point)]

    cdef int32_t second_order_step(
        self, int32_t previous, int32_t node, Stream* stream
    ) noexcept nogil:
        cdef double total = self.total_weight[node] if self.is_weighted else self.degree(node)
        cdef int64_t back = self.find_edge(node, previous) if self.return_bias > 1 else -1
        cdef double excess = self.weight(node, back) * (self.return_bias - 1) if back >= 0 else 0
        cdef double height, lower_bias = min(self.near_bias, self.far_bias)
        cdef int32_t target
        cdef int64_t _trial
        for _trial in range(MIN_TRIALS + self.degree(node)):
            height = next_uniform(stream) * (1 + excess / total)
            if height >= 1:
                return previous
            target = self.first_order_step(node, stream)
            if height < lower_bias and target != previous:  # accepted whichever bias it has
                return target
            if height < self.bias(previous, target):
                return target
        return self.step_by_scan(previous, node, stream)

    cdef int32_t step_by_scan(self, int32_t previous, int32_t node, Stream* stream) noexcept nogil:
        """Draw from the same distribution, where an extreme p or q rejects nearly every trial."""
        cdef int32_t chosen = previous
        cdef double weight, total = 0
        cdef int64_t edge
        for edge in range(self.offsets[node], self.offsets[node + 1]):
            weight = self.weight(node, edge) * self.bias(previous, self.neighbours[edge])
            total += weight
            if next_uniform(stream) * total <= weight:  # weighted reservoir sampling
                chosen = self.neighbours[edge]
        return chosen

    cdef inline int32_t step(self, const int32_t* walk, int size, Stream* stream) noexcept nogil:
        cdef int32_t node = walk[size - 1]
        if node == self.padding or self.degree(node) == 0:
            return self.padding
        if self.is_first_order or size == 1:
            return self.first_order_step(node, stream)
        return self.second_order_step(walk[size - 2], node, stream)

    def walk(self, const int32_t[::1] starts, int64_t first, uint64_t key, int32_t[:, ::1] out):
        """Fill each row of `out` with a walk, and return how many nodes they have in all.

        Row i gets the walk numbered `first + i`, which depends on that number and `key` alone. The
        walks take their `starts` in rotation. After a dead end comes the number of nodes.
        """
        cdef Stream[INTERLEAVED] streams
        cdef int64_t i, count, row = 0, visits = 0
        cdef int size
        with nogil:
            while row < out.shape[0]:
                count = min(<int64_t>INTERLEAVED, out.shape[0] - row)
                for i in range(count):
                    streams[i] = Stream(random_bits(key, first + row + i), 0)
                    out[row + i, 0] = starts[(first + row + i) % starts.shape[0]]
                visits += count
                for size in range(1, out.shape[1]):
                    for i in range(count):
                        out[row + i, size] = self.step(&out[row + i, 0], size, &streams[i])
                        visits += out[row + i, size] != self.padding
                row += count
        return visits
