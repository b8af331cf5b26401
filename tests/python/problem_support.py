"""Bundles and pose graphs, generated or read, and their residuals."""

import numpy as np

from reams.optimize._problem import Problem

# ---- Bundles ----


def reprojection(camera, point, pixel):
    angle = np.sqrt((camera[:, :3] ** 2).sum(1, keepdims=True) + 1e-12)
    axis = camera[:, :3] / angle
    along = axis * (axis * point).sum(1, keepdims=True)
    seen = along + (point - along) * np.cos(angle) + np.cross(axis, point) * np.sin(angle) + camera[:, 3:6]
    p = -seen[:, :2] / seen[:, 2:]
    n = (p * p).sum(1, keepdims=True)
    return camera[:, 6:7] * (1 + n * (camera[:, 7:8] + n * camera[:, 8:])) * p - pixel


def read_bundle(path):
    numbers = np.fromfile(path, sep=" ")
    camera_count, _, count = numbers[:3].astype(int)
    _, seen, cameras, points = np.split(numbers, np.cumsum([3, 4 * count, 9 * camera_count]))
    which, pixels = np.hsplit(seen.reshape(count, 4), 2)
    return cameras.reshape(-1, 9), points.reshape(-1, 3), *which.T.astype(np.int32), pixels


def generate_bundle(rng, camera_count, point_count, views=5, reach=None):
    """Each point is seen by `views` of `reach` neighbouring cameras, with half a pixel of noise."""
    cameras = np.array([0, 0, 0, 0, 0, -6, 500, 0, 0.0]) + rng.normal(size=(camera_count, 9)) * [
        *(0.3, 0.3, 0.3, 0.5, 0.5, 0.5),
        *(10, 0.01, 0.001),
    ]
    points = rng.uniform(-2, 2, (point_count, 3))
    gaps = rng.integers(1, (reach or camera_count) // views + 1, (point_count, views))
    camera_of = (rng.integers(camera_count, size=(point_count, 1)) + gaps.cumsum(1)).ravel() % camera_count
    point_of = np.repeat(np.arange(point_count), views)
    pixels = rng.normal(0, 0.5, (len(point_of), 2))
    for part in np.array_split(np.arange(len(pixels)), 1 + len(pixels) // 50_000):
        pixels[part] += reprojection(cameras[camera_of[part]], points[point_of[part]], 0)
    cameras[:, :6] += rng.normal(0, 0.01, (camera_count, 6))
    return cameras, points + rng.normal(0, 0.05, points.shape), camera_of, point_of, pixels


def bundle_problem(cameras, points, camera_of, point_of, pixels, device="cpu", dtype=None, **loss):
    problem = Problem(device, dtype)
    cameras, points = problem.variables(cameras), problem.variables(points)
    problem.add(reprojection, cameras[camera_of], points[point_of], pixels, **loss)
    return problem, cameras, points


# ---- Pose graphs ----


def product(p, q):
    v, w, u, s = p[:, :3], p[:, 3:], q[:, :3], q[:, 3:]
    return np.concatenate([w * u + s * v + np.cross(v, u), w * s - (v * u).sum(1, keepdims=True)], 1)


def conjugate(q):
    return np.concatenate([-q[:, :3], q[:, 3:]], 1)


def rotate(q, x):
    twice = 2 * np.cross(q[:, :3], x)
    return x + q[:, 3:] * twice + np.cross(q[:, :3], twice)


def error_in_space(a, b, measured, weights):
    shift = rotate(conjugate(a[:, 3:]), b[:, :3] - a[:, :3]) - measured[:, :3]
    turn = product(measured[:, 3:], product(conjugate(b[:, 3:]), a[:, 3:]))
    return (weights @ np.concatenate([shift, 2 * turn[:, :3]], 1)[..., None])[..., 0]


def error_in_plane(a, b, measured, weights):
    x, y, angle = (b[:, k] - a[:, k] for k in range(3))
    cos, sin, turn = np.cos(a[:, 2]), np.sin(a[:, 2]), angle - measured[:, 2]
    wrapped = turn - 2 * np.pi * np.floor(turn / (2 * np.pi) + 0.5)
    error = np.stack([cos * x + sin * y - measured[:, 0], cos * y - sin * x - measured[:, 1], wrapped], 1)
    return (weights @ error[..., None])[..., 0]


def read_graph(path):
    lines = [line.split() for line in path.read_text().splitlines()]
    poses = np.array([words[2:] for words in lines if words[0].startswith("VERTEX")], float)
    edges = np.array([words[1:] for words in lines if words[0].startswith("EDGE")], float)
    ends, measured, upper = np.hsplit(edges, [2, 2 + poses.shape[1]])
    measured[:, 3:] /= np.linalg.norm(measured[:, 3:], axis=1, keepdims=True)
    n = min(poses.shape[1], 6)
    information = np.zeros((len(edges), n, n))
    information[:, *np.triu_indices(n)[::-1]] = upper
    return poses, *ends.T.astype(np.int32), measured, np.linalg.cholesky(information).mT


def generate_graph(rng, count, size):
    """A loop of poses in the plane (size 3) or in space (7), with chords, measured with noise."""
    poses = rng.normal(size=(count, size))
    poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    first = np.concatenate([np.arange(count), rng.integers(count, size=count // 2)])
    second = (first + np.where(np.arange(len(first)) < count, 1, 3)) % count
    a, b, n = poses[first], poses[second], min(size, 6)
    weights = np.eye(n) + rng.normal(0, 0.1, (len(a), n, n))
    if size == 3:
        measured = error_in_plane(a, b, np.zeros_like(a), np.eye(3))
    else:
        back = conjugate(a[:, 3:])
        measured = np.hstack([rotate(back, b[:, :3] - a[:, :3]), product(back, b[:, 3:])])
    measured, poses = measured + rng.normal(0, 0.01, a.shape), poses + rng.normal(0, 0.1, poses.shape)
    for x in measured, poses:
        x[:, 3:] /= np.linalg.norm(x[:, 3:], axis=1, keepdims=True)
    return poses, first, second, measured, weights


def graph_problem(poses, first, second, measured, weights, device="cpu", dtype=None, constant=(0,)):
    problem, is_flat = Problem(device, dtype), poses.shape[1] == 3
    poses = problem.variables(poses, "se2" if is_flat else "se3", constant)
    problem.add(error_in_plane if is_flat else error_in_space, poses[first], poses[second], measured, weights)
    return problem, poses
