"""Finds the classes that labels stand for: splits cells, merges spellings, refuses what is unclear.

Everything here works on the distinct labels, so its cost does not grow with the number of texts.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.text.sources.printed_lists import _unquote as unquote

PREFIX = "__label__"
EXACT_ADVICE = "to take the labels as they are written, set `exact_labels`"

_BRACKETS = ("[]", "()", "{}", "<>")
_QUOTES = ("''", '""')
_QUOTED = re.compile(r"""u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*\"""")
_BETWEEN_ITEMS = re.compile(r"(?:[\s,()]|np\.str_|np\.int\d+|None|nan|[-\d.])*")
_NUMBERS = re.compile(r"\[[-\d.,\s]*\]")
_NUMPY_NUMBER = re.compile(r"np\.(?:int|float)\d+\(([-\d.]+)\)")
_HALF_OPEN_INTERVAL = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0*")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_BIT = r"(?:[01](?:\.0*)?|True|False|true|false)"
_INDICATOR_ROW = re.compile(rf"[\[(]?\s*{_BIT}(?:[\s,;|]+{_BIT})+\s*[\])]?")

_SEPARATORS = (",", ";", "|", "#", "\t", "\n", "><")
_WORD_SEPARATORS = ("/", "+", "&", " ")  # these are common inside the name of one class
_MAX_SYMBOL_LENGTH = 2  # case tells such short names apart, as in Co and CO


@dataclass(frozen=True)
class LabelFormat:
    """How labels are written."""

    prefix: str = PREFIX
    separator: str | None = None
    exact: bool = False
    known: Collection[Any] = ()
    """A model's classes. They stay as they are, and other spellings of them become them."""

    def __post_init__(self) -> None:
        if not isinstance(self.prefix, str) or self.prefix.split() != [self.prefix]:
            raise SettingError(f"`label_prefix` must be a text without spaces, not {self.prefix!r}")
        if self.separator == "" or not isinstance(self.separator, str | None):
            raise SettingError(
                f"`label_separator` must be a text, such as ',', not {self.separator!r}"
            )
        check_flag("exact_labels", self.exact)
        if self.separator in ("tab", r"\t"):  # a tab is hard to type in a shell
            object.__setattr__(self, "separator", "\t")

    @cached_property
    def known_names(self) -> frozenset[str]:
        return frozenset(map(str, self.known))


# Cells that hold several labels


def split_cells(cells: Sequence[str], form: LabelFormat, from_file: bool) -> list[list[str]]:
    """Return the labels in each cell. Those from Python keep a prefix, if each is just one."""
    if from_file:
        cells = [cell.strip() for cell in cells]
    if not form.exact:
        refuse_indicators([cell for cell in cells if cell not in form.known_names])
    lists = set() if form.exact else _find_printed_lists(set(cells) - form.known_names)
    has_prefixes = from_file or (not form.exact and any(c.count(form.prefix) > 1 for c in cells))

    def split(cell: str) -> list[str]:
        if cell in form.known_names:
            return [cell]
        if cell in lists:
            names = _list_items(cell.strip(), form.separator)
        elif form.separator:
            inner = _unwrap(cell.strip(), ("[]", "<>"))
            names = [name.strip() for name in inner.split(form.separator)]
        else:
            names = [cell]
        if has_prefixes:
            names = [label for name in names for label in _without_prefixes(name, form)]
        return names

    return list(map(split, cells))


def refuse_indicators(cells: Sequence[str]) -> None:
    """Refuse rows that all have a 0 or a 1 for each class."""
    if cells and all(map(_INDICATOR_ROW.fullmatch, cells)):
        raise InputError(
            f"the labels are rows of 0 and 1, such as {cells[0][:60]!r}: give each text the list "
            "of its labels, as MultiLabelBinarizer's inverse_transform does"
        )


def _find_printed_lists(cells: set[str]) -> set[str]:
    """The other cells show whether [a] is a list of one, and [0, 5] an interval."""
    bracketed = {cell for cell in cells if cell.lstrip().startswith(("[", "(", "{"))}
    if any(map(_HALF_OPEN_INTERVAL.fullmatch, bracketed)):
        return set()
    lists = set(filter(_is_list, bracketed))
    if any("," in cell and not _QUOTED.search(cell) for cell in lists):
        return lists | {cell for cell in bracketed if cell.lstrip().startswith("[")}
    return lists


def _is_list(cell: str) -> bool:
    """Say if it is surely a printed collection. [sic] and the interval (0, 5) are names."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return False
    if cell[0] == "[" and ("," in cell or _NUMBERS.fullmatch(cell)):
        return True
    return bool(_QUOTED.search(cell) and _BETWEEN_ITEMS.fullmatch(_QUOTED.sub("", cell[1:-1])))


def _list_items(cell: str, separator: str | None) -> list[str]:
    """Read a list, tuple, set or array, as Python, NumPy, JSON, Spark or PostgreSQL prints it."""
    cell = _NUMPY_NUMBER.sub(r"\1", cell)
    inner = _unwrap(cell, _BRACKETS)
    if inner == cell:
        return [cell]
    if _NUMBERS.fullmatch(cell):
        return inner.replace(",", " ").split()
    if not _BETWEEN_ITEMS.fullmatch(_QUOTED.sub("", inner)):
        return [_unwrap(name.strip(), _QUOTES) for name in inner.split(separator or ",")]
    return list(map(unquote, _QUOTED.findall(inner))) or inner.replace(",", " ").split()


def _without_prefixes(cell: str, form: LabelFormat) -> list[str]:
    if not cell.startswith(form.prefix):
        return [cell]
    cell = cell.removeprefix(form.prefix)
    if cell in form.known_names:
        return [cell]
    names = [cell] if cell.endswith(form.prefix) else cell.split(form.prefix)
    if form.exact:
        return [name.strip() for name in names]
    return [name.strip(" \t,;|") or name.strip() for name in names]


def _unwrap(name: str, pairs: Collection[str]) -> str:
    return name[1:-1].strip() if len(name) > 1 and name[0] + name[-1] in pairs else name


# One class in several spellings


def merge_spellings(counts: dict[str, int], known: Collection[str]) -> dict[str, str]:
    """Map each other spelling of a class to the known one, or else to the commonest tidy one."""
    groups = defaultdict(list)
    for name in counts.keys() | known:
        groups[_normalise(name).lower()].append(name)
    several = {key: sorted(names) for key, names in groups.items() if len(names) > 1}
    in_cases = [key for key, names in several.items() if len(set(map(_normalise, names))) > 1]
    is_case_careless = any(len(key) > _MAX_SYMBOL_LENGTH for key in in_cases)

    def preference(name: str) -> tuple[bool, bool, int]:
        return name in known, name == _normalise(name), counts.get(name, 0)

    merged = {}
    for key, names in several.items():
        is_symbol = len(key) <= _MAX_SYMBOL_LENGTH and not is_case_careless
        is_case_meant = is_symbol or sum(name in known for name in names) > 1
        best = max(names, key=preference)
        for name in (name for name in names if name not in known):
            same_case = [other for other in names if _normalise(other) == _normalise(name)]
            merged[name] = max(same_case, key=preference) if is_case_meant else best
            if merged[name] != best and merged[name] not in known:
                raise InputError(
                    f"the labels {best[:60]!r} and {name[:60]!r} differ only in case. If they are "
                    f"one class, spell them alike; {EXACT_ADVICE}"
                )
    return merged


def _normalise(name: str) -> str:
    """Remove the differences, other than case, that never tell two classes apart."""
    if name.isascii() and name.isalnum():
        return name
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).split())
    bare = _unwrap(plain.strip(" ,;"), (*_QUOTES, "[]")).removeprefix(PREFIX) or plain
    whole = _WHOLE_FLOAT.fullmatch(bare)
    return whole[1] if whole else bare


# Labels that were joined


def refuse_joined(names: Collection[str], known: Collection[str]) -> None:
    """Refuse a set in which some labels seem to be lists of the others."""
    keys = {_unwrap(_normalise(name), _BRACKETS).lower(): name for name in chain(names, known)}
    for separator in (*_SEPARATORS, *_WORD_SEPARATORS):
        joined = {
            name: parts
            for key, name in keys.items()
            if separator in name and name not in known
            if len(parts := _parts(key, separator)) > 1
        }
        if suspects := _find_joined(joined, keys, separator):
            raise InputError(
                f"the label {suspects[0][:60]!r} seems to be several labels in one. If it is, set "
                f"`label_separator` to {separator!r}; {EXACT_ADVICE}"
            )


def _parts(key: str, separator: str) -> list[str]:
    parts = key.split(separator.strip() or " ")  # a key has a space for any white space
    return [_unwrap(part.strip(), _QUOTES) for part in parts if part.strip()]


def _find_joined(
    joined: dict[str, list[str]], classes: Collection[str], separator: str
) -> list[str]:
    """Return the names whose parts behave as labels do, and not as those of "Washington, D.C."."""
    of_classes = [name for name, parts in joined.items() if all(p in classes for p in parts)]
    if separator in _WORD_SEPARATORS:  # "science fiction" may stand beside both of its words
        is_usual = len(of_classes) > 1 and 4 * len(of_classes) > len(joined)
        return of_classes if is_usual else []
    if of_classes:
        return of_classes
    if separator != "#":  # as in C#7
        unspaced = re.compile(rf"{re.escape(separator)}[^\W\d_]").search
        with_class = (name for name, parts in joined.items() if any(p in classes for p in parts))
        if suspects := list(filter(unspaced, with_class)):
            return suspects
    # Labels may seldom stand alone. They still recur, and in any position, unlike a city's state.
    uses = Counter(chain.from_iterable(map(set, joined.values())))
    leading = {parts[0] for parts in joined.values()}
    following = {part for parts in joined.values() for part in parts[1:] if part != parts[0]}
    if leading.isdisjoint(following) and following.isdisjoint(classes):
        return []
    recurring = [
        n for n, parts in joined.items() if all(uses[p] + (p in classes) > 1 for p in parts)
    ]
    return recurring if 2 * len(recurring) > len(joined) else []
