"""Cases from ONNX's own tests: the node cases of the installed package, and test folders."""

from __future__ import annotations

import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vxcheck.errors import InputError, Rejected, Unsupported, Where
from vxcheck.importers.imported import Imported
from vxcheck.importers.onnx_graph import graph_of, read_model, require_onnx, tensor_of
from vxcheck.ir.graph import Graph
from vxcheck.reference.evaluate import evaluate
from vxcheck.spec import tolerance
from vxcheck.spec.case import Case
from vxcheck.spec.tolerance import EXACT, Tolerance
from vxcheck.spec.write import case_of
from vxcheck.tensor.dtypes import BFLOAT16, DType
from vxcheck.tensor.tensor import Tensor

# What onnx.backend.test uses where a case states nothing, and the least that it allows bfloat16.
DEFAULT_LIMITS = {"abs": 1e-7, "rel": 1e-3}
_BFLOAT16_REL = 2.0**-6
_DATA_SETS = "test_data_set_*"


def node_tests() -> Iterable[Any]:
    """onnx builds these in a few seconds, once a process."""
    require_onnx()
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return list(collect_testcases(None))


def import_node_tests(expanded: bool = False) -> Imported:
    """`expanded` adds the copies of cases in which an op is replaced by its function body."""
    origin = f"the node tests of onnx {require_onnx().__version__}"
    imported = Imported(f"Imported from {origin}. Their values are ONNX's, under the Apache License 2.0.")
    for test in node_tests():
        is_expanded = re.search(r"_expanded(_ver\d+)?$", test.name)
        if is_expanded and not expanded:
            imported.leave_out(test.name, "a function's body, expanded (--expanded imports these)")
            continue
        limits = tolerance.parse({"abs": float(test.atol), "rel": float(test.rtol)})
        for index, (inputs, outputs) in enumerate(test.data_sets):
            name = f"{test.name}_{index}" if index else test.name
            try:
                case = _case(name, graph_of(test.model), inputs, outputs, limits)
            except Unsupported as reason:
                imported.leave_out(name, str(reason))
            else:
                imported.add("expanded" if is_expanded else _file_of(case.graph), case)
    return imported


def import_test_folders(root: Path) -> Imported:
    """Every folder under `root`, itself included, that has a .onnx file and test_data_set_N folders."""
    require_onnx()
    imported = Imported("Imported from ONNX test folders.")
    for folder, models in _model_folders(root):
        stem = root.resolve().name if folder == root else folder.relative_to(root).as_posix()
        data_sets = sorted(folder.glob(_DATA_SETS), key=lambda path: (len(path.name), path.name))
        try:
            if len(models) > 1 or not data_sets:
                raise Unsupported("several models in one folder" if data_sets else f"no {_DATA_SETS} beside the model")
            graph, limits = graph_of(read_model(models[0])), _stated_tolerance(folder)
        except Unsupported as reason:
            imported.leave_out(stem, str(reason))
            continue
        for data_set in data_sets:
            name = stem if len(data_sets) == 1 else f"{stem}_{data_set.name.removeprefix(_DATA_SETS[:-1])}"
            try:
                case = _case(name, graph, _tensors(data_set, "input"), _tensors(data_set, "output"), limits)
            except Unsupported as reason:
                imported.leave_out(name, str(reason))
            else:
                imported.add(graph.label if len(graph.nodes) == 1 else stem, case)
    if not imported.files and not imported.left_out:
        raise InputError(f"holds no .onnx file; give a folder with model.onnx and {_DATA_SETS}", Where(str(root)))
    return imported


def _file_of(graph: Graph) -> str:
    return graph.label if len(graph.nodes) == 1 else "graphs"


def _model_folders(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if models := [Path(parent, name) for name in sorted(names) if name.endswith(".onnx") and name[0] != "."]:
            yield Path(parent), models


def _stated_tolerance(folder: Path) -> Tolerance:
    """From data.json, which ONNX's runner reads, or from config.txt, which onnx_test_runner reads."""
    path = next((path for name in ("data.json", "config.txt") if (path := folder / name).is_file()), None)
    if path is None:
        return tolerance.parse(DEFAULT_LIMITS)
    try:
        text = path.read_text("utf-8")
        if path.suffix == ".json":
            stated, keys = dict(json.loads(text)), ("atol", "rtol")
        else:
            stated = dict(re.findall(r"^\s*(\w+)\s*:\s*(\S+)", text, re.MULTILINE))
            keys = ("per_sample_tolerance", "relative_per_sample_tolerance")
        return tolerance.parse(
            {ours: float(stated.get(key, n)) for (ours, n), key in zip(DEFAULT_LIMITS.items(), keys)}
        )
    except (OSError, ValueError, TypeError, InputError) as error:
        raise InputError(f"cannot read its tolerance ({error}); fix or remove the file", Where(str(path))) from None


def _tensors(data_set: Path, kind: str) -> list[Any]:
    """The TensorProtos input_0.pb, input_1.pb and so on."""
    import onnx

    tensors = []
    for index in range(len(list(data_set.glob(f"{kind}_*.pb")))):
        path = data_set / f"{kind}_{index}.pb"
        try:
            tensors.append(onnx.load_tensor(path))
        except Exception as error:
            raise InputError(f"cannot be read as a tensor ({error}); copy it again", Where(str(path))) from None
    return tensors


def _matched(values: Sequence[Any], names: Sequence[str], required: Sequence[str]) -> dict[str, Tensor]:
    """By name where the tensors carry the model's names, else by position."""
    own = [getattr(value, "name", "") for value in values]
    if len(set(own)) == len(own) and set(required) <= set(own) <= set(names):
        return {name: tensor_of(value) for name, value in zip(own, values)}
    if len(values) != len(required):
        raise Unsupported("more or fewer tensors than the model has inputs or outputs")
    return {name: tensor_of(value) for name, value in zip(required, values)}


def _case(name: str, graph: Graph, given: Sequence[Any], wanted: Sequence[Any], limits: Tolerance) -> Case:
    inputs = _matched(given, graph.inputs, [each for each in graph.inputs if each not in graph.constants])
    outputs = _matched(wanted, graph.outputs, graph.outputs)
    graph = graph._replace(constants={key: t for key, t in graph.constants.items() if key not in inputs})
    _check_runs(graph, inputs)
    case = case_of(name, graph, inputs, outputs)
    goldens = {key: g._replace(tolerance=_tolerance_for(outputs[key].dtype, limits)) for key, g in case.goldens.items()}
    return case._replace(goldens=goldens)


def _check_runs(graph: Graph, inputs: dict[str, Tensor]) -> None:
    """One case that the reference cannot settle would make every run of the folder end in an input error."""
    made = {name for node in graph.nodes for name in node.outputs}
    if not graph.outputs or not made.issuperset(graph.outputs):
        raise Unsupported("an output that no node computes")
    try:
        evaluate(graph, inputs)
    except (Rejected, InputError) as error:
        raise Unsupported(f"the reference refuses it: {error}") from None


def _tolerance_for(dtype: DType, limits: Tolerance) -> Tolerance:
    if dtype is BFLOAT16:
        return limits._replace(rel=max(limits.rel or 0, _BFLOAT16_REL))
    return limits if dtype.is_float else EXACT
