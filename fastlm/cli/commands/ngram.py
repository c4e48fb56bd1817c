"""fastlm train ngram."""

from functools import partial

import click

from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, setting_options
from fastlm.cli.output import report_written
from fastlm.cli.saving import save_or_rescue
from fastlm.io.output_formats import ARPA, FASTLM, choose_format
from fastlm.models.ngram.conversion import check_exportable
from fastlm.models.ngram.model import NGram
from fastlm.text.vocab.lexicon import choose_words


@corpora.corpus_command(
    options.output_option("Write the model to this .arpa or .fastlm file.", required=True),
    settings=setting_options(NGram),
)
def ngram(args: Arguments) -> None:
    """Train an n-gram language model. Each line is a sentence.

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
