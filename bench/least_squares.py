"""Times a float64 step of sparse least squares on Jacobians of bundle adjustment, beside SciPy and CuPy.

Each time is that of a whole solve, with its start and finish, over its steps. Then a damped problem is solved
to a tolerance and by default, which shows what verifying x costs.
"""

import argparse
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from threadpoolctl import threadpool_limits

import reams
from cases import Array

Solve = Callable[[int], tuple[Any, int]]  # from a limit on the steps to x and the steps taken


class Scene(NamedTuple):
    cameras: Array  # Rodrigues rotation, translation, focal length and two coefficients of distortion
    points: Array
    camera_of: Array  # for each observation
    point_of: Array


def read_bal(path: Path) -> Scene:
    numbers = np.array(path.read_text().split(), float)
    cameras, points, observations = map(int, numbers[:3])
    seen, camera_numbers, point_numbers = np.split(numbers[3:], np.cumsum([4 * observations, 9 * cameras]))
    camera_of, point_of = seen.reshape(-1, 4)[:, :2].astype(int).T
    return Scene(camera_numbers.reshape(-1, 9), point_numbers.reshape(points, 3), camera_of, point_of)


def random_scene(cameras: int, points: int, views: int = 5) -> Scene:
    """Each point is seen by cameras drawn from all of them, the worst case for a cache."""
    random = np.random.default_rng(0)
    gaps = random.integers(1, max(cameras // views, 2), (points, views))
    camera_of = np.sort((random.integers(0, cameras, (points, 1)) + gaps.cumsum(axis=1)) % cameras)
    spread, centre = [0.1] * 3 + [1] * 3 + [10, 0.01, 0.001], [0] * 5 + [-10, 500, 0, 0]
    poses = random.standard_normal((cameras, 9)) * spread + centre
    return Scene(
        poses, random.standard_normal((points, 3)), camera_of.ravel(), np.arange(points).repeat(views)
    )


def project(parameters: Array) -> Array:
    """Pixels (2, observations), from the nine numbers of the camera and the three of the point."""
    turn, shift, (focal, k1, k2), point = np.split(parameters, 4)
    angle = np.sqrt((turn**2).sum(axis=0))
    axis, cosine = turn / angle, np.cos(angle)
    along = (1 - cosine) * (axis * point).sum(axis=0)
    moved = cosine * point + np.sin(angle) * np.cross(axis, point, axis=0) + along * axis + shift
    plane = -moved[:2] / moved[2]
    radius = (plane**2).sum(axis=0)
    return np.asarray(focal * (1 + radius * (k1 + radius * k2)) * plane)


def jacobian(scene: Scene) -> Any:
    parameters = np.vstack([scene.cameras[scene.camera_of].T, scene.points[scene.point_of].T]).copy()
    values, pixels = np.empty((12, 2, parameters.shape[1])), project(parameters)
    for k in range(12):
        parameters[k] += 1e-7
        values[k] = (project(parameters) - pixels) / 1e-7
        parameters[k] -= 1e-7
    first_point = scene.cameras.size + 3 * scene.point_of[:, None]
    columns = np.hstack([9 * scene.camera_of[:, None] + np.arange(9), first_point + np.arange(3)])
    offsets = np.arange(0, values.size + 1, 12, dtype=np.int32)
    arrays = values.T.ravel(), columns.astype(np.int32).repeat(2, axis=0).ravel(), offsets
    return scipy.sparse.csr_matrix(arrays, (pixels.size, scene.cameras.size + scene.points.size))


def plain_cgnr(a: Any, b: Any) -> Solve:
    """Jacobi CGNR from a library's own products, with the transpose stored and no stopping test."""
    transpose = a.T.tocsr()
    weights = 1 / (transpose.power(2) @ (0 * b + 1))

    def solve(steps: int) -> tuple[Any, int]:
        r, s = b.copy(), transpose @ b
        x, p = 0 * s, weights * s
        gamma = s @ p
        for _ in range(steps):
            q = a @ p
            alpha = gamma / (q @ q)
            x += alpha * p
            r -= alpha * q
            s = transpose @ r
            z = weights * s
            gamma, last = s @ z, gamma
            p = z + gamma / last * p
        return x, steps

    return solve


def peers(a: Any, b: Array, device: str) -> Iterator[tuple[str, Solve]]:
    name, lsmr = "scipy", scipy.sparse.linalg.lsmr
    if device == "cuda":
        try:
            b = importlib.import_module("cupy").asarray(b)
        except ImportError:
            return
        a = importlib.import_module("cupyx.scipy.sparse").csr_matrix(a)
        name, lsmr = "cupy", importlib.import_module("cupyx.scipy.sparse.linalg").lsmr
    yield f"{name} cgnr", plain_cgnr(a, b)
    yield f"{name} lsmr", lambda steps: lsmr(a, b, atol=0, btol=0, conlim=0, maxiter=steps)[0:3:2]


def our_solve(matrix: reams.sparse.Matrix, b: Array, method: str, provider: str | None, blocks: Any) -> Solve:
    solver, there = reams.sparse.Solver(matrix, method, blocks=blocks), reams.Tensor(b, matrix.device)

    def solve(steps: int) -> tuple[Any, int]:
        result = solver.solve(there, tol=0, maxiter=steps)
        return result.x, result.iterations

    reams.set_provider(provider, matrix.device)
    return solve


def ours(a: Any, b: Array, device: str, scene: Scene) -> Iterator[tuple[str, Solve]]:
    began = time.perf_counter()
    matrix = reams.sparse.Matrix(a, device)
    print(f"  {'reams analysis, once':26} {1e3 * (time.perf_counter() - began):10.1f} ms")
    blocks = [9] * len(scene.cameras) + [3] * len(scene.points)
    yield "reams cgnr", our_solve(matrix, b, "cgnr", None, None)
    yield "reams lsmr", our_solve(matrix, b, "lsmr", None, None)
    yield "reams cgnr, block Jacobi", our_solve(matrix, b, "cgnr", None, blocks)
    if device == "cuda":
        yield "reams cgnr, by cuSPARSE", our_solve(matrix, b, "cgnr", "cusparse", None)


def measure(solve: Solve, steps: int, repeats: int) -> tuple[float, Array]:
    """Microseconds a step. Reading a number from x makes a library finish."""
    solve(min(steps, 16))
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        x, taken = solve(steps)
        reams.synchronize(x.device) if isinstance(x, reams.Tensor) else float(x[0])
        times.append(1e6 * (time.perf_counter() - began) / taken)
    return statistics.median(times), np.asarray(x.get() if hasattr(x, "get") else x)


def time_whole_solves(a: Any, b: Array, device: str) -> None:
    solver = reams.sparse.Solver(reams.sparse.Matrix(a, device))
    there, damp = reams.Tensor(b, device), reams.Tensor(0.1 * scipy.sparse.linalg.norm(a, axis=0), device)
    reams.set_provider(None, device)
    solver.solve(there, damp, maxiter=16)
    for title, tol in [("reams cgnr, tol=1e-12", 1e-12), ("reams cgnr, by default", None)]:
        began = time.perf_counter()
        result = solver.solve(there, damp, tol=tol)
        outcome = f"{result.iterations} steps, converged: {result.converged}"
        print(f"  {title:26} {1e3 * (time.perf_counter() - began):10.1f} ms in all    {outcome}", flush=True)


def compare(name: str, scene: Scene, device: str, options: argparse.Namespace) -> bool:
    """Whether our CGNR got as far as the plain one."""
    a = jacobian(scene)
    b = np.sin(np.arange(a.shape[0]))
    steps = options.steps or (256 if device == "cuda" or a.nnz < 10**7 else 32)
    print(f"{name}: {a.shape[0]} x {a.shape[1]}, {a.nnz} entries, {steps} steps", flush=True)
    gains = []
    for contestants in [ours(a, b, device, scene), [] if options.alone else peers(a, b, device)]:
        for title, solve in contestants:
            microseconds, x = measure(solve, steps, options.repeats)
            residual = np.linalg.norm(a @ x - b)
            print(f"  {title:26} {microseconds:10.1f} us a step   |Ax - b| = {residual:.6f}", flush=True)
            if title.endswith("cgnr"):
                gains.append(np.linalg.norm(b) - residual)
    time_whole_solves(a, b, device)
    return bool(gains[0] >= 0.999 * gains[-1] > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bal", nargs="*", type=Path, default=[], help="problems in the BAL format")
    parser.add_argument("--cameras", type=int, default=1000, help="of the random scene; 0 leaves it out")
    parser.add_argument("--points", type=int, default=250_000)
    parser.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    parser.add_argument("--threads", type=int, default=2, help="CPU threads for every library")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    device = reams.Tensor([0.0], options.device).device.partition(":")[0]
    threadpool_limits(options.threads)
    reams.set_num_threads(options.threads)
    print(reams.libraries(device)[0].detail)
    scenes = {path.name: read_bal(path) for path in options.bal}
    if options.cameras:
        scenes["random scene"] = random_scene(options.cameras, options.points)
    verdicts = [compare(name, scene, device, options) for name, scene in scenes.items()]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
