"""The tensors in a file, an archive or a folder, and what vendors' file names say about them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from vxcheck import formats
from vxcheck.errors import InputError, Where
from vxcheck.formats.header import Shape

_VIVANTE = re.compile(r"(?P<name>.*_uid_(?P<uid>\d+)(?:_t_\d+)?)_s(?P<shape>(?:_\d{1,18})+)_?")
_ROCKCHIP = re.compile(r"(?P<name>(?:.*/)?\d+_[^/]*)_shape(?P<shape>(?:_\d{1,18})+)(?:_[a-zA-Z]\w*)?")
_QUALCOMM = re.compile(r"(?:^|/)Result_\d+/")
_DIGITS = re.compile(r"(\d{1,18})")


class Dump(NamedTuple):
    """One tensor in a file."""

    path: str
    key: str | None
    id: str
    """Its path within the folder given, and its key."""
    stem: str
    """The id without the suffix; a key counts as a file in a folder."""

    def __str__(self) -> str:
        return self.path if self.key is None else f"{self.path}#{self.key}"

    @property
    def name(self) -> str:
        """The stem without what a vendor's tool adds about shape and type."""
        if self.native:
            return self.stem.removesuffix("_native")
        return found["name"] if (found := self._described()) else self.stem

    @property
    def shape(self) -> Shape | None:
        """The row-major shape that the file's name states."""
        if not (found := self._described()):
            return None
        shape = tuple(map(int, found["shape"][1:].split("_")))
        return shape[::-1] if found.re is _VIVANTE else shape

    @property
    def native(self) -> bool:
        """Whether Qualcomm's tools wrote it in the tensor's own type."""
        return self.path.endswith("_native.raw")

    @property
    def float32(self) -> bool:
        """Whether Qualcomm's tools wrote it as float32, whatever the tensor's type."""
        return self.path.endswith(".raw") and not self.native and bool(_QUALCOMM.search(os.path.abspath(self.path)))

    def order(self) -> list[str | int]:
        """Natural order. Vivante's names begin with the op, so its layers go by their uid."""
        text = self.id
        if "_uid_" in text and (found := _VIVANTE.fullmatch(self.stem)):
            text = f"{os.path.dirname(text)}/{found['uid']} {text}"
        parts: list[str | int] = list(_DIGITS.split(text))
        parts[1::2] = map(int, parts[1::2])
        return parts

    def _described(self) -> re.Match[str] | None:
        if "_s" not in self.stem:
            return None
        return _VIVANTE.fullmatch(self.stem) or _ROCKCHIP.fullmatch(self.stem)


class Listing(NamedTuple):
    dumps: list[Dump]
    single: bool = False
    """Whether the argument named one tensor."""
    others: tuple[str, ...] = ()
    """Files whose suffix names no tensor format."""


def list_dumps(argument: str) -> Listing:
    """What a command-line argument names: a folder, an archive, `archive#key` or a tensor file."""
    if os.path.isdir(argument):
        dumps, others = [], []
        for path, name in _walk(argument, "", set()):
            if formats.format_of(name) is None:
                others.append(path)
            elif formats.is_archive(name):
                stem = name.rpartition(".")[0]
                dumps += [Dump(path, key, f"{name}#{key}", f"{stem}/{key}") for key in formats.members(path)]
            else:
                dumps.append(Dump(path, None, name, name.rpartition(".")[0]))
        return Listing(dumps, others=tuple(sorted(others)))
    if not os.path.exists(argument):
        for mark in re.finditer("#", argument):
            path, key = argument[: mark.start()], argument[mark.end() :]
            if formats.is_archive(path) or os.path.isfile(path):
                formats.describe(path, key)
                return Listing([Dump(path, key, argument, key)], single=True)
    if formats.is_archive(argument):
        return Listing([Dump(argument, key, key, key) for key in formats.members(argument)])
    formats.describe(argument)
    return Listing([Dump(argument, None, argument, os.path.basename(argument).rpartition(".")[0])], single=True)


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[tuple[str, str]]:
    """The path and relative name of each file that is not hidden. Links are followed, but not in a circle."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = [(entry, entry.is_dir()) for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"cannot be listed: {error.strerror}; check its rights and links", Where(folder)) from None
    for entry, is_folder in entries:
        if is_folder:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
        else:
            yield entry.path, prefix + entry.name
