import math
import random

import numpy as np
import pytest

from fastlm import FastlmError, FastlmWarning, NGram

pytestmark = pytest.mark.filterwarnings("ignore:the text is too small")

SRILM = """
\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-1\t</s>
-99\t<s>\t-0.5
-2\t<unk>
-0.5\ta\t-0.25
-0.75\t7\t0.125

\\2-grams:
-0.5\ta 7
-0.25\t<s> a\t-0.125
-1.5\t7 </s>

\\3-grams:
-0.0625\t<s> a 7

\\end\\
"""
LINES, SCORES = ["a 7", "7 new"], [-0.25 - 0.0625 - 1.5, -1.25 - 1.875 - 1]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "m.arpa").write_bytes(text.encode(encoding))
        return NGram.load_arpa(tmp_path / "m.arpa", encoding=encoding)

    return read


@pytest.mark.parametrize("order", [2, 3, 5, 6])
def test_kenlm_gives_our_scores(prose, tmp_path, order):
    kenlm = pytest.importorskip("kenlm")
    model = NGram(order=order).fit(prose[:400])
    model.save_arpa(tmp_path / "m.arpa")
    lines = [" ".join(sentence) for sentence in prose[380:]] + ["new w1 <unk>"]
    theirs = kenlm.Model(str(tmp_path / "m.arpa"))
    np.testing.assert_allclose(list(map(theirs.score, lines)), model.score_sentences(lines), 1e-5)


@pytest.mark.parametrize(("order", "name"), [(1, "m.arpa"), (3, "m.arpa.gz"), (6, "m.arpa")])
def test_a_written_file_reads_back_in_blocks(prose, tmp_path, monkeypatch, order, name):
    monkeypatch.setattr("fastlm.io.files.BLOCK_BYTES", 999)
    monkeypatch.setattr("fastlm.formats.arpa._LINES_AT_ONCE", 100)
    odd = [["\\end\\", "-1", "猫\u3000狗", "#"]]
    model = NGram(order=order).fit(prose[:200] + odd)
    model.save_arpa(tmp_path / name)
    back = NGram.load_arpa(tmp_path / name)
    assert back.vocabulary.words == model.vocabulary.words
    assert back.ngram_counts == model.ngram_counts
    test = prose + odd
    np.testing.assert_allclose(back.score_sentences(test), model.score_sentences(test), 1e-6)


def test_the_file_remembers_its_tokenizer_and_its_empty_orders(tmp_path):
    model = NGram(order=6, tokenizer="words").fit(["A b!", "b, a"])
    model.save_arpa(tmp_path / "m.arpa")
    back = NGram.load_arpa(tmp_path / "m.arpa")
    assert back.ngram_counts == [5, 6, 4, 2, 0, 0]
    assert back.perplexity(["B; A"]) == pytest.approx(model.perplexity(["b a"]))
    theirs = pytest.importorskip("kenlm").Model(str(tmp_path / "m.arpa"))
    assert theirs.score("b a") == pytest.approx(model.score_sentences(["b a"])[0])


def test_a_word_that_kenlm_takes_for_unknown_is_refused(tmp_path):
    model = NGram().fit(["a <UNK> b"])
    with pytest.raises(FastlmError, match="<UNK>"):
        model.save_arpa(tmp_path / "m.arpa")


def test_what_arpa_cannot_store_is_refused(tmp_path):
    with pytest.raises(FastlmError, match="kneser-ney"):
        NGram(smoothing="add-k").fit(["a"]).save_arpa(tmp_path / "m.arpa")
    with pytest.raises(FastlmError, match="'red fox'"):
        NGram().fit([["a", "red fox"]]).save_arpa(tmp_path / "m.arpa")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n\\data", "\ufeffMy model\n# of 2 words\n\\data"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \t\n\n  "),
        ("\n\n", "\n"),
        ("\t", "   "),
        ("=", " =   "),
        ("-99", "0"),
        ("-99", "-inf"),
        ("-0.0625\t<s> a 7", "-6.25E-2\t<s> a 7\t0"),
        ("<unk>", "<UNK>"),
        ("\\end\\\n", "\\end\\"),
    ],
)
def test_files_as_other_toolkits_and_editors_write_them(read, old, new):
    assert read(SRILM.replace(old, new)).score_sentences(LINES).tolist() == SCORES


def test_another_encoding(read):
    assert read(SRILM, "utf-16").score_sentences(LINES).tolist() == SCORES


def test_a_closed_vocabulary_gives_unknown_words_nothing(read):
    model = read(SRILM.replace("-2\t<unk>\n", "").replace("1=5", "1=4"))
    assert model.score_sentences(LINES[:1]).tolist() == SCORES[:1]
    with pytest.warns(FastlmWarning, match="no <unk>"):
        score = model.evaluate(LINES[1:])
    assert score.perplexity == math.inf
    assert score.known_perplexity == pytest.approx(10 ** (2.25 / 2))


def test_pruning_may_remove_any_context_or_suffix(prose, tmp_path, monkeypatch, read):
    monkeypatch.setattr("fastlm.io.files.BLOCK_BYTES", 999)
    monkeypatch.setattr("fastlm.models.ngram.external_sort._LARGEST_BLOCK", 50)
    monkeypatch.setattr("fastlm.models.ngram.conversion._STEP", 50)
    NGram(order=5).fit(prose[:100]).save_arpa(tmp_path / "whole.arpa")
    rng, table = random.Random(0), {}
    for line in (tmp_path / "whole.arpa").read_text().splitlines():
        if "\t" in line:
            log, gram, backoff = [*line.split("\t"), 0][:3]
            if " " not in gram or rng.random() < 0.5:
                table[tuple(gram.split())] = float(log), float(backoff)
    head, body = "\\data\\\n", ""
    for n in range(1, 6):
        lines = [f"{p} {' '.join(g)} {b}\n" for g, (p, b) in table.items() if len(g) == n]
        rng.shuffle(lines)
        head += f"ngram {n}={len(lines)}\n"
        body += f"\\{n}-grams:\n" + "".join(lines)

    def log(gram):
        return table[gram][0] if gram in table else table.get(gram[:-1], (0, 0))[1] + log(gram[1:])

    expected = [
        sum(log(marked[max(0, end - 5) : end]) for end in range(2, len(marked) + 1))
        for marked in (("<s>", *sentence, "</s>") for sentence in prose[:100])
    ]
    scores = read(head + body + "\\end\\").score_sentences(prose[:100])
    np.testing.assert_allclose(scores, expected, 1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("\n\\data", "mmap lm http", "kenlm binary"),
        ("\n\\data", "iARPA\n\\data", "IRSTLM's iARPA"),
        ("\n\\data", "qARPA 3 256 256 256\n\\data", "IRSTLM's qARPA"),
        ("\\end\\", "", "cut short"),
        ("2=3", "2=999999999999", "promises 999,999,999,999 2-grams, and 3"),
        ("ngram 2=3\n", "", "line 4: expected 'ngram 2=COUNT'"),
        ("3=1", "3=1\nngram 4=0\nngram 5=0\nngram 6=0\nngram 7=0", "highest order"),
        ("-0.5\ta 7", "-0,5\ta 7", "line 15: expected a 2-gram"),
        ("-0.5\ta 7", "nan\ta 7", "line 15: expected a 2-gram"),
        ("-0.5\ta 7", "-0.5\ta", "line 15: expected a 2-gram"),
        ("-0.5\ta 7", "0.5\ta 7", "line 15: a log probability is at most 0"),
        ("7 </s>", "7 b", "line 17: the word 'b' is not among"),
        ("7 </s>", "a 7", "2-gram 'a 7' twice"),
        ("-2\t<unk>", "-2\ta", "1-gram 'a' twice"),
        ("-1\t</s>", "-1\tb", "no </s>"),
    ],
)
@pytest.mark.parametrize("block", [40, 4000])
def test_a_bad_file_names_its_fault(read, monkeypatch, block, old, new, message):
    monkeypatch.setattr("fastlm.io.files.BLOCK_BYTES", block)
    with pytest.raises(FastlmError, match=message):
        read(SRILM.replace(old, new))


def test_a_byte_that_is_not_utf8_is_found(tmp_path):
    (tmp_path / "m.arpa").write_bytes(SRILM.replace("7 </s>", "é </s>").encode("latin-1"))
    with pytest.raises(FastlmError, match=r"byte offset \d+: this is not utf-8"):
        NGram.load_arpa(tmp_path / "m.arpa")


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr("fastlm.io.files.BLOCK_BYTES", 100)
    monkeypatch.setattr("fastlm.io.decoding.MAX_CHARACTERS", 1000)
    with pytest.raises(FastlmError, match="byte offset 5: this line is too long"):
        read("ox 1\n" + "a " * 1000)


def test_a_file_truncated_anywhere_is_refused(read):
    for end in range(len(SRILM) - 1):
        with pytest.raises(FastlmError):
            read(SRILM[:end])


def test_a_word_with_a_unicode_space_stays_whole(prose, tmp_path):
    model = NGram(order=2).fit([*prose, ["new\xa0york"]])
    model.save_arpa(tmp_path / "m.arpa")
    back = NGram.load_arpa(tmp_path / "m.arpa")
    for text in (["new\xa0york"], "new w1"):
        assert back.perplexity([text]) == pytest.approx(model.perplexity([text]), 1e-5)


def test_a_word_that_is_not_utf8_is_escaped(tmp_path):
    unigrams = b"-1\t<unk>\n-99\t<s>\n-1\t</s>\n-2\tcaf\xc3\n"
    (tmp_path / "m").write_bytes(b"\\data\\\nngram 1=4\n\n\\1-grams:\n%s\n\\end\\\n" % unigrams)
    with pytest.warns(UserWarning, match="escaped"):
        model = NGram.load_arpa(tmp_path / "m")
    assert "caf\\xc3" in model.vocabulary.words
    assert model.tokenize("a\xa0b c") == ["a\xa0b", "c"]  # as KenLM splits
