"""From the blocks that were reached to the lines of a kernel's source, through objdump's disassembly."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby

from vxcheck.engines.user.coverage import Block

Lines = dict[str, dict[int, bool]]
"""By file, each line that has code, and whether any of it ran."""
Place = tuple[str, int]
_TABLE_ROW = re.compile(r"^(?:(?:CU: )?(?P<path>\S.*):|(?P<name>\S.*?) +(?P<line>\d+|-) +(?P<address>0x\w+).*)$", re.M)
_CODE_ROW = re.compile(r"^(?:[0-9a-f]+ <.*>:| *(?P<address>[0-9a-f]+):\s(?P<text>.*))$", re.M)
_BRANCH = re.compile(r"\s*(j|ret|b\b|b\.|cbn?z|tbn?z)")
_CALLBACK = re.compile(r"\s*(call|bl|jal)\w*\s.*__sanitizer_cov_trace_pc(_guard)?\b")
_NOT_THE_KERNELS = re.compile(r"^/usr/(include|lib)/|\bvxcheck\w*\.h$")


def summary(reached: Collection[Block], listed: Collection[Block]) -> tuple[str, list[tuple[str, list[str]]]]:
    """How much was reached, in words, and what was not."""
    blocks = f"{len(reached):,} blocks of the kernel's code"
    try:
        lines = source_lines(reached, listed)
    except (OSError, subprocess.CalledProcessError):
        return f"{blocks}; install objdump (binutils) to see the lines", []
    if not (ran := [each for found in lines.values() for each in found.values()]):
        return f"{blocks}; build it with -g to see the lines", []
    return f"{sum(ran):,} of the kernel's {len(ran):,} lines", list(_unreached(lines))


def source_lines(reached: Collection[Block], listed: Collection[Block]) -> Lines:
    """Empty for a library without debug information."""
    lines: Lines = {}
    for library in sorted({path for path, _ in reached}):
        starts = {offset for path, offset in listed if path == library}
        # `objdump -d -l` would do both at once, but some versions give a header's lines to the file that includes it.
        table = _line_table(_objdump(library, "--dwarf=decodedline", "--wide"))
        for start, places in _blocks(_objdump(library, "-d", "--no-show-raw-insn"), table, starts):
            for file, line in places:
                found = lines.setdefault(file, {})
                found[line] = found.get(line, False) or (library, start) in reached
    return {file: found for file, found in sorted(lines.items()) if not _NOT_THE_KERNELS.search(file)}


def _objdump(library: str, *options: str) -> str:
    command = [os.environ.get("OBJDUMP", "objdump"), *options, library]
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def _line_table(text: str) -> dict[int, Place | None]:
    """The line that begins at each address; None where the code of no line follows."""
    table: dict[int, Place | None] = {}
    path = ""
    for row in _TABLE_ROW.finditer(text):
        if row["path"]:
            path = row["path"]
        elif row["line"] in ("-", "0"):
            table.setdefault(int(row["address"], 16), None)
        else:
            file = path if path.endswith(row["name"]) else row["name"]
            table[int(row["address"], 16)] = os.path.normpath(file), int(row["line"])
    return table


def _blocks(code: str, table: Mapping[int, Place | None], listed: Collection[int]) -> Iterator[tuple[int, set[Place]]]:
    """Each block's address with its lines. A block runs to the next one, and a function's first has its prologue."""
    start, place, follows_call = None, None, False
    places, since_branch = set[Place](), set[Place]()
    for row in _CODE_ROW.finditer(code + "\n0 <end>:"):
        if not row["address"]:
            if start is not None:
                yield start, places | since_branch
            start, place, follows_call, places, since_branch = None, None, False, set(), set()
            continue
        address, is_call = int(row["address"], 16), bool(_CALLBACK.match(row["text"]))
        place = table.get(address, place)
        if start is not None and (is_call or address in listed):
            # What sets up the callback's argument belongs to the new block.
            yield start, places | (since_branch - {place})
            start, places, since_branch = None, set(), set()
        if follows_call or address in listed:
            start = address
        follows_call = is_call
        since_branch |= {place} if place else set()
        if _BRANCH.match(row["text"]):
            places, since_branch = places | since_branch, set()


def _unreached(lines: Lines) -> Iterator[tuple[str, list[str]]]:
    """Each file that has some, with its ranges of lines that no case reached."""
    for file, found in lines.items():
        runs = ([line for line, _ in run] for ran, run in groupby(sorted(found.items()), lambda x: x[1]) if not ran)
        if ranges := [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs]:
            inside = os.path.abspath(file).startswith(os.getcwd() + os.sep)
            yield os.path.relpath(file) if inside else file, ranges
