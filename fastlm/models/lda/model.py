"""Latent Dirichlet allocation: documents as mixtures of topics, and topics as mixtures of words."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_flag, check_int
from fastlm._base.errors import InputError, SettingError
from fastlm._base.readonly import read_only
from fastlm._base.settings import document_settings
from fastlm._base.threads import count_threads
from fastlm.io.container import Contents
from fastlm.models.counts.terms import Vectorizer
from fastlm.models.lda.coherence import mean_npmi
from fastlm.models.lda.documents import (
    MAX_COUNT,
    check_not_dense_counts,
    check_not_text,
    checked_counts,
    name_columns,
)
from fastlm.models.lda.learning import LdaSettings, learn
from fastlm.models.lda.topics import Topics
from fastlm.text.count_matrix import largest_first
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon, choose_words
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.epochs import Epoch


@document_settings
@dataclass(kw_only=True, eq=False)
class LDA(LdaSettings, Vectorizer):
    """Topics by collapsed Gibbs sampling. Documents are any source, or a sparse count matrix."""

    kind = "lda"
    _fixed_by_fit = (*Vectorizer._fixed_by_fit, "topic_count")

    @classmethod
    def classic(cls, **settings: Any) -> "LDA":
        """Start from tomotopy's priors and a fixed 500 sweeps, and change the settings given."""
        return cls(**{"beta": 0.01, "sweeps": 500, "tolerance": 0, "starts": 1, **settings})

    def fit(
        self,
        source: Source,
        y: object = None,
        *,
        words: Iterable[Word] | None = None,
        progress: bool = False,
    ) -> "LDA":
        """Learn the topics of documents. `y` is ignored.

        Args:
            words: the word of each column of a matrix. By default it is the column's number.
        """
        self._fit(source, words, progress)
        return self

    def fit_transform(
        self,
        source: Source,
        y: object = None,
        *,
        words: Iterable[Word] | None = None,
        progress: bool = False,
    ) -> Float64s:
        """Fit, and return what `transform` gives for the same documents. They are read once."""
        return self._output(self._shares(self._fit(source, words, progress)), source)

    def _fit(self, source: Source, words: Iterable[Word] | None, progress: bool) -> csr_matrix:
        self._check()
        settings = LdaSettings._of(self)
        if issparse(source):
            given = checked_counts(source)
            lexicon, columns = self._choose_columns(given, words)
            counts, width = given[:, columns], given.shape[1]
        elif words is not None:
            raise SettingError(
                "`words` names the columns of a sparse matrix: give none with text, and turn a "
                "dense array into one with scipy.sparse.csr_matrix"
            )
        else:
            check_not_dense_counts(source)
            lexicon, counts = self._learn_terms(self._read(source, progress), np.int64)
            columns, width = np.arange(counts.shape[1]), counts.shape[1]
        if (seen := np.count_nonzero(lexicon.vocabulary.counts)) < self.topic_count:
            raise SettingError(
                f"there are more topics than words: `topic_count` is {self.topic_count:,}, and "
                f"the documents have {seen:,} distinct words. Lower it, or keep more words"
            )
        if max(lexicon.vocabulary.counts.max(), counts.sum(axis=1).max()) > MAX_COUNT:
            raise InputError(f"a word or a document has over {MAX_COUNT:,} tokens: fit on fewer")
        counts = counts.astype(np.int32)
        counts.sort_indices()
        self._topics, self._history = learn(counts, settings, progress)
        self._columns, self._width = columns, width
        self._set_fitted(lexicon)
        return counts

    def _choose_columns(
        self, counts: csr_matrix, words: Iterable[Word] | None
    ) -> tuple[Lexicon, Int64s]:
        """Columns keep their order, and even empty ones stay unless a setting drops words."""
        types, tokenizer = name_columns(counts, words), Tokenizer.of(self.tokenizer)
        if not counts.nnz:
            raise InputError("the matrix is empty: it has no count above 0")
        if words is None and isinstance(self.stop_words, str):
            raise SettingError("`stop_words` cannot apply to a matrix without its columns' `words`")
        ranked, allowed = types._sorted_by_count(), self._allowed_terms(counts)
        chosen = choose_words(self, ranked, tokenizer, allowed[ranked.ids_in(types)])
        columns = np.sort(chosen.vocabulary.ids_in(types)).astype(np.int64)
        if len(columns) == np.count_nonzero(types.counts):
            columns = np.arange(len(types))
        return chosen._replace(vocabulary=types.take(columns)), columns

    def _counts_of(self, source: Source) -> csr_matrix:
        self._require_fitted()
        if not issparse(source):
            check_not_dense_counts(source, self._width)
            if self.vocabulary.integer:
                check_not_text(source := self._read_new(as_texts(source)), self.vocabulary)
            return self._count(source, np.int64)
        counts = checked_counts(source)
        if counts.shape[1] != self._width:
            raise InputError(
                f"the matrix has {counts.shape[1]:,} columns, and the model was fitted on "
                f"{self._width:,}: count the same words, in the same order"
            )
        return counts[:, self._columns].sorted_indices()

    def _shares(self, counts: csr_matrix) -> Float64s:
        return self._learnt.shares(counts, count_threads(self.workers))

    def transform(self, source: Source) -> Float64s:
        """Return each document's shares of the topics, which sum to 1.

        A document gives the same bits in any batch. One without a known word gets the prior's.
        """
        return self._output(self._shares(self._counts_of(source)), source)

    def perplexity(self, source: Source) -> float:
        """Return the perplexity of half of each document's known words, given its other half."""
        scored = self._counts_of(source)
        given = scored.copy()
        given.data = np.random.default_rng(0).binomial(scored.data, 0.5)
        scored = scored - given
        given.eliminate_zeros()
        if not scored.nnz:
            raise InputError("the documents have too few known words to score: give more text")
        threads = count_threads(self.workers)
        likelihood = self._learnt.log_likelihood(scored, self._shares(given), threads)
        return float(np.exp(-likelihood / scored.sum()))

    def coherence(
        self, source: Source, topn: int = 10, *, per_topic: bool = False
    ) -> float | Float64s:
        """Return the mean NPMI of each topic's first words in these documents, from -1 to 1."""
        check_int("topn", topn, 2)
        check_flag("per_topic", per_topic)
        counts = self._counts_of(source)
        if not counts.nnz or counts.shape[1] < 2:
            raise InputError("the documents have too few known words to score: give more text")
        scores = mean_npmi(counts, np.array([largest_first(row, topn) for row in self.topic_words]))
        return scores if per_topic else float(scores.mean())

    def topics(self, topn: int = 10) -> list[list[tuple[Word, float]]]:
        """Return each topic's likeliest words, with their chances. The largest topic is first."""
        check_int("topn", topn, 1)
        words = self.vocabulary.words
        return [
            [(words[word], float(row[word])) for word in largest_first(row, topn)]
            for row in self.topic_words
        ]

    @property
    def _learnt(self) -> Topics:
        self._require_fitted()
        return self._topics

    @property
    def topic_words(self) -> Float64s:
        """Each topic's chances of the words in `vocabulary`. Rows sum to 1, and are read-only."""
        return read_only(self._learnt.chances)

    @property
    def topic_sizes(self) -> Float64s:
        """Each topic's share of the fitted tokens."""
        return self._learnt.sizes / self._learnt.sizes.sum()

    @property
    def priors(self) -> tuple[Float64s, float]:
        """Each topic's alpha, and beta: as they were learnt or given."""
        return self._learnt.alphas.copy(), self._learnt.beta

    @property
    def history(self) -> list[Epoch]:
        """An entry for every 10 sweeps. Its loss is -log p(words, topics) for each token."""
        return list(self._history) if self._is_fitted else []

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return the name of each column."""
        return np.array([f"lda{topic}" for topic in range(len(self._learnt.alphas))], object)

    def _store(self, contents: Contents) -> None:
        self._topics.store(contents)
        contents.arrays["columns"] = self._columns
        contents.facts.update(width=self._width, history=list(map(astuple, self._history)))

    def _restore(self, contents: Contents) -> None:
        self._topics = Topics.restore(contents, len(self.vocabulary), self.topic_count)
        self._columns = contents.array("columns", np.int64, len(self.vocabulary))
        self._width = int(contents.facts["width"])
        self._history = [Epoch(*entry) for entry in contents.facts["history"]]
        if not 0 <= self._columns.min() <= self._columns.max() < self._width:
            raise ValueError("a column is out of range")
