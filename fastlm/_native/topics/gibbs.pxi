# Collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004).
#
# Each token has a topic z. A sweep takes each token, say of word w in document d, out of the
# counts, draws its topic from the full conditional
#
#     p(z = k | the rest)  is proportional to  (n_dk + alpha_k) (n_wk + beta) / (n_k + V beta)
#
# and puts it back. n_dk is the document-topic count, n_wk the topic-word count, n_k the topic's
# total, and V the size of the vocabulary.
#
# Threads sample tiles that have no document and no word in common (see scheduler.h), so no update
# of n_dk or n_wk is lost, without locks. A draw departs from the exact conditional in two ways: the
# counts lack the other tokens of its batch, and n_k lacks other threads' changes of the last two
# rounds. The arithmetic over the topics is in conditionals.h.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t
from libcpp.memory cimport unique_ptr
from libcpp.vector cimport vector

from fastlm._native cimport simd
from fastlm._native.simd.draws cimport below, random_bits

from fastlm._base.arrays import aligned_zeros


cdef extern from "topics/scheduler.h" namespace "topics" nogil:
    ctypedef struct Tile:
        int shard, block
        int64_t sweep
        bint assigned

    cppclass TileScheduler:
        TileScheduler(int shards, const vector[int64_t]& initial_totals) except +
        void set_sweep_limit(int64_t sweeps)
        void next_tile(Tile& tile, int64_t* totals, bint wanted)

cdef extern from "topics/conditionals.h" namespace "topics" nogil:
    ctypedef struct FullConditional:
        const float* alphas
        const float* inverse_totals
        float beta
        int length

    void cumulative_weights(
        FullConditional p, const int32_t* document, const int32_t* word, float* sums,
        const int32_t* next_document, const int32_t* next_word,
    )
    void draw_topics(const float* sums, int length, int count, float* uniforms, int* drawn)


cdef enum:
    MAX_GIBBS_BATCH = 32

TOPIC_LANES = simd.LANES  # the cumulative distribution orders the topics by SIMD lane


@cython.final
cdef class SharedGibbsState:
    """The state of the Markov chain that all threads share."""

    cdef:
        unique_ptr[TileScheduler] scheduler
        object task
        const float[::1] alphas
        float beta

    def __init__(self, task):
        # Any counts that the task begins with belong to no token, and so stay for good.
        cdef vector[int64_t] totals = task.topic_word_counts.sum(0, "i8")[: task.topic_count]
        self.task = task
        self.scheduler.reset(new TileScheduler(len(task.tiles.offsets), totals))

    def set_sweep_limit(self, int64_t sweeps, alphas, float beta):
        """Set the priors, and let the workers go on until `sweeps` sweeps are done in all."""
        self.alphas, self.beta = alphas, beta
        self.scheduler.get().set_sweep_limit(sweeps)


@cython.final
cdef class GibbsWorker:
    """One thread's sampler."""

    cdef:
        SharedGibbsState chain
        const int32_t[::1] documents, words  # of each token
        const int64_t[:, ::1] offsets
        uint16_t[::1] assignments  # z
        int32_t[:, ::1] document_topic_counts  # n_dk, as documents x topics
        int32_t[:, ::1] topic_word_counts  # n_wk, as words x topics
        int64_t[::1] topic_totals  # this thread's copy of n_k
        float[::1] inverse_totals  # 1 / (n_k + V beta)
        float[::1] sums  # the cumulative weights of each token in a batch
        int topic_count, batch_size
        uint64_t key
        Tile tile

    def __init__(self, SharedGibbsState chain):
        self.chain = chain
        tiles, self.assignments, n_dk, n_wk, self.topic_count, self.key = chain.task
        self.document_topic_counts, self.topic_word_counts = n_dk, n_wk
        self.documents, self.words, self.offsets, batch_size = tiles
        self.batch_size = min(batch_size, MAX_GIBBS_BATCH)
        # `aligned_zeros` gives float32, so each int64 takes two.
        self.topic_totals = aligned_zeros(1, 2 * self.topic_count)[0].view("i8")
        self.inverse_totals = aligned_zeros(1, self.topic_count)[0]
        self.sums = aligned_zeros(MAX_GIBBS_BATCH, self.topic_count).ravel()

    def sample(self, int64_t max_tiles):
        """Sample up to this many of the remaining tiles. Return the number of their tokens."""
        cdef TileScheduler* scheduler = self.chain.scheduler.get()
        cdef int64_t start, end, tokens = 0
        cdef uint64_t key
        with nogil:
            scheduler.next_tile(self.tile, &self.topic_totals[0], max_tiles > 0)
            while self.tile.assigned:
                start = self.offsets[self.tile.shard, self.tile.block]
                end = self.offsets[self.tile.shard, self.tile.block + 1]
                key = random_bits(self.key, self.tile.sweep)
                if self.tile.sweep:
                    self.resample(start, end, key)
                else:
                    self.initialize(start, end, key)
                tokens += end - start
                max_tiles -= 1
                scheduler.next_tile(self.tile, &self.topic_totals[0], max_tiles > 0)
        return tokens

    cdef void initialize(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """Sweep 0: give each token a uniformly random topic."""
        cdef int64_t token
        cdef int topic
        for token in range(start, end):
            self.assignments[token] = topic = below(random_bits(key, token), self.topic_count)
            self.document_topic_counts[self.documents[token], topic] += 1
            self.topic_word_counts[self.words[token], topic] += 1
            self.topic_totals[topic] += 1

    cdef void resample(self, int64_t start, int64_t end, uint64_t key) noexcept nogil:
        """Draw the topics of tokens [start, end) from their full conditionals, a batch at a time.

        One draw is a long chain of dependent instructions, and those of a batch overlap in the CPU.
        The price is that a draw does not count the other tokens of its batch.
        """
        cdef int32_t* n_dk[MAX_GIBBS_BATCH]
        cdef int32_t* n_wk[MAX_GIBBS_BATCH]
        cdef float uniforms[MAX_GIBBS_BATCH]
        cdef int drawn[MAX_GIBBS_BATCH]
        cdef int64_t* n_k = &self.topic_totals[0]
        cdef float* inverse_totals = &self.inverse_totals[0]
        cdef float* sums = &self.sums[0]
        cdef uint16_t* z = &self.assignments[0]
        cdef int i, count, topic, topic_count = self.topic_count
        cdef int length = (topic_count + simd.LANES - 1) // simd.LANES * simd.LANES
        cdef FullConditional conditional = FullConditional(
            &self.chain.alphas[0], inverse_totals, self.chain.beta, length
        )
        cdef float v_beta = conditional.beta * self.topic_word_counts.shape[0]
        cdef int64_t ahead, first = start
        for topic in range(topic_count):
            inverse_totals[topic] = 1 / (n_k[topic] + v_beta)
        while first < end:
            count = min(end - first, <int64_t>self.batch_size)
            # 1. Take the batch's tokens out of the counts.
            for i in range(count):
                n_dk[i] = &self.document_topic_counts[self.documents[first + i], 0]
                n_wk[i] = &self.topic_word_counts[self.words[first + i], 0]
                # The top 24 bits make a float in [0, 1).
                uniforms[i] = <int>(random_bits(key, first + i) >> 40) * <float>(1.0 / (1 << 24))
                topic = z[first + i]
                n_dk[i][topic] -= 1
                n_wk[i][topic] -= 1
                n_k[topic] -= 1
                inverse_totals[topic] = 1 / (n_k[topic] + v_beta)
            # 2. Compute their full conditionals, prefetching the next batch's rows, and draw.
            for i in range(count):
                ahead = min(first + i + count, end - 1)
                cumulative_weights(
                    conditional, n_dk[i], n_wk[i], sums + i * length,
                    &self.document_topic_counts[self.documents[ahead], 0],
                    &self.topic_word_counts[self.words[ahead], 0],
                )
            draw_topics(sums, length, count, uniforms, drawn)
            # 3. Put them back with their new topics. Rounding can, very rarely, draw the padding.
            for i in range(count):
                z[first + i] = topic = drawn[i] if drawn[i] < topic_count else z[first + i]
                n_dk[i][topic] += 1
                n_wk[i][topic] += 1
                n_k[topic] += 1
                inverse_totals[topic] = 1 / (n_k[topic] + v_beta)
            first += count
