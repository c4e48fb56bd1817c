"""The bases of the document models: choosing terms, and counting them in documents."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_int, check_number
from fastlm._base.errors import InputError, SettingError
from fastlm._base.settings import setting
from fastlm._base.warning import UnsegmentedTextWarning
from fastlm.io.container import Contents
from fastlm.models.counts.ngram_terms import count_ngrams, extract_ngrams
from fastlm.models.counts.transformer import Transformer
from fastlm.text.bags import (
    Bags,
    ColumnWords,
    checked_matrix,
    find_counts,
    is_dense_matrix,
    name_columns,
    nonzero_rows,
    whole_counts,
)
from fastlm.text.batches import are_few, join_batches, list_texts, map_batches
from fastlm.text.corpora import default_tokenizer
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix, csr_rows, document_frequencies
from fastlm.text.model import TextModel
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.vocab.lexicon import Lexicon, choose_words, without_surrogates
from fastlm.text.vocab.settings import WordSettings
from fastlm.text.vocab.stemming import NONE, Stemming, choose_language, stemmer_setting
from fastlm.text.vocab.vocabulary import Vocabulary, Word

if TYPE_CHECKING:  # SciPy is slow to import, and one query needs no matrix
    from scipy.sparse import csr_matrix

Text = str | Iterable[Word]
Model = TypeVar("Model", bound="Vectorizer")

_MAX_N = 100


def refuse_dense_matrix(source: object) -> None:
    if is_dense_matrix(source):
        raise InputError(
            "the rows of a dense array may be counts or token ids. For token ids, give "
            "fastlm.Corpus(array). For counts, give scipy.sparse.csr_matrix(array)"
        )


def _check_df_limit(name: str, limit: object) -> None:
    if isinstance(limit, Integral):
        check_int(name, limit, 0)
    else:
        check_number(name, limit, 0, 1)


@dataclass(kw_only=True, eq=False)
class TermModel(TextModel):
    """A model of documents as bags of terms: words, word n-grams and character n-grams."""

    _fixed_by_fit: ClassVar[tuple[str, ...]] = ("word_ngrams", "min_n", "max_n")
    _missing_settings: ClassVar[dict[str, Any]] = {
        "word_ngrams": 1,
        "min_n": 1,
        "max_n": 0,
        "stemmer": NONE,
    }
    _count_type: ClassVar[type] = np.int64  # that of its weights, which overwrite the counts
    _default_tokenizer = default_tokenizer.WORDS

    stemmer: str = stemmer_setting(NONE)
    min_df: int | float = setting(
        1,
        "Leave out terms that occur in fewer documents. A float is a fraction of the documents.",
        check=partial(_check_df_limit, "min_df"),
    )
    max_df: int | float = setting(
        1.0,
        "Leave out terms that occur in more documents. A float is a fraction of the documents.",
        check=partial(_check_df_limit, "max_df"),
    )
    word_ngrams: int = setting(
        1, "The length of the longest word n-gram; 0 for character n-grams alone.", high=_MAX_N
    )
    min_n: int = setting(1, "The length of the shortest character n-gram.", high=_MAX_N)
    max_n: int = setting(0, "The length of the longest character n-gram; 0 for none.", high=_MAX_N)

    def _check(self) -> None:
        super()._check()
        if 0 < self.max_n < self.min_n:
            raise SettingError(f"`max_n` must be 0, or at least `min_n`, which is {self.min_n}")
        if not self.word_ngrams and not self.max_n:
            raise SettingError("there are no terms while `word_ngrams` and `max_n` are both 0")

    @property
    def _has_ngrams(self) -> bool:
        return self.word_ngrams != 1 or self.max_n > 0

    @property
    def _ngram_lengths(self) -> tuple[int, int, int]:
        return self.word_ngrams, self.min_n, self.max_n

    def _terms_of(self, corpus: Corpus, words: Lexicon) -> Corpus:
        """Return the same documents with their terms for tokens."""
        corpus = words.stemmed(corpus)
        if not self._has_ngrams:
            return corpus
        stopped = () if words.stemming else words.stopped  # stemming has dropped them
        return extract_ngrams(corpus, self._ngram_lengths, stopped, self.workers)

    def _corpus(self, *arguments: Any, **options: Any) -> Corpus:
        if not self.max_n:
            return super()._corpus(*arguments, **options)
        with warnings.catch_warnings():  # character n-grams need no spaces between words
            warnings.simplefilter("ignore", UnsegmentedTextWarning)
            return super()._corpus(*arguments, **options)

    def _read(self, source: Source, progress: bool = False) -> Corpus:
        refuse_dense_matrix(source)
        return super()._read(source, progress)

    def _learn_terms(self, corpus: Corpus) -> tuple[Lexicon, "csr_matrix"]:
        """Choose the vocabulary, and return it with the document-term matrix."""
        corpus.require_tokens()
        settings = WordSettings._of(self)
        types, tokenizer = corpus.vocabulary, corpus.tokenizer
        language = choose_language(self.stemmer, types, tokenizer)
        if not (self._has_ngrams or language):
            return self._choose_terms(corpus, settings)
        # Stop words go before stems and n-grams are formed, and the other limits apply after.
        words = choose_words(replace(settings, min_count=1), types, tokenizer, stemmer=language)
        terms = self._terms_of(corpus, words)
        lexicon, counts = self._choose_terms(
            terms, replace(settings, stop_words=None), words.stemming
        )
        return words._replace(vocabulary=lexicon.vocabulary), counts

    def _choose_terms(
        self, terms: Corpus, settings: WordSettings, stemming: Stemming | None = None
    ) -> tuple[Lexicon, "csr_matrix"]:
        """Apply the limits. A subclass may need the `stemming` that made the terms."""
        choose = partial(choose_words, settings, terms.vocabulary, terms.tokenizer)
        low, high = self._df_limits(len(terms))
        if low <= 1 and high >= len(terms):
            lexicon = choose()
            return lexicon, count_matrix(terms, lexicon.vocabulary, self._count_type, self.workers)
        counts = count_matrix(terms, terms.vocabulary, self._count_type, self.workers)
        lexicon = choose(self._within_df_limits(counts))
        return lexicon, counts[:, lexicon.vocabulary.ids_in(terms.vocabulary)]

    def _df_limits(self, documents: int) -> list[float]:
        # Rounding keeps 0.07 of 100 documents from being just above 7.
        limits = self.min_df, self.max_df
        return [x if isinstance(x, Integral) else round(float(x) * documents, 6) for x in limits]

    def _within_df_limits(self, counts: "csr_matrix") -> NDArray[np.bool_]:
        low, high = self._df_limits(counts.shape[0])
        frequencies = document_frequencies(counts)
        return (frequencies >= low) & (frequencies <= high)

    def _count(self, source: Source, dtype: type | None = None) -> "csr_matrix":
        """Return the document-term matrix of new documents."""
        return self._count_texts(*list_texts(source), dtype)

    def _count_texts(
        self, texts: list[Any] | None, source: Source, dtype: type | None
    ) -> "csr_matrix":
        """The first two arguments are what `list_texts` returns."""
        lexicon = self._require_fitted()
        known = lexicon.vocabulary
        dtype = dtype or self._count_type
        if texts and not self._has_ngrams:
            bags = join_batches(map_batches(lexicon.reader.bags, texts, self.workers))
        elif texts and are_few(texts):
            bags = count_ngrams(texts, self._ngram_lengths, lexicon)
        else:
            refuse_dense_matrix(source)
            terms = self._terms_of(self._read_new(as_texts(source)), lexicon)
            columns = known._table.find_all(terms.vocabulary.text, terms.vocabulary.offsets)
            return count_matrix(terms, known, dtype, self.workers, columns)
        columns, counts, offsets = bags
        return csr_rows(counts.astype(dtype, copy=False), columns, offsets, len(known))

    def _columns_of(self, text: Text) -> list[int]:
        """Return each token's column, or -1. Unlike a corpus, this costs nothing per known term."""
        if not self.word_ngrams:
            raise SettingError("whole words are no terms while `word_ngrams` is 0: fit with 1")
        return self._lexicon.ids_of(text).tolist()

    def _count_one(self, text: Text) -> tuple[Float64s, Int64s]:
        """Return one sparse row: the counts of a text's known terms, and their sorted columns."""
        if self._has_ngrams:
            row = self._count([text], np.float64)
            return row.data, row.indices.astype(np.int64)
        columns, counts = self._lexicon.reader.bag(without_surrogates(text))
        return counts.astype(np.float64), columns.astype(np.int64)


class Columns(NamedTuple):
    """Which columns of a matrix of counts are a model's words."""

    kept: Int64s
    width: int

    def select(self, counts: "csr_matrix") -> "csr_matrix":
        """SciPy's indexing would visit all the columns."""
        if len(self.kept) == self.width:
            return counts
        words = self.kept.searchsorted(counts.indices)
        is_word = self.kept.take(words, mode="clip") == counts.indices
        return nonzero_rows(counts.data * is_word, words, counts.indptr, len(self.kept))


@dataclass(kw_only=True, eq=False)
class Vectorizer(TermModel, Transformer):
    """A model that counts the terms of documents, and turns the counts into rows of features.

    It also takes documents that are counted already.
    """

    _columns = cast(Columns | None, None)  # after a fit on counts. An annotation would make a field

    def _fit(self, source: Source, progress: bool, words: ColumnWords) -> "csr_matrix":
        """Fit the model, and return the documents' counts."""
        lexicon, counts, self._columns = self._learn(source, progress, words)
        self._set_fitted(lexicon)
        return counts

    def _learn(
        self, source: Source, progress: bool, words: ColumnWords
    ) -> tuple[Lexicon, "csr_matrix", Columns | None]:
        """Choose the terms of texts or of counts, and return them with the documents' counts."""
        self._check()
        counted, source = find_counts(source, words)
        if counted is None:
            return *self._learn_terms(self._read(source, progress)), None
        if words is None and isinstance(self.stop_words, str):
            raise SettingError("`stop_words` cannot apply to a matrix without its columns' `words`")
        counts, types = name_columns(counted, words)
        lexicon, columns = self._choose_columns(counts, types)
        return lexicon, columns.select(counts).astype(self._count_type, copy=False), columns

    def _choose_columns(self, counts: "csr_matrix", types: Vocabulary) -> tuple[Lexicon, Columns]:
        """Columns keep their order, and even empty ones stay unless a setting drops words."""
        if not counts.nnz:
            raise InputError("the matrix is empty: it has no count above 0")
        if self.stemmer not in (None, NONE):
            raise SettingError(
                "`stemmer` cannot apply to a matrix: stem the words as you count them"
            )
        ranked = types._sorted_by_count()
        allowed = self._within_df_limits(counts)[ranked.ids_in(types)]
        chosen = choose_words(self, ranked, self._tokenizer_for(None), allowed)
        kept = np.sort(chosen.vocabulary.ids_in(types)).astype(np.int64)
        if len(kept) == np.count_nonzero(types.counts):
            kept = np.arange(len(types))
        return chosen._replace(vocabulary=types.take(kept)), Columns(kept, len(types))

    def _count_texts(
        self, texts: list[Any] | None, source: Source, dtype: type | None
    ) -> "csr_matrix":
        known = self.vocabulary
        counted, source = (None, source) if texts else find_counts(source)
        if counted is not None:
            return self._known_counts(counted).astype(dtype or self._count_type, copy=False)
        if not known.integer or self._columns is None:
            return super()._count_texts(texts, source, dtype)
        if texts and (counts := super()._count_texts(texts, source, dtype)).nnz:
            return counts
        refuse_dense_matrix(source)
        corpus = self._read_new(as_texts(source))
        types = corpus.vocabulary
        if len(types) and not types.integer and (types.ids_in(known) < 0).all():
            raise InputError(  # or every text would silently count as empty
                "the model's words are numbers, so it knows no word of these texts: give a "
                "matrix of counts, or fit it with the columns' `words`"
            )
        return super()._count_texts(None, corpus, dtype)

    def _read_more(self, source: Source, progress: bool) -> Any:
        """Read a source once for a fitted model, as a corpus or else as `find_counts` gives it."""
        self._require_fitted()
        refuse_dense_matrix(source)
        counted, source = find_counts(source)
        return self._read_new(as_texts(source), progress) if counted is None else counted

    def _known_counts(self, counted: Any) -> "csr_matrix":
        """Take the model's words from what `find_counts` found."""
        width = len(self.vocabulary) if self._columns is None else self._columns.width
        matrix = counted.matrix(width) if isinstance(counted, Bags) else checked_matrix(counted)
        if matrix.shape[1] != width:
            raise InputError(
                f"the matrix has {matrix.shape[1]:,} columns, and the model was fitted on "
                f"{width:,}: count the same words, in the same order"
            )
        counts = whole_counts(matrix)
        return counts if self._columns is None else self._columns.select(counts)

    def _store(self, contents: Contents) -> None:
        if self._columns is not None:
            contents.arrays["columns"], contents.facts["width"] = self._columns

    def _restore(self, contents: Contents) -> None:
        if "columns" in contents.arrays:
            kept = contents.array("columns", np.int64, len(self.vocabulary))
            self._columns = Columns(kept, int(contents.facts["width"]))
            if (np.diff(kept, prepend=-1, append=self._columns.width) <= 0).any():
                raise ValueError("a column is out of range, or out of order")

    def _features(self, counts: "csr_matrix") -> Any:
        """Turn counts into features. This may overwrite them."""
        raise NotImplementedError

    def fit(
        self: Model,
        source: Source,
        y: object = None,
        *,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> Model:
        """Learn the terms of documents, and any weights of them.

        Args:
            source: a `Corpus`, or anything that one is made from; or counts, as a sparse matrix,
                bags of (id, count) or a Matrix Market file.
            y: ignored. scikit-learn passes it.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show a progress bar on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if no term is left, or a count is negative, fractional or too large.
        """
        self._fit(source, progress, words)
        return self

    def fit_transform(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> Any:
        """Fit on documents and return their rows, reading the source once.

        Args:
            source: a `Corpus`, or anything that one is made from; or counts, as a sparse matrix,
                bags of (id, count) or a Matrix Market file.
            y: ignored. scikit-learn passes it.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show a progress bar on stderr.

        Returns:
            What `transform` gives for the same documents.

        Raises:
            InputError: if no term is left, or a count is negative, fractional or too large.
        """
        return self._output(self._features(self._fit(source, progress, words)), source)

    def transform(self, source: Source) -> Any:
        """Turn documents into rows of features. Unknown words are left out.

        Args:
            source: a `Corpus`, or anything that one is made from, or counts as for `fit`. A bare
                string is a path.

        Returns:
            A row for each document: a SciPy CSR matrix over the terms from `BagOfWords` and
            `TfIdf`, and an array over the topics from `LSA` and `LDA`. After `set_output`, it is a
            data frame.

        Raises:
            NotFittedError: before `fit`.
        """
        return self._output(self._features(self._count(source)), source)
