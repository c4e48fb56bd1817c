# Counts bigrams by hash partitioning: threads scatter the pairs of the text into partitions, and
# each partition is then counted by itself, in a hash table that fits the cache.

def partition_pairs(
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const uint8_t[::1] is_connector,
    int64_t start,
    int64_t stop,
    uint32_t partitions,
):
    """Return the pairs that begin from `start` to `stop` by partition, and the partitions' offsets.

    A pair is written as its words, with ~id for a connector word. A hash of its first and last word
    picks its partition. One pass counts and a second writes, as in a counting sort.
    """
    partition_offsets = np.zeros(partitions + 1, np.int64)
    cdef int64_t[::1] cursors = np.zeros(partitions, np.int64)
    cdef int64_t sentence = np.searchsorted(offsets, start, "right")
    cdef const uint8_t* flags = &is_connector[0] if is_connector.shape[0] else NULL
    cdef TextSpan text = TextSpan(&ids[0], &offsets[sentence], flags, start, stop)
    with nogil:
        scatter_pairs(text, partitions, &cursors[0], NULL)
    np.cumsum(cursors, out=partition_offsets[1:])
    pairs = np.empty(partition_offsets[partitions], np.int32)
    cursors = partition_offsets[:partitions].copy()
    cdef int32_t[::1] out = pairs
    if out.shape[0]:
        with nogil:
            scatter_pairs(text, partitions, &cursors[0], &out[0])
    return pairs, partition_offsets


cdef struct TextSpan:
    const int32_t* ids
    const int64_t* ends  # of the sentences, from the one at `start` on
    const uint8_t* is_connector  # or NULL if no word is one
    int64_t start, stop


cdef inline void scatter_pairs(
    TextSpan text, uint64_t partitions, int64_t* cursors, int32_t* out
) noexcept nogil:
    """Move each partition's cursor past its pairs, and write them there if there is an `out`."""
    cdef const int32_t* ids = text.ids
    cdef int64_t i, j, k, at, end, start = text.start
    cdef uint64_t hashed, partition
    while start < text.stop:
        end = text.ends[0]
        for i in range(start, min(end - 1, text.stop)):
            j = i + 1
            if text.is_connector:
                if text.is_connector[ids[i]]:
                    continue
                while j < end and text.is_connector[ids[j]]:
                    j += 1
                if j == end:
                    break
            hashed = (<uint64_t>ids[i] << 32 | ids[j]) * 0xBF58476D1CE4E5B9ULL >> 32
            partition = hashed * partitions >> 32
            at = cursors[partition]
            cursors[partition] = at + j - i + 1
            if out:
                out[at], out[at + j - i] = ids[i], ids[j]
                for k in range(1, j - i):
                    out[at + k] = ~ids[i + k]
        start = end
        text.ends += 1


cdef struct PairSlot:
    uint64_t key  # first << 32 | last
    int64_t count  # 0 in an empty slot


@cython.final
cdef class PairCounter:
    """Counts one partition of the pairs, which is small enough for its table to stay in cache."""

    cdef:
        vector[PairSlot] slots  # of adjacent words
        size_t used
        Trie trie  # of pairs with connectors between them
        vector[int64_t] link_counts  # of each of the trie's links

    def __init__(self, int32_t words, size_t capacity):
        self.trie = Trie(words)
        self.slots.resize(2 * capacity + 2)

    def add(self, const int32_t[::1] pairs):
        """Count pairs as `partition_pairs` wrote them."""
        cdef Py_ssize_t i = 0
        cdef int32_t node
        with nogil:
            while i < pairs.shape[0]:
                node = pairs[i]
                i += 1
                if pairs[i] >= 0:
                    self.used += add_pair_count(self.slots, <uint64_t>node << 32 | pairs[i], 1)
                    if 2 * self.used > self.slots.size():
                        self.grow()
                else:
                    while pairs[i] < 0:
                        node = self.trie.extend(node, ~pairs[i])
                        i += 1
                    node = self.trie.extend(node, pairs[i])
                    self.link_counts.resize(self.trie.links.size())
                    self.link_counts[node - self.trie.words] += 1
                i += 1

    cdef int grow(self) except -1 nogil:
        cdef vector[PairSlot] old
        cdef PairSlot slot
        old.resize(2 * self.slots.size())
        old.swap(self.slots)
        for slot in old:
            if slot.count:
                add_pair_count(self.slots, slot.key, slot.count)
        return 0

    def frequent(self, int64_t min_count):
        """Return the frequent pairs' words, lengths and counts, and the number of all pairs."""
        cdef vector[int32_t] word_ids
        cdef vector[int64_t] lengths, counts
        cdef int64_t distinct = self.used
        cdef size_t link, start
        cdef int32_t node, words = self.trie.words
        cdef PairSlot slot
        with nogil:
            for slot in self.slots:
                if slot.count >= min_count:
                    word_ids.push_back(slot.key >> 32)
                    word_ids.push_back(<int32_t>slot.key)
                    lengths.push_back(2)
                    counts.push_back(slot.count)
            for link in range(self.link_counts.size()):
                distinct += self.link_counts[link] > 0
                if self.link_counts[link] < min_count:
                    continue
                node = words + link
                start = word_ids.size()
                while node >= words:
                    word_ids.push_back(self.trie.links[node - words].word)
                    node = self.trie.links[node - words].parent
                word_ids.push_back(node)
                reverse(word_ids.begin() + start, word_ids.end())
                lengths.push_back(word_ids.size() - start)
                counts.push_back(self.link_counts[link])
        if counts.empty():
            return np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64), distinct
        return (
            np.array(<int32_t[:word_ids.size()]>word_ids.data()),
            np.array(<int64_t[:lengths.size()]>lengths.data()),
            np.array(<int64_t[:counts.size()]>counts.data()),
            distinct,
        )


cdef inline bint add_pair_count(
    vector[PairSlot]& slots, uint64_t key, int64_t count
) noexcept nogil:
    """Say if the pair is new. No branch depends on that, as it would be mispredicted."""
    cdef size_t at = (key * GOLDEN_GAMMA >> 32) * slots.size() >> 32
    while min(slots[at].key ^ key, <uint64_t>slots[at].count):  # another key, and not empty
        at = at + 1 if at + 1 < slots.size() else 0
    slots[at].key = key
    slots[at].count += count
    return slots[at].count == count
