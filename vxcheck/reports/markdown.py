"""Markdown for a CI job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from vxcheck import atomic
from vxcheck.reports import github, text
from vxcheck.verdict.result import ATTENTION, Report, tally

FAILURES = 100
"""GitHub drops a summary of over 1 MiB."""


def write(report: Report, path: str) -> None:
    content = "\n".join(_lines(report)) + "\n"
    if not github.is_step_summary(path):
        return atomic.write(path, content)
    # The step's other commands write there too.
    with atomic.failures_named(path), open(path, "a", encoding="utf-8") as stream:
        stream.write("\n" * bool(stream.tell()) + content)


def _plain(words: str) -> str:
    """Users' text, with every character that Markdown or HTML could act on made literal."""
    escaped = re.sub(r"[\\`*_\[\]|~#!$@:]", lambda match: "\\" + match[0], text.printable(words[:500]))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _lines(report: Report) -> Iterator[str]:
    yield f"## vxcheck: {text.in_words(report.summary)}\n"
    yield from (
        f"- {_plain(note)}" for note in filter(None, [report.trouble, *text.profiles(report), *report.notes[:50]])
    )
    if report.results:
        yield (
            "\n| Op | "
            + " | ".join(_plain(f"{name} {version}".strip()) for name, version in report.engines.items())
            + " |"
        )
        yield "|---" * (len(report.engines) + 1) + "|"
        for op, by_engine in report.by_op().items():
            cells = []
            for counts in (tally(by_engine.get(name, [])) for name in report.engines):
                cells.append(f"**{text.in_words(counts)}**" if ATTENTION & counts.keys() else text.in_words(counts))
            yield f"| {_plain(op)} | {' | '.join(cells)} |"
    bad = [result for result in report.results if result.status in ATTENTION]
    for result in bad[:FAILURES]:
        yield f"\n### {result.status.upper()} {_plain(result.id)}\n"
        yield f"On {_plain(result.engine)}" + (f", {_plain(text.place(result))}" if result.file else "") + "\n"
        # Indented code has no closing fence that users' text could supply.
        lines = "\n".join(filter(None, [*text.details(result), text.rerun(result, report.options)]))
        yield from ("    " + line[:400] for line in text.printable(lines, keep_lines=True).split("\n")[:20])
    if len(bad) > FAILURES:
        yield f"\n... and {len(bad) - FAILURES:,} more, which the other reports list."
