"""The Dask workers of a job: which shard of the text is where, and recovery when a worker dies.

Dask recomputes a lost result from its inputs, which for training would mean from the first epoch.
So tasks are pinned to their shard's worker, the client keeps the weights of the last finished sync
period, and a period that loses a worker starts again from those, on new state.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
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
POLL_SECONDS = 0.5
ATTEMPTS = 4  # of one step, since a shard that kills its worker must not be retried for ever
TIMER_MILLISECONDS = 500  # Dask complains of a tick that takes 3 seconds

_TIMERS = ("tick", "profile")  # which fire 50 and 100 times a second, and only feed statistics
_ALIVE = ("init", "running", "paused")

Result = TypeVar("Result")
Reports = dict[str, dict[str, Any]]  # what the scheduler knows of each worker, by address


class WorkerResident:
    """State that tasks change in place. Dask must neither spill nor move it."""

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} stays in its worker's memory")


@dataclass(eq=False)
class DaskWorker:
    address: str
    threads: int
    sentinel: Future  # data that dies with the process, whose address a new one may take

    def is_alive(self, reports: Reports) -> bool:
        return self.address in reports and self.sentinel.status == "finished"


@contextmanager
def connected(client: "Client | str") -> Iterator["Cluster"]:
    distributed = import_extra("distributed", "dask")
    if isinstance(client, str):
        try:
            opened = distributed.Client(client, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"no Dask scheduler answers at {client} ({error}): start `dask scheduler` "
                "there, and give the address that it prints"
            ) from error
        with closing(opened):
            yield Cluster(opened)
    elif isinstance(client, distributed.Client) and not client.asynchronous:
        with closing(Cluster(client)) as cluster:
            yield cluster
    else:
        raise WrongTypeError("`client` must be a synchronous Dask Client, or a scheduler's address")


class Cluster:
    """Runs tasks on the worker of a shard. A shard is known by its index.

    Attributes:
        hosts: the worker of each shard.
        caches: what each shard keeps on its worker, by name. It is lost when the shard moves.
        moves: how often a shard has changed its worker.
    """

    def __init__(self, client: Client) -> None:
        self.client = client
        self.moves = 0
        self._workers: list[DaskWorker] = []
        self._futures: WeakSet[Future] = WeakSet()
        self._reports()  # so that a scheduler which has gone is named
        # Dask's scheduler unpickles the tasks that it hands out.
        _check_version("the scheduler", client.run_on_scheduler)
        self._find_workers()
        self.hosts = list(self._workers)
        self.caches: list[dict[str, Future]] = [{} for _ in self.hosts]

    @property
    def shards(self) -> range:
        return range(len(self.hosts))

    def threads(self, shard: int, workers: int) -> int:
        """With `workers` at -1, a shard has the Dask threads of its worker."""
        return self.hosts[shard].threads if workers == -1 else workers

    def submit(self, shard: int, function: Callable[..., Any], *arguments: Any) -> Future:
        workers = [self.hosts[shard].address]
        return self._track(self.client.submit(function, *arguments, workers=workers, pure=False))

    def submit_each(self, function: Callable[..., Any], firsts: list[Any], *more: Any) -> list[Any]:
        """Call a function for each shard, on that shard's first argument. Return the futures."""
        return [self.submit(shard, function, firsts[shard], *more) for shard in self.shards]

    def run_each(self, function: Callable[..., Any], firsts: list[Any], *more: Any) -> list[Any]:
        """Call a function for each shard, as `submit_each` does, and return the results."""
        return self.gather(self.submit_each(function, firsts, *more))

    def send(self, shard: int, value: Any) -> Future:
        return self._scatter(self.hosts[shard].address, value)

    def cached(self, name: str, make: Callable[[list[int]], list[Future]]) -> list[Future]:
        """Return an entry of each shard's cache. `make` is called with the shards that lack it."""
        if missing := [shard for shard in self.shards if name not in self.caches[shard]]:
            for shard, future in zip(missing, make(missing), strict=True):
                self.caches[shard][name] = future
        return [cache[name] for cache in self.caches]

    def keep_only(self, shards: Sequence[int]) -> None:
        """Go on with only these shards, numbered anew."""
        self.hosts = [self.hosts[shard] for shard in shards]
        self.caches = [self.caches[shard] for shard in shards]

    def gather(self, futures: list[Future]) -> list[Any]:
        """Fetch results. Dask alone would wait for ever for a worker that is gone or full."""

        async def watch() -> list[Any]:
            fetching = asyncio.ensure_future(self.client.gather(futures, asynchronous=True))
            last_active = time.monotonic()
            try:
                while True:
                    await asyncio.wait([fetching], timeout=POLL_SECONDS)
                    reports = await self._fetch_reports()
                    if self._has_lost_worker(reports):
                        raise ClusterError("a worker has gone")
                    if fetching.done():
                        return fetching.result()
                    if not self._stalled(reports):
                        last_active = time.monotonic()
                    elif time.monotonic() > last_active + PAUSE_SECONDS:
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
            self._rebalance()
            try:
                return step()
            except Exception as error:
                reports = self._reports()
                if self._has_lost_worker(reports):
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
        """Free the workers' memory at once, though a traceback or a cycle may hold the futures."""
        for future in list(self._futures):
            future.release()

    def _track(self, future: Future) -> Future:
        self._futures.add(future)
        return future

    def _scatter(self, address: str, value: Any) -> Future:
        return self._track(self.client.scatter([value], workers=[address], hash=False)[0])

    def _has_lost_worker(self, reports: Reports) -> bool:
        return not all(worker.is_alive(reports) for worker in self.hosts)

    def _stalled(self, reports: Reports) -> list[str]:
        """Return the workers that Dask has paused, and that run no task which may free memory."""
        return [
            worker.address
            for worker in self.hosts
            if reports[worker.address]["status"] == "paused"
            and not reports[worker.address]["metrics"].get("task_counts", {}).get("executing")
        ]

    def _rebalance(self) -> None:
        """Move the shards of dead workers, and of workers with two more shards than another."""
        self._find_workers()
        for shard, worker in enumerate(self.hosts):
            loads = Counter(self.hosts)
            least_loaded = min(self._workers, key=loads.__getitem__)
            if worker not in self._workers or loads[worker] > loads[least_loaded] + 1:
                self.caches[shard].clear()
                self.hosts[shard] = least_loaded
                self.moves += 1

    def _find_workers(self) -> None:
        if not self._reports():
            with suppress(asyncio.TimeoutError):
                self.client.wait_for_workers(1, WORKER_SECONDS)
        reports = self._reports()
        self._workers = [worker for worker in self._workers if worker.is_alive(reports)]
        for address in sorted(reports.keys() - {worker.address for worker in self._workers}):
            with suppress(OSError):  # it has gone again
                self._add_worker(address, reports[address]["nthreads"])
        if not self._workers:
            if self.client.status != "running":  # a closing scheduler dismisses its workers first
                raise _lost_scheduler()
            raise ClusterError(
                f"the cluster has no workers: start `dask worker {self.client.scheduler.address}`"
            )

    def _add_worker(self, address: str, threads: int) -> None:
        client = self.client
        _check_version(f"the worker {address}", lambda f: client.run(f, workers=[address])[address])
        sentinel = self._scatter(address, address)
        _slow_timers(client, address, sentinel.key)
        self._workers.append(DaskWorker(address, threads, sentinel))

    async def _fetch_reports(self) -> Reports:
        """Count a retiring worker as gone: it takes no tasks, and cannot hand over its state."""
        workers = (await self.client.scheduler.identity())["workers"]
        return {key: report for key, report in workers.items() if report["status"] in _ALIVE}

    def _reports(self) -> Reports:
        try:
            return self.client.sync(self._fetch_reports)
        except (OSError, RuntimeError, AttributeError) as error:  # the last, from a closed client
            raise _lost_scheduler() from error


def _lost_scheduler() -> ClusterError:
    return ClusterError(
        "the Dask scheduler no longer answers: start it again, and resume from a `checkpoint` "
        "if there is one"
    )


def _check_version(who: str, run_there: Callable[[Any], str | None]) -> None:
    def probe() -> str | None:  # being nested, it is pickled as code, and runs without fastlm
        try:
            return __import__("fastlm").__version__
        except (ImportError, AttributeError):
            return None

    version = run_there(probe)
    if version != fastlm.__version__:
        raise ClusterError(
            f"{who} has {f'fastlm {version}' if version else 'no fastlm'}, and this process has "
            f"{fastlm.__version__}: install the same one everywhere"
        )


def _slow_timers(client: Client, address: str, key: Hashable) -> None:
    """Fire Dask's statistics timers seldom on a worker and the scheduler, while they know `key`.

    Dask drops a client's data when it goes, so not even one that is killed leaves a change behind.
    """

    # Being nested, it is pickled as code, and nothing waits for fastlm to be imported.
    async def slow(store: str, dask_worker: Any = None, dask_scheduler: Any = None) -> None:
        server = dask_worker or dask_scheduler
        timers = [timer for name, timer in server.periodic_callbacks.items() if name in _TIMERS]
        while key in getattr(server, store):  # jobs may overlap, so each undoes only its own change
            usual = {t: t.callback_time for t in timers if t.callback_time < TIMER_MILLISECONDS}
            for timer in usual:
                timer.callback_time = TIMER_MILLISECONDS
            await asyncio.sleep(TIMER_MILLISECONDS / 1000)
            for timer, period in usual.items():
                timer.callback_time = period

    client.run(slow, "data", workers=[address], wait=False)
    client.run_on_scheduler(slow, "tasks", wait=False)
