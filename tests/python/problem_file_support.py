"""Small BAL and g2o files, and their costs by SciPy's rotations."""

import re
import subprocess

import numpy as np
from scipy.spatial.transform import Rotation

from support import BUILD


def optimize(*words, device="cpu", **options):
    words = [BUILD / "reams", "optimize", *words, "--device", device]
    return subprocess.run(words, capture_output=True, encoding="utf-8", **options)


def costs(done):
    return [float(x) for x in re.findall(r"^(?:initial|final) cost +(\S+)$", done.stdout, re.M)]


def line(*parts):
    return " ".join(str(x) for part in parts for x in np.atleast_1d(part).tolist()) + "\n"


def pixels_of(cameras, points):
    seen = Rotation.from_rotvec(cameras[:, :3]).apply(points) + cameras[:, 3:6]
    p, (focal, k1, k2) = -seen[:, :2] / seen[:, 2:], cameras[:, 6:].T
    square = (p * p).sum(1)
    return (focal * (1 + k1 * square + k2 * square**2))[:, None] * p


def bundle(noise=0.5, cameras=4, points=30):
    """The first camera starts with no rotation at all, and the second with hardly any."""
    rng = np.random.default_rng(0)
    c = rng.normal([0, 0, 0, 0, 0, -6, 500, 0, 0], [0.4, 0.4, 0.4, 1, 1, 0.5, 10, 0.02, 0.002], (cameras, 9))
    c[:2, :3] = 0
    x, (i, j) = rng.normal(size=(points, 3)), np.divmod(np.arange(cameras * points), points)
    seen = "".join(map(line, i, j, rng.normal(pixels_of(c[i], x[j]), noise)))
    c[1:, :6] += rng.normal(0, 0.02, (cameras - 1, 6))
    c[1, :3] = 5e-5
    return line(cameras, points, len(i)) + seen + "".join(map(line, [*c.flat, *rng.normal(x, 0.03).flat]))


def bundle_residuals(text, values=None):
    numbers = np.array(text.split(), float)
    cameras, _, count = numbers[:3].astype(int)
    seen = numbers[3 : 3 + 4 * count].reshape(-1, 4)
    c, x = np.split(numbers[3 + 4 * count :] if values is None else values, [9 * cameras])
    i, j = seen[:, :2].astype(int).T
    return pixels_of(c.reshape(-1, 9)[i], x.reshape(-1, 3)[j]) - seen[:, 2:]


def rotation_of(pose):
    return Rotation.from_quat(pose[3:]) if len(pose) == 7 else Rotation.from_rotvec([0, 0, pose[2]])


def moved(pose, step):
    if len(pose) == 3:
        return pose + step
    return np.r_[pose[:3] + step[:3], (rotation_of(pose) * Rotation.from_rotvec(step[3:])).as_quat()]


def seen_from(a, b):
    back = rotation_of(a).inv()
    if len(a) == 3:
        return np.r_[back.apply([*(b - a)[:2], 0])[:2], (back * rotation_of(b)).as_rotvec()[2]]
    return np.r_[back.apply(b[:3] - a[:3]), (back * rotation_of(b)).as_quat()]


def graph(dimensions, count=8):
    """Poses at any angle, full information matrices, and quaternions of either sign and any length."""
    rng, freedom = np.random.default_rng(dimensions), 3 * dimensions - 3
    kind = "SE2" if dimensions == 2 else "SE3:QUAT"
    poses = rng.normal(0, 3, (count, 4 * dimensions - 5))

    def noisy(pose, size):
        pose = moved(pose, rng.normal(0, size, freedom))
        return np.r_[pose[:3], pose[3:] * rng.choice([-1, 1, 1.5])]

    text = "".join(line(f"VERTEX_{kind}", k, noisy(pose, 0.1)) for k, pose in enumerate(poses))
    for a, b in [(k, (k + gap) % count) for k in range(count) for gap in (1, 3)]:
        root = rng.normal(size=(freedom + 3, freedom))
        information = (root.T @ root)[np.triu_indices(freedom)]
        text += line(f"EDGE_{kind}", a, b, noisy(seen_from(poses[a], poses[b]), 0.02), information)
    return text


def records(text, tag):
    return [np.array(x.split()[1:], float) for x in text.splitlines() if x.startswith(tag)]


def poses_in(text):
    return {int(vertex[0]): vertex[1:] for vertex in records(text, "VERTEX_SE")}


def graph_cost(text, poses=None):
    poses, total = poses or poses_in(text), 0
    for edge in records(text, "EDGE_SE"):
        seen = seen_from(poses[edge[0]], poses[edge[1]])
        measured, triangle = np.split(edge[2:], [len(seen)])
        turn = rotation_of(measured) * rotation_of(seen).inv()
        if len(seen) == 3:
            error = np.r_[(seen - measured)[:2], -turn.as_rotvec()[2]]
        else:
            error = np.r_[(seen - measured)[:3], 2 * turn.as_quat(canonical=True)[:3]]
        i, j = np.triu_indices(len(error))
        total += (error[i] * triangle * error[j] * np.where(i == j, 0.5, 1)).sum()
    return total
