"""gensim's Doc2Vec, on fastlm's."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from typing import IO, Any, NamedTuple

import numpy as np

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.errors import UnknownWordError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.compat.gensim.arguments import refuse
from fastlm.compat.gensim.building import TrimRule
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.keyedvectors import KeyedVectors
from fastlm.compat.gensim.queries import cosine
from fastlm.compat.gensim.sentences import LineSentence
from fastlm.compat.gensim.weights import require_rows, show
from fastlm.compat.gensim.word2vec import Word2Vec
from fastlm.io.files import PathLike
from fastlm.models.doc2vec.job import Doc2VecJob
from fastlm.models.doc2vec.settings import (
    has_input_rows,
    require_input_rows,
    require_lasting_outputs,
)
from fastlm.models.doc2vec.tags import Documents
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.state import EmbeddingState
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.vector_table import as_matrix


class TaggedDocument(NamedTuple):
    """A list of tokens, and a list of strings or integers that each get a vector."""

    words: Any
    tags: Any


class TaggedLineDocument:
    """The lines of a path or an open file, each tagged with its number from 0."""

    def __init__(self, source: PathLike | IO[Any]) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        lines = LineSentence(self.source)._lines()
        return (TaggedDocument(line.split(), [number]) for number, line in enumerate(lines))


class _TagVectors(KeyedVectors):
    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return a tag's row. An integer that is no tag, among strings, is a row number."""
        row = self._live.view.table.find(key)
        return super().get_index(key, default) if row is None else row


class Doc2Vec(Word2Vec):
    """Doc2Vec with the arguments, defaults and methods of gensim 4. See docs/gensim.md.

    Attributes:
        dv: the `KeyedVectors` of the tags.
    """

    dm_concat, dm_tag_count = 0, 1

    def __init__(
        self,
        documents: Any = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: str | None = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        refuse({"dv": dv, "dv_mapfile": dv_mapfile}, dv=None, dv_mapfile=None)
        refuse({"sg": others.pop("sg")} if "sg" in others else {})
        if dm:  # `dm_tag_count` is read only with `dm_concat`
            refuse({"dm_concat": dm_concat}, dm_concat=0)
            if dm_mean is not None and not dm_mean:
                warn("`dm_mean`=0 has no effect: contexts are averaged, as gensim 4.4 does too")
        elif not dbow_words and window == 0:  # there is no window to use
            window = 1
        self._mode = {"architecture": "dm" if dm else "dbow", "train_words": bool(dbow_words)}
        self.dv = _TagVectors(vector_size)
        others.update(comment=comment, trim_rule=trim_rule, callbacks=callbacks, window=window)
        others.update(epochs=epochs, shrink_windows=shrink_windows)
        super().__init__(documents, corpus_file, vector_size, **others)

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.Doc2Vec.classic(**settings | self._mode)

    @property
    def docvecs(self) -> KeyedVectors:
        """The older name of `dv`."""
        return self.dv

    @property
    def dm(self) -> bool:
        """Whether the model is PV-DM."""
        return self._native.architecture == "dm"

    @property
    def dbow(self) -> bool:
        """Whether the model is PV-DBOW."""
        return not self.dm

    sg = property(lambda self: int(self.dbow), doc="1 for PV-DBOW, and 0 for PV-DM.")

    @property
    def dbow_words(self) -> int:
        """1 if PV-DBOW trains word vectors too."""
        return int(self._native.train_words)

    def __getitem__(self, key: Any) -> Matrix:
        if not isinstance(key, str) and np.iterable(key):
            return np.array([self[one] for one in key])
        return self.wv[key] if isinstance(key, str) and key in self.wv else self.dv[key]

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        """Return a corpus that has the tags as its labels."""
        if type(sentences) is TaggedLineDocument:
            source = LineSentence(sentences.source)._fastest_source()
            sentences = sentences if isinstance(source, LineSentence) else source
        if sentences is None or isinstance(sentences, Corpus | str | os.PathLike):
            return super()._read(sentences, corpus_file)
        tags: list[Any] = []
        words = _words_of(sentences, tags) if np.iterable(sentences) else sentences
        corpus = super()._read(words, corpus_file)
        labels = Corpus._of_encoded(Documents.of(corpus, tags).tags, corpus.tokenizer)
        return Corpus._of_encoded(corpus._encoded, corpus.tokenizer, labels)

    def _tags_of(self, corpus: Corpus) -> Vocabulary:
        tags = Documents.of(corpus, None).tags.vocabulary
        # So that document i has row i, however they were shuffled.
        return tags.take(np.argsort(tags.words)) if tags.integer else tags

    def _grown(self, state: EmbeddingState[Any], words: Vocabulary) -> EmbeddingState[Any]:
        require_lasting_outputs(self._native._settings)
        return super()._grown(state, words)

    def _begin(self, state: Any, tags: Vocabulary | None) -> None:
        if tags is not None:
            state.weights.add_tags(tags)
        if len(self.dv) and not self._native._is_fitted:  # a script has filled it by itself
            self._take_tags(state.weights)
        super()._begin(state, tags)

    def _other_memory(self) -> dict[str, int]:
        return {"doctag_syn0": 4 * self.vector_size * len(self.dv)}

    def _lock_holders(self) -> dict[str, tuple[Any, str, int]]:
        return super()._lock_holders() | {"tags": (self.dv, "vectors_lockf", len(self.dv))}

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Doc2VecJob:
        state, documents = self._native._state, Documents.of(corpus, None)
        if "words" in locks:
            require_input_rows(state.settings, "`wv.vectors_lockf` cannot apply")
        tags = documents.tags.vocabulary
        if len(new := np.flatnonzero(tags.ids_in(state.weights.layout.tags) < 0)):
            raise UnknownWordError(
                f"the tag {tags.words[new[0]]!r} is new: call build_vocab with update=True first"
            )
        return Doc2VecJob(state, documents, locks.get("words"), locks.get("tags"))

    def _own_rows(self, state: EmbeddingState[Any]) -> Float32s | None:
        settings = state.settings
        if state.weights.postprocessing(settings, state.edition) == (
            True,
            False,
        ) and not has_input_rows(settings):
            return state.weights.parts()["output_weights"]
        return super()._own_rows(state)

    def _refresh(self) -> None:
        super()._refresh()
        weights = self._native._state.weights
        show(self.dv, weights.layout.tags, weights.parts()["document_weights"], Tokenizer.of(None))

    def _absorb(self) -> None:
        weights = self._native._state.weights if self._native._is_fitted else None
        if weights and weights is self._shown[0] and not self.dv._live.holds(weights.documents):
            require_rows(self.dv, "dv", weights.layout.tags, weights.size)
            self._take_tags(weights)
            rows = weights.parts()["document_weights"]
            show(self.dv, weights.layout.tags, rows, Tokenizer.of(None))
        super()._absorb()

    def _take_tags(self, weights: Any) -> None:
        view = self.dv._live.view
        matrix, tags = as_matrix(view.matrix, "`dv.vectors`", weights.size), view.vocabulary
        weights.add_tags(tags.take(np.flatnonzero(tags.ids_in(weights.layout.tags) < 0)))
        weights.parts()["document_weights"][tags.ids_in(weights.layout.tags)] = matrix

    def init_sims(self, replace: bool = False) -> None:
        """With `replace`, give the tags' vectors unit length."""
        self.dv.init_sims(replace)

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Matrix:
        """Return the vector of a list of tokens. It is the same at every call."""
        if isinstance(doc_words, str):
            raise WrongTypeError("`doc_words` must be a list of tokens, not one string")
        self._state()
        if alpha is None and min_alpha is None:
            return self._native.infer(doc_words, epochs=epochs)
        given = {"learning_rate": alpha, "min_learning_rate": min_alpha}
        changed = copy(self._native).set_params(**{k: v for k, v in given.items() if v is not None})
        return changed.infer(doc_words, epochs=epochs)

    def save_word2vec_format(
        self,
        fname: PathLike,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: PathLike | None = None,
        binary: bool = False,
        **others: Any,
    ) -> None:
        """Write the words' vectors, and then those of the tags, each named with the `prefix`."""
        both = KeyedVectors(self.vector_size)
        for wanted, start, part in ((word_vec, "", self.wv), (doctag_vec, prefix, self.dv)):
            if wanted:
                keys = [f"{start}{key}" for key in part.index_to_key]
                both.add_vectors(keys, part.vectors, {"count": part.expandos["count"]})
        both.save_word2vec_format(fname, fvocab, binary, **others)

    def similarity_unseen_docs(
        self,
        doc_words1: Any,
        doc_words2: Any,
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Return the cosine of two lists of tokens."""
        texts = doc_words1, doc_words2
        return cosine(*(self.infer_vector(words, alpha, min_alpha, epochs) for words in texts))


def _words_of(documents: Iterable[Any], tags: list[Any]) -> Iterator[Any]:
    """Yield each document's words, and append its tags."""
    for number, document in enumerate(documents, 1):
        if not (hasattr(document, "words") and hasattr(document, "tags")):
            raise WrongTypeError(
                f"document {number:,} is {type(document).__name__}: "
                "give TaggedDocument(words, tags)"
            )
        tags.append(document.tags)
        yield document.words
