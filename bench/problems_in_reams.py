"""problems_in_reams.py FILE DEVICE THREADS TARGET RUNS: Reams's side of problems.py.

For each run it prints the seconds from the start of building the problem, the cost and the steps. Its last
lines are the peak memory on the GPU, and on the host.
"""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import reams
from cases import Array

Build = Callable[[reams.optimize.Problem], None]
Place = Callable[[Array], Any]


def rotate(v: Any, w: Any, x: Any) -> Any:
    """By the unit quaternion (v, w)."""
    t = 2 * np.cross(v, x)
    return x + w * t + np.cross(v, t)


def reprojection(camera: Any, point: Any, pixel: Any) -> Any:
    angle = np.sqrt((camera[:, :3] ** 2).sum(1, keepdims=True))
    seen = rotate(np.sin(angle / 2) / angle * camera[:, :3], np.cos(angle / 2), point) + camera[:, 3:6]
    p = -seen[:, :2] / seen[:, 2:]
    square = (p * p).sum(1, keepdims=True)
    return camera[:, 6:7] * (1 + square * (camera[:, 7:8] + square * camera[:, 8:])) * p - pixel


def planar_edge(a: Any, b: Any, measured: Any, weights: Any) -> Any:
    (x, y, turn), cosine, sine = ((b - a)[:, k] for k in range(3)), np.cos(a[:, 2]), np.sin(a[:, 2])
    turn = turn - 2 * np.pi * np.floor((turn - measured[:, 2]) / (2 * np.pi) + 0.5)
    error = np.stack([cosine * x + sine * y, cosine * y - sine * x, turn], 1) - measured
    return (weights @ error[..., None])[..., 0]


def spatial_edge(a: Any, b: Any, measured: Any, weights: Any) -> Any:
    (av, aw), (bv, bw), (mv, mw) = ((pose[:, 3:6], pose[:, 6:]) for pose in (a, b, measured))
    v, w = bw * av - aw * bv - np.cross(bv, av), aw * bw + (av * bv).sum(1, keepdims=True)
    shift = rotate(-av, aw, b[:, :3] - a[:, :3]) - measured[:, :3]
    error = np.concatenate([shift, 2 * (mw * v + w * mv + np.cross(mv, v))], 1)
    return (weights @ error[..., None])[..., 0]


def read_bundle(path: Path, place: Place) -> Build:
    with path.open() as file:
        camera_count, _, count = map(int, file.readline().split())
        seen, values = np.loadtxt(file, max_rows=count), np.loadtxt(file)
    camera_of, point_of = (place(seen[:, k].astype(np.int32)) for k in range(2))
    pixels, cameras = place(seen[:, 2:].copy()), place(values[: 9 * camera_count].reshape(-1, 9))
    points = place(values[9 * camera_count :].reshape(-1, 3))

    def build(problem: reams.optimize.Problem) -> None:
        problem.add(
            reprojection, problem.variables(cameras)[camera_of], problem.variables(points)[point_of], pixels
        )

    return build


def read_graph(path: Path, place: Place) -> Build:
    """Its vertices must be numbered in order from 0."""
    lines = path.read_text().splitlines()
    vertices, edges = (np.loadtxt([x.split(None, 1)[1] for x in lines if x[0] == kind]) for kind in "VE")
    size = vertices.shape[1] - 1
    freedom, measured = min(size, 6), edges[:, 2 : 2 + size].copy()
    if size == 7:
        measured[:, 3:] /= np.linalg.norm(measured[:, 3:], axis=1, keepdims=True)
    information, (rows, cols) = np.zeros((len(edges), freedom, freedom)), np.triu_indices(freedom)
    information[:, cols, rows] = edges[:, 2 + size :]
    data = place(measured), place(np.linalg.cholesky(information).swapaxes(1, 2).copy())
    start, is_first = place(vertices[:, 1:].copy()), np.arange(len(vertices)) == 0
    a, b = (place(edges[:, k].astype(np.int32)) for k in range(2))

    def build(problem: reams.optimize.Problem) -> None:
        poses = problem.variables(start, manifold="se3" if size == 7 else "se2", constant=is_first)
        problem.add(spatial_edge if size == 7 else planar_edge, poses[a], poses[b], *data)

    return build


def main(path: Path, device: str, threads: int, target: float, runs: int) -> None:
    torch = None if device == "cpu" else importlib.import_module("torch")  # whose allocator counts the peak
    reams.set_num_threads(threads)
    read = read_graph if path.suffix == ".g2o" else read_bundle
    build = read(path, lambda a: torch.as_tensor(a, device=device) if torch else a)
    for _ in range(runs):
        began = time.perf_counter()
        problem = reams.optimize.Problem()
        build(problem)
        summary = problem.solve(tolerance=1e-9, callback=lambda step: step.cost <= target)
        print(time.perf_counter() - began, summary.cost, summary.iterations)
        del problem
    print("GPU:", torch.cuda.max_memory_allocated(device) // 1024 if torch else 0, "kB")
    print(*(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), float(sys.argv[4]), int(sys.argv[5]))
