# Plans a run of tokens before it is trained: which are kept, and the window of each. The training
# loop then has no branch on chance, and knows which rows to prefetch.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport upper_bound
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport below, random_bits


cdef enum:
    LOOKAHEAD = 66  # how far past a window a prefetch may look


cdef struct Ticket:  # of a type in the lottery that keeps or drops its tokens
    uint32_t row  # in the model
    uint32_t keep  # the chance that a token is kept, out of 2^31


cdef struct Window:  # places in the plan
    int left, centre, right
    int size  # of the context


cdef inline void mark(float* marks, float* shares, Window w, int start, int count) noexcept nogil:
    """Mark a window's context among `count` places from `start`. `shares` may be NULL."""
    simd.mark_window(marks, shares, count, w.left - start, w.centre - start, w.right - start)


@cython.final
cdef class Windows(Apart):
    cdef:
        const int32_t[::1] ids
        const int64_t[::1] offsets
        const uint32_t[:, ::1] lottery
        int window
        bint fixed
        # The plan. Centre i in [first, stop) is rows[i]; its window is rows[left[i]:right[i]].
        vector[int32_t] rows, left, right
        vector[int64_t] sentences  # that each is from
        int first, stop, count

    def __init__(self, text):
        self.ids, self.offsets, self.lottery, self.window, self.fixed, run_size = text
        cdef size_t size = run_size + 4 * self.window + LOOKAHEAD
        self.sentences.resize(size)
        self.rows.resize(size)
        self.left.resize(size)
        self.right.resize(size)

    cdef inline int keep(self, int64_t start, int64_t end, int n, uint64_t key) noexcept nogil:
        """Append the kept tokens of [start, end) at `n`, each with its radius in `right`."""
        cdef const Ticket* lottery = <const Ticket*>&self.lottery[0, 0]
        cdef const int32_t* ids = &self.ids[0]
        cdef int32_t* rows = self.rows.data()
        cdef int32_t* radii = self.right.data()
        cdef uint32_t window = self.window, choices = 1 if self.fixed else window
        cdef int64_t position, last = self.ids.shape[0] - 1
        cdef uint64_t bits
        cdef Ticket ticket
        for position in range(start, end):
            simd.prefetch(&lottery[ids[min(position + 32, last)]])
            ticket = lottery[ids[position]]
            bits = random_bits(key, position)
            rows[n] = ticket.row
            radii[n] = window - below(bits, choices)
            n += (bits & 0x7FFFFFFF) < ticket.keep
        return n

    cdef inline bint is_kept(self, int64_t position, uint64_t key) noexcept nogil:
        return (random_bits(key, position) & 0x7FFFFFFF) < self.lottery[self.ids[position], 1]

    cdef int64_t reach(self, int64_t edge, int64_t limit, uint64_t key) noexcept nogil:
        """Move from `edge` toward `limit` until a whole window of kept tokens has been passed."""
        cdef int step = 1 if limit > edge else -1
        cdef int found = 0
        while edge != limit and found < self.window:
            found += self.is_kept(min(edge, edge + step), key)
            edge += step
        return edge

    cdef void plan(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """Plan one run. Windows reach past both ends, as far as their sentences go."""
        # Without this, each run in a long stretch of dropped tokens would search back through it.
        while start < end and not self.is_kept(start, key):
            start += 1
        if start == end:
            self.first = self.stop = self.count = 0
            return
        cdef const int64_t* offsets = &self.offsets[0]
        cdef const int64_t* ends = upper_bound(offsets, offsets + self.offsets.shape[0], start)
        cdef int64_t position = start
        cdef int i, radius, opening = 0
        cdef int n = self.keep(self.reach(start, (ends - 1)[0], key), start, 0, key)
        self.first = n
        while position < end:
            n = self.stop = self.keep(position, min(ends[0], end), n, key)
            if ends[0] > end and n > self.first:
                n = self.keep(end, self.reach(end, ends[0], key), n, key)
            for i in range(opening, n):
                radius = self.right[i]
                self.left[i] = max(i - radius, opening)
                self.right[i] = min(i + radius + 1, n)
                self.sentences[i] = ends - offsets - 1
            position, opening = ends[0], n
            ends += 1
        self.count = n
        for i in range(n, n + LOOKAHEAD):  # an earlier run's words could change how a step rounds
            self.rows[i] = 0

    def planned(self, int64_t start, int64_t end, uint64_t key):
        """Return the row and the sentence of each centre of a run."""
        self.plan(start, end, key)
        return [(self.rows[i], self.sentences[i]) for i in range(self.first, self.stop)]

    cdef void prefetch(self, int64_t start, int count) noexcept nogil:
        """Fetch the tokens of the next run, which lies anywhere in the corpus."""
        simd.prefetch_row(<const float*>&self.ids[start], count)

    cdef inline Window around(self, int centre) noexcept nogil:
        """Return a centre's window. Past the last centre there are empty ones."""
        if centre >= self.stop:
            return Window(self.stop, self.stop - 1, self.stop, 0)
        cdef int left = self.left[centre], right = self.right[centre]
        return Window(left, centre, right, right - left - 1)
