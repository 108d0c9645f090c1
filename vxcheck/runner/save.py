"""Writing a tree of case folders, for `export` and for `run --save`."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from vxcheck.engines.base import Outputs
from vxcheck.errors import InputError, Where
from vxcheck.formats import c_form
from vxcheck.formats.case_folder import description as descriptions
from vxcheck.formats.case_folder import files, manifest
from vxcheck.formats.case_folder.description import Description, Recorded, StoredGolden
from vxcheck.ir.profile import DEFAULT
from vxcheck.naming import safe_name
from vxcheck.runner.excuse import FAULTS
from vxcheck.spec import profile as profiles
from vxcheck.spec.case import Case, reason_for, runs_of
from vxcheck.verdict.result import Result
from vxcheck.verdict.trial import Target, Trial


@dataclass(frozen=True)
class Tree:
    """One export, once `begin` has recorded it. Workers write its folders."""

    root: Path
    parents: dict[tuple[str, str], str]
    """The folder of each spec's cases, by `_spec_of`."""
    export: str = ""
    size: int = 0
    time: float = 0

    def folder(self, case: Case) -> str:
        return f"{self.parents[_spec_of(case)]}/{safe_name(case.id.partition('::')[2])}"

    def save(
        self,
        case: Case,
        trial: Trial | None,
        targets: Sequence[Target | None] = (),
        outputs: Outputs = (),
        result: Result | None = None,
    ) -> None:
        """An export has no `result`. A case that was skipped, or that broke before it was ready, has no `trial`."""
        described, contents = Description(descriptions.FORMAT_VERSION, case.id, case.graph.label), dict[str, bytes]()
        if trial:
            described, contents = _with_goldens(case, trial, targets, self.export)
            for index, (name, output) in enumerate(zip(trial.graph.outputs, outputs)):
                dtype, shape, _ = trial.graph.types[name]
                if output is not None and (output.dtype.name, output.shape) == (dtype.name, shape):
                    contents[files.output_file(index)] = c_form.c_bytes(output).tobytes()
        described.export, described.export_size, described.export_time = self.export, self.size, self.time
        described.spec, described.suite = (*case.where,), _path_from(self.root, case.where.file)
        described.engine = result.engine if result else ""
        described.xfail = reason_for(case.xfail, described.engine)
        if result and _cannot_be_judged_again(result, len(outputs), contents):
            findings = list(map(asdict, result.findings))
            findings += [{"kind": "output", "text": stats.problem} for stats in result.outputs if stats.problem]
            answers = {name: files.digest(content) for name, content in contents.items() if files.is_answer(name)}
            described.recorded = Recorded(result.status, result.reason, result.log, findings, answers)
        elif result:
            contents[files.STATUS] = f"stamp {described.stamp}\n".encode()
        files.replace(self.root / self.folder(case), {files.DESCRIPTION: described.encoded(), **contents})


def begin(root: str | Path, cases: Sequence[Case], known: Sequence[Case] = (), left_out: Sequence[Case] = ()) -> Tree:
    """Record the export before any folder is written, so that one which stops early cannot pass for a whole one.

    `known` holds every case of the specs, selected or not. The folders of the cases that those specs have lost are
    removed, and so are those of the cases `left_out`. Other specs' folders stay as they are.
    """
    root, known, started = Path(root), known or [*cases, *left_out], time.time()
    tree = Tree(root, {})
    try:
        for spec, file in dict.fromkeys(map(_spec_of, known)):
            usual = "/".join(map(safe_name, spec.split("/")))
            apart = f"{usual}-{files.digest(os.fsencode(_path_from(root, file)))[:8]}"
            owner = next(_described(root, usual), None)
            taken = usual in tree.parents.values() or (owner and not _is_from(root, owner[1], file))
            tree.parents[spec, file] = apart if taken or (root / apart).is_dir() else usual
        current = set(map(tree.folder, known)) - set(map(tree.folder, left_out))
        parents = {parent: file for (_, file), parent in tree.parents.items()}
        listed = (folder for path in manifest.found_in(root) for folder in manifest.read(path).cases)
        dropped = {folder for folder in listed if folder.rpartition("/")[0] in parents} - current
        record = manifest.start(root, {tree.folder(case): case.id for case in cases}, dropped)
        for parent, file in parents.items():
            for place, described in _described(root, parent, current):
                if _is_from(root, described, file) and safe_name(described.id.partition("::")[2]) == place.name:
                    files.remove(place)
    except OSError as error:
        raise InputError(f"cannot write: {error.strerror}; choose another folder", Where(str(root))) from None
    return Tree(root, tree.parents, record.export, len(cases), started)


def _spec_of(case: Case) -> tuple[str, str]:
    """As its id names it, and as a file. Specs in different folders may have the same name."""
    return case.id.partition("::")[0], case.where.file


def _path_from(root: Path, file: str) -> str:
    file, start = os.path.realpath(file), os.path.realpath(root)
    same_drive = os.path.splitdrive(file)[0] == os.path.splitdrive(start)[0]
    return Path(os.path.relpath(file, start) if same_drive else file).as_posix()


def _is_from(root: Path, described: Description, file: str) -> bool:
    """Whether a folder was written from that spec, which may have moved with its checkout since."""
    source = os.path.realpath(root.resolve() / described.suite if described.suite else described.spec[0])
    return source == os.path.realpath(file) or (described.spec[0] == file and not os.path.exists(source))


def _described(root: Path, parent: str, but: Collection[str] = ()) -> Iterator[tuple[Path, Description]]:
    """The case folders in `parent` that can be read, other than those listed."""
    for place in sorted((root / parent).iterdir()) if (root / parent).is_dir() else ():
        if f"{parent}/{place.name}" not in but:
            with contextlib.suppress(InputError):
                yield place, descriptions.read(place)


def _with_goldens(
    case: Case, trial: Trial, targets: Sequence[Target | None], export: str
) -> tuple[Description, dict[str, bytes]]:
    """`case` has the spec's own tolerances, whereas the trial's case has the profile's."""
    graph = trial.graph
    described, contents = descriptions.describe(graph, c_form.c_graph(graph), trial.inputs, export)
    if graph.profile != DEFAULT:
        described.profile = {"name": graph.profile.name, **profiles.plain(graph.profile)}
    described.accumulator, described.rejected = graph.accumulator.name if graph.accumulator else None, case.rejected
    described.declared = [
        name for name in graph.types if not case.graph.types.keys().isdisjoint([name, *runs_of(name)])
    ]
    described.goldens = [_golden(case, t, files.golden_file(i), contents) if t else None for i, t in enumerate(targets)]
    return described, contents


def _cannot_be_judged_again(result: Result, count: int, contents: dict[str, bytes]) -> bool:
    """Whether the verdict rests on something that raw output files do not hold."""
    if result.status not in ("pass", "fail", "inconclusive") or not result.outputs:
        return True
    complete = all(files.output_file(index) in contents for index in range(count))
    values_passed = all(stats.passed for stats in result.outputs)
    faulty = values_passed or any(finding.kind in FAULTS for finding in result.findings)
    return result.status == "fail" and (not complete or faulty)


def _golden(case: Case, target: Target, file: str, contents: dict[str, bytes]) -> StoredGolden:
    expected = target.expected
    golden = case.golden(expected.name)
    assert golden is not None
    tensor = expected.value if target.golden is None else target.golden
    source = "against" if golden.recipe.source == "reference" and expected.source != "reference" else expected.source
    entry = StoredGolden(source, tensor.dtype.name, tensor.shape, golden.tolerance.plain(), golden.margin)
    if target.digest:
        entry.source, entry.sha256, entry.bitwise = "frozen", target.digest.sha256, target.digest.bitwise
    elif expected.source != "any":
        contents[file] = c_form.c_bytes(tensor.data).tobytes()
    return entry
