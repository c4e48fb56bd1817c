import re
from pathlib import Path

import numpy as np
import pytest

import fastlm

PAGE = Path(__file__).parents[2] / "docs" / "frameworks.md"


@pytest.fixture
def vectors():
    return fastlm.WordVectors(["cat", "dog", "pad"], [[1, 2], [3, 6], [2, 1]], tokenizer="words")


def test_rows_follow_the_list_and_are_the_users_own(vectors):
    matrix = vectors.matrix_for(["<pad>", "Dog", "unseen", "cat", "dog"])
    assert matrix.tolist() == [[0, 0], [3, 6], [0, 0], [1, 2], [3, 6]]
    assert matrix.dtype == np.float32 and matrix.flags.c_contiguous
    matrix[:] = 9
    assert vectors["cat"].tolist() == [1, 2] and vectors.matrix_for([]).shape == (0, 2)


def test_a_mapping_names_the_rows(vectors):
    assert vectors.matrix_for({"dog": 3, "cat": 1}).tolist() == [[0, 0], [1, 2], [0, 0], [3, 6]]
    for bad in ({"cat", "dog"}, {0: "cat"}, {"cat": -1}, {"cat": 0, "dog": 0}, [["cat"]], [None]):
        with pytest.raises(fastlm.FastlmError):
            vectors.matrix_for(bad)


def test_the_rules_for_unknown_words(vectors):
    words = ["cat", "_", "ox"]
    assert vectors.matrix_for(words, padding="_", unknown="mean")[1:].tolist() == [[0, 0], [2, 3]]
    with pytest.raises(fastlm.UnknownWordError, match="1 of 2 words have no vector, such as 'ox'"):
        vectors.matrix_for(words, padding=["_"], unknown="error")
    with pytest.warns(fastlm.FastlmWarning, match="4,000 of 4,000"):
        drawn, again = (vectors.matrix_for(range(4000), unknown="random") for _ in range(2))
    assert (drawn == again).all()
    np.testing.assert_allclose([drawn.mean(0), drawn.std(0)], [[2, 3], vectors.matrix.std(0)], 0.05)


def test_subwords_compose_unseen_words_but_not_padding(subword_vectors):
    matrix = subword_vectors.matrix_for(["a11", "a12", "zzz"], padding="a12")
    assert (matrix[0] == subword_vectors["a11"]).all() and not matrix[1:].any()


def test_numpy_reads_the_export(tmp_path):
    vectors = fastlm.WordVectors(["new york", "鹿"], [[0.1, 2], [3, 4]])
    vectors.save_numpy(tmp_path / "v.1.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "v.1.npy"), vectors.matrix, strict=True)
    assert (tmp_path / "v.1.words.txt").read_text("utf-8") == "new york\n鹿\n"
    with pytest.raises(fastlm.SettingError, match="must end in"):
        vectors.save_numpy(tmp_path / "v.txt")
    with pytest.raises(fastlm.InputError, match="line break"):
        fastlm.WordVectors(["a\u2028b"], [[1]]).save_numpy(tmp_path / "bad.npy")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("counts", [None, [3, 2, 1]])
def test_the_projector_gets_a_line_for_each_word(counts, tmp_path):
    matrix = np.random.default_rng(0).normal(size=(3, 4))
    vectors = fastlm.WordVectors(["new york", "a\tb\n", " "], matrix, counts=counts)
    vectors.save_projector(folder := tmp_path / "logs")
    assert (np.loadtxt(folder / "vectors.tsv", np.float32, delimiter="\t") == vectors.matrix).all()
    lines = [line.split("\t") for line in (folder / "metadata.tsv").read_text().splitlines()]
    if counts:
        assert lines.pop(0) == ["word", "count"] and [line.pop() for line in lines] == list("321")
    assert lines == [["new york"], [r"a'\t'b'\n'"], ["' '"]]
    assert 'tensor_path: "vectors.tsv"' in (folder / "projector_config.pbtxt").read_text()


@pytest.fixture
def example(vectors, tmp_path, monkeypatch):
    """Run the page's first block and a library's. test_docs.py leaves out those marked "py"."""

    def run(library):
        pytest.importorskip(library)
        monkeypatch.chdir(tmp_path)
        vectors.save_word2vec("vectors.txt")
        first, *rest = re.findall(r"```py\w*\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
        exec(first + next(code for code in rest if f"import {library}" in code), names := {})
        return names

    return run


def test_the_pytorch_example(example):
    names = example("torch")
    np.testing.assert_allclose(names["tuned"][["cat", "dog"]], [[0.9, 1.9], [2.8, 5.8]], 1e-6)
    assert not names["matrix"][0].any() and names["vectors"]["cat"].tolist() == [1, 2]


def test_the_spacy_example(example):
    names = example("spacy")
    assert names["similarity"] == pytest.approx(names["vectors"].similarity("cat", "dog"))
    again = names["spacy"].load("pipeline")
    assert all(key in again.vocab.strings for key in again.vocab.vectors)
    assert again("dog").vector.tolist() == again("Dog").vector.tolist() == [3, 6]


def test_a_series_holds_words_or_maps_them_to_rows():
    series = pytest.importorskip("pandas").Series
    vectors = fastlm.WordVectors(["cat", "dog", "0", "1"], np.eye(4))
    for words in (series([1, 0], ["cat", "dog"]), series(["dog", "cat"], [7, 3])):
        np.testing.assert_array_equal(vectors.matrix_for(words), vectors[["dog", "cat"]])
