"""Classifiers, natively and through the fastText adapter, beside fastText on the same files.

With fasttext-turbo's folder on PYTHONPATH, the peer is that.
"""

from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import fasttext
import numpy as np

import fastlm
from call_cases import Case, Data
from fastlm.compat import fasttext as adapter

MANY_LABELS = 2000
FEW_LABELS = 20
TRAINING_TEXTS = 4000
TRAINING_TOKENS = 30  # of each
BUCKETS = 50_000
BATCH_TEXTS = 256
NGRAMS = {"word_ngrams": 2, "min_n": 1, "max_n": 4}  # those of a default classifier
# The number of labels and the settings of each model that is trained.
MODELS = {
    "words": (FEW_LABELS, {}),
    "bigrams": (FEW_LABELS, {"word_ngrams": 2}),
    "2,000 labels": (MANY_LABELS, {"vector_size": 256, "min_n": 2, "max_n": 5}),
}
# Our call for one text `x` or a list, and the peer's for one text and for a list.
NATIVE = {
    "predict": ("native.predict(x)", "predict_one(x)", "peer.predict(x)"),
    "predict_top": ("native.predict_top(x, 5)", "predict_one(x, 5)", "peer.predict(x, 5)"),
    "rank": ("native.rank(x)", "predict_one(x)", "peer.predict(x)"),
    "predict_proba": ("native.predict_proba(x)", "predict_one(x, -1)", "peer.predict(x, -1)"),
    "text_vectors": ("native.text_vectors(x)", "vector(x)", "list(map(vector, x))"),
}
ADAPTER = {
    "predict": ("ours.predict(x)", "predict_one(x)", "peer.predict(x)"),
    "predict, all labels": ("ours.predict(x, -1)", "predict_one(x, -1)", "peer.predict(x, -1)"),
    "get_sentence_vector": ("ours.get_sentence_vector(x)", "vector(x)", None),
    "f.predict": (
        "ours.f.predict(x + '\\n', 1, 0.0, 'strict')",
        "peer.f.predict(x + '\\n', 1, 0.0, 'strict')",
        None,
    ),
}


def peer_name() -> str:
    folder = str(Path(fasttext.__file__).parents[1])
    is_turbo = any(metadata.distributions(name="fasttext-turbo", path=[folder]))
    return "fasttext-turbo" if is_turbo else "fastText"


def peer_names(path: Path) -> dict[str, Any]:
    peer = fasttext.load_model(str(path))

    def predict_one(text: str, k: int = 1) -> tuple[Any, Any]:
        """Do what fastText's `predict` does for a string, which fails under NumPy 2."""
        probabilities, labels = zip(*peer.f.predict(text + "\n", k, 0.0, "strict"), strict=True)
        return labels, np.asarray(probabilities)

    return {"peer": peer, "predict_one": predict_one, "vector": peer.get_sentence_vector}


def train(model: fastlm.Classifier, data: Data, label_count: int) -> fastlm.Classifier:
    """Label consecutive paragraphs alike, since they are mostly from one article."""
    texts = [" ".join(text.split()[:TRAINING_TOKENS]) for text in data.texts[:TRAINING_TEXTS]]
    labels = [str(number * label_count // len(texts)) for number in range(len(texts))]
    return model.set_params(buckets=BUCKETS, epochs=2, workers=1).fit(texts, labels)


def model_files(data: Data) -> Iterator[tuple[str, Path]]:
    yield "lid.176.ftz", data.folder / "models" / "lid.176.ftz"
    for name, (label_count, settings) in MODELS.items():
        path = data.scratch / f"{name}.bin"
        train(fastlm.Classifier.classic(**settings), data, label_count).save_fasttext(path)
        yield name, path


def timed_calls(
    group: str, model: str, calls: dict[str, Any], names: dict[str, Any], data: Data
) -> Iterator[Case]:
    batch = data.short[:BATCH_TEXTS]
    for call, (ours, one, many) in calls.items():
        sizes = ("short", one, data.short), ("page", one, data.pages), ("batch", many, [batch])
        for size, peer, inputs in sizes:
            if peer:
                yield Case(group, f"{call}: {model}", size, peer_name(), ours, peer, names, inputs)


def cases(data: Data) -> Iterator[Case]:
    labelled = data.scratch / "labelled.txt"
    for model, path in model_files(data):
        names = peer_names(path)
        names["native"] = fastlm.Classifier.load(path).set_params(workers=1)
        names["ours"] = adapter.load_model(path)
        names["ours"].native.set_params(workers=1)
        yield from timed_calls("Classifier", model, NATIVE, names, data)
        yield from timed_calls("fastText adapter", model, ADAPTER, names, data)
        labels = names["peer"].predict(data.short)[0]
        lines = (f"{label} {text}\n" for [label], text in zip(labels, data.short, strict=True))
        labelled.write_text("".join(lines), "utf-8")
        for group, ours in ("Classifier", "native.evaluate"), ("fastText adapter", "ours.test"):
            name, sides = f"{ours.partition('.')[2]}: {model}", (f"{ours}(x)", "peer.test(x)")
            yield Case(group, name, "batch", peer_name(), *sides, names, [str(labelled)])

    # fastText has no TF-IDF, so the peer of a default classifier only has the same features.
    path = data.scratch / "ngrams.bin"
    train(fastlm.Classifier.classic(**NGRAMS), data, FEW_LABELS).save_fasttext(path)
    names = peer_names(path) | {"native": train(fastlm.Classifier(), data, FEW_LABELS)}
    yield from timed_calls("Classifier", "defaults", NATIVE, names, data)
