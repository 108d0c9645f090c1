"""`python -m benchmarks.reported [NAME...]`: is each reported bug caught, and does the first finding name it?

A kernel is run on the shipped specs that name its op, and fuzzed if they all pass. So is the same kernel without its
bug, which must pass.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml

from benchmarks.harness import VXCHECK, scratch

HERE = Path(__file__).parent
BUGS = yaml.safe_load((HERE / "bugs.yaml").read_text())
SPECS = sorted((HERE.parent.parent / "specs").rglob("*.yaml"))


def first_failure(name: str, fixed: bool) -> str | None:
    """The first finding of the first failure; None if nothing fails."""
    script, ops, env = HERE / f"{name}.py", BUGS[name].get("ops"), dict(os.environ, FIXED=str(int(fixed)))
    with scratch() as folder:

        def call(*command: object) -> str:
            return subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True).stdout

        if ops:
            specs = [path for path in SPECS if re.search(rf"(?<![.\w]){ops[0]}\b", path.read_text())]
            engine = ["-e", f"python:{script}", "-j1"]
            commands = [["run", *specs, *engine], ["fuzz", *ops, *engine, "--cases", 300 if fixed else 3000]]
        else:
            commands = [["diff", *call(sys.executable, script).split()]]
        for command in commands:
            call(*VXCHECK, *command, "--json", "report.json")
            for result in json.loads((folder / "report.json").read_text())["results"]:
                if result["status"] in ("fail", "crash", "timeout", "error"):
                    return next(("{kind}: {text}".format(**each) for each in result["findings"]), result["status"])
    return None


names = sys.argv[1:] or list(BUGS)
caught = named = alarms = 0
for name in names:
    found, alarm = first_failure(name, False), first_failure(name, True)
    right = bool(found and re.search(BUGS[name]["finding"], found))
    caught, named, alarms = caught + bool(found), named + right, alarms + bool(alarm)
    print(f"{name:28} {'named' if right else 'caught' if found else 'MISSED':7} {found or ''}", flush=True)
    if alarm:
        print(f"{name:28} FALSE ALARM {alarm}")
print(f"of {len(names)}: {caught} caught, {named} named, {alarms} false alarms")
