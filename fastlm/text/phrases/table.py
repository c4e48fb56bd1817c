"""The phrases of one pass, and how they are joined in tokens and in an encoded corpus."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from fastlm._base.arrays import Bytes, Float64s, Int32s, Int64s
from fastlm._base.errors import WrongTypeError
from fastlm._base.pages import release_pages
from fastlm._base.readonly import read_only
from fastlm._base.threads import map_in_threads
from fastlm._native.text import strings
from fastlm._native.text.phrases import PhraseJoiner, PhraseMatcher
from fastlm._native.text.tokens import StringTable, TokenBlock
from fastlm.io.container import Contents
from fastlm.text.corpora.encoder import Encoded, encode, sort_by_count
from fastlm.text.corpora.resources import Resources
from fastlm.text.vocab.vocabulary import Vocabulary, locate

CHUNK_TOKENS = 1 << 19
_BLOCK_TOKENS = 1 << 17  # as in a span of text


def require_strings(vocabulary: Vocabulary) -> None:
    if vocabulary.integer and len(vocabulary):
        raise WrongTypeError("`phrases` are made of strings, and these tokens are integers")


@dataclass(eq=False, repr=False)
class PhraseTable:
    """Phrase i is the `words` at `word_ids[offsets[i]:offsets[i + 1]]`, joined by `delimiter`."""

    words: Vocabulary
    word_ids: Int32s
    offsets: Int64s
    scores: Float64s
    delimiter: str

    def __post_init__(self) -> None:
        self.word_ids = read_only(self.word_ids)
        self.offsets = read_only(self.offsets)
        self._lengths = np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<{len(self):,} phrases>"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, PhraseTable) and self._key() == other._key())

    def __hash__(self) -> int:
        return len(self)

    def _key(self) -> list[str | bytes]:
        arrays = self.words.text, self.words.offsets, self.word_ids, self.offsets
        return [self.delimiter, *(array.tobytes() for array in arrays)]

    @cached_property
    def names(self) -> list[str]:
        """Each phrase as one token."""
        words = np.array(self.words.words, object)[self.word_ids].tolist()
        return [self.delimiter.join(words[a:b]) for a, b in pairwise(self.offsets.tolist())]

    @cached_property
    def _packed_names(self) -> tuple[Bytes, Int64s]:
        return strings.pack(self.names)

    @cached_property
    def _matcher(self) -> PhraseMatcher:
        return PhraseMatcher(len(self.words), self.word_ids, self.offsets)

    def join_tokens(self, tokens: Iterable[str]) -> list[str]:
        """Join the phrases of one sentence. Of two that overlap, the left one is joined."""
        return self._matcher.join_listed(tokens, self.words.index, self.names)

    def find(self, tokens: Iterable[str]) -> list[int]:
        """List the phrases that would be joined in one sentence."""
        return self._matcher.phrases_in(tokens, self.words.index)

    def join(self, encoded: Encoded, resources: Resources) -> Encoded:
        """Return what encoding the text with its phrases joined would give."""
        ids, offsets, vocabulary = encoded
        require_strings(vocabulary)
        in_corpus, in_table = locate(self.words, vocabulary)
        word_ids = np.zeros(len(vocabulary), np.int32)  # its pages cost nothing until written
        word_ids[in_corpus] = in_table + 1
        matcher = self._matcher
        fits = resources.fits(vocabulary)
        joiner = PhraseJoiner(ids, offsets, len(vocabulary), self._lengths, counting=fits)
        step = CHUNK_TOKENS if fits else min(CHUNK_TOKENS, _BLOCK_TOKENS)

        def match(start: int) -> Int32s:
            return matcher.match(ids, offsets, word_ids, start, min(start + step, len(ids)))

        starts = range(0, max(1, len(ids)), step)
        with closing(map_in_threads(match, starts, resources.threads)) as matches:
            chunks = map(joiner.join, matches)
            if not fits:
                return self._encode_again(chunks, encoded, resources)
            with resources.open_arrays() as (new_ids, new_offsets):
                for joined, ends in chunks:
                    start = new_ids.extend(joined)
                    new_offsets.extend(start + ends)
                indices, words = self._joined_vocabulary(vocabulary, *joiner.seen())
                encoded = Encoded(new_ids.finish(), new_offsets.finish(), words)
        return sort_by_count(encoded, resources.threads, indices)

    def _encode_again(
        self, chunks: Iterable[tuple[Int32s, Int64s]], before: Encoded, resources: Resources
    ) -> Encoded:
        """Read the joined tokens as if they were text, since the encoder can spill its words."""
        words = before.vocabulary.text, before.vocabulary.offsets
        names = self._packed_names

        def scan(piece: tuple[Int32s, Int64s]) -> TokenBlock:
            block = TokenBlock()
            block.add_ids(*piece, words, names)
            release_pages(before.ids, *words)
            return block

        return encode(chunks, scan, resources)

    def _joined_vocabulary(
        self, words: Vocabulary, seen: Int32s, counts: Int64s
    ) -> tuple[Int32s, Vocabulary]:
        """Return each joiner id's index in the new vocabulary, and that vocabulary.

        A word and a phrase may be the same string, if the text had new_york already.
        """
        text, offsets = self._packed_names
        text = np.concatenate([words.text, text])
        offsets = np.concatenate([words.offsets, offsets[1:] + len(words.text)])
        table = StringTable()
        indices = np.zeros(seen.max(initial=-1) + 1, np.int32)
        indices[seen] = table.merge(*strings.take(text, offsets, seen.astype(np.int64)), counts)
        return indices, Vocabulary(*table.arrays())

    def store(self, contents: Contents, prefix: str) -> None:
        self.words._store(contents, prefix)
        contents.facts[prefix + "delimiter"] = self.delimiter
        contents.arrays[prefix + "parts"] = self.word_ids
        contents.arrays[prefix + "cuts"] = self.offsets
        contents.arrays[prefix + "scores"] = self.scores

    @staticmethod
    def restore(contents: Contents, prefix: str) -> "PhraseTable":
        words = Vocabulary._restore(contents, prefix)
        word_ids = contents.array(prefix + "parts", np.int32, None)
        offsets = contents.offsets(prefix + "cuts", len(word_ids))
        scores = contents.array(prefix + "scores", np.float64, len(offsets) - 1)
        delimiter = contents.facts[prefix + "delimiter"]
        if (word_ids.view(np.uint32) >= len(words)).any() or (np.diff(offsets) < 2).any():
            raise ValueError("a phrase has an unknown word, or only one")
        if words.integer or not isinstance(delimiter, str):
            raise ValueError("a phrase is not text")
        return PhraseTable(words, word_ids, offsets, scores, delimiter)
