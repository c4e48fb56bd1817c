"""BEIR's folder layout: corpus.jsonl, queries.jsonl, and a file for each split in qrels/.

Thakur et al. (2021), BEIR: A Heterogeneous Benchmark for Zero-shot Evaluation of Information
Retrieval Models. A record has an `_id`, a `text` and, if it is a document, a `title`.
"""

import os
import re
from pathlib import Path

from fastlm._base.checks import check_type
from fastlm._base.errors import InputError
from fastlm.io.files import PathLike, check_path, display_name, local_name
from fastlm.text.sources.file_forms import has_record_suffix, head_lines

ID = "_id"
TEST = "test"

_PLAIN_ID = re.compile(rf'"{ID}"\s*:\s*["\d]')  # that of a MongoDB export is an object
_TITLE = re.compile(r'"title"\s*:')


def is_beir(path: object) -> bool:
    if not isinstance(path, str | os.PathLike):
        return False
    folder = Path(local_name(path))
    return os.path.isdir(folder) and all(_find(folder, name) for name in ("corpus", "queries"))


def records_file(folder: PathLike, name: str) -> str:
    """Find the file of the "corpus" or of the "queries"."""
    check_path(folder)
    if file := _find(Path(local_name(folder)), name):
        return file
    raise InputError(
        f"{display_name(folder)} is no folder in BEIR's layout: it has no {name}.jsonl"
    )


def judgements_file(folder: PathLike, split: str = TEST) -> str:
    check_type("split", split, str)
    files = sorted(Path(local_name(folder), "qrels").glob("[!.]*"), reverse=True)
    splits = {file.name.partition(".")[0]: str(file) for file in files}
    if split not in splits:
        others = f": set `split` to {' or '.join(sorted(splits))}" if splits else ""
        raise InputError(f"{display_name(folder)} has no judgements in qrels/{split}.tsv{others}")
    return splits[split]


def text_fields(file: str, encoding: str) -> list[str] | None:
    """Return the keys of the text if a file has BEIR's records, and otherwise None."""
    lines = list(filter(str.strip, head_lines(file, encoding))) if has_record_suffix(file) else []
    if not (lines and _PLAIN_ID.search(lines[0])):
        return None
    return ["title", "text"] if any(map(_TITLE.search, lines)) else ["text"]


def _find(folder: Path, name: str) -> str | None:
    """The file may be compressed."""
    return min(map(str, folder.glob(f"{name}.jsonl*")), default=None)
