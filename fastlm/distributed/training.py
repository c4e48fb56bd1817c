"""`fit`, `update` and `resume`, as the models have them, on a cluster."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.distributed import phrases
from fastlm.distributed.block_rotation import BlockRotationJob
from fastlm.distributed.cluster import Client, Cluster, connected
from fastlm.distributed.replicas import ReplicasJob
from fastlm.distributed.shards import Shards
from fastlm.io.files import PathLike
from fastlm.models.glove.model import GloVe
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.phrases.finder import PhraseFinder
from fastlm.text.phrases.model import Phrases
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.embedding import Embedding, Model
from fastlm.training.hooks import Callback, Hooks
from fastlm.vectors.word_vectors import WordVectors

PROVEN_REPLICAS = 4  # see docs/distributed.md
_READING = ("phrases", "field", "whole_files", "encoding", "memory", "temp_dir")

Fitted = TypeVar("Fitted", bound=Embedding | Phrases)


def fit(
    model: Fitted,
    source: Any,
    client: "Client | str",
    *,
    reading: Mapping[str, Any] | None = None,
    pretrained: WordVectors | None = None,
    freeze: Iterable[Word] | None = None,
    callbacks: Collection[Callback] = (),
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> Fitted:
    """Fit a `Word2Vec`, `FastText`, `GloVe` or `Phrases` on a cluster. See its own `fit`.

    Args:
        source: paths, which every worker must be able to read, or a Dask bag of texts or token
            lists. Any other source is encoded by this process and sent.
        client: a Dask client, or the address of a scheduler.
        reading: options of `Corpus`, such as `{"field": "text"}`.
    """
    if isinstance(model, Phrases):
        if pretrained is not None or freeze is not None or callbacks or checkpoint is not None:
            raise SettingError(
                "Phrases take no `pretrained`, `freeze`, `callbacks` or `checkpoint`"
            )
        finder = PhraseFinder._of(model)
        with connected(client) as cluster:
            shards = _read(model, model.tokenizer, source, cluster, reading or {}, progress)
            model._set_phrases(phrases.learn(finder, shards, progress))
        return model
    make_job, hooks = _job_of(model), Hooks(source, callbacks, checkpoint, progress)
    model._check()
    with connected(client) as cluster:
        shards = _read(model, model.tokenizer, source, cluster, reading or {}, progress)
        state = model._new_state(shards).seed(pretrained, freeze)
        model._train(state, make_job(state, shards, progress), hooks)
    return model


def update(
    model: Model,
    source: Any,
    client: "Client | str",
    *,
    reading: Mapping[str, Any] | None = None,
    freeze: Iterable[Word] | None = None,
    callbacks: Collection[Callback] = (),
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> Model:
    """Train a fitted model `epochs` more on new text. See its own `update`."""
    make_job, hooks = _job_of(model), Hooks(source, callbacks, checkpoint, progress)
    saved, settings = model._state, model._continued()._settings
    with connected(client) as cluster:
        shards = _read(model, saved.lexicon.tokenizer, source, cluster, reading or {}, progress)
        if shards.tokenizer.phrases != saved.lexicon.tokenizer.phrases:
            raise SettingError("the model was fitted without these `phrases`: leave them out")
        saved.lexicon.warn_of_other_edition(shards.vocabulary, shards.tokenizer)
        state = saved.grown(settings, shards.vocabulary, freeze).begin_run(shards)
        return model._train(state, make_job(state, shards, progress), hooks)


def resume(
    model: Model,
    source: Any,
    client: "Client | str",
    *,
    reading: Mapping[str, Any] | None = None,
    callbacks: Collection[Callback] = (),
    checkpoint: PathLike | None = None,
    progress: bool = False,
) -> Model:
    """Train the epochs that a loaded checkpoint has left, on any number of workers."""
    make_job, hooks = _job_of(model), Hooks(source, callbacks, checkpoint, progress)
    saved, settings = model._state, model._continued()._settings
    with connected(client) as cluster:
        shards = _read(model, saved.lexicon.tokenizer, source, cluster, reading or {}, progress)
        state = saved.resumed(settings, shards.fingerprint)
        return model._train(state, make_job(state, shards, progress), hooks)


def _job_of(model: Embedding) -> Callable[..., Any]:
    if not isinstance(model, Word2Vec | GloVe):
        adapted = "the adapter's " if type(model).__module__.startswith("fastlm.compat") else ""
        raise WrongTypeError(
            f"a cluster trains Word2Vec, FastText or GloVe, not {adapted}{type(model).__name__}: "
            "use the model's own method"
        )
    if isinstance(model, Word2Vec) and model.objective == "both":
        raise SettingError("a cluster trains one `objective`: choose another than both")
    return ReplicasJob if isinstance(model, Word2Vec) else BlockRotationJob


def _read(
    model: Any,
    tokenizer: Any,
    source: Any,
    cluster: Cluster,
    reading: Mapping[str, Any],
    progress: bool,
) -> Shards:
    if not isinstance(reading, Mapping):
        raise WrongTypeError(f"`reading` must be a dictionary of options, not {reading!r:.40}")
    if unknown := reading.keys() - _READING:
        raise SettingError(f"`reading` takes {', '.join(_READING)}; not {min(unknown)!r}")
    own = {name: getattr(model, name, None) for name in ("memory", "temp_dir", "workers")}
    reading = {**own, **reading, "tokenizer": tokenizer}
    shards = Shards(source, cluster, reading)
    if (asked := reading.get("phrases")) and not shards.tokenizer.phrases:
        finder = PhraseFinder() if asked is True else PhraseFinder._of(asked)
        if shards.vocabulary.counts[0] >= finder.min_count:
            finder = replace(finder, memory=reading["memory"], temp_dir=reading["temp_dir"])
            shards.join(phrases.learn(finder, shards, progress).tokenizer)
    if isinstance(model, Word2Vec) and len(shards.sizes) > PROVEN_REPLICAS:
        warn(
            f"Word2Vec's quality is only known to hold up to {PROVEN_REPLICAS} workers, and this "
            f"run has {len(shards.sizes)}: use fewer workers with more threads each"
        )
    return shards
