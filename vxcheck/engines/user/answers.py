"""From a program's answer to its outputs, or to the exception that stands for what went wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

from vxcheck import formats
from vxcheck.engines.base import Crashed, Failed, Faulty, Outputs
from vxcheck.engines.user import faults
from vxcheck.errors import InputError, Where
from vxcheck.formats import c_form
from vxcheck.formats.case_folder.answer import Answer
from vxcheck.formats.case_folder.files import STATUS
from vxcheck.ir.graph import Graph
from vxcheck.tensor.dtypes import Array

STALE = "stale", "the outputs are stale: they come from an earlier export; run the case again"
_LOST = "missing", f"the kernel had memory findings, and {STATUS}, which lists them, is missing; copy it back too"


def outputs_of(answer: Answer, graph: Graph, stamp: str, modified: Sequence[str] = ()) -> Outputs:
    """`modified` names the inputs whose files have changed."""
    if answer.stamp not in ("", stamp):
        raise Faulty([STALE])
    if answer.started and answer.code is None:
        raise Crashed("the kernel started this case and never finished it")
    files = c_form.file_names(graph)
    names = {file: name for name, file in files.items()}
    found, unwritten = [*map(faults.modified, modified), *[_LOST] * answer.lost_findings], {}
    for kind, file, reach in answer.findings:
        name = names.get(file, file)
        if kind == "out_of_memory":
            raise Failed(f"the program has no memory for {name}")
        if kind == "unwritten" and file in names:
            unwritten[name] = answer.unwritten(file, graph.shape(name))
        elif kind == "input_modified":
            found.append(faults.modified(name))
        else:
            found.append((faults.overread if kind == "overread" else faults.overrun)(name, reach))
    found += [("unreadable", f"{STATUS} has the unknown line '{x[:80]}'; run the case again") for x in answer.unknown]
    if not found:
        faults.check_code(answer.code or 0, graph.label, answer.reason)
    outputs = [_output(answer, files[name], graph, name, unwritten.get(name), found) for name in graph.outputs]
    if found or unwritten:
        raise Faulty(list(dict.fromkeys(found)), outputs, unwritten=unwritten)
    return outputs


def _output(
    answer: Answer, tensor: str, graph: Graph, name: str, unwritten: Array | None, found: list[faults.Fault]
) -> Array | None:
    files = answer.output_files(tensor)
    if len(files) > 1:
        found.append(("stale", f"both {files[0]} and {files[1]} are here, so one is stale; remove it"))
    if len(files) != 1:
        return None
    file, dtype, shape = files[0], graph.types[name].dtype, graph.shape(name)
    try:
        if file.endswith(".bin") or not isinstance(path := answer.contents[file], Path):
            if (size := answer.size(file)) > 8 * math.prod(shape) + (1 << 20):
                raise InputError(f"holds {size:,} bytes, far too many for {dtype} {list(shape)}")
            return faults.decode(file, answer.raw(file), graph.types[name], unwritten, found)
        if file.endswith(".npy") and dtype.native:
            # Its own dtype and shape are judged, unless it is flat.
            data = formats.read(path)
            return data.reshape(shape) if data.shape == (math.prod(shape),) else data
        return formats.read(path, None, dtype, shape)
    except InputError as error:
        found.append(("unreadable", f"{Where(file, error.where.line if error.where else 0)}: {error.message}"))
        return None
