"""Accuracy on word analogies, "a is to b as c is to d".

Questions are answered by 3CosAdd (Mikolov, Yih and Zweig, 2013) or 3CosMul (Levy and Goldberg,
2014).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_choice
from fastlm.evaluate.lookup import RESTRICT_VOCAB, Lookup
from fastlm.evaluate.sets import Questions, read_questions
from fastlm.io.files import PathLike
from fastlm.io.tables.columns import Columns
from fastlm.vectors.queries import ANALOGY_METHODS
from fastlm.vectors.search.exact import cosmul_scorer, normalize_rows, top_k_analogies, top_k_rows
from fastlm.vectors.word_vectors import WordVectors


@dataclass(frozen=True)
class Section:
    """The score on one section of an analogy set.

    Attributes:
        name: the name of the section.
        correct: how many questions were answered correctly.
        covered: how many had all four words known.
        total: how many there are.
        accuracy: `correct` over `covered`, or over `total` with `count_unknown`. None if no
            question counted.

    Example:
        >>> import fastlm, pathlib, tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "set.txt")
        >>> _ = path.write_text(": family\\nman king woman queen\\n")
        >>> words = ["man", "king", "woman", "queen"]
        >>> vectors = fastlm.WordVectors(words, [[1, 0], [1, 1], [-1, 0], [-1, 1]])
        >>> score = fastlm.evaluate.evaluate_analogies(vectors, path)
        >>> score.sections[0]
        Section(name='family', correct=1, covered=1, total=1, accuracy=1.0)
        >>> folder.cleanup()
    """

    name: str
    correct: int
    covered: int
    total: int
    accuracy: float | None

    @property
    def coverage(self) -> float:
        """The fraction of the questions whose four words were all known."""
        return self.covered / self.total


@dataclass(frozen=True)
class AnalogyScore(Section):
    """The result of `evaluate_analogies`: the score on a whole set, and on its sections.

    Attributes:
        name: "total".
        correct: how many questions were answered correctly.
        covered: how many had all four words known.
        total: how many there are.
        accuracy: `correct` over `covered`, or over `total` with `count_unknown`. None if no
            question counted.
        sections: the score on each section, in the order of the file.

    Example:
        >>> import fastlm, pathlib, tempfile
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "set.txt")
        >>> _ = path.write_text(": family\\nman king woman queen\\n")
        >>> words = ["man", "king", "woman", "queen"]
        >>> vectors = fastlm.WordVectors(words, [[1, 0], [1, 1], [-1, 0], [-1, 1]])
        >>> score = fastlm.evaluate.evaluate_analogies(vectors, path)
        >>> score.accuracy, score.coverage
        (1.0, 1.0)
        >>> folder.cleanup()
    """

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
    """Score word vectors on a set of analogies, "a is to b as c is to d".

    The defaults give gensim's score, except that subwords stand in for an unseen a, b or c if
    `restrict_vocab` excludes no word.

    Args:
        vectors: the word vectors to score.
        path: a table with four words in each row, under optional ": section" lines.
        restrict_vocab: take questions and answers only from the first n words; None for all.
        case_insensitive: match words in any case. The first variant's vector is used.
        count_unknown: count a question with an unknown word as wrong, and do not leave it out.
            This is gensim's `dummy4unknown`.
        method: "3cosadd" or "3cosmul".
        encoding: the encoding of the file.
        columns: the columns of the four words and of any section, as headings or numbers from 1,
            in a list, between commas, or in a dict with the keys "word1" to "word4" and "section".
            By default, headings such as word1, term 1, w1, a to d, or a, a*, b, b* name the words.
            The fourth may be answer, expected or target, and the section's may be section,
            category, type or relation. Without those, the words are the columns of text.

    Returns:
        The accuracy and the coverage, in all and for each section.

    Raises:
        InputError: if the file has no questions, a line does not fit, or the columns are ambiguous.
        SettingError: if `method`, `restrict_vocab` or `columns` is not valid.
    """
    check_choice("method", method, ANALOGY_METHODS)
    questions = read_questions(path, encoding, columns)
    lookup = Lookup(vectors, restrict_vocab, case_insensitive)
    covered, correct = grade(vectors, questions, lookup, method)

    def summarise(name: str, part: slice) -> Section:
        right = int(correct[part].sum())
        known = int(covered[part].sum())
        total = len(covered[part])
        counted = total if count_unknown else known
        return Section(name, right, known, total, right / counted if counted else None)

    ends = np.cumsum([len(section) for section in questions.values()])
    sections = [
        summarise(name, slice(end - len(section), end))
        for (name, section), end in zip(questions.items(), ends, strict=True)
    ]
    return AnalogyScore(**vars(summarise("total", slice(None))), sections=sections)


def grade(
    vectors: WordVectors, questions: Questions, lookup: Lookup, method: str
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the questions whose words are all known, and of those answered correctly."""
    words = [word for section in questions.values() for question in section for word in question]
    terms, indices, rows = lookup.vectors(words)
    indices = indices.reshape(-1, 4)
    covered = (indices.min(axis=1) >= 0) & (rows[indices[:, 3]] >= 0)  # no answer can be unseen
    correct = np.zeros(len(indices), bool)
    asked = indices[covered]
    if not covered.any():
        return covered, correct
    terms = normalize_rows(terms)
    given_rows = rows[asked[:, :3]]
    matrix, inv_norms = vectors.table.searchable_rows(len(lookup.first_spellings))
    # Enough candidates to get past the question's words, in all their case variants.
    k = 1 + int(np.bincount(lookup.first_spellings)[given_rows].sum(axis=1).max())
    if method == "3cosmul":
        best, _ = top_k_rows(terms[asked[:, [1, 2, 0]]], matrix, inv_norms, k, cosmul_scorer(2))
    else:
        best = top_k_analogies(terms, asked[:, :3], matrix, inv_norms, k)
    best = lookup.first_spellings[best]
    is_new = (best[:, :, None] != given_rows[:, None, :]).all(2)
    answers = best[np.arange(len(best)), is_new.argmax(1)]
    correct[covered] = is_new.any(1) & (answers == rows[asked[:, 3]])
    return covered, correct
