"""Accuracy on "a is to b as c is to d"."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_choice
from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.evaluate.questions import Questions, parse_questions
from fastlm.evaluate.sets import read_rows
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns
from fastlm.vectors.queries import ANALOGY_METHODS
from fastlm.vectors.search.exact import Matrix, by_product, rank_analogies, rank_rows, unit
from fastlm.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class Section:
    """Of `total` questions, `covered` had all four words known and `correct` were answered so."""

    name: str
    correct: int
    covered: int
    total: int
    accuracy: float | None
    """None if no question counted."""

    @property
    def coverage(self) -> float:
        """The share of the questions whose four words were all known."""
        return self.covered / self.total


@dataclass(frozen=True)
class AnalogyScore(Section):
    """The figures of a whole set, and its `sections`."""

    sections: list[Section]


def evaluate_analogies(
    vectors: WordVectors,
    path: PathLike,
    *,
    restrict_vocab: int | None = RESTRICT_VOCAB,
    case_insensitive: bool = True,
    count_unknown: bool = False,
    method: str = "3cosadd",
    encoding: str = "utf-8",
    columns: Columns | None = None,
) -> AnalogyScore:
    """Score vectors on a file with four words a line, under optional ": section" lines.

    Questions and answers come from the first `restrict_vocab` words. A question with another word
    is left out, or is wrong with `count_unknown`. The defaults give gensim's score, except that
    subwords stand in for an unseen a, b or c if `restrict_vocab` cuts nothing off. `columns`
    names those of the four words and of any section, by heading or by number from 1.
    """
    check_choice("method", method, ANALOGY_METHODS)
    questions = parse_questions(read_rows(path, encoding, columns), path, columns)
    lookup = Lookup(vectors, restrict_vocab, case_insensitive)
    covered, correct = grade(vectors, questions, lookup, method)

    def tally(name: str, part: slice) -> Section:
        right, known, total = int(correct[part].sum()), int(covered[part].sum()), len(covered[part])
        counted = total if count_unknown else known
        return Section(name, right, known, total, right / counted if counted else None)

    ends = np.cumsum([len(section) for section in questions.values()])
    sections = [
        tally(name, slice(end - len(section), end))
        for (name, section), end in zip(questions.items(), ends, strict=True)
    ]
    return AnalogyScore(**vars(tally("total", slice(None))), sections=sections)


def grade(
    vectors: WordVectors, questions: Questions, lookup: Lookup, method: str
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the questions whose words are all known, and those that are answered correctly."""
    words = [word for section in questions.values() for question in section for word in question]
    terms, places, rows = lookup.vectors(words)
    places = places.reshape(-1, 4)
    covered = (places.min(axis=1) >= 0) & (rows[places[:, 3]] >= 0)  # no answer can be unseen
    correct, asked = np.zeros(len(places), bool), places[covered]
    if covered.any():
        answers = _answer(vectors, unit(terms), asked[:, :3], rows[asked[:, :3]], lookup, method)
        correct[covered] = answers == rows[asked[:, 3]]
    return covered, correct


def _answer(
    vectors: WordVectors, terms: Matrix, triples: Int64s, rows: Int64s, lookup: Lookup, method: str
) -> Int64s:
    """`triples` are the questions' places in `terms`, and `rows` their rows in the vectors."""
    matrix, scales = vectors.table.searched(len(lookup.first_spellings))
    # Enough candidates to get past the question's own words, in all their spellings.
    k = 1 + int(np.bincount(lookup.first_spellings)[rows].sum(axis=1).max())
    if method == "3cosmul":
        best, _ = rank_rows(terms[triples[:, [1, 2, 0]]], matrix, scales, k, by_product(2))
    else:
        best = rank_analogies(terms, triples, matrix, scales, k)
    best = lookup.first_spellings[best]
    is_new = (best[:, :, None] != rows[:, None, :]).all(2)
    return np.where(is_new.any(1), best[np.arange(len(best)), is_new.argmax(1)], -1)
