"""Checking cases on a Dask distributed cluster. Its workers need vxcheck and the engine, and no shared files."""

from __future__ import annotations

import contextlib
import itertools
import os
import queue
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from vxcheck import __version__
from vxcheck.errors import InputError
from vxcheck.runner.check import Checker, Options, record_error
from vxcheck.runner.fresh import Rechecks
from vxcheck.runner.task import Lost, Placement
from vxcheck.runner.workers import Workers
from vxcheck.spec import frozen
from vxcheck.spec.case import Case, reason_for
from vxcheck.spec.recipe import Cycle, File, Recipe
from vxcheck.tensor.dtypes import FLOAT32
from vxcheck.verdict.result import Result
from vxcheck.verdict.trial import prepare

_WAIT_SECONDS = 30
_BATCH_SECONDS = 0.5


class _Job(NamedTuple):
    """What a Dask worker needs besides the cases."""

    token: str
    version: str
    engine: str
    options: Options
    timeout: float | None
    files: dict[str, bytes]
    """The content of each engine that is one file, by the engine's name."""


def check_on_cluster(
    address: str, cases: Sequence[Case], engine: str, options: Options, timeout: float | None, versions: dict[str, str]
) -> Generator[tuple[int, Result], None, None]:
    """As `check_cases`. Dask gives the batches of a lost worker to another."""
    client = _connect(address)
    from distributed import KilledWorker

    names = filter(None, [engine, options.against])
    files = {name: Path(path).read_bytes() for name in names if (path := _engine_file(name))}
    job = _Job(uuid.uuid4().hex, __version__, engine, options, timeout, files)
    checker, waiting, size = Checker(engine, options), iter(range(len(cases))), 1
    batches, done = dict[Any, list[int]](), queue.SimpleQueue[Any]()
    with client:
        # As a task, the job is sent once to each worker, and made again if that worker is lost.
        shared = client.submit(_unwrap, _Parcel(job), pure=False)
        try:
            while True:
                slots = 3 * max(1, sum(client.nthreads().values()))
                while len(batches) < slots and (batch := list(itertools.islice(waiting, size))):
                    sendable: dict[int, Case] = {}
                    yield from _pack(cases, batch, checker, sendable)
                    if sendable:
                        future = client.submit(_check_batch, shared, _Parcel(list(sendable.values())), pure=False)
                        batches[future] = list(sendable)
                        future.add_done_callback(done.put)
                if not batches:
                    return
                future = _wait(client, partial(done.get, timeout=1))
                batch = batches.pop(future)
                try:
                    versions[engine], results, seconds = _wait(client, partial(_fetch, future))
                    size = max(1, min(size * 2, int(len(batch) * _BATCH_SECONDS / seconds), 500))
                except KilledWorker:
                    lost = Lost("error", "every Dask worker that took this case's batch was lost", "")
                    results = [checker.lost(cases[index], lost) for index in batch]
                yield from zip(batch, results)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the cluster failed: {type(error).__name__}: {error}; check its logs") from None
        finally:
            with contextlib.suppress(Exception):
                client.cancel(list(batches))
                client.run(_close_station, job.token, on_error="ignore")


def _fetch(future: Any) -> Any:
    """A result stays on its worker until it is fetched, and is computed again if that worker is lost."""
    try:
        return future.result(_WAIT_SECONDS)
    except TimeoutError:
        # The batch itself may have raised this, as on a network disk.
        if future.status == "error":
            raise
        raise queue.Empty from None


def _wait(client: Any, get: Callable[[], Any]) -> Any:
    """A case may take any time, so only the lack of workers ends the wait."""
    seen = time.monotonic()
    while True:
        with contextlib.suppress(queue.Empty):
            return get()
        if client.nthreads():
            seen = time.monotonic()
        elif time.monotonic() - seen > _WAIT_SECONDS:
            raise InputError(f"the cluster has had no worker for {_WAIT_SECONDS} s; start one, and run again")


def _connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise InputError("--cluster needs Dask; run pip install '.[cluster]' in the vxcheck checkout")
    if not address.strip():
        raise InputError("--cluster needs the scheduler's address, as in tcp://127.0.0.1:8786")
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}; check the address") from None
    try:
        client.wait_for_workers(1, timeout=_WAIT_SECONDS)
    except TimeoutError:
        client.close()
        raise InputError(f"no worker joined {address} in {_WAIT_SECONDS} s; start one with `dask worker`") from None
    return client


class _Parcel:
    """Dask looks inside lists and tuples for tasks; this keeps it out."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _unwrap(parcel: _Parcel) -> Any:
    return parcel.content


def _engine_file(name: str) -> str | None:
    kind, _, path = name.partition(":")
    return path if kind in ("python", "onnx", "lib") and os.path.isfile(path) else None


def _pack(
    cases: Sequence[Case], batch: list[int], checker: Checker, sendable: dict[int, Case]
) -> Iterator[tuple[int, Result]]:
    """Put each case in `sendable` with its files' content, or yield the error that reading them gives."""
    for index in batch:
        case = cases[index]
        try:
            sendable[index] = case if reason_for(case.skip, checker.name) else _self_contained(case)
        except InputError as error:
            result = checker.blank(case)
            record_error(result, error, case)
            yield index, result


def _self_contained(case: Case) -> Case:
    def inline(name: str, recipe: Recipe) -> Recipe:
        if not isinstance(recipe.source, File):
            return recipe
        # A raw or text golden may leave its dtype to the op.
        types = {} if recipe.dtype else prepare(case, bounds=False).graph.types
        default = types[first].dtype if (first := name.replace("*", "0")) in types else FLOAT32
        data = recipe.make(default=default).data
        return recipe._replace(source=Cycle(data.reshape(-1), "file"), shape=data.shape)

    inputs = {name: inline(name, recipe) for name, recipe in case.inputs.items()}
    goldens = {name: golden._replace(recipe=inline(name, golden.recipe)) for name, golden in case.goldens.items()}
    case = case._replace(inputs=inputs, goldens=goldens)
    if any(golden.recipe.source == "frozen" for golden in goldens.values()):
        case = case._replace(record=frozen.recorded(case, case.make_inputs(), ()))
    return case


class _Relocated(Checker):
    """Loads its engines from where their files were put, and reports them under the names that the user gave."""

    def __init__(self, job: _Job, folder: str) -> None:
        super().__init__(job.engine, job.options)
        for number, (name, content) in enumerate(job.files.items()):
            kind, _, path = name.partition(":")
            # In its own place, a file still finds the modules and libraries beside it.
            if not (os.path.isfile(path) and Path(path).read_bytes() == content):
                copy = Path(folder, f"{number}-{os.path.basename(path)}")
                copy.write_bytes(content)
                self.located[name] = f"{kind}:{copy}"


class _Station:
    """One Dask thread's isolated process for one job, so that a kernel's crash never reaches the Dask worker."""

    def __init__(self, job: _Job) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="vxcheck-")
        self.checker = _Relocated(job, self.folder.name)
        self.workers = Workers(self.checker, 1, job.timeout, threads=1)
        self.rechecks = Rechecks(self.checker, Placement(timeout=job.timeout))
        self.lock = threading.Lock()

    def close(self) -> None:
        with self.lock:
            self.workers.__exit__()
            self.folder.cleanup()


_STATIONS: dict[int, tuple[str, _Station]] = {}


def _check_batch(job: _Job, parcel: _Parcel) -> tuple[str, list[Result], float]:
    if job.version != __version__:
        raise InputError(f"a worker has vxcheck {__version__} and this machine {job.version}; install the same one")
    token, station = _STATIONS.get(threading.get_ident(), ("", None))
    if token != job.token or station is None:
        # An earlier client may have gone without closing its station.
        if station:
            station.close()
        _STATIONS[threading.get_ident()] = job.token, (station := _Station(job))
    started = time.perf_counter()
    with station.lock:
        results = {}
        for case, answer in station.workers.map(parcel.content):
            results[case.id] = result = station.checker.lost(case, answer) if isinstance(answer, Lost) else answer
            station.rechecks(case, result, station.workers, station.workers.earlier)
    return station.workers.greeting, [results[case.id] for case in parcel.content], time.perf_counter() - started


def _close_station(token: str) -> None:
    for thread, (own, station) in list(_STATIONS.items()):
        if own == token and _STATIONS.pop(thread, None) is not None:
            # Not on Dask's event loop, which must not wait for a case that is still running.
            threading.Thread(target=station.close, daemon=True).start()
