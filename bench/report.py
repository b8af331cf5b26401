"""Rewrites the tables of docs/benchmarks.md, and the README's plot, from bench/results."""

import csv
import importlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from run import SMALL_BATCHES
from shapes import LIMITS

ROOT = Path(__file__).resolve().parents[1]
ORDER_OF_OPS = ["eigh", "svd", "qr", "inv", "solve", "cholesky", "matmul"]
PEER_NAMES = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "numpy": "NumPy", "eigen": "Eigen"}

Row = dict[str, str]


class Contest(NamedTuple):
    """One cell: our time, and the fastest peer's if one was timed."""

    op: str
    dtype: str
    n: int
    batch: int
    ms: float
    peer: str = ""
    peer_ms: float = math.nan
    mark: str = ""  # * if the peer's time was scaled from part of the batch

    @property
    def lead(self) -> float:
        return self.peer_ms / self.ms


def rows_of(name: str) -> list[Row]:
    with (ROOT / "bench/results" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def contests(name: str, dtype: str | None = None, batch: int | None = None) -> list[Contest]:
    cells: dict[tuple[str, str, int, int], dict[str, Row]] = defaultdict(dict)
    for row in rows_of(name):
        if dtype in (None, row["dtype"]) and batch in (None, int(row["batch"])):
            cells[row["op"], row["dtype"], int(row["n"]), int(row["batch"])][row["library"]] = row
    found = []
    for cell, times in cells.items():
        ours = float(times["reams"]["ms"])
        if peers := [times[peer] for peer in PEER_NAMES if peer in times]:
            best = min(peers, key=lambda row: float(row["ms"]))
            mark = "\\*" * (best["timed_batch"] != best["batch"])
            found.append(Contest(*cell, ours, best["library"], float(best["ms"]), mark))
        else:
            found.append(Contest(*cell, ours))
    return found


def rounded(x: float, digits: int = 3) -> str:
    return f"{float(f'{x:.{digits}g}'):,g}"


def table(heading: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [heading, ["---"] * len(heading), *rows])


def by_order(corner: str, cells: dict[tuple[str, int], str]) -> str:
    orders = sorted({n for _, n in cells})
    seen = dict.fromkeys(op for op, _ in cells)
    ops = [op for op in dict.fromkeys([*ORDER_OF_OPS, *seen]) if op in seen]
    return table([corner, *orders], ([op, *(cells.get((op, n), "") for n in orders)] for op in ops))


def lead_text(lead: float) -> str:
    text = rounded(lead, 2)
    return f"**{text}**" if round(lead, 2) < 1 else text


def leads(corner: str, some: Sequence[Contest]) -> str:
    return by_order(corner, {(c.op, c.n): lead_text(c.lead) + c.mark for c in some if c.peer})


def set_up(name: str) -> str:
    rows = rows_of(name)
    peers = {f"{PEER_NAMES[r['library']]} {r['version']}" for r in rows if r["library"] in PEER_NAMES}
    return f"{rows[0]['hardware']}; {', '.join(sorted(peers))}.\n"


def cliffs() -> str:
    lines = []
    for change in LIMITS:
        rows = [row for row in rows_of("h100-shapes") if row["change"] == change]
        worst = max(rows, key=lambda row: float(row["ratio"]))
        cell = f"{worst['op']} {worst['dtype']} {worst['n']}"
        lines.append([change, len(rows), f"{float(worst['ratio']):.2f}", cell])
    return table(["Change", "Cases", "Worst", "In"], lines)


def small_batch(batch: int) -> str:
    """Of a cell's two types, the one with the lesser lead comes last, and stays."""
    return leads(f"batch {batch}", sorted(contests("h100-small", batch=batch), key=lambda c: -c.lead))


def first_calls() -> str:
    rows = rows_of("first-call")
    compiling, cached = (max(float(row[column]) for row in rows) for column in ("compile_ms", "cached_ms"))
    return f"In {len(rows)} cells, at most {compiling / 1000:.1f} s to compile and {cached:.1f} ms to load.\n"


def leads_by_type(name: str) -> str:
    """Of a file that has the leads already. A cell has float32's, and then float64's."""
    cells = defaultdict(list)
    for row in rows_of(name):
        cells[row["op"], int(row["n"])].append(lead_text(float(row["lead"])))
    return by_order("float32, float64", {cell: ", ".join(both) for cell, both in cells.items()})


def more_on_gpus(dtype: str) -> str:
    rows = [row for row in rows_of("gpu-more") if row["dtype"] == dtype and row["lead"]]
    return by_order(dtype, {(row["op"], int(row["n"])): lead_text(float(row["lead"])) for row in rows})


def large_squares() -> str:
    shapes = [(1, 1024), (1, 2048), (1, 4096), (8, 2048), (16, 1024), (64, 512), (640, 512)]
    found = {
        (row["op"], row["dtype"], int(row["batch"]), int(row["m"])): row for row in rows_of("h200-large")
    }

    def cell(row: Row) -> str:
        return f"{rounded(float(row['ms']), 2)} ({lead_text(float(row['peer_ms']) / float(row['ms']))})"

    ops = ["eigh", "svd", "qr", "solve", "cholesky", "polar", "invsqrt"]
    return table(
        ["ms (lead)", *(f"{batch} of {n}" for batch, n in shapes)],
        ([op, *(cell(found[op, "float32", *shape]) for shape in shapes)] for op in ops),
    )


def large_fits() -> str:
    leads: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows_of("h200-large"):
        if row["op"] in ("solve_lstsq", "waiting_lstsq"):
            sides = f", {int(row['columns']):,} sides" * (row["columns"] != "1")
            shape = f"{int(row['batch']):,} of {int(row['m']):,} x {int(row['n']):,}{sides}"
            leads[shape][row["op"]].append(lead_text(float(row["peer_ms"]) / float(row["ms"])))
    return table(
        ["float32, float64", "`solve_lstsq`", "`lstsq`"],
        (
            [shape, ", ".join(of["solve_lstsq"]), ", ".join(of["waiting_lstsq"])]
            for shape, of in leads.items()
        ),
    )


def thread_gains() -> str:
    gains = defaultdict(list)
    for row in rows_of("cpu-threads"):
        gains[row["op"], int(row["n"])].append(float(row["gain"]))
    return by_order("gain", {cell: f"{min(values):.1f}" for cell, values in gains.items()})


def sections() -> dict[str, str]:
    types = ["float32", "float64"]
    h100 = {dtype: contests("h100", dtype) for dtype in types}
    return {
        "h100": set_up("h100"),
        "leads": "\n".join(leads(t, h100[t]) for t in types),
        "small": "\n".join(map(small_batch, SMALL_BATCHES)),
        "large": large_squares(),
        "fits": large_fits(),
        "cusolverdx": by_order(
            "float32",
            {(row["op"], int(row["n"])): lead_text(float(row["lead"])) for row in rows_of("h200-cusolverdx")},
        ),
        "gpu_more": "\n".join(map(more_on_gpus, types)),
        "cliffs": cliffs(),
        "first": first_calls(),
        "mkl": leads_by_type("cpu-mkl"),
        "more": leads_by_type("cpu-more"),
        "cpu": set_up("cpu") + "\n" + leads("float32", contests("cpu", "float32")),
        "eigen": "\n".join([set_up("cpu-eigen"), *(leads(t, contests("cpu-eigen", t)) for t in types)]),
        "threads": thread_gains(),
    }


def plot(path: Path) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "reams", "font.family": "sans-serif"})
    figure, axes = pyplot.subplots(figsize=(7.5, 4), layout="constrained")
    cells = contests("h100", "float32")
    for op in ORDER_OF_OPS:
        axes.plot(
            *zip(*sorted((c.n, c.lead) for c in cells if c.op == op), strict=True), "o-", label=op, ms=4
        )
    orders, steps = sorted({c.n for c in cells}), [1, 10, 100, 1000]
    axes.set(xscale="log", yscale="log", xlabel="order n", ylabel="times as fast as the fastest peer")
    axes.set(xticks=orders, xticklabels=orders, yticks=steps, yticklabels=steps, title="float32 on an H100")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    page, made = ROOT / "docs/benchmarks.md", sections()
    between_marks = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(between_marks.sub(lambda m: f"{m[1]}\n{made[m[2]]}\n{m[3]}", page.read_text()))
    plot(ROOT / "docs/speed-up.svg")


if __name__ == "__main__":
    main()
