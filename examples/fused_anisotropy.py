"""From the signal of a diffusion MRI scan to each voxel's anisotropy and fibre direction, as one kernel.

This is diffusion_tensors.py with nothing written to memory between the signal and the results.

usage: fused_anisotropy.py [DATA] [--device cpu|cuda]
DATA is a folder with cloud/dwi_design.npy and cloud/dwi_signal.npy. Without it, it simulates a scan.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from diffusion_tensors import simulate

import reams

ENTRIES = [0, 3, 4, 3, 1, 5, 4, 5, 2]  # the coefficient in each entry of a tensor, row by row


@reams.fuse
def anisotropy(signal: Any, fit: Any) -> tuple[Any, Any]:
    """`fit` takes the logarithms of a voxel's measurements to the nine entries of its tensor."""
    entries = np.log(np.maximum(signal, 1)) @ fit
    values, vectors = np.linalg.eigh(entries.reshape(*signal.shape[:-1], 3, 3))
    spread = np.linalg.norm(values - values.mean(axis=-1, keepdims=True), axis=-1)
    return 1.5**0.5 * spread / np.maximum(np.linalg.norm(values, axis=-1), 1e-30), vectors[..., -1]


def load(data: Path) -> tuple[Any, Any, None]:
    return np.load(data / "cloud/dwi_design.npy"), np.load(data / "cloud/dwi_signal.npy"), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    design, signal, fibres = load(options.data) if options.data else simulate()

    fit = reams.pinv(design.astype(np.float64))[ENTRIES].T  # once, for all voxels
    inputs = [reams.Tensor(x.astype(np.float32), options.device) for x in (signal, fit)]
    fractions, directions = map(np.asarray, anisotropy(*inputs))
    print(f"{len(signal)} voxels, {len(design)} measurements each")
    print(f"kernels: {anisotropy.trace(*inputs).kernels}")
    print(f"median fractional anisotropy: {np.median(fractions):.3f}")
    if fibres is not None:
        cosines = np.abs(np.sum(directions * fibres, axis=1)).clip(max=1)
        print(f"mean error in direction: {np.degrees(np.arccos(cosines)).mean():.2f} degrees")


if __name__ == "__main__":
    main()
