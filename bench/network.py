"""Machines for a cluster on this one: on loopback, or behind shaped links in network namespaces."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import psutil


class Machine(NamedTuple):
    host: str
    prefix: list[str]  # of a command that runs there


class Network(NamedTuple):
    machines: list[Machine]
    sent: Callable[[], int]  # bytes so far, by all of them


@contextmanager
def loopback(size: int) -> Iterator[Network]:
    def sent() -> int:
        counters = psutil.net_io_counters(pernic=True)
        return sum(own.bytes_sent for name, own in counters.items() if name.startswith("lo"))

    yield Network([Machine("127.0.0.1", [])] * size, sent)


@contextmanager
def shaped(size: int, gigabits: float) -> Iterator[Network]:
    """Join namespaces to a switch, at this rate each way. It needs root, iproute2 and tbf.

    Nothing is added to this machine's own network, and the namespaces are removed afterwards.
    """
    switch, *spaces = (f"fastlm-{os.getpid()}-{number}" for number in range(size + 1))
    rate = f"root tbf rate {gigabits * 1000:.0f}mbit burst 512kb latency 20ms"

    def sent() -> int:
        links = (json.loads(_run(f"ip -n {space} -s -j link show wire"))[0] for space in spaces)
        return sum(link["stats64"]["tx"]["bytes"] for link in links)

    with ExitStack() as undo:
        for space in (switch, *spaces):
            _run(f"ip netns add {space}")
            undo.callback(_run, f"ip netns delete {space}")
        _run(f"ip -n {switch} link add hub up type bridge")
        machines = []
        for number, space in enumerate(spaces, 1):
            port, host = f"port{number}", f"10.0.0.{number}"
            _run(f"ip -n {switch} link add {port} type veth peer name wire netns {space}")
            _run(f"ip -n {switch} link set {port} master hub up")
            _run(f"ip -n {space} address add {host}/24 dev wire")
            _run(f"ip -n {space} link set wire up")
            _run(f"ip -n {space} link set lo up")
            _run(f"tc -n {switch} qdisc add dev {port} {rate}")
            _run(f"tc -n {space} qdisc add dev wire {rate}")
            machines.append(Machine(host, ["ip", "netns", "exec", space]))
        yield Network(machines, sent)


def _run(command: str) -> str:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout
