"""Keeps Dask quiet while a run lasts, and no longer."""

import asyncio
import logging
from collections.abc import Container, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

SLOW_MILLISECONDS = 500  # Dask complains of a tick that takes 3 seconds
_BUSY_TIMERS = ("tick", "profile")  # which fire 50 and 100 times a second, and only feed statistics


def slow_timers(client: Any, address: str, key: Hashable) -> None:
    """Spare a worker's and the scheduler's cores, for as long as they know the data `key`.

    Dask drops a client's data when it goes, so not even one that is killed leaves a change behind.
    """

    # Being nested, these travel as code, and nothing waits for an import.
    async def slow(timers: dict[str, Any], keys: Container[Hashable]) -> None:
        busy = [timers[name] for name in _BUSY_TIMERS if name in timers]
        while key in keys:  # runs may overlap, so each puts back only what it has changed
            usual = {t: t.callback_time for t in busy if t.callback_time < SLOW_MILLISECONDS}
            for timer in usual:
                timer.callback_time = SLOW_MILLISECONDS
            await asyncio.sleep(SLOW_MILLISECONDS / 1000)
            for timer, period in usual.items():
                timer.callback_time = period

    async def on_worker(dask_worker: Any) -> None:
        await slow(dask_worker.periodic_callbacks, dask_worker.data)

    async def on_scheduler(dask_scheduler: Any) -> None:
        await slow(dask_scheduler.periodic_callbacks, dask_scheduler.tasks)

    client.run(on_worker, workers=[address], wait=False)
    client.run_on_scheduler(on_scheduler, wait=False)


@contextmanager
def without_tracebacks() -> Iterator[None]:
    """A client that loses its scheduler logs them, as it sends and closes. We raise one error."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    with ExitStack() as filters:
        for name in ("batched", "client", "core", "comm.tcp", "utils"):
            (log := logging.getLogger(f"distributed.{name}")).addFilter(is_plain)
            filters.callback(log.removeFilter, is_plain)
        yield
