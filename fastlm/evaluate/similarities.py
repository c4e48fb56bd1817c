"""Agreement of cosines with people's scores of word pairs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.evaluate.pairs import Pair, parse_pairs
from fastlm.evaluate.sets import read_rows
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns
from fastlm.vectors.search.exact import unit
from fastlm.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class SimilarityScore:
    """Of `total` pairs, `covered` had both words known. A correlation is None if undefined."""

    spearman: float | None
    pearson: float | None
    covered: int
    total: int

    @property
    def coverage(self) -> float:
        """The share of the pairs whose words were both known."""
        return self.covered / self.total


def evaluate_similarities(
    vectors: WordVectors,
    path: PathLike,
    *,
    restrict_vocab: int | None = RESTRICT_VOCAB,
    case_insensitive: bool = True,
    count_unknown: bool = False,
    encoding: str = "utf-8",
    columns: Columns | None = None,
) -> SimilarityScore:
    """Score vectors on a file with two words and a score on each line.

    A pair with a word outside the first `restrict_vocab` is left out, or has the cosine 0 with
    `count_unknown`. The defaults give gensim's scores, except that subwords stand in for unseen
    words if `restrict_vocab` cuts nothing off. `columns` names those of the two words and the
    score, by heading or by number from 1.
    """
    pairs = parse_pairs(read_rows(path, encoding, columns), path, columns)
    lookup = Lookup(vectors, restrict_vocab, case_insensitive)
    cosines, scores, covered = compare(pairs, lookup, count_unknown)
    spearman = _correlation(_ranks(cosines), _ranks(scores))
    return SimilarityScore(spearman, _correlation(cosines, scores), covered, len(pairs))


def compare(
    pairs: list[Pair], lookup: Lookup, count_unknown: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """Return the cosines and scores of the pairs that count, and how many pairs are covered."""
    matrix, places, _ = lookup.vectors([word for pair in pairs for word in pair[:2]])
    covered = ((places := places.reshape(-1, 2)) >= 0).all(1)
    cosines, scores = np.zeros(len(pairs)), np.array([pair.score for pair in pairs])
    cosines[covered] = unit(matrix)[places[covered]].prod(axis=1).sum(axis=1)
    counted = covered | count_unknown
    return cosines[counted], scores[counted], int(covered.sum())


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    from scipy.stats import rankdata  # slow to import

    return rankdata(values)


def _correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float | None:
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return float(np.corrcoef(x, y)[0, 1])
