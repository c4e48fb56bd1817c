"""What `predict` and `perplexity --each` share: records of each format, and folders of shards."""

import csv
import datetime
import gzip
import io
import json
import os
from pathlib import Path

import pytest

import fastlm
from fastlm.cli.records import parquet, source

SPORT, MONEY = "late goal won the match", "rates and shares fell"
FORMULA = '=HYPERLINK("a", "b")'


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    texts, labels = [SPORT, MONEY, "cells", "minus"] * 3, ["sport", "money", FORMULA, "-1"] * 3
    fastlm.Classifier(workers=1).fit(texts, labels).save(folder / "labels.fastlm")
    fastlm.NGram(order=2, smoothing="add-k", k=0.01).fit([SPORT] * 3).save(folder / "lm.fastlm")
    return folder


@pytest.fixture
def predict(cli, models):
    return lambda *arguments: cli("predict", models / "labels.fastlm", *arguments)


@pytest.fixture
def each(cli, models):
    return lambda *arguments: cli("perplexity", models / "lm.fastlm", "--each", *arguments)


@pytest.fixture
def arrow():
    pytest.importorskip("pyarrow.parquet")
    return pytest.importorskip("pyarrow")


def write(name, records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    data = "".join(json.dumps(record) + "\n" for record in records).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def parse(text):
    return list(map(json.loads, text.splitlines()))


def read_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


UNTIDY = [
    b'{"id": 0}\n',
    b'{"id": 1, "text": "late goal"}\r\n',
    b"\n",
    b'{"id": 2, "text": null}\n',
    b'\xef\xbb\xbf{"id": 3, "text": "late \xff goal", "note": "\xe9"}\n',
    b'{"id": 4, "text": "late <s> goal </s> won"}\n',
    b'{"id": 5, "text": "late\r\x00 goal \\ud83d"} \n',
    b'{"id": 6, "TEXT": "rates"}\n',
    b'{"id": 7, "text": " "}',
]


@pytest.mark.parametrize(("block_bytes", "workers"), [(7, 2), (1000, 1)])
def test_untidy_records_keep_their_places(predict, each, monkeypatch, block_bytes, workers):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    Path("a.jsonl").write_bytes(b"".join(UNTIDY))
    labels = predict("a.jsonl", "--workers", workers).out.splitlines()
    assert labels == ["", "sport", "", "sport", "sport", "sport", "money", ""]
    records = parse(each("a.jsonl", "--json", "--workers", workers).out)
    assert [record["id"] for record in records] == list(range(8))
    assert [record["id"] for record in records if record["perplexity"] is None] == [0, 2, 7]
    predict("a.jsonl", "--keep", "sport", "-o", "b.jsonl")
    assert Path("b.jsonl").read_bytes() == b"".join([UNTIDY[1], UNTIDY[4][3:], *UNTIDY[5:7]])


def test_perplexities_are_those_of_the_model(each, models):
    texts = [SPORT, "goal <s> won </s> the", f"<s> {MONEY} </s>", "the " + "A" * 5_000_000, "<s>"]
    alike = [SPORT, "goal zebra won zebra the", MONEY, "the zebra"]
    model = fastlm.load(models / "lm.fastlm")
    expected = [model.perplexity([text]) for text in alike]
    write("a.jsonl", [{"text": text} for text in texts])
    assert list(map(float, each("a.jsonl").out.split())) == pytest.approx([*expected, float("inf")])
    assert parse(each("a.jsonl", "--max-perplexity", expected[0] + 1).out) == [{"text": SPORT}]
    assert each("a.jsonl", "--min-perplexity", expected[0] + 1).out.count("\n") == 3


def test_options_of_each_are_refused_without_it(cli, each):
    assert "goes with --each" in cli("perplexity", "m", "a.txt", "--max-perplexity", 9).refusal()
    assert "at least 1" in each("--max-perplexity", 0.5).refusal()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.jsonl", b'{"text": "cut\n{"text": "goal"}\n[]\n{"text": "rates"}\n{"text": 7}\n'),
        ("a.csv", b'id,text\n1,"cut"x\n2,goal\n3,too,many\n4,rates\n5,"open\n'),
    ],
)
def test_a_line_that_is_no_record(predict, name, data):
    Path(name).write_bytes(data)
    first = f"line {1 + name.endswith('csv')}"
    assert first in predict(name, "-o", "b.jsonl").refusal()
    assert not Path("b.jsonl").exists()
    result = predict(name, "--skip-bad-lines")
    assert result.out == "sport\nmoney\n"
    assert f"skipped 3 lines (the first is {first})" in result.err


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.csv.gz"])
def test_a_file_that_is_cut_short_is_no_bad_line(predict, monkeypatch, name):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 100)
    rows = b'{"text": "goal"}\n' * 2000 if "json" in name else b"id,text\n" + b"1,goal\n" * 2000
    Path(name).write_bytes(gzip.compress(rows)[:-4])
    assert "cut short" in predict(name, "--skip-bad-lines").refusal()


@pytest.mark.parametrize("field", ["page.text", "Page.Text", "turns.1.say", "a.b", "no,page.text"])
@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "json"])
def test_nested_fields(predict, request, field, suffix):
    def record(text, other):
        page = {"inner": {"text": other}, "text": text, "list": [{"text": other}]}
        turns = [{"say": other}, {"say": text}]
        return {"page": page, "turns": turns, "a.b": text, "no": None, "text": other}

    records = [record(SPORT, MONEY), {"page": None}, record(MONEY, SPORT)]
    name = write(f"a.{suffix}", records)
    if suffix == "parquet":
        arrow = request.getfixturevalue("arrow")
        arrow.parquet.write_table(arrow.Table.from_pylist(records), name)
    elif suffix == "json":
        Path(name).write_text(json.dumps(records))
    assert predict(name, "--field", field).out == "sport\n\nmoney\n"
    assert "no column 'page.body'" in predict(name, "--field", "page.body").refusal()


def test_a_field_number_is_refused_if_the_first_record_has_no_keys(predict):
    name = write("a.jsonl", [{}, {"text": SPORT}])
    assert "no column 1 for --field; it has 0" in predict(name, "--field", "1").refusal()


def test_a_key_replaces_no_field(predict, each):
    write("a.jsonl", [{"text": SPORT, "meta": {"topic": 1}, "perplexity": 0}, {}])
    first, second = parse(predict("a.jsonl", "--key", "topic").out)
    assert (first["topic"]["labels"], first["meta"]) == (["sport"], {"topic": 1})
    assert second == {"topic": {"labels": [], "probabilities": []}}
    assert parse(each("a.jsonl", "--key", "100%").out)[1] == {"100%": None}
    assert parse(each("a.jsonl", "--json").out)[0]["predicted_perplexity"] > 1
    assert "a.jsonl: the records have 'meta' already" in each("a.jsonl", "--key", "meta").refusal()


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_texts_reach_any_tokenizer(cli, tokenizer):
    fastlm.Classifier(tokenizer=tokenizer).fit(["été chaud", "雪 froid"], [1, 2]).save("m.fastlm")
    write("a.jsonl", [{"text": text} for text in ("x\nété", "", "雪")])
    assert cli("predict", "m.fastlm", "a.jsonl").out == "1\n\n2\n"


def test_labels_are_dropped(predict):
    Path("a.txt").write_text(f"{SPORT}\n\n{MONEY}\n")
    assert predict("a.txt", "--drop", "sport").out == f"\n{MONEY}\n"


@pytest.mark.parametrize("block_bytes", [5, 1000])
def test_rows_of_csv_are_passed_on_as_they_came(predict, monkeypatch, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    header = b'\xef\xbb\xbf"id";text;note\r\n'
    rows = [b'007;"late\r\ngoal"; caf\xe9\r\n', b"8;rates\r\n", b"\r\n", b'9;goal;"""";;\r\n']
    Path("a.csv").write_bytes(header + b"".join(rows))
    predict("a.csv", "--keep", "sport", "-o", "b.csv")
    assert Path("b.csv").read_bytes() == header + rows[0] + rows[3]
    predict("a.csv", "--key", "topic", "-o", "b.csv")
    with open("b.csv", encoding="latin-1", newline="") as file:
        first, *table = csv.reader(file, delimiter=";")
    assert first[1:] == ["text", "note", "topic", "topic_probabilities"]
    assert [row[:4] for row in table] == [
        ["007", "late\r\ngoal", " café", "sport"],
        ["8", "rates", "", "money"],
        ["9", "goal", '"', "sport"],
    ]
    second = parse(predict("a.csv", "--json").out)[1]
    assert (second["id"], second["note"], second["labels"]) == ("8", "", ["money"])
    assert "end it in .csv" in predict("a.csv", "--keep", "sport", "-o", "b.tsv").refusal()


def test_a_label_in_a_cell_is_no_formula(predict):
    Path("a.csv").write_text("text\ncells\nminus\nlate, goal\n")
    predict("a.csv", "-o", "b.csv")
    assert [row[:2] for row in read_csv(Path("b.csv").read_text())] == [
        ["text", "labels"],
        ["cells", "'" + FORMULA],
        ["minus", "-1"],
        ["late, goal", "sport"],
    ]


def test_one_table_holds_files_with_the_same_columns(predict):
    Path("a.csv").write_text("id,text\n1,goal\n")
    Path("b.csv").write_text("text,id\ngoal,2\n")
    assert predict("a.csv", "a.csv", "--keep", "sport").out == "id,text\n1,goal\n1,goal\n"
    assert predict("a.csv", "--keep", "money").out == "id,text\n"
    assert "other columns" in predict("a.csv", "b.csv", "--keep", "sport", "-o", "c.csv").refusal()


def test_parquet_keeps_its_columns(predict, each, arrow, monkeypatch):
    monkeypatch.setattr(parquet, "_ROW_GROUP_BYTES", 1)
    texts = arrow.array([b"late \xff goal", None, b"rates"]).view(arrow.string())
    others = {
        "id": arrow.array([1, 2, 3], arrow.int8()),
        "day": [datetime.date(2024, 5, 1)] * 3,
        "score": [float("nan")] * 3,
        "kind": arrow.array(["x", "y", "x"]).dictionary_encode(),
    }
    arrow.parquet.write_table(arrow.table({"text": texts, **others}), "a.parquet")
    schema = arrow.parquet.read_schema("a.parquet")
    predict("a.parquet", "--key", "topic", "--drop", "money", "-o", "b.parquet")
    each("b.parquet", "-o", "c.parquet")
    table = arrow.parquet.read_table("c.parquet")
    assert table.select(schema.names).schema == schema
    assert [topic["labels"] for topic in table["topic"].to_pylist()] == [["sport"], []]
    assert table["perplexity"].to_pylist()[1] == float("inf")
    [record] = parse(predict("a.parquet", "--keep", "money").out)
    assert record == {"text": "rates", "id": 3, "day": "2024-05-01", "score": None, "kind": "x"}
    predict("a.parquet", "--keep", "-1", "-o", "d.parquet")
    assert arrow.parquet.read_table("d.parquet").shape == (0, 5)


def files_under(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


@pytest.mark.parametrize("output", ["out", "in/out"])
def test_each_shard_has_an_output_and_is_done_once(predict, output):
    names = ["a.jsonl", "x/a.jsonl.gz"]
    for name in names:
        write(f"in/{name}", [{"text": SPORT}, {"text": MONEY}])
    Path("in/_SUCCESS").touch()
    Path("in/README.md").write_text("About these")
    Path("in/b.jsonl").write_text('{"text": "goal"}\n{"cut')
    command = "in", "--keep", "sport", "-o", output, "--workers", 2
    result = predict(*command)
    assert result.code == 1 and "b.jsonl, line 2" in result.err
    assert "2 of 3 shards" in result.err and "2 of their 4 records" in result.err
    assert files_under(output) == names
    assert parse(gzip.decompress(Path(output, names[1]).read_bytes())) == [{"text": SPORT}]

    first = Path(output, "a.jsonl")
    first.write_text("untouched")
    assert "Skipped 2 finished" in predict(*command, "--skip-bad-lines").err
    assert (first.read_text(), len(files_under(output))) == ("untouched", 3)
    os.utime(first, (0, 0))  # older than its input
    assert "Wrote 1 of 3" in predict(*command).err
    assert parse(first.read_text()) == [{"text": SPORT}]
    assert "Wrote 3 of 3" in predict(*command, "--skip-bad-lines", "--overwrite").err


@pytest.mark.parametrize("suffix", ["gz", "zst", "bz2", "xz"])
def test_an_output_without_records_can_be_read(predict, suffix):
    predict(write("a.jsonl", [{"text": SPORT}]), "--keep", "money", "-o", f"b.jsonl.{suffix}")
    result = predict(f"b.jsonl.{suffix}")
    assert (result.code, result.out) == (0, "")


@pytest.fixture
def extended_attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except (AttributeError, OSError):
        pytest.skip("the file system has no extended attributes")


@pytest.mark.usefixtures("extended_attributes")
def test_an_output_folder_among_the_inputs_replaces_only_outputs(predict):
    write("in/a.jsonl", [{"text": SPORT}, {"text": MONEY}])
    write("in/old/a.jsonl", [{"text": "precious"}])
    assert "written over" in predict("in", "--overwrite", "-o", "in/old").refusal()
    assert parse(Path("in/old/a.jsonl").read_text()) == [{"text": "precious"}]
    predict("in", "--keep", "sport", "-o", "in/new")
    predict("in", "--keep", "money", "-o", "in/new")
    assert parse(Path("in/new/a.jsonl").read_text()) == [{"text": MONEY}]


def test_without_extended_attributes_nothing_among_the_inputs_is_replaced(predict, monkeypatch):
    monkeypatch.delattr(os, "getxattr", raising=False)
    write("in/a.jsonl", [{"text": SPORT}])
    write("in/old/a.jsonl", [{"text": "precious"}])
    assert "written over" in predict("in", "--overwrite", "-o", "in/old").refusal()
    assert parse(Path("in/old/a.jsonl").read_text()) == [{"text": "precious"}]
    predict("in", "-o", "in/new")
    write("in/b.jsonl", [{"text": MONEY}])
    predict("in", "-o", "in/new")  # which resumes
    assert files_under("in/new") == ["a.jsonl", "b.jsonl", "old/a.jsonl"]


@pytest.mark.usefixtures("extended_attributes")
def test_other_options_make_other_outputs(predict):
    write("in/a.jsonl", [{"text": SPORT}, {"text": MONEY}])
    predict("in", "--keep", "sport", "-o", "out")
    predict("in", "--keep", "money", "-o", "out")
    assert parse(Path("out/a.jsonl").read_text()) == [{"text": MONEY}]


def test_shards_whose_suffix_leaves_their_format_open(predict):
    write("in/lines.json", [{"text": SPORT}])  # as C4 and Dolma name them
    Path("in/array.json").write_text(json.dumps([{"text": SPORT}]))
    Path("in/plain.txt").write_text(SPORT)
    predict("in", "--key", "topic", "-o", "out")
    assert files_under("out") == ["array.jsonl", "lines.json", "plain.jsonl"]
    for path in Path("out").iterdir():
        assert parse(path.read_text())[0]["topic"]["labels"] == ["sport"]


def test_the_names_of_outputs(each):
    write("in/x/a.jsonl", [{"text": SPORT}])
    Path("in/y").mkdir()
    Path("in/y/a.csv").write_text("id,text\n1,goal\n")
    each("in/*/a.*", "-o", "own/")
    assert files_under("own") == ["x/a.jsonl", "y/a.csv"]
    assert read_csv(Path("own/y/a.csv").read_text())[0] == ["id", "text", "perplexity"]
    each("in", "--json", "-o", "json")
    assert files_under("json") == ["x/a.jsonl", "y/a.jsonl"]
    each("in", "-o", "all.txt")
    assert len(Path("all.txt").read_text().split()) == 2
    assert "written over" in each("in", "-o", "in").refusal()
    assert "one output" in each("-o", "own").refusal()
    write("in/y/a.jsonl", [])
    assert "would both become" in each("in", "--json", "-o", "json").refusal()
