"""fastlm info."""

import platform

import click

import fastlm
from fastlm.cli import options
from fastlm.cli.printing import print_json, print_table


@click.command()
@click.option("--benchmark", is_flag=True, help="Time Word2Vec on 1, 2, 4 and up to all cores.")
@options.as_json
def info(benchmark: bool, as_json: bool) -> None:
    """Show which kernels and how many threads this machine gets.

    \b
    fastlm info
    FASTLM_ISA=avx2 fastlm info --benchmark
    """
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
    from fastlm.word2vec import scaling

    corpus, counts = scaling.made_up_corpus(), scaling.thread_counts(usable_cores())
    return {threads: scaling.measure(corpus, threads) for threads in counts}


COMMANDS = [info]
