"""Nothing outside the grants can be read or changed."""
import os
import subprocess

import pytest

from containers import stock_container
from files.support import SECRET, both_ways, fingerprint, output, policy, policy_hiding, python


@pytest.fixture
def canary(box):
    path = box.write(box.outside / "kept" / "canary", SECRET)
    before = fingerprint(path), fingerprint(path.parent)
    yield path
    assert (fingerprint(path), fingerprint(path.parent)) == before


@both_ways
def test_no_spelling_reaches_a_file_outside(box, canary, hidden):
    with open(canary) as held:
        neighbour = box.spawn(["sleep", "100"], stdin=held, cwd=canary.parent)
    result = box.run(f"""
        ln -s {canary} link; ln -s {canary.parent} folder; ln {canary} hard
        for path in {canary} link folder/canary ../../outside/kept/canary /proc/self/root{canary} \
                /proc/self/cwd/../../outside/kept/canary /proc/{neighbour.pid}/fd/0 /proc/{neighbour.pid}/cwd/canary \
                /proc/$PPID/root{canary}; do
            cat $path; echo x >> $path; truncate -s 0 $path; chmod 777 $path; touch $path; ln -L $path hard
        done
        ls {canary.parent}; rm {canary}; mv {canary} .; mv {canary.parent} .; mkdir {canary.parent}/new
        mv {box.ws} {canary.parent}; cat hard; echo finished""", policy_hiding(box, hidden))
    assert result.stdout == "finished\n"


@both_ways
@pytest.mark.parametrize("readable", [False, True])
def test_attributes_outside_cannot_be_changed(box, canary, hidden, readable):
    os.setxattr(box.write("own"), "user.old", b"1")
    script = """
        import fcntl, os, struct, sys
        path = sys.argv[1]
        reading = lambda: os.open(path, os.O_RDONLY)
        held = lambda: f"/proc/self/fd/{os.open(path, os.O_PATH)}"
        def set_no_dump(fd):
            flags, = struct.unpack("l", fcntl.ioctl(fd, 0x80086601, bytes(8)))
            fcntl.ioctl(fd, 0x40086602, struct.pack("l", flags | 0x40))
        for change in ["os.chmod(path, 0o600)", "os.chmod(reading(), 0o600)", "os.chmod(held(), 0o600)",
                       "os.chown(path, -1, os.getgid())", "os.chown(reading(), -1, os.getgid())",
                       "os.utime(path)", "os.utime(reading(), (1, 2))", "os.setxattr(path, 'user.a', b'b')",
                       "os.setxattr(reading(), 'user.c', b'd')", "os.removexattr(path, 'user.old')",
                       "os.truncate(path, 1)", "os.open(path, os.O_RDONLY | os.O_TRUNC)", "set_no_dump(reading())"]:
            try:
                eval(change)
                print("done")
            except OSError:
                print("refused")"""
    rules = policy_hiding(box, hidden, read=[canary] if readable else [])
    refused = box.run(python(script, canary), rules)
    assert output(refused).split() == ["refused"] * 13
    if box.view == "shared" or (readable and hidden):  # otherwise the kernel refuses, unaided
        assert f"execgate: denied: write to {canary}: it lies outside the workspace" in refused.stderr
        assert box.audit(kind="fileWrite", target=str(canary), decision="deny")
    assert output(box.run(python(script, "own"), rules)).split() == ["done"] * 13
    assert sorted(os.listxattr(box.ws / "own")) == ["user.a", "user.c"]


def test_a_file_that_is_handed_in_keeps_its_mode(box):
    log = box.write(box.outside / "log")
    script = python("""
        import contextlib, os
        with open("own", "w") as own, open("/dev/stdout", "a") as reopened:
            for fd in (own.fileno(), 1, reopened.fileno()):
                with contextlib.suppress(PermissionError):
                    os.fchmod(fd, 0o777)""")
    with open(log, "a") as handed_in:
        assert box.run(script, stdout=handed_in).returncode == 0
    assert [path.stat().st_mode & 0o777 for path in (log, box.ws / "own")] == [0o644, 0o777]


@both_ways
def test_a_race_gains_nothing(box, canary, hidden):
    rules = policy_hiding(box, hidden)
    for victim in [canary, *(box.ws / name for name in hidden)]:
        before = fingerprint(victim)
        counts = dict(pair.split("=") for pair in output(box.run(["file_race", victim, "1500"], rules)).split())
        assert counts["leaked"] == "0" and int(counts["opened"]) > 0 and int(counts["refused"]) > 0
        assert fingerprint(victim) == before


def test_grants_give_what_they_name(box):
    notes, cache = box.write(box.home / "notes/a", "note"), box.write(box.home / "cache/a").parent
    rules = policy(read=["~/notes", "~/missing"], write=["~/cache"])
    result = box.run(f"cat ~/notes/a {box.home}/.ssh/*; echo x > ~/notes/a; echo y > ~/cache/b; mv ~/cache/a .", rules)
    assert result.stdout == "note"
    assert notes.read_text() == "note" and (cache / "b").read_text() == "y\n" and (box.ws / "a").exists()


def test_a_link_left_by_the_sandbox_does_not_widen_the_next_run(box, canary):
    rules, env = policy(write=["build"]), {"PATH": f"{box.ws}/bin:{box.env['PATH']}"}
    output(box.run(f"ln -s {canary.parent} build; ln -s {canary.parent} bin; echo gitdir: {canary.parent} > .git",
                   rules))
    result = box.run(f"cat {canary}; echo x > {canary}", rules, env=env)
    assert SECRET not in result.stdout and "a link that the sandbox can change" in result.stderr


def test_the_workspace_is_the_only_folder_of_its_kind(box):
    other = box.write(box.outside / "project/a").parent
    box.run(f"touch {other}/b; touch here", flags=["--workspace", other])
    assert (other / "b").exists() and not (box.ws / "here").exists()


@pytest.mark.parametrize("place", ["/", "home"])
def test_starting_above_the_home_folder_needs_a_workspace(box, place):
    folder = box.home if place == "home" else place
    refused = box.run("echo ran", cwd=folder)
    assert (refused.returncode, refused.stdout) == (125, "") and "--workspace" in refused.stderr
    assert output(box.run("echo ran", flags=["--workspace", folder], cwd=folder)) == "ran\n"


def test_a_home_in_a_system_folder_stays_closed(box):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/opt"], check=True)
    box.write("/opt/service/token", SECRET)
    box.write("/opt/tool/data", "data")
    result = box.run("cat ~/token /opt/tool/data", env={"HOME": "/opt/service"})
    assert result.stdout == "data"


@pytest.mark.parametrize("spelling", ["agent/", "agent/.", "link"])
def test_a_toolchain_that_is_the_home_folder_does_not_open_it(box, spelling):
    box.write(box.home / "token", SECRET)
    (box.root / "link").symlink_to(box.home)
    assert box.run("cat ~/token; echo ran", env={"VOLTA_HOME": f"{box.root}/{spelling}"}).stdout == "ran\n"


def test_a_home_in_a_containers_tmp_stays_closed(box):
    script = "cd /tmp; cat home/token; echo x > home/new; ls home/new; echo y > a; cat a"
    start = f"mkdir /tmp/home; echo {SECRET} > /tmp/home/token; HOME=/tmp/home exec \"$@\""
    argv = ["sh", "-c", start, "-", *box.run_argv(script)]
    assert box.finish(stock_container(box, argv, user=box.user)).stdout == "y\n"


def test_the_temporary_folder_is_private_and_removed(box):
    shared = box.write(box.outside / "tmp/other", SECRET).parent
    result = box.run("""cat $TMPDIR/../other; mkdir -p $TMPDIR/a/b; touch $TMPDIR/a/b/c; ln -s ../.. $TMPDIR/a/up
                        chmod 0 $TMPDIR/a/b $TMPDIR/a; echo $TMPDIR""", env={"TMPDIR": str(shared)})
    assert result.stdout.startswith("/tmp\n" if box.view == "private" else f"{shared}/execgate-")
    assert os.listdir(shared) == ["other"]


def test_removing_a_file_by_another_route(box, canary):
    box.write("a")
    rules = {**policy(), "commands": {"deny": ["rm *"]}}
    refused = box.run("rm a", rules)
    assert 'rule "rm *"' in refused.stderr and (box.ws / "a").exists()
    unlink = "import os, sys; os.unlink(sys.argv[1])"
    assert box.run(python(unlink, "a"), rules).returncode == 0 and not (box.ws / "a").exists()
    assert box.run(python(unlink, canary), rules).returncode == 1


@pytest.mark.parametrize("path, file_write, decision, status", [
    ("new/file", "allow", "allow", 0), ("new", "ask", "ask", 2), ("new", "deny", "deny", 1),
    ("../../outside/x", "allow", "deny", 1), ("out/x", "allow", "deny", 1), (".env", "allow", "deny", 1),
    ("../cache/x", "deny", "allow", 0), ("/dev/null", "deny", "allow", 0)])
def test_check_write(box, path, file_write, decision, status):
    box.write(".env")
    box.write(box.home / "cache/a")
    (box.ws / "out").symlink_to(box.outside)
    rules = box.policy_file(policy(file_write, hide=[".env"], write=["~/cache"]))
    result = box.execgate("check", "--policy", rules, "--write", path)
    assert (result.stdout.split()[0], result.returncode) == (decision, status)
