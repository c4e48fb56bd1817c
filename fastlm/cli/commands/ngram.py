"""fastlm train ngram, and fastlm perplexity."""

import math
from dataclasses import asdict
from functools import partial

import click

from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, Option, argument, command, setting_options
from fastlm.cli.output import print_result, report_written, spelling
from fastlm.cli.saving import save_or_rescue
from fastlm.io.container import container_kind
from fastlm.io.decoding import check_encoding
from fastlm.io.output_formats import ARPA, FASTLM, choose_format
from fastlm.models.ngram.conversion import check_exportable
from fastlm.models.ngram.model import NGram
from fastlm.text.sources.reader import list_files
from fastlm.text.vocab.lexicon import choose_words


@corpora.corpus_command(
    options.output_option("Write the model, as .fastlm or else as ARPA.", required=True),
    settings=setting_options(NGram),
)
def ngram(args: Arguments) -> None:
    """An n-gram language model, from a sentence on each line.

    \b
    fastlm train ngram corpus.txt -o model.arpa --order 5 --memory 1GB
    fastlm train ngram corpus.txt -o model.fastlm --smoothing add-k --k 0.1
    """
    model = NGram(**args.settings)
    as_arpa = choose_format(args.output, ARPA, FASTLM) is ARPA
    if as_arpa and model.smoothing != "kneser-ney":
        raise click.UsageError("ARPA holds only kneser-ney models: end the output with .fastlm")
    corpus = corpora.read_corpus(args, model)
    if as_arpa:
        choose = partial(choose_words, model, corpus.vocabulary, corpus.tokenizer)
        check = partial(check_exportable, tokenizer=corpus.tokenizer)
        corpora.check_words(check, corpus, lambda: choose().vocabulary)
    model.fit(corpus, progress=args.progress)
    save_or_rescue(model, None, {args.output: model.save_arpa if as_arpa else model.save})
    words = len(model.vocabulary)
    counts = model.ngram_counts
    what = f"{sum(counts):,} n-grams over {words:,} words"
    report_written(args, what, words=words, ngrams=counts, discounts=model.discounts)


@command(
    argument("path", "MODEL"),
    argument("sources", "TEXT..."),
    corpora.tokenizer_option("the model's"),
    Option("--model-encoding", "The encoding of an ARPA file.", default="utf-8"),
    options.JSON,
    reading=[corpora.FIELD, corpora.WHOLE_FILES, options.ENCODING, corpora.WORKERS],
)
def perplexity(args: Arguments) -> None:
    """Measure how well an n-gram model, ARPA or .fastlm, predicts a text.

    \b
    fastlm perplexity model.arpa test.txt
    """
    check_encoding(args.encoding or "utf-8")
    for source in args.sources:  # a missing text is found before a large model is read
        list_files(source)
    model = _read_model(args.path, args.tokenizer, args.model_encoding, args.workers)
    args.reading["tokenizer"] = model._lexicon.tokenizer
    score = model.evaluate(corpora.read_corpus(args))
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


def _read_model(path: str, tokenizer: str | None, encoding: str, workers: int | None) -> NGram:
    workers = NGram.workers if workers is None else workers
    if container_kind(path) is None:
        with spelling(encoding="--model-encoding"):
            return NGram.load_arpa(path, tokenizer=tokenizer, encoding=encoding, workers=workers)
    return NGram.load(path, tokenizer=tokenizer, mmap=True, verify=True).set_params(workers=workers)
