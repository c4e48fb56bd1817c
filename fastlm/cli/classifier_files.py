"""Reading and writing classifiers, and the options for their labelled texts and predictions."""

import os

import fastlm
from fastlm._base.pages import MIN_MAPPED_FILE_BYTES
from fastlm.cli.options import Option
from fastlm.formats.fasttext import read_start, starts_as_fasttext
from fastlm.io.container import container_kind
from fastlm.io.files import format_suffix, local_name, open_bytes
from fastlm.io.output_formats import FASTLM, FASTTEXT, FASTTEXT_QUANTISED, choose_format
from fastlm.text.labels.fasttext_lines import PREFIX
from fastlm.text.sources.spans import can_reread

LABELLING = [
    Option(
        "--text-field --field NAME",
        "The column or JSON key that holds the text, by name or by number. With 2,3, two columns "
        "are joined.",
        str,
        "text",
    ),
    Option("--label-field NAME", "The column or JSON key that holds the labels.", str, "label"),
    Option("--label-prefix TEXT", "The prefix that marks a label in a line of text.", str, PREFIX),
    Option(
        "--label-separator TEXT",
        "The separator between several labels in one cell, such as a comma, or the word tab.",
    ),
    Option(
        "--exact-labels",
        "Take the labels as written, without merging their spellings or splitting cells.",
        bool,
    ),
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
        "0; for a multi-label model without --topn, its tuned threshold",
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
    mmap = mmap and is_file and os.path.getsize(local_name(path)) >= MIN_MAPPED_FILE_BYTES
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
