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
from vxcheck.verdict.result import BAD, CHECKED, Report, Result

GROWTH = 2.0
"""An error has grown once it is over this many times the baseline's."""
_LISTED = 20


@dataclass
class _FormatVersion:
    vxcheck: int


def read(path: str) -> Report:
    try:
        content = Path(path).read_bytes()
        if (version := msgspec.json.decode(content, type=_FormatVersion).vxcheck) != FORMAT_VERSION:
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
    head = next(iter(reports.values()))
    merged = Report(options=head.options, machine=head.machine, merged=True)
    merged.ordered = head.ordered and len(reports) == 1
    merged.vary = [kind for kind in head.vary if all(kind in report.vary for report in reports.values())]
    origins: dict[tuple[str, str], str] = {}
    placed = []
    for path, report in reports.items():
        for name, version in report.engines.items():
            if version and merged.engines.get(name) not in (None, "", version):
                merged.notes.append(f"{name} is {merged.engines[name]} in one report, and {version} in {path}")
        for name, profile in report.profiles.items():
            if merged.profiles.setdefault(name, profile).get("content") != profile.get("content"):
                problem = f"held {name} to another profile than the reports before it"
                raise InputError(f"{problem}; run all with the same --profile", Where(path))
        merged.regressions += report.regressions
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
            present = runs.setdefault((shard.suite, shard.count, *report.engines), {})
            first = next(iter(present.values()), path)
            present[shard.index] = path
            if difference := _difference(report, reports[first]):
                yield InputError(f"this shard ran {difference} {first}; run every shard alike", Where(path))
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


def _difference(shard: Report, other: Report) -> str:
    assert shard.shard and other.shard
    if shard.shard.content != other.shard.content:
        return "on other inputs, goldens or tolerances than"
    if (options := _deciding(shard.options)) != (others := _deciding(other.options)):
        return f"with {' '.join(options) or 'no options'}, against {' '.join(others) or 'none'} in"
    return ""


def _deciding(options: Sequence[str]) -> list[str]:
    """A timeout may suit each machine, and profiles are compared by their content."""
    free = {at + step for at, word in enumerate(options) if word in ("--timeout", "--profile") for step in (0, 1)}
    return [word for at, word in enumerate(options) if at not in free]


_RIGHT = ("pass", "xpass")
_JUDGED = BAD | CHECKED


def changes(report: Report, baseline: Report) -> dict[str, list[str]]:
    """What differs from the baseline, by kind. With one engine on each side, their names need not agree."""
    named = len(report.engines) > 1 or len(baseline.engines) > 1

    def name_of(result: Result) -> str:
        return result.id + (f" on {result.engine}" if named else "")

    before = {name_of(result): result for result in baseline.results}
    found: dict[str, list[str]] = {"newly failing": [], "newly fixed": [], "error grown": [], "no longer checked": []}
    for result in report.results:
        old = before.pop(name := name_of(result), None)
        was, now = old.status if old else "absent", result.status
        if now in _RIGHT and was in _JUDGED and was not in _RIGHT:
            found["newly fixed"].append(name)
        elif (now in BAD and was not in BAD) or (was in _RIGHT and now in _JUDGED and now not in _RIGHT):
            found["newly failing"].append(f"{name} ({was}, now {now})")
        elif was in _JUDGED and now not in _JUDGED:
            found["no longer checked"].append(f"{name} ({now})")
        elif old and (growth := _growth(old, result)):
            found["error grown"].append(f"{name} ({growth})")
    found["no longer checked"] += [f"{name} (absent)" for name, old in before.items() if old.status in _JUDGED]
    return found


def hold_against(report: Report, path: str, verbose: bool) -> None:
    """Give `report` its notes and its regressions."""
    baseline = read(path)
    if not baseline.results:
        raise InputError("the baseline holds no result; use the report of a run that finished", Where(path))
    found = changes(report, baseline)
    report.notes += _change_notes(found, verbose)
    report.regressions = len(found["newly failing"]) + len(found["no longer checked"])


def _growth(old: Result, new: Result) -> str:
    for before, after in zip(old.outputs, new.outputs):
        if before.compared and after.max_abs > GROWTH * before.max_abs:
            return f"{text.number(before.max_abs)} to {text.number(after.max_abs)}"
    return ""


def _change_notes(found: dict[str, list[str]], verbose: bool) -> Iterator[str]:
    yield "against the baseline: " + ", ".join(f"{len(names):,} {kind}" for kind, names in found.items())
    for kind, names in found.items():
        yield from (f"{kind}: {name}" for name in (names if verbose else names[:_LISTED]))
        if not verbose and len(names) > _LISTED:
            yield f"{kind}: {len(names) - _LISTED:,} more, which -v lists"
