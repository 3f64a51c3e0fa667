"""The hosts that the preload back end is for, and what it keeps of a host's own protections."""
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from agents.mock_model import MockModel
from agents.real_agents import make_project, set_up
from harness import need
from network.hosts import policy, python
from preload.modes import Guard, refusals


def in_gvisor(box, argv, env=None):
    need("runsc")
    return subprocess.run(["runsc", "--network=none", "--root", box.root / "runsc", "do", *argv], text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900,
                          env={**os.environ, **(env or {})})


def test_the_shared_tests_pass_in_gvisor(box, built):
    files = [path for path in sorted(Path(__file__).parent.glob("test_*.py")) if path.name != Path(__file__).name]
    result = in_gvisor(box, [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--tb=short",
                             "--maxfail=6", *files],
                       {"EXECGATE_GVISOR_TOOLS": str(built)})
    assert re.search(r"^\d+ passed in ", result.stdout, re.M), result.stdout


def test_gvisor_gets_no_weaker_mode_unasked(box):
    start = f"cd {box.ws}; HOME={box.home} {box.binary} run"
    output = in_gvisor(box, ["sh", "-c", f"{start} -- touch marker; echo $?; {start} --backend preload -- touch marker;"
                                         f" echo $?; {start} --no-filesystem -- touch marker; echo $?; ls"]).stdout
    assert re.fullmatch(r"(.*\n)?.*--backend preload.*\n125\n.*--no-filesystem.*\n125\n"
                        r"(.*\n)?.*--backend preload.*\n125\n", output), output


def test_a_second_listener_is_explained_and_nothing_runs(box):
    result = box.run([box.binary, "run", "--", "touch", "marker"])
    assert (result.returncode, os.listdir(box.ws)) == (125, [])
    assert all(words in result.stderr
               for words in ("already has a seccomp listener", "networkingMode=mirrored", "--backend preload"))


def test_it_nests_in_a_run_with_no_policy(box):
    inner = [box.binary, "run", "--backend", "preload", "--policy",
             '{"default": "allow", "commands": {"deny": ["touch no"]}}', "--", "sh", "-c", "touch yes; touch no"]
    result = box.run(inner)
    assert (os.listdir(box.ws), len(refusals(result))) == (["yes"], 1), result.stderr


@pytest.mark.parametrize("mode", ["preload", "nested"])
def test_files_are_still_confined(box, mode):
    secret = box.write(box.home / "private", "secret")
    result = Guard(box, mode).run(f"cat {secret}; echo > {box.outside}/new; echo > new; echo >> $LD_PRELOAD; "
                                  "python3 -c 'import os; os.openpty(); print(\"terminal\")'")
    assert (result.stdout, os.listdir(box.ws), (box.outside / "new").exists()) == ("terminal\n", ["new"], False)


@pytest.mark.parametrize("rules", [{"capabilities": {"fileWrite": "ask"}}, {"filesystem": {"hide": [".env"]}}])
def test_file_rules_that_need_the_filter_stop_the_start(box, preload, rules):
    box.write(".env", "secret")
    result = preload.run("cat .env", {"default": "allow", **rules})
    assert (result.returncode, result.stdout, "needs the seccomp back end" in result.stderr) == (125, "", True)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agents_commands_are_judged(box, preload, agent):
    make_project(box)
    with MockModel(box.ws, ["git diff", "pnpm test", "echo build | xargs rm -fr"]) as model:
        rules = policy(f"localhost:{model.server_port}", commands={"deny": ["rm -rf build"], "allow": ["codex *"]})
        result = preload.run(set_up(agent, box, model), rules)
    assert result.returncode == 0, result.stderr
    assert "+two" in model.shown["git diff"] and (box.ws / "tested").exists()
    assert "denied: rm -fr build" in model.shown[model.commands[2]] and (box.ws / "build/out.o").exists()
    assert [record["argv"][0].split("/")[-1] for record in box.audit(unguarded=True)] == ["codex"] * (agent == "codex")


def test_an_own_socket_is_reached_by_a_new_name(preload):
    result = preload.run(python("""
import os, socket
server = socket.create_server("first", family=socket.AF_UNIX)
os.rename("first", "second")
socket.socket(socket.AF_UNIX).connect("second")"""))
    assert result.returncode == 0, result.stderr


def test_a_folder_mounted_noexec_is_passed_over(box, preload):
    (folder := box.root / "noexec").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "noexec,mode=1777", "none", folder], check=True)
    result = preload.run("sh -c 'touch no'", {"default": "allow", "commands": {"deny": ["touch *"]}},
                         env={"TMPDIR": str(folder)})
    assert (os.listdir(box.ws), len(refusals(result))) == ([], 1)


def test_the_library_exports_only_hooks_and_needs_no_particular_c_library(box, preload):
    need("readelf", "nm")
    preload.run("cp $LD_PRELOAD shim.so")
    output = box.bare("readelf -d -V shim.so; nm -D --defined-only --format=just-symbols shim.so > names").stdout
    assert "NEEDED" not in output and "GLIBC" not in output
    hook = r"f?exec\w+|(posix|pidfd)_spawn\w*|system|popen|pclose|prctl|connect|send\w+|\w+addrinfo|gethostbyname\w*"
    names = (box.ws / "names").read_text().split()
    assert "execve" in names and [name for name in names if not re.fullmatch(hook, name)] == []


def test_it_works_in_a_root_that_has_only_musl(box, built):
    root = box.root / "musl"
    for folder in ("lib", "usr/bin", "proc", "dev", "tmp", "ws", "home"):
        (root / folder).mkdir(parents=True)
    shutil.copy(next(Path("/lib").glob("ld-musl-*.so.1")), root / "lib")
    for program in ("execgate", "calls-musl"):
        shutil.copy(built / program, root / "usr/bin")
    subprocess.run(["musl-gcc", "-xc", "-", "-o", root / "usr/bin/touch"], check=True, text=True,
                   input="#include <fcntl.h>\nint main(int n, char** v) { return creat(v[1], 0644) < 0; }")
    for folder in ("proc", "dev"):
        subprocess.run(["mount", "--bind", f"/{folder}", root / folder], check=True)
    box.user = 0
    rules = '{"default": "allow", "commands": {"deny": ["touch /ws/no"]}}'
    results = [box.bare(["chroot", root, "execgate", "run", "--backend", "preload", "--workspace", "/ws", "--policy",
                         rules, "--", "calls-musl", "posix_spawn", f"/ws/{name}"], env={"HOME": "/home"})
               for name in ("yes", "no")]
    assert (os.listdir(root / "ws"), [len(refusals(result)) for result in results]) == (["yes"], [0, 1]), results
