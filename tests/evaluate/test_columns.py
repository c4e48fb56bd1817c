"""Which column is which, in sets, judgements and runs."""

import pytest

from fastlm import FastlmError, FastlmWarning, evaluate
from fastlm.evaluate.sets import is_similarity_set, read_pairs, read_questions

PAIRS = [("ox", "elk", 7.5), ("cat", "dog", 3), ("sun", "moon", 0.25)]
QUESTIONS = [["boy", "girl", "king", "queen"], ["man", "woman", "he", "she"]]
RELEVANT = {"1": {"10"}, "2": {"30"}}


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "table").write_text(text, "utf-8")
        return tmp_path / "table"

    return write


@pytest.fixture
def read_set(file):
    def read(text, columns=None):
        path = file(text)
        reader = read_pairs if is_similarity_set(path, "utf-8", columns) else read_questions
        return reader(path, "utf-8", columns)

    return read


def filled(top, row, items=PAIRS):
    """`n` counts the rows, and `k` is a number that does not."""
    lines = [row.format(*item, n=n, k=n * n % 5) for n, item in enumerate(items, 1)]
    return "\n".join([top, *lines, ""])


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("word1,word2,rank,score,notes", "{0},{1},{n},{2},"),
        ("word1,notes,word2,score", "{0},,{1},{2}"),
        (",similarity,word1,word2,relation", "{n},{2},{0},{1},none"),
        ("id\tPOS\tWord 1\tWord 2\tScore", "p{n}\tnoun\t{0}\t{1}\t{2}"),
        ("word1,word2,id,verdict", "{0},{1},{k},{2}"),
        ("id,left,right,score", "p{n},{0},{1},{2}"),
        ("Ratings,,\n,,\nword1,word2,score", "{0},{1},{2}\n,,"),
        ("sep=;", "{0};{1};{2}"),
        ("# word1,word2,raters,score", "{0},{1},{k},{2}"),
        ("# word1,word2 and their score", "{0},{1},{2}"),
        ("word1 | word2 | score", "{0} | {1} | {2}"),
        ('"word1" "word2" "score"', '"{n}" "{0}" "{1}" {2}'),
        ("word1 word2 score", "{0}\t{1}\t{2}"),
        ("word1,word2,note,score", '{0},{1},"two\nlines",{2}'),
        ("word1,word2,score", "{0},{1},{2}\nword1,word2,score"),
        ("", "{2},{0},{1}"),
        ("", "p{n},{0},{1},{2}"),
        ("word1,word2,score", "{n},{0},{1},{2}"),
        ("", "{n},{0},{1},{2}"),
        ("", "{0}\t{1}\tV\t{2}\tSYNONYMS"),
        ("", "{0}\t\t{1}\t\t{2}"),
        ("", '{{"score": {2}, "word1": "{0}", "word2": "{1}"}}'),
    ],
)
def test_pairs(read_set, top, row):
    assert read_set(filled(top, row)) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "ox elk 7,5 1,1\ncat dog 3,0 0,2\nsun moon 0,25 0,1",
        "word1 word2 POS AVG_SCORE ALL\nox elk N 7.5 7 8\ncat dog N 3 3\nsun moon N .25 0 0 0 1",
        filled(",word1,word2,score", "{n},{0},{1},{2}") + "4,,,\n",
    ],
)
def test_uneven_pairs(read_set, text):
    assert read_set(text) == PAIRS


def test_words_may_be_aligned_by_tabs(read_set):
    assert read_set("ox\t\telk\t7.5\ncat\tdog\t3\nsun\t\t\tmoon\t0.25") == PAIRS


def test_an_empty_score_is_not_filled_from_the_next_column(read_set):
    with pytest.warns(FastlmWarning, match="line 4: left out"):
        assert read_set(filled("", "{0}\t{1}\t{2}\t30").lstrip() + "yak\tox\t\t30") == PAIRS


def test_words_may_be_numbers_or_quotes(read_set):
    assert read_set("0 1 2\n5 7 0.5\n") == [("0", "1", 2), ("5", "7", 0.5)]
    assert read_set('"\tox\t1\n6"\t7"\t2\n') == [('"', "ox", 1), ('6"', '7"', 2)]


def test_a_pair_without_a_score_is_left_out_and_reported(read_set):
    text = filled("word1,word2,score,raters", "{0},{1},{2},30") + "yak,ox,,30\n"
    with pytest.warns(FastlmWarning, match="line 5: left out"):
        assert read_set(text) == PAIRS


@pytest.mark.parametrize(
    ("top", "row", "columns"),
    [
        ("word1,word2,x,y", "{0},{1},{k},{2}", "word1, word2, y"),
        ("kind,left,right,score", "noun,{0},{1},{2}", ["left", "right", "score"]),
        ("", "{0},{1},{n},{2}", "1,2,4"),
        ("word1,word2,rank", "{0},{1},{2}", "1,2,3"),
        ("", "noun,{0},{1},{2}", {"score": 4, "word1": 2, "word2": 3}),
    ],
)
def test_a_choice_is_refused_and_columns_settle_it(read_set, top, row, columns):
    with pytest.raises(FastlmError, match="`columns`"):
        read_set(filled(top, row))
    assert read_set(filled(top, row), columns) == PAIRS


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("word1,word2,score\nox,elk,7\ncat,dog,3,5\nsun,moon,1", None, "line 3"),
        ("word1 word2 rank score\nox elk 1 7\nice cream cone 2 3\na b 3 1", None, "line 3"),
        ("word1,word2,score,score\nox,elk,1,2", None, "only one column"),
        ("word1,word2,note\nox,elk,x", None, "`columns`"),
        ("a,b,c\nox,elk,1", "a,b,d", "no column 'd'"),
        ("ox,elk,1", "1,2", "must name word1, word2, score"),
        ("ox,elk,1", "1,1,3", "twice"),
        ("ox,elk,1", [0, 1, 2], "numbers from 1"),
        ("ox,elk,1", "1,2,9", "line 1"),
        ("x,boy,girl,king,queen\nx,man,woman,he,she", None, "`columns`"),
        ("word1,word2,word3,word4\nboy,,king,queen", None, "line 2"),
    ],
)
def test_bad_sets(read_set, text, columns, message):
    with pytest.raises(FastlmError, match=message):
        read_set(text, columns)


@pytest.mark.parametrize(
    ("top", "row", "columns", "section"),
    [
        (",type,word1,word2,word3,target", "{n},7,{0} , {1},{2},{3}", None, "7"),
        ("answer,word1,word2,word3,source", "{3},{0},{1},{2},web", None, "all"),
        ("word1,word2,word3,word4,weight", "{0},{1},{2},{3},0.5", None, "all"),
        ("a\ta*\tb\tb*", "{0}\t{1}\t{2}\t{3}", None, "all"),
        ("category,a,b,c,d", "kin,{0},{1},{2},{3}", None, "kin"),
        (": kin,,,", "{0},{1},{2},{3}", None, "kin"),
        ("", "{0} {1} {2} kin {3}", "1,2,3,5,4", "kin"),
    ],
)
def test_questions(read_set, top, row, columns, section):
    assert read_set(filled(top, row, QUESTIONS), columns) == {section: QUESTIONS}


def test_a_question_may_look_like_a_header(read_set):
    assert read_set(": letters\na b c d\n") == {"letters": [list("abcd")]}


@pytest.mark.parametrize(
    ("top", "row", "columns"),
    [
        ("query_id,doc_id,relevance,comment", "{0},{1},{2},", None),
        ("query_id,iteration,doc_id,relevance", "{0},,{1},{2}", None),
        ("query,id,rel", "{0},{1},{2}", None),
        ("qid,docid,score,label", "{0},{1},0.9,{2}", None),
        ("qid,story,stars", "{0},{1},{2}", None),
        ("query,query_id,grade,doc_id", "some words,{0},{2},{1}", None),
        ("Query document relevance\nqid;docid;rel", "{0};{1};{2},0", None),
        ("", "{0} 0 {1}\t{2}", None),
        ("", "{0},,{1},{2}", None),
        ("", '{{"query-id": {0}, "corpus-id": "{1}", "score": {2}}}', None),
        ("x,y,z", "{2},{1},{0}", "z,y,x"),
        ("", "{1} {0} {2} 0", [2, 1, 3]),
    ],
)
def test_judgements(file, top, row, columns):
    text = filled(top, row, [(1, 10, 1), (1, 20, 0), (2, 30, 2)])
    assert evaluate.read_judgements(file(text), columns=columns) == RELEVANT


@pytest.mark.parametrize("title", ["My title", "Judged in the spring of 2024"])
def test_a_title_above_judgements(file, title):
    assert evaluate.read_judgements(file(f"{title}\n1\t10\n2\t30")) == RELEVANT


def test_unknown_headings_are_not_guessed_at(file):
    path = file("story,need\n10,1\n30,2")
    with pytest.raises(FastlmError, match=r"line 1: 'story need'.*`columns`"):
        evaluate.read_judgements(path)
    assert evaluate.read_judgements(path, columns="2,1") == RELEVANT


def test_a_grade_that_columns_leave_out_still_counts(file):
    text = "qid,docid,grade\n1,10,1\n1,20,0\n2,30,1"
    assert evaluate.read_judgements(file(text), columns="1,2") == RELEVANT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qid,docid,rel\n1,10,1\n2,,1", "line 3"),
        ("qid,docid,x,y\n1,10,0,1\n2,30,0,1", "`columns`"),
        ("1,1,10,1\n2,2,10,0\n3,3,20,1", "`columns`"),
        ("1,10,1\n1,20,\n2,30,", "line 2: the grade"),
        ("qid,docid,rel\n1,10,1\n2,30,", "line 3: the grade"),
        ("qid,docid,verdict\n1,10,yes\n2,30,no", "line 2: the grade"),
    ],
)
def test_bad_judgements(file, text, message):
    with pytest.raises(FastlmError, match=message):
        evaluate.read_judgements(file(text))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("score,docno,qid\n1,a,7\n2,b,7", None),
        ("qid\tpid\trank\n7\ta\t2\n7\tb\t1", None),
        ("qid,iter,docno,r,s,run\n7,,a,2,1,\n7,,b,1,2,", None),
        ("7,Q0,a,2,1,t,\n7,Q0,b,1,2,t,", None),
        ("7 a 1\n7 b 2", "1,2,3"),
        ("7 a 2\n7 b 1", {"query": 1, "document": 2, "rank": 3}),
    ],
)
def test_runs(file, text, columns):
    assert evaluate.read_run(file(text), columns=columns) == {"7": ["b", "a"]}


def test_a_comma_beside_decimal_points_is_no_decimal_comma(file):
    with pytest.raises(FastlmError, match="line 2: the score"):
        evaluate.read_run(file("7 Q0 a 2 3.5 t\n7 Q0 b 1 1,200 t"))


def test_a_third_column_of_a_run_may_be_a_rank_or_a_score(file):
    with pytest.raises(FastlmError, match="`columns`"):
        evaluate.read_run(file("7 a 2\n7 b 1"))
