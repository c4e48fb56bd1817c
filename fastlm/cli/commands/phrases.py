"""fastlm phrases."""

from typing import Any

import click

from fastlm.cli import corpora, options
from fastlm.cli.options import Arguments, Option, setting_options
from fastlm.cli.output import print_result, report
from fastlm.cli.saving import save_or_rescue
from fastlm.io.files import STDOUT_NAMES
from fastlm.io.output_formats import FASTLM, TEXT, choose_format
from fastlm.text.phrases.model import Phrases


@corpora.corpus_command(
    options.output_option(
        "Write the text with its phrases joined. A .fastlm file gets the phrases themselves."
    ),
    Option("--save-model FILE", "Save the phrases, for --phrases-from.", options.MODEL_OUTPUT),
    Option("--topn --top", "How many phrases to list.", click.IntRange(0), default=20),
    options.SCHEDULER,
    settings=setting_options(Phrases),
    reading=[corpora.PROSE_TOKENIZER, *corpora.FILE_READING],
)
def phrases(args: Arguments) -> None:
    """Find phrases such as new_york, list the best, and write the text with them joined.

    \b
    fastlm phrases corpus.txt -o joined.txt --passes 2
    fastlm phrases corpus.txt -o phrases.fastlm --scoring npmi
    """
    model = Phrases(**args.settings)
    as_text = args.output is not None and choose_format(args.output, TEXT, FASTLM) is TEXT
    corpus = None
    if args.scheduler and as_text:
        raise click.UsageError("A cluster only learns phrases: give -o a name that ends in .fastlm")
    if args.scheduler:
        corpora.run_on_cluster("fit", model, args)
    else:
        corpus = corpora.read_corpus(args, model)
        fit: Any = model.fit_transform if as_text else model.fit
        fitted = fit(corpus, progress=args.progress)
    if as_text:  # the joined corpus holds the phrases too, so it is what to rescue
        save_or_rescue(fitted, None, {args.save_model: model.save, args.output: fitted.save_text})
    else:
        save_or_rescue(model, args.save_model, {args.output: model.save})

    scores = model.scores
    best = sorted(scores, key=scores.__getitem__, reverse=True)[: args.topn]
    if args.output not in STDOUT_NAMES:
        records = [{"phrase": phrase, "score": scores[phrase]} for phrase in best]
        print_result(args.json, records, ((phrase, f"{scores[phrase]:.3f}") for phrase in best))
    advice = "" if scores else " Lower --threshold or --min-count to find some."
    where = "" if corpus is None else f" in {corpus.token_count:,} tokens"
    split = f"The tokeniser was {model.tokenizer_.name}."
    report(f"Found {len(scores):,} phrases{where}.{advice} {split}")
