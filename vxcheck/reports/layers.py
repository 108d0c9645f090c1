"""What `diff` prints below its failures: the statistics of one tensor, or a table of layers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from vxcheck.reports import text
from vxcheck.verdict.result import BAD, Report, Result, Stats

ROWS = 200
"""A longer table shows, without -v, only the rows around the marked ones."""
_AROUND = 10
_NAME = 60
"""A converter joins the names of all that it has fused, and the end says the most."""
Row = tuple[str, ...]


def statistics(result: Result) -> list[str]:
    lines = []
    for stats in result.outputs:
        lines.append(f"{stats.dtype} {stats.shape}   tolerance {stats.tolerance}   {stats.differing:,} not equal")
        if stats.nonfinite:
            lines[-1] += f"   {stats.nonfinite:,} NaN or infinite"
        if stats.max_abs:
            errors = {"max": stats.max_abs, "mean": stats.mean_abs, "RMS": stats.rms, "bias": stats.bias}
            lines.append("error: " + "   ".join(f"{name} {text.number(value)}" for name, value in errors.items()))
            unit = "steps" if stats.max_ulp is None else "ULP"
            lines[-1] += (
                f"   max relative {text.number(stats.max_rel)}   max {unit} {_units(stats)}   cosine {_cosine(stats)}"
            )
    return lines if result.outputs and (result.outputs[0].compared or result.status not in BAD) else []


def table(report: Report, whole: bool = False) -> list[str]:
    """The tensors against their goldens. The first that differs is marked if they stand in the order of the layers."""
    results = report.results
    differing = [index for index, result in enumerate(results) if result.status in BAD and result.outputs]
    head = ("tensor", "status", "shape", "differ", "max error", "ULP/steps", "SQNR", "cosine")
    marks = dict.fromkeys(differing[:1], "first bad" if report.ordered else "")
    lines = _lines(head, results, _row, 3, marks, whole)
    if len(differing) > 1 and not report.ordered:
        lines.append("note: the order of the layers is not known; give it with --model MODEL or a --map file")
    return lines


def model_table(report: Report, whole: bool = False) -> list[str]:
    """A model's layers, with the error that each adds and the error that it is handed, as SQNR."""
    results = report.results
    marks = {index: "own fault" for index, result in enumerate(results) if result.status == "fail" and result.outputs}
    head = ("tensor", "op", "status", "shape", "differ", "bound used", "own SQNR", "inherited SQNR")
    return _lines(head, results, _model_row, 4, marks, whole)


def _lines(
    head: Row, results: Sequence[Result], row: Callable[[Result], Row], left: int, marks: dict[int, str], whole: bool
) -> list[str]:
    shown: Sequence[int] = range(len(results))
    if len(results) > ROWS and not whole:
        around = _AROUND // len(marks) if marks else 0
        shown = sorted({index for mark in marks for index in shown[max(mark - around, 0) : mark + around + 1]})[:ROWS]
    if not shown:
        return []
    top, *rows = text.columns([head, *(row(results[index]) for index in shown)], left=left)
    lines = [top, *(f"{line}  <- {marks[index]}" if marks.get(index) else line for index, line in zip(shown, rows))]
    if len(shown) < len(results):
        lines.append(f"{len(shown):,} of {len(results):,} rows; -v lists all")
    return [*lines, ""]


def _row(result: Result) -> Row:
    figures = ["-"] * 6
    for stats in result.outputs:
        figures[0] = _shape(stats)
        if stats.compared:
            sqnr = "-" if stats.sqnr_db is None else f"{stats.sqnr_db:.1f} dB"
            figures[1:] = f"{stats.mismatched:,}", text.number(stats.max_abs), _units(stats), sqnr, _cosine(stats)
    return text.printable(result.id), result.status, *figures


def _model_row(result: Result) -> Row:
    figures = ["-"] * 5
    for stats in result.outputs[:1]:
        figures[0] = _shape(stats)
        if stats.compared:
            figures[1] = f"{sum(each.mismatched for each in result.outputs):,}"
            figures[2] = "-" if stats.bound_used is None or not stats.passed else f"{stats.bound_used:.0%}"
    if errors := result.layer:
        figures[3:] = (
            f"{-20 * math.log10(error):.1f} dB" if error else "-" for error in (errors.own, errors.inherited)
        )
    name, op = text.printable(result.id), "-" if result.op == result.engine else text.printable(result.op)
    return name if len(name) <= _NAME else "..." + name[3 - _NAME :], op, result.status, *figures


def _shape(stats: Stats) -> str:
    return "x".join(map(str, stats.shape)) or "scalar"


def _units(stats: Stats) -> str:
    count = stats.max_steps or stats.max_ulp or 0
    return f"{count:,.0f}" if count < 1e6 else f"{count:.2g}"


def _cosine(stats: Stats) -> str:
    return "-" if stats.cosine is None else f"{stats.cosine:.6f}"
