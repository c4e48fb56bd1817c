"""Each C++ library reads and writes floats by its own routines, and all must agree."""

import numpy as np
import pytest

from fastlm._native.files.rows import format_rows, parse_text_rows
from fastlm._native.text.strings import pack


def parse(number):
    _, rows, _, _, fine = parse_text_rows(f"word {number}\n".encode(), 1)
    return rows[0, 0] if fine else None


@pytest.mark.parametrize(
    "number",
    [
        *("1", "+1.5", "-.5", "5.", "1E+3", "-0", "3.4028235e38", "1e-40", "1.4e-45", "1e-50"),
        *("1e-400", "-1e-400", "1e-99999999999999999999"),
        pytest.param(f"0.{'0' * 400}1", id="tiny without an exponent"),
        pytest.param(f"0.{'0' * 400}1e+9", id="tiny with a positive exponent"),
    ],
)
def test_a_number_is_read_as_python_reads_it(number):
    assert parse(number).tobytes() == np.float32(float(number)).tobytes()


@pytest.mark.parametrize(
    "number",
    [
        *("0x10", "1,5", "1e", "+", "+-1", ".", "\v1", "nan", "-inf", "1e39", "-1e400", "1e-400f"),
        "1e99999999999999999999",
        pytest.param(f"1{'0' * 400}e-9", id="huge with a negative exponent"),
    ],
)
def test_all_but_finite_decimals_are_refused(number):
    assert parse(number) is None


def test_any_float_survives_as_text():
    values = np.random.default_rng(0).integers(2**32, size=100_000, dtype=np.uint32).view("f4")
    # Read through float64, the last one would be rounded twice and change.
    values = np.append(values[np.isfinite(values)], np.uint32(0x15AE43FD).view("f4"))[None]
    line = format_rows(*pack(["word"]), values, False).tobytes()
    assert parse_text_rows(line, values.size)[1].tobytes() == values.tobytes()
