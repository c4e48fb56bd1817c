"""fastlm compress."""

import os
from typing import Any

import click

from fastlm.cli import opening, options, outputs
from fastlm.cli.classifier import write_classifier
from fastlm.cli.options import Options, given, take
from fastlm.cli.printing import report


@click.command()
@options.vector_file
@click.option(
    "-o", "--output", metavar="FILE", required=True, help=".fastlm; for a classifier, also .ftz."
)
@click.option("--ratio", type=float, help="So many times smaller; 2 is float16.  [default: 10]")
@click.option("--size", metavar="SIZE", help="Of a classifier's file, such as 2MB.")
@options.seed
@options.workers
def compress(output: str, **rest: Any) -> None:
    """Make vectors or a classifier smaller. Every command reads the result.

    \b
    fastlm compress vectors.txt -o small.fastlm --ratio 10
    fastlm compress classifier.fastlm -o small.fastlm --size 2MB
    """
    from fastlm._base.memory import describe_size
    from fastlm.io.files import local_name

    outputs.check_outputs([output], [rest["vector_file"]])
    shrink = _classifier if opening.holds_classifier(rest["vector_file"]) else _vectors
    written = shrink(output, rest)
    report(f"Wrote {written} to {output}, in {describe_size(os.path.getsize(local_name(output)))}.")


def _vectors(output: str, rest: Options) -> str:
    if rest.pop("size") is not None:
        raise click.UsageError("`size` is for a classifier: give vectors a `ratio`")
    outputs.require_container(output)
    vectors = opening.read_vectors(rest)
    vectors.compress(**given(rest)).save(output)
    return f"{len(vectors):,} words x {vectors.vector_size}"


def _classifier(output: str, rest: Options) -> str:
    path, size, settings = rest.pop("vector_file"), rest.pop("size"), take(rest, "seed", "workers")
    if others := given(rest):
        raise click.UsageError(
            f"`{min(others)}` is about word vectors, and {path} is a classifier: give a `size`"
        )
    if size is None:
        raise click.UsageError(f"{path} is a classifier: give a `size`, such as 2MB")
    model = opening.read_classifier(path).set_params(**settings)
    write_classifier(model.compress(size), output)
    return f"a classifier of {len(model.classes_):,} labels"


COMMANDS = [compress]
