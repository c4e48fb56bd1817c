"""fastlm compress."""

import os

import click

from fastlm._base.memory import describe_size
from fastlm.cli.classifier_files import (
    is_classifier,
    names_fasttext_file,
    read_classifier,
    write_classifier,
)
from fastlm.cli.corpora import WORKERS
from fastlm.cli.options import Arguments, Option, output_option, refuse
from fastlm.cli.output import report
from fastlm.cli.saving import require_fastlm_name
from fastlm.cli.vector_files import describe_shape, read_vectors, vector_command
from fastlm.io.files import local_name
from fastlm.vectors.word_vectors import WordVectors


@vector_command(
    output_option("Write this .fastlm file. A classifier may also be an .ftz file.", required=True),
    Option("--size SIZE", "Compress a classifier to this size, such as 2MB."),
    settings=[
        Option("--ratio", "Make vectors this many times smaller.", float, WordVectors.compress),
        Option("--seed", "The random seed of the quantiser.", int, WordVectors.compress),
        WORKERS,
    ],
)
def compress(args: Arguments) -> None:
    """Make vectors or a classifier smaller. Other commands read the result as it is.

    \b
    fastlm compress vectors.txt -o small.fastlm --ratio 10
    fastlm compress classifier.fastlm -o small.fastlm --size 2MB
    """
    if is_classifier(args.path):
        refuse([*args.loading, *args.settings.keys() & {"ratio"}], f"{args.path} is a classifier")
        if args.size is None:
            raise click.UsageError(f"{args.path} is a classifier: give a --size, such as 2MB")
        model = read_classifier(args.path).set_params(**args.settings)
        if names_fasttext_file(args.output):
            model._check_fasttext()
        write_classifier(model.compress(args.size), args.output)
        what = f"a classifier of {len(model.classes_):,} labels"
    else:
        if args.size is not None:
            raise click.UsageError("--size is for a classifier: give vectors a --ratio")
        require_fastlm_name(args.output)
        vectors = read_vectors(args.path, args.loading)
        vectors.compress(**args.settings).save(args.output)
        what = describe_shape(vectors)
    size = describe_size(os.path.getsize(local_name(args.output)))
    report(f"Wrote {what} to {args.output}, in {size}.")
