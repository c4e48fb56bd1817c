"""docs/architecture.md is true of the code. import-linter checks its layers."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastlm

PAGE = Path(__file__).parent.parent / "docs" / "architecture.md"


def test_the_files_that_it_names_exist():
    named = re.findall(r"`((?!bench|tests|fastlm)\w+/[\w/]+\.\w+)`", PAGE.read_text("utf-8"))
    package = Path(fastlm.__file__).parent
    assert len(named) > 30 and [path for path in named if not (package / path).exists()] == []


def test_no_two_modules_import_each_other_even_for_types():
    graph = pytest.importorskip("grimp").build_graph("fastlm", cache_dir=None)
    modules = graph.modules - {"fastlm"}  # whose names load on first use
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    assert set(TopologicalSorter(imports).static_order()) == modules  # a cycle raises
