"""gensim's `KeyedVectors`, on `WordVectors`.

Ranking, files and evaluation are the core's.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from functools import cached_property, partial
from itertools import compress
from numbers import Real
from threading import RLock
from typing import IO, Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, SettingError, UnknownWordError, WrongTypeError
from fastlm._base.readonly import read_only
from fastlm._base.warning import warn
from fastlm._native.algebra.unit_vectors import cosine as cosine
from fastlm._native.algebra.unit_vectors import inverse_norms, normalize_rows
from fastlm._native.readonly import ReadOnlyDict, ReadOnlyList
from fastlm.compat.gensim.errors import NoKeysError, UnsupportedError, gensim_error_types, refuse
from fastlm.compat.gensim.live_vectors import LiveVectors
from fastlm.compat.gensim.saved_embeddings import build_vectors
from fastlm.compat.gensim.saveload import (
    Attributes,
    SaveLoad,
    adapter_for,
    ignored_names,
    read_attributes,
    write_with_attributes,
)
from fastlm.compat.gensim.word_movers import word_movers_distance
from fastlm.evaluate.analogies import grade
from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.evaluate.sets import read_pairs, read_questions
from fastlm.evaluate.similarities import compare
from fastlm.formats.gensim import is_pickle, open_gensim
from fastlm.formats.word2vec import write_word2vec
from fastlm.formats.words import WHITE_SPACE, refuse_bytes
from fastlm.io.container import is_container
from fastlm.io.files import PathLike, display_name
from fastlm.io.word_counts import read_word_counts, write_word_counts
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary, Word
from fastlm.vectors.gensim_table import vectors_in
from fastlm.vectors.search.exact import Ranking, cosmul_scorer, top_k_scores
from fastlm.vectors.vector_table import (
    WORD_TYPES,
    Hits,
    VectorTable,
    as_matrix,
    as_vector,
    name_hits,
)
from fastlm.vectors.word_vectors import WordVectors

_ANALOGY_METHODS = {"most_similar": "3cosadd", "most_similar_cosmul": "3cosmul"}
_KEY_TYPES = str, int, np.integer, bytes, Real  # the last is slow to test
_INTEGER_TYPES = int, np.integer
_TERMS_AT_ONCE = 4096  # in a mean, so that a long text's vectors are not all in memory
# What follows from the vectors, and makes new ones when a script assigns it.
_PARTS = "vectors", "index_to_key", "key_to_index"
_OLD_NAMES = {"index2word": "index_to_key", "index2entity": "index_to_key"}
_NO_KEYS = Vocabulary.of([])
_WHITESPACE = Tokenizer("whitespace")
_APPLYING = RLock()  # held while pending changes are applied, which any query may do


class KeyedVectors(SaveLoad):
    """Word vectors with the methods of gensim 4. docs/gensim.md lists what differs.

    Keys are all strings or all integers. `vectors[key]` gives a copy of a vector,
    `vectors[keys]` a matrix, and an assignment to either adds or replaces vectors.

    Args:
        vector_size: the number of dimensions.
        count: the rows that `vectors` has until the first key is added or assigned.
        dtype, mapfile_path: only the default is supported.

    Attributes:
        index_to_key, key_to_index: the key of each row, and the row of each key. They can be
            assigned, but not changed in place.
        vector_size: the number of dimensions.
        vectors_lockf: the fraction of its updates that each row takes in training, or that all do.

    Raises:
        SettingError: if an argument is out of range or not supported.

    Example:
        >>> from fastlm.compat import KeyedVectors
        >>> vectors = KeyedVectors(2)
        >>> vectors.add_vectors(["ox", "yak", "owl"], [[1, 0], [2, 0], [0, 1]])
        >>> vectors.most_similar("ox", topn=1)
        [('yak', 1.0)]
    """

    # Scripts reach these in their inner loops, and a slot is the quickest attribute to read.
    __slots__ = (
        "_added", "_assigned", "_current", "_expandos", "_has_ngrams", "_index", "_key_type",
        "index_to_key", "key_to_index", "vector_size",
    )  # fmt: skip

    _key_lock_names: ClassVar[tuple[str, ...]] = ("vectors_lockf",)  # with a value for each key
    _saved_names = "vectors_lockf", "vectors_vocab_lockf", "vectors_ngrams_lockf"
    _has_tags: bool = False  # whether Doc2Vec was given integer tags, which may have become strings

    # Scripts add keys one at a time, and assign `vectors` and `index_to_key` one after the other.
    # So both kinds of change are pending until `_live` is read.
    _current: LiveVectors
    _added: list[Float32s]  # the vectors of the last keys
    _assigned: dict[str, Any]
    _expandos: dict[str, NDArray[Any]]

    # These follow from the vectors, and `_publish` sets them.
    index_to_key: list[Any]
    key_to_index: dict[Any, int]
    vector_size: int
    _index: dict[Any, int]  # `key_to_index`, but empty while an assignment is pending
    _key_type: type | None  # `key_to_index` has the last word on a key of this type
    _has_ngrams: bool
    _owns_keys: bool  # whether the first two are copies, which may grow

    def __init__(
        self,
        vector_size: int,
        count: int = 0,
        dtype: DTypeLike = np.float32,
        mapfile_path: str | None = None,
    ) -> None:
        refuse({"dtype": np.dtype(dtype)}, dtype=np.float32)
        refuse({"mapfile_path": mapfile_path}, mapfile_path=None)
        check_int("vector_size", vector_size, 1)
        no_rows = np.empty((0, vector_size), np.float32)
        self._start(LiveVectors(WordVectors._of_matrix(_NO_KEYS, no_rows, _WHITESPACE)))
        if count:
            check_int("count", count, 0)
            vars(self)["vectors"] = np.zeros((count, vector_size), np.float32)

    def __init_subclass__(cls, **options: Any) -> None:
        """Turn off the shortcuts that would bypass a subclass's own `get_vector`."""
        super().__init_subclass__(**options)
        if cls.get_vector is not KeyedVectors.get_vector:
            cls._known_rows = lambda self, terms: None  # type: ignore[method-assign]
            if cls.__getitem__ is KeyedVectors.__getitem__:
                cls.__getitem__ = _by_get_vector  # type: ignore[method-assign]

    def _start(self, live: LiveVectors) -> None:
        self._current = live
        self._added = []
        self._assigned = {}
        self._expandos = {}
        self.vectors_lockf = np.ones(1, np.float32)
        self._publish()

    @classmethod
    def wrap(cls, vectors: WordVectors) -> "KeyedVectors":
        """Give fastlm's vectors gensim's methods.

        Args:
            vectors: any `WordVectors`. They are copied only if the result is written to.

        Returns:
            Keyed vectors with the same words, rows and counts.
        """
        return cls._of(LiveVectors(vectors, copy_on_write=True))

    @classmethod
    def _of(cls, live: LiveVectors) -> "KeyedVectors":
        keyed = cls(live.view.vector_size)
        keyed._start(live)
        return keyed

    def __getstate__(self) -> dict[str, Any]:
        native = self.native  # which applies pending changes, and has the counts
        expandos = {name: values for name, values in self._expandos.items() if name != "count"}
        state = {"native": native, "expandos": expandos, "has_tags": self._has_tags}
        return super().__getstate__() | state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._start(LiveVectors(state["native"], copy_on_write=True))
        self._has_tags = state["has_tags"]
        # Copies, since `copy.copy` comes this way too.
        self._expandos = {name: values.copy() for name, values in state["expandos"].items()}
        vars(self).update({name: copy(value) for name, value in state["attributes"].items()})

    def __len__(self) -> int:
        return len(self._index) or len(self._live.view)

    def __iter__(self) -> Iterator[Float32s]:
        return iter(self._live.view.matrix)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    # Storage

    def __setattr__(self, name: str, value: Any) -> None:
        name = _OLD_NAMES.get(name, name)  # gensim 4 still lets scripts assign these
        if name in _PARTS:
            self._assign(name, value)
        elif name != "vector_size":
            super().__setattr__(name, value)
        elif value != self.vector_size:
            warn("`vector_size` is that of `vectors`: assign those")

    index2word = index2entity = property(lambda self: self.index_to_key, doc="gensim 3's name.")

    def _assign(self, part: str, value: Any) -> None:
        reserved = vars(self).get("vectors") if not (self._assigned or self.index_to_key) else None
        if reserved is not None and len(reserved):  # the rows of `count`, which a script fills
            self._assigned["vectors"] = reserved
        if not self._assigned and self._live.is_export(value):  # it is, after `vectors *= 2`
            return
        self._assigned[part] = value
        super().__setattr__(part, value)
        self._index = {}
        self._key_type = None
        if part == "vectors" and np.ndim(value):
            super().__setattr__("vector_size", np.shape(value)[-1])

    def _publish(self) -> None:
        """Set the attributes that follow from the current vectors."""
        table = self._current.view.table
        super().__setattr__("index_to_key", table.vocabulary.words)
        super().__setattr__("key_to_index", table.vocabulary.index)
        super().__setattr__("vector_size", table.size)
        self._index = self.key_to_index
        self._key_type = int if table.vocabulary.integer else str
        self._has_ngrams = table.subwords is not None and table.subwords.ngrams.hashing.buckets > 0
        self._owns_keys = False
        self._drop_export()

    def _drop_export(self) -> None:
        """Forget `vectors`, so that `LiveVectors` can tell whether the script still holds them."""
        vars(self).pop("vectors", None)

    @property
    def _live(self) -> LiveVectors:
        """The vectors, with all pending changes applied."""
        if self._added or self._assigned:
            self._apply_changes()
        return self._current

    @_live.setter
    def _live(self, live: LiveVectors) -> None:
        self._switch_to(live)
        self._publish()
        self._added = []
        self._assigned = {}

    def _apply_changes(self) -> None:
        with _APPLYING:
            if self._added:
                grown = copy(self._with_counts(self._current).view)
                grown.add(self.index_to_key[len(grown) :], self._added)
                self._switch_to(LiveVectors(grown))
                self._added = []
            if self._assigned:
                self._live = LiveVectors(self._assigned_vectors())

    def _searchable(self) -> WordVectors:
        """Return vectors for a query that reads all rows."""
        live = self._live
        self._drop_export()
        return live.searchable()

    def _switch_to(self, live: LiveVectors) -> None:
        """Take other vectors. Attributes and locks follow their keys."""
        old_keys = self._current.view.vocabulary
        old_rows = live.view.vocabulary.ids_in(old_keys)  # a new key's -1 picks what is appended
        self._current = live
        self._expandos.pop("count", None)
        for name, values in self._expandos.items():
            self._expandos[name] = np.append(values, np.zeros(1, values.dtype))[old_rows]
        for name in self._key_lock_names:
            locks = getattr(self, name)
            if np.shape(locks) == (len(old_keys),) and len(old_keys) > 1:
                setattr(self, name, np.append(locks, np.float32(1))[old_rows])

    def _assigned_vectors(self) -> WordVectors:
        """Build vectors from what was assigned to `vectors`, `index_to_key` and `key_to_index`."""
        old = self._with_counts(self._current).view
        index = self._assigned.get("key_to_index")
        keys = old.words if index is None else sorted(index, key=index.get)
        words = Vocabulary.of(list(self._assigned.get("index_to_key", keys)))
        if index is not None and index != words.index:
            raise InputError("`key_to_index` and `index_to_key` do not agree")
        counts = np.append(old.vocabulary.counts, 0)[words.ids_in(old.vocabulary)]
        words = Vocabulary(words.text, words.offsets, counts, words.integer)
        matrix = as_matrix(self._assigned.get("vectors", old.matrix), "`vectors`")
        return WordVectors._of_table(VectorTable(words, matrix, old.table.subwords), old.tokenizer)

    def _with_counts(self, live: LiveVectors) -> LiveVectors:
        """Put the counts that a script has set into the vocabulary of `live`."""
        counts = self._expandos.get("count")
        words = live.view.vocabulary
        if counts is not None and not np.array_equal(counts, _gensim_counts(live.view)):
            live.set_rows(Vocabulary.of(words.words, counts), live.view.table.subwords, live.rows)
        return live

    def _view_weights(self, keys: Vocabulary, rows: Float32s, tokenizer: Tokenizer) -> None:
        """Become a view of a model's weights."""
        if not self._live.shares_memory(rows):
            self._live = LiveVectors(WordVectors._of_matrix(keys, rows, tokenizer))
        self._live.set_rows(keys, None, rows)
        self._publish()

    def _require_keys(self, name: str, keys: Vocabulary, vector_size: int) -> None:
        """Check that these vectors, a model's attribute `name`, still fit its weights."""
        if self.vector_size != vector_size or (keys.ids_in(self._live.view.vocabulary) < 0).any():
            raise InputError(
                f"`{name}` has lost keys that the model trains, or its {vector_size} dimensions: "
                "use it without the model, or call build_vocab again"
            )

    def _locks(self, name: str, row_count: int) -> Float32s | None:
        """Return the attribute `name` with a value for each row, or None if it locks nothing."""
        locks = np.ravel(np.asarray(getattr(self, name), np.float32))
        if (locks == 1).all():
            return None
        if len(locks) not in (1, row_count) or not ((locks >= 0) & np.isfinite(locks)).all():
            raise SettingError(
                f"`{name}` has {len(locks):,} values: it needs one, or one for each of the "
                f"{row_count:,} rows, all finite and at least 0"
            )
        return np.broadcast_to(locks, row_count).copy()

    @property
    def native(self) -> WordVectors:
        """These vectors as `WordVectors`, as they are at this moment."""
        live = self._with_counts(self._live)
        self._drop_export()
        return live.snapshot()

    @cached_property
    def vectors(self) -> Float32s:
        """A row for each key. Queries, files and training see what is written to it."""
        # An assignment stays pending, since one part may be built from another.
        live = self._current if self._assigned else self._live
        return live.export()

    # Single keys

    def has_index_for(self, key: Word) -> bool:
        """Say if a key has a row.

        Args:
            key: a key, or among string keys a row's index.

        Returns:
            Whether `get_index` finds it.
        """
        if type(key) is self._key_type:
            return key in self.key_to_index
        return self.get_index(key, -1) >= 0

    def __contains__(self, key: Word) -> bool:
        """Say if the key has a vector, which subwords give to any string."""
        if type(key) is str and self._has_ngrams:
            return True
        if type(key) is self._key_type:
            return key in self.key_to_index
        return self.has_index_for(key) or (isinstance(key, str) and self._has_ngrams)

    def _find(self, key: Any) -> int | None:
        """Look a key up, and let 7 and "7" find each other."""
        if not isinstance(key, WORD_TYPES):
            return None
        row = self.key_to_index.get(key)
        return self._current.view.table.find(key) if row is None else row

    def get_index(self, key: Word, default: int | None = None) -> int:
        """Find a key's row.

        Args:
            key: a key, or among string keys a row's index.
            default: what to return for an unknown key.

        Returns:
            Its index in `vectors` and `index_to_key`.

        Raises:
            UnknownWordError: if the key is unknown and there is no `default`. It is a KeyError.
        """
        row = self._index.get(key)
        if row is not None:
            return row
        if default is not None and type(key) is self._key_type:
            return default
        if self._assigned:
            self._apply_changes()
        is_index = self._key_type is str and isinstance(key, _INTEGER_TYPES)
        row = self._find(key) if self._has_tags or not is_index else None
        if row is not None:
            return row
        if is_index and 0 <= int(key) < len(self.index_to_key):
            return int(key)
        if default is not None:
            return default
        if is_index:
            raise UnknownWordError(f"there is no row {key} among {len(self):,}")
        raise self._current.view.table.unknown(key, "is not in the vocabulary")

    def get_vector(self, key: Word, norm: bool = False) -> Float32s:
        """Look up a key's vector. With subwords, any string has one.

        Args:
            key: a key, or among string keys a row's index.
            norm: scale the vector to unit length.

        Returns:
            A copy of the vector, which is read-only unless it is scaled.

        Raises:
            UnknownWordError: if the key has no vector. It is a KeyError.
        """
        row = self._index.get(key)
        if row is None or self._added:
            vector = self._any_vector(key)
        else:
            copy_row = self._current.copy_row  # calling a slot as a method takes longer
            vector = copy_row(row)
        return normalize_rows(vector) if norm else vector

    word_vec = get_vector

    def _any_vector(self, key: Any) -> Float32s:
        """Return a read-only copy for any key: a row's index, a pending one, an unseen word."""
        if self._has_ngrams and isinstance(key, str) and not self.has_index_for(key):
            return self._unseen_vector(key)
        row = self.get_index(key)
        if self._added and row >= (count := len(self._current.view)):
            return read_only(self._added[row - count].copy())
        copy_row = self._current.copy_row
        return copy_row(row)

    def _unseen_vector(self, word: str) -> Float32s:
        view = self._current.view
        assert view.table.subwords is not None
        word = view.tokenizer._normalize(word)
        if not view.table.subwords.knows(word):
            warn("a word has no n-gram that was trained, so its vector means nothing")
        return read_only(view.table.subwords.composer.vector(word))

    def __getitem__(self, keys: Any) -> Float32s:
        if type(keys) is self._key_type:
            row = self._index.get(keys)
        else:
            is_row = type(keys) is int and not self._has_tags and 0 <= keys < len(self._index)
            row = keys if is_row else None
        if row is not None and not self._added:
            copy_row = self._current.copy_row
            return copy_row(row)
        if type(keys) is not list and isinstance(keys, _KEY_TYPES):
            return self._any_vector(keys)
        keys = list(keys)
        if (matrix := self._known_rows(keys)) is not None:
            return matrix
        return np.array(list(map(self.get_vector, keys)))

    def _known_rows(self, terms: list[Any]) -> Float32s | None:
        """Return the rows of the terms, if all are keys that have one."""
        table = self._live.view.table
        try:
            return table.take(list(map(self.key_to_index.__getitem__, terms)))
        except (KeyError, TypeError):  # a raw vector has no hash
            return None

    def __setitem__(self, keys: Any, weights: ArrayLike) -> None:
        self.add_vectors(keys, weights, replace=True)

    def add_vector(self, key: Word, vector: Any) -> int:
        """Add a key, unless it is known.

        Args:
            key: a string or an integer, like the other keys.
            vector: its vector.

        Returns:
            The index of the key's row.

        Raises:
            InputError: if the vector has another size, or is not finite.
        """
        row = as_vector(vector, "the vectors", self.vector_size).copy()
        is_plain = type(key) is self._key_type is str and key.isascii() and key
        if not is_plain:
            (key,) = self._checked_keys([key])
        return self._put(key, row, replace=False)

    def add_vectors(
        self,
        keys: Any,
        weights: ArrayLike,
        extras: dict[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Add keys with their vectors.

        Args:
            keys: a list of distinct keys, or one key.
            weights: a row for each key.
            extras: for each attribute, such as "count", a value for each key.
            replace: overwrite the vectors of known keys, instead of skipping those keys.

        Raises:
            InputError: if the rows have another size or number, or are not finite.
            WrongTypeError: if strings and integers would be mixed.
        """
        if _is_key(keys):
            keys = [keys]
            weights = np.reshape(weights, (1, -1))
        matrix = as_matrix(weights, "the vectors", self.vector_size)
        keys = self._checked_keys(list(keys))
        if len(keys) != len(matrix):
            raise InputError(f"there are {len(keys):,} words and {len(matrix):,} vectors")
        written = [replace or key not in self.key_to_index for key in keys]
        for key, vector in zip(keys, matrix, strict=True):
            self._put(key, vector, replace)
        for name, values in (extras or {}).items():
            for position in compress(range(len(keys)), written):
                self.set_vecattr(keys[position], name, values[position])

    def _checked_keys(self, keys: list[Any]) -> list[Any]:
        """Return keys that are to be added, as plain strings or integers like ours."""
        keys = Vocabulary.of(keys).words
        if len(self) and keys and type(keys[0]) is not self._key_type:
            raise WrongTypeError("keys cannot mix strings and integers")
        return keys

    def _put(self, key: Word, vector: Float32s, replace: bool) -> int:
        """Add a checked key and keep its vector, or perhaps replace that. Return its row."""
        row = self.key_to_index.get(key)
        if row is None:
            row = len(self.index_to_key)
            self._append(key)
            self._added.append(vector)
        elif replace and row >= (count := len(self._current.view)):
            self._added[row - count] = vector
        elif replace:
            self._current.write(row, vector)
        self._drop_export()
        return row

    def _append(self, key: Word) -> None:
        if not self._owns_keys:  # a vocabulary has them too
            super().__setattr__("index_to_key", ReadOnlyList(self.index_to_key))
            super().__setattr__("key_to_index", ReadOnlyDict(self.key_to_index))
            self._index = self.key_to_index
            self._key_type = type(key)
            self._owns_keys = True
        keys: Any = self.index_to_key
        index: Any = self.key_to_index
        index._set(key, len(keys))
        keys._append(key)

    @property
    def expandos(self) -> dict[str, NDArray[Any]]:
        """For each attribute of the keys, such as "count", an array with each key's value."""
        live = self._live
        if "count" not in self._expandos:
            self._expandos["count"] = _gensim_counts(live.view).copy()
        return self._expandos

    def get_vecattr(self, key: Word, attr: str) -> Any:
        """Read an attribute of a key.

        Args:
            key: a known key.
            attr: "count", the Huffman "code" or "point", or a name given to `set_vecattr`.

        Returns:
            The attribute's value.

        Raises:
            UnknownWordError: if the key or the attribute is unknown. It is a KeyError.
        """
        if type(key) is self._key_type and not self._added:
            try:
                return self._expandos[attr][self.key_to_index[key]]
            except KeyError:
                pass
        row = self.get_index(key)
        if attr in self.expandos:
            return self.expandos[attr][row]
        if attr not in ("code", "point"):
            raise UnknownWordError(f"the keys have no attribute {attr!r}")
        offsets, nodes, signs = self._live.huffman_paths
        path = slice(offsets[row], offsets[row + 1])
        return nodes[path] if attr == "point" else (signs[path] < 0).astype(np.uint8)

    def set_vecattr(self, key: Word, attr: str, val: Any) -> None:
        """Set an attribute of a key.

        Args:
            key: a known key.
            attr: any name. Training reads only "count".
            val: the value. The first one decides the attribute's type.

        Raises:
            UnknownWordError: if the key is unknown. It is a KeyError.
        """
        row = self.get_index(key)
        expandos = self.expandos
        if attr not in expandos:
            if attr in ("sample_int", "code", "point"):
                warn(f"fastlm.compat does not read `{attr}`: training works it out from the counts")
            dtype = type(val) if isinstance(val, Real) else object
            expandos[attr] = np.zeros(len(self), dtype)
        expandos[attr][row] = val

    def allocate_vecattrs(
        self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None
    ) -> None:
        """Give each key a zero for some attributes. Those that exist follow their keys anyway.

        Args:
            attrs: the attributes' names.
            types: the type of each.
        """
        for attr, kind in zip(attrs or (), types or (), strict=True):
            self.expandos.setdefault(attr, np.zeros(len(self), object if kind is str else kind))

    def resize_vectors(self, seed: int = 0) -> None:
        """Fit `vectors` to an `index_to_key` that was assigned. New rows are small and random.

        Args:
            seed: for the new rows.
        """
        kept = self.vectors[: len(self.index_to_key)]
        shape = len(self.index_to_key) - len(kept), self.vector_size
        new = np.random.default_rng(seed).uniform(-1, 1, shape) / self.vector_size
        self.vectors = np.concatenate([kept, new], dtype=np.float32)

    def similarity_unseen_docs(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Refuse, as gensim 4 does.

        Args:
            *args, **kwargs: ignored.

        Returns:
            Never.

        Raises:
            SettingError: always. It is also a NotImplementedError.
        """
        raise UnsupportedError("`similarity_unseen_docs` is a method of the Doc2Vec model")

    # All keys

    def get_normed_vectors(self) -> Float32s:
        """Scale a copy of `vectors`.

        Returns:
            A row of unit length for each key.
        """
        return normalize_rows(self._searchable().matrix)

    @property
    def norms(self) -> Float32s:
        """The length of each row. It is never out of date, so an assignment changes nothing."""
        live = self._live
        self._drop_export()
        return live.norms()

    @norms.setter
    def norms(self, _: object) -> None: ...

    def fill_norms(self, force: bool = False) -> None:
        """Do nothing, since `norms` follow `vectors`.

        Args:
            force: ignored.
        """

    def unit_normalize_all(self) -> None:
        """Scale all rows to unit length, in place."""
        self.vectors[:] = self.get_normed_vectors()

    def init_sims(self, replace: bool = False) -> None:
        """Scale all rows to unit length, if asked to. Queries need no preparation.

        Args:
            replace: do `unit_normalize_all`.
        """
        if replace:
            self.unit_normalize_all()

    def vectors_for_all(
        self, keys: Iterable[Word], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """Copy the vectors of some keys.

        Args:
            keys: the keys. Those without a vector are left out.
            allow_inference: give unknown words a vector from their subwords.
            copy_vecattrs: copy the keys' attributes too.

        Returns:
            New vectors of those keys, in their order.
        """
        has_vector = self.__contains__ if allow_inference else self.has_index_for
        kept = list(filter(has_vector, dict.fromkeys(keys)))
        matrix = np.asarray(self[kept], np.float32)
        vectors = WordVectors._of_matrix(Vocabulary.of(kept), matrix, _WHITESPACE)
        chosen = object.__new__(KeyedVectors)  # the constructor would make empty vectors first
        chosen._start(LiveVectors(vectors))
        for attr in self.expandos if copy_vecattrs else ():
            for key in filter(self.has_index_for, kept):
                chosen.set_vecattr(key, attr, self.get_vecattr(key, attr))
        return chosen

    def sort_by_descending_frequency(self) -> None:
        """Put the most frequent keys first."""
        order = np.argsort(-self.expandos["count"], kind="stable")
        view = self._with_counts(self._live).view
        table = VectorTable(view.vocabulary.take(order), view.matrix[order], view.table.subwords)
        self._live = LiveVectors(WordVectors._of_table(table, view.tokenizer))

    # Queries. A term is a key or a raw vector.

    def _term_vector(self, term: Any, norm: bool) -> Float32s:
        if _is_key(term):
            return self.get_vector(term, norm)
        return as_vector(term, "a query", self.vector_size)

    def _term_vectors(self, terms: list[Any], norm: bool) -> Float32s:
        """Return a row for each term. With `norm`, those of keys have unit length."""
        matrix = self._known_rows(terms)
        if matrix is None:
            return np.array([self._term_vector(term, norm) for term in terms], np.float32)
        return normalize_rows(matrix) if norm else matrix

    def _weighted_sum(self, terms: list[Any], weights: Any, norm: bool) -> Float32s:
        if len(terms) == 1 and weights[0] == 1:
            return self._term_vector(terms[0], norm).astype(np.float32)
        weights = np.asarray(weights, np.float32)
        total = weights[:_TERMS_AT_ONCE].dot(self._term_vectors(terms[:_TERMS_AT_ONCE], norm))
        for start in range(_TERMS_AT_ONCE, len(terms), _TERMS_AT_ONCE):
            part = slice(start, start + _TERMS_AT_ONCE)
            total += weights[part].dot(self._term_vectors(terms[part], norm))
        return total.astype(np.float32, copy=False)

    def _rows_of(self, terms: list[Any]) -> list[int]:
        """Return the rows of the keys among some terms, which a query leaves out."""
        return [self.get_index(term, -1) for term in terms if _is_key(term)]

    def _hits(self, ranking: Ranking, left_out: list[int], topn: int, first: int = 0) -> Hits:
        """Name the ranked rows, which are counted from the `first`."""
        rows = ranking[0][0].tolist()
        if first:
            rows = [first + row for row in rows]
        return name_hits(self.index_to_key, rows, ranking[1][0].tolist(), left_out, topn)

    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Float32s:
        """Average vectors.

        Args:
            keys: keys or raw vectors.
            weights: a weight for each. By default, all are 1.
            pre_normalize: scale each key's vector to unit length first.
            post_normalize: scale the mean to unit length.
            ignore_missing: skip the keys that have no vector.

        Returns:
            The weighted mean.

        Raises:
            InputError: if there are no keys, or not as many weights.
            UnknownWordError: if a key is missing and that is not ignored.
        """
        keys = list(keys)
        if not keys or (weights is not None and len(weights) != len(keys)):
            raise NoKeysError("give at least one key, and as many `weights` as keys")
        if ignore_missing:
            is_kept = [key in self if _is_key(key) else True for key in keys]
            keys = list(compress(keys, is_kept))
            weights = None if weights is None else list(compress(weights, is_kept))
        if not keys:
            return np.zeros(self.vector_size, np.float32)
        if weights is None:
            shares = np.array([1 / len(keys)] * len(keys), np.float32)
        else:
            shares = np.divide(weights, np.abs(weights).sum() or 1)
        mean = self._weighted_sum(keys, shares, pre_normalize)
        return normalize_rows(mean) if post_normalize else mean

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Find the keys with the highest cosine to a mean of terms (3CosAdd).

        Args:
            positive, negative: the terms to add and to subtract. Each is a key, a vector, or a
                list of those and of (term, weight) pairs.
            topn: how many keys to return, or None for the cosine of every row.
            clip_start, clip_end: search only this slice of the rows.
            restrict_vocab: search only so many first rows, whatever the slice.
            indexer: an object whose `most_similar(vector, topn)` does the search.

        Returns:
            (key, cosine) pairs, best first, without the query's keys; or an array of cosines.

        Raises:
            InputError: if the query is empty.
            UnknownWordError: if a key has no vector. It is a KeyError.
        """
        weighted = [
            term if isinstance(term, (tuple, list)) and len(term) == 2 else (term, sign)
            for side, sign in ((positive, 1.0), (negative, -1.0))
            for term in _as_terms(side)
        ]
        terms = [term for term, _ in weighted]
        weights = [weight for _, weight in weighted]
        if not terms:
            raise NoKeysError("the query is empty: give a word or a vector")
        query = normalize_rows(self._weighted_sum(terms, weights, norm=True))
        if topn is not None and indexer is not None:
            return indexer.most_similar(query, topn)
        table = self._searchable().table
        start, end = (0, restrict_vocab) if restrict_vocab else (clip_start, clip_end or None)
        start, end, _ = slice(start, end).indices(table.count)
        if topn is None:
            return table.cosines(query, slice(start, end))
        left_out = self._rows_of(terms)
        topn = max(int(topn), 0)
        k = topn + len(left_out)
        if start:
            ranking = top_k_scores(table.cosines(query, slice(start, end)), k)
        else:
            ranking = table.nearest(query[None], k, end)
        return self._hits(ranking, left_out, topn, start)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> Any:
        """Find the keys that best solve an analogy by 3CosMul (Levy and Goldberg, 2014).

        Args:
            positive, negative: the terms to be near to and far from. Each is a key, a vector,
                or a list of those.
            topn: how many keys to return, or None for the score of every row.
            restrict_vocab: search only so many first rows.

        Returns:
            (key, score) pairs, best first, without the query's keys; or an array of scores.

        Raises:
            InputError: if the query is empty.
            UnknownWordError: if a key has no vector. It is a KeyError.
        """
        positive = _as_terms(positive)
        terms = positive + _as_terms(negative)
        if not terms:
            raise InputError("the query is empty: give a word or a vector")
        query = normalize_rows(self._term_vectors(terms, norm=False))[None]
        table = self._searchable().table
        scorer = cosmul_scorer(len(positive))
        if topn is None:
            return scorer(query, table.matrix, table.inv_norms)[0][0, :restrict_vocab]
        if restrict_vocab is not None:
            check_int("restrict_vocab", restrict_vocab, 1)
        left_out = self._rows_of(terms)
        topn = max(int(topn), 0)
        ranking = table.nearest(query, topn + len(left_out), restrict_vocab, scorer)
        return self._hits(ranking, left_out, topn)

    def similar_by_key(self, key: Any, topn: int = 10, restrict_vocab: int | None = None) -> Hits:
        """Find a key's nearest neighbours.

        Args:
            key: a key that has a vector.
            topn: how many to return.
            restrict_vocab: search only so many first rows.

        Returns:
            (key, cosine) pairs, best first.

        Raises:
            UnknownWordError: if the key has no vector. It is a KeyError.
        """
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Any, topn: int = 10, restrict_vocab: int | None = None) -> Hits:
        """Find a word's nearest neighbours, as `similar_by_key` does.

        Args:
            word: a key that has a vector.
            topn: how many to return.
            restrict_vocab: search only so many first rows.

        Returns:
            (key, cosine) pairs, best first.
        """
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: ArrayLike, topn: int = 10, restrict_vocab: int | None = None
    ) -> Hits:
        """Find the keys that are nearest to a vector.

        Args:
            vector: `vector_size` numbers.
            topn: how many to return.
            restrict_vocab: search only so many first rows.

        Returns:
            (key, cosine) pairs, best first.

        Raises:
            InputError: if the vector has another size, or is not finite.
        """
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Word, keys_list: Iterable[Word]) -> Word:
        """Choose the candidate that is nearest to a key.

        Args:
            key1: the key.
            keys_list: the candidates.

        Returns:
            One of the candidates.

        Raises:
            InputError: if there are none.
            UnknownWordError: if a key has no vector.
        """
        if not (candidates := list(keys_list)):
            raise InputError("`keys_list` is empty")
        return candidates[int(self.distances(key1, candidates).argmin())]

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: ArrayLike) -> Float32s:
        """Compare a vector with each row of a matrix.

        Args:
            vector_1: the vector.
            vectors_all: the matrix.

        Returns:
            A cosine for each row.
        """
        rows: Any = vectors_all
        if type(rows) is not np.ndarray or rows.dtype != np.float32 or rows.ndim != 2:
            rows = as_matrix(vectors_all, "the rows")
        query = normalize_rows(as_vector(vector_1, "a query", rows.shape[1]))
        return rows @ query * inverse_norms(rows)

    def distances(self, word_or_vector: Any, other_words: Iterable[Word] = ()) -> Float32s:
        """Measure the cosine distance from a key or a vector to many keys.

        Args:
            word_or_vector: a key or a vector.
            other_words: the keys to compare it with. By default, all.

        Returns:
            1 minus the cosine, for each of those keys.

        Raises:
            UnknownWordError: if a key has no vector.
        """
        query = normalize_rows(self._term_vector(word_or_vector, norm=False))
        if others := list(other_words):
            return 1 - normalize_rows(self[others]).dot(query)
        return 1 - self._searchable().table.cosines(query)

    def _is_closer(self, key1: Word, key2: Word) -> NDArray[np.bool_]:
        """Return a mask of the other keys that are nearer to `key1` than `key2` is."""
        distances = self.distances(key1)
        is_closer = distances < distances[self.get_index(key2)]
        is_closer[self.get_index(key1)] = False
        return is_closer

    def closer_than(self, key1: Word, key2: Word) -> list[Any]:
        """Find the keys that are nearer to one key than another is.

        Args:
            key1: the key to measure from.
            key2: the key whose distance is the bound.

        Returns:
            The keys, in the order of their rows.

        Raises:
            UnknownWordError: if a key is unknown.
        """
        rows = np.flatnonzero(self._is_closer(key1, key2))
        return list(map(self.index_to_key.__getitem__, rows.tolist()))

    def words_closer_than(self, word1: Word, word2: Word) -> list[Any]:
        """Find the words that are nearer to one word than another is, as `closer_than` does.

        Args:
            word1: the word to measure from.
            word2: the word whose distance is the bound.

        Returns:
            The words, in the order of their rows.
        """
        return self.closer_than(word1, word2)

    def rank(self, key1: Word, key2: Word) -> int:
        """Rank one key among the neighbours of another.

        Args:
            key1: the key whose neighbours are ranked.
            key2: the neighbour.

        Returns:
            Its rank, which is 1 for the nearest.

        Raises:
            UnknownWordError: if a key is unknown.
        """
        return int(np.count_nonzero(self._is_closer(key1, key2))) + 1

    def similarity(self, w1: Word, w2: Word) -> float:
        """Compare two keys.

        Args:
            w1, w2: the keys.

        Returns:
            The cosine of their vectors.

        Raises:
            UnknownWordError: if a key has no vector.
        """
        return cosine(self[w1], self[w2])

    def distance(self, w1: Word, w2: Word) -> float:
        """Measure the cosine distance of two keys.

        Args:
            w1, w2: the keys.

        Returns:
            1 minus their `similarity`.
        """
        return 1 - self.similarity(w1, w2)

    def n_similarity(self, ws1: Iterable[Word], ws2: Iterable[Word]) -> float:
        """Compare two lists of keys.

        Args:
            ws1, ws2: the lists. Keys without a vector are skipped.

        Returns:
            The cosine of their mean vectors.

        Raises:
            InputError: if a list is empty.
        """
        return cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Word, wb: Word, topn: int = 10) -> float:
        """Compare two keys, relative to the first one's nearest neighbours.

        Args:
            wa, wb: the keys.
            topn: how many neighbours count.

        Returns:
            The keys' cosine, divided by the sum of the neighbours' cosines.

        Raises:
            InputError: if there are no neighbours.
            UnknownWordError: if a key has no vector.
        """
        if not (hits := self.similar_by_key(wa, topn)):
            raise InputError(f"{wa!r} has no neighbours to compare with")
        return self.similarity(wa, wb) / sum(score for _, score in hits)

    def rank_by_centrality(self, words: Iterable[Word], use_norm: bool = True) -> list[Any]:
        """Sort words by how near they are to their mean.

        Args:
            words: the words. Those without a vector are left out.
            use_norm: scale each vector to unit length first.

        Returns:
            (score, word) pairs, the most central first.

        Raises:
            InputError: if no word has a vector.
        """
        if not (known := [word for word in words if word in self]):
            raise InputError("none of the words is in the vocabulary")
        rows = normalize_rows(self[known]) if use_norm else self[known]
        scores = rows @ normalize_rows(rows.sum(0))
        return sorted(zip(scores.tolist(), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Word]) -> Word:
        """Find the odd one out.

        Args:
            words: the words. Those without a vector are left out.

        Returns:
            The word that is farthest from their mean.

        Raises:
            InputError: if no word has a vector.
        """
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(
        self, document1: Iterable[Word], document2: Iterable[Word], norm: bool = True
    ) -> float:
        """Measure the word mover's distance: the least cost of turning one text into the other.

        Args:
            document1, document2: lists of tokens. Those without a vector are left out.
            norm: scale each vector to unit length first.

        Returns:
            The distance, or infinity if a text has no token with a vector.
        """
        texts = document1, document2
        first, second = (Counter(filter(self.__contains__, text)) for text in texts)
        if not (first and second):
            return float("inf")
        return word_movers_distance(first, second, partial(self._term_vectors, norm=norm))

    # Files

    @classmethod
    def load(cls, fname: PathLike, mmap: str | None = None) -> "KeyedVectors":
        """Open the vectors of a file that `save`, or a model's `save`, wrote: ours or gensim's.

        Args:
            fname: the file.
            mmap: "r" to memory-map the file instead of reading it.

        Returns:
            The vectors.

        Raises:
            InputError: if the file is damaged, or holds no vectors.
        """
        refuse({"mmap": mmap or "r"}, mmap="r")
        if is_pickle(fname):
            return cls._load_gensim(fname, bool(mmap))
        vectors = WordVectors.load(fname, mmap=bool(mmap) and is_container(fname))
        loaded = cls._of(LiveVectors(vectors))
        loaded._set_attributes(read_attributes(fname).get("wv", {}))
        return loaded

    @classmethod
    def _load_gensim(cls, path: PathLike, mapped: bool) -> "KeyedVectors":
        name = display_name(path)
        with open_gensim(path) as saved:
            vectors = vectors_in(saved, name)
            return build_vectors(adapter_for(cls, vectors.class_name), vectors, name, mapped)

    @property
    def wv(self) -> "KeyedVectors":
        """These vectors. Given a model's file, gensim's `load` returns the model, with its `wv`."""
        return self

    def save(self, fname: PathLike | IO[bytes], **others: Any) -> None:
        """Write fastlm's format, which `load` opens and gensim does not.

        It keeps the attributes of keys, the locks and your own attributes, as data without code.

        Args:
            fname: the file.
            **others: `ignore`, the names of attributes to leave out. gensim's other options for
                pickles have no effect.

        Raises:
            WrongTypeError: if an attribute is not plain data.
            OSError: if the file cannot be written.
        """
        ignored = ignored_names(others)
        contents = self._with_counts(self._live).searchable()._contents()
        attributes = self._attributes(ignored)
        locks = {name: getattr(self, name) for name in self._saved_names if hasattr(self, name)}
        attributes["own"] |= {name: v for name, v in locks.items() if name not in ignored}
        write_with_attributes(fname, contents, {"wv": attributes})

    def _attributes(self, ignored: Collection[str]) -> Attributes:
        expandos = {k: v for k, v in self.expandos.items() if k != "count" and k not in ignored}
        return super()._attributes(ignored) | {"keys": expandos, "flags": {"tags": self._has_tags}}

    def _set_attributes(self, attributes: Attributes) -> None:
        super()._set_attributes(attributes)
        if attributes:
            self.expandos.update(attributes.get("keys", {}))
            self._has_tags = attributes["flags"]["tags"]

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: DTypeLike = np.float32,
        no_header: bool = False,
    ) -> "KeyedVectors":
        """Open a file in word2vec's text or binary format, or in GloVe's.

        Args:
            fname: the file.
            fvocab: a file with a word and its count on each line.
            binary: whether the file is binary.
            encoding, unicode_errors: how its words are decoded, as for `bytes.decode`.
            limit: read only so many first words.
            datatype: the type of `vectors`: float16, float32 or float64.
            no_header: whether the file lacks the line with its shape, as GloVe's does.

        Returns:
            The vectors.

        Raises:
            InputError: if the file is malformed. It is also an EOFError if the file is truncated,
                and a UnicodeDecodeError if a word cannot be decoded.
        """
        check_choice("datatype", np.dtype(datatype).name, ("float16", "float32", "float64"))
        form: dict[str, Any] = {"binary": bool(binary), "header": not no_header, "limit": limit}
        with gensim_error_types():
            vectors = WordVectors.load(fname, encoding=encoding, errors=unicode_errors, **form)
            entries = [*read_word_counts(fvocab, encoding, unicode_errors)] if fvocab else []
        loaded = cls._of(LiveVectors(vectors))
        if np.dtype(datatype) != np.float32:
            loaded._live.set_matrix(vectors.matrix.astype(datatype))
        if fvocab:
            counts = dict(reversed(entries))  # the first line of a word counts, as in the vectors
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
        """Write word2vec's text or binary format, in the order of the rows.

        Args:
            fname: the file.
            fvocab: a file to write each key and its count to.
            binary: write the binary format.
            write_header: start with a line that has the shape.
            prefix: what to put before each key.
            total_vec, append, sort_attr: only the default is supported.

        Raises:
            InputError: if a key holds white space, which the format would lose.
            SettingError: if an argument is not supported.
            OSError: if a file cannot be written.
        """
        given = {"total_vec": total_vec or len(self), "append": append, "sort_attr": sort_attr}
        refuse(given, total_vec=len(self), append=False, sort_attr="count")
        vectors = self._searchable()
        keys = (
            Vocabulary.of([f"{prefix}{key}" for key in vectors]) if prefix else vectors.vocabulary
        )
        advice = 'use `save`, or native.save_word2vec(path, replace_spaces="_")'
        refuse_bytes(keys, WHITE_SPACE, f"has white space, which word2vec's formats lose: {advice}")
        write_word2vec(fname, keys, vectors.table.stored_rows, bool(binary), write_header, None)
        if fvocab is not None:
            write_word_counts(fvocab, keys.words, self.expandos["count"].tolist())

    def intersect_word2vec_format(
        self,
        fname: PathLike,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Overwrite the vectors of known keys with those in a word2vec file. No key is added.

        Args:
            fname: the file.
            lockf: the fraction of their updates that those keys take in training. 0 freezes them.
            binary: whether the file is binary.
            encoding, unicode_errors: how its words are decoded, as for `bytes.decode`.

        Raises:
            InputError: if the file is malformed, or its vectors have another size.
        """
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        name = display_name(fname)
        if other.vector_size != self.vector_size:
            raise InputError(f"{name} has {other.vector_size} dimensions, not {self.vector_size}")
        rows = self._live.view.vocabulary.ids_in(other._live.view.vocabulary)
        found = rows >= 0
        if not found.any():
            warn(f"{name} has none of our {len(self):,} keys")
        self.vectors[found] = other.vectors[rows[found]]
        if lockf != 1 and self._has_ngrams:
            warn("`lockf` locks only the words' own rows: set `vectors_ngrams_lockf` for the rest")
        attribute = self._key_lock_names[0]
        locks = self._locks(attribute, len(self))
        setattr(self, attribute, np.where(found, lockf, 1 if locks is None else locks).astype("f4"))

    # Evaluation

    def evaluate_word_analogies(
        self,
        analogies: PathLike,
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Score the vectors on analogy questions.

        Args:
            analogies: a file in the form of questions-words.txt.
            restrict_vocab: treat all but so many first keys as unknown.
            case_insensitive: match words whatever their case.
            dummy4unknown: count a question with an unknown word as wrong, instead of skipping it.
            similarity_function: "most_similar" or "most_similar_cosmul".

        Returns:
            The accuracy, and a dictionary for each section and then for the total. Each has the
            "section" name and the "correct" and "incorrect" questions.

        Raises:
            InputError: if the file is malformed.
        """
        check_choice("similarity_function", similarity_function, _ANALOGY_METHODS)
        vectors = self._searchable()
        lookup = Lookup(vectors, restrict_vocab, case_insensitive, subwords=False)
        questions = read_questions(analogies, "utf-8")
        method = _ANALOGY_METHODS[similarity_function]
        grades = zip(*grade(vectors, questions, lookup, method), strict=True)
        names = [*questions, "Total accuracy"]
        sections: list[Any] = [{"section": name, "correct": [], "incorrect": []} for name in names]
        total = sections[-1]
        for section, asked in zip(sections, questions.values(), strict=False):
            for question, (is_covered, is_correct) in zip(asked, grades, strict=False):
                if is_covered or dummy4unknown:
                    outcome = "correct" if is_correct else "incorrect"
                    section[outcome].append(tuple(map(lookup.fold, question)))
                    total[outcome].append(section[outcome][-1])
        correct = len(total["correct"])
        return correct / max(1, correct + len(total["incorrect"])), sections

    def evaluate_word_pairs(
        self,
        pairs: PathLike,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int | None = RESTRICT_VOCAB,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Any, Any, float]:
        """Correlate the vectors' cosines with people's scores of word pairs.

        Args:
            pairs: a file with two words and a score on each line.
            delimiter: a tab, a space, a comma or a semicolon. The reader tells them apart itself.
            encoding: the file's encoding.
            restrict_vocab: treat all but so many first keys as unknown.
            case_insensitive: match words whatever their case.
            dummy4unknown: give a pair with an unknown word the cosine 0, instead of skipping it.

        Returns:
            SciPy's results for Pearson's and for Spearman's correlation, and the percentage of
            pairs with an unknown word.

        Raises:
            InputError: if the file is malformed, or fewer than two of its pairs are known.
        """
        from scipy import stats  # slow to import

        if delimiter not in ("\t", " ", ",", ";"):
            refuse({"delimiter": delimiter})
        lookup = Lookup(self._live.view, restrict_vocab, case_insensitive, subwords=False)
        scored_pairs = read_pairs(pairs, encoding)
        cosines, scores, covered = compare(scored_pairs, lookup, dummy4unknown)
        if len(cosines) < 2:
            raise InputError(f"the vectors know fewer than two pairs of {display_name(pairs)}")
        percent_unknown = 100 * (1 - covered / len(scored_pairs))
        return stats.pearsonr(scores, cosines), stats.spearmanr(scores, cosines), percent_unknown


def _by_get_vector(self: KeyedVectors, keys: Any) -> Float32s:
    return self.get_vector(keys) if _is_key(keys) else np.array(list(map(self.get_vector, keys)))


def _is_key(term: object) -> bool:
    return type(term) is not np.ndarray and isinstance(term, _KEY_TYPES)


def _as_terms(terms: Any) -> list[Any]:
    if terms is None:
        return []
    is_one = _is_key(terms) or (isinstance(terms, np.ndarray) and terms.ndim == 1)
    return [terms] if is_one else list(terms)


def _gensim_counts(vectors: WordVectors) -> Int64s:
    """Where a file had no counts, gensim makes up n, n - 1 and so on."""
    counts = vectors.counts
    return np.arange(len(vectors), 0, -1) if counts is None else counts
