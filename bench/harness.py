"""What the benchmarks share: fresh processes, taking turns, quality scores and tables."""

import argparse
import multiprocessing
import os
import platform
import re
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

# Under analogy/ and similarity/ in the data folder.
SETS = {
    "en": ("questions-words.txt", ["wordsim353.tsv", "simlex999.tsv", "men3000.tsv", "rw2034.tsv"]),
    "de": ("de-syntactic.txt", ["de-simlex999.tsv", "de-wordsim353.tsv"]),
    "zh": ("zh-ca8-semantic.txt", ["zh-wordsim297.tsv"]),
}
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # variables that would slow the peers


class Measured(NamedTuple):
    result: Any
    seconds: float
    peak_mb: float


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> Measured:
    """Time a call in this process. The peak is the process's so far."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return Measured(result, time.perf_counter() - start, peak_mb())


def peak_mb() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # getrusage would include the parent's peak
        return int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a module's function in a new interpreter, so that its peak memory is its own.

    Let it import its library and then use `timed`, so that imports are not timed.
    """
    for name in UNSET:
        os.environ.pop(name, None)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def in_checkout(folder: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    """Do the same with the fastlm of another checkout, whose extensions are built in place."""
    sys.path.insert(0, str(folder))  # which the new interpreter inherits
    try:
        return in_fresh_process(function, *arguments)
    finally:
        del sys.path[0]


def alternate(contenders: dict[str, Callable[[], Any]], rounds: int) -> dict[str, Measured]:
    """Time calls in turns in this process. Return each one's last result and median time."""
    runs: dict[str, list[Measured]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, function in contenders.items():
            runs[name] = [*(run._replace(result=None) for run in runs[name]), timed(function)]
    return {
        name: own[-1]._replace(seconds=statistics.median(run.seconds for run in own))
        for name, own in runs.items()
    }


def quality(vectors: Any, data: Path, language: str = "en") -> tuple[float, float]:
    """Return the analogy accuracy in points among the top 30,000 words, and the mean rho."""
    from fastlm.evaluate import evaluate_analogies, evaluate_similarities

    questions = data / "analogy" / SETS[language][0]
    accuracy = evaluate_analogies(vectors, questions, restrict_vocab=30_000).accuracy
    paths = [data / "similarity" / name for name in SETS[language][1]]
    rhos = [evaluate_similarities(vectors, path).spearman or 0 for path in paths]
    return 100 * (accuracy or 0), statistics.mean(rhos)


def warm(path: str) -> None:
    """Read a file once, so that the first side does not pay for the disk."""
    with open(path, "rb") as file:
        while file.read(1 << 24):
            pass


def parser(description: str | None) -> argparse.ArgumentParser:
    """Start a command line with the options that most benchmarks have."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--workers", type=int, default=2, help="threads on every side")
    result.add_argument("--rounds", type=int, default=1, help="turns for each side")
    result.add_argument("--data", type=Path, help="the folder of evaluation sets; see docs/")
    return result


def machine() -> str:
    """Describe the CPU. A virtual machine may give a vague name, so add the family and model."""
    from fastlm._native.isa import chosen_isa

    info, cpu = Path("/proc/cpuinfo"), platform.processor()
    if info.exists():
        fields = dict(re.findall(r"^(.*?)\s*: (.*)", info.read_text(), re.MULTILINE))
        if "model name" in fields:
            cpu = "{model name} (family {cpu family}, model {model})".format_map(fields)
    python = f"Python {platform.python_version()}"
    return f"{cpu} with {os.cpu_count()} cores and {chosen_isa().upper()}, under {python}"


def print_machine() -> None:
    print(machine(), end="\n\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("|", " | ".join(header), "|\n|" + "---|" * len(header), flush=True)
    for row in rows:
        print("|", " | ".join(map(str, row)), "|")
        sys.stdout.flush()
    print()
