"""Labels as people write them become the right classes, or are refused."""

import csv
import json
import unicodedata

import numpy as np
import pytest

from fastlm._base.errors import FastlmWarning, InputError, SettingError
from fastlm.text.labels.labelled_texts import read_labelled

SETS = [["ox"], ["elk"], ["hen"], ["ox", "elk"], ["hen", "ox"]] * 2
TOKENIZERS = pytest.mark.parametrize("tokenizer", [None, "words"])


def read(*arguments, **options):
    found = read_labelled(*arguments, **options)
    return [[found.classes[i] for i in ids] for ids in np.split(found.ids, found.offsets[1:-1])]


@pytest.fixture(params=["list", "frame", "csv", "jsonl"])
def read_cells(request, tmp_path):
    def read_cells(cells, **options):
        texts = [f"text {n}" for n in range(len(cells))]
        path = tmp_path / f"a.{request.param}"
        if request.param == "list":
            return read(texts, cells, **options)
        if request.param == "frame":
            pandas = pytest.importorskip("pandas")
            return read(pandas.DataFrame({"text": texts, "label": cells}), **options)
        rows = list(zip(texts, cells, strict=True))
        with open(path, "w", newline="", encoding="utf-8") as file:
            if request.param == "csv":
                csv.writer(file).writerows([("text", "label"), *rows])
            else:
                file.writelines(json.dumps({"text": t, "label": c}) + "\n" for t, c in rows)
        return read(path, **options)

    return read_cells


@pytest.fixture(params=["list", "file"])
def read_lines(request, tmp_path):
    def read_lines(lines, **options):
        (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
        return read(lines if request.param == "list" else tmp_path / "a.txt", **options)

    return read_lines


@pytest.mark.parametrize(
    ("usual", "stray"),
    [
        ("Café", "CAFÉ"),
        ("café", unicodedata.normalize("NFD", "café")),
        ("red wine", " red\xa0 wine "),
        ("tv", "\uff54\uff56"),
        ("1", "1.0"),
        ("tea", "\ufefftea"),
        ("tea", "'tea'"),
        ("tea", "tea,"),
        ("tea", "tea."),
        ("tea", 'tea"'),
    ],
)
def test_spellings_are_one_class(read_cells, usual, stray):
    assert read_cells([stray, usual, usual, "x"]) == [[usual]] * 3 + [["x"]]


def test_case_may_tell_short_names_apart(read_cells):
    with pytest.raises(InputError, match=r"'CO' and 'Co' differ only in case.*`exact_labels`"):
        read_cells(["Co", "CO"])
    assert read_cells(["Co", "CO"], exact_labels=True) == [["Co"], ["CO"]]
    assert read_cells(["no", "no", "No", "yes", "yes", "Yes"]) == [["no"]] * 3 + [["yes"]] * 3


@pytest.mark.parametrize(
    "write",
    [
        str,
        json.dumps,
        lambda names: str(tuple(names)),
        lambda names: str(np.array(names)),
        lambda names: str(list(np.array(names))),
        lambda names: "{" + ", ".join(map(repr, names)) + "}",
        lambda names: "[" + ", ".join(names) + "]",
        lambda names: " ".join(f"__label__{name}" for name in names),
    ],
)
def test_printed_lists_are_read(read_cells, write):
    assert read_cells(list(map(write, SETS))) == SETS


def test_printed_lists_of_numbers_and_of_names_with_commas(read_cells):
    assert read_cells(["[3 12]", "[3]", "[4, 3.0]"]) == [["3", "12"], ["3"], ["4", "3"]]
    assert read_cells([str(["Food, Drink", "it's"]), "['x']"]) == [["Food, Drink", "it's"], ["x"]]
    with pytest.warns(FastlmWarning, match="left out 1 of 3"):
        assert read_cells(["['a']", "[]", "['b']"]) == [["a"], ["b"]]


@pytest.mark.parametrize(
    "separator", [",", ", ", ";", "|", " | ", "#", " ", "/", "+", "\n", *"，、；\u060c"]
)
def test_joined_labels_need_their_separator(read_cells, separator):
    cells = list(map(separator.join, SETS))
    with pytest.raises(InputError, match=r"(?s)the label '.*ox.*`label_separator`.*`exact_labels`"):
        read_cells(cells)
    assert read_cells(cells, label_separator=separator.strip() or separator) == SETS
    assert read_cells(cells, exact_labels=True) == [[cell] for cell in cells]


@pytest.mark.parametrize(
    "cells",
    [
        ["a, b", "b, c", "a, c"],
        ["ox", "elk", "ox|hen"],
        ["1", "2", "1,2"],
        ["a#b", "b#c"],
        ["a b v", "b c w", "c a x"],
        ["a, b, v", "b, c, w", "c, a, x"],
        ["ox", "elk", "'ox', 'elk'"],
        ["[ox]", "[elk]", "[hen]", "[ox elk]", "[hen ox]"],
        ["<ox>", "<elk>", "<ox><elk>"],
    ],
)
def test_other_joined_labels_are_refused(read_cells, cells):
    with pytest.raises(InputError, match="`label_separator`"):
        read_cells(cells)


@pytest.mark.parametrize("row", ["[{}, {}]", "[{}. {}.]", "{},{}", "{} {}", "({}.0, {}.0)"])
def test_one_hot_rows_are_refused(read_cells, row):
    with pytest.raises(InputError, match="rows of 0 and 1, such as"):
        read_cells([row.format(0, 1), row.format(1, 0)])


@pytest.mark.parametrize(
    "names",
    [
        ["C", "C#", "C++", "F#", "C/C++", "C#7", "Objective C"],
        ["Washington", "Washington, D.C.", "Seattle, Washington", "Portland, OR", "Salem, OR"],
        ["Food", "Food, Drink", "AT&T", "R&D", "T"],
        ["1", "10", "01", "1.1", "1.10", "1,000", "-1", "0"],
        ["science", "fiction", "science fiction"],
        ["positive", "negative", "very positive", "very negative"],
        ["FOOD#PRICE", "FOOD#QUALITY", "DRINK#PRICE", "DRINK#QUALITY"],
        ["[0, 5]", "(5, 10]", "[sic]", "(none)", "<unk>"],
        [",", ";", "''", "``", "#", ".", "(", ")"],
    ],
)
def test_real_names_stay(read_cells, names):
    assert read_cells(names) == [[name] for name in names]


def test_names_in_lists_may_stand_beside_their_parts():
    lists = [["Paris", "France"], ["Paris, France"], ["art", "history"], ["art history"]]
    assert read(["text"] * 4, lists) == lists
    with pytest.raises(InputError, match="'art,history' seems"):
        read(["text"] * 5, [*lists, ["art,history"]])


def test_many_labels_are_checked():
    names = [f"Town {n}, County {n % 50}" for n in range(100_000)]
    assert len(read_labelled(["text"] * len(names), names).classes) == len(names)


def test_labels_take_the_spelling_of_a_models_classes(read_cells):
    known = ["Sport", "a", "A", "a,A", 7]
    cells = ["sport", "sport", "A", "a", "a,A", "7.0", "new"]
    expected = ["Sport", "Sport", "A", "a", "a,A", "7", "new"]
    assert read_cells(cells, known=known) == [[name] for name in expected]
    with pytest.raises(InputError, match="'ox,elk' seems to be several"):
        read_cells(["ox,elk"], known=["ox", "elk"])


@TOKENIZERS
@pytest.mark.parametrize("between", [",", ", ", "; ", " , ", ""])
def test_marks_between_the_labels_of_a_line(read_lines, tokenizer, between):
    lines = [between.join(f"__label__{name}" for name in names) + " a text" for names in SETS]
    assert read_lines(lines, tokenizer=tokenizer) == SETS


@TOKENIZERS
def test_joined_labels_after_one_prefix(read_lines, tokenizer):
    lines = [f"__label__{','.join(names)} a text" for names in SETS]
    with pytest.raises(InputError, match="`label_separator`"):
        read_lines(lines, tokenizer=tokenizer)
    assert read_lines(lines, tokenizer=tokenizer, label_separator=",") == SETS


@TOKENIZERS
@pytest.mark.parametrize("line", ['"__label__ox a, b"', "['__label__ox'] a", "a,__label__ox"])
def test_a_label_behind_a_mark_is_not_read_as_text(read_lines, tokenizer, line):
    with pytest.raises(InputError, match=r"__label__ox.* in front of it"):
        read_lines(["__label__elk a", line, "__label__hen b"], tokenizer=tokenizer)


@TOKENIZERS
def test_quotes_after_the_prefix(read_lines, tokenizer):
    assert read_lines(['__label__"ox" a', "__label__'' b"], tokenizer=tokenizer) == [["ox"], ["''"]]
    for label in ('"red deer"', "['ox', 'elk']", "['ox']", "[ox, elk]"):
        with pytest.raises(InputError, match="starts a list or a quotation"):
            read_lines([f"__label__{label} a", "__label__hen b"], tokenizer=tokenizer)


@TOKENIZERS
def test_labels_with_spaces_before_a_tab(read_lines, tokenizer):
    names = ["ox"] * 30 + ["red deer", "red hen"]
    lines = [f"__label__{name}\ta text" for name in names]
    with pytest.raises(InputError, match="'__label__red deer' stands before a tab"):
        read_lines(lines, tokenizer=tokenizer)
    assert read_lines(lines, tokenizer=tokenizer, label_separator="tab") == [[n] for n in names]
    assert read_lines(lines, tokenizer=tokenizer, exact_labels=True)[-1] == ["red"]
    titled = [f"__label__ox title {n}\ta text" for n in range(4)]
    assert read_lines(titled, tokenizer=tokenizer) == [["ox"]] * 4


@pytest.mark.parametrize("separator", ["", 1])
def test_a_separator_is_a_text(separator):
    with pytest.raises(SettingError, match="label_separator"):
        read(["a"], ["b"], label_separator=separator)


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_a_folder_for_each_class(tmp_path):
    write_files(tmp_path, {"ox/1.txt": "a b\nc\n", "ox/2": "d", "red deer/1.txt": "e"})
    for source in (tmp_path, tmp_path / "*", [tmp_path / "ox", tmp_path / "red deer"]):
        assert read(source) == [["ox"], ["ox"], ["red deer"]]
        assert list(read_labelled(source).corpus) == [["a", "b", "c"], ["d"], ["e"]]
    write_files(tmp_path, {"README": "about these"})
    with pytest.warns(FastlmWarning, match="left out 1 of 4"):
        assert read(tmp_path) == [["ox"], ["ox"], ["red deer"]]


def test_folders_that_are_no_classes(tmp_path):
    write_files(tmp_path / "lines", {"2023/a.txt": "__label__ox a", "2024/a.txt": "__label__elk b"})
    assert read(tmp_path / "lines") == [["ox"], ["elk"]]
    write_files(tmp_path / "deep", {"train/ox/1.txt": "a", "test/elk/1.txt": "b"})
    with pytest.raises(InputError, match="2 nested folders"):
        read(tmp_path / "deep")
    write_files(tmp_path / "parts", {"train/1.txt": "a", "test/1.txt": "b"})
    with pytest.raises(InputError, match="test and train are parts"):
        read(tmp_path / "parts")
