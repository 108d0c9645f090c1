"""Recording `frozen` goldens."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vxcheck import atomic
from vxcheck.engines.base import Failed
from vxcheck.errors import InputError, InputErrors
from vxcheck.ir.profile import Profile
from vxcheck.runner import system
from vxcheck.runner.check import Checker, Options, record_error
from vxcheck.runner.session import Placement, answers
from vxcheck.runner.task import Lost
from vxcheck.spec import frozen
from vxcheck.spec.case import Case, reason_for
from vxcheck.spec.frozen import Digest, FrozenOutputs, Vectors
from vxcheck.tensor.dtypes import BY_NAME, Array
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.result import INVALID, Result
from vxcheck.verdict.trial import Trial, counted, derived, prepare, with_profile


class Frozen(NamedTuple):
    """What one engine gave for one case."""

    result: Result
    """`pass` if the reference agrees or has no opinion, and `fail` if it contradicts the record."""
    hash: str = ""
    record: FrozenOutputs | None = None


class _Freezer(Checker):
    interleaves = False

    def __call__(self, case: Case) -> Frozen:  # type: ignore[override]
        result = self.blank(case, "pass")
        try:
            trial = prepare(with_profile(case, self.profile))
            given = dict(zip(trial.graph.outputs, self.sound_outputs(trial)))
            names = [n for n in trial.graph.outputs if (golden := case.golden(n)) and golden.recipe.source == "frozen"]
            outputs = {name: _kept(trial, name, given.get(name), result) for name in names}
        except Exception as error:
            record_error(result, error, case)
            return Frozen(result)
        record = FrozenOutputs(frozen.case_key(case), self.name, self.engine.version, outputs)
        return Frozen(result, frozen.case_hash(case, trial.inputs), record)


def _kept(trial: Trial, name: str, output: Array | None, result: Result) -> Array | Digest:
    """The output, or its digest. `result` gains how it compares with the reference."""
    golden = trial.case.golden(name)
    assert golden is not None
    if output is None:
        raise Failed(f"the engine gave no {name}")
    if output.dtype.name not in BY_NAME:
        raise Failed(f"the engine gave {name} as {output.dtype.name}, which is no tensor type")
    value = trial.reference.values[name] if trial.reference else None
    tolerance = golden.tolerance
    if value:
        expected = derived(value, tolerance, counted(value, golden.margin, value.shape), "reference", name)
        result.outputs.append(stats := compare(Tensor(output, expected.value.quant), expected))
        if not stats.passed:
            result.status, result.reason = "fail", "the reference contradicts it"
            return output
        tolerance = expected.tolerance
    if output.nbytes < frozen.LARGE or tolerance.kind not in ("exact", "bitwise"):
        return output
    return Digest.of(output, counted(value, golden.margin, output.shape), tolerance.kind == "bitwise")


def is_frozen(case: Case) -> bool:
    return any(golden.recipe.source == "frozen" for golden in case.goldens.values())


def freeze(
    cases: Sequence[Case], engines: Sequence[str], placement: Placement, profile: Profile | None = None
) -> Iterator[Frozen]:
    """For each case, the first engine's answer that the reference agrees with; failing that, the best there is."""
    best: dict[int, Frozen] = {}
    for name in engines:
        freezer = _Freezer(name, Options(profile=profile))
        todo = [i for i in range(len(cases)) if i not in best or best[i].result.status != "pass"]
        for index in todo:
            if (reason := reason_for(cases[index].skip, name)) is not None:
                best.setdefault(index, Frozen(freezer.blank(cases[index], "skip")))
                best[index].result.reason = best[index].result.reason or reason
        todo = [index for index in todo if reason_for(cases[index].skip, name) is None]
        for position, answer in answers(
            freezer, [cases[i] for i in todo], placement, name == "reference", lambda _: None
        ):
            index = todo[position]
            new = Frozen(freezer.lost(cases[index], answer)) if isinstance(answer, Lost) else answer
            if index not in best or _rank(new) < _rank(best[index]):
                best[index] = new
    invalid = [finding.text for each in best.values() for finding in each.result.findings if finding.kind == INVALID]
    if invalid:
        raise InputErrors(map(InputError, invalid))
    return (best[index] for index in range(len(cases)))


def _rank(answer: Frozen) -> tuple[bool, bool, bool]:
    return answer.record is None, answer.result.status != "pass", answer.result.status == "skip"


class Stored(NamedTuple):
    files: list[str]
    withheld: set[str]
    """The ids of cases that keep their earlier record, since the reference contradicts the new one."""


def store(cases: Sequence[Case], answers: Sequence[Frozen], known: Sequence[Case], force: bool = False) -> Stored:
    """Write the records. Those of cases that the `known` cases' specs have lost are dropped."""
    by_file: dict[str, list[tuple[Case, Frozen]]] = {}
    for case, answer in zip(cases, answers):
        if answer.record:
            by_file.setdefault(case.vectors, []).append((case, answer))
    stored = Stored([], set())
    for path, pairs in by_file.items():
        folder = os.path.dirname(os.path.realpath(path))
        with atomic.failures_named(path):
            os.makedirs(folder, exist_ok=True)
        # Another freeze may be about to add its own records.
        with system.locked(folder):
            old = Vectors(path)
            if not force:
                stored.withheld.update(
                    c.id for c, new in pairs if new.result.status != "pass" and new.hash in old.index
                )
            if pairs := [(case, answer) for case, answer in pairs if case.id not in stored.withheld]:
                _update(old, pairs, [case for case in known if case.vectors == path and is_frozen(case)])
                stored.files.append(path)
    return stored


def _update(old: Vectors, pairs: Sequence[tuple[Case, Frozen]], current: Sequence[Case]) -> None:
    fresh: dict[str, FrozenOutputs] = {}
    for _, answer in pairs:
        assert answer.record
        fresh[answer.hash] = _joined(fresh.get(answer.hash), answer.record)
    redone = {case.id for case, _ in pairs}
    specs = {frozen.case_key(case).partition("::")[0] for case in current}
    waiting = [case for case in current if case.id not in redone]
    # Two cases may share a record, which bears the name of only one of them.
    needed = {frozen.case_hash(case, case.make_inputs()) for case in waiting}
    names = {frozen.case_key(case) for case in waiting}
    records = {hash: old.record(hash) for hash in old.index}
    kept = {
        hash: record
        for hash, record in records.items()
        if hash in needed or record.case in names or record.case.partition("::")[0] not in specs
    }
    shared = {hash: _joined(records.get(hash), fresh[hash]) for hash in fresh.keys() & needed}
    old.save(kept | fresh | shared)


def _joined(first: FrozenOutputs | None, second: FrozenOutputs) -> FrozenOutputs:
    """Cases with the same inputs share a record, though each may freeze other outputs, or only a digest of one."""
    outputs = dict(first.outputs) if first else {}
    for name, output in second.outputs.items():
        old = outputs.get(name)
        whole = isinstance(output, Digest) and isinstance(old, np.ndarray) and output.of(old, None, output.bitwise)
        if not whole or whole != output:
            outputs[name] = output
    return second._replace(outputs=outputs)
