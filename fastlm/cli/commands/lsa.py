"""fastlm train lsa."""

from functools import partial

import click

import fastlm
from fastlm.cli import corpora, options, vector_files
from fastlm.cli.options import Arguments, Option, setting_options, settings_of
from fastlm.cli.output import print_table, report_written
from fastlm.cli.saving import is_foreign_output
from fastlm.formats.word2vec import writable_words
from fastlm.models.lsa.model import LSA


@corpora.corpus_command(
    vector_files.TRAINED_OUTPUT,
    options.SAVE_MODEL,
    Option(
        "--topics", "Print the top terms of this many of the largest topics.", click.IntRange(1)
    ),
    settings=setting_options(LSA),
    reading=corpora.DOCUMENT_READING,
    writing=vector_files.WRITING,
)
def lsa(args: Arguments) -> None:
    """Train word vectors by LSA, the SVD of the TF-IDF matrix. Each line is a document.

    \b
    fastlm train lsa corpus.txt -o vectors.txt --topics 5
    """
    model = LSA(**args.settings)
    if args.output is None and args.save_model is None and args.topics is None:
        raise click.UsageError("Give -o for the vectors, --save-model or --topics")
    vector_files.check_suffix(args.output, args.writing, args.sources)
    as_word2vec = is_foreign_output(args.output)
    if as_word2vec and args.replace_spaces is None and (model.word_ngrams > 1 or model.max_n):
        raise click.UsageError("N-grams hold spaces: add --replace-spaces, or write a .fastlm file")
    corpus = corpora.read_corpus(args, model)
    if as_word2vec:
        names = settings_of(fastlm.BagOfWords).keys() & settings_of(LSA).keys()
        bag = fastlm.BagOfWords(**{name: getattr(model, name) for name in names})
        check = partial(writable_words, stand_in=args.replace_spaces)
        corpora.check_words(check, corpus, lambda: bag.fit(corpus).vocabulary)
    model.fit(corpus, progress=args.progress)
    vector_files.save_trained(model, args)

    values = model.singular_values.tolist()
    shown = model.topics()[: args.topics] if args.topics else []
    if not args.json:
        terms = [" ".join(f"{weight:+.2f} {term}" for term, weight in topic) for topic in shown]
        print_table((number, f"{values[number]:.3f}", line) for number, line in enumerate(terms))
    words = len(model.vocabulary)
    shape = f"{words:,} words x {model.vector_size}"
    report_written(
        args,
        shape,
        words=words,
        tokenizer=model.tokenizer_.name,
        singular_values=values,
        topics=shown,
    )
