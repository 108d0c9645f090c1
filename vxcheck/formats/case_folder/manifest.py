"""export-ID.json, at the root of a tree: which export this is, and which case folders it holds.

Each export has a file of its own, so copying an older tree back over a newer one cannot replace it.
"""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from vxcheck import atomic, limits
from vxcheck.errors import InputError, Where

FORMAT_VERSION = 1
_NAME = re.compile(r"export-\d{8}T\d{6}-[0-9a-f]{8}\.json")


class Manifest(msgspec.Struct):
    vxcheck: int
    export: str
    time: float
    """When it began, in seconds since 1970. Of two exports that list a folder, the later one holds it."""
    cases: dict[str, str]
    """The id of each case, by the path of its folder from the root."""

    def write(self, root: Path) -> None:
        atomic.write(root / file_of(self.export), json.dumps(msgspec.to_builtins(self), indent=1) + "\n")


def file_of(export: str) -> str:
    return f"export-{export}.json"


def is_manifest(file: str) -> bool:
    return bool(_NAME.fullmatch(file))


def found_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob(file_of("*")) if is_manifest(path.name)]


def read(path: Path) -> Manifest:
    try:
        if path.stat().st_size > 8 * limits.SPEC_BYTES:
            raise ValueError("it is too large")
        manifest = msgspec.convert(json.loads(path.read_bytes()), Manifest)
        if manifest.vxcheck != FORMAT_VERSION or file_of(manifest.export) != path.name:
            raise ValueError("its format or its name is not this version's")
        return manifest
    except OSError as error:
        raise InputError(f"cannot read: {error.strerror}; check its permissions", Where(str(path))) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        problem = f"is not the list of an export's cases ({error})"
        raise InputError(f"{problem}; copy it back, or remove it and export again", Where(str(path))) from None


def start(root: Path, cases: dict[str, str], dropped: Collection[str]) -> Manifest:
    """Record a new export of `cases`, and take those and the `dropped` folders from the earlier ones."""
    earlier = list(map(read, found_in(root)))
    now = max([time.time(), *(each.time + 0.001 for each in earlier)])
    name = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"
    manifest = Manifest(FORMAT_VERSION, name, now, cases)
    if cases:
        manifest.write(root)
    for each in earlier:
        kept = {folder: id for folder, id in each.cases.items() if folder not in cases and folder not in dropped}
        if not kept:
            (root / file_of(each.export)).unlink(missing_ok=True)
        elif kept != each.cases:
            msgspec.structs.replace(each, cases=kept).write(root)
    return manifest


def holders(paths: Iterable[Path]) -> dict[Path, tuple[str, str]]:
    """For each folder that these manifests list: the export that holds it, and its case's id."""
    manifests = sorted(((path.parent, read(path)) for path in paths), key=lambda pair: pair[1].time)
    return {root / folder: (each.export, id) for root, each in manifests for folder, id in each.cases.items()}
