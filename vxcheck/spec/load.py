"""From paths to cases."""

from __future__ import annotations

import gc
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vxcheck import limits
from vxcheck.errors import InputError, InputErrors, Where, suggest
from vxcheck.spec import document, sweep
from vxcheck.spec.build import CaseBuilder
from vxcheck.spec.case import Case
from vxcheck.spec.document import Map, Seq, Variable
from vxcheck.spec.nodes import Layers
from vxcheck.spec.scalars import show

FORMAT_VERSION = 1
SUFFIXES = (".yaml", ".yml")
CASE_KEYS = (
    "name", "tags", "op", "attrs", "opset", "inputs", "golden", "graph", "types", "matrix", "tolerance", "margin",
    "accumulator", "skip", "xfail", "lint", "vectors", "after",
)  # fmt: skip
FILE_KEYS = ("vxcheck", "cases", *CASE_KEYS)


def load(paths: Sequence[str | os.PathLike[str]]) -> list[Case]:
    """Every case under `paths`. Raises `InputErrors` with all that is wrong in any of them."""
    loader = _Loader()
    # Nothing here is cyclic, and collecting would take most of the time on a large sweep.
    collecting = gc.isenabled()
    gc.disable()
    try:
        for path, label in spec_files(paths, loader.errors):
            if loader.count <= limits.CASES:
                loader.add_file(path, label)
    finally:
        if collecting:
            gc.enable()
    if loader.errors:
        raise InputErrors(sorted(loader.errors.values(), key=lambda error: error.where or Where("")))
    return list(loader.cases.values())


def builtin_suite() -> Path:
    """The suite that `builtin:` names: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return packaged if (packaged := package / "suite" / "specs").is_dir() else package.parent / "specs"


def _builtin(name: str) -> list[tuple[Path, Path]]:
    """`builtin:conv` is a folder or file at any depth, so that users need not know the dialect's folder."""
    root = builtin_suite()
    parts = Path(name).with_suffix("").parts if name.endswith(SUFFIXES) else Path(name).parts
    found = _specs_under(root)
    if not parts:
        return [(file, root) for file in found]

    def matches(file: Path, same: Any) -> bool:
        own = file.relative_to(root).with_suffix("").parts
        return any(same("/".join(own[i : i + len(parts)]), "/".join(parts)) for i in range(len(own)))

    chosen = [f for f in found if matches(f, str.__eq__)] or [f for f in found if matches(f, str.startswith)]
    return [(file, root) for file in chosen]


def walk(folder: str | Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names. Links are followed, and a folder that cannot be read raises."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = [n for n in folders if n[0] != "." and os.path.realpath(os.path.join(parent, n)) not in seen]
        yield parent, names


def _specs_under(folder: Path) -> list[Path]:
    found = (Path(parent, name) for parent, names in walk(folder) for name in names if name[0] != ".")
    return sorted(path for path in found if path.name.lower().endswith(SUFFIXES))


def spec_files(paths: Sequence[str | os.PathLike[str]], errors: dict[str, InputError]) -> list[tuple[str, str]]:
    """Each spec file once, with the name that its cases' ids begin with."""
    labels: dict[str, tuple[Path, str]] = {}
    for given in map(str, paths):
        path = Path(given)
        try:
            if given.startswith("builtin:"):
                found = _builtin(given.removeprefix("builtin:"))
            else:
                path.stat()
                found = [(file, path) for file in _specs_under(path)] if path.is_dir() else [(path, path.parent)]
            problem = "" if found else "no .yaml file is here"
        except OSError as error:
            found, problem = (
                [],
                f"cannot read{'' if Path(error.filename) == path else ' ' + error.filename}: {error.strerror}",
            )
        if problem:
            errors[given] = InputError(f"{problem}; name a spec or a folder, or run `vxcheck init spec`", Where(given))
        for file, root in found:
            labels.setdefault(os.path.realpath(file), (file, file.relative_to(root).with_suffix("").as_posix()))
    counts = Counter(label for _, label in labels.values())
    return [(str(f), label if counts[label] == 1 else f.with_suffix("").as_posix()) for f, label in labels.values()]


class _Loader:
    def __init__(self) -> None:
        self.cases: dict[str, Case] = {}
        self.errors: dict[str, InputError] = {}
        self.count = 0

    def report(self, error: InputError) -> None:
        for each in error.each():
            self.errors.setdefault(str(each), each)

    def add_file(self, path: str, label: str) -> None:
        try:
            documents = document.read(read_file(path), path, self.report)
            if not documents:
                raise InputError("the file holds no case; write one, or remove the file", Where(path, 1))
        except InputError as error:
            return self.report(error)
        builder, filler = CaseBuilder(path), sweep.Filler()
        templates = (template for each in documents for template in self.templates(each, path))
        label = _as_text(label)
        for position, (keys, alone) in enumerate(templates, 1):
            fallback = _as_text(Path(path).stem) if alone and len(documents) == 1 else f"case{position}"
            try:
                self.expand(keys, label, fallback, builder, filler)
            except InputError as error:
                self.report(error)
            if self.count > limits.CASES or filler.room < 0:
                return

    def templates(self, top: Any, path: str) -> Iterator[tuple[Map, bool]]:
        """Each case's keys with the defaults merged in, and whether it is the whole document."""
        if not isinstance(top, Map):
            where = getattr(top, "where", Where(path, 1))
            return self.report(InputError(f"found {show(top)}; a spec is a mapping with op, inputs and golden", where))
        if (version := top.get("vxcheck", FORMAT_VERSION)) != FORMAT_VERSION or type(version) is not int:
            problem = f"format version {show(version)} is unknown; this vxcheck reads {FORMAT_VERSION}, so upgrade it"
            return self.report(InputError(problem, top.at("vxcheck")))
        misspelt = top.unknown(FILE_KEYS, "a spec")
        self.report(InputErrors(misspelt))
        cases = top.get("cases")
        if "cases" not in top:
            if not misspelt or "op" in top or "graph" in top:
                yield _merged(Map(top.where), top), True
        elif not isinstance(cases, Seq) or not cases:
            self.report(InputError("cases is a list of one or more cases; begin each with '- name:'", top.at("cases")))
        else:
            for index, case in enumerate(cases):
                if isinstance(case, Map):
                    self.report(InputErrors(case.unknown(CASE_KEYS, "a case")))
                    yield _merged(top, case), False
                else:
                    self.report(InputError(f"a case cannot be {show(case)}; write a mapping", cases.at(index)))

    def expand(self, keys: Map, label: str, fallback: str, builder: CaseBuilder, filler: sweep.Filler) -> None:
        filler.spend(sum(_breadth(keys.get(key)) for key in ("attrs", "tags", "matrix")), keys.where)
        matrix = keys.pop("matrix", None)
        keys.find_variables()
        broken = 0
        swept = sweep.Sweep(matrix, keys.variables, keys.at("matrix"))
        self.count += swept.count
        if self.count > limits.CASES:
            raise InputError(f"with this case the run has over {limits.CASES:,}; split it", keys.at("matrix"))
        for row in swept.rows():
            filled = filler.fill_case(keys, row) if row else keys
            name = "" if filled.get("name") is None else filled.text("name")
            pairs = [f"{key}={text}" for key, (_, text) in row.items()]
            id = f"{label}::{name or fallback}" + (f"[{','.join(pairs)}]" if row else "")
            try:
                if id in self.cases:
                    problem = f"the id '{id}' is also that of the case at {self.cases[id].where}"
                    raise InputError(f"{problem}; rename one, or drop the repeated sweep value", keys.where)
                case = builder.build(filled, id, ",".join([name, *sorted(pairs)]))
                self.cases[id] = case._replace(after=self.earlier(filled, label)) if filled.get("after") else case
            except InputError as error:
                self.report(error)
                # Further rows would mostly repeat the same mistake.
                if (broken := broken + 1) == 20:
                    return

    def earlier(self, keys: Map, label: str) -> tuple[Case, ...]:
        """The cases that `after` names."""
        names = keys["after"] if isinstance(keys["after"], list) else [keys["after"]]
        for name in names:
            if f"{label}::{name}" not in self.cases:
                above = (case.name for id, case in self.cases.items() if id.startswith(f"{label}::"))
                problem = f"after names {show(name)}, which is no case above this one"
                raise InputError(f"{problem}; {suggest(name, above)}", keys.at("after"))
        return tuple(self.cases[f"{label}::{name}"]._replace(after=()) for name in names)


def _breadth(part: Any) -> int:
    """Roughly how many values each case copies from a default: its entries, to a depth of two."""
    items = part.values() if isinstance(part, Map) else part if isinstance(part, Seq) else ()
    return len(items) + sum(len(item) for item in items if isinstance(item, Map | Seq))


def _as_text(name: str) -> str:
    """A file's name in an id: the same in every locale, and valid Unicode."""
    return os.fsencode(name).decode(errors="backslashreplace")


def read_file(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            content = stream.read(min(os.path.getsize(path) or limits.SPEC_BYTES, limits.SPEC_BYTES) + 1)
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}; check the path and its permissions", Where(path)) from None
    if len(content) > limits.SPEC_BYTES:
        raise InputError(f"the spec is over {limits.SPEC_BYTES >> 20} MiB; move its data to tensor files", Where(path))
    return content


def _merged(defaults: Map, case: Map) -> Map:
    """`attrs` merge one level deep, `tags` add up, and any other key is replaced whole."""
    keys = Map(case.where)
    for source in (defaults, case):
        for key in CASE_KEYS:
            if key in source:
                keys.take(source, key)
    for key in ("attrs", "tags"):
        both = [defaults.get(key), case.get(key)]
        if any(part is None for part in both):
            if case.get(key) is None and key == "tags" and key in defaults:
                keys.take(defaults, key)
        elif key == "attrs" and all(isinstance(part, Map) for part in both):
            keys[key] = attrs = Map(case[key].where)
            for part in (defaults[key], case[key]):
                for name in part:
                    attrs.take(part, name)
            attrs.find_variables()
        else:
            keys[key] = layers = Layers(case.at(key), both)
            for part in both:
                layers.variables |= (
                    {part[1:]: case.at(key)} if type(part) is Variable else getattr(part, "variables", {})
                )
    return keys
