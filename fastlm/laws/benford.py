"""Benford's law of leading digits."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.checks import check_int
from fastlm._base.errors import InputError, SettingError, WrongTypeError
from fastlm.laws.digits import leading_digits

_MAX_CLASSES = 1_000_000


@dataclass(frozen=True, eq=False)
class BenfordTest:
    """How the leading digits of some numbers compare with log_base(1 + 1/d).

    Attributes:
        count: the numbers that were tested.
        skipped: those that have no leading digit: zeros, NaN, infinities and `None`.
        chi_square: Pearson's statistic.
        p_value: the chance of one so large if the law holds.
        mean_absolute_deviation: of the shares. Unlike `p_value`, it does not go by `count`.
        leading: every possible d, such as 1 to 9, or 10 to 99 for two digits.
        observed: the share of the numbers that start with each.
        expected: the share that the law gives each.
    """

    base: int
    digits: int
    count: int
    skipped: int
    chi_square: float
    p_value: float
    mean_absolute_deviation: float
    leading: NDArray[np.int64] = field(repr=False)
    observed: NDArray[np.float64] = field(repr=False)
    expected: NDArray[np.float64] = field(repr=False)


def check_digits(base: int = 10, digits: int = 1) -> None:
    check_int("base", base, 2, _MAX_CLASSES)
    check_int("digits", digits, 1, 64)
    if int(base) ** int(digits) > _MAX_CLASSES:
        raise SettingError(f"`base` to the power of `digits` must be at most {_MAX_CLASSES:,}")


def benford_test(
    numbers: Iterable[Any] | Mapping[Any, int], *, base: int = 10, digits: int = 1
) -> BenfordTest:
    """Test the first `digits` digits of numbers, whatever their signs, against Benford's law.

    `numbers` is an array, an iterable of real numbers, or a mapping from each number to how often
    it occurs, such as `find_numbers` returns.
    """
    from scipy.special import chdtrc  # slow to import

    check_digits(base, digits)
    base, digits = int(base), int(digits)
    found = leading_digits(_as_array(numbers), base, digits)
    tally = np.bincount(found, _weights(numbers), base**digits)
    leading = np.arange(base ** (digits - 1), base**digits, dtype=np.int64)
    if not (count := int(tally[leading].sum())):
        raise InputError("Benford's law needs numbers other than 0, and there are none")
    observed, expected = tally[leading] / count, np.log1p(1 / leading) / math.log(base)
    chi_square = float(count * ((observed - expected) ** 2 / expected).sum())
    return BenfordTest(
        base=base,
        digits=digits,
        count=count,
        skipped=int(tally[0]),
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


def _weights(numbers: object) -> NDArray[np.float64] | None:
    if not isinstance(numbers, Mapping):
        return None
    for count in numbers.values():
        check_int("count", count, 0)
    return np.fromiter(numbers.values(), np.float64, len(numbers))
