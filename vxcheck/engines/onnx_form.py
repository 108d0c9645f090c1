"""What a graph needs before an ONNX runtime can be given it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping

from vxcheck.errors import InputError, Rejected, Unsupported
from vxcheck.ir import registry
from vxcheck.ir.graph import DEFAULT_OPSET, Graph, Node
from vxcheck.ir.value import Value
from vxcheck.reference.evaluate import evaluate
from vxcheck.reference.lowering import is_plain
from vxcheck.tensor.dtypes import INT32, INT64, DType
from vxcheck.tensor.tensor import Tensor

GAP = re.compile(
    r"not (yet |currently )?(be )?(support|implement)|n't support|unsupported|unimplemented|only supports?\b"
    r"|supports? only|only .{0,60}(supported|implemented)|not currently registered|unknown activation"
    r"|DeformConv.{0,60}must be (4D|of rank 4)|Col2Im.{0,40}must have size .2.|exclude_outside can be set to 1 when",
    re.IGNORECASE,
)
"""Runtimes report most things under one error code, so only their words tell a gap from a refusal."""

# A spec gives sizes, axes and indices in any integer type. ONNX wants int64, except for these operands.
ONLY_INT32 = {(op, "sequence_lens") for op in ("GRU", "LSTM", "RNN")}
ALSO_INT32 = {
    "BlackmanWindow": (1, "size"),
    "CenterCropPad": (1, "shape"),
    "CumProd": (1, "axis"),
    "CumSum": (1, "axis"),
    "DFT": (1, "dft_length"),
    "Gather": (1, "indices"),
    "GatherElements": (1, "indices"),
    "GatherND": (29, "indices"),
    "GroupedMatMul": (1, "group_indices"),
    "HammingWindow": (1, "size"),
    "HannWindow": (1, "size"),
    "MelWeightMatrix": (1, "num_mel_bins dft_length sample_rate"),
    "NegativeLogLikelihoodLoss": (1, "target"),
    "Pad": (1, "axes"),
    "STFT": (1, "frame_step frame_length"),
    "Scatter": (1, "indices"),
    "ScatterElements": (1, "indices"),
    "ScatterND": (29, "indices"),
    "Slice": (1, "starts ends axes steps"),
    "SoftmaxCrossEntropyLoss": (1, "labels"),
}
"""For each op, the first opset and the operands that may be int32, if all of them are."""


LAST_OPSET = {"Scatter": 10, "Upsample": 9}
"""Ops that ONNX has since withdrawn."""


def require_plain(graph: Graph, own: str = "") -> None:
    """Decline what is not ONNX as it stands, or of the runtime's `own` dialect, so that its lowering is offered."""
    others = tuple(node for node in graph.nodes if node.dialect.name != own)
    if not is_plain(graph if len(others) == len(graph.nodes) else graph._replace(nodes=others)):
        foreign = next((node.op for node in others if not node.dialect.is_onnx), None)
        raise Unsupported(f"{foreign} is not an ONNX op" if foreign else "ONNX tensors convert only through its ops")


def onnx_form(graph: Graph, own: str = "") -> Graph:
    """A plain graph whose index operands have been cast to a type that ONNX allows."""
    require_plain(graph, own)
    nodes: list[Node] = []
    for node in graph.nodes:
        inputs = list(node.inputs)
        for position, wanted in _index_casts(graph, node):
            inputs[position] = f"%cast{len(nodes)}"
            nodes.append(Node("Cast", (node.inputs[position],), (inputs[position],), {"to": wanted}))
        nodes.append(node if tuple(inputs) == node.inputs else node._replace(inputs=tuple(inputs)))
    return graph if len(nodes) == len(graph.nodes) else graph._replace(nodes=tuple(nodes))


def _index_casts(graph: Graph, node: Node) -> Iterator[tuple[int, DType]]:
    op = registry.lookup(node.op, graph.opset)
    found = {
        position: (operand.name, graph.types[name].dtype)
        for position, (operand, name) in enumerate(zip(op.operands, node.inputs))
        if operand.types.index and name in graph.types
    }
    if not found:
        return
    since, listed = ALSO_INT32.get(node.op, (1, ""))
    either = listed.split() if graph.opset >= since else []
    narrow = all(dtype is INT32 for name, dtype in found.values() if name in either)
    for position, (name, dtype) in found.items():
        wanted = INT32 if (node.op, name) in ONLY_INT32 or (narrow and name in either) else INT64
        # Any other type makes the case invalid, and the engine has to see that.
        if dtype is not wanted and dtype.is_integer:
            yield position, wanted


def opsets(graph: Graph) -> Iterator[int]:
    """The graph's opset, then the others, on the way to the default one, at which it means the same."""
    yield graph.opset
    goal = min(LAST_OPSET.get(node.op, DEFAULT_OPSET) for node in graph.nodes)
    step = 1 if graph.opset < goal else -1
    for opset in range(graph.opset + step, goal + step, step):
        if not all(_unchanged(node, graph.opset, opset) for node in graph.nodes):
            return
        yield opset


def _unchanged(node: Node, stated: int, opset: int) -> bool:
    op = registry.lookup(node.op, stated)
    if opset < op.since or registry.lookup(node.op, opset) is not op:
        return False
    used = {operand.name for operand, name in zip(op.operands, node.inputs) if name}
    used |= {*node.attrs, *(f"{name}={value}" for name, value in node.attrs.items() if isinstance(value, str))}
    return all(first <= opset for feature, first in op.added.items() if feature in used)


def gives_the_same(graph: Graph, opset: int, inputs: Mapping[str, Tensor]) -> bool:
    """Whether this one case is valid, and has the very same results, at an opset where an op is declared otherwise."""
    try:
        for node in graph.nodes:
            older = registry.lookup(node.op, opset)
            older.check_complete(node.inputs, node.attrs, opset)
            if older.least_outputs is not None and len(node.outputs) > len(older.output_names):
                return False
            for name, value in node.attrs.items():
                older.convert_attribute(name, value, opset)
        there, here = (evaluate(each, inputs, bounds=True).outputs for each in (graph._replace(opset=opset), graph))
    except (InputError, Rejected):
        return False
    return all(
        a.type == b.type and a.data.tobytes() == b.data.tobytes() and _left_open(a) == _left_open(b)
        for a, b in zip(here, there)
    )


def _left_open(value: Value) -> int:
    low, high = value.span()
    return int(((low == -math.inf) & (high == math.inf)).sum())


def takes_its_types(graph: Graph) -> bool:
    """Whether each operand has a dtype that its op is declared for, which tells a gap from an invalid case."""
    for node in graph.nodes:
        op = registry.lookup(node.op, graph.opset)
        for position, name in enumerate(node.inputs):
            if name in graph.types and graph.types[name].dtype not in op.operand(position).types.allowed:
                return False
    return True
