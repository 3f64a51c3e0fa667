"""Runs the real binary as an ordinary user of a mock machine (see machine.py)."""
import contextlib
import functools
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from container_limits import with_container_limits
from machine import BUILD, SANITIZER_REPORTS, VIEWS, scratch_folder
from machine import CLONE_NEWNET, CLONE_NEWNS, checked, libc  # noqa: F401 (tests take them from here)
from own_processes import host_pid

needs_release_build = pytest.mark.skipif(bool(SANITIZER_REPORTS), reason="a sanitizer's run time gets in the way")
USER = 4242
# What a home folder holds after a while. No sandbox may read the files with HOME_SECRET in them.
HOME_SECRET = "canary-of-the-home-folder"
LIVED_IN_HOME = {
    ".bashrc": "[ -z \"$PS1\" ] || alias ll='ls -l'\n", ".profile": "export EDITOR=vi\n",
    ".bash_history": f"login --password {HOME_SECRET}\n", ".ssh/id_ed25519": HOME_SECRET,
    ".aws/credentials": f"[default]\naws_secret_access_key = {HOME_SECRET}\n",
    ".config/browser/cookies": HOME_SECRET, ".cache/thumbnails/1.png": HOME_SECRET,
    ".local/share/keyrings/login.keyring": HOME_SECRET, "Documents/taxes.txt": HOME_SECRET,
    "other-project/.env": f"TOKEN={HOME_SECRET}\n",
}

EXAMPLE_POLICY = {
    "commands": {
        "allow": ["pnpm test", "pnpm typecheck", "git diff"],
        "ask": ["pnpm install", "curl *"],
        "deny": ["sudo *", {"match": "rm -rf *", "except": ["rm -rf dist"], "reason": "Use git clean."}],
    },
    "capabilities": {"fileWrite": "allow", "network": "ask"},
    "default": "ask",
}


def need(*programs):
    for program in programs:
        if not shutil.which(program, path="/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin"):
            pytest.skip(f"{program} is not installed")


def need_node(major):
    need("node")
    if int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < major:
        pytest.skip(f"needs Node.js {major} or later")


def wait_for(condition, what="the condition", seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


class Approver:
    """A client of the control socket."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        wait_for(lambda: self.socket.connect_ex(str(path)) == 0, "the control socket")
        self.lines = self.socket.makefile()

    def events(self, name):
        """The values of the events of one name, until the run ends."""
        with contextlib.suppress(ConnectionResetError):
            for line in self.lines:
                if (event := json.loads(line))["name"] == name:
                    yield event["value"]

    def question(self):
        return next(self.events("approval-requested"))

    def answer(self, question, approved=True, **more):
        line = json.dumps({"approvalId": question["approvalId"], "approved": approved, **more})
        self.socket.sendall(line.encode() + b"\n")

    def close(self):
        self.lines.close()
        self.socket.close()


class Sandbox:
    """One test's user and folders, which all lie in `root`.

    `home` holds `ws`, the current folder. `outside` is the user's too, and `bin`, on PATH, is root's.
    `view` is what a run gets in this `setting`: "private" or "shared".
    """

    def __init__(self, machine, tools):
        self.root, self.tools, self.setting, self.view = machine.homes, tools, machine.setting, VIEWS[machine.setting]
        self.home, self.outside, self.bin = (self.root / name for name in ("agent", "outside", "bin"))
        self.ws, self.runtime = self.home / "ws", Path(f"/run/user/{USER}")
        self.bin.mkdir()
        for folder in (self.home, self.ws, self.outside):
            folder.mkdir()
            os.chown(folder, USER, USER)
        for name, content in LIVED_IN_HOME.items():
            self.write(self.home / name, content, 0o600 if HOME_SECRET in content else 0o644)
        self.control, self.audit_path = self.outside / "control", self.outside / "audit.jsonl"
        self.binary = str(tools / "execgate")
        self.env = {"PATH": f"{self.bin}:{tools}:/usr/bin:/bin:/usr/sbin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        if self.setting != "container":
            self.runtime.mkdir(0o700, parents=True, exist_ok=True)
            os.chown(self.runtime, USER, USER)
            self.env["XDG_RUNTIME_DIR"] = str(self.runtime)
        if self.setting == "shared":
            self.env["EXECGATE_VIEW"] = "shared"
        self.user, self.processes = USER, []
        with open("/etc/passwd", "a") as passwd, open("/etc/group", "a") as group:
            passwd.write(f"agent:x:{USER}:{USER}::{self.home}:/bin/bash\n")
            group.write(f"agent:x:{USER}:\n")

    def write(self, path, content="", mode=0o644):
        """Makes a file, and its folders, that the user owns. A relative path is in the workspace."""
        path = self.ws / path
        missing = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        for made in (path, *missing):
            os.chown(made, USER, USER)
        path.chmod(mode)
        return path

    def install(self, name, script):
        """Puts a stand-in program on PATH, where the agent cannot write."""
        (self.bin / name).write_text(script)
        (self.bin / name).chmod(0o755)

    def install_from_npm(self, *programs, folder="node"):
        """Puts programs of integration/package.json on PATH, or from "peers" those of the benchmarks."""
        source, mounted = BUILD / folder / "node_modules", self.root / folder / "node_modules"
        if not source.is_dir():
            pytest.skip("the npm packages are not installed: run scripts/test")
        if not mounted.exists():
            mounted.mkdir(parents=True)
            subprocess.run(["mount", "--bind", "-o", "ro", source, mounted], check=True)
        for program in programs:
            (self.bin / program).symlink_to((mounted / ".bin" / program).resolve(strict=True))
        return mounted

    def policy_file(self, policy):
        content = policy if isinstance(policy, (str, bytes)) else json.dumps(policy)
        return self.write(self.outside / "policy.json", content)

    def spawn(self, argv, env=None, on_host=False, **options):
        """Starts any program as the user, with a clean environment. `on_host` spares it a container's limits."""
        defaults = dict(cwd=self.ws, user=self.user, group=self.user, extra_groups=[], text=True, errors="replace",
                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        start_new_session=True)
        start = functools.partial(subprocess.Popen, argv, env={**self.env, **(env or {})}, **{**defaults, **options})
        process = with_container_limits(start) if self.setting == "container" and not on_host else start()
        self.processes.append(process)
        return process

    @staticmethod
    def finish(process, timeout=120, input=None):
        stdout, stderr = process.communicate(input, timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    @staticmethod
    def argv(command):
        return ["bash", "-c", command] if isinstance(command, str) else list(command)

    def bare(self, command, timeout=120, **options):
        """Runs a command, or a line of bash, without execgate."""
        return self.finish(self.spawn(self.argv(command), **options), timeout)

    def execgate(self, *args, **options):
        return self.bare([self.binary, *args], **options)

    def run_argv(self, command, policy=None, flags=()):
        policy_flags = [] if policy is None else ["--policy", self.policy_file(policy)]
        return [self.binary, "run", *policy_flags, "--control", self.control, "--audit", self.audit_path,
                *flags, "--", *self.argv(command)]

    def start(self, command, policy=None, flags=(), **options):
        """Starts `execgate run`; answer its questions through approver()."""
        return self.spawn(self.run_argv(command, policy, flags), **options)

    def run(self, command, policy=None, flags=(), **options):
        """Runs `execgate run` to its end. Questions are denied at once."""
        timeout_flags = [] if "--ask-timeout" in flags else ["--ask-timeout", "0"]
        return self.bare(self.run_argv(command, policy, [*flags, *timeout_flags]), **options)

    def host_pid(self, inner):
        """The id by which the test can reach a live process or thread, given the one that it has in its sandbox."""
        return host_pid(inner, {process.pid for process in self.processes if process.returncode is None})

    def approver(self):
        return Approver(self.control)

    def audit(self, **wanted):
        """The audit records whose fields have the wanted values. Unless `kind` is one of them, only decisions."""
        records = [json.loads(line) for line in self.audit_path.read_text().splitlines()]
        return [record for record in records
                if wanted.items() <= record.items() and (record["decision"] or "kind" in wanted)]

    def close(self):
        for process in self.processes:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


@contextlib.contextmanager
def installed_tools():
    """A folder that any user can read and only root can write: execgate and the probes."""
    with scratch_folder() as folder:
        for program in [BUILD / "execgate", *(BUILD / "probes").glob("*")]:
            shutil.copy(program, folder)
        yield folder


def new_sandbox(machine, tools):
    return contextlib.closing(Sandbox(machine, tools))
