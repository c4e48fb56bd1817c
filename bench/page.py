"""Reads and rewrites docs/benchmarks.md, where each command is followed by its tables."""

import re

Row = dict[str, str]

TABLE = r"(?:^\|.*\n)+"
# A code block with one command, and all the tables that come straight after it.
BENCHMARK = re.compile(
    rf"^```sh\n(?P<command>[^`\n]*python bench/(?!report)[^`]*)\n```\n(?P<tables>(?:\n{TABLE})*)",
    re.MULTILINE,
)


def commands(page: str) -> list[str]:
    return [benchmark["command"] for benchmark in BENCHMARK.finditer(page)]


def with_output(page: str, command: str, output: str) -> str:
    """Return the page with the tables that a command printed in place of its old ones."""
    benchmark = next(found for found in BENCHMARK.finditer(page) if found["command"] == command)
    tables = "".join(f"\n{table}" for table in re.findall(TABLE, output, re.MULTILINE))
    return page[: benchmark.start("tables")] + tables + page[benchmark.end("tables") :]


def rows_under(page: str, heading: str) -> list[Row]:
    """Return the rows of the first table under a heading."""
    section = page.partition(f"# {heading}\n")[2]
    lines = re.findall(TABLE, section, re.MULTILINE)[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]
