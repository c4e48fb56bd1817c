# The top of the tree, in skip-gram. A word predicts several centres, and their paths all start
# with the same few nodes. So it meets each of those just once, for all centres together.

cimport cython
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from fastlm._native cimport simd


cdef enum:
    CROWN = 8  # nodes


cdef struct Turns:  # each way, a byte for each node; so one sum counts at all nodes
    uint64_t first, second


@cython.final
cdef class Crown(Apart):
    cdef:
        const uint8_t[:, ::1] turns
        Windows windows
        Step step
        int block, done
        vector[Turns] changes  # from each planned word's turns to those of the next
        Turns counts
        uint64_t labels[2][MOST_INPUTS + 1]  # the counts of a block, each way

    def __init__(self, task, Objective objective, Windows windows):
        self.turns, self.block = task.objective.crown
        self.block, self.windows = min(self.block, MOST_INPUTS), windows
        self.changes.resize(windows.rows.size() + 1)
        self.step = Step(CROWN)
        self.step.ops, self.step.frozen, self.step.n = objective.ops, task.frozen_outputs, CROWN
        self.step.is_distinct = True
        for node in range(CROWN):
            self.step.outputs[node] = objective.outputs.row(node)

    cdef void tally(self) noexcept nogil:
        """Count the turns that the centres of a planned run ask of the words in their windows."""
        cdef const Turns* turns = <const Turns*>&self.turns[0, 0]
        cdef Turns own
        cdef Window w
        cdef int centre
        self.done, self.counts = 0, Turns(0, 0)
        self.changes.assign(self.windows.count + 1, self.counts)
        for centre in range(self.windows.first, self.windows.stop):
            simd.prefetch(&turns[self.windows.rows[centre + LOOKAHEAD - 1]])
            w, own = self.windows.around(centre), turns[self.windows.rows[centre]]
            self.add(w.left, centre, own)
            self.add(centre + 1, w.right, own)

    cdef inline void add(self, int start, int end, Turns turns) noexcept nogil:
        cdef Turns* changes = self.changes.data()
        changes[start].first += turns.first
        changes[start].second += turns.second
        changes[end].first -= turns.first
        changes[end].second -= turns.second

    cdef float judge(self, Row* inputs, int m, float rate) noexcept nogil:
        """Score the next m words, leave their steps in `step`, and return the loss."""
        cdef int i
        cdef Turns counts = self.counts
        for i in range(m):
            counts.first += self.changes[self.done + i].first
            counts.second += self.changes[self.done + i].second
            self.labels[0][i], self.labels[1][i] = counts.first, counts.second
        self.labels[0][m] = self.labels[1][m] = 0  # a vector may reach past the end
        self.done, self.counts = self.done + m, counts
        self.step.score(inputs, m)
        return simd.two_way_steps(
            self.step.scores, <int8_t*>self.labels[0], <int8_t*>self.labels[1], m * CROWN, rate
        )
