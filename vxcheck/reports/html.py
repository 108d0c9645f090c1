"""One self-contained page. The results travel as JSON, and its script builds only what is on screen."""

from __future__ import annotations

import base64
import hashlib
import json
from pathlib import Path
from typing import Any

from vxcheck import atomic
from vxcheck.reports import text
from vxcheck.reports.json import machine
from vxcheck.verdict.result import BAD, STATUSES, Report, Result

_PAGE = Path(__file__).parent / "page"


def write(report: Report, path: str) -> None:
    ops = {op: index for index, op in enumerate(sorted({result.op for result in report.results}))}
    engines = {name: index for index, name in enumerate(report.engines)}
    data = {
        "ops": list(map(text.printable, ops)),
        "engines": [[text.printable(name), version] for name, version in report.engines.items()],
        "statuses": STATUSES,
        "bad": sorted(BAD),
        "notes": [text.printable(note) for note in filter(None, [report.trouble, *report.notes[:200]])],
        "machine": report.machine or machine(),
        "seconds": report.seconds,
        "rows": [
            [text.printable(r.id), ops[r.op], engines[r.engine], STATUSES.index(r.status), *_detail(r, report)]
            for r in report.results
        ],
    }
    script = (_PAGE / "report.js").read_text("utf-8")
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


def _detail(result: Result, report: Report) -> list[Any]:
    """A line for the list and, for a failure, what its row opens to."""
    if result.status not in BAD and result.status != "xfail":
        return [text.printable(result.reason or "; ".join(map(text.describe, result.outputs)))]
    lines = [text.printable(line, keep_lines=True) for line in text.details(result)]
    detail = {
        "lines": lines,
        "place": text.printable(text.place(result)),
        "rerun": text.printable(text.rerun(result, report.options)),
        "pictures": [{"name": stats.name, **stats.picture} for stats in result.outputs if stats.picture],
    }
    return [text.printable(result.findings[0].text) if result.findings else next(iter(lines), ""), detail]
