"""The inverted index: ranked and Boolean search of documents by their terms."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm._base.settings import document_settings, setting
from fastlm._base.threads import count_threads, map_slices
from fastlm.io.container import Contents
from fastlm.models.counts.boolean import Matches, evaluate_query
from fastlm.models.counts.collection import with_beir_ids
from fastlm.models.counts.document_store import DocumentStore, Hit, Id
from fastlm.models.counts.postings import Postings
from fastlm.models.counts.scorer import Formula, Queries, Ranked, Scorer
from fastlm.models.counts.terms import TermModel, Text, refuse_dense_matrix
from fastlm.models.counts.tfidf import WeightSettings
from fastlm.text.bags import ColumnWords
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.count_matrix import count_matrix
from fastlm.text.counted import TakesCounts, column_words
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.text.vocab.stemming import AUTO
from fastlm.text.vocab.vocabulary import Vocabulary, Word

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

Index = TypeVar("Index", bound="InvertedIndex")

_QUERIES_AT_ONCE = 32


class Pruning(NamedTuple):
    """What an index would save without its commonest terms: the result of `InvertedIndex.pruning`.

    Attributes:
        terms: the terms that are in the most documents.
        postings: the number of their postings.
        share: that number as a fraction of all postings.

    Example:
        >>> import fastlm
        >>> fastlm.InvertedIndex().fit(["fat cat", "fat rat"]).pruning(1)
        Pruning(terms=['fat'], postings=2, share=0.5)
    """

    terms: list[Word]
    postings: int
    share: float


@document_settings
@dataclass(kw_only=True, eq=False)
class InvertedIndex(WeightSettings, TermModel, TakesCounts):
    """A search index: for each term, the documents that contain it.

    `search` ranks documents by BM25 or by the cosine of TF-IDF rows, and `match` answers Boolean
    queries. The index keeps raw counts, so `set_params` changes the ranking without another `fit`.
    For search by meaning, see `SemanticIndex`.

    Raises:
        SettingError: if a setting is out of range.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["fat cat rat", "fat cat", "fat"]
        >>> index = fastlm.InvertedIndex().fit(texts, ids=["a", "b", "c"])
        >>> [hit.id for hit in index.search("rat cat")]
        ['a', 'b']
        >>> [hit.id for hit in index.match("fat AND NOT rat")]
        ['b', 'c']
    """

    kind = "index"
    _count_type = np.float32
    _mmap = "on request"

    stemmer: str = AUTO
    tf: str = "log"
    method: str = setting(
        "bm25", "Rank by BM25, or by the cosine of TF-IDF rows.", choices=("bm25", "tfidf")
    )
    k1: float = setting(1.5, "BM25's saturation: higher values let repeats count more.", high=1e6)
    b: float = setting(0.75, "BM25's document length normalisation, from 0 (none) to 1.", high=1)

    def _check(self) -> None:
        if self.kind == InvertedIndex.kind and self.method in ("semantic", "hybrid"):
            raise SettingError(f"the `method` {self.method} needs an encoder: use SemanticIndex")
        super()._check()

    def fit(
        self,
        source: Source,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "InvertedIndex":
        """Index documents.

        Args:
            source: a `Corpus`, anything that one is made from, or a folder in BEIR's layout; or
                counts, as a sparse matrix, bags of (id, count) or a Matrix Market file.
            ids: a distinct string or integer for each document. By default they count from 0.
            texts: what a hit shows of each document. They are saved with the index.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show a progress bar on stderr.

        Returns:
            The index itself.

        Raises:
            InputError: if no term is left, or `ids` or `texts` do not match the documents.
        """
        source, ids, texts = with_beir_ids(source, ids, texts)
        columns = column_words(words)
        corpus = self._read(self._first_documents(source, columns), progress)
        doc_store = DocumentStore.of(len(corpus), ids, texts)
        self._index(*self._learn_terms(corpus), doc_store)
        self._column_words = columns
        return self

    def _setting_that_needs_order(self) -> str | None:
        return "`word_ngrams` above 1" if self.word_ngrams > 1 else None

    def _index(self, lexicon: Lexicon, counts: "csr_matrix", doc_store: DocumentStore) -> None:
        postings = Postings.of(counts)
        self._scorer: Scorer | None = Scorer(self._formula, postings, lexicon, self.workers)
        self._postings = postings
        self._doc_store = doc_store
        self._set_fitted(lexicon)

    def add(
        self: Index,
        source: Source,
        *,
        ids: Iterable[Id] | None = None,
        texts: Iterable[str] | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> Index:
        """Add documents, with no training. A call copies the postings, so add many at once.

        Their new words become terms, unless `min_count`, `max_vocab`, `min_df` or `max_df` has
        chosen the terms.

        Args:
            source: a `Corpus`, anything that one is made from, or counts as for `fit`.
            ids: a new one for each document, if `fit` was given ids. Otherwise they count on.
            texts: what a hit shows of each document.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show a progress bar on stderr.

        Returns:
            The index itself.

        Raises:
            InputError: if an id is in use, or `ids` or `texts` do not match the documents.
            NotFittedError: before `fit`.
        """
        source = self._new_documents(source, words)
        refuse_dense_matrix(source)
        corpus = self._read_new(as_texts(source), progress)
        doc_store = self._doc_store.plus(len(corpus), ids, texts)
        if len(corpus):
            self._append(corpus, doc_store, progress)
        return self

    def _append(self, corpus: Corpus, doc_store: DocumentStore, progress: bool) -> None:
        terms = self._terms_of(corpus, self._lexicon)
        vocabulary = self._vocabulary_with(terms.vocabulary)
        counts = count_matrix(terms, vocabulary, self._count_type, self.workers)
        self._postings = self._postings.checked().plus(counts)
        self._scorer = None
        self._doc_store = doc_store
        self._set_fitted(self._lexicon._replace(vocabulary=vocabulary))

    def _vocabulary_with(self, terms: Vocabulary) -> Vocabulary:
        """Under a limit, a term that looks new may have been left out, and would lack postings."""
        lexicon = self._lexicon
        min_df, max_df = self._df_limits(self.document_count)
        has_df_limit = min_df > 1 or max_df < self.document_count
        if has_df_limit or self.min_count > 1 or self.max_vocab is not None:
            return lexicon.vocabulary
        are_words = lexicon.stemming is None and not self._has_ngrams
        is_kept = terms._frequent(1, lexicon.stopped if are_words else ())
        return lexicon.vocabulary.plus(terms.take(np.flatnonzero(is_kept)))

    @property
    def document_count(self) -> int:
        """The number of indexed documents, including empty ones."""
        self._require_fitted()
        return self._doc_store.size

    @property
    def posting_count(self) -> int:
        """The number of postings: pairs of a term and a document that contains it."""
        self._require_fitted()
        return len(self._postings.documents)

    def postings(self, term: Word) -> dict[Id, int]:
        """Return the posting list of a term.

        Args:
            term: a string, or an integer token. A word that is no term stands for its stem.

        Returns:
            The term's count in each document that contains it, by id. It is empty for an unknown
            term.

        Raises:
            WrongTypeError: if `term` is neither a string nor an integer.
        """
        if not isinstance(term, str | int | np.integer):
            raise WrongTypeError(f"a term is a string or an integer, not {type(term).__name__}")
        column = self._lexicon.find(term)
        span = self._postings.span(-1 if column is None else column)
        ids = self._doc_store.ids_of(self._postings.documents[span].tolist())
        return dict(zip(ids, self._postings.counts[span].astype(np.int64).tolist(), strict=True))

    def match(self, query: str) -> list[Hit]:
        """Find the documents that satisfy a Boolean query.

        Args:
            query: words, brackets and operators in capitals, as in "cat AND (rat OR NOT fat)".

        Returns:
            The matching documents in their order, each with the score 1.

        Raises:
            InputError: if the query is malformed, or has a stop word.
        """
        self._require_fitted()
        rows = evaluate_query(query, self._documents_with).listed(self.document_count)
        return self._doc_store.hits(rows, np.ones(len(rows)))

    def _documents_with(self, word: str) -> Matches:
        """Find the documents that contain all the tokens of a query's word."""
        if self._lexicon.tokenizer._normalize(word) in self._lexicon.stopped:
            raise InputError(f"{word!r} is among the `stop_words`, so the index cannot match it")
        is_number = self.vocabulary.integer and word.removeprefix("-").isdecimal()
        terms = set(self._columns_of([int(word)] if is_number else word)) or {-1}
        lists = (self._postings.documents[self._postings.span(term)] for term in terms)
        return reduce(and_, map(Matches, lists))

    def pruning(self, terms: int) -> Pruning:
        """Measure what leaving out the commonest terms would save. The index is not changed.

        Args:
            terms: how many terms to leave out, starting with that in the most documents.

        Returns:
            Those terms, and the number and the fraction of postings that are theirs.
        """
        check_int("terms", terms, 0)
        words = self.vocabulary.words
        frequencies = self._postings.frequencies
        commonest = np.argsort(-frequencies, kind="stable")[:terms]
        saved = int(frequencies[commonest].sum())
        return Pruning([words[term] for term in commonest], saved, saved / self.posting_count)

    def search(self, query: Text, topn: int = 10) -> list[Hit]:
        """Rank the documents for one query.

        Args:
            query: a text, or a list of tokens. Unknown words are ignored.
            topn: the most hits to return.

        Returns:
            The documents that score above 0, the best first.
        """
        check_int("topn", topn, 1)
        rows, scores = self._rank_one(self._new_document(query), topn)
        return self._doc_store.hits_of(rows, scores)

    def search_batch(
        self, queries: Source, topn: int = 10, *, words: ColumnWords = None
    ) -> list[list[Hit]]:
        """Rank the documents for many queries, on all threads.

        Args:
            queries: a `Corpus`, anything that one is made from, or counts as for `fit`.
            topn: the most hits for each query.
            words: the word of each column of counts. By default, as given to `fit`.

        Returns:
            What `search` gives for each query.
        """
        check_int("topn", topn, 1)
        queries = self._new_documents(queries, words)
        return [self._doc_store.hits_of(*ranked) for ranked in self._rank_all(queries, topn)]

    def _rank_one(self, query: Text, k: int) -> Ranked:
        counts, terms = self._count_one(query)
        return self._current_scorer().top(Queries(counts, terms, (0, len(terms))), k)[0]

    def _rank_all(self, queries: Source, k: int) -> list[Ranked]:
        counted = Queries.of(self._count(queries, np.float64))
        scorer = self._current_scorer()

        def rank(rows: slice) -> list[Ranked]:
            return scorer.top(counted.part(rows), k)

        count = len(counted.offsets) - 1
        batches = map_slices(rank, count, _QUERIES_AT_ONCE, count_threads(self.workers))
        return [ranked for batch in batches for ranked in batch]

    @property
    def _formula(self) -> Formula:
        return Formula(self.method, self.k1, self.b, self.tf, self.idf, self.log_base)

    def _current_scorer(self) -> Scorer:
        scorer = self._scorer  # another thread may replace it
        if scorer is None or scorer.formula != self._formula:
            self._check()
            postings = self._postings.checked()
            scorer = self._scorer = Scorer(self._formula, postings, self._lexicon, self.workers)
        return scorer

    def _store(self, contents: Contents) -> None:
        self._doc_store.store(contents)
        self._postings.store(contents)
        contents.arrays["posting_weights"] = self._current_scorer().weights

    def _restore(self, contents: Contents) -> None:
        self._doc_store = DocumentStore.restore(contents)
        postings = Postings.restore(contents, len(self.vocabulary), self._doc_store.size)
        self._postings = postings
        self._scorer = None
        if "posting_weights" in contents.arrays:
            weights = contents.array("posting_weights", np.float32, len(postings.documents))
            self._scorer = Scorer(self._formula, postings, self._lexicon, self.workers, weights)
