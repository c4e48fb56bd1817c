"""Documents: a corpus with the tags of each sentence."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from fastlm._base.arrays import Int64s
from fastlm._base.errors import InputError, WrongTypeError
from fastlm._native.text import strings
from fastlm.io.dataframes import is_dataframe, plain_column
from fastlm.models.counts.document_store import DocumentStore
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Encoded, count_ids
from fastlm.text.vocab.vocabulary import Vocabulary, Word, fingerprint_of

Tags = Iterable[Word | Iterable[Word]]


class Documents(NamedTuple):
    corpus: Corpus
    tags: Encoded  # its sentence i has those of document i

    @staticmethod
    def of(corpus: Corpus, tags: Tags | None, first_number: int | None = 0) -> "Documents":
        """Without `tags`, take the corpus's labels, or else number the documents."""
        tags = corpus.labels if tags is None else tags
        if tags is not None:
            return Documents(corpus, _encode(tags, len(corpus)))
        if first_number is None:
            raise InputError("the model's tags are strings, so the documents need `tags` too")
        count = len(corpus)
        numbers = range(first_number, first_number + count)
        names = Vocabulary(*strings.pack(map(str, numbers)), np.ones(count, np.int64), True)
        offsets = np.arange(count + 1, dtype=np.int64)
        return Documents(corpus, Encoded(np.arange(count, dtype=np.int32), offsets, names))

    @property
    def fingerprint(self) -> str:
        ids, offsets, names = self.tags
        return fingerprint_of(ids, offsets, names.text) + self.corpus.fingerprint

    def first_texts(self, texts: Iterable[str] | None) -> list[str] | None:
        """Given a text for each document, return that of each tag's first one."""
        listed = DocumentStore.of(len(self.corpus), None, texts).texts
        if listed is None:
            return None
        firsts = np.unique(self.tags.ids, return_index=True)[1]
        return [listed[document] for document in self._documents_at(firsts)]

    def texts_at(self, indices: Int64s) -> Encoded:
        """Return the documents whose tags are at these indices of `tags.ids`."""
        ids, offsets, types = self.corpus._encoded
        chosen = self._documents_at(indices)
        starts = offsets[chosen]
        lengths = offsets[chosen + 1] - offsets[chosen]
        new_offsets = np.append(0, np.cumsum(lengths))
        tokens = np.arange(new_offsets[-1]) + np.repeat(starts - new_offsets[:-1], lengths)
        return Encoded(ids[tokens], new_offsets, types)

    def _documents_at(self, indices: Int64s) -> Int64s:
        return np.searchsorted(self.tags.offsets, indices, "right") - 1


def next_number(tags: Vocabulary) -> int | None:
    """Return the number after the highest tag, unless they are strings."""
    return max(tags.words) + 1 if tags.integer else None


def _encode(tags: Tags, count: int) -> Encoded:
    """Number the tags as they first appear. Among strings, an integer becomes one."""
    if isinstance(tags, str | bytes | Mapping | Set) or not np.iterable(tags):
        raise WrongTypeError(
            f"`tags` must be a list with a tag, or a list of them, for each document; "
            f"not {type(tags).__name__}"
        )
    tags = plain_column(tags)
    if is_dataframe(tags):  # a table would be read as its column names
        tags = np.asarray(tags, object)
    index: dict[str, int] = {}
    ids: list[int] = []
    offsets = [0]
    integer = True
    for item in tags:
        listed = _listed(item, len(offsets))
        integer = integer and not any(isinstance(tag, str) for tag in listed)
        ids += [index.setdefault(tag, len(index)) for tag in dict.fromkeys(map(str, listed))]
        offsets.append(len(ids))
    if len(offsets) - 1 != count:
        raise InputError(f"there are {count:,} documents, and `tags` for {len(offsets) - 1:,}")
    if not ids:
        raise InputError("no document has a tag: give some, or leave out `tags` to number them")
    rows = np.array(ids, np.int32)
    names = Vocabulary.of(list(map(int, index) if integer else index), count_ids(rows, len(index)))
    return Encoded(rows, np.array(offsets, np.int64), names)


def _listed(item: Any, number: int) -> list[Word]:
    if isinstance(item, str | bytes) or not np.iterable(item):
        item = [item]
    listed = sorted(item, key=str) if isinstance(item, Set) else list(item)  # a set's order varies
    for tag in listed:
        if isinstance(tag, bool) or not isinstance(tag, str | int | np.integer):
            raise WrongTypeError(
                f"item {number:,} of `tags` has {tag!r:.40}: a tag is a string or an integer"
            )
        if tag == "":
            raise InputError(f"item {number:,} of `tags` has the empty string: give a tag, or []")
    return listed
