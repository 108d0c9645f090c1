"""What earlier versions wrote still opens whole, with the same verdicts."""

import json
from pathlib import Path

from vxcheck.reports import merge

OLD = Path(__file__).parent / "0.1"


def test_frozen_goldens_still_pass(check):
    assert [result.status for result in check(OLD / "frozen.yaml").values()] == ["pass"] * 4


def test_shards_still_merge():
    paths = sorted(OLD.glob("shard-*.json"))
    written = {each["id"]: each["outputs"][0] for path in paths for each in json.loads(path.read_text())["results"]}
    report = merge.merge(list(map(str, paths)))
    assert (report.exit_code, report.summary) == (0, {"pass": 4})
    for result in report.results:
        stats, old = result.outputs[0], written[result.id]
        assert (stats.compared, stats.max_abs, stats.shape) == (old["compared"], old["max_abs"], old["shape"])
