"""More workers than this machine has cores: they take turns on one thread, a run of tokens each.

So each private row is as stale as on a real machine. Oversubscribed threads would not show that,
since each runs alone for milliseconds.
"""

from collections import deque
from collections.abc import Iterator

from fastlm.models.word2vec.job import Word2VecJob
from fastlm.training.epochs import epoch_random


def take_turns(workers: list, chunks: Iterator) -> Iterator[int]:
    """Let each worker train chunks as a thread would. Yield its number after each of its runs."""

    def work(number: int) -> Iterator[int]:
        for starts, *rest in chunks:
            for at in range(len(starts)):
                workers[number].train(
                    starts[at : at + 1], *rest, fetch=at == 0, merge=at == len(starts) - 1
                )
                yield number

    waiting = deque(map(work, range(len(workers))))
    while waiting:
        if (number := next(waiting[0], None)) is None:
            waiting.popleft()
        else:
            waiting.rotate(-1)
            yield number


def simulate(model, corpus):
    """Fit a Word2Vec on its `workers`, and return its job."""
    model._set_state(model._new_state(corpus))
    job = Word2VecJob(model._state, corpus)
    workers = [job.new_worker() for _ in range(job.threads)]
    for epoch in range(model.epochs):
        span = epoch / model.epochs, (epoch + 1) / model.epochs
        with job.caching():
            deque(take_turns(workers, job.chunks(epoch_random(model.seed, epoch), span)), 0)
    return job
