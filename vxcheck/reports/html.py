"""One self-contained page. The results travel as JSON, and its script builds only what is on screen."""

from __future__ import annotations

import base64
import hashlib
import json
import math
from pathlib import Path
from typing import Any

from vxcheck import atomic
from vxcheck.reports import text
from vxcheck.reports.json import machine
from vxcheck.verdict.result import ATTENTION, BAD, STATUSES, Report, Result, Stats

_PAGE = Path(__file__).parent / "page"


def write(report: Report, path: str) -> None:
    ops = {op: index for index, op in enumerate(sorted({result.op for result in report.results}))}
    engines = {name: index for index, name in enumerate(report.engines)}
    groups: dict[str, int] = {"": 0}

    def row(result: Result) -> list[Any]:
        group = groups.setdefault(text.printable(text.group(result)), len(groups))
        indices = ops[result.op], engines[result.engine], STATUSES.index(result.status), group
        return [text.printable(result.id), *indices, *_detail(result, report)]

    data = {
        "ops": list(map(text.printable, ops)),
        "engines": [[text.printable(name), version] for name, version in report.engines.items()],
        "statuses": STATUSES,
        "bad": sorted(BAD),
        "attention": sorted(ATTENTION),
        "notes": [text.printable(note) for note in filter(None, [report.trouble, *report.notes[:200]])],
        "machine": report.machine or machine(),
        "profiles": [[text.printable(name), record] for name, record in report.profiles.items()],
        "seconds": report.seconds,
        "rows": list(map(row, report.results)),
        "groups": list(groups),
        "ordered": report.ordered,
        "layers": [_layer(index, result) for index, result in enumerate(report.results) if result.layer],
    }
    script = "".join((_PAGE / f"{name}.js").read_text("utf-8") for name in ("dom", "figures", "layers", "report"))
    parts = {
        "HASH": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        "STYLE": (_PAGE / "report.css").read_text("utf-8"),
        "SCRIPT": script,
        # Last, so that users' text is never taken for a placeholder. Without "<" it cannot end its element.
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    }
    page = (_PAGE / "report.html").read_text("utf-8")
    for name, content in parts.items():
        page = page.replace(f"@{name}@", content)
    atomic.write(path, page)


def _layer(index: int, result: Result) -> dict[str, Any]:
    assert result.layer
    stats = next((each for each in result.outputs if not each.passed), None) or next(iter(result.outputs), Stats())
    figures = {name: getattr(result.layer, name) for name in ("own", "inherited", "total")} | {"used": stats.bound_used}
    # JSON has no NaN or infinity.
    written = {name: x if x is None or math.isfinite(x) else str(x) for name, x in figures.items()}
    return {"row": index, "shape": stats.shape, "wrong": stats.mismatched, **written}


def _detail(result: Result, report: Report) -> list[Any]:
    """A line for the list and, for a failure, what its row opens to."""
    if result.status not in ATTENTION and result.status != "xfail":
        return [text.printable(result.reason or "; ".join(map(text.describe, result.outputs)))]
    lines = [text.printable(line, keep_lines=True) for line in text.details(result)]
    detail = {
        "lines": lines,
        "place": text.printable(text.place(result, portable=True)),
        "rerun": text.printable(text.rerun(result, report.options)),
        "pictures": [{"name": stats.name, **stats.picture} for stats in result.outputs if stats.picture],
    }
    return [text.printable(result.findings[0].text) if result.findings else next(iter(lines), ""), detail]
