"""No assignment, write or failure leaves a model that gives wrong answers."""

import copy
import pickle
import threading

import numpy as np
import pytest
import threadpoolctl

import fastlm
from fastlm import Corpus, FastlmError, FastlmWarning, GloVe, Word2Vec, WordVectors, compat
from fastlm._base.threads import blas_threads
from fastlm.models.word2vec.job import Word2VecJob

SMALL = {"vector_size": 8, "epochs": 1, "workers": 1}
each_kind = pytest.mark.parametrize("kind", [Word2Vec, GloVe])


@each_kind
def test_a_run_works_on_a_copy_of_the_settings(kind, sentences):
    model = kind(**SMALL, window=3).fit(sentences)
    model.window = 4
    assert (model._state.settings.window, model._settings.window) == (3, 4)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (Word2Vec, "vector_size", 4),
        (Word2Vec, "objective", "hierarchical"),
        (Word2Vec, "window", 0),
        (GloVe, "vector_size", 4),
        (fastlm.Cooccurrence, "window", 2),
        (fastlm.TfIdf, "tf", "none"),
    ],
)
def test_an_assignment_never_gives_a_file_that_cannot_be_loaded(
    kind, name, value, sentences, tmp_path
):
    model = kind().fit(sentences)
    setattr(model, name, value)
    with pytest.raises(FastlmError, match=f"`{name}`"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@each_kind
def test_the_vectors_follow_assignments(kind, sentences):
    model = kind(**SMALL, combine="sum", center=False).fit(sentences)
    assert model.vectors is model.vectors
    model.combine = "input"
    assert (model.vectors.matrix == model.input_weights).all()
    model.center = True
    assert abs(model.vectors.matrix.mean(axis=0)).max() < 1e-6


@pytest.mark.parametrize(
    "kind", [Word2Vec, GloVe, fastlm.TfIdf, fastlm.Phrases, fastlm.InvertedIndex]
)
def test_a_fit_that_fails_leaves_the_earlier_one(kind, sentences):
    model = kind(min_count=5).fit(sentences)
    with pytest.raises(FastlmError, match="no word is left"):
        model.fit(["rare words"])
    assert len(model.vocabulary) == 40


def test_an_update_gives_known_words_lower_rates_than_new_ones(sentences):
    model = Word2Vec(**SMALL).fit(sentences)
    corpus = fastlm.Corpus([["a1", "new"]] * 10)
    state = model._state.grown(model._settings, corpus.vocabulary)
    factors = dict(
        zip(state.vocabulary.words, Word2VecJob(state, corpus).rates.factors, strict=True)
    )
    assert factors["new"] > 2 * factors["a1"]


@each_kind
def test_a_word_that_pretrained_lacks_is_trained_and_not_frozen(kind, sentences):
    start = WordVectors(["a1"], np.full((1, 8), 0.1))
    with pytest.warns(FastlmWarning, match="lacks 1 of the words to `freeze`, such as 'b1'"):
        model = kind(**SMALL).fit(sentences, pretrained=start, freeze=["a1", "b1"])
    assert [model.vocabulary.words[row] for row in model._state.frozen.rows] == ["a1"]


@pytest.mark.parametrize(
    "travel", [lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_what_native_code_and_queries_trust_is_read_only(travel, sentences):
    corpus = travel(Corpus(sentences, phrases=fastlm.Phrases(threshold=0.01)))
    words, table = corpus.vocabulary, corpus.tokenizer.phrases[0]
    for array in (
        corpus.ids,
        corpus.offsets,
        words.counts,
        words.offsets,
        words.text,
        table.word_ids,
    ):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    for change in (words.words.sort, words.words.pop, words.index.clear):
        with pytest.raises(TypeError, match="change a copy"):
            change()
    assert sorted(words.words) != words.words == list(words.index)
    copy.copy(words.words).sort()


def test_a_query_may_be_the_name_of_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("notes", "notes.txt"):
        (tmp_path / name).touch()
    index = fastlm.InvertedIndex().fit(["a cat", "some notes"])
    assert index.search_batch(["notes"])[0][0].id == 1
    with pytest.warns(FastlmWarning, match="Path"):
        assert index.search_batch(["notes.txt"])[0][0].id == 1


def test_sentence_vectors_heed_the_tokeniser_of_a_corpus():
    vectors = WordVectors(["fat", "cat"], np.eye(2), tokenizer="words")
    with pytest.warns(FastlmWarning, match="characters `tokenizer`"):
        vectors.sentence_vectors(Corpus(["Fat cat!"], tokenizer="characters"))
    assert vectors.sentence_vectors(Corpus(["Fat cat!"])).all()
    joining = Corpus(["fat cat", "a b"] * 9, phrases=fastlm.Phrases(threshold=0.1)).tokenizer
    vectors = WordVectors(["fat", "fat_cat"], np.eye(2), tokenizer=joining)
    assert vectors.sentence_vectors(Corpus(["fat cat"])).tolist() == [[0, 1]]


def test_overlapping_limits_on_blas_end_as_they_began():
    def threads():
        return [
            p["num_threads"] for p in threadpoolctl.threadpool_info() if p["user_api"] == "blas"
        ]

    def first():
        with blas_threads(1):
            inside.set()
            leave.wait()

    inside, leave = threading.Event(), threading.Event()
    before = threads()
    (other := threading.Thread(target=first)).start()
    inside.wait()
    with blas_threads(1):
        leave.set()
        other.join()
    assert threads() == before


def test_the_adapter_keeps_the_rows_of_old_words(sentences):
    model = compat.Word2Vec(sentences, **SMALL)
    keys, rows = list(model.wv.index_to_key), model.wv.vectors
    model.build_vocab([["okapi", keys[-1]]] * 900, update=True)
    assert model.wv.index_to_key == [*keys, "okapi"] and (model.wv.vectors[:-1] == rows).all()


def test_the_adapter_heeds_an_assignment_or_says_that_it_does_not():
    model = compat.Word2Vec()
    model.shrink_windows, model.cbow_mean, model.wv.vectors_lockf = False, 1, np.ones(3)
    assert model.native.fixed_window
    with pytest.warns(FastlmWarning, match="cbow_mean"):
        model.cbow_mean = 0


@pytest.mark.parametrize("kind", [GloVe, fastlm.Cooccurrence, fastlm.Phrases])
def test_a_model_outlives_its_temporary_folder(kind, sentences, tmp_path):
    (folder := tmp_path / "gone").mkdir()
    model = kind(temp_dir=folder).fit(sentences)
    folder.rmdir()
    assert kind is not GloVe or len(model.vectors) == 40
    model.save(tmp_path / "model")
    with pytest.raises(FastlmError, match="`temp_dir`"):
        model.fit(sentences)


@each_kind
def test_a_callback_may_stop_a_run_by_assigning_no_epochs(kind, sentences):
    model = kind(vector_size=8).fit(sentences, callbacks=[lambda m, _: setattr(m, "epochs", 0)])
    assert (len(model.history), len(model.vectors)) == (1, 40)


@pytest.mark.parametrize("kind", [Word2Vec, GloVe, fastlm.TfIdf])
def test_a_subclass_may_have_its_own_constructor(kind, sentences, tmp_path):
    class Named(kind):
        def __init__(self, name):
            super().__init__(workers=1)
            self.name = name

    Named("mine").fit(sentences).save(tmp_path / "model")
    assert len(fastlm.load(tmp_path / "model").vocabulary) == 40


def test_the_adapter_has_no_sizes_before_it_has_seen_text():
    model = compat.Word2Vec(vector_size=2)
    model.wv.add_vector("cat", [1, 0])
    assert model.corpus_count == model.corpus_total_words == model.get_latest_training_loss() == 0


@each_kind
def test_a_seed_that_a_callback_sets_counts_from_the_next_epoch(kind, sentences):
    def train(seed):
        model = kind(vector_size=8, epochs=2, workers=1)
        return model.fit(sentences, callbacks=[lambda m, _: m.set_params(seed=seed)]).input_weights

    assert (train(1) != train(2)).any()
