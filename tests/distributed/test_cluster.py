import inspect
import time

import pytest

from fastlm._base import errors
from fastlm.distributed import cluster


@pytest.mark.parametrize("kind", dict(inspect.getmembers(errors, inspect.isclass)).values())
def test_every_error_comes_back_from_a_worker_as_it_is(kind, client):
    def fail():
        raise kind("do this")

    error = client.submit(fail, pure=False).exception()
    assert (type(error), str(error)) == (type(kind()), "do this")


def test_dasks_timers_are_slow_while_any_run_lasts_and_then_as_before(client):
    def periods():
        def on_worker(dask_worker):
            return dask_worker.periodic_callbacks["tick"].callback_time

        timers = client.cluster.scheduler.periodic_callbacks
        return {timers["tick"].callback_time, *client.run(on_worker).values()}

    def become(wanted):
        deadline = time.monotonic() + 20
        while (found := periods()) != wanted and time.monotonic() < deadline:
            time.sleep(0.05)
        return found == wanted

    assert become({20})
    with cluster.connected(client):
        with cluster.connected(client.scheduler.address):
            assert become({500})
        time.sleep(0.6)
        assert become({500})
        other = cluster.Cluster(client)
    time.sleep(0.6)  # until the first run has undone its change
    assert become({500})
    other.close()
    assert become({20})
