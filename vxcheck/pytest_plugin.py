"""`pytest --vxcheck specs/` collects each case as a test. Without that option the plugin does nothing."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from vxcheck.errors import InputError

if TYPE_CHECKING:
    from vxcheck.runner.fresh import Rechecks
    from vxcheck.runner.workers import Workers
    from vxcheck.spec.case import Case

_WORKERS = pytest.StashKey[dict[str, tuple["Workers", "Rechecks"]]]()
_ENGINE = "vxcheck_engine"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vxcheck")
    group.addoption("--vxcheck", action="store_true", help="collect .yaml specs as tests")
    group.addoption("--vxcheck-engine", action="append", metavar="ENGINE", help="run them here; implies --vxcheck")
    group.addoption("--vxcheck-tags", metavar="EXPR", help="only cases with these tags; name nightly to include it")
    group.addoption("--vxcheck-profile", metavar="NAME_OR_FILE", help="the arithmetic that the engine promises")


def _is_asked(config: pytest.Config) -> bool:
    return bool(config.getoption("vxcheck") or config.getoption("vxcheck_engine"))


def pytest_collect_file(parent: pytest.Collector, file_path: Path) -> pytest.Collector | None:
    asked = _is_asked(parent.config)
    return SpecFile.from_parent(parent, path=file_path) if asked and file_path.suffix in (".yaml", ".yml") else None


def pytest_sessionfinish(session: pytest.Session) -> None:
    """An engine that skipped every case has checked nothing, and must not pass."""
    outcomes = getattr(session.config.pluginmanager.get_plugin("terminalreporter"), "stats", {})

    def engines(*names: str) -> set[str]:
        calls = (report for name in names for report in outcomes.get(name, ()))
        return {value for call in calls for key, value in getattr(call, "user_properties", ()) if key == _ENGINE}

    if session.exitstatus == pytest.ExitCode.OK and engines("skipped") - engines("passed", "xfailed"):
        session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED


def pytest_unconfigure(config: pytest.Config) -> None:
    for workers, _ in config.stash.get(_WORKERS, {}).values():
        workers.__exit__()


class SpecFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from vxcheck.runner.plan import load_all
        from vxcheck.spec.select import select

        engines = self.config.getoption("vxcheck_engine") or ["reference"]
        try:
            cases = select(load_all([self.path], engines), None, self.config.getoption("vxcheck_tags"))
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for case in cases:
            for engine in engines:
                name = case.name + (f"-{engine}" if len(engines) > 1 else "")
                yield CaseItem.from_parent(self, name=name, case=case, engine=engine)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, engine: str, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.case, self.engine = case, engine
        self.user_properties.append((_ENGINE, engine))

    def runtest(self) -> None:
        from vxcheck.reports import github, text
        from vxcheck.runner.check import Checker, Options
        from vxcheck.runner.fresh import Rechecks
        from vxcheck.runner.task import DEFAULT_TIMEOUT, Lost, Placement
        from vxcheck.runner.workers import Workers
        from vxcheck.spec.profile import load
        from vxcheck.verdict.result import ATTENTION

        pools, profile = self.config.stash.setdefault(_WORKERS, {}), self.config.getoption("vxcheck_profile")
        try:
            if self.engine not in pools:
                checker = Checker(self.engine, Options(profile=load(profile) if profile else None))
                pools[self.engine] = Workers(checker, 1, DEFAULT_TIMEOUT), Rechecks(checker, Placement())
            workers, rechecks = pools[self.engine]
            for _, answer in workers.map([self.case]):
                result = rechecks.checker.lost(self.case, answer) if isinstance(answer, Lost) else answer
                rechecks(self.case, result, workers, workers.earlier)
        except InputError as error:
            pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)
        if result.status in ATTENTION:
            lines = [
                f"{result.status.upper()} {text.place(result)}",
                *text.details(result),
                f"rerun: {text.rerun(result, ['--profile', profile] if profile else [])}",
            ]
            pytest.fail(github.defused(text.printable("\n".join(lines), keep_lines=True)), pytrace=False)
        if result.status != "pass":
            (pytest.xfail if result.status == "xfail" else pytest.skip)(f"{result.status}: {result.reason}")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.where.line - 1, self.name
