"""Trees of case folders: exporting them, and judging the outputs that a board has added."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vxcheck.engines.base import Failed, Faulty
from vxcheck.engines.user import folder
from vxcheck.errors import InputError, InputErrors, Rejected, Unsupported, Where
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.runner import save
from vxcheck.runner.check import Ran, conclude, expect_failure, record_error
from vxcheck.runner.naming import place_of
from vxcheck.spec import settings, tolerance
from vxcheck.spec.case import Case, Golden, reason_for
from vxcheck.spec.frozen import Digest
from vxcheck.spec.load import walk
from vxcheck.spec.recipe import File, Recipe, stored
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor import dtypes
from vxcheck.tensor.quant import Quant
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.result import INVALID, STATUSES, Finding, Result
from vxcheck.verdict.trial import Oracle, prepare, targets, with_tolerance

ENGINE = "outputs"
"""Stands for whatever wrote the outputs of exported cases."""


def export(cases: Sequence[Case], root: str | Path, known: Sequence[Case] = ()) -> dict[str, list[str]]:
    """Write a folder for each case. Returns the ids of those left out, by reason.

    `known` holds every case of the specs, selected or not. Folders of cases that those specs have lost are removed.
    """
    save.remove_lost(root, known or cases)
    save.retire(root, cases)
    skipped, errors = [], []
    for case in cases:
        if reason_for(case.skip, "") is not None:
            save.clear(place := place_of(root, case.id))
            with contextlib.suppress(OSError):
                place.rmdir()
            skipped.append(case.id)
            continue
        try:
            trial = prepare(case, bounds=False)
            wanted = targets(trial)
        except InputError as error:
            # Recorded, or `diff` would pass the tree without it.
            result = Result(case.id, case.graph.label, ENGINE, "error")
            record_error(result, error, case)
            save.save(root, case, None, result=result)
            errors.append(error)
            continue
        save.save(root, case, trial, wanted)
    if errors:
        raise InputErrors(errors)
    return {"skipped": skipped} if skipped else {}


def case_folders(root: str | Path) -> list[Path]:
    """Those that have lost their case.json too, so that no case drops out of a tree unseen."""
    try:
        own = {parent: list(filter(folder.OWN_FILES.fullmatch, names)) for parent, names in walk(root)}
    except OSError as error:
        problem = f"cannot read: {error.strerror}; name a folder of case folders"
        raise InputError(problem, Where(str(error.filename))) from None
    if not any("case.json" in names for names in own.values()):
        remedy = "make them with `vxcheck export`, or give ACTUAL and GOLDEN to compare tensor files"
        raise InputError(f"there is no case folder here; {remedy}", Where(str(root)))
    return sorted(Path(parent) for parent, names in own.items() if names)


def judge_tree(root: str | Path, tolerance: Tolerance | None = None) -> Iterator[Result]:
    """The result of each case folder under `root`, as `run` would have given it."""
    return (_judge_folder(place, tolerance) for place in case_folders(root))


def _judge_folder(place: Path, override: Tolerance | None) -> Result:
    result = Result(str(place), "", ENGINE, "error", file=str(place))
    try:
        description = folder.description_in(place)
        result.id, result.op = description["id"], str(description["op"])
        result.engine = str(description.get("engine", ENGINE))
        answers = list(filter(folder.is_answer, os.listdir(place)))
        if (recorded := description.get("recorded")) and not _run_since(place, description, answers):
            result.status = STATUSES[STATUSES.index(recorded["status"])]
            result.reason, result.log = str(recorded["reason"]), str(recorded["log"])
            result.findings = [Finding(str(each["kind"]), str(each["text"])) for each in recorded["findings"]]
        else:
            result.engine = ENGINE if recorded else result.engine
            _judge(place, description, with_tolerance(_case(place, description), override), result)
            if result.status == "fail" and (not answers or any(each.kind == "stale" for each in result.findings)):
                # A case that was never run has not failed as expected.
                return result
        return expect_failure(result, description["xfail"] and str(description["xfail"]))
    except InputError as error:
        problem = error.at(Where(str(place / "case.json")))
    except OSError as error:
        problem = InputError(f"cannot read: {error.strerror}; check its permissions", Where(str(error.filename)))
    except Exception:
        # The case could be worked out when it was written, so its description has changed since.
        problem = InputError("is damaged; copy it back, or export again", Where(str(place / "case.json")))
    result.status, result.findings = "error", [Finding(INVALID, str(problem))]
    return result


def _run_since(place: Path, description: Mapping[str, Any], answers: Sequence[str]) -> bool:
    """Whether a kernel has answered since `run --save` recorded a status, which then no longer holds."""
    now = {name: folder.digest((place / name).read_bytes()) for name in answers}
    return bool(now) and "goldens" in description and now != description["recorded"]["answers"]


def _judge(place: Path, description: Mapping[str, Any], case: Case, result: Result) -> None:
    goldens = {out["name"]: golden for out, golden in zip(description["outputs"], description["goldens"]) if golden}
    digests = {
        name: Digest(dtypes.named(each["dtype"]), tuple(each["shape"]), each["sha256"], each["bitwise"])
        for name, each in goldens.items()
        if "sha256" in each
    }

    def saved_goldens(trial: object) -> list[Any]:
        pairs = enumerate(description["goldens"])
        return [
            _file(place, f"golden_{i}.bin", g).make().data if g and g["source"] == "against" else None for i, g in pairs
        ]

    try:
        # The bound comes from the inputs, so nothing can be judged once they have changed.
        if found := folder.modified_inputs(place, description):
            raise Faulty(found)
        trial = prepare(case)
        wanted = targets(trial, Oracle("against", saved_goldens), digests)
        try:
            ran = Ran(list(folder.read_outputs(place, trial.graph, description["stamp"], [])), [])
        except Faulty as faulty:
            ran = Ran.of(faulty)
        if case.rejected and not ran.faults and all(output is None for output in ran.outputs):
            raise Faulty([("missing", "nothing here shows that the case was run and refused")])
        conclude(result, trial, wanted, ran, explain=True)
    except (InputError, Faulty, Failed, Rejected, Unsupported, MemoryError) as error:
        record_error(result, error, case)
    if result.status == "fail" and _older_than_export(place):
        result.findings.insert(0, Finding("stale", "the outputs are older than the export, so probably stale"))


def _older_than_export(place: Path) -> bool:
    # Only a hint: copying a tree reorders its times, and boards often have no clock.
    exported = (place / "case.json").stat().st_mtime
    return any(path.stat().st_mtime < exported - 2 for path in place.glob("output_*") if path.is_file())


def _type(entry: Mapping[str, Any]) -> TensorType:
    quant = entry.get("quant")
    if quant:
        scale, zero = (tuple(x) if isinstance(x, list) else (x,) for x in (quant["scale"], quant["zero_point"]))
        quant = Quant(scale, zero, quant.get("axis"), quant.get("block"), quant.get("rounding"))
    return TensorType(dtypes.named(entry["dtype"]), tuple(map(int, entry["shape"])), quant)


def _file(place: Path, name: str, entry: Mapping[str, Any]) -> Recipe:
    if not folder.OWN_FILES.fullmatch(name):
        raise ValueError(f"{name!r} is not a file of a case folder")
    return Recipe(File(str(place / name), None, entry.get("source", "file")), *_type(entry), entry.get("const", False))


def _node(entry: Mapping[str, Any], opset: int) -> Node:
    def number(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(number, value))
        return float(value) if value in ("inf", "-inf", "nan") else value

    def attribute(value: Any) -> Any:
        if isinstance(value, dict):
            return Tensor(stored(number(value["data"]), dtypes.named(value["dtype"])).reshape(value["shape"]))
        return number(value)

    attrs = entry["attrs"]
    if not registry.is_custom(entry["op"]):
        op = registry.lookup(entry["op"], opset)
        attrs = {name: op.convert_attribute(name, attribute(value), opset) for name, value in attrs.items()}
    return Node(entry["op"], tuple(entry["inputs"]), tuple(entry["outputs"]), attrs)


def _case(place: Path, description: Mapping[str, Any]) -> Case:
    inputs = {entry["name"]: _file(place, entry["file"], entry) for entry in description["inputs"]}
    made = [*description["outputs"], *description["temporaries"]]
    nodes = tuple(_node(entry, description["opset"]) for entry in description["nodes"])
    # With no reference to ask, the types that the kernel was given are the only ones there are.
    by_hand = description["rejected"] or any(registry.is_custom(node.op) for node in nodes)
    types = {entry["name"]: _type(entry) for entry in made if by_hand or entry["name"] in description["declared"]}
    outputs = tuple(entry["name"] for entry in description["outputs"])
    accumulator = description["accumulator"] and dtypes.named(description["accumulator"])
    graph = Graph(nodes, tuple(inputs), outputs, types, {}, description["opset"], accumulator, description["id"])
    goldens = {}
    for index, (name, entry) in enumerate(zip(outputs, description["goldens"], strict=True)):
        if entry:
            recipe = _file(place, f"golden_{index}.bin", entry)
            if entry["source"] in ("any", "against") or "sha256" in entry:
                recipe = recipe._replace(source="reference" if entry["source"] == "against" else entry["source"])
            goldens[name] = Golden(recipe, tolerance.parse(entry["tolerance"]), settings.read_margin(entry["margin"]))
    if not goldens and not description["rejected"]:
        raise ValueError("it checks no output")
    return Case(graph.name, graph, inputs, goldens, description["rejected"], Where(str(place / "case.json")))
