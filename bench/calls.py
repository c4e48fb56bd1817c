"""Times the public calls of fitted models and vectors in a loop, each beside its peer's.

    python bench/calls.py CORPUS.txt --data FOLDER [--only vectors] [--match similar]

The cases are in call_cases/. Times are CPU time, with one thread on both sides.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "1"

import pkgutil
import statistics
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path

import call_cases
import harness
from call_cases import Case, Data

SHORT_TOKENS = 15
PAGE_TOKENS = 500
SHORT_COUNT = 1000
PAGE_COUNT = 20
BARE_TOLERANCE = 0.9  # a bare lookup cannot be beaten, so the goal is to come within a tenth
MODULES = [module.name for module in pkgutil.iter_modules(call_cases.__path__)]


def read_data(corpus: Path, line_count: int, folder: Path, scratch: Path) -> Data:
    """Fit on the first lines of the corpus, and hold out the last tenth of them as inputs."""
    with corpus.open(encoding="utf-8") as file:
        lines = [line.strip() for line in islice(file, line_count) if line.strip()]
    held_out = len(lines) // 10
    texts = lines[:-held_out]
    tokens = " ".join(lines[-held_out:]).split()
    path = scratch / "corpus.txt"
    path.write_text("".join(f"{text}\n" for text in texts), "utf-8")

    def unseen(length: int, count: int) -> list[str]:
        starts = range(0, len(tokens) - length + 1, length)[:count]
        return [" ".join(tokens[start : start + length]) for start in starts]

    short = unseen(SHORT_TOKENS, SHORT_COUNT)
    return Data(texts, path, short, unseen(PAGE_TOKENS, PAGE_COUNT), folder, scratch)


def timer(expression: str, case: Case, inputs: list) -> Callable[[int], float]:
    """Return a function that loops over the inputs so many times, and gives the time of a call."""
    names = case.names | {"inputs": inputs}
    loop = timeit.Timer(f"for x in inputs: {expression}", timer=time.process_time, globals=names)
    return lambda passes: loop.timeit(passes) / (passes * len(inputs))


def measure(case: Case, seconds: float, rounds: int) -> tuple[float, ...]:
    """Return the best time of a call on our side and on the peer's, which take turns."""
    sides = (case.ours, case.peer)
    first_call = [timer(side, case, case.inputs[:1]) for side in sides]
    for warm_up in first_call:
        warm_up(1)
    slowest = max(call(1) for call in first_call)
    inputs = case.inputs[: max(1, int(seconds / slowest))]
    timers = [timer(side, case, inputs) for side in sides]
    passes = [max(1, int(seconds / (time_of(1) * len(inputs)))) for time_of in timers]
    turns = [[time_of(n) for time_of, n in zip(timers, passes, strict=True)] for _ in range(rounds)]
    return tuple(map(min, zip(*turns, strict=True)))


def is_slower(case: Case, ratio: float) -> bool:
    return ratio < (BARE_TOLERANCE if case.is_bare else 1)


def summary(group: str, results: list[tuple[Case, float]]) -> list[object]:
    ratios = [ratio for _, ratio in results]
    worst, lowest = min(results, key=lambda result: result[1])
    return [
        group,
        ", ".join(sorted({case.peer_name for case, _ in results})),
        len(results),
        f"{statistics.geometric_mean(ratios):.1f}x",
        f"{lowest:.2f}x: `{worst.name}`, {worst.size}",
        sum(is_slower(*result) for result in results),
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--lines", type=int, default=20_000, help="how much of it to read")
    parser.add_argument("--only", nargs="+", choices=MODULES, default=MODULES)
    parser.add_argument("--match", default="", help="time the calls whose names contain this")
    parser.add_argument("--seconds", type=float, default=0.02, help="the length of a turn")
    parser.add_argument("--summary", action="store_true", help="list only the slower cases")
    parser.set_defaults(rounds=3)
    args = parser.parse_args()
    groups: dict[str, list[tuple[Case, float]]] = defaultdict(list)

    def rows(data: Data) -> Iterator[list[object]]:
        for module in args.only:
            for case in import_module(f"call_cases.{module}").cases(data):
                if args.match in case.name:
                    ours, peer = measure(case, args.seconds, args.rounds)
                    groups[case.group].append((case, peer / ours))
                    times = [f"{1e6 * ours:,.2f}", case.peer_name, f"{1e6 * peer:,.2f}"]
                    ratio = f"{peer / ours:.2f}x" + ", slower" * is_slower(case, peer / ours)
                    if is_slower(case, peer / ours) or not args.summary:
                        yield [case.group, f"`{case.name}`", case.size, *times, ratio]

    harness.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        data = read_data(args.corpus, args.lines, args.data, Path(scratch))
        header = ["Of", "Call", "Input", "fastlm, µs", "Peer", "Peer, µs", "Times as fast"]
        harness.print_table(header, rows(data))
    groups["**All**"] = [result for results in groups.values() for result in results]
    header = ["Calls of", "Peer", "Cases", "Geometric mean", "Lowest", "Slower"]
    harness.print_table(header, (summary(*group) for group in groups.items()))


if __name__ == "__main__":
    main()
