"""The `fasttext` package's functions, on fastlm's models. See docs/fasttext.md."""

import os
from types import SimpleNamespace
from typing import Any

import fastlm
from fastlm._base.checks import check_choice
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.compat.fasttext.model import BOW, EOS, EOW, LoadedModel, Supervised, tokenize
from fastlm.formats.fasttext import OBJECTIVES, read_fasttext, starts_as_fasttext
from fastlm.io.files import PathLike, open_bytes
from fastlm.models.fasttext import conversion as exchange
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.encoder import Resources
from fastlm.text.labels.fasttext_lines import PREFIX, leave_out, types_starting_with
from fastlm.text.tokenization.tokenizer import Tokenizer
from fastlm.vectors.fasttext_table import table_of
from fastlm.vectors.word_vectors import WordVectors

__all__ = ["BOW", "EOS", "EOW", "load_model", "tokenize", "train_supervised", "train_unsupervised"]

# In the order in which they may be given without their names.
_DEFAULTS = {
    **{"lr": 0.05, "dim": 100, "ws": 5, "epoch": 5, "minCount": 5, "minCountLabel": 0},
    **{"minn": 3, "maxn": 6, "neg": 5, "wordNgrams": 1, "loss": "ns", "bucket": 2_000_000},
    **{"thread": -1, "lrUpdateRate": 100, "t": 1e-4, "label": PREFIX, "verbose": 2},
    **{"pretrainedVectors": "", "seed": 0},
}
_UNSUPERVISED = {"input": None, "model": "skipgram", **_DEFAULTS}
_SUPERVISED = {
    **{"input": None, **_DEFAULTS, "lr": 0.1, "minCount": 1, "minn": 0, "maxn": 0},
    **{"loss": "softmax", "autotuneValidationFile": "", "autotuneMetric": "f1"},
    **{"autotunePredictions": 1, "autotuneDuration": 300, "autotuneModelSize": ""},
}
_OLD_NAMES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def train_supervised(*positional: Any, **named: Any) -> Supervised:
    """Train a classifier on a file of labelled lines, with fastText's arguments and defaults."""
    given = _bind(_SUPERVISED, positional, named)
    if given["autotuneValidationFile"]:
        raise SettingError(
            "fastlm.compat does not search for settings: leave out `autotuneValidationFile`, or "
            "use fastlm.Classifier(), which needs no tuning, and its compress for a size"
        )
    if given["minCountLabel"] > 1:
        raise SettingError("fastlm.compat keeps every label: leave out `minCountLabel`")
    native = fastlm.Classifier.classic(**_settings(given), word_ngrams=max(1, given["wordNgrams"]))
    native.fit(given["input"], label_prefix=given["label"], **_fitting(given))
    return Supervised(native, given["label"], given=given)


def train_unsupervised(*positional: Any, **named: Any) -> LoadedModel:
    """Train skip-gram or CBOW vectors with subwords, with fastText's arguments and defaults."""
    given = _bind(_UNSUPERVISED, positional, named)
    check_choice("model", given["model"], ("skipgram", "cbow"))
    own = {"architecture": given["model"], "window": given["ws"], "sample": given["t"]}
    native = fastlm.FastText.classic(**_settings(given), **own)
    fitting = _fitting(given)
    corpus = Corpus(given["input"], workers=native.workers, progress=fitting["progress"])
    native.fit(_without_labels(corpus, given["label"], native.workers), **fitting)
    state: Any = native._state
    return LoadedModel(native, exchange.file_of(state, native.vectors.table), given)


def load_model(path: PathLike) -> LoadedModel:
    """Open a .bin or .ftz file. The rows of a plain .bin are mapped, not read."""
    try:
        with open_bytes(path) as source:
            file = read_fasttext(source, path) if starts_as_fasttext(source.peek()) else None
    except FileNotFoundError as error:  # scripts catch a ValueError, and then download the model
        raise InputError(f"{os.fspath(path)} cannot be opened: {error.strerror}") from error
    if file is None:
        raise InputError(f"{source.name} is not in fastText's format: try fastlm.load")
    if file.header.model != "supervised":
        table = table_of(file, source.name, mapped=True)
        return LoadedModel(WordVectors._of_table(table, Tokenizer.of(None)), file)
    # The file does not say what the prefix was.
    shared = os.path.commonprefix([label[:-1] for label in file.labels.words])  # noqa: RUF071
    prefix = PREFIX if shared.startswith(PREFIX) else shared
    return Supervised(fastlm.Classifier._of_fasttext(file, source.name, None, prefix), prefix, file)


def _without_labels(corpus: Corpus, prefix: str, workers: int) -> Corpus:
    labels = types_starting_with(corpus.vocabulary, prefix)
    if not len(labels):
        return corpus
    encoded = leave_out(corpus._encoded, labels, labels[:0], Resources.of(workers, None, None))
    return Corpus._of_encoded(encoded, corpus.tokenizer)


def _bind(defaults: dict[str, Any], positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    given = dict(zip(defaults, positional, strict=False))
    for spelling, value in named.items():
        name = _OLD_NAMES.get(spelling, spelling)
        if name in given or name not in defaults:
            raise WrongTypeError(f"the argument {spelling!r} is unknown, or given twice")
        given[name] = value
    if "input" not in given:
        raise WrongTypeError("the argument 'input' is missing: name the file to train on")
    return defaults | given


def _settings(given: dict[str, Any]) -> dict[str, Any]:
    check_choice("loss", given["loss"], OBJECTIVES)
    has_ngrams = given["bucket"] and given["maxn"] >= max(1, given["minn"])
    return {
        "objective": OBJECTIVES[given["loss"]],
        "vector_size": given["dim"],
        "epochs": given["epoch"],
        "learning_rate": given["lr"],
        "min_count": given["minCount"],
        "negative": max(1, given["neg"]),
        "min_n": given["minn"] if has_ngrams else 0,
        "max_n": given["maxn"] if has_ngrams else 0,
        "buckets": given["bucket"],
        "workers": given["thread"] or 1,  # what cpu_count() - 1 comes to on one core
        "seed": given["seed"],
    }


def _fitting(given: dict[str, Any]) -> dict[str, Any]:
    start = given["pretrainedVectors"]
    return {
        "pretrained": WordVectors.load(start) if start else None,
        "progress": given["verbose"] > 1,
    }


# Scripts reach into this submodule for the model's class, and to silence it by setting `eprint`.
FastText = SimpleNamespace(_FastText=LoadedModel, **{name: globals()[name] for name in __all__})
