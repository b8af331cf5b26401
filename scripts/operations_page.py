"""operations_page.py [BUILD]: writes docs/operations.md from the tables of operations and of routes."""

import json
import os
import subprocess
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/operations.md"
Row = dict[str, Any]  # a line that tests/c/list_routes.c prints

OPERATIONS = """\
<!-- Written by scripts/operations_page.py from the library's own tables. Do not edit. -->
# Operations

Every operation takes float32, float64, complex64 and complex128, on both devices. With a status requested, a
call can be [captured in a CUDA graph](c.md#streams-and-graphs) up to the order given. A range spans the
types.

| Operation | Gives | int32, int64 | Derivatives | Capture |
| --- | --- | --- | --- | --- |
"""

ROUTES = """
## Routes

These are the [providers](c.md#contexts-and-providers) that Reams chooses for an operation's first large
step, by the order of its square inputs, for one matrix and for a batch of 1,024. The others that are
named run when preferred. Tall matrices have [routes of their own](decompositions.md#what-runs).

The CPU has AVX2, and the GPU is an H100. Where there is `avx512`, it takes a batch that overfills AVX2's
lanes, and reaches further. A capture takes our kernels for `cusolver`, up to the orders above.
"""


def read_rows(build: Path) -> list[Row]:
    """The emulator stands for an H100, whatever card there is."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("EMULATOR_")}
    environment["LD_LIBRARY_PATH"] = str(build / "emulator")
    lines = subprocess.check_output([build / "tests/list_routes", "cuda"], env=environment, text=True)
    return [json.loads(line) for line in lines.splitlines()]


def table_line(*cells: str) -> str:
    return "| " + " | ".join(cells) + " |\n"


def capture(rows: list[Row]) -> str:
    """For one matrix. A batch never reaches less far."""
    limits = [
        max(last for _, is_capturable, last in row["ranges"] if is_capturable)
        for row in rows
        if row["count"] == 1 and not row["ranges"][-1][1]
    ]
    return "to " + "-".join(f"{n:,}" for n in sorted({min(limits), max(limits)})) if limits else "any"


def ranges(row: Row) -> str:
    steps = [(provider, last) for provider, _, last in row["ranges"]]
    ends = [step for step, after in pairwise(steps) if step[0] != after[0]]
    return ", ".join([*(f"{provider} to {last:,}" for provider, last in ends), steps[-1][0]])


def routes(rows: list[Row]) -> str:
    """Nothing for an operation that has one provider on each device."""
    providers = {
        device: list(
            dict.fromkeys(name for row in rows if row["device"] == device for name in row["providers"])
        )
        for device in ("CPU", "GPU")
    }
    if all(len(names) <= 1 for names in providers.values()):
        return ""
    types = defaultdict(list)
    for dtype in dict.fromkeys(row["type"] for row in rows):
        types[tuple(ranges(row) for row in rows if row["type"] == dtype)].append(dtype)
    columns = [f"{row['device']}, {row['count']:,}" for row in rows if row["type"] == "float32"]
    return (
        "Providers: "
        + "; ".join(f"{', '.join(names)} on the {device}" for device, names in providers.items())
        + ".\n\n"
        + table_line("Types", *columns)
        + table_line(*["---"] * (1 + len(columns)))
        + "".join(table_line(", ".join(names), *cells) for cells, names in types.items())
    )


def page(build: Path) -> str:
    everything = read_rows(build)
    text, sections = OPERATIONS, defaultdict(list)
    for about in (row for row in everything if "summary" in row):
        rows = [row for row in everything if row["name"] == about["name"] and row is not about]
        marks = ["yes" if about[key] else "" for key in ("takes_integers", "derivatives")]
        text += table_line(f"`{about['name']}`", about["summary"].replace("|", r"\|"), *marks, capture(rows))
        sections[routes(rows)].append(about["name"])
    return (
        text
        + ROUTES
        + "".join(f"\n### {', '.join(names)}\n\n{body}" for body, names in sections.items() if body)
    )


if __name__ == "__main__":
    PAGE.write_text(page(Path(sys.argv[1] if sys.argv[1:] else ROOT / "build/release").resolve()))
