"""Frames and columns of each library give what lists do."""

import numpy as np
import pytest

import fastlm

TEXTS = ["a late goal", "rates rose", "the match was a draw", "shares fell"]
COLUMNS = {
    "text": TEXTS,
    "label": ["sport", "money"] * 2,
    "tokens": list(map(str.split, TEXTS)),
    "tags": [["sport", "goal"], ["money"], ["sport"], ["money", "fell"]],
    "number": [4, 3, 2, 1],
}
SMALL = {"vector_size": 4, "epochs": 1, "min_count": 1, "workers": 1}
MAKERS = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


def classify(*data, texts, **keywords):
    return fastlm.Classifier(buckets=999).fit(*data, **keywords).predict_top(texts)


CALLS = {
    "table": lambda f: classify(f, label_field="tags", texts=f["text"]),
    "columns": lambda f: classify(f["tokens"], f["label"], f["number"], texts=f["tokens"]),
    "stop words": lambda f: fastlm.TfIdf(stop_words=f["label"]).fit(f["tags"]).vocabulary.words,
    "tags": lambda f: fastlm.Doc2Vec(**SMALL).fit(f["text"], tags=f["tags"]).document_vectors.words,
    "ids": lambda f: fastlm.InvertedIndex().fit(f["text"], ids=f["number"]).search("goal"),
    "words": lambda f: fastlm.WordVectors(f["number"], np.eye(4))[f["number"]].tolist(),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return getattr(pytest.importorskip(request.param), MAKERS[request.param])


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_frame_is_read_as_its_lists_are(make, call):
    assert call(make(COLUMNS)) == call(COLUMNS)


def test_a_frame_of_one_column_is_that_column(make):
    texts, labels = make({"body": TEXTS}), make({"topic": COLUMNS["label"]})
    assert classify(texts, labels, texts=texts) == classify(TEXTS, COLUMNS["label"], texts=TEXTS)


def test_a_lazy_frame_is_collected():
    frame = pytest.importorskip("polars").LazyFrame(COLUMNS)
    assert classify(frame, texts=TEXTS) == classify(COLUMNS, texts=TEXTS)
