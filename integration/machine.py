"""The machine that a test runs on: a mock laptop, or a mock stock container, in namespaces of its own."""
import contextlib
import ctypes
import dataclasses
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("EXECGATE_BUILD", PROJECT / "build")).resolve()
# A build with sanitizers copies its reports to this file, if it is there: see launcher/link/sanitizer_reports.c.
SANITIZER_REPORTS = Path("/run/sanitizer-reports") if os.environ.get("EXECGATE_SANITIZED") else None
# Each setting, and the view that execgate gives a run there.
VIEWS = {"laptop": "private", "shared": "shared", "container": "shared"}
DEFAULT_SETTING = "laptop"
# Folders of the real machine that the tests themselves need, wherever they lie.
kept_folders = {PROJECT, BUILD, (BUILD / "node").resolve(), (PROJECT / "packaging/tanstack/node_modules").resolve()}

SYSTEM = ["usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "opt", "var", "dev", "proc", "sys"]
LOCAL_SETTINGS = ["execgate", "claude-code", "codex", "gemini-cli", "opencode", "gitconfig", "npmrc", "pip.conf",
                  "resolv.conf", "hosts"]
CLONE_FS, CLONE_NEWNS, CLONE_NEWIPC, CLONE_NEWNET = 0x200, 0x20000, 0x8000000, 0x40000000
MS_NOSUID, MS_NODEV, MS_BIND, MS_REC, MS_UNBINDABLE, MS_PRIVATE = 2, 4, 1 << 12, 1 << 14, 1 << 17, 1 << 18
MNT_DETACH = 2
libc = ctypes.CDLL(None, use_errno=True)


@dataclasses.dataclass
class Machine:
    homes: Path  # an empty folder on a disk, which holds the user's home folder
    setting: str


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def mount(source, target, kind="", flags=0, options=""):
    checked(libc.mount(os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags),
                       options.encode() or None))


def bind(source, target):
    target.mkdir(parents=True, exist_ok=True)
    mount(source, target, flags=MS_BIND | MS_REC)


@contextlib.contextmanager
def scratch_folder():
    """Not in /tmp or /var/tmp, so that it has one path on the real machine, on a mock one and in a sandbox."""
    with tempfile.TemporaryDirectory(prefix="eg-", dir=os.environ.get("EXECGATE_SCRATCH", "/var"),
                                     ignore_cleanup_errors=True) as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def mount_system(root):
    for name in SYSTEM:
        if (real := Path("/", name)).is_symlink():
            (root / name).symlink_to(real.readlink())
        elif real.is_dir():
            bind(real, root / name)
    for name, mode in {"tmp": 0o1777, "var/tmp": 0o1777, "dev/shm": 0o1777, "run": 0o755, "run/lock": 0o1777}.items():
        (root / name).mkdir(exist_ok=True)
        mount("tmpfs", root / name, "tmpfs", MS_NOSUID | MS_NODEV, f"mode={mode:o}")
    mount("devpts", root / "dev/pts", "devpts", MS_NOSUID, "newinstance,gid=5,mode=620,ptmxmode=000")
    (root / "root").mkdir(0o700)


def mount_etc(etc, layer):
    """A throwaway layer over the real /etc, less what this machine's owner has set up."""
    layer.mkdir()
    mount("tmpfs", layer, "tmpfs")
    for folder in (etc, layer / "upper", layer / "work"):
        folder.mkdir()
    mount("overlay", etc, "overlay", options=f"lowerdir=/etc,upperdir={layer}/upper,workdir={layer}/work")
    for path in [*(etc / name for name in LOCAL_SETTINGS), *etc.glob("profile.d/*")]:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    (etc / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (etc / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost\n")


def switch_root(scratch, setting):
    root, homes = scratch / "root", scratch / "home"
    root.mkdir()
    homes.mkdir()
    mount("", "/", flags=MS_REC | MS_PRIVATE)
    mount("tmpfs", root, "tmpfs", options="mode=755")
    mount("", root, flags=MS_UNBINDABLE)  # or the copy of /var would hold it too
    mount_system(root)
    mount_etc(root / "etc", scratch / "layer")
    bind(homes, root / "home")
    for folder in sorted({*kept_folders, scratch.parent}):
        inside = root / folder.relative_to("/")
        if folder.is_dir() and not (inside.exists() and inside.samefile(folder)):
            bind(folder, inside)
    if setting == "container":
        (root / ".dockerenv").touch()
    mount("", root, flags=MS_PRIVATE)
    os.chdir(root)
    checked(libc.pivot_root(b".", b"."))
    checked(libc.umount2(b".", MNT_DETACH))
    os.chdir(PROJECT)


@contextlib.contextmanager
def enter_machine(setting=DEFAULT_SETTING):
    """Moves this thread, and what it starts, to a machine with only loopback and the real one's programs."""
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())  # removed last, when nothing is mounted in it
        net, ipc, mnt = (stack.enter_context(open(f"/proc/thread-self/ns/{kind}")) for kind in ("net", "ipc", "mnt"))
        cwd, umask = os.getcwd(), os.umask(0o022)
        checked(libc.unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC))
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            switch_root(scratch, setting)
            yield Machine(Path("/home"), setting)
        finally:
            checked(libc.setns(net.fileno(), CLONE_NEWNET))
            checked(libc.setns(ipc.fileno(), CLONE_NEWIPC))
            checked(libc.unshare(CLONE_FS))  # from the threads of mocks that are still ending
            checked(libc.setns(mnt.fileno(), CLONE_NEWNS))
            os.chdir(cwd)
            os.umask(umask)
