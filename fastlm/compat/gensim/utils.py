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
    return to_unicode(text, encoding, errors).encode()


def grouper(iterable: Iterable[Any], chunksize: int) -> Iterator[list[Any]]:
    rest = iter(iterable)
    return iter(lambda: list(islice(rest, int(chunksize))), [])


def flatten(nested_list: Iterable[Any]) -> list[Any]:
    def leaves(item: Any) -> list[Any]:
        return flatten(item) if isinstance(item, Iterable) and not isinstance(item, str) else [item]

    return [leaf for item in nested_list for leaf in leaves(item)]


def revdict(d: Mapping[Any, Any]) -> dict[Any, Any]:
    return {value: key for key, value in d.items()}


def identity(p: Any) -> Any:
    return p


class ClippedCorpus:
    """The first `max_docs` documents of a corpus."""

    def __init__(self, corpus: Any, max_docs: int | None = None) -> None:
        self.corpus, self.max_docs = corpus, max_docs

    def __iter__(self) -> Iterator[Any]:
        return islice(self.corpus, self.max_docs)

    def __len__(self) -> int:
        return len(range(len(self.corpus))[: self.max_docs])


any2unicode, any2utf8, chunkize_serial, simple_tokenize = to_unicode, to_utf8, grouper, tokenize
