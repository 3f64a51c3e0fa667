"""Where the state or the workspace lies must not slow everything else down."""
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from files.support import fuse_mount
from harness import USER

# One file, whose chmod lasts until a line is typed.
SLOW_SERVER = f"""import errno, sys, fusepy
class Slow(fusepy.Operations):
    mode = 0o644
    def getattr(self, path, fh=None):
        return dict(st_mode=0o40755 if path == "/" else 0o100000 | self.mode, st_nlink=1, st_uid={USER})
    def chmod(self, path, mode):
        print("chmod", flush=True)
        if input() == "fail":
            raise fusepy.FuseOSError(errno.EDQUOT)
        self.mode = mode & 0o777
fusepy.FUSE(Slow(), sys.argv[1], foreground=True, allow_other=True)"""


@pytest.mark.only(view="shared", reason="the private view leaves chmod to the kernel")
def test_a_slow_chmod_holds_up_only_its_caller(box):
    slow = box.ws / "slow"
    with fuse_mount(box, SLOW_SERVER, slow) as server:
        run = box.start("(chmod 600 slow/a; chmod 700 slow/a) & read; /bin/echo meanwhile; wait", stdin=-1)
        assert server.stdout.readline() == "chmod\n"
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "meanwhile\n"
        print("go\nfail", file=server.stdin, flush=True)
        assert "Disk quota exceeded" in box.finish(run).stderr
        assert stat.S_IMODE((slow / "a").stat().st_mode) == 0o600


@pytest.mark.only(setting="container", reason="only a container's sandbox can write /tmp")
@pytest.mark.parametrize("in_use", [False, True])
def test_the_state_of_a_user_with_no_home_stays_out_of_tmp(box, in_use):
    if in_use:
        box.write(f"/tmp/execgate-{USER}/state/earlier")
    state = Path("/tmp" if in_use else "/var/tmp", f"execgate-{USER}/state")
    script = f"echo a > /tmp/a && cat /tmp/a; cat {state}/audit/*; ls {state}; true"
    result = box.execgate("run", "--", "sh", "-c", script,
                          env={"HOME": "/nonexistent"})
    assert result.stdout == "a\n" and len(list((state / "audit").iterdir())) == 1


@pytest.mark.only(setting="container", reason="only a container's sandbox can write /tmp")
@pytest.mark.parametrize("volume", ["/home/volume", "/var/tmp", None])
def test_with_a_read_only_root_one_volume_keeps_opens_at_the_kernels_speed(box, volume):
    for folder in ("/home/volume", "/var/tmp"):  # the first is as in the Kubernetes example
        Path(folder).mkdir(exist_ok=True)
        options = "mode=777" if folder == volume else "ro"
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", folder], check=True)
    env = {"HOME": "/home/volume"}
    assert ("Every open is slower" in box.execgate("doctor", env=env).stdout) == (volume is None)
    if volume:
        run = box.start("echo ready; read -r; echo done > /tmp/a; echo $(< /tmp/a)", env=env, stdin=-1)
        assert run.stdout.readline() == "ready\n"
        run.send_signal(signal.SIGSTOP)
        try:
            print(file=run.stdin, flush=True)
            assert run.stdout.readline() == "done\n"
        finally:
            run.send_signal(signal.SIGCONT)
