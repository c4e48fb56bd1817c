import json
from pathlib import Path

import pytest

TEXT = "The bill was $1,234.50, the tip 0.3\n\nthe rest was 1e3\n"


@pytest.mark.parametrize(("tokenizer", "tokens"), [("whitespace", 11), ("words", 14)])
def test_counts_and_whole_numbers_under_any_tokenizer(cli, tokenizer, tokens):
    Path("a.txt").write_text(TEXT)
    figures = json.loads(cli("stats", "a.txt", "--json", "--tokenizer", tokenizer).out)
    assert (figures["lines"], figures["tokens"]) == (3, tokens)
    assert figures["heaps"]["forecast"]["tokens"] == 10 * tokens
    assert figures["benford"]["observed"][:3] == pytest.approx([2 / 3, 0, 1 / 3])


@pytest.mark.parametrize("tokenizer", ["whitespace", "words"])
def test_phrases_hide_no_numbers(cli, tokenizer):
    Path("a.txt").write_text("in 1990\n" * 9 + "7 oxen\n")
    cli("phrases", "a.txt", "-o", "p.fastlm", "--scoring", "npmi", "--tokenizer", tokenizer)
    figures = json.loads(cli("stats", "a.txt", "--phrases-from", "p.fastlm", "--json").out)
    assert (figures["tokens"], figures["benford"]["count"]) == (11, 10)
    cli("encode", "a.txt", "-o", "a.fastlm", "--phrases-from", "p.fastlm")
    assert "give the original text file" in cli("stats", "a.fastlm").out


def test_chinese_cut_into_characters_gets_no_warning(cli):
    Path("a.txt").write_text("他在1990年写了一本关于语言的书\n" * 100, encoding="utf-8")
    assert "looks like Chinese" in cli("stats", "a.txt").err
    assert cli("stats", "a.txt", "--tokenizer", "characters").err == ""


def test_a_law_that_cannot_be_fitted_gives_its_reason(cli):
    Path("a.txt").write_text("word")
    run = cli("stats", "a.txt")
    assert run.code == 0 and "needs 2 distinct words" in run.out and "needs numbers" in run.out
    assert json.loads(cli("stats", "a.txt", "--json").out)["zipf"] is None


def test_plot_draws_the_three_charts(cli):
    pytest.importorskip("matplotlib")
    Path("a.txt").write_text(TEXT)
    assert "66.7%" in cli("stats", "a.txt", "--plot", "laws.svg").out
    drawn = Path("laws.svg").read_text()
    assert all(title in drawn for title in ("Zipf", "random typing", "Heaps", "Benford"))


def test_mistakes(cli):
    Path("a.txt").write_text("\n")
    assert "empty" in cli("stats", "a.txt").refusal()
    assert ".png" in cli("stats", "a.txt", "--plot", "laws.doc").refusal()
    assert "--digits" in cli("stats", "a.txt", "--digits", "9").refusal()
