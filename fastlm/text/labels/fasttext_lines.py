"""fastText's lines, in which any word that starts with a prefix is a label."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastlm._base.arrays import Int32s, Int64s, slices
from fastlm._base.errors import InputError
from fastlm._native.text.tokens import renumber
from fastlm.io.decoding import BYTE_ORDER_MARK
from fastlm.text.corpora.encoder import Encoded, count_ids, sort_by_count
from fastlm.text.corpora.resources import Resources
from fastlm.text.labels import label_names
from fastlm.text.labels.label_names import EXACT_ADVICE, LabelFormat
from fastlm.text.vocab.vocabulary import Vocabulary

PREFIX = label_names.PREFIX

_CHUNK_TOKENS = 1 << 20
_CUT_NAME = re.compile(r"""\[['"].*|"\w[^"]*|\[\w[^\]]*""")  # the start of a list or of a quotation
_STRAY_MARKS = "\"',;[("


def line_advice(prefix: str) -> str:
    return f"Each line must be like '{prefix}sport The match ended in a draw'"


class LabelSplitter:
    """Takes the labels out of a line before a tokeniser can split them."""

    def __init__(self, prefix: str, *, up_to_tab: bool = False, checked: bool = False) -> None:
        """With `checked`, a label that a quote or a comma would hide in the text is refused."""
        literal = re.escape(prefix)  # a pattern that starts with it is searched for far faster
        name = r"[^\t\n]*(?=\t)|\S*" if up_to_tab else r"\S*"
        self._split = re.compile(rf"{literal}(?<!\S{literal})({name})\s?").split
        self._prefix = prefix
        self._checked = checked

    def __call__(self, line: str) -> tuple[str, list[str]]:
        if not isinstance(line, str):  # for the corpus to refuse
            return line, []
        parts = self._split(line)
        text = "".join(parts[::2])
        if self._checked and self._prefix in text:
            refuse_hidden_labels(text.split(), self._prefix)
        return text, parts[1::2]


def refuse_hidden_labels(words: Iterable[str], prefix: str) -> None:
    """Refuse a word such as "__label__a with its quote, which would be read as text."""
    for word in words:
        before, found, _ = word.partition(prefix)
        if found and before.endswith((*_STRAY_MARKS, BYTE_ORDER_MARK)):
            raise InputError(
                f"{word[:60]!r} has a label with {before[-1]!r} in front of it. "
                f"{line_advice(prefix)}. If it is a table, name its `label_field` and "
                "`text_field`; to read such words as text, set `exact_labels`"
            )


def words_containing(vocabulary: Vocabulary, prefix: str) -> list[str]:
    """Return the words that have the prefix after their start."""
    matches = re.finditer(re.escape(prefix.encode()), vocabulary.text.data)
    positions = np.fromiter((match.start() for match in matches), np.int64)
    types = np.searchsorted(vocabulary.offsets, positions, "right") - 1
    inner = np.unique(types[vocabulary.offsets[types] < positions])
    return list(map(str, vocabulary.take(inner)))


def refuse_spaced_labels(batches: Iterable[list[str]], form: LabelFormat) -> Iterator[list[str]]:
    """Pass batches of lines on, and then refuse any such as "__label__wild bird<tab>text".

    What precedes the tab may also be a title, but titles do not repeat.
    """
    literal = re.escape(form.prefix)
    find = re.compile(rf"\n({literal}\S*(?: +{literal}\S*)* +(?!{literal})\S[^\t\n]*)\t").findall
    cells: dict[str, None] = {}
    lines = 0
    for batch in batches:
        block = "\n".join(["", *map(str, batch)])
        cells |= dict.fromkeys(find(block))
        lines += block.count("\n" + form.prefix)
        yield batch
    is_known = any(cell.removeprefix(form.prefix) in form.known_names for cell in cells)
    if is_known or 0 < 2 * len(cells) <= lines:
        raise InputError(
            f"{next(iter(cells))[:60]!r} stands before a tab. If all of it is the label, set "
            "`label_separator` to 'tab'; if a label ends at a space, set `exact_labels`"
        )


def has_label_column(head: list[Any], form: LabelFormat) -> bool:
    """Say if the first lines have a tab after their labels, and no option says where those end."""
    if form.exact or form.separator == "\t":
        return False
    lines = [line for line in head if isinstance(line, str) and line.startswith(form.prefix)]
    return 2 * sum("\t" in line for line in lines) > len(lines)


def check_names(names: list[str], ids: Int32s, form: LabelFormat) -> None:
    """Refuse labels that a wrong separator has made. `ids` are their occurrences."""
    prefix = form.prefix
    if "" in names:
        raise InputError(f"{prefix!r} stands alone, without a label. {line_advice(prefix)}")
    cut = (name for name in filter(_CUT_NAME.fullmatch, names) if name not in form.known_names)
    if not form.exact and (name := next(cut, None)):
        raise InputError(
            f"the label {(prefix + name)[:60]!r} starts a list or a quotation, but each label "
            f"needs its own prefix and ends at a space. {line_advice(prefix)}; {EXACT_ADVICE}"
        )
    runs_on = re.compile(f"[,;](?!{re.escape(prefix)})[^_]").search
    joined = np.array([bool(runs_on(n)) and n not in form.known_names for n in names], bool)
    counts = np.bincount(ids, minlength=len(names))[joined]
    if 2 * counts.sum() <= len(ids) or form.separator:
        return
    if form.exact and np.median(counts) > 1:  # most first words of texts occur once
        return
    raise InputError(
        f"the label {(prefix + names[joined.argmax()])[:60]!r} runs into what follows it. "
        f"{line_advice(prefix)}. If it is a table, name its `label_field` and `text_field`; if it "
        f"is several labels, set `label_separator`; {EXACT_ADVICE}"
    )


def find_labels(encoded: Encoded, prefix: str) -> tuple[Int64s, list[str], Int32s, Int64s]:
    """Return the types that are labels, their names, and as CSR each line's indices into them."""
    ids, offsets, vocabulary = encoded
    types = types_starting_with(vocabulary, prefix)
    numbers = np.full(len(vocabulary), -1, np.int32)
    numbers[types] = np.arange(len(types))
    is_label = numbers >= 0
    found = [np.flatnonzero(is_label.take(ids[part])) + part.start for part in _chunks(len(ids))]
    positions = np.concatenate(found)
    names = [str(word).removeprefix(prefix) for word in vocabulary.take(types)]
    return types, names, numbers[ids[positions]], np.searchsorted(positions, offsets)


def types_starting_with(vocabulary: Vocabulary, prefix: str) -> Int64s:
    start = prefix.encode()
    types = np.flatnonzero(np.diff(vocabulary.offsets) >= len(start))
    for index, byte in enumerate(start):
        types = types[vocabulary.text[vocabulary.offsets[types] + index] == byte]
    return types


def _chunks(tokens: int) -> list[slice]:
    """Even an empty corpus has one, so that there is something to concatenate."""
    return slices(max(1, tokens), _CHUNK_TOKENS)


def drop_types_and_lines(
    encoded: Encoded, types: Int64s, lines: Int64s, resources: Resources
) -> Encoded:
    """Return what would have been read without these types and lines."""
    ids, offsets, vocabulary = encoded
    is_kept_type = np.ones(len(vocabulary), bool)
    is_kept_type[types] = False
    starts = offsets[lines]
    ends = offsets[lines + 1]
    removed = np.zeros(len(offsets), np.int64)  # tokens of the line before each offset
    with resources.open_arrays() as (spool, _):
        for part in _chunks(len(ids)):
            kept = is_kept_type.take(ids[part])
            near = slice(np.searchsorted(ends, part.start), np.searchsorted(starts, part.stop))
            if len(starts[near]):  # stretches of kept and of dropped tokens alternate
                edges = np.column_stack([starts[near], ends[near]]).ravel() - part.start
                lengths = np.diff(edges.clip(0, len(kept)), prepend=0, append=len(kept))
                kept &= np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
            np.add.at(removed, offsets.searchsorted(np.flatnonzero(~kept) + part.start, "right"), 1)
            spool.extend(ids[part][kept])
        ids = spool.finish()
    offsets = np.delete(offsets - removed.cumsum(), lines + 1)
    if not (ends > starts).any():  # then the other types keep their counts, and their order
        renumber(ids, np.cumsum(is_kept_type, dtype=np.int32) - 1)
        return Encoded(ids, offsets, vocabulary.take(np.flatnonzero(is_kept_type)))
    counts = count_ids(ids, len(vocabulary))
    counted = Vocabulary(vocabulary.text, vocabulary.offsets, counts, vocabulary.integer)
    ids, offsets, counted = sort_by_count(Encoded(ids, offsets, counted), resources.threads)
    bounds = counted.offsets[: np.count_nonzero(counts) + 1]  # the types that are gone come last
    text = counted.text[: bounds[-1]]
    counts = counted.counts[: len(bounds) - 1]
    return Encoded(ids, offsets, Vocabulary(text, bounds, counts, counted.integer))
