"""Word2Vec's weights, and a row for each tag."""

from typing import NamedTuple

import numpy as np

from fastlm._base.arrays import Float32s, Int32s, aligned_zeros, padded
from fastlm._base.memory import require_memory
from fastlm.io.container import Contents
from fastlm.models.counts.document_store import DocumentStore
from fastlm.models.doc2vec.settings import Doc2VecSettings, has_input_rows, has_word_vectors
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights, fill_uniform


class DocumentLayout(NamedTuple):
    words: int
    tags: Vocabulary  # with the number of documents that have each
    texts: list[str] | None = None  # of each tag, for the hits of a search


class DocumentWeights(Word2VecWeights[Doc2VecSettings, DocumentLayout]):
    """A tag's row starts at zero, as an inferred one does. So an empty document has zeros."""

    _plan_start = staticmethod(lambda settings: None)  # a wide start gives documents nothing

    def __init__(self, settings: Doc2VecSettings, layout: DocumentLayout) -> None:
        super().__init__(settings, layout)
        self._trains_words = has_input_rows(settings)
        self.documents = self._blank_rows(len(layout.tags))

    def _shape(self) -> tuple[int, int, int]:
        return self.layout.words, self.layout.words, self.size

    def _blank_rows(self, tags: int) -> Float32s:
        require_memory(
            4 * tags * (self.size + padded(self.size)),
            f"the weights and vectors of {tags:,} tags",
            "lower `vector_size`, or train on a part of the documents and `transform` the rest",
        )
        return aligned_zeros(tags, self.size)

    @staticmethod
    def make_layout(
        settings: Doc2VecSettings, words: Vocabulary, previous: DocumentLayout | None = None
    ) -> DocumentLayout:
        return (previous or DocumentLayout(0, Vocabulary.of([])))._replace(words=len(words))

    @staticmethod
    def stored_layout(contents: Contents, words: Vocabulary) -> DocumentLayout:
        tags = Vocabulary._restore(contents, "tag_")
        doc_store = DocumentStore.restore(contents)
        if doc_store.size != len(tags):
            raise ValueError(f"there are {len(tags)} tags and {doc_store.size} documents")
        texts = None if doc_store.texts is None else list(doc_store.texts)
        return DocumentLayout(len(words), tags, texts)

    def postprocessing(self, settings: Doc2VecSettings, edition: int) -> tuple[bool, bool]:
        # The input rows that PV-DBOW leaves alone are zero, so the sum is the output rows.
        only_outputs = has_word_vectors(settings) and not has_input_rows(settings)
        centered = settings.objective == "negative" if settings.center is None else settings.center
        return settings.combine == "sum" or only_outputs, centered

    def add_tags(self, tags: Vocabulary, texts: list[str] | None = None) -> None:
        """Append a row for each new one of `tags`, and keep its entry of `texts`."""
        words, old_tags, old_texts = self.layout
        if len(old_tags) and old_tags.integer != tags.integer:
            old_tags = _as_strings(old_tags)
            tags = _as_strings(tags)
        if texts or old_texts:
            new = np.flatnonzero(tags.ids_in(old_tags) < 0)
            added = [texts[index] if texts else "" for index in new]
            texts = (old_texts or [""] * len(old_tags)) + added
        tags = old_tags.plus(tags) if len(old_tags) else tags
        documents = self._blank_rows(len(tags))
        documents[: len(self.documents)] = self.documents
        self.layout = DocumentLayout(words, tags, texts)
        self.documents = documents

    def matrices(self) -> list[Float32s]:
        return [*super().matrices(), self.documents]

    def parts(self) -> dict[str, Float32s]:
        return super().parts() | {"document_weights": self.documents[:, : self.size]}

    def store(self, contents: Contents) -> None:
        super().store(contents)
        self.layout.tags._store(contents, "tag_")
        DocumentStore(len(self.documents), None, self.layout.texts).store(contents)

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        if self._trains_words:
            super().randomize(random, threads)
        fill_uniform(self.outputs[:, : self.size], 1 / self.size, random, threads)

    def continue_from(self, old: Weights[Doc2VecSettings, DocumentLayout], rows: Int32s) -> None:
        super().continue_from(old, rows)
        self.documents[:, : self.size] = old.parts()["document_weights"]


def _as_strings(tags: Vocabulary) -> Vocabulary:
    return Vocabulary(tags.text, tags.offsets, tags.counts)
