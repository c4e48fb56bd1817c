"""The phrases of one pass, and how they are joined in tokens and in an encoded corpus."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from fastlm._base.arrays import Bytes, Float64s, Int32s, Int64s
from fastlm._base.errors import WrongTypeError
from fastlm._base.memory import release_pages
from fastlm._base.progress import progress_bar
from fastlm._base.readonly import read_only
from fastlm._base.threads import map_in_threads
from fastlm._native.text import strings
from fastlm._native.text.phrases import Joiner, Matcher
from fastlm._native.text.tokens import Block, Types
from fastlm.io.container import Contents
from fastlm.text.corpora.encoder import Encoded, Resources, encode, sort_by_count
from fastlm.text.vocab.vocabulary import Vocabulary, locate

STRETCH_TOKENS = 1 << 19
_BLOCK_TOKENS = 1 << 17  # as in a span of text


def require_strings(vocabulary: Vocabulary) -> None:
    if vocabulary.integer and len(vocabulary):
        raise WrongTypeError("`phrases` are made of strings, and these tokens are integers")


@dataclass(eq=False, repr=False)
class PhraseTable:
    """Phrase i is the `words` at `parts[cuts[i]:cuts[i + 1]]`, joined by `delimiter`."""

    words: Vocabulary
    parts: Int32s
    cuts: Int64s
    scores: Float64s
    delimiter: str

    def __post_init__(self) -> None:
        self.parts, self.cuts = read_only(self.parts), read_only(self.cuts)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<{len(self):,} phrases>"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, PhraseTable) and self.key() == other.key())

    def __hash__(self) -> int:
        return len(self)

    def key(self) -> list[Any]:
        arrays = self.words.text, self.words.offsets, self.parts, self.cuts
        return [self.delimiter, *(array.tobytes() for array in arrays)]

    def __reduce__(self) -> tuple[Any, ...]:
        return PhraseTable, (self.words, self.parts, self.cuts, self.scores, self.delimiter)

    @cached_property
    def names(self) -> list[str]:
        """Each phrase as one token."""
        parts = np.array(self.words.words, object)[self.parts].tolist()
        return [self.delimiter.join(parts[a:b]) for a, b in pairwise(self.cuts.tolist())]

    @cached_property
    def _packed_names(self) -> tuple[Bytes, Int64s]:
        return strings.pack(self.names)

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(len(self.words), self.parts, self.cuts)

    def join_tokens(self, tokens: list[str]) -> list[str]:
        """Join the phrases of one sentence. Of two that overlap, the left one wins."""
        size = len(tokens)
        own_ids = np.fromiter(map(self.words.index.get, tokens, repeat(-1)), np.int32, size) + 1
        ids, offsets = np.arange(size, dtype=np.int32), np.array([0, size], np.int64)
        found = self._matcher.match(ids, offsets, own_ids, 0, size)
        joined, _ = Joiner(ids, offsets, size, self.cuts).join(found)
        return [tokens[i] if i < size else self.names[i - size] for i in joined.tolist()]

    def join(self, encoded: Encoded, resources: Resources) -> Encoded:
        """Return what encoding the text with its phrases joined would give."""
        ids, offsets, vocabulary = encoded
        require_strings(vocabulary)
        there, here = locate(self.words, vocabulary)
        own_ids = np.zeros(len(vocabulary), np.int32)  # whose pages cost nothing until written
        own_ids[there] = here + 1
        matcher, fits = self._matcher, resources.can_hold(vocabulary)
        joiner = Joiner(ids, offsets, len(vocabulary), self.cuts, fits)
        step = STRETCH_TOKENS if fits else min(STRETCH_TOKENS, _BLOCK_TOKENS)

        def match(start: int) -> Int32s:
            stop = min(start + step, len(ids))
            return matcher.match(ids, offsets, own_ids, start, stop)

        starts = range(0, max(1, len(ids)), step)
        with closing(map_in_threads(match, starts, resources.threads)) as matches:
            stretches = map(joiner.join, matches)
            if not fits:
                return self._count_anew(stretches, encoded, resources)
            with resources.spools() as (new_ids, new_offsets):
                for joined, ends in stretches:
                    new_ids.extend(joined)
                    new_offsets.extend(ends)
                merged, types = self._spell(vocabulary, *joiner.seen())
                encoded = Encoded(new_ids.finish(), new_offsets.finish(), types)
        return sort_by_count(encoded, resources.threads, merged)

    def _count_anew(
        self, stretches: Iterable[tuple[Int32s, Int64s]], before: Encoded, resources: Resources
    ) -> Encoded:
        """Read the joined tokens as if they were text, since the encoder can spill its types."""
        words, names = (before.vocabulary.text, before.vocabulary.offsets), self._packed_names

        def pieces() -> Iterator[tuple[Int32s, Int64s]]:
            done = 0
            for joined, ends in stretches:
                yield joined, ends - done
                done += len(joined)

        def scan(piece: tuple[Int32s, Int64s]) -> Block:
            (block := Block()).add_ids(*piece, words, names)
            release_pages(before.ids, *words)
            return block

        with progress_bar("joining", total=None, unit="tokens", show=False) as bar:
            return encode(pieces(), scan, resources, bar)

    def _spell(self, words: Vocabulary, seen: Int32s, counts: Int64s) -> tuple[Int32s, Vocabulary]:
        """Number the joiner's ids by their spelling: the text may have had new_york already."""
        text, cuts = self._packed_names
        text = np.concatenate([words.text, text])
        cuts = np.concatenate([words.offsets, cuts[1:] + len(words.text)])
        types, merged = Types(), np.zeros(len(cuts) - 1, np.int32)
        merged[seen] = types.merge(*strings.take(text, cuts, seen.astype(np.int64)), counts)
        return merged[: seen.max(initial=-1) + 1], Vocabulary(*types.arrays())

    def store(self, contents: Contents, prefix: str) -> None:
        self.words._store(contents, prefix)
        contents.facts[prefix + "delimiter"] = self.delimiter
        for name in ("parts", "cuts", "scores"):
            contents.arrays[prefix + name] = getattr(self, name)

    @staticmethod
    def restore(contents: Contents, prefix: str) -> "PhraseTable":
        words = Vocabulary._restore(contents, prefix)
        parts = contents.array(prefix + "parts", np.int32, None)
        cuts = contents.offsets(prefix + "cuts", len(parts))
        scores = contents.array(prefix + "scores", np.float64, len(cuts) - 1)
        delimiter = contents.facts[prefix + "delimiter"]
        if (parts.view(np.uint32) >= len(words)).any() or (np.diff(cuts) < 2).any():
            raise ValueError("a phrase has an unknown word, or only one")
        if words.integer or not isinstance(delimiter, str):
            raise ValueError("a phrase is not text")
        return PhraseTable(words, parts, cuts, scores, delimiter)
