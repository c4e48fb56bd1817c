import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastlm import WordVectors
from fastlm.cli.output import print_table
from fastlm.models.word2vec import benchmark


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--version", "numpy"),
        ("--help", "numpy"),
        ("train --help", "numpy"),
        ("info", "fastlm.text"),
        ("train cbow corpus.txt -o v --epochs 1", "scipy"),
        ("similar --help", "scipy"),
        ("evaluate --help", "scipy"),
        ("predict --help", "scipy"),
        ("search corpus.txt a1", "scipy.linalg"),
    ],
)
def test_a_command_imports_only_what_it_needs(corpus_file, command, unwanted):
    code = (
        "import sys; from fastlm.cli.app import app; app(standalone_mode=False);"
        f"sys.exit({unwanted!r} in sys.modules)"
    )
    arguments = [sys.executable, "-c", code, *command.split()]
    assert subprocess.run(arguments, cwd=corpus_file.parent, check=False).returncode == 0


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


@pytest.mark.parametrize("source", ["texts", "texts/*.txt", "other name.txt"])
def test_no_output_replaces_an_input_under_another_name(cli, source):
    Path("texts").mkdir()
    Path("texts/a.txt").write_text("ox elk\n")
    os.link("texts/a.txt", "other name.txt")  # as another case is on macOS and Windows
    assert "written over" in cli("encode", source, "-o", "texts/a.txt").refusal()
    assert cli("encode", source, "-o", "texts/b.fastlm").code == 0


@pytest.mark.parametrize(
    "command",
    [
        "train cbow a.txt -o kept.svg --stop-words",
        "train lsa a.txt -o kept.svg --stop-words",
        "train ngram a.txt -o kept.svg --stop-words",
        "search a.txt --save-model kept.svg --stop-words",
        "phrases a.txt -o kept.svg --stop-words",
        "phrases a.txt -o kept.svg --connector-words",
        "train glove a.txt --checkpoint kept.svg -o v.txt --phrases-from",
        "train lsa a.txt --save-model kept.svg --phrases-from",
        "train ngram a.txt -o kept.svg --phrases-from",
        "search a.txt --save-model kept.svg --phrases-from",
        "encode a.txt -o kept.svg --phrases-from",
        "stats a.txt --plot kept.svg --phrases-from",
        "convert --limit 1 kept.svg",
    ],
)
def test_no_output_replaces_any_file_that_is_read(cli, command):
    if "--plot" in command:
        pytest.importorskip("matplotlib")
    Path("a.txt").write_text("ox elk\n")
    Path("kept.svg").write_text("ox\n")
    assert "written over" in cli(*command.split(), "kept.svg").refusal()
    assert Path("kept.svg").read_text() == "ox\n"


def test_a_built_in_list_is_no_file(cli):
    Path("a.txt").write_text("ox elk\n" * 5)
    lists = "--stop-words", "english", "--connector-words", "english"
    assert cli("phrases", "a.txt", "-o", "english", *lists).code == 0


def test_a_suggestion_ends_with_one_mark(cli):
    assert "? See 'fastlm info --help'" in cli("info", "--jsn").refusal()


@pytest.mark.parametrize("chosen", [False, True])
def test_a_code_page_does_not_spoil_redirected_output(cli, monkeypatch, chosen):
    WordVectors(["ox", "é国😀"], [[1], [1]]).save("v")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    if not chosen:
        monkeypatch.delenv("PYTHONIOENCODING")
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    cli("similar", "v", "ox", "--json")
    assert json.loads(pipe.buffer.getvalue())[0]["word"] == "é国😀"
    assert pipe.encoding == ("cp1252" if chosen else "utf-8")


def test_the_benchmark_times_each_mode_on_doubling_threads(cli, monkeypatch):
    assert [benchmark.thread_counts(n) for n in (1, 4, 6)] == [[1], [1, 2, 4], [1, 2, 4, 6]]
    for name, value in {"WORDS": 300, "TOKENS": 40_000, "SECONDS": 0.01}.items():
        monkeypatch.setattr(benchmark, name, value)
    monkeypatch.setattr("fastlm.cli.commands.info.usable_cores", lambda: 3)
    speeds = json.loads(cli("info", "--benchmark", "--json").out)["tokens_a_second"]
    assert {n: list(modes) for n, modes in speeds.items()} == {
        n: list(benchmark.MODES) for n in "123"
    }
    assert cli("info", "--benchmark").out.splitlines()[-3].count("(1.0x)") == 4
