# cython: binding=False, embedsignature=True, embedsignature.format=clinic
# Python calls plain built-in methods sooner than Cython's own.
"""The queries of kenlm's Python module. As there, scores are summed in single precision."""

cimport cython
from cpython.object cimport Py_EQ, Py_GE, Py_GT, Py_LE, Py_LT
from libc.math cimport pow
from libc.stdint cimport int32_t, int64_t, uint8_t

from fastlm._native.ngram.lookup cimport (
    BATCH, END, NO_WORD, START, UNKNOWN, Context, Search, Trie, TrieLevel, TrieSearcher,
    begin_search, clear_context, lower_bound, score_words,
)
from fastlm._native.text.reader cimport Reader, Tokens

from types import MethodDescriptorType

from fastlm._base.errors import InputError, WrongTypeError


cdef extern from "Python.h":
    ctypedef struct PyMethodDef
    ctypedef struct PyMethodDescrObject:
        PyMethodDef* d_method
    object PyDescr_NewMethod(type owner, PyMethodDef* method)


cdef enum:
    MIN_NOGIL_TOKENS = 1 << 12  # for fewer, taking the GIL back may cost more than the scoring


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class FullScoreReturn:
    """What `BaseFullScore` returns.

    Attributes:
        log_prob: the word's log10 probability.
        ngram_length: the length of the longest n-gram that the model has for it.
        oov: whether the word is unknown.
    """

    cdef readonly float log_prob
    cdef readonly int ngram_length
    cdef readonly bint oov

    def __init__(self, log_prob, ngram_length, oov):
        self.log_prob = log_prob
        self.ngram_length = ngram_length
        self.oov = oov

    def __repr__(self):
        return f"FullScoreReturn({self.log_prob!r}, {self.ngram_length!r}, {self.oov!r})"


@cython.no_gc
@cython.freelist(64)
cdef class State:
    """The words before a word. States are equal if the model can no longer tell them apart."""

    cdef Context context
    cdef TrieSearcher searcher  # whose nodes the context has, or None if it is empty

    cdef int64_t key(self) noexcept:
        """Number the longest n-gram of the context that can change a score, from 1. None is 0."""
        cdef const Trie* trie
        cdef int64_t node
        cdef int depth
        if self.searcher is None:
            return 0
        trie = &self.searcher.trie
        for depth in range(trie.top - 1, -1, -1):
            node = self.context.nodes[depth]
            if node >= 0 and is_context(trie, depth, node):
                return <int64_t>(depth + 1) << 56 | node
        return 0

    def __richcmp__(self, other, int operator):
        if not isinstance(other, State):
            return NotImplemented
        cdef int64_t difference = self.key() - (<State>other).key()
        if difference < 0:
            return operator not in (Py_EQ, Py_GT, Py_GE)
        if difference > 0:
            return operator not in (Py_EQ, Py_LT, Py_LE)
        return operator in (Py_EQ, Py_LE, Py_GE)

    def __hash__(self):
        return self.key()

    def __copy__(self):
        cdef State copy = State.__new__(State)
        copy.context = self.context
        copy.searcher = self.searcher
        return copy

    def __deepcopy__(self, memo=None):
        return self.__copy__()


cdef bint is_context(const Trie* trie, int depth, int64_t node) noexcept:
    """Say if an n-gram has a back-off weight or a child."""
    if trie.levels[depth].backoffs[node] != 0:
        return True
    cdef const TrieLevel* level = &trie.levels[depth + 1]
    cdef const int64_t* group = level.starts + (node >> level.shift)
    cdef const int64_t* end = level.keys + group[1]
    cdef int64_t width = trie.levels[0].size
    cdef const int64_t* child = lower_bound(level.keys + group[0], end, node * width)
    return child < end and child[0] < (node + 1) * width


cdef inline as_text(text):
    """Bytes that are no UTF-8 are in no word of a model."""
    if isinstance(text, str):
        return text
    if not isinstance(text, bytes):
        raise WrongTypeError(f"expected a string or bytes, not {type(text).__name__}")
    return (<bytes>text).decode("utf-8", "replace")


cdef class Queries:
    """The methods of `Model`. They are compiled, since a Python call costs as much as a query."""

    cdef:
        TrieSearcher searcher
        const Trie* trie
        Reader reader

    def _open(self, TrieSearcher searcher not None, Reader reader not None):
        if self.searcher is not None:  # another thread may be reading the old one
            raise InputError("this model is open already: make a new one")
        self.searcher = searcher
        self.trie = &searcher.trie
        self.reader = reader

    cdef inline int require_open(self) except -1:
        if self.searcher is None:
            raise InputError("this model has no file: call Model.__init__ first")
        return 0

    def __contains__(self, word):
        return self.find(word) != UNKNOWN

    cdef inline int32_t find(self, word) except -1:
        self.require_open()
        cdef int32_t id = self.reader.find(as_text(word))
        return max(id, <int32_t>UNKNOWN)

    cdef int read(self, sentence, bint has_end, Tokens* out) except -1:
        cdef size_t i
        self.require_open()
        self.reader.read(as_text(sentence), out)
        for i in range(out.ids.size()):
            out.ids[i] = max(out.ids[i], <int32_t>UNKNOWN)
        if has_end:
            out.ids.push_back(END)
        return 0

    cdef inline void begin(self, Context* context, bint has_start) noexcept nogil:
        clear_context(context)
        if has_start:
            context.nodes[0] = START
            context.length = 1

    cdef int score_batch(
        self, Tokens* tokens, size_t first, Context* context, float* log_probs, uint8_t* lengths
    ) noexcept nogil:
        """Score up to BATCH words from `first` on, and return how many."""
        cdef int size = min(tokens.ids.size() - first, <size_t>BATCH)
        score_words(self.trie, &tokens.ids[first], size, NO_WORD, context, log_probs, lengths)
        return size

    cdef float sum_scores(self, Tokens* tokens, bint has_start) noexcept nogil:
        cdef float[BATCH] log_probs
        cdef uint8_t[BATCH] lengths
        cdef Context context
        cdef float total = 0
        cdef size_t done = 0
        cdef int i, size
        self.begin(&context, has_start)
        while done < tokens.ids.size():
            size = self.score_batch(tokens, done, &context, log_probs, lengths)
            for i in range(size):
                total += log_probs[i]
            done += size
        return total

    cdef inline float total(self, Tokens* tokens, bint has_start) noexcept:
        if tokens.ids.size() < MIN_NOGIL_TOKENS:
            return self.sum_scores(tokens, has_start)
        with nogil:
            return self.sum_scores(tokens, has_start)

    def score(self, sentence, bint bos=True, bint eos=True):
        """Score a sentence.

        Args:
            sentence: words between ASCII white space, as a string or as UTF-8.
            bos: whether <s> comes before it.
            eos: whether </s> is predicted after it.

        Returns:
            Its log10 probability.
        """
        cdef Tokens tokens
        self.read(sentence, eos, &tokens)
        return self.total(&tokens, bos)

    def perplexity(self, sentence):
        """Measure the perplexity of a sentence.

        Args:
            sentence: words between ASCII white space, without <s> and </s>.

        Returns:
            The perplexity of its words and its end.
        """
        cdef Tokens tokens
        self.read(sentence, True, &tokens)
        return pow(10, -<double>self.total(&tokens, True) / tokens.ids.size())

    def full_scores(self, sentence, bint bos=True, bint eos=True):
        """Score each word of a sentence.

        Args:
            sentence, bos, eos: as for `score`.

        Returns:
            An iterator of each word's log10 probability, the length of the longest n-gram that the
            model has for it, and whether it is unknown.
        """
        cdef Tokens tokens
        cdef float[BATCH] log_probs
        cdef uint8_t[BATCH] lengths
        cdef Context context
        cdef size_t done = 0
        cdef int i, size
        cdef list scores = []
        self.read(sentence, eos, &tokens)
        self.begin(&context, bos)
        while done < tokens.ids.size():
            size = self.score_batch(&tokens, done, &context, log_probs, lengths)
            for i in range(size):
                scores.append((log_probs[i], lengths[i], tokens.ids[done + i] == UNKNOWN))
            done += size
        return iter(scores)

    def BeginSentenceWrite(self, State state not None, /):
        """Set a state to the start of a sentence.

        Args:
            state: the state to change.
        """
        self.begin(&state.context, True)
        state.searcher = self.searcher

    def NullContextWrite(self, State state not None, /):
        """Set a state to no context at all.

        Args:
            state: the state to change.
        """
        state.searcher = None

    def BaseScore(self, State in_state not None, word, State out_state not None):
        """Score one word.

        Args:
            in_state: what comes before it.
            word: the word, or "</s>".
            out_state: is set to what comes before the next word.

        Returns:
            Its log10 probability.
        """
        cdef uint8_t length
        return self.advance(in_state, self.find(word), out_state, &length)

    def BaseFullScore(self, State in_state not None, word, State out_state not None):
        """Score one word, and say how.

        Args:
            in_state, word, out_state: as for `BaseScore`.

        Returns:
            A `FullScoreReturn`.
        """
        cdef uint8_t length
        cdef int32_t id = self.find(word)
        cdef FullScoreReturn result = FullScoreReturn.__new__(FullScoreReturn)
        result.log_prob = self.advance(in_state, id, out_state, &length)
        result.ngram_length = length
        result.oov = id == UNKNOWN
        return result

    cdef float advance(self, State before, int32_t word, State after, uint8_t* length) except? -1:
        cdef float log_prob
        cdef Search search
        cdef int depth
        if before.searcher is None:
            clear_context(&after.context)
        elif before.searcher is self.searcher or self.is_alike(&before.searcher.trie):
            after.context = before.context
        else:
            raise InputError("this state is from another model")
        after.searcher = self.searcher
        for depth in range(1, self.trie.top):  # so that the levels' cache misses overlap
            search.parent = after.context.nodes[depth]
            if search.parent < 0:
                break
            begin_search(self.trie, depth + 1, word, &search)
        score_words(self.trie, &word, 1, NO_WORD, &after.context, &log_prob, length)
        return log_prob

    cdef bint is_alike(self, const Trie* other) noexcept:
        """Say if another trie has the same nodes, as one from the same file has."""
        cdef int depth
        for depth in range(max(self.trie.top, other.top) + 1):
            if self.trie.levels[depth].size != other.levels[depth].size:
                return False
        return True


def rebind_queries(type subclass not None):
    """Make the methods of `Queries` a subclass's own, and return it.

    CPython specialises the call of a built-in method only for the exact type that owns it.
    """
    if not issubclass(subclass, Queries):
        raise TypeError(f"{subclass} is no subclass of Queries")
    for name, method in vars(Queries).items():
        if type(method) is MethodDescriptorType and not name.startswith("_"):
            own = PyDescr_NewMethod(subclass, (<PyMethodDescrObject*>method).d_method)
            setattr(subclass, name, own)
    return subclass
