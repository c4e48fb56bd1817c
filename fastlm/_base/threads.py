"""An ordered, bounded thread pool, and the choice of the number of threads."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from fastlm._base import cgroups
from fastlm._base.arrays import slices
from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.memory import free_address_space

MAX_WORKERS = 4096
_THREAD_ADDRESS_SPACE = 128 << 20  # its stack, its arena in malloc, and its buffer in BLAS

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Count the cores that this process may use, within its affinity and its CPU quota."""
    if sys.platform == "linux" and "LOKY_MAX_CPU_COUNT" not in os.environ:
        cores = len(os.sched_getaffinity(0))
    else:
        from joblib import cpu_count  # slow to import

        cores = cpu_count()
    return min([cores, *cgroups.cpu_limits()])


def check_workers(workers: int) -> None:
    check_int("workers", workers, -1, MAX_WORKERS)
    if workers == 0:
        raise SettingError("`workers` must be at least 1, or -1 for all cores; not 0")


def count_threads(workers: int) -> int:
    check_workers(workers)
    return usable_cores() if workers == -1 else int(workers)


def affordable_threads(threads: int) -> int:
    """Under ulimit, threads that are started until one fails leave no memory for their work."""
    return max(1, min(threads, free_address_space() // _THREAD_ADDRESS_SPACE))


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, *, ahead: int = 2
) -> Generator[Result, None, None]:
    """Yield `function(item)` in order, with at most `ahead` items for each thread under way.

    The calling thread draws the items and gets the results, so it sees Ctrl-C and errors between
    two items. Leaving the loop stops the threads, provided that nothing else holds the iterator.
    Where the system cannot give so many threads, fewer do the work.
    """
    threads = affordable_threads(threads)
    # Plain queues: `concurrent.futures` costs the calling thread five times as much for each item.
    tasks: SimpleQueue[tuple[Item, SimpleQueue[Any]] | None] = SimpleQueue()
    pending: deque[SimpleQueue[Any]] = deque()
    workers: list[threading.Thread] = []

    def run(item: Item, reply: SimpleQueue[Any]) -> None:
        try:
            reply.put((function(item), None))
        except BaseException as error:
            reply.put((None, error))

    def work() -> None:
        while task := tasks.get():
            run(*task)
            del task  # or an idle thread would hold its item

    try:
        for item in items:
            pending.append(SimpleQueue())
            enough = len(workers) == threads or len(workers) >= sum(map(SimpleQueue.empty, pending))
            if enough or _start_worker(workers, work):
                tasks.put((item, pending[-1]))
            else:  # no thread could be started, so this one does the work
                pending[-1].put((function(item), None))
            if len(pending) > ahead * threads:
                yield _wait_for(pending.popleft())
        while pending:
            yield _wait_for(pending.popleft())
    finally:
        with suppress(Empty):
            while True:
                tasks.get_nowait()
        for _ in workers:
            tasks.put(None)
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join()


def _start_worker(workers: list[threading.Thread], work: Callable[[], None]) -> bool:
    # A daemon, or an iterator that is still held at the exit would block it.
    workers.append(threading.Thread(target=work, name=f"fastlm_{len(workers)}", daemon=True))
    try:
        workers[-1].start()
    except RuntimeError:
        workers.pop()
        return False
    return True


def _wait_for(reply: SimpleQueue[Any]) -> Any:
    result, error = reply.get()
    if error is None:
        return result
    try:
        raise error
    finally:
        del error  # its traceback holds this frame, and a cycle would keep the job's memory


def map_slices(
    function: Callable[[slice], Result], size: int, step: int, threads: int
) -> list[Result]:
    """Map over `range(size)` in slices of `step`, which do not depend on `threads`."""
    spans = slices(size, step)
    is_serial = min(threads, len(spans)) <= 1
    return list(map(function, spans) if is_serial else map_in_threads(function, spans, threads))


def run_in_threads(tasks: Iterable[Callable[[], object]], threads: int) -> None:
    def run(task: Callable[[], object]) -> None:
        task()

    for _ in map(run, tasks) if threads <= 1 else map_in_threads(run, tasks, threads, ahead=1):
        pass


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController  # slow to start

    return ThreadpoolController()


_blas_lock = threading.RLock()


@contextmanager
def blas_threads(threads: int) -> Iterator[None]:
    """Limit the threads of NumPy's matrix products, as when ours already fill the cores."""
    with ExitStack() as undo:
        # The limit is the process's. A second thread would later restore the first one's.
        if _blas_lock.acquire(blocking=False):
            undo.callback(_blas_lock.release)
            undo.enter_context(_blas().limit(limits=threads, user_api="blas"))
        yield
