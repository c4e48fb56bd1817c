import re

import pytest

from fastlm import laws
from fastlm.plots import plot_laws


def test_the_charts_are_drawn_from_the_package(tmp_path):
    pytest.importorskip("matplotlib")
    plot_laws(tmp_path / "laws.png", benford=laws.benford_test(2**n for n in range(500)))
    assert (tmp_path / "laws.png").read_bytes().startswith(b"\x89PNG")


def test_the_ticks_of_logarithmic_axes_are_typeset(tmp_path):
    matplotlib = pytest.importorskip("matplotlib")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot_laws(tmp_path / "laws.svg", zipf=laws.fit_zipf(laws.random_typing(1000)))
    assert not re.search(r">[^<]*mathdefault", (tmp_path / "laws.svg").read_text("utf-8"))
