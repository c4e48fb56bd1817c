import os

import numpy as np
import pytest

from fastlm import FastlmError, FastlmWarning, evaluate


def test_confusion():
    score = evaluate.evaluate_labels(list("sssshhhhhh"), list("ssshsshhhh"), positive="s")
    assert score == evaluate.Confusion(
        true_positives=3, false_positives=2, false_negatives=1, true_negatives=4
    )
    assert (score.precision, score.recall, score.f1, score.accuracy) == (0.6, 0.75, 2 / 3, 0.7)
    nothing = evaluate.evaluate_labels([False], [0])
    assert (nothing.precision, nothing.recall, nothing.f1, nothing.accuracy) == (0, 0, 0, 1)


@pytest.mark.parametrize(
    ("truth", "positive", "message"),
    [([1], None, "1 true"), ([1, 2], None, "`positive`"), ([1, 0], "1", "no label")],
)
def test_bad_labels(truth, positive, message):
    with pytest.raises(FastlmError, match=message):
        evaluate.evaluate_labels(truth, [0, 1], positive=positive)


def test_one_ranking():
    ranking, relevant = [1, 2, 3, 4], {"1", "3", "9"}
    assert evaluate.average_precision(ranking, relevant) == pytest.approx((1 + 2 / 3) / 3)
    assert evaluate.precision_at_k(ranking, relevant, 10) == 0.2
    assert evaluate.recall_at_k(ranking, relevant, 2) == 1 / 3
    with pytest.raises(FastlmError, match="twice"):
        evaluate.average_precision([1, 1], relevant)


def test_graded_measures_of_one_ranking():
    grades = {"a": 3, "b": 1, "c": 0, "d": -1}
    ideal = 3 + 1 / np.log2(3)
    assert evaluate.ndcg_at_k(list("db"), grades, 3) == pytest.approx(1 / np.log2(3) / ideal)
    assert evaluate.ndcg_at_k(list("ba"), grades, 1) == pytest.approx(1 / 3)
    assert evaluate.ndcg_at_k(["a"], [("a", 1), ("b", 2), ("a", 2)], 1) == 1
    assert evaluate.reciprocal_rank(list("dcxb"), grades) == 1 / 4
    assert evaluate.ndcg_at_k(["c"], {"c": 0}, 5) == evaluate.reciprocal_rank(["c"], grades) == 0


@pytest.mark.skipif("FASTLM_SANITIZE" in os.environ, reason="pytrec_eval frees what new[] gave it")
@pytest.mark.parametrize("k", [1, 5, 30])
def test_the_measures_are_those_of_pytrec_eval(k, tmp_path):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    random = np.random.default_rng(k)

    def draw(most, low, high):
        documents = random.choice(40, random.integers(1, most), replace=False)
        return {str(document): int(random.integers(low, high)) for document in documents}

    grades = {f"q{n}": draw(12, 0, 4) for n in range(60)}
    run = {query: draw(25, 0, 6) for query in grades}  # with many ties
    lines = (f"{q} 0 {d} {grade}\n" for q in grades for d, grade in grades[q].items())
    (tmp_path / "qrels").write_text("".join(lines))
    assert evaluate.read_grades(tmp_path / "qrels") == grades
    score = evaluate.evaluate_run(run, tmp_path / "qrels", k=k, trec_eval=True)
    ours = {
        "map": score.mean_average_precision,
        f"P_{k}": score.precision_at_k,
        f"recall_{k}": score.recall_at_k,
        f"ndcg_cut_{k}": score.ndcg_at_k,
        "recip_rank": score.mean_reciprocal_rank,
    }
    theirs = pytrec_eval.RelevanceEvaluator(grades, set(ours)).evaluate(run).values()
    assert ours == pytest.approx({name: np.mean([one[name] for one in theirs]) for name in ours})


def test_a_run_counts_unanswered_queries():
    run = {1: {"b": 0.1, "a": 0.9}, 2: [("x", 0.5), ("a", 0.4)], 5: ["a"]}
    score = evaluate.evaluate_run(
        run, {"1": ["a"], "2": {"a": 2, "x": 0}, "3": ["a"], "4": []}, k=1
    )
    assert score.average_precisions == {"1": 1, "2": 0.5, "3": 0}
    assert (score.mean_average_precision, score.precision_at_k, score.unanswered) == (0.5, 1 / 3, 1)
    with pytest.raises(FastlmError, match="no query of the run is judged"):
        evaluate.evaluate_run(run, {"q1": ["a"]})
    with pytest.warns(FastlmWarning, match="no relevant hit"):
        evaluate.evaluate_run({1: [13]}, {1: ["13.0"]})


@pytest.mark.parametrize(
    "text",
    [
        "1\ta\n1\tb\n",
        "\ufeff1 0 a 1\r\n\r\n1 0 b 2\r\n1 0 c 0\r\n1 0 d -1",
        "query-id\tcorpus-id\tscore\n1\ta\t1\n1\tb\t1\n1\tc\t0\n",
        'My judgements\n"doc";"query"\n"a";"1"\n"b";"1"\n;\n',
        ",query,document\n0,1,a\n1,1,b\n",
    ],
)
def test_judgements_as_people_save_them(text, tmp_path):
    (tmp_path / "qrels").write_bytes(text.encode())
    assert evaluate.read_judgements(tmp_path / "qrels") == {"1": {"a", "b"}}


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (evaluate.read_judgements, "\n", "no judgements"),
        (evaluate.read_judgements, "1 a\n1 b 1\n", "line 2"),
        (evaluate.read_judgements, "1 a yes\n", "grade must be a number"),
        (evaluate.read_run, "1 a\n", "Q0"),
        (evaluate.read_run, "1 Q0 a 1 2 t\n1 Q0 a 2 1 t\n", "twice"),
    ],
)
def test_bad_files(read, text, message, tmp_path):
    (tmp_path / "file").write_text(text)
    with pytest.raises(FastlmError, match=message):
        read(tmp_path / "file")


def test_a_run_is_ordered_by_score_and_then_rank(tmp_path):
    (tmp_path / "run").write_text("1 Q0 a 3 1 t\n1 Q0 b 2 1 t\n1 Q0 c,d 9 1e1 t\n")
    assert evaluate.read_run(tmp_path / "run") == {"1": ["c,d", "b", "a"]}


def test_trec_eval_puts_the_greater_id_first_among_equal_scores(tmp_path):
    (tmp_path / "run").write_text("1 Q0 10 1 2 t\n1 Q0 9 2 2 t\n1 Q0 99 3 1 t\n")
    for run in (tmp_path / "run", {1: {10: 2, 9: 2, 99: 1}}, {1: [(10, 2), (9, 2), (99, 1)]}):
        assert evaluate.evaluate_run(run, {1: [10]}).mean_average_precision == 1
        assert evaluate.evaluate_run(run, {1: [10]}, trec_eval=True).mean_average_precision == 0.5


def test_trec_eval_counts_every_judged_query(tmp_path):
    (tmp_path / "qrels").write_text("1 0 a 1\n2 0 a 0\n3 0 a 0.5\n4 0 a 1\n")
    run = {query: ["a"] for query in "1235"}
    with pytest.warns(FastlmWarning, match="lacks 1 .*trec_eval -c"):
        score = evaluate.evaluate_run(run, tmp_path / "qrels", trec_eval=True)
    assert score.average_precisions == {"1": 1, "2": 0, "3": 0, "4": 0}
    usual = evaluate.evaluate_run(run, tmp_path / "qrels")
    assert usual.average_precisions == {"1": 1, "3": 1, "4": 0}


@pytest.mark.parametrize("trec_eval", [False, True])
@pytest.mark.parametrize(
    ("run", "judgements"),
    [
        ({1: {"8": "9.5", "7": "10.5"}}, {1: {"7": "1", "8": "0"}}),
        ({1: [["7", 0.9], ["8", 0.5]]}, {1: ["7"]}),
        ({1.0: [7.0, 8.0]}, {1: [7]}),
    ],
)
def test_a_run_as_csv_json_or_a_data_frame_leaves_it(run, judgements, trec_eval):
    score = evaluate.evaluate_run(run, judgements, trec_eval=trec_eval)
    assert score.average_precisions == {"1": 1}


def test_scores_and_grades_that_would_mislead_are_reported():
    for bad in (float("nan"), None, "high"):
        with pytest.raises(FastlmError, match="score must be a number"):
            evaluate.average_precision({"a": 1, "b": bad, "c": 2}, ["c"])
    with pytest.raises(FastlmError, match="grade must be a number"):
        evaluate.average_precision(["a"], {"a": "high"})
    assert evaluate.average_precision(["a", "b"], {"a": float("nan"), "b": 1}) == 0.5
    with pytest.raises(FastlmError, match="an id and its grade"):
        evaluate.average_precision(["a"], [("q", "a", 0)])


@pytest.mark.parametrize("zero", [0, 0.0, "0", False, -1])
@pytest.mark.parametrize("form", [list, set, dict, lambda pairs: list(map(list, pairs))])
def test_a_grade_of_zero_is_not_relevant(form, zero):
    judged = form([("a", 1), ("b", zero)])
    assert evaluate.evaluate_run({1: ["b", "a"]}, {1: judged}).mean_average_precision == 0.5


@pytest.mark.parametrize(
    "text",
    [
        "     1     28\t0\t0.000000\n     1     35\t0\t0.000000\n",
        "1 28  0 0\n1 35  0 0\n",
        "query,doc,is_relevant\n1,28,True\n1,35,yes\n1,4,FALSE\n1,5,No\n",
    ],
)
def test_judgements_without_numbers_for_grades(text, tmp_path):
    (tmp_path / "qrels").write_text(text)
    assert evaluate.read_judgements(tmp_path / "qrels") == {"1": {"28", "35"}}


@pytest.mark.parametrize(
    "text",
    ['{"q1": {"a": 1}, "q2": {"b": 1}}', '{"query": 1, "docs": ["a"]}', '{"q": 1, "d": [7, 8]}'],
)
def test_nested_json_is_not_taken_for_an_id(text, tmp_path):
    (tmp_path / "qrels.json").write_text(text)
    with pytest.raises(FastlmError, match="line 1: a record names one document"):
        evaluate.read_judgements(tmp_path / "qrels.json")


@pytest.mark.parametrize("ungraded", [1, 1500])
def test_grades_are_not_lost_because_the_first_records_have_none(ungraded, tmp_path):
    lines = '{"query": 1, "doc": "a"}\n' * ungraded + '{"query": 1, "doc": "b", "relevance": 0}\n'
    (tmp_path / "qrels.jsonl").write_text(lines)
    with pytest.raises(FastlmError, match="line 1: the grade"):
        evaluate.read_judgements(tmp_path / "qrels.jsonl")


def test_a_late_key_without_a_role_does_no_harm_but_ids_as_keys_are_refused(tmp_path):
    path, line = tmp_path / "qrels.jsonl", '{"query": 1, "doc": "a"%s}\n'
    path.write_text(line % "" * 1500 + line % ', "note": "late"')
    assert evaluate.read_judgements(path) == {"1": {"a"}}
    path.write_text("".join(f'{{"q{number}": "a"}}\n' for number in range(1500)))
    with pytest.raises(FastlmError, match=r"line 1,001: .* distinct keys"):
        evaluate.read_judgements(path)


def test_a_series_of_numbers_by_id_holds_grades_or_scores():
    pandas = pytest.importorskip("pandas")
    series = pandas.Series
    run, grades = series({"a": 0.1, "b": 0.9, "c": 0.5}), series({"a": 1, "b": 0})
    assert evaluate.evaluate_run({1: run}, {1: grades}).mean_average_precision == 1 / 3
    for grades in (
        series({7: 0, 8: 1, 9: 0}),
        series({7: False, 8: True}),
        series({7: 0, 8: 2}, name="relevance"),
        series({7: 0, 8: 2}).rename_axis("doc_id"),
    ):
        assert evaluate.average_precision(series({8: 0.2, 7: 0.9}), grades) == 1 / 2
    assert evaluate.average_precision(series({"a": 2, "b": 1}, name="rank"), ["b"]) == 1
    with pytest.raises(FastlmError, match="same document twice"):
        evaluate.average_precision(series([0.1, 0.2], index=[7, 7]), [7])
    with pytest.raises(FastlmError, match="not DataFrame"):
        evaluate.average_precision(pandas.DataFrame({"doc": [7]}), [7])


def test_a_series_of_ids_stays_one_and_a_doubtful_one_is_refused():
    series = pytest.importorskip("pandas").Series
    for ids in (series([7, 8]), series([7, 8], [5, 9], name="doc"), series([7, 8], ["q1", "q1"])):
        assert evaluate.average_precision(ids, series([8])) == 1 / 2
    with pytest.raises(FastlmError, match="to_dict"):
        evaluate.average_precision(series([7, 8], index=[5, 9]), [8])


def test_labels_that_cannot_agree_are_refused():
    with pytest.raises(FastlmError, match="like 1 and the predicted ones like '1'"):
        evaluate.evaluate_labels([1, 0], ["1", "0"], positive=1)
    with pytest.raises(FastlmError, match="missing label"):
        evaluate.evaluate_labels([1, pytest.importorskip("pandas").NA], [1, 0])
