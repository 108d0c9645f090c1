"""One item of a benchmark, in whichever process."""

from __future__ import annotations

import argparse
import traceback

import torch

from benchmarks.gpu import cases, kernelbench, verdicts


def rows_of(options: argparse.Namespace, item) -> list[dict]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_num_threads(1)
    torch.compiler.reset()
    try:
        if options.part == "kernelbench":
            return [kernelbench.judge(*item, options.seed, device)]
        real = options.part == "real"
        case = next(case for case in cases.cases(real) if case.name == item)
        if options.part == "checked":
            return list(verdicts.checked(case, options.seed))
        return list(verdicts.judge(case, options.seed, real, device, options.record, peers=device == "cuda"))
    except Exception:
        print(f"- BROKE: {item}\n{traceback.format_exc(-4)}", flush=True)
        return []
    finally:
        torch.cuda.empty_cache()
