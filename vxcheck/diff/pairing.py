"""Which dump is held against which golden."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from vxcheck import formats
from vxcheck.diff.form import Form
from vxcheck.diff.listing import Dump, Listing
from vxcheck.errors import InputError, Where, suggest


class Pair(NamedTuple):
    """A side is None where the other has no partner."""

    actual: Dump | None
    golden: Dump | None
    form: Form
    skipped: str = ""
    """Why it is not compared, where that is no failure."""


class Rule(NamedTuple):
    """One entry of a map file. Without a golden, the tensor is left out."""

    actual: str
    golden: str | None
    form: Form
    where: Where


def _safe(dump: Dump) -> str:
    """The name as tools write it when they make a file name of `/conv1/Conv:0`."""
    return re.sub(r"[\W_]+", "_", dump.name.removeprefix("Result_0/")).strip("_")


def _numbered(parts: int) -> Callable[[Dump], str]:
    """Rockchip puts the layer's number and op before the tensor's name."""
    prefix = re.compile(r"^\d+_" + "[^_]+_+" * parts)
    return lambda dump: prefix.sub("", _safe(dump)) if dump.shape else _safe(dump)


# Ever looser names. Each pairs what the earlier ones left over, and only where it is unique on both sides.
_NAMES: tuple[Callable[[Dump], str], ...] = (
    lambda dump: dump.id, lambda dump: dump.stem, lambda dump: dump.name, _safe, _numbered(0), _numbered(1),
)  # fmt: skip


def pair_up(actual: Listing, golden: Listing, form: Form, rules: Iterable[Rule] = ()) -> list[Pair]:
    """Every tensor of both sides: first in the order of the map, then in natural order, then goldens left over."""
    rules = list(rules)
    if not rules and (actual.single or golden.single):
        return [_single(actual, golden, form)]
    pairs = _mapped(actual.dumps, golden.dumps, rules)
    used = {dump for pair in pairs for dump in pair[:2]}
    left = [dump for dump in actual.dumps if dump not in used]
    spare = [dump for dump in golden.dumps if dump not in used]
    partners = _by_name(left, spare)
    paired = (
        {dump.name: dump for dump in (*partners, *(pair.actual for pair in pairs)) if dump}
        if len(partners) < len(left)
        else {}
    )
    for dump in sorted(left, key=Dump.order):
        twin = None if dump in partners else paired.get(dump.name)
        skipped = f"{twin.id} is the same tensor" if twin and twin.native != dump.native else ""
        pairs.append(Pair(dump, partners.get(dump), form, skipped))
    taken = set(partners.values())
    return pairs + [Pair(None, dump, form) for dump in sorted((d for d in spare if d not in taken), key=Dump.order)]


def _by_name(actual: list[Dump], golden: list[Dump]) -> dict[Dump, Dump]:
    partners: dict[Dump, Dump] = {}
    for name in _NAMES:
        mine, theirs = _grouped(actual, name), _grouped(golden, name)
        for key, group in mine.items():
            if len(theirs.get(key, ())) != 1:
                continue
            if len(group) == 2 and group[0].native != group[1].native and group[0].name == group[1].name:
                # Qualcomm's tools can write a tensor both as float32 and in its own type.
                group = [dump for dump in group if dump.native == _holds_integers(theirs[key][0])]
            if len(group) == 1:
                partners[group[0]] = theirs[key][0]
        taken = set(partners.values())
        actual, golden = [dump for dump in actual if dump not in partners], [d for d in golden if d not in taken]
        if not (actual and golden):
            break
    return partners


def _holds_integers(dump: Dump) -> bool:
    dtype = formats.describe(dump.path, dump.key)[0]
    return dtype is not None and dtype.is_integer


def _grouped(dumps: Iterable[Dump], name: Callable[[Dump], str]) -> dict[str, list[Dump]]:
    groups = defaultdict(list)
    for dump in dumps:
        groups[name(dump)].append(dump)
    return groups


def _single(actual: Listing, golden: Listing, form: Form) -> Pair:
    """One tensor against another, or against its namesake in an archive or folder."""
    if len(actual.dumps) == 1 == len(golden.dumps):
        return Pair(actual.dumps[0], golden.dumps[0], form)
    if partners := _by_name(actual.dumps, golden.dumps):
        return Pair(*partners.popitem(), form)
    one, many = (actual, golden) if actual.single else (golden, actual)
    listed = ", ".join(dump.id for dump in many.dumps[:24]) or "it holds no tensor"
    raise InputError(f"the other side has no {one.dumps[0].stem!r}; name a file, or a member as a.npz#key: {listed}")


def _mapped(actual: list[Dump], golden: list[Dump], rules: list[Rule]) -> list[Pair]:
    if not rules:
        return []
    mine, theirs = _Index(actual), _Index(golden)
    pairs = []
    for rule in rules:
        dump = mine.find(rule.actual, rule.where)
        if rule.golden is None:
            partner = theirs.find(rule.actual, rule.where)
            if dump or partner:
                pairs.append(Pair(dump, partner, rule.form, f"left out by {rule.where}"))
            continue
        partner = theirs.find(rule.golden, rule.where)
        if partner is None and dump and rule.golden == rule.actual:
            partner = _by_name([dump], golden).get(dump)
        if partner is None:
            raise InputError(f"no golden is named {rule.golden!r}; {theirs.nearest(rule.golden)}", rule.where)
        pairs.append(Pair(dump, partner, rule.form))
    return pairs


class _Index:
    """Dumps by any name that a map may use for them."""

    def __init__(self, dumps: list[Dump]) -> None:
        names = (*_NAMES[:3], lambda dump: os.path.basename(dump.id), lambda dump: os.path.basename(dump.stem))
        self.groups = [_grouped(dumps, name) for name in (*names, lambda dump: os.path.basename(dump.name))]

    def find(self, name: str, where: Where) -> Dump | None:
        found = next((group[name] for group in self.groups if name in group), [])
        if len(found) > 1:
            raise InputError(f"{name!r} fits both {found[0].id} and {found[1].id}; write the whole name", where)
        return found[0] if found else None

    def nearest(self, name: str) -> str:
        return suggest(name, list(self.groups[2])[:2000])
