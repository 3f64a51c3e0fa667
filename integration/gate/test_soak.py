"""A long run with processes killed at random: no wrong verdict, no hang, and flat memory and descriptors."""
import os
import socket
import subprocess
import threading

import pytest

from harness import needs_release_build

EXECS = int(os.environ.get("SOAK_EXECS", 1_000_000))
ROUNDS = 10
POLICY = {"default": "allow", "commands": {"deny": ["race_target z"]}, "capabilities": {"network": "deny"}}


def count_connections(server, counts):
    while True:
        try:
            server.accept()[0].close()
        except OSError:
            return
        counts[server] += 1


@pytest.mark.parametrize("execs", [5000, pytest.param(EXECS, marks=[pytest.mark.slow, pytest.mark.timeout(7200)])])
@needs_release_build
def test_soak(box, execs):
    allowed, denied = (socket.create_server(("127.0.0.1", 0), backlog=512) for _ in range(2))
    counts = {allowed: 0, denied: 0}
    for server in counts:
        threading.Thread(target=count_connections, args=[server, counts], daemon=True).start()
    ports = [server.getsockname()[1] for server in counts]
    script = f"while read; do churn {execs // ROUNDS} {box.tools}/race_target {ports[0]} {ports[1]}; done"
    policy = box.policy_file({**POLICY, "allowNetwork": [f"localhost:{ports[0]}"]})
    run = box.spawn([box.binary, "run", "--policy", policy, "--", "bash", "-c", script], stdin=subprocess.PIPE,
                    stderr=subprocess.DEVNULL)
    memory, descriptors, processes = [], [], []
    for _ in range(ROUNDS):
        run.stdin.write("\n")
        run.stdin.flush()
        assert run.stdout.readline() == "0 wrong\n"
        memory.append(int(open(f"/proc/{run.pid}/statm").read().split()[1]) * 4096)
        descriptors.append(len(os.listdir(f"/proc/{run.pid}/fd")))
        processes.append(len(os.listdir("/proc")))
    print(f"resident bytes: {memory}\ndescriptors: {descriptors}")
    assert box.finish(run).returncode == 0
    for server in counts:
        server.shutdown(socket.SHUT_RDWR)
    assert counts[allowed] > execs // 12 and counts[denied] == 0
    # The more processes the machine has, the rarer the sweep for the records of those that have ended.
    assert max(memory[5:]) < max(memory[:5]) + (1 << 20) + 3000 * max(processes)
    assert min(descriptors[5:]) < max(descriptors[:2]) + 64
