"""Writes ARPA files."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError
from fastlm._base.memory import release_pages
from fastlm._base.threads import map_in_threads
from fastlm._native.files.arpa import format_entries
from fastlm.io.files import PathLike, write_bytes
from fastlm.models.ngram.sentences import MARKS
from fastlm.models.ngram.trie import Trie
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.vocabulary import Vocabulary

# The format has no place for a tokeniser, but kenlm and SRILM skip a comment before \data\.
TOKENIZER_COMMENT = "# fastlm tokenizer: "
EDITION_COMMENT = "# fastlm tokenizer edition: "
_LINES_AT_ONCE = 1 << 16
_BLOCKS_MAPPED = 8


def write_arpa(
    path: PathLike, trie: Trie, vocabulary: Vocabulary, tokenizer: Tokenizer, threads: int
) -> None:
    refuse_spaces(vocabulary)
    names = Vocabulary.of(MARKS).plus(
        Vocabulary(vocabulary.text, vocabulary.offsets, vocabulary.counts)
    )

    def format_block(order: int, start: int) -> NDArray[Any]:
        level, block = trie.levels[order - 1], slice(start, start + _LINES_AT_ONCE)
        grams = trie.grams(order, block)
        lines = format_entries(
            names.text, names.offsets, grams, level.logs[block], level.backoffs[block]
        )
        if start // _LINES_AT_ONCE % _BLOCKS_MAPPED == 0:
            release_pages(*chain(*trie.levels))
        return lines

    with write_bytes(path) as file:
        if tokenizer.name not in ("whitespace", "custom"):
            file.write(f"{TOKENIZER_COMMENT}{tokenizer.name}\n".encode())
        if tokenizer.edition > 1:
            file.write(f"{EDITION_COMMENT}{tokenizer.edition}\n".encode())
        file.write(b"\\data\\\n")
        for order, level in enumerate(trie.levels, 1):
            file.write(b"ngram %d=%d\n" % (order, len(level.keys)))
        for order, level in enumerate(trie.levels, 1):
            file.write(b"\n\\%d-grams:\n" % order)
            starts = range(0, len(level.keys), _LINES_AT_ONCE)
            for lines in map_in_threads(partial(format_block, order), starts, threads):
                file.write(lines.data)
        file.write(b"\n\\end\\\n")


def refuse_spaces(vocabulary: Vocabulary) -> None:
    if len(places := np.flatnonzero(np.isin(vocabulary.text, list(b" \t\r\n")))):
        word = vocabulary.words[np.searchsorted(vocabulary.offsets, places[0], "right") - 1]
        raise InputError(
            f"an ARPA file cannot hold the word {word!r}, as spaces separate its words: "
            "replace them in the text, or save the model as a .fastlm file"
        )
