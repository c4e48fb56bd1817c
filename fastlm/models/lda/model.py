"""The public class of latent Dirichlet allocation."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import astuple, dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from fastlm._base.arrays import Float64s
from fastlm._base.checks import check_flag, check_int
from fastlm._base.errors import InputError, SettingError
from fastlm._base.readonly import read_only
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.models.counts.terms import Columns, Vectorizer, refuse_dense_matrix
from fastlm.models.lda.coherence import confirmations, window_size
from fastlm.models.lda.content_words import is_content_term
from fastlm.models.lda.fitting import Prior, fit_lda, sampler_counts
from fastlm.models.lda.settings import MAX_PRIOR, MIN_PRIOR, LdaSettings
from fastlm.models.lda.topics import Topics
from fastlm.text.bags import MAX_COUNT, ColumnWords, find_counts, nonzero_rows
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.reader import Source
from fastlm.text.tokenization.fragments import find_fragments
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.stemming import Stemming
from fastlm.text.vocab.vocabulary import Vocabulary, Word, locate_words
from fastlm.training.epochs import Epoch

_TOMOTOPY_SETTINGS: dict[str, Any] = {
    "beta": 0.01,
    "sweeps": 500,
    "tolerance": 0,
    "starts": 1,
    "content_words": False,
    "tokenizer": default_tokenizer.WHITESPACE,
}
_COMMON_TERMS = 500
_MIN_CONTENT_FRACTION = 0.05  # of the tokens. Text with less is no prose, but ids or letters
_TOO_FEW_WORDS = "the documents have too few known words to score: give more text"


@document_settings
@dataclass(kw_only=True, eq=False)
class LDA(LdaSettings, Vectorizer):
    """Latent Dirichlet allocation: each document is a mixture of topics, and each topic of words.

    The topics are fitted by collapsed Gibbs sampling, and the priors by Minka's fixed point.
    `transform` gives each document's topic proportions, a float64 row that sums to 1, by CVB0. It
    draws nothing at random, and a document without a known word gets the prior's proportions.

    Every method that takes documents also takes their counts: a SciPy sparse matrix, bags of
    (id, count) or a Matrix Market file.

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
    _left_out = cast(Sequence[Word], ())  # common terms that the fit did not keep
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

    def _fit(self, source: Source, progress: bool, words: ColumnWords) -> csr_matrix:
        fitting = copy(self)  # which notes the words that it leaves out
        fitting._left_out = ()
        lexicon, counts, columns = fitting._learn(source, progress, words)
        vocabulary = lexicon.vocabulary
        if (seen := np.count_nonzero(vocabulary.counts)) < self.topic_count:
            raise SettingError(
                f"there are more topics than words: `topic_count` is {self.topic_count:,}, and "
                f"the documents have {seen:,} distinct words. Lower it, or keep more words"
            )
        counts = sampler_counts(counts)  # so that only the int32 copy is kept while sampling
        self._topics, self._history = fit_lda(counts, LdaSettings._of(self), progress)
        self._columns = columns or Columns(np.arange(len(vocabulary)), len(vocabulary))
        self._left_out = fitting._left_out
        self._set_fitted(lexicon)
        return counts

    def update(self, source: Source, *, progress: bool = False) -> "LDA":
        """Learn from more documents. The topics keep their numbers, and the priors their values.

        Only the new tokens are sampled, and the earlier ones count as much as they do. New words
        of texts join the vocabulary, as far as the settings allow.

        Args:
            source: a `Corpus`, or anything that one is made from, or counts as for `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the documents have no word that the model knows or can add.
            NotFittedError: before `fit`.
        """
        self._check()
        documents = self._read_more(source, progress)
        grown = copy(self)  # so that a failure leaves the model as it was
        if isinstance(documents, Corpus):
            grown._add_words(self._new_words(documents))
        counts = grown._count(documents)
        if not counts.nnz:
            raise InputError("the documents have no word that the model knows or can add")
        known = grown._topics
        prior = Prior(known.alphas, known.beta, known.counts)
        self._topics, history = fit_lda(counts, LdaSettings._of(self), progress, prior)
        self._history = self._history + history
        self._columns = grown._columns
        words = grown.vocabulary
        totals = words.counts + counts.sum(axis=0).A1
        vocabulary = Vocabulary(words.text, words.offsets, totals, words.integer)
        self._set_fitted(self._lexicon._replace(vocabulary=vocabulary))
        return self

    def _new_words(self, corpus: Corpus) -> Vocabulary:
        """Choose the unknown terms that a fit on these documents would keep, with counts of 0."""
        known = self._lexicon
        none = Vocabulary.of([])
        if corpus.vocabulary.integer != known.vocabulary.integer:
            return none
        terms = self._terms_of(corpus, known)
        settings = WordSettings._of(self, max_vocab=None)
        if self._has_ngrams or known.stemming:  # the stop words went before the terms were made
            settings.stop_words = None
        try:
            lexicon, counts = super()._choose_terms(terms, settings)
        except InputError:  # the settings leave none
            return none
        words = lexicon.vocabulary
        is_new = words.ids_in(known.vocabulary) < 0
        is_new[locate_words(self._left_out, words)] = False
        if self._keeps_content_words(terms):
            is_new &= self._is_content(terms, lexicon, counts, known.stemming)
        room = self.max_vocab and max(0, self.max_vocab - len(known.vocabulary))
        new = words.take(np.flatnonzero(is_new)[:room])
        return Vocabulary(new.text, new.offsets, np.zeros(len(new), np.int64), new.integer)

    def _add_words(self, new: Vocabulary) -> None:
        if not len(new):
            return
        kept, width = cast(Columns, self._columns)
        self._columns = Columns(np.append(kept, width + np.arange(len(new))), width + len(new))
        counts = np.pad(self._topics.counts, ((0, len(new)), (0, 0)))
        self._topics = replace(self._topics, counts=counts)
        self._set_fitted(self._lexicon._replace(vocabulary=self.vocabulary.plus(new)))

    def _keeps_content_words(self, terms: Corpus) -> bool:
        is_filtered = terms.tokenizer.name in ("words", "chinese") or terms.tokenizer.is_custom
        return self.content_words and not self.max_n and is_filtered

    def _is_content(
        self, terms: Corpus, lexicon: Lexicon, counts: csr_matrix, stemming: Stemming | None
    ) -> NDArray[np.bool_]:
        if terms.tokenizer.is_custom:  # segmenters of Thai and Chinese return the spaces too
            return np.array([not str(word).isspace() for word in lexicon.vocabulary])
        has_pairs = terms.tokenizer._makes_pairs and not self._has_ngrams
        fragments = find_fragments(terms.ids, terms.vocabulary) if has_pairs else []
        return is_content_term(lexicon, counts, fragments, stemming)

    def _choose_terms(
        self, terms: Corpus, settings: WordSettings, stemming: Stemming | None = None
    ) -> tuple[Lexicon, csr_matrix]:
        if self._keeps_content_words(terms):
            lexicon, counts = self._choose_content_terms(terms, settings, stemming)
        else:
            lexicon, counts = super()._choose_terms(terms, settings)
        # A few new documents could not tell that these are too common to describe a topic.
        common = terms.vocabulary.take(np.arange(min(_COMMON_TERMS, len(lexicon.vocabulary))))
        is_left_out = common.ids_in(lexicon.vocabulary) < 0
        self._left_out = list(common.take(np.flatnonzero(is_left_out)))
        return lexicon, counts

    def _choose_content_terms(
        self, terms: Corpus, settings: WordSettings, stemming: Stemming | None
    ) -> tuple[Lexicon, csr_matrix]:
        lexicon, counts = super()._choose_terms(terms, replace(settings, max_vocab=None))
        totals = lexicon.vocabulary.counts
        columns = np.flatnonzero(self._is_content(terms, lexicon, counts, stemming))
        is_prose = totals[columns].sum() >= _MIN_CONTENT_FRACTION * totals.sum()
        if not is_prose or len(columns) < self.topic_count:
            columns = np.arange(len(totals))
        columns = columns[: self.max_vocab]
        return lexicon._replace(vocabulary=lexicon.vocabulary.take(columns)), counts[:, columns]

    def _features(self, counts: csr_matrix) -> Float64s:
        return self._topics.fold_in(counts, self.workers)

    def _feature_names(self) -> Iterable[str]:
        return (f"lda{topic}" for topic in range(self.topic_count))

    def perplexity(self, source: Source) -> float:
        """Measure held-out perplexity by document completion.

        Each document's known tokens are split in two at random, with a fixed seed. One half gives
        its topic proportions, and the other is scored.

        Args:
            source: the documents, or their counts.

        Returns:
            The perplexity of the scored tokens. Lower is better.

        Raises:
            InputError: if the documents have too few known words.
        """
        counts = self._count(source)
        seen = np.random.default_rng(0).binomial(counts.data, 0.5)
        structure = counts.indices, counts.indptr, counts.shape[1]
        observed = nonzero_rows(seen, *structure)
        held_out = nonzero_rows(counts.data - seen, *structure)
        if not len(held_out.data):
            raise InputError(_TOO_FEW_WORDS)
        theta = self._features(observed)
        log_likelihood = self._topics.log_likelihood(held_out, theta, self.workers)
        return float(np.exp(-log_likelihood / held_out.data.sum()))

    def coherence(
        self,
        source: Source,
        topn: int = 10,
        *,
        measure: str = "npmi",
        window: int | None = None,
        per_topic: bool = False,
    ) -> float | Float64s:
        """Measure coherence: how often each topic's top words occur together.

        Args:
            source: the reference documents. The measures by documents also take their counts.
            topn: how many of each topic's likeliest words are paired. gensim takes 20.
            measure: "npmi" or "u_mass", by documents; "c_v", "c_uci" or "c_npmi", by sliding
                windows. The first is normalised pointwise mutual information, from -1 to 1.
            window: the tokens in a window. The default is 110 for "c_v", and else 10.
            per_topic: return a score for each topic, instead of their mean.

        Returns:
            The coherence. Higher is better.

        Raises:
            InputError: if the documents have too few known words.
            SettingError: if `measure` is unknown, or slides a window over counts or n-grams.
        """
        check_int("topn", topn, 2)
        check_flag("per_topic", per_topic)
        size = window_size(measure, window)
        if size is None:
            counts = self._count(source)
            ids = counts.indices
            offsets = counts.indptr
        else:
            refuse_dense_matrix(source)
            counted, source = find_counts(source)
            if counted is not None or self._has_ngrams:
                raise SettingError(
                    f"the `measure` {measure} needs words in their order, which counts and n-grams "
                    "lack: choose npmi or u_mass"
                )
            ids, offsets = self._encode(source)
        if ids.max(initial=-1) < 0 or len(self.vocabulary) < 2:
            raise InputError(_TOO_FEW_WORDS)
        top_words = self._topics.top_words(topn).tolist()
        topics = confirmations(top_words, ids, offsets, measure, size, self.workers)
        scores = np.array([topic.mean() for topic in topics])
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
        topics = self._topics
        history = list(map(astuple, self._history))
        contents.arrays.update(topic_counts=topics.counts, alphas=topics.alphas)
        contents.facts.update(beta=topics.beta, history=history, left_out=self._left_out)
        super()._store(contents)

    def _restore(self, contents: Contents) -> None:
        counts = contents.array("topic_counts", np.float32, len(self.vocabulary), self.topic_count)
        alphas = contents.array("alphas", np.float64, self.topic_count)
        self._topics = Topics(counts, alphas, float(contents.facts["beta"]))
        super()._restore(contents)
        self._left_out = list(contents.facts.get("left_out", ()))
        self._history = [Epoch(*entry) for entry in contents.facts["history"]]
        if not (counts.min() >= 0 and 0 < counts.max() <= MAX_COUNT + 1):
            raise ValueError("a topic's count is out of range")
        if not all(MIN_PRIOR <= prior <= MAX_PRIOR for prior in (*alphas, self._topics.beta)):
            raise ValueError("a prior is out of range")
        if self._columns is None:
            raise ValueError("the columns are missing")
