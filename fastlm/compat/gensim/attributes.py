"""The settings of gensim's models, as attributes that read and change those of fastlm's."""

import secrets
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_number
from fastlm._base.errors import SettingError
from fastlm._base.warning import warn
from fastlm.models.word2vec.sampling import CERTAIN, negative_probabilities
from fastlm.models.word2vec.settings import draws_negatives

# Attributes that gensim would heed, with the value that asks for what fastlm does anyway.
FIXED = {"cbow_mean": 1, "null_word": 0}
_UNREAD = FIXED | {"dm_concat": 0, "dm_tag_count": 1, "word_ngrams": 1, "random": None}


def native_setting(name: str) -> Any:
    """An attribute that reads and changes a setting of the native model."""

    def read(self: "Attributes") -> Any:
        return getattr(self._native, name)

    def change(self: "Attributes", value: Any) -> None:
        self._change(**{name: value})

    return property(read, change, doc=f"The `{name}` setting of the native model.")


def objective_of(hs: int, negative: int) -> dict[str, Any]:
    if not (hs or negative):
        raise SettingError("there is nothing to train: set `hs` to 1, or `negative` above 0")
    objective = "negative" if not hs else "both" if negative else "hierarchical"
    return {"objective": objective, "negative": negative}


def seed_of(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed


class Attributes:
    _native: Any
    _sample_count: float | None = None
    _loss_offset = 0.0

    cbow_mean, null_word, sorted_vocab, batch_words = 1, 0, 1, 10_000
    max_vocab_size: int | None = None
    comment: str | None = None
    compute_loss, train_count, min_alpha_yet_reached = False, 0, 0.025

    vector_size = layer1_size = native_setting("vector_size")
    window, min_count = native_setting("window"), native_setting("min_count")
    alpha, min_alpha = native_setting("learning_rate"), native_setting("min_learning_rate")
    epochs, workers = native_setting("epochs"), native_setting("workers")
    seed, ns_exponent = native_setting("seed"), native_setting("ns_exponent")
    max_final_vocab = native_setting("max_vocab")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _UNREAD and value != _UNREAD[name]:
            warn(f"fastlm.compat does not read `{name}`")
        super().__setattr__(name, value)

    def _change(self, **settings: Any) -> None:
        """Change native settings, unless the weights depend on them."""
        before = {name: getattr(self._native, name) for name in settings}
        self._native.set_params(**settings)
        try:
            _ = self._native._is_fitted and self._native._lexicon
        except SettingError:
            self._native.set_params(**before)
            raise

    @property
    def sg(self) -> int:
        """1 for skip-gram, and 0 for CBOW."""
        return int(self._native.architecture == "skipgram")

    @sg.setter
    def sg(self, value: int) -> None:
        self._change(architecture="skipgram" if value else "cbow")

    @property
    def hs(self) -> int:
        """1 if hierarchical softmax is trained."""
        return int(self._native.objective in ("hierarchical", "both"))

    @hs.setter
    def hs(self, value: int) -> None:
        self._change(**objective_of(value, self.negative))

    @property
    def negative(self) -> int:
        """The negative samples for each prediction, or 0 if none are drawn."""
        return self._native.negative if draws_negatives(self._native._settings) else 0

    @negative.setter
    def negative(self, value: int) -> None:
        self._change(**objective_of(self.hs, value))

    @property
    def shrink_windows(self) -> bool:
        """Whether a window's radius is drawn at random."""
        return not self._native.fixed_window

    @shrink_windows.setter
    def shrink_windows(self, value: bool) -> None:
        self._change(fixed_window=not value)

    @property
    def sample(self) -> float:
        """The share of the corpus above which a word is thinned out or, from 1 on, the count."""
        return self._sample_count or self._native.sample

    @sample.setter
    def sample(self, value: float) -> None:
        check_number("sample", value, 0)
        self._sample_count = value if value >= 1 else None
        if value >= 1 and self._native._is_fitted:
            # The threshold at which a word of just that count keeps all its tokens.
            threshold = int(value * (3 + 5**0.5) / 2)
            value = threshold / max(1, int(self._native.vocabulary.counts.sum()))
        self._change(sample=min(value, 1))

    @property
    def cum_table(self) -> NDArray[np.uint32] | None:
        """The running sum of the words' chances to be a negative, out of 2^31."""
        if not (self.negative and self._native._is_fitted):
            return None
        chances = negative_probabilities(self._native.vocabulary.counts, self.ns_exponent)
        return np.rint(np.cumsum(chances) * (CERTAIN - 1)).astype(np.uint32)

    @property
    def random(self) -> np.random.RandomState:
        """A generator for scripts that seed it. Training and inference depend on `seed` alone."""
        return np.random.RandomState(self.seed % 2**32)

    @random.setter
    def random(self, _: Any) -> None: ...

    @property
    def total_train_time(self) -> float:
        """The seconds of all epochs."""
        return sum(epoch.seconds for epoch in self._native.history)

    @property
    def running_training_loss(self) -> float:
        """The sum of the mean losses of the latest `train` call's epochs so far."""
        run = self._native._state.run if self._native._is_fitted else ()
        return self._loss_offset + sum(epoch.loss for epoch in run)

    @running_training_loss.setter
    def running_training_loss(self, value: float) -> None:
        self._loss_offset += value - self.running_training_loss

    def get_latest_training_loss(self) -> float:
        """Return `running_training_loss`."""
        return self.running_training_loss
