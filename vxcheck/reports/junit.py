"""JUnit XML, to the schema of Jenkins' xUnit plugin, which GitLab and GitHub's reporters read too."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape

from vxcheck import atomic
from vxcheck.reports import text
from vxcheck.verdict.result import Report, Result

_ELEMENTS = {"pass": "", "fail": "failure", "xpass": "failure"}
_ELEMENTS |= dict.fromkeys(("crash", "timeout", "error", "inconclusive"), "error")


def write(report: Report, path: str) -> None:
    suites: dict[str, list[Result]] = {}
    for result in report.results:
        suites.setdefault(result.engine, []).append(result)
    # A CI system that reads only this file must not show a broken or empty run as green.
    if problem := report.trouble:
        suites["vxcheck"] = [Result("run::complete", "", "vxcheck", "error", reason=problem)]
    every = [result for results in suites.values() for result in results]
    with atomic.writing(path) as stream:
        stream.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="vxcheck"{_counts(every)}>\n'.encode())
        for engine, results in suites.items():
            stream.writelines(line.encode() for line in _suite(report, engine, results))
        stream.write(b"</testsuites>\n")


def _quoted(words: str) -> str:
    return f'"{escape(text.printable(words))}"'


def _element(result: Result) -> str:
    return _ELEMENTS.get(result.status, "skipped")


def _counts(results: Sequence[Result], skipped: bool = False) -> str:
    counts = Counter(map(_element, results))
    seconds = sum(result.seconds for result in results)
    common = f' tests="{len(results)}" failures="{counts["failure"]}" errors="{counts["error"]}" time="{seconds:.3f}"'
    return common + (f' skipped="{counts["skipped"]}"' if skipped else "")


def _suite(report: Report, engine: str, results: Sequence[Result]) -> Iterator[str]:
    yield f"<testsuite name={_quoted(engine)}{_counts(results, skipped=True)}>\n"
    properties = {"version": report.engines.get(engine, "")}
    if profile := report.profiles.get(engine):
        properties |= {"profile": str(profile.get("name")), "profile.content": json.dumps(profile.get("content"))}
    listed = "".join(f'<property name="{name}" value={_quoted(value)}/>' for name, value in properties.items())
    yield f"<properties>{listed}</properties>\n"
    for result in results:
        # Readers tell tests apart by class and name, so the class holds the engine.
        group = f"{engine}.{result.id.partition('::')[0].replace('/', '.')}" if "::" in result.id else engine
        head = f'<testcase classname={_quoted(group)} name={_quoted(result.id)} time="{result.seconds:.3f}"'
        if not (element := _element(result)):
            yield head + "/>\n"
            continue
        lines = text.details(result)
        body = [text.place(result), *lines, text.rerun(result, report.options)] if element != "skipped" else []
        message = _quoted(f"{result.status}: {lines[0]}" if lines else result.status)
        escaped = escape(text.printable("\n".join(filter(None, body)), keep_lines=True), quote=False)
        yield f'{head}><{element} type="{result.status}" message={message}>{escaped}</{element}></testcase>\n'
    yield "</testsuite>\n"
