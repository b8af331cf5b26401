"""Trains a small network with Shampoo, whose preconditioners are inverse fourth roots of many matrices.

Shampoo (Gupta, Koren and Singer, 2018) sums L = G G' and R = G' G over the gradients G of a weight, and steps
along L^(-1/4) G R^(-1/4). Cutting each weight into blocks keeps L and R small, and makes them one batch.

It then times a larger model's refresh of those roots, where an optimiser holds its blocks in a list: a loop
of PyTorch's calls, against `reams.map`, which makes one batch of them. A single block leaves a GPU idle.

usage: shampoo.py [--device cpu|cuda] [--steps N] [--blocks N]
"""

import argparse
import time
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

import reams.torch

BLOCK = 16


def to_blocks(w: Tensor) -> Tensor:
    return w.unfold(0, BLOCK, BLOCK).unfold(1, BLOCK, BLOCK)


class Shampoo:
    """For weights whose sides are multiples of BLOCK. A step never waits for the GPU."""

    def __init__(self, weights: Iterable[Tensor], rate: float) -> None:
        self.weights, self.rate = list(weights), rate
        self.counts = [w.numel() // BLOCK**2 for w in self.weights]
        self.statistics = self.weights[0].new_zeros(2, sum(self.counts), BLOCK, BLOCK)
        self.roots = torch.zeros_like(self.statistics)

    @torch.no_grad()
    def step(self) -> None:
        g = torch.cat([to_blocks(w.grad).flatten(0, 1) for w in self.weights])
        self.statistics += torch.stack([g @ g.mT, g.mT @ g])
        roots, status = reams.torch.matrix_function(
            self.statistics, "power", -0.25, rtol=1e-6, return_info=True
        )
        # A block that has had no gradient yet has no inverse root, and keeps its old one.
        self.roots = torch.where(status[..., None, None] == 0, roots, self.roots)
        steps = self.roots[0] @ g @ self.roots[1]
        for w, step in zip(self.weights, steps.split(self.counts), strict=True):
            to_blocks(w).sub_(step.view_as(to_blocks(w)), alpha=self.rate)


def network(device: str) -> torch.nn.Module:
    linear = torch.nn.Linear
    return torch.nn.Sequential(linear(32, 64, bias=False), torch.nn.Tanh(), linear(64, 16, bias=False)).to(
        device
    )


def train(method: str, rate: float, device: str, steps: int) -> float:
    """The final loss in learning another network's outputs, from inputs of very different scales."""
    torch.manual_seed(0)
    teacher, student = network(device), network(device)
    x = (torch.randn(512, 32) * torch.logspace(0, -1.5, 32)).to(device)
    y = teacher(x).detach()
    weights = list(student.parameters())
    shampoo = Shampoo(weights, rate)
    for _ in range(steps):
        student.zero_grad()
        loss = (student(x) - y).square().sum(1).mean()
        loss.backward()
        if method == "Shampoo":
            shampoo.step()
        else:
            for w in weights:
                w.detach().sub_(w.grad, alpha=rate)
    return float(loss.detach())


def refresh_in_a_loop(statistics: list[Tensor]) -> list[Tensor]:
    roots = []
    for block in statistics:
        w, v = torch.linalg.eigh(block)
        roots.append(v * w.clamp(min=1e-6 * w[-1]) ** -0.25 @ v.mT)
    return roots


def refresh_as_a_batch(statistics: list[Tensor]) -> list[Tensor]:
    return reams.map(reams.torch.matrix_function, statistics, f="power", p=-0.25, rtol=1e-6)


def timed(refresh: Callable[[list[Tensor]], list[Tensor]], statistics: list[Tensor]) -> tuple[Tensor, float]:
    """The roots, and milliseconds for the second call. Reading a result waits for the GPU."""
    refresh(statistics)[-1][0, 0].item()
    began = time.perf_counter()
    roots = refresh(statistics)
    roots[-1][0, 0].item()
    milliseconds = 1e3 * (time.perf_counter() - began)
    return torch.stack(roots), milliseconds


def compare_refreshes(count: int, device: str) -> None:
    statistics = [g @ g.mT for g in torch.randn(count, 128, 256, device=device)]
    (looped, slow), (batched, fast) = (
        timed(refresh_in_a_loop, statistics),
        timed(refresh_as_a_batch, statistics),
    )
    print(
        f"refreshing {count} blocks of 128: {slow:.1f} ms in PyTorch's loop, {fast:.1f} ms through reams.map"
    )
    print(f"their roots differ by a share of {(batched - looped).norm() / looped.norm():.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--blocks", type=int, default=144)
    options = parser.parse_args()
    for method in ["gradient descent", "Shampoo"]:
        losses = [train(method, rate, options.device, options.steps) for rate in [0.1, 0.3, 1.0]]
        print(f"loss after {method}, at the best of three rates: {min(losses):.3g}")
    compare_refreshes(options.blocks, options.device)


if __name__ == "__main__":
    main()
