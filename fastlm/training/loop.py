"""The training loop, which knows no model. A run is the epochs of one `fit` or `update`."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, InitVar, asdict, dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import SettingError, WrongTypeError
from fastlm._base.progress import progress_bar
from fastlm._base.threads import count_threads
from fastlm.io.container import Contents, is_container, open_container
from fastlm.io.files import PathLike, check_writable, same_file
from fastlm.io.output_formats import FASTLM, choose_format
from fastlm.io.rescue import WRITE_FAILURES, reraise_with_note, save_elsewhere
from fastlm.text.vocab.lexicon import Lexicon
from fastlm.training.epochs import Epoch, Job, WorkerPool, diverged, epoch_random, read_history
from fastlm.training.settings import TrainingSettings
from fastlm.training.weights import are_finite

_INITIAL_STREAM = 1  # keeps the random numbers of initial weights apart from those of the epoch

SettingsT = TypeVar("SettingsT", bound=TrainingSettings)
Callback = Callable[[Any, Epoch], object]


@dataclass(eq=False)
class TrainingState(Generic[SettingsT]):
    """What every model records of its training. A subclass adds the weights."""

    settings: SettingsT  # of the latest run
    lexicon: Lexicon
    _: KW_ONLY
    history: tuple[Epoch, ...] = ()
    first_epoch: int = 0  # of the latest run, as an index into `history`
    fingerprint: str = ""  # of that run's data; a model that cannot be resumed has none

    @property
    def run(self) -> tuple[Epoch, ...]:
        """The epochs of the latest run."""
        return self.history[self.first_epoch :]

    def initial_random(self) -> np.random.Generator:
        """Return the generator for the initial values of new weights."""
        return np.random.default_rng([self.settings.seed, len(self.history), _INITIAL_STREAM])

    def store_history(self, contents: Contents) -> None:
        contents.facts["history"] = list(map(asdict, self.history))
        contents.facts["run"] = {"first_epoch": self.first_epoch, "data": self.fingerprint}

    def restore_history(self, contents: Contents) -> None:
        run = contents.facts["run"]
        self.history = read_history(contents.facts["history"])
        self.first_epoch = int(run["first_epoch"])
        self.fingerprint = run["data"]
        if not 0 <= self.first_epoch <= len(self.history):
            raise ValueError("the latest run begins outside the history")

    def matrices(self) -> list[Float32s]:
        """Return all that training changes, with its padding."""
        raise NotImplementedError

    def require_finite(self) -> None:
        if not are_finite(self.matrices(), count_threads(self.settings.workers)):
            raise diverged("some weights are not finite")


def train(
    state: TrainingState, job: Job, epochs: int, after_epoch: Callable[[Epoch], int], progress: bool
) -> None:
    """Train until the run has `epochs`. `after_epoch` returns that number, which may change."""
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


def check_checkpoint(path: PathLike, history: Sequence[Epoch]) -> None:
    """Refuse to replace any saved file but an earlier state of the model that has this `history`.

    An epoch's loss and time are as good as unique, so a file's epochs identify its run.
    """
    if not is_container(path):
        return
    with open_container(path, mapped=True) as contents:
        stored = read_history(contents.facts.get("history", ()))
    name = os.fspath(path)
    if not stored:
        raise SettingError(f"the `checkpoint` would replace {name}: name another, or delete that")
    if stored != tuple(history[: len(stored)]):
        raise SettingError(
            f"{name} holds another run, as it was after epoch {len(stored):,}: `resume` that run, "
            "name another `checkpoint`, or delete the file"
        )


@dataclass(frozen=True)
class Hooks:
    """Checkpoints and callbacks: what happens between the epochs of one call."""

    source: InitVar[object]
    callbacks: Collection[Callback] = ()
    checkpoint: PathLike | None = None
    progress: bool = False
    history: InitVar[Sequence[Epoch]] = ()  # of the model, if the call continues it

    def __post_init__(self, source: object, history: Sequence[Epoch]) -> None:
        if not isinstance(self.callbacks, Collection) or not all(map(callable, self.callbacks)):
            raise WrongTypeError("`callbacks` must be a list of functions of (model, epoch)")
        if self.checkpoint is None:
            return
        check_writable(self.checkpoint)
        listed = source if isinstance(source, list | tuple) else []
        paths: list[PathLike] = [item for item in listed if isinstance(item, os.PathLike)]
        paths += [source] if isinstance(source, str | os.PathLike) else []
        if any(same_file(self.checkpoint, path) for path in paths):
            raise SettingError("the `checkpoint` would be written over the corpus: name another")
        choose_format(self.checkpoint, FASTLM)
        check_checkpoint(self.checkpoint, history)

    def after_epoch(self, model: Any, epoch: Epoch) -> None:
        """Save the checkpoint, and then call back."""
        if self.checkpoint is not None:
            try:
                check_checkpoint(self.checkpoint, model.history)  # another run may have begun since
                model.save(self.checkpoint)
            except (*WRITE_FAILURES, SettingError) as error:
                reraise_with_note(
                    error, save_elsewhere(self.checkpoint, [("checkpoint", model.save)])
                )
        for callback in self.callbacks:
            callback(model, epoch)
