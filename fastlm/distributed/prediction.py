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

from fastlm._base.errors import FastlmWarning, WrongTypeError
from fastlm._base.warning import warn
from fastlm.distributed import partitioning
from fastlm.distributed.cluster import Client, Future, connected
from fastlm.io.decoding import check_encoding, read_lines
from fastlm.models.classifier.model import Classifier
from fastlm.text.sources.fields import holds_records, read_field

FILES_AHEAD = 4  # of each worker: the results that wait for an earlier one are in its memory
_TEXTS_AT_ONCE = 1 << 16

Result = TypeVar("Result")

_one_file = threading.Lock()  # it has all the worker's threads, and the process's warnings


def predict(
    model: Classifier,
    source: Any,
    client: "Client | str",
    *,
    field: str | None = None,
    encoding: str = "utf-8",
) -> NDArray[Any]:
    """Return the likeliest label of each line or record of some files, in order.

    Args:
        source: a file, folder or pattern, or a list of `Path`s, which every worker can read.
        client: a Dask client, or the address of a scheduler.
        field: the key of JSON Lines, or the column of a table, that has the text.
    """
    places = [places[:, 0] for places, _ in _rank(model, source, client, field, encoding, 1, 0.0)]
    return model.classes_[np.concatenate([np.zeros(0, np.int32), *places])]


def predict_top(
    model: Classifier,
    source: Any,
    client: "Client | str",
    topn: int = 1,
    threshold: float = 0.0,
    *,
    field: str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[list[Any]], list[list[float]]]:
    """Return the labels and their chances, as `Classifier.predict_top` does. See `predict`."""
    labels: list[list[Any]] = []
    values: list[list[float]] = []
    for places, chances in _rank(model, source, client, field, encoding, topn, threshold):
        cuts = list(map(slice, (places >= 0).sum(1).tolist()))
        labels += map(list.__getitem__, model.classes_[places].tolist(), cuts)
        values += map(list.__getitem__, chances.tolist(), cuts)
    return labels, values


def _rank(
    model: Classifier, source: Any, client: Any, field: str | None, encoding: str, *choice: Any
) -> Iterator[Any]:
    if not isinstance(model, Classifier):
        raise WrongTypeError(f"a cluster predicts with a Classifier, not {type(model).__name__}")
    check_encoding(encoding)
    model.rank([""], *choice)  # a mistake is refused before any file is read
    work = partial(_rank_file, field=field, encoding=encoding, choice=choice)
    return chain.from_iterable(map_files(work, model, source, client, model.workers))


def _rank_file(
    model: Classifier, name: str, threads: int, field: str | None, encoding: str, choice: Any
) -> list[Any]:
    has_records = field is not None or holds_records(name)
    texts = (
        read_field(name, field or "text", encoding) if has_records else read_lines(name, encoding)
    )
    model = copy(model).set_params(workers=threads)
    batches = iter(lambda: list(islice(texts, _TEXTS_AT_ONCE)), [])
    return [model.rank(batch, *choice) for batch in batches]


def map_files(
    work: Callable[[Any, str, int], Result],
    model: Any,
    source: Any,
    client: "Client | str",
    workers: int,
) -> Iterator[Result]:
    """Yield `work(model, name, threads)` for each file. Those of a dead worker are done again."""
    if not (paths := partitioning.paths_of(source)):
        raise WrongTypeError(
            "a cluster labels files that its workers can read: name some, or predict on one machine"
        )
    with connected(client) as cluster:
        listing = cluster.retrying(lambda: partitioning.list_everywhere(cluster, paths))
        loads, parts = [0] * len(cluster.parts), []
        for _, size in listing:
            parts.append(loads.index(min(loads)))
            loads[parts[-1]] += size
        pending: dict[int, Future] = {}
        moves = cluster.moves

        def fetch(first: int) -> Any:
            nonlocal moves
            if moves != cluster.moves:
                moves = cluster.moves
                pending.clear()
            models = cluster.keep("model", lambda new: [cluster.send(p, model) for p in new])
            for number in range(first, min(first + FILES_AHEAD * len(loads), len(listing))):
                if number not in pending:
                    part, name = parts[number], listing[number][0]
                    threads = cluster.threads(part, workers)
                    pending[number] = cluster.submit(part, _do, work, models[part], name, threads)
            return cluster.gather([pending.pop(first)])[0]

        for number in range(len(listing)):
            result, messages = cluster.retrying(partial(fetch, number))
            for message in messages:
                warn(message)
            yield result


def _do(work: Callable[..., Result], *arguments: Any) -> tuple[Result, list[str]]:
    """Return the warnings too, which would only reach the worker's log."""
    with _one_file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FastlmWarning)
        result = work(*arguments)
    return result, [str(one.message) for one in caught if one.category is FastlmWarning]
