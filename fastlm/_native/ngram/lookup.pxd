# Queries of the back-off trie. They are inline, so that a caller with one word gets its own code.
#
# The n-grams do not fit in cache, so each stage of a search loops over a batch and prefetches for
# the next stage. The arrays of a memory-mapped file are not validated, so no array index is ever
# computed from a key, and one from a slot is checked.

cimport cython
from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastlm._native.simd.draws cimport GOLDEN_GAMMA
from fastlm._native.simd.prefetch_l1 cimport prefetch_l1


cdef extern from "<algorithm>" namespace "std" nogil:
    const int64_t* lower_bound(const int64_t* first, const int64_t* last, int64_t value)


cpdef enum:
    SLOTS_PER_KEY = 2


cdef enum:
    UNKNOWN = 0  # the ids of <unk>, <s> and </s>
    START = 1
    END = 2
    NO_WORD = -1
    MAX_ORDER = 6
    BATCH = 128


# Consecutive parents form a group, and each group has a small hash table of its children, with
# linear probing. A slot holds a child's index within the group plus 31 bits of its hash, or 0.
cdef struct TrieLevel:
    const int64_t* keys
    const double* log_probs
    const double* backoffs
    int64_t size
    const int64_t* starts  # node n's children lie from starts[n >> shift] up to the next entry
    int shift
    const uint32_t* slots  # or NULL


cdef struct Trie:
    TrieLevel levels[MAX_ORDER]
    int top
    bint backs_off
    double uniform


cdef struct Context:
    int64_t nodes[MAX_ORDER - 1]  # at each depth, the n-gram that ends at the last word, or -1
    int length  # in words, up to the top depth


cdef struct Probe:
    uint64_t slot  # within the group
    uint32_t tag


cdef struct Search:
    int64_t parent, node, key, start, size  # the last two are those of the parent's group
    Probe probe
    int position


cdef struct Match:
    int64_t node
    int position


cdef inline Probe first_probe(int64_t key, int64_t group_size) noexcept nogil:
    cdef uint64_t mixed = <uint64_t>key * GOLDEN_GAMMA
    mixed = (mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9ULL
    cdef uint64_t slot = (mixed >> 32) * <uint64_t>(SLOTS_PER_KEY * group_size) >> 32
    return Probe(slot, (<uint32_t>mixed >> 1) + 1)


cdef inline void begin_search(
    const Trie* trie, int depth, int32_t word, Search* search
) noexcept nogil:
    """Find where the child of `search.parent` for a word would be, and prefetch its slot."""
    cdef const TrieLevel* level = &trie.levels[depth]
    cdef const int64_t* group = level.starts + (search.parent >> level.shift)
    search.key = search.parent * trie.levels[0].size + word
    search.start, search.size = group[0], group[1] - group[0]
    if level.slots != NULL:
        search.probe = first_probe(search.key, search.size)
        prefetch_l1(level.slots + SLOTS_PER_KEY * search.start + search.probe.slot)


cdef inline int64_t binary_search(const TrieLevel* level, const Search* search) noexcept nogil:
    cdef const int64_t* end = level.keys + search.start + search.size
    cdef const int64_t* found = lower_bound(level.keys + search.start, end, search.key)
    return found - level.keys if found < end and found[0] == search.key else -1


cdef inline int64_t likely_node(const TrieLevel* level, const Search* search) noexcept nogil:
    """Return -1 if the key is absent, and otherwise a node that most likely has it."""
    cdef const uint32_t* slots
    cdef uint64_t slot
    cdef uint32_t index, size = search.size
    if level.slots != NULL:
        slots = level.slots + SLOTS_PER_KEY * search.start
        for slot in range(search.probe.slot, SLOTS_PER_KEY * <uint64_t>size):
            index = slots[slot] - search.probe.tag
            # One branch for both ends of a probe, since no predictor can tell them apart.
            if (index & -<uint32_t>(slots[slot] != 0)) < size:
                return (search.start + index) | -<int64_t>(slots[slot] == 0)
    return binary_search(level, search)  # a key that would pass the last slot has none


cdef inline void finish_searches(
    const Trie* trie, int depth, Search* searches, int count
) noexcept nogil:
    """Set the `node` of each search that has begun, or -1, and prefetch the value that it needs."""
    cdef const TrieLevel* level = &trie.levels[depth]
    cdef const double* values[2]  # a branch would mispredict
    cdef int64_t node
    cdef int i
    if not level.size:
        for i in range(count):
            searches[i].node = -1
        return
    for i in range(count):
        searches[i].node = likely_node(level, &searches[i])
        node = searches[i].node
        prefetch_l1(level.keys + max(node, 0))
        values[0] = level.log_probs + max(node, 0)
        values[1] = trie.levels[depth - 1].backoffs + searches[i].parent
        prefetch_l1(values[node < 0])
    for i in range(count):
        node = searches[i].node
        if (level.keys[max(node, 0)] ^ searches[i].key) & ~(node >> 63):  # another key's tag
            searches[i].node = binary_search(level, &searches[i])


cdef inline void clear_context(Context* context) noexcept nogil:
    cdef int depth
    for depth in range(MAX_ORDER - 1):
        context.nodes[depth] = -1
    context.length = 0


cdef inline void score_words(
    const Trie* trie, const int32_t* words, int size, int32_t restart, Context* context,
    floating* log_probs, uint8_t* lengths,
) noexcept nogil:
    """Score 1 to BATCH words after a context, which then moves past them.

    The word `restart` clears the context. `lengths` are those of the longest n-grams found.
    """
    cdef Search[BATCH] searches
    cdef Match[BATCH] found, unseen  # the n-grams at one depth, and the contexts that have none
    cdef uint8_t[BATCH] histories
    cdef const double* unigrams = trie.levels[0].log_probs
    cdef const double* backoffs
    cdef int top = trie.top, history = context.length
    cdef int i, depth, count, position, unseen_count, found_count = size
    for i in range(size):
        found[i] = Match(words[i], i)
        log_probs[i] = unigrams[words[i]]
        lengths[i] = 1
        histories[i] = history = 0 if words[i] == restart else history
        history = min(history + 1, top)
    context.length = history
    for depth in range(1, top + 1):
        # An n-gram is the context of the word after it.
        searches[0].parent, searches[0].position = context.nodes[depth - 1], 0
        count = (searches[0].parent >= 0) & (words[0] != restart)
        context.nodes[depth - 1] = -1
        if found_count and found[found_count - 1].position == size - 1:
            found_count -= 1
            context.nodes[depth - 1] = found[found_count].node
        for i in range(found_count):
            position = found[i].position + 1
            searches[count].parent, searches[count].position = found[i].node, position
            count += words[position] != restart
        for i in range(count):
            begin_search(trie, depth, words[searches[i].position], &searches[i])
        finish_searches(trie, depth, searches, count)

        found_count = unseen_count = 0
        for i in range(count):
            found[found_count] = Match(searches[i].node, searches[i].position)
            unseen[unseen_count] = Match(searches[i].parent, searches[i].position)
            found_count += searches[i].node >= 0
            unseen_count += searches[i].node < 0
        for i in range(0 if trie.backs_off else size):  # only the longest context counts
            if histories[i] >= depth:
                log_probs[i] = trie.uniform
        for i in range(found_count):
            log_probs[found[i].position] = trie.levels[depth].log_probs[found[i].node]
            lengths[found[i].position] = depth + 1
        backoffs = trie.levels[depth - 1].backoffs
        for i in range(unseen_count):
            log_probs[unseen[i].position] += <floating>backoffs[unseen[i].node]


cdef inline double score_last_word(const Trie* trie, const int32_t* words, int size) noexcept nogil:
    """Return the log probability of the last of up to MAX_ORDER words."""
    cdef double[MAX_ORDER] log_probs
    cdef uint8_t[MAX_ORDER] lengths
    cdef Context context
    clear_context(&context)
    score_words(trie, words, size, NO_WORD, &context, &log_probs[0], lengths)
    return log_probs[size - 1]


@cython.final
cdef class TrieSearcher:
    cdef Trie trie
    cdef list arrays  # keeps the pointers valid
