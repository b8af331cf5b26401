"""Puts one node in the place of each group of chosen nodes."""

import collections
import logging
import operator
from typing import Any

import numpy as np
import torch
from torch.fx import Graph, GraphModule, Node

from .choice import Choice, is_matrix_work, known_index, operands_of, results_of
from .element_rules import COMPARISONS
from .group import FUSED_OPERATOR, GROUPS, Group, logger
from .layout_rules import take
from .lone_calls import take_lone_calls
from .matrix_rules import FACTORISATIONS, GIVE_AN_LU, with_layout
from .nodes import TYPES, aten, checked_status, hint, is_item, is_row_major, is_view, shape_of, value_of
from .own_rules import OWN

# ---- Order ----


def _is_random(node: Node) -> bool:
    return torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())


def _is_barrier(node: Node) -> bool:
    """Nothing moves past a mutation, an effect, or what cannot be seen into."""
    is_opaque = isinstance(node.target, torch._ops.HigherOrderOperator)
    return node.op != "placeholder" and not _is_random(node) and (is_opaque or node.is_impure())


def _is_attached(node: Node) -> bool:
    """It goes wherever its operand does."""
    return is_item(node) or checked_status(node) is not None


def _find_depths(graph: Graph, choice: Choice) -> dict[Node, int]:
    """Odd for the chosen, and even for all others but the free. So no path leaves a group and comes back."""
    depths: dict[Node, int] = {}
    floor = deepest = last_random = 0
    for node in graph.nodes:
        if node in choice.chosen and _is_attached(node):
            depths[node] = max(map(depths.__getitem__, node.all_input_nodes))
        elif node in choice.chosen:
            depths[node] = max([floor, *map(depths.__getitem__, choice.sources[node])]) | 1
        else:
            after = deepest if _is_barrier(node) else last_random if _is_random(node) else 0
            depth = max([floor, after, *map(depths.__getitem__, node.all_input_nodes)])
            depths[node] = depth if node in choice.free else depth + depth % 2
            floor = depths[node] if _is_barrier(node) else floor
            last_random = depths[node] if _is_random(node) else last_random
        deepest = max(deepest, depths[node])
    return depths


# ---- A group's own graph ----


def _is_token(node: Node) -> bool:
    return is_item(node) and checked_status(node.args[0]) is not None


def _facts(node: Node) -> tuple[Any, ...]:
    """Those of a Step. A range of narrow integers is held in wide ones."""
    results = results_of(node)
    dtype = common = value_of(results[0]).dtype
    if node.target in COMPARISONS:
        fakes = torch.fx.map_arg(
            node.args, lambda x: 0 if isinstance(value_of(x), torch.SymInt) else value_of(x)
        )
        common = torch.result_type(*fakes)
    wanted = frozenset(x.args[1] for x in results if is_item(x))
    return TYPES.get(dtype, np.dtype("i8")), TYPES.get(common, np.dtype("i8")), wanted


def _copy_node(graph: Graph, node: Node, twins: dict[Node, Node]) -> Node:
    """As a call that suits any layout of its operands."""
    target, arguments = node.target, node.args
    if checked_status(node) and target is not aten._linalg_check_errors.default:
        target, arguments = arguments[1], arguments[2:]
    elif target in (aten.view.default, aten._unsafe_view.default):
        target = aten.reshape.default
    elif target in GIVE_AN_LU:
        target, arguments = with_layout, (GIVE_AN_LU.index(target), is_row_major(arguments[0]), *arguments)
    elif index := known_index(node):
        target, arguments = take, (arguments[0], *index)
    twin = graph.call_function(target, *torch.fx.map_arg((arguments, node.kwargs), twins.__getitem__))
    if not _is_attached(node):
        twin.meta["step"] = _facts(node)
    return twin


def _extract(
    members: list[Node], outputs: list[Node], choice: Choice
) -> tuple[GraphModule, list[Node], list[Node]]:
    """With the free nodes that they need. Also gives the tensors and the sizes that come from outside."""
    inside, pending = set(members), list(members)
    while pending:
        more = choice.free.intersection(operands_of(pending.pop())) - inside
        inside |= more
        pending += more
    nodes = [node for node in members[0].graph.nodes if node in inside and not _is_token(node)]
    inputs = dict.fromkeys(x for node in nodes for x in operands_of(node) if x not in inside)
    sizes = [x for x in inputs if isinstance(value_of(x), torch.SymInt)]
    tensors = [x for x in inputs if x not in sizes]
    graph = Graph()
    twins = {x: graph.placeholder(f"input_{k}") for k, x in enumerate(tensors + sizes)}
    for node in nodes:
        twins[node] = _copy_node(graph, node, twins)
    graph.output([twins[x] for x in outputs])
    return GraphModule(torch.nn.Module(), graph), tensors, sizes


# ---- The whole ----


def _is_work(node: Node) -> bool:
    if not isinstance(node.target, torch._ops.OperatorBase) or is_view(node) or node.target is FUSED_OPERATOR:
        return False
    return not node.target.__name__.startswith(("sym_", "_make_token", "_sink_tokens"))


def _tally(nodes: list[Node]) -> str:
    names = collections.Counter(x.target.__name__.partition(".")[0] for x in nodes)
    return ", ".join(f"{name} x{count}" if count > 1 else name for name, count in names.most_common())


def _may_fail(node: Node) -> bool:
    return node.target in FACTORISATIONS or OWN.get(node.target, False)


class _Replacement:
    def __init__(self, members: list[Node], outputs: list[Node], choice: Choice) -> None:
        self.members, self.outputs = members, outputs
        module, self.tensors, self.sizes = _extract(members, outputs, choice)
        self.group = Group(module, self.tensors, outputs, any(map(_may_fail, members)))
        sizes = tuple(hint(value_of(x)) for x in self.sizes)
        with torch.utils._python_dispatch._disable_current_modes():
            self.plan = self.group.plan(tuple(map(shape_of, self.tensors)), sizes) if self.tensors else None

    def is_a_gain(self) -> bool:
        """Products alone are not, if they fuse so badly that Inductor would take fewer launches."""
        if not self.plan or any(map(is_matrix_work, self.members)):
            return bool(self.plan)
        products = sum(
            x.target in (aten.bmm.default, aten.mm.default, aten.addmm.default) for x in self.members
        )
        return self.group.explain(self.plan)[0] <= 2 * products + 1

    def insert(self, graph: Graph) -> dict[Node, Node]:
        """Gives what stands for each output."""
        GROUPS[self.group.key] = self.group
        with value_of(self.outputs[0]).fake_mode:
            fakes = self.group.fake_results()
        with graph.inserting_before(self.members[0]):
            call = graph.call_function(FUSED_OPERATOR, (self.group.key, self.tensors, self.sizes))
            items = [graph.call_function(operator.getitem, (call, k)) for k in range(len(fakes))]
        for node, fake in zip([call, *items], [fakes, *fakes], strict=True):
            node.meta["val"] = fake
        return dict(zip(self.outputs, items, strict=True))


def _plan_replacements(graph: Graph, choice: Choice, depths: dict[Node, int]) -> list[_Replacement]:
    homes: dict[Node, tuple[int, torch.device]] = {}
    groups = collections.defaultdict(list)
    for node in filter(choice.chosen.__contains__, graph.nodes):
        homes[node] = (
            homes[operands_of(node)[0]]
            if _is_attached(node)
            else (depths[node], value_of(results_of(node)[0]).device)
        )
        groups[homes[node]].append(node)
    readers = (node for node in graph.nodes if node not in choice.free)
    needed = {x for node in readers for x in choice.sources[node] if homes.get(x) != homes.get(node)}
    replacements = []
    for members in groups.values():
        outputs = [x for x in members if x in needed and not _is_token(x)]
        if outputs and not choice.leaders.keys().isdisjoint(members):
            replacements.append(_Replacement(members, outputs, choice))
    return [each for each in replacements if each.is_a_gain()]


def _remove(graph: Graph, members: set[Node], free: set[Node]) -> None:
    """And what only they needed. A check hands on the token that it was given."""
    for node in graph.nodes:
        if node in members and _is_token(node):
            node.replace_all_uses_with(node.args[0].args[0])
    pending = members | free  # a view that nothing reads would keep them all
    while pending:
        node = pending.pop()
        is_pure = node.op != "placeholder" and not (_is_barrier(node) or _is_random(node))
        if not node.users and (is_pure or node in members):
            pending.update(node.all_input_nodes)
            graph.erase_node(node)


def _report(graph: Graph, replacements: list[_Replacement]) -> None:
    left, kernels = list(filter(_is_work, graph.nodes)), 0
    for each in replacements:
        count, text = each.group.explain(each.plan)  # type: ignore[arg-type]
        work, kernels = list(filter(_is_work, each.members)), kernels + count
        logger.info("fused %d operators into %d kernels: %s", len(work), count, _tally(work))
        logger.debug("group %s:\n%s", each.group.key, text)
    counts = {"groups": len(replacements), "kernels": kernels, "left": len(left)}
    logger.info("left %d operators: %s", len(left), _tally(left) or "none", extra={"counts": counts})


def fuse_graph(module: GraphModule) -> GraphModule:
    """Changes a graph of ATen's operators in place."""
    graph = module.graph
    choice = Choice(graph)
    depths = _find_depths(graph, choice)
    if replacements := _plan_replacements(graph, choice, depths):
        *nodes, output = graph.nodes
        for node in sorted(nodes, key=depths.__getitem__):
            output.prepend(node)
        stand_ins = {old: new for each in replacements for old, new in each.insert(graph).items()}
        for old, new in stand_ins.items():
            old.replace_all_uses_with(new)
        _remove(graph, {node for each in replacements for node in each.members}, choice.free)
    if lone_calls := take_lone_calls(graph):
        logger.info("runs by themselves on Reams: %s", ", ".join(lone_calls))
    if replacements or lone_calls:
        graph.lint()
        module.recompile()
    if logger.isEnabledFor(logging.INFO):
        _report(graph, replacements)
    return module
