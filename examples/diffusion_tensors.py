"""Fits a diffusion tensor to every voxel of an MRI scan, and finds the direction of its fibres.

The signal along the unit gradient g at strength b is S0 exp(-b g' D g), so its logarithm is linear in the six
entries of D and in log S0. All voxels share one design matrix, which is factored once.

usage: diffusion_tensors.py [DESIGN.npy SIGNAL.npy] [--device cpu|cuda]
DESIGN is (measurements, 7), with rows -b (xx, yy, zz, 2xy, 2xz, 2yz), 1. SIGNAL is (voxels, measurements).
Without them it simulates a scan.
"""

import argparse
from typing import Any

import numpy as np
import numpy.typing as npt

import reams

Array = npt.NDArray[Any]
ENTRIES = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]  # where each coefficient lies in D


def unit_vectors(rng: np.random.Generator, count: int) -> Array:
    v = rng.standard_normal((count, 3))
    return np.asarray(v / np.linalg.norm(v, axis=1, keepdims=True))


def simulate(voxels: int = 10_000, directions: int = 64) -> tuple[Array, Array, Array]:
    """A design, the noisy signal, and the true direction of the fibres."""
    rng = np.random.default_rng(0)
    gradients, fibres = unit_vectors(rng, directions + 1), unit_vectors(rng, voxels)
    b = np.append(0.0, np.full(directions, 1000.0))
    x, y, z = gradients.T
    design = np.column_stack(
        [*(-b * [x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z]), np.ones_like(b)]
    )
    diffusivity = 0.3e-3 + 1.4e-3 * (fibres @ gradients.T) ** 2  # mm^2/s, as in white matter
    return design, 1000 * np.exp(-b * diffusivity) + rng.normal(0, 20, diffusivity.shape), fibres


def fit_tensors(design: Array, signal: Array, device: str) -> Array:
    logarithms = np.log(np.maximum(signal.astype(np.float64), 1))
    fit = reams.lstsq(reams.Tensor(design.astype(np.float64), device), reams.Tensor(logarithms.T, device))
    return np.asarray(fit.x).T[:, ENTRIES]


def fractional_anisotropy(eigenvalues: Array) -> Array:
    spread = np.linalg.norm(eigenvalues - eigenvalues.mean(axis=1, keepdims=True), axis=1)
    return np.asarray(np.sqrt(1.5) * spread / np.maximum(np.linalg.norm(eigenvalues, axis=1), 1e-30))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", metavar="FILE")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if len(options.files) not in (0, 2):
        parser.error("give a design and a signal, or neither")
    design, signal, fibres = (*map(np.load, options.files), None) if options.files else simulate()

    tensors = fit_tensors(design, signal, options.device)
    values, vectors = map(np.asarray, reams.eigh(reams.Tensor(tensors, options.device)))
    print(f"{len(tensors)} voxels, {len(design)} measurements each")
    print(f"median diffusivity: {np.median(values.mean(axis=1)):.3e} mm^2/s")
    print(f"median fractional anisotropy: {np.median(fractional_anisotropy(values)):.3f}")
    if fibres is not None:
        cosines = np.abs(np.sum(vectors[..., -1] * fibres, axis=1)).clip(max=1)
        print(f"mean error in direction: {np.degrees(np.arccos(cosines)).mean():.2f} degrees")


if __name__ == "__main__":
    main()
