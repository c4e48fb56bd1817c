"""The matrix of an embedding layer: a row for each word of someone else's vocabulary."""

from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np

from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.memory import require_memory
from fastlm._base.warning import warn
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.vectors.compression.matrices import row_blocks
from fastlm.vectors.search.exact import Matrix
from fastlm.vectors.vector_table import VectorTable, as_words

PADDING = ("", "<pad>", "<PAD>", "[PAD]")
FILLINGS = ("zeros", "mean", "random", "error")

_FEW_WORDS = 10


def layer_matrix(
    table: VectorTable, tokenizer: Tokenizer, words: Any, padding: Any, unknown: str, seed: int
) -> Matrix:
    check_choice("unknown", unknown, FILLINGS)
    check_int("seed", seed, 0, 2**64 - 1)
    words, places = _numbered(words)
    height, pads = max(places, default=-1) + 1, set(as_words(padding))
    require_memory(4 * height * table.size, f"a matrix of {height:,} rows", "number the words anew")
    wanted = [at for at, word in enumerate(words) if word not in pads]
    words, rows = [words[at] for at in wanted], np.array(places, np.int64)[wanted]
    found = map(Lexicon(table.vocabulary, tokenizer).find, words)
    ids = np.array([-1 if id is None else id for id in found], np.int64)
    matrix, missing = np.zeros((height, table.size), np.float32), np.flatnonzero(ids < 0)
    matrix[rows[ids >= 0]] = table.rows[ids[ids >= 0]]
    if table.subwords:
        made, have_one = table.subwords.of_unseen(
            [tokenizer._normalize(str(words[m])) for m in missing]
        )
        matrix[rows[missing[have_one]]], missing = made[have_one], missing[~have_one]
    if not len(missing):
        return matrix
    summary = (
        f"{len(missing):,} of {len(words):,} words have no vector, such as "
        f"{words[missing[len(missing) // 2]]!r:.100}"
    )
    if unknown == "error":
        raise UnknownWordError(f"{summary}: to give them rows, change `unknown`")
    if len(missing) > max(_FEW_WORDS, len(words) / 2):
        advice = "are they spelt as the vectors' words are?"
        warn(f"{summary}: {advice}")
    if unknown != "zeros":
        mean, deviation = _moments(table)
        noise = np.random.default_rng(seed).standard_normal((len(missing), table.size), np.float32)
        matrix[rows[missing]] = mean + deviation * noise if unknown == "random" else mean
    return matrix


def _numbered(words: Any) -> tuple[list[Any], list[int]]:
    """Return the words and their rows. A mapping names those, whatever its own order."""
    if isinstance(words, AbstractSet) and not hasattr(words, "mapping"):  # a dict's keys have one
        raise WrongTypeError("a set has no order to give the rows: pass a list, such as sorted(it)")
    listed, labels = as_words(words), getattr(words, "index", None)
    if isinstance(labels, Iterable) and _are_ids(listed, labels):
        return _numbered(dict(zip(labels, listed, strict=True)))
    for word in listed:
        if not isinstance(word, str | int | np.integer):
            raise WrongTypeError(f"a word must be a string or an integer, not {word!r:.40}")
    if not isinstance(words, Mapping):
        return listed, list(range(len(listed)))
    for word, row in words.items():
        check_int(f"words[{word!r:.40}]", row, 0)
    if len(set(words.values())) < len(words):
        raise InputError("two words have the same row: a mapping must go from words to their ids")
    return listed, list(map(int, words.values()))


def _are_ids(values: list[Any], labels: Iterable[Any]) -> bool:
    """Tell a pandas series from words to rows, which is no `Mapping`, from one of words."""
    has_words = all(isinstance(label, str) for label in labels)
    return has_words and all(isinstance(value, int | np.integer) for value in values)


def _moments(table: VectorTable) -> tuple[Any, Any]:
    """Return the mean and the standard deviation of each column."""
    sums = np.zeros((2, table.size))
    for block in row_blocks(table.rows.shape):
        rows = table.rows[block].astype(np.float64)
        sums += rows.sum(0), (rows**2).sum(0)
    mean, squares = sums / max(1, len(table.vocabulary))
    return mean, np.sqrt((squares - mean**2).clip(0))
