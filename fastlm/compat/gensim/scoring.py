"""Evaluation results in the shapes that gensim returns."""

from typing import Any

from fastlm._base.errors import InputError
from fastlm.evaluate.analogies import grade
from fastlm.evaluate.lookup import Lookup
from fastlm.evaluate.pairs import parse_pairs
from fastlm.evaluate.questions import parse_questions
from fastlm.evaluate.sets import read_rows
from fastlm.evaluate.similarities import compare
from fastlm.io.files import PathLike, display_name
from fastlm.vectors.word_vectors import WordVectors


def score_analogies(
    vectors: WordVectors, path: PathLike, lookup: Lookup, count_unknown: bool, method: str
) -> tuple[float, list[dict[str, Any]]]:
    questions = parse_questions(read_rows(path, "utf-8"), path)
    marks = zip(*grade(vectors, questions, lookup, method), strict=True)
    total: dict[str, Any] = {"section": "Total accuracy", "correct": [], "incorrect": []}
    sections = []
    for name, asked in questions.items():
        section: dict[str, Any] = {"section": name, "correct": [], "incorrect": []}
        for question, (covered, correct) in zip(asked, marks, strict=False):
            if covered or count_unknown:
                for tally in (section, total):
                    words = tuple(map(lookup.fold, question))
                    tally["correct" if correct else "incorrect"].append(words)
        sections.append(section)
    right = len(total["correct"])
    return right / max(1, right + len(total["incorrect"])), [*sections, total]


def score_pairs(
    path: PathLike, encoding: str, lookup: Lookup, count_unknown: bool
) -> tuple[Any, Any, float]:
    from scipy import stats  # slow to import

    pairs = parse_pairs(read_rows(path, encoding), path)
    cosines, scores, covered = compare(pairs, lookup, count_unknown)
    if len(cosines) < 2:
        raise InputError(f"the vectors know fewer than two pairs of {display_name(path)}")
    unknown = 100 * (1 - covered / len(pairs))
    return stats.pearsonr(scores, cosines), stats.spearmanr(scores, cosines), unknown
