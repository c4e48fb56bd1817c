import lzma
import pickle
import warnings

import numpy as np
import pytest

import fastlm
from fastlm import Classifier
from fastlm.io.container import open_container, write_container

OBJECTIVES = ["softmax", "hierarchical", "negative", "ova"]


def assert_predict_alike(model, peer, texts):
    texts = list(filter(str.strip, texts))  # only fastText labels a blank one
    names, probabilities = peer.predict(texts, k=2)
    labels, ours = model.predict_top(texts, 2)
    assert [f"__label__{top[0]}" for top in labels] == [top[0] for top in names]
    for top, theirs in zip(ours, probabilities, strict=True):
        np.testing.assert_allclose(top[: len(theirs)], theirs, atol=1e-3)


@pytest.mark.parametrize("form", ["dense", "quantised", "pruned", "compressed"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_fasttext_and_we_read_what_we_write(
    classic, examples, odd_texts, objective, form, tmp_path
):
    model, texts = classic(objective=objective), odd_texts + examples[0][::20]
    if form == "compressed":
        model = model.compress("20kB")
    elif form != "dense":
        model = model.quantise(rows=300 if form == "pruned" else None, width=3, with_norms=True)
    model.save_fasttext(path := tmp_path / "model.bin")
    assert len(pickle.dumps(fastlm.load(path, mmap=True))) < 1000
    for loaded in (fastlm.load(path), Classifier.load(path, mmap=True)):
        loaded.save(tmp_path / "again")
        for other in (loaded, fastlm.load(tmp_path / "again")):
            np.testing.assert_allclose(
                other.text_vectors(texts), model.text_vectors(texts), atol=1e-5
            )
            assert (other.predict(texts) == model.predict(texts)).all()
    peer = pytest.importorskip("fasttext").load_model(str(path))
    assert_predict_alike(model, peer, texts)
    for word in ("yoke1", "yoke1x"):
        np.testing.assert_allclose(model.vectors[word], peer.get_word_vector(word), atol=1e-5)


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
def test_we_read_what_fasttext_writes(examples, odd_texts, loss, tmp_path):
    fasttext = pytest.importorskip("fasttext")
    lines = [f"__label__{n % 260} {text}\n" for n, text in enumerate(examples[0])]
    (source := tmp_path / "train.txt").write_text("".join(lines), "utf-8")
    settings = {"dim": 5, "bucket": 900, "minn": 2, "maxn": 5, "wordNgrams": 2, "verbose": 0}
    # With fewer than ten threads, fastText leaves part of its matrix unset.
    peer = fasttext.train_supervised(str(source), loss=loss, thread=11, epoch=1, **settings)
    random = np.random.default_rng(0)
    matrices = peer.get_input_matrix(), peer.get_output_matrix()
    peer.set_matrices(*(random.normal(size=matrix.shape) for matrix in matrices))
    texts = [*odd_texts, "yoke1\u00a0tusk2\0the3", "yoke1 </s> tusk2", *examples[0][::40]]
    for is_small in (False, True):
        if is_small:
            peer.quantize(cutoff=300, qnorm=True, qout=True)
        peer.save_model(path := str(tmp_path / "model"))
        assert_predict_alike(fastlm.load(path), peer, texts)


def test_the_language_identifier(data):
    peer = pytest.importorskip("fasttext").load_model(str(data / "models" / "lid.176.ftz"))
    with lzma.open(data / "labelled" / "langid75.test.txt.xz", "rt", encoding="utf-8") as file:
        texts = [line.rstrip("\n") for line in file][::10]
    assert_predict_alike(fastlm.load(data / "models" / "lid.176.ftz"), peer, texts)


@pytest.mark.parametrize(
    "given", [{"weighting": "tfidf"}, {"fold": True}, {"tokenizer": "words"}, {"stop_words": ["a"]}]
)
def test_a_setting_that_fasttext_lacks_is_named(classic, given, tmp_path):
    with pytest.raises(fastlm.SettingError, match=f"set `{min(given)}` to [^ ]+, or save"):
        classic(epochs=1, learning_rate=0.1, **given).save_fasttext(tmp_path / "model.bin")
    assert not list(tmp_path.iterdir())


def use(path):
    """Say if a file works. It may only fail with one of our errors."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", fastlm.FastlmWarning)
            model = fastlm.load(path)
        labels, probabilities = model.predict_top(["yoke1 the3 unseen", "x"], 3)
    except fastlm.FastlmError:
        return False
    assert all(labels) and all(
        0 <= probability <= 1 for top in probabilities for probability in top
    )
    return True


@pytest.mark.parametrize("objective", ["softmax", "hierarchical"])
@pytest.mark.parametrize("is_small", [False, True])
def test_a_damaged_fasttext_file_never_crashes(classic, objective, is_small, tmp_path):
    model = classic(objective=objective, vector_size=2, buckets=30, max_vocab=8, epochs=1)
    (model.quantise(rows=25) if is_small else model).save_fasttext(path := tmp_path / "model")
    whole, random, outcomes = path.read_bytes(), np.random.default_rng(0), set()
    for at in [*range(100), *range(100, 420, 3), *range(len(whole) - 60, len(whole))]:
        path.write_bytes(whole[:at] + bytes([random.choice([0, 1, 127, 255])]) + whole[at + 1 :])
        outcomes.add(use(path))
    assert outcomes == {False, True}
    for size in range(1, len(whole), 37):
        path.write_bytes(whole[:size])
        assert not use(path)


@pytest.mark.parametrize("rate", [None, 0.1])
def test_a_file_whose_parts_disagree_is_refused(examples, rate, tmp_path):
    Classifier(buckets=500, learning_rate=rate).fit(*examples).compress("20kB").save(
        path := tmp_path / "model"
    )
    with open_container(path) as contents:
        arrays, facts = contents.arrays, contents.facts
    changes = [({name: array[:-1]}, {}) for name, array in arrays.items()]
    if rate:
        changes += [({"buckets": arrays["buckets"] + 499}, {}), ({}, {"input_width": 0})]
    changes += [({}, {"labels": labels}) for labels in ([], ["ox"] * 5, [1, 2, 3, 4, "ox"])]
    names = "max_n", "buckets", "character_norm"
    changes += [({}, {"grams": facts["grams"] | {name: -1}}) for name in names]
    for other_arrays, other_facts in changes:
        contents.arrays, contents.facts = arrays | other_arrays, facts | other_facts
        write_container(path, contents)
        assert not use(path), (other_arrays, other_facts)
