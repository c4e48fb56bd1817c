"""Finds the classes that labels stand for: splits cells, merges spellings, refuses what is unclear.

Everything here works on the distinct labels, so its cost does not grow with the number of texts.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, filterfalse
from typing import Any

from fastlm._base.arrays import Int64s
from fastlm._base.checks import check_flag
from fastlm._base.errors import InputError, SettingError
from fastlm.text.sources.printed_lists import unquote

PREFIX = "__label__"
EXACT_ADVICE = "to take the labels as they are written, set `exact_labels`"

_BRACKETS = ("[]", "()", "{}", "<>")
_QUOTES = ("''", '""')
_QUOTED = re.compile(r"""u?'(?:[^'\\]|\\.)*'|u?"(?:[^"\\]|\\.)*\"""")
_BETWEEN_ITEMS = re.compile(r"(?:[\s,()]|np\.str_|np\.int\d+|None|nan|[-\d.])*")
_NUMBERS = re.compile(r"\[[-\d.,\s]*\]")
_NUMPY_NUMBER = re.compile(r"np\.(?:int|float)\d+\(([-\d.]+)\)")
_HALF_OPEN_INTERVAL = re.compile(r"\([^,]+,[^,]+\]|\[[^,]+,[^,]+\)")
_PLAIN_NAME = re.compile(r'[A-Za-z](?: ?[!-~])*(?<![,;."])')
_STRAY_MARK = re.compile(r'^"(?=\w)|(?<=[^\W\d])[."]$')
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0*")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_BIT = r"(?:[01](?:\.0*)?|True|False|true|false)"
_INDICATOR_ROW = re.compile(rf"[\[(]?\s*{_BIT}(?:[\s,;|]+{_BIT})+\s*[\])]?")

_OTHER_COMMAS = "，、；｜\u060c\u061b"  # of Chinese, Japanese and Arabic
_SEPARATORS = (",", ";", "|", "#", "\t", "\n", "><", *_OTHER_COMMAS)
_UNSPACED_SEPARATOR = re.compile(rf"[,;|#{_OTHER_COMMAS}][^\s_]")
_WORD_SEPARATORS = ("/", "+", "&", " ")  # these are common inside the name of one class
_MIN_MOVABLE_PARTS = 3  # fewer may be chance, as Washington is both a city and a state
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
            names = _split(inner, form.separator)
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
        return _split(inner, separator or ",")
    return list(map(unquote, _QUOTED.findall(inner))) or inner.replace(",", " ").split()


def _split(cell: str, separator: str) -> list[str]:
    return [_unwrap(name.strip(), _QUOTES) for name in cell.split(separator)]


def _without_prefixes(cell: str, form: LabelFormat) -> list[str]:
    if not cell.startswith(form.prefix):
        return [cell]
    cell = cell.removeprefix(form.prefix)
    if cell in form.known_names:
        return [cell]
    names = [cell] if cell.endswith(form.prefix) else cell.split(form.prefix)
    if form.exact:
        return [name.strip() for name in names]
    return [_unwrap(name.strip(" \t,;|"), _QUOTES) or name.strip() for name in names]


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
    if _PLAIN_NAME.fullmatch(name):  # far faster
        return name
    plain = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFKC", name)).split())
    bare = _unwrap(plain.strip(" ,;"), (*_QUOTES, "[]")).removeprefix(PREFIX) or plain
    bare = _STRAY_MARK.sub("", bare)
    whole = _WHOLE_FLOAT.fullmatch(bare)
    return whole[1] if whole else bare


# Labels that were joined


def refuse_joined(names: Collection[str], known: Collection[str], sizes: Int64s) -> None:
    """Refuse a set in which some labels seem to be lists of the others.

    `sizes` counts each text's labels. Where texts have several, the lists have been read, and
    names such as "Paris, France" may well stand beside their parts.
    """
    if sizes.max(initial=0) > 1:
        known = {*known, *filterfalse(_UNSPACED_SEPARATOR.search, names)}
    keys = {name: _bare(name) for name in chain(names, known)}
    classes = set(keys.values())
    all_names = "".join(names)
    for separator in filter(all_names.__contains__, (*_SEPARATORS, *_WORD_SEPARATORS)):
        # A key is normalised, and has a space for any white space.
        in_key = unicodedata.normalize("NFKC", separator).strip() or " "
        joined = {
            name: parts
            for name in names
            if separator in name and name not in known
            if len(parts := [*filter(None, map(str.strip, keys[name].split(in_key)))]) > 1
        }
        are_unique = 2 * len(joined) > len(sizes)
        if suspects := _find_joined(joined, classes, separator, are_unique):
            raise InputError(
                f"the label {suspects[0][:60]!r} seems to be several labels in one. If it is, set "
                f"`label_separator` to {separator!r}; {EXACT_ADVICE}"
            )


def _bare(name: str) -> str:
    """Remove what would hide that a part of one name is another."""
    return _unwrap(_normalise(name), _BRACKETS).lower().replace("'", "").replace('"', "")


def _find_joined(
    joined: dict[str, list[str]], classes: set[str], separator: str, are_unique: bool
) -> list[str]:
    """Return the names whose parts behave as labels do, and not as those of "Washington, D.C.".

    `are_unique` says that few texts share such a name, as few share a whole list of tags.
    """
    of_classes = [name for name, parts in joined.items() if classes.issuperset(parts)]
    is_in_names = separator in _WORD_SEPARATORS  # "science fiction" may be beside both its words
    is_usual = len(of_classes) > 1 and 4 * len(of_classes) > len(joined)
    if of_classes and (is_usual or not is_in_names):
        return of_classes
    if is_in_names and not are_unique:
        return []
    # Labels may seldom stand alone. They still come in any position, unlike a city's state.
    leading = classes | {parts[0] for parts in joined.values()}
    movable = leading & {
        part for parts in joined.values() for part in parts[1:] if part != parts[0]
    }
    labels = movable if separator == "#" else movable | classes  # C is no label in C#Script
    with_label = [name for name, parts in joined.items() if not labels.isdisjoint(parts)]
    if len(movable) >= _MIN_MOVABLE_PARTS and 2 * len(with_label) > len(joined):
        return with_label
    if is_in_names:
        return []
    is_unspaced = re.compile(rf"{re.escape(separator)}[^\W\d_]").search
    unspaced = list(filter(is_unspaced, with_label))
    if unspaced or not movable:
        return unspaced
    uses = Counter(chain(classes, *map(set, joined.values())))
    recurring = [name for name, parts in joined.items() if all(uses[part] > 1 for part in parts)]
    return recurring if 2 * len(recurring) > len(joined) else []
