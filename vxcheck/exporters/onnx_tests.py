"""Cases as ONNX test folders, which onnx_test_runner, MIGraphX's test runner and onnx.backend.test read."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vxcheck import atomic
from vxcheck.engines.onnx_form import onnx_form
from vxcheck.errors import InputError, Unsupported, Where
from vxcheck.formats.onnx_model import fed, model_bytes, tensor_bytes
from vxcheck.reference.lowering import is_plain, lower
from vxcheck.spec.case import Case, reason_for
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.trial import Target, prepare, targets

_DATA_SET = "test_data_set_0"


def export(cases: Sequence[Case], folder: str | Path, overwrite: bool = False) -> dict[str, list[str]]:
    """Write a test folder for each case that has an ONNX form. Returns the ids of the others, by reason.

    Unless `overwrite` is set, nothing is written if any of the test folders exists.
    """
    places = [Path(folder, name) for name in _folder_names([case.id for case in cases])]
    if not overwrite and (taken := next(filter(os.path.lexists, places), None)):
        raise InputError("exists already; choose another folder, or pass --force", Where(str(taken)))
    left_out: dict[str, list[str]] = {}
    for case, place in zip(cases, places):
        try:
            contents = folder_contents(case)
        except Unsupported as reason:
            left_out.setdefault(str(reason), []).append(case.id)
            continue
        # The runners read every tensor file, so one left from an earlier export would join this case.
        for kind in ("input", "output"):
            for stale in (place / _DATA_SET).glob(f"{kind}_*.pb"):
                stale.unlink()
        for name, content in contents.items():
            atomic.write(place / name, content)
    return left_out


def _folder_names(ids: Sequence[str]) -> list[str]:
    """Safe on any file system, and distinct even where letter case does not count."""
    names, taken = [], set()
    for id in ids:
        name = "test_" + re.sub(r"[^A-Za-z0-9-]+", "_", id).strip("_")
        if len(name) > 120 or name.lower() in taken:
            name = f"{name[:110]}_{hashlib.sha256(id.encode(errors='replace')).hexdigest()[:10]}"
        taken.add(name.lower())
        names.append(name)
    return names


def folder_contents(case: Case) -> dict[str, bytes | str]:
    """The files of one test folder, by their paths in it."""
    if case.rejected:
        raise Unsupported("a test folder cannot ask for a refusal")
    if reason_for(case.skip, "") is not None:
        raise Unsupported("skipped")
    trial = prepare(case)
    if trial.reference is None:
        raise Unsupported("a custom op has no ONNX form")
    pairs = zip(trial.graph.outputs, targets(trial))
    checked = {name: t for name, t in pairs if t and (t.digest or t.expected.source != "any")}
    if not checked or any(target.digest for target in checked.values()):
        raise Unsupported("the golden's values are not known")
    graph = trial.graph if is_plain(trial.graph) else lower(trial.graph, trial.inputs)
    graph = onnx_form(graph)._replace(outputs=tuple(checked))
    contents: dict[str, bytes | str] = {"model.onnx": model_bytes(graph, typed_outputs=True)}
    for index, name in enumerate(fed(graph)):
        contents[f"{_DATA_SET}/input_{index}.pb"] = tensor_bytes(trial.inputs[name].data, name)
    for index, (name, target) in enumerate(checked.items()):
        contents[f"{_DATA_SET}/output_{index}.pb"] = tensor_bytes(_golden(target).data, name)
    absolute, relative = map(max, zip(*map(_limits, checked.values())))
    contents["config.txt"] = f"per_sample_tolerance: {absolute!r}\nrelative_per_sample_tolerance: {relative!r}\n"
    contents["data.json"] = json.dumps({"atol": absolute, "rtol": relative}) + "\n"
    return contents


def _golden(target: Target) -> Tensor:
    return target.expected.value if target.golden is None else target.golden


def _limits(target: Target) -> tuple[float, float]:
    """An absolute and a relative limit, in stored values, that let through all that the case does."""
    expected, golden = target.expected, _golden(target)
    tolerance, dtype = expected.tolerance, golden.dtype
    if expected.counted is not None and not expected.counted.all():
        raise Unsupported("a test folder cannot leave out a margin or undefined elements")
    if tolerance.kind == "limits":
        if (
            tolerance.outliers
            or tolerance.wrap
            or (tolerance.abs, tolerance.rel, tolerance.ulp, tolerance.steps) == (None,) * 4
        ):
            raise Unsupported("a test folder's tolerance is a limit on each element")
        if golden.quant and tolerance.steps is None:
            raise Unsupported("a test folder has no scales to turn a real tolerance into steps")
        if (steps := tolerance.ulp or tolerance.steps) is not None and (
            golden.quant or not (tolerance.abs or tolerance.rel)
        ):
            return (steps * float(dtype.ulp(0.0)), steps * 2 * dtype.unit) if dtype.is_float else (float(steps), 0.0)
        return float(tolerance.abs or 0), float(tolerance.rel or 0)
    if expected.accepted is None or golden.shape != expected.value.shape:
        return 0.0, 0.0
    low, high = (np.asarray(end, np.float64) for end in expected.accepted.hull())
    values = golden.data.astype(np.float64)
    relative = 16 * dtype.unit if dtype.is_float and dtype.bits >= 16 else 0.0
    with np.errstate(invalid="ignore"):
        excess = np.fmax(high - values, values - low) - relative * np.abs(values)
    absolute = float(np.max(excess, where=np.isfinite(values) & ~np.isnan(excess), initial=0.0))
    if absolute == np.inf or (dtype.is_integer and absolute > dtype.max / 2):
        raise Unsupported("a test folder cannot leave out a margin or undefined elements")
    # onnx_test_runner cannot parse a subnormal number.
    return max(absolute, 1e-300) if absolute else 0.0, relative
