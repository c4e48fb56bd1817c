"""Saved document models. The files of version 1 were fitted on PETS, and must always open."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.io.container import open_container, write_container

V1 = Path(__file__).parents[1] / "files" / "v1"
PETS = ["fat cat rat rat", "fat cat", "fat"]
IDF = np.log(4 / np.array([4, 3, 2])) + 1


def test_bag_of_words():
    model = fastlm.load(V1 / "bag_of_words.fastlm")
    assert model.transform(["Rat rat fat"]).toarray().tolist() == [[1, 0, 2]]


def test_tfidf():
    row = fastlm.load(V1 / "tfidf.fastlm").transform(["Rat cat fat"]).toarray()[0]
    np.testing.assert_allclose(row, IDF / np.linalg.norm(IDF))


def test_index():
    index = fastlm.load(V1 / "index.fastlm")
    assert index.postings("cat") == {"a": 1, "b": 1}
    assert index.search("rat") == [("a", pytest.approx(0.45583, abs=1e-4), PETS[0])]


def test_lsa():
    model = fastlm.load(V1 / "lsa.fastlm")
    rows = np.array([[1, 1, 1 + np.log(2)], [1, 1, 0], [1, 0, 0]]) * IDF
    values = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))[1]
    np.testing.assert_allclose(model.singular_values, values[:2], rtol=1e-6)
    assert model.search(PETS[1], 1) == [("b", pytest.approx(1), PETS[1])]
    assert (fastlm.WordVectors.load(V1 / "lsa.fastlm").matrix == model.vectors.matrix).all()


@pytest.mark.parametrize("ids", [None, [7, 8, 9], ["7", "", "é"]])
@pytest.mark.parametrize("model", [fastlm.InvertedIndex(method="tfidf"), fastlm.LSA(vector_size=2)])
def test_round_trip(model, ids, tmp_path):
    model.fit(PETS, ids=ids).save(tmp_path / "model")
    assert fastlm.load(tmp_path / "model").search("fat cat") == model.search("fat cat") != []


def test_a_lone_surrogate_survives_pickling():
    index = fastlm.InvertedIndex().fit(["a b", "c"], ids=["\udc80", ""], texts=["a\ud83d", "c"])
    assert pickle.loads(pickle.dumps(index)).match("a") == [("\udc80", 1, "a\ud83d")]


@pytest.mark.parametrize(
    ("kind", "array", "index", "value"),
    [
        ("index", "posting_documents", -1, 3),
        ("index", "posting_documents", 0, -1),
        ("index", "posting_documents", 1, 0),
        ("index", "posting_offsets", 1, 99),
        ("index", "posting_counts", 0, np.nan),
        ("index", "text_offsets", 1, 999),
        ("index", "text_bytes", 0, 255),
        ("tfidf", "document_frequencies", 0, 0),
        ("lsa", "singular_values", 1, 0),
        ("lsa", "document_vectors", 0, np.inf),
    ],
)
def test_wrong_values_under_right_checksums(kind, array, index, value, tmp_path):
    with open_container(V1 / f"{kind}.fastlm") as contents:
        contents.arrays[array][index] = value
    write_container(tmp_path / "model", contents)
    with pytest.raises(fastlm.FastlmError, match="damaged"):
        fastlm.load(tmp_path / "model")


def test_semantic_index():
    index = fastlm.load(V1.with_name("v2") / "semantic_index.fastlm", mmap=True)
    assert index.search("rat")[0].id == "a" and index.document_count == 5
    assert index.set_params(method="semantic").search("cat", 1) == [("e", pytest.approx(1), "cat")]
    assert index.set_params(method="bm25").search("rat")[0].text == PETS[0]


@pytest.mark.parametrize(
    ("array", "value", "settings"),
    [
        ("posting_documents", 3, {}),
        ("posting_documents", -1, {"k1": 1}),
        ("posting_weights", np.nan, {}),
        ("text_bytes", 255, {}),
    ],
)
def test_damage_to_a_mapped_index_is_found_when_it_is_read(array, value, settings, tmp_path):
    fastlm.InvertedIndex().fit(PETS, texts=PETS).save(tmp_path / "index")
    with open_container(tmp_path / "index") as contents:
        contents.arrays[array][0] = value
    write_container(tmp_path / "index", contents)
    index = fastlm.load(tmp_path / "index", mmap=True).set_params(**settings)
    with pytest.raises(fastlm.InputError, match="damaged"):
        index.search("fat")
