"""The one thread runner, and the one place that decides how many threads there are."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from fastlm._base.checks import check_int
from fastlm._base.errors import SettingError
from fastlm._base.memory import spare_addresses

MAX_WORKERS = 4096
_THREAD_ADDRESSES = 128 << 20  # its stack, its arena in malloc, and its buffer in BLAS

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Count the cores that this process may use, within its affinity and container quota."""
    from joblib import cpu_count  # slow to import

    return cpu_count()


def check_workers(workers: int) -> None:
    check_int("workers", workers, -1, MAX_WORKERS)
    if workers == 0:
        raise SettingError("`workers` must be at least 1, or -1 for all cores; not 0")


def count_threads(workers: int) -> int:
    check_workers(workers)
    return usable_cores() if workers == -1 else int(workers)


def affordable_threads(threads: int) -> int:
    """Under ulimit, threads that are started until one fails leave no memory for their work."""
    return max(1, min(threads, spare_addresses() // _THREAD_ADDRESSES))


def map_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int, *, ahead: int = 2
) -> Iterator[Result]:
    """Yield `function(item)` in order, with at most `ahead` items for each thread under way.

    The calling thread draws the items and gets the results, so it sees Ctrl-C and errors between
    two items. Leaving the loop stops the threads, provided that nothing else holds the iterator.
    Where the system cannot give so many threads, fewer do the work.
    """
    threads = affordable_threads(threads)
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fastlm")
    pending: deque[Future[Result]] = deque()
    # A `submit` that fails may still run its task later, so a task is not tied to an item.
    waiting: deque[tuple[Item, Future[Result]]] = deque()

    def do_next() -> None:
        try:
            item, future = waiting.popleft()
        except IndexError:
            return
        try:
            future.set_result(function(item))
        except BaseException as error:
            future.set_exception(error)
            raise

    try:
        for item in items:
            pending.append(Future())
            waiting.append((item, pending[-1]))
            try:
                pool.submit(do_next)
            except RuntimeError:  # no thread could be started, so this one stands in
                do_next()
            if len(pending) > ahead * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
