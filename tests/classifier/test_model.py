import multiprocessing
import pickle
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm import Classifier
from fastlm.models.classifier import features, training


@pytest.fixture(scope="module")
def model(examples):
    return Classifier(workers=2).fit(*examples)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("objective", ["softmax", "hierarchical", "negative", "ova"])
def test_every_objective_learns_from_texts_sorted_by_label(examples, objective, workers):
    texts, labels = (part * 3 for part in examples)
    model = Classifier.classic(objective=objective, learning_rate=0.5, workers=workers)
    assert model.fit(texts[::2], labels[::2]).score(texts[1::2], labels[1::2]) > 0.98
    assert model.history[-1].loss < model.history[0].loss / 3


@pytest.mark.parametrize("given", [{}, {"vector_size": 20}, {"weighting": "mean"}], ids=str)
def test_four_texts_are_enough_whatever_their_case(given):
    texts = ["Great film!", "I loved it, great.", "Awful film.", "Boring, AWFUL plot"]
    model = Classifier(**given).fit(texts, [True, True, False, False])
    assert model.predict(["GREAT!!", "(awful)"]).tolist() == [True, False]


def test_unsegmented_chinese_needs_no_setting():
    texts = [
        f"今天的{topic}新闻第{n}条非常值得大家关注" for n in range(20) for topic in ("足球", "股票")
    ]
    assert Classifier().fit(texts, [7, -3] * 20).predict(["我爱踢足球", "股票大跌"]).tolist() == [
        7,
        -3,
    ]


def test_a_rare_label_is_learnt(examples):
    model = Classifier().fit(examples[0][:153], examples[1][:153])
    assert model.score(examples[0][153:250], examples[1][153:250]) > 0.8


def test_several_labels_are_each_likely(examples):
    labels = [[label, "big"] if label in ("ox", "yak") else [label] for label in examples[1]]
    model = Classifier().fit(examples[0], labels)
    found, _ = model.predict_top([examples[0][260], examples[0][0]], topn=-1, threshold=0.5)
    assert list(map(sorted, found)) == [["big", "ox"], ["bear"]]


def test_only_the_commonest_ngrams_stay_past_the_limit(examples, monkeypatch):
    monkeypatch.setattr(features, "_MAX_WEIGHTS", 16 * 100)
    model = Classifier().fit(*examples)
    assert model.score(*examples) > 0.98
    assert 50 < len(model.input_weights) - len(model.vocabulary) <= 100


@pytest.mark.parametrize("tokenizer", ["whitespace", "words", str.split])
def test_all_ways_to_ask_agree(examples, odd_texts, tokenizer):
    model = Classifier(tokenizer=tokenizer, workers=2).fit(*examples)
    texts = [*odd_texts, "yoke1\nyoke2\r\n\u3000tusk3", *examples[0]] * 8
    labels, probabilities = model.predict_top(texts, topn=99)
    assert model.predict(iter(texts)).tolist() == [top[0] if top else "" for top in labels]
    tokens = [model.tokenize(text.replace("__label__ox", "")) for text in texts]
    assert model.predict_top(tokens, 5) == (labels, probabilities)
    for at, text in enumerate(texts[:9]):
        assert model.predict_top(text, -1) == (labels[at], probabilities[at])
        assert (model.predict(text) or "") == model.predict([text])[0] == "".join(labels[at][:1])
    np.testing.assert_allclose(model.predict_proba(texts).sum(1), 1, atol=1e-5)
    assert model.predict_top([]) == ([], []) and model.predict_proba([]).shape == (0, 5)


def test_a_table_of_one_column_is_its_texts(model):
    table = pytest.importorskip("pandas").DataFrame({"body": ["yoke1", "tusk2"]})
    assert (
        model.predict(table).tolist() == model.predict(table.body).tolist() == ["ox", "wild boar"]
    )


def test_a_file_trains_and_is_scored(examples, tmp_path):
    lines = [f"__label__{label[:3]} {text}\n" for text, label in zip(*examples, strict=True)]
    (path := tmp_path / "train.txt").write_text("".join(lines), "utf-8")
    model = Classifier().fit(path)
    assert model.classes_.tolist() == ["bea", "elk", "ox", "wil", "yak"]
    assert model.label_counts.tolist() == [150, 100, 50, 100, 50]
    scores = model.evaluate(path, topn=2)
    assert (scores.precision, scores.recall) == (0.5, 1)
    assert model.evaluate(["yoke1", "yoke1"], ["ox", "gnu"]).precision == 0.5
    assert model.score(["yoke1", "yoke1"], ["ox", "gnu"]) == 0.5


@pytest.mark.parametrize("make", [Classifier, Classifier.classic])
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(examples, make, tmp_path, monkeypatch):
    def stop(model, epoch):
        if len(model.history) == 1:
            raise KeyboardInterrupt

    whole, path = make(workers=1).fit(*examples), tmp_path / "checkpoint"
    with pytest.raises(KeyboardInterrupt):
        make(workers=1).fit(*examples, callbacks=[stop], checkpoint=path)
    monkeypatch.setattr(training, "usable_memory", lambda: 0)  # so bags are made anew in each epoch
    resumed = fastlm.load(path).resume(*examples)
    assert (resumed.input_weights == whole.input_weights).all()
    assert len(resumed.history) == len(whole.history)
    with pytest.raises(fastlm.InputError, match="not the texts and labels"):
        resumed.resume(examples[0], examples[1][::-1])


def test_half_an_emoji_in_json_is_trained_on(tmp_path):
    lines = ['{"text": "goal \\ud83d", "label": "sport"}', '{"text": "rates", "label": "money"}']
    (path := tmp_path / "train.jsonl").write_text("\n".join(lines))
    assert Classifier().fit(path).predict("goal") == "sport"


def test_a_fitted_model_is_fitted_again_with_other_settings(examples):
    model = Classifier().fit(*examples).set_params(max_n=2)
    assert model.fit(*examples)._state.features.spec.max_n == 2


def test_a_state_is_never_shown_under_settings_that_it_was_not_fitted_with(examples):
    model = Classifier().fit(*examples, callbacks=[lambda live, _: live.set_params(max_n=3)])
    with pytest.raises(fastlm.SettingError, match="`max_n` was None"):
        model.predict("a")
    with pytest.raises(fastlm.DivergenceError):
        model.set_params(learning_rate=1e9).fit(*examples)
    with pytest.raises(fastlm.SettingError, match="`max_n` was None"):
        model.predict("a")


@pytest.mark.parametrize("make", [Classifier, Classifier.classic])
def test_a_run_that_diverges_leaves_the_model_as_it_was(examples, make):
    model = make().fit(*examples)
    before = model.predict_proba(examples[0])
    with pytest.raises(fastlm.DivergenceError, match="learning_rate"):
        model.set_params(learning_rate=500).fit(*examples)
    assert (model.predict_proba(examples[0]) == before).all()


def test_pretrained_vectors_carry_over_to_words_that_were_not_trained_on():
    vectors = fastlm.WordVectors(["ox", "bull", "elk", "moose"], np.repeat(np.eye(2), 2, 0))
    model = Classifier().fit(["ox", "elk"], ["tame", "wild"], pretrained=vectors)
    assert model.predict(["moose", "bull"]).tolist() == ["wild", "tame"]
    with pytest.raises(fastlm.SettingError, match="vector_size"):
        Classifier.classic().fit(["ox", "elk"], [0, 1], pretrained=vectors)


def test_scikit_learn_takes_it_for_a_classifier(examples):
    selection = pytest.importorskip("sklearn.model_selection")
    from sklearn.base import is_classifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, labels = np.array(examples[0]), np.array(examples[1])
    model = Classifier(buckets=9000)
    assert is_classifier(model)
    for scoring in (None, "f1_macro", "roc_auc_ovr"):
        assert selection.cross_val_score(model, texts, labels, cv=2, scoring=scoring).min() > 0.95
    pipeline = make_pipeline(FunctionTransformer(list), model)
    search = selection.GridSearchCV(pipeline, {"classifier__max_n": np.array([0, 3])}, cv=2)
    assert search.fit(texts, labels).predict(["tusk1"]).tolist() == ["wild boar"]


@pytest.mark.parametrize("mapped", [False, True])
def test_a_saved_model_and_its_pickle_predict_the_same(model, examples, mapped, tmp_path):
    model.save(path := tmp_path / "model")
    loaded, expected = Classifier.load(path, mmap=mapped), model.predict_proba(examples[0])
    np.testing.assert_allclose(loaded.predict_proba(examples[0]), expected, atol=1e-6)
    pickled = pickle.dumps(loaded.set_params(workers=1))
    assert len(pickled) < (1000 if mapped else 1.1 * path.stat().st_size)
    assert pickle.loads(pickled).get_params() == loaded.get_params()
    np.testing.assert_allclose(
        pickle.loads(pickled).predict_proba(examples[0]), expected, atol=1e-6
    )
    if mapped:
        model.compress("100kB").save(path)
        with pytest.raises(fastlm.InputError, match="has changed"):
            pickle.loads(pickled)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_process_predicts_on_threads(model, examples):
    texts, context = examples[0] * 20, multiprocessing.get_context("fork")
    expected = model.predict(texts).tolist()

    def check():
        assert model.predict(texts).tolist() == expected

    (child := context.Process(target=check, daemon=True)).start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize("size", [17_000, "30kB"])
def test_a_compressed_model_keeps_to_its_size(model, classic, examples, size, tmp_path):
    for full in (model, classic(vector_size=50), classic(objective="hierarchical")):
        full.compress(size).save(path := tmp_path / "small")
        assert path.stat().st_size <= (30_000 if size == "30kB" else size)
        small = fastlm.load(path)
        assert small.is_quantised and not full.is_quantised and small.score(*examples) > 0.97


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda model: model.compress("2kB"), "at least"),
        (lambda model: model.compress("small"), "`size`"),
        (lambda model: model.predict_top(["ox"], 0), "topn"),
        (lambda model: model.predict_top(["ox"], 1, float("nan")), "threshold"),
        (lambda model: model.predict(Path("texts.txt")), "list of texts"),
        (lambda model: model.predict(["ox", 3.5]), "float"),
        (lambda model: model.score(["ox"], ["ox", "elk"]), "1 texts and 2 labels"),
        (lambda model: Classifier().predict(["ox"]), "not fitted"),
        (lambda model: Classifier(min_n=5), "max_n"),
        (lambda model: Classifier().fit(["ox", "elk"], [1, 1]), "one label"),
    ],
)
def test_mistakes_are_named(model, call, advice):
    with pytest.raises(fastlm.FastlmError, match=advice):
        call(model)


def test_the_file_of_the_first_release_opens():
    model = fastlm.load(Path(__file__).parents[1] / "files" / "v2" / "classifier.fastlm")
    assert model.predict_top("Elks!") == (["wild"], [pytest.approx(0.978, abs=1e-4)])


def test_a_column_of_texts_and_labels_as_a_table_writes_them():
    texts, labels = ["late goal", "rates rose"] * 9, [1, 2] * 9
    model = fastlm.Classifier.classic(epochs=50, learning_rate=1).fit(texts, labels)
    assert model.predict(np.array(texts).reshape(-1, 1)).tolist() == labels
    assert model.evaluate(texts, ["1.0", "2.0"] * 9).precision == 1
    assert model.score(texts, ["__label__1", "__label__2"] * 9) == 1
    with pytest.raises(fastlm.FastlmError, match="`sample_weight`"):
        model.score(texts, labels, sample_weight=[1])
    for fields in ({"text_field": "label"}, {"text_field": 0}):
        with pytest.raises(fastlm.SettingError, match="`text_field`"):
            model.fit("train.csv", **fields)


def test_a_mapped_model_is_verified_on_request(model, tmp_path):
    model.save(path := tmp_path / "model")
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(fastlm.InputError, match="checksum"):
        Classifier.load(path, mmap=True, verify=True)


def test_the_labels_are_read_as_the_keywords_say():
    texts, cells = ["ox", "elk", "ox elk"], ["bull", "deer", "bull+deer"]
    model = Classifier().fit(texts, cells, label_separator="+")
    assert model.classes_.tolist() == ["bull", "deer"]
    assert model.score(texts, ["Bull", "Deer", "Bull+Deer"], label_separator="+") == 1
    assert model.evaluate(texts, cells, label_separator="+").f1 == 1
    assert len(Classifier().fit(texts, ["a", "A", "a,A"], exact_labels=True).classes_) == 3
