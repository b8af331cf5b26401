"""Programs of other libraries, unedited. Each case takes a compiler, and gives a function that runs it."""

import functools
from collections.abc import Callable
from typing import Any

import torch

Compiler = Callable[[Any], Any]
Run = Callable[[], list[torch.Tensor]]


def _with_gradients(compiled: Compiler, f: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> Run:
    weights = torch.randn_like(f(*(x.requires_grad_() for x in inputs)))
    f = compiled(f)

    def run() -> list[torch.Tensor]:
        result = f(*inputs)
        return [result.detach(), *torch.autograd.grad(result, inputs, weights)]

    return run


def kalman(compiled: Compiler, batch: int) -> Run:
    """A filter and an RTS smoother, with 6 states and 3 measurements, over 20 steps."""
    from torch_kf import GaussianState, KalmanFilter

    transition = torch.eye(6) + torch.diag(torch.full((3,), 0.1), 3)
    model = KalmanFilter(transition, torch.eye(3, 6), 0.1 * torch.eye(6), 0.5 * torch.eye(3))
    start = GaussianState(torch.randn(batch, 6, 1), torch.eye(6).repeat(batch, 1, 1))
    measures = torch.randn(20, batch, 3, 1)

    @compiled
    def smooth(measures: torch.Tensor) -> list[torch.Tensor]:
        states = [model.update(start, measures[0])]
        for measure in measures[1:]:
            states.append(model.update(model.predict(states[-1]), measure))
        means, covariances = (
            torch.stack([x.mean for x in states]),
            torch.stack([x.covariance for x in states]),
        )
        smoothed = model.rts_smooth(GaussianState(means, covariances))
        return [smoothed.mean, smoothed.covariance]

    return lambda: smooth(measures)


def procrustes(compiled: Compiler, batch: int) -> Run:
    import roma

    noisy = roma.random_rotmat(batch) + 0.1 * torch.randn(batch, 3, 3)
    return _with_gradients(compiled, lambda m: roma.special_procrustes(m, method="svd"), noisy)


def homography(compiled: Compiler, batch: int) -> Run:
    from kornia.geometry import find_homography_dlt, transform_points

    points = torch.rand(batch, 32, 2)
    images = transform_points(torch.eye(3) + 0.05 * torch.randn(batch, 3, 3), points)
    find = compiled(lambda points, images: [find_homography_dlt(points, images, solver="svd")])
    return lambda: find(points, images)


def normal(compiled: Compiler, batch: int) -> Run:
    def log_prob(mean: torch.Tensor, covariance: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        return torch.distributions.MultivariateNormal(mean, covariance, validate_args=False).log_prob(x)

    root = torch.randn(batch, 8, 8)
    covariance = root @ root.mT / 8 + torch.eye(8)
    return _with_gradients(compiled, log_prob, torch.randn(batch, 8), covariance, torch.randn(batch, 8))


def gaussian_process(compiled: Compiler, batch: int) -> Run:
    """The loss and the gradients of exact processes on 128 points, in float64."""
    import gpytorch

    shape, x = torch.Size([batch]), torch.rand(batch, 128, 2, dtype=torch.float64)
    y = torch.sin(6 * x.sum(-1))

    class Process(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood(batch_shape=shape))
            self.mean = gpytorch.means.ConstantMean(batch_shape=shape)
            self.kernel = gpytorch.kernels.ScaleKernel(
                gpytorch.kernels.RBFKernel(batch_shape=shape), batch_shape=shape
            )

        def forward(self, x: torch.Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Process().double()
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    loss_of = compiled(lambda: -likelihood(model(x), y).sum())

    def run() -> list[torch.Tensor]:
        loss = loss_of()
        return [loss.detach(), *torch.autograd.grad(loss, list(model.parameters()))]

    return run


def _optimizer_step(compiled: Compiler, shapes: list[tuple[int, int]], name: str, **options: Any) -> Run:
    """The gradients are well conditioned, so that rounding does not decide the step. Every contestant starts
    from the same state, after one plain step: there SOAP finds eigenvectors, which rounding does decide."""
    import pytorch_optimizer

    weights = [torch.nn.Parameter(torch.zeros(shape)) for shape in shapes]
    optimizer = getattr(pytorch_optimizer, name)(weights, **options)

    def run(step: Callable[[], Any]) -> list[torch.Tensor]:
        for w in weights:
            w.grad = torch.randn_like(w) / 40 + torch.diag(torch.linspace(1, 2, len(w), device=w.device))
        step()
        return [w.detach().clone() for w in weights]

    run(optimizer.step)
    return functools.partial(run, compiled(optimizer.step))


def soap(compiled: Compiler, batch: int) -> Run:
    """With the default eps, a first step is each rotated entry's sign, which rounding decides near 0."""
    return _optimizer_step(compiled, [(128, 128)] * batch, "SOAP", precondition_frequency=1, eps=0.01)


def shampoo(compiled: Compiler, batch: int) -> Run:
    """Each block of 128 takes two SVDs."""
    options = {"start_preconditioning_step": 1, "preconditioning_compute_steps": 1, "use_svd": True}
    return _optimizer_step(compiled, [(128, 128)] * batch, "ScalableShampoo", block_size=128, **options)


# With the batch on a GPU, and on the CPU.
CASES: dict[str, tuple[Callable[[Compiler, int], Run], int, int]] = {
    "torch-kf": (kalman, 100_000, 4096),
    "torch-kf-few": (kalman, 256, 256),
    "roma": (procrustes, 65_536, 4096),
    "kornia": (homography, 4096, 512),
    "normal": (normal, 65_536, 4096),
    "gpytorch": (gaussian_process, 1024, 4),
    "soap": (soap, 4, 1),
    "shampoo": (shampoo, 72, 2),
}
