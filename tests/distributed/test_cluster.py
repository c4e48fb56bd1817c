import logging
from contextlib import suppress

import pytest

from fastlm import ClusterError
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
