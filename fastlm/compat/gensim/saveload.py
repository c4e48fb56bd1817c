"""What the adapter's classes share in saving and pickling, as in gensim's `SaveLoad`."""

from collections.abc import Iterable
from inspect import get_annotations
from typing import Any

from fastlm._base.warning import warn
from fastlm.compat.gensim.errors import WrongKindError
from fastlm.io.saved import from_pickle

# The options of gensim's `save`, which say how it splits a pickle into files.
PICKLE_OPTIONS = ("separately", "sep_limit", "ignore", "pickle_protocol")


class SaveLoad:
    """Pickles as the name of its public class and a dictionary. Stored pickles fix its keys.

    "attributes" holds the public attributes and any of the user's. A class annotates its private
    ones, which leaves them out, and adds what it needs of them under keys of its own.
    """

    _saved_names: tuple[str, ...] = ()  # attributes that a file keeps, or that need no warning

    def __reduce__(self) -> tuple[Any, ...]:
        public = self._adapter_classes()[0]
        subclass = None if public is type(self) else type(self)
        return from_pickle, (f"compat.{public.__name__}", None, None, subclass), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        declared = {name for kind in self._adapter_classes() for name in get_annotations(kind)}
        private = {name for name in declared if name.startswith("_")}
        return {"attributes": {k: v for k, v in vars(self).items() if k not in private}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "attributes" not in state:
            raise WrongKindError("this pickle is gensim's own: open it before replace_gensim")
        vars(self).update(state["attributes"])

    def _adapter_classes(self) -> list[type]:
        return [kind for kind in type(self).__mro__ if kind.__module__.startswith("fastlm.")]

    def _warn_of_unsaved(self, unsaved: Iterable[str]) -> None:
        """Warn of `unsaved` names and of attributes that a script has added."""
        added = {name for name in vars(self) if name[0] != "_" and not hasattr(type(self), name)}
        if lost := added.union(unsaved).difference(self._saved_names):
            warn(f"the file does not keep `{'`, `'.join(sorted(map(str, lost)))}`: use pickle")
