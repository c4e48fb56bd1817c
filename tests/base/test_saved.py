"""Subclasses that users write survive pickling."""

import pickle
import threading
from dataclasses import dataclass

import fastlm


@dataclass(kw_only=True, eq=False)
class Extended(fastlm.BagOfWords):
    extra: int = 3

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "lock"}


class CustomWords(fastlm.Tokenizer):
    pass


def test_a_subclass_may_add_settings_and_drop_attributes():
    model = Extended(extra=4).fit(["ox elk"])
    model.lock = threading.Lock()
    loaded = pickle.loads(pickle.dumps(model))
    assert (type(loaded), loaded.extra, loaded.vocabulary.words) == (Extended, 4, ["ox", "elk"])
    assert not hasattr(loaded, "lock")


def test_a_tokenizer_keeps_its_class():
    assert pickle.loads(pickle.dumps(CustomWords("words"))) == CustomWords("words")
