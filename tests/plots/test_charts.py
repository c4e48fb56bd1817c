import pytest

from fastlm import laws
from fastlm.plots import plot_laws


def test_the_charts_are_drawn_from_the_package(tmp_path):
    pytest.importorskip("matplotlib")
    plot_laws(tmp_path / "laws.png", benford=laws.benford_test(2**n for n in range(500)))
    assert (tmp_path / "laws.png").read_bytes().startswith(b"\x89PNG")
