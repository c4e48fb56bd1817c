"""Tells the kinds of text files apart by their first lines."""

import json
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fastlm._base.errors import InputError
from fastlm.evaluate import sets
from fastlm.evaluate.pairs import parse_pairs
from fastlm.evaluate.questions import parse_questions
from fastlm.formats.word2vec.layout import count_values, text_layout
from fastlm.io.decoding import decode
from fastlm.io.files import BLOCK_BYTES, Reader, format_suffix
from fastlm.io.tables.delimited import Form, read_delimited, tidy
from fastlm.text.labels.fasttext_lines import PREFIX, LineCutter

Facts = dict[str, Any]

_PROBED_LINES = 200
_SHOWN_LABELS = 5
_LONGEST_ITEM = 10_000  # characters in a line of an evaluation set, with any contexts
_TABLE = Form(lambda cells: False, 2, ("\t", ",", ";", "|"), has_documents=True)
# Files in which every line has one shape: the kind, the format, and what a line is.
_LINE_SHAPES = {
    r"\S+\s+Q?0\s+\S+\s+\d+\s+[-+.\de]+\s+\S+": ("run", "TREC", "hits"),
    r"\S+\s+Q?0\s+\S+\s+-?\d": ("judgements", "TREC", "judgements"),
    r"\S+ \d+": ("vocabulary", "Stanford GloVe", "words"),
}


@dataclass
class _Sample:
    name: str
    suffix: str
    lines: list[str]
    is_whole: bool
    scale: float | None
    """How many times as large the file is, if its size tells."""

    def __post_init__(self) -> None:
        self.filled = [line for line in map(str.strip, self.lines) if line]
        self.first = self.filled[:_PROBED_LINES]

    def counts(self, **counts: int) -> Facts:
        """Name a count so that nobody takes it for more than it is."""
        if self.is_whole:
            return counts
        if self.scale is None:
            return {f"{name}_at_least": count for name, count in counts.items()}
        rounded = {name: int(float(f"{count * self.scale:.2g}")) for name, count in counts.items()}
        return {f"{name}_estimate": count for name, count in rounded.items()}


def describe_text(file: Reader, path: str, size: int | None, encoding: str) -> Facts:
    start = file.peek()
    is_whole, scale = len(start) < BLOCK_BYTES, size and size / len(start)

    def sample(text: str) -> _Sample:
        lines = text.removesuffix("\n").split("\n") if text else []
        lines = lines if is_whole else lines[:-1] or lines
        return _Sample(file.name, format_suffix(path), lines, is_whole, scale)

    try:
        blocks = decode(file, encoding)
        own = sample("".join(blocks if is_whole else islice(blocks, 1)))
    except InputError:  # published vectors have words that are cut inside a character
        if found := _vectors(sample(start.decode("latin-1"))):
            return found
        raise
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about a reading that we only try
        for probe in _PROBES if own.first else ():
            with suppress(InputError):
                if found := probe(own):
                    return found
    lines = own.counts(lines=len(own.lines)) if is_whole or len(own.lines) > 1 else {}
    tokens = own.counts(tokens=sum(map(len, map(str.split, own.filled))))
    return {"kind": "text", "format": "lines", **lines, **tokens}


def _arpa(sample: _Sample) -> Facts | None:
    head = "\n".join(sample.filled[:1000])
    if not (found := re.search(r"^\\data\\((\nngram\s+\d+\s*=\s*\d{1,18})+)", head, re.M | re.I)):
        return None
    counts = list(map(int, re.findall(r"=\s*(\d+)", found[1])))
    return {"kind": "ngram", "format": "ARPA", "order": len(counts), "ngrams": counts}


def _json(sample: _Sample) -> Facts | None:
    text = "\n".join(sample.filled)
    if not (found := re.match(r'(\[\s*)?(?=\{\s*")', text)):
        return None
    try:
        first, end = json.JSONDecoder().raw_decode(text, found.end())
    except (ValueError, RecursionError):
        return None
    columns = list(first)
    if not found[1] and end > len(sample.filled[0]):  # one object over many lines
        return {"kind": "object", "format": "JSON", "keys": len(columns)}
    if found[1]:
        return {"kind": "table", "format": "JSON", "columns": columns}
    rows = sample.counts(rows=len(sample.filled))
    return {"kind": "table", "format": "JSON Lines", "columns": columns, **rows}


def _labelled(sample: _Sample) -> Facts | None:
    cut = LineCutter(PREFIX)
    if sample.suffix == ".csv" or 2 * sum(bool(cut(x)[1]) for x in sample.first) < len(
        sample.first
    ):
        return None
    labels = Counter(chain.from_iterable(cut(line)[1] for line in sample.filled))
    return {
        "kind": "labelled text",
        "format": f"{PREFIX} lines",
        **sample.counts(lines=len(sample.lines)),
        "labels" if sample.is_whole else "labels_at_least": len(labels),
        "top_labels": [label for label, _ in labels.most_common(_SHOWN_LABELS)],
    }


def _shaped(sample: _Sample) -> Facts | None:
    for shape, (kind, form, unit) in _LINE_SHAPES.items():
        if len(sample.first) > 1 and all(re.fullmatch(shape, line) for line in sample.first):
            return {"kind": kind, "format": form, **sample.counts(**{unit: len(sample.filled)})}
    return None


def _vectors(sample: _Sample) -> Facts | None:
    try:
        rows, size, above = text_layout("\n".join([*sample.first, ""]), sample.name, None, None)
    except InputError:
        return None
    body = sample.first[above:][:20]
    fitting = [line for line in body if count_values(line) == size == len(line.split()) - 1]
    # A corpus of ids has the same shape, but no fractions.
    has_fractions = any("." in line.split(None, 1)[1] for line in fitting)
    if 2 * len(fitting) <= len(body) or not (has_fractions or rows == len(sample.filled) - above):
        return None
    if rows is None:
        words = sample.counts(words=len(sample.filled) - above)
        return {"kind": "vectors", "format": "GloVe text", **words, "vector_size": size}
    return {"kind": "vectors", "format": "word2vec text", "words": rows, "vector_size": size}


def _evaluation_set(sample: _Sample) -> Facts | None:
    """The first lines settle it quickly, and then all that are at hand are counted."""
    if max(map(len, sample.first)) > _LONGEST_ITEM:
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "set")
        for lines in (sample.lines[:_PROBED_LINES], sample.lines):
            path.write_text("\n".join(lines), "utf-8")
            if (found := _read_set(path, sample)) is None:
                break
    return found


def _read_set(path: Path, sample: _Sample) -> Facts | None:
    """Any four words pass for a question, and most tables for pairs, so ask for more than that."""
    table = sets.read_rows(path, "utf-8")
    if sets.holds_similarities(table):
        pairs = parse_pairs(table, path)
        words = [word for pair in pairs for word in pair[:2]]
        is_bare = len(pairs) == len(list(table.rows)) and not any(map(str.isdecimal, words[::2]))
        if not (table.header or is_bare) or "".join(words).count(" ") > len(words) / 2:
            return None
        return {"kind": "similarity set", "format": "lines", **sample.counts(pairs=len(pairs))}
    sections = parse_questions(table, path)
    if not table.header and not any(line.startswith(":") for line in sample.first):
        return None
    counts = sample.counts(questions=sum(map(len, sections.values())))
    return {"kind": "analogy set", "format": "lines", **counts, "sections": list(sections)}


def _table(sample: _Sample) -> Facts | None:
    delimiter = read_delimited(iter(sample.lines), _TABLE, sample.name)[1]
    # Only below a header are quotes trusted to span lines.
    exact = Form(lambda cells: sum(map(bool, cells)) > 1, 1, (delimiter,), is_exact=True)
    header, _, cut = read_delimited(iter(sample.lines), exact, sample.name)
    rows = [header] if header else []
    with suppress(InputError):  # the sample may end inside quotes
        rows.extend(cells for _, cells in tidy(cut))
    width, even = max(Counter(map(len, rows)).items(), key=lambda item: item[1], default=(0, 0))
    is_prose = delimiter != "\t" and f"{delimiter} " in sample.first[0]
    is_regular = width > 1 and even > max(1, 0.9 * len(rows)) and not is_prose
    if not rows or not (is_regular or sample.suffix == ".csv"):
        return None
    first = next(row for row in rows if len(row) == width)
    facts = {"kind": "table", "format": "TSV" if delimiter == "\t" else "CSV"}
    facts["delimiter"] = delimiter if width > 1 else ","
    if not _is_header(first, rows[rows.index(first) + 1 :]):
        return {**facts, "column_count": width, **sample.counts(rows=len(rows))}
    return {**facts, "columns": first, **sample.counts(rows=len(rows) - rows.index(first) - 1)}


def _is_header(cells: list[str], below: list[list[str]]) -> bool:
    """A heading is short, no number, and not a common value of its column."""
    if any(len(cell) > 40 or re.fullmatch(r"[-+.\d]+", cell) for cell in cells):
        return False
    repeats = sum(any(a and a == b for a, b in zip(cells, row, strict=False)) for row in below)
    return repeats <= max(1, len(below) / 100)


_PROBES: list[Callable[[_Sample], Facts | None]] = [
    *(_arpa, _json, _labelled, _shaped),
    *(_vectors, _evaluation_set, _table),
]
