"""The dtypes that ONNX's own schemas allow, which are fewer than vxcheck's ops take."""

from __future__ import annotations

from functools import cache

from vxcheck.engines.onnx_form import onnx_form, takes_its_types
from vxcheck.errors import Unsupported
from vxcheck.formats.onnx_model import DOMAINS
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import BY_ONNX, DType


def standard_form(graph: Graph) -> Graph:
    """As `onnx_form`, but it declines a valid case that the installed onnx package has no model for."""
    from onnx import __version__, defs

    form = onnx_form(graph)
    if graph.opset > (newest := defs.onnx_opset_version()):
        raise Unsupported(f"onnx {__version__} stops at opset {newest}")
    for node in form.nodes if takes_its_types(graph) else ():
        allowed = _schema_types(node.op, graph.opset)
        for position, name in enumerate(node.inputs):
            if name in graph.types and (dtype := graph.types[name].dtype) not in allowed[: position + 1][-1]:
                raise Unsupported(f"{node.op} does not take {dtype} at opset {graph.opset}")
    return form


@cache
def _schema_types(op: str, opset: int) -> list[set[DType]]:
    from onnx import TensorProto, defs

    try:
        schema = defs.get_schema(op, 1, DOMAINS[op]) if op in DOMAINS else defs.get_schema(op, opset)
    except defs.SchemaError:
        raise Unsupported(f"this onnx has no {op} at opset {opset}") from None
    known = {f"tensor({name.lower()})": BY_ONNX.get(code) for name, code in TensorProto.DataType.items()}
    return [{dtype for text in operand.types if (dtype := known.get(text))} for operand in schema.inputs]
