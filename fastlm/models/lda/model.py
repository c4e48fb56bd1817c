"""The public class of latent Dirichlet allocation."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse, spmatrix

from fastlm._base.arrays import Float64s, Int64s, offsets_of
from fastlm._base.checks import check_flag, check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.models.counts.terms import Vectorizer, is_dense_matrix, refuse_dense_matrix
from fastlm.models.lda.content_words import is_content_term
from fastlm.models.lda.fitting import fit_lda
from fastlm.models.lda.settings import MAX_PRIOR, MIN_PRIOR, LdaSettings
from fastlm.models.lda.topics import Topics, npmi_coherence
from fastlm.text.batches import list_texts
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import csr_rows
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.fragments import find_fragments
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.stemming import NONE, Stemming
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.training.epochs import Epoch

ColumnWords = Iterable[Word] | None
Indices = NDArray[np.integer]

_TOMOTOPY_SETTINGS: dict[str, Any] = {
    "beta": 0.01,
    "sweeps": 500,
    "tolerance": 0,
    "starts": 1,
    "content_words": False,
    "tokenizer": default_tokenizer.WHITESPACE,
}
_MAX_COUNT = 2**31 - 1
_MIN_CONTENT_FRACTION = 0.05  # of the tokens. Text with less is no prose, but ids or letters
_TOO_FEW_WORDS = "the documents have too few known words to score: give more text"


@document_settings
@dataclass(kw_only=True, eq=False)
class LDA(LdaSettings, Vectorizer):
    """Latent Dirichlet allocation: each document is a mixture of topics, and each topic of words.

    The topics are fitted by collapsed Gibbs sampling, and the priors by Minka's fixed point.
    `transform` gives each document's topic proportions, a float64 row that sums to 1, by CVB0. It
    draws nothing at random, and a document without a known word gets the prior's proportions.

    Every method that takes documents also takes a SciPy sparse matrix of counts.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["ox elk", "tea jam", "ox elk ox", "jam tea"]
        >>> model = fastlm.LDA(topic_count=2, workers=1).fit(texts)
        >>> [sorted(word for word, _ in topic) for topic in model.topics(topn=2)]
        [['elk', 'ox'], ['jam', 'tea']]
        >>> model.transform(["tea and jam"]).argmax(axis=1).tolist()
        [1]
    """

    kind = "lda"
    _fixed_by_fit = (*Vectorizer._fixed_by_fit, "topic_count")
    _missing_settings = Vectorizer._missing_settings | {"content_words": False}

    @classmethod
    def classic(cls, **settings: Any) -> "LDA":
        """Make a model with tomotopy's usual set-up: beta 0.01, and 500 sweeps from one start.

        Text is split at white space, and every word is kept.

        Args:
            **settings: any of the constructor's, which override those.

        Returns:
            An unfitted model.
        """
        return cls(**_TOMOTOPY_SETTINGS | settings)

    def fit(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> "LDA":
        """Learn the topics of documents.

        Args:
            source: a `Corpus`, anything that one is made from, or a sparse matrix of counts.
            y: ignored. scikit-learn passes it.
            words: the word of each column of a matrix. By default it is the column's index.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if no word is left, or a count is negative, fractional or too large.
            SettingError: if there are more topics than words.
            MemoryLimitError: if the sampler's counts would not fit in memory.
        """
        self._fit(source, progress, words)
        return self

    def fit_transform(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> Float64s:
        """Learn the topics of documents and infer their proportions, reading the source once.

        Args:
            source: a `Corpus`, anything that one is made from, or a sparse matrix of counts.
            y: ignored. scikit-learn passes it.
            words: the word of each column of a matrix. By default it is the column's index.
            progress: show progress bars on stderr.

        Returns:
            What `transform` gives for the same documents.

        Raises:
            InputError: if no word is left, or a count is negative, fractional or too large.
            SettingError: if there are more topics than words.
        """
        return self._output(self._features(self._fit(source, progress, words)), source)

    def _fit(self, source: Source, progress: bool, words: ColumnWords = None) -> csr_matrix:
        self._check()
        if words is not None and is_dense_matrix(source):  # so its rows are no token ids
            source = csr_matrix(source)
        if issparse(source):
            matrix = _checked_counts(source)
            lexicon, columns = self._choose_columns(matrix, words)
            counts = matrix[:, columns]
        elif words is not None:
            raise SettingError("`words` names the columns of a matrix, and this is none")
        else:
            lexicon, matrix = self._learn_terms(self._read(source, progress))
            counts, columns = matrix, np.arange(matrix.shape[1])
        width = matrix.shape[1]
        del matrix  # the int32 copy is all that the sampler needs
        if (seen := np.count_nonzero(lexicon.vocabulary.counts)) < self.topic_count:
            raise SettingError(
                f"there are more topics than words: `topic_count` is {self.topic_count:,}, and "
                f"the documents have {seen:,} distinct words. Lower it, or keep more words"
            )
        if max(lexicon.vocabulary.counts.max(), counts.sum(axis=1).max()) > _MAX_COUNT:
            raise InputError(f"a word or a document has over {_MAX_COUNT:,} tokens")
        counts = counts.astype(np.int32)
        counts.sort_indices()
        self._topics, self._history = fit_lda(counts, LdaSettings._of(self), progress)
        self._columns, self._width = columns, width  # which of a matrix's columns are words
        self._set_fitted(lexicon)
        return counts

    def _choose_terms(
        self, terms: Corpus, settings: WordSettings, stemming: Stemming | None = None
    ) -> tuple[Lexicon, csr_matrix]:
        if not self.content_words or self.max_n or terms.tokenizer.name not in ("words", "chinese"):
            return super()._choose_terms(terms, settings)
        lexicon, counts = super()._choose_terms(terms, replace(settings, max_vocab=None))
        totals = lexicon.vocabulary.counts
        has_pairs = terms.tokenizer._makes_pairs and not self._has_ngrams
        fragments = find_fragments(terms.ids, terms.vocabulary) if has_pairs else []
        columns = np.flatnonzero(is_content_term(lexicon, counts, fragments, stemming))
        is_prose = totals[columns].sum() >= _MIN_CONTENT_FRACTION * totals.sum()
        if not is_prose or len(columns) < self.topic_count:
            columns = np.arange(len(totals))
        columns = columns[: self.max_vocab]
        return lexicon._replace(vocabulary=lexicon.vocabulary.take(columns)), counts[:, columns]

    def _choose_columns(self, counts: csr_matrix, words: ColumnWords) -> tuple[Lexicon, Int64s]:
        """Columns keep their order, and even empty ones stay unless a setting drops words."""
        types = _column_vocabulary(counts, words)
        if not counts.nnz:
            raise InputError("the matrix is empty: it has no count above 0")
        if words is None and isinstance(self.stop_words, str):
            raise SettingError("`stop_words` cannot apply to a matrix without its columns' `words`")
        if self.stemmer not in (None, NONE):
            raise SettingError(
                "`stemmer` cannot apply to a matrix: stem the words as you count them"
            )
        ranked = types._sorted_by_count()
        allowed = self._within_df_limits(counts)[ranked.ids_in(types)]
        chosen = choose_words(self, ranked, self._tokenizer_for(None), allowed)
        columns = np.sort(chosen.vocabulary.ids_in(types)).astype(np.int64)
        if len(columns) == np.count_nonzero(types.counts):
            columns = np.arange(len(types))
        return chosen._replace(vocabulary=types.take(columns)), columns

    def _count(self, source: Source, dtype: type | None = None) -> csr_matrix:
        known = self.vocabulary
        if issparse(source):
            counts = _checked_counts(source)
            if counts.shape[1] != self._width:
                raise InputError(
                    f"the matrix has {counts.shape[1]:,} columns, and the model was fitted on "
                    f"{self._width:,}: count the same words, in the same order"
                )
            return self._word_columns(counts)
        if known.integer:  # or every text would silently get the prior's proportions
            texts, source = list_texts(source)
            if texts and (counts := super()._count(texts, dtype)).nnz:
                return counts
            refuse_dense_matrix(source)
            source = self._read_new(as_texts(source))
            types = source.vocabulary
            if len(types) and not types.integer and (types.ids_in(known) < 0).all():
                raise InputError(
                    "the model's words are numbers, so it knows no word of these texts: give a "
                    "matrix of counts, or fit it with the columns' `words`"
                )
        return super()._count(source, dtype)

    def _word_columns(self, counts: csr_matrix) -> csr_matrix:
        """Select the columns that are words. SciPy's indexing would visit all of them."""
        if len(self._columns) == self._width:
            return counts
        words = self._columns.searchsorted(counts.indices)
        is_word = self._columns.take(words, mode="clip") == counts.indices
        return _nonzero_rows(counts.data * is_word, words, counts.indptr, len(self._columns))

    def _features(self, counts: csr_matrix) -> Float64s:
        return self._topics.fold_in(counts, self.workers)

    def _feature_names(self) -> Iterable[str]:
        return (f"lda{topic}" for topic in range(self.topic_count))

    def perplexity(self, source: Source) -> float:
        """Measure held-out perplexity by document completion.

        Each document's known tokens are split in two at random, with a fixed seed. One half gives
        its topic proportions, and the other is scored.

        Args:
            source: the documents, or a sparse matrix of their counts.

        Returns:
            The perplexity of the scored tokens. Lower is better.

        Raises:
            InputError: if the documents have too few known words.
        """
        counts = self._count(source)
        seen = np.random.default_rng(0).binomial(counts.data, 0.5)
        structure = counts.indices, counts.indptr, counts.shape[1]
        observed = _nonzero_rows(seen, *structure)
        held_out = _nonzero_rows(counts.data - seen, *structure)
        if not len(held_out.data):
            raise InputError(_TOO_FEW_WORDS)
        theta = self._features(observed)
        log_likelihood = self._topics.log_likelihood(held_out, theta, self.workers)
        return float(np.exp(-log_likelihood / held_out.data.sum()))

    def coherence(
        self, source: Source, topn: int = 10, *, per_topic: bool = False
    ) -> float | Float64s:
        """Measure NPMI coherence: how often each topic's top words occur in the same documents.

        Args:
            source: the reference documents, or a sparse matrix of their counts.
            topn: how many of each topic's likeliest words are paired.
            per_topic: return a score for each topic, instead of their mean.

        Returns:
            The mean normalised pointwise mutual information, from -1 to 1. Higher is better.

        Raises:
            InputError: if the documents have too few known words.
        """
        check_int("topn", topn, 2)
        check_flag("per_topic", per_topic)
        counts = self._count(source)
        if not counts.nnz or counts.shape[1] < 2:
            raise InputError(_TOO_FEW_WORDS)
        scores = npmi_coherence(counts, self._topics.top_words(topn))
        return scores if per_topic else float(scores.mean())

    def topics(self, topn: int = 10) -> list[list[tuple[Word, float]]]:
        """List the likeliest words of each topic.

        Args:
            topn: how many words for each topic.

        Returns:
            For each topic, the largest first, pairs of a word and its probability.
        """
        check_int("topn", topn, 1)
        words = self.vocabulary.words
        ranked = zip(self.topic_words, self._topics.top_words(topn).tolist(), strict=True)
        return [[(words[i], float(row[i])) for i in best] for row, best in ranked]

    @property
    def topic_words(self) -> Float64s:
        """p(word | topic), as a read-only matrix of topics by the words of `vocabulary`."""
        self._require_fitted()
        return read_only(self._topics.phi)

    @property
    def topic_sizes(self) -> Float64s:
        """The fraction of the fitted tokens that is in each topic."""
        self._require_fitted()
        totals = self._topics.counts.sum(axis=0, dtype=np.float64)
        return totals / totals.sum()

    @property
    def priors(self) -> tuple[Float64s, float]:
        """Each topic's alpha, and beta: as they were learnt or given."""
        self._require_fitted()
        return self._topics.alphas.copy(), self._topics.beta

    @property
    def history(self) -> list[Epoch]:
        """An `Epoch` for every 10 sweeps. Its loss is -log p(words, topics) per token."""
        return list(self._history) if self._is_fitted else []

    def _store(self, contents: Contents) -> None:
        topics, history = self._topics, list(map(astuple, self._history))
        contents.arrays.update(topic_counts=topics.counts, alphas=topics.alphas)
        contents.arrays["columns"] = self._columns
        contents.facts.update(beta=topics.beta, width=self._width, history=history)

    def _restore(self, contents: Contents) -> None:
        counts = contents.array("topic_counts", np.float32, len(self.vocabulary), self.topic_count)
        alphas = contents.array("alphas", np.float64, self.topic_count)
        self._topics = Topics(counts, alphas, float(contents.facts["beta"]))
        self._columns = contents.array("columns", np.int64, len(self.vocabulary))
        self._width = int(contents.facts["width"])
        self._history = [Epoch(*entry) for entry in contents.facts["history"]]
        if not (counts.min() >= 0 and 0 < counts.max() <= _MAX_COUNT + 1):
            raise ValueError("a topic's count is out of range")
        if not all(MIN_PRIOR <= prior <= MAX_PRIOR for prior in (*alphas, self._topics.beta)):
            raise ValueError("a prior is out of range")
        if (np.diff(self._columns, prepend=-1, append=self._width) <= 0).any():
            raise ValueError("a column is out of range, or out of order")


def _nonzero_rows(values: Int64s, columns: Indices, offsets: Indices, width: int) -> csr_matrix:
    """Make a matrix of the entries of CSR rows that are not 0."""
    kept = values != 0
    return csr_rows(values[kept], columns[kept].astype(np.int32), offsets_of(kept)[offsets], width)


def _checked_counts(matrix: spmatrix) -> csr_matrix:
    """Return a canonical int64 copy of a sparse matrix of counts."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        found = f"{matrix.dtype}{list(matrix.shape)}"
        raise WrongTypeError(f"a matrix needs a row of real counts for each document, not {found}")
    if matrix.shape[1] > _MAX_COUNT:
        raise InputError(f"the matrix has over {_MAX_COUNT:,} columns: keep only those in use")
    try:
        matrix = matrix.copy()
        if hasattr(matrix, "check_format"):  # SciPy's own loops trust the indices
            matrix.check_format(full_check=True)
        if matrix.format != "csr":
            cells = matrix.tocoo()
            matrix = csr_matrix(
                (cells.data.astype(np.float64), (cells.row, cells.col)), cells.shape
            )
    except ValueError as error:
        raise InputError(f"the matrix is damaged ({error}): build it again") from error
    values = matrix.data.astype(np.float64)
    if (bad := (values < 0) | (values > _MAX_COUNT) | (values != np.floor(values))).any():
        at = bad.argmax()
        row = matrix.indptr.searchsorted(at, "right") - 1
        raise InputError(
            f"the count {values[at]:g} in row {row:,}, column {matrix.indices[at]:,} is not a "
            f"whole number from 0 to {_MAX_COUNT:,}: LDA needs counts, not weights such as TF-IDF"
        )
    counts = _nonzero_rows(values.astype(np.int64), matrix.indices, matrix.indptr, matrix.shape[1])
    counts.sum_duplicates()
    return counts


def _column_vocabulary(counts: csr_matrix, words: ColumnWords) -> Vocabulary:
    """Return the word and the total of each column. Without `words`, a word is its index."""
    if words is not None and (isinstance(words, str | dict | set) or not np.iterable(words)):
        raise WrongTypeError(f"`words` must be a list in column order, not {type(words).__name__}")
    listed = list(range(counts.shape[1]) if words is None else words)
    if len(listed) != counts.shape[1]:
        raise InputError(f"there are {counts.shape[1]:,} columns and {len(listed):,} `words`")
    return Vocabulary.of(listed, counts.sum(axis=0).A1)
