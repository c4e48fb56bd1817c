"""Small models: the rows that matter most, a few bytes each."""

import json
from dataclasses import replace

import numpy as np

from fastlm._base.arrays import Float32s, Float64s, Int64s
from fastlm._base.errors import FastlmError, SettingError
from fastlm._base.memory import describe_size, parse_budget
from fastlm.models.classifier.features import END
from fastlm.models.classifier.network import Network
from fastlm.vectors.compression.product_quantisation import CENTROIDS, quantise

_HEADER_BYTES = 3000
_LEAST_ROWS = 16
_MOST_CODES = 32  # of a row, while others are pruned


def parse_size(size: int | str) -> int:
    """Return bytes. A model is to be under "2MB" however one counts, so here a kB is 1,000."""
    try:
        budget = parse_budget(size)
    except FastlmError:
        raise SettingError(f"`size` must be a size such as 500kB or 2MB, not {size!r}") from None
    unit = next((n for n, letter in enumerate("kmgt", 1) if letter in str(size).lower()), 0)
    return budget if "i" in str(size).lower() else int(budget * (1000 / 1024) ** unit)


def quantised(
    network: Network, rows: int | None, width: int, with_norms: bool, seed: int, threads: int
) -> Network:
    """Keep so many `rows`, as fastText's `quantize` does."""
    matrix = network.dense_inputs()
    kept = np.sort(_by_worth(network, matrix)[:rows])
    inputs = quantise(matrix[kept], width, with_norms=with_norms, seed=seed, threads=threads)
    return replace(network, features=network.features.take(kept), inputs=inputs)


def compressed(network: Network, size: int, other_bytes: int, seed: int, threads: int) -> Network:
    """Fit a network, and `other_bytes` of its file, into `size` bytes."""
    matrix, outputs = network.dense_inputs(), network.outputs
    if outputs is not None and len(outputs) < matrix.shape[1]:  # then the scores are shorter
        matrix, outputs = matrix @ outputs.T, np.eye(len(outputs), dtype=np.float32)
    network = replace(network, inputs=matrix, outputs=outputs)
    columns = matrix.shape[1]
    fixed = _HEADER_BYTES + other_bytes + len(json.dumps(json.dumps(network.labels)))
    fixed += network.counts.nbytes + 4 * CENTROIDS * (columns + 1) + getattr(outputs, "nbytes", 0)
    order = _by_worth(network, matrix)
    names = np.cumsum(_bytes_beside_codes(network)[order])

    def sizes(width: int) -> Int64s:
        return fixed + names + -(-columns // width) * np.arange(1, len(names) + 1)

    # With TF-IDF, more rows are worth rougher codes. A mean has its weight in fewer rows.
    roughest = max(1 if network.features.idf is None else 2, -(-columns // _MOST_CODES))
    widths = range(1, roughest + 1)
    width = next((width for width in widths if sizes(width)[-1] <= size), widths[-1])
    if (least := sizes(width)[:_LEAST_ROWS][-1]) > size:
        raise SettingError(f"this model needs a `size` of {describe_size(1.1 * least)} at least")
    rows = int(np.searchsorted(sizes(width), size, "right"))
    return quantised(network, rows, width, True, seed, threads)


def _bytes_beside_codes(network: Network) -> Int64s:
    """What each row takes for its word or bucket, its length and its IDF."""
    features = network.features
    names = np.append(np.diff(features.words.offsets) + 16, np.full(len(features.buckets), 4))
    return names + 1 + 2 * (features.idf is not None)


def _by_worth(network: Network, matrix: Float32s) -> Int64s:
    """Order the rows by how far they move the scores. The end of a text comes first."""
    worth: Float64s = np.sqrt(np.einsum("ij,ij->i", matrix, matrix), dtype=np.float64)
    if (idf := network.features.idf) is not None:
        worth *= idf * np.exp(-idf.astype(np.float64) / 3)  # by the cube root of its texts
    if (end := network.features.words.find(END)) is not None:
        worth[end] = np.inf
    return np.argsort(-worth, kind="stable")
