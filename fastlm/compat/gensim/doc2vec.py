"""gensim's `Doc2Vec`, on fastlm's, and its tagged documents."""

import os
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

import fastlm
from fastlm._base.arrays import Float32s
from fastlm._base.errors import SettingError, UnknownWordError, WrongTypeError
from fastlm._base.settings import declared_settings
from fastlm._base.warning import warn
from fastlm.compat.gensim.callbacks import CallbackAny2Vec
from fastlm.compat.gensim.errors import refuse
from fastlm.compat.gensim.keyedvectors import KeyedVectors, cosine
from fastlm.compat.gensim.sentences import lines_of
from fastlm.compat.gensim.word2vec import LockArrays, TrimRule, Word2Vec
from fastlm.io.files import PathLike, PlainLines
from fastlm.models.doc2vec import settings
from fastlm.models.doc2vec.job import Doc2VecJob
from fastlm.models.doc2vec.tags import Documents
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.training.state import EmbeddingState
from fastlm.vectors.vector_table import as_matrix


class TaggedDocument(NamedTuple):
    """A document for `Doc2Vec`.

    Attributes:
        words: its tokens.
        tags: a list of strings or integers, which each get a vector.

    Example:
        >>> from fastlm.compat import TaggedDocument
        >>> TaggedDocument(["the", "ox"], ["fable"]).tags
        ['fable']
    """

    words: Any
    tags: Any


class TaggedLineDocument:
    """The lines of a file as documents, each tagged with its number from 0.

    Args:
        source: a path, or an open file that can seek.

    Example:
        >>> import io
        >>> from fastlm.compat import TaggedLineDocument
        >>> list(TaggedLineDocument(io.StringIO("the ox")))
        [TaggedDocument(words=['the', 'ox'], tags=[0])]
    """

    def __init__(self, source: PathLike | IO[Any]) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        for number, line in enumerate(lines_of(self.source)):
            yield TaggedDocument(line.split(), [number])


class Doc2Vec(Word2Vec):
    """Doc2Vec with the arguments, defaults and methods of gensim 4.

    Given a corpus, it builds the vocabulary and trains. `model[key]` gives the vector of a word
    or a tag. docs/gensim.md lists what differs.

    Args:
        documents: an iterable of `TaggedDocument`s.
        corpus_file: in place of `documents`, a file whose lines are tagged with their numbers.
        dm: 1 for PV-DM, and 0 for PV-DBOW.
        dbow_words: 1 to train word vectors by skip-gram too, in PV-DBOW.
        vector_size, window, shrink_windows, epochs, trim_rule, callbacks, comment: as for
            `Word2Vec`.
        dm_mean, dm_tag_count: ignored. A context is always averaged, and `dm_mean=0` warns.
        dm_concat, dv, dv_mapfile: only the default is supported.
        **others: any other argument of `Word2Vec`, but `sg`.

    Attributes:
        wv, dv: the `KeyedVectors` of the words, and those of the tags.

    Raises:
        SettingError: if an argument is out of range or not supported.
        InputError: if the corpus is empty, or fewer than two words are left.
        WrongTypeError: if a document has no `words` and `tags`.

    Example:
        >>> from fastlm.compat import Doc2Vec, TaggedDocument
        >>> documents = [TaggedDocument(["the", "ox"], [tag]) for tag in "abcde"]
        >>> Doc2Vec(documents, vector_size=4).dv.index_to_key
        ['a', 'b', 'c', 'd', 'e']
    """

    dm_concat = 0
    dm_tag_count = 1
    _native: fastlm.Doc2Vec
    _native_type = fastlm.Doc2Vec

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
        if "sg" in others:
            refuse({"sg": others["sg"]})
        if dm:  # gensim reads `dm_tag_count` only with `dm_concat`
            refuse({"dm_concat": dm_concat}, dm_concat=0)
            if dm_mean == 0:
                warn("`dm_mean`=0 has no effect: contexts are averaged, as gensim 4.4 does too")
        elif not dbow_words and window == 0:  # it is unused, but must be valid
            window = 1
        architecture = "dm" if dm else "dbow"
        self._subclass_settings = {"architecture": architecture, "train_words": bool(dbow_words)}
        self.dv = KeyedVectors(vector_size)
        others.update(comment=comment, trim_rule=trim_rule, callbacks=callbacks, window=window)
        others.update(epochs=epochs, shrink_windows=shrink_windows)
        super().__init__(documents, corpus_file, vector_size, **others)

    docvecs = property(lambda self: self.dv, doc="gensim 3's name for `dv`.")
    dm = property(lambda self: self._native.architecture == "dm", doc="Whether it is PV-DM.")
    dbow = property(lambda self: not self.dm, doc="Whether it is PV-DBOW.")
    sg = property(lambda self: int(self.dbow), doc="1 for PV-DBOW, and 0 for PV-DM.")
    dbow_words = property(lambda self: int(self._native.train_words), doc="1 if words train too.")

    def __getitem__(self, key: Any) -> Float32s:
        if type(key) is int:
            return self.dv[key]
        if not isinstance(key, str) and np.iterable(key):
            return np.array([self[one] for one in key])
        return self.wv[key] if isinstance(key, str) and key in self.wv else self.dv[key]

    def _read(self, sentences: Any, corpus_file: PathLike | None) -> Corpus:
        """Return a corpus that has the tags as its labels. Without labels, lines are numbered."""
        is_lines = type(sentences) is TaggedLineDocument
        if is_lines and isinstance(sentences.source, str | os.PathLike):
            sentences = PlainLines(sentences.source)
        if not np.iterable(sentences) or isinstance(sentences, Corpus | str):
            return super()._read(sentences, corpus_file)
        tags: list[Any] = []
        corpus = super()._read(_words_of(sentences, tags), corpus_file)
        labels = Corpus._of_encoded(Documents.of(corpus, tags).tags, corpus.tokenizer)
        self.dv._has_tags = self.dv._has_tags or any(map(_has_integer, tags))
        return Corpus._of_encoded(corpus._encoded, corpus.tokenizer, labels)

    def _sample_fraction(self) -> float:
        return settings._subsampling_threshold(self._native._settings, self._token_count())

    def _tags_of(self, corpus: Corpus) -> Vocabulary:
        tags = Documents.of(corpus, None).tags.vocabulary
        # So that document i has row i, however they were shuffled.
        return tags.take(np.argsort(tags.words)) if tags.integer else tags

    def _grown_state(self, words: Vocabulary) -> EmbeddingState[Any]:
        settings.require_lasting_outputs(self._native._settings)
        return super()._grown_state(words)

    def _start(self, state: Any, tags: Vocabulary | None) -> None:
        if tags is not None:
            state.weights.add_tags(tags)
            self.dv._has_tags |= tags.integer
        if len(self.dv) and not self._native._is_fitted:  # a script has filled `dv` by itself
            self._write_tag_vectors(state.weights)
        super()._start(state, tags)

    def _other_row_counts(self) -> dict[str, int]:
        return {"doctag_syn0": len(self.dv)}

    def _lock_arrays(self) -> LockArrays:
        return super()._lock_arrays() | {"tags": (self.dv, "vectors_lockf", len(self.dv))}

    def _job(self, corpus: Corpus, locks: dict[str, Float32s]) -> Doc2VecJob:
        state = self._native._state
        if "words" in locks:
            settings.require_input_rows(state.settings, "`wv.vectors_lockf` cannot apply")
        documents = Documents.of(corpus, None)
        tags = documents.tags.vocabulary
        new = tags.take(np.flatnonzero(tags.ids_in(state.weights.layout.tags) < 0)).words
        if new:
            raise UnknownWordError(f"the tag {new[0]!r} is new: call build_vocab with update=True")
        return Doc2VecJob(state, documents, locks.get("words"), locks.get("tags"))

    def _vector_weights(self, state: EmbeddingState[Any]) -> Float32s | None:
        is_summed, is_centered = state.weights.postprocessing(state.settings, state.edition)
        if is_summed and not is_centered and not settings.has_input_rows(state.settings):
            return state.weights.parts()["output_weights"]
        return super()._vector_weights(state)

    def _sync_vectors(self) -> None:
        super()._sync_vectors()
        self._view_tag_weights(self._native._state.weights)

    def _sync_weights(self) -> None:
        weights: Any = self._synced_weights
        is_current = self._native._is_fitted and self._native._state.weights is weights
        if is_current and not self.dv._live.shares_memory(weights.documents):
            self.dv._require_keys("dv", weights.layout.tags, weights.size)
            self._write_tag_vectors(weights)
            self._view_tag_weights(weights)
        super()._sync_weights()

    def _view_tag_weights(self, weights: Any) -> None:
        rows = weights.parts()["document_weights"]
        self.dv._view_weights(weights.layout.tags, rows, Tokenizer.of(None))

    def _write_tag_vectors(self, weights: Any) -> None:
        """Copy `dv` to the weights, with any tags that those lack."""
        view = self.dv._live.view
        matrix = as_matrix(view.matrix, "`dv.vectors`", weights.size)
        tags = view.vocabulary
        weights.add_tags(tags.take(np.flatnonzero(tags.ids_in(weights.layout.tags) < 0)))
        weights.parts()["document_weights"][tags.ids_in(weights.layout.tags)] = matrix

    def init_sims(self, replace: bool = False) -> None:
        """Scale the tags' vectors to unit length, if asked to. Queries need no preparation.

        Args:
            replace: do `dv.unit_normalize_all`.
        """
        self.dv.init_sims(replace)

    def infer_vector(
        self,
        doc_words: Iterable[Word],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Float32s:
        """Train a vector for a new document, and leave the model as it is.

        Args:
            doc_words: a list of tokens.
            alpha, min_alpha, epochs: override the model's.

        Returns:
            The vector, which is the same at every call. It is zero if no word is known.

        Raises:
            WrongTypeError: if `doc_words` is one string.
            NotFittedError: if the model has no vocabulary.
        """
        if isinstance(doc_words, str):
            raise WrongTypeError("`doc_words` must be a list of tokens, not one string")
        self._state()
        for name, rate in (("learning_rate", alpha), ("min_learning_rate", min_alpha)):
            if rate is not None:
                declared_settings(fastlm.Doc2Vec)[name].validate(name, rate)
        return self._native._infer_vector(doc_words, epochs, alpha, min_alpha)

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Word],
        doc_words2: Iterable[Word],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Compare two new documents.

        Args:
            doc_words1, doc_words2: lists of tokens.
            alpha, min_alpha, epochs: as for `infer_vector`.

        Returns:
            The cosine of their inferred vectors.
        """
        texts = doc_words1, doc_words2
        return cosine(*(self.infer_vector(words, alpha, min_alpha, epochs) for words in texts))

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
        """Write the words' vectors, and then the tags', in word2vec's format.

        Args:
            fname: the file.
            doctag_vec, word_vec: whether to write the tags, and whether the words.
            prefix: what to put before each tag, to tell it from a word.
            fvocab, binary, **others: as for `KeyedVectors.save_word2vec_format`.

        Raises:
            InputError: if a word or a tag holds white space.
            SettingError: if a tag with its `prefix` is also a word.
            OSError: if a file cannot be written.
        """
        both = KeyedVectors(self.vector_size)
        for is_wanted, start, keyed in ((word_vec, "", self.wv), (doctag_vec, prefix, self.dv)):
            if is_wanted:
                keys = [f"{start}{key}" for key in keyed.index_to_key]
                if shared := next(filter(both.key_to_index.__contains__, keys), None):
                    raise SettingError(f"{shared!r} is both a word and a tag: change the `prefix`")
                both.add_vectors(keys, keyed.vectors, {"count": keyed.expandos["count"]})
        both.save_word2vec_format(fname, fvocab, binary, **others)


def _has_integer(tags: Any) -> bool:
    """Say if a document's tags, or its one tag, are not all strings."""
    return not np.iterable(tags) or not all(isinstance(tag, str) for tag in tags)


def _words_of(documents: Iterable[Any], tags: list[Any]) -> Iterator[Any]:
    """Yield each document's words, and append its tags."""
    for number, document in enumerate(documents, 1):
        if not (hasattr(document, "words") and hasattr(document, "tags")):
            kind = type(document).__name__
            raise WrongTypeError(f"document {number:,} is {kind}: give TaggedDocument(words, tags)")
        tags.append(document.tags)
        yield document.words
