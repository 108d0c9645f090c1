"""What `diff` prints below its failures: the statistics of one tensor, or a table of layers."""

from __future__ import annotations

from collections.abc import Sequence

from vxcheck.reports import text
from vxcheck.verdict.result import BAD, Result, Stats

ROWS = 200
"""A longer table shows, without -v, only the rows around the first bad layer."""
_AROUND = 10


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


def table(results: Sequence[Result], whole: bool = False) -> list[str]:
    """The layers in order, with the first that differs from its golden marked."""
    bad = [index for index, result in enumerate(results) if result.status in BAD]
    first = next((index for index in bad if results[index].outputs), None)
    shown = range(len(results))
    if len(results) > ROWS and not whole:
        if first is None:
            return []
        shown = shown[max(first - _AROUND, 0) : first + _AROUND + 1]
    rows = [("tensor", "status", "shape", "differ", "max error", "ULP/steps", "SQNR", "cosine")]
    lines = text.columns(rows + [_row(results[index]) for index in shown], left=3)
    if first is not None:
        lines[1 + shown.index(first)] += "  <- first bad"
    if len(shown) < len(results):
        lines.append(f"rows {shown[0] + 1:,} to {shown[-1] + 1:,} of {len(results):,}; -v lists all")
    return [*lines, ""]


def _row(result: Result) -> tuple[str, ...]:
    figures = ["-"] * 6
    for stats in result.outputs:
        figures[0] = "x".join(map(str, stats.shape)) or "scalar"
        if stats.compared:
            sqnr = "-" if stats.sqnr_db is None else f"{stats.sqnr_db:.1f} dB"
            figures[1:] = f"{stats.mismatched:,}", text.number(stats.max_abs), _units(stats), sqnr, _cosine(stats)
    return text.printable(result.id), result.status, *figures


def _units(stats: Stats) -> str:
    count = stats.max_steps or stats.max_ulp or 0
    return f"{count:,.0f}" if count < 1e6 else f"{count:.2g}"


def _cosine(stats: Stats) -> str:
    return "-" if stats.cosine is None else f"{stats.cosine:.6f}"
