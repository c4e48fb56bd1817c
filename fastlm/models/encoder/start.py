"""The rows that training starts from: LSA's term vectors, noise, and any pretrained vectors."""

from typing import TYPE_CHECKING

import numpy as np

from fastlm._base.arrays import Float32s, Int32s
from fastlm._base.threads import count_threads, map_slices
from fastlm.models.encoder.settings import EncoderSettings
from fastlm.text.weighting import TF, SparseRows, inverse
from fastlm.training.weights import ROWS_AT_ONCE, fill_uniform
from fastlm.vectors.search.exact import normalize_rows

if TYPE_CHECKING:  # SciPy is slow to import, and only training needs it
    from scipy.sparse import csr_matrix

ROW_RMS = 0.1  # the root mean square of a starting value. The learning rate is relative to it
NOISE_WEIGHT = 0.3  # relative to LSA's rows, so that words which only occur together still differ
PRETRAINED_WEIGHT = 1.0  # relative to LSA's rows

_MAX_SVD_PASSAGES = 16_384
_POWER_ITERATIONS = 1  # training corrects what a rough SVD gets wrong
# Fractions of the matrix's variance that the SVD explains:
_HIGH_VARIANCE = 0.6  # from here up, LSA's rows keep their lengths
_LOW_VARIANCE = 0.15  # from here down, they all get one length


def fill_random(rows: Float32s, random: np.random.Generator, threads: int) -> None:
    fill_uniform(rows, ROW_RMS * np.sqrt(3), random, threads)


def start_from_lsa(
    rows: Float32s,
    counts: "csr_matrix",
    idf: Float32s,
    settings: EncoderSettings,
    random: np.random.Generator,
    progress: bool,
) -> None:
    """Fill the rows from the SVD of a sample of the passages. Other words get random rows."""
    from fastlm.models.lsa.svd import randomized_svd  # slow to import, and only `fit` needs it

    threads = count_threads(settings.workers)
    if counts.shape[0] > _MAX_SVD_PASSAGES:
        counts = counts[np.sort(random.choice(counts.shape[0], _MAX_SVD_PASSAGES, replace=False))]
    words = np.flatnonzero(np.bincount(counts.indices))
    matrix = counts[:, words]
    _weigh_in_place(matrix, idf[words])
    rank = min(settings.vector_size, *matrix.shape)
    seed = settings.seed
    values, terms = randomized_svd(matrix, rank, _POWER_ITERATIONS, seed, threads, progress)
    _rescale(terms, (values**2).sum() / matrix.shape[0], settings.vector_size)
    fill_random(rows, random, threads)

    def mix(part: slice) -> None:
        mixed = NOISE_WEIGHT * rows[words[part]]
        mixed[:, : len(values)] += terms[part]
        rows[words[part]] = mixed

    map_slices(mix, len(words), ROWS_AT_ONCE, threads)


def _weigh_in_place(counts: "csr_matrix", idf: Float32s) -> None:
    passages = SparseRows(counts.indptr)
    weights = TF["log"](counts.data, passages, np.log) * idf[counts.indices]
    counts.data[:] = weights / np.sqrt(passages.sum(weights**2))


def _rescale(terms: Float32s, explained_variance: float, size: int) -> None:
    """Even out the lengths of LSA's rows, the more so the less of the matrix it explains.

    What a truncated SVD drops is mostly rare words, whose rows come out short. In a large, varied
    collection those are the words that tell the documents apart.
    """
    power = np.interp(explained_variance, [_LOW_VARIANCE, _HIGH_VARIANCE], [1, 0])
    lengths = np.sqrt(np.einsum("ij,ij->i", terms, terms))
    factors = inverse(lengths**power)
    rms = np.sqrt(np.mean((factors * lengths) ** 2) / size)
    terms *= (factors * ROW_RMS / rms).astype(np.float32)[:, None]


def add_pretrained(
    rows: Float32s, words: Int32s, vectors: Float32s, random: np.random.Generator
) -> None:
    """Add each word's vector to its row, after a random rotation into the rows' space."""
    given_size, size = vectors.shape[1], rows.shape[1]
    gaussian = random.standard_normal((max(given_size, size), min(given_size, size)), np.float32)
    rotation = np.linalg.qr(gaussian)[0]
    rotation = rotation if given_size > size else rotation.T
    rotated = normalize_rows((vectors - vectors.mean(axis=0)) @ rotation)
    rows[words] += PRETRAINED_WEIGHT * ROW_RMS * np.sqrt(size) * rotated
