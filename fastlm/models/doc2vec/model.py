"""The Doc2Vec model."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float32s
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.settings import document_settings
from fastlm.io.container import Contents
from fastlm.io.files import PathLike
from fastlm.models.counts.catalogue import Catalogue, Hit
from fastlm.models.counts.transformer import Transformer
from fastlm.models.doc2vec.finder import Finder
from fastlm.models.doc2vec.inference import Inference, warn_of_zeros
from fastlm.models.doc2vec.job import Doc2VecJob
from fastlm.models.doc2vec.settings import (
    Doc2VecSettings,
    has_word_vectors,
    require_input_rows,
    require_lasting_outputs,
)
from fastlm.models.doc2vec.tags import Documents, Tags, next_number
from fastlm.models.doc2vec.weights import DocumentWeights
from fastlm.models.word2vec.model import GENSIM_SETTINGS
from fastlm.text.sources.reader import Source, as_texts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.embedding import Embedding
from fastlm.training.hooks import Callback, Hooks
from fastlm.training.state import EmbeddingState
from fastlm.vectors.word_vectors import WordVectors

_GENSIM_SETTINGS = GENSIM_SETTINGS | {
    "architecture": "dm",
    "train_words": False,
    "epochs": 10,
    "weight_decay": 0.0,
    "combine": None,
}


@document_settings
@dataclass(kw_only=True, eq=False)
class Doc2Vec(Doc2VecSettings, Embedding[Doc2VecSettings], Transformer):
    """Document vectors, from predicting the documents' words (Le and Mikolov, 2014)."""

    kind = "doc2vec"
    _settings_type = Doc2VecSettings
    _weights_type = DocumentWeights
    _fixed_by_fit = ("vector_size", "objective", "architecture", "train_words")

    @classmethod
    def classic(cls, **settings: Any) -> "Doc2Vec":
        """Start from gensim's default settings, which include "dm", and change those given."""
        return cls(**{**_GENSIM_SETTINGS, **settings})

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
        progress: bool = False,
    ) -> "Doc2Vec":
        """Train from the start. Each line, text or list of tokens is a document. `y` is ignored.

        Args:
            tags: for each document, a string, an integer or a list of them. Each tag gets a
                vector. By default they are a `Corpus`'s labels, or numbers from 0.
            texts: what a hit of `search` shows of each document. A tag shows its first one's.
            pretrained, freeze, callbacks, checkpoint, progress: as for `Word2Vec`.
        """
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self._settings
        if pretrained is not None or freeze is not None:
            require_input_rows(settings, "`pretrained` and `freeze` cannot apply")
        documents = Documents.of(self._read(source, progress), tags)
        state = self._new_state(documents.corpus).seed(pretrained, freeze)
        return self._train_documents(state, documents, texts, hooks)

    def fit_transform(
        self, source: Source, y: object = None, *, progress: bool = False
    ) -> Float32s:
        """Fit, and infer a row for each text, as in a pipeline. The source is read once."""
        corpus = self._read(source, progress)
        self.fit(corpus, progress=progress)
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
        progress: bool = False,
    ) -> "Doc2Vec":
        """Train `epochs` more on new documents, whose new words and tags join the model.

        Without `tags`, they are numbered from after the highest tag.
        """
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self._settings
        require_lasting_outputs(settings)
        if freeze is not None:
            require_input_rows(settings, "`freeze` cannot apply")
        corpus = self._read_new(source, progress)
        documents = Documents.of(corpus, tags, next_number(self._state.weights.layout.tags))
        state = self._state.grown(settings, corpus.vocabulary, freeze).begin_run(corpus)
        return self._train_documents(state, documents, texts, hooks)

    def resume(
        self,
        source: Source,
        *,
        tags: Tags | None = None,
        callbacks: Collection[Callback] = (),
        checkpoint: PathLike | None = None,
        progress: bool = False,
    ) -> "Doc2Vec":
        """Train the epochs that an interrupted run has left, on the same source and `tags`."""
        hooks, settings = Hooks(source, callbacks, checkpoint, progress), self._settings
        corpus, end = self._read_new(source, progress), next_number(self._state.weights.layout.tags)
        documents = Documents.of(corpus, tags, None if end is None else end - len(corpus))
        state = self._state.resumed(settings, documents.fingerprint)
        return self._train(state, Doc2VecJob(state, documents), hooks)

    def _train_documents(
        self, state: Any, documents: Documents, texts: Iterable[str] | None, hooks: Hooks
    ) -> "Doc2Vec":
        state.weights.add_tags(documents.tags.vocabulary, documents.first_texts(texts))
        state.fingerprint = documents.fingerprint
        return self._train(state, Doc2VecJob(state, documents), hooks)

    def _train(self, state: EmbeddingState[Any], job: Any, hooks: Hooks) -> "Doc2Vec":
        """Train a new state. Then infer the tags of which subsampling left no word to train on."""
        super()._train(state, job, hooks)
        matrix: Any = state.weights.parts()["document_weights"]
        untrained = ~matrix.any(axis=1) & (job.tag_locks is None or job.tag_locks > 0)
        places = np.flatnonzero(untrained[job.tag_rows])
        if len(places):
            texts, inference = job.documents.texts_at(places), Inference(state, state.settings)
            vectors = inference.of_texts(texts, state.settings.epochs)
            has_words = vectors.any(axis=1)
            matrix[job.tag_rows[places[has_words]]] = vectors[has_words]
        return self

    def _clear_caches(self) -> None:
        super()._clear_caches()
        self._documents: WordVectors | None = None
        self._inference: Inference | None = None
        self._finder: Finder | None = None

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
        weights = self._state.weights
        if self._documents is None:
            matrix = weights.parts()["document_weights"].copy()
            self._documents = WordVectors._of_matrix(
                weights.layout.tags, matrix, Tokenizer.of(None)
            )
        return self._documents

    @property
    def _catalogue(self) -> Catalogue:
        """The tags and texts that hits show."""
        _, tags, texts = self._state.weights.layout
        return Catalogue(len(tags), tags.words, texts)

    def transform(
        self, source: Source, *, epochs: int | None = None, progress: bool = False
    ) -> Float32s:
        """Infer a row for each text, in the model's `epochs` unless others are given.

        A text gets the same bits in any batch and on any threads. One with no known word gets
        zeros, and the call warns once.
        """
        vectors = self._infer_all(source, epochs, progress)
        warn_of_zeros(vectors)
        return self._output(vectors, source)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[Any]:
        """Return the name of each column."""
        return np.array([f"doc2vec{i}" for i in range(self._state.settings.vector_size)], object)

    def infer(self, text: str | Iterable[Word], *, epochs: int | None = None) -> Float32s:
        """Return the row that `transform` gives one text or list of tokens, with less delay."""
        vectors = self._infer_one(text, epochs)
        warn_of_zeros(vectors)
        return vectors[0]

    def search(self, query: str | Iterable[Word], topn: int = 10) -> list[Hit]:
        """Return the tags nearest to one text or list of tokens, by the cosine about their mean."""
        return self._nearest(self._infer_one(query, None), topn)[0]

    def search_batch(self, queries: Source, topn: int = 10) -> list[list[Hit]]:
        """Search for each text of a source."""
        return self._nearest(self._infer_all(queries, None, False), topn)

    def _nearest(self, queries: Float32s, topn: int) -> list[list[Hit]]:
        check_int("topn", topn, 1)
        if self._finder is None:
            self._finder = Finder(self._state.weights.parts()["document_weights"])
        return [self._catalogue.hits(*found) for found in self._finder.nearest(queries, topn)]

    def _infer_all(self, source: Source, epochs: int | None, progress: bool) -> Float32s:
        inference, epochs = self._prepare(epochs)
        texts = self._read_new(as_texts(source), progress)._encoded
        return inference.of_texts(texts, epochs, progress)

    def _infer_one(self, text: str | Iterable[Word], epochs: int | None) -> Float32s:
        inference, epochs = self._prepare(epochs)
        rows = np.array(self._lexicon.ids_of(text), np.int32)
        ids, offsets = np.arange(len(rows), dtype=np.int32), np.array([0, len(rows)], np.int64)
        return inference.of_rows(ids, offsets, rows, epochs)

    def _prepare(self, epochs: int | None) -> tuple[Inference, int]:
        state, settings, inference = self._state, self._settings, self._inference
        check_int("epochs", epochs := settings.epochs if epochs is None else epochs, 1, 2**31)
        if inference is None or vars(inference.settings) != vars(settings):
            inference = self._inference = Inference(state, settings)
        return inference, epochs

    def _store(self, contents: Contents) -> None:
        super()._store(contents)
        if not has_word_vectors(self._state.settings):
            del contents.arrays["vectors"]
