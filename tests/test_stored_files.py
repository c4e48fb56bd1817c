"""Files that earlier releases wrote must keep opening, whole. Never write these files again."""

from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import fastlm
from fastlm.io.container import open_container, write_container

V1, V2 = (Path(__file__).parent / "files" / version for version in ("v1", "v2"))
TEXT = ["The ox met the elk", "the elk met the yak"]


def test_every_kind_has_a_file():
    pytest.importorskip("faiss")
    from fastlm.loading import _CLASSES

    paths = [*V1.glob("*.fastlm"), *V2.glob("*.fastlm")]
    assert {fastlm.load(path).kind for path in paths} == {*_CLASSES, "corpus"}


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


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("path", sorted(V1.glob("*.fastlm")), ids=lambda path: path.stem)
def test_safetensors_reads_the_same_tensors(path, mapped, tmp_path):
    safetensors = pytest.importorskip("safetensors.numpy")
    with open_container(path, mapped=mapped) as contents:
        write_container(tmp_path / "again", contents)
    for theirs in map(safetensors.load_file, (path, tmp_path / "again")):
        assert theirs.keys() == contents.arrays.keys()
        for name, ours in contents.arrays.items():
            np.testing.assert_array_equal(ours, theirs[name], strict=True)


def test_a_setting_that_a_file_lacks_has_the_value_of_its_release(monkeypatch):
    monkeypatch.setattr(fastlm.Word2Vec, "_missing_settings", {"subsampling": "paper", "window": 9})
    with open_container(V1 / "word2vec.fastlm") as contents:
        del contents.facts["settings"]["subsampling"]
        model = fastlm.Word2Vec._from_contents(contents, None)
    assert (model.subsampling, model.window) == ("paper", contents.facts["settings"]["window"])


@pytest.mark.parametrize("path", sorted(V1.glob("*.fastlm")), ids=lambda path: path.stem)
def test_each_newer_setting_says_what_older_files_had(path):
    model = fastlm.load(path)
    with open_container(path) as contents:
        stored = {*contents.facts.get("settings", ()), "tokenizer", "temp_dir"}
    lacking = set(getattr(model, "get_params", dict)()) - stored - {"memory"}  # changes no result
    assert lacking == set(getattr(model, "_missing_settings", ()))


def test_skipgram_keeps_the_vectors_of_its_version():
    old, new = (fastlm.load(folder / "word2vec.fastlm") for folder in (V1, V2))
    for model, rows in ((old, old.input_weights + old.output_weights), (new, new.input_weights)):
        assert model.combine is None and model.architecture == "skipgram"
        np.testing.assert_allclose(model.vectors.matrix, rows - rows.mean(axis=0), atol=1e-6)
    assert (fastlm.WordVectors.load(V2 / "word2vec.fastlm").matrix == new.vectors.matrix).all()
    assert len(new.set_params(epochs=3).resume(TEXT).history) == 3


def test_subwords_open_and_resume():
    model = fastlm.load(V2 / "fasttext.fastlm")
    for vectors in (model.vectors, fastlm.WordVectors.load(V2 / "fasttext.fastlm")):
        np.testing.assert_allclose(vectors["elks"], [-0.0737882, -0.0049584], atol=1e-6)
    assert len(model.set_params(epochs=3).resume(TEXT).history) == 3


def test_both_objectives_open_and_resume():
    model = fastlm.load(V2 / "word2vec_both.fastlm")
    np.testing.assert_allclose(model.vectors["the"], [0.5321308, -0.2694042], atol=1e-6)
    assert model.objective == "both" and len(model.set_params(epochs=3).resume(TEXT).history) == 3


def test_terms_that_are_ngrams():
    model = fastlm.load(V2 / "tfidf_ngrams.fastlm")
    row = model.transform(["met the elks"])
    assert {"met", "met the", "\telk"} < {model.vocabulary.words[term] for term in row.indices}
    np.testing.assert_allclose(row.data, np.full(11, 11**-0.5), 1e-6)


def test_a_quantised_classifier():
    model = fastlm.load(V2 / "classifier_quantised.fastlm")
    assert model.is_quantised and model.predict(TEXT).tolist() == ["ox", "yak"]
    np.testing.assert_allclose(model.predict_proba("yak")[0], 9.908e-7, 1e-2)


def test_each_version_cuts_text_as_it_did():
    old, new = (fastlm.load(folder / "corpus.fastlm") for folder in (V1, V2))
    assert [c.tokenizer("Ya\u00adk") for c in (old, new)] == [["ya", "k"], ["yak"]]
    assert list(new.labels) == [["ox"], ["yak", "elk"]]


def test_files_with_edition_3_of_words():
    tokens = fastlm.load(V2 / "tfidf_edition3.fastlm").tokenize("Ox’s ﬁeld 北京")
    assert tokens == ["ox", "field", "北", "北京", "京"]
    model = fastlm.load(V2 / "classifier_multilabel.fastlm")
    assert model.predict("ＯＸ field") == ["ox"]
    assert (model.predict_proba("ＯＸ ﬁeld") == model.predict_proba("ox field")).all()


def test_node2vec():
    model = fastlm.load(V2 / "node2vec.fastlm")
    assert model.vectors.words == ["elk", "ox", "yak"] and (model.q, model.walk_length) == (2, 4)
    np.testing.assert_allclose(model.vectors["ox"], [-0.40877512, -0.00365226], atol=1e-6)
    assert len(model.set_params(epochs=2).resume([("ox", "elk"), ("elk", "yak")]).history) == 2


def test_an_encoder_opens_and_resumes():
    model = fastlm.load(V2 / "encoder.fastlm")
    np.testing.assert_allclose(model.infer("elks met"), [0.999983, 0.005803], atol=2e-6)
    assert len(model.set_params(epochs=3).resume(TEXT).history) == 3


def test_stems():
    model = fastlm.load(V2 / "bag_of_stems.fastlm")
    assert model.vocabulary.words == ["studi", "doe"]
    assert model.transform(["Studies does studying doe"]).toarray().tolist() == [[2, 1]]


@pytest.mark.parametrize("mapped", [False, True])
def test_an_ngram_model_with_its_hash_index(mapped):
    model = fastlm.load(V2 / "ngram_indexed.fastlm", mmap=mapped)
    assert model.perplexity(["the elk met the ox", "yak met gnu"]) == pytest.approx(6.9131378)


@pytest.mark.parametrize("mapped", [False, True])
def test_an_index_with_stems_and_weights(mapped):
    hits = fastlm.load(V2 / "index_weighted.fastlm", mmap=mapped).search("grazing")
    assert {hit.id: hit.score for hit in hits} == pytest.approx({"b": 0.2313864, "a": 0.1880015})


def test_cbow_with_aligned_outputs():
    model = fastlm.load(V2 / "word2vec_aligned.fastlm")
    np.testing.assert_allclose(model.vectors["the"], [3.87911, -1.563308], atol=1e-4)


def test_a_model_of_some_columns_of_counts():
    model = fastlm.load(V2 / "tfidf_counts.fastlm")
    assert model.vocabulary.words == ["elk", "yak"]
    row = model.transform(csr_matrix([[5, 1, 5, 1]])).toarray()
    np.testing.assert_allclose(row, [[0.789807, 0.613356]], atol=1e-6)


def test_documents_that_were_added_to_lsa():
    model = fastlm.load(V2 / "lsa_added.fastlm")
    assert {hit.id for hit in model.search("tea", 2)} == {2, 3}
    assert model.idf_weights[0] == pytest.approx(1 + np.log(4 / 3))  # by the 3 fitted documents


def test_lda_keeps_the_words_that_it_left_out():
    model = fastlm.load(V2 / "lda_left_out.fastlm")
    np.testing.assert_allclose(model.transform(["the elk"]), [[0.137097, 0.862903]], atol=1e-4)
    assert model._left_out == ["the", "and", "a"]
