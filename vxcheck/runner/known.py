"""Known failures: an engine's faults, kept outside the specs."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from vxcheck import atomic
from vxcheck.errors import InputError, InputErrors, Where
from vxcheck.runner.check import expect_failure
from vxcheck.spec import document, tensors
from vxcheck.spec.document import Map, Seq
from vxcheck.spec.load import read_file
from vxcheck.verdict.result import Result

FAILURES = ("fail", "crash", "timeout")


class KnownFailure(NamedTuple):
    engine: str
    """An engine's name, its kind before the colon, or *."""
    pattern: str
    """A case's id, in which * stands for any text."""
    expect: str
    """A status of `FAILURES`, or a kind of finding."""
    reason: str
    where: Where = Where("")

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

    def covers(self, result: Result) -> bool:
        kinds = [finding.kind for finding in result.findings] if result.status == "fail" else []
        return result.status in FAILURES and self.expect in (result.status, *kinds)


class KnownFailures:
    def __init__(self, path: str | None = None) -> None:
        self.entries = _read(path) if path else []
        self._exact: dict[str, list[KnownFailure]] = {}
        patterns = []
        for entry in self.entries:
            if "*" in entry.pattern:
                patterns.append((entry, [gram for piece in entry.pattern.split("*") for gram in _grams(piece)]))
            else:
                self._exact.setdefault(entry.pattern, []).append(entry)
        # Each pattern is filed under its rarest few letters, so that an id meets only those that may match it.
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

    def apply(self, result: Result) -> Result:
        """A failure of the expected kind becomes `xfail` and a pass `xpass`. Another kind of failure stays one."""
        if not self.entries or not (entries := self.about(result)):
            return result
        if entry := next((entry for entry in entries if entry.covers(result)), None):
            return expect_failure(result, entry.reason)
        entry = entries[0]
        if result.status == "pass":
            return expect_failure(result, f"passes now; update the known failure at {entry.where}: {entry.reason}")
        if result.status in FAILURES:
            result.reason = "; ".join(filter(None, [result.reason, f"{entry.where} expects '{entry.expect}' instead"]))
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
    item = tensors.mapping(item, ("cases", "expect", "reason"), "a known failure")
    patterns = item["cases"] if isinstance(item.get("cases"), list) else [item.get("cases")]
    if not patterns or not all(isinstance(pattern, str) for pattern in patterns) or not item.get("reason"):
        raise InputError("a known failure needs cases, an id or a list of them, and a reason; add them")
    expect = item.text("expect").lower() if "expect" in item else "fail"
    if expect == "error":
        raise InputError(
            f"an error is never expected; use {', '.join(FAILURES)} or a kind of finding", item.at("expect")
        )
    places = map(patterns.at, count()) if isinstance(patterns, Seq) else [item.at("cases")]
    return [KnownFailure(engine, pattern, expect, item.text("reason"), at) for pattern, at in zip(patterns, places)]


def write(path: str, results: Iterable[Result], applied: KnownFailures) -> None:
    """List the failures of a run. Entries already in the file stay, with their reasons, unless it refutes them."""
    old = KnownFailures(path if os.path.exists(path) else None)
    refuted, entries = set(), []
    for result in results:
        if result.status in ("pass", "xpass"):
            refuted |= set(old.about(result))
        elif result.status == "xfail":
            entries += [e._replace(pattern=result.id) for e in applied.about(result) if e.reason == result.reason][:1]
        elif result.status in FAILURES:
            refuted |= {entry for entry in old.about(result) if not entry.covers(result)}
            reason = result.findings[0].text if result.findings else result.reason or "the output differs"
            reason = next((entry.reason for entry in old.about(result) if entry.covers(result)), reason)
            entries.append(KnownFailure(result.engine, result.id, result.status, reason))
    kept = [entry for entry in old.entries if entry not in refuted]
    standing = set(kept)
    fresh = [e for e in entries if not standing.intersection(old.about(Result(e.pattern, "", e.engine, "fail")))]
    groups: dict[str, dict[tuple[str, str], list[str]]] = {}
    for entry in kept + fresh:
        groups.setdefault(entry.engine, {}).setdefault((entry.expect, entry.reason), []).append(entry.pattern)
    atomic.write(path, "".join(f"{line}\n" for line in _lines(groups)))


def _lines(groups: dict[str, dict[tuple[str, str], list[str]]]) -> Iterator[str]:
    def quoted(text: str) -> str:
        text = json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
        return "".join(letter if letter.isprintable() else f"\\U{ord(letter):08x}" for letter in text)

    yield "# Known failures, for `vxcheck run --known-failures`. In a case's id, * stands for any text."
    for engine, by_reason in groups.items():
        yield f"{quoted(engine)}:"
        for (expect, reason), patterns in by_reason.items():
            yield from (f"  - reason: {quoted(reason)}", f"    expect: {quoted(expect)}", "    cases:")
            yield from (f"      - {quoted(pattern)}" for pattern in patterns)
