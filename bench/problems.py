"""Times bundle adjustments and pose graphs in float64, beside Ceres with each solver that suits them.

A time runs from arrays in memory until the cost is within 1e-4 of the least, so it includes building the
problem and analysing it. It is the best of the runs. Each contestant has a process of its own, whose peak
memory is shown. Ceres comes from Debian's libceres-dev.
"""

import argparse
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from least_squares import project, random_scene

BENCH = Path(__file__).resolve().parent
BUILT = BENCH.parent / "build/ceres"
MARGIN = 1e-4


class Case(NamedTuple):
    file: str
    least_cost: float | None  # or else Reams finds it, and Ceres must reach it too
    solvers: tuple[str, ...]


CASES = {
    "ladybug": Case(
        "bal/problem-49-7776-pre.txt", 13344.24, ("dense_schur", "sparse_schur", "iterative_schur")
    ),
    "parking-garage": Case("g2o/parking-garage.g2o", 0.634193, ("suite_sparse", "eigen_sparse")),
    "intel": Case("g2o/intel.g2o", 22.208904, ("suite_sparse", "eigen_sparse")),
    "generated": Case("", None, ("dense_schur", "iterative_schur")),  # whose complement has no zeros
}


class Result(NamedTuple):
    seconds: float  # infinite if the target was not reached
    first_seconds: float
    cost: float
    steps: int
    host_kib: int
    gpu_kib: int = 0


def generated_bundle(scale: float) -> Path:
    """At scale 1, 1,800 cameras and a million points, each seen by 5, with half a pixel of noise."""
    path = BUILT / f"bundle-{scale:g}.txt"
    if path.exists():
        return path
    scene, random = random_scene(round(1800 * scale), round(1e6 * scale)), np.random.default_rng(1)
    pixels = project(np.vstack([scene.cameras[scene.camera_of].T, scene.points[scene.point_of].T])).T
    cameras = random.normal(scene.cameras, [0.01] * 3 + [0.1] * 3 + [5, 0, 0])
    with path.with_suffix(".part").open("w") as file:
        print(len(cameras), len(scene.points), len(pixels), file=file)
        np.savetxt(
            file, np.c_[scene.camera_of, scene.point_of, random.normal(pixels, 0.5)], "%d %d %.6e %.6e"
        )
        np.savetxt(file, np.r_[cameras.ravel(), random.normal(scene.points, 0.1).ravel()], "%.16e")
    return path.with_suffix(".part").rename(path)


def ceres_program() -> Path:
    program, source = BUILT / "ceres", BENCH / "ceres.cpp"
    if not program.exists() or program.stat().st_mtime < source.stat().st_mtime:
        flags = ["-std=c++17", "-O3", "-DNDEBUG", "-I/usr/include/eigen3"]
        subprocess.run(["c++", *flags, source, "-o", program, "-lceres", "-lglog"], check=True)
    return program


def words_printed(threads: int, *command: object) -> list[list[str]]:
    limits = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OMP_THREAD_LIMIT"], str(threads))
    text = subprocess.check_output(list(map(str, command)), text=True, env=os.environ | limits)
    return [line.split() for line in text.splitlines()]


def run_ceres(program: Path, path: Path, solver: str, threads: int, target: float) -> Result:
    *steps, memory = words_printed(threads, program, path, solver, threads, target)
    seconds, cost = map(float, steps[-1])
    return Result(seconds if cost <= target else math.inf, seconds, cost, len(steps) - 2, int(memory[1]))


def run_reams(path: Path, device: str, threads: int, target: float, runs: int) -> Result:
    script = BENCH / "problems_in_reams.py"
    *lines, gpu, host = words_printed(threads, sys.executable, script, path, device, threads, target, runs)
    times, cost, steps = [float(line[0]) for line in lines], float(lines[0][1]), int(lines[0][2])
    return Result(
        min(times) if cost <= target else math.inf, times[0], cost, steps, int(host[1]), int(gpu[1])
    )


def show(name: str, r: Result, note: str = "") -> None:
    memory = f"{r.host_kib / 1024:6.0f} MiB" + (
        f" and {r.gpu_kib / 1024:.0f} on the GPU" if r.gpu_kib else ""
    )
    print(
        f"  {name:24} {1e3 * r.seconds:10.1f} ms {r.steps:4} steps to {r.cost:<12.8g}{memory}{note}",
        flush=True,
    )


def compare(name: str, args: argparse.Namespace) -> None:
    case = CASES[name]
    path = args.data / case.file if case.file else generated_bundle(args.scale)
    least = case.least_cost or run_reams(path, args.devices[0], args.threads, 0, 1).cost
    target, runs = least * (1 + MARGIN), args.runs or (5 if case.file else 1)
    print(f"{name}, whose least cost is {least:.8g}, on {args.threads} threads")
    peer = math.nan
    for solver in (s for s in case.solvers if args.solvers is None or s in args.solvers):
        program = args.ceres or ceres_program()
        best = min(run_ceres(program, path, solver, args.threads, target) for _ in range(runs))
        show(f"Ceres, {solver}", best)
        peer = np.fmin(peer, best.seconds)
    for device in args.devices:
        ours = run_reams(path, device, args.threads, target, runs + (device != "cpu"))
        lead = "" if math.isnan(peer) else f"; {peer / ours.seconds:.1f} x Ceres"
        show(f"Reams, {device}", ours, f"; first run {1e3 * ours.first_seconds:.1f} ms{lead}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--devices", nargs="+", default=["cpu"], help="cpu, or cuda, which needs PyTorch")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="of the generated bundle")
    parser.add_argument("--runs", type=int, help="by default 5, and 1 of the generated bundle")
    parser.add_argument("--solvers", nargs="*", help="only these of Ceres's, or none")
    parser.add_argument("--ceres", type=Path, help="ceres.cpp, compiled elsewhere")
    parser.add_argument("--data", type=Path, default=BENCH.parents[1] / "shared/data")
    arguments = parser.parse_args()
    BUILT.mkdir(parents=True, exist_ok=True)
    for case_name in arguments.cases:
        compare(case_name, arguments)
