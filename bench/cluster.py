"""A Dask cluster of one-thread workers on this machine, against one process with --workers threads.

The time is that of `fit`, reading included, on a cluster that is up but has not yet seen fastlm.
CPU seconds are those of all processes meanwhile. The predictions come from the cost model in
docs/distributed.md. A core's speed varies more than all else, so the model is given the CPU time of
the run's own training threads. On loopback, bytes are all that crossed it, so run nothing else.

python bench/cluster.py CORPUS.txt --data DATA --copies
python bench/cluster.py CORPUS.txt --data DATA --copies --gigabits 1
python bench/cluster.py CORPUS.txt --data DATA --cluster 4 --modes cbow glove
"""

import argparse
import json
import select
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import harness
import network
import psutil
import scale
from word2vec import MODES

import fastlm
from fastlm.distributed.averaging import TIERS
from fastlm.distributed.replicas import ReplicasJob

HANDLING = 0.5e9  # bytes a second that a worker packs, sends, receives and merges
UPKEEP = 1.01  # Dask's timers and profiler take a little of a core all the time
TASK_SECONDS = 0.005  # of Dask, for one exchange of one worker
START_SECONDS, TYPE_SECONDS = 1.0, 0.7e-6  # to import; and to merge a worker's distinct token


def predict(alone: float, workers: int, run: dict, gigabits: float | None) -> tuple[float, float]:
    """Return the bytes and seconds of a job that takes one worker `alone` so many seconds."""
    weights, periods, others = run["weights"], run["periods"], workers - 1
    rounds, link = run["rounds"] - periods, gigabits * 1e9 / 8 if gigabits else float("inf")
    packet, whole = weights / 2 * (TIERS + 1) / 2**TIERS, weights / 2
    packed, of_client = rounds * packet + periods * whole, (workers + 1.5 * periods) * weights
    working = max(UPKEEP * alone / workers, rounds * others * packet / link)
    waiting = (periods * others * whole + (workers + 1.5) * weights) / link
    starting = START_SECONDS + TYPE_SECONDS * workers * run["types"]
    handling = (workers * packed + of_client) / HANDLING + run["rounds"] * workers * TASK_SECONDS
    relayed = 1 if gigabits else 2  # the hop between client and scheduler is on loopback too
    moved = workers * others * packed + relayed * of_client
    return moved, starting + working + waiting + handling


def fit(options: argparse.Namespace) -> dict:
    """Run one side in this process, which is a new one."""
    mode, address = options.side
    workers = options.workers if address == "alone" else 1
    if mode == "glove":
        model = fastlm.GloVe(workers=workers)
    else:
        make = fastlm.Word2Vec if options.defaults else fastlm.Word2Vec.classic
        model = make(architecture=MODES[mode][0], objective=MODES[mode][1], workers=workers)
    run, train = {"periods": 0, "rounds": 0}, ReplicasJob.train

    def counted(job, *arguments):
        run.update(periods=run["periods"] + 1, rounds=run["rounds"] + job.rounds)
        run["types"] = len(job.shards.vocabulary)
        return train(job, *arguments)

    ReplicasJob.train = counted
    if address != "alone":
        import distributed  # noqa: F401  imports are not timed
    start, cpu = time.perf_counter(), time.process_time()
    if address == "alone":
        model.fit(options.corpus)
    else:
        fastlm.distributed.fit(model, options.corpus, address)
    run.update(seconds=time.perf_counter() - start, cpu=time.process_time() - cpu)
    print(flush=True)  # the others' CPU time is read now
    run["reading"] = run["seconds"] - sum(epoch.seconds for epoch in model.history)
    run["weights"] = model.input_weights.nbytes + model.output_weights.nbytes
    return run | {"scores": "{:.1f}, {:.3f}".format(*harness.quality(model.vectors, options.data))}


def run_side(options, mode: str, address: str, prefix=(), others=()) -> dict:
    def cpu() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in others)

    command = [*prefix, sys.executable, __file__, options.corpus, "--data", options.data]
    command += ["--workers", str(options.workers), "--side", mode, address]
    before, training = cpu(), {}
    with subprocess.Popen(
        command + ["--defaults"] * options.defaults, stdout=subprocess.PIPE
    ) as side:
        while not select.select([side.stdout], [], [], 0.25)[0]:
            for worker in others[1:]:  # its busiest thread trains, and ends with the run
                seconds = (thread.user_time + thread.system_time for thread in worker.threads())
                training[worker] = max(training.get(worker, 0), *seconds)
        side.stdout.readline()
        after, run = cpu(), json.load(side.stdout)
    return run | {"cpu": run["cpu"] + after - before, "training": sum(training.values())}


@contextmanager
def started(machines: list[network.Machine], folder: str):
    """Start a scheduler on the first machine and a worker on each other, as the manual does."""
    file, processes = Path(tempfile.mkdtemp(dir=folder), "scheduler.json"), []

    def start(machine: network.Machine, role: str, last_words: str, *more: str) -> None:
        command = [*machine.prefix, sys.executable, "-m", f"distributed.cli.dask_{role}", *more]
        command += ["--host", machine.host, "--scheduler-file", file, "--no-dashboard"]
        command += ["--dashboard-address", f"{machine.host}:0"]
        with (log := file.with_name(f"{len(processes)}.log")).open("w") as stream:
            processes.append(process := psutil.Popen(command, stderr=stream))
        undo.callback(process.wait)
        undo.callback(process.kill)
        while last_words not in log.read_text() or not file.exists():
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.1)

    with ExitStack() as undo:
        start(machines[0], "scheduler", "Scheduler at", "--port", "0")
        for machine in machines[1:]:
            shape = "--nthreads", "1", "--memory-limit", "0", "--no-nanny"
            start(machine, "worker", "Registered to", *shape, "--local-directory", folder)
        yield json.loads(file.read_text())["address"], processes


def on_cluster(options, mode: str, size: int, folder: str) -> dict:
    gigabits = options.gigabits
    with (
        network.shaped(size + 1, gigabits) if gigabits else network.loopback(size + 1) as net,
        started(net.machines, folder) as (address, processes),
    ):
        before = net.sent()
        run = run_side(options, mode, address, net.machines[0].prefix, processes)
        return run | {"bytes": net.sent() - before}


def rows(options, folder: str):
    def cells(run: dict, alone: dict) -> list[str]:
        return [f"{run[key]:.1f} ({run[key] / alone[key]:.2f}x)" for key in ("seconds", "cpu")]

    for mode in options.modes * options.rounds:
        alone = run_side(options, mode, "alone")
        yield mode, "one process", *cells(alone, alone), "-", "-", "-", "-", alone["scores"]
        for size in options.cluster:
            run, guesses = on_cluster(options, mode, size, folder), ["-", "-"]
            if run["periods"]:
                work = alone["reading"] * options.workers + run["training"]
                moved, seconds = predict(work, size, run, options.gigabits)
                has_cores = size <= psutil.cpu_count()  # or the workers are not machines
                guesses = [f"{moved / 1e6:,.0f}", f"{seconds:.1f}" if has_cores else "-"]
                guesses[1] += f", {work / size:.1f} of them work" * has_cores
            measured = *cells(run, alone), run["rounds"] or "-", f"{run['bytes'] / 1e6:,.0f}"
            yield mode, f"{size} workers", *measured, *guesses, run["scores"]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--copies", action="store_true", help="train on ten, as scale.py does")
    parser.add_argument("--cluster", nargs="+", type=int, default=[2], help="numbers of workers")
    parser.add_argument("--gigabits", type=float, help="shape each machine's link; needs root")
    parser.add_argument("--modes", nargs="+", choices=[*MODES, "glove"], default=["skipgram"])
    parser.add_argument("--defaults", action="store_true", help="fastlm's, instead of gensim's")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(fit(options)))
        return
    harness.print_machine()
    header = ["Mode", "Side", "Seconds", "CPU seconds", "Rounds", "MB moved"]
    header += ["Predicted MB", "Predicted seconds", "Analogy, rho"]
    with tempfile.TemporaryDirectory() as folder:
        if options.copies:
            source, options.corpus = options.corpus, Path(folder, "copies.txt")
            harness.in_fresh_process(scale.write_copies, source, options.corpus, scale.RARE)
        harness.warm(options.corpus)
        harness.print_table(header, rows(options, folder))


if __name__ == "__main__":
    main()
