import inspect
import logging
import sys
import time
from contextlib import suppress

import pytest

from fastlm import ClusterError
from fastlm._base import errors
from fastlm.distributed import cluster


@pytest.mark.parametrize("module", ["batched", "client", "comm.tcp", "core", "utils"])
def test_dasks_tracebacks_are_kept_from_the_user_until_its_client_is_closed(
    module, monkeypatch, caplog
):
    log = logging.getLogger(f"distributed.{module}")

    def complain(when):
        log.error(when, exc_info=OSError("the scheduler has gone"))

    class Client:
        def __init__(self, *_, **__):
            complain("connecting")

        def close(self):
            complain("closing")

    monkeypatch.setattr("distributed.Client", Client)
    monkeypatch.setattr(cluster, "Cluster", lambda client: None)
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    with suppress(ClusterError), cluster.connected("a mock"):
        complain("training")
        log.error("plain")
        raise ClusterError
    complain("afterwards")
    assert caplog.messages == ["plain", "afterwards"]


@pytest.mark.parametrize("kind", dict(inspect.getmembers(errors, inspect.isclass)).values())
def test_every_error_comes_back_from_a_worker_as_it_is(kind, client):
    def fail():
        raise kind("do this")

    error = client.submit(fail, pure=False).exception()
    assert (type(error), str(error)) == (kind, "do this")


def test_dasks_timers_are_slow_while_any_run_lasts_and_then_as_before(client):
    def periods():
        def on_worker(dask_worker):
            return dask_worker.periodic_callbacks["tick"].callback_time

        timers = client.cluster.scheduler.periodic_callbacks
        return {timers["tick"].callback_time, *client.run(on_worker).values()}

    def become(wanted):
        deadline = time.monotonic() + 20
        while periods() != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        return periods() == wanted

    assert become({20})
    with cluster.connected(client):
        with cluster.connected(client.scheduler.address):
            assert become({500})
        time.sleep(0.6)
        assert become({500})
        other = cluster.Cluster(client)
    assert become({500})
    other.close()
    assert become({20})


@pytest.mark.parametrize("goes_on", [True, False])
def test_ctrl_c_in_a_finaliser_is_not_lost(client, goes_on):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    hook, results = sys.unraisablehook, []
    with pytest.raises(KeyboardInterrupt), cluster.connected(client) as own:
        Interrupted()
        if goes_on:
            results += own.on_each(abs, [1, 2, 3])
    assert not results and sys.unraisablehook is hook
