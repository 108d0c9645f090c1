"""What a plain YAML scalar means in a spec. Stock YAML reads 1e-5 as text, 010 as 8, 12:30 as 750 and `no` as false."""

from __future__ import annotations

import math
import re
from typing import Any

_WORDS: dict[str, Any] = {"": None, "~": None, "null": None, "true": True, "false": False, "-0": -0.0}
_WORDS |= {
    sign + word: float(sign + word.lstrip("."))
    for sign in ("", "+", "-")
    for word in ("inf", ".inf", "infinity", "nan", ".nan")
}
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_WHOLE = r"(?:0|[1-9][0-9]*(?:_[0-9]+)*)"
_NUMBER = re.compile(
    rf"""(?P<float> [-+]? (?: (?:{_WHOLE}\.(?:{_DIGITS})? | \.{_DIGITS}) (?:e[-+]?[0-9]+)? | {_WHOLE}e[-+]?[0-9]+ ) ) f?
       | (?P<int> [-+]? (?: {_WHOLE} | 0x[0-9a-f]+(?:_[0-9a-f]+)* | 0b[01]+(?:_[01]+)* | 0o[0-7]+ ) )
         (?:ul{{0,2}}|l{{1,2}}u?)?
       | (?P<hex> [-+]? 0x[0-9a-f]+(?:\.[0-9a-f]*)? p[-+]?[0-9]{{1,4}} ) f?""",
    re.VERBOSE | re.IGNORECASE,
)
LEADING_ZERO = re.compile(r"[-+]?0[0-9][0-9._]*")


def resolve(text: str) -> Any:
    """A number, a boolean or None; anything else stays text."""
    match = _NUMBER.fullmatch(text) if len(text) < 400 and text != "-0" else None
    if match is None:
        return _WORDS.get(text.lower(), text) if len(text) < 10 else text
    if match.lastgroup == "int":
        return whole if abs(whole := int(match["int"], 0)) < 1 << 1023 else text
    try:
        value = float(match["float"]) if match.lastgroup == "float" else float.fromhex(match["hex"])
    except OverflowError:
        return text
    return text if math.isinf(value) else value


def not_a_number(value: Any) -> str:
    """Why `value` is no number, and what to write instead."""
    if not isinstance(value, str):
        return f"found {show(value)} where a number belongs; write a number"
    if LEADING_ZERO.fullmatch(value):
        remedy = "C reads a leading zero as octal and YAML as decimal, so drop it"
    elif "//" in value or "/*" in value:
        remedy = "a YAML comment starts with #"
    elif ";" in value:
        remedy = "separate values with commas, and write decimals with a point"
    elif len(value.split()) > 1:
        remedy = "put a comma between values"
    elif not isinstance(resolve(value), str):
        remedy = "remove the quotes"
    elif _NUMBER.fullmatch(value):
        remedy = "no dtype holds so large a value, so write a smaller one, or inf"
    elif "\N{MINUS SIGN}" in value or "\N{EN DASH}" in value:
        remedy = "write the minus sign as a plain -"
    else:
        remedy = "write a number such as 3, -0.5, 1e-5, 0x1F, inf or nan"
    return f"{show(value)} is not a number; {remedy}"


def show(value: Any) -> str:
    """A value as an error message quotes it."""
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
