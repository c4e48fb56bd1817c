"""gensim's Doc2Vec, on fastlm's."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from typing import IO, Any, NamedTuple

import numpy as np

import fastlm
from fastlm._base.errors import UnknownWordError, WrongTypeError
from fastlm._base.files import PathLike
from fastlm.compat.arguments import refuse
from fastlm.compat.keyedvectors import KeyedVectors
from fastlm.compat.lines import LineSentence
from fastlm.compat.word2vec import Word2Vec
from fastlm.doc2vec.job import Doc2VecJob
from fastlm.doc2vec.tags import Documents
from fastlm.text.corpus import Corpus
from fastlm.training.state import State
from fastlm.vectors.neighbours import Matrix


class TaggedDocument(NamedTuple):
    """A list of tokens, and a list of strings or integers that each get a vector."""

    words: Any
    tags: Any


class TaggedLineDocument:
    """The lines of a path or an open file, each tagged with its number from 0."""

    def __init__(self, source: PathLike | IO[Any]) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        lines = LineSentence(self.source).lines()
        return (TaggedDocument(line.split(), [number]) for number, line in enumerate(lines))


class _TagVectors(KeyedVectors):
    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return a tag's row. An integer that is no tag, among strings, is a row number."""
        return self.native.row(key) if key in self.native else super().get_index(key, default)


class Doc2Vec(Word2Vec):
    """Doc2Vec with the arguments, defaults and methods of gensim 4. See docs/gensim.md.

    Attributes:
        dv: the `KeyedVectors` of the tags.
    """

    def __init__(
        self,
        documents: Any = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        *,
        epochs: int = 10,
        **others: Any,
    ) -> None:
        fixed = {"dm_concat": 0, "dm_tag_count": 1, "dv": None, "dv_mapfile": None}
        refuse({name: others.pop(name) for name in [*fixed, "sg"] if name in others}, **fixed)
        if dm and dm_mean is not None:
            refuse({"dm_mean": dm_mean}, dm_mean=1)
        self._mode = {"architecture": "dm" if dm else "dbow", "train_words": bool(dbow_words)}
        self.dv = _TagVectors(vector_size)
        super().__init__(documents, corpus_file, vector_size, epochs=epochs, **others)

    def _new_native(self, **settings: Any) -> Any:
        return fastlm.Doc2Vec.classic(**settings | self._mode)

    @property
    def docvecs(self) -> KeyedVectors:
        """The older name of `dv`."""
        return self.dv

    @property
    def dm(self) -> bool:
        """Whether the model is PV-DM."""
        return self.native.architecture == "dm"

    @property
    def dbow(self) -> bool:
        """Whether the model is PV-DBOW."""
        return not self.dm

    @property
    def sg(self) -> int:
        """1 for PV-DBOW, and 0 for PV-DM."""
        return int(self.dbow)

    @property
    def dbow_words(self) -> int:
        """1 if PV-DBOW trains word vectors too."""
        return int(self.native.train_words)

    def __getitem__(self, key: Any) -> Matrix:
        if not isinstance(key, str) and np.iterable(key):
            return np.array([self[one] for one in key])
        return self.wv[key] if isinstance(key, str) and key in self.wv else self.dv[key]

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        """Return a corpus that has the tags as its labels."""
        if isinstance(sentences, TaggedLineDocument):
            source = LineSentence(sentences.source).fastest_source()
            sentences = sentences if isinstance(source, LineSentence) else source
        if sentences is None or isinstance(sentences, Corpus | str | os.PathLike):
            return super()._read(sentences, corpus_file)
        tags: list[Any] = []
        corpus = super()._read(_words_of(sentences, tags), corpus_file)
        labels = Corpus.holding(Documents.of(corpus, tags).tags, corpus.tokenizer)
        return Corpus.holding(corpus.encoded, corpus.tokenizer, labels)

    def _grown(self, corpus: Corpus) -> State[Any]:
        self.native.settings.require_lasting_outputs()
        return super()._grown(corpus)

    def _begin(self, state: Any, corpus: Corpus) -> None:
        tags = Documents.of(corpus, None).tags.vocabulary
        if tags.integer:  # so that document i has row i, however they were shuffled
            tags = tags.take(np.argsort(tags.words))
        state.weights.add_tags(tags)
        super()._begin(state, corpus)

    def _job(self, state: State[Any], corpus: Corpus) -> Doc2VecJob:
        documents = Documents.of(corpus, None)
        tags = documents.tags.vocabulary
        if len(new := np.flatnonzero(tags.ids_in(state.weights.layout.tags) < 0)):
            raise UnknownWordError(
                f"the tag {tags.words[new[0]]!r} is new: call build_vocab with update=True first"
            )
        return Doc2VecJob(state, documents)

    def _refresh(self) -> None:
        state = self.native.state
        self.wv.native, self.dv.native = state.vectors(state.settings), self.native.document_vectors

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
        self._require_vocabulary()
        if alpha is None and min_alpha is None:
            return self.native.infer(doc_words, epochs=epochs)
        given = {"learning_rate": alpha, "min_learning_rate": min_alpha}
        changed = copy(self.native).set_params(**{k: v for k, v in given.items() if v is not None})
        return changed.infer(doc_words, epochs=epochs)

    def save_word2vec_format(
        self,
        fname: PathLike,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        **others: Any,
    ) -> None:
        """Write the words' vectors, and then those of the tags, each named with the `prefix`."""
        both = KeyedVectors(self.vector_size)
        for wanted, start, part in ((word_vec, "", self.wv), (doctag_vec, prefix, self.dv)):
            if wanted:
                both.add_vectors([f"{start}{key}" for key in part.index_to_key], part.vectors)
        both.save_word2vec_format(fname, **others)

    def similarity_unseen_docs(self, doc_words1: Any, doc_words2: Any, **options: Any) -> float:
        """Return the cosine of two lists of tokens. The options are those of `infer_vector`."""
        vectors = (self.infer_vector(words, **options) for words in (doc_words1, doc_words2))
        return self.dv.native.similarity(*vectors)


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
