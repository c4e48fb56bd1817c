from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from fastlm import Corpus, FastlmError, FastlmWarning
from fastlm.laws import benford_test, find_numbers
from fastlm.laws.benford import leading_digits


@pytest.mark.parametrize(
    ("number", "base", "digits", "leading"),
    [
        (0.3, 10, 1, 3),
        (np.nextafter(0.3, 0), 10, 1, 2),
        (-1000, 10, 3, 100),
        (999.9999999999999, 10, 2, 99),
        (1e23, 10, 1, 1),
        (5e-324, 10, 1, 5),
        (1.7976931348623157e308, 10, 2, 17),
        (10**18 - 1, 10, 1, 9),
        (-(2**63), 2, 3, 4),
        (10**400 - 1, 10, 2, 99),
        (2.0**-30, 16, 1, 4),
        (1 / 3, 3, 1, 1),
        (243, 3, 2, 3),
        (Fraction(2, 3), 10, 2, 66),
        (Decimal("0.29999999999999999999999999999999"), 10, 1, 2),
    ],
)
def test_leading_digits_are_exact(number, base, digits, leading):
    result = benford_test([number], base=base, digits=digits)
    assert result.leading[result.observed == 1].tolist() == [leading]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_short_decimal_has_the_digits_it_is_written_with(dtype):
    values = np.array([f"{d}e{e}" for e in range(-30, 30, 3) for d in range(10, 100)], dtype)
    assert leading_digits(values, 10, 2).tolist() == list(range(10, 100)) * 20


@given(st.integers(1, 2**63 - 1), st.integers(2, 36), st.integers(1, 3))
def test_integers_in_any_base(number, base, digits):
    spelled = (np.base_repr(number, base) + "00")[:digits]
    assert leading_digits(np.array([number]), base, digits)[0] == int(spelled, base)


def test_large_integers_are_not_rounded_among_others():
    assert benford_test([10**18 - 1, 0.9]).observed[8] == 1
    assert benford_test([10**19 - 1, -9]).observed[8] == 1


def test_powers_of_two_pass_and_even_spreads_fail():
    powers = benford_test(2**n for n in range(500))
    assert powers.expected[0] == pytest.approx(0.30103, abs=1e-5)
    assert powers.p_value > 0.99 and powers.mean_absolute_deviation < 0.003
    even = benford_test(np.arange(10, 100))
    assert (even.chi_square, even.p_value) == pytest.approx(chisquare([10] * 9, 90 * even.expected))
    assert even.p_value < 1e-4
    assert benford_test([3], base=7, digits=2).expected.sum() == pytest.approx(1)


def test_counts_weigh_and_numbers_without_digits_are_skipped():
    result = benford_test({1: 3, 20.0: 1, 0: 2, float("nan"): 1, float("inf"): 1, None: 1})
    assert (result.count, result.skipped, result.observed[0]) == (4, 5, 0.75)


@pytest.mark.parametrize("numbers", [[], [0], "12", ["12"], 12, [1j], [True], [[1]], {1: -1}])
def test_what_is_no_sequence_of_numbers_is_refused(numbers):
    with pytest.raises(FastlmError):
        benford_test(numbers)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("-3 +4 −5 (-.5) 6. 7, 8%", "-3 4 -5 -0.5 6 7 8"),
        ("$1,234,567.80 1'000 1,23,456 007 7 7", "1234567.8 1000 123456 7 7 7"),
        ("6.02e23 1E-3 5em", "6.02e23 0.001 5"),
        ("1990-1995 5km ended.25 共有35人 １２", "1990 1995 5 25 35 12"),
        ("B52 mp3 v1.5 none", ""),
    ],
)
def test_numbers_in_text(text, numbers):
    assert sorted(find_numbers([text]).elements()) == sorted(map(Decimal, numbers.split()))


def test_digit_sequences_that_are_no_number_are_not_guessed_at():
    with pytest.warns(FastlmWarning, match="left out 3 sequences of digits, such as 1.234,5"):
        assert find_numbers(["1.234,5 0,125 1.2.3 8"]) == {8: 1}
    assert find_numbers(["1.234,5 0,125"], decimal="comma") == {1234.5: 1, 0.125: 1}
    with pytest.raises(FastlmError, match="split the numbers"):
        find_numbers(Corpus(["1,234.5"], tokenizer="words"))
