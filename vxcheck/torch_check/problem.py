"""A problem and its solution in KernelBench's form, as a worker's task. PyTorch is loaded only in the worker."""

from __future__ import annotations

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from vxcheck.errors import InputError, Where
from vxcheck.ir.profile import Profile
from vxcheck.runner.task import Watch
from vxcheck.verdict.result import Finding, Result

ENGINE = "ModelNew"


@dataclass
class Problem:
    problem: str
    solution: str
    profile: Profile | None
    device: str | None
    dtype: str | None
    grad: bool
    evaluation: bool
    strided: bool
    seed: int

    def start(self, watch: Watch) -> tuple[str, str]:
        """PyTorch's version and the device, and the name of the profile."""
        try:
            import torch
        except ImportError:
            raise InputError("this command needs PyTorch; run pip install '.[torch]' in the vxcheck checkout") from None
        from vxcheck.spec.profile import load

        self.watch = watch
        self.device = self.device or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            kind = torch.zeros(1, dtype=torch.float64, device=self.device).cpu().to(self.device).device.type
        except Exception as error:
            raise InputError(f"cannot use --device {self.device}: {str(error).splitlines()[0]}") from None
        self.profile = self.profile or load("cuda" if kind == "cuda" else "default")
        return f"torch {torch.__version__} on {self.device}", self.profile.name

    def result(self) -> Result:
        return Result(
            f"{Path(self.problem).stem}::{Path(self.solution).stem}", "Model", ENGINE, "error", file=self.solution
        )

    def __call__(self, item: object) -> Result:
        from vxcheck.torch_check.kernel import Check

        assert self.profile
        started, result = time.perf_counter(), self.result()
        # The reference is finished before the solution is loaded, so that nothing in that can change it.
        with _blamed_on(self.problem):
            problem = _loaded(self.problem, "Model", "get_inputs", "get_init_inputs")
            reference, arguments = self._built(problem, problem.Model), self._seeded(problem.get_inputs, 1)
            check = Check(reference, [self._moved(x) for x in arguments], self.grad, self.profile)
        try:
            with self.watch:
                kernel = self._built(problem, _loaded(self.solution, ENGINE).ModelNew)
            comparison = check.run(kernel, self.strided, self.watch)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            result.reason = f"{type(error).__name__}: {error}"
            result.log = "".join(traceback.format_list(_frames(error, self.solution)))
        else:
            result.status, result.outputs, result.findings = comparison.status, comparison.outputs, comparison.findings
            ours, theirs = (list(module.parameters()) for module in (reference, kernel))
            pairs = [(a, b) for a, b in zip(ours, theirs) if a.shape == b.shape]
            if result.status == "fail" and any(not a.equal(b) for a, b in pairs):
                remedy = "both are built from one seed, so make the parameters in the same order and way"
                result.findings.insert(0, Finding("operands", f"ModelNew's parameters are not Model's: {remedy}"))
        result.log = "" if result.status == "pass" else self.watch.printed() + result.log
        result.seconds = time.perf_counter() - started
        return result

    def _seeded(self, function: Any, offset: int = 0) -> Any:
        import torch

        torch.manual_seed(self.seed + offset)
        return function()

    def _built(self, problem: ModuleType, model: Any) -> Any:
        module = self._seeded(lambda: model(*problem.get_init_inputs()))
        return self._moved(module.eval() if self.evaluation else module)

    def _moved(self, x: Any) -> Any:
        import torch

        is_module = isinstance(x, torch.nn.Module)
        if not is_module and not isinstance(x, torch.Tensor):
            return x
        x = x.to(self.device)
        return x.to(getattr(torch, self.dtype)) if self.dtype and (is_module or x.is_floating_point()) else x


def _frames(error: BaseException, file: str) -> list[traceback.FrameSummary]:
    return [
        frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == Path(file).resolve()
    ]


@contextmanager
def _blamed_on(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error.at(Where(file)) from None
    except (Exception, SystemExit) as error:
        line = next((frame.lineno or 0 for frame in reversed(_frames(error, file))), 0)
        raise InputError(f"{type(error).__name__}: {error}", Where(file, line)) from None


def _loaded(file: str, *needed: str) -> ModuleType:
    path = Path(file).resolve()
    try:
        code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        message = f"this is not valid Python in UTF-8: {getattr(error, 'msg', error)}"
        raise InputError(message, Where(file, getattr(error, "lineno", 0) or 0)) from None
    module = sys.modules[f"vxcheck_{needed[0]}"] = ModuleType(f"vxcheck_{needed[0]}")
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    exec(code, vars(module))
    if missing := [name for name in needed if not hasattr(module, name)]:
        form = "the problem defines Model, get_inputs and get_init_inputs, and the solution ModelNew"
        raise InputError(f"there is no {missing[0]} here; {form}", Where(file))
    return module
