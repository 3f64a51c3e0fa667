import os
import subprocess
from pathlib import Path

import pytest

from harness import need
from machine import Machine, scratch_folder
from preload.modes import IN_GVISOR, Guard, LocalHosts

if IN_GVISOR:
    @pytest.fixture(autouse=True)
    def machine():
        """gVisor is started on the machine of a test, with no network and a throwaway layer over all files."""
        with scratch_folder() as homes:
            yield Machine(homes, "shared")


@pytest.fixture(params=["gvisor"] if IN_GVISOR else ["seccomp", "preload", "nested"])
def guard(request, box):
    return Guard(box, request.param)


@pytest.fixture
def preload(box):
    return Guard(box, "gvisor" if IN_GVISOR else "preload")


@pytest.fixture(scope="session")
def built(tools):
    """calls.c as calls-glibc and calls-musl, on PATH. gVisor is given those that were built outside it."""
    need("cc", "musl-gcc")
    for name, compiler in {"calls-glibc": "cc", "calls-musl": "musl-gcc"}.items():
        if IN_GVISOR:
            subprocess.run(["cp", Path(os.environ["EXECGATE_GVISOR_TOOLS"], name), tools], check=True)
        else:
            subprocess.run([compiler, "-D_GNU_SOURCE", "-pthread", Path(__file__).with_name("calls.c"),
                            "-o", tools / name], check=True)
    return tools


@pytest.fixture(params=["glibc", "musl"])
def calls(request, built):
    return f"calls-{request.param}"


@pytest.fixture
def hosts(box):
    mock = LocalHosts(box.root)
    with mock.cleanup:
        yield mock
