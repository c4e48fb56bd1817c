"""Shrinks a classifier by pruning and product quantisation (Joulin et al., 2016, FastText.zip)."""

import json
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from fastlm._base.arrays import Float32s, Int64s
from fastlm._base.errors import FastlmError, SettingError
from fastlm._base.memory import describe_size, parse_budget
from fastlm._base.threads import count_threads
from fastlm.formats.fasttext import CENTROIDS
from fastlm.io.container import Contents
from fastlm.models.classifier.features import END_OF_TEXT, Features
from fastlm.models.classifier.sparse_weights import SparseWeights
from fastlm.models.classifier.state import ClassifierState
from fastlm.vectors.compression.product_quantisation import quantise

# Upper bounds on the JSON header of a saved file.
_HEADER_BYTES = 3000
_BYTES_PER_ARRAY = 200
_BYTES_PER_EPOCH = 100

_MIN_ROWS = 16
_MAX_KEPT_FRACTION = 0.97  # of the weights, in each try at a size
_LOST_WEIGHT_POWER = 0.2  # empirical: the pruned weights mostly repeat what the kept ones tell
_MAX_CODES_WHEN_PRUNING = 32  # for each row


def parse_size(size: int | str) -> int:
    """Return bytes. A model is to be under "2MB" however one counts, so here a kB is 1,000."""
    try:
        binary = parse_budget(size)
    except FastlmError:
        raise SettingError(f"`size` must be a size such as 500kB or 2MB, not {size!r}") from None
    power = next((n for n, letter in enumerate("kmgt", 1) if letter in str(size).lower()), 0)
    return binary if "i" in str(size).lower() else int(binary * (1000 / 1024) ** power)


def quantised(
    state: ClassifierState, rows: int | None, width: int, with_norms: bool, seed: int, workers: int
) -> ClassifierState:
    """Keep the most important `rows` and quantise them, as fastText's `quantize` does."""
    matrix = state.dense_inputs()
    kept = np.sort(_rows_by_importance(state.features, matrix)[:rows])
    threads = count_threads(workers)
    features = state.features if rows is None else state.features.prune(kept)
    encode = partial(quantise, with_norms=with_norms, seed=seed, threads=threads)
    if features.is_pruned or len(features.buckets) == features.spec.buckets:
        inputs = encode(matrix[kept], width)
    else:  # fastText's file will need a code for the empty buckets
        inputs = encode(np.pad(matrix, [(0, 1), (0, 0)]), width).with_zero_row().take(kept)
    state = replace(state, fingerprint="", padded_weights=[], mapped_file=None)  # it cannot resume
    return replace(state, features=features, inputs=inputs)


def compressed(state: ClassifierState, size: int, seed: int, workers: int) -> ClassifierState:
    """Choose the subvector width and the number of rows for a saved file of `size` bytes."""
    if isinstance(state.inputs, SparseWeights):
        return _pruned(state, state.inputs, size)
    features, matrix, outputs = state.features, state.dense_inputs(), state.outputs
    if outputs is not None and len(outputs) < matrix.shape[1]:
        # With fewer labels than hidden units, the product of the two layers is the smaller.
        matrix = matrix @ outputs.T
        outputs = np.eye(len(outputs), dtype=np.float32)
    state = replace(state, inputs=matrix, outputs=outputs)
    columns = matrix.shape[1]
    row_bytes = _row_bytes(features)[_rows_by_importance(features, matrix)]
    bytes_without_codes = _fixed_bytes(state) + np.cumsum(row_bytes)

    def file_sizes(width: int) -> Int64s:
        """Return the size of the file with 1, 2, 3... rows."""
        return bytes_without_codes + -(-columns // width) * np.arange(1, len(row_bytes) + 1)

    # Under TF-IDF, more rows are worth coarser codes. A mean has its weight in fewer rows.
    max_width = max(1 if features.idf is None else 2, -(-columns // _MAX_CODES_WHEN_PRUNING))
    width = next((w for w in range(1, max_width) if file_sizes(w)[-1] <= size), max_width)
    min_size = file_sizes(width)[:_MIN_ROWS][-1]
    if min_size > size:
        raise _too_small(min_size)
    rows = int(np.searchsorted(file_sizes(width), size, "right"))
    return quantised(state, rows, width, True, seed, workers)


def _pruned(state: ClassifierState, inputs: SparseWeights, size: int) -> ClassifierState:
    """Keep as many of an SVM's most important weights as fit, and only their features."""
    features = state.features
    weights = inputs.coordinates()
    importance = np.abs(weights.values) * features.importance[weights.rows]
    weights = weights.take(np.argsort(-importance, kind="stable"))
    is_bias = np.arange(len(features)) == features.words.find(END_OF_TEXT)

    def keep(count: int) -> ClassifierState:
        pruned = SparseWeights.of([weights.take(np.arange(count))], *inputs.shape)
        rows = np.flatnonzero(is_bias | (np.diff(pruned.offsets) > 0))
        pruned = replace(pruned.without_empty_rows(rows), is_compressed=True)
        return replace(state, features=features.prune(rows), inputs=pruned)

    def file_size(candidate: ClassifierState) -> int:
        contents = Contents("classifier")
        candidate.features.words._store(contents)
        candidate.store(contents)
        return header_bytes + sum(a.nbytes + _BYTES_PER_ARRAY for a in contents.arrays.values())

    header_bytes = _header_bytes(state)
    state = replace(state, fingerprint="", mapped_file=None)  # it cannot resume
    count = len(importance)
    while (excess := file_size(candidate := keep(count)) / size) > 1:
        if count <= _MIN_ROWS:
            raise _too_small(excess * size)
        count = max(_MIN_ROWS, int(count * min(1 / excess, _MAX_KEPT_FRACTION)))
    return _rescaled(candidate, state)


def _rescaled(pruned: ClassifierState, whole: ClassifierState) -> ClassifierState:
    """Scale the weights up so that the scores keep their size, on which calibration rests.

    The scores lose the terms of the pruned weights, and the texts' norms grow, since a feature
    without a row counts as a rare one.
    """
    inputs = cast(SparseWeights, pruned.inputs)
    occurrences = whole.features.document_frequencies.sum()
    norms = [_squared_norms(state.features, occurrences) for state in (pruned, whole)]
    gain = (norms[0] / norms[1]) ** 0.5
    if kept := _squared_weights(pruned):
        gain *= (_squared_weights(whole) / kept) ** _LOST_WEIGHT_POWER
    return replace(pruned, inputs=replace(inputs, scales=inputs.scales * np.float32(gain)))


def _squared_norms(features: Features, occurrences: float) -> float:
    """Sum the squared IDF of so many occurrences of features in the training texts."""
    frequencies = features.document_frequencies
    squares = np.square(np.float32(features.idf))
    return float((frequencies * squares).sum() + (occurrences - frequencies.sum()) * squares.max())


def _squared_weights(state: ClassifierState) -> float:
    """Sum them, each by the chance that its feature recurs in new texts."""
    weights = cast(SparseWeights, state.inputs).coordinates()
    frequencies = state.features.document_frequencies[weights.rows]
    return float((weights.values**2 * frequencies / (frequencies + 1)).sum())


def _too_small(size: float) -> SettingError:
    return SettingError(f"this model needs a `size` of {describe_size(1.1 * size)} at least")


def _fixed_bytes(state: ClassifierState) -> int:
    """Bound the part of the file that does not depend on the number of rows."""
    codebooks = 4 * CENTROIDS * (state.inputs.shape[1] + 1)
    arrays = [state.label_counts, state.outputs, *(state.calibration or ())]
    return _header_bytes(state) + codebooks + sum(getattr(a, "nbytes", 0) for a in arrays)


def _header_bytes(state: ClassifierState) -> int:
    """Bound the bytes of the header and of the tokeniser."""
    tokenizer = Contents("classifier")
    state.tokenizer._store(tokenizer)
    total = _HEADER_BYTES + _BYTES_PER_EPOCH * len(state.history)
    total += sum(array.nbytes + _BYTES_PER_ARRAY for array in tokenizer.arrays.values())
    class_weight = str(state.settings.class_weight)
    for strings in (state.labels, state.features.stop_words, class_weight):
        total += len(json.dumps(json.dumps(strings)))  # the header nests JSON in JSON
    return total


def _row_bytes(features: Features) -> Int64s:
    """Return what each row takes beside its codes: its word or bucket, its norm and its IDF."""
    words = np.diff(features.words.offsets) + 16  # with an offset and a count
    keys = np.append(words, np.full(len(features.buckets), 4))
    return keys + 1 + (0 if features.idf is None else 2)


def _rows_by_importance(features: Features, matrix: Float32s) -> Int64s:
    """Order the rows by how far they move the scores. The bias comes first."""
    importance = np.sqrt(np.einsum("ij,ij->i", matrix, matrix), dtype=np.float64)
    importance *= features.importance
    if (bias := features.words.find(END_OF_TEXT)) is not None:
        importance[bias] = np.inf
    return np.argsort(-importance, kind="stable")
