"""Reading and writing classifiers, and the options for their labelled texts and predictions."""

import os

import fastlm
from fastlm.cli.options import Option
from fastlm.formats.fasttext import read_start, starts_as_fasttext
from fastlm.io.container import container_kind
from fastlm.io.files import format_suffix, local_name, open_bytes
from fastlm.io.output_formats import FASTLM, FASTTEXT, FASTTEXT_QUANTISED, choose_format
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.sources.spans import can_reread

_MIN_MAPPED_BYTES = 8 << 20  # a smaller file is read and verified in a few milliseconds

LABELLING = [
    Option(
        "--text-field --field NAME",
        "The text's key, heading or column number; 2,3 joins two.",
        str,
        "text",
    ),
    Option("--label-field NAME", "The labels' key, heading or column number.", str, "label"),
    Option("--label-prefix TEXT", "What marks a label in a plain line of text.", str, PREFIX),
    Option("--label-separator TEXT", "What stands between several labels in one cell, or tab."),
    Option("--exact-labels", "Take labels as written: merge no spellings, split no cells.", bool),
]
RANKING = [
    Option(
        "--topn --top",
        "The maximum number of labels for a text; -1 for all.",
        int,
        "1, or all for a multi-label model",
    ),
    Option(
        "--threshold",
        "The minimum probability of a predicted label.",
        float,
        "0, or without --topn a multi-label model's own",
    ),
]


def is_classifier(path: str) -> bool:
    """Look at the start of a file. A pipe cannot be looked at, so its name decides."""
    if not can_reread(path):
        return format_suffix(path) == ".ftz"
    if kind := container_kind(path):
        return kind == "classifier"
    with open_bytes(path) as file:
        start = file.peek()
    return starts_as_fasttext(start) and read_start(start, path)[0].model == "supervised"


def read_classifier(path: str, mmap: bool = False) -> "fastlm.Classifier":
    """With `mmap`, a large file is mapped, and so its checksums are not verified."""
    is_file = can_reread(path)
    mmap = mmap and is_file and os.path.getsize(local_name(path)) >= _MIN_MAPPED_BYTES
    model = None if is_file and not is_classifier(path) else fastlm.load(path, mmap=mmap)
    if not isinstance(model, fastlm.Classifier):
        raise fastlm.InputError(
            f"the model comes first, and {path} is not a classifier: see 'fastlm train classifier'"
        )
    return model


def names_fasttext_file(path: str) -> bool:
    """Refuse a name that stands for no format of a classifier."""
    return choose_format(path, FASTLM, FASTTEXT, FASTTEXT_QUANTISED) is not FASTLM


def write_classifier(model: "fastlm.Classifier", path: str) -> None:
    (model.save_fasttext if names_fasttext_file(path) else model.save)(path)
