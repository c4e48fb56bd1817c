"""Doc2Vec, TextEncoder and SemanticIndex learn from counts, since they need no word order."""

import pickle

import numpy as np
import pytest
from scipy.io import mmwrite
from scipy.sparse import csr_array, csr_matrix

import fastlm

LABELS = np.arange(60) % 2
RNG = np.random.default_rng(0)
DENSE = RNG.poisson(1.5, (60, 20)) * (np.arange(20) % 2 == LABELS[:, None])
MATRIX = csr_matrix(DENSE)
BAGS = [[(id, count) for id, count in enumerate(row) if count] for row in DENSE.tolist()]
WORDS = [f"{letter}oo{letter}" for letter in "abcdefghijklmnopqrtu"]
MODELS = {
    "doc2vec": lambda: fastlm.Doc2Vec(vector_size=8, sample=0, workers=1),
    "encoder": lambda: fastlm.TextEncoder(vector_size=8, epochs=2, workers=1),
}


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]()


@pytest.mark.parametrize("words", [None, WORDS])
def test_all_forms_of_counts_give_the_same_vectors(tmp_path, model, words):
    vectors = model.fit_transform(MATRIX, words=words)
    nearest = (vectors @ vectors.T - np.diag([np.inf] * len(vectors))).argmax(axis=1)
    assert (LABELS[nearest] == LABELS).all()
    mmwrite(tmp_path / "counts.mtx", MATRIX)
    model = pickle.loads(pickle.dumps(model.fit(iter(BAGS), words=words)))
    for counts in (BAGS, MATRIX.tocoo(), tmp_path / "counts.mtx"):
        assert np.array_equal(model.transform(counts), vectors)
    assert np.array_equal(model.transform(BAGS[7:9]), vectors[7:9])
    for one in (BAGS[7], MATRIX[7], csr_array(MATRIX)[[7]]):
        assert np.array_equal(model.infer(one), vectors[7])
    with pytest.raises(fastlm.InputError, match="not 2 rows"):
        model.infer(MATRIX[:2])
    assert not np.array_equal(model.update(BAGS).transform(BAGS), vectors)


def test_columns_are_those_of_the_latest_fit_that_succeeded(model):
    vectors = model.fit(DENSE, words=WORDS).transform(MATRIX)
    reordered = model.transform(MATRIX[:, ::-1], words=WORDS[::-1])
    assert np.allclose(reordered, vectors, atol=0.1)
    with pytest.raises(fastlm.InputError, match="19 `words`"):
        model.fit(MATRIX, words=WORDS[1:])
    assert np.array_equal(model.transform(MATRIX), vectors)
    model.fit([WORDS] * 3)
    with pytest.raises(fastlm.SettingError, match="give their `words`"):
        model.transform(MATRIX)


@pytest.mark.parametrize("settings", [{"architecture": "dm"}, {"train_words": True}])
def test_doc2vec_refuses_counts_where_it_needs_order(settings):
    model = fastlm.Doc2Vec(vector_size=4, epochs=1, workers=1, **settings)
    with pytest.raises(fastlm.SettingError, match="no word order"):
        model.fit(BAGS)
    with pytest.raises(fastlm.SettingError, match="no word order"):
        model.fit([WORDS] * 3).transform(MATRIX, words=WORDS)


@pytest.mark.parametrize("kind", [fastlm.SemanticIndex, fastlm.Doc2Vec])
def test_search_takes_counts_and_texts(tmp_path, kind):
    options = {"sample": 0} if kind is fastlm.Doc2Vec else {}
    index = kind(vector_size=8, workers=1, **options).fit(MATRIX[:50], words=WORDS)
    index.add(BAGS[50:]).save(tmp_path / "index.fastlm")
    index = fastlm.load(tmp_path / "index.fastlm")
    by_counts = index.search_batch(MATRIX[1], topn=60)[0]
    assert {LABELS[hit.id] for hit in by_counts[:20]} == {1}
    assert max(hit.id for hit in by_counts) >= 50
    assert index.search(BAGS[1], topn=1)[0].id == by_counts[0].id
    assert LABELS[index.search(" ".join(WORDS[::2]))[0].id] == 0


@pytest.mark.parametrize("kind", [fastlm.Word2Vec, fastlm.NGram, fastlm.Phrases])
def test_models_of_word_order_refuse_counts(tmp_path, kind):
    mmwrite(tmp_path / "counts.mtx", MATRIX)
    for counts in (BAGS, MATRIX, tmp_path / "counts.mtx", [tmp_path / "counts.mtx"]):
        with pytest.raises(fastlm.WrongTypeError, match="no word order"):
            kind().fit(counts)
