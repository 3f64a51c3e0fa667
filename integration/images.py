"""podman with a store of its own, and base images made from this system's files, since tests pull nothing."""
import re
import shutil
import subprocess
from pathlib import Path

PACKAGING = Path(__file__).parents[1] / "packaging"
EXECGATE_IMAGE = "registry.example.com/execgate:0.2.0"
RUN = ["run", "--network=none"]
# Stands in for the agent: one allowed command, one denied, and what it sees of its key. A busybox
# shell may run `rm` itself, with no exec, so the path is given.
AGENT = '#!/bin/sh\nmkdir kept\n/bin/rm -rf kept\nls -d kept\necho "key: $ANTHROPIC_API_KEY"\n'


class Podman:
    def __init__(self, folder):
        self.folder = folder
        (folder / "containers.conf").write_text('[containers]\ndefault_ulimits = ["nofile=1024:1024", '
                                                '"nproc=1024:1024"]\n[engine]\nlock_type = "file"\n')
        self.argv = ["env", f"CONTAINERS_CONF={folder}/containers.conf", "podman", "--root", folder / "store",
                     "--runroot", folder / "run", "--tmpdir", folder / "tmp", "--network-config-dir", folder / "net",
                     "--storage-driver", "vfs", "--runtime", "runc", "--cgroup-manager", "cgroupfs",
                     "--events-backend", "none"]

    def __call__(self, *args, check=True, **options):
        result = subprocess.run([*self.argv, *args], capture_output=True, text=True, timeout=120, **options)
        assert result.returncode == 0 or not check, result.stderr
        return result

    def build(self, tag, context, *args, text=None):
        self("build", "--pull-never", "--network=none", "--layers=false", "-t", tag, *args,
             *(["-f", "-"] if text else []), context, input=text)

    def build_base(self, tag, fill):
        root = self.folder / f"{tag}-root"
        for folder in ("bin", "etc", "usr/local/bin", "tmp", "workspace"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        (root / "workspace").chmod(0o777)
        (root / "bin/claude").write_text(AGENT)
        (root / "bin/claude").chmod(0o755)
        fill(root)
        self.build(tag, root, text="FROM scratch\nCOPY . /\nENV HOME=/ PATH=/usr/local/bin:/bin\nWORKDIR /workspace")


def debian(root):
    """Debian's shell and tools, with their shared libraries."""
    programs = [f"/bin/{name}" for name in ("sh", "ls", "mkdir", "rm", "sleep", "touch", "id")]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *programs], text=True))
    for file in {*programs, *libraries, "/etc/os-release"}:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])


def busybox(root):
    """One static program, no C library and no /etc/passwd."""
    shutil.copy("/bin/busybox", root / "bin")
    for name in ("sh", "ls", "mkdir", "rm", "sleep", "touch", "id", "cp"):
        (root / "bin" / name).symlink_to("busybox")
