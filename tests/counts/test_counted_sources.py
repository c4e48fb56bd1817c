"""Bags, matrices and Matrix Market files give what their texts give."""

import gzip
import pickle

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import fastlm

WORDS = ["ox", "elk", "yak", "gnu"]
COUNTS = np.array([[0, 0, 0, 0], [4, 2, 0, 0], [3, 0, 1, 0], [1, 3, 2, 1]])
TEXTS = [np.repeat(WORDS, row).tolist() for row in COUNTS]
BAGS = [[(id, count) for id, count in enumerate(row) if count] for row in COUNTS.tolist()]
CELLS = [f"{row} {id + 1} {count}" for row, bag in enumerate(BAGS, 1) for id, count in bag]
FILE = "\r\n".join(["\ufeff%%MatrixMarket matrix coordinate real general", "4 4 8", *CELLS, ""])
MODELS = {
    "bag": fastlm.BagOfWords,
    "tfidf": fastlm.TfIdf,
    "lsa": lambda **more: fastlm.LSA(vector_size=2, **more),
    "lda": lambda **more: fastlm.LDA(topic_count=2, sweeps=5, **more),
}


class Streamed:
    def __iter__(self):
        yield from BAGS


def dense(rows):
    return rows.toarray() if hasattr(rows, "toarray") else rows


@pytest.mark.parametrize("name", MODELS)
def test_every_form_gives_the_rows_of_the_texts(name, tmp_path):
    (path := tmp_path / "corpus.mm.gz").write_bytes(gzip.compress(FILE.encode()))
    of_texts = MODELS[name]()
    expected = dense(of_texts.fit_transform(TEXTS))
    for source in (BAGS.copy, BAGS.__iter__, Streamed, lambda: csr_matrix(COUNTS), lambda: path):
        model = MODELS[name]()
        assert dense(model.fit_transform(source(), words=WORDS)) == pytest.approx(expected)
        assert dense(model.transform(TEXTS)) == pytest.approx(expected)
        assert dense(of_texts.transform(source())) == pytest.approx(expected)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("min_df", [1, 2])
def test_empty_and_dropped_columns_survive_saving(name, min_df):
    counts = csr_matrix(np.insert(COUNTS, 1, 0, axis=1))
    model = MODELS[name](min_df=min_df).fit(counts)
    assert model.vocabulary.words == ([0, 1, 2, 3, 4] if min_df == 1 else [0, 2, 3])
    rows = dense(pickle.loads(pickle.dumps(model)).transform(counts))
    assert np.isfinite(rows).all() and (rows == dense(model.transform(counts))).all()
    with pytest.raises(fastlm.InputError, match="words are numbers"):
        model.transform(["ox"])


def test_words_may_be_a_mapping_in_either_direction_and_an_unknown_id_is_left_out():
    by_id = dict(reversed([*enumerate(WORDS)]))
    for words in (by_id, {word: id for id, word in by_id.items()}):
        model = fastlm.BagOfWords().fit(BAGS, words=words)
        assert model.vocabulary.words == WORDS
    assert model.transform([[(9, 1), (1, 2), (1, 1)]]).toarray().tolist() == [[0, 3, 0, 0]]


def test_lsa_adds_counts():
    model = fastlm.LSA(vector_size=2).fit(TEXTS).add(iter(BAGS))
    assert model.document_vectors[4:] == pytest.approx(model.document_vectors[:4])


@pytest.mark.parametrize("pair", [(-1, 1), (0.5, 1), (2**40, 1), (0, np.nan), (0, 1, 2), "ox"])
def test_a_bad_pair_is_named(pair):
    with pytest.raises(fastlm.InputError, match="document 2 is no bag"):
        fastlm.TfIdf().fit([[(0, 1)], [pair]])
