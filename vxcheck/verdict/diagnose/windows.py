"""Variants of convolutions and pools that read something else beyond the image's edge."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.variant import Changed, Site, Variant

SLIDING = ("Conv", "ConvInteger", "QLinearConv", "AveragePool", "MaxPool", "LpPool")
_EDGE_ATTRIBUTES = {"pads", "pad", "padding", "padding_mode", "border", "coordinate_transformation_mode", "front_size"}
_MODES = {"edge": "the edge repeated as padding", "reflect": "the image mirrored as padding"}
_MODES["wrap"] = "the image wrapped around as padding"


def reads_past_edges(graph: Graph) -> bool | None:
    """Whether some op treats the border of an image apart; None if that is not known."""
    if any(registry.is_custom(node.op) for node in graph.nodes):
        return None
    for node in graph.nodes:
        op = registry.lookup(node.op, graph.opset)
        if node.op in SLIDING:
            if (
                any(node.attrs.get("pads") or ())
                or node.attrs.get("ceil_mode")
                or "SAME" in node.attrs.get("auto_pad", "")
            ):
                return True
        elif op.dialect.images and "border" not in op.attributes:
            return None
        elif _EDGE_ATTRIBUTES & {*op.attributes, *(operand.name for operand in op.operands)} or "Resize" in op.name:
            return True
    return None if any(node.op in SLIDING for node in graph.nodes) else False


def padding(site: Site, quant: Quant | None = None) -> Iterator[Variant]:
    """`quant` is that of the image before a lowering dequantised it."""
    if site.op.name not in SLIDING:
        return
    from vxcheck.ops.onnx.windows import explicit_attrs

    shapes = [site.shape(i) if i in site.given else None for i in range(len(site.node.inputs))]
    attrs = explicit_attrs(site.op.name, site.node.attrs, shapes)
    pads, (dtype, _, own) = attrs["pads"], site.type(0)
    if not any(pads):
        return

    def padded(mode: str, fill: float = 0) -> Changed:
        half = len(pads) // 2
        inputs = {"%pads": Tensor(np.array([0, 0, *pads[:half], 0, 0, *pads[half:]], np.int64))}
        inputs["%fill"] = Tensor(np.array(fill, np.float32 if own else dtype.numpy))
        pad = Node("Pad", (site.node.inputs[0], "%pads", "%fill"), ("%padded",), {"mode": mode})
        node = site.node._replace(inputs=("%padded", *site.node.inputs[1:]), attrs=attrs | {"pads": (0,) * len(pads)})
        return site.with_nodes(pad, node, inputs=inputs, types={"%padded": site.type(0)._replace(shape=None)})

    quant = own or quant
    zeros = [site.tensor(i).data for i in site.given if site.name(i) == "x_zero_point"]
    if (quant and any(quant.zero_point)) or (zeros and zeros[0].any()):
        fill = -quant.zero_point[0] * quant.scale[0] if quant and not site.op.stored else 0
        yield site.variant("zero_point", "a stored 0 as padding, not the zero point", partial(padded, "constant", fill))
    if site.op.name == "MaxPool":
        yield site.variant("border", "zeros as padding, which a maximum must ignore", partial(padded, "constant"))
    for mode, text in _MODES.items():
        telling = mode == "edge" and "Conv" in site.op.name
        yield site.variant("border", text, partial(padded, mode), "give the image a border that is not zero" * telling)
