"""Runs every family of GPU kernels under compute-sanitizer, on batches that end in a part-filled block.

A plain run comes first: it fills the kernel cache, and fails if a family is missing from the calls below.
"""

import functools
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse

import reams
from every_operation import EVERY_OPERATION, results_of
from fused_programs import kalman, kalman_inputs
from problem_support import bundle_problem, generate_bundle
from sparse_support import scattered, solve
from support import ROOT, Target, random

GPU = Target("cuda")
TOOLS = {
    "memcheck": [],
    "initcheck": [],
    "racecheck": ["--kernel-name", "kns=reams_"],  # ours alone; the other tools must see the vendors' writes
}
REPORTED = 99  # the sanitizer's exit status when the program succeeds, but with reports
# These of cuSOLVER's read workspace that it has not written. test_eig.py shows that it does no harm.
INSIDE_XGEEV = ["gebal_singleton_kernel", "gebal_epilogue_kernel", "lacpy_kernel"]
EVERY_LAYOUT = ["eigh", "svd", "qr", "solve", "inv", "lu_factor", "cholesky", "cholesky_solve", "matmul"]
OTHER_SHAPES = [
    (reams.qr, (5, 65, 7)),
    (reams.qr, (3, 2000, 5)),
    (reams.qr, (3, 4200, 5)),
    (reams.qr, (2, 2100, 38)),
    (reams.qr, (3, 33_001)),
    (lambda a: reams.qr(a, "complete"), (5, 65, 7)),
    (lambda a: reams.qr(a, "complete"), (2, 300, 130)),
    (reams.lstsq, (2, 2100, 38), (2, 2100, 2)),
    (reams.lstsq, (70, 3), (70, 2100)),
    (functools.partial(reams.lstsq, return_info=True), (2100, 3), (2100, 40)),
    (functools.partial(reams.lstsq, return_info=True), (700, 3), (700, 2100)),
    (reams.solve_lstsq, (3, 300, 11), (3, 300, 1)),
    (reams.solve_lstsq, (3, 120, 45), (3, 120, 1)),
    (reams.lstsq, (2, 2700), (2, 3)),
    (reams.lstsq, (3, 5, 50), (3, 5, 37)),
    (reams.solve_lstsq, (2, 140, 131), (2, 140, 1)),
    (reams.matmul, (3, 150, 131), (3, 131, 140)),
    (reams.matmul, (333, 1290), (1290, 5)),
    (reams.matmul, (9, 490, 19), (9, 19, 210)),
    (reams.solve, (2, 300, 300), (2, 300, 5)),
    (reams.solve_lstsq, (2000, 5, 5), (2000, 5, 1)),
    (reams.linalg.vecdot, (2, 40_001), (2, 40_001)),
    (functools.partial(reams.linalg.vecdot, axis=1), (2, 40_001, 3), (2, 40_001, 3)),
    (functools.partial(reams.linalg.vecdot, axis=1), (3, 70, 37), (3, 70, 37)),
    (reams.solve, (2, 300, 300), (2, 300, 1)),
    (reams.cholesky_inverse, (5, 13, 13)),
    (functools.partial(reams.cholesky_inverse, return_info=True), (2, 70, 70)),
    (reams.expm, (5, 13, 13)),
    (reams.expm, (2, 70, 70)),
    (reams.ldl_factor, (2, 140, 140)),
    (reams.qr, (3, 150, 40)),
    (reams.qr, (3, 5, 150)),
    (reams.lu_factor, (50, 3, 1100)),
    (functools.partial(reams.linalg.matrix_norm, ord=1), (32, 260, 260)),
    (functools.partial(reams.linalg.vector_norm, axis=0), (70, 66_000)),
    (reams.lu_factor, (3, 300, 40)),
    (reams.lu_factor, (5, 70, 5)),
    (functools.partial(reams.solve_triangular, return_info=True), (140, 100, 100), (140, 100, 3)),
    (functools.partial(reams.solve_triangular, return_info=True), (530, 130, 130), (530, 130, 1)),
    (functools.partial(reams.solve_lstsq, rcond=0.1), (9000, 19, 17), (9000, 19, 1)),
    (reams.solve, (133, 133), (133, 24_601)),
    (reams.matmul, (1001, 5, 143), (1001, 143, 3)),
    (reams.qr, (100, 140, 133)),
    (reams.lu_factor, (49, 257, 257)),
    (functools.partial(reams.cholesky, return_info=True), (3, 140, 140)),
    (reams.polar, (2, 139, 131)),
    (reams.eigh, (25, 140, 140)),
    (reams.svd, (5, 60, 3)),
    (reams.lstsq, (2100, 3), (2100, 1)),
    (reams.solve, (65, 140, 140), (65, 140, 1)),
    (reams.lstsq, (5, 65, 7), (5, 65, 1)),
    (reams.solve, (7, 13, 13), (7, 13, 1)),
    (reams.solve, (3, 100, 100), (3, 100, 1)),
    (reams.solve, (3, 140, 140), (3, 140, 1)),
    (reams.solve, (3, 140, 140), (3, 140, 131)),
    (reams.matmul, (5, 3, 3), (3, 1001)),
    (reams.matmul, (7, 33, 33), (7, 33, 1)),
    (reams.sum, (3, 1001)),
    (reams.linalg.norm, (100_001,)),
    (functools.partial(reams.linalg.matrix_norm, ord=1), (2, 1001, 37)),
    (reams.inv, (5003, 3, 3)),
    (reams.solve, (3, 37, 37), (3, 37, 131)),
    (reams.matmul, (3, 1, 17_001), (3, 17_001, 70)),
    (reams.lu, (2, 130, 131)),
    (reams.svd, (4, 530, 2)),
    (reams.ldl_factor, (2, 430, 430)),
]


def rng():
    return np.random.default_rng(7)


def from_the_table(name, n, dtype):
    operation = EVERY_OPERATION[name]
    inputs = operation.inputs(rng(), (37 if n <= 8 else 3,), n, dtype)
    results_of(operation, map(GPU.put, inputs))


def on_shapes(function, *shapes, dtype="float32"):
    GPU.run(function, *(random(rng(), shape, dtype) for shape in shapes))


def thin_qr():
    """By default a tree takes these. The provider is the whole process's, so this runs with no other call."""
    reams.set_provider("team", "cuda")
    on_shapes(reams.qr, (3, 2000, 5))
    reams.set_provider(None, "cuda")


def sparse(method, **options):
    a = scipy.sparse.csr_array(scattered(rng(), 301, 45))
    solve(GPU, method, a, np.ones(301), maxiter=3, **options)


def fused(n):
    """A scan, its gradient and their sums over the batch."""
    model, *rest = kalman_inputs(rng(), "float32", 37, 3, n, n // 2)
    GPU.run(reams.fuse(reams.grad(lambda f, *rest: kalman((f, *model[1:]), *rest)[2].sum())), model[0], *rest)


def fits():
    t = np.linspace(0, 4, 20)
    y = GPU.put(3 * np.exp(-t / rng().uniform(1, 2, (37, 1))))
    reams.optimize.curve_fit(lambda t, a, tau: a * np.exp(-t / tau), t, y)


def bundle(solver):
    problem = bundle_problem(*generate_bundle(rng(), 5, 50), device="cuda")[0]
    problem.solve(linear_solver=solver, max_iterations=2)


def calls():
    yield fits
    yield from (functools.partial(bundle, solver) for solver in ("dense", "sparse", "cg"))
    yield from (functools.partial(fused, n) for n in (3, 13))
    for name, operation in EVERY_OPERATION.items():
        for n in {*operation.sizes, *([7, 13, 27, 50, 100] if name in EVERY_LAYOUT else [])}:
            yield functools.partial(from_the_table, name, n, "float32")
    for name in EVERY_LAYOUT:
        yield functools.partial(from_the_table, name, 70, "complex128")
    yield functools.partial(on_shapes, reams.inv, (3, 99, 99), dtype="complex128")
    yield functools.partial(on_shapes, reams.svdvals, (1030, 1030), dtype="complex128")
    yield functools.partial(on_shapes, reams.matmul, (2, 45, 531), (2, 531, 51), dtype="complex128")
    for sides in [1, 30]:
        yield functools.partial(on_shapes, reams.solve, (3, 99, 99), (3, 99, sides), dtype="complex128")
    yield from (functools.partial(on_shapes, *case) for case in OTHER_SHAPES)
    yield functools.partial(sparse, "cgnr", blocks=3)
    yield functools.partial(sparse, "lsmr")


def families_run_by(call):
    call()
    found = (re.match(r"(?:compile|load cached) (\w+)", event.name) for event in reams.events("cuda"))
    return {match[1] for match in found if match}


def families_left_out():
    files = (ROOT / "src/kernels").glob("*/*.h")
    with ThreadPoolExecutor() as pool:
        ran = set().union(*pool.map(families_run_by, calls()))
    ran |= families_run_by(thin_qr)
    return {file.stem for file in files if "void run_block" in file.read_text()} - ran


def reports_by_function(log):
    return Counter(re.findall(r"^=+ .*?\bat (?:void )?([\w:]+)[<(+]", log, re.MULTILINE))


def has_only_cusolvers_reports(log):
    reports = reports_by_function(log)
    return f"ERROR SUMMARY: {sum(reports[name] for name in INSIDE_XGEEV)} errors" in log


def is_clean(job):
    tool, share, shares = job
    options = ["--tool", tool, *TOOLS[tool], "--error-exitcode", f"{REPORTED}", "--print-limit", "0"]
    done = subprocess.run(
        ["compute-sanitizer", *options, sys.executable, __file__, f"{share}", f"{shares}"],
        capture_output=True,
        text=True,
    )
    lines = done.stdout.splitlines()
    if done.returncode == 0:
        print(tool, lines[-1], flush=True)
        return True
    if tool == "initcheck" and done.returncode == REPORTED and has_only_cusolvers_reports(done.stdout):
        print(tool, lines[-1], "(all inside cuSOLVER's eig)", flush=True)
        return True
    print(
        tool, *lines[:40], f"Reports: {reports_by_function(done.stdout)}", done.stderr, sep="\n", flush=True
    )
    return False


def main():
    if len(sys.argv) > 1:
        share, shares = map(int, sys.argv[1:])
        for call in [*calls(), thin_qr][share::shares]:
            call()
        reams.synchronize("cuda")
        return 0
    left_out, shares = families_left_out(), max(1, os.cpu_count() // 4)
    print("Families that no call runs:", sorted(left_out), flush=True)
    with ThreadPoolExecutor() as pool:
        clean = list(pool.map(is_clean, [(tool, k, shares) for tool in TOOLS for k in range(shares)]))
    return bool(left_out) or not all(clean)


if __name__ == "__main__":
    sys.exit(main())
