import json
import subprocess
import sys

import click
import pytest

from fastlm import WordVectors
from fastlm.cli.app import app
from fastlm.cli.printing import print_table


def commands(group=app):
    for command in group.commands.values():
        yield command
        if isinstance(command, click.Group):
            yield from commands(command)


@pytest.mark.parametrize("command", list(commands()), ids=lambda command: command.name)
def test_each_commands_help_has_an_example(command):
    assert any(f" {command.name}" in line for line in command.help.split("\b")[1].splitlines())


def test_the_command_line_starts_without_numpy():
    check = "import sys, fastlm.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_info_shows_the_kernels_and_threads(cli, isa):
    facts = json.loads(cli("info", "--json").out)
    assert facts["isa"] == isa and facts["threads"] >= 1
    assert isa in cli("info").out


def test_an_instruction_set_that_cannot_run_is_refused(cli, monkeypatch):
    monkeypatch.setenv("FASTLM_ISA", "avx1024")
    assert "baseline" in cli("info").refusal()


def test_the_demo_learns_english(cli):
    assert "tokens/s" in cli("demo").out
    near = WordVectors.load("demo-vectors.txt").most_similar("two", restrict_vocab=1500)
    assert "three" in dict(near)


def test_tables_line_up_and_keep_text_as_text(capsys):
    print_table([("国王", "0.5"), ("e\u0301\x1b[2J", "-10.25")])
    assert capsys.readouterr().out == "国王         0.5\ne\u0301\\x1b[2J  -10.25\n"
