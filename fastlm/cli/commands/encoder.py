"""fastlm train encoder."""

import click

from fastlm.cli import corpora, options, training
from fastlm.cli.options import INPUT, MODEL_OUTPUT, Arguments, Option, setting_options
from fastlm.cli.saving import save_or_rescue
from fastlm.models.encoder.model import TextEncoder
from fastlm.text.corpora.corpus import Corpus
from fastlm.text.sources.listing import list_all_files
from fastlm.text.sources.spans import can_reread


@corpora.corpus_command(
    Option(
        "-o --output FILE", "Write the model to this .fastlm file.", MODEL_OUTPUT, required=True
    ),
    Option(
        "--queries FILE",
        "Train on pairs: each query in this file is answered by the document on the same line.",
        INPUT,
    ),
    Option("--query-field NAME", "The column or JSON key of the queries, in --queries or CORPUS."),
    settings=setting_options(TextEncoder),
    start=[*training.STARTING, training.UPDATE],
    reading=corpora.DOCUMENT_READING,
)
def encoder(args: Arguments) -> None:
    """Train a text encoder, which embeds sentences and documents. Each line is a document.

    \b
    fastlm train encoder docs.txt -o encoder.fastlm
    fastlm train encoder faq.csv --query-field question --field answer -o encoder.fastlm
    """
    query_sources = _query_sources(args)
    model, method, keywords = training.choose_model(TextEncoder, args)
    if args.pretrained is not None:  # whose size need not be the encoder's
        model.set_params(vector_size=args.vector_size or TextEncoder.vector_size)
    training.keep_tokenizer(model, args)
    sources = [corpora.read_corpus(args, model)]
    if query_sources:
        reading = args.reading | {"tokenizer": sources[0].tokenizer, "field": args.query_field}
        options.take(reading, "phrases", "phrases_from")  # which that tokeniser has
        sources.insert(0, Corpus(corpora.as_source(query_sources), **reading))
    getattr(model, method)(*sources, **keywords)
    save_or_rescue(model, args.output, checkpoint=args.checkpoint)
    what = f"an encoder of {len(model.vocabulary):,} words x {model.vector_size}"
    training.report_trained(args, model, what, documents=len(sources[-1]))


def _query_sources(args: Arguments) -> list[str]:
    if args.queries is not None:
        return [args.queries]
    if args.query_field is None:
        return []
    if not all(map(can_reread, list_all_files(args.sources))):
        raise click.UsageError("--query-field reads the table twice: give a file, not a pipe")
    return args.sources
