"""Surface normals of a scanned point cloud, from each point's neighbours, as one kernel.

The normal is the direction in which the neighbours spread least: the first eigenvector of their covariance.

usage: fused_normals.py [DATA] [--device cpu|cuda]
DATA is a folder with cloud/bunny.npy, of shape (points, 3). Without it, it scans a sphere. It needs SciPy.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree

import reams

NEIGHBOURS = 16


@reams.fuse
def normals(neighbours: Any) -> tuple[Any, Any]:
    """From points (..., count, 3) to their normal, and the share of their variance that lies along it."""
    centred = neighbours - neighbours.mean(axis=-2, keepdims=True)
    spreads, directions = np.linalg.eigh(centred.mT @ centred)
    return directions[..., 0], spreads[..., 0] / spreads.sum(axis=-1)


def scan_sphere(count: int = 5000) -> Any:
    points = np.random.default_rng(0).standard_normal((count, 3), np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    points = np.load(options.data / "cloud/bunny.npy") if options.data else scan_sphere()
    _, nearest = KDTree(points).query(points, NEIGHBOURS)

    neighbours = reams.Tensor(points[nearest], options.device)
    directions, roughness = map(np.asarray, normals(neighbours))
    print(f"{len(points)} points, {NEIGHBOURS} neighbours each")
    print(f"kernels: {normals.trace(neighbours).kernels}")
    print(f"median roughness: {np.median(roughness):.3e}")
    if not options.data:
        cosines = np.abs(np.sum(directions * points, axis=1)).clip(max=1)
        print(f"mean error in direction: {np.degrees(np.arccos(cosines)).mean():.2f} degrees")


if __name__ == "__main__":
    main()
