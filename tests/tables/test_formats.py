import gzip
import json
import sys

import pytest

from fastlm import Corpus, FastlmError, FastlmWarning, evaluate
from fastlm.tables import delimited, objects
from fastlm.text.records import read_records

DATA = {"label": ["a", "b", "c"], "n": [1, 2, 3], "text": ["ox elk", "", "yak"]}
RECORDS = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
LABELLED = [["ox elk", "a"], ["", "b"], ["yak", "c"]]


def labelled(path):
    return [values for _, values in read_records(str(path), "utf-8", "text", label_field="label")]


def write_arrow(path, data):
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table(data)
    if path.suffix == ".parquet":
        pytest.importorskip("pyarrow.parquet").write_table(table, path, row_group_size=2)
    else:
        new = arrow.ipc.new_stream if path.suffix == ".arrow" else arrow.ipc.new_file
        with new(str(path), table.schema) as writer:
            writer.write_table(table, 2)
    return path


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Label,N,TEXT\na,1,ox elk\nb,2,\nc,3,yak\n"),
        ("a.tsv", "Text\n\ntext\tlabel\nox elk\ta\n\tb\nyak\tc\n"),
        ("a.txt", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", json.dumps(RECORDS)),
    ],
)
def test_several_fields(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert labelled(tmp_path / name) == LABELLED


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.arrow"])
def test_parquet_and_arrow(tmp_path, name):
    path = write_arrow(tmp_path / name, DATA)
    packed = tmp_path / f"{name}.gz"
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert labelled(path) == labelled(packed) == LABELLED
    with pytest.raises(FastlmError, match="name the `field`"):
        Corpus(path)
    with pytest.raises(FastlmError, match=r"no column 'body'.*'label', 'n', 'text'"):
        Corpus(path, field="body")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(FastlmError, match="cut short"):
        labelled(path)


def test_values_in_parquet_keep_their_types(tmp_path):
    path = write_arrow(tmp_path / "a.parquet", {"tokens": [["red fox"], []], "text": ["a", None]})
    assert list(Corpus(path, field="tokens")) == [["red fox"], []]
    with pytest.raises(FastlmError, match="row 2: 'text' is null"):
        Corpus(path, field="text")
    write_arrow(path, {"doc_id": [7.0, 8.0, None], "qid": [1, 1, None], "rel": [True, False, None]})
    assert evaluate.read_judgements(path) == {"1": {"7"}}


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "a.parquet").touch()
    with pytest.raises(FastlmError, match=r"\[arrow\]"):
        Corpus(tmp_path / "a.parquet", field="text")


def test_texts_between_tabs_may_have_quotes_as_they_were_typed(tmp_path):
    rows = [['"Hi," he said', "a"], ['"open', 'shut"'], ['"never closed', "c"], ["ox", "d"]]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [["text", "label"], *rows])))
    assert labelled(tmp_path / "a.tsv") == rows
    (tmp_path / "a.tsv").write_text('label\ttext\na\t"open\nb\tshut"\n')
    with pytest.warns(FastlmWarning, match="line 2: a quote joins 2 lines"):
        assert labelled(tmp_path / "a.tsv") == [["open\nb\tshut", "a"]]


def test_a_row_of_many_lines_is_held_to_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROW_CHARACTERS", 100)
    (tmp_path / "a.csv").write_text("label,text\n" + '"\n",' * 100)
    with pytest.raises(FastlmError, match="line 2: the row has over 100 characters"):
        labelled(tmp_path / "a.csv")


@pytest.mark.parametrize("records", [RECORDS, []])
def test_a_json_array_may_be_cut_anywhere(records):
    assert list(objects.read_json_array(json.dumps(records, indent=1), "a")) == records


@pytest.mark.parametrize("text", ["[{},\n{}", "[{}\n{}]", "[{},\n{]", "[{},\n]", "[{},\n{}] {}"])
def test_a_broken_json_array(text):
    with pytest.raises(FastlmError, match="line 2"):
        list(objects.read_json_array([text], "a"))


def test_a_json_array_is_not_read_past_the_limit(monkeypatch):
    monkeypatch.setattr(objects, "MAX_ROW_CHARACTERS", 100)
    blocks = iter(['[{"a": "', *["x" * 60] * 5])
    with pytest.raises(FastlmError, match="within 100 characters"):
        list(objects.read_json_array(blocks, "a"))
    assert len(list(blocks)) == 3
