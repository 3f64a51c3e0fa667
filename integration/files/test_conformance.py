"""CPython's and Go's own tests of the system give the same results in the private view as bare."""
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from harness import need

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800),
              pytest.mark.only(setting="laptop", reason="the promise is the private view's")]
NOT_PASSED = ("failure", "error", "skipped")
GO = os.environ.get("GO", "go")

# The tests that differ, by the boundary in SECURITY.md that is the cause.
BOUNDARIES = {
    "no other user or group exists": r"test_chown_without_permission|POSIXProcessTestCase.test_(user|group)$",
    "namespaces cannot be made": r"Unshare|Userns|UserNS|DisableSetgroups",
    "clone3": r"Clone3",
}


def assert_same(bare, guarded):
    assert list(bare.values()).count("pass") > 20
    differences = {name: (bare.get(name), guarded.get(name)) for name in {*bare, *guarded}
                   if bare.get(name) != guarded.get(name)}
    unexplained = {name: results for name, results in differences.items()
                   if not any(re.search(pattern, name) for pattern in BOUNDARIES.values())}
    assert not unexplained, "\n".join(f"{name}: {results}" for name, results in sorted(unexplained.items()))


@pytest.mark.parametrize("suite", ["test_socket", "test_os", "test_posix", "test_subprocess"])
def test_cpython(box, suite):
    if box.bare(["python3", "-c", f"import test.{suite}"]).returncode != 0:
        pytest.skip("CPython's test suite is not installed")

    def results(run, name):
        # Newer kernels lack UDP-Lite, which stops the suite.
        run(["python3", "-m", "test", "-i", "*UDPLITE*", "--junit-xml", name, suite], timeout=900)
        return {case.get("name"): next((part.tag for part in case if part.tag in NOT_PASSED), "pass")
                for case in ElementTree.parse(box.ws / name).iter("testcase") if case.get("name")}
    assert_same(results(box.bare, "bare"), results(box.run, "guarded"))


@pytest.mark.parametrize("package", ["net", "os", "syscall"])
def test_go(box, package):
    if GO == "go":
        need("go")
    root = subprocess.check_output([GO, "env", "GOROOT"], text=True).strip()
    program = box.bin / f"{package}.test"
    subprocess.run([GO, "test", "-c", "-o", program, package], check=True,
                   env={**os.environ, "GOCACHE": str(box.outside / "cache"), "CGO_ENABLED": "0"})
    shutil.copytree(f"{root}/src/{package}", box.ws / package)
    subprocess.run(["chown", "-R", f"{box.user}:{box.user}", box.ws], check=True)

    def results(run):
        output = run(f"cd {package}; {program} -test.short -test.v -test.timeout 10m", timeout=900).stdout
        return {name: result.lower() for result, name in re.findall(r"^--- (\w+): (\S+)", output, re.MULTILINE)}
    assert_same(results(box.bare), results(box.run))
