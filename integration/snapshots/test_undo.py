"""`execgate undo` puts back exactly what was there, and loses nothing on the way."""
import contextlib
import os
import pty
import random
import signal
import subprocess

import pytest

from harness import USER, need
from snapshots.trees import GIT, ON, agent, any_view, changed, listed, ok, repository, shell, state_of, store_of, undo

pytestmark = any_view
ODD_NAMES = ["-rf", "a b", "new\nline", "tab\t", "\x1b[31m", 'q"\\', "é", os.fsdecode(b"\xff\xfe"), "x" * 255, "*"]


def there_and_back(box, line):
    """The undo, and the undo of that, are both exact."""
    start = state_of(box.ws)
    agent(box, line)
    end = state_of(box.ws)
    assert end != start
    undo(box)
    assert state_of(box.ws) == start
    undo(box, "--to", listed(box)[-1]["id"])
    assert state_of(box.ws) == end


@contextlib.contextmanager
def small_disk(folder, size):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size},uid={USER},gid={USER},mode=700", "none", folder],
                   check=True)
    yield lambda size: subprocess.run(["mount", "-o", f"remount,size={size}", folder], check=True)


def test_everything_comes_back_after_the_workspace_is_emptied(box):
    repository(box)
    for name in ODD_NAMES:
        box.write(f"odd/{name}/{name}", os.fsencode(name))
    shell(box, """mkdir -p empty/inner locked; echo a > locked/a; chmod 400 locked/a; chmod 500 locked; : > nothing
               echo a > run; chmod 2751 run; ln -s src link; ln -s /nowhere dangling; ln notes twin
               head -c 2500000 /dev/urandom > random; chmod 750 .""")
    there_and_back(box, "chmod -R u+w .; find . -mindepth 1 -delete; chmod 700 .")
    undo(box)
    assert shell(box, "git fsck; git status --short src").stdout == " M src/a.txt\n"


def test_each_type_can_take_the_place_of_each_other(box):
    make = {"file": "echo {0} > {1}", "link": "ln -s {0} {1}", "folder": "mkdir -p {1}/in; echo {0} > {1}/in/f",
            "none": ":"}
    pairs = [(old, new, f"{old}-{new}") for old in make for new in make]
    shell(box, "; ".join(make[old].format("old", name) for old, _, name in pairs))
    there_and_back(box, "rm -rf *; " + "; ".join(make[new].format("new", name) for _, new, name in pairs))


def test_read_only_and_unreadable_things_that_the_run_left(box):
    box.write("a/b/f", "one")
    box.write("g", "one")
    there_and_back(box, "echo two | tee g > a/b/f; mkdir -p n/m; echo n > n/m/f; chmod 000 g a/b/f n/m/f a/b;"
                        "chmod 500 n/m n a .")


def test_a_fifo_goes_only_where_it_is_in_the_way(box):
    box.write("a", "one")
    box.write("d/keep")
    agent(box, "rm a; mkdir n; mkfifo a n/f d/f")
    undo(box)
    assert (box.ws / "a").read_text() == "one" and (box.ws / "d/f").is_fifo() and not (box.ws / "n").exists()


def test_no_link_is_followed_out_of_the_workspace(box):
    for name in ("dir/f", "file", "hard"):
        box.write(name, "inside")
        box.write(box.outside / "victim" / name, "outside-canary")
    victim = box.outside / "victim"
    start, outside = state_of(box.ws), state_of(victim)
    agent(box, f"rm -r dir file; ln -s {victim}/dir {victim}/file .; ln -s {victim} new; ln -s {victim} .git")
    shell(box, f"ln -f {victim}/hard hard")
    assert "canary" not in ok(box.execgate("diff")).stdout
    undo(box, "dir/f")
    assert (box.ws / "dir/f").read_text() == "inside" and not (box.ws / "dir").is_symlink()
    undo(box)
    assert state_of(box.ws) == start and state_of(victim) == outside


def test_no_git_runs_under_the_workspaces_settings(box):
    repository(box)
    agent(box, f"for key in core.fsmonitor diff.external; do git config $key 'touch {box.outside}/ran'; done")
    ok(box.execgate("diff"))
    undo(box)
    shell(box, "git status")
    assert not (box.outside / "ran").exists()


def test_commits_and_a_repacked_history_are_taken_back(box):
    repository(box)
    there_and_back(box, f"{GIT} commit -qam two; git checkout -qb other; git branch -qD main; git gc -q --prune=now")


def test_a_lock_of_gits_is_not_brought_back(box):
    repository(box)
    agent(box, "touch .git/index.lock; rm notes; rm .git/index.lock")
    undo(box, "--to", listed(box)[1]["id"])
    shell(box, "git add notes")


def test_paths_are_relative_to_the_current_folder(box):
    for name in ("src/a", "src/ab", "top"):
        box.write(name, "one")
    agent(box, "echo two | tee src/a src/ab top")
    undo(box, "a", cwd=box.ws / "src")
    assert [(box.ws / name).read_text() for name in ("src/a", "src/ab", "top")] == ["one", "two\n", "two\n"]
    for arguments, cause in ((["typo"], "do not hold typo"), (["../x"], "outside the workspace"), ([""], "empty"),
                             (["--to", "99"], "no snapshot 99")):
        result = box.execgate("undo", "--yes", *arguments)
        assert result.returncode == 125 and cause in result.stderr
    (box.outside / "way").symlink_to(box.ws)
    undo(box, box.outside / "way/top")
    assert [(box.ws / name).read_text() for name in ("src/ab", "top")] == ["two\n", "one"]


def ask(box, answer, meanwhile=lambda: None):
    near, far = pty.openpty()
    process = box.spawn([box.binary, "undo"], stdin=far)
    assert process.stderr.read(len("Undo? [y/N]")) == "Undo? [y/N]"
    meanwhile()
    os.write(near, answer.encode() + b"\n")
    result = box.finish(process)
    os.close(near)
    os.close(far)
    return result


def test_it_shows_its_plan_and_asks(box):
    box.write("a", "one")
    agent(box, "echo two > a; touch new")
    end, count = state_of(box.ws), len(listed(box))
    for result in (ask(box, "n"), ask(box, ""), box.execgate("undo")):
        assert result.returncode == 1 and "revert   a\n" in result.stdout and "remove   new\n" in result.stdout
    assert (state_of(box.ws), len(listed(box))) == (end, count)
    result = ask(box, "y", lambda: box.write("a", "saved meanwhile"))
    assert result.returncode == 125 and (box.ws / "a").read_text() == "saved meanwhile"
    ok(ask(box, "y"))
    assert os.listdir(box.ws) == ["a"] and (box.ws / "a").read_text() == "one"


def test_later_work_is_named_and_can_be_had_again(box):
    for name in ("agents", "both", "users"):
        box.write(name, "one")
    agent(box, "echo two | tee agents both; touch $(seq 300)")
    for name in ("both", "users", "zz-new"):
        box.write(name, "later")
    later = state_of(box.ws)
    named = undo(box).stdout.partition("changed after the run ended")[2]
    assert [line.split()[1] for line in named.splitlines() if line.startswith("  ")] == ["both", "users", "zz-new"]
    assert "changed after" not in undo(box, "--to", listed(box)[-1]["id"]).stdout
    assert state_of(box.ws) == later
    assert "zz-new" in undo(box).stdout.partition("changed after the run ended")[2]


@pytest.mark.parametrize("flags, folder", [(ON, "."), ([], "."), ([], "sub"), (["--workspace", ".."], ".")])
def test_it_refuses_while_a_run_is_live(box, flags, folder):
    box.write("sub/a", "one")
    agent(box, "echo two > sub/a")
    run = box.start("echo ready; read", flags=flags, cwd=box.ws / folder, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    result = box.execgate("undo", "--yes", "--to", "1")
    assert result.returncode == 125 and "a run is live" in result.stderr
    assert (box.ws / "sub/a").read_text() == "two\n"
    box.finish(run, input="\n")
    undo(box, "--to", "1")
    assert (box.ws / "sub/a").read_text() == "one"


def test_an_agent_in_another_worktree_is_not_undone_unseen(box):
    repository(box)
    shell(box, "git worktree add -q ../linked")
    agent(box, "mkdir many; touch $(seq -f many/%g 300) zz")
    run = box.start(f"{GIT} commit -q --allow-empty -m two; echo ready; read", flags=ON, cwd=box.home / "linked",
                    stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    assert "a run is live" in box.execgate("undo", "--yes").stderr
    box.finish(run, input="\n")
    plan = box.execgate("undo").stdout
    assert "  remove   many/ (300 names in it)\n  remove   zz\n" in plan and ".git/refs/heads/linked" in plan


def test_no_run_starts_during_an_undo(box):
    agent(box, "touch a")
    results = []
    ask(box, "n", lambda: results.append(box.run("touch b")))
    assert results[0].returncode == 125 and "undo" in results[0].stderr and not (box.ws / "b").exists()


def test_a_run_that_was_killed_can_be_seen_and_undone(box):
    box.write("d/a", "one")
    start = state_of(box.ws)
    run = box.start("rm -r d; touch new; echo ready; read", flags=ON, stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    assert set(changed(box)) == {"d/a", "new"}
    run.kill()
    run.wait()
    with open(store_of(box) / "log", "a") as log:
        log.write("3 17990")
    assert "was killed" in undo(box).stdout
    assert state_of(box.ws) == start and set(changed(box)) == {"d/a", "new"}
    assert [each["id"] for each in listed(box)] == ["1", "2", "3"]


@pytest.mark.parametrize("call", ["fdatasync", "rename", "unlinkat", "mkdirat", "linkat", "renameat", "chmod"])
def test_an_undo_that_is_killed_can_be_repeated(box, call):
    need("strace")
    shell(box, "mkdir -p a/b c; echo 1 | tee a/b/f a/g c/h x; ln -s x l; chmod 500 c")
    start = state_of(box.ws)
    agent(box, "rm -r a x l; mkdir x; echo 2 | tee a x/y x/z c/h; chmod 500 x")
    box.write("later", "the user's")
    end = state_of(box.ws)
    calls = {"rename": "?rename,renameat", "chmod": "?chmod,fchmodat"}.get(call, call)
    fault = f"inject={calls}:signal=KILL:when={1 if call == 'rename' else 2}"
    killed = box.bare(["strace", "-fqqo", "/dev/null", "-e", fault, box.binary, "undo", "--yes"])
    assert killed.returncode == -signal.SIGKILL
    undo(box)
    assert state_of(box.ws) == start
    undo(box, "--to", next(each["id"] for each in listed(box) if each["kind"] == "undo"))
    assert state_of(box.ws) == end and not list(store_of(box).glob("*.draft"))


def test_a_full_workspace_leaves_each_file_whole(box):
    with small_disk(box.ws, "8m") as resize:
        for name in "abc":
            box.write(name, os.urandom(1 << 20))
        start = state_of(box.ws)
        agent(box, "echo small | tee a b c")
        resize("1500k")
        result = box.execgate("undo", "--yes")
        assert result.returncode == 125 and "No space left" in result.stderr
        assert sorted(os.listdir(box.ws)) == ["a", "b", "c"] and (box.ws / "c").read_text() == "small\n"
        resize("8m")
        undo(box)
        assert state_of(box.ws) == start


def test_without_room_for_a_snapshot_nothing_is_destroyed(box):
    box.env["XDG_STATE_HOME"] = str(box.outside / "state")
    with small_disk(box.outside / "state", "1m") as resize:
        box.write("a", "one")
        result = box.run("mkdir d; head -c 2000000 /dev/urandom > d/f; rm -r d; echo two > a", flags=ON)
        assert "denied: rm -r d: no snapshot could be taken first" in result.stderr
        assert "no snapshot of the run's end" in result.stderr
        end = state_of(box.ws)
        assert "d/f" in end
        for result in (box.execgate("undo", "--yes"), box.run("touch b", flags=ON)):
            assert result.returncode == 125 and "No space left" in result.stderr and state_of(box.ws) == end
        assert "--snapshots off" in result.stderr
        resize("8m")
        undo(box)
        assert os.listdir(box.ws) == ["a"] and (box.ws / "a").read_text() == "one"


def test_a_snapshot_stops_short_of_filling_the_disk(box):
    box.env["XDG_STATE_HOME"] = str(box.outside / "state")
    box.write("a", os.urandom(9 << 20))
    with small_disk(box.outside / "state", "100m"):
        shell(box, f"fallocate -l 90500K {box.outside}/state/other; fallocate -l 2M {box.outside}/state/more")
        result = box.run("true", flags=ON)
        assert result.returncode == 125 and "less than 2 MiB free" in result.stderr
        assert not list(box.outside.rglob("*.draft"))


def test_damaged_content_is_never_restored(box):
    box.write("a", "the-original" * 30_000)
    box.write("b", "another")
    agent(box, "echo two | tee a b")
    for pack in store_of(box).glob("*.pack"):
        pack.write_bytes(pack.read_bytes().replace(b"the-original", b"the-0riginal"))
    result = box.execgate("undo", "--yes")
    assert result.returncode == 125 and "damaged" in result.stderr
    assert [(box.ws / name).read_text() for name in "ab"] == ["two\n", "another"]


def test_a_tree_deeper_than_a_path_can_be(box):
    deep = "for n in $(seq 60); do mkdir -p $long; cd $long; done"
    shell(box, f"long={'d' * 100}; {deep}; echo bottom > f")
    agent(box, "rm -r d*")
    undo(box)
    assert shell(box, "find . -name f -execdir cat {} +").stdout == "bottom\n"


@pytest.mark.parametrize("seed", range(3))
def test_random_changes(box, seed):
    chance = random.Random(seed)

    def steps():
        forms = ["mkdir -p {0}", "echo $RANDOM > {0}", "ln -sT {1} {0}", "mv -T {0} {1}", "rm -rf {0}", "chmod {2} {0}"]
        for form in chance.choices(forms, [4, 4, 1, 1, 1, 2], k=60):
            paths = ("/".join(chance.choices("abc", k=chance.randint(1, 3))) for _ in range(2))
            yield form.format(*paths, chance.choice(["000", "500", "755", "755", "600"])) + " || true"

    shell(box, "\n".join(steps()))
    there_and_back(box, "\n".join([*steps(), "touch z"]))
