"""Run every benchmark, or those named, and print a Markdown table."""

from __future__ import annotations

import compileall
import importlib
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import ROOT, Row


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1e3:.3g} ms"


def line(row: Row) -> str:
    if row.peer_seconds is None:
        return f"| {row.job} | {duration(row.seconds)} | | | {row.note} |"
    ratio = row.peer_seconds / row.seconds
    peer = f"{row.peer}: {duration(row.peer_seconds)}"
    return f"| {row.job} | {duration(row.seconds)} | {peer} | {ratio:.3g}x | {row.note} |"


def main(names: list[str]) -> int:
    if len(names) == 1:
        print(f"\n### {names[0]}\n\n| Job | vxcheck | Peer | Speed-up | Note |\n|---|---|---|---|---|")
        compileall.compile_dir(ROOT / "vxcheck", quiet=1)
        for row in importlib.import_module(f"benchmarks.{names[0]}").rows():
            print(line(row), flush=True)
        return 0
    topics = [path.stem for path in sorted(Path(__file__).parent.glob("*.py")) if "\ndef rows(" in path.read_text()]
    # A process each, so that one topic's libraries and threads cannot slow the next.
    return max(subprocess.call([sys.executable, "-m", "benchmarks", name], cwd=ROOT) for name in names or topics)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
