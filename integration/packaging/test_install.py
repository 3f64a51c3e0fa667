"""Installed in each way, outside the checkout, execgate does its main job."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from containers import stock_container
from harness import BUILD, need

SOURCE = Path(__file__).parents[2]
POLICY = json.dumps({"default": "allow", "commands": {"deny": ["rm -rf *"]}})
JOB = f"run --policy '{POLICY}' -- sh -c 'mkdir -p kept; rm -rf kept; ls -d kept'"
SHARED = ["man/man1/execgate.1", "man/man1/execgate-policy-ls.1", "bash-completion/completions/execgate",
          "execgate/policy.schema.json", "doc/execgate/LICENSE", "doc/execgate/THIRD-PARTY-NOTICES.md"]


def call(*argv, **options):
    result = subprocess.run(argv, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def assert_does_its_job(result):
    assert result.stdout.endswith("kept\n") and "execgate: denied: rm -rf kept" in result.stderr, result


def assert_installed(box, prefix):
    assert [name for name in [*SHARED, "zsh/site-functions/_execgate"] if not (prefix / "share" / name).exists()] == []
    assert_does_its_job(box.bare(f"{prefix}/bin/execgate {JOB}"))


def pack(box, generator):
    need("cpack")
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", box.outside, cwd=box.outside)


def test_cmake_install(box):
    call("cmake", "--install", BUILD, "--prefix", box.root / "prefix")
    assert_installed(box, box.root / "prefix")


def test_tarball(box):
    pack(box, "TGZ")
    [tarball] = box.outside.glob("execgate-*-linux-*.tar.gz")
    call("tar", "-xf", tarball, "-C", box.root)
    assert_installed(box, box.root / tarball.name.removesuffix(".tar.gz"))


def test_deb_installs_and_is_removed(box):
    need("dpkg")
    pack(box, "DEB")
    [deb] = box.outside.glob("execgate_*.deb")
    files = " ".join(f"/usr/share/{name}{'.gz' * name.startswith('man/')}"
                     for name in [*SHARED, "zsh/vendor-completions/_execgate"])
    # A slim image's dpkg is told to leave out manuals.
    script = f"""dpkg --path-include='/*' -i {deb} && ls {files} && /usr/bin/execgate {JOB} &&
        dpkg -r execgate >/dev/null && ! test -e /usr/bin/execgate"""
    result = box.finish(stock_container(box, ["sh", "-c", script], writable_system=True,
                                        env={"PATH": "/usr/bin:/usr/sbin", "HOME": "/tmp"}))
    assert result.returncode == 0, result.stderr
    assert_does_its_job(result)


@pytest.mark.only(setting="laptop", reason="starts no run")
def test_deb_passes_lintian(box):
    need("lintian")
    pack(box, "DEB")
    [deb] = box.outside.glob("execgate_*.deb")
    result = box.bare(["lintian", "--fail-on", "error,warning", deb], timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.slow
@pytest.mark.timeout(7200)
def test_from_a_clone(box):
    clone = box.root / "clone"
    call("git", "clone", f"file://{SOURCE}", clone)
    call("cmake", "-B", "build", "-G", "Ninja", cwd=clone)
    call("cmake", "--build", "build", cwd=clone)
    call("cmake", "--install", "build", "--prefix", box.root / "prefix", cwd=clone)
    shutil.rmtree(clone)
    assert_installed(box, box.root / "prefix")


@pytest.mark.slow
def test_arm64_package(box):
    """qemu's user mode has no seccomp, so this shows all but enforcement."""
    need("qemu-aarch64-static")
    debs = list((SOURCE / "build-arm64").glob("execgate_*_arm64.deb"))
    if not debs:
        pytest.skip("run packaging/arm64/build first: it downloads libraries, which a test cannot")
    call("dpkg-deb", "--extract", debs[0], box.root / "arm64")
    execgate = f"qemu-aarch64-static {box.root}/arm64/usr/bin/execgate"
    verdicts = [box.bare(f"{execgate} check --policy '{POLICY}' -- rm {flags} x") for flags in ("-fr", "-f")]
    assert [(result.returncode, result.stdout.split()[0]) for result in verdicts] == [(1, "deny"), (0, "allow")]
    assert (box.root / "arm64/usr/share/man/man1/execgate-run.1").exists()
