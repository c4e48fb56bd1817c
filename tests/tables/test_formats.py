import gzip
import json
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from fastlm import Corpus, FastlmError, evaluate
from fastlm.evaluate.sets import read_pairs
from fastlm.io import decoding
from fastlm.models.counts.collection import read_collection
from fastlm.text.sources.fields import read_field

DATA = {"label": ["a", "b", "c"], "n": [1, 2, 3], "text": ["ox elk", "", "yak"]}
RECORDS = [dict(zip(DATA, row, strict=True)) for row in zip(*DATA.values(), strict=True)]
LABELLED = [["ox elk", "a"], ["", "b"], ["yak", "c"]]


def labelled(path):
    return list(map(list, read_field(str(path), "text", "utf-8", label_field="label")))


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
    for field in (None, "TEXT", 3):
        assert list(Corpus(path, field=field)) == [["ox", "elk"], [], ["yak"]]
    with pytest.raises(FastlmError, match=r"no column 'body'.*'label', 'n', 'text'"):
        Corpus(path, field="body")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(FastlmError, match="cut short"):
        labelled(path)


def test_values_in_parquet_keep_their_types(tmp_path):
    path = write_arrow(tmp_path / "a.parquet", {"tokens": [["red fox"], []], "text": ["a", None]})
    assert list(Corpus(path, field="tokens")) == [["red fox"], []]
    assert list(Corpus(path)) == [["a"], []]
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
    with pytest.raises(FastlmError, match="line 2: a quote joins 2 lines"):
        labelled(tmp_path / "a.tsv")
    rows = [['"best film', "a"], ["dull", "b"], ['a 12"', "c"]]
    (tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [["text", "label"], *rows])))
    assert labelled(tmp_path / "a.tsv") == rows


@pytest.mark.parametrize("text", ["[{},\n{}", "[{}\n{}]", "[{},\n{]", "[{}\n,]", "[{},\n{}] {}"])
def test_a_broken_json_array(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(FastlmError, match="line 2"):
        labelled(tmp_path / "a.json")


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CHARACTERS", 100)
    monkeypatch.setattr(decoding, "_TEXT_BYTES", 16)


@pytest.mark.parametrize("read", [evaluate.read_run, evaluate.read_judgements, read_pairs])
def test_sets_and_runs_have_short_lines(tmp_path, low_limit, read):
    (tmp_path / "a").write_text("1 " * 100)
    with pytest.raises(FastlmError, match=r"line 1: .*too many to hold"):
        read(tmp_path / "a")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "label,text\na," + "ox " * 100),
        ("a.jsonl", json.dumps({"label": "a", "text": "ox " * 100})),
        ("a.json", json.dumps(RECORDS * 5, indent=1)),
        ("ids", "1\t" + "ox " * 100),
    ],
)
def test_documents_are_limited_by_memory(tmp_path, low_limit, monkeypatch, name, text):
    (tmp_path / name).write_text(text)
    read = (lambda path: read_collection(path, True)) if name == "ids" else labelled
    assert read(tmp_path / name)
    monkeypatch.setattr(decoding, "usable_memory", lambda: 0)
    with pytest.raises(FastlmError, match="too many to hold"):
        read(tmp_path / name)


def test_a_text_keeps_its_own_spaces(tmp_path):
    (tmp_path / "a.csv").write_text('label,text\na, ox \nb," elk"\n')
    assert labelled(tmp_path / "a.csv") == [["ox ", "a"], [" elk", "b"]]


def test_stray_quotes_do_not_join_documents_across_a_blank_line(tmp_path):
    (tmp_path / "a").write_text('1\t"a cat\n\n2\ta nail, 6"\n')
    assert read_collection(tmp_path / "a", True).ids == ["1", "2"]


def test_a_long_file_of_documents_is_as_forgiving_at_its_end(tmp_path):
    body = "".join(f"{n}\tox\n" for n in range(1200))
    (tmp_path / "a").write_text(f'id\ttext\n{body}\n \t\nid\ttext\n z \t "an elk" \n')
    ids, texts, *_ = read_collection(tmp_path / "a", True)
    assert (len(ids), ids[-1], texts[-1]) == (1201, "z", "an elk")


def test_a_query_is_no_part_of_a_suffix(tmp_path, monkeypatch):
    pytest.importorskip("requests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(RECORDS, indent=1).encode()))
    (tmp_path / "a.json").write_text(json.dumps(RECORDS))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            for name in ("a.json.gz?dl=1", "a.json.gz#top", "a.json?from=b.gz"):
                assert labelled(f"http://127.0.0.1:{server.server_port}/{name}") == LABELLED
        finally:
            server.shutdown()


def test_joined_files_lose_each_byte_order_mark(tmp_path):
    (path := tmp_path / "qrels").write_bytes("\ufeff1 0 a 1\n\ufeff2 0 b 1\n".encode())
    assert evaluate.read_judgements(path) == {"1": {"a"}, "2": {"b"}}
    (path := tmp_path / "texts.jsonl").write_bytes('\ufeff{"text": "ox"}\n'.encode() * 2)
    assert list(Corpus(path, field="text")) == [["ox"], ["ox"]]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.arrow"])
def test_nested_fields_are_a_source(tmp_path, name):
    pages = [{"text": "ox elk"}, None, {"text": "yak"}]
    data = {"page": pages, "tags": [[{"name": label}] for label in "abc"], "a.b": ["x", "y", "z"]}
    records = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
    path = tmp_path / name
    if name == "a.jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    elif name == "a.json":
        path.write_text(json.dumps(records))
    else:
        write_arrow(path, data)
    rows = read_field(str(path), "Page.text", "utf-8", label_field="tags.0.name")
    assert list(map(list, rows)) == LABELLED
    for source in (path, records):
        corpus = Corpus(source, field="page.text,a.b")
        assert list(corpus) == [["ox", "elk", "x"], ["y"], ["yak", "z"]]
        with pytest.raises(FastlmError, match=r"no column 'page\.txt'"):
            Corpus(source, field="page.txt")
