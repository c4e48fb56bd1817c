"""Every reader finds the same texts in a table, and takes nothing else for one."""

import csv
import gzip
import io
import os
import random
import sqlite3
import sys
import zipfile
from pathlib import Path

import pytest

from fastlm import Corpus, FastlmWarning, InputError, MissingExtraError, SettingError
from fastlm.cli.records.text_file import open_texts
from fastlm.io.files import FileRange
from fastlm.models.counts.collection import read_collection
from fastlm.text.sources.fields import read_field, read_texts

TEXTS = ["red fox", "", "an old elk"]
TOKENS = [text.split() for text in TEXTS]
TABS = "id\tText\tauthor\n1\tred fox\tann\n2\t\tbob\n3\tan old elk\tann\n"
JSON = '{"TEXT": "red fox", "n": 1}\n\n{"n": 2}\n{"text": "an old elk"}\n'


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, text, encoding="utf-8"):
    data = text.encode(encoding)
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return name


def assert_read_alike(name, field=None, encoding="utf-8"):
    assert list(Corpus(name, field=field, encoding=encoding)) == TOKENS
    assert list(read_texts(name, field, encoding)) == TEXTS  # as on a cluster
    assert read_collection(name, False, encoding, field).texts == TEXTS
    with open_texts(name, field=field, encoding=encoding) as file:
        batches = list(file.map(lambda batch: batch.texts, 2, 1))
    assert [text for texts in batches for text in texts] == TEXTS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", TABS),
        ("a.txt", TABS),
        ("a.gz", TABS),
        ("a.txt", "\ufeffAnimals\r\n\r\n" + TABS.replace("\n", "\r\n")),
        ("a.txt", TABS.replace("\n", "\r")),
        ("a.csv", TABS.replace("\t", ";")),
        ("a.txt", TABS.replace("\t", ",")),
        ("a.tsv", "text\nred fox\n\nan old elk\n"),
        ("a.tsv", "id\ttext\n1\tred fox\n2\n3\tan old elk\n"),
        ("a.csv", "Saved by,Ann\n\nid,text\n1,red fox\n2,\n3,an old elk\n"),
        ("a.jsonl", JSON),
        ("a.txt", JSON),
        ("a.json", '[{"text": "red fox"}, {"text": null}, {"Text": "an old elk"}]'),
        ("a.jsonl", '{"text": "red fox"}\n{"text": NaN}\n{"text": "an old elk"}'),
    ],
)
def test_the_text_column_is_found(name, text):
    assert_read_alike(write(name, text))


def test_unicode_text_from_a_spreadsheet():
    assert_read_alike(write("a.txt", TABS, "utf-16"), encoding="utf-16")


@pytest.mark.parametrize("field", [[2, 3], "2,3", ("2", 3)])
@pytest.mark.parametrize(
    "header", ["", "class,title,body\n", "kind,top,rest\n", "Pets\n\nk,top,rest\n"]
)
def test_columns_by_number_are_joined(header, field):
    rows = '3,red,fox\n2,,\n"3","an old",elk\n'
    assert_read_alike(write("a.csv", header + rows), field)


@pytest.mark.parametrize(
    ("name", "text", "field"),
    [
        ("a.csv", "top,rest\nred,fox\n,\nan old,elk\n", "Top, rest"),
        ("a.csv", "top,rest\nred,fox\n,\nan old,elk\n", ["top", 2]),
        ("a.csv", 'n,"why, how"\n1,red fox\n2,\n3,an old elk\n', "why, how"),
        ("a.csv", ",0,1\n0,a,red fox\n1,b,\n2,c,an old elk\n", "1"),
        ("a.tsv", "1\tred fox\n2\t\n3\tan old elk\n", 2),
        ("a.jsonl", '{"a": "red", "b": "fox"}\n{}\n{"b": "an old elk"}', "a,b"),
        ("a.jsonl", JSON, 1),
    ],
)
def test_other_ways_to_choose_columns(name, text, field):
    assert_read_alike(write(name, text), field)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", TABS.replace("Text", "blurb")),
        ("a.txt", TABS.replace("Text", "tweet")),
        ("a.txt", "shelf\tblurb\n1\tred fox\n2\told elk\n"),
        ("a.tsv", "1\tred fox\n2\told elk\n"),
        ("a.txt", "1\tred fox\n2\told elk\n"),
        ("a.txt", '{"body": "red fox"}\n'),
    ],
)
def test_no_other_column_is_guessed_at(name, text):
    with pytest.raises(InputError, match="`field`"):
        Corpus(write(name, text))


@pytest.mark.parametrize("field", [0, -1, True, "", [], [1.5]])
def test_a_field_that_is_no_column(field):
    with pytest.raises(SettingError, match="`field`"):
        Corpus(write("a.tsv", TABS), field=field)


def test_a_number_past_the_last_column():
    with pytest.raises(InputError, match="no column 4 for `field`; it has 3"):
        Corpus(write("a.tsv", TABS), field=4)


def test_data_above_the_header_is_not_dropped():
    with pytest.raises(InputError, match="line 1: '1 red fox' could be data"):
        Corpus(write("a.csv", "1,red fox\nid,text\n2,elk\n"))


@pytest.mark.parametrize(
    "text",
    [
        "text\nred fox\n",
        "the\ttext\tis\nred\tfox\tden\nold\telk\tcalf\n",
        "text, title, and so on\nfirst, second, and third\n",
        "Question\tWhy so red?\nAnswer\tIt is a fox.\n",
        "\tAn indented text\n\tand another\n",
        '{"a": b} is no JSON\n',
        "<s> red fox </s>\n",
        "red\tfox den\nold\telk calf\n",
        "1\t2 3\n2\t3 1\n",
    ],
)
def test_plain_text_is_no_table(text):
    assert list(Corpus(write("a.txt", text))) == [line.split() for line in text.splitlines()]


@pytest.mark.parametrize("text", [TABS, JSON, "\n".join(TEXTS)])
def test_standard_input(monkeypatch, text):
    pipe = io.BufferedReader(io.BytesIO(text.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert list(Corpus("-")) == TOKENS


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/fd")
@pytest.mark.parametrize("text", [TABS, JSON, "\n".join(TEXTS)])
def test_a_pipe_of_the_shell(text):
    reading, writing = os.pipe()
    os.write(writing, text.encode())
    os.close(writing)
    assert list(Corpus(f"/dev/fd/{reading}")) == TOKENS
    os.close(reading)


def test_ranges_of_a_table_have_each_row_once():
    middle = TABS.index("2\t")
    name = write("a.txt", TABS)
    assert list(Corpus([FileRange(name, 0, middle), FileRange(name, middle)])) == TOKENS


def test_rows_in_python():
    database = sqlite3.connect(":memory:")
    database.execute("create table pets (id, text)")
    database.executemany("insert into pets values (?, ?)", enumerate([TEXTS[0], None, TEXTS[2]]))
    assert list(Corpus(database.execute("select text from pets"))) == TOKENS
    assert list(Corpus(database.execute("select * from pets"), field=2)) == TOKENS
    assert list(Corpus(csv.reader(["red fox", '""', "an old elk"]))) == TOKENS
    assert list(Corpus([{"Text": "red fox"}, {}, {"text": "an old elk"}])) == TOKENS
    with pytest.raises(InputError, match=r"column 2 has texts.*`field`"):
        Corpus([("a", "a red fox"), ("b", "an old elk")])
    database.row_factory = sqlite3.Row
    assert list(Corpus(database.execute("select * from pets"))) == TOKENS
    database.close()


@pytest.mark.parametrize("tokens", [[["new york"]], [("a",), ("b", "new york")], [["a"], ["b"]]])
def test_token_lists_are_no_rows(tokens):
    assert list(Corpus(tokens)) == list(map(list, tokens))


def write_workbook(name, **sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<t:table-cell o:value-type="string"><x:p>{value}</x:p></t:table-cell>'
        return f'<t:table-cell o:value-type="float" o:value="{value}"/>'

    def sheet(title, rows):
        body = "".join(f"<t:table-row>{''.join(map(cell, row))}</t:table-row>" for row in rows)
        return f'<t:table t:name="{title}">{body}</t:table>'

    content = f"<o:spreadsheet>{''.join(map(sheet, sheets, sheets.values()))}</o:spreadsheet>"
    for short, prefix in {"t:": "table:", "o:": "office:", "x:": "text:"}.items():
        content = content.replace(short, prefix)
    with zipfile.ZipFile(name, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", content)
    return name


def test_a_workbook():
    pytest.importorskip("python_calamine")
    rows = list(enumerate(TEXTS, 1))
    table = [["Pets"], ["n", "Text"], *rows]
    assert_read_alike(write_workbook("a.ods", notes=[["Read me"]], pets=table))
    assert next(read_field("a.ods", None, "utf-8", id_field="n")) == ("red fox", "1")
    assert_read_alike(write_workbook("a.ods", pets=rows), 2)
    with pytest.raises(InputError, match="'train' and 'test'"):
        Corpus(write_workbook("a.ods", train=table, test=table))
    with pytest.raises(InputError, match="no workbook"):
        Corpus(write("a.xlsx", TABS))


def test_a_workbook_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(MissingExtraError, match=r"\[excel\]"):
        Corpus(write("a.xlsx", ""))


@pytest.mark.parametrize("name", ["dump", "dump.txt", "dump.xml", "dump.xml.gz"])
def test_a_mediawiki_dump_is_refused(name):
    write(name, '<mediawiki xml:lang="en">\n<page><text>red fox</text></page>\n')
    for source in (name, "."):
        with pytest.raises(InputError, match="WikiExtractor"):
            Corpus(source)


def test_files_without_text_in_a_folder():
    Path("a.jpg").write_bytes(b"\xff\xd8\xff")
    with pytest.raises(InputError, match="no files of text"):
        Corpus(".")
    write("b", "red fox\n", "utf-16-le")
    for source in (".", "*"):
        assert list(Corpus(source, encoding="utf-16-le")) == TOKENS[:1]
    Path("c.dat").write_bytes(b"\0" + random.Random(1).randbytes(2000))
    write("d.pdf", "%PDF-1.7")
    with pytest.warns(FastlmWarning, match=r"left out 2 .* c\.dat"):
        assert list(Corpus(".", encoding="utf-16-le")) == TOKENS[:1]
