"""The tensors in a file, an archive or a folder, and what vendors' file names say about them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from vxcheck import formats
from vxcheck.errors import InputError, Where
from vxcheck.formats.header import Shape
from vxcheck.tensor.dtypes import DType

_VIVANTE = re.compile(r"(?P<name>.*_uid_(?P<uid>\d+)(?:_sub_\d+)?(?:_t_\d+)?)_s(?P<shape>(?:_\d{1,18})+)_?")
_ROCKCHIP = re.compile(r"(?P<name>(?:.*/)?\d+_[^/]*)_shape(?P<shape>(?:_\d{1,18})+)(?:_[a-zA-Z]\w*)?")
_QUALCOMM = re.compile(r"(?:^|/)Result_\d+/")
_DIGITS = re.compile(r"(\d{1,18})")
_COMPANIONS = re.compile(
    r"(?:\.(?:md|rst|pdf|html?|xml|json|ya?ml|toml|ini|cfg|log|py|pyc|ipynb|sh|bat|h|c|hpp|cc|cpp|inc|onnx|onnx\.data"
    r"|onnx_data|tflite)|(?:^|/)(?:readme|licen[cs]e|makefile|thumbs\.db))$",
    re.IGNORECASE,
)
"""Files that lie beside dumps and hold no tensor."""
_KEEPING_ORDER = ("npz", "pytorch", "matlab", "gguf", "c_arrays")
"""The writers of other archives sort their members."""


class Dump(NamedTuple):
    """One tensor in a file."""

    path: str
    key: str | None
    id: str
    """Its path within the folder given, and its key."""
    stem: str
    """The id without the suffix; a key counts as a file in a folder."""
    alias: str = ""
    """A second name, such as that of the file whose only member it is."""
    dtype: DType | None = None
    """For a tensor of a model, which has no header to ask."""

    def __str__(self) -> str:
        return f"{self.path}#{self.key}" if self.key else self.path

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

    def own_dtype(self) -> DType | None:
        """The one that its file states."""
        return self.dtype or formats.describe(self.path, self.key)[0]

    def order(self) -> list[str | int]:
        """Natural order. Vivante's names begin with the op, so its layers go by their uid."""
        text = self.id
        if "_uid_" in text and (found := _VIVANTE.fullmatch(self.stem)):
            part = found["name"].rpartition("_uid_")[2]
            text = f"{os.path.dirname(text)}/{part} {text}"
        parts: list[str | int] = list(_DIGITS.split(text))
        parts[1::2] = map(int, parts[1::2])
        return parts

    @property
    def numbered(self) -> bool:
        """Whether a vendor's tool has put the layer's number in its name."""
        return self._described() is not None

    def _described(self) -> re.Match[str] | None:
        if "_s" not in self.stem:
            return None
        return _VIVANTE.fullmatch(self.stem) or _ROCKCHIP.fullmatch(self.stem)


class Listing(NamedTuple):
    dumps: list[Dump]
    single: bool = False
    """Whether the argument named one tensor."""
    others: tuple[Dump, ...] = ()
    """Documents, logs and hidden files. They count as dumps only if the other side has them too."""
    ordered: bool = False
    """Whether the dumps stand in the order in which they were written."""


def list_dumps(argument: str) -> Listing:
    """What a command-line argument names: a folder, an archive, `archive#key` or a tensor file."""
    if os.path.isdir(argument):
        return _folder(argument)
    if not os.path.exists(argument):
        for mark in re.finditer("#", argument):
            path, key = argument[: mark.start()], argument[mark.end() :]
            if formats.is_archive(path) or os.path.isfile(path):
                formats.describe(path, key)
                return Listing([Dump(path, key, argument, key)], single=True)
    stem = os.path.splitext(os.path.basename(argument))[0]
    if formats.is_archive(argument) and (keys := formats.members(argument)) != [""]:
        dumps = [Dump(argument, key, key, key, stem if len(keys) == 1 else "") for key in keys]
        return Listing(dumps, ordered=formats.format_of(argument) in _KEEPING_ORDER)
    formats.describe(argument)
    return Listing([Dump(argument, None, argument, stem)], single=True)


def _folder(folder: str) -> Listing:
    dumps: list[Dump] = []
    others: list[Dump] = []
    for path, name in sorted(_walk(folder, "", set())):
        stem, is_hidden = os.path.splitext(name)[0], os.path.basename(name).startswith(".")
        keys = formats.members(path) if formats.is_archive(name) and not is_hidden else []
        if keys and keys != [""]:
            dumps += [Dump(path, key, f"{name}#{key}", f"{stem}/{key}", stem if len(keys) == 1 else "") for key in keys]
        elif not (is_hidden or _COMPANIONS.search(name)):
            dumps.append(Dump(path, None, name, stem))
        elif os.path.isfile(path):
            others.append(Dump(path, None, name, stem))
    return Listing(dumps, others=tuple(others))


def _walk(folder: str, prefix: str, above: set[str]) -> Iterator[tuple[str, str]]:
    """The path and relative name of each file. Links are followed, but not in a circle."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        entries = [(entry, entry.is_dir()) for entry in os.scandir(folder) if not _is_private(entry.name)]
    except OSError as error:
        raise InputError(f"cannot be listed: {error.strerror}; check its rights and links", Where(folder)) from None
    for entry, is_folder in entries:
        if is_folder:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", above | {real})
        else:
            yield entry.path, prefix + entry.name


def _is_private(name: str) -> bool:
    """Such as .git, .DS_Store and macOS's ._conv1.npy, but not the dump of a module named `.conv1`."""
    return name.startswith("._") or (name.startswith(".") and formats.format_of(name) is None)
