"""Reading JSON reports, merging them, and holding one against a baseline."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.reports import text
from vxcheck.reports.json import FORMAT_VERSION
from vxcheck.verdict.result import BAD, Report, Result

GROWTH = 2.0
"""An error has grown once it is over this many times the baseline's."""
_LISTED = 20


@dataclass
class _Version:
    vxcheck: int


def read(path: str) -> Report:
    try:
        content = Path(path).read_bytes()
        if (version := msgspec.json.decode(content, type=_Version).vxcheck) != FORMAT_VERSION:
            raise InputError(f"has the unknown format {version}; upgrade vxcheck", Where(path))
        # Not strict, so that "nan" and "inf" are read as floats.
        report = msgspec.json.decode(content, type=Report, strict=False)
        if not math.isfinite(report.seconds):
            raise msgspec.ValidationError("`$.seconds` is not finite")
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}; check the path", Where(path)) from None
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise InputError(f"is not a vxcheck report ({error}); write one with --json", Where(path)) from None
    for result in report.results:
        report.engines.setdefault(result.engine, "")
    return report


def merge(paths: Sequence[str]) -> Report:
    reports, errors = {}, []
    for path in paths:
        try:
            reports[path] = read(path)
        except InputError as error:
            errors.append(error)
    if errors := errors or list(_shard_errors(reports)):
        raise InputErrors(errors)
    merged = Report(options=next(iter(reports.values())).options, machine=next(iter(reports.values())).machine)
    origins: dict[tuple[str, str], str] = {}
    placed = []
    for path, report in reports.items():
        merged.engines |= {name: version or merged.engines.get(name, "") for name, version in report.engines.items()}
        merged.seconds += report.seconds
        merged.interrupted |= report.interrupted
        merged.notes += [note for note in report.notes if note not in merged.notes]
        merged.errors += report.errors
        for index, result in enumerate(report.results):
            if (first := origins.setdefault((result.engine, result.id), path)) != path:
                problem = f"has '{result.id}' on {result.engine}, as {first} does"
                raise InputError(f"{problem}; merge reports of different cases, or use --baseline", Where(path))
            placed.append((report.shard.positions[index // len(report.engines)] if report.shard else 0, result))
    merged.results = [result for _, result in sorted(placed, key=lambda pair: pair[0])]
    return merged


def _shard_errors(reports: dict[str, Report]) -> Iterator[InputError]:
    runs: dict[tuple[Any, ...], dict[int, str]] = {}
    for path, report in reports.items():
        if shard := report.shard:
            runs.setdefault((shard.suite, shard.count, *report.engines), {})[shard.index] = path
            if len(report.results) != (needed := len(shard.positions) * len(report.engines)):
                problem = (
                    f"shard {shard.index}/{shard.count} stopped after {len(report.results):,} of {needed:,} results"
                )
                yield InputError(f"{problem}; run it again", Where(path))
    for (_, count, *_), present in runs.items():
        if missing := [
            f"{index}/{count}" for index in range(1, min(count, len(present) + 9) + 1) if index not in present
        ]:
            remedy = "add its report" + (", and run every shard on the same specs and engines" if len(runs) > 1 else "")
            yield InputError(
                f"shard {', '.join(missing)} of this run is missing; {remedy}", Where(next(iter(present.values())))
            )


def changes(report: Report, baseline: Report) -> dict[str, list[str]]:
    """What differs from the baseline, by kind. With one engine on each side, their names need not agree."""
    named = len(report.engines) > 1 or len(baseline.engines) > 1
    before = {(result.engine if named else "", result.id): result for result in baseline.results}
    found: dict[str, list[str]] = {"newly failing": [], "newly fixed": [], "error grown": [], "no longer checked": []}
    for result in report.results:
        old = before.pop((result.engine if named else "", result.id), None)
        was = old.status if old else "absent"
        name = result.id + (f" on {result.engine}" if named else "")
        if result.status in ("pass", "xpass") and was not in ("pass", "xpass") and (was in BAD or was == "xfail"):
            found["newly fixed"].append(name)
        elif result.status in BAD and was not in BAD:
            found["newly failing"].append(f"{name} ({was}, now {result.status})")
        elif was == "pass" and result.status != "pass":
            found["no longer checked"].append(f"{name} ({result.status})")
        elif old and (growth := _growth(old, result)):
            found["error grown"].append(f"{name} ({growth})")
    found["no longer checked"] += [f"{old.id} (absent)" for old in before.values() if old.status == "pass"]
    return found


def _growth(old: Result, new: Result) -> str:
    for before, after in zip(old.outputs, new.outputs):
        if before.compared and after.max_abs > GROWTH * before.max_abs:
            return f"{text.number(before.max_abs)} to {text.number(after.max_abs)}"
    return ""


def change_notes(found: dict[str, list[str]], verbose: bool) -> Iterator[str]:
    yield "against the baseline: " + ", ".join(f"{len(names):,} {kind}" for kind, names in found.items())
    for kind, names in found.items():
        yield from (f"{kind}: {name}" for name in (names if verbose else names[:_LISTED]))
        if not verbose and len(names) > _LISTED:
            yield f"{kind}: {len(names) - _LISTED:,} more, which -v lists"
