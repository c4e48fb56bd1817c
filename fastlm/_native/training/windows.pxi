# Subsampling, which drops tokens of frequent words at random (Mikolov et al., 2013), and context
# windows of random width. A weighted window is their expectation: it always has the full width, and
# a word's weight falls with its distance. That gives the same mean gradient with less noise.
#
# A segment is a stretch of consecutive tokens, usually 1,024. All its random choices are made
# before it is trained, so the training loop has no unpredictable branch, and knows which rows to
# prefetch. They depend only on a token's position, so adjacent segments agree on their overlap.

cdef enum:
    LOOKAHEAD = 66  # how far past the tokens a prefetch looks: 2 * PATHS_AHEAD, and a CBOW pair
    MAX_RADIUS = 1 << 30  # of those that are drawn, before they are cut at the reach
    TOKENS_AHEAD = 32  # how early a token's entry in the subsampling table is prefetched


cdef struct SubsamplingEntry:  # of a type in the corpus
    uint32_t row  # in the model
    uint32_t keep_probability


cdef struct Window:  # indices into the kept tokens
    int left, centre, right
    int size  # the number of context words
    float slope  # by which their weights fall from 1, with each token of distance


cdef inline float context_weight(Window w) noexcept nogil:
    """Return the summed weights of a window's context words."""
    cdef int before = w.centre - w.left, after = w.size - before
    return w.size - w.slope * (before * (before - 1) + after * (after - 1)) * <float>0.5


cdef inline bint bernoulli(uint64_t bits, uint32_t probability) noexcept nogil:
    """Use the low bits of a random number. `probability` is out of 2^31."""
    return (bits & 0x7FFFFFFF) < probability


cdef inline void mask_context(
    float* mask, float* mean_weights, Window w, int start, int count, int extra_inputs
) noexcept nogil:
    """Mask a window's context among `count` tokens from `start`. `mean_weights` may be NULL."""
    simd.window_mask(
        mask, mean_weights, count, w.left - start, w.centre - start, w.right - start, w.slope,
        context_weight(w) + extra_inputs,
    )


@cython.final
cdef class Windows(CacheLinePadded):
    """The kept tokens of one segment.

    Those in [first, stop) are its centre words. The others, up to `count`, are only context.
    Token i is the word rows[i], and its window is rows[left[i]:right[i]].
    """

    cdef:
        const int32_t[::1] ids
        const int64_t[::1] offsets
        const uint32_t[:, ::1] subsampling_table
        int window  # the widest that is trained, on each side
        uint32_t max_radius, radius_choices  # of the draws, which may be wider
        float slope
        vector[int32_t] rows, left, right
        vector[int64_t] sentences  # that each token is from
        int first, stop, count

    def __init__(self, text):
        self.ids = text.ids
        self.offsets = text.offsets
        self.subsampling_table = text.subsampling_table
        self.window = min(text.window, text.reach)
        self.max_radius = min(text.window, MAX_RADIUS)
        self.radius_choices = 1 if text.fixed_window or text.weighted else self.max_radius
        self.slope = 1 / text.window if text.weighted and not text.fixed_window else 0
        cdef size_t size = text.segment_size + 4 * self.window + LOOKAHEAD
        self.sentences.resize(size)
        self.rows.resize(size)
        self.left.resize(size)
        self.right.resize(size)

    cdef inline int subsample(self, int64_t start, int64_t end, int n, uint64_t key) noexcept nogil:
        """Append the kept tokens of [start, end) at `n`, with radii in `right`. Return the end."""
        cdef const SubsamplingEntry* table = <const SubsamplingEntry*>&self.subsampling_table[0, 0]
        cdef const int32_t* ids = &self.ids[0]
        cdef int32_t* rows = self.rows.data()
        cdef int32_t* radii = self.right.data()
        cdef uint32_t max_radius = self.max_radius, choices = self.radius_choices
        cdef int64_t position, last = self.ids.shape[0] - 1
        cdef uint64_t bits
        cdef SubsamplingEntry entry
        for position in range(start, end):
            simd.prefetch(&table[ids[min(position + TOKENS_AHEAD, last)]])
            entry = table[ids[position]]
            bits = random_bits(key, position)
            rows[n] = entry.row
            radii[n] = max_radius - below(bits, choices)
            n += bernoulli(bits, entry.keep_probability)  # a dropped token is overwritten
        return n

    cdef inline bint is_kept(self, int64_t position, uint64_t key) noexcept nogil:
        return bernoulli(random_bits(key, position), self.subsampling_table[self.ids[position], 1])

    cdef int64_t extend(self, int64_t edge, int64_t limit, uint64_t key) noexcept nogil:
        """Move from `edge` toward `limit` until a whole window of kept tokens has been passed."""
        cdef int step = 1 if limit > edge else -1
        cdef int found = 0
        while edge != limit and found < self.window:
            found += self.is_kept(min(edge, edge + step), key)
            edge += step
        return edge

    cdef void plan(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """Plan the segment [start, end). Windows extend past both ends, within their sentences."""
        # Without this, each segment in a long stretch of dropped tokens would search back over it.
        while start < end and not self.is_kept(start, key):
            start += 1
        if start == end:
            self.first = self.stop = self.count = 0
            return
        cdef const int64_t* offsets = &self.offsets[0]
        cdef const int64_t* ends = upper_bound(offsets, offsets + self.offsets.shape[0], start)
        cdef int64_t position = start
        cdef int i, radius, sentence_start = 0
        cdef int n = self.subsample(self.extend(start, (ends - 1)[0], key), start, 0, key)
        self.first = n
        while position < end:  # a sentence at a time, which ends at ends[0]
            n = self.stop = self.subsample(position, min(ends[0], end), n, key)
            if ends[0] > end and n > self.first:
                n = self.subsample(end, self.extend(end, ends[0], key), n, key)
            for i in range(sentence_start, n):
                radius = min(self.right[i], self.window)
                self.left[i] = max(i - radius, sentence_start)
                self.right[i] = min(i + radius + 1, n)
                self.sentences[i] = ends - offsets - 1
            position = ends[0]
            sentence_start = n
            ends += 1
        self.count = n
        # The last step may take these as spare centres. Words left by an earlier segment would then
        # decide whether that step is fused, which rounds differently.
        for i in range(n, n + LOOKAHEAD):
            self.rows[i] = 0

    cdef void prefetch(self, int64_t start, int count) noexcept nogil:
        """Prefetch the tokens of the next segment, which may lie anywhere in the corpus."""
        simd.prefetch_row(<const float*>&self.ids[start], count)

    cdef inline Window around(self, int centre) noexcept nogil:
        """Return a centre's window. Past the last centre there are empty ones."""
        if centre >= self.stop:
            return Window(self.stop, self.stop - 1, self.stop, 0, 0)
        cdef int left = self.left[centre], right = self.right[centre]
        return Window(left, centre, right, right - left - 1, self.slope)
