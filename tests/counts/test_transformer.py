import numpy as np
import pytest

import fastlm

pandas = pytest.importorskip("pandas")
base, compose = pytest.importorskip("sklearn.base"), pytest.importorskip("sklearn.compose")

TEXTS = ["red fox runs", "blue owl flies", "red owl sits", "blue fox naps"]
SETTINGS = {
    "Doc2Vec": {"vector_size": 4, "sample": 0, "workers": 1},
    "LSA": {"vector_size": 2},
    "LDA": {"topic_count": 2, "sweeps": 10, "workers": 1},
}


@pytest.mark.parametrize(
    "kind", ["BagOfWords", "TfIdf", "LSA", "LDA", "Doc2Vec", "SentenceVectorizer"]
)
def test_a_transformer_takes_and_gives_frames(kind):
    if kind == "SentenceVectorizer":
        model = fastlm.compat.SentenceVectorizer(fastlm.WordVectors(["red", "owl"], np.eye(2)))
    else:
        model = getattr(fastlm, kind)(**SETTINGS.get(kind, {}))
    rows = model.fit_transform(TEXTS)
    rows = rows.toarray() if hasattr(rows, "toarray") else rows
    table = pandas.DataFrame({"text": TEXTS, "stars": 1}, index=[7, 5, 3, 1])
    columns = compose.ColumnTransformer([("t", model, ["text"])]).set_output(transform="pandas")
    for frame in ((columns := base.clone(columns)).fit_transform(table), columns.transform(table)):
        assert list(frame.index) == [7, 5, 3, 1]
        assert list(frame.columns) == [f"t__{name}" for name in model.get_feature_names_out()]
        np.testing.assert_allclose(frame.to_numpy(), rows, atol=1e-6)


def test_searching_does_not_depend_on_the_output():
    model = fastlm.LSA(vector_size=2).fit(TEXTS)
    hits = model.search_batch(TEXTS)
    assert model.set_output(transform="pandas").search_batch(TEXTS) == hits
    with pytest.raises(fastlm.SettingError, match="pandas"):
        model.set_output(transform="frame")


def test_dense_rows_follow_the_global_configuration():
    with pytest.importorskip("sklearn").config_context(transform_output="pandas"):
        model = fastlm.LSA(vector_size=2)
        assert isinstance(model.fit_transform(TEXTS), pandas.DataFrame)
        assert isinstance(model.set_output(transform="default").transform(TEXTS), np.ndarray)
        assert fastlm.TfIdf().fit_transform(TEXTS).format == "csr"
