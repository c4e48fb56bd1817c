"""Files that earlier releases wrote must keep opening, whole. Never write these files again."""

from pathlib import Path

import numpy as np
import pytest

import fastlm

V1 = Path(__file__).parent / "files" / "v1"
TEXT = ["The ox met the elk", "the elk met the yak"]


def test_every_kind_has_a_file():
    from fastlm.loading import _CLASSES

    assert {fastlm.load(path).kind for path in V1.glob("*.fastlm")} == {*_CLASSES, "corpus"}


def test_vectors():
    vectors = fastlm.load(V1 / "vectors.fastlm")
    assert vectors.words == ["ox", "国王"] and vectors.counts.tolist() == [2**33, 1]
    assert vectors.matrix.tolist() == [[1, 0.5], [-2, 0]] and vectors.tokenizer.name == "words"


def test_cooccurrence():
    counts = fastlm.load(V1 / "cooccurrence.fastlm")
    assert counts.vocabulary.words == ["the", "met", "elk"] and counts.window == 1
    assert counts.to_sparse().toarray().tolist() == [[0, 3, 2], [3, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize(
    ("kind", "first_row"), [("word2vec", [0.2671908, 0.2077193]), ("glove", [0.0023202, 0.150192])]
)
def test_an_embedding_opens_and_resumes(kind, first_row):
    model = fastlm.load(V1 / f"{kind}.fastlm")
    assert model.vectors.words == ["the", "met", "elk", "ox", "yak"]
    np.testing.assert_allclose(model.vectors["the"], first_row, atol=1e-6)
    assert (fastlm.WordVectors.load(V1 / f"{kind}.fastlm").matrix == model.vectors.matrix).all()
    assert len(model.set_params(epochs=3).resume(TEXT).history) == 3
