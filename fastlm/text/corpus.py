"""The encoded corpus."""

import os
import zlib
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from fastlm._base.container import Contents, is_container, open_container, write_container
from fastlm._base.decoding import check_encoding
from fastlm._base.errors import InputError, SettingError
from fastlm._base.files import PathLike
from fastlm._base.memory import machine_memory, parse_budget
from fastlm._base.progress import progress_bar
from fastlm._base.spool import check_temp_dir
from fastlm._base.threads import count_threads
from fastlm.text.encoder import Encoded, encode
from fastlm.text.sources import Source, SourceReader
from fastlm.text.tokenizers import Tokenizer, TokenizerLike
from fastlm.text.vocabulary import Vocabulary, Word


class Corpus:
    """Text that was read and tokenised once, for any number of models.

    `source` is a file (plain or compressed), a folder, a wildcard pattern, "-" for standard input,
    a list of `Path`s, an iterable of texts or of token lists, or a 2-D integer array. Each line,
    text, list or row is a sentence, or a document for the count models.

    Args:
        tokenizer: "whitespace" (the default), "words", "characters", or a function of a text.
        encoding: of the files.
        memory: the budget for counting, such as "4GB". The default is half of the machine's.
        temp_dir: where the ids of a large corpus are spooled.
        workers: threads; -1 for all cores.

    Attributes:
        vocabulary: every type, ordered by count and then by first occurrence.
        ids: the tokens, as int32 ids in `vocabulary`.
        offsets: sentence i is `ids[offsets[i]:offsets[i + 1]]`. Empty lines are kept.
    """

    kind = "corpus"

    def __init__(
        self,
        source: Source,
        *,
        tokenizer: TokenizerLike | None = None,
        encoding: str = "utf-8",
        memory: int | str | None = None,
        temp_dir: PathLike | None = None,
        workers: int = -1,
        progress: bool = False,
    ) -> None:
        check_encoding(encoding)
        threads = count_threads(workers)
        budget = machine_memory() // 2 if memory is None else parse_budget(memory)
        check_temp_dir(temp_dir)
        if isinstance(source, Corpus) or _is_saved(source):
            ready = Corpus.of(source, tokenizer=tokenizer)
            self._hold(Encoded(ready.ids, ready.offsets, ready.vocabulary), ready.tokenizer)
            return
        tokenizer = Tokenizer.of(tokenizer)
        pieces = SourceReader(tokenizer, encoding).pieces(source)
        with progress_bar("reading", total=None, unit="tokens", show=progress) as bar:
            encoded = encode(
                pieces, tokenizer, threads=threads, memory=budget, temp_dir=temp_dir, bar=bar
            )
        self._hold(encoded, tokenizer)

    def _hold(self, encoded: Encoded, tokenizer: Tokenizer) -> None:
        self.ids, self.offsets, self.vocabulary = encoded
        self.tokenizer = tokenizer
        # The kernels trust these.
        self.ids.flags.writeable = self.offsets.flags.writeable = False

    @staticmethod
    def _from_parts(encoded: Encoded, tokenizer: Tokenizer) -> "Corpus":
        corpus = object.__new__(Corpus)
        corpus._hold(encoded, tokenizer)
        return corpus

    @staticmethod
    def of(source: Source, *, tokenizer: TokenizerLike | None = None, **options: Any) -> "Corpus":
        """Return `source` itself if it is a corpus, and otherwise load or read it."""
        if _is_saved(source):
            source = Corpus.load(source, tokenizer=tokenizer)  # type: ignore[arg-type]
        if not isinstance(source, Corpus):
            return Corpus(source, tokenizer=tokenizer, **options)
        if tokenizer is not None and Tokenizer.of(tokenizer).name != source.tokenizer.name:
            raise SettingError(
                f"the corpus was encoded with the {source.tokenizer.name} `tokenizer`, not "
                f"{Tokenizer.of(tokenizer).name}: use the same for both"
            )
        return source

    def __len__(self) -> int:
        """Count the sentences."""
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[Word]]:
        """Yield each sentence as a list of words."""
        words = np.array(self.vocabulary.words, object)
        for start, end in pairwise(self.offsets):
            yield words[self.ids[start:end]].tolist()

    def __repr__(self) -> str:
        return (
            f"<Corpus of {len(self):,} sentences, {self.token_count:,} tokens and "
            f"{len(self.vocabulary):,} types>"
        )

    @property
    def token_count(self) -> int:
        return len(self.ids)

    def require_tokens(self) -> None:
        """Refuse a corpus that there is nothing to learn from."""
        if not self.token_count:
            raise InputError("the corpus is empty: it has no tokens")

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the words and their order, by which a checkpoint knows its corpus."""
        arrays = self._contents().arrays.values()
        return "".join(f"{zlib.crc32(array.data):08x}" for array in arrays)

    def _contents(self) -> Contents:
        contents = Contents(self.kind, {}, {"ids": self.ids, "offsets": self.offsets})
        self.vocabulary.store(contents)
        return contents

    def save(self, path: PathLike) -> None:
        """Write a file that any model takes as its source."""
        contents = self._contents()
        self.tokenizer.store(contents)
        write_container(path, contents)

    @staticmethod
    def load(path: PathLike, *, tokenizer: TokenizerLike | None = None) -> "Corpus":
        """Map a saved corpus, after verifying it."""
        with open_container(path, mapped=True, verify=True) as contents:
            if contents.kind != Corpus.kind:
                raise InputError(f"{os.fspath(path)} holds a saved {contents.kind}, not a corpus")
            ids = contents.array("ids", np.int32, None)
            vocabulary = Vocabulary.restore(contents)
            if len(ids) and ids.view(np.uint32).max() >= len(vocabulary):
                raise ValueError("an id is outside the vocabulary")
            encoded = Encoded(ids, contents.offsets("offsets", len(ids)), vocabulary)
            return Corpus._from_parts(encoded, Tokenizer.restore(contents, tokenizer))


def _is_saved(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and is_container(source)
