"""Gets and sets single keys' vectors and attributes, as gensim's KeyedVectors do."""

from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import UnknownWordError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.compat.gensim.keys import Keys, counts_of
from fastlm.vectors.search.exact import Matrix, unit
from fastlm.vectors.vector_table import as_matrix
from fastlm.vectors.word_vectors import WordVectors


def is_key(term: Any) -> bool:
    return isinstance(term, str | bytes | Real)


class Lookups(Keys):
    def has_index_for(self, key: Any) -> bool:
        """Say if `get_index` finds the key."""
        return self.get_index(key, -1) >= 0

    def __contains__(self, key: Any) -> bool:
        """Say if the key has a vector, which subwords give to any string."""
        return self.has_index_for(key) or (isinstance(key, str) and self._has_ngrams())

    def _has_ngrams(self) -> bool:
        subwords = self._current.view.table.subwords
        return subwords is not None and subwords.ngrams.hashing.buckets > 0

    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return a key's row. Among string keys, an integer is a row number."""
        if self._added and not self._assigned and isinstance(key, str) and default is not None:
            return self._added[key][0] if key in self._added else _or(self._find(key), default)
        view = self._live.view
        if isinstance(key, int | np.integer) and not view.vocabulary.integer:
            if 0 <= key < len(view):
                return int(key)
            if default is None:
                raise UnknownWordError(f"there is no row {key} among {len(view):,}")
            return default
        return view.row(key) if default is None else _or(self._find(key), default)

    def _find(self, key: Any) -> int | None:
        return self._current.view.table.find(key)

    def get_vector(self, key: Any, norm: bool = False) -> Matrix:
        """Return a read-only copy of a key's vector; with `norm`, one at unit length."""
        view = self._live.view
        row = view.table.find(key) if isinstance(key, str) else None
        if row is None and isinstance(key, str) and self._has_ngrams():
            assert view.table.subwords is not None
            (vector,), (is_known,) = view.table.subwords.of_unseen([view.tokenizer._normalize(key)])
            if not is_known:
                warn("a word has no n-gram that was trained, so its vector means nothing")
        else:
            vector = np.array(view.table.rows[self.get_index(key) if row is None else row])
        vector.setflags(write=False)
        return unit(np.asarray(vector, np.float32)) if norm else vector

    word_vec = get_vector

    def __getitem__(self, keys: Any) -> Matrix:
        if is_key(keys):
            return self.get_vector(keys)
        if self._has_ngrams():
            return np.array([*map(self.get_vector, keys)], np.float32).reshape(-1, self.vector_size)
        return self._live.view.table.rows[[self.get_index(key) for key in keys]]

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Any, vector: Any) -> int:
        """Add a key unless it is known, and return its row."""
        self.add_vectors([key], [vector])
        return self._added[key][0] if key in self._added else self.get_index(key)

    def add_vectors(
        self, keys: Any, weights: Any, extras: dict[str, Any] | None = None, replace: bool = False
    ) -> None:
        """Add keys with their rows. A known key keeps its own, unless `replace` is set."""
        if is_key(keys):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        live = self._current if self._added and not self._assigned else self._live
        given = WordVectors(list(keys), as_matrix(weights, "the vectors", self.vector_size))
        others = [
            *live.view.vocabulary.take(range(min(1, len(live.view)))),
            *islice(self._added, 1),
        ]
        if len({isinstance(key, str) for key in others + given.words[:1]}) > 1:
            raise WrongTypeError("keys cannot mix strings and integers")
        taken = []
        for place, (key, vector) in enumerate(zip(given, given.matrix, strict=True)):
            row = self._added[key][0] if key in self._added else self._find(key)
            if row is None:
                self._added[key] = len(live.view) + len(self._added), vector
            elif not replace:
                continue
            elif key in self._added:
                self._added[key] = row, vector
            else:
                live.write(row, vector)
            taken.append(place)
        for name, values in (extras or {}).items():
            for place in taken:
                self.set_vecattr(given.words[place], name, values[place])

    @property
    def expandos(self) -> dict[str, NDArray[Any]]:
        """For each attribute, such as "count", an array with each key's value."""
        words = self._live.view.vocabulary
        if "count" not in self._attributes:
            self._attributes["count"] = counts_of(words)
        return self._attributes

    def get_vecattr(self, key: Any, attr: str) -> Any:
        """Return an attribute of a key: its "count", its Huffman "code" or "point", or one set."""
        row = self.get_index(key)
        if attr in self.expandos:
            return self.expandos[attr][row]
        if attr not in ("code", "point"):
            raise UnknownWordError(f"the keys have no attribute {attr!r}")
        offsets, nodes, signs = self._live.paths
        path = slice(offsets[row], offsets[row + 1])
        return nodes[path] if attr == "point" else (signs[path] < 0).astype(np.uint8)

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """Set an attribute of a key."""
        row = self.get_index(key)
        if attr not in self.expandos:
            if attr in ("sample_int", "code", "point"):
                warn(f"fastlm.compat does not read `{attr}`: training works it out from the counts")
            self.expandos[attr] = np.zeros(
                len(self), type(val) if isinstance(val, Real) else object
            )
        self.expandos[attr][row] = val


def _or(row: int | None, default: int) -> int:
    return default if row is None else row
