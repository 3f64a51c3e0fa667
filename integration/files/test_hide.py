"""Hidden and protected files inside a grant, and the calls that the supervisor does for the sandbox there."""
import errno
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from files.support import SECRET, both_ways, fuse_mount, output, policy, policy_hiding, python


def test_hidden_files_can_be_neither_read_nor_changed(box):
    hidden = [box.write(".env", SECRET), box.write("app/keys/key", SECRET)]
    os.link(hidden[0], box.ws / "old-link")
    result = box.run("""
        for path in .env app/keys/key old-link; do
            ln -sf $path link; cat $path link ./app/../$path /proc/self/cwd/$path; echo x >> $path; chmod 600 $path
            ln $path hard; mv $path moved; cat hard moved
        done
        rm -f .env app/keys/key; echo x > new; mv new .env; ls app/keys; touch app/keys/new
        mv app renamed; mv app/keys keys; cat renamed/keys/key keys/key; grep -r canary .
        python3 -c 'import os; print(open("/proc/self/fd/%d" % os.open(".env", os.O_PATH)).read())'
        echo finished""", policy(hide=[".env", "app/keys"]))
    assert result.stdout.split() == ["finished"] and f"execgate: denied: read {box.ws}/app/keys/key" in result.stderr
    assert [(path.stat().st_mode & 0o777, path.read_text()) for path in hidden] == [(0o644, SECRET)] * 2
    assert os.listdir(box.ws / "app/keys") == ["key"]


def test_new_files_beside_a_hidden_one_work(box):
    box.write(".env", SECRET)
    result = box.run("""set -e; echo a > .env.example; mkdir -p new/deep; cp /bin/echo new/deep/program
        new/deep/program ran; mv new/deep/program .; ./program again; cat .env.example; rm -r new program
        python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'; ls -A""", policy(hide=[".env"]))
    assert output(result).split() == ["ran", "again", "a", ".env", ".env.example", "socket"]


def test_a_hidden_program_does_not_run(box):
    box.write("tool", Path("/bin/echo").read_bytes(), 0o755)
    assert box.run("./tool ran", policy(hide=["tool"])).stdout == ""


def test_hide_wins_over_a_grant_inside_it_and_one_around_it(box):
    for name in ("notes/a", "notes/private/a", "notes/private/deeper/a"):
        box.write(box.home / name, name)
    rules = policy(read=["~/notes"], write=["~/notes/private/deeper"], hide=["~/notes/private"])
    result = box.run("cd ~/notes; cat a private/a private/deeper/a; ls private; touch private/deeper/b", rules)
    assert result.stdout == "notes/a" and not (box.home / "notes/private/deeper/b").exists()


def test_a_hidden_link_hides_what_it_leads_to_and_stays(box):
    box.write("real", SECRET)
    (box.ws / ".env").symlink_to("real")
    assert box.run("cat .env real; rm .env", policy(hide=[".env"])).stdout == ""
    assert (box.ws / ".env").is_symlink()


def test_execgates_own_files_stay_protected_under_any_grant(box):
    secrets = box.write(box.home / ".local/state/execgate/kept", SECRET)
    organisation = Path("/etc/execgate/policy.json")
    organisation.parent.mkdir()
    organisation.write_text("{}")
    box.user = 0
    os.chown(secrets.parent, 0, 0)
    shutil.rmtree(box.home / ".config")
    result = box.run(f"""cat {secrets} {box.audit_path}
        echo junk | tee -a {secrets} {organisation} {box.audit_path} >&2
        rm {box.audit_path} {box.control} {organisation}; test -e {box.control} || echo lost
        mv ~/.local ~/moved; mv {box.outside} ~/moved; mkdir /etc/execgate/policy.d
        mkdir -p ~/planted/execgate; ln -sT planted ~/.config; mv -T ~/planted ~/.config
        mkdir -p ~/.config/execgate; touch ~/.config/execgate/a
        echo x > ~/.config/other && echo works""", policy(write=["/"]))
    assert result.stdout == "works\n", result.stderr
    assert (secrets.read_text(), organisation.read_text()) == (SECRET, "{}")
    assert os.listdir(organisation.parent) == ["policy.json"] and not list(box.home.glob(".config/*/*"))
    assert all(json.loads(line) for line in box.audit_path.read_text().splitlines())


def test_a_workspace_that_is_hidden_stops_the_start(box):
    result = box.run("echo ran", policy(hide=[box.root]))
    assert result.returncode == 125 and "the workspace cannot lie in" in result.stderr


def test_brokered_calls_give_the_kernels_results(box):
    script = python("""
        import errno, fcntl, os, sys
        from os import *
        os.mkdir(sys.argv[1]); os.chdir(sys.argv[1])
        os.mkdir("d"); os.close(os.open("f", O_CREAT, 0o640)); os.symlink("f", "l"); os.symlink("none", "dangling")
        os.symlink("loop", "loop"); os.mkfifo("p"); d = os.open("d", O_RDONLY)
        flags = lambda fd: (fcntl.fcntl(fd, fcntl.F_GETFL) & (O_ACCMODE | O_APPEND | O_NONBLOCK), stat(fd).st_mode)
        for call in '''flags(open("f", O_RDONLY)); flags(open("f", O_WRONLY | O_APPEND)); open("f/", O_RDONLY);
            open("f", O_CREAT | O_EXCL); open("l", O_NOFOLLOW); open("d", O_WRONLY); open("f", O_DIRECTORY);
            open("dangling", O_CREAT | O_EXCL); flags(open("dangling", O_CREAT | O_RDWR, 0o600)); open("loop", 0);
            open("new/", O_CREAT); open("", 0); open("x" * 300, O_CREAT); open("f", 0, dir_fd=999); open("d", O_CREAT);
            flags(open("d", O_TMPFILE | O_RDWR, 0o600)); open("p", O_WRONLY | O_NONBLOCK); flags(open("p", O_NONBLOCK));
            flags(open("g", O_CREAT | O_WRONLY, 0o400, dir_fd=d)); open("d/g", O_WRONLY); flags(open("f", O_PATH));
            link("/proc/self/fd/%d" % open(".", O_TMPFILE | O_RDWR), "t", src_dir_fd=d, follow_symlinks=True);
            link("l", "l2", follow_symlinks=False); link("d", "d2"); link("f", "l"); symlink("f", "l"); mkdir("l");
            mkdir("e/"); mkdir("."); mkdir("no/e"); mkdir("f/e"); rmdir("d"); rmdir("f"); rmdir("e/."); rmdir("e/");
            unlink("d"); unlink("f/"); unlink("no"); rename("f", "d"); rename("d", "f"); rename("d", "d/in");
            rename("g", "h", src_dir_fd=d); truncate("d", 0); truncate("f", 9); truncate("f", -1); chown("f", 0, 0);
            lchown("l", -1, -1); utime("l", ns=(1, 2), follow_symlinks=False); lstat("l").st_mtime_ns; chmod("no", 0);
            fchmod(999, 0); fchmod(pipe()[0], 0o600); fchmod(memfd_create("m"), 0o600); removexattr("f", "user.no");
            stat("f").st_size; sorted(listdir()); readlink("l2"); read(open("/proc/self/comm", 0), 99)'''.split(";"):
            try:
                print(call.strip(), eval(call.strip()))
            except OSError as error:
                print(call.strip(), errno.errorcode[error.errno])""")
    box.write(".env")
    brokered = box.run([*script, "brokered"], policy(hide=[".env"]))
    assert output(brokered).splitlines() == output(box.bare([*script, "bare"])).splitlines()
    assert brokered.stderr == ""


def test_a_brokered_fifo_waits_for_its_other_end_and_stalls_nothing(box):
    box.write(".env")
    result = box.run("""mkfifo p
        cat p & sleep 0.1; /bin/echo late-writer > p; wait
        echo late-reader > p & sleep 0.1; cat p; wait
        : > p & cat p; wait; timeout 0.1 cat p; echo $?; cat <(echo substituted); echo piped | cat /dev/stdin""",
                     policy(hide=[".env"]))
    assert output(result).split() == ["late-writer", "late-reader", "124", "substituted", "piped"]


@both_ways
def test_32_bit_calls_are_judged_alike(box, hidden):
    rules = policy_hiding(box, hidden)
    own, other = box.write("own"), box.write(box.outside / "other")
    if box.bare(["file_calls_32", "missing"]).returncode != 0:
        pytest.skip("this machine runs no 32-bit x86 calls")
    assert output(box.run(["file_calls_32", own], rules)).split() == [
        "open=1", "chmod=0", "chown=0", "truncate64=0", "utimes=0"]
    status = own.stat()
    assert (status.st_mode & 0o777, status.st_size, status.st_mtime_ns) == (0o640, 2**32 + 5, 20_000_030_000)
    for path in [other, *hidden]:
        code = -errno.ENOENT if path == other and box.view == "private" else -errno.EPERM
        assert output(box.run(["file_calls_32", path], rules)).split() == [
            f"open={int(path != other)}", *(f"{call}={code}" for call in ("chmod", "chown", "truncate64", "utimes"))]


def test_an_untracked_file_reads_as_empty_even_once_the_users_editor_replaces_it(box):
    box.write(".env", SECRET)
    run = box.start("wc -c < .env; echo ready; read -r; wc -c < .env; cat .env; echo $?", policy(hide=[".env"]),
                    stdin=subprocess.PIPE)
    assert [run.stdout.readline(), run.stdout.readline()] == ["0\n", "ready\n"]
    box.write(".env.new", SECRET).rename(box.ws / ".env")
    result = box.finish(run, input="\n")
    assert (result.stdout, result.stderr) == ("0\n0\n", "")


@pytest.mark.parametrize("index", ["2", "4"])
def test_a_tracked_file_draws_a_warning_and_git_sees_no_edit(box, index):
    for name in ("a/first", "a/key.pem", "z"):
        box.write(name, SECRET)
    output(box.bare("git init -q; git add .; git -c user.name=U -c user.email=u@a.test commit -qm first\n"
                    f" git update-index --index-version {index}"))
    result = box.run("cat a/key.pem || echo refused; git add -A; git diff --cached --stat", policy(hide=["**/*.pem"]))
    assert result.stdout == "refused\n" and f"git tracks the hidden file {box.ws}/a/key.pem" in result.stderr


def test_patterns_hold_at_any_depth_and_when_folders_move(box):
    for name in (".env", "a/[id]/.env", "config/deploy.key", "config/deep/other.key"):
        box.write(name, "open\n" if "other" in name else SECRET)
    result = box.run("""cat .env a/*/.env config/deploy.key; mv a b && cat b/*/.env; mv config moved; cat moved/*.key
        mv b $TMPDIR; grep -r canary . $TMPDIR; cat config/deep/other.key""", policy(hide=["**/.env", "config/*.key"]))
    assert result.stdout == "open\n" and (box.ws / "config/deploy.key").read_text() == SECRET


def test_an_entry_that_matches_nothing_is_named_and_still_holds(box):
    run = box.start("echo ready; read -r; cat .env later/a.pem", policy(hide=[".env", "**/*.pem"]),
                    stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    box.write(".env", SECRET), box.write("later/a.pem", SECRET)
    result = box.finish(run, input="\n")
    assert result.stdout == "" and result.stderr.count("matches nothing") == 2


def test_a_link_that_a_pattern_matches_hides_what_it_leads_to(box):
    box.write("settings/local", SECRET), box.write("app/a", "seen")
    (box.ws / "app/.env").symlink_to("../settings/local")
    assert output(box.run("cat app/.env settings/local app/a", policy(hide=["**/.env"]))) == "seen"


@pytest.mark.only(view="private", reason="only it shows the user's stores")
@pytest.mark.parametrize("pattern, seen", [("~/.m2/**/acme", ""), ("~/.m2/*.xml", SECRET)])
def test_a_pattern_that_reaches_into_a_package_store_keeps_it_out(box, pattern, seen):
    box.write(box.home / ".m2/repository/com/acme/a.jar", SECRET)
    assert box.run("cat ~/.m2/repository/com/acme/a.jar", policy(hide=[pattern])).stdout == seen


@pytest.mark.only(setting="laptop", reason="the view plays no part")
def test_the_start_opens_no_fifo_that_stands_for_gits_index(box):
    box.write(".env"), box.write(".git/HEAD")
    os.mkfifo(box.outside / "fifo", 0o644)
    (box.ws / ".git/index").symlink_to(box.outside / "fifo")
    assert "hidden file: not a regular file" in box.run("true", policy(hide=[".env"])).stderr


def test_a_hidden_file_is_copied_as_an_empty_one(box):
    box.write("app/.env", SECRET, 0o640), box.write("app/a", "seen")
    result = box.run("""set -e; cp app/.env copy; cp -a app $TMPDIR; install app/.env installed; . app/.env
        stat -c '%s %a' copy; cat installed $TMPDIR/app/{.env,a}; ulimit -n 64; cat app/.env""",
                     policy(hide=["app/.env"]))
    assert (result.stdout, result.stderr) == ("0 640\nseen", "")


# Two files, on a file system that ignores case.
CASELESS_SERVER = """import errno, sys, fusepy
class Caseless(fusepy.Operations):
    def readdir(self, path, fh):
        return ["a.pem", "B.PEM"]
    def getattr(self, path, fh=None):
        if path.lower() not in ("/", "/a.pem", "/b.pem"):
            raise fusepy.FuseOSError(errno.ENOENT)
        return dict(st_mode=0o40755 if path == "/" else 0o100644, st_nlink=1, st_size=1)
    def read(self, path, size, offset, fh):
        return path[1].encode()
fusepy.FUSE(Caseless(), sys.argv[1], foreground=True, allow_other=True)"""


def test_a_pattern_holds_in_any_case_only_where_the_file_system_ignores_case(box):
    box.write("a.pem", SECRET), box.write("A.PEM", "own")
    with fuse_mount(box, CASELESS_SERVER, box.ws / "disk"):
        assert output(box.run("cat disk/{a.pem,A.PEM,B.PEM} A.PEM", policy(hide=["**/*.pem"]))) == "Bown"


@pytest.mark.only(view="private", reason="moves a mount point")
@pytest.mark.parametrize("policy, attempt", [
    ({"filesystem": {"read": ["~/data"], "hide": ["~/data/secret"]}}, "cat ~/moved/secret"),
    ({"filesystem": {"write": ["~/data"], "hide": ["~/data/**/secret"]}}, "echo changed > ~/moved/secret")])
def test_another_run_cannot_move_a_granted_folder_from_under_its_rule(box, policy, attempt):
    secret = box.write(box.home / "data/secret", "hidden text")
    first = box.start(f"echo ready; read; {attempt}", {"default": "allow", **policy}, stdin=-1)
    assert first.stdout.readline() == "ready\n"
    box.control = box.outside / "second"
    assert box.run("mv ~/data ~/moved").returncode == 0
    result = box.finish(first, input="\n")
    assert result.stdout == "" and "has been moved" in result.stderr and secret.read_text() == "hidden text"
