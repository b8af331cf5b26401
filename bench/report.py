"""Rewrites the tables of docs/benchmarks.md, and the README's plot, from bench/results."""

import csv
import importlib
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from run import SMALL_BATCHES, TARGETS
from shapes import LIMITS

ROOT = Path(__file__).resolve().parents[1]
ORDER_OF_OPS = ["eigh", "svd", "qr", "inv", "solve", "cholesky", "matmul"]
PEER_NAMES = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "numpy": "NumPy", "eigen": "Eigen"}
ALLOWANCE = 1.05  # over a target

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
    ops = [op for op in ORDER_OF_OPS if any(op == other for other, _ in cells)]
    return table([corner, *orders], ([op, *(cells.get((op, n), "") for n in orders)] for op in ops))


def grid(corner: str, some: Sequence[Contest], show: Callable[[Contest], str]) -> str:
    return by_order(corner, {(c.op, c.n): show(c) for c in some})


def peer_times(corner: str, some: Sequence[Contest]) -> str:
    return grid(
        corner, [c for c in some if c.peer], lambda c: f"{rounded(c.peer_ms)}{c.mark} {PEER_NAMES[c.peer][0]}"
    )


def leads(corner: str, some: Sequence[Contest]) -> str:
    some = [c for c in some if c.peer]
    return grid(
        corner,
        some,
        lambda c: ("**{}**{}" if round(c.lead, 2) < 1 else "{}{}").format(rounded(c.lead, 2), c.mark),
    )


def set_up(name: str) -> str:
    rows = rows_of(name)
    peers = {f"{PEER_NAMES[r['library']]} {r['version']}" for r in rows if r["library"] in PEER_NAMES}
    return f"{rows[0]['hardware']}; {', '.join(sorted(peers))}.\n"


def against_targets() -> str:
    ratios = {c: c.ms / TARGETS[c[:4]] for c in contests("h100")}
    misses = [f"{c.op} {c.dtype} n = {c.n} ({x:.2f} x)" for c, x in ratios.items() if not x <= ALLOWANCE]
    text = f"{len(ratios) - len(misses)} of {len(ratios)} measured cells take at most 1.05 x their target."
    return text + (f" The others are {', '.join(misses)}.\n" if misses else "\n")


def cliffs() -> str:
    lines = []
    for change, limit in LIMITS.items():
        rows = [row for row in rows_of("h100-shapes") if row["change"] == change]
        ratios = {f"{r['op']} {r['dtype']} {r['n']}": float(r["ratio"]) for r in rows}
        over = ", ".join(f"{name} ({x:.2f})" for name, x in ratios.items() if not x <= limit)
        lines.append([change, limit, len(ratios), f"{max(ratios.values()):.2f}", over])
    return table(["Change", "Aim", "Cases", "Worst", "Past the aim"], lines)


def small_batch(batch: int) -> str:
    """Of a cell's two types, the one with the lesser lead comes last, and stays."""
    return leads(f"batch {batch}", sorted(contests("h100-small", batch=batch), key=lambda c: -c.lead))


def first_calls(corner: str, column: str, scale: float) -> str:
    times = defaultdict(list)
    for row in rows_of("first-call"):
        times[row["op"], int(row["n"])].append(scale * float(row[column]))
    return by_order(corner, {cell: f"{max(values):.1f}" for cell, values in times.items()})


def thread_gains() -> str:
    gains = defaultdict(list)
    for row in rows_of("cpu-threads"):
        gains[row["op"], int(row["n"])].append(float(row["gain"]))
    return by_order("gain", {cell: f"{min(values):.2f}" for cell, values in gains.items()})


def sections() -> dict[str, str]:
    types = ["float32", "float64"]
    h100 = {dtype: contests("h100", dtype) for dtype in types}
    return {
        "h100": set_up("h100"),
        "targets": against_targets(),
        "times": "\n".join(grid(t, h100[t], lambda c: rounded(c.ms)) for t in types),
        "leads": "\n".join(leads(t, h100[t]) for t in types),
        "peers": "\n".join(peer_times(t, h100[t]) for t in types),
        "small": "\n".join(map(small_batch, SMALL_BATCHES)),
        "cliffs": cliffs(),
        "first": first_calls("compiling, s", "compile_ms", 1e-3)
        + "\n"
        + first_calls("cached, ms", "cached_ms", 1),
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
