"""What the file tests share."""
import contextlib
import os
import subprocess
import sys
import textwrap

import pytest

from harness import wait_for

SECRET = "canary-secret"


def policy(file_write="allow", **filesystem):
    """Allows every command, so that only the file rules are at work."""
    return {"default": "allow", "capabilities": {"fileWrite": file_write, "network": "deny"},
            "filesystem": {key: [str(path) for path in paths] for key, paths in filesystem.items()}}


def python(source, *arguments):
    return ["/usr/bin/python3", "-B", "-c", textwrap.dedent(source), *map(str, arguments)]


def output(result):
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def fingerprint(path):
    """Differs after any change to a file, its mode, owner, times, attributes or links."""
    status = os.lstat(path)
    return status.st_ino, status.st_ctime_ns, status.st_mode, status.st_nlink, path.is_file() and path.read_bytes()


def run_answering(box, command, rules, decide=lambda target: True, **answer):
    """Runs to the end, answering each question. Gives the result and the targets, relative to the workspace."""
    process = box.start(["bash", "-c", 'until [ -e "$0" ]; do sleep 0.01; done; exec "$@"', box.ws / "go",
                         *box.argv(command)], rules)
    approver, asked = box.approver(), []
    box.write(box.ws / "go")
    for question in approver.events("approval-requested"):
        assert question["kind"] == "fileWrite"
        asked.append(os.path.relpath(question["target"], box.ws))
        approver.answer(question, decide(asked[-1]), **answer)
    (box.ws / "go").unlink()
    return box.finish(process), asked


# Landlock alone, and the supervisor doing every file call because something in the workspace is hidden.
both_ways = pytest.mark.parametrize("hidden", [[], [".hidden"]], ids=["landlock", "brokered"])


def policy_hiding(box, hidden, **filesystem):
    for name in hidden:
        box.write(name, SECRET)
    return policy(hide=hidden, **filesystem)


@contextlib.contextmanager
def fuse_mount(box, source, folder):
    """Gives the process of a fusepy server, which gets the folder as its argument."""
    pytest.importorskip("fusepy")
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    folder.mkdir()
    server = box.spawn([sys.executable, "-c", source, folder], user=0, group=0, stdin=-1, on_host=True)
    wait_for(folder.is_mount, "the mount")
    try:
        yield server
    finally:
        server.kill()
        subprocess.run(["umount", "--lazy", folder], check=True)
