"""Wording that the reports share."""

from __future__ import annotations

import math
import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vxcheck.verdict.result import Element, Report, Result, Stats, Status

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep_lines: bool = False) -> str:
    """`text` with its control characters spelt out, so that it cannot steer a terminal or break XML."""
    if keep_lines:
        return "\n".join(printable(line.rstrip("\r").expandtabs(4)) for line in text.split("\n"))
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "-"
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"


def pair(element: Element) -> str:
    """Got and want, with enough digits to tell them apart, and from the limits."""
    low, high = element.low, element.high
    limits = [low, high] if low is not None and high is not None and low < high else []

    def enough(*values: float) -> int:
        apart = len({repr(value) for value in values})
        return next((n for n in (6, 9) if len({number(value, n) for value in values}) == apart), 17)

    digits = max(enough(element.got, other) for other in (element.want, *limits))
    text = f"got {number(element.got, digits)}, want {number(element.want, digits)}"
    if limits:
        digits = max(digits, enough(*limits))
        text += f" ({number(low, digits)} to {number(high, digits)})"
    return text


def describe(stats: Stats) -> str:
    """One line on how an output compares."""
    if stats.source == "any" and stats.passed:
        return f"{stats.dtype} {stats.shape}, values not checked"
    parts = [stats.problem] if stats.problem else []
    if stats.mismatched or (stats.compared and not stats.problem):
        parts.append(
            f"{stats.mismatched:,} of {stats.compared:,} differ" if stats.mismatched else f"{stats.compared:,} compared"
        )
    elif not parts:
        parts.append("0 compared")
    if stats.left_out:
        parts[-1] += f", {stats.left_out:,} left out"
    if stats.differing or stats.mismatched:
        size = f"max {number(stats.max_abs)}" if stats.max_steps is None else f"max {plural(stats.max_steps, 'step')}"
        if stats.max_ulp and stats.max_ulp < 1e4:
            size += f" ({stats.max_ulp:.0f} ULP)"
        if stats.worst and not stats.passed:
            worst = stats.worst[0]
            is_largest = abs(worst.got - worst.want) in (stats.max_abs, stats.max_steps)
            if math.isfinite(worst.got) and math.isfinite(worst.want):
                size += f"{'' if is_largest else ', worst'} at {worst.index}: {pair(worst)}"
            else:
                # The statistics leave out these elements, so "max 0" would hide them.
                size = f"not finite at {worst.index}: {pair(worst)}" + f"; elsewhere {size}" * bool(stats.max_abs)
        parts.append(size)
        if stats.sqnr_db is not None:
            parts.append(f"SQNR {stats.sqnr_db:.1f} dB")
        if stats.passed and stats.bound_used:
            parts.append(f"{stats.bound_used:.0%} of the bound")
    return "   ".join(parts)


def details(result: Result) -> list[str]:
    """The lines that explain a result, without its heading. They still hold users' text as it is."""
    lines = [result.reason] if result.reason else []
    for stats in result.outputs:
        if not stats.passed:
            lines.append((f"{stats.name}: " if len(result.outputs) > 1 and stats.name else "") + describe(stats))
            others = stats.worst[1 : min(stats.mismatched, 3)]
            if others:
                lines.append("next: " + ";  ".join(f"{each.index} {pair(each)}" for each in others))
    lines += [f"{'also' if i else 'cause'}: {finding.text}" for i, finding in enumerate(result.findings)]
    return lines + [f"| {line}" for line in result.log.rstrip().splitlines()[-20:]]


def group(result: Result) -> str:
    """What like results share: a failure's kind of cause, or else the reason without its op's name."""
    if result.findings and result.status != "xfail":
        return f"cause: {result.findings[0].kind}"
    reason = result.reason.partition("\n")[0][:200]
    if result.status == "unsupported":
        names = (re.escape(name) for op in result.op.split("+") if op for name in (op, op.replace(".", "_")))
        return re.sub(rf"\b(?:{'|'.join(names)})\b", "OP", reason) if result.op else reason
    return reason


def place(result: Result, portable: bool = False) -> str:
    file = _portable(result.file) if portable else result.file
    return f"{file}:{result.line}" if result.line else file


def rerun(result: Result, options: Sequence[str] = ()) -> str:
    """The command that runs this case alone; empty if it did not come from a spec."""
    if not result.line or "::" not in result.id:
        return ""
    engine = [] if result.engine == "reference" else ["-e", result.engine]
    return command(["vxcheck", "run", _portable(result.file), *engine, *options, "-k", result.id.split("::", 1)[1]])


@cache
def _portable(spec: str) -> str:
    """A shipped spec by a name that holds on any machine."""
    _, installed, name = Path(spec).as_posix().rpartition("/vxcheck/suite/specs/")
    if not installed:
        checkout = Path(__file__).parents[2] / "specs"
        if not Path(spec).is_relative_to(checkout):
            return spec
        name = Path(spec).relative_to(checkout).as_posix()
    return f"builtin:{name.removesuffix('.yaml')}"


def command(words: Sequence[str]) -> str:
    """As this system's shell takes it. Neither cmd nor PowerShell needs more than double quotes for an id."""
    if sys.platform == "win32":
        return " ".join(w if re.fullmatch(r"[\w.:/\\-]+", w) else '"' + w.replace('"', '""') + '"' for w in words)
    return shlex.join(words)


def columns(rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """Rows as aligned lines: the first `left` columns to the left, and the rest to the right."""
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table)]
    return [
        "  ".join(cell.ljust(w) if i < left else cell.rjust(w) for i, (cell, w) in enumerate(zip(row, widths))).rstrip()
        for row in table
    ]


def profiles(report: Report) -> list[str]:
    """A line for each engine that was held to another profile than the default."""
    names = ((engine, record.get("name")) for engine, record in report.profiles.items())
    return [f"{engine} was held to the profile {name}" for engine, name in names if name != "default"]


def in_words(counts: Mapping[Status, int]) -> str:
    return ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no cases"
