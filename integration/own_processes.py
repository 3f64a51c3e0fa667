"""The tests run as root, and a pid that a sandbox prints may be of another pid namespace: they keep to their own."""
import contextlib
import os
from pathlib import Path


def status_field(thread, name):
    """Numbers; none where the thread is gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{thread}/status").read_text(errors="replace").splitlines():
            if line.startswith(name + ":"):
                return [int(word) for word in line.split()[1:]]
    return []


def descends_from(pid, ancestors):
    while pid and pid not in ancestors:
        [pid] = status_field(pid, "PPid") or [0]
    return pid != 0


def host_pid(inner, ancestors):
    """The tests' id for a process or thread below `ancestors` that knows itself as `inner`."""
    found = []
    for process in filter(str.isdigit, os.listdir("/proc")):
        if descends_from(int(process), ancestors):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found += [ids for thread in os.listdir(f"/proc/{process}/task")
                          if (ids := status_field(thread, "NSpid") or [int(thread)])[-1] == int(inner)]
    assert found, f"the test has no process with the id {inner}"
    return max(found, key=len)[0]


def refuse_signals_to_strangers(event, arguments):
    """An audit hook, which sees os.kill, os.killpg and all that is built on them."""
    if event in ("os.kill", "os.killpg"):
        pid = abs(arguments[0])
        if pid == 0 or not descends_from(pid, {os.getpid()}) and os.path.exists(f"/proc/{pid}"):
            raise RuntimeError(f"{arguments[0]} is no process of this test: see Sandbox.host_pid")
