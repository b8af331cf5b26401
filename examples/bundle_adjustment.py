"""bundle_adjustment.py PROBLEM.txt [DEVICE]: refines the cameras and points of a BAL file."""

import sys
from typing import Any

import numpy as np

import reams


def reprojection(camera: Any, point: Any, pixel: Any) -> Any:
    """Rodrigues' rotation, a translation, and a lens. The angle is kept from zero, where it has no slope."""
    angle = np.sqrt((camera[:, :3] ** 2).sum(1, keepdims=True) + 1e-20)
    axis = camera[:, :3] / angle
    along = axis * (axis * point).sum(1, keepdims=True)
    seen = along + (point - along) * np.cos(angle) + np.cross(axis, point) * np.sin(angle) + camera[:, 3:6]
    p = -seen[:, :2] / seen[:, 2:]
    square = (p * p).sum(1, keepdims=True)
    return camera[:, 6:7] * (1 + square * (camera[:, 7:8] + square * camera[:, 8:])) * p - pixel


numbers = np.fromfile(sys.argv[1], sep=" ")
camera_count, _, count = numbers[:3].astype(int)
observed, first_cameras, first_points = np.split(numbers[3:], [4 * count, 4 * count + 9 * camera_count])
which, pixels = observed.reshape(-1, 4)[:, :2].astype(int), observed.reshape(-1, 4)[:, 2:]

problem = reams.optimize.Problem(*sys.argv[2:])
cameras, points = map(problem.variables, [first_cameras.reshape(-1, 9), first_points.reshape(-1, 3)])
problem.add(reprojection, cameras[which[:, 0]], points[which[:, 1]], pixels)
print(problem.solve(progress=True))
