"""Writing a whole case folder: what the kernel sees, and what is needed to judge it again."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vxcheck import atomic
from vxcheck.engines.base import Outputs
from vxcheck.engines.user import c_form, folder
from vxcheck.errors import InputError, Where
from vxcheck.runner.naming import place_of
from vxcheck.spec.case import Case, reason_for, runs_of
from vxcheck.verdict.result import Result
from vxcheck.verdict.trial import Target, Trial


def clear(place: Path) -> None:
    """Remove a case folder's own files, outputs first, so that an interruption leaves none that could pass."""
    try:
        names = [name for name in os.listdir(place) if folder.OWN_FILES.fullmatch(name)] if place.is_dir() else []
        if names and "case.json" not in names and "case.txt" not in names:
            problem = f"holds {min(names)} but is no case folder"
            raise InputError(f"{problem}; move the file, or choose another folder", Where(str(place)))
        for name in sorted(names, key=lambda name: (not folder.is_answer(name), name.startswith("case."))):
            (place / name).unlink()
    except OSError as error:
        raise InputError(f"cannot clear: {error.strerror}; choose another folder", Where(str(place))) from None


def remove_lost(root: str | Path, known: Sequence[Case]) -> None:
    """Remove the folders of cases that the specs of the `known` cases no longer have."""
    current = {place_of(root, case.id) for case in known}
    for parent in {place.parent for place in current}:
        for place in parent.iterdir() if parent.is_dir() else ():
            if place not in current and (place / "case.json").is_file():
                with contextlib.suppress(InputError, OSError):
                    if place_of(root, folder.description_in(place)["id"]) == place:
                        clear(place)
                        place.rmdir()


def retire(root: str | Path, cases: Sequence[Case]) -> None:
    """Take case.json from these cases' old folders, or a run that stops early would leave them to pass for its own."""
    for case in cases if os.path.isdir(root) else ():
        # Whatever keeps it here is reported when the case is written.
        with contextlib.suppress(OSError):
            if ((place := place_of(root, case.id)) / "case.txt").exists():
                (place / "case.json").unlink()


def save(
    root: str | Path,
    case: Case,
    trial: Trial | None,
    targets: Sequence[Target | None] = (),
    outputs: Outputs = (),
    result: Result | None = None,
) -> None:
    """An export has no `result`. A case that was skipped, or that broke before it was ready, has no `trial`."""
    description: dict[str, Any] = {"vxcheck": folder.FORMAT_VERSION, "id": case.id, "op": case.graph.label}
    contents: dict[str, bytes] = {}
    if trial:
        description, contents = folder.problem(trial.graph, trial.inputs)
        accumulator = trial.graph.accumulator
        description |= {"accumulator": accumulator and accumulator.name, "rejected": case.rejected}
        description["declared"] = [
            name for name in trial.graph.types if not case.graph.types.keys().isdisjoint([name, *runs_of(name)])
        ]
        description["goldens"] = [t and _golden(case, t, f"golden_{i}.bin", contents) for i, t in enumerate(targets)]
        for index, (name, output) in enumerate(zip(trial.graph.outputs, outputs)):
            dtype, shape, _ = trial.graph.types[name]
            if output is not None and (output.dtype.name, output.shape) == (dtype.name, shape):
                contents[f"output_{index}.bin"] = c_form.c_bytes(output).tobytes()
    engine = result.engine if result else ""
    description |= {"spec": list(case.where), "xfail": reason_for(case.xfail, engine)}
    if result:
        description["engine"] = engine
        if _cannot_be_judged_again(result, len(outputs), contents):
            findings = list(map(asdict, result.findings))
            findings += [{"kind": "output", "text": stats.problem} for stats in result.outputs if stats.problem]
            kept = {"status": result.status, "reason": result.reason, "log": result.log, "findings": findings}
            answers = {name: folder.digest(content) for name, content in contents.items() if folder.is_answer(name)}
            description["recorded"] = kept | {"answers": answers}
    place = place_of(root, case.id)
    clear(place)
    for name, content in {"case.json": folder.encoded(description), **contents}.items():
        atomic.write(place / name, content)


_ENGINE_FAULTS = {"overrun", "unwritten", "input_modified", "nondeterministic", "short", "unreadable", "stale"}


def _cannot_be_judged_again(result: Result, count: int, contents: dict[str, bytes]) -> bool:
    """Whether the verdict rests on something that raw output files do not hold."""
    if result.status not in ("pass", "fail") or not result.outputs:
        return True
    complete = all(f"output_{index}.bin" in contents for index in range(count))
    return result.status == "fail" and (not complete or any(f.kind in _ENGINE_FAULTS for f in result.findings))


def _golden(case: Case, target: Target, file: str, contents: dict[str, bytes]) -> dict[str, Any]:
    expected = target.expected
    golden = case.golden(expected.name)
    assert golden is not None
    tensor = expected.value if target.golden is None else target.golden
    against = golden.recipe.source == "reference" and expected.source != "reference"
    entry = {
        "source": "against" if against else expected.source,
        "dtype": tensor.dtype.name,
        "shape": tensor.shape,
        "tolerance": golden.tolerance.plain(),
        "margin": golden.margin,
    }
    if target.digest:
        return entry | {"source": "frozen", "sha256": target.digest.sha256, "bitwise": target.digest.bitwise}
    if expected.source != "any":
        contents[file] = c_form.c_bytes(tensor.data).tobytes()
    return entry
