"""python -m benchmarks.gpu small|real|checked|timing, or kernelbench --folder KERNELBENCH"""

from __future__ import annotations

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.gpu import cases, kernelbench, running, timing, verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["small", "real", "checked", "timing", "kernelbench"])
    parser.add_argument("--folder", type=Path, help="the folder that holds KernelBench's level1 and level2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--record", type=Path, help="a GPU writes the small kernels' outputs here, and a CPU reads them"
    )
    parser.add_argument("--json", type=Path, help="write every row here")
    parser.add_argument("-k", default="", help="only names that hold this text")
    parser.add_argument("-j", type=int, default=1, help="processes")
    options = parser.parse_args()
    if options.part == "timing":
        for line in timing.report():
            print(line, flush=True)
        return
    if options.part == "kernelbench":
        items = [(path, dtype) for path in sorted(options.folder.glob("level[12]/*.py")) for dtype in kernelbench.GAINS]
    else:
        items = [case.name for case in cases.cases(options.part == "real")]
    items, work = [item for item in items if options.k in str(item)], partial(running.rows_of, options)
    with ProcessPoolExecutor(options.j, multiprocessing.get_context("spawn")) as pool:
        rows = []
        for some in (pool.map if options.j > 1 else map)(work, items):
            rows += some
            if options.json:
                options.json.write_text(json.dumps(rows))
    print(*(kernelbench if options.part == "kernelbench" else verdicts).report(rows), sep="\n")


if __name__ == "__main__":
    main()
