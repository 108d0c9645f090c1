"""Nodes of opsets before 11, in the form that they have at 11, and other forms that the standard lacks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vxcheck.ir.graph import Node
from vxcheck.tensor.dtypes import Array
from vxcheck.tensor.tensor import Tensor

OLDEST_OPSET = 11
_WITHDRAWN = ("consumed_inputs", "is_test", "broadcast")
_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Greater", "Less")


def upgraded(
    proto: Any, opset: int, values: Mapping[str, Tensor], constant: Callable[[Array], str], inputs: Sequence[str]
) -> Any:
    """A NodeProto that reads `inputs`, all of which are in `values`. `constant` adds a tensor there, and names it."""
    from onnx import TensorProto, helper

    op, names = proto.op_type, list(inputs)
    attrs = {a.name: helper.get_attribute_value(a) for a in proto.attribute if a.name not in _WITHDRAWN}

    def to_operands(dtype: Any, *keys: str) -> None:
        names.extend(constant(np.array(attrs.pop(key), dtype)) if key in attrs else "" for key in keys)

    if op == "Clip":
        to_operands(values[names[0]].data.dtype, "min", "max")
    elif op == "Pad":
        to_operands(np.int64, "paddings" if opset < 2 else "pads")
        to_operands(values[names[0]].data.dtype, "value")
    elif op == "Slice" and opset < 10:
        to_operands(np.int64, "starts", "ends", "axes")
    elif op == "TopK" and opset < 10:
        names.append(constant(np.array([attrs.pop("k")], np.int64)))
    elif op == "Reshape" and opset < 5:
        to_operands(np.int64, "shape")
    elif op == "Cast" and opset < 6:
        attrs["to"] = TensorProto.DataType.Value(attrs["to"].decode())
    elif op == "Scatter":
        op = "ScatterElements"
    elif op == "BatchNormalization" and attrs.get("spatial"):
        del attrs["spatial"]
    elif op in ("Upsample", "Resize"):
        if "scales" in attrs:
            to_operands(np.float32, "scales")
        # These versions do not say which pixel is nearest; this is onnxruntime's reading.
        shrinks = (values[names[1]].data < 1).any()
        attrs |= {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "ceil" if shrinks else "floor"}
        op, names = "Resize", [names[0], constant(np.zeros(0, np.float32)), names[1]]
    elif op in _BROADCASTING and "axis" in attrs:
        first, second = (values[name].data for name in names)
        trailing = first.ndim - attrs.pop("axis") % first.ndim - second.ndim
        names[1] = constant(second.reshape(second.shape + (1,) * trailing))
    elif op == "PRelu" and opset < 7 and (slope := values[names[1]].data).ndim == 1:
        names[1] = constant(slope.reshape(-1, *(1,) * (values[names[0]].data.ndim - 2)))
    node = helper.make_node(op, names, [])
    kept = [a for a in proto.attribute if a.name in attrs and a.name not in ("to", "nearest_mode")]
    added = attrs.keys() - {a.name for a in kept}
    node.attribute.extend([*kept, *(helper.make_attribute(name, attrs[name]) for name in sorted(added))])
    node.output.extend(proto.output)
    return node


def in_steps(
    node: Node, opset: int, values: Mapping[str, Tensor], constant: Callable[[Array], str]
) -> tuple[Node, ...]:
    """A node of a model at `opset`, as two where onnxruntime runs what no one node of today's standard says."""
    between = f"{node.outputs[0]}:step"
    if node.op == "STFT" and (signal := values.get(node.inputs[0])) and signal.data.ndim == 2:
        # A real signal needs a last axis of 1.
        reshape = Node("Reshape", (node.inputs[0], constant(np.array([0, 0, 1], np.int64))), (between,))
        return reshape, node._replace(inputs=(between, *node.inputs[1:]))
    if opset < OLDEST_OPSET and node.op == "Resize" and node.attrs.get("mode", "nearest") == "nearest":
        x, roi, name = node.inputs
        if (scales := values[name].data).min() < 1 < scales.max():
            # It rounds up on the axes that shrink, and down on those that grow.
            down, up = (constant(limit(scales, np.float32(1))) for limit in (np.minimum, np.maximum))
            grow = Node(node.op, (between, roi, up), node.outputs, {**node.attrs, "nearest_mode": "floor"})
            return node._replace(inputs=(x, roi, down), outputs=(between,)), grow
    return (node,)
