"""The matrix of an embedding layer: a row for each word of someone else's vocabulary."""

from collections.abc import Iterable, Mapping
from collections.abc import Set as AbstractSet
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s, Float64s
from fastlm._base.checks import check_choice, check_int
from fastlm._base.errors import InputError, UnknownWordError, WrongTypeError
from fastlm._base.memory import require_memory
from fastlm._base.warning import warn
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.compression.matrices import row_blocks
from fastlm.vectors.vector_table import WORD_TYPES, VectorTable, as_words

PADDING = ("", "<pad>", "<PAD>", "[PAD]")
UNKNOWN_CHOICES = ("zeros", "mean", "random", "error")

_MISSING_WITHOUT_WARNING = 10


def layer_matrix(
    table: VectorTable, tokenizer: Tokenizer, words: Any, padding: Any, unknown: str, seed: int
) -> Float32s:
    check_choice("unknown", unknown, UNKNOWN_CHOICES)
    words, indices = _words_and_indices(words)
    height = max(indices, default=-1) + 1
    require_memory(4 * height * table.size, f"a matrix of {height:,} rows", "number the words anew")
    padding_words = set(as_words(padding))
    wanted = [i for i, word in enumerate(words) if word not in padding_words]
    words = [words[i] for i in wanted]
    rows = np.array([indices[i] for i in wanted], np.int64)
    ids = np.array(list(map(table.id_of, words)), np.int64)
    matrix = np.zeros((height, table.size), np.float32)
    for i in (ids < 0).nonzero()[0].tolist():
        id = table.find_named(words[i], tokenizer)
        ids[i] = -1 if id is None else id
    is_found = ids >= 0
    matrix[rows[is_found]] = table.rows[ids[is_found]]
    missing = (~is_found).nonzero()[0]
    if table.subwords and len(missing):
        unseen = [tokenizer._normalize(str(words[i])) for i in missing]
        composed, has_vector = table.subwords.oov_vectors(unseen)
        matrix[rows[missing[has_vector]]] = composed[has_vector]
        missing = missing[~has_vector]
    if not len(missing):
        return matrix
    summary = (
        f"{len(missing):,} of {len(words):,} words have no vector, such as "
        f"{words[missing[len(missing) // 2]]!r:.100}"
    )
    if unknown == "error":
        raise UnknownWordError(f"{summary}: to give them rows, change `unknown`")
    if len(missing) > max(_MISSING_WITHOUT_WARNING, len(words) / 2):
        warn(f"{summary}: are they written as the vectors' words are?")
    if unknown != "zeros":
        mean, deviation = _mean_and_deviation(table)
        noise = np.random.default_rng(seed).standard_normal((len(missing), table.size), np.float32)
        matrix[rows[missing]] = mean + deviation * noise if unknown == "random" else mean
    return matrix


def _words_and_indices(words: Any) -> tuple[list[Any], list[int]]:
    """Return the words and their rows. A mapping names those, whatever its order."""
    if isinstance(words, AbstractSet) and not hasattr(words, "mapping"):  # a dict's keys have one
        raise WrongTypeError("a set has no order to give the rows: pass a list, such as sorted(it)")
    listed = as_words(words)
    labels = getattr(words, "index", None)
    if isinstance(labels, Iterable) and _is_series_of_ids(listed, labels):
        return _words_and_indices(dict(zip(labels, listed, strict=True)))
    for word in listed:
        if not isinstance(word, WORD_TYPES):
            raise WrongTypeError(f"a word must be a string or an integer, not {word!r:.40}")
    if not isinstance(words, Mapping):
        return listed, list(range(len(listed)))
    for word, row in words.items():
        check_int(f"words[{word!r:.40}]", row, 0)
    if len(set(words.values())) < len(words):
        raise InputError("two words have the same row: a mapping must go from words to their ids")
    return listed, list(map(int, words.values()))


def _is_series_of_ids(values: list[Any], labels: Iterable[Any]) -> bool:
    """Tell a pandas series from words to rows, which is no `Mapping`, from one of words."""
    has_words = all(isinstance(label, str) for label in labels)
    return has_words and all(isinstance(value, int | np.integer) for value in values)


def _mean_and_deviation(table: VectorTable) -> tuple[Float64s, Float64s]:
    """Return the mean and the standard deviation of each column."""
    sums = np.zeros((2, table.size))
    for block in row_blocks(table.rows.shape):
        rows = table.rows[block].astype(np.float64)
        sums += rows.sum(0), (rows**2).sum(0)
    mean, squares = sums / max(1, len(table.vocabulary))
    return mean, np.sqrt((squares - mean**2).clip(0))
