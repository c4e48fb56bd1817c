import pytest

from fastlm import FastlmError
from fastlm.evaluate.sets import is_similarity_set, read_pairs, read_questions

PAIRS = "ox\telk\t7.5\nCat\tdog\t3\nsun\tmoon\t0.25\n"
QUESTIONS = ": family\nboy girl king queen\nman woman he she\n: plural\nox oxen cat cats\n"


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "set").write_bytes(text.encode())
        return tmp_path / "set"

    return write


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace("\t", " "),
        PAIRS.replace("\t", ", "),
        PAIRS.replace("\t", ";").replace(".", ","),
        "\ufeff" + PAIRS.replace("\n", "\r\n\r\n"),
        "# a comment\nWord 1\tWord 2\tHuman (mean)\n" + PAIRS,
        "Ratings of 2024\nword1\tword2\tscore\n" + PAIRS,
        ',word1,word2,similarity\n0,"ox","elk",7.5\n1,Cat,dog,3\n2,sun,moon,0.25\n',
        "word1 word2 POS SimLex999 SD\nox elk N 7.5 1\nCat dog N 3 2\nsun moon N 0.25 3\n",
        "a,b,raters,score\nox,elk,9,7.5\nCat,dog,9,3\nsun,moon,8,0.25\n",
        "ox elk 7.5 7 8\nCat dog 3 3\nsun moon 0.25 0 0 0 1\n",
    ],
)
def test_forms_of_pairs(file, text):
    assert is_similarity_set(file(text), "utf-8")
    expected = [("ox", "elk", 7.5), ("Cat", "dog", 3), ("sun", "moon", 0.25)]
    assert read_pairs(file(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS.replace("3", "high"), "line 2"),
        (PAIRS.replace("7.5", "nan"), "line 1"),
        (PAIRS.replace("0.25", "1e999"), "line 3"),
        (PAIRS.replace("dog\t", ""), "line 2"),
        ("word1\tword2\tscore\n" + PAIRS.replace("7.5", "#DIV/0!"), "line 2"),
        ("", "no pairs"),
    ],
)
def test_bad_pairs(file, text, message):
    with pytest.raises(FastlmError, match=message):
        read_pairs(file(text))


@pytest.mark.parametrize(
    "text",
    [
        QUESTIONS,
        QUESTIONS.replace(" ", "\t"),
        QUESTIONS.replace(" ", ",").replace(":,", ": "),
        "Some questions\n# a comment\n" + QUESTIONS,
        "word1 word2 word3 word4\n" + QUESTIONS,
    ],
)
def test_forms_of_questions(file, text):
    assert not is_similarity_set(file(text), "utf-8")
    assert read_questions(file(text)) == {
        "family": [["boy", "girl", "king", "queen"], ["man", "woman", "he", "she"]],
        "plural": [["ox", "oxen", "cat", "cats"]],
    }


def test_bad_questions(file):
    with pytest.raises(FastlmError, match="line 3"):
        read_questions(file(QUESTIONS.replace(" she", "")))
    with pytest.raises(FastlmError, match="no analogy questions"):
        read_questions(file(": empty\n"))


@pytest.mark.parametrize("first", ["Ratings of 2024", "yak\tox\t", "yak\tox\t８.５"])
def test_a_first_line_without_a_score_is_not_dropped_silently(file, first):
    with pytest.raises(FastlmError, match=r"line 1.*`columns`"):
        read_pairs(file(f"{first}\n{PAIRS}"))
