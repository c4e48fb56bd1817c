"""The best k documents of a query, by MaxScore (Turtle and Flood, 1995) with block maxima.

A document's score is the float32 sum of query weight x posting weight over the query's terms, in
their order. If some terms are coordinated, it is multiplied by the fraction of those that the
document has, or by that of one if it has none. No weight is negative.

The threshold is a score that k documents are known to exceed. Documents are taken a window at a
time, and the postings of the essential terms are added up. The non-essential terms are frequent
ones, whose postings are not read: their largest weights in each block of 8 documents bound what
they add, and they are looked up only for the documents whose bound is above the threshold. Which
terms are non-essential changes the time and never the result.

Those sums are taken in another order, and so round differently. The threshold therefore keeps a
margin, and the few documents above it are scored again, in the query's order. The result has the
bits and the order of a full scan.
"""

cimport cython
from libc.float cimport FLT_EPSILON, FLT_MAX
from libc.math cimport ceil, sqrt
from libc.stdint cimport UINT16_MAX, int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset
from libcpp.algorithm cimport partial_sort, pop_heap, push_heap, sort
from libcpp.vector cimport vector

from fastlm._native.simd cimport prefetch
from fastlm._native.simd.bags cimport popcount

import numpy as np

from fastlm._base.errors import InputError


cdef enum:
    FIRST_WINDOW = 512  # documents. Windows double, since the threshold rises fast at first
    WINDOW = 16384
    BLOCK = 8  # documents that share a maximum
    BLOCKS = WINDOW // BLOCK
    GROUP = 64  # blocks that are taken at once, in loops that the compiler vectorises
    WORD_BITS = 32
    # A term is frequent if it is in one of so many documents, and has so many postings.
    FREQUENT_ONE_IN = 64
    MIN_FREQUENT = 64
    LEVELS = 254  # of a block maximum. One more is for rounding up
    # Block bounds are 16-bit sums of this many units, and each term may round up by three.
    UNITS = 59000
    MAX_NON_ESSENTIAL = 2048
    SAMPLED_PER_HIT = 16  # postings, for the first threshold
    POSTINGS_AHEAD = 128  # to prefetch
    GROUPS_AHEAD = 16
    UNROLLED = 4  # postings that share a check for the window's end
    FLOATS_PER_LINE = 16  # of the cache

# Few blocks exceed a term's typical maximum: it is so many standard deviations above their mean,
# but for a term that is everywhere, at most this fraction of its largest weight.
cdef double DEVIATIONS = 2
cdef double MAX_TYPICAL = 0.85


cdef struct BitmapWord:
    uint32_t bits  # which of 32 documents have the term
    uint32_t rank  # how many earlier documents have it


cdef struct Term:  # of a query
    const int32_t* documents
    const float* weights
    int32_t length
    int32_t first  # the window's postings are those from `first` up to `last`
    int32_t last
    float query_weight
    float bound  # the most that it adds to a score
    # The rest is for a frequent term. Any other has no bitmap.
    const BitmapWord* bitmap
    const uint8_t* block_maxima  # in levels of its largest weight
    float typical_bound  # of a block
    uint16_t units  # what a block maximum of 256 would stand for


cdef struct Hit:
    int32_t document
    float score


cdef struct Candidate:
    uint32_t document
    float score  # so far
    uint16_t rest  # a bound of what the other terms add, in units


cdef inline float weight_in(const Term* term, uint32_t document) noexcept nogil:
    """Look up a term's weight in a document, or 0, with no branch that depends on the answer."""
    cdef BitmapWord word
    cdef uint32_t position = 0, half, is_found, bit = document % WORD_BITS, length = term.length
    if term.bitmap:
        word = term.bitmap[document // WORD_BITS]
        is_found = word.bits >> bit & 1
        position = word.rank + popcount(word.bits & ((1u << bit) - 1))
    else:
        while length > 1:
            half = length // 2
            position += half if <uint32_t>term.documents[position + half] <= document else 0
            length -= half
        is_found = <uint32_t>term.documents[position] == document
    return term.weights[position * is_found] * is_found


cdef inline uint16_t block_bound(uint8_t maximum, uint16_t units) noexcept nogil:
    """Return a block maximum in units, rounded up. This form is one SIMD multiplication."""
    return <uint16_t>(<uint32_t><uint16_t>(maximum << 8) * <uint32_t>units >> 16) + 1


cdef inline bint costs_more(const Term& a, const Term& b) noexcept nogil:
    """Put frequent terms first, and order by the postings to read for each unit of the bound."""
    if (a.bitmap == NULL) != (b.bitmap == NULL):
        return b.bitmap == NULL
    return a.length / <double>a.bound > b.length / <double>b.bound


cdef inline bint ranks_before(const Hit& a, const Hit& b) noexcept nogil:
    return a.score > b.score or (a.score == b.score and a.document < b.document)


@cython.final
cdef class WeightedPostings:
    """An index's weighted posting lists, which threads may search together.

    A term's list is checked and summarised when it is first needed, so that a query of a mapped
    index reads its own lists alone.
    """

    cdef:
        const int64_t[::1] offsets
        const int32_t[::1] documents
        const float[::1] weights
        int32_t size
        float[::1] max_weights  # negative until the term is prepared
        int32_t[::1] rows  # of a frequent term in the next three, or -1
        uint32_t[:, ::1] bitmaps  # of BitmapWord
        uint8_t[:, ::1] block_maxima
        float[::1] typical_maxima  # as fractions of the largest
        list idle  # searches whose memory can be used again

    def __init__(self, offsets, documents, weights, int32_t size):
        """The `offsets` must give each term from 1 to `size` postings."""
        self.offsets = offsets
        self.documents = documents
        self.weights = weights
        self.size = size
        self.max_weights = np.full(len(offsets) - 1, -1, np.float32)
        is_frequent = np.diff(offsets) >= max(MIN_FREQUENT, size // FREQUENT_ONE_IN)
        count = np.count_nonzero(is_frequent)
        self.rows = np.where(is_frequent, np.cumsum(is_frequent) - 1, -1).astype(np.int32)
        # Untouched pages cost nothing.
        self.bitmaps = np.zeros((count, 2 * (size // WORD_BITS + 1)), np.uint32)
        self.block_maxima = np.zeros((count, size // BLOCK + GROUP), np.uint8)
        self.typical_maxima = np.zeros(count, np.float32)
        self.idle = []

    def prepare_all(self):
        cdef Py_ssize_t term
        for term in range(self.max_weights.shape[0]):
            self.prepare(term)

    cdef int prepare(self, Py_ssize_t id) except -1:
        """Check a term's postings, and find their largest weights. The GIL is the lock."""
        if self.max_weights[id] >= 0:
            return 0
        cdef Term term = self.term(id, 1)
        cdef bint is_valid = 0 <= term.documents[0] and term.documents[term.length - 1] < self.size
        cdef float largest = 0
        cdef int32_t i
        for i in range(1, term.length):
            is_valid &= term.documents[i - 1] < term.documents[i]
        for i in range(term.length):
            is_valid &= (term.weights[i] >= 0) & (term.weights[i] <= FLT_MAX)
            largest = max(largest, term.weights[i])
        if not is_valid:
            raise InputError("the index's file is damaged (a posting is invalid): copy it again")
        self.max_weights[id] = largest
        if term.bitmap and largest:
            self.summarise(&term, self.rows[id], largest)
        return 0

    cdef void summarise(self, const Term* term, int32_t row, float largest) noexcept:
        """Fill a frequent term's bitmap and block maxima."""
        cdef BitmapWord* bitmap = <BitmapWord*>&self.bitmaps[row, 0]
        cdef uint8_t* maxima = &self.block_maxima[row, 0]
        cdef int64_t i, total = 0, squares = 0, blocks = self.size // BLOCK + 1
        cdef double scale = LEVELS / <double>largest
        cdef uint32_t document
        cdef uint8_t level
        for i in reversed(range(term.length)):  # an empty word's rank is never used
            document = term.documents[i]
            bitmap[document // WORD_BITS].bits |= 1u << document % WORD_BITS
            bitmap[document // WORD_BITS].rank = i
            level = <uint8_t>(term.weights[i] * scale + 1)
            maxima[document // BLOCK] = max(maxima[document // BLOCK], level)
        for i in range(blocks):
            total += maxima[i]
            squares += maxima[i] * maxima[i]
        cdef double mean = <double>total / blocks
        cdef double deviation = sqrt(max(0.0, <double>squares / blocks - mean * mean))
        self.typical_maxima[row] = min(MAX_TYPICAL, (mean + DEVIATIONS * deviation) / LEVELS)

    cdef Term term(self, Py_ssize_t id, float query_weight) noexcept nogil:
        cdef Term term
        cdef int32_t row = self.rows[id]
        memset(&term, 0, sizeof(term))
        term.documents = &self.documents[self.offsets[id]]
        term.weights = &self.weights[self.offsets[id]]
        term.length = self.offsets[id + 1] - self.offsets[id]
        term.query_weight = query_weight
        term.bound = query_weight * self.max_weights[id]
        if row >= 0:
            term.bitmap = <BitmapWord*>&self.bitmaps[row, 0]
            term.block_maxima = &self.block_maxima[row, 0]
            term.typical_bound = term.bound * self.typical_maxima[row]
        return term

    def top(
        self,
        const int64_t[::1] terms,
        const double[::1] query_weights,
        const uint8_t[::1] is_coordinated,
        vector[int64_t] offsets,
        int64_t k,
    ):
        """For each query, list the `k` best documents that score above 0, and their scores.

        The queries are the rows of a CSR matrix, and `is_coordinated` may be None. Of equal
        scores, the first document wins.
        """
        cdef MaxScore search = self.take_search(terms)
        cdef vector[vector[Hit]] found
        cdef Term term
        cdef size_t query
        cdef int64_t i
        found.resize(offsets.size() - 1)
        with nogil:
            for query in range(found.size()):
                search.clear_query()
                for i in range(offsets[query], offsets[query + 1]):
                    term = self.term(terms[i], query_weights[i])
                    search.add_term(term, is_set(is_coordinated, i))
                search.run(self.size, min(k, self.size), found[query])
        self.idle.append(search)
        return [as_lists(found[query]) for query in range(found.size())]

    def scores(
        self,
        const int64_t[::1] terms,
        const double[::1] query_weights,
        const uint8_t[::1] is_coordinated,
        const int64_t[::1] documents,
    ):
        """Return the scores of some documents for one query."""
        cdef MaxScore search = self.take_search(terms)
        cdef vector[Hit] hits
        cdef int64_t i
        search.clear_query()
        for i in range(terms.shape[0]):
            search.add_term(self.term(terms[i], query_weights[i]), is_set(is_coordinated, i))
        for i in range(documents.shape[0]):
            if not 0 <= documents[i] < self.size:
                raise IndexError(f"there is no document {documents[i]}")
            hits.push_back(Hit(documents[i], 0))
        search.score_exactly(hits)
        self.idle.append(search)
        return np.array(as_lists(hits)[1], np.float32)

    cdef MaxScore take_search(self, const int64_t[::1] terms):
        """Prepare some terms, and return a search that no other thread has."""
        cdef Py_ssize_t i
        for i in range(terms.shape[0]):
            self.prepare(terms[i])
        return self.idle.pop() if self.idle else MaxScore()


cdef inline bint is_set(const uint8_t[::1] flags, Py_ssize_t i) noexcept nogil:
    return flags is not None and flags[i]


cdef tuple as_lists(const vector[Hit]& hits):
    cdef size_t i
    documents = [hits[i].document for i in range(hits.size())]
    return documents, [hits[i].score for i in range(hits.size())]


@cython.final
cdef class MaxScore:
    """One thread's search. Between windows, `sums` and `is_listed` are all zeros."""

    cdef:
        vector[Term] terms  # in the query's order
        vector[Term] coordinated
        vector[Term] by_cost  # the non-essential terms come first
        size_t non_essential
        size_t frequent  # how many terms may become non-essential
        double typical_bound  # of a block, by the non-essential terms
        float unit  # the score that a unit of a bound stands for
        size_t k
        double threshold
        double margin  # a factor just below 1
        vector[float] best  # a heap of the k best scores so far, negated
        vector[Hit] finalists  # all that were above the threshold when they were scored
        # The window, of the documents from `start` up to `stop`:
        int32_t start
        int32_t stop
        int candidate_count
        Candidate candidates[WINDOW]
        float sums[WINDOW]
        uint8_t is_listed[WINDOW]
        uint16_t bounds[BLOCKS]  # in units

    cdef void clear_query(self) noexcept nogil:
        self.terms.clear()
        self.coordinated.clear()

    cdef int add_term(self, Term term, bint is_coordinated) except -1 nogil:
        self.terms.push_back(term)
        if is_coordinated:
            self.coordinated.push_back(term)
        return 0

    cdef int run(self, int32_t size, size_t k, vector[Hit]& hits) except -1 nogil:
        cdef int64_t width = FIRST_WINDOW
        self.begin(k)
        while True:
            self.partition()
            self.start = self.stop if self.non_essential else self.next_document(size)
            if self.start == size:
                break
            self.start -= self.start % BLOCK
            self.stop = min(self.start + width, size)
            self.candidate_count = 0
            self.bound_blocks()
            self.add_essential()
            self.collect_sums()
            self.add_non_essential()
            self.keep_finalists()
            width = min(2 * width, WINDOW)
        self.rescore(hits)
        return 0

    cdef int begin(self, size_t k) except -1 nogil:
        cdef size_t i
        cdef int line
        self.k = k
        self.stop = self.non_essential = 0
        self.threshold = self.typical_bound = 0
        # Each addition is off by half an epsilon at most, in two documents and in two orders.
        self.margin = max(0.0, 1 - 4.0 * FLT_EPSILON * (self.terms.size() + 2))
        self.finalists.clear()
        self.by_cost.clear()
        for i in range(self.terms.size()):
            if self.terms[i].bound > 0:
                self.by_cost.push_back(self.terms[i])
                for line in range(POSTINGS_AHEAD // FLOATS_PER_LINE):
                    prefetch(self.terms[i].documents + line * FLOATS_PER_LINE)
                    prefetch(self.terms[i].weights + line * FLOATS_PER_LINE)
        sort(self.by_cost.begin(), self.by_cost.end(), costs_more)
        self.choose_unit()
        self.estimate_threshold()
        return 0

    cdef void choose_unit(self) noexcept nogil:
        cdef double units, total = 0
        cdef size_t i
        self.frequent = 0
        for i in range(min(self.by_cost.size(), <size_t>MAX_NON_ESSENTIAL)):
            if self.by_cost[i].bitmap:
                self.frequent += 1
                total += self.by_cost[i].bound
        self.unit = total / UNITS
        for i in range(self.frequent):
            units = self.by_cost[i].bound / total * UNITS
            self.by_cost[i].units = <uint16_t>ceil(units * 256 / LEVELS)

    cdef int estimate_threshold(self) except -1 nogil:
        """Start from the k-th best of some postings of the term that can add the most."""
        cdef const Term* strongest = NULL
        cdef float least_coordination = 1.0 / max(self.coordinated.size(), <size_t>1)
        cdef size_t i
        for i in range(self.by_cost.size()):
            if <size_t>self.by_cost[i].length >= self.k:
                if not strongest or self.by_cost[i].bound > strongest.bound:
                    strongest = &self.by_cost[i]
        self.best.clear()
        if strongest:
            for i in range(min(<size_t>strongest.length, SAMPLED_PER_HIT * self.k)):
                self.offer(strongest.query_weight * strongest.weights[i] * least_coordination)
            self.best.clear()  # or those documents would count twice
        return 0

    cdef inline bint offer(self, float score) except -1 nogil:
        """Let a document's score raise the threshold, and say whether it was above it."""
        if score <= self.threshold:
            return False
        self.best.push_back(-score)  # Cython's priority_queue would abort if memory ran out
        push_heap(self.best.begin(), self.best.end())
        if self.best.size() > self.k:
            pop_heap(self.best.begin(), self.best.end())
            self.best.pop_back()
        if self.best.size() == self.k:
            self.threshold = max(self.threshold, -self.best[0] * self.margin)
        return True

    cdef void partition(self) noexcept nogil:
        """Make terms non-essential while few blocks would have a bound above the threshold."""
        cdef double bound
        while self.non_essential < self.frequent:
            bound = self.typical_bound + self.by_cost[self.non_essential].typical_bound
            if bound >= self.threshold:
                break
            self.typical_bound = bound
            self.non_essential += 1

    cdef int32_t next_document(self, int32_t size) noexcept nogil:
        """Return the first unread document of any term, or else `size`."""
        cdef int32_t first = size
        cdef size_t i
        for i in range(self.by_cost.size()):
            if self.by_cost[i].last < self.by_cost[i].length:
                first = min(first, self.by_cost[i].documents[self.by_cost[i].last])
        return first

    cdef inline void list_candidate(self, int64_t slot) noexcept nogil:
        if not self.is_listed[slot]:
            self.is_listed[slot] = True
            self.candidates[self.candidate_count].document = self.start + slot
            self.candidate_count += 1

    cdef void bound_blocks(self) noexcept nogil:
        """Sum the non-essential terms' block maxima. Where these alone may win, list the block."""
        cdef int64_t group, groups = (self.stop - self.start - 1) // (BLOCK * GROUP) + 1
        memset(self.bounds, 0, groups * GROUP * sizeof(uint16_t))
        for group in range(groups if self.non_essential else 0):
            self.bound_group(group * GROUP)

    cdef inline void bound_group(self, int64_t first) noexcept nogil:
        cdef uint16_t bounds[GROUP]
        cdef uint16_t units, is_live = 0
        cdef uint16_t needed = <uint16_t>min(<double>UINT16_MAX, self.threshold / self.unit)
        cdef const uint8_t* maxima
        cdef int64_t block, slot
        cdef size_t t
        for block in range(GROUP):
            bounds[block] = 0
        for t in range(self.non_essential):
            maxima = self.by_cost[t].block_maxima + self.start // BLOCK + first
            units = self.by_cost[t].units
            prefetch(maxima + GROUPS_AHEAD * GROUP)
            for block in range(GROUP):
                bounds[block] += block_bound(maxima[block], units)
        for block in range(GROUP):
            self.bounds[first + block] = bounds[block]
            is_live |= bounds[block] > needed
        for block in range(first, first + GROUP if is_live else first):
            if self.bounds[block] > needed:
                for slot in range(block * BLOCK, min((block + 1) * BLOCK, self.stop - self.start)):
                    self.list_candidate(slot)

    cdef void add_essential(self) noexcept nogil:
        """Sum the window's essential postings, and list the documents that may win."""
        cdef float threshold = self.threshold, unit = self.unit  # copies stay in registers
        cdef int32_t start = self.start, stop = self.stop
        cdef Term term
        cdef int64_t i, j
        cdef size_t t
        for t in range(self.non_essential, self.by_cost.size()):
            term = self.by_cost[t]
            i = term.last
            while i + UNROLLED <= term.length and term.documents[i + UNROLLED - 1] < stop:
                prefetch(term.documents + i + POSTINGS_AHEAD)
                prefetch(term.weights + i + POSTINGS_AHEAD)
                for j in range(UNROLLED):
                    self.add_posting(&term, i + j, start, unit, threshold)
                i += UNROLLED
            while i < term.length and term.documents[i] < stop:
                self.add_posting(&term, i, start, unit, threshold)
                i += 1
            self.by_cost[t].first = term.last
            self.by_cost[t].last = i

    cdef inline void add_posting(
        self, const Term* term, int64_t i, int32_t start, float unit, float threshold
    ) noexcept nogil:
        cdef uint32_t slot = term.documents[i] - start
        self.sums[slot] += term.query_weight * term.weights[i]
        if self.sums[slot] + unit * self.bounds[slot // BLOCK] > threshold:
            self.list_candidate(slot)

    cdef void collect_sums(self) noexcept nogil:
        """Give the candidates their sums and bounds, and clear the window."""
        cdef int64_t i, slot, postings = 0
        cdef size_t t
        for i in range(self.candidate_count):
            slot = self.candidates[i].document - self.start
            self.candidates[i].score = self.sums[slot]
            self.candidates[i].rest = self.bounds[slot // BLOCK]
            self.is_listed[slot] = False
        for t in range(self.non_essential, self.by_cost.size()):
            postings += self.by_cost[t].last - self.by_cost[t].first
        if postings * FLOATS_PER_LINE > self.stop - self.start:
            memset(self.sums, 0, (self.stop - self.start) * sizeof(float))
            return
        for t in range(self.non_essential, self.by_cost.size()):
            for i in range(self.by_cost[t].first, self.by_cost[t].last):
                self.sums[self.by_cost[t].documents[i] - self.start] = 0

    cdef void add_non_essential(self) noexcept nogil:
        """Look up each other term for the candidates, and drop those that can no longer win."""
        cdef float threshold = self.threshold, unit = self.unit
        cdef size_t t = self.non_essential
        cdef Candidate candidate
        cdef Term term
        cdef uint8_t maximum
        cdef int i, kept
        while t and self.candidate_count:
            t -= 1
            term = self.by_cost[t]
            kept = 0
            for i in range(self.candidate_count):
                prefetch(term.weights + term.bitmap[self.candidates[i].document // WORD_BITS].rank)
            for i in range(self.candidate_count):
                candidate = self.candidates[i]
                candidate.score += term.query_weight * weight_in(&term, candidate.document)
                maximum = term.block_maxima[candidate.document // BLOCK]
                candidate.rest -= block_bound(maximum, term.units)
                self.candidates[kept] = candidate
                kept += candidate.score + unit * candidate.rest > threshold
            self.candidate_count = kept

    cdef inline float coordination(self, uint32_t document) noexcept nogil:
        cdef size_t t, matched = 0
        if self.coordinated.empty():
            return 1
        for t in range(self.coordinated.size()):
            matched += weight_in(&self.coordinated[t], document) > 0
        return <double>max(matched, <size_t>1) / self.coordinated.size()

    cdef int keep_finalists(self) except -1 nogil:
        cdef Hit hit
        cdef int i
        for i in range(self.candidate_count):
            hit.document = self.candidates[i].document
            hit.score = self.candidates[i].score * self.coordination(hit.document)
            if self.offer(hit.score):
                self.finalists.push_back(hit)
        return 0

    cdef int rescore(self, vector[Hit]& hits) except -1 nogil:
        """Keep the best k finalists by their exact scores."""
        cdef size_t i
        for i in range(self.finalists.size()):
            if self.finalists[i].score > self.threshold:
                hits.push_back(Hit(self.finalists[i].document, 0))
        self.score_exactly(hits)
        cdef size_t count = min(self.k, hits.size())
        partial_sort(hits.begin(), hits.begin() + count, hits.end(), ranks_before)
        hits.resize(count)
        hits.shrink_to_fit()
        return 0

    cdef int score_exactly(self, vector[Hit]& hits) except -1 nogil:
        """Score documents as a full scan does. Their scores must start at 0."""
        cdef vector[float] products
        cdef size_t i, t
        products.resize(hits.size())
        for t in range(self.terms.size()):
            for i in range(hits.size()):
                products[i] = weight_in(&self.terms[t], hits[i].document)
                products[i] *= self.terms[t].query_weight
            for i in range(hits.size()):  # a second loop, so that no compiler uses an FMA
                hits[i].score += products[i]
        for i in range(hits.size()):
            hits[i].score *= self.coordination(hits[i].document)
        return 0
