import json
from pathlib import Path

import pytest

import fastlm


@pytest.fixture(autouse=True)
def files(cli):
    Path("docs.txt").write_text("Fat cat, rat rat\n\nfat cat\nfat \x1b[2J\n")
    Path("docs.tsv").write_bytes(b'\xef\xbb\xbfid\ttext\r\na\tFat rat\r\n\r\n"b"\tfat cat\r\n7\r\n')
    Path("queries.tsv").write_text("q1\trat\nq2\tfat cat\nq3\tdog\n")


def found(run):
    assert run.code == 0, run.err
    return [line.split()[0] for line in run.out.splitlines()]


def test_hits_show_their_line_and_text(cli):
    assert cli("search", "docs.txt", "RAT").out.endswith("  Fat cat, rat rat\n")
    assert found(cli("search", "docs.txt", "cat", "--method", "tfidf")) == ["3", "1"]
    assert found(cli("search", "docs.txt", "cat", "--top", 1)) == ["3"]
    assert found(cli("search", "docs.txt", "dog")) == []
    assert found(cli("search", "docs.txt", "fat NOT rat", "--boolean")) == ["3", "4"]
    assert "\x1b" not in cli("search", "docs.txt", "fat").out


def test_a_folder_has_a_document_in_each_file(cli):
    Path("notes/old").mkdir(parents=True)
    Path("notes/old/my pets.txt").write_text("fat\ncat\n")
    Path("notes/b.txt").write_text("rat")
    (hit,) = json.loads(cli("search", "notes", "cat", "--json").out)
    assert (hit["id"], hit["text"]) == ("old/my pets.txt", "fat\ncat")
    assert "--json" in cli("search", "notes", "--queries", "docs.txt").refusal()


@pytest.mark.parametrize("method", [["bm25"], ["tfidf"], ["lsa", "--vector-size", 2]])
def test_a_run_from_text_and_from_a_saved_model(cli, method):
    asking = "--ids", "--queries", "queries.tsv", "--top", 1
    run = cli("search", "docs.tsv", *asking, "--save-model", "saved", "--method", *method)
    lines = [line.split()[:4] for line in run.out.splitlines()]
    assert lines == [["q1", "Q0", "a", "1"], ["q2", "Q0", "b", "1"]]
    assert cli("search", "saved", *asking).out == run.out
    assert "Fat rat" in cli("search", "saved", "rat").out
    assert "--min-df" in cli("search", "saved", "rat", "--min-df", 2).refusal()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["docs.txt"], "QUERY"),
        (["missing.txt", "cat"], "No such file"),
        (["docs.txt", "cat", "--ids"], "line 1: with --ids"),
        (["docs.txt", "cat", "--method", "lsa"], "is 3"),
        (["docs.txt", "cat", "--tf", "raw"], "--tf goes with"),
        (["docs.txt", "cat", "--max-df", "half"], "Invalid value for '--max-df'"),
        (["docs.txt", "cat", "--save-model", "docs.txt"], "written over"),
    ],
)
def test_mistakes(cli, arguments, message):
    assert message in cli("search", *arguments).refusal()


def test_forgetting_ids_is_pointed_out(cli):
    assert "give --ids" in cli("search", "queries.tsv", "cat").refusal()


def test_train_lsa(cli, corpus_file):
    outputs = "-o", "vectors.txt", "--save-model", "model", "--topics", 2
    assert found(cli("train", "lsa", corpus_file, "--vector-size", 4, *outputs)) == ["0", "1"]
    assert fastlm.WordVectors.load("vectors.txt").most_similar("b1")[0][0].startswith("b")
    (line,) = found(cli("search", "model", "b1", "--top", 1))
    assert corpus_file.read_text().splitlines()[int(line) - 1].startswith("b")


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("med", "tfidf", 0.505),
        ("med", "lsa", 0.663),
        ("cran", "tfidf", 0.272),
        ("cran", "lsa", 0.312),
    ],
)
def test_mean_average_precision(cli, data, name, method, expected):
    docs, queries, qrels = (
        data / "retrieval" / name / f"{n}.tsv" for n in ("docs", "queries", "qrels")
    )
    asking = "search", docs, "--ids", "--queries", queries, "--method", method
    score = json.loads(cli(*asking, "--judgements", qrels, "--json").out)
    assert score["mean_average_precision"] > expected - 0.01


def test_measures_equal_those_of_the_printed_run(cli):
    Path("qrels").write_text("q1 a\nq2 a\n")
    asking = "search", "docs.tsv", "--ids", "--queries", "queries.tsv"
    Path("run").write_text(cli(*asking).out)
    assert fastlm.evaluate.evaluate_run("run", "qrels").mean_average_precision == 0.75
    assert "0.7500" in cli(*asking, "--judgements", "qrels").out


RECORDS = {
    "docs.csv": 'id,text,tag\n7,"Fat, rat",cat\n9,"fat\ncat",x\n',
    "docs.jsonl": '{"id": 7, "text": "Fat rat", "tag": "cat"}\n'
    '{"id": "9", "text": ["fat", "Cat"]}\n',
    "table.tsv": "text\ttag\tid\nFat rat\tcat\t7\nfat cat\tx\t9\n",
}


@pytest.mark.parametrize("name", RECORDS)
def test_a_field_of_records(cli, name):
    Path(name).write_text(RECORDS[name])
    named = "--field", "text", "--id-field", "id"
    assert found(cli("search", name, "cat", "--field", "text")) == ["2"]
    assert found(cli("search", name, "cat", *named)) == ["9"]
    run = json.loads(cli("search", name, "--queries", name, *named, "--top", 1, "--json").out)
    assert {query: list(hits) for query, hits in run.items()} == {"7": ["7"], "9": ["9"]}
    run = cli("search", name, "--queries", "queries.tsv", "--ids", *named)
    assert run.out.startswith("q1 Q0 7 1 ")
    assert "'key'" in cli("search", name, "cat", "--field", "text", "--id-field", "key").refusal()


def test_the_text_column_is_found_and_ids_are_checked(cli):
    Path("docs.csv").write_text("id,text\n1,cat\n1,rat\n")
    search = "search", "docs.csv", "cat"
    assert found(cli(*search)) == found(cli(*search, "--field", 2)) == ["1"]
    assert "--id-field" in cli(*search, "--field", "text", "--ids").refusal()
    assert "record 2" in cli(*search, "--field", "text", "--id-field", "id").refusal()


def test_phrases_are_joined_in_documents_and_queries(cli):
    filler = " ".join(f"w{number}" for number in range(500))
    Path("docs.txt").write_text("new york\n" * 10 + f"york is new\n{filler}\n")
    joined = [str(line) for line in range(1, 11)]
    assert "11" in found(cli("search", "docs.txt", "New York", "--top", 20))
    search = "search", "docs.txt", "new york", "--top", 20
    assert found(cli(*search, "--phrases", "--save-model", "i.fastlm")) == joined
    assert (
        found(cli("search", "i.fastlm", "New York", "--top", 20, "--tokenizer", "words")) == joined
    )
    assert found(cli("search", "i.fastlm", "new_york", "--boolean")) == joined
    assert "phrases" in cli("search", "i.fastlm", "york", "--phrases").refusal()
    assert cli("phrases", "docs.txt", "-o", "p.fastlm").code == 0
    assert found(cli(*search, "--phrases-from", "p.fastlm")) == joined


def test_a_saved_index_has_no_field_to_choose(cli):
    assert cli("search", "docs.txt", "--save-model", "saved").code == 0
    assert "--field" in cli("search", "saved", "cat", "--field", "title").refusal()


def test_a_pattern_names_its_files_as_it_finds_them(cli):
    assert found(cli("search", "./d*.txt", "rat")) == ["docs.txt"]
    (hit,) = json.loads(cli("search", Path.cwd() / "d*.txt", "rat", "--json").out)
    assert hit["id"] == (Path.cwd() / "docs.txt").as_posix()


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("pmid\ttext", "{}\t{}"),
        ("shelf\ttext", "{}\t{}"),
        ("id\tblurb", "{}\t{}"),
        ("Notes on wings\t\n\t\nid\tpassage text", "{}\t{}"),
        ("text\tid", "{1}\t{0}"),
        ("\tid\ttext", "0\t{}\t{}"),
    ],
)
def test_a_header_is_no_document(cli, top, row):
    texts = {"7": '"Wings" in a text', "8": "a blurb"}
    Path("docs.tsv").write_text("\n".join([top, *(row.format(*item) for item in texts.items())]))
    run = cli("search", "docs.tsv", "text blurb wings", "--ids", "--json")
    assert ({hit["id"]: hit["text"] for hit in json.loads(run.out)}, run.err) == (texts, "")


def test_a_first_line_that_may_be_a_header_is_refused(cli):
    Path("docs.tsv").write_text("shelf\tblurb\n1\tcat\n2\trat\n")
    run = cli("search", "docs.tsv", "blurb", "--ids")
    assert "line 1" in run.refusal()
    assert found(cli("search", "docs.tsv", "rat", "--field", 2, "--id-field", 1)) == ["2"]


def test_other_columns_are_not_searched(cli):
    Path("docs.tsv").write_text("id\ttext\tauthor\na\tcat\trat\nb\trat\tcat\n")
    assert found(cli("search", "docs.tsv", "cat", "--ids")) == ["a"]
    assert found(cli("search", "docs.tsv", "cat")) == ["1"]
    Path("docs.tsv").write_text("1\tcat\trat\n2\trat\tcat\n")
    assert "--id-field" in cli("search", "docs.tsv", "cat", "--ids").refusal()


def test_pictures_and_a_saved_index_in_a_folder_are_passed_over(cli):
    Path("notes").mkdir()
    Path("notes/cat.txt").write_text("cat")
    Path("notes/cat.PNG").write_bytes(b"\x89PNG\r\n")
    assert cli("search", "notes", "--save-model", "notes/index.fastlm").code == 0
    run = cli("search", "notes", "cat")
    assert (found(run), run.err) == (["cat.txt"], "")


def test_quotes_in_two_documents_do_not_join_them(cli):
    Path("docs.tsv").write_text('1\t"a cat\n2\tcat\n3\tcat, 6"\n4\t"cat\nand rat"\n')
    assert sorted(found(cli("search", "docs.tsv", "cat", "--ids"))) == ["1", "2", "3", "4"]


def test_the_columns_of_judgements_and_trec_evals_conventions(cli):
    Path("qrels").write_text("a 1 q1\nb 0 q2\n")
    asking = "search", "docs.tsv", "--ids", "--queries", "queries.tsv", "--columns", "3,1,2"
    assert "--judgements" in cli(*asking).refusal()
    for flags, expected in [((), 1), (("--trec-eval",), 0.5)]:
        run = cli(*asking, "--judgements", "qrels", "--json", *flags)
        assert json.loads(run.out)["mean_average_precision"] == expected


def test_ngrams(cli):
    Path("a.txt").write_text("dog bites man\nman bites dog\nthe cats nap\n")
    assert cli("search", "a.txt", "man bites", "--word-ngrams", 2).out.startswith("2 ")
    assert cli("search", "a.txt", "cat", "--min-n", 3, "--max-n", 4).out.startswith("3 ")
    assert "--method" in cli("search", "a.txt", "x", "--method", "doc2vec", "--max-n", 3).refusal()
    lsa = "train", "lsa", "a.txt", "--vector-size", 2, "--word-ngrams", 2, "-o", "v.txt"
    assert "--replace-spaces" in cli(*lsa).refusal()
    assert cli(*lsa, "--replace-spaces", "_").code == 0 and "man_bites" in Path("v.txt").read_text()
    shown = cli("topics", "a.txt", "--topics", 2, "--classic", "--word-ngrams", 2, "--top", 20).out
    assert "dog bites," in shown
