"""Trains a state, and decides when its model shows it."""

from copy import copy
from typing import cast

from fastlm._base.errors import DivergenceError
from fastlm._native.classifier.rows import Shuffled
from fastlm.models.classifier.batches import Deck
from fastlm.models.classifier.fitted import FittedClassifier
from fastlm.models.classifier.job import ClassifierJob
from fastlm.models.classifier.state import ClassifierState
from fastlm.training.epochs import Epoch
from fastlm.training.hooks import Hooks
from fastlm.training.loop import train


def run(model: FittedClassifier, state: ClassifierState, deck: Deck, hooks: Hooks) -> None:
    """The model keeps the new state, also after Ctrl-C, unless it diverges.

    While the rows lie in the deck's order, it shows its old one.
    """
    rows, has_diverged = Shuffled(state.weights[0], deck.places), False
    old, new = model.adopted, (state, copy(model))

    def after_epoch(epoch: Epoch) -> int:
        if hooks.callbacks or hooks.checkpoint is not None:
            rows.put_in_order()
            model.adopt(*new)
            hooks.after_epoch(model, epoch)
            model.adopt(*old)
            rows.shuffle_again()
        return cast(int, model.get_params()["epochs"] or state.settings.epochs)

    try:
        train(state, ClassifierJob(state, deck), after_epoch, hooks.progress)
    except DivergenceError:
        has_diverged = True
        raise
    finally:
        try:
            rows.put_in_order()
        finally:  # a Ctrl-C during that call is raised as it returns
            model.adopt(*new if rows.is_in_order and not has_diverged else old)
