"""Which labels a text gets by default, and how they are scored."""

import json
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.compat import fasttext

TEXTS = ["ox yoke", "elk antler", "yak wool"] * 10
NAMES = ["ox", "elk", "yak"] * 10
MIXED = [*TEXTS, *["ox yoke elk antler"] * 10]
TAGS = [[name] for name in NAMES] + [["ox", "elk"]] * 10


def fit(texts=TEXTS, labels=NAMES, **settings):
    return fastlm.Classifier(buckets=1000, workers=1, **settings).fit(texts, labels)


@pytest.mark.parametrize("objective", [None, "softmax", "hierarchical"])
def test_a_multi_label_model_predicts_every_likely_label(objective, tmp_path):
    fit(MIXED, TAGS, objective=objective).save(tmp_path / "m.fastlm")
    model = fastlm.load(tmp_path / "m.fastlm")
    texts = ["yak wool", "", "ox yoke elk antler"]
    predicted = model.predict(texts).tolist()
    assert list(map(sorted, predicted)) == [["yak"], [], ["elk", "ox"]]
    assert predicted == list(map(model.predict, texts)) == model.predict_top(texts)[0]
    assert predicted == [model.predict([text])[0] for text in texts]
    assert model.rank(texts)[0].shape == (3, 2)
    assert model.predict([]).tolist() == []
    assert model.evaluate(MIXED, TAGS).f1 == model.score(MIXED, TAGS) == 1
    assert model.evaluate(MIXED, TAGS, topn=1).recall == 0.8


def test_the_likeliest_label_stands_in_unless_a_threshold_is_given():
    model = fit(MIXED, TAGS)
    assert model.predict_proba("zzz").max() < 0.5
    assert (
        model.predict("zzz") == model.predict(["zzz", "zzz"])[1] == model.predict_top("zzz", 1)[0]
    )
    assert model.predict_top("zzz", threshold=0.5) == ([], [])
    assert len(model.predict_top("zzz", threshold=0)[0]) == 3


def test_threads_keep_the_rows_of_a_multi_label_model_in_order():
    model = fit(MIXED, TAGS).set_params(workers=3)
    assert model.predict(MIXED * 500).tolist() == model.predict(MIXED).tolist() * 500


def test_one_label_is_predicted_on_request_and_by_classic_models(tmp_path):
    assert fit(MIXED, TAGS, multilabel=False).predict("yak wool") == "yak"
    classic = fastlm.Classifier.classic(objective="ova", learning_rate=1.0).fit(MIXED, TAGS)
    classic.save_fasttext(tmp_path / "m.bin")
    assert np.array_equal(fastlm.load(tmp_path / "m.bin").predict(MIXED), classic.predict(MIXED))


def test_an_export_that_would_lose_labels_is_refused(tmp_path):
    with pytest.raises(fastlm.SettingError, match="`multilabel` to False"):
        fit(MIXED, TAGS, weighting="mean", fold=False).save_fasttext(tmp_path / "m.bin")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("settings", [{}, {"fold": False}, {"tokenizer": "words"}])
@pytest.mark.parametrize("blank", ["", " \t\r\n", "\u00a0\u3000", [], [" "]])
def test_a_blank_text_gets_no_label_and_keeps_its_row(settings, blank):
    model = fit(**settings)
    texts = ["ox yoke", blank] if isinstance(blank, str) else [["ox", "yoke"], blank]
    assert model.predict(texts).tolist() == ["ox", ""]
    assert model.predict([blank]).tolist() == [""]
    assert model.predict_top(texts, 2)[0][1] == []
    assert model.rank(texts, 2)[0][1].tolist() == [-1, -1]
    assert model.predict("") is None


@pytest.mark.parametrize(("labels", "none"), [([0, 1], -1), ([-1, 1], -2), ([True, False], None)])
def test_no_label_is_none_of_the_classes(labels, none):
    assert fit(TEXTS[:2], labels).predict([*TEXTS[:2], ""]).tolist() == [*labels, none]


@pytest.mark.parametrize("labels", [NAMES, [0, 1, 2] * 10])
def test_scikit_learn_scores_a_blank_text_as_a_miss(labels):
    metrics = pytest.importorskip("sklearn.metrics")
    model, texts = fit(labels=labels), ["", *TEXTS[1:]]
    accuracy = metrics.accuracy_score(labels, model.predict(texts))
    assert accuracy == model.score(texts, labels) == model.evaluate(texts, labels).recall == 29 / 30


def test_an_unknown_label_is_a_miss():
    model, texts, truth = fit(), [*TEXTS[:3], ""], ["ox", "gnu", "gnu", "gnu"]
    scores = model.evaluate(texts, truth)
    assert (scores.texts, scores.recall, model.score(texts, truth)) == (4, 0.25, 0.25)
    assert scores.labels["gnu"] == (0, 0, 3)
    assert scores.confusions.keys() == {("ox", "ox"), ("gnu", "elk"), ("gnu", "yak"), ("gnu", None)}


def test_the_adapter_keeps_fasttext_s_rules_and_the_commands_ours(cli):
    lines = [f"kind:{name} {text}\n" for name, text in zip(NAMES, TEXTS, strict=True)]
    Path("train.txt").write_text("".join(lines))
    Path("test.txt").write_text("kind:ox ox yoke\nkind:gnu ox yoke\n")
    Path("texts.txt").write_text("ox yoke\n\u00a0\n")
    model = fasttext.train_supervised("train.txt", label="kind:", lr=1.0, epoch=25, verbose=0)
    assert model.test("test.txt") == (1, 1, 1)
    assert len(model.predict("")[0]) == 1
    model.save_model("m.bin")
    run = cli("evaluate", "m.bin", "test.txt", "--label-prefix", "kind:", "--json")
    assert json.loads(run.out)["precision"] == 0.5
    assert cli("predict", "m.bin", "texts.txt").out == "kind:ox\n\n"


def test_the_command_prints_every_label_and_keeps_a_record_s_own_keys(cli):
    fit(MIXED, TAGS).save("m.fastlm")
    records = [{"text": MIXED[-1], "labels": [7]}, {"text": ""}]
    Path("texts.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    lines = cli("predict", "m.fastlm", "texts.jsonl", "--json").out.splitlines()
    first, second = map(json.loads, lines)
    assert (first["labels"], sorted(first["predicted_labels"])) == ([7], ["elk", "ox"])
    assert second == {"text": "", "labels": [], "probabilities": []}


def test_a_file_has_the_format_that_its_name_says(cli):
    model = fastlm.Classifier.classic(vector_size=4).fit(TEXTS, NAMES)
    model.save_fasttext("m.ftz")
    assert fastlm.load("m.ftz").is_quantised
    with pytest.raises(fastlm.SettingError, match=r"\.bin"):
        model.save_fasttext("m.fastlm")
    assert ".fastlm" in cli("compress", "m.ftz", "--size", "1MB", "-o", "m.json").refusal()


def test_the_hinge_loss_of_many_labels_is_not_taken_for_divergence():
    texts = [f"w{number}" for number in range(1000)]
    assert fit(texts, range(1000), max_n=0).score(texts, range(1000)) > 0.9
