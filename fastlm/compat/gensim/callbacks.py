"""gensim's training callbacks."""

from typing import Any


class CallbackAny2Vec:
    """Override any of these. Each is called with the model, whose `wv` is up to date."""

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""
