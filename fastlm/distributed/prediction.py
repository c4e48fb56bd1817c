"""A classifier on a cluster: each worker labels whole files, and the results come back in order."""

import threading
import warnings
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_type
from fastlm._base.errors import FastlmWarning, WrongTypeError
from fastlm._base.warning import warn
from fastlm._native.classifier.rankings import Ranking
from fastlm.distributed.cluster import Client, Future, connected
from fastlm.distributed.partitioning import list_everywhere, paths_of
from fastlm.io.decoding import check_encoding
from fastlm.models.classifier.model import Classifier
from fastlm.text.sources.fields import Field, check_field, read_texts

FILES_AHEAD = 4  # of each worker: the results that wait for an earlier one are in its memory
_BATCH_TEXTS = 1 << 16

Result = TypeVar("Result")

_one_file_at_a_time = threading.Lock()  # it has all the worker's threads, and its warnings


def predict(
    model: Classifier,
    source: Any,
    client: "Client | str",
    *,
    field: Field | None = None,
    encoding: str = "utf-8",
) -> NDArray[Any]:
    """Label each line or record of some files on a cluster.

    Args:
        model: a fitted classifier.
        source: a file, folder or pattern, or a list of `Path`s, which every worker can read.
        client: a Dask client, or the address of a scheduler.
        field: the column or key with the text, by default "text": a heading, a number from 1, or
            a list of those.
        encoding: that of the files.

    Returns:
        What `Classifier.predict` gives for each text, in order.

    Raises:
        WrongTypeError: if `model` is no classifier, or `source` names no files.
        InputError: if a file is malformed, or not in that encoding.
        OSError: if a worker cannot read a file.
        ClusterError: if the cluster cannot be reached, or cannot do the job.
    """
    batches = _rank(model, source, client, field, encoding, None, None)
    labels = [model._predictor().labels(Ranking.of_arrays(*arrays)) for arrays in batches]
    return np.concatenate([model.predict([]), *labels])


def predict_top(
    model: Classifier,
    source: Any,
    client: "Client | str",
    topn: int | None = None,
    threshold: float | None = None,
    *,
    field: Field | None = None,
    encoding: str = "utf-8",
) -> tuple[list[list[Any]], list[list[float]]]:
    """Find the most probable labels of each line or record of some files on a cluster.

    Args:
        model, source, client, field, encoding: as for `predict`.
        topn, threshold: as for `Classifier.predict_top`.

    Returns:
        A list of labels for each text, best first, and a list of their probabilities.

    Raises:
        SettingError: if `topn` or `threshold` is out of range. The others are as for `predict`.
    """
    labels: list[list[Any]] = []
    probabilities: list[list[float]] = []
    for arrays in _rank(model, source, client, field, encoding, topn, threshold):
        ranking = Ranking.of_arrays(*arrays)
        labels += ranking.labels(model._predictor().names)
        probabilities += ranking.probabilities()
    return labels, probabilities


def _rank(
    model: Classifier, source: Any, client: Any, field: Field | None, encoding: str, *limits: Any
) -> Iterator[Any]:
    """Yield `model.rank(texts, *limits)` for each batch of texts."""

    def rank_file(on_worker: Classifier, name: str, threads: int) -> list[Any]:
        texts = read_texts(name, field, encoding)
        rank = copy(on_worker).set_params(workers=threads).rank
        return [rank(batch, *limits) for batch in iter(lambda: [*islice(texts, _BATCH_TEXTS)], [])]

    check_type("model", model, Classifier)
    check_encoding(encoding)
    check_field(field)
    model.rank([""], *limits)  # a mistake is refused before any file is read
    return chain.from_iterable(map_files(rank_file, model, source, client, model.workers))


def map_files(
    work: Callable[[Any, str, int], Result],
    model: Any,
    source: Any,
    client: "Client | str",
    workers: int,
) -> Iterator[Result]:
    """Yield `work(model, name, threads)` for each file. Those of a dead worker are done again."""
    if not (paths := paths_of(source)):
        raise WrongTypeError(
            "a cluster labels files that its workers can read: name some, or predict on one machine"
        )
    with connected(client) as cluster:
        listing = cluster.retrying(lambda: list_everywhere(cluster, paths))
        loads = [0] * len(cluster.hosts)
        files = []  # each with its shard, which is the one that has the fewest bytes so far
        for name, size in listing:
            shard = loads.index(min(loads))
            loads[shard] += size
            files.append((name, shard))
        pending: dict[int, Future] = {}
        moves = cluster.moves

        def fetch(first: int) -> Any:
            nonlocal moves
            if moves != cluster.moves:
                moves = cluster.moves
                pending.clear()
            models = cluster.cached("model", lambda new: [cluster.send(s, model) for s in new])
            for number in range(first, min(first + FILES_AHEAD * len(loads), len(files))):
                if number not in pending:
                    name, shard = files[number]
                    arguments = models[shard], name, cluster.threads(shard, workers)
                    pending[number] = cluster.submit(shard, _with_warnings, work, *arguments)
            return cluster.gather([pending.pop(first)])[0]

        for number in range(len(files)):
            result, messages = cluster.retrying(partial(fetch, number))
            for message in messages:
                warn(message)
            yield result


def _with_warnings(work: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """Return the warnings too, which would only reach the worker's log."""
    with _one_file_at_a_time, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FastlmWarning)
        result = work(*arguments)
    return result, [str(one.message) for one in caught if issubclass(one.category, FastlmWarning)]
