import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.io.container import open_container, write_container
from fastlm.models.semantic import document_vectors
from fastlm.models.semantic.document_vectors import DocumentVectors
from fastlm.models.semantic.fusion import hybrid_scores
from fastlm.vectors.search import index as vector_index
from fastlm.vectors.search.exact import normalize_rows

SMALL = {"vector_size": 8, "epochs": 2, "workers": 1}
METHODS = ["hybrid", "semantic", "bm25", "tfidf"]
QUERIES = ["a1", "b2 b3 c4", "", "unheard"]


@pytest.fixture(scope="module")
def texts(sentences):
    return ["", *(" ".join(sentence[:6]) for sentence in sentences[:300])]


@pytest.fixture
def index(texts):
    return fastlm.SemanticIndex(**SMALL).fit(texts, texts=texts)


def test_semantic_search_is_by_the_cosine_and_needs_no_common_word(index, texts):
    hits = index.set_params(method="semantic").search("a1", 50)
    cosines = index.encoder.transform(texts) @ index.encoder.infer("a1")
    np.testing.assert_allclose([hit.score for hit in hits], np.sort(cosines)[:-51:-1], atol=1e-6)
    np.testing.assert_allclose(
        [hit.score for hit in hits], cosines[[h.id for h in hits]], atol=1e-6
    )
    assert {hit.text[0] for hit in hits} == {"a"} and any("a1" not in hit.text for hit in hits)


def test_the_hybrid_score_follows_its_formula(index, texts):
    query, vectors = index.encoder.infer("a1 a2"), index.encoder.transform(texts)
    bm25 = np.zeros(len(texts))
    for hit in fastlm.InvertedIndex().fit(texts).search("a1 a2", 1000):
        bm25[hit.id] = hit.score

    def fused(vector):
        cosines = np.maximum(vectors @ vector, 0)
        return 0.4 * bm25 / bm25.max() + 0.6 * cosines / cosines.max()

    first = np.argsort(-fused(query), kind="stable")[:10]
    expected = fused(query + np.average(vectors[first], 0, 1 / np.arange(1, 11)))
    hits = index.search("a1 a2", 30)
    np.testing.assert_allclose([hit.score for hit in hits], np.sort(expected)[:-31:-1], rtol=1e-5)
    np.testing.assert_allclose([hit.score for hit in hits], expected[[h.id for h in hits]], 1e-5)


def test_no_score_is_made_of_nothing():
    zeros = np.zeros(2, np.float32)
    assert not hybrid_scores(zeros, np.eye(2, dtype=np.float32), zeros, 0.4).any()


@pytest.mark.parametrize("method", METHODS)
def test_every_way_to_ask_gives_the_same_hits(index, method, tmp_path):
    found = index.set_params(method=method).search_batch(iter(QUERIES))
    assert all(found[:2]) and found[2:] == [[], []]
    assert index.search_batch([]) == [] and 0 not in [hit.id for hit in index.search("a1", 10**9)]
    index.save(tmp_path / "index")
    copies = [fastlm.load(tmp_path / "index", mmap=mmap) for mmap in (False, True)]
    for model in (index, *copies, pickle.loads(pickle.dumps(index))):
        assert [model.search(query) for query in QUERIES] == found
        assert model.search(iter(["a1"])) == found[0]


@pytest.mark.parametrize("count", [2, 200])
def test_added_documents_are_found_with_no_training(index, texts, count, tmp_path):
    before = index.encoder.transform(QUERIES)
    index.add(["d7 c7 b7", "zorblax b1", *texts[: count - 2]]).save(tmp_path / "index")
    np.testing.assert_array_equal(index.encoder.transform(QUERIES), before)
    for model in (index, fastlm.load(tmp_path / "index", mmap=True)):
        assert [hit.id for hit in model.search("zorblax")] == [302]
        assert model.search("a1 zorblax")[0].id == 302  # though the encoder knows only a1
        assert model.set_params(method="semantic").search("b7 c7 d7")[0].id == 301


def test_a_given_encoder_is_used_as_it_is(texts):
    encoder = fastlm.TextEncoder(tokenizer=str.split, **SMALL).fit(texts)
    index = fastlm.SemanticIndex().fit(["A1 a2", "b1 b2"], encoder=encoder)
    hits = index.search("a3")
    assert hits[0].id == 0 and index.postings("A1") == {0: 1}
    encoder.update(texts[:50])
    assert index.search("a3") == hits == pickle.loads(pickle.dumps(index)).search("a3")
    with pytest.raises(fastlm.SettingError, match="`epochs` cannot apply"):
        fastlm.SemanticIndex(epochs=3).fit(texts, encoder=encoder)
    with pytest.raises(fastlm.WrongTypeError, match="must be a TextEncoder"):
        fastlm.SemanticIndex().fit(texts, encoder="encoder.fastlm")
    with pytest.raises(fastlm.SettingError, match="use SemanticIndex"):
        fastlm.InvertedIndex(method="hybrid")


def test_a_large_collection_has_an_index_that_opens_without_faiss(monkeypatch, tmp_path):
    pytest.importorskip("faiss")
    monkeypatch.setattr(document_vectors, "MIN_INDEXED", 6000)
    monkeypatch.setattr(vector_index, "EXACT_BELOW", 6000)
    monkeypatch.setattr(vector_index, "_ROWS_PER_CANDIDATE", 4)
    random = np.random.default_rng(0)
    clusters = np.tile(random.normal(size=(601, 32)), (10, 1))
    matrix = normalize_rows((clusters + 0.2 * random.normal(size=(6010, 32))).astype(np.float32))
    settings = fastlm.SemanticIndex(workers=1)
    vectors = DocumentVectors.of(matrix[:6000], settings, False).plus(
        matrix[6000:], settings, False
    )
    assert vectors.main._search is not None
    write_container(tmp_path / "vectors", vectors.contents())
    with open_container(tmp_path / "vectors", mapped=True) as contents:
        opened = DocumentVectors.restore(contents, 6010, 32)
    found = opened.nearest(matrix[5990:], 3, False)
    assert (found == np.arange(5990, 6010)[:, None]).any(axis=1).all()
    np.testing.assert_array_equal(found, vectors.nearest(matrix[5990:], 3, False))
    np.testing.assert_array_equal(opened.take(np.arange(5990, 6010)), matrix[5990:])
    nearest = np.argsort(-matrix[:6000] @ matrix[0])[:3]
    monkeypatch.setattr(vector_index.IvfSearch, "nearest", None)
    assert opened.nearest(matrix[:1], 3, True)[0, :3].tolist() == nearest.tolist()
    monkeypatch.setattr(document_vectors, "_has_faiss", lambda: False)
    assert opened.nearest(matrix[:1], 3, False)[0, :3].tolist() == nearest.tolist()


def test_the_command_line(cli, texts):
    def ids(*arguments):
        run = cli("search", *arguments, "--json")
        assert run.code == 0, run.err
        return [hit["id"] for hit in json.loads(run.out)]

    Path("docs.txt").write_text("\n".join(texts))
    Path("more.txt").write_text("d1\nzorblax\n")
    small = "--vector-size", 8, "--epochs", 2, "--workers", 1
    hybrid = ids("docs.txt", "a1", "--method", "hybrid", *small, "--save-model", "index")
    assert ids("index", "a1") == hybrid != ids("index", "a1", "--bm25-weight", 0)
    assert ids("index", "a1", "--method", "bm25") == ids("docs.txt", "a1")
    fastlm.load("index").encoder.save("encoder")
    semantic = "a1", "--method", "semantic"
    assert ids("docs.txt", *semantic, "--encoder", "encoder") == ids("index", *semantic)
    assert cli("search", "index", "--add", "more.txt", "--save-model", "index").code == 0
    assert ids("index", "zorblax") == ["303"] and ids("index", "") == []
    for arguments, message in [
        (["index", "--add", "more.txt"], "Give --save-model"),
        (["docs.txt", "a1", "--add", "more.txt"], "--add goes with a saved index"),
        (["docs.txt", "a1", "--encoder", "encoder"], "--encoder goes with"),
        (["docs.txt", *semantic, "--k1", 1], "--k1 goes with"),
        (["encoder", "a1"], "give it as --encoder"),
    ]:
        assert message in cli("search", *arguments).refusal()
