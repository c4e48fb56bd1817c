"""The document store: the ids and the texts of the documents that a model searches."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError
from fastlm._native.text import strings
from fastlm.io.container import Contents

Id = str | int


class Hit(NamedTuple):
    """A document that a search found.

    Attributes:
        id: the id that was given to `fit`, or else the document's index, from 0.
        score: its BM25 score or cosine, or 1 for a Boolean match.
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


@dataclass(frozen=True)
class DocumentStore:
    """What a hit shows of each of `size` documents. Without `ids`, they count from 0."""

    size: int
    ids: list[Any] | None
    texts: list[str] | None

    @staticmethod
    def of(size: int, ids: Iterable[Id] | None, texts: Iterable[str] | None) -> "DocumentStore":
        """Check what a user has given."""
        ids, texts = _checked_list("ids", ids, size), _checked_list("texts", texts, size)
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

    def ids_of(self, rows: NDArray[np.integer]) -> list[Any]:
        return rows.tolist() if self.ids is None else [self.ids[row] for row in rows.tolist()]

    def hits(self, rows: NDArray[np.integer], scores: NDArray[np.floating]) -> list[Hit]:
        texts = [self.texts[row] if self.texts else None for row in rows.tolist()]
        return list(map(Hit, self.ids_of(rows), scores.tolist(), texts))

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
        ids = _restore_strings(contents, "id", size)
        if ids is not None and contents.facts["integer_ids"]:
            ids = list(map(int, ids))
        return DocumentStore(size, ids, _restore_strings(contents, "text", size))


def _checked_list(name: str, items: Iterable[Any] | None, size: int) -> list[Any] | None:
    if items is None:
        return None
    if isinstance(items, str | bytes) or not np.iterable(items):
        raise WrongTypeError(f"`{name}` must be a list, not {type(items).__name__}")
    items = list(items)
    if len(items) != size:
        raise InputError(f"there are {size:,} documents and {len(items):,} {name}")
    return items


def _restore_strings(contents: Contents, name: str, size: int) -> list[Any] | None:
    if f"{name}_bytes" not in contents.arrays:
        return None
    text = contents.array(f"{name}_bytes", np.uint8, None)
    offsets = contents.offsets(f"{name}_offsets", len(text))
    if len(offsets) != size + 1:
        raise ValueError(f"there are {size} documents and {len(offsets) - 1} {name}s")
    try:
        return strings.unpack(text, offsets)
    except UnicodeDecodeError:
        return [bytes(one).decode(errors="surrogatepass") for one in np.split(text, offsets[1:-1])]
