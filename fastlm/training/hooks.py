"""Checkpoints and callbacks: what happens between the epochs of one call."""

import os
from collections.abc import Callable, Collection
from dataclasses import InitVar, dataclass
from typing import Any

from fastlm._base.errors import SettingError, WrongTypeError
from fastlm.io.files import PathLike, check_writable, same_file
from fastlm.io.rescue import WRITE_FAILURES, fail, rescue
from fastlm.io.saved import Saved
from fastlm.training.epochs import Epoch

Callback = Callable[[Any, Epoch], object]


@dataclass(frozen=True)
class Hooks:
    source: InitVar[object]
    callbacks: Collection[Callback] = ()
    checkpoint: PathLike | None = None
    progress: bool = False

    def __post_init__(self, source: object) -> None:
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

    def after_epoch(self, model: Saved, epoch: Epoch) -> None:
        """Save the checkpoint, and then call back."""
        if self.checkpoint is not None:
            try:
                model.save(self.checkpoint)
            except WRITE_FAILURES as error:
                fail(error, rescue(self.checkpoint, [("checkpoint", model.save)]))
        for callback in self.callbacks:
            callback(model, epoch)
