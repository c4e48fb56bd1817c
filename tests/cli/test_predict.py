import gzip
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import fastlm
from fastlm.cli.commands import predict
from fastlm.cli.prediction_format import LabelNames, Predictions
from fastlm.cli.records import source

NAMES = {"a": "a", "b": "b b", "c": "中文", "d": 'd"\t'}


@pytest.fixture(scope="module")
def model(sentences):
    texts, labels = map(" ".join, sentences[:200]), [NAMES[s[0][0]] for s in sentences[:200]]
    return fastlm.Classifier(workers=1, buckets=1000).fit(list(texts), labels)


@pytest.fixture
def run(cli, model, monkeypatch):
    model.save("m.fastlm")

    def run(data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("predict", "m.fastlm", *arguments)

    return run


@pytest.mark.parametrize("workers", [1, 3])
def test_each_line_has_its_result_in_order(run, model, sentences, monkeypatch, workers):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 500)
    monkeypatch.setattr(predict, "_BATCH_PREDICTIONS", 8)
    texts = [" ".join(words[: n % 5]) for n, words in enumerate(sentences[:300])]
    texts[1] = "a1 a2\x0b\x85\u2028 a3"
    found = run("\n".join(texts).encode(), "--json", "--top", 2, "--workers", workers).out
    results = list(map(json.loads, found.splitlines()))
    labels, probabilities = model.predict_top(texts, topn=2)
    assert [result["labels"] for result in results] == list(map(list, labels))
    printed = np.concatenate([result["probabilities"] for result in results])
    np.testing.assert_allclose(printed, np.concatenate(probabilities), atol=1e-6)


@pytest.mark.parametrize("block_bytes", [1, 1000])
@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_line_ends(run, monkeypatch, end, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    assert run(b"\xef\xbb\xbfa1" + end + b"b1").out == "a\nb b\n"
    assert run(end.join([b"a1 a2", b"", b"a3 a4", b"", b""]), "--threshold", 0.6).out == "a\n\n" * 2


def test_plain_output(run, model):
    assert run(b"").out == ""
    assert run(b"d1\nc1\n").out == 'd"\\t\n中文\n'
    assert run(b"a1 a2\nzz\na3 a4\n", "--top", -1, "--threshold", 0.6).out == "a\n\na\n"
    cells = run(b"a1 b1 a2\n", "--top", 2, "--probabilities").out.split("\t")
    assert cells[::2] == ["a", "b b"]
    probabilities = model.predict_top(["a1 b1 a2"], topn=2)[1][0]
    assert list(map(float, cells[1::2])) == pytest.approx(probabilities, abs=1e-6)


def test_kept_lines_are_as_they_came(run):
    data = b"a1  a2\r\nc1\r\n b1\r\n"
    assert run(data, "--keep", "__label__a", "--keep", "b b").out == "a1  a2\r\n b1\r\n"
    assert json.loads(run(data, "--keep", "a", "--json").out)["text"] == "a1  a2"
    assert "--keep names 'e'" in run(data, "--keep", "e").refusal()


def test_json_lines_in_and_out(run):
    lines = ['{"id":1.10,"text":"a1\\na2\\ud83d"} ', "", '{"text": ["b1", "b2"], "labels": 7}']
    Path("in.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    result = run(b"", "in.jsonl.gz", "--json", "--threshold", 0.6)
    assert result.out.startswith('{"id":1.10,')
    first, second = map(json.loads, result.out.splitlines())
    assert (first["labels"], second["labels"], second["predicted_labels"]) == (["a"], 7, ["b b"])
    run(b"", "in.jsonl.gz", "--keep", "a", "--threshold", 0.6, "-o", "out.gz")
    assert gzip.decompress(Path("out.gz").read_bytes()).decode() == lines[0] + "\n"


def test_json_lines_are_noticed_in_a_pipe(run):
    assert run(b'{"text": "a1", "other": "b1 b2 b3 b4"}\n').out == "a\n"
    assert "--field" in run(b'{"body": "a1"}\n').refusal()


@pytest.mark.parametrize("name", ["-", "a.tsv", "a.txt"])
@pytest.mark.parametrize("field", [[], ["--field", "TEXT"], ["--field", 2]])
def test_each_row_of_a_table_has_one_label(run, name, field):
    data = b"id\tText\tnote\n1\ta1 a2\tb1 b2 b3 b4\n2\tb1\ta1 a2 a3\n"
    Path(name).write_bytes(data)
    assert run(data, name, *field).out == "a\nb b\n"


def test_an_output_named_jsonl_has_json_lines(run):
    run(b"a1\n", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["labels"] == ["a"]


def test_tables_and_several_files(run):
    Path("a.csv").write_text('id,body\n1,"a1\na2"\n2,b1\n')
    Path("b.json").write_text('[{"body": "c1"}]')
    assert run(b"", "a.csv", "b.json", "--field", "body").out == "a\nb b\n中文\n"
    kept = run(b"", "a.csv", "--field", "body", "--keep", "a").out
    assert kept == 'id,body\n1,"a1\na2"\n'


@pytest.mark.parametrize(
    ("data", "arguments", "message"),
    [
        (b'{"t": "a"}\n[]\n', ["--field", "t"], "line 2: expected a JSON object"),
        (b'{"t": 7}\n', ["--field", "t"], "line 1: 't' is 7"),
        (b'{"t": "a"}\n', ["--field", "u"], "no column 'u' for --field; it has 't'"),
        (b"a\n\xff\n", ["--errors", "strict"], "line 2: this is not utf-8"),
        (b"a\n", ["-o", "labels.csv"], "end it in .txt"),
        (b"a\n", ["--keep", "a", "-o", "kept.jsonl"], "end it in .txt"),
        (b"", ["--top", 0], "--topn"),
        (b"", ["a text"], "a text: No such file"),
        (b"", ["-o", "m.fastlm"], "written over"),
    ],
)
def test_mistakes(run, data, arguments, message):
    assert message in run(data, *arguments).refusal()


def test_stray_bytes_are_passed_over_but_another_encoding_is_refused(run):
    result = run(b"b1\na1 \xff a2\n")
    assert result.out == "b b\na\n"
    assert "not UTF-8 in 1 line (line 2)" in result.err
    assert "--encoding" in run("слово ".encode("cp1251") * 20).refusal()


def test_printed_probabilities_are_exact():
    bits = np.random.default_rng(0).integers(0, 0x3F800000, 500, np.int32)
    edges = [0, 1, 1 - 2**-24, 1 - 2**-23, 1e-45, *(10.0**-power for power in range(1, 40))]
    values = np.append(bits.view(np.float32), np.float32(edges))[:, None]
    ids = np.zeros(values.shape, np.int32)
    _, cells = Predictions(ids, values, LabelNames(["a"]), True).as_cells()
    assert "e" not in "".join(cells)
    np.testing.assert_array_equal(np.float32(cells), values[:, 0])


@pytest.mark.skipif(sys.platform == "win32", reason="it cannot tell that a pipe is waiting")
@pytest.mark.parametrize(
    ("name", "start", "form"),
    [
        ("-", b"", b"%s\n"),
        ("pipe", b"", b'{"text": "%s"}\n'),
        ("/dev/stdin", b"id,text\n", b"1,%s\n"),
    ],
    ids=["lines", "records", "table"],
)
def test_an_answer_comes_before_the_input_ends_and_a_closed_pipe_is_quiet(run, name, start, form):
    os.mkfifo("pipe")
    command = [sys.executable, "-m", "fastlm", "predict", "m.fastlm", name, "--workers", "2"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with (
        subprocess.Popen(command, bufsize=0, **pipes) as child,
        open(name, "r+b", buffering=0) if name == "pipe" else child.stdin as lines,
    ):
        (watchdog := threading.Timer(40, child.kill)).start()
        try:
            lines.write(start + form % b"a1")
            assert child.stdout.readline() == b"a\n"
            lines.write(form % b"b1" + (form % b"a1")[:-1])  # the next line has only begun
            assert child.stdout.readline() == b"b b\n"
            child.stdout.close()
            lines.write(b"\n")
            assert (child.stderr.read(), child.wait()) == (b"", 1)
        finally:
            watchdog.cancel()
