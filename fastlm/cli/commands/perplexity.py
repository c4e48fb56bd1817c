"""fastlm perplexity."""

import math
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, ClassVar

import click
import numpy as np

from fastlm._base.arrays import Float64s
from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, Option, argument, command
from fastlm.cli.output import print_result, spelling
from fastlm.cli.records.batch import Batch, Mask
from fastlm.cli.records.command import FIELD, OPTIONS, filter_files
from fastlm.io.container import container_kind
from fastlm.io.decoding import check_encoding
from fastlm.models.ngram.model import NGram
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.listing import list_files

_BATCH_TEXTS = 1 << 16
_FOR_EACH = {"min_perplexity", "max_perplexity", *(str(option.name) for option in OPTIONS)}


@command(
    argument("path", "MODEL"),
    argument("files", "[TEXT]..."),
    Option("--each", "Give each line or record its own perplexity, in order.", bool),
    Option("--max-perplexity --max", "Write only the records up to this perplexity.", float),
    Option("--min-perplexity --min", "Write only the records from this perplexity on.", float),
    corpora.tokenizer_option("the model's"),
    Option("--model-encoding", "The encoding of an ARPA file.", default="utf-8"),
    Option("--json", "Print JSON; with --each, each record with its perplexity.", bool),
    *OPTIONS,
    reading=[FIELD, corpora.WHOLE_FILES, options.ENCODING, corpora.WORKERS],
)
def perplexity(args: Arguments) -> None:
    """Measure how well an n-gram model, ARPA or .fastlm, predicts a text or each of its records.

    \b
    fastlm perplexity model.arpa test.txt
    fastlm perplexity model.fastlm pages.jsonl --each --json
    fastlm perplexity model.fastlm shards/ --each --max-perplexity 800 -o fluent/
    """
    if args.each:
        options.refuse(args.reading.keys() & {"whole_files"}, "--each scores lines or records")
        filter_files(args, partial(_RecordScorer, args))
        return
    given = {name for name in _FOR_EACH - {"progress"} if getattr(args, name) is not None}
    options.refuse(given, "it goes with --each")
    if not args.files:
        raise click.UsageError("Missing argument 'TEXT...'")
    check_encoding(args.encoding or "utf-8")
    for name in args.files:  # a missing text is found before a large model is read
        list_files(name)
    model = _read_model(args)
    tokenizer = model._lexicon.tokenizer
    score = model.evaluate(
        Corpus(corpora.as_source(args.files), tokenizer=tokenizer, **args.reading)
    )
    rows = [
        ("perplexity", f"{score.perplexity:,.2f}"),
        ("perplexity of known words", f"{score.known_perplexity:,.2f}"),
        ("cross-entropy in bits", f"{score.cross_entropy:.4f}"),
        ("unknown words", f"{score.unknown_rate:.2%}"),
        ("words", f"{score.words:,}"),
        ("sentences", f"{score.sentences:,}"),
    ]
    # JSON has no infinity.
    finite = {name: x if math.isfinite(x) else None for name, x in asdict(score).items()}
    print_result(args.json, finite, rows)


def _read_model(args: Arguments) -> NGram:
    path, tokenizer = args.path, args.tokenizer
    workers = NGram.workers if args.workers is None else args.workers
    if container_kind(path) is None:
        with spelling(encoding="--model-encoding"):
            encoding = args.model_encoding
            return NGram.load_arpa(path, tokenizer=tokenizer, encoding=encoding, workers=workers)
    return NGram.load(path, tokenizer=tokenizer, mmap=True, verify=True).set_params(workers=workers)


@dataclass(frozen=True)
class _Perplexities:
    values: Float64s
    names: ClassVar[tuple[str, ...]] = ("perplexity",)

    def select(self, kept: Mask) -> "_Perplexities":
        return _Perplexities(self.values[kept])

    def as_text(self) -> str:
        return "\n".join([*self.as_cells()[0], ""])

    def as_json(self) -> list[list[str]]:
        return [["null" if cell == "inf" else cell for cell in self.as_cells()[0]]]

    def as_cells(self) -> list[list[str]]:
        return [list(map(repr, self.values.tolist()))]

    def as_arrow(self, arrow: Any) -> list[Any]:
        return [arrow.array(self.values)]


class _RecordScorer:
    max_texts = _BATCH_TEXTS

    def __init__(self, args: Arguments) -> None:
        self._least = 0.0 if args.min_perplexity is None else args.min_perplexity
        self._most = math.inf if args.max_perplexity is None else args.max_perplexity
        if not (self._least <= self._most and self._most >= 1):
            raise click.UsageError(
                "--max-perplexity must be at least 1, and no less than --min-perplexity"
            )
        self.filters = args.min_perplexity is not None or args.max_perplexity is not None
        self._model = _read_model(args)

    def __call__(self, batch: Batch) -> tuple[_Perplexities, Mask]:
        values = self._model._scorer(batch.texts).perplexities(batch.texts)
        is_within = (self._least <= values) & (values <= self._most) & np.isfinite(values)
        return _Perplexities(values), is_within | (not self.filters)
