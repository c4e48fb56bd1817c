import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import Corpus, Doc2Vec, FastlmError, FastlmWarning, WordVectors
from fastlm.models.doc2vec import inference
from fastlm.vectors.search.exact import normalize_rows

MODES = [{}, {"train_words": True}, {"architecture": "dm"}, {"objective": "hierarchical"}]
each_mode = pytest.mark.parametrize("mode", MODES, ids=str)


def small(**settings):
    return Doc2Vec(**{"vector_size": 24, "workers": 1, "epochs": 10, **settings})


def nearest(model, texts):
    return (
        normalize_rows(model.transform(texts)) @ normalize_rows(model.document_vectors.matrix).T
    ).argmax(1)


@each_mode
def test_new_texts_find_their_topic_and_old_ones_themselves(documents, mode):
    model = small(**mode, epochs=30, vector_size=48).fit(documents[:160])
    assert model.document_vectors.words == list(range(160))
    assert (nearest(model, documents[160:]) % 4 == np.arange(40) % 4).mean() > 0.9
    assert (nearest(model, documents[:160]) == np.arange(160)).mean() > 0.95


@pytest.mark.parametrize("mode", MODES[:3], ids=str)
def test_word_vectors_mean_something(documents, mode):
    neighbours = small(**mode).fit(documents).vectors.most_similar("a1", topn=5)
    assert {word[0] for word, _ in neighbours} == {"a"}


@each_mode
def test_a_text_has_the_same_bits_wherever_it_is(isa, documents, mode, tmp_path):
    model = small(**mode, epochs=2).fit(documents)
    texts = [*documents[:30], documents[3] * 40, ["x1"], ["new", "a1", "words"]]
    together = model.transform(texts)
    assert together.any(axis=1).all() and together.dtype == np.float32
    assert (together == [model.infer(text) for text in texts]).all()
    assert (together[-3] == model.transform([" ".join(texts[-3])])).all()
    model.save(tmp_path / "model")
    for other in (fastlm.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert (other.set_params(workers=5).transform(texts[::-1] * 9)[:33] == together[::-1]).all()
        assert (other.document_vectors.matrix == model.document_vectors.matrix).all()


def test_another_process_infers_the_same_bits(documents, tmp_path):
    (model := small(epochs=2).fit(documents)).save(tmp_path / "model")
    code = "import fastlm, sys; print(fastlm.load(sys.argv[1]).infer('a1 x2 a3').tobytes().hex())"
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"], text=True)
    assert printed.strip() == model.infer("a1 x2 a3").tobytes().hex()


def test_a_long_text_is_inferred_in_rounds_to_the_same_bits(documents, monkeypatch):
    model, texts = small().fit(documents), [documents[0] * 50, documents[1]]
    whole = model.transform(texts)
    monkeypatch.setattr(inference, "CHUNK_WORK", 1e6)
    model.set_params(workers=2)
    assert (model.transform(texts) == whole).all() and model._inference._chunk_steps < 10


def test_rates_of_one_call_are_like_settings_and_leave_no_trace(documents):
    model, text = small().fit(documents), documents[0]
    plain = model.infer(text)
    given = [model._infer_vector(text, None, rate, 0.01) for rate in (0.02, 0.3)]
    assert (model.infer(text) == plain).all()
    for rate, vector in zip((0.02, 0.3), given, strict=True):
        model.learning_rate, model.min_learning_rate = rate, 0.01
        assert (model.infer(text) == vector).all() and (vector != plain).any()


def test_only_a_text_without_known_words_gets_zeros(documents):
    model = small(sample=1e-9).fit([*documents * 20, [], ["once"]])
    assert not model.document_vectors.matrix[-2:].any()
    with pytest.warns(FastlmWarning, match="2 of 3 texts, first in row 1") as caught:
        vectors = model.transform(["a1", "", "never seen"])
    assert len(caught) == 1 and vectors.any(axis=1).tolist() == [True, False, False]
    assert model.transform([]).shape == (0, 24) and model.search("never") == []


def test_tags_are_shared_and_keep_their_order(documents):
    tags = [[14_000_000_000 - i, "abcd"[i % 4]] for i in range(200)]
    model = small().fit(documents, tags=iter(tags))
    vectors = model.document_vectors
    assert vectors.words[:3] == ["14000000000", "a", "13999999999"] and len(vectors) == 204
    assert vectors.similarity(14_000_000_000, "a") > vectors.similarity(14_000_000_000, "b")
    numbers = small(epochs=1).fit(documents[:3], tags=np.array([14_000_000_000, 2, 2]))
    assert numbers.document_vectors.words == [14_000_000_000, 2]


@pytest.mark.parametrize(
    "tags", ["abc", [1, 2], [1, 2, None], [1, 2, 1.5], [1, 2, ""], [[], [], []], {1, 2, 3}], ids=str
)
def test_bad_tags_are_refused(documents, tags):
    with pytest.raises(FastlmError, match="`tags`"):
        small().fit(documents[:3], tags=tags)


@pytest.mark.parametrize("architecture", ["dbow", "dm"])
def test_many_threads_train_a_long_document_and_a_shared_tag(documents, architecture):
    long = [w for text in documents[::4] * 4 + documents[1::4] * 40 for w in text]
    tags = [*([i, "all"] for i in range(200)), ["long", "all"]]
    model = small(architecture=architecture, workers=16, sample=0)
    vectors = model.fit([*documents, long], tags=tags).document_vectors
    assert model.history[0].tokens == 12_000 + len(long)
    likeness = [
        np.mean([vectors.similarity("long", i) for i in range(t, 200, 4)]) for t in range(4)
    ]
    assert np.argmax(likeness) == 1  # the topic that starts after 12,000 tokens
    assert np.linalg.norm(vectors[["all", "long"]], axis=1).max() < 10


@each_mode
def test_two_words_do_not_diverge(mode):
    texts = np.random.default_rng(0).choice(["ox", "elk"], (50, 300), p=[0.9, 0.1]).tolist()
    assert abs(small(**mode, sample=0).fit(texts).transform(texts)).max() < 10


@each_mode
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(documents, mode, tmp_path):
    def interrupt(model, epoch):
        if len(model.history) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small(**mode).fit(documents, checkpoint=tmp_path / "run", callbacks=[interrupt])
    with pytest.raises(FastlmError, match="not the corpus"):
        fastlm.load(tmp_path / "run").resume(documents, tags=range(200, 0, -1))
    models = fastlm.load(tmp_path / "run").resume(documents), small(**mode).fit(documents)
    assert np.array_equal(*(model.document_vectors.matrix for model in models))


def test_an_update_adds_documents_and_leaves_the_old_ones(documents):
    model = small().fit(documents[:150], texts=["text"] * 150)
    old = model.document_vectors.matrix
    new = model.update([[*text, "new"] for text in documents[150:]]).document_vectors
    assert new.words == list(range(200)) and (new.matrix[:150] == old).all()
    assert "new" in model.vocabulary and new.most_similar(199)[0][0] % 4 == 3
    assert (
        len(model.set_params(epochs=11).resume([[*t, "new"] for t in documents[150:]]).history)
        == 21
    )
    assert model.update(documents[:2], tags=["ox", 7]).document_vectors.words[-2:] == ["199", "ox"]
    with pytest.raises(FastlmError, match="need `tags`"):
        model.update(documents[:2])


def test_decay_shrinks_the_rows(documents):
    plain, decayed = (small(weight_decay=decay).fit(documents) for decay in (0, 0.4))
    assert np.linalg.norm(decayed.output_weights) < 0.95 * np.linalg.norm(plain.output_weights)


@pytest.mark.parametrize("mode", MODES[1:3], ids=str)
def test_words_start_from_ready_vectors_and_freeze(documents, mode):
    ready = WordVectors(["a1", "a2"], np.full((2, 24), 0.1))
    model = small(**mode).fit(documents, pretrained=ready, freeze=["a1"])
    moved = (model.input_weights[[model.vectors.row(w) for w in ready]] != ready.matrix).any(axis=1)
    assert moved.tolist() == [False, True]


def test_what_cannot_work_is_refused(documents, tmp_path):
    tree = small(objective="hierarchical", epochs=1).fit(documents)
    tree.save(tmp_path / "tree")
    for call, message in [
        (lambda: small().fit(documents, freeze=["a1"]), "`train_words`"),
        (lambda: small(combine="input"), "`train_words`"),
        (lambda: small(architecture="cbow"), "dbow, dm"),
        (lambda: small().transform(["a1"]), "not fitted"),
        (lambda: small(learning_rate=50).fit(documents), "diverged"),
        (lambda: tree.vectors, "no word vectors"),
        (lambda: WordVectors.load(tmp_path / "tree"), "no vectors"),
        (lambda: tree.update(documents), "new tree"),
        (lambda: tree.transform(["a1"], epochs=0), "`epochs`"),
        (lambda: tree.set_params(architecture="dm").infer("a1"), "when fitting"),
    ]:
        with pytest.raises(FastlmError, match=message):
            call()


def test_a_cluster_refuses_it(documents):
    pytest.importorskip("distributed")
    with pytest.raises(FastlmError, match="not Doc2Vec"):
        fastlm.distributed.fit(small(), documents, None)


def test_a_corpus_gives_its_labels(documents):
    corpus = Corpus(documents[:2])
    labelled = Corpus._of_encoded(
        corpus._encoded, corpus.tokenizer, Corpus([["ox"], ["elk", "ox"]])
    )
    assert small().fit(labelled).document_vectors.words == ["ox", "elk"]


def test_the_stored_file_opens():
    model = fastlm.load(Path(__file__).parents[1] / "files" / "v2" / "doc2vec.fastlm")
    assert model.document_vectors.words == ["ox", "both", "yak"]
    np.testing.assert_allclose(model.document_vectors["ox"], [0.025459, -0.000147], atol=1e-6)
    np.testing.assert_allclose(model.infer("the elk"), [0.0131867, -0.00857], atol=1e-6)


@each_mode
def test_a_document_that_subsampling_always_drops_gets_a_vector(documents, mode):
    short = [[f"x{number}"] for number in range(30)]
    model = small(sample=1e-5, epochs=2, **mode).fit([*documents, *short, [], ["unknown"]])
    assert model.document_vectors.matrix.any(axis=1).tolist() == [True] * 230 + [False] * 2


def test_a_tag_shows_the_text_of_its_first_document(documents):
    model = small(min_count=1).fit(
        documents[:3], tags=[["a", "b"], "a", "c"], texts=["0", "1", "2"]
    )
    model.update(documents[3:5], tags=["c", "d"], texts=["3", "4"])
    shown = {hit.id: hit.text for hit in model.search(documents[0])}
    assert shown == {"a": "0", "b": "0", "c": "2", "d": "4"}


def test_it_is_a_step_of_a_pipeline(documents):
    pipeline = pytest.importorskip("sklearn.pipeline")
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    steps = pipeline.make_pipeline(small(), LogisticRegression())
    assert cross_val_score(steps, documents, np.arange(200) % 4, cv=2).min() > 0.9
    once = small().fit_transform(iter(documents))
    assert (once == small().fit(documents).transform(documents)).all()
