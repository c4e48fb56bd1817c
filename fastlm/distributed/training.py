"""`fit`, `update` and `resume`, as the models have them, on a cluster."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.warning import warn
from fastlm.distributed import phrases
from fastlm.distributed.block_rotation import BlockRotationJob
from fastlm.distributed.cluster import Client, connected
from fastlm.distributed.replicas import ReplicasJob
from fastlm.distributed.shards import Shards
from fastlm.io.files import PathLike
from fastlm.models.glove.model import GloVe
from fastlm.models.node2vec.model import Node2Vec
from fastlm.models.word2vec.model import Word2Vec
from fastlm.text.phrases.learning import PhraseSettings
from fastlm.text.phrases.model import Phrases
from fastlm.text.vocab.vocabulary import Word
from fastlm.training.embedding import Embedding, Model
from fastlm.training.loop import Callback, Hooks
from fastlm.vectors.word_vectors import WordVectors

PROVEN_REPLICAS = 4  # see docs/distributed.md
_READING_OPTIONS = ("phrases", "field", "whole_files", "encoding", "memory", "temp_dir")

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
    """Fit a model on a cluster, as its own `fit` does on one machine.

    Args:
        model: a `Word2Vec`, `FastText`, `GloVe` or `Phrases`.
        source: paths, which every worker must be able to read, or a Dask bag of texts or token
            lists. Any other source is encoded by this process and sent.
        client: a Dask client, or the address of a scheduler.
        reading: options of `Corpus`, such as `{"field": "text"}`: `phrases`, `field`,
            `whole_files`, `encoding`, `memory` and `temp_dir`.
        pretrained: vectors that the input rows of their words start from.
        freeze: words whose vectors do not change.
        callbacks: functions that are called with the model and its `Epoch` after each one.
        checkpoint: a file to save the model to after each epoch, for `resume`.
        progress: show bars on stderr. Of these five, `Phrases` take only this.

    Returns:
        The model itself.

    Raises:
        WrongTypeError: if a cluster cannot train this model.
        SettingError: if an option does not apply, or `checkpoint` holds another run.
        InputError: if the text is empty or malformed.
        OSError: if a worker cannot read a file.
        ClusterError: if the cluster cannot be reached, or cannot do the job.
    """
    if isinstance(model, Phrases):
        if pretrained is not None or freeze is not None or callbacks or checkpoint is not None:
            raise SettingError(
                "Phrases take no `pretrained`, `freeze`, `callbacks` or `checkpoint`"
            )
        settings = PhraseSettings._of(model)
        with _sharded(model, model._wanted_tokenizer, source, client, reading, progress) as shards:
            model._set_phrases(phrases.learn(settings, shards, progress))
        return model
    job_type = _job_type(model)
    hooks = Hooks(source, callbacks, checkpoint, progress, ())
    model._check()
    with _sharded(model, model._wanted_tokenizer, source, client, reading, progress) as shards:
        state = model._new_state(shards).with_pretrained(pretrained, freeze)
        model._train(state, job_type(state, shards, progress), hooks)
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
    """Train a fitted model `epochs` more on new text, on a cluster, as its own `update` does.

    Args:
        model: a fitted `Word2Vec`, `FastText` or `GloVe`.
        freeze: words whose vectors do not change. By default, those that were frozen before.
        source, client, reading, callbacks, checkpoint, progress: as for `fit`.

    Returns:
        The model itself.

    Raises:
        NotFittedError: if the model is not fitted. The others are as for `fit`.
    """
    job_type = _job_type(model)
    hooks = Hooks(source, callbacks, checkpoint, progress, model.history)
    saved = model._state
    settings = model._continued()._settings
    with _sharded(model, saved.lexicon.tokenizer, source, client, reading, progress) as shards:
        if shards.tokenizer.phrases != saved.lexicon.tokenizer.phrases:
            raise SettingError("the model was fitted without these `phrases`: leave them out")
        saved.lexicon.tokenizer._warn_if_other_edition(shards.tokenizer)
        state = saved.grown(settings, shards.vocabulary, freeze).begin_run(shards)
        return model._train(state, job_type(state, shards, progress), hooks)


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
    """Train the epochs that a checkpoint has left, on any number of workers.

    Args:
        model: the checkpoint, as `fastlm.load` returns it.
        source: the text that it was being trained on.
        client, reading, callbacks, checkpoint, progress: as for `fit`.

    Returns:
        The model itself.

    Raises:
        InputError: if `source` is another text. The others are as for `fit`.
    """
    job_type = _job_type(model)
    hooks = Hooks(source, callbacks, checkpoint, progress, model.history)
    saved = model._state
    settings = model._continued()._settings
    with _sharded(model, saved.lexicon.tokenizer, source, client, reading, progress) as shards:
        state = saved.resumed(settings, shards.fingerprint)
        return model._train(state, job_type(state, shards, progress), hooks)


def _job_type(model: Embedding) -> type[ReplicasJob | BlockRotationJob]:
    if not isinstance(model, Word2Vec | GloVe) or isinstance(model, Node2Vec):
        adapted = "the adapter's " if type(model).__module__.startswith("fastlm.compat") else ""
        raise WrongTypeError(
            f"a cluster trains Word2Vec, FastText or GloVe, not {adapted}{type(model).__name__}: "
            "use the model's own method"
        )
    if isinstance(model, Word2Vec) and model.objective == "both":
        raise SettingError("a cluster trains one `objective`: choose another than both")
    return ReplicasJob if isinstance(model, Word2Vec) else BlockRotationJob


@contextmanager
def _sharded(
    model: Fitted, tokenizer: Any, source: Any, client: "Client | str", reading: Any, progress: bool
) -> Iterator[Shards]:
    """Connect, have the workers read the text, and learn its phrases if `reading` asks for them."""
    reading = reading or {}
    if not isinstance(reading, Mapping):
        raise WrongTypeError(f"`reading` must be a dictionary of options, not {reading!r:.40}")
    if unknown := reading.keys() - _READING_OPTIONS:
        raise SettingError(f"`reading` takes {', '.join(_READING_OPTIONS)}; not {min(unknown)!r}")
    reading = {**model._resources, **reading, "tokenizer": tokenizer}
    with connected(client) as cluster:
        shards = Shards(source, cluster, reading)
        if (wanted := reading.get("phrases")) and not shards.tokenizer.phrases:
            settings = PhraseSettings() if wanted is True else PhraseSettings._of(wanted)
            if shards.vocabulary.counts[0] >= settings.min_count:
                settings = replace(settings, memory=reading["memory"], temp_dir=reading["temp_dir"])
                shards.join_phrases(phrases.learn(settings, shards, progress).tokenizer)
        if isinstance(model, Word2Vec) and len(shards.sizes) > PROVEN_REPLICAS:
            warn(
                f"Word2Vec's quality is only known to hold up to {PROVEN_REPLICAS} workers, and "
                f"this run has {len(shards.sizes)}: use fewer workers with more threads each"
            )
        yield shards
