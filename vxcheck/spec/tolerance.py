"""Tolerances, as a spec or the command line states them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from vxcheck.errors import InputError, suggest
from vxcheck.key_values import key_values

WORDS = ("auto", "exact", "bitwise")
_NUMBERS = ("abs", "rel", "ulp", "steps", "rms_range", "sqnr_db", "cosine", "bias")
KEYS = (*_NUMBERS, "wrap", "outliers")


class Outliers(NamedTuple):
    fraction: float
    abs: float


class Tolerance(NamedTuple):
    """One of the words, or `limits`, every stated one of which must hold."""

    kind: Literal["auto", "exact", "bitwise", "limits"] = "auto"
    abs: float | None = None
    rel: float | None = None
    ulp: float | None = None
    steps: int | None = None
    wrap: bool = False
    rms_range: float | None = None
    sqnr_db: float | None = None
    cosine: float | None = None
    bias: float | None = None
    outliers: Outliers | None = None

    def plain(self) -> str | dict[str, Any]:
        """As a spec writes it; `parse` reads it back."""
        if self.kind != "limits":
            return self.kind
        stated = {key: value for key in KEYS if (value := getattr(self, key)) is not None and value is not False}
        return stated | ({"outliers": self.outliers._asdict()} if self.outliers else {})

    def __str__(self) -> str:
        plain = self.plain()
        if isinstance(plain, str):
            return plain
        nested = {f"outliers.{key}": value for key, value in plain.pop("outliers", {}).items()}
        return ",".join(f"{key}={str(value).lower()}" for key, value in (plain | nested).items())


AUTO, EXACT, BITWISE = Tolerance(), Tolerance("exact"), Tolerance("bitwise")


def parse(value: Any) -> Tolerance:
    """From a word, a mapping, or pairs such as `abs=1e-5,rel=1e-3` and `outliers.fraction=0.01`."""
    if isinstance(value, Tolerance):
        return value
    if isinstance(value, str):
        if "=" in value:
            return parse(_pairs(value))
        if value.lower() not in WORDS:
            raise InputError(f"unknown tolerance '{value}'; {suggest(value, WORDS)} (limits are written abs=1e-5)")
        return {"auto": AUTO, "exact": EXACT, "bitwise": BITWISE}[value.lower()]
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"tolerance {value!r:.60} names no limit; write a word, or a limit such as {{abs: 1e-5}}")
    for key in value:
        if key not in KEYS:
            raise InputError(f"unknown tolerance key '{key}'; {suggest(key, KEYS)}")
    limits: dict[str, Any] = {key: _number(key, value[key]) for key in _NUMBERS if key in value}
    wrap = value.get("wrap", False)
    if not isinstance(wrap, bool) or (wrap and "steps" not in limits):
        raise InputError("wrap is true or false and goes with steps; write {steps: 1, wrap: true}")
    outliers = value.get("outliers")
    if "outliers" in value:
        if not isinstance(outliers, Mapping) or set(outliers) != {"fraction", "abs"}:
            raise InputError("outliers needs both its keys; write outliers: {fraction: 0.01, abs: 0.5}")
        outliers = Outliers(_number("fraction", outliers["fraction"]), _number("abs", outliers["abs"]))
    elif not limits:
        raise InputError("this tolerance names no limit; add one, such as steps: 1")
    return Tolerance("limits", **limits, wrap=wrap, outliers=outliers)


def _number(key: str, value: Any) -> Any:
    low, high = {"sqnr_db": (-1e3, 1e3), "cosine": (-1, 1), "fraction": (0, 1)}.get(key, (0, 1e308))
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        wanted = f"a number from {low:g} to {high:g}" if high < 1e308 else "a finite number, 0 or more"
        raise InputError(f"tolerance {key} cannot be {value!r:.40}; give {wanted}")
    if key == "steps" and value != math.floor(value):
        raise InputError(f"tolerance steps cannot be {value}; give a whole number")
    return int(value) if key == "steps" else value


def _pairs(text: str) -> dict[str, Any]:
    pairs: dict[str, Any] = {}
    for path, value in key_values(text.split(","), f"tolerance '{text}'").items():
        word = value or ""
        outer, _, key = path.rpartition(".")
        place = pairs.setdefault(outer, {}) if outer else pairs
        if not isinstance(place, dict) or key in place:
            raise InputError(f"tolerance '{text}' gives '{path}' twice; keep one")
        try:
            place[key] = word == "true" if word in ("true", "false") else int(word) if word.isdigit() else float(word)
        except ValueError:
            raise InputError(f"cannot read '{path}' in tolerance '{text}'; write abs=1e-5,rel=1e-3") from None
    return pairs
