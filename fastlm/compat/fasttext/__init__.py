"""The `fasttext` package's functions, on fastlm's models. See docs/fasttext.md."""

from abc import ABC
from typing import Any

import numpy as np

import fastlm
from fastlm._base.checks import check_choice, check_path
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.compat.fasttext import util as util
from fastlm.compat.fasttext.model import (
    BOW,
    EOS,
    EOW,
    SupervisedModel,
    UnsupervisedModel,
    model_of_file,
    tokenize,
)
from fastlm.compat.stand_ins import install_module
from fastlm.formats.fasttext import LOSSES, Header, open_fasttext
from fastlm.io.container import container_kind
from fastlm.io.files import PathLike, PlainLines, display_name
from fastlm.models.fasttext.header import header_to_settings
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.corpora.default_tokenizer import ASCII_SPACES
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels.fasttext_lines import PREFIX, drop_types_and_lines, types_starting_with
from fastlm.text.vocab.lexicon import choose_words
from fastlm.text.vocab.vocabulary import Vocabulary
from fastlm.training.loop import Hooks
from fastlm.vectors.word_vectors import WordVectors

__all__ = ["BOW", "EOS", "EOW", "load_model", "tokenize", "train_supervised", "train_unsupervised"]

# In the order in which they may be given by position.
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
_HEADER_ARGUMENTS = (
    "dim ws epoch minCount neg wordNgrams loss model bucket minn maxn lrUpdateRate t"
)


class MissingFileError(InputError, FileNotFoundError):
    """fastText raises a ValueError for a file that is not there."""


def train_supervised(*positional: Any, **named: Any) -> SupervisedModel:
    """Train a classifier on a file of labelled lines, with fastText's arguments and defaults.

    Args:
        *positional: `input`, the file to train on, and then the others in fastText's order.
        **named: `lr` (0.1), `dim` (100), `epoch` (5), `minCount` (1), `minn` and `maxn` (0), `neg`
            (5), `wordNgrams` (1), `loss` ("softmax", "hs", "ns" or "ova"), `bucket` (2,000,000),
            `thread` (all cores), `label` ("__label__"), `verbose` (2), `pretrainedVectors` and
            `seed` (0). `ws`, `t` and `lrUpdateRate` are ignored.

    Returns:
        A model with the methods of fastText's. Its `native` is a `fastlm.Classifier`.

    Raises:
        WrongTypeError: if an argument is unknown, or `input` is missing.
        SettingError: if a value is out of range, or for `autotuneValidationFile` or a
            `minCountLabel` above 1.
        InputError: if the file has fewer than two different labels.
    """
    arguments = _bind(_SUPERVISED, positional, named)
    if arguments["autotuneValidationFile"]:
        raise SettingError(
            "fastlm.compat does not search for settings: leave out `autotuneValidationFile`, or "
            "use fastlm.Classifier(), which needs no tuning, and its compress for a size"
        )
    if arguments["minCountLabel"] > 1:
        raise SettingError("fastlm.compat keeps every label: leave out `minCountLabel`")
    native = _unfitted(fastlm.Classifier, arguments | {"model": "supervised"})
    options = _fit_options(arguments)
    corpus = _read(arguments["input"], native.workers, options["progress"])
    native.fit(corpus, label_prefix=arguments["label"], exact_labels=True, **options)
    return SupervisedModel(native, **arguments)


def train_unsupervised(*positional: Any, **named: Any) -> UnsupervisedModel:
    """Train skip-gram or CBOW vectors with subwords, with fastText's arguments and defaults.

    Args:
        *positional: `input`, the file to train on, and then the others in fastText's order.
        **named: `model` ("skipgram" or "cbow"), `lr` (0.05), `dim` (100), `ws` (5), `epoch` (5),
            `minCount` (5), `minn` (3), `maxn` (6), `neg` (5), `loss` ("ns"), `bucket` (2,000,000),
            `thread` (all cores), `t` (0.0001), `label` ("__label__"), `verbose` (2),
            `pretrainedVectors` and `seed` (0). `minCountLabel`, `wordNgrams` and `lrUpdateRate`
            are ignored.

    Returns:
        A model with the methods of fastText's. Its `native` is a `fastlm.FastText`.

    Raises:
        WrongTypeError: if an argument is unknown, or `input` is missing.
        SettingError: if a value is out of range.
        InputError: if the file has too few words.
    """
    arguments = _bind(_UNSUPERVISED, positional, named)
    check_choice("model", arguments["model"], ("skipgram", "cbow"))
    native = _unfitted(fastlm.FastText, arguments)
    options = _fit_options(arguments)
    corpus = _read(arguments["input"], native.workers, options["progress"])
    labels = types_starting_with(corpus.vocabulary, arguments["label"])
    if len(labels):  # which are not words
        resources = Resources.of(native.workers, None, None)
        encoded = drop_types_and_lines(corpus._encoded, labels, labels[:0], resources)
        corpus = Corpus._of_encoded(encoded, corpus.tokenizer)
    if options["pretrained"] is None:
        native.fit(corpus, **options)
    else:
        _fit_with_all_words(native, corpus, **options)
    return UnsupervisedModel(native, **arguments)


def _read(path: PathLike, workers: int, progress: bool) -> Corpus:
    check_path(path)
    lines = PlainLines(path, errors="replace")
    try:
        return Corpus(lines, tokenizer=ASCII_SPACES, workers=workers, progress=progress)
    except FileNotFoundError as error:
        raise MissingFileError(f"{display_name(path)} cannot be opened for training") from error


def _fit_with_all_words(
    native: fastlm.FastText, corpus: Corpus, pretrained: WordVectors, progress: bool
) -> None:
    """Train as `fit` does, but each pretrained word joins the vocabulary and counts once more."""
    lexicon = choose_words(native._settings, corpus.vocabulary, corpus.tokenizer)
    given = pretrained.vocabulary
    counts = 1 + np.append(corpus.vocabulary.counts, 0)[given.ids_in(corpus.vocabulary)]
    counts[given.ids_in(lexicon.vocabulary) >= 0] = 1  # the others are counted there
    words = lexicon.vocabulary.plus(Vocabulary(given.text, given.offsets, counts))
    state = native._new_state(corpus, lexicon._replace(vocabulary=words._sorted_by_count()))
    state = state.with_pretrained(pretrained, None)
    native._train(state, native._job(state, corpus, progress), Hooks(corpus, [], None, progress))


def load_model(path: PathLike) -> UnsupervisedModel:
    """Open a model of fastText's. The rows of word vectors in a plain .bin are memory-mapped.

    Args:
        path: a .bin or .ftz file.

    Returns:
        A model with the methods of fastText's. Its `native` is a `fastlm.Classifier`, or else
        `fastlm.WordVectors`.

    Raises:
        InputError: if the file is missing, damaged or in another format.
    """
    if container_kind(path) is not None:
        raise InputError(f"{display_name(path)} is not in fastText's format: try fastlm.load")
    try:
        return model_of_file(open_fasttext(path), display_name(path))
    except FileNotFoundError as error:  # scripts catch a ValueError, and then download the model
        raise MissingFileError(f"{display_name(path)} cannot be opened: it is missing") from error


def _bind(defaults: dict[str, Any], positional: tuple[Any, ...], named: dict[str, Any]) -> Any:
    arguments = dict(zip(defaults, positional, strict=False))
    for keyword, value in named.items():
        name = _OLD_NAMES.get(keyword, keyword)
        if name in arguments or name not in defaults:
            raise WrongTypeError(f"the argument {keyword!r} is unknown, or given twice")
        arguments[name] = value
    if "input" not in arguments:
        raise WrongTypeError("the argument 'input' is missing: name the file to train on")
    return defaults | arguments


def _unfitted(kind: Any, arguments: dict[str, Any]) -> Any:
    check_choice("loss", arguments["loss"], LOSSES)
    header = Header._make(arguments[name] for name in _HEADER_ARGUMENTS.split())
    settings = header_to_settings(header, kind)
    workers = arguments["thread"] or 1  # scripts pass cpu_count() - 1, which may be 0
    settings.update(learning_rate=arguments["lr"], seed=arguments["seed"], workers=workers)
    return kind.classic(**settings)


def _fit_options(arguments: dict[str, Any]) -> dict[str, Any]:
    path = arguments["pretrainedVectors"]
    pretrained = WordVectors.load(path) if path else None
    return {"pretrained": pretrained, "progress": arguments["verbose"] > 1}


class _FastText(ABC):  # noqa: B024
    """fastText's class of models: calling it opens a file, and every model is an instance."""

    def __new__(cls, model_path: PathLike) -> Any:
        return load_model(model_path)


_FastText.register(UnsupervisedModel)
# Scripts reach into this submodule for the model's class, and to silence it by setting `eprint`.
FastText = install_module(
    f"{__name__}.FastText", {name: globals()[name] for name in ["_FastText", *__all__]}
)
