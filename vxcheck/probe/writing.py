"""Writing what a probe found as a profile, with a comment on each line."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from vxcheck.ir.profile import Clause
from vxcheck.probe.behaviours import Behaviour
from vxcheck.probe.search import Found
from vxcheck.spec.profile import FORMAT_VERSION, plain_rule
from vxcheck.spec.yaml_output import comment, flow
from vxcheck.tensor.dtypes import DType

HEADER = "# Written by `vxcheck probe`"
_FEWEST = 3
"""A shortcut that this many ops take, and most of those tried, is taken to be the whole engine's."""
_ENGINE_WIDE = {"store": ("truncate", "either"), "subnormals": ("flush", "flush")}
"""What the ops that were tried show, and what the others are then allowed."""


def _engine_wide(found: Sequence[Found]) -> list[tuple[DType, Behaviour]]:
    lines = []
    for setting, (shown, allowed) in _ENGINE_WIDE.items():
        tried = Counter(each.subject.dtype for each in found if setting in each.topics)
        taken = Counter(each.subject.dtype for each in found for b in each.behaviours if b[:2] == (setting, shown))
        for dtype, count in taken.items():
            if count >= _FEWEST and 2 * count > tried[dtype]:
                why = f"{count} of the {tried[dtype]} ops tried {shown}, so the others may"
                lines.append((dtype, Behaviour(setting, allowed, why)))
    return lines


def render(found: Sequence[Found], engine: str, version: str, unexplained: Sequence[str]) -> str:
    ops: dict[tuple[DType, Behaviour], list[str]] = defaultdict(list, {line: [] for line in _engine_wide(found)})
    for (names, dtype), _, behaviours in found:
        for behaviour in behaviours:
            ops[dtype, behaviour] += names
    dtypes: dict[tuple[tuple[str, ...], Behaviour], list[DType]] = defaultdict(list)
    for (dtype, behaviour), listed in ops.items():
        dtypes[tuple(sorted(set(listed))), behaviour].append(dtype)
    lines = [f"{HEADER}.", *comment(f"The arithmetic of {engine} {version}".strip() + ".")]
    if unexplained:
        lines += comment(f"No named behaviour explains these, so they get no line: {', '.join(unexplained)}.")
    lines += [f"vxcheck: {FORMAT_VERSION}", "rules:" if dtypes else "rules: []"]
    # A later line wins, so those for every op come first.
    for (names, behaviour), kinds in sorted(dtypes.items(), key=lambda item: (bool(item[0][0]), item[0][1].setting)):
        rule = f"  - {flow(plain_rule(Clause(names, tuple(kinds), {behaviour.setting: behaviour.value})))}"
        lines.append(f"{rule}  # {behaviour.comment}")
    return "\n".join(lines) + "\n"
