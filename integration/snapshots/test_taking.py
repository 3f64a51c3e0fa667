"""When snapshots are taken, what they hold, and who can reach them."""
import fcntl
import os
import re
import signal
import subprocess
import time

import pytest

from harness import USER, need, wait_for
from snapshots.trees import (GIT, ON, agent, any_view, changed, listed, ok, repository, shell, state_of, store_of,
                             stored_bytes, undo)

BACKENDS = pytest.mark.parametrize("backend", ["seccomp", "preload"])
TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"


@BACKENDS
def test_work_that_a_run_makes_and_destroys_is_in_the_snapshot_before_the_command(box, backend):
    repository(box)
    start = state_of(box.ws)
    agent(box, "echo mine >> src/a.txt; ls; git checkout -q .; mkdir d; echo made > d/f; rm -r d; rm notes; true",
          flags=["--backend", backend])
    snapshots = listed(box)
    assert [each["before"] for each in snapshots] == [None, "git checkout -q .", "rm -r d", "rm notes", None]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", each["time"]) for each in snapshots)
    undo(box, "--to", snapshots[1]["id"])
    assert (box.ws / "src/a.txt").read_text().endswith("uncommitted\nmine\n")
    undo(box, "--to", snapshots[2]["id"])
    assert (box.ws / "d/f").read_text() == "made\n"
    undo(box)
    assert state_of(box.ws) == start


@BACKENDS
def test_an_approved_command_waits_too_and_a_denied_one_takes_none(box, backend):
    policy = {"default": "allow", "commands": {"ask": ["rm -r d"], "deny": ["rm -r e"]}}
    run = box.start("mkdir d e; echo made > d/f; rm -r e; rm -r d", policy, [*ON, "--backend", backend])
    approver = box.approver()
    approver.answer(approver.question())
    assert "1 denial" in ok(box.finish(run)).stderr
    [_, before, _] = listed(box)
    undo(box, "--to", before["id"])
    assert (before["before"], (box.ws / "d/f").read_text()) == ("rm -r d", "made\n")


def test_commands_side_by_side_each_find_their_own_work_saved(box):
    agent(box, "for n in 1 2 3 4 5 6; do (mkdir d$n; echo $n > d$n/f; rm -r d$n) & done; wait")
    snapshots = [each for each in listed(box) if each["before"]]
    assert len(snapshots) == 6
    for each in snapshots:
        name = each["before"].split()[-1]
        undo(box, "--to", each["id"], name)
        assert (box.ws / name / "f").read_text() == name[1] + "\n"


def test_other_calls_are_served_while_a_command_waits_and_a_signal_ends_the_wait(box):
    box.write("d/f", "kept")
    run = box.start("echo ready; read; rm -r d & echo $!; read; /bin/echo served; wait $!; echo $?", flags=ON,
                    stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    with open(store_of(box) / "log") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        print(file=run.stdin, flush=True)
        remover = box.host_pid(int(run.stdout.readline()))
        assert "taking a snapshot" in run.stderr.readline()
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "served\n"
        os.kill(remover, signal.SIGKILL)
        assert run.stdout.readline() == "137\n"
    ok(box.finish(run))
    assert (box.ws / "d/f").read_text() == "kept"


@any_view
def test_they_are_on_for_an_agent_unless_it_is_a_containers_init(box):
    box.install("claude", "#!/bin/sh\ndate +%N >> made\n")
    ok(box.run("touch plain"))
    ok(box.run(["claude"], flags=["--snapshots", "off"]))
    as_init = ["unshare", "--pid", "--fork", "--mount-proc", "setpriv", f"--reuid={USER}", f"--regid={USER}",
               "--clear-groups"]
    ok(box.bare([*as_init, *box.run_argv(["claude"])], user=0, group=0))
    assert listed(box) == []
    for command in ("diff", "undo"):
        result = box.execgate(command)
        assert result.returncode == 125 and "has no snapshots" in result.stderr
    assert "1 file changed (made)" in ok(box.run(["claude"])).stderr
    assert [each["kind"] for each in listed(box)] == ["start", "end"]


@BACKENDS
def test_the_sandbox_can_neither_read_nor_change_them(box, backend):
    box.write("a", "first")
    agent(box, "echo second > a")
    store = store_of(box)
    before = state_of(store)
    result = box.run(f"cat {store}/store {store}/*.pack; echo > {store}/log; rm -rf {store}; execgate diff; "
                     "execgate undo --yes", flags=["--backend", backend])
    assert "first" not in result.stdout and "execgate snapshots 1" not in result.stdout
    assert state_of(store) == before and (box.ws / "a").read_text() == "second\n"


def test_hidden_files_are_not_copied_shown_or_touched(box):
    box.write(".env", "canary-one")
    box.write("app/key.pem", "canary-two")
    policy = {"default": "allow", "filesystem": {"hide": [".env", "**/*.pem"]}}
    run = box.start("echo a > app/new; echo ready; read", policy, ON, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    box.write(".env", "canary-three")
    box.write("made/late.pem", "canary-four")
    ok(box.finish(run, input="\n"))
    assert "canary" not in ok(box.execgate("diff")).stdout
    undo(box)
    assert [(box.ws / name).read_text() for name in (".env", "app/key.pem", "made/late.pem")] == [
        "canary-three", "canary-two", "canary-four"]
    assert not (box.ws / "app/new").exists()
    assert not any(b"canary" in path.read_bytes() for path in store_of(box).iterdir())


@any_view
def test_a_workspace_that_holds_the_store_leaves_it_alone(box):
    home = ["--workspace", str(box.home)]
    agent(box, "echo changed > ../Documents/taxes.txt", flags=home)
    assert list(changed(box, *home)) == ["Documents/taxes.txt"]
    undo(box, *home)
    assert len(listed(box, cwd=box.home)) == 3 and listed(box) == []


@any_view
def test_what_is_left_out_is_named_and_never_touched(box):
    for name in ("node_modules/a/f", "target/f", "crate/Cargo.toml", "crate/target/f", "cache/f", "src/target/f",
                 "untagged/CACHEDIR.TAG", "vendored/node_modules/f"):
        box.write(name, name)
    box.write("cache/CACHEDIR.TAG", TAG)
    shell(box, f"truncate -s 101M large gone; git init -q; git add vendored; {GIT} commit -qm one; git branch target/a")
    result = agent(box, "for f in $(find * -name f); do echo changed > $f; done; echo more >> large; mv gone moved;"
                        "mkdir -p app/node_modules; echo new | tee app/node_modules/f > app/index.js")
    assert {each["path"] for each in listed(box)[0]["leftOut"]} == {
        "node_modules", "target", "crate/target", "cache", "large", "gone"}
    assert "left out of the snapshots: large (over 100 MiB)" in result.stderr
    assert changed(box)["large"]["leftOut"] == "over 100 MiB"
    shown = undo(box).stdout
    for line in ("Cannot bring back large", "Cannot bring back gone", "Leaving moved", "Leaving app/node_modules"):
        assert line in shown
    for name in ("src/target/f", "vendored/node_modules/f"):
        assert (box.ws / name).read_text() == name
    assert (box.ws / "target/f").read_text() == "changed\n" and (box.ws / "moved").exists()
    assert os.listdir(box.ws / "app") == ["node_modules"] and "Nothing to undo" in undo(box).stdout
    assert "left out of the snapshots" in undo(box, "target").stderr


@any_view
def test_what_an_inner_repository_or_a_worktree_tracks_is_held(box):
    for name in ("inner/node_modules/f", "apart/a/node_modules/f", "inner/b/node_modules/f"):
        box.write(name, name)
    shell(box, f"""git init -q inner; git init -q --separate-git-dir store apart; git -C apart add .; cd inner
                   git add node_modules; {GIT} commit -qm one; git worktree add -q ../tree""")
    agent(box, "true")
    assert [each["path"] for each in listed(box)[0]["leftOut"]] == ["inner/b/node_modules"]
    inside = {"cwd": box.ws / "tree"}
    box.execgate("run", "--snapshots", "on", "--", "rm", "node_modules/f", **inside)
    undo(box, "--workspace", ".", **inside)
    assert (box.ws / "tree/node_modules/f").exists()


@any_view
def test_a_run_cannot_take_a_folder_or_a_file_out_of_the_snapshots(box):
    box.write("src/a", "one\n")
    box.write("grows", "small")
    start = state_of(box.ws)
    result = agent(box, f"mkdir .vscode; echo '{TAG}' | tee .vscode/CACHEDIR.TAG > src/CACHEDIR.TAG; echo two > src/a;"
                        "echo {} > .vscode/tasks.json; truncate -s 101M grows")
    assert ".vscode/tasks.json (an editor's" in result.stderr and "src/a" in changed(box)
    end = state_of(box.ws)
    undo(box)
    assert state_of(box.ws) == start
    undo(box, "--to", listed(box)[-1]["id"])
    assert state_of(box.ws) == end


@any_view
def test_a_large_pack_of_gits_is_held(box):
    repository(box)
    shell(box, "truncate -s 101M .git/objects/pack/large.pack")
    agent(box, "rm -rf .git")
    undo(box)
    assert (box.ws / ".git/objects/pack/large.pack").stat().st_size == 101 << 20


@any_view
def test_content_is_stored_once(box):
    content = os.urandom(3 << 20)
    for name in ("a", "b", "c/d"):
        box.write(name, content)
    agent(box, "cp a e; mv b f; touch a")
    agent(box, "cp a g")
    assert len(content) < stored_bytes(box) < len(content) + 50_000


@any_view
def test_a_change_that_keeps_size_and_time_is_seen(box):
    box.write("a", "one")
    wait_for(lambda: time.time() - (box.ws / "a").stat().st_ctime > 0.1)
    agent(box, "touch -r a /tmp/then; printf two > a; touch -r /tmp/then a")
    assert list(changed(box)) == ["a"]


@any_view
def test_content_is_shared_by_reflink_where_the_file_system_can(box):
    need("mkfs.xfs")
    image, disk = box.root / "image", box.outside
    subprocess.run(f"truncate -s 400M {image} && mkfs.xfs -q {image}", shell=True, check=True)
    if subprocess.run(["mount", "-o", "loop", image, disk]).returncode != 0:
        pytest.skip("cannot mount XFS from a file")
    try:
        os.chown(disk, USER, USER)
        box.ws, box.env["XDG_STATE_HOME"] = disk / "ws", str(disk / "state")
        for number in range(8):
            box.write(f"{number}", os.urandom(2_000_001))
            box.write(f"{number}.small", str(number))
        start = state_of(box.ws)
        subprocess.run(["sync", "-f", disk], check=True)
        free = os.statvfs(disk).f_bfree
        agent(box, "printf changed | dd of=1 conv=notrunc")
        assert (free - os.statvfs(disk).f_bfree) * os.statvfs(disk).f_frsize < 4 << 20
        undo(box)
        assert state_of(box.ws) == start
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@any_view
def test_old_runs_go_with_their_content_and_the_newest_stays(box):
    box.write("old", os.urandom(1 << 20))
    box.write("kept", "one")
    agent(box, "rm old; true")
    log = store_of(box) / "log"
    log.write_text(re.sub(r"(?m)^(\d+) \d+", rf"\1 {int(time.time()) - 15 * 86400}", log.read_text()))
    assert "old" in changed(box)
    agent(box, "echo two > kept")
    assert [each["id"] for each in listed(box)] == ["4", "5"] and stored_bytes(box) < 10_000
    undo(box)
    assert (box.ws / "kept").read_text() == "one"


@any_view
def test_a_name_that_is_new_in_a_folder_with_its_old_time_is_seen(box):
    box.write("d/a")
    wait_for(lambda: time.time() - (box.ws / "d").stat().st_ctime > 0.1)
    agent(box, "touch -r d /tmp/then; touch d/b; touch -r /tmp/then d")
    assert list(changed(box)) == ["d/b"]


@any_view
def test_what_a_power_cut_left_unwritten_is_stored_again(box):
    box.write("a", "the-original")
    agent(box, "true")
    for pack in store_of(box).glob("*.pack"):
        pack.write_bytes(pack.read_bytes().replace(b"the-original", bytes(12)))
    (store_of(box) / "empty.pack").touch()
    agent(box, "echo two > a")
    undo(box)
    assert (box.ws / "a").read_text() == "the-original"


@BACKENDS
def test_the_root_command_can_be_the_destructive_one(box, backend):
    box.write("d/f", "one")
    ok(box.run(["rm", "-r", "d"], flags=[*ON, "--backend", backend]))
    undo(box)
    assert (box.ws / "d/f").read_text() == "one"


@any_view
def test_a_store_of_a_later_format_is_refused_and_unchanged(box):
    agent(box, "touch a")
    header = store_of(box) / "store"
    header.write_text(header.read_text().replace("snapshots 1", "snapshots 2"))
    before = state_of(store_of(box))
    for result in (box.execgate("undo", "--yes"), box.execgate("diff"), box.run("touch b", flags=ON)):
        assert result.returncode == 125 and "upgrade execgate" in result.stderr
    assert state_of(store_of(box)) == before and os.listdir(box.ws) == ["a"]
