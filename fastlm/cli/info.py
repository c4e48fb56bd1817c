"""fastlm info."""

import platform

import click

import fastlm
from fastlm.cli import options
from fastlm.cli.printing import print_json, print_table


@click.command()
@options.as_json
def info(as_json: bool) -> None:
    """Show which kernels and how many threads this machine gets.

    \b
    fastlm info
    FASTLM_ISA=avx2 fastlm info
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
        print_json(facts)
    else:
        shown = {**facts, "available_isas": ", ".join(available_isas())}
        print_table((name.replace("_", " "), value) for name, value in shown.items())


COMMANDS = [info]
