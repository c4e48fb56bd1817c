"""gensim's KeyedVectors, on `WordVectors`: whole sets of vectors, their files and their scores."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.compat.gensim import scoring
from fastlm.compat.gensim.arguments import PICKLING, as_locks, refuse, warn_of_unsaved
from fastlm.compat.gensim.count_files import read_counts, write_counts
from fastlm.compat.gensim.errors import reading_as_gensim
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.compat.gensim.queries import Queries
from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.io.container import is_container
from fastlm.io.files import PathLike, display_name
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.vector_table import VectorTable
from fastlm.vectors.word_vectors import WordVectors

_METHODS = {"most_similar": "3cosadd", "most_similar_cosmul": "3cosmul"}
_LOCKS = "vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf"  # a model saves them
_SPACE = re.compile("[ \t\n\r]")


class KeyedVectors(Queries):
    """Word vectors with the methods of gensim 4. See docs/gensim.md.

    Attributes:
        vectors_lockf: the share of its updates that each row takes in training, or that all take.
    """

    @classmethod
    def wrap(cls, vectors: WordVectors) -> "KeyedVectors":
        """Give fastlm's vectors gensim's methods. They are copied only to be changed."""
        wrapper = cls(vectors.vector_size)
        wrapper.native = vectors
        return wrapper

    @classmethod
    def _owning(cls, vectors: WordVectors) -> "KeyedVectors":
        wrapper = cls(vectors.vector_size)
        wrapper._live = LiveVectors(vectors, owned=True)
        return wrapper

    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Return new vectors of those keys that have one, from subwords if that is allowed."""
        has_one = self.__contains__ if allow_inference else self.has_index_for
        chosen = KeyedVectors(self.vector_size)
        if kept := list(filter(has_one, dict.fromkeys(keys))):
            chosen.add_vectors(kept, self[kept])
        for attr in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                chosen.set_vecattr(key, attr, self.get_vecattr(key, attr))
        return chosen

    def sort_by_descending_frequency(self) -> None:
        """Put the most frequent keys first."""
        order, view = (
            np.argsort(-self.expandos["count"], kind="stable"),
            self._live_with_counts().view,
        )
        table = VectorTable(view.vocabulary.take(order), view.matrix[order], view.table.subwords)
        self._live = LiveVectors(WordVectors._of_table(table, view.tokenizer), owned=True)

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> "KeyedVectors":
        """Open what `save` wrote. gensim's own files are pickles, and are refused."""
        if mmap is not None:
            refuse({"mmap": mmap}, mmap="r")
        return cls._owning(WordVectors.load(fname, mmap=bool(mmap) and is_container(fname)))

    def save(self, fname: PathLike, **others: Any) -> None:
        """Write fastlm's own file, which `load` opens and gensim does not."""
        refuse(others, *PICKLING)
        warn_of_unsaved_keys(self)
        self._live_with_counts().searchable().save(fname)

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = np.float32,
        no_header: bool = False,
    ) -> "KeyedVectors":
        """Open word2vec's text or `binary` format or GloVe's, with the counts in `fvocab`."""
        check_choice("datatype", np.dtype(datatype).name, ("float16", "float32", "float64"))
        form: dict[str, Any] = {"binary": bool(binary), "header": not no_header, "limit": limit}
        with reading_as_gensim():
            vectors = WordVectors.load(fname, encoding=encoding, errors=unicode_errors, **form)
            counts = None if fvocab is None else read_counts(fvocab, encoding, unicode_errors)
        loaded = cls._owning(vectors)
        if np.dtype(datatype) != np.float32:
            loaded._live = LiveVectors.on(vectors.matrix.astype(datatype), vectors)
        if counts is not None:
            if lacking := [word for word in vectors if word not in counts]:
                warn(f"`fvocab` lacks {len(lacking):,} words, such as {lacking[0]!r}: they count 0")
            loaded.expandos["count"][:] = [counts.get(str(word), 0) for word in vectors]
        return loaded

    def save_word2vec_format(
        self,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write word2vec's text or `binary` format, row by row, and the counts to `fvocab`."""
        given = {"total_vec": total_vec or len(self), "append": append, "sort_attr": sort_attr}
        refuse(given, total_vec=len(self), append=False, sort_attr="count")
        vectors = self._live.searchable()
        if prefix or np.isin(vectors.vocabulary.text, list(b" \t\n\r")).any():
            keys = [f"{prefix}{key}" for key in vectors]
            if spaced := next(filter(_SPACE.search, keys), None):
                warn(f"the format cannot hold white space, as in {spaced!r}: it is written as _")
            words = Vocabulary.of([_SPACE.sub("_", key) for key in keys])
            vectors = WordVectors._of_matrix(words, vectors.matrix, vectors.tokenizer)
        vectors.save_word2vec(fname, binary=bool(binary), header=write_header)
        if fvocab is not None:
            write_counts(fvocab, vectors.words, self.expandos["count"].tolist())

    def intersect_word2vec_format(
        self,
        fname: PathLike,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take a file's vectors of the keys that we have. In training, those take `lockf`."""
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        if other.vector_size != self.vector_size:
            raise InputError(
                f"{display_name(fname)} has {other.vector_size} dimensions, not {self.vector_size}"
            )
        rows = self._live.view.vocabulary.ids_in(other._live.view.vocabulary)
        if not (found := rows >= 0).any():
            warn(f"{display_name(fname)} has none of our {len(self):,} keys")
        self.vectors[found] = other.vectors[rows[found]]
        if lockf != 1 and self._has_ngrams():
            warn("`lockf` holds only the words' own rows: set `vectors_ngrams_lockf` for the rest")
        name = self._locks_of_keys[0]
        locks = as_locks(getattr(self, name), name, len(self))
        setattr(self, name, np.where(found, lockf, 1 if locks is None else locks).astype("f4"))

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the accuracy, and each section's correct and incorrect questions."""
        check_choice("similarity_function", similarity_function, _METHODS)
        vectors, method = self._live.searchable(), _METHODS[similarity_function]
        lookup = Lookup(vectors, restrict_vocab, case_insensitive, subwords=False)
        return scoring.score_analogies(vectors, analogies, lookup, dummy4unknown, method)

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Return Pearson's and Spearman's correlations, and the percentage of unknown pairs."""
        if delimiter not in ("\t", " ", ",", ";"):  # the reader tells these apart by itself
            refuse({"delimiter": delimiter})
        lookup = Lookup(self._live.view, restrict_vocab, case_insensitive, subwords=False)
        return scoring.score_pairs(pairs, encoding, lookup, dummy4unknown)


def warn_of_unsaved_keys(keyed: KeyedVectors) -> None:
    warn_of_unsaved(keyed, keyed.expandos, "count", *_LOCKS)
