"""fastlm predict."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click
import numpy as np

from fastlm._base.errors import SettingError
from fastlm.cli import corpora, options
from fastlm.cli.classifier_files import RANKING, read_classifier
from fastlm.cli.options import Arguments, Option, argument, command
from fastlm.cli.prediction_format import LabelNames, Predictions
from fastlm.cli.records.batch import Batch, Mask
from fastlm.cli.records.command import FIELD, OPTIONS, filter_files
from fastlm.io.tables.table import list_names
from fastlm.models.classifier.prediction import Utf8Lines
from fastlm.text.labels.fasttext_lines import PREFIX

_BATCH_PREDICTIONS = 1 << 16


@command(
    argument("path", "MODEL"),
    argument("files", "[TEXT]..."),
    Option("--probabilities", "Print each label's probability after it.", bool),
    Option(
        "--keep LABEL", "Write only the records with this label. May be repeated.", multiple=True
    ),
    Option(
        "--drop LABEL", "Leave out the records with this label. May be repeated.", multiple=True
    ),
    Option("--json", "Write JSON lines: each record with its labels and probabilities.", bool),
    FIELD,
    options.ENCODING,
    *OPTIONS,
    corpora.WORKERS,
    options.SCHEDULER,
    ranking=RANKING,
)
def predict(args: Arguments) -> None:
    """Label or filter each line or record of files, folders or standard input, in order.

    \b
    fastlm predict model.fastlm texts.txt --top 3 --probabilities
    fastlm predict lid.176.ftz pages.jsonl.gz --keep de --threshold 0.8 -o german.jsonl.gz
    fastlm predict quality.fastlm shards/ --key quality -o scored/
    """
    if (args.keep or args.drop) and args.probabilities and not (args.json or args.key):
        raise click.UsageError(
            "--keep and --drop copy records as they are: for probabilities, add --json or --key"
        )
    filter_files(args, partial(_Labeller, args))


class _Labeller:
    def __init__(self, args: Arguments) -> None:
        # The pickle of a mapped model only names the file, which a cluster's workers may not have.
        self._model = read_classifier(args.path, mmap=not args.scheduler).set_params(workers=1)
        self._ranking = args.ranking
        self._with_probabilities = bool(args.probabilities)
        classes = self._model.classes_.tolist()
        self._labels = LabelNames(classes)
        self._kept = _label_mask(classes, args.keep, "keep") if args.keep else None
        self._dropped = _label_mask(classes, args.drop, "drop") if args.drop else None
        self.filters = bool(args.keep or args.drop)
        # This also refuses a bad option before any input is read.
        labels_per_text = self._model.rank([""], **args.ranking)[0].shape[1]
        self.max_texts = max(1, _BATCH_PREDICTIONS // labels_per_text)

    def __call__(self, batch: Batch) -> tuple[Predictions, Mask]:
        ids, probabilities = self._model.rank(Utf8Lines(batch.utf8), **self._ranking)
        is_kept = np.ones(len(ids), bool)
        if self._kept is not None:
            is_kept &= self._kept[ids].any(1)
        if self._dropped is not None:
            is_kept &= ~self._dropped[ids].any(1)
        return Predictions(ids, probabilities, self._labels, self._with_probabilities), is_kept


def _label_mask(classes: list[Any], names: Sequence[str], option: str) -> Mask:
    """Its last item is for the index -1."""
    indices = {str(label): index for index, label in enumerate(classes)}
    mask = np.zeros(len(classes) + 1, bool)
    for name in names:
        index = indices.get(name, indices.get(name.removeprefix(PREFIX)))
        if index is None:
            raise SettingError(
                f"`{option}` names {name!r}, which is none of the model's {len(classes):,} labels, "
                f"such as {list_names(indices)}"
            )
        mask[index] = True
    return mask
