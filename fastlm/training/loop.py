"""The training loop, which knows no model. A run is the epochs of one `fit` or `update`."""

import time
from collections.abc import Callable
from typing import Any, Protocol

from fastlm._base.progress import progress_bar
from fastlm._base.warning import warn
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.training.epochs import Epoch, Job, WorkerPool, epoch_random


class TrainingState(Protocol):
    """What the loop needs of a model's state. Its `settings` have `epochs` and a `seed`."""

    settings: Any
    history: tuple[Epoch, ...]

    @property
    def lexicon(self) -> Lexicon: ...

    @property
    def run(self) -> tuple[Epoch, ...]:
        """The epochs of the latest run."""

    def require_finite(self) -> None: ...


def train(
    state: TrainingState, job: Job, after_epoch: Callable[[Epoch], int], progress: bool
) -> None:
    """Train the run's remaining epochs. `after_epoch` returns their total, which may change."""
    epochs = state.settings.epochs
    workers = WorkerPool(job)
    size = job.size * max(0, epochs - len(state.run))
    with progress_bar("training", total=size, unit=job.unit, show=progress) as bar:
        while len(state.run) < epochs:
            done = len(state.run)
            started = time.perf_counter()
            random = epoch_random(state.settings.seed, len(state.history))
            total = workers.run(job.chunks(random, (done / epochs, (done + 1) / epochs)), bar)
            epoch = Epoch(total.mean_loss, total.tokens, time.perf_counter() - started)
            bar.set_postfix_str(f"epoch {done + 1} loss {epoch.loss:.4f}", refresh=False)
            state.history += (epoch,)
            epochs = after_epoch(epoch)
    state.require_finite()
    if not any(epoch.loss for epoch in state.run):
        warn(
            "no word ever had another in its window, so the vectors are untrained: give "
            "longer sentences, lower `min_count` or set `sample` to 0"
        )
