"""Runs the real binary as an ordinary user, in scratch folders and private namespaces."""
import contextlib
import ctypes
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("EXECGATE_BUILD", Path(__file__).parent.parent / "build")).resolve()
# A folder for the reports of a build with sanitizers, so that none is lost in a stderr that a test ignores.
SANITIZER_REPORTS = os.environ.get("SANITIZER_REPORTS")
# LeakSanitizer would have to trace the supervisor, which allows nobody to.
SANITIZER_OPTIONS = {f"{kind}SAN_OPTIONS": f"log_path={SANITIZER_REPORTS}/report:detect_leaks=0"
                     for kind in ("A", "UB", "T") if SANITIZER_REPORTS}
needs_release_build = pytest.mark.skipif(bool(SANITIZER_REPORTS), reason="a sanitizer's run time gets in the way")
USER = 4242
CLONE_FS, CLONE_NEWNS, CLONE_NEWNET = 0x200, 0x20000, 0x40000000
libc = ctypes.CDLL(None, use_errno=True)

EXAMPLE_POLICY = {
    "commands": {
        "allow": ["pnpm test", "pnpm typecheck", "git diff"],
        "ask": ["pnpm install", "curl *"],
        "deny": ["sudo *", {"match": "rm -rf *", "except": ["rm -rf dist"], "reason": "Use git clean."}],
    },
    "capabilities": {"fileWrite": "allow", "network": "ask"},
    "default": "ask",
}


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextlib.contextmanager
def enter_private_namespaces():
    """Gives this thread, and what it starts, a loopback-only network and a throwaway layer over /etc."""
    with open("/proc/thread-self/ns/net") as net, open("/proc/thread-self/ns/mnt") as mnt, \
            tempfile.TemporaryDirectory() as layer:
        cwd = os.getcwd()
        checked(libc.unshare(CLONE_NEWNS | CLONE_NEWNET))
        try:
            subprocess.run(f"""mount --make-rprivate / && ip link set lo up && mount -t tmpfs none {layer} &&
                mkdir -m 755 {layer}/upper {layer}/work &&
                mount -t overlay -o lowerdir=/etc,upperdir={layer}/upper,workdir={layer}/work none /etc &&
                rm -rf /etc/execgate /etc/resolv.conf /etc/hosts""", shell=True, check=True)
            Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
            Path("/etc/hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n")
            yield
        finally:
            checked(libc.setns(net.fileno(), CLONE_NEWNET))
            checked(libc.unshare(CLONE_FS))  # from the threads of mocks that are still ending
            checked(libc.setns(mnt.fileno(), CLONE_NEWNS))
            os.chdir(cwd)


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
    """One test's scratch folders: `ws` (the current folder), `home`, `outside`, and `bin`, which is on PATH."""

    def __init__(self, root, tools):
        self.root, self.tools = root, tools
        self.ws, self.home, self.outside, self.bin = (root / n for n in ("ws", "home", "outside", "bin"))
        self.bin.mkdir()
        for folder in (self.ws, self.home, self.outside):
            folder.mkdir()
            os.chown(folder, USER, USER)
        self.control, self.audit_path = self.outside / "control", self.outside / "audit.jsonl"
        self.binary = str(tools / "execgate")
        self.env = {"PATH": f"{self.bin}:{tools}:/usr/bin:/bin:/usr/sbin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.env.update(SANITIZER_OPTIONS)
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

    def spawn(self, argv, env=None, **options):
        """Starts any program as the user, with a clean environment."""
        defaults = dict(cwd=self.ws, user=self.user, group=self.user, extra_groups=[], text=True, errors="replace",
                        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        start_new_session=True)
        process = subprocess.Popen(argv, env={**self.env, **(env or {})}, **{**defaults, **options})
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

    def approver(self):
        return Approver(self.control)

    def audit(self, **wanted):
        """The audit records whose fields have the wanted values."""
        records = [json.loads(line) for line in self.audit_path.read_text().splitlines()]
        return [record for record in records if wanted.items() <= record.items()]

    def close(self):
        for process in self.processes:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()
        for line in reversed(Path("/proc/thread-self/mounts").read_text().splitlines()):
            if (point := line.split()[1]).startswith(f"{self.root}/"):
                subprocess.run(["umount", "--lazy", point], check=True)
        shutil.rmtree(self.root, ignore_errors=True)


def scratch_folder():
    folder = Path(tempfile.mkdtemp(prefix="eg-", dir=os.environ.get("EXECGATE_SCRATCH", "/var/tmp")))
    folder.chmod(0o755)
    return folder


@contextlib.contextmanager
def installed_tools():
    """A folder that any user can read and only root can write: execgate and the probes."""
    folder = scratch_folder()
    try:
        for program in [BUILD / "execgate", *(BUILD / "probes").glob("*")]:
            shutil.copy(program, folder)
        yield folder
    finally:
        shutil.rmtree(folder)


def new_sandbox(tools):
    return contextlib.closing(Sandbox(scratch_folder(), tools))
