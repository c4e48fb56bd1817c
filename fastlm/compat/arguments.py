"""gensim's arguments that fastlm has no counterpart for."""

import warnings
from typing import Any

import numpy as np

from fastlm._base.errors import FastlmWarning, SettingError


def refuse(given: dict[str, Any], **harmless: Any) -> None:
    """Raise for any argument, unless it has the value that asks for what fastlm does anyway."""
    for name, value in given.items():
        if name not in harmless or not (value is harmless[name] or value == harmless[name]):
            raise SettingError(
                f"fastlm.compat does not support `{name}`={value!r:.40}: "
                "docs/gensim.md lists what differs from gensim 4"
            )


def warn_if_unread(name: str, value: Any, **harmless: Any) -> None:
    """Warn of an assignment that gensim would heed."""
    if name in harmless and not np.all(np.asarray(value) == harmless[name]):
        warnings.warn(f"fastlm.compat does not read `{name}`", FastlmWarning, stacklevel=3)
