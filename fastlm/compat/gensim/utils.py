"""What scripts take from `gensim.utils`."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from fastlm.compat.gensim.corpus import is_corpus
from fastlm.compat.gensim.preprocessing import (
    RULE_DEFAULT,
    RULE_DISCARD,
    RULE_KEEP,
    deaccent,
    save_as_line_sentence,
    simple_preprocess,
    to_unicode,
    tokenize,
)

__all__ = [
    "RULE_DEFAULT",
    "RULE_DISCARD",
    "RULE_KEEP",
    "ClippedCorpus",
    "any2unicode",
    "any2utf8",
    "chunkize_serial",
    "deaccent",
    "flatten",
    "grouper",
    "identity",
    "is_corpus",
    "revdict",
    "save_as_line_sentence",
    "simple_preprocess",
    "simple_tokenize",
    "to_unicode",
    "to_utf8",
    "tokenize",
]


def to_utf8(text: str | bytes, errors: str = "strict", encoding: str = "utf8") -> bytes:
    """Return a string, or bytes in any `encoding`, as UTF-8."""
    return to_unicode(text, encoding, errors).encode()


def grouper(iterable: Iterable[Any], chunksize: int) -> Iterator[list[Any]]:
    """Yield lists of `chunksize` items. The last may be shorter."""
    rest = iter(iterable)
    return iter(lambda: list(islice(rest, int(chunksize))), [])


def flatten(nested_list: Iterable[Any]) -> list[Any]:
    """List the items of nested iterables. Strings stay whole."""

    def leaves(item: Any) -> list[Any]:
        return flatten(item) if isinstance(item, Iterable) and not isinstance(item, str) else [item]

    return [leaf for item in nested_list for leaf in leaves(item)]


def revdict(d: Mapping[Any, Any]) -> dict[Any, Any]:
    """Swap the keys and the values of a mapping."""
    return {value: key for key, value in d.items()}


def identity(p: Any) -> Any:
    """Return the argument."""
    return p


class ClippedCorpus:
    """The first `max_docs` documents of a corpus."""

    def __init__(self, corpus: Any, max_docs: int | None = None) -> None:
        self.corpus = corpus
        self.max_docs = max_docs

    def __iter__(self) -> Iterator[Any]:
        return islice(self.corpus, self.max_docs)

    def __len__(self) -> int:
        return len(range(len(self.corpus))[: self.max_docs])


any2unicode = to_unicode
any2utf8 = to_utf8
chunkize_serial = grouper
simple_tokenize = tokenize
