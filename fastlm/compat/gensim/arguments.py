"""gensim's arguments that fastlm has no counterpart for, and those that it only checks."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastlm._base.arrays import Float32s
from fastlm._base.errors import SettingError
from fastlm._base.warning import warn
from fastlm.compat.gensim.errors import UnsupportedError

# They say how gensim cuts its pickles into files.
PICKLING = ("separately", "sep_limit", "ignore", "pickle_protocol")


def refuse(given: dict[str, Any], *any_value: str, **harmless: Any) -> None:
    """Raise for any argument, unless it has the value that asks for what fastlm does anyway.

    Those that may have `any_value` only tuned gensim's internals.
    """
    for name, value in given.items():
        if name in any_value:
            continue
        if name not in harmless or not (value is harmless[name] or value == harmless[name]):
            raise UnsupportedError(
                f"fastlm.compat does not support `{name}`={value!r:.40}: "
                "docs/gensim.md lists what differs from gensim 4"
            )


def warn_of_unsaved(owner: object, others: Iterable[str], *kept: str) -> None:
    """Warn of the attributes that a script has added to `owner`, and of these `others`."""
    own = {name for name in vars(owner) if name[0] != "_" and not hasattr(type(owner), name)}
    if lost := own.union(others).difference(kept):
        warn(f"the file does not keep `{'`, `'.join(sorted(map(str, lost)))}`: use pickle")


def as_locks(values: Any, name: str, rows: int) -> Float32s | None:
    """Return the share of its updates that each row takes, or None if all take the whole."""
    locks = np.ravel(np.asarray(values, np.float32))
    if (locks == 1).all():
        return None
    if len(locks) not in (1, rows) or not ((locks >= 0) & np.isfinite(locks)).all():
        raise SettingError(
            f"`{name}` has {len(locks):,} values: it needs one, or one for each of the "
            f"{rows:,} rows, all finite and at least 0"
        )
    return np.broadcast_to(locks, rows).copy()
