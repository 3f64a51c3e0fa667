"""Limits on processes, memory and time, and what CI needs."""
import json
import os

import pytest

from harness import needs_release_build
from policy.policy_helpers import NO_TOUCH, OPEN, listed, organisation

# It stops at 200, whatever the limit does.
FORKS = ["python3", "-c", """import os, resource, signal
made = 0
try:
    resource.setrlimit(resource.RLIMIT_NPROC, (resource.getrlimit(resource.RLIMIT_NPROC)[1],) * 2)
    while made < 200:
        if os.fork() == 0:
            signal.pause()
        made += 1
except BlockingIOError:
    pass
print(made)"""]
OWN_UID = 50_000 + os.getpid() % 10_000  # in the shared view, other tests' processes would count


def test_forks_stop_at_the_lowest_limit(box):
    organisation({"limits": {"processes": 30}})
    os.chown(box.ws, OWN_UID, OWN_UID)
    user = dict(user=OWN_UID, group=OWN_UID, env={"HOME": "/nonexistent", "XDG_RUNTIME_DIR": ""})
    for _ in range(40):
        box.spawn(["sleep", "60"], **user)
    for flag, least, most in (("1000", 25, 30), ("10", 5, 10)):
        result = box.execgate("run", "--max-processes", flag, "--", *FORKS, **user)
        assert least <= int(result.stdout or 0) <= most, result.stderr
    lifted = listed(box, "--policy", '{"limits": {"processes": "unlimited"}}')
    assert ("run", "limits.processes", "unlimited", False) in lifted


@pytest.mark.only(view="private", reason="in the shared view the kernel counts all of the user's processes")
def test_the_private_view_has_a_limit_by_default(box):
    assert box.run("ulimit -Hu").stdout == "4096\n"
    assert box.run("ulimit -Hu", flags=["--max-processes", "unlimited"]).stdout == box.bare("ulimit -Hu").stdout


@needs_release_build
def test_memory_past_the_limit_is_refused(box):
    """The mock machine delegates no cgroup."""
    take = "python3 -c 'bytearray({0} << 20); print({0})'"
    result = box.run(f"{take.format(50)}; ulimit -d unlimited; {take.format(300)}", flags=["--max-memory", "200M"])
    assert result.stdout == "50\n" and "MemoryError" in result.stderr and "for each process" in result.stderr


def test_a_run_ends_at_its_time_limit(box):
    organisation({"limits": {"time": "1s"}})
    result = box.run("trap ': > told; exit' TERM; sleep 60 & wait", OPEN, ["--max-time", "1h"], timeout=30)
    assert result.returncode == 124 and "time limit of 1s" in result.stderr and os.listdir(box.ws) == ["told"]
    assert box.audit(kind="end")[0]["status"] == 124


@pytest.mark.only(setting="laptop", reason="starts no run")
@pytest.mark.parametrize("flag, value", [("--max-memory", "512"), ("--max-memory", "1.5G"), ("--max-time", "0s"),
                                         ("--max-processes", "1k"), ("--max-time", "99999999999999999999d")])
def test_a_limit_that_cannot_be_read_is_refused(box, flag, value):
    result = box.run("mkdir made", flags=[flag, value])
    assert result.returncode == 125 and "expected a whole number" in result.stderr and not os.listdir(box.ws)


@pytest.mark.parametrize("script, status", [("touch a; true", 3), ("touch a; exit 9", 9), ("mkdir a", 0)])
def test_fail_on_denial(box, script, status):
    assert box.run(script, NO_TOUCH, ["--fail-on-denial"]).returncode == status
    assert box.audit(kind="end")[0]["status"] == status


def test_doctor_as_json_says_what_the_text_says(box):
    found, text = json.loads(box.execgate("doctor", "--json").stdout), box.execgate("doctor")
    assert found["ok"] is True and text.returncode == 0
    assert [[check["status"], check["name"], check["detail"]] for check in found["checks"]] == [
        line.split(None, 2) for line in text.stdout.splitlines()[1:]]
