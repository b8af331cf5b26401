"""Which nodes of a graph are fused: small matrices' own operators, and the small work that touches them."""

import math
from collections.abc import Iterator

import torch
from torch.fx import Graph, Node
from torch.utils._python_dispatch import _disable_current_modes

from .element_rules import COMPARISONS, NOT_FOR_INTEGERS
from .matrix_rules import FACTORISATIONS
from .nodes import TYPES, aten, checked_status, hint, is_item, is_view, prims, shape_of, size_of, value_of
from .own_rules import DERIVATIVE, OWN
from .values import RULES

LARGEST_ORDER, _MOST_ELEMENTS = 32, 2048  # of a member that the library fuses
_MOST_MULTIPLICATIONS = 8192  # in a product that is worth a group by itself
_LONGEST_INDEX = 64


def is_matrix_work(node: Node) -> bool:
    return node.target in FACTORISATIONS or node.target in OWN


def _is_plain(node: Node, device: torch.device) -> bool:
    x = value_of(node)
    if isinstance(x, torch.SymInt):
        return hint(x) is not None
    is_dense = isinstance(x, torch.Tensor) and x.layout == torch.strided and x.device == device
    return is_dense and device.type in ("cpu", "cuda") and size_of(node) > 0


def results_of(node: Node) -> list[Node]:
    return list(node.users) if isinstance(value_of(node), tuple | list) else [node]


def _known_value(node: Node) -> torch.Tensor | None:
    """That of a short vector which follows from no input."""
    if node.op == "get_attr":
        return getattr(node.graph.owning_module, str(node.target), None)
    is_exact = node.target in RULES or node.target in (
        aten.remainder.Scalar,
        aten.fmod.Scalar,
        aten.lift_fresh_copy.default,
    )
    if not (is_exact and 0 < size_of(node) <= _LONGEST_INDEX):
        return None
    known = {x: _known_value(x) for x in node.all_input_nodes}
    if any(type(x) is not torch.Tensor for x in known.values()):
        return None
    arguments, keywords = torch.fx.map_arg((node.args, node.kwargs), known.get)
    return node.target(*arguments, **keywords)


def known_index(node: Node) -> tuple[int, list[int]] | None:
    """The axis and the entries, if the node indexes by one list that the graph itself makes."""
    if node.target is not aten.index.Tensor or any(node.args[1][:-1]):
        return None
    index = node.args[1][-1]
    if not index or value_of(index).ndim != 1 or value_of(index).dtype not in (torch.int32, torch.int64):
        return None
    with _disable_current_modes():
        entries = _known_value(index)
        return (len(node.args[1]) - 1, entries.tolist()) if type(entries) is torch.Tensor else None


def operands_of(node: Node) -> list[Node]:
    """Those that a group needs for it."""
    if status := checked_status(node):
        return [status]
    return [node.args[0]] if node.target is aten.index.Tensor else list(node.all_input_nodes)


def _takes_a_step(node: Node) -> bool:
    """Entries of a given sequence are inputs by themselves, so that a loop's steps can share a kernel."""
    if node.target not in (aten.select.int, aten.unbind.int) or node.args[0].op != "placeholder":
        return False
    return len(shape_of(node.args[0])) > 2 and node.args[1:2] in ((), (0,))


class Choice:
    """A node is free if every group that needs it repeats it: a view, or what follows from no tensor."""

    def __init__(self, graph: Graph) -> None:
        self.free: set[Node] = set()
        self.chosen: set[Node] = set()
        self._constant: set[Node] = set()
        self._able: set[Node] = set()
        self.sources: dict[Node, set[Node]] = {}  # a node's inputs, or for those that are free, their own
        self._neighbours: dict[Node, list[Node]] = {node: [] for node in graph.nodes}
        for node in graph.nodes:
            self._sort(node)
        for node in graph.nodes:
            if "as_strided" in str(node.target):  # it sees gaps in memory, which a group's results lack
                self._able -= {x.args[0] if is_item(x) else x for x in self.sources[node]}
        for node in self._able:
            for source in self._able & self.sources[node]:
                self._neighbours[node].append(source)
                self._neighbours[source].append(node)
        self.leaders = {node: count for node in self._able if (count := _count_small_matrices(node))}
        for node in sorted(self.leaders, key=self.leaders.__getitem__, reverse=True):
            self._spread(node, _MOST_ELEMENTS * self.leaders[node])
        for node in graph.nodes:
            parent = node.args[0] if is_item(node) else checked_status(node)
            if parent is not None:
                is_own = parent in self.chosen and (is_item(node) or is_item(parent))
                (self.chosen.add if is_own else self.chosen.discard)(node)

    def _has_rule(self, node: Node) -> bool:
        is_known = node.target in RULES or node.target in FACTORISATIONS or known_index(node)
        results = results_of(node) if node.op == "call_function" and is_known else []
        if not results or not isinstance(value_of(results[0]), torch.Tensor):
            return False
        if node.target in NOT_FOR_INTEGERS and value_of(node).dtype in (torch.int32, torch.int64):
            return False
        both = [*results, *operands_of(node)]
        if not all(_is_plain(x, value_of(results[0]).device) for x in both):
            return False
        odd = [x for x in both if isinstance(value_of(x), torch.Tensor) and value_of(x).dtype not in TYPES]
        return not odd or self._only_counts(node)

    def _only_counts(self, node: Node) -> bool:
        """An identity matrix compares two ranges of narrow integers."""
        inputs = node.all_input_nodes
        is_range = node.target is prims.iota.default and (node.kwargs["start"], node.kwargs["step"]) == (0, 1)
        compares = node.target in COMPARISONS and len(inputs) == 2
        return is_range or (self._constant.issuperset(inputs) and (is_view(node) or compares))

    def _sort(self, node: Node) -> None:
        self.sources[node] = {
            y for x in node.all_input_nodes for y in (self.sources[x] if x in self.free else [x])
        }
        if is_item(node):
            for kind in self.free, self._constant, self._able:
                kind.update([node] * (node.args[0] in kind))
        elif self._has_rule(node) and not _takes_a_step(node):
            tensors = [x for x in operands_of(node) if isinstance(value_of(x), torch.Tensor)]
            is_constant = self._constant.issuperset(tensors) and not is_matrix_work(node)
            self._constant.update([node] * is_constant)
            (self.free if is_constant or is_view(node) else self._able).add(node)

    def _spread(self, leader: Node, most_elements: int) -> None:
        pending = [leader]
        while pending:
            node = pending.pop()
            if node not in self.chosen and _is_small(node, most_elements):
                self.chosen.add(node)
                pending += self._neighbours[node]


def _matrices(node: Node) -> Iterator[tuple[int, ...]]:
    return (
        shape_of(x)
        for x in node.all_input_nodes
        if value_of(x).dtype.is_floating_point and value_of(x).ndim > 1
    )


def _multiplications(product: Node) -> int:
    """For each member."""
    return math.prod(shape_of(product.args[0])[1:]) * shape_of(product)[2]


def _count_small_matrices(node: Node) -> int:
    """Zero unless the node is worth a group by itself."""
    if node.target is aten.bmm.default:
        count = shape_of(node)[0]
        return count if count > 1 and _multiplications(node) <= _MOST_MULTIPLICATIONS else 0
    if not is_matrix_work(node):
        return 0
    shapes = [shape_of(node.args[0][0])] if node.target is DERIVATIVE else list(_matrices(node))
    if node.target is aten._linalg_solve_ex.default and shapes[-1] == shapes[0][:-1]:  # those are vectors
        shapes = shapes[:1]
    is_small = all(min(s[-2:]) <= LARGEST_ORDER and math.prod(s[-2:]) <= _MOST_ELEMENTS for s in shapes)
    return max(math.prod(s[:-2]) for s in shapes) if is_small else 0


def _is_small(node: Node, most_elements: int) -> bool:
    if is_matrix_work(node):
        return bool(_count_small_matrices(node))
    if node.target in (aten.mm.default, aten.addmm.default) and max(shape_of(node.args[-1])) > LARGEST_ORDER:
        return False
    if node.target is aten.bmm.default and _multiplications(node) > LARGEST_ORDER**3:
        return False
    return max(map(size_of, [node, *node.all_input_nodes])) <= most_elements
