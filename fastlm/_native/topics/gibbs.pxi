# LDA's collapsed Gibbs sampler. The rota lends each thread its rows, so no count is ever lost.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libcpp.memory cimport unique_ptr

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport below, random_bits

from fastlm._base.memory import aligned_zeros


cdef extern from "topics/rota.h" namespace "topics" nogil:
    ctypedef struct Turn:
        int shard, block
        int64_t sweep
        bint held

    cppclass Rota:
        Rota(int shards, int topics) except +
        void allow(int64_t sweeps)
        void trade(Turn& turn, int64_t* totals, bint wanted)

cdef extern from "topics/mixtures.h" namespace "topics" nogil:
    ctypedef struct TopicWeights "topics::Weights":
        const float* alphas
        const float* scales
        float beta
        int length

    void sum_weights(
        TopicWeights w, const int32_t* document, const int32_t* word, float* sums,
        const int32_t* later_document, const int32_t* later_word,
    )
    void find_topics(const float* sums, int length, int count, float* shares, int* found)


cdef enum:
    TOKENS_AT_ONCE = 32

TOPIC_LANES = simd.LANES  # a draw runs through the topics lane by lane


@cython.final
cdef class GibbsChain:
    """What the workers have in common. Sweep 0 gives each token a topic at random."""

    cdef:
        unique_ptr[Rota] rota
        object task
        const float[::1] alphas
        float beta

    def __init__(self, task):
        self.task = task
        self.rota.reset(new Rota(len(task.tiles.offsets), task.topic_count))

    def allow(self, int64_t sweeps, alphas, float beta):
        """Let the workers go on until so many sweeps are done, with these priors."""
        self.alphas, self.beta = alphas, beta
        self.rota.get().allow(sweeps)


@cython.final
cdef class GibbsWorker:
    cdef:
        GibbsChain chain
        const int32_t[::1] documents, words
        const int64_t[:, ::1] offsets
        uint16_t[::1] topics
        int32_t[:, ::1] document_counts, word_counts
        int64_t[::1] totals
        float[::1] scales, sums
        int topic_count, batch
        uint64_t key
        Turn turn

    def __init__(self, GibbsChain chain):
        task = chain.task
        self.chain, self.topics, self.key = chain, task.topics, task.key
        self.documents, self.words, self.offsets, self.batch = task.tiles
        self.document_counts, self.word_counts = task.document_counts, task.word_counts
        self.topic_count, self.batch = task.topic_count, min(self.batch, TOKENS_AT_ONCE)
        self.totals = aligned_zeros(1, 2 * task.topic_count)[0].view("i8")
        self.scales = aligned_zeros(1, task.topic_count)[0]
        self.sums = aligned_zeros(TOKENS_AT_ONCE, task.topic_count).ravel()

    def train(self, int64_t tiles):
        """Sample up to so many of the tiles that are left. Return the number of their tokens."""
        cdef Rota* rota = self.chain.rota.get()
        cdef int64_t start, end, tokens = 0
        cdef uint64_t key
        with nogil:
            rota.trade(self.turn, &self.totals[0], tiles > 0)
            while self.turn.held:
                start = self.offsets[self.turn.shard, self.turn.block]
                end = self.offsets[self.turn.shard, self.turn.block + 1]
                key = random_bits(self.key, self.turn.sweep)
                if self.turn.sweep:
                    self.sample(start, end, key)
                else:
                    self.scatter(start, end, key)
                tokens += end - start
                tiles -= 1
                rota.trade(self.turn, &self.totals[0], tiles > 0)
        return tokens

    cdef void scatter(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        cdef int64_t at
        cdef int topic
        for at in range(start, end):
            self.topics[at] = topic = below(random_bits(key, at), self.topic_count)
            self.document_counts[self.documents[at], topic] += 1
            self.word_counts[self.words[at], topic] += 1
            self.totals[topic] += 1

    cdef void sample(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """A draw is a long chain of steps, so those of a batch overlap in the CPU."""
        cdef int32_t* documents[TOKENS_AT_ONCE]
        cdef int32_t* words[TOKENS_AT_ONCE]
        cdef float shares[TOKENS_AT_ONCE]
        cdef int found[TOKENS_AT_ONCE]
        cdef int64_t* totals = &self.totals[0]
        cdef float* scales = &self.scales[0]
        cdef float* sums = &self.sums[0]
        cdef uint16_t* topics = &self.topics[0]
        cdef int i, count, topic, size = self.topic_count
        cdef int length = (size + simd.LANES - 1) // simd.LANES * simd.LANES
        cdef TopicWeights weights = TopicWeights(
            &self.chain.alphas[0], scales, self.chain.beta, length
        )
        cdef float mass = weights.beta * self.word_counts.shape[0]
        cdef int64_t at, later
        for topic in range(size):
            scales[topic] = 1 / (totals[topic] + mass)
        at = start
        while at < end:
            count = min(end - at, <int64_t>self.batch)
            for i in range(count):
                documents[i] = &self.document_counts[self.documents[at + i], 0]
                words[i] = &self.word_counts[self.words[at + i], 0]
                shares[i] = <int>(random_bits(key, at + i) >> 40) * <float>(1.0 / (1 << 24))
                topic = topics[at + i]
                documents[i][topic] -= 1
                words[i][topic] -= 1
                totals[topic] -= 1
                scales[topic] = 1 / (totals[topic] + mass)
            for i in range(count):
                later = min(at + i + count, end - 1)
                sum_weights(
                    weights, documents[i], words[i], sums + i * length,
                    &self.document_counts[self.documents[later], 0],
                    &self.word_counts[self.words[later], 0],
                )
            find_topics(sums, length, count, shares, found)
            for i in range(count):
                # Rounding can, very rarely, lead into the padding.
                topics[at + i] = topic = found[i] if found[i] < size else topics[at + i]
                documents[i][topic] += 1
                words[i][topic] += 1
                totals[topic] += 1
                scales[topic] = 1 / (totals[topic] + mass)
            at += count
