"""Batched fits: NIST's regressions, and a million Gaussian spots beside a loop over SciPy's curve_fit.

python bench/fits.py [--device cuda] [--nist FOLDER] [--count N] [nist] [spots] [others]

A time is that of a whole call with its covariances and statuses, as in bench/fused.py. A GPU's arrays are
PyTorch's, and the CPU has one thread. Results are first checked against SciPy's.
"""

import argparse
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fused import milliseconds, on_device, wait_for  # first, since it sets the count of threads

# isort: split
import numpy as np
import scipy.optimize

import fits_nist
import reams
from fits_nist import Array, digits


def on_host(x: Array) -> Array:
    return x if isinstance(x, np.ndarray) else x.cpu().numpy()


def deviations_of(covariance: Array) -> Array:
    return np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))


def report_nist(device: str, folder: Path) -> None:
    print("problem    evaluations  digits of the parameters, and of their deviations, from each start")
    found = []
    for name, model in fits_nist.MODELS.items():
        x, y, starts, certified, deviations = fits_nist.read(folder, name)
        p, covariance, about, _, _ = reams.optimize.curve_fit(
            model, x, on_device(device, [y])[0], starts, full_output=True
        )
        found.append([digits(on_host(p), certified), digits(deviations_of(on_host(covariance)), deviations)])
        print(
            f"{name:10}",
            *(f"{k:5}" for k in about["nfev"].tolist()),
            *(f"{k:5.1f}" for k in np.ravel(found[-1])),
        )
    solved, with_deviations = np.logical_and.accumulate(np.array(found) >= 4, axis=1).sum((0, 2))
    print(
        f"{solved} of {2 * len(found)} to four digits, and {with_deviations} of those in their deviations too"
    )


class Case(NamedTuple):
    name: str
    model: Callable[..., Array]
    x: Array
    typical: list[float]  # the start; the true parameters are within a fifth of it
    noise: float
    share: int = 1  # the count of fits is divided by this
    options: dict[str, Any] | None = None

    def data(self, count: int) -> Array:
        rng = np.random.default_rng(0)
        truth = (np.array(self.typical) * rng.uniform(0.8, 1.2, (count, len(self.typical)))).astype(
            self.x.dtype
        )
        y = self.model(self.x, *truth.T[..., None])
        return y + self.noise * rng.standard_normal(y.shape, y.dtype)

    def fit(self, y: Array) -> Any:
        return reams.optimize.curve_fit(
            self.model, self.x, y, self.typical, return_info=True, **self.options or {}
        )


def spot(xy: Array, height: Array, x: Array, y: Array, width: Array, floor: Array) -> Array:
    return height * np.exp(-((xy[0] - x) ** 2 + (xy[1] - y) ** 2) / (2 * width**2)) + floor


def decay(t: Array, height: Array, tau: Array, floor: Array) -> Array:
    return height * np.exp(-t / tau) + floor


def spots(name: str, side: int, dtype: str, **keywords: Any) -> Case:
    pixels = np.indices((side, side), dtype).reshape(2, -1)
    return Case(name, spot, pixels, [500, side // 2, side // 2, side / 5, 10], 5, **keywords)


SPOTS = spots("spots 5x5", 5, "float32")
OTHERS = [
    spots("spots 5x5, float64", 5, "float64", share=4),
    spots("spots 5x5, bounds", 5, "float32", share=4, options={"bounds": (0, np.inf)}),
    spots(
        "spots 5x5, Huber", 5, "float32", share=4, options={"method": "trf", "loss": "huber", "f_scale": 8}
    ),
    spots("spots 9x9", 9, "float32", share=8),
    Case("decays of 256", decay, np.linspace(0, 5, 256, dtype="float32"), [3, 1, 0.5], 0.05, 16),
    Case("decays of 10,000", decay, np.linspace(0, 5, 10000, dtype="float32"), [3, 1, 0.5], 0.05, 1024),
]


def report_times(case: Case, device: str, count: int) -> None:
    count = max(count // case.share, 1)
    y = case.data(count)
    (given,), began = on_device(device, [y]), time.perf_counter()
    (p, _), status = case.fit(given)
    wait_for(device)
    first, x, sample = time.perf_counter() - began, case.x.astype(float), y[:200].astype(float)
    theirs = functools.partial(scipy.optimize.curve_fit, case.model, x, p0=case.typical, **case.options or {})
    right, covariance = map(np.array, zip(*map(theirs, sample), strict=True))
    gaps = abs(on_host(p[: len(sample)])) - abs(right)  # a width may have either sign
    error = np.max(abs(gaps) / deviations_of(covariance))
    if status.any() or not error < 0.05:
        raise SystemExit(
            f"{case.name}: {(status != 0).sum()} have failed, and the error is {error} deviations"
        )

    program = reams.fuse(case.fit).trace(given)
    call, traced = (
        milliseconds(functools.partial(f, given), lambda _: wait_for(device)) for f in (case.fit, program)
    )
    loop = milliseconds(lambda: list(map(theirs, sample)), id) * count / len(sample)
    print(
        f"{case.name:20}{count:8} fits {call:9.3f} ms ({traced:.3f} as a Program), "
        f"{loop / call:.0f} x SciPy's {loop:.0f}; first call {first:.2f} s; error {error:.0e} deviations"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["nist", "spots"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--count", type=int, default=1 << 20)
    parser.add_argument("--nist", type=Path, default=Path("../shared/data/nist-nonlinear"))
    options = parser.parse_args()
    if unknown := set(options.parts) - {"nist", "spots", "others"}:
        parser.error(f"there is no part {min(unknown)}")
    for case in [SPOTS] * ("spots" in options.parts) + OTHERS * ("others" in options.parts):
        report_times(case, options.device, options.count)
    if "nist" in options.parts:
        report_nist(options.device, options.nist)


if __name__ == "__main__":
    main()
