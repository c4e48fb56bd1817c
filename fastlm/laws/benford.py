"""Benford's law of leading digits, and Pearson's chi-square test of it."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.arrays import Float64s, Int64s
from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError

_MAX_BINS = 1_000_000
_MAX_EXPONENT = 10_000  # of a Decimal, whose exact value takes so many digits
_LOG_TOLERANCE = 1e-10  # the relative error of digits that come from a logarithm


@dataclass(frozen=True, eq=False)
class BenfordTest:
    """How the leading digits of some numbers compare with log_base(1 + 1/d).

    Attributes:
        base: the base that the numbers were written in.
        digits: how many leading digits were taken.
        count: how many numbers were tested.
        skipped: how many have no leading digit: zeros, NaN, infinities and `None`.
        chi_square: Pearson's statistic.
        p_value: the probability of so large a statistic if the law holds.
        mean_absolute_deviation: between `observed` and `expected`. Unlike `p_value`, it does not
            depend on `count`.
        leading: every possible d, such as 1 to 9, or 10 to 99 for two digits.
        observed: the proportion of the numbers that start with each d.
        expected: the proportion that the law gives each d.

    Example:
        >>> import fastlm
        >>> test = fastlm.laws.benford_test(2**n for n in range(100))
        >>> test.observed[:3].tolist(), test.p_value > 0.05
        ([0.3, 0.17, 0.13], True)
    """

    base: int
    digits: int
    count: int
    skipped: int
    chi_square: float
    p_value: float
    mean_absolute_deviation: float
    leading: Int64s = field(repr=False)
    observed: Float64s = field(repr=False)
    expected: Float64s = field(repr=False)


def benford_test(
    numbers: Iterable[Any] | Mapping[Any, int], *, base: int = 10, digits: int = 1
) -> BenfordTest:
    """Test the leading digits of numbers, whatever their signs, against Benford's law.

    Digits are exact: 1000 starts with 1, and `10**18 - 1` with 9. The float that is nearest to a
    boundary counts as on it, so 0.3 starts with 3.

    Args:
        numbers: an array, an iterable of integers, floats, `Decimal`s or `Fraction`s, or a mapping
            from each number to how often it occurs, such as `find_numbers` returns.
        base: the base to write the numbers in.
        digits: how many leading digits to take. `base ** digits` may be up to a million.

    Returns:
        The observed and expected proportions, and the test's statistics.

    Raises:
        InputError: if no number has a leading digit.
        SettingError: if `base` or `digits` is out of range.
        WrongTypeError: if an item is not a real number.
    """
    from scipy.special import chdtrc  # slow to import

    check_int("base", base, 2, _MAX_BINS)
    check_int("digits", digits, 1, 64)
    base, digits = int(base), int(digits)  # NumPy's integers would overflow
    if base**digits > _MAX_BINS:
        raise SettingError(f"`base` to the power of `digits` must be at most {_MAX_BINS:,}")
    found = leading_digits(_as_array(numbers), base, digits)
    histogram = np.bincount(found, _weights(numbers), base**digits)
    leading = np.arange(base ** (digits - 1), base**digits, dtype=np.int64)
    count = int(histogram[leading].sum())
    if not count:
        raise InputError("Benford's law needs numbers other than 0, and there are none")
    observed = histogram[leading] / count
    expected = np.log1p(1 / leading) / math.log(base)
    chi_square = float(count * ((observed - expected) ** 2 / expected).sum())
    return BenfordTest(
        base=base,
        digits=digits,
        count=count,
        skipped=int(histogram[0]),
        chi_square=chi_square,
        p_value=float(chdtrc(len(leading) - 1, chi_square)) if len(leading) > 1 else 1.0,
        mean_absolute_deviation=float(np.abs(observed - expected).mean()),
        leading=leading,
        observed=observed,
        expected=expected,
    )


def _as_array(numbers: Iterable[Any]) -> NDArray[Any]:
    if isinstance(numbers, str | bytes) or not np.iterable(numbers):
        raise WrongTypeError(
            f"Benford's test takes a sequence of numbers, not {type(numbers).__name__}; "
            "find_numbers reads them from text"
        )
    if hasattr(numbers, "__array__"):
        return np.ma.compressed(np.asanyarray(numbers))
    values = list(numbers)
    # NumPy would round a large integer to put it among floats.
    if set(map(type, values)) in ({float}, {int}):
        array = np.array(values)
        if array.dtype.kind != "f" or isinstance(values[0], float):
            return array
    return np.fromiter(values, object, len(values))


def _weights(numbers: object) -> Float64s | None:
    if not isinstance(numbers, Mapping):
        return None
    for count in numbers.values():
        check_int("count", count, 0)
    return np.fromiter(numbers.values(), np.float64, len(numbers))


def leading_digits(values: NDArray[Any], base: int, digits: int) -> Int64s:
    """Return the first digits of each value as one number; 0 for zero, NaN and infinity."""
    if values.dtype.kind not in "iuf" or values.itemsize > 8:
        return np.array([_exact_leading_digits(value, base, digits) for value in values], np.int64)
    magnitudes = np.abs(values.astype(np.float64))
    usable = np.isfinite(magnitudes) & (magnitudes > 0)
    mantissas = np.log(np.where(usable, magnitudes, 1)) / math.log(base) % 1
    scaled = float(base) ** (mantissas + digits - 1)
    leading = np.where(usable, scaled, 0).astype(np.int64)
    # Logarithms may err only next to a boundary, where there are few distinct values.
    precision = np.finfo(values.dtype if values.dtype.kind == "f" else np.float64)
    near = np.abs(scaled - np.rint(scaled)) <= scaled * max(_LOG_TOLERANCE, float(precision.eps))
    doubtful = usable & (near | (magnitudes < precision.tiny))
    distinct, inverse = np.unique(values[doubtful], return_inverse=True)
    exact = [_exact_leading_digits(value, base, digits) for value in distinct]
    leading[doubtful] = np.array(exact, np.int64)[inverse]
    return leading


def _exact_leading_digits(value: Any, base: int, digits: int) -> int:
    magnitude = abs(_as_fraction(value))
    if not magnitude:
        return 0
    lowest = base ** (digits - 1)
    exponent = (math.log(magnitude.numerator) - math.log(magnitude.denominator)) / math.log(base)
    unit = Fraction(base) ** (math.floor(exponent) - digits)  # too small, if anything
    while magnitude >= unit * lowest * base:
        unit *= base
    leading, remainder = divmod(magnitude, unit)
    # The float 0.3 lies just below 3/10, but no float is nearer: it stands for 3/10.
    if remainder and isinstance(value, float | np.floating):
        with suppress(OverflowError), np.errstate(over="ignore"):
            leading += bool(type(value)(float((leading + 1) * unit)) == abs(value))
    return lowest if leading == lowest * base else leading


def _as_fraction(value: Any) -> Fraction:
    """Return the exact value, or 0 for one that has no digits."""
    if value is None:
        return Fraction(0)
    if isinstance(value, Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    if not isinstance(value, float | np.floating | Decimal):
        raise WrongTypeError(
            f"Benford's test takes real numbers, not {value!r}; find_numbers reads them from text"
        )
    if isinstance(value, Decimal) and abs(value.adjusted()) > _MAX_EXPONENT:
        raise InputError(f"the exponent of {value:.3e} is beyond {_MAX_EXPONENT:,}")
    try:
        return Fraction(*value.as_integer_ratio())
    except (ValueError, OverflowError):  # NaN and infinity
        return Fraction(0)
