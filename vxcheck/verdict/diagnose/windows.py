"""Variants of convolutions and pools that go wrong where a window meets the edge of the image."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from vxcheck.ir import registry
from vxcheck.ir.graph import Node
from vxcheck.ir.traits import Trait
from vxcheck.reference.evaluate import Evaluation
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.diagnose.variant import Changed, FaultSite, Variant

_EDGE_ATTRIBUTES = {"pads", "pad", "padding", "padding_mode", "border", "coordinate_transformation_mode", "front_size"}
_EDGE_ATTRIBUTES |= {"half_pixel_centers", "paddings"}
_MODES = {"edge": "the edge repeated as padding", "reflect": "the image mirrored as padding"}
_MODES["wrap"] = "the image wrapped around as padding"


def reads_past_edges(evaluation: Evaluation) -> bool | None:
    """Whether some op treats the border of an image apart; None if that is not known."""
    found: bool | None = False
    for node in evaluation.graph.nodes:
        op, attrs = registry.lookup(node.op, evaluation.graph.opset), node.attrs
        if Trait.SLIDES in op.traits:
            if any(attrs.get("pads") or ()) or attrs.get("ceil_mode") or "SAME" in attrs.get("auto_pad", ""):
                return True
            found = None
        elif op.dialect.images and "border" not in op.attributes:
            return None
        elif _EDGE_ATTRIBUTES & {*op.attributes, *(operand.name for operand in op.operands)}:
            return True
    return found


def geometry(site: FaultSite) -> dict[str, Any]:
    """The attributes of a sliding window, with every default and `auto_pad` resolved."""
    from vxcheck.ops.onnx.windows import explicit_attrs

    shapes = [site.shape(i) if i in site.given else None for i in range(len(site.node.inputs))]
    return explicit_attrs(site.op.name, site.node.attrs, shapes)


def _whole_window(site: FaultSite) -> Array:
    from vxcheck.ops.onnx.pooling import average_pool_whole_window

    return average_pool_whole_window(*site.call.inputs, **site.call.attrs)


def _overhang(site: FaultSite) -> tuple[int, ...]:
    """How far the last window of each axis reaches beyond the padding, which only ceil_mode allows."""
    attrs, image, steps = geometry(site), site.shape(0)[2:], site.graph.shape(site.node.outputs[0])[2:]
    pads, sizes = attrs["pads"], zip(attrs["kernel_shape"], attrs["strides"], attrs["dilations"])
    reach = [(n - 1) * stride + (size - 1) * gap + 1 for n, (size, stride, gap) in zip(steps, sizes)]
    return tuple(max(r - n - before - after, 0) for r, n, before, after in zip(reach, image, pads, pads[len(image) :]))


def divisors(site: FaultSite) -> Iterator[Variant]:
    if site.has(Trait.SLIDES) and "count_include_pad" in site.attrs and any(_overhang(site)):
        text = "the whole window as the divisor, although the last one overhangs beyond the padding"
        yield site.formula("formula", text, partial(_whole_window, site))


def padding(site: FaultSite, quant: Quant | None = None) -> Iterator[Variant]:
    """`quant` is that of the image before a lowering dequantised it."""
    if not site.has(Trait.SLIDES):
        return
    attrs, (dtype, _, own) = geometry(site), site.type(0)
    pads = attrs["pads"]
    if site.has(Trait.SELECTS):
        pads = tuple(np.add(pads, (0,) * (len(pads) // 2) + _overhang(site)).tolist())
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
    if site.has(Trait.SELECTS):
        yield site.variant("border", "zeros as padding, which a maximum must ignore", partial(padded, "constant"))
    for mode, text in _MODES.items():
        checked = mode == "edge" and site.has(Trait.CONVOLVES)
        yield site.variant("border", text, partial(padded, mode), "give the image a border that is not zero" * checked)
