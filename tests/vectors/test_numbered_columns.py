import numpy as np
import pytest

import fastlm

ROWS = "ox 0.5 1.5 -2.0\nelk 1.0 0.25 3.0\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "v.txt").write_bytes(text.encode())
        return fastlm.WordVectors.load(tmp_path / "v.txt", **options).words

    return load


@pytest.mark.parametrize("separator", [" ", "\t"])
@pytest.mark.parametrize("heading", ["word", "Token", None])
@pytest.mark.parametrize("size", [3, 300])
def test_the_header_of_pandas_is_no_word(load, separator, heading, size):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(np.random.default_rng(0).normal(size=(2, size)), ["ox", "elk"])
    assert load(frame.to_csv(sep=separator, index_label=heading)) == ["ox", "elk"]


@pytest.mark.parametrize(
    "top", ["word 1 2 3\n", "\ufeff\r\nword 0 1 2\r\n", '"word" "0" "1" "2"\n']
)
def test_other_ways_to_number_columns(load, top):
    assert load(top + ROWS) == load(top + ROWS, vector_size=3, header=True) == ["ox", "elk"]


@pytest.mark.parametrize("text", ["wort 0 1 2\nox 0.5 1.5 2\n", "wort 0 1 2 3 4\nox 5 0 0 1 7\n"])
def test_a_doubt_is_refused_and_can_be_settled(load, text):
    with pytest.raises(fastlm.InputError, match=r"wort 0 1 2.*`header`"):
        load(text)
    assert load(text, header=True) == ["ox"]
    assert load(text, header=False) == ["wort", "ox"]


@pytest.mark.parametrize(
    "text", ["a 0 1 2\nb 3 4 5\n", "word 0.0 1.0 2.0\nb 0.5 1 2\n", "a 0 1\nb 0.5 1\n"]
)
def test_rows_that_only_look_so_are_kept(load, text):
    assert len(load(text)) == 2


def test_errors_below_it_name_the_right_line(load):
    with pytest.raises(fastlm.InputError, match="line 4"):
        load("word 0 1 2\n" + ROWS + "yak 1.0\n")
