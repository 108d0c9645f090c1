"""Judging a tree of case folders, once a board has added its outputs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vxcheck.engines.base import Failed, Faulty
from vxcheck.engines.registry import profile_of
from vxcheck.engines.user import faults
from vxcheck.engines.user.answers import outputs_of
from vxcheck.errors import InputError, InputErrors, Rejected, Unsupported, Where
from vxcheck.formats.case_folder import answer, files, manifest
from vxcheck.formats.case_folder import description as descriptions
from vxcheck.formats.case_folder.description import Description, StoredGolden, StoredNode, StoredTensor
from vxcheck.ir import registry
from vxcheck.ir.graph import Graph, Node
from vxcheck.ir.profile import DEFAULT, Profile
from vxcheck.runner.check import conclude, record_error
from vxcheck.runner.driver import Ran
from vxcheck.runner.excuse import expect_failure
from vxcheck.spec import document, settings
from vxcheck.spec import profile as profiles
from vxcheck.spec import tolerance as tolerances
from vxcheck.spec.case import Case, Golden
from vxcheck.spec.frozen import Digest
from vxcheck.spec.load import walk
from vxcheck.spec.recipe import File, Recipe, stored
from vxcheck.spec.tolerance import Tolerance
from vxcheck.tensor import dtypes
from vxcheck.tensor.tensor import Tensor, TensorType
from vxcheck.verdict.result import INVALID, STATUSES, Finding, Result
from vxcheck.verdict.trial import Oracle, prepare, targets, with_golden_types, with_profile, with_tolerance

ENGINE = "outputs"
"""Stands for whatever wrote the outputs of exported cases."""
_NO_CLOCK = 20 * 365 * 86400
"""A file from before 1990 was written by a board that does not know the time."""


def judge_tree(
    root: str | Path, tolerance: Tolerance | None = None, profile: Profile | None = None
) -> Iterator[Result]:
    """The result of each case under `root`, as `run` would have given it. `profile` replaces the recorded one."""
    root = Path(root)
    return _ReturnedTree(root, *_survey(root), tolerance, profile).results()


def _survey(root: Path) -> tuple[set[Path], dict[Path, tuple[str, str]]]:
    """The folders that hold a case's files, and what the manifests in and above `root` say should be there."""
    try:
        listing = [(Path(parent), names) for parent, names in walk(root)]
    except OSError as error:
        problem = f"cannot read: {error.strerror}; name a folder of case folders"
        raise InputError(problem, Where(str(error.filename))) from None
    held = manifest.holders(parent / name for parent, names in listing for name in filter(manifest.is_manifest, names))
    start = Path(os.path.abspath(root))
    above = manifest.holders(next(filter(None, map(manifest.found_in, start.parents)), []))
    held = {
        root / place.relative_to(start): holder for place, holder in above.items() if place.is_relative_to(start)
    } | held
    if not held and not any(files.DESCRIPTION in names for _, names in listing):
        remedy = "make them with `vxcheck export`, or give ACTUAL and GOLDEN to compare tensor files"
        raise InputError(f"there is no case folder here; {remedy}", Where(str(root)))
    return {parent for parent, names in listing if any(map(files.is_own, names))}, held


class _ReturnedTree:
    def __init__(
        self,
        root: Path,
        present: set[Path],
        held: dict[Path, tuple[str, str]],
        tolerance: Tolerance | None,
        profile: Profile | None,
    ) -> None:
        self.root, self.present, self.held, self.tolerance, self.profile = root, present, held, tolerance, profile
        self.unlisted = Counter[tuple[str, int]]()
        """How many folders no manifest lists, by their export and its size."""
        self.profiles: dict[str, Profile] = {}

    def results(self) -> Iterator[Result]:
        seen = set()
        for place in sorted(self.present | self.held.keys()):
            result = self._result(place)
            if (result.id, result.engine) in seen:
                # Two suites have specs of the same name.
                result.id += f" ({place.parent.relative_to(self.root).as_posix()})"
            seen.add((result.id, result.engine))
            yield result
        for (export, size), count in self.unlisted.items():
            # Whoever names one case's folder means that case alone.
            if count < size and self.root not in self.present:
                file = manifest.file_of(export)
                problem = f"only {count:,} of this export's {size:,} case folders are here"
                finding = Finding("missing", f"{problem}; copy the others back, and {file}, which lists them")
                yield Result(f"export {export}", "", ENGINE, "fail", findings=[finding], file=str(self.root))

    def _result(self, place: Path) -> Result:
        export, id = self.held.get(place, ("", str(place)))
        result = Result(id, "", ENGINE, "error", file=str(place))
        where = Where(str(place / files.DESCRIPTION))
        if place not in self.present:
            text = f"{place} is missing: it was not copied back, or the export or run that writes it stopped early"
            result.status, result.findings = "fail", [Finding("missing", text)]
            return result
        try:
            described = descriptions.read(place)
            result.id, result.op, result.engine = described.id, described.op, described.engine or ENGINE
            if export and (export, id) != (described.export, described.id):
                cause = "the last one stopped early, or an old copy has replaced it"
                raise InputError(f"is stale: it is left from an earlier export, so {cause}; export again")
            if described.export and not export:
                self.unlisted[described.export, described.export_size] += 1
            return self._judged(place, described, result)
        except InputError as error:
            problem = error.at(where)
        except OSError as error:
            problem = InputError(f"cannot read: {error.strerror}; check its permissions", Where(str(error.filename)))
        except Exception:
            # The case could be worked out when it was written, so its description has changed since.
            problem = InputError(descriptions.DAMAGED, where)
        result.status, result.findings = "error", [Finding(INVALID, str(problem))]
        return result

    def _judged(self, place: Path, described: Description, result: Result) -> Result:
        answers = list(filter(files.is_answer, os.listdir(place)))
        if (recorded := described.recorded) and not _run_since(place, described, answers):
            result.status = STATUSES[STATUSES.index(recorded.status)]
            result.reason, result.log = recorded.reason, recorded.log
            result.findings = [Finding(str(each["kind"]), str(each["text"])) for each in recorded.findings]
        else:
            result.engine = ENGINE if recorded else result.engine
            case = with_profile(_case(place, described), self.profile or self._recorded_profile(place, described))
            _judge(place, described, with_tolerance(case, self.tolerance), result)
            if result.status == "fail" and any(each.kind in ("stale", "missing") for each in result.findings):
                # A case that was never run has not failed as expected.
                return result
        return expect_failure(result, described.xfail)

    def _recorded_profile(self, place: Path, described: Description) -> Profile:
        if described.profile is None:
            # Version 0.1 recorded neither an export nor a profile, and its bounds allowed the engines' shortcuts.
            return DEFAULT if described.export else profile_of(described.engine)
        if (key := json.dumps(described.profile)) not in self.profiles:
            settings, errors = dict(described.profile), list[InputError]()
            name = str(settings.pop("name"))
            documents = document.read(json.dumps(settings).encode(), str(place / files.DESCRIPTION), errors.append)
            if errors or "extends" in settings:
                raise InputErrors(errors or [InputError(descriptions.DAMAGED)])
            self.profiles[key] = profiles.parse(documents[0], name)
        return self.profiles[key]


def _run_since(place: Path, described: Description, answers: list[str]) -> bool:
    """Whether a kernel has answered since `run --save` recorded a status, which then no longer holds."""
    assert described.recorded
    now = {name: files.digest((place / name).read_bytes()) for name in answers}
    return bool(now) and described.goldens is not None and now != described.recorded.answers


def _judge(place: Path, described: Description, case: Case, result: Result) -> None:
    goldens = described.goldens or []
    digests = {
        output.name: Digest(dtypes.named(each.dtype), each.shape, each.sha256, each.bitwise)
        for output, each in zip(described.outputs, goldens)
        if each and each.sha256
    }

    def saved_goldens(trial: object) -> list[Any]:
        pairs = enumerate(goldens)
        return [_golden(place, i, each).make().data if each and each.source == "against" else None for i, each in pairs]

    try:
        # The bound comes from the inputs, so nothing can be judged once they have changed.
        if modified := described.modified_inputs(place):
            raise Faulty(list(map(faults.modified, modified)))
        given = answer.read(place)
        if not given.stamp and (old := _older_than_export(place, described)):
            remedy = f"run the case again, or write 'stamp' and that of case.json in {files.STATUS}"
            raise Faulty([("stale", f"{old} is stale: it is older than the export; {remedy}")])
        trial = prepare(case)
        wanted = targets(trial, Oracle("against", saved_goldens), digests)
        trial = with_golden_types(trial, wanted)
        try:
            ran = Ran(list(outputs_of(given, trial.graph, described.stamp)), [])
        except Faulty as faulty:
            ran = Ran.of(faulty)
        if case.rejected and not ran.faults and all(output is None for output in ran.outputs):
            raise Faulty([("missing", "nothing here shows that the case was run and refused")])
        conclude(result, trial, wanted, ran, explain=True)
    except (InputError, Faulty, Failed, Rejected, Unsupported, MemoryError) as error:
        record_error(result, error, case)


def _older_than_export(place: Path, described: Description) -> str:
    """The name of an answer that is, for a program that does not repeat the stamp."""
    for name in filter(files.is_answer, os.listdir(place)):
        written = (place / name).stat().st_mtime
        # Archives and FAT keep whole seconds, or even ones.
        if _NO_CLOCK < written < described.export_time - (2 if written.is_integer() else 0.05):
            return name
    return ""


def _file(place: Path, name: str, type_: TensorType, source: str = "file", const: bool = False) -> Recipe:
    if not files.is_own(name):
        raise ValueError(f"{name!r} is not a file of a case folder")
    return Recipe(File(str(place / name), None, source), *type_, const)


def _input(place: Path, entry: StoredTensor) -> Recipe:
    return _file(place, entry.file, entry.type, const=bool(entry.const))


def _golden(place: Path, index: int, entry: StoredGolden) -> Recipe:
    return _file(place, files.golden_file(index), TensorType(dtypes.named(entry.dtype), entry.shape), entry.source)


def _node(entry: StoredNode, opset: int) -> Node:
    def attribute(value: Any) -> Any:
        if isinstance(value, dict):
            data = stored(descriptions.numbers(value["data"]), dtypes.named(value["dtype"]))
            return Tensor(data.reshape(value["shape"]))
        return descriptions.numbers(value)

    attrs = entry.attrs
    if not registry.is_custom(entry.op):
        op = registry.lookup(entry.op, opset)
        attrs = {name: op.convert_attribute(name, attribute(value), opset) for name, value in attrs.items()}
    return Node(entry.op, entry.inputs, entry.outputs, attrs)


def _case(place: Path, described: Description) -> Case:
    if described.inputs is None or described.temporaries is None or described.goldens is None:
        raise ValueError("it is incomplete")
    inputs = {entry.name: _input(place, entry) for entry in described.inputs}
    nodes = tuple(_node(entry, described.opset) for entry in described.nodes)
    # With no reference to ask, the types that the kernel was given are the only ones there are.
    by_hand = described.rejected or any(registry.is_custom(node.op) for node in nodes)
    made = [*described.outputs, *described.temporaries]
    types = {entry.name: entry.type for entry in made if by_hand or entry.name in described.declared}
    outputs = tuple(entry.name for entry in described.outputs)
    accumulator = dtypes.named(described.accumulator) if described.accumulator else None
    graph = Graph(nodes, tuple(inputs), outputs, types, {}, described.opset, accumulator, described.id)
    goldens = {}
    for index, (name, entry) in enumerate(zip(outputs, described.goldens, strict=True)):
        if entry:
            recipe = _golden(place, index, entry)
            if entry.sha256:
                recipe = recipe._replace(source="frozen")
            elif entry.source in ("any", "against"):
                recipe = recipe._replace(source="any" if entry.source == "any" else "reference")
            goldens[name] = Golden(recipe, tolerances.parse(entry.tolerance), settings.read_margin(entry.margin))
    if not goldens and not described.rejected:
        raise ValueError("it checks no output")
    return Case(graph.name, graph, inputs, goldens, described.rejected, Where(str(place / files.DESCRIPTION)))
