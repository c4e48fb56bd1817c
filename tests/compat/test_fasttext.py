"""A model is saved and opened by the real package, and both answer the same calls."""

import pickle
import re

import numpy as np
import pytest

import fastlm
from fastlm.compat import fasttext

SMALL = {"dim": 8, "bucket": 2000, "thread": 1, "verbose": 0, "minn": 2, "maxn": 3}
TEXTS = ["a1 a2 a3", "b1 c1 b2 für", "d4", ""]


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("fasttext")


@pytest.fixture
def labelled(sentences, tmp_path):
    def write(prefix="__label__"):
        lines = [f"{prefix}{words[0][0]} {' '.join(words)}\n" for words in sentences[:300]]
        (tmp_path / "train.txt").write_text("".join(lines))
        (tmp_path / "test.txt").write_text(
            f"{prefix}a {prefix}b a1 a2\n{prefix}c a3 a4\n{prefix}new b1\n{prefix}b b1 b2\n"
        )
        return str(tmp_path / "train.txt"), str(tmp_path / "test.txt")

    return write


def test_a_tree_leaves_out_labels_that_fasttext_does_not_search(labelled):
    model = fasttext.train_supervised(labelled()[0], loss="hs", epoch=20, lr=1, **SMALL)
    texts = [f"{word} " * 20 for word in model.words]
    likely = np.concatenate(model.predict(texts, k=-1)[1])
    every = np.concatenate(model.predict(texts, k=len(model.labels))[1])
    assert 0 < len(likely) < len(every)
    assert likely.tolist() == every[every >= 1e-5].tolist()


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, dict):
        assert ours.keys() == theirs.keys()
        assert_same([ours[key] for key in theirs], list(theirs.values()))
    elif isinstance(ours, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other)
    elif isinstance(ours, np.ndarray | float):
        assert np.shape(ours) == np.shape(theirs)
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype or not np.size(ours)
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    else:
        assert ours == theirs


def getters(model):
    words = ["a1", "a1ü", "zz"]
    return [
        *(model.get_dimension(), model.is_quantized(), model.words, model.labels),
        *(model.get_words(include_freq=True), model.get_labels(include_freq=True)),
        *(model.get_subword_id("ü>"), model.get_input_vector(50)),
        [(w in model, model.get_word_id(w), model[w], model.get_subwords(w)) for w in words],
        [model.get_sentence_vector(text) for text in TEXTS],
        model.get_nearest_neighbors("a1", k=3),
        model.get_analogies("a1", "b2", "c3", k=3),
        None if model.is_quantized() else (model.get_input_matrix(), model.get_output_matrix()),
    ]


def predictions(model, test):
    return [
        *(model.predict(TEXTS), model.predict(TEXTS[:2], k=-1, threshold=0.1), model.predict([])),
        *(model.test(test), model.test(test, 1, 1.0)[0], model.test_label(test)),
        *(model.get_label_id(model.labels[1]), model.get_line(["a1 new"])),
    ]


@pytest.mark.filterwarnings("ignore::fastlm.FastlmWarning")  # the test file has an unknown label
@pytest.mark.parametrize(
    ("settings", "quantising"),
    [
        ({"wordNgrams": 2}, None),
        ({"loss": "hs", "label": "#"}, None),
        ({"wordNgrams": 2}, {"cutoff": 300, "qnorm": True, "dsub": 3}),
    ],
)
def test_supervised(real, labelled, tmp_path, settings, quantising):
    train, test = labelled(settings.get("label", "__label__"))
    model = fasttext.train_supervised(train, lr=0.5, epoch=10, **SMALL, **settings)
    assert model.test(train) == (300, 1, 1)
    if quantising:
        model.quantize(**quantising)
    model.save_model(path := str(tmp_path / "model.bin"))
    theirs = real.load_model(path)
    for ours in (model, fasttext.load_model(path)):
        assert_same(getters(ours), getters(theirs))
        assert_same(predictions(ours, test), predictions(theirs, test))


@pytest.mark.parametrize("architecture", ["skipgram", "cbow"])
def test_unsupervised(real, corpus_file, tmp_path, architecture):
    model = fasttext.train_unsupervised(corpus_file, architecture, epoch=2, t=1, **SMALL)
    assert model.native.architecture == architecture
    assert {word[0] for _, word in model.get_nearest_neighbors("a1", 3)} == {"a"}
    model.save_model(path := str(tmp_path / "model.bin"))
    for ours in (model, fasttext.load_model(path)):
        assert_same(getters(ours), getters(real.load_model(path)))
    with pytest.raises(ValueError, match="train_supervised"):
        model.predict("a1")


@pytest.mark.parametrize("train", [fasttext.train_supervised, fasttext.train_unsupervised])
def test_a_pickle_names_no_internal_class(labelled, tmp_path, train):
    trained = train(labelled("#")[0], label="#", epoch=1, **SMALL)
    trained.save_model(path := tmp_path / "model.bin")
    for model in (trained, fasttext.load_model(path)):
        model.note = "mine"
        expected = getters(model)
        pickled = pickle.dumps(model, protocol=0)
        names = re.findall(rb"c(fastlm[\w.]*)\n(\w+)\n", pickled)
        assert {name for _, name in names} == {b"from_pickle"}
        again = pickle.loads(pickled)
        assert (type(again), again.note, again.label) == (type(model), "mine", model.label)
        assert_same(getters(again), expected)


def test_the_inner_class_and_its_predict(real, labelled, tmp_path):
    from fastlm.compat.fasttext.FastText import _FastText

    fasttext.train_supervised(labelled()[0], **SMALL).save_model(path := str(tmp_path / "m.bin"))
    model, arguments = _FastText(path), ("a1 b2\nb3\n", 2, 0.0, "strict")
    assert isinstance(model, _FastText)
    assert_same(model.f.predict(*arguments), real.load_model(path).f.predict(*arguments))
    (tmp_path / "other.txt").write_text("__label__other a1\n")
    with pytest.raises(ValueError, match="none of the model's labels"):
        model.test(tmp_path / "other.txt")


def test_labels_are_no_words(labelled):
    assert len(fasttext.train_unsupervised(labelled()[0], epoch=1, **SMALL).words) == 40


def test_one_text_gives_a_tuple_and_an_array(labelled):
    model = fasttext.train_supervised(input=labelled()[0], lr=1, loss="ova", thread=1, verbose=0)
    labels, probabilities = model.predict("a1 a2", k=2, threshold=-1)
    assert (type(labels), labels[0]) == (tuple, "__label__a")
    assert (probabilities.dtype, probabilities.shape) == (np.float64, (2,))
    assert_same(model.predict("", threshold=0.999), ((), np.array([])))
    assert (model.lr, model.dim, model["unseen"].tolist()) == (1, 100, [0] * 100)
    with pytest.raises(ValueError, match="one line"):
        model.predict("a\nb")


def test_tokenize(real):
    assert fasttext.tokenize("a\0b\n c\xa0d") == real.tokenize("a\0b\n c\xa0d")


@pytest.mark.parametrize(
    ("named", "error"),
    [
        ({"epochs": 1}, TypeError),
        ({"minCount": 1, "min_count": 1}, TypeError),
        ({"loss": "hinge"}, fastlm.SettingError),
        ({"minCountLabel": 5}, fastlm.SettingError),
        ({"autotuneValidationFile": "valid.txt"}, fastlm.SettingError),
    ],
)
def test_arguments_that_cannot_be_heeded_are_refused(named, error):
    with pytest.raises(error, match=[*named][-1]):
        fasttext.train_supervised("train.txt", **named)


def test_a_missing_file_is_a_value_error_as_scripts_expect(tmp_path):
    with pytest.raises(ValueError, match="cannot be opened"):
        fasttext.FastText.load_model(tmp_path / "lid.176.ftz")
