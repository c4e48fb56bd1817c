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
    """Encode a text as UTF-8.

    Args:
        text: a string, or bytes.
        errors: what to do with invalid bytes, as for `bytes.decode`.
        encoding: the encoding of bytes.

    Returns:
        The text's bytes in UTF-8.
    """
    return to_unicode(text, encoding, errors).encode()


def grouper(iterable: Iterable[Any], chunksize: int) -> Iterator[list[Any]]:
    """Split a stream into lists of equal length.

    Args:
        iterable: the items.
        chunksize: how many go in each list.

    Returns:
        An iterator over the lists. The last may be shorter.
    """
    rest = iter(iterable)
    return iter(lambda: list(islice(rest, int(chunksize))), [])


def flatten(nested_list: Iterable[Any]) -> list[Any]:
    """List the items of nested iterables. Strings stay whole.

    Args:
        nested_list: iterables within iterables, to any depth.

    Returns:
        The innermost items, in order.
    """

    def leaves(item: Any) -> list[Any]:
        return flatten(item) if isinstance(item, Iterable) and not isinstance(item, str) else [item]

    return [leaf for item in nested_list for leaf in leaves(item)]


def revdict(d: Mapping[Any, Any]) -> dict[Any, Any]:
    """Swap the keys and the values of a mapping.

    Args:
        d: a mapping whose values are hashable.

    Returns:
        A dict from each value to its key, or to its last key if it has several.
    """
    return {value: key for key, value in d.items()}


def identity(p: Any) -> Any:
    """Do nothing, where a function is needed.

    Args:
        p: any value.

    Returns:
        The same value.
    """
    return p


class ClippedCorpus:
    """The first documents of a corpus.

    Args:
        corpus: the documents.
        max_docs: how many to keep, or None for all.
    """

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
