"""gensim's training callbacks."""

from typing import Any


class CallbackAny2Vec:
    """The base of training callbacks. Override any of its methods.

    Settings, locks and weights that a callback changes count from the next epoch on.

    Example:
        >>> from fastlm.compat import CallbackAny2Vec, Word2Vec
        >>> class Logger(CallbackAny2Vec):
        ...     def on_train_end(self, model):
        ...         print(len(model.wv), "words")
        >>> model = Word2Vec([["ox", "elk"]] * 9, vector_size=4, callbacks=[Logger()])
        2 words
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch.

        Args:
            model: the model that is being trained.
        """

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch.

        Args:
            model: the model that is being trained.
        """

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch.

        Args:
            model: the model that is being trained. Its `wv` is up to date.
        """

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch.

        Args:
            model: the model that was trained.
        """
