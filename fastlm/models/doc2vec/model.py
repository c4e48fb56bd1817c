"""The Doc2Vec model."""

from collections.abc import Collection, Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.counts.document_search import DocumentSearch
from fastlm.models.counts.document_store import DocumentStore, Hit
from fastlm.models.counts.transformer import Transformer
from fastlm.models.doc2vec.inference import Inference, warn_of_zeros
from fastlm.models.doc2vec.job import Doc2VecJob
from fastlm.models.doc2vec.search import centered_search
from fastlm.models.doc2vec.settings import (
    Doc2VecSettings,
    has_word_vectors,
    require_input_rows,
    require_lasting_outputs,
)
from fastlm.models.doc2vec.tags import Documents, Tags, next_number
from fastlm.models.doc2vec.weights import DocumentWeights
from fastlm.models.word2vec.model import GENSIM_SETTINGS
from fastlm.text.bags import ColumnWords
from fastlm.text.corpora import default_tokenizer
from fastlm.text.counted import TakesCounts, column_words
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import choose_words, without_surrogates
from fastlm.text.vocab.stemming import NONE, stemmer_setting
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.embedding import Embedding
from fastlm.training.epochs import Job
from fastlm.training.loop import Callback, Hooks
from fastlm.training.state import EmbeddingState
from fastlm.vectors.word_vectors import WordVectors

_GENSIM_SETTINGS: dict[str, Any] = GENSIM_SETTINGS | {
    "architecture": "dm",
    "train_words": False,
    "epochs": 10,
    "weight_decay": 0.0,
    "combine": None,
    "tokenizer": default_tokenizer.WHITESPACE,
}


@document_settings
@dataclass(kw_only=True, eq=False)
class Doc2Vec(Doc2VecSettings, Embedding[Doc2VecSettings], TakesCounts, Transformer):
    """A vector for each document, learnt by predicting its words: PV-DBOW or PV-DM.

    Each line, string or list of tokens is a document, with one or more tags. After `fit`,
    `document_vectors` has a vector for each tag. `transform` and `infer` give vectors to new texts,
    and `search` finds the tags nearest to one. `classic` gives gensim's default settings.

    References:
        Le and Mikolov (2014), Distributed Representations of Sentences and Documents.

    Raises:
        SettingError: if a setting is unknown or out of range, or conflicts with another.
        WrongTypeError: if a setting has the wrong type.

    Example:
        >>> import fastlm
        >>> texts = ["the cat sat on the mat", "the dog sat on the rug"]
        >>> model = fastlm.Doc2Vec(vector_size=16, min_count=1, workers=1)
        >>> model.fit(texts, tags=["cat", "dog"]).document_vectors.words
        ['cat', 'dog']
        >>> model.infer("the cat sat").shape
        (16,)
    """

    kind = "doc2vec"
    _default_tokenizer = default_tokenizer.WORDS
    _settings_type = Doc2VecSettings
    _weights_type = DocumentWeights
    _fixed_by_fit = ("vector_size", "objective", "architecture", "train_words")

    stemmer: str = stemmer_setting(NONE)

    @classmethod
    def classic(cls, **settings: Any) -> "Doc2Vec":
        """Make a model with gensim's default settings, which include PV-DM.

        Args:
            **settings: any of the constructor's, in place of those defaults.

        Returns:
            An unfitted model.

        Raises:
            SettingError: if a setting is unknown or out of range.
        """
        return cls(**_GENSIM_SETTINGS | settings)

    def fit(
        self,
        source: Source,
        y: object = None,
        *,
        tags: Tags | None = None,
        texts: Iterable[str] | None = None,
        pretrained: WordVectors | None = None,
        freeze: Iterable[Word] | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "Doc2Vec":
        """Choose the vocabulary, and train new weights.

        Args:
            source: a `Corpus`, or anything that one is made from. Each line, string or list of
                tokens is a document. Plain PV-DBOW also takes counts: a sparse matrix, bags of
                (id, count) or a Matrix Market file.
            y: ignored. scikit-learn passes it.
            tags: for each document, a string, an integer or a list of them. Each tag gets a
                vector. By default they are a `Corpus`'s labels, or numbers from 0.
            texts: a text for each document, which `search` returns. A tag has its first one's.
            pretrained: word vectors that the input rows of their words start from.
            freeze: words whose vectors do not change.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts, as a list or a mapping. By default it is the
                column's index.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            InputError: if the text has too few words, or `tags` or `texts` do not match it.
            WrongTypeError: if a tag is neither a string nor an integer.
            SettingError: if `pretrained` or `freeze` is given, but no word vectors are trained;
                if counts are given, and the settings need word order; or if `checkpoint` holds
                another run.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, ())
        if pretrained is not None or freeze is not None:
            require_input_rows(self._settings, "`pretrained` and `freeze` cannot apply")
        columns = column_words(words)
        corpus = self._read(self._first_documents(source, columns), progress)
        lexicon = choose_words(self, corpus.vocabulary, corpus.tokenizer, stemmer=self.stemmer)
        documents = Documents.of(lexicon.stemmed(corpus), tags)
        state = self._new_state(documents.corpus, lexicon).with_pretrained(pretrained, freeze)
        with self._fitting_columns(columns):
            return self._train_documents(state, documents, texts, hooks)

    def fit_transform(
        self, source: Source, y: object = None, *, words: ColumnWords = None, progress: bool = False
    ) -> Float32s:
        """Fit, and then infer a vector for each document. The source is read once.

        Args:
            source: the documents, as for `fit`.
            y: ignored. scikit-learn passes it.
            words: as for `fit`.
            progress: show progress bars on stderr.

        Returns:
            What `transform` gives for the same documents.

        Raises:
            InputError: if the text cannot be read, or has too few words.
        """
        columns = column_words(words)
        corpus = self._read(self._first_documents(source, columns), progress)
        self.fit(corpus, progress=progress)
        self._column_words = columns
        vectors = self._infer_all(corpus, None, progress)
        warn_of_zeros(vectors)
        return self._output(vectors, source)

    def update(
        self,
        source: Source,
        *,
        tags: Tags | None = None,
        texts: Iterable[str] | None = None,
        freeze: Iterable[Word] | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "Doc2Vec":
        """Train `epochs` more on new documents, whose new words and tags join the model.

        Args:
            source: the documents, as for `fit`.
            tags: as for `fit`, but numbers go on after the highest tag.
            texts: a text for each document, which `search` returns. A tag has its first one's.
            freeze: words whose vectors do not change. By default, those that are frozen already.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the model's tags are strings, and the documents have none.
            SettingError: if the objective is hierarchical.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, self.history)
        settings = self._settings
        require_lasting_outputs(settings)
        if freeze is not None:
            require_input_rows(settings, "`freeze` cannot apply")
        corpus = self._lexicon.stemmed(self._read_new(self._new_documents(source, words), progress))
        documents = Documents.of(corpus, tags, next_number(self._weights.layout.tags))
        state = self._state.grown(settings, corpus.vocabulary, freeze).begin_run(corpus)
        return self._train_documents(state, documents, texts, hooks)

    def add(
        self,
        source: Source,
        *,
        tags: Iterable[Word] | None = None,
        texts: Iterable[str] | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "Doc2Vec":
        """Infer vectors for documents, so that `search` finds them. Nothing is trained.

        Args:
            source: the documents, as for `fit`.
            tags: one new tag for each document. By default, numbers go on after the highest tag.
            texts: a text for each document, which `search` returns.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if a tag is in use, or `tags` or `texts` do not match the documents.
        """
        corpus = self._read_new(as_texts(self._new_documents(source, words)), progress)
        weights = copy(self._weights)
        old_tags = weights.layout.tags
        documents = Documents.of(corpus, tags, next_number(old_tags))
        ids, offsets, new_tags = documents.tags
        is_one_each = (np.diff(offsets) == 1).all() and len(new_tags) == len(ids)
        if not is_one_each or (new_tags.ids_in(old_tags) >= 0).any():
            raise InputError("each added document needs one tag of its own, which is not in use")
        weights.add_tags(new_tags, documents.first_texts(texts))
        vectors = self._infer_all(corpus, None, progress)
        weights.parts()["document_weights"][len(old_tags) :] = vectors
        self._set_state(replace(self._state, weights=weights))
        return self

    def resume(
        self,
        source: Source,
        *,
        tags: Tags | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> "Doc2Vec":
        """Train the remaining epochs of an interrupted `fit` or `update`.

        Args:
            source: the same documents as in that call.
            tags: the same tags as in that call.
            callbacks: functions that are called with the model and its `Epoch` after each epoch.
            checkpoint: a file to save the model to after each epoch, for `resume`.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            The model itself.

        Raises:
            NotFittedError: if the model has not been fitted.
            InputError: if the documents or the tags differ from those of that call.
            DivergenceError: if the learning rate is too high. The model is then unchanged.
        """
        hooks = Hooks(source, callbacks, checkpoint, progress, self.history)
        settings = self._settings
        corpus = self._lexicon.stemmed(self._read_new(self._new_documents(source, words), progress))
        end = next_number(self._weights.layout.tags)
        documents = Documents.of(corpus, tags, None if end is None else end - len(corpus))
        state = self._state.resumed(settings, documents.fingerprint)
        return self._train(state, Doc2VecJob(state, documents), hooks)

    def _train_documents(
        self, state: EmbeddingState, documents: Documents, texts: Iterable[str] | None, hooks: Hooks
    ) -> "Doc2Vec":
        weights = cast(DocumentWeights, state.weights)
        weights.add_tags(documents.tags.vocabulary, documents.first_texts(texts))
        state.fingerprint = documents.fingerprint
        return self._train(state, Doc2VecJob(state, documents), hooks)

    def _train(self, state: EmbeddingState, job: Job, hooks: Hooks) -> "Doc2Vec":
        """Train a new state. Then infer the tags of which subsampling left no word to train on."""
        assert isinstance(job, Doc2VecJob)
        super()._train(state, job, hooks)
        matrix = state.weights.parts()["document_weights"]
        untrained = np.asarray(~matrix.any(axis=1)) & (job.tag_locks is None or job.tag_locks > 0)
        indices = np.flatnonzero(untrained[job.tag_rows])
        if len(indices):
            ids, offsets, types = job.documents.texts_at(indices)
            inference = Inference(state, state.settings)
            rows = types.ids_in(state.vocabulary)[ids]
            vectors = inference.of_rows(rows, offsets, inference.schedule(state.settings.epochs))
            has_words = vectors.any(axis=1)
            matrix[job.tag_rows[indices[has_words]]] = vectors[has_words]
        return self

    def _setting_that_needs_order(self) -> str | None:
        if self.architecture == "dm":
            return 'the `architecture` "dm"'
        return "`train_words`" if self.train_words else None

    @property
    def _weights(self) -> DocumentWeights:
        return cast(DocumentWeights, self._state.weights)

    def _clear_caches(self) -> None:
        super()._clear_caches()
        self._documents: WordVectors | None = None
        self._inference: Inference | None = None
        self._search: DocumentSearch | None = None

    @property
    def vectors(self) -> WordVectors:
        """The word vectors. Those of "dbow" without `train_words` are its output rows."""
        if not has_word_vectors(self._state.settings):
            raise SettingError(
                "dbow with the hierarchical `objective` learns no word vectors: set `train_words`"
            )
        return super().vectors

    @property
    def document_vectors(self) -> WordVectors:
        """The vector of each tag, in the order in which the tags first appear."""
        weights = self._weights
        if self._documents is None:
            matrix = weights.parts()["document_weights"].copy()
            tags = weights.layout.tags
            self._documents = WordVectors._of_matrix(tags, matrix, Tokenizer.of(None))
        return self._documents

    @property
    def _doc_store(self) -> DocumentStore:
        """The tags and texts that hits show."""
        _, tags, texts = self._weights.layout
        return DocumentStore(len(tags), tags.words, texts)

    def transform(
        self,
        source: Source,
        *,
        epochs: int | None = None,
        words: ColumnWords = None,
        progress: bool = False,
    ) -> Float32s:
        """Infer a vector for each text. It has the same bits in any batch and on any threads.

        Args:
            source: a `Corpus`, anything that one is made from, or counts as for `fit`.
            epochs: the passes over each text. By default, the model's `epochs`.
            words: the word of each column of counts. By default, as given to `fit`.
            progress: show progress bars on stderr.

        Returns:
            A matrix with a row for each text. A text with no known word gets zeros, with a warning.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        vectors = self._infer_all(self._new_documents(source, words), epochs, progress)
        warn_of_zeros(vectors)
        return self._output(vectors, source)

    def _feature_names(self) -> Iterable[str]:
        return (f"doc2vec{i}" for i in range(self.vector_size))

    def infer(self, text: str | Iterable[Word], *, epochs: int | None = None) -> Float32s:
        """Infer the vector of one text, with less overhead than `transform`.

        Args:
            text: a string, a list of tokens, or a list of (id, count).
            epochs: the passes over each text. By default, the model's `epochs`.

        Returns:
            The row that `transform` gives the text.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        return self._infer_vector(text, epochs)

    def _infer_vector(
        self, text: str | Iterable[Word], epochs: int | None, *rates: float | None
    ) -> Float32s:
        vectors = self._infer_one(text, epochs, *rates)
        warn_of_zeros(vectors)
        return vectors[0]

    def search(self, query: str | Iterable[Word], topn: int = 10) -> list[Hit]:
        """Find the tags nearest to a text, by the cosine of vectors less their mean.

        Args:
            query: a string, a list of tokens, or a list of (id, count).
            topn: the maximum number of hits for a query.

        Returns:
            The hits, best first. There are none if no word of the query is known.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        return self._nearest(self._infer_one(query, None), topn)[0]

    def search_batch(
        self, queries: Source, topn: int = 10, *, words: ColumnWords = None
    ) -> list[list[Hit]]:
        """Find the tags nearest to each of many texts.

        Args:
            queries: a `Corpus`, anything that one is made from, or counts as for `fit`.
            topn: the maximum number of hits for a query.
            words: the word of each column of counts. By default, as given to `fit`.

        Returns:
            For each query, what `search` gives.

        Raises:
            NotFittedError: if the model has not been fitted.
        """
        return self._nearest(
            self._infer_all(self._new_documents(queries, words), None, False), topn
        )

    def _nearest(self, queries: Float32s, topn: int) -> list[list[Hit]]:
        check_int("topn", topn, 1)
        if self._search is None:
            self._search = centered_search(self._weights.parts()["document_weights"])
        return [self._doc_store.hits(*found) for found in self._search.nearest(queries, topn)]

    def _infer_all(self, source: Source, epochs: int | None, progress: bool) -> Float32s:
        inference, epochs = self._prepare(epochs)
        rows, offsets = self._encode(source, progress)
        return inference.of_rows(rows, offsets, inference.schedule(epochs), progress)

    def _infer_one(
        self, text: str | Iterable[Word], epochs: int | None, *rates: float | None
    ) -> Float32s:
        """`rates` are the first and the last learning rate, in place of the model's."""
        inference, epochs = self._prepare(epochs)
        rows, offsets = self._lexicon.reader.encode([without_surrogates(self._new_document(text))])
        return inference.of_rows(rows, offsets, inference.schedule(epochs, *rates))

    def _prepare(self, epochs: int | None) -> tuple[Inference, int]:
        state = self._state
        inference = self._inference  # another thread may replace it
        if inference is None or not inference.has_settings_of(self):
            inference = self._inference = Inference(state, self._settings)
        if epochs is None:
            return inference, inference.settings.epochs
        check_int("epochs", epochs, 1, 2**31)
        return inference, epochs

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        if not has_word_vectors(self._state.settings):
            del contents.arrays["vectors"]
