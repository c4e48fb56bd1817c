"""Real worker processes, on loopback."""

import logging
from contextlib import contextmanager

import dask
import pytest
from distributed import Client, LocalCluster


@contextmanager
def started(workers):
    address = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    address["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # its status page
    shape = {"n_workers": workers, "threads_per_worker": 1, "memory_limit": 0}
    with (
        LocalCluster(**address, **shape, silence_logs=logging.CRITICAL) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def running():
    # By default, Dask gives up on a killed worker that takes 15 seconds to come back.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}), started(3) as client:
        yield client


@pytest.fixture
def spare():
    """A cluster that one test may spoil."""
    with dask.config.set({"distributed.comm.timeouts.connect": "5s"}), started(2) as client:
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(3, 60)  # those that a test has killed come back
    return running
