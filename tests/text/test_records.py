import gzip
import json

import pytest

import fastlm
from fastlm import Corpus, FastlmError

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
