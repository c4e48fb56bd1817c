"""gensim's arguments that fastlm has no counterpart for."""

from typing import Any

from fastlm._base.errors import SettingError


def refuse(given: dict[str, Any], **harmless: Any) -> None:
    """Raise for any argument, unless it has the value that asks for what fastlm does anyway."""
    for name, value in given.items():
        if name not in harmless or not (value is harmless[name] or value == harmless[name]):
            raise SettingError(
                f"fastlm.compat does not support `{name}`={value!r:.40}: "
                "docs/gensim.md lists what differs from gensim 4"
            )
