"""A setting is declared once. Its check, docstring and command-line option come from that."""

import inspect
import textwrap
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from functools import cache
from types import NoneType
from typing import Any, TypeVar, get_args

from fastlm._base.checks import check_choice, check_flag, check_int, check_number, check_positive

MAX_SEED = 2**64 - 1
_DOCSTRING_WIDTH = 96

AnySettings = TypeVar("AnySettings", bound="Settings")


@dataclass(frozen=True)
class Setting:
    """The declaration of a setting. `setting` explains the fields."""

    default: Any
    help: str
    low: float | None = None
    high: float | None = None
    positive: bool = False
    choices: tuple[str, ...] = ()
    check: Callable[[Any], object] | None = None
    if_none: str = "none"
    types: tuple[Any, ...] = ()  # the members of its annotation

    @property
    def shown_default(self) -> str:
        return self.if_none if self.default is None else str(self.default)

    def validate(self, name: str, value: object) -> None:
        if value is None and NoneType in self.types:
            return
        low = self.low or 0
        high: Any = () if self.high is None else (self.high,)
        if self.check is not None:
            self.check(value)
        elif self.choices:
            check_choice(name, value, self.choices)
        elif self.positive:
            check_positive(name, value, *high)
        elif bool in self.types:
            check_flag(name, value)
        elif float in self.types:
            check_number(name, value, low, *high)
        elif int in self.types:
            check_int(name, value, int(low), *high)


def setting(default: Any, help: str, *, choices: Collection[str] = (), **rules: Any) -> Any:
    """Declare a field of a `Settings` dataclass. Its annotation gives the type.

    A subclass that changes only the default repeats the field plainly: `epochs: int = 20`.

    Args:
        default: the default value.
        help: full sentences that suit both a docstring and `--help`.
        choices: the strings that it may be.
        **rules: `low` (by default 0) and `high` bound a number, and `positive` excludes 0.
            `check` is a function that raises for a bad value, in place of the other rules.
            `if_none` says what a default of None stands for.
    """
    declared = Setting(default, help, choices=tuple(choices), **rules)
    return field(default=default, metadata={Setting: declared})


def declared_settings(kind: type) -> dict[str, Setting]:
    """Return the settings of a dataclass by name, with the defaults that it gives them."""
    return _collect_settings(kind)


@cache
def _collect_settings(kind: type) -> dict[str, Setting]:
    inherited = {
        member.name: member.metadata[Setting]
        for base in reversed(kind.__mro__)
        for member in getattr(base, "__dataclass_fields__", {}).values()
        if Setting in member.metadata
    }
    return {
        member.name: replace(
            member.metadata.get(Setting, inherited[member.name]),
            default=member.default,
            types=get_args(member.type) or (member.type,),
        )
        for member in fields(kind)
        if member.name in inherited
    }


@dataclass(kw_only=True, eq=False)
class Settings:
    """A dataclass whose fields are declared by `setting`, and checked on construction.

    A model inherits the fields of its settings class. A fit works on a plain copy, made by `_of`,
    which later assignments to the model do not reach.
    """

    def __post_init__(self) -> None:
        self._check()

    def _check(self) -> None:
        """Check each setting. Subclasses add the rules that involve several."""
        for name, declared in declared_settings(type(self)).items():
            declared.validate(name, getattr(self, name))

    @classmethod
    def _of(cls: type[AnySettings], source: object, **changes: Any) -> AnySettings:
        """Copy this class's settings from a model or from other settings."""
        return cls(**{name: getattr(source, name) for name in declared_settings(cls)} | changes)


def document_settings(kind: type[AnySettings]) -> type[AnySettings]:
    """Put an Args section with every setting into a class's docstring, before its Raises."""
    entries = []
    for name, declared in declared_settings(kind).items():
        choices = f" One of {', '.join(map(repr, declared.choices))}." if declared.choices else ""
        entry = f"{name}: {declared.help}{choices} Default: {declared.shown_default}."
        entries.append(
            textwrap.fill(
                entry, _DOCSTRING_WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 8
            )
        )
    summary, heading, rest = inspect.cleandoc(kind.__doc__ or "").partition("\n\nRaises:")
    kind.__doc__ = "\n".join([summary, "", "Args:", *entries]) + heading + rest
    return kind
