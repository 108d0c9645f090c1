"""Judging pairs of dumps, in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from vxcheck import formats
from vxcheck.diff.converting import converted
from vxcheck.diff.listing import Dump
from vxcheck.diff.loading import load
from vxcheck.diff.pairing import Pair
from vxcheck.errors import InputError, Where
from vxcheck.tensor.tensor import Tensor
from vxcheck.verdict.compare import compare
from vxcheck.verdict.expected import Expected
from vxcheck.verdict.picture import picture
from vxcheck.verdict.result import INVALID, Finding, LayerErrors, Result, Stats, Status

ENGINE = "diff"
EXPLAINED = 100
"""This many failures are diagnosed: the first ones have the cause, and diagnosis is the slow part."""
_OF_ROUNDING = frozenset({"unknown", "tolerance", "precision", "rounding"})


@dataclass
class Judge:
    partial: bool = False
    """Whether a tensor without a partner is skipped, not failed."""
    pictures: bool = False
    """Whether results carry what the HTML report draws."""
    on_failure: Callable[[Result, Tensor, Expected], None] | None = None
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed along the way."""
    failures: int = 0
    turned: bool = False
    """Whether a layout has applied to some tensor."""

    def all(self, pairs: Sequence[Pair]) -> Iterator[Result]:
        """A file that cannot be read is the error of its own pair."""
        return map(self._guarded, pairs)

    def _guarded(self, pair: Pair) -> Result:
        try:
            return self.one(pair)
        except InputError as error:
            return _result(pair, "error", findings=[Finding(INVALID, str(error))])

    def one(self, pair: Pair) -> Result:
        if pair.skipped:
            return _result(pair, "skip", pair.skipped)
        if pair.actual is None or pair.golden is None:
            return self.unmatched(pair)
        started = time.perf_counter()
        actual, expected = self._tensors(pair.actual, pair.golden, pair)
        stats = compare(actual, expected)
        result = _result(pair, "pass" if stats.passed else "fail", outputs=[stats])
        if stats.compared and self.pictures:
            error = 0.0 if stats.sqnr_db is None else 10 ** (-max(stats.sqnr_db, -6000) / 20)
            result.layer = LayerErrors(total=error)
        if not stats.passed:
            self.failures += 1
            if self.failures <= EXPLAINED:
                result.findings = _causes((pair.actual, pair.golden), actual, expected, stats)
                stats.picture = picture(actual, expected, stats) if self.pictures else None
            if self.on_failure:
                self.on_failure(result, actual, expected)
        result.seconds = time.perf_counter() - started
        return result

    def _tensors(self, actual: Dump, golden: Dump, pair: Pair) -> tuple[Tensor, Expected]:
        got, want, layout = load(actual, golden, pair.form, self.notes.append)
        self.turned |= layout is not None
        try:
            return converted(got, want, pair.form, layout, lambda note: self.notes.append(f"{actual}: {note}"))
        except InputError as error:
            raise error.at(Where(str(golden))) from None

    def unmatched(self, pair: Pair, partners: str = "no golden") -> Result:
        lacking = "no dump" if pair.actual is None else partners
        if self.partial:
            return _result(pair, "skip", f"{lacking} has its name")
        text = f"{lacking} has this name; pair it in a --map file, or skip such tensors with --partial"
        return _result(pair, "fail", findings=[Finding("missing" if pair.actual is None else "unmatched", text)])


def _result(
    pair: Pair, status: Status, reason: str = "", outputs: Sequence[Stats] = (), findings: Sequence[Finding] = ()
) -> Result:
    dump = pair.actual or pair.golden
    assert dump
    place = str(pair.golden or dump)
    return Result(dump.id, ENGINE, ENGINE, status, list(outputs), list(findings), reason, file=place)


def _causes(dumps: tuple[Dump, Dump], actual: Tensor, expected: Expected, stats: Stats) -> list[Finding]:
    from vxcheck.diff.hints import hints, rounding_noise
    from vxcheck.verdict.diagnose import from_tensors

    if formats.format_of(dumps[0].path) is None:
        problem = "no tensor format has this suffix, and the bytes differ"
        remedy = "name dumps .bin if raw or .txt if text, and leave other files out in a --map file, as 'NAME: null'"
        return [Finding("format", f"{problem}; {remedy}")]
    own, found = list(hints(dumps, actual, expected, stats)), from_tensors(actual, expected, stats)
    is_open = not own and _OF_ROUNDING.issuperset(finding.kind for finding in found)
    if is_open and (noise := rounding_noise(actual, expected, stats)):
        # An exact account of the errors, such as truncation, says more than their size does.
        exact = [each for each in found if "rounded to" in each.text or "truncation" in each.text]
        return [*exact, noise]
    return merged(own, found)


def merged(own: list[Finding], found: list[Finding]) -> list[Finding]:
    """What the files show, and then what diagnosis adds to it."""
    said = {"unknown", *(finding.kind for finding in own)} if own else set()
    return own + [finding for finding in found if finding.kind not in said]
