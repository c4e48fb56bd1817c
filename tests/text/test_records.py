import gzip
import json
import random
import threading

import pytest

import fastlm
from fastlm import Corpus, FastlmError
from fastlm.io import decoding
from fastlm.io.tables import lines as table_lines
from fastlm.text.sources.fields import read_field, read_runs
from fastlm.text.sources.printed_lists import join_printed_lists

ROWS = [["ox,", "elk"], [], ['"a"', "b"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'id,text\n1,"ox, elk"\n2,\n3,"""a""\nb"\n'),
        ("a.csv", '\ufeffsep=;\r\nid;text\r\n1;ox, elk\r\n2;\r\n\r\n  \r\n3;"""a"" b"'),
        ("a.csv", 'All text,\n\n"text", id,\n"ox, elk", 1,\n,,\n"""a"" b",3,\n'),
        ("a.csv", 'text\nox, elk\n\n"""a"" b"\n'),
        ("a.tsv", 'id\ttext\n1\tox, elk\n2\t\n3\t"""a"" b"\n'),
        ("a.jsonl", '{"text": "ox,\\nelk"}\n\n{"text": ""}\n{"text": ["\\"a\\"", "b"]}'),
    ],
)
def test_a_field_of_a_file(tmp_path, name, text):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert list(Corpus(path, field="text")) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,body\n1,a", "no column.*id,body"),
        ("a.csv", "text,text\na,b", "several"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,a,b', "line 4: 3 cells"),
        ("a.csv", "id,text\nend of a text", "line 2: the row ends"),
        ("a.csv", 'id,text\n1,a\n2,"b\n3,c', "line 3: .*quote"),
        ("a.jsonl", '{"text": "a"}\n{"text": "a', "line 2: expected"),
        ("a.jsonl", '{"body": "a"}', "no column 'text'.*'body'"),
        ("a.jsonl", '{"text": 7}', "line 1: 'text' is 7"),
        ("a.jsonl", '[{"text": "a"}]', "line 1: expected"),
    ],
)
def test_mistakes_name_their_line(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FastlmError, match=message):
        Corpus(tmp_path / name, field="text")
    with pytest.raises(FastlmError, match=message):
        Corpus(tmp_path)


def test_a_long_cell(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1," + "ox " * 100_000)
    assert Corpus(tmp_path / "a.csv", field="text").token_count == 100_000


def test_tables_and_dicts():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"text": map(" ".join, ROWS), "tokens": ROWS}, index=[7, 3, 5])
    for field in table:
        assert list(Corpus(table[field])) == list(Corpus(table, field=field)) == ROWS
        assert list(Corpus(table.to_dict("records"), field=field)) == ROWS
    assert list(Corpus(table)) == list(Corpus(table, field=1)) == ROWS
    assert list(Corpus(table, field=["TEXT", 2])) == [row * 2 for row in ROWS]
    with pytest.raises(FastlmError, match="`field` called 'body'; it has 'text', 'tokens'"):
        Corpus(table, field="body")
    for missing in (None, float("nan"), pandas.NA):
        assert list(Corpus(pandas.Series(["a", missing], dtype=object))) == [["a"], []]


def test_a_json_array_of_records(tmp_path):
    path = tmp_path / "docs.json"
    path.write_text(json.dumps([{"text": "ox elk"}, {"text": ["yak"]}], indent=2))
    assert list(Corpus(path, field="text")) == [["ox", "elk"], ["yak"]]
    path.write_text('[{"text": "ox"},\n{"text": 7}]')
    with pytest.raises(FastlmError, match="record 2"):
        Corpus(path, field="text")
    path.write_text('[{"text": "ox"},\n{"te')
    with pytest.raises(FastlmError, match="line 2"):
        Corpus(path, field="text")


@pytest.mark.parametrize(
    ("cell", "tokens"),
    [
        ("['ox', \"it's\", 'a\\\\b']", ["ox", "it's", "a\\b"]),
        ("['ox' 'elk'\n 'yak']", ["ox", "elk", "yak"]),
        ('["\\ud83d\\udc02",","]', ["🐂", ","]),
        ("[ox, elk]", ["ox", "elk"]),
        ("[]", []),
        ("[deleted]", ["[deleted]"]),
        ("[an ox] [1]", ["[an", "ox]", "[1]"]),
        ("[", ["["]),
    ],
)
def test_a_list_that_was_printed_into_a_cell(tmp_path, cell, tokens):
    quoted = cell.replace('"', '""')
    (tmp_path / "a.csv").write_text(f'id,text\n1,"{quoted}"\n2,ox\n')
    assert list(Corpus(tmp_path / "a.csv", field="text")) == [tokens, ["ox"]]
    assert list(Corpus([cell, "ox"])) == [tokens, ["ox"]]


def test_printed_lists_in_a_data_frame():
    table = pytest.importorskip("pandas").DataFrame({"text": ["['ox', 'a\\n']", "['elk']"]})
    assert (
        list(Corpus(table["text"])) == list(Corpus(table, field="text")) == [["ox", "a"], ["elk"]]
    )


def test_a_custom_tokenizer_gets_a_printed_list_as_it_is(tmp_path):
    (tmp_path / "a.tsv").write_text('id\ttext\n1\t["red fox", "ox"]\n')
    corpus = Corpus(tmp_path / "a.tsv", field="text", tokenizer=json.loads)
    assert list(corpus) == [["red fox", "ox"]]


def test_the_header_of_a_joined_file_is_no_text(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,ox\nid,text\n2,text\n")
    assert list(Corpus(tmp_path / "a.csv", field="text")) == [["ox"], ["text"]]


def test_the_heading_of_a_tsv_of_one_column_is_never_a_text(tmp_path):
    (path := tmp_path / "reviews.tsv").write_text("Review\ngood film\nbad film\n")
    with pytest.raises(fastlm.InputError, match="`field`"):
        Corpus(path)
    assert list(Corpus(path, field="review")) == [["good", "film"], ["bad", "film"]]


CELLS = [
    *["ox", "Red fox", "", " elk", "é中😀", "text", "id", "a,b", "a\tb", "a\nb", "a\t\n\tb", "\n"],
    *['"', '"a" b', '"a"', ' "a" ', 'a "b"', "\\", "\ufeffa", "a\n\ufeffb", "\x01", "a\r\nb"],
    *["[a]", "[]", "[ a]", "['a', 'b']", "[a", "b]", "\u3000[a,b]"],
]
JSON_VALUES = [
    *["null", "7", "-0.5e+3", "true", "NaN", '["a", "b"]', '{"text": [{}, []]}', '"\\u00E9\\/"'],
    *[
        '"\\ud83d"',
        '"\\udc02"',
        '"\\u12"',
        '"\\x"',
        '"\t"',
        "01",
        "1.",
        "nul",
        "[1,]",
        '"a" 1',
        '"a',
    ],
]


def delimited_line(draw, delimiter, width, is_tidy):
    cells = draw.choices(CELLS, k=width if is_tidy or draw.random() < 0.9 else draw.randrange(5))
    is_quoted = is_tidy or draw.random() < 0.7
    quoted = [
        '"' + c.replace('"', '""') + '"' if is_quoted and not c.isalpha() else c for c in cells
    ]
    return delimiter.join(quoted)


def json_line(draw, is_tidy):
    def value():
        if draw.random() < 0.15:
            return draw.choice(JSON_VALUES[:1] if is_tidy else JSON_VALUES)
        return json.dumps(draw.choice(CELLS), ensure_ascii=draw.random() < 0.5)

    keys = ["id", "text", *draw.sample(["TEXT", "text", "te\\u0078t", "x"], draw.randrange(2))]
    members = [f'"{key}" :{value()}' for key in keys if draw.random() < 0.95]
    return draw.choice(["{%s}"] * 20 + [" {%s}\t", "\ufeff{%s}", "%.0s"]) % ",".join(members)


def random_table(draw):
    suffix = draw.choice([".csv", ".tsv", ".jsonl"])
    is_tidy = draw.random() < 0.4
    width = draw.choice([1, 2, 2, 3])
    delimiter = draw.choice(",;") if suffix == ".csv" else "\t"
    if suffix == ".jsonl":
        lines = ['{"id": "a", "text": "b"}', *(json_line(draw, is_tidy) for _ in range(9))]
    else:
        lines = [delimiter.join(["text", "id", "x"][:width])] * draw.choice([0, 1, 1, 1, 1])
        lines = [*draw.choice([[], [], ["", f"sep={delimiter}"]]), *lines]
        lines += [delimited_line(draw, delimiter, width, is_tidy) for _ in range(9)]
    field = draw.choice(["text", 1] if width == 1 else ["text", 1, 2, ["id", "text"], [1, 1]])
    return suffix, draw.choice(["\n", "\r\n"]).join(lines), field


def outcome(texts):
    """Split texts and runs as a corpus would."""
    tokens = []
    try:
        for text in texts:
            if isinstance(text, memoryview):
                tokens += map(str.split, str(text, "utf-8").split("\n")[:-1])
            elif isinstance(text, str):
                tokens.append(join_printed_lists(text.replace("\n", " ") + "\n").split())
            else:
                tokens.append(text)
    except FastlmError as error:
        tokens.append(str(error))
    return tokens


@pytest.mark.parametrize("seed", range(4))
def test_runs_of_regular_records_give_what_the_rows_do(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(table_lines, "MIN_RUN_BYTES", 8 * seed)
    draw = random.Random(seed)
    for _ in range(150):
        suffix, text, field = random_table(draw)
        (path := tmp_path / f"a{suffix}").write_bytes(text.encode())
        monkeypatch.setattr(decoding, "_TEXT_BYTES", draw.choice([7, 60, 9999]))
        expected = outcome(read_field(str(path), field, "utf-8"))
        assert outcome(read_runs(str(path), field, "utf-8", 1 + seed // 3)) == expected, text


@pytest.mark.parametrize(
    ("name", "header", "record"),
    [
        ("a.csv", "id,text\n", '1, "Ox, ""é""\nelk"\r\n\n2,[ox]\n'),
        ("a.tsv", "id\ttext\n", '1\t"Ox," "é" elk\n2\t"[ox]\n"\n'),
        ("a.jsonl", "", '{"a": [1.5, {}], "text": "Ox, \\"\\u00e9\\"\\nelk"}\n{"text": "[ox]"}\n'),
    ],
)
def test_usual_records_are_read_in_runs(tmp_path, name, header, record):
    (path := tmp_path / name).write_bytes((header + record * 500).encode())
    assert len(list(read_runs(str(path), None, "utf-8", 2))) == 2
    assert list(Corpus(path, tokenizer="words")) == [["ox", "é", "elk"], ["ox"]] * 500


def test_a_late_mistake_names_its_line_and_leaves_no_thread(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "_TEXT_BYTES", 5000)
    rows = b"id,text\n" + b'1,"ox\nelk"\n' * 2000
    before = threading.active_count()
    for mistake, message in ((b"1,a,b\n", "3 cells"), (b"1,\xff\n", "this is not utf-8")):
        (tmp_path / "a.csv").write_bytes(rows + mistake + rows)
        with pytest.raises(FastlmError, match=f"line 4,002: {message}"):
            Corpus(tmp_path / "a.csv", workers=3)
        assert threading.active_count() == before
