import csv
import gzip
import json
import random
import zipfile

import numpy as np
import pytest

import fastlm
from fastlm._base.errors import FastlmWarning, InputError, SettingError, WrongTypeError
from fastlm.text.labels import fasttext_lines
from fastlm.text.labels.labelled_texts import read_labelled

TEXTS = ["The match, a draw", "Rates rose", "", "a late goal"]
LABELS = ["Sport-1", "money", "money", "Sport-1"]
LINES = [f"__label__{label} {text}" for text, label in zip(TEXTS, LABELS, strict=True)]
RECORDS = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]


def labels_of(labelled):
    names = [labelled.classes[i] for i in labelled.ids]
    return [names[a:b] for a, b in zip(labelled.offsets, labelled.offsets[1:], strict=False)]


def assert_holds(labelled, texts, labels, tokenizer=None):
    expected = fastlm.Corpus(texts, tokenizer=tokenizer)
    assert list(labelled.corpus) == list(expected)
    counts = [
        dict(zip(c.vocabulary, c.vocabulary.counts, strict=True))
        for c in (labelled.corpus, expected)
    ]
    assert counts[0] == counts[1]
    assert (np.diff(labelled.corpus.vocabulary.counts) <= 0).all()
    assert labels_of(labelled) == [x if isinstance(x, list) else [x] for x in labels]
    assert labelled.classes == sorted(labelled.classes)


def write_table(path, rows, delimiter=","):
    with open(path, "w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


@pytest.mark.parametrize("tokenizer", [None, "words", "characters", str.split])
def test_every_source_gives_the_same(tmp_path, tokenizer):
    (tmp_path / "a.txt").write_text("\ufeff" + "\r\n\r\n".join(LINES), "utf-8")
    (tmp_path / "a.txt.gz").write_bytes(gzip.compress("\n".join(LINES).encode()))
    (tmp_path / "lines.tsv").write_text("\n".join(line.replace(" ", "\t", 1) for line in LINES))
    (tmp_path / "lines.csv").write_text("\n".join(LINES))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    rows = [("Label", "Text"), *zip(LABELS, TEXTS, strict=True)]
    write_table(tmp_path / "a.csv", [["A title"], *rows], ";")
    write_table(tmp_path / "a.tsv", rows, "\t")
    columns = {"text": TEXTS, "label": LABELS}
    for source in [*tmp_path.iterdir(), LINES, iter(LINES), RECORDS, columns]:
        assert_holds(read_labelled(source, tokenizer=tokenizer), TEXTS, LABELS, tokenizer)
    assert_holds(
        read_labelled(iter(TEXTS), iter(LABELS), tokenizer=tokenizer), TEXTS, LABELS, tokenizer
    )


def test_labels_survive_the_chinese_segmenter():
    pytest.importorskip("rjieba")
    found = read_labelled(
        ["__label__体育新闻 我们赢了比赛", "股票上涨 __label__财经"], tokenizer="chinese"
    )
    assert_holds(found, ["我们赢了比赛", "股票上涨"], ["体育新闻", "财经"], "chinese")


def test_a_corpus_is_a_source(tmp_path):
    fastlm.Corpus(LINES).save(tmp_path / "corpus")
    assert_holds(read_labelled(tmp_path / "corpus"), TEXTS, LABELS)
    assert_holds(read_labelled(fastlm.Corpus(TEXTS), LABELS), TEXTS, LABELS)
    assert_holds(read_labelled([line.split() for line in LINES]), TEXTS, LABELS)


@pytest.mark.parametrize("tokenizer", [None, str.split])
def test_random_lines_match_a_plain_split(monkeypatch, tokenizer):
    monkeypatch.setattr(fasttext_lines, "_CHUNK_TOKENS", 7)
    rng, tokens = random.Random(1), ["#a", "#b", "x#a", *"cdefghij"]
    lines = [[*rng.choices(tokens, k=rng.randrange(12)), f"w{n}"][: n % 13] for n in range(300)]
    labels = [list(dict.fromkeys(t[1:] for t in line if t[0] == "#")) for line in lines]
    texts = [" ".join(t for t in line if t[0] != "#") for line in lines]
    lost = sum(bool(text) and not own for text, own in zip(texts, labels, strict=True))
    with pytest.warns(FastlmWarning, match=f"left out {lost} of") as caught:
        found = read_labelled(map(" ".join, lines), label_prefix="#", tokenizer=tokenizer)
    assert len(caught) == 1
    kept = [text for text, own in zip(texts, labels, strict=True) if own]
    assert_holds(found, kept, list(filter(None, labels)))


@pytest.mark.parametrize(
    "labels",
    [
        [10, 9, 9, -2],
        ["a b", "c", "a b", " d"],
        [True, False, True, True],
        [["b", "a"], "a", ["c"], "b"],
    ],
)
def test_labels_come_back_as_given(labels):
    found = read_labelled(TEXTS, labels)
    assert_holds(found, TEXTS, labels)
    assert {type(name) for name in found.classes} == {type(labels[1])}


def test_pandas_and_parquet(tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"body": TEXTS, "y": [3, None, 1, 3]}, index=[9, 2, 7, 0])
    fields = {"text_field": "body", "label_field": "y"}
    calls = [((frame,), fields), ((frame.body, frame.y), {}), ((frame[["body"]], frame[["y"]]), {})]
    calls += [((frame.body, frame.y.astype(kind)), {}) for kind in ("Int64", "category")]
    if pytest.importorskip("pyarrow"):
        frame.to_parquet(tmp_path / "a.parquet")
        calls.append(((tmp_path / "a.parquet",), fields))
    for arguments, options in calls:
        with pytest.warns(FastlmWarning, match="left out 1 of 4 texts .* number 2"):
            found = read_labelled(*arguments, **options)
        assert_holds(found, [TEXTS[0], *TEXTS[2:]], [3, 1, 3])
        assert type(found.classes[0]) is int


def test_a_cell_may_hold_several_labels(tmp_path):
    cells = ["['a', 'b c']", "__label__a __label__d", " d ", "[sic]"]
    path = write_table(tmp_path / "a.csv", [("text", "label"), *zip(TEXTS, cells, strict=True)])
    assert labels_of(read_labelled(path)) == [["a", "b c"], ["a", "d"], ["d"], ["[sic]"]]


@pytest.mark.parametrize("tokenizer", [None, "words"])
@pytest.mark.parametrize(
    "lines", [["no labels"], [], ["__label__x,some text"], ["__label__ x y"], ["text,__label__x"]]
)
def test_lines_of_another_form_are_shown_a_right_one(lines, tokenizer):
    with pytest.raises(InputError, match="must be like '__label__sport The"):
        read_labelled(lines, tokenizer=tokenizer)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((TEXTS, LABELS[:3]), InputError, "4 texts and 3 labels"),
        ((TEXTS, [1, "1", 2, 2]), WrongTypeError, "mix strings and integers"),
        ((TEXTS, [0.5, 1, 1, 1]), WrongTypeError, "not 0.5"),
        ((TEXTS, [{}, 1, 1, 1]), WrongTypeError, "string or an integer"),
        ((TEXTS, "label"), WrongTypeError, "label_field"),
        ((TEXTS, np.eye(4)), InputError, "rows of 0 and 1"),
        ((TEXTS, [None] * 4), InputError, "no labels in its 4"),
        (([{"text": "a"}],), InputError, "'label' for `label_field`"),
        ((3,), WrongTypeError, "not int"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        read_labelled(*arguments)


def test_bad_options(tmp_path):
    with pytest.raises(InputError, match="no column 'text' for `text_field`"):
        read_labelled(write_table(tmp_path / "a.csv", [("body", "label"), ("a", "b")]))
    with pytest.raises(SettingError, match="label_prefix"):
        read_labelled(LINES, label_prefix="")


def test_one_label_can_be_read_but_not_learnt():
    with pytest.raises(InputError, match="all 4 texts have the one label 'a'"):
        read_labelled(TEXTS, ["a"] * 4).check_trainable()
    with pytest.raises(InputError, match="all 2 texts are empty"):
        read_labelled(["__label__a", "__label__b"]).check_trainable()


BARE = [(f'text {n}, "quoted"', "ab"[n // 4]) for n in range(8)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.txt"])
@pytest.mark.parametrize("order", [1, -1])
def test_two_columns_need_no_header(tmp_path, name, order):
    rows = [(), *(row[::order] for row in BARE), ()]
    labelled = read_labelled(write_table(tmp_path / name, rows, "," if name == "a.csv" else "\t"))
    assert_holds(labelled, [text for text, _ in BARE], [[label] for _, label in BARE])


@pytest.mark.parametrize(
    "rows",
    [
        [("body", "class"), *BARE],
        [("body", "class"), *BARE] * 2,
        [(text, n) for n, (text, _) in enumerate(BARE)],
        [("same", label) for _, label in BARE],
    ],
)
def test_two_columns_are_not_guessed_at(tmp_path, rows):
    with pytest.raises(InputError, match="no column 'text' for `text_field`"):
        read_labelled(write_table(tmp_path / "a.csv", rows))


def test_a_row_that_does_not_fit_two_columns_is_named(tmp_path):
    with pytest.raises(InputError, match="line 9: expected a text and a label, and found 3"):
        read_labelled(write_table(tmp_path / "a.tsv", [*BARE, ("x", "y", "a")], "\t"))


def test_two_columns_may_have_a_title_and_empty_cells(tmp_path):
    rows = [("Our report", "", ""), *((text, "", label, "") for text, label in BARE), ("", "", "a")]
    with pytest.warns(FastlmWarning, match="left out 1 of 10 texts"):
        labelled = read_labelled(write_table(tmp_path / "a.csv", rows))
    assert_holds(labelled, [*(text for text, _ in BARE), ""], [[c] for c in "aaaabbbba"])


def test_two_delimiters_that_both_fit_are_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("".join(f"{n % 2};no {n}, thanks\n" for n in range(8)))
    with pytest.raises(InputError, match="no column 'text'"):
        read_labelled(path)


@pytest.mark.parametrize("header", [[], [("class", "title", "body")]])
def test_columns_are_chosen_by_number_and_joined(tmp_path, header):
    rows = [(label, f"Title {n}", text) for n, (text, label) in enumerate(BARE)]
    path = write_table(tmp_path / "a.csv", [*header, *rows])
    for source, fields in [(path, (1, [2, 3])), (path, ("1", "2,3")), (rows, (1, [2, 3]))]:
        found = read_labelled(source, label_field=fields[0], text_field=fields[1])
        assert_holds(found, [" ".join(row[1:]) for row in rows], [row[0] for row in rows])
    with pytest.raises(SettingError, match="the same column"):
        read_labelled(path, label_field=1, text_field="1,2")


@pytest.mark.parametrize("prefix", ["", "__label__"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tab_delimited_text_from_a_spreadsheet(tmp_path, prefix, encoding):
    rows = [f"{text}\t{prefix}{label}" for text, label in zip(TEXTS, LABELS, strict=True)]
    (path := tmp_path / "a.txt").write_text("\r\n".join(["Text\tLabel", *rows]), encoding)
    assert_holds(read_labelled(path, encoding=encoding), TEXTS, LABELS)


def test_a_workbook(tmp_path):
    pytest.importorskip("python_calamine")
    cells = {"A1": "text", "B1": "label", "A2": "a goal", "B2": 1, "B3": 2.0, "A4": 2024, "B4": 1}
    kinds = {str: "str", int: "n", float: "n"}
    row = "".join(f'<c r="{at}" t="{kinds[type(v)]}"><v>{v}</v></c>' for at, v in cells.items())
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        link = '<Relationships><Relationship Id="a" Type="{}" Target="{}"/></Relationships>'.format
        schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        book.writestr("_rels/.rels", link(f"{schema}/officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link(f"{schema}/worksheet", "worksheets/a.xml"))
        sheets = '<sheets><sheet name="a" r:id="a"/></sheets>'
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{schema}">{sheets}</workbook>')
        sheet = f"<worksheet><sheetData><row>{row}</row></sheetData></worksheet>"
        book.writestr("xl/worksheets/a.xml", sheet)
    assert_holds(read_labelled(tmp_path / "a.xlsx"), ["a goal", "", "2024"], ["1", "2", "1"])


def test_a_record_without_the_label_key_is_left_out(tmp_path):
    records = [{"text": "no label"}, *RECORDS]
    (tmp_path / "a.json").write_text(json.dumps(records))
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    for source in (records, *tmp_path.iterdir()):
        with pytest.warns(FastlmWarning, match="left out 1 of 5 .* number 1"):
            assert_holds(read_labelled(source), TEXTS, LABELS)
