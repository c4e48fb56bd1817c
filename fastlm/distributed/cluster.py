"""The workers of a run: which part of the text sits where, and what happens when one dies.

Dask repeats lost tasks from their inputs, which for training would mean from the first epoch. So
tasks are pinned to their part's worker, the client keeps the weights of the last finished leg,
and a leg that loses a worker starts again from those, on new state.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar
from weakref import WeakSet

import fastlm
from fastlm._base.errors import ClusterError, WrongTypeError
from fastlm._base.extras import import_extra

if TYPE_CHECKING:
    from distributed import Client, Future
else:  # Dask is an extra, so `connected` imports it
    Client = Future = Any

CONNECT_SECONDS = 10
WORKER_SECONDS = 30  # to wait for a first worker
PAUSE_SECONDS = 30  # for a worker that is short of memory to free some
ATTEMPTS = 4  # of one step; a shard that kills its worker must not go round for ever
TIMER_MILLISECONDS = 500  # Dask complains of a tick that takes 3 seconds

_TIMERS = ("tick", "profile")  # which fire 50 and 100 times a second, and only feed statistics
_STAYING = ("init", "running", "paused")

Result = TypeVar("Result")
Reports = dict[str, dict[str, Any]]  # what the scheduler knows of each worker, by address


class WorkerResident:
    """State that tasks change in place. Dask must neither spill nor move it."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} stays in its worker's memory")


@dataclass(eq=False)
class Worker:
    address: str
    threads: int
    token: Future  # data that dies with the process, whose address a new one may take
    kept: dict[int, dict[str, Future]] = field(default_factory=dict)  # by part and name

    def is_among(self, reports: Reports) -> bool:
        return self.address in reports and self.token.status == "finished"


@contextmanager
def connected(client: "Client | str") -> Iterator["Cluster"]:
    distributed = import_extra("distributed", "dask")
    if isinstance(client, str):
        try:
            own = distributed.Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"no Dask scheduler answers at {client} ({error}): start `dask scheduler` "
                "there, and give the address that it prints"
            ) from error
        with closing(own):
            yield Cluster(own)
    elif isinstance(client, distributed.Client) and not client.asynchronous:
        with closing(Cluster(client)) as cluster:
            yield cluster
    else:
        raise WrongTypeError("`client` must be a synchronous Dask Client, or a scheduler's address")


class Cluster:
    """`hosts[part]` is the worker of each part of the text, and `moves` counts their changes."""

    def __init__(self, client: Client) -> None:
        self.client, self.moves = client, 0
        self._workers: list[Worker] = []
        self._futures: WeakSet[Future] = WeakSet()
        self._reports()  # so that a scheduler which has gone is named
        # Dask's scheduler unpickles the tasks that it hands out.
        _check_version("the scheduler", client.run_on_scheduler(_version_probe()))
        self._find_workers()
        self.hosts = list(self._workers)

    @property
    def parts(self) -> range:
        return range(len(self.hosts))

    def threads(self, part: int, workers: int) -> int:
        """With `workers` at -1, a part has the Dask threads of its worker."""
        return self.hosts[part].threads if workers == -1 else workers

    def submit(self, part: int, function: Callable[..., Any], *arguments: Any) -> Future:
        place = [self.hosts[part].address]
        return self._own(self.client.submit(function, *arguments, workers=place, pure=False))

    def submit_each(self, function: Callable[..., Any], firsts: list[Any], *more: Any) -> list[Any]:
        """Call a function for each part, on that part's first argument. Return the futures."""
        return [self.submit(part, function, firsts[part], *more) for part in self.parts]

    def on_each(self, function: Callable[..., Any], firsts: list[Any], *more: Any) -> list[Any]:
        return self.gather(self.submit_each(function, firsts, *more))

    def send(self, part: int, value: Any) -> Future:
        return self._send_to(self.hosts[part].address, value)

    def keep(self, name: str, make: Callable[[list[int]], list[Future]]) -> list[Future]:
        """Return what each part keeps on its worker. `make` is asked for the parts that lack it."""
        kept = [self.hosts[part].kept.setdefault(part, {}) for part in self.parts]
        if missing := [part for part in self.parts if name not in kept[part]]:
            for part, future in zip(missing, make(missing), strict=True):
                kept[part][name] = future
        return [own[name] for own in kept]

    def replace(self, name: str, change: Callable[[int, Future], Future]) -> None:
        """Let the parts that still keep something keep what `change` makes of it."""
        for part, worker in enumerate(self.hosts):
            if name in (own := worker.kept.get(part, {})):
                own[name] = change(part, own[name])

    def narrow(self, parts: Sequence[int]) -> None:
        """Go on with only these parts, numbered anew."""
        staying = [(self.hosts[part], self.hosts[part].kept.get(part, {})) for part in parts]
        for worker in self.hosts:
            worker.kept.clear()
        for part, (worker, own) in enumerate(staying):
            worker.kept[part] = own
        self.hosts = [worker for worker, _ in staying]

    def gather(self, futures: list[Future]) -> list[Any]:
        """Fetch results. Dask alone would wait for ever for a worker that is gone or full."""

        async def watch() -> list[Any]:
            fetching = asyncio.ensure_future(self.client.gather(futures, asynchronous=True))
            active = time.monotonic()
            try:
                while True:
                    await asyncio.wait([fetching], timeout=0.5)
                    if self._has_lost(reports := await self._ask_reports()):
                        raise ClusterError("a worker has gone")
                    if fetching.done():
                        return fetching.result()
                    if not self._stalled(reports):
                        active = time.monotonic()
                    elif time.monotonic() > active + PAUSE_SECONDS:
                        raise asyncio.TimeoutError  # as Dask's own scatter does
            finally:
                # asyncio logs an error that nobody has read. Cancelling would leave Dask's own
                # waits to fail unread, so the fetch is ended by giving up its futures.
                fetching.add_done_callback(lambda task: task.cancelled() or task.exception())
                for future in () if fetching.done() else futures:
                    future.release()

        return self.client.sync(watch)

    def retrying(self, step: Callable[[], Result]) -> Result:
        """Take a step, and take it again on the workers that are left if one dies meanwhile."""
        for _ in range(ATTEMPTS):
            self._move_parts()
            try:
                return step()
            except Exception as error:
                if self._has_lost(reports := self._reports()):
                    continue
                if isinstance(error, asyncio.TimeoutError) and (stalled := self._stalled(reports)):
                    raise ClusterError(
                        f"Dask has paused the worker {stalled[0]}, which is short of memory: "
                        "raise its --memory-limit, or lower `memory` or `max_vocab`"
                    ) from error
                raise
        raise ClusterError(
            f"workers died {ATTEMPTS} times in one step: see their logs, and if they ran out of "
            "memory, raise their --memory-limit or lower `memory`"
        )

    def close(self) -> None:
        """Free the workers' memory now, though a traceback or a cycle may hold the futures."""
        for future in list(self._futures):
            future.release()

    def _own(self, future: Future) -> Future:
        self._futures.add(future)
        return future

    def _send_to(self, address: str, value: Any) -> Future:
        return self._own(self.client.scatter([value], workers=[address], hash=False)[0])

    def _has_lost(self, reports: Reports) -> bool:
        return not all(worker.is_among(reports) for worker in self.hosts)

    def _stalled(self, reports: Reports) -> list[str]:
        """Return the workers that Dask has paused, and that run no task which may free memory."""
        return [
            worker.address
            for worker in self.hosts
            if reports[worker.address]["status"] == "paused"
            and not reports[worker.address]["metrics"].get("task_counts", {}).get("executing")
        ]

    def _move_parts(self) -> None:
        """Move the parts of dead workers, and those that share one while another is idle."""
        self._find_workers()
        for part, worker in enumerate(self.hosts):
            loads = Counter(self.hosts)
            freest = min(self._workers, key=loads.__getitem__)
            if worker not in self._workers or loads[worker] > loads[freest] + 1:
                worker.kept.pop(part, None)
                self.hosts[part] = freest
                self.moves += 1

    def _find_workers(self) -> None:
        if not self._reports():
            with suppress(asyncio.TimeoutError):
                self.client.wait_for_workers(1, WORKER_SECONDS)
        reports = self._reports()
        self._workers = [worker for worker in self._workers if worker.is_among(reports)]
        for address in sorted(reports.keys() - {worker.address for worker in self._workers}):
            with suppress(OSError):  # it has gone again
                versions = self.client.run(_version_probe(), workers=[address])
                _check_version(f"the worker {address}", versions[address])
                token = self._send_to(address, address)
                slow_timers(self.client, address, token.key)
                self._workers.append(Worker(address, reports[address]["nthreads"], token))
        if not self._workers:
            raise ClusterError(
                f"the cluster has no workers: start `dask worker {self.client.scheduler.address}`"
            )

    async def _ask_reports(self) -> Reports:
        """Count a retiring worker as gone: it takes no tasks, and cannot hand over its state."""
        workers = (await self.client.scheduler.identity())["workers"]
        return {a: facts for a, facts in workers.items() if facts["status"] in _STAYING}

    def _reports(self) -> Reports:
        try:
            return self.client.sync(self._ask_reports)
        except (OSError, RuntimeError, AttributeError) as error:  # the last, from a closed client
            raise ClusterError(
                "the Dask scheduler no longer answers: start it again, and resume from a "
                "`checkpoint` if there is one"
            ) from error


def _version_probe() -> Callable[[], str | None]:
    def probe() -> str | None:  # being nested, it travels as code, and runs without fastlm
        try:
            return __import__("fastlm").__version__
        except (ImportError, AttributeError):
            return None

    return probe


def _check_version(who: str, version: str | None) -> None:
    if version != fastlm.__version__:
        raise ClusterError(
            f"{who} has {f'fastlm {version}' if version else 'no fastlm'}, and this process has "
            f"{fastlm.__version__}: install the same one everywhere"
        )


def slow_timers(client: Client, address: str, key: Hashable) -> None:
    """Fire Dask's statistics timers seldom on a worker and the scheduler, while they know `key`.

    Dask drops a client's data when it goes, so not even one that is killed leaves a change behind.
    """

    # Being nested, it is pickled as code, and nothing waits for fastlm to be imported.
    async def slow(dask_worker: Any = None, dask_scheduler: Any = None) -> None:
        server = dask_worker or dask_scheduler
        keys = server.data if hasattr(server, "data") else server.tasks
        timers = [timer for name, timer in server.periodic_callbacks.items() if name in _TIMERS]
        while key in keys:  # runs may overlap, so each puts back only what it has changed
            usual = {t: t.callback_time for t in timers if t.callback_time < TIMER_MILLISECONDS}
            for timer in usual:
                timer.callback_time = TIMER_MILLISECONDS
            await asyncio.sleep(TIMER_MILLISECONDS / 1000)
            for timer, period in usual.items():
                timer.callback_time = period

    client.run(slow, workers=[address], wait=False)
    client.run_on_scheduler(slow, wait=False)
