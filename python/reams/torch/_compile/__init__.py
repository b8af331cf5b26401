"""torch.compile(backend="reams"): small matrices as fused programs, and the rest as Inductor compiles it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch._functorch.config
from torch.fx import GraphModule, Node

from ..._torch_arrays import require_torch

require_torch("2.11", 'backend="reams"')

from .choice import LARGEST_ORDER  # noqa: E402 (these name operators that older releases lack)
from .rewrite import fuse_graph  # noqa: E402

_FEW_OPERATORS, _LONGEST_VECTOR = 4, 1 << 14


def _has_large_matrices(module: GraphModule) -> bool:
    values = (node.meta.get("example_value") for node in module.graph.nodes)
    sides = (x.shape[-2:] for x in values if isinstance(x, torch.Tensor) and x.ndim > 1)
    return any(all(isinstance(side, int) and side > LARGEST_ORDER for side in both) for both in sides)


def _tensors_of(*nodes: Node) -> list[torch.Tensor]:
    values = torch.utils._pytree.tree_leaves([node.meta.get("example_value") for node in nodes])
    return [x for x in values if isinstance(x, torch.Tensor)]


def _is_short_vector(x: torch.Tensor) -> bool:
    is_fixed = all(isinstance(side, int) for side in x.shape)
    return is_fixed and x.numel() <= min(max(x.shape, default=1), _LONGEST_VECTOR)


def _is_trifling(module: GraphModule) -> bool:
    """Views, and a few operators on short vectors. To enter a compiled graph would cost more than they do."""
    count = 0
    for node in module.graph.nodes:
        given, made = _tensors_of(*node.all_input_nodes), _tensors_of(node)
        only_views = made and all(x._is_view() and not any(x is y for y in given) for x in made)
        if node.op.startswith("call") and given + made and not only_views:
            if isinstance(node.target, torch._ops.HigherOrderOperator) or not all(
                map(_is_short_vector, given + made)
            ):
                return False
            count += 1
    return count <= _FEW_OPERATORS


def _with_inductor(module: GraphModule, inputs: Sequence[Any], config: dict[str, Any]) -> Any:
    from torch._inductor.compile_fx import compile_fx, compile_fx_inner

    def compile_graph(graph: GraphModule, *arguments: Any, **keywords: Any) -> Any:
        return compile_fx_inner(fuse_graph(graph), *arguments, **keywords)

    # On a GPU, Inductor may pad a product for cuBLAS before we see it, and a padded one does not fuse.
    if not _has_large_matrices(module):
        config = {"shape_padding": False} | config
    return compile_fx(module, inputs, inner_compile=compile_graph, config_patches=config)


def _with_eager(module: GraphModule, inputs: Sequence[Any], config: dict[str, Any]) -> Any:
    """With Inductor's decompositions and its choice of what to save, so that the same work is fused."""
    from functorch.compile import make_boxed_func, min_cut_rematerialization_partition
    from torch._dynamo.backends.common import aot_autograd
    from torch._inductor.decomposition import select_decomp_table

    if config:
        raise ValueError(f"the eager fallback takes no mode and none of Inductor's options, got {config}")
    return aot_autograd(
        fw_compiler=lambda graph, _: make_boxed_func(fuse_graph(graph)),
        decompositions=select_decomp_table(),
        partition_fn=min_cut_rematerialization_partition,
        keep_inference_input_mutations=True,
    )(module, inputs)


_FALLBACKS = {"inductor": _with_inductor, "eager": _with_eager}


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """The option "fallback" says what runs the rest. The mode and the other options are Inductor's."""
    config = {key.replace("-", "_"): value for key, value in (options or {}).items()}
    if (fallback := config.pop("fallback", "inductor")) not in _FALLBACKS:
        raise ValueError(f'backend="reams": the fallback must be "inductor" or "eager", got {fallback!r}')
    if mode:
        from torch._inductor import list_mode_options

        config |= list_mode_options(mode)
    if not config and _is_trifling(module):
        return module.forward  # type: ignore[no-any-return]

    # That cache knows nothing of this backend, and would swap its results with Inductor's own.
    with torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False):
        return _FALLBACKS[fallback](module, inputs, config)  # type: ignore[no-any-return]
