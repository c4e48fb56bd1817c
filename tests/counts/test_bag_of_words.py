from collections import Counter

import numpy as np
import pytest

from fastlm import BagOfWords, Corpus, FastlmError
from fastlm._native.counts.documents import count_terms
from fastlm.text import count_matrix as matrix

PETS = ["fat cat rat rat", "fat cat", "", "fat"]


def test_the_worked_example():
    model = BagOfWords(tokenizer="words")
    rows = model.fit_transform(["I love machine learning", "Machine learning is fun"])
    order = [model.vocabulary.index[w] for w in ("i", "love", "machine", "learning", "is", "fun")]
    assert rows.toarray()[:, order].tolist() == [[1, 1, 1, 1, 0, 0], [0, 0, 1, 1, 1, 1]]


def test_counts_presence_and_one_hot():
    model = BagOfWords().fit(PETS)
    assert model.get_feature_names_out().tolist() == ["fat", "cat", "rat"]
    assert model.transform(["rat dog rat", ""]).toarray().tolist() == [[0, 0, 2], [0, 0, 0]]
    assert BagOfWords(binary=True).fit_transform(PETS).toarray()[0].tolist() == [1, 1, 1]
    assert model.one_hot("rat dog fat").toarray().tolist() == [[0, 0, 1], [0, 0, 0], [1, 0, 0]]
    assert model.one_hot("").shape == (0, 3)
    assert model.transform([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("settings", "first_row"),
    [
        ({"min_df": 2}, {"fat": 1, "cat": 1}),
        ({"max_df": 0.5}, {"cat": 1, "rat": 2}),
        ({"max_df": 1}, {"rat": 2}),
        ({"max_df": 2, "max_vocab": 1}, {"cat": 1}),
        ({"min_df": 0.5, "stop_words": ["fat"]}, {"cat": 1}),
    ],
)
def test_cuts(settings, first_row):
    model = BagOfWords(**settings)
    rows = model.fit_transform(iter(PETS))
    assert dict(zip(model.vocabulary, rows.toarray()[0], strict=True)) == first_row


def test_a_failed_fit_changes_nothing():
    model = BagOfWords(min_df=2).fit(PETS)
    with pytest.raises(FastlmError, match="min_df"):
        model.fit(["ox", "elk"])
    assert model.vocabulary.words == ["fat", "cat"]


def test_counting_in_parts_equals_a_counter(monkeypatch):
    monkeypatch.setattr(matrix, "_TOKENS_AT_ONCE", 7)
    random = np.random.default_rng(0)
    documents = [
        [],
        *(random.integers(20, size=n).tolist() for n in random.integers(9, size=60)),
        [],
    ]
    model = BagOfWords(workers=3)
    rows = model.fit_transform(Corpus(documents))
    assert rows.has_canonical_format
    assert rows.toarray().tolist() == [[Counter(d)[w] for w in model.vocabulary] for d in documents]
    assert (matrix.document_frequencies(rows) == (rows.toarray() > 0).sum(0)).all()


def test_terms_on_both_sides_of_the_bit_set():
    terms = np.array([2**18, 64, 300_000, 2**18 - 1, 0, 4096, 2**18 + 1, 63, -1], np.int32)
    ids = np.random.default_rng(0).integers(len(terms), size=120, dtype=np.int32)
    lengths, columns, counts = count_terms(ids, np.arange(0, 121, 12), terms, 300_001)
    expected = [sorted(Counter(row[row >= 0]).items()) for row in terms[ids].reshape(-1, 12)]
    assert lengths.tolist() == list(map(len, expected))
    assert list(zip(columns, counts, strict=True)) == [pair for row in expected for pair in row]
