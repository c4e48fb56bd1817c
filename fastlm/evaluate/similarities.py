"""Word similarity: Spearman's and Pearson's correlation of cosines with people's ratings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.evaluate.sets import WordPair, read_pairs
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns
from fastlm.vectors.search.exact import normalize_rows
from fastlm.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class SimilarityScore:
    """The result of `evaluate_similarities`: how well cosines agree with people's ratings.

    Attributes:
        spearman: the rank correlation, or None if too few pairs count to define it.
        pearson: the linear correlation, or None likewise.
        covered: how many pairs had both words known.
        total: how many pairs there are.

    Example:
        >>> import fastlm, pathlib, tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "set.txt")
        >>> _ = path.write_text("ox elk 9\\nox cup 1\\nox yak 8\\n")
        >>> vectors = fastlm.WordVectors(["ox", "elk", "cup"], [[1, 0], [1, 1], [0, 1]])
        >>> score = fastlm.evaluate.evaluate_similarities(vectors, path)
        >>> round(score.spearman, 3), score.covered, score.total
        (1.0, 2, 3)
        >>> folder.cleanup()
    """

    spearman: float | None
    pearson: float | None
    covered: int
    total: int

    @property
    def coverage(self) -> float:
        """The fraction of the pairs whose words were both known."""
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
    """Score word vectors against people's ratings of how similar pairs of words are.

    The defaults give gensim's scores, except that subwords stand in for unseen words if
    `restrict_vocab` excludes no word.

    Args:
        vectors: the word vectors to score.
        path: a table with two words and a score in each row.
        restrict_vocab: use only the first n words; None for all.
        case_insensitive: match words in any case. The first variant's vector is used.
        count_unknown: give a pair with an unknown word the cosine 0, and do not leave it out.
            This is gensim's `dummy4unknown`.
        encoding: the encoding of the file.
        columns: the columns of the two words and the score, as headings or numbers from 1, in a
            list, between commas, or in a dict with the keys "word1", "word2" and "score". By
            default, headings such as word1, term 1, w1 or a name the words. The score's heading
            is the first of SimLex999, Human (mean), score, similarity, sim, mean, and the likes of
            rating. Without those, the words are the first columns of text, and the score is the
            next number. Row numbers and columns such as id, POS, rank, SD and notes are skipped.

    Returns:
        The correlations of the cosines with the scores, and the coverage.

    Raises:
        InputError: if the file has no pairs, a line does not fit, or the columns are ambiguous.
        SettingError: if `restrict_vocab` or `columns` is not valid.
    """
    from scipy.stats import rankdata  # slow to import

    pairs = read_pairs(path, encoding, columns)
    lookup = Lookup(vectors, restrict_vocab, case_insensitive)
    cosines, scores, covered = compare(pairs, lookup, count_unknown)
    spearman = _correlation(rankdata(cosines), rankdata(scores))
    return SimilarityScore(spearman, _correlation(cosines, scores), covered, len(pairs))


def compare(
    pairs: list[WordPair], lookup: Lookup, count_unknown: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64], int]:
    """Return the cosines and scores of the pairs that count, and how many pairs are covered."""
    matrix, indices, _ = lookup.vectors([word for pair in pairs for word in pair[:2]])
    indices = indices.reshape(-1, 2)
    covered = (indices >= 0).all(1)
    scores = np.array([score for _, _, score in pairs])
    cosines = np.zeros(len(pairs))
    cosines[covered] = normalize_rows(matrix)[indices[covered]].prod(axis=1).sum(axis=1)
    counted = covered | count_unknown
    return cosines[counted], scores[counted], int(covered.sum())


def _correlation(x: NDArray[np.float64], y: NDArray[np.float64]) -> float | None:
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    return float(np.corrcoef(x, y)[0, 1])
