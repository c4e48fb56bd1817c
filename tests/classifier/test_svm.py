import pickle
from pathlib import Path

import numpy as np
import pytest
from twins import classifier as twin

import fastlm
from fastlm import Classifier
from fastlm._native.classifier.records import Bags
from fastlm._native.classifier.svm import BLOCK_COLUMNS, BlockSolver, CentroidIndex
from fastlm.models.classifier.calibration import HeldOut, calibrate
from fastlm.models.classifier.folds import draw_folds
from fastlm.models.classifier.sparse_weights import SparseWeights, Weights
from fastlm.models.classifier.svm import SvmJob
from fastlm.text.labels.label_ids import Labels

FILES = Path(__file__).parents[1] / "files" / "v2"
FOUR = ["a late goal won", "rates rose again", "the match was a draw", "shares fell"]
SGD = {"weighting": "mean", "vector_size": 10, "buckets": 5000, "learning_rate": 0.5, "epochs": 20}
each_solver = pytest.mark.parametrize("given", [{}, SGD], ids=["dual", "sgd"])


def as_bags(matrix):
    texts, rows = np.nonzero(matrix)
    entries = np.column_stack([rows, matrix[texts, rows].view(np.int32)]).astype(np.int32)
    return Bags(entries, np.searchsorted(texts, np.arange(len(matrix) + 1)), matrix.shape[1])


def sparse_texts(random):
    matrix = (random.random((40, 90)) * (random.random((40, 90)) < 0.7)).astype(np.float32) / 5
    return matrix, as_bags(matrix)


def topics(labels, length, seed, label_count):
    """Texts in which a third of the words are among five of their label's, or of the next one's."""
    random, labels = np.random.default_rng(seed), np.array(labels)
    shape = len(labels), length
    own = (4 * labels.reshape(len(labels), -1, 1) + np.arange(5)).reshape(len(labels), -1)
    own = np.take_along_axis(own, random.integers(own.shape[1], size=shape), 1)
    common = 4 * label_count + random.zipf(1.3, shape) % 300
    letters = np.random.default_rng(0).choice(list("abcdefghijklmnop"), (4 * label_count + 300, 5))
    words = letters.view("U5").ravel()[np.where(random.random(shape) < 1 / 3, own, common)]
    return list(map(" ".join, words.tolist()))


def reviews(count, seed, share=0.5):
    """Two classes whose words overlap, so that the best accuracy is well below 1."""
    random = np.random.default_rng(seed)
    labels = (random.random(count) < share).astype(int)
    words = random.integers(100, size=(count, 40)) + 4 * labels[:, None]
    words = np.where(
        random.random(words.shape) < 0.4, random.integers(104, size=words.shape), words
    )
    return [" ".join(map(str, row)) for row in words.tolist()], labels


def test_the_solver_agrees_with_its_twin():
    matrix, bags = sparse_texts(random := np.random.default_rng(0))
    costs = random.choice([-2, -0.5, 0, 1], (len(matrix), BLOCK_COLUMNS)).astype(np.float32)
    intercepts = random.normal(size=BLOCK_COLUMNS).astype(np.float32)
    texts, duals, solver = np.arange(len(matrix)), np.zeros_like(costs), BlockSolver(bags)
    is_support = np.zeros(len(texts), np.uint8)
    gaps = [solver.descend(texts, texts, costs, intercepts, duals, is_support)[1] for _ in range(5)]
    weights = np.transpose(
        [twin.descend(matrix, *c, 5) for c in zip(costs.T, intercepts, strict=True)]
    )
    np.testing.assert_allclose(solver.scores(texts), matrix @ weights, atol=1e-4)
    assert gaps[-1] < gaps[0] / 10 and np.array_equal(is_support, duals.any(1))
    solver.clear()
    solver.add_texts(texts, duals)
    importance = random.random(matrix.shape[1], np.float32)
    rows, columns, values = solver.prune(importance, 0.1, 3)
    np.testing.assert_allclose(values, weights[rows, columns], atol=1e-4)
    squares = (weights[:, :3] * importance[:, None]) ** 2
    kept = np.bincount(columns, squares[rows, columns]) / squares.sum(0)
    assert (kept >= 0.9).all() and (kept < 0.95).all()


def test_the_nearest_centroids_are_exact_while_every_label_is_indexed():
    matrix, bags = sparse_texts(np.random.default_rng(1))
    centroids = matrix.reshape(5, 8, -1).sum(1)
    scores = matrix @ (centroids.T / np.linalg.norm(centroids, axis=1))
    index = CentroidIndex(bags, np.arange(40), np.arange(0, 41, 8))
    expected = np.argsort(-scores)[:, :3]
    expected[np.take_along_axis(scores, expected, 1) < 0.9 * scores.max(1, keepdims=True)] = -1
    np.testing.assert_array_equal(index.nearest(0, 40, 3, 0.9), expected)


@pytest.mark.parametrize("labels", [2, 256, 257, 65_537])
def test_sparse_weights_keep_their_values(labels):
    random = np.random.default_rng(0)
    is_set = random.random((6, labels)) < np.array([[0, 0.001, 0.05, 0.2, 0.9, 1]]).T
    is_set[1, -1] = True
    matrix = (is_set * random.normal(size=is_set.shape)).astype(np.float32)
    rows, columns = (indices.astype(np.int32) for indices in np.nonzero(matrix))
    weights = SparseWeights.of([Weights(rows, columns, matrix[rows, columns])], *matrix.shape)
    assert (abs(weights.decode() - matrix) <= abs(matrix).max(0) / 253).all()


@pytest.mark.parametrize(
    ("count", "each", "length"),
    [(2, 100, 6), (20, 2, 60), (150, 2, 100), (150, 6, 6), (1100, 3, 12)],
)
def test_the_sweep_of_labels_texts_and_lengths_has_no_cliff(count, each, length):
    """With many labels, the SVM is too slow for a test, and the nearest centroid is as good."""
    labels, tests = np.arange(count * each) % count, np.arange(600) % count
    texts, unseen = topics(labels, length, 1, count), topics(tests, length, 2, count)
    tfidf = fastlm.TfIdf().fit(texts)
    centroids = sum(tfidf.transform(texts[i * count :][:count]) for i in range(each))
    bar = np.mean((tfidf.transform(unseen) @ centroids.T).toarray().argmax(1) == tests)
    if count <= 20:
        svm = pytest.importorskip("sklearn.svm").LinearSVC().fit(tfidf.transform(texts), labels)
        bar = svm.score(tfidf.transform(unseen), tests)
    assert Classifier().fit(texts, labels).score(unseen, tests) > max(bar - 0.02, 0.6)


def test_many_tags_are_each_predicted_and_threads_change_no_bit():
    tags = np.random.default_rng(0).integers(150, size=(1000, 2))
    texts = topics(tags, 45, 1, 150)
    model, other = (Classifier(workers=n).fit(texts[200:], tags[200:].tolist()) for n in (1, 3))
    assert model.evaluate(texts[:200], tags[:200].tolist()).f1 > 0.9
    assert np.array_equal(model.predict_proba(texts[:200]), other.predict_proba(texts[:200]))
    expected = [twin.weights(text, model._state.features) for text in texts[:3]]
    expected = twin.logits(np.array(expected) @ model.input_weights, *model._state.calibration)
    np.testing.assert_allclose(model.decision_function(texts[:3]), expected, atol=1e-4)


@pytest.mark.parametrize("count", [2, 100])
def test_probabilities_are_calibrated(count):
    def draw(size, seed):
        labels = np.arange(size) % count
        return reviews(size, seed) if count == 2 else (topics(labels, 4, seed, count), labels)

    texts, labels = draw(12_000, 2)  # on 4,000, chance alone gives an error of 0.015
    probabilities = Classifier().fit(*draw(4000, 1)).predict_proba(texts)
    confidence, is_right = probabilities.max(1), probabilities.argmax(1) == labels
    errors = np.bincount((10 * confidence).astype(int), confidence - is_right)
    assert is_right.mean() < 0.9 and abs(errors).sum() / len(texts) < 0.03


def overconfidence(model, texts, labels):
    probabilities = model.predict_proba(texts)
    return probabilities.max(1).mean() - model.score(texts, labels)


def test_duplicates_do_not_leak_into_calibration():
    texts, labels = reviews(600, 1)
    model = Classifier().fit(texts * 3, np.tile(labels, 3))
    assert abs(overconfidence(model, *reviews(1500, 2))) < 0.05


def test_probabilities_are_calibrated_after_compression(tmp_path):
    (model := Classifier().fit(*reviews(2000, 1))).save(tmp_path / "model")
    small = model.compress((tmp_path / "model").stat().st_size // 5)
    assert abs(overconfidence(small, *reviews(1500, 2))) < 0.03


def test_every_fold_takes_the_same_share_of_every_label():
    ids = np.repeat(np.arange(40), np.tile([1, 2, 3, 10], 10)).astype(np.int32)
    bags = as_bags(np.eye(len(ids), dtype=np.float32))
    labels = Labels(list(range(40)), ids, np.arange(len(ids) + 1))
    folds = draw_folds(bags, labels, np.ones(len(ids), np.float32), seed=1)
    lost = [np.bincount(ids, ~is_seen).tolist() for is_seen in folds.is_seen.T]
    assert lost == [[0] * 40, *[[0, 1, 1, 2] * 10] * 4]
    assert not folds.is_seen[folds.held_out, folds.copies].any()
    assert np.bincount(ids[folds.held_out], folds.weights)[:4].tolist() == [0, 2, 3, 10]


def test_calibration_on_few_texts_does_not_inflate_a_rare_class():
    """Or else "balanced" would take every text for one of that class."""
    is_true = np.eye(2, dtype=bool)[[0] * 48 + [1] * 2]
    intercepts = np.float32(2 * is_true.mean(0) - 1)
    for count in (0, len(is_true)):
        held_out = HeldOut(np.tile(intercepts, (count, 1)), is_true[:count], np.ones(count))
        logits = twin.logits(np.zeros(2), *calibrate(held_out, intercepts, True, seed=1))
        assert twin.sigmoid(logits[1] - logits[0]) == pytest.approx(2 / 50, abs=0.005)


def test_easy_texts_do_not_tie(examples):
    texts, labels = (part[:250] for part in examples)
    probabilities = Classifier().fit(texts, labels).predict_proba(texts)[:, 0]
    assert len({f"{p:.6f}" for p in probabilities}) > 200


def test_unspaced_clauses_are_left_to_the_character_ngrams():
    texts = ["今天的足球比赛非常精彩", "股票市场今天大幅下跌了"]
    model = Classifier().fit(texts, ["sport", "money"])
    assert len(model.vocabulary) == 1 and model.predict("足球") == "sport"


def test_character_ngrams_are_chosen_for_the_texts():
    def lengths(texts):
        return Classifier().fit(texts, [0, 1] * 50)._state.features.spec[:2]

    long = topics([0, 1] * 50, 60, 1, 2)
    assert lengths(long) == (0, 0)
    assert lengths(topics([0, 1] * 50, 20, 1, 2)) == (4, 4)
    assert lengths([text.replace(" ", "") for text in long[:5]] + long[5:]) == (1, 4)


@each_solver
@pytest.mark.parametrize("class_weight", ["balanced", {np.int64(1): 30}], ids=["balanced", "dict"])
def test_class_weights_find_a_rare_class(given, class_weight, tmp_path):
    given = given | {"max_n": 0, "word_ngrams": 1, "epochs": 5, "workers": 1}
    data, (rare, _) = reviews(1500, 1, 0.03), reviews(200, 2, 1)
    Classifier(class_weight=class_weight, **given).fit(*data).save(tmp_path / "model")
    model = fastlm.load(tmp_path / "model")
    assert model.class_weight == class_weight
    assert model.predict(rare).mean() > 0.3 + Classifier(**given).fit(*data).predict(rare).mean()


@each_solver
def test_sample_weights_settle_a_conflict_and_skip_unlabelled_texts(given):
    with pytest.warns(fastlm.FastlmWarning, match="left out 1"):
        model = Classifier(**given).fit(["same"] * 5, [None, *"aaab"], [99, 1, 1, 1, 30])
    assert model.predict("same") == "b"


@each_solver
def test_an_update_learns_new_words_and_labels_and_keeps_the_old(examples, given):
    texts, labels = examples
    model = Classifier(workers=1, **given).fit(texts[:350], labels[:350])
    epochs = len(model.history)
    more = [*range(0, 350, 10)] * bool(given) + [*range(350, 400)]  # SGD needs some old texts
    model.update([texts[i] for i in more], [labels[i] for i in more])
    model = pickle.loads(pickle.dumps(model))
    assert model.score(texts[:350], labels[:350]) > 0.95 < model.score(texts[400:], labels[400:])
    assert model.label_counts.sum() == 350 + len(more) and len(model.history) > epochs


@pytest.mark.parametrize("name", ["classifier", "classifier_quantised", "classifier_sparse"])
def test_a_stored_model_is_updated(name):
    model = fastlm.load(FILES / f"{name}.fastlm")
    assert model.update(["trout", "carp"] * 20, ["fish"] * 40).predict("carp") == "fish"


def test_an_update_may_add_no_word(examples):
    model = Classifier(min_count=5).fit(*examples)
    assert "carp" not in model.update(["carp"], ["ox"]).vocabulary.words


def test_a_stored_svm_predicts_as_it_did():
    model = fastlm.load(FILES / "classifier_sparse.fastlm")
    assert model.predict_top("Elks!") == (["wild"], [pytest.approx(0.9421, abs=1e-4)])
    probabilities = fastlm.load(FILES / "classifier_rivals.fastlm").predict_proba("enkag")
    assert probabilities == pytest.approx([0.7097, 0.4640, 0.1308], abs=1e-4)


@pytest.mark.parametrize("objective", ["softmax", "ova", "hierarchical"])
def test_scores_and_explanations_follow_the_predictions(examples, classic, objective):
    texts = ["the1 Yoke1 the2 the3, yoke1", "the1 tusk2 " * 600]
    for model in (classic(objective=objective, fold=True), Classifier().fit(*examples)):
        scores = model.decision_function(texts)
        assert model.classes_[scores.argmax(1)].tolist() == ["ox", "wild boar"]
        assert [model.explain(text, topn=1)[0][0] for text in texts] == ["yoke1", "tusk2"]
    assert dict(model.explain(texts[0], "elk", -1))["yoke1"] < 0 and model.explain(" ") == []


def test_two_classes_have_one_score():
    model = Classifier().fit(FOUR, ["sport", "money"] * 2)
    scores = model.decision_function(FOUR)
    np.testing.assert_allclose(twin.sigmoid(scores), model.predict_proba(FOUR)[:, 1], atol=1e-6)
    assert (scores > 0).tolist() == [True, False] * 2 and model.decision_function(FOUR[0]) > 0


def test_ctrl_c_keeps_what_the_svms_have_learnt(examples, monkeypatch):
    def stop_the_last_epoch(job, random, span):
        if span[1] == 1:
            raise KeyboardInterrupt
        return chunks(job, random, span)

    chunks = SvmJob.chunks
    monkeypatch.setattr(SvmJob, "chunks", stop_the_last_epoch)
    with pytest.raises(KeyboardInterrupt):
        (model := Classifier()).fit(*examples)
    assert len(model.history) == 1 and model.score(*examples) > 0.98


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda model: model.fit(FOUR, [0, 1] * 2, [1, 1]), "each of 4 texts"),
        (lambda model: model.fit(FOUR, [0, 1] * 2, [1, 1, -1, 1]), "text 3"),
        (lambda model: model.fit(FOUR, [0, 1] * 2, [0] * 4), "nothing to learn"),
        (lambda model: model.fit(FOUR, [0, 1] * 2, "heavy"), "list of numbers"),
        (lambda model: Classifier(class_weight="even"), "balanced"),
        (lambda model: Classifier(class_weight={2: 1}).fit(FOUR, [0, 1] * 2), "names 2"),
        (lambda model: model.update(["carp"], ["fish"]), "new label 'fish'"),
        (lambda model: model.update(["carp"], [[0, 2]]), "`multilabel`"),
        (lambda model: model.update(["carp"], [2]).resume(["carp"], [2]), "cannot resume"),
        (lambda model: model.explain("goal", 7), "no `label` 7"),
        (lambda model: model.explain(FOUR), "one string"),
    ],
)
def test_mistakes_are_named(call, advice):
    with pytest.raises(fastlm.FastlmError, match=advice):
        call(Classifier(buckets=999).fit(FOUR, [0, 1] * 2))
