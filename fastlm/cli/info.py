"""fastlm info."""

import platform
import textwrap
from collections.abc import Iterator
from typing import Any

import click

import fastlm
from fastlm._base.escaping import printable
from fastlm.cli import options
from fastlm.cli.printing import print_json, print_table


@click.command()
@click.argument("file", metavar="[FILE]", required=False)
@options.encoding
@click.option("--benchmark", is_flag=True, help="Time Word2Vec on 1, 2, 4 and up to all cores.")
@options.as_json
def info(file: str | None, encoding: str | None, benchmark: bool, as_json: bool) -> None:
    """Say what a file holds or, without one, which kernels and threads this machine gets.

    FILE is a model, vectors, a corpus, a table or an evaluation set. Only its start is read.

    \b
    fastlm info model.fastlm
    fastlm info
    FASTLM_ISA=avx2 fastlm info --benchmark
    """
    if file is None:
        _print_machine(benchmark, as_json)
        return
    if benchmark:
        raise click.UsageError("--benchmark times this machine: give no FILE with it")
    from fastlm.cli.describing import describe
    from fastlm.io.decoding import check_encoding

    check_encoding(encoding := encoding or "utf-8")
    facts = describe(file, encoding)
    if as_json:
        print_json(facts)
    else:
        print_table(_rows(facts))


def _rows(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in facts.items():
        lines = textwrap.wrap(
            printable(_spell(value)), 62, break_long_words=False, break_on_hyphens=False
        ) or [""]
        yield from zip([name.replace("_", " ")] + [""] * len(lines), lines, strict=False)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={str(own).replace(', ', ',')}" for name, own in _flat(value))
    if isinstance(value, list):
        return ", ".join(map(_spell, value))
    return format(value, {int: ",", float: ".6g"}.get(type(value), ""))


def _flat(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, own in facts.items():
        yield from _flat(own, f"{name}.") if isinstance(own, dict) else [(prefix + name, own)]


def _print_machine(benchmark: bool, as_json: bool) -> None:
    from fastlm._base.threads import usable_cores
    from fastlm._native.isa import available_isas, chosen_isa

    facts = {
        "version": fastlm.__version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "isa": chosen_isa(),
        "available_isas": available_isas(),
        "threads": usable_cores(),
    }
    if as_json:
        print_json(facts | ({"tokens_a_second": _speeds()} if benchmark else {}))
        return
    shown = {**facts, "available_isas": ", ".join(available_isas())}
    print_table((name.replace("_", " "), value) for name, value in shown.items())
    if benchmark:
        click.echo("\nMillions of tokens a second, and times the speed of one thread:")
        speeds = _speeds()
        rows = (
            [
                threads,
                *(f"{own[mode] / 1e6:.1f} ({own[mode] / speeds[1][mode]:.1f}x)" for mode in own),
            ]
            for threads, own in speeds.items()
        )
        print_table(rows, ["threads", *(mode.replace("_", " ") for mode in speeds[1])])


def _speeds() -> dict[int, dict[str, float]]:
    from fastlm._base.threads import usable_cores
    from fastlm.models.word2vec import scaling

    corpus, counts = scaling.made_up_corpus(), scaling.thread_counts(usable_cores())
    return {threads: scaling.measure(corpus, threads) for threads in counts}


COMMANDS = [info]
