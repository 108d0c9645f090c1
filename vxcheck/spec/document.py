"""YAML text as mappings and lists that know their lines, built in one pass over the parser's events."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any, TypeVar

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent, SequenceStartEvent

from vxcheck import limits
from vxcheck.errors import InputError, Where, suggest
from vxcheck.spec.scalars import resolve, show

T = TypeVar("T")
SUGGESTIONS = 10
"""How many errors of a case get a spelling suggestion from the user's own names, which may be very many."""
_VARIABLE = re.compile(r"\$[^\W\d]\w*")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,30})\.[0-9]+(?:e[-+][0-9][0-9])?").fullmatch
# Every case of a sweep holds its tensors' places.
_shared_place = lru_cache(maxsize=1024)(Where)


class Variable(str):
    """A `$name` that a sweep fills in."""

    __slots__ = ()


class Seq(list[Any]):
    __slots__ = ("breaks", "depth", "readings", "size", "variables", "where")

    def __init__(self, where: Where, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self.where = where
        self.breaks: list[tuple[int, int]] = []
        """The first index on each line, and that line."""
        self.variables: dict[str, Where] = {}
        self.size = self.depth = 1
        self.readings: dict[Hashable, Any] = {}

    def read_once(self, key: Hashable, read: Callable[[], T]) -> T:
        """What `read` makes of the list, which a sweep or an alias may put in any number of places."""
        if key not in self.readings:
            self.readings[key] = read()
        reading: T = self.readings[key]
        return reading

    def at(self, index: int) -> Where:
        found = bisect_right(self.breaks, index, key=lambda entry: entry[0])
        return Where(self.where.file, self.breaks[found - 1][1]) if found else self.where


class Map(dict[str, Any]):
    __slots__ = ("depth", "lines", "size", "variables", "where", "written")

    def __init__(self, where: Where) -> None:
        self.where = where
        self.lines: dict[str, int] = {}
        self.written: dict[str, str] = {}
        """The text of each scalar, so that `name: 1.10` stays 1.10."""
        self.variables: dict[str, Where] = {}
        self.size = self.depth = 1

    def at(self, key: str) -> Where:
        return _shared_place(self.where.file, self.lines.get(key, self.where.line))

    def take(self, other: Map, key: str) -> None:
        """Copy one entry of `other`, with its line."""
        self[key] = other[key]
        self.lines[key] = other.lines[key]
        self.written.pop(key, None)
        if key in other.written:
            self.written[key] = other.written[key]

    def find_variables(self) -> Map:
        self.variables = {}
        for key, value in self.items():
            if type(value) is Variable:
                self.variables.setdefault(value[1:], self.at(key))
            elif isinstance(value, Map | Seq) and value.variables:
                _add_variables(self.variables, value)
        return self

    def text(self, key: str) -> str:
        value = self[key]
        if value is None or isinstance(value, Map | Seq):
            raise InputError(f"'{key}' is {show(value)}; give text", self.at(key))
        return value if isinstance(value, str) else self.written.get(key, str(value))

    def unknown(self, known: Iterable[str], what: str) -> list[InputError]:
        return [
            InputError(f"unknown key '{key}' in {what}; {suggest(key, known)}", self.at(key))
            for key in self
            if key not in known and not key.startswith("x-")
        ]


def _add_variables(variables: dict[str, Where], part: Map | Seq) -> None:
    for name, where in part.variables.items():
        variables.setdefault(name, where)


def _size(value: Any) -> int:
    """How many values a part expands to. A long string counts as several."""
    return value.size if isinstance(value, Map | Seq) else len(value) // 64 if isinstance(value, str) else 0


def read(content: bytes, file: str, report: Callable[[InputError], None]) -> list[Any]:
    """The documents of a file that are not empty. Errors that do not stop the reading go to `report`."""
    loader = yaml.CBaseLoader(content)
    try:
        return _EventReader(loader.get_event, file, report).documents()
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{error.reason}; save the file as UTF-8 text", Where(file, line)) from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content, file) from None
    finally:
        loader.dispose()


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes, file: str) -> InputError:
    # A missing colon is noticed only on the next line.
    mark = error.context_mark if "simple key" in (error.context or "") else error.problem_mark
    line = mark.line if mark else 0
    source = b"".join(content.splitlines()[line : line + 1])
    if b"\t" in source[: len(source) - len(source.lstrip())]:
        remedy = "indent with spaces, not tabs"
    elif "\N{NO-BREAK SPACE}".encode() in source:
        remedy = "this line holds a no-break space, so retype its spaces"
    elif b"${" in source:
        remedy = "write a sweep's name as $name, without braces"
    elif "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        remedy = "a backslash in double quotes is an escape, so use single quotes"
    elif "flow" in (error.context or "") and error.context_mark:
        remedy = f"check the commas and brackets from line {error.context_mark.line + 1}; quote text that holds any"
    else:
        remedy = "check the indentation, and quote text that holds ': ' or starts with a symbol"
    return InputError(f"not valid YAML: {error.problem}; {remedy}", Where(file, line + 1))


class _EventReader:
    def __init__(self, next_event: Callable[[], Any], file: str, report: Callable[[InputError], None]) -> None:
        self.next, self.file, self.report = next_event, file, report
        self.anchors: dict[str, Any] = {}
        self.resolved: dict[str, Any] = {}
        self.aliased = 0

    def where(self, event: Any) -> Where:
        return Where(self.file, event.start_mark.line + 1)

    def documents(self) -> list[Any]:
        found = []
        while (event := self.next()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(self.value(self.next(), 0))
        return [document for document in found if document is not None]

    def value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is AliasEvent:
            if event.anchor not in self.anchors:
                problem = f"*{event.anchor} has no finished &{event.anchor} above it"
                raise InputError(f"{problem}; define it first, and not inside itself", self.where(event))
            # Counted as they come, since each merge makes a copy long before the document's size is known.
            self.aliased += _size(self.anchors[event.anchor])
            self.check_size(self.aliased, event)
            return self.anchors[event.anchor]
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise InputError(f"specs have no YAML tags; remove '{event.tag}'", self.where(event))
        if kind is ScalarEvent:
            value = self.scalar(event)
        else:
            if depth < limits.NESTING:
                value = (self.mapping if kind is MappingStartEvent else self.sequence)(event, depth + 1)
            if depth >= limits.NESTING or value.depth > limits.NESTING:
                raise InputError(f"nested over {limits.NESTING} deep; flatten it", self.where(event))
            self.check_size(value.size, event)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def check_size(self, size: int, event: Any) -> None:
        if size > limits.EXPANDED_VALUES:
            problem = f"the file expands to over {limits.EXPANDED_VALUES:,} values"
            raise InputError(f"{problem}; use fill, cycle or a tensor file", self.where(event))

    def scalar(self, event: Any) -> Any:
        text = event.value
        if text[:1] == "$" and _VARIABLE.fullmatch(text):
            return Variable(text)
        if event.style or event.tag:
            return text
        if text in self.resolved:
            return self.resolved[text]
        value = resolve(text)
        if len(text) < 7 and len(self.resolved) < 1 << 17:
            self.resolved[text] = value
        return value

    def sequence(self, start: SequenceStartEvent, depth: int) -> Seq:
        items = Seq(self.where(start))
        line, next_event, known = -1, self.next, self.resolved
        while (kind := type(event := next_event())) is not SequenceEndEvent:
            if event.start_mark.line != line:
                line = event.start_mark.line
                items.breaks.append((len(items), line + 1))
            # Nearly all of a large spec is plain numbers.
            if kind is ScalarEvent and not (event.style or event.tag or event.anchor):
                if (text := event.value) in known:
                    items.append(known[text])
                    continue
                if _DECIMAL(text):
                    items.append(float(text))
                    continue
            item = self.value(event, depth)
            items.append(item)
            if type(item) is Variable:
                items.variables.setdefault(item[1:], self.where(event))
            elif type(item) is Seq or type(item) is Map:
                items.size += item.size
                items.depth = max(items.depth, item.depth + 1)
                if item.variables:
                    _add_variables(items.variables, item)
        items.size += len(items)
        return items

    def mapping(self, start: MappingStartEvent, depth: int) -> Map:
        entries = Map(self.where(start))
        merged: list[Any] = []
        while type(event := self.next()) is not MappingEndEvent:
            if type(event) is not ScalarEvent:
                remedy = "write keys as plain words, and a list as [1, 2] where C has {1, 2}"
                raise InputError(f"a key must be text; {remedy}", self.where(event))
            key, value_event = event.value, self.next()
            value = self.value(value_event, depth)
            if start.flow_style and value is None and getattr(value_event, "value", None) == "":
                raise InputError(_valueless(key, bool(entries)), self.where(event))
            if key == "<<" and not event.style:
                merged += (sources := value if isinstance(value, Seq) else [value])
                if not all(isinstance(source, Map) for source in sources):
                    raise InputError("<< merges mappings; give an alias of one, or a list of them", self.where(event))
                continue
            if key in entries:
                problem = f"'{key}' is given twice, here and on line {entries.lines[key]}"
                self.report(InputError(f"{problem}; keep one", self.where(event)))
            entries[key] = value
            entries.lines[key] = self.where(event).line
            if type(value_event) is ScalarEvent and not isinstance(value, str):
                entries.written[key] = value_event.value
        for source in merged:
            for key in source:
                if key not in entries:
                    entries.take(source, key)
        inner = [value for value in entries.values() if type(value) is Seq or type(value) is Map]
        entries.size += len(entries) + sum(value.size for value in inner)
        entries.depth += max((value.depth for value in inner), default=0)
        return entries.find_variables()


def _valueless(key: str, follows_entry: bool) -> str:
    if ":" in key:
        return f"'{key}' has no value; put a space after the colon, as in {{{key.replace(':', ': ', 1)}}}"
    if re.match(r"[-+.]?\d", key):
        remedy = "write decimals with a point, as in 0.001" if follows_entry else "write a list as [1, 2], not {1, 2}"
        return f"'{key}' is read as a key with no value; {remedy}"
    return f"'{key}' has no value; write {{{key}: VALUE}}, or quote text that holds a comma"
