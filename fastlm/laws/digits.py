"""The leading digits of numbers, exactly."""

import math
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastlm._base.errors import InputError, WrongTypeError

_MAX_EXPONENT = 10_000


def leading_digits(values: NDArray[Any], base: int, digits: int) -> NDArray[np.int64]:
    """Return the first digits of each value as one number; 0 for zero, NaN and infinity."""
    if values.dtype.kind not in "iuf" or values.itemsize > 8:
        return np.array([_exactly(value, base, digits) for value in values], np.int64)
    sizes = np.abs(values.astype(np.float64))
    usable = np.isfinite(sizes) & (sizes > 0)
    scaled = float(base) ** (np.log(np.where(usable, sizes, 1)) / math.log(base) % 1 + digits - 1)
    leading = np.where(usable, scaled, 0).astype(np.int64)
    # Logarithms may err only next to a boundary, where there are few distinct values.
    precision = np.finfo(values.dtype if values.dtype.kind == "f" else np.float64)
    near = np.abs(scaled - np.rint(scaled)) <= scaled * max(1e-10, float(precision.eps))
    doubtful = usable & (near | (sizes < precision.tiny))
    distinct, places = np.unique(values[doubtful], return_inverse=True)
    leading[doubtful] = np.array([_exactly(v, base, digits) for v in distinct], np.int64)[places]
    return leading


def _exactly(value: Any, base: int, digits: int) -> int:
    if not (size := abs(_as_fraction(value))):
        return 0
    lowest = base ** (digits - 1)
    magnitude = (math.log(size.numerator) - math.log(size.denominator)) / math.log(base)
    unit = Fraction(base) ** (math.floor(magnitude) - digits)  # too small, if anything
    while size >= unit * lowest * base:
        unit *= base
    leading, rest = divmod(size, unit)
    # The float 0.3 lies just below 3/10, but no float is nearer: it stands for 3/10.
    if rest and isinstance(value, float | np.floating):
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
