"""Exporting a tree of case folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from vxcheck.errors import InputError, InputErrors
from vxcheck.exporters.returned import ENGINE
from vxcheck.runner import save
from vxcheck.runner.check import record_error
from vxcheck.spec.case import Case, reason_for
from vxcheck.verdict.result import Result
from vxcheck.verdict.trial import prepare, targets, with_golden_types


def export(
    cases: Sequence[Case], root: str | Path, known: Sequence[Case] = (), declined: Sequence[Case] = ()
) -> dict[str, list[str]]:
    """Write a folder for each case. Returns the ids of those left out, by reason.

    `known` is as for `save.begin`. Old folders of the `declined` cases are removed.
    """
    skipped = [case for case in cases if reason_for(case.skip, "") is not None]
    cases = [case for case in cases if reason_for(case.skip, "") is None]
    tree, errors = save.begin(root, cases, known, [*skipped, *declined]), []
    for case in cases:
        try:
            trial = prepare(case, bounds=False)
            wanted = targets(trial)
            trial = with_golden_types(trial, wanted)
        except InputError as error:
            # Recorded, so that `diff` gives the reason too.
            result = Result(case.id, case.graph.label, ENGINE, "error")
            record_error(result, error, case)
            tree.save(case, None, result=result)
            errors.append(error)
            continue
        tree.save(case, trial, wanted)
    if errors:
        raise InputErrors(errors)
    return {"skipped": [case.id for case in skipped]} if skipped else {}
