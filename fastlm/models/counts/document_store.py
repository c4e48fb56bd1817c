"""The document store: the ids and the texts of the documents that a model searches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Bytes, Int64s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._base.pages import is_mapped
from fastlm._native.text import strings
from fastlm.io.container import Contents
from fastlm.io.dataframes import plain_column

Id = str | int


class Hit(NamedTuple):
    """A document that a search found.

    Attributes:
        id: the id that was given to `fit`, or else the document's index, from 0.
        score: its BM25 score, cosine or hybrid score, or 1 for a Boolean match.
        text: its text, if `texts` were given to `fit`.

    Example:
        >>> import fastlm
        >>> texts = ["fat cat", "fat rat"]
        >>> fastlm.InvertedIndex().fit(texts, texts=texts).match("rat")
        [Hit(id=1, score=1.0, text='fat rat')]
    """

    id: Id
    score: float
    text: str | None = None


_make_hit = partial(tuple.__new__, Hit)  # in half the time of `Hit._make`


class _PackedItems(Sequence[Any]):
    """Stored strings or integers, each of which is decoded when it is asked for."""

    def __init__(self, text: Bytes, offsets: Int64s, kind: type) -> None:
        self._text = text
        self._offsets = offsets
        self._kind = kind

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: Any) -> Any:
        encoded = self._text[self._offsets[row] : self._offsets[row + 1]]
        try:
            return self._kind(str(encoded.data, "utf-8", "surrogatepass"))
        except ValueError as error:
            raise InputError(f"a saved id or text is damaged ({error}): copy it again") from error


@dataclass(frozen=True)
class DocumentStore:
    """What a hit shows of each of `size` documents. Without `ids`, they count from 0."""

    size: int
    ids: Sequence[Any] | None
    texts: Sequence[str] | None

    @staticmethod
    def of(size: int, ids: Iterable[Id] | None, texts: Iterable[str] | None) -> "DocumentStore":
        """Check what a user has given."""
        ids = _checked_list("ids", ids, size)
        texts = _checked_list("texts", texts, size)
        if texts is not None and not all(isinstance(text, str) for text in texts):
            raise WrongTypeError("`texts` must be strings")
        if ids is not None:
            if all(isinstance(id, int | np.integer) for id in ids):
                ids = list(map(int, ids))
            elif not all(isinstance(id, str) for id in ids):
                raise WrongTypeError("`ids` must be all strings or all integers")
            if len(set(ids)) < size:
                raise InputError(f"the id {Counter(ids).most_common(1)[0][0]!r} is there twice")
        return DocumentStore(size, ids, texts)

    def plus(
        self, size: int, ids: Iterable[Id] | None, texts: Iterable[str] | None
    ) -> "DocumentStore":
        """Append what a user has given. Beside documents with texts, one without has "" for it."""
        added = DocumentStore.of(size, ids, texts)
        if size and added.ids is None and self.ids is not None:
            raise InputError("the indexed documents have ids, so the new ones need `ids` too")
        all_ids, all_texts = self.ids, self.texts
        if added.ids:
            all_ids = _joined_ids(range(self.size) if self.ids is None else self.ids, added.ids)
        if self.texts or added.texts:
            all_texts = [*(self.texts or [""] * self.size), *(added.texts or [""] * size)]
        return DocumentStore(self.size + size, all_ids, all_texts)

    def ids_of(self, rows: list[int]) -> list[Any]:
        return rows if self.ids is None else list(map(self.ids.__getitem__, rows))

    def hits(self, rows: NDArray[np.integer], scores: NDArray[np.floating]) -> list[Hit]:
        return self.hits_of(rows.tolist(), scores.tolist())

    def hits_of(self, rows: list[int], scores: list[float]) -> list[Hit]:
        texts = map(self.texts.__getitem__, rows) if self.texts else repeat(None)
        return list(map(_make_hit, zip(self.ids_of(rows), scores, texts, strict=False)))

    def store(self, contents: Contents) -> None:
        contents.facts["documents"] = self.size
        contents.facts["integer_ids"] = self.ids is not None and isinstance(self.ids[0], int)
        for name, items in (("id", self.ids), ("text", self.texts)):
            if items is not None:
                # A lone surrogate, as of an emoji that was truncated, is kept as it is.
                encoded = [str(item).encode(errors="surrogatepass") for item in items]
                contents.arrays[f"{name}_bytes"] = np.frombuffer(b"".join(encoded), np.uint8)
                contents.arrays[f"{name}_offsets"] = np.cumsum([0, *map(len, encoded)], dtype="i8")

    @staticmethod
    def restore(contents: Contents) -> "DocumentStore":
        size = int(contents.facts["documents"])
        ids = _restore_items(contents, "id", size, int if contents.facts["integer_ids"] else str)
        return DocumentStore(size, ids, _restore_items(contents, "text", size, str))


def _joined_ids(old: Sequence[Any], new: Sequence[Any]) -> list[Any]:
    if isinstance(old[0], str) != isinstance(new[0], str):
        raise WrongTypeError(
            f"the ids so far are such as {old[0]!r}, and cannot mix with {new[0]!r}"
        )
    joined = list(old)
    if used := set(new).intersection(joined):
        raise InputError(f"the id {min(used)!r} is in the index already")
    joined += new
    return joined


def _checked_list(name: str, items: Iterable[Any] | None, size: int) -> list[Any] | None:
    if items is None:
        return None
    if isinstance(items, str | bytes) or not np.iterable(items):
        raise WrongTypeError(f"`{name}` must be a list, not {type(items).__name__}")
    items = list(plain_column(items))
    if len(items) != size:
        raise InputError(f"there are {size:,} documents and {len(items):,} {name}")
    return items


def _restore_items(contents: Contents, name: str, size: int, kind: type) -> Sequence[Any] | None:
    if f"{name}_bytes" not in contents.arrays:
        return None
    text = contents.array(f"{name}_bytes", np.uint8, None)
    offsets = contents.offsets(f"{name}_offsets", len(text))
    if len(offsets) != size + 1:
        raise ValueError(f"there are {size} documents and {len(offsets) - 1} {name}s")
    if is_mapped(text):
        return _PackedItems(text, offsets, kind)
    try:
        return list(map(kind, strings.unpack(text, offsets)))
    except UnicodeDecodeError:  # a lone surrogate
        return list(_PackedItems(text, offsets, kind))
