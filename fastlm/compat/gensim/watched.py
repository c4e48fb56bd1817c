"""A dict that knows whether a script has changed it."""

from collections.abc import Callable
from typing import Any


def _noting(name: str) -> Callable[..., Any]:
    def change(self: "WatchedDict", *arguments: Any, **options: Any) -> Any:
        self.changed = True
        return getattr(dict, name)(self, *arguments, **options)

    return change


class WatchedDict(dict[str, Any]):
    changed = False

    __setitem__, __delitem__, __ior__ = map(_noting, ("__setitem__", "__delitem__", "__ior__"))
    clear, pop, popitem = map(_noting, ("clear", "pop", "popitem"))
    setdefault, update = map(_noting, ("setdefault", "update"))
