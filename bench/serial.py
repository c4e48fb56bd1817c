"""The share of a whole job's CPU time that more cores would not divide.

python bench/serial.py CORPUS.txt [--copies]

The job goes from the file to `.vectors` with `Word2Vec.classic`, after a tiny one that pays for the
imports. Three things count as serial, in full, even where they overlap other work:

- all CPU time of the main thread, by its own clock;
- the time that other threads run while they hold the GIL. A profiling timer interrupts whichever
  thread is running, and a C handler books the time since that thread's last sample;
- the time under one of the word counter's locks, as all time in `add_block` over their number.

Not counted are locks inside the operating system, and waiting for memory or for other cores'
cache lines. It needs Linux and a C compiler.
"""

import ctypes
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import harness
import numpy as np
import scale

import fastlm
from fastlm._native.text import tokens
from fastlm.text.corpora import encoder

LOCKS = 64  # SHARDS in word_counter.pxi
SAMPLER = """
#include <pthread.h>
#include <signal.h>
#include <time.h>

int PyGILState_Check(void);
_Atomic long long held_ns;
static pthread_t main_thread;
static __thread long long last_ns __attribute__((tls_model("initial-exec")));

static void sample(int number) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  long long now = time.tv_sec * 1000000000LL + time.tv_nsec;
  if (!pthread_equal(pthread_self(), main_thread) && PyGILState_Check()) held_ns += now - last_ns;
  last_ns = now;
}

void install(void) {
  main_thread = pthread_self();
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = sample, .sa_flags = SA_RESTART}, 0);
}
"""


class TimedCounter:
    seconds: list[float] = []  # noqa: RUF012

    def __init__(self) -> None:
        self.counter = tokens.ShardedWordCounter()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.counter, name)

    def __len__(self) -> int:
        return len(self.counter)

    def add_block(self, *arguments: Any) -> Any:
        start = time.thread_time()
        new_types = self.counter.add_block(*arguments)
        self.seconds.append(time.thread_time() - start)
        return new_types


def start_clocks(folder: Path) -> Callable[[], np.ndarray]:
    """Return a function that reads the seconds: in all, on the main thread, the GIL and a lock."""
    library = folder / "sampler.so"
    command = ["cc", "-shared", "-fPIC", "-O2", "-xc", "-", "-o", library]
    subprocess.run(command, input=SAMPLER, text=True, check=True)
    sampler = ctypes.CDLL(str(library))
    sampler.install()
    signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
    held = ctypes.c_longlong.in_dll(sampler, "held_ns")
    encoder.ShardedWordCounter = TimedCounter

    def read() -> np.ndarray:
        locked = sum(TimedCounter.seconds) / LOCKS
        return np.array([time.process_time(), time.thread_time(), held.value / 1e9, locked])

    return read


def job(path: Path, **settings: Any) -> Iterator[str]:
    """Yield the name of each stage once it is done."""
    corpus = fastlm.Corpus(path, workers=settings["workers"])
    yield "reading"
    model = fastlm.Word2Vec.classic(**settings).fit(corpus)
    yield "starting and training"
    _ = model.vectors
    yield "vectors"


def rows(stages: Iterator[str], clocks: Callable[[], np.ndarray]) -> list[list[str]]:
    spent, before = {}, clocks()
    for name in stages:
        now = clocks()
        spent[name], before = now - before, now
    spent["the whole job"] = whole = sum(spent.values())
    return [
        [name, *(f"{s:.3f}" for s in seconds), f"{seconds[1:].sum() / whole[0]:.2%}"]
        for name, seconds in spent.items()
    ]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("corpus", type=Path, help="plain text")
    parser.add_argument("--copies", action="store_true", help="ten times the corpus, as scale.py")
    parser.add_argument("--architecture", default="cbow")
    parser.add_argument("--objective", default="negative")
    parser.add_argument("--epochs", type=int, default=5)
    options = parser.parse_args()
    if options.workers == 1:
        parser.error("one worker does everything on the main thread")
    names = ("workers", "architecture", "objective", "epochs")
    settings, path = {name: getattr(options, name) for name in names}, options.corpus
    harness.print_machine()
    header = [
        "Stage",
        "CPU, s",
        "Main thread",
        "GIL elsewhere",
        "A lock",
        "Serial share of the job",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.copies:
            path = folder / "copies.txt"
            harness.in_fresh_process(scale.write_copies, options.corpus, path, scale.RARE)
        harness.warm(path)
        (folder / "tiny.txt").write_text("a b c d\n" * 100)
        list(job(folder / "tiny.txt", **settings))
        clocks = start_clocks(folder)
        try:
            for _ in range(options.rounds):
                harness.print_table(header, rows(job(path, **settings), clocks))
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


if __name__ == "__main__":
    main()
