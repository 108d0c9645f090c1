"""The lengths of axes: the usual ones, and the long ones that a thin tensor gets."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from vxcheck.ir.draw import COUNT, RANK, SIZE, Choice

LONGEST = 70_000
_BLOCKS = (4, 8, 8, 16, 16, 32, 64, 128, 6, 10, 12, 100)
_LIMITS = {128: 6, 256: 9, 512: 4, 1024: 3, 2048: 2, 4096: 4, 32_767: 1, 65_535: 5}
"""The sizes of tables, tiles, thread blocks, grids and 16-bit counters, with how often each is passed."""
_ROOM = ((130, 65), (600, 4), (5000, 1), (LONGEST * 2, 0))
"""Beside an axis up to this long, the others exceed their least length by at most so much."""


def usual(random: Random, low: int, high: int) -> int:
    """Mostly small; otherwise beside a multiple of a block, or any length."""
    chance = random.random()
    if chance < 0.2:
        return random.randint(low, high)
    if chance < 0.45:
        block = random.choice((4, 8, 8, 16, 16, 32))
        length = block * random.randint(1, max(high // block, 1)) + random.randint(-1, 1)
        if low <= length <= high:
            return length
    return low + random.randint(0, min(high - low, 5))


def _long(random: Random, constants: Sequence[int]) -> int:
    chance = random.random()
    if constants and chance < 0.3:
        return random.choice(constants) + random.choice((0, 0, 1, 2, -1))
    if chance < 0.3:
        return random.randint(7, 130)
    if chance < 0.58:
        block = random.choice(_BLOCKS)
        return block * random.randint(1, 8) + random.choice((0, 0, 1, -1, random.randrange(block)))
    if chance < 0.66:
        return round(LONGEST ** random.uniform(0.35, 1))
    (limit,) = random.choices(list(_LIMITS), list(_LIMITS.values()))
    return limit + random.choice((1, 1, 2, 2, 3, 0, random.randint(4, 70)))


def stretched(choices: Sequence[Choice], random: Random, longest: int, constants: Sequence[int] = ()) -> list[Choice]:
    """With one axis long and the others thin, or with a count or the rank past its usual range.

    `constants` are numbers that the kernel's code compares with.
    """
    changed = list(choices)
    sizes = [i for i, choice in enumerate(choices) if choice.question == SIZE]
    counts = [i for i, choice in enumerate(choices) if choice.question in (COUNT, RANK) and choice.options > 1]
    if counts and (not sizes or random.random() < 0.2):
        question, _, options = choices[at := random.choice(counts)]
        value = options + random.randrange(2 if question == RANK else random.choice((3, 6, 14)))
        changed[at] = Choice(question, value, options)
    elif sizes:
        length = _long(random, constants)
        while length > longest:
            length //= 16
        room = next(room for most, room in _ROOM if length <= most)
        for at in sizes:
            changed[at] = changed[at]._replace(value=changed[at].value % (room + 1))
        # Two long axes fill more than one tile each way.
        for at in random.sample(sizes, min(len(sizes), 1 + (length <= 300 and random.random() < 0.2))):
            changed[at] = changed[at]._replace(value=length - 1)
            length = random.randint(7, 130)
    return changed
