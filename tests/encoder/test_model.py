import pickle
from copy import copy

import numpy as np
import pytest

import fastlm
from fastlm.models.encoder import examples, start
from fastlm.models.encoder.settings import EncoderSettings, choose_temperature, count_epochs

PROSE = [
    "The elk and the deer are grazing in the forest",
    "Tea with buns and marmalade is served at four",
    "Cholesterol which clogs the arteries of the heart",
]


def encoder(**settings):
    return fastlm.TextEncoder(**{"vector_size": 16, "epochs": 3, "workers": 1} | settings)


@pytest.fixture(scope="module")
def texts(sentences):
    return [" ".join(sentence) for sentence in sentences[:300]]


@pytest.fixture(scope="module")
def model(texts):
    return encoder().fit(texts)


@pytest.fixture(scope="module")
def pairs():
    """Question q3 is answered by words of a3, and the two share no word."""
    topics = np.arange(200) % 10
    return [f"what q{t}" for t in topics], [f"a{t} b{t} c{t} d{i}" for i, t in enumerate(topics)]


@pytest.mark.parametrize("workers", [1, 3])
def test_training_brings_the_words_of_a_topic_together(texts, workers):
    def similarity(model):
        return model.infer("a1") @ model.transform(["a2", "b2"]).T

    untrained = encoder(vector_size=64, epochs=0).fit(texts)
    model = encoder(vector_size=64, epochs=10, batch_size=16, workers=workers).fit(texts)
    assert untrained.history == [] and [e.tokens for e in model.history] == [3600] * 10
    assert model.history[-1].loss < model.history[0].loss
    assert similarity(model)[0] > similarity(untrained)[0] > 0.2 > similarity(model)[1]


def test_a_text_has_the_same_bits_by_every_way_in(model, texts, tmp_path):
    many = [*texts * 50, "", "unheard of"]
    path = tmp_path / "texts.txt"
    path.write_text("\n".join(many))
    vectors = model.transform(many)
    np.testing.assert_allclose(np.linalg.norm(vectors[:-2], axis=1), 1, 1e-6)
    assert vectors.dtype == np.float32 and not vectors[-2:].any()
    threaded = pickle.loads(pickle.dumps(model)).set_params(workers=3)
    for source in (many, path, iter(many), [text.split() for text in many]):
        assert (threaded.transform(source) == vectors).all()
    assert (model.infer(texts[7]) == vectors[7]).all()
    assert (encoder().fit_transform(texts, range(300)) == vectors[:300]).all()
    assert (
        model.transform([]).shape == (0, 16) and not model.transform(fastlm.Corpus(["", ""])).any()
    )


@pytest.mark.parametrize("stemmer", ["auto", "none"])
def test_misspelt_words_count_but_stop_words_do_not(stemmer):
    model = encoder(stemmer=stemmer, stop_words=["clog", "heard"]).fit(PROSE)
    assert ("arteri" in model.vocabulary) == (stemmer == "auto")
    misspelt = ["cholestrol", "grazinng", "marmelade", "heard", "deex heart1"]
    expected = model.transform(["cholesterol", "grazing", "marmalade", "", ""])
    for source in (misspelt, fastlm.Corpus(misspelt)):
        assert (model.transform(source) == expected).all()
    assert not model.set_params(correct_spelling=False).transform(misspelt).any()


def test_a_short_word_is_corrected_only_among_known_words():
    model = encoder().fit([*PROSE, "١٢٣٤٥٦٧٨٩"])
    meant = {
        "heard": "",
        "grazign": "",
        "heard forrest": "",
        "the heard": "the",
        "deer in forrest": "deer in forest",
        "heard cholestrol": "cholesterol",
        "١٢٣٤٥٦٧٨٠": "",
    }
    expected = model.transform(list(meant.values()))
    for source in (list(meant), fastlm.Corpus(list(meant))):
        assert (model.transform(source) == expected).all()


def test_empty_lines_after_the_last_pair_change_nothing(pairs):
    queries, answers = pairs
    expected = encoder().fit(queries, answers).transform(queries)
    for padded in (([*queries, "", " "], answers), (queries, [*answers, ""])):
        assert (encoder().fit(*padded).transform(queries) == expected).all()
    with pytest.raises(fastlm.InputError, match="one answer for each query"):
        encoder().fit(["", *queries], answers)


def test_a_word_below_min_count_is_corrected_alike_by_every_way_in():
    model = encoder(min_count=2).fit([*PROSE, *PROSE, "marmelade"])
    for each in (model, pickle.loads(pickle.dumps(model))):
        for source in (["marmelade"], fastlm.Corpus(["marmelade"])):
            assert (each.transform(source) == model.infer("marmalade")).all()


@pytest.mark.parametrize(
    "texts", [["ox"], ["ox", "", "elk"], ["ox elk", "ox elk", "yak"], PROSE[:1]]
)
def test_too_little_text_gives_the_start_alone(texts):
    model = fastlm.TextEncoder().fit(texts)
    vectors = model.transform(texts)
    assert model.history == [] and vectors.shape == (len(texts), 384)
    assert (vectors @ model.infer(texts[-1])).argmax() == len(texts) - 1


def test_bad_input_is_refused(model):
    with pytest.raises(fastlm.InputError, match="no tokens"):
        encoder().fit(["", " "])
    with pytest.raises(fastlm.InputError, match="2 queries and 3 answers"):
        encoder().fit(["a", "b"], PROSE)
    with pytest.raises(fastlm.WrongTypeError, match="use Classifier"):
        encoder().fit(PROSE, np.arange(3))
    with pytest.raises(fastlm.InputError, match="at least two pairs"):
        model.update(["a1"], ["a2 a3"])
    with pytest.raises(fastlm.NotFittedError):
        encoder().infer("ox")


def test_a_long_document_is_cut_into_passages(sentences, monkeypatch):
    monkeypatch.setattr(examples, "MAX_PASSAGE_TOKENS", 10)
    texts = examples.TrainingTexts(
        fastlm.Corpus(["a " * 21, "", "b c", "x d " * 10]),
        fastlm.Corpus(["b", "b", "", "c d " * 9]),
    )
    lexicon = encoder(stop_words=["x"]).fit(["a b c d x"])._lexicon
    ids, bounds = examples.Examples(texts, lexicon).trainable()
    found = ["".join(lexicon.vocabulary.take(ids[a:b])) for a, b in bounds.reshape(-1, 2)]
    assert found == ["a" * 7, "b"] * 3 + ["d" * 10, "cd" * 5]


def test_words_outside_the_sample_of_the_svd_get_rows(monkeypatch):
    monkeypatch.setattr(start, "_MAX_SVD_PASSAGES", 5)
    texts = [f"a{i} b{i}" for i in range(30)]
    model = encoder(vector_size=200).fit(texts)
    scores = model.transform([f"a{i}" for i in range(30)]) @ model.transform(texts).T
    assert scores.argmax(axis=1).tolist() == list(range(30))


def test_the_length_and_the_temperature_follow_the_data():
    sizes, settings = (1, 1000, 50_000, 10**7), EncoderSettings()
    assert [count_epochs(settings, n) for n in sizes] == [20, 20, 8, 5]
    temperatures = [choose_temperature(settings, n) for n in sizes]
    assert temperatures == sorted(temperatures, reverse=True) and temperatures[-1] > 0.1


def test_pairs_teach_what_the_documents_do_not_say(pairs):
    def accuracy(model):
        scores = model.transform(pairs[0][:10]) @ model.transform(pairs[1][:10]).T
        return np.mean(scores.argmax(axis=1) == np.arange(10))

    model = encoder(epochs=20).fit(pairs[1])
    words = list(model.vocabulary)
    assert accuracy(model) < 0.3
    assert accuracy(model.update(*pairs)) == accuracy(encoder(epochs=20).fit(*pairs)) == 1
    assert len(model.history) == 40 and list(model.vocabulary)[: len(words)] == words


def test_a_few_more_documents_hardly_move_the_known_words(model, texts):
    updated = copy(model).update([*texts[:3], "a1 a2 a3 gnu"])
    assert (updated.transform(texts) * model.transform(texts)).sum(axis=1).min() > 0.99
    assert updated.infer("gnu").any() and not model.infer("gnu").any()


def test_an_update_keeps_to_the_limits_on_words():
    model = encoder(min_count=2, stop_words=["yaks"]).fit(PROSE * 2)
    size = len(model.vocabulary)
    model.set_params(max_vocab=size + 1).update(
        ["yaks yaks yaks oxen oxen mules mule ass elk", *PROSE]
    )
    assert list(model.vocabulary)[size:] == ["oxen"]
    assert not model.infer("yaks").any()
    assert (model.infer("the elk oxenn") == model.infer("the elk oxen")).all()


def test_pretrained_vectors_bring_words_that_no_document_has():
    words = ["Elk", "Moose", "tea", "coffees", "new york", "heart"]
    matrix = np.eye(500)[[0, 0, 1, 1, 2, 3]]
    for size in (4, 500):
        pretrained = fastlm.WordVectors(words, matrix[:, :size])
        model = encoder(vector_size=384).fit(PROSE, pretrained=pretrained)
        scores = model.transform(["moose", "coffee"]) @ model.transform(["elk", "tea"]).T
        assert (scores > 0.3).tolist() == [[True, False], [False, True]]
    with pytest.raises(fastlm.InputError, match="no word in common"):
        encoder().fit(["yak"], pretrained=pretrained)


@pytest.mark.parametrize("mmap", [False, True])
def test_a_resumed_run_repeats_an_unbroken_one(pairs, tmp_path, mmap):
    def interrupt(model, epoch):
        raise KeyboardInterrupt

    path = tmp_path / "checkpoint.fastlm"
    with pytest.raises(KeyboardInterrupt):
        encoder(vector_size=5).fit(*pairs, checkpoint=path, callbacks=[interrupt])
    model = fastlm.load(path, mmap=mmap)
    assert len(model.history) == 1 and model.infer("q1").any()
    with pytest.raises(fastlm.InputError, match="not the texts"):
        model.resume(pairs[1])
    unbroken = encoder(vector_size=5).fit(*pairs)
    assert (model.resume(*pairs).transform(pairs[0]) == unbroken.transform(pairs[0])).all()


@pytest.mark.parametrize("rate", [1e30, 1e38])  # the norms overflow, or the weights do
def test_divergence_leaves_the_model_as_it_was(texts, rate):
    model = encoder().fit(texts)
    before = model.transform(texts)
    with pytest.raises(fastlm.DivergenceError):
        model.set_params(learning_rate=rate).update(texts)
    assert len(model.history) == 3 and (model.transform(texts) == before).all()


def test_it_is_a_step_of_a_pipeline(texts):
    pipeline = pytest.importorskip("sklearn.pipeline")
    from sklearn.base import clone
    from sklearn.neighbors import NearestCentroid

    labels = [text[0] for text in texts]
    model = clone(pipeline.make_pipeline(encoder(), NearestCentroid())).fit(texts, labels)
    assert model.predict(["c1 c2", "a3"]).tolist() == ["c", "a"]
    assert model[0].get_feature_names_out()[1] == "encoder1"
