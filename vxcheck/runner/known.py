"""Known failures: an engine's faults, kept outside the specs."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from vxcheck import atomic
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.runner.excuse import ERRATIC, FAILURES, WRONG_ANSWERS, Size, failure_kinds, named_by
from vxcheck.spec import document, tensors
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.load import read_file
from vxcheck.verdict.result import Result

SLACK = 2
"""A known failure may grow to this many times its recorded size."""

_HEADING = "# Known failures, for `vxcheck run --known-failures`. In a case's id, * stands for any text."


class KnownFailure(NamedTuple):
    engine: str
    """An engine's name, its kind before the colon, or *."""
    pattern: str
    """A case's id, in which * stands for any text."""
    expect: str
    """`fail` for any wrong answer; else what `failure_kinds` gives, or a finding's kind, joined by commas."""
    reason: str
    where: Where = Where("")
    seen: Size | None = None

    def is_for(self, engine: str) -> bool:
        return self.engine in ("*", engine, engine.partition(":")[0])

    def matches(self, id: str) -> bool:
        if "*" not in self.pattern:
            return id == self.pattern
        head, *middle, tail = self.pattern.split("*")
        at = len(head)
        for piece in middle:
            if (at := id.find(piece, at)) < 0:
                return False
            at += len(piece)
        return id.startswith(head) and id.endswith(tail, at)

    def objection(self, result: Result) -> str:
        """Why this entry does not excuse a failure; empty if it does."""
        found, expected = failure_kinds(result), {word.strip() for word in self.expect.split(",")}
        if "fail" in expected:
            expected |= {*WRONG_ANSWERS, *named_by(self.reason)} - {"crash", "timeout"}
            # Files written by version 0.1 have `fail` for a fault too, with the fault's own words as the reason.
            expected |= {finding.kind for finding in result.findings if finding.text == self.reason}
        diagnosed = found[0] in WRONG_ANSWERS and any(finding.kind in expected for finding in result.findings)
        if not diagnosed and not expected.issuperset(found):
            return f"{self.where} expects '{self.expect}' instead of '{', '.join(found)}'"
        for name, limit, now in zip(Size._fields, self.seen or (), Size.of(result)):
            if now > SLACK * limit:
                return f"worse than the known failure at {self.where}: {name} was {limit:.3g}, and is {now:.3g}"
        return ""

    def covers(self, result: Result) -> bool:
        return result.status in FAILURES and not self.objection(result)


class KnownFailures:
    def __init__(self, path: str | None = None) -> None:
        self.entries = _read(path) if path else []
        self.excused: dict[tuple[str, str], KnownFailure] = {}
        """By engine and id, how each case that `apply` excused had failed."""
        self._exact: dict[str, list[KnownFailure]] = {}
        patterns = []
        for entry in self.entries:
            if "*" in entry.pattern:
                patterns.append((entry, [gram for piece in entry.pattern.split("*") for gram in _grams(piece)]))
            else:
                self._exact.setdefault(entry.pattern, []).append(entry)
        # Each pattern is filed under its rarest n-gram, so that an id is tested only on those that may match it.
        counts = Counter(gram for _, grams in patterns for gram in grams)
        self._filed: dict[str, list[KnownFailure]] = {}
        for entry, grams in patterns:
            self._filed.setdefault(min(grams, key=counts.__getitem__, default=""), []).append(entry)

    def _matching(self, id: str) -> list[KnownFailure]:
        grams = self._filed.keys() & ["", *_grams(id)] if self._filed else ()
        found = [entry for gram in grams for entry in self._filed[gram] if entry.matches(id)]
        return [*self._exact.get(id, ()), *sorted(found, key=lambda entry: entry.where)]

    def about(self, result: Result) -> list[KnownFailure]:
        return [entry for entry in self._matching(result.id) if entry.is_for(result.engine)]

    def excuses(self, result: Result) -> bool:
        return any(entry.covers(result) for entry in self.about(result))

    def apply(self, result: Result) -> Result:
        """The expected failure becomes `xfail` and a pass `xpass`. Another or a worse failure stays one."""
        if not self.entries or not (entries := self.about(result)):
            return result
        if entry := next((entry for entry in entries if entry.covers(result)), None):
            self.excused[result.engine, result.id] = _entry_for(result, entry.reason)
            result.status, result.reason = "xfail", entry.reason
        elif result.status == "pass":
            result.status = "xpass"
            result.reason = f"passes now; update the known failure at {entries[0].where}: {entries[0].reason}"
        elif result.status in FAILURES:
            result.reason = "; ".join(filter(None, [result.reason, entries[0].objection(result)]))
        return result

    def unmatched(self, ids: Sequence[str], engines: Sequence[str]) -> Iterator[str]:
        matched = {entry for id in ids for entry in self._matching(id)} if self.entries else set()
        for entry in self.entries:
            if entry not in matched and any(map(entry.is_for, engines)):
                yield f"{entry.where}: the known failure '{entry.pattern}' matches no case; fix or remove it"


def _grams(text: str, length: int = 6) -> list[str]:
    return [text[start : start + length] for start in range(len(text) - length + 1)]


def _read(path: str) -> list[KnownFailure]:
    errors: list[InputError] = []
    entries = []
    for top in document.read(read_file(path), path, errors.append):
        lists = {key: top[key] for key in top if not key.startswith("x-")} if isinstance(top, Map) else None
        if lists is None or not all(isinstance(items, Seq | None) for items in lists.values()):
            remedy = "map each engine to a list of {cases, expect, reason}"
            raise InputError(f"this is no file of known failures; {remedy}", getattr(top, "where", Where(path, 1)))
        for engine, items in lists.items():
            for index, item in enumerate(items or ()):
                try:
                    entries += _entries(engine, item)
                except InputError as error:
                    errors += [each.at(items.at(index)) for each in error.each()]
    if errors:
        raise InputErrors(errors)
    return entries


def _entries(engine: str, item: Any) -> list[KnownFailure]:
    item = tensors.mapping(item, ("cases", "expect", "seen", "reason"), "a known failure")
    patterns = item["cases"] if isinstance(item.get("cases"), list) else [item.get("cases")]
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns) or not item.get("reason"):
        raise InputError("a known failure needs cases, an id or a list of them, and a reason; add them")
    expect = item.text("expect").lower() if "expect" in item else "fail"
    if expect == "error":
        raise InputError(
            f"an error is never expected; use {', '.join(FAILURES)} or a kind of finding", item.at("expect")
        )
    places = map(patterns.at, count()) if isinstance(patterns, Seq) else [item.at("cases")]
    seen = tensors.field(item, "seen", _size)
    reason = item.text("reason")
    return [KnownFailure(engine, pattern, expect, reason, at, seen) for pattern, at in zip(patterns, places)]


def _size(value: Any) -> Size:
    """Parse `seen`. A measure that it leaves out has no limit."""
    given = tensors.mapping(value, Size._fields, "seen")
    limits = [given.get(name, math.inf) for name in Size._fields]
    if not all(type(limit) in (int, float) and limit >= 0 for limit in limits):
        raise InputError("seen holds numbers of 0 or more, as in seen: {wrong: 3, max_error: 0.01, nonfinite: 0}")
    return Size(*limits)


def _entry_for(result: Result, reason: str) -> KnownFailure:
    found = failure_kinds(result)
    steady = result.status == "fail" and result.outputs and not set(found) & set(ERRATIC)
    size = Size.of(result)
    seen = size._replace(max_error=float(f"{size.max_error:.3g}")) if steady else None
    if found == ["unwritten"] and size.wrong:
        # Unwritten elements hold stale memory, so their errors vary from run to run. Their number does not.
        seen = Size._make((size.wrong, math.inf, math.inf))
    return KnownFailure(result.engine, result.id, ", ".join(found), reason, seen=seen)


def write(path: str, results: Iterable[Result], applied: KnownFailures) -> None:
    """List the failures of a run. Entries already in the file stay, with their reasons, unless it contradicts them."""
    old = KnownFailures(path if os.path.exists(path) else None)
    # To YAML, a C header or a page of headings is all comments.
    is_named = path.lower().endswith((".yaml", ".yml")) or not os.path.isfile(path)
    if not (old.entries or is_named or _HEADING.encode().startswith(read_file(path).strip()[:16])):
        raise InputError("this is no file of known failures, so it is not replaced; choose another name", Where(path))
    dropped: set[KnownFailure] = set()
    entries = []
    for result in results:
        about = old.about(result)
        if result.status in ("pass", "xpass"):
            dropped.update(about)
            continue
        if result.status in FAILURES:
            dropped.update(entry for entry in about if not entry.covers(result))
            reason = result.findings[0].text if result.findings else result.reason or "the output differs"
            entry = _entry_for(result, next((each.reason for each in about if each.covers(result)), reason))
        elif (result.engine, result.id) in applied.excused:
            entry = applied.excused[result.engine, result.id]
        else:
            continue
        # An entry for this one case that does not say how it failed gives way to one that does.
        dropped.update(e for e in about if e[:3] == (result.engine, result.id, "fail") and not e.seen)
        entries.append((entry, about))
    kept = [entry for entry in old.entries if entry not in dropped]
    groups: dict[str, dict[KnownFailure, list[str]]] = {}
    for entry in kept + [entry for entry, about in entries if dropped.issuperset(about)]:
        shared = entry._replace(pattern="", where=Where(""))
        groups.setdefault(entry.engine, {}).setdefault(shared, []).append(entry.pattern)
    atomic.write(path, "".join(f"{line}\n" for line in _lines(groups)))


def _lines(groups: dict[str, dict[KnownFailure, list[str]]]) -> Iterator[str]:
    def quoted(text: str) -> str:
        text = json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
        return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)

    yield _HEADING
    for engine, by_reason in groups.items():
        yield f"{quoted(engine)}:"
        for entry, patterns in by_reason.items():
            yield from (f"  - reason: {quoted(entry.reason)}", f"    expect: {quoted(entry.expect)}")
            if entry.seen:
                limits = (f"{name}: {limit}" for name, limit in entry.seen._asdict().items() if limit < math.inf)
                yield f"    seen: {{{', '.join(limits)}}}"
            yield "    cases:"
            yield from (f"      - {quoted(pattern)}" for pattern in patterns)
