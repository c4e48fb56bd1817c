"""The keys and rows of gensim's KeyedVectors, as wholes."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError
from fastlm._base.warning import warn
from fastlm.compat.gensim.arguments import refuse
from fastlm.compat.gensim.errors import WrongKindError
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.vector_table import VectorTable, as_matrix
from fastlm.vectors.word_vectors import WordVectors


class Keys:
    """Keys are added, and `vectors` and `index_to_key` assigned, one at a time. So such changes
    wait until something is asked."""

    _locks_of_keys: tuple[str, ...] = ("vectors_lockf",)

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: Any = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        refuse({"dtype": np.dtype(dtype)}, dtype=np.float32)
        refuse({"mapfile_path": mapfile_path}, mapfile_path=None)
        check_int("vector_size", vector_size, 1)
        self._start(WordVectors([], np.empty((0, vector_size))))

    def _start(self, vectors: WordVectors) -> None:
        self._current = LiveVectors(vectors, owned=not len(vectors))
        self._added: dict[Any, tuple[int, Matrix]] = {}  # with their rows
        self._assigned: dict[str, Any] = {}
        self._attributes: dict[str, NDArray[Any]] = {}
        self.vectors_lockf = np.ones(1, np.float32)

    def __getstate__(self) -> dict[str, Any]:
        native = self.native
        return {k: v for k, v in vars(self).items() if k != "_current"} | {"native": native}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "native" not in attributes:
            raise WrongKindError("this pickle is gensim's own: open it before replace_gensim")
        self._start(attributes["native"])
        vars(self).update({k: copy(v) for k, v in attributes.items() if k != "native"})

    @property
    def _live(self) -> LiveVectors:
        """The rows, with all changes made."""
        if (changed := self._current.changed_snapshot()) is not None:
            self._show(LiveVectors(changed))
        if self._added:
            grown, added = copy(self._recounted().view), self._added
            self._added = {}
            grown.add(list(added), [vector for _, vector in added.values()])
            self._show(LiveVectors(grown, owned=True))
        if self._assigned:
            self._show(LiveVectors(self._as_assigned(), owned=True))
            self._assigned = {}
        return self._current

    @_live.setter
    def _live(self, live: LiveVectors) -> None:
        self._added, self._assigned = {}, {}
        self._show(live)

    def _show(self, live: LiveVectors) -> None:
        """Take other rows. Attributes and locks follow their keys."""
        old, self._current = self._current.view.vocabulary, live
        self._attributes.pop("count", None)
        rows = live.view.vocabulary.ids_in(old)
        for name, values in self._attributes.items():
            self._attributes[name] = np.append(values, np.zeros(1, values.dtype))[rows]
        for name in self._locks_of_keys:
            if np.shape(locks := getattr(self, name)) == (len(old),) and len(old) > 1:
                setattr(self, name, np.append(locks, np.float32(1))[rows])

    def _as_assigned(self) -> WordVectors:
        old, index = self._recounted().view, self._assigned.get("key_to_index")
        keys = old.words if index is None else sorted(index, key=index.get)
        words = Vocabulary.of(list(self._assigned.get("index_to_key", keys)))
        if index is not None and index != words.index:
            raise InputError("`key_to_index` and `index_to_key` do not agree")
        counts = np.append(old.vocabulary.counts, 0)[words.ids_in(old.vocabulary)]
        rows = self._assigned.get("vectors", old.matrix)
        words = Vocabulary(words.text, words.offsets, counts, words.integer)
        table = VectorTable(words, as_matrix(rows, "`vectors`"), old.table.subwords)
        return WordVectors._of_table(table, old.tokenizer)

    def _recounted(self) -> LiveVectors:
        live, counts = self._current, self._attributes.get("count")
        words = live.view.vocabulary
        if counts is not None and not np.array_equal(counts, counts_of(words)):
            live.renew(Vocabulary.of(words.words, counts), live.view.table.subwords, live.rows)
        return live

    def _live_with_counts(self) -> LiveVectors:
        """Return `live`, whose vocabulary also has the counts that were set."""
        _ = self._live
        return self._recounted()

    @property
    def native(self) -> WordVectors:
        """The `WordVectors` that these are now."""
        return self._live_with_counts().snapshot()

    @native.setter
    def native(self, vectors: WordVectors) -> None:
        self._live = LiveVectors(vectors)

    def _part(self, name: str) -> Any:
        """Scripts read one part to make another, while those do not agree yet."""
        if name in self._assigned:
            return self._assigned[name]
        live = self._current if self._assigned else self._live
        if name == "vectors":
            return live.lend()
        return live.view.words if name == "index_to_key" else live.view.vocabulary.index

    @property
    def vectors(self) -> Matrix:
        """A row for each key. Queries, files and training see what is written to it."""
        return self._part("vectors")

    @vectors.setter
    def vectors(self, rows: Any) -> None:
        if self._assigned or not self._live.has_lent(rows):  # as after `vectors *= 2`
            self._assigned["vectors"] = rows

    @property
    def index_to_key(self) -> list[Any]:
        """The key of each row."""
        return self._part("index_to_key")

    @index_to_key.setter
    def index_to_key(self, keys: list[Any]) -> None:
        self._assigned["index_to_key"] = keys

    index2word = index2entity = index_to_key  # older names, which gensim 4 lets scripts assign

    @property
    def key_to_index(self) -> dict[Any, int]:
        """The row of each key."""
        return self._part("key_to_index")

    @key_to_index.setter
    def key_to_index(self, rows: dict[Any, int]) -> None:
        self._assigned["key_to_index"] = rows

    @property
    def vector_size(self) -> int:
        """The number of dimensions."""
        rows = self._assigned.get("vectors")
        return self._current.view.vector_size if rows is None else np.shape(rows)[-1]

    @vector_size.setter
    def vector_size(self, size: int) -> None:
        if size != self.vector_size:
            warn("`vector_size` is that of `vectors`: assign those")

    def __len__(self) -> int:
        return len(self._live.view)

    def __iter__(self) -> Iterator[Matrix]:
        return iter(self._live.view.matrix)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"


def counts_of(words: Vocabulary) -> NDArray[np.int64]:
    """Where a file had none, gensim makes up n, n - 1 and so on."""
    return words.counts.copy() if words.counts.any() else np.arange(len(words), 0, -1)
