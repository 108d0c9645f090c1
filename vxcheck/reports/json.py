"""The JSON report, written and read."""

from __future__ import annotations

import json
import math
import os
import platform
from typing import Any

from vxcheck import __version__, atomic
from vxcheck.verdict.result import Element, Finding, LayerErrors, Report, Result, Stats

FORMAT_VERSION = 1


def machine() -> dict[str, Any]:
    """What a reader needs to judge the results, and nothing that names the host or its user."""
    return {
        "system": f"{platform.system()} {platform.release()}",
        "architecture": platform.machine(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "vxcheck": __version__,
    }


def _fields(record: Result | Stats | Element | Finding | LayerErrors) -> dict[str, Any]:
    """Strict JSON has no NaN or infinity, so they are written as the strings that `float` reads."""
    values = ((name, getattr(record, name)) for name in record.__slots__)
    return {name: str(v) if isinstance(v, float) and not math.isfinite(v) else v for name, v in values}


def write(report: Report, path: str) -> None:
    head = {
        "vxcheck": FORMAT_VERSION,
        "summary": report.summary,
        "exit_code": report.exit_code,
        "interrupted": report.interrupted,
        "seconds": round(report.seconds, 3),
        "engines": report.engines,
        "machine": report.machine or machine(),
        "options": report.options,
        "notes": report.notes,
        "errors": report.errors,
        "shard": report.shard and vars(report.shard),
        "profiles": report.profiles,
        "vary": report.vary,
        "ordered": report.ordered,
        "regressions": report.regressions,
        "merged": report.merged,
    }
    encoder = json.JSONEncoder(default=_fields, allow_nan=False, check_circular=False, ensure_ascii=False)

    def encode(value: object) -> bytes:
        # A file's name may not be valid Unicode, and strict readers refuse a lone surrogate.
        return encoder.encode(value).encode(errors="replace")

    with atomic.writing(path) as stream:
        stream.write(encode(head)[:-1] + b', "results": [')
        for index, result in enumerate(report.results):
            stream.write(b"%s\n%s" % (b"," if index else b"", encode(result)))
        stream.write(b"\n]}\n")
