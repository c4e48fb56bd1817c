"""scikit-learn's rules for estimators that do not inherit from its classes."""

import pickle

import numpy as np
import pytest

import fastlm

sklearn = pytest.importorskip("sklearn", "1.6")
from sklearn import exceptions, model_selection, pipeline, utils  # noqa: E402

LABELS = list("ab" * 6)
TEXTS = [f"{label}{n % 3} {label}x the" for n, label in enumerate(LABELS)]


def test_metadata_are_routed_on_request():
    weights = np.arange(12) == 0
    wrong = ["a"] * 12
    with sklearn.config_context(enable_metadata_routing=True):
        model = pipeline.make_pipeline(fastlm.Classifier(workers=1)).fit(TEXTS, LABELS)
        assert model.score(TEXTS, wrong) == 0.5
        with pytest.raises(exceptions.UnsetMetadataPassedError):
            model.score(TEXTS, wrong, sample_weight=weights)
        model[0].set_score_request(sample_weight=True)
        for again in (sklearn.clone(model).fit(TEXTS, LABELS), pickle.loads(pickle.dumps(model))):
            assert again.score(TEXTS, wrong, sample_weight=weights) == 1
        assert pipeline.make_pipeline(fastlm.TfIdf()).fit_transform(TEXTS).shape[0] == 12
        with pytest.raises(TypeError, match="no argument `weight`"):
            model[0].set_fit_request(weight=True)


@pytest.mark.filterwarnings("ignore")
def test_an_impossible_point_does_not_end_a_grid_search():
    grid = [{"min_n": [1, 5]}, {"epochs": [0]}]
    search = model_selection.GridSearchCV(fastlm.Classifier(workers=1), grid, cv=2)
    assert search.fit(TEXTS, LABELS).best_params_ == {"min_n": 1}


def test_a_changed_model_is_displayed():
    model = fastlm.Classifier(workers=1).fit(TEXTS, LABELS).set_params(word_ngrams=1)
    assert "Classifier" in utils.estimator_html_repr(pipeline.make_pipeline(model))


def test_an_unfitted_model_raises_both_errors():
    with pytest.raises(exceptions.NotFittedError) as caught:
        fastlm.TfIdf().transform(TEXTS)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), fastlm.NotFittedError)


@pytest.mark.parametrize(
    "model",
    [
        fastlm.Doc2Vec(vector_size=4, epochs=1, sample=0),
        fastlm.LSA(vector_size=2),
        fastlm.compat.SentenceVectorizer(fastlm.Word2Vec(min_count=1, sample=0), weighting="idf"),
    ],
    ids=["Doc2Vec", "LSA", "SentenceVectorizer"],
)
def test_read_only_weights_work(tmp_path, model):
    """joblib's workers get large arrays as read-only maps."""
    joblib = pytest.importorskip("joblib")
    joblib.dump(model.fit(TEXTS), tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert np.array_equal(mapped.transform(TEXTS), model.transform(TEXTS))
    assert utils.get_tags(model).input_tags.string
