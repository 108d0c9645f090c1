"""Which dump is held against which golden."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote

from vxcheck import formats
from vxcheck.diff.form import Form
from vxcheck.diff.listing import Dump, Listing
from vxcheck.errors import InputError, Where, suggest

_CUT_FROM = 100
"""A shorter name is taken to be whole."""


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


class Pairing(NamedTuple):
    pairs: list[Pair]
    ordered: bool = False
    """Whether they are known to stand in the order in which the layers ran."""
    ignored: tuple[str, ...] = ()
    """The paths of documents and hidden files that one side alone has."""


def _escaped(dump: Dump) -> str:
    """The name as tools write it when they make a file name of `/conv1/Conv:0`."""
    return re.sub(r"\W", "_", unquote(dump.name.removeprefix("Result_0/")))


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_")


def loose_name(dump: Dump) -> str:
    return _squeezed(_escaped(dump))


def _numbered(parts: int) -> Callable[[Dump], str]:
    """Rockchip puts the layer's number and op before the tensor's name."""
    prefix = re.compile(r"^\d+_" + "[^_]+_+" * parts)
    return lambda dump: prefix.sub("", loose_name(dump)) if dump.shape else loose_name(dump)


# Ever looser names. Each pairs what the earlier ones left over, and only where it is unique on both sides.
_NAMES: tuple[Callable[[Dump], str], ...] = (
    lambda dump: dump.id, lambda dump: dump.stem, lambda dump: dump.name,
    _escaped, loose_name, _numbered(0), _numbered(1),
    lambda dump: _squeezed(dump.alias) or loose_name(dump),
)  # fmt: skip


def pair_up(actual: Listing, golden: Listing, form: Form, rules: Iterable[Rule] = (), whole: bool = False) -> Pairing:
    """Every tensor of both sides: first in the order of the map, then in the layers' order, then goldens left over.

    Unless `whole` is set, one tensor is paired with the other side's only one or its namesake, and the rest left out.
    """
    rules = list(rules)
    are_lone = all(len(side.dumps) == 1 and side.dumps[0].id == side.dumps[0].key for side in (actual, golden))
    if not (rules or whole) and (actual.single or golden.single or are_lone):
        return Pairing([_single(actual, golden, form)])
    actual, golden, ignored = _with_shared_others(actual, golden)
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
    left, is_known = _in_order(left, partners, actual.ordered, golden)
    ordered = not partners or (is_known and all(pair.skipped for pair in pairs))
    for dump in left:
        twin = None if dump in partners else paired.get(dump.name)
        skipped = f"{twin.id} is the same tensor" if twin and twin.native != dump.native else ""
        pairs.append(Pair(dump, partners.get(dump), form, skipped))
    taken = set(partners.values())
    lost = [dump for dump in spare if dump not in taken]
    pairs += [Pair(None, dump, form) for dump in (lost if golden.ordered else sorted(lost, key=Dump.order))]
    return Pairing(pairs, ordered, ignored)


def _with_shared_others(actual: Listing, golden: Listing) -> tuple[Listing, Listing, tuple[str, ...]]:
    """A file that both sides have may be a dump, whatever its name. Also returns the paths of the rest."""

    def name(dump: Dump) -> str:
        return dump.stem if formats.format_of(dump.path) else dump.id

    filled = [dump for dump in (*actual.others, *golden.others) if os.path.getsize(dump.path)]
    shared = {*map(name, actual.others)} & {*map(name, golden.others)} & {*map(name, filled)}
    ignored = tuple(dump.path for dump in filled if name(dump) not in shared)
    actual, golden = (
        side._replace(dumps=side.dumps + [dump for dump in side.others if name(dump) in shared])
        for side in (actual, golden)
    )
    return actual, golden, ignored


def _in_order(dumps: list[Dump], partners: dict[Dump, Dump], ordered: bool, golden: Listing) -> tuple[list[Dump], bool]:
    """In an archive's own order, else in natural order; and whether that is the order in which they ran."""
    if ordered:
        return dumps, True
    dumps = sorted(dumps, key=Dump.order)
    if golden.ordered:
        places: dict[Dump | None, int] = {dump: place for place, dump in enumerate(golden.dumps)}
        return sorted(dumps, key=lambda dump: places.get(partners.get(dump), len(places))), True
    # As in 03_conv and 04_relu, or layer3 and layer4.
    counted = [re.match(r"(\D*)(\d{1,18})", dump.id) for dump in partners]
    starts = {(found[1], int(found[2])) for found in counted if found}
    is_counted = len(starts) == len(counted) and len({prefix for prefix, _ in starts}) == 1
    return dumps, is_counted or all(dump.numbered for dump in partners)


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
    return partners | _by_cut_names(actual, golden)


def _by_cut_names(actual: list[Dump], golden: list[Dump]) -> dict[Dump, Dump]:
    """A converter's joined names may be too long for a file, which then has the start or the end of one."""
    mine, theirs = (
        {dump: loose_name(dump) for dump in side if len(dump.stem) >= _CUT_FROM} for side in (actual, golden)
    )
    found = {
        dump: [other for other, whole in theirs.items() if whole.startswith(part) or whole.endswith(part)]
        for dump, part in mine.items()
    }
    claims = Counter(other for others in found.values() for other in others)
    return {dump: others[0] for dump, others in found.items() if len(others) == 1 == claims[others[0]]}


def _holds_integers(dump: Dump) -> bool:
    dtype = dump.own_dtype()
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
        self.groups.append(_grouped(dumps, lambda dump: dump.alias))

    def find(self, name: str, where: Where) -> Dump | None:
        found = next((group[name] for group in self.groups if name in group), [])
        if len(found) > 1:
            raise InputError(f"{name!r} fits both {found[0].id} and {found[1].id}; write the whole name", where)
        return found[0] if found else None

    def nearest(self, name: str) -> str:
        return suggest(name, list(self.groups[2])[:2000])
