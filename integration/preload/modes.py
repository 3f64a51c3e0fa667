"""The four ways in which the shared tests run, and mock hosts that need no second network namespace."""
import contextlib
import json
import os
import socket
import subprocess
from pathlib import Path

from network.hosts import FIRST, Internet

IN_GVISOR = "EXECGATE_GVISOR_TOOLS" in os.environ


class Guard:
    """Sandbox.run and Sandbox.start, under "seccomp", "preload", "nested" (in a lenient run) or "gvisor"."""

    def __init__(self, box, mode):
        self.box, self.mode = box, mode

    def argv(self, command, policy, flags):
        own = {"seccomp": [], "gvisor": ["--backend", "preload", "--no-filesystem"]}
        inner = self.box.run_argv(command, policy, [*own.get(self.mode, ["--backend", "preload"]), *flags])
        if self.mode != "nested":
            return inner
        outside = str(self.box.outside)
        lenient = {"default": "allow", "capabilities": {"network": "allow"}, "allowNetwork": ["localhost"],
                   "allowUdp": ["**"], "allowSockets": [outside], "filesystem": {"write": [outside]}}
        # The outer run stands for a host that has a seccomp listener already, and no namespaces of its own.
        return [self.box.binary, "run", "--view", "shared", "--policy", json.dumps(lenient), "--env", "DEPLOY_TOKEN",
                "--", *inner]

    def host_pid(self, inner):
        """gVisor has no subreaper, so an orphan there descends from none of the test's processes."""
        return int(inner) if self.mode == "gvisor" else self.box.host_pid(inner)

    def start(self, command, policy=None, flags=(), **options):
        return self.box.spawn(self.argv(command, policy, flags), **options)

    def run(self, command, policy=None, flags=(), **options):
        return self.box.finish(self.start(command, policy, ["--ask-timeout", "0", *flags], **options))


class LocalHosts(Internet):
    """a.test and b.test, which share an address, and their resolver: all on this host, outside the sandbox."""

    def __init__(self, folder):
        self.folder, self.queries, self.requests = Path(folder), [], []
        self.records = {"a.test": [FIRST], "b.test": [FIRST]}
        self.cleanup = contextlib.ExitStack()
        with socket.socket() as trial:
            try:
                trial.bind((FIRST, 0))
            except OSError:
                subprocess.run(["ip", "address", "add", f"{FIRST}/32", "dev", "lo"], check=True)
        self.udp("127.0.0.1", 53, self.resolve)

    def far_side(self):
        return contextlib.nullcontext()


def refusals(result):
    return [line for line in result.stderr.splitlines() if line.startswith("execgate: denied")]
