"""Word2Vec's weights, and a row for each tag."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.memory import aligned_zeros, padded, require_memory
from fastlm.io.container import Contents
from fastlm.models.counts.catalogue import Catalogue
from fastlm.models.doc2vec.settings import has_input_rows, has_word_vectors
from fastlm.models.word2vec.weights import Word2VecWeights
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.weights import Weights, fill_uniform


class Layout(NamedTuple):
    words: int
    tags: Vocabulary  # with the number of documents that have each
    texts: list[str] | None = None  # what a hit shows of each

    @staticmethod
    def restore(contents: Contents, words: int) -> "Layout":
        tags, catalogue = Vocabulary._restore(contents, "tag_"), Catalogue.restore(contents)
        if catalogue.size != len(tags):
            raise ValueError(f"there are {len(tags)} tags and {catalogue.size} documents")
        return Layout(words, tags, catalogue.texts)


class DocumentWeights(Word2VecWeights):
    """A tag's row starts at zero, as an inferred one does. So an empty document has zeros."""

    def __init__(self, layout: Layout, size: int, objective: str, trains_words: bool) -> None:
        super().__init__(layout.words, size, objective)
        self._trains_words = trains_words
        self._lay_out(layout)

    @classmethod
    def blank(cls, settings: Any, layout: Layout) -> "DocumentWeights":
        trains_words = has_input_rows(settings)
        return DocumentWeights(layout, settings.vector_size, settings.objective, trains_words)

    @staticmethod
    def lay_out(settings: object, words: Vocabulary, before: Weights | None = None) -> Layout:
        layout: Layout = before.layout if before else Layout(0, Vocabulary.of([]))
        return layout._replace(words=len(words))

    @staticmethod
    def stored_layout(contents: Contents, words: Vocabulary) -> Layout:
        return Layout.restore(contents, len(words))

    @staticmethod
    def postprocessing(settings: Any, edition: int) -> tuple[bool, bool]:
        # The input rows that dbow leaves alone are zero, so their sum shows the output rows.
        only_outputs = has_word_vectors(settings) and not has_input_rows(settings)
        centered = settings.objective == "negative" if settings.center is None else settings.center
        return settings.combine == "sum" or only_outputs, centered

    def _lay_out(self, layout: Layout) -> None:
        require_memory(
            4 * len(layout.tags) * (self.size + padded(self.size)),
            f"the weights and vectors of {len(layout.tags):,} tags",
            "lower `vector_size`, or train on a part of the documents and `transform` the rest",
        )
        self._layout, self.documents = layout, aligned_zeros(len(layout.tags), self.size)

    @property
    def layout(self) -> Layout:
        return self._layout

    def add_tags(self, tags: Vocabulary, texts: list[str] | None = None) -> None:
        """Give new tags the rows after ours, and what `texts` shows of them."""
        old, before = self.layout, self.documents
        if len(old.tags) and old.tags.integer != tags.integer:
            old, tags = old._replace(tags=_as_strings(old.tags)), _as_strings(tags)
        if texts or old.texts:
            new = np.flatnonzero(tags.ids_in(old.tags) < 0)
            added = [texts[at] if texts else "" for at in new]
            texts = (old.texts or [""] * len(old.tags)) + added
        self._lay_out(Layout(old.words, old.tags.plus(tags) if len(old.tags) else tags, texts))
        self.documents[: len(before)] = before

    def parts(self) -> dict[str, NDArray[np.float32]]:
        return {**super().parts(), "document_weights": self.documents[:, : self.size]}

    def store(self, contents: Contents) -> None:
        super().store(contents)
        self.layout.tags._store(contents, "tag_")
        Catalogue(len(self.documents), None, self.layout.texts).store(contents)

    def randomize(self, random: np.random.Generator, threads: int) -> None:
        if self._trains_words:
            super().randomize(random, threads)
        fill_uniform(self.outputs[:, : self.size], 1 / self.size, random, threads)

    def continue_from(self, old: Weights, rows: NDArray[np.int32] | None) -> None:
        super().continue_from(old, rows)
        self.documents[:, : self.size] = old.parts()["document_weights"]

    def are_finite(self, threads: int) -> bool:
        extremes = self.documents.min(initial=0), self.documents.max(initial=0)
        return super().are_finite(threads) and bool(np.isfinite(extremes).all())


def _as_strings(tags: Vocabulary) -> Vocabulary:
    return Vocabulary(tags.text, tags.offsets, tags.counts)
