# cython: binding=False
# Python calls plain built-in methods sooner than Cython's own.
"""Scores lines and single words with a back-off trie: from text to result in one call."""

cimport cython
from libc.math cimport INFINITY, log2, pow
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from fastlm._native.ngram.lookup cimport (
    BATCH, END, MAX_ORDER, START, UNKNOWN, Context, Trie, TrieSearcher, clear_context,
    score_last_word, score_words,
)
from fastlm._native.text.batches cimport are_few, plain_texts
from fastlm._native.text.reader cimport Reader, Tokens, spelling, to_array

import numpy as np

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._native.ngram import checks


cdef enum:
    MIN_NOGIL_TOKENS = 1 << 8  # for fewer, taking the GIL back may cost more than the scoring
    NOT_PREDICTED = -1

cdef double MAX_LOG_PROB = checks.MAX_LOG_PROB
cdef object FLOAT64 = np.dtype(np.float64)


@cython.final
@cython.freelist(4)
cdef class LineScores:
    """The log10 probabilities of consecutive lines, and their sums and counts."""

    cdef:
        readonly int64_t sentences, words, unknown_words
        double known_sum, unknown_sum
        vector[double] lines
        int64_t line_count
        bint continues  # whether the first line began in the part before
        int64_t misplaced_line  # the number of the first line with <s> or </s> inside it, or 0
        int32_t misplaced_id

    def log_probs(self):
        return to_array(self.lines.data(), self.lines.size(), FLOAT64)

    cdef double mean_loss(self) except? -1:
        if not self.words:
            raise checks.empty_text()
        # Unlike negation, this never gives -0.
        return 0 - (self.known_sum + self.unknown_sum) / (self.words + self.sentences)

    @property
    def perplexity(self):
        return pow(10, self.mean_loss())

    @property
    def cross_entropy(self):
        return self.mean_loss() * log2(10)

    @property
    def known_perplexity(self):
        return pow(10, -self.known_sum / (self.words + self.sentences - self.unknown_words))

    cdef int append(self, LineScores part, bint keeps_lines) except -1:
        cdef size_t i
        self.line_count -= part.continues
        if part.misplaced_line:
            self.misplaced_line = self.line_count + part.misplaced_line
            self.misplaced_id = part.misplaced_id
        self.line_count += part.line_count
        self.sentences += part.sentences
        self.words += part.words
        self.unknown_words += part.unknown_words
        self.known_sum += part.known_sum
        self.unknown_sum += part.unknown_sum
        if keeps_lines:
            self.lines.resize(self.line_count)
            for i in range(part.lines.size()):
                self.lines[self.line_count - part.line_count + i] += part.lines[i]
        return 0


cdef struct Lines:
    const int32_t* ids
    const int32_t* new_ids  # for each of `ids`, that of the trie; or NULL if they are the same
    const int64_t* ends
    int64_t count, first  # the latter is where the first line begins
    int64_t start, stop  # the span of `ids` that is scored


cdef struct Pending:  # words that wait for their batch to fill
    int32_t words[BATCH]
    int64_t lines[BATCH]  # of each word, or NOT_PREDICTED
    int size
    Context context


cdef inline int32_t word_at(const Lines* lines, int64_t position) noexcept nogil:
    cdef int32_t id = lines.ids[position]
    return max(id, <int32_t>UNKNOWN) if lines.new_ids == NULL else lines.new_ids[id]


cdef struct Span:
    int64_t first, last


cdef inline int64_t line_start(const Lines* lines, int64_t line) noexcept nogil:
    return lines.ends[line - 1] if line else lines.first


cdef inline Span words_of(const Lines* lines, int64_t line) noexcept nogil:
    """Leave out a line's own <s> and </s>."""
    cdef int64_t first = line_start(lines, line), last = lines.ends[line]
    first += first < last and word_at(lines, first) == START
    last -= first < last and word_at(lines, last - 1) == END
    return Span(first, last)


@cython.final
cdef class Scorer:
    """A trie with the reader that gives its ids. It never changes, so threads share it.

    `find_variant` gives the id of a word that a user has spelt otherwise, or None.
    """

    cdef:
        TrieSearcher searcher
        const Trie* trie
        Reader reader
        object find_variant
        double blank_log_prob
        bint lacks_unknown

    def __init__(self, TrieSearcher searcher not None, Reader reader not None, find_variant):
        cdef int32_t[2] blank = [START, END]
        self.searcher = searcher
        self.trie = &searcher.trie
        self.reader = reader
        self.find_variant = find_variant
        self.blank_log_prob = score_last_word(self.trie, blank, 2)
        self.lacks_unknown = self.trie.backs_off and (
            self.trie.levels[0].log_probs[UNKNOWN] == -INFINITY
        )

    def score_few(self, source):
        """Do `score_texts` and `join` in one call, or return None unless it is a few texts."""
        texts = plain_texts(source)
        if texts is None or not are_few(texts):
            return None
        return self.checked(self.score_texts(texts))

    def join(self, parts, bint keeps_lines):
        """Join the scores of a text's consecutive parts, and raise what went wrong in any."""
        cdef LineScores part, total = LineScores()
        for part in parts:
            total.append(part, keeps_lines)
            if total.misplaced_line:
                break
        return self.checked(total)

    cdef LineScores checked(self, LineScores scores):
        cdef int64_t predictions = scores.words + scores.sentences
        if scores.misplaced_line:
            raise checks.misplaced_boundary(scores.misplaced_line, scores.misplaced_id)
        if not scores.known_sum + scores.unknown_sum <= MAX_LOG_PROB * predictions:
            raise checks.damaged_file()
        if self.lacks_unknown and scores.unknown_words:
            checks.warn_of_missing_unknown()
        return scores

    cpdef LineScores score_texts(self, list texts):
        """Score each text or list of tokens as a line."""
        cdef Tokens tokens
        self.reader.read_all(texts, &tokens)
        cdef Lines lines = Lines(
            tokens.ids.data(), NULL, tokens.ends.data(), tokens.ends.size(), 0, 0, INT64_MAX
        )
        return self.score(&lines, tokens.ids.size())

    def perplexities(self, list texts):
        """Return that of each text. Inside one, <s> and </s> are unknown words.

        A text without words has an infinite perplexity, so that it is never the likeliest.
        """
        cdef Tokens tokens
        self.reader.read_all(texts, &tokens)
        cdef Lines lines = Lines(
            tokens.ids.data(), NULL, tokens.ends.data(), tokens.ends.size(), 0, 0, INT64_MAX
        )
        cdef vector[int64_t] word_counts = vector[int64_t](lines.count)
        cdef int64_t line, position
        cdef Span words
        with nogil:
            for line in range(lines.count):
                words = words_of(&lines, line)
                word_counts[line] = words.last - words.first
                for position in range(words.first, words.last):
                    if START <= tokens.ids[position] <= END:
                        tokens.ids[position] = UNKNOWN
        cdef LineScores scores = self.checked(self.score(&lines, tokens.ids.size()))
        cdef double[::1] result = np.full(lines.count, INFINITY)
        for line in range(lines.count):
            if word_counts[line]:
                result[line] = pow(10, -scores.lines[line] / (word_counts[line] + 1))
        return np.asarray(result)

    def score_span(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, const int32_t[::1] new_ids,
        int64_t start, int64_t stop,
    ):
        """Score `ids[start:stop]` of a corpus. `offsets` are those of the lines that it covers."""
        cdef Lines lines = Lines(
            NULL, NULL, &offsets[0] + 1, offsets.shape[0] - 1, offsets[0], start, stop
        )
        if ids.shape[0]:
            lines.ids, lines.new_ids = &ids[0], &new_ids[0]
        return self.score(&lines, stop - start)

    cdef LineScores score(self, const Lines* lines, int64_t token_count):
        cdef LineScores scores = LineScores.__new__(LineScores)
        scores.lines.resize(lines.count)
        scores.line_count = lines.count
        scores.continues = lines.first < lines.start
        if token_count < MIN_NOGIL_TOKENS:
            self.add_lines(lines, scores)
        else:
            with nogil:
                self.add_lines(lines, scores)
        return scores

    cdef void add_lines(self, const Lines* lines, LineScores scores) noexcept nogil:
        """Put <s> and </s> around each line that has words, in place of its own, and score it."""
        cdef Pending pending
        cdef int64_t line, position, first, last
        cdef int32_t word
        cdef Span words
        pending.size = 0
        clear_context(&pending.context)
        for line in range(lines.count):
            words = words_of(lines, line)
            first, last = words.first, words.last
            if first == last and line_start(lines, line) >= lines.start:
                scores.lines[line] = self.blank_log_prob
            if max(first, lines.start) >= min(last, lines.stop):
                continue
            if first >= lines.start - self.trie.top:
                self.push(&pending, START, NOT_PREDICTED, scores)
            for position in range(max(first, lines.start - self.trie.top), lines.start):
                self.push(&pending, word_at(lines, position), NOT_PREDICTED, scores)
            for position in range(max(first, lines.start), min(last, lines.stop)):
                word = word_at(lines, position)
                if START <= word <= END:
                    scores.misplaced_line, scores.misplaced_id = line + 1, word
                    return
                self.push(&pending, word, line, scores)
            scores.words += min(last, lines.stop) - max(first, lines.start)
            if last <= lines.stop:
                self.push(&pending, END, line, scores)
                scores.sentences += 1
        if pending.size:
            self.flush(&pending, scores)

    cdef inline void push(
        self, Pending* pending, int32_t word, int64_t line, LineScores scores
    ) noexcept nogil:
        pending.words[pending.size] = word
        pending.lines[pending.size] = line
        pending.size += 1
        if pending.size == BATCH:
            self.flush(pending, scores)

    cdef void flush(self, Pending* pending, LineScores scores) noexcept nogil:
        cdef double[BATCH] log_probs
        cdef uint8_t[BATCH] lengths
        cdef double* lines = scores.lines.data()
        cdef double known_sum = scores.known_sum
        cdef int i
        score_words(
            self.trie, pending.words, pending.size, START, &pending.context, &log_probs[0], lengths
        )
        for i in range(pending.size):
            if pending.lines[i] == NOT_PREDICTED:
                continue
            lines[pending.lines[i]] += log_probs[i]
            if pending.words[i] == UNKNOWN:
                scores.unknown_sum += log_probs[i]
                scores.unknown_words += 1
            else:
                known_sum += log_probs[i]
        scores.known_sum = known_sum
        pending.size = 0

    def probability(self, word, context):
        cdef Tokens ngram
        self.read_context(context, &ngram)
        if not isinstance(word, str) and not isinstance(word, (int, np.integer)):
            raise WrongTypeError(f"a word is a string or an integer, not {type(word).__name__}")
        cdef int32_t id = self.reader.find(word)
        ngram.ids.push_back(id if id >= 0 else self.variant_id(word))
        if ngram.ids.back() == START:
            return 0.0
        cdef size_t length = min(ngram.ids.size(), <size_t>self.trie.top + 1)
        cdef double log_prob = score_last_word(
            self.trie, &ngram.ids[ngram.ids.size() - length], length
        )
        if not log_prob <= MAX_LOG_PROB:
            raise checks.damaged_file()
        return pow(10, log_prob)

    cdef int32_t variant_id(self, word) except -1:
        id = self.find_variant(word)
        return UNKNOWN if id is None else id

    def context_ids(self, context):
        cdef Tokens tokens
        self.read_context(context, &tokens)
        return tokens.ids

    cdef int read_context(self, context, Tokens* out) except -1:
        cdef size_t i, size
        cdef const uint8_t* word
        cdef int32_t id
        out.ids.reserve(2 * MAX_ORDER)
        if isinstance(context, str):
            context = context.lstrip() if "<" in <str>context else context
            if (<str>context).startswith("<s>"):  # a tokeniser might split it
                out.ids.push_back(START)
                context = context[3:]
                out.ends.push_back(1)
        elif isinstance(context, (list, tuple)) or (
            np.iterable(context) and not isinstance(context, bytes)
        ):
            out.spells_unknown = True
        else:
            raise WrongTypeError(f"a context is a text or a list, not {type(context).__name__}")
        self.reader.read(context, out)
        for i in range(out.ids.size()):
            id = out.ids[i]
            if id < 0 and out.spells_unknown:
                word = spelling(out, id, &size)
                id = self.variant_id(word[:size].decode())
            if id == END or (id == START and i):
                raise InputError("a context lies within one sentence: no </s>, and <s> only first")
            out.ids[i] = max(id, <int32_t>UNKNOWN)
        return 0
