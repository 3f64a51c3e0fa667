"""Old logs and the homes of workspaces that are gone go; work that exists nowhere else needs a yes."""
import json
import os
import pty
import shutil
import time

import pytest

from policy.policy_helpers import machine, organisation

any_view = pytest.mark.only(setting="laptop", reason="logs are the same in any view")
CACHE = "mkdir -p ~/.cache/tool; head -c 100000 /dev/urandom > ~/.cache/tool/blob"


def state(box):
    return box.home / ".local/state/execgate"


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def old_logs(box, *days, size=10):
    for old in days:
        age(box.write(state(box) / f"audit/{2000 - old}.jsonl", "x" * size), old)


def logs_left(box):
    return sorted(2000 - int(path.stem) for path in (state(box) / "audit").glob("????.jsonl"))


def prune(box, *flags, **options):
    result = box.execgate("prune", *flags, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def used_workspace(box, name, script):
    """Gives the workspace and its private home."""
    workspace = box.write(box.home / name / "file").parent
    assert box.run(script, cwd=workspace).returncode == 0
    [home] = (box.home / ".local/state/execgate-sandbox/homes").glob(f"{name}-*")
    return workspace, home


@any_view
def test_a_run_removes_old_logs_once_a_day(box):
    old_logs(box, 1, 89, 91)
    box.run("true")
    assert logs_left(box) == [1, 89]
    old_logs(box, 92)
    box.run("true")
    assert logs_left(box) == [1, 89, 92]
    age(state(box) / "pruned", 1.1)
    box.run("true")
    assert logs_left(box) == [1, 89]


@any_view
def test_the_highest_layer_says_how_long_logs_stay_and_a_project_cannot(box):
    old_logs(box, 1, 5, 20, 200)
    machine(box, {"retention": {"logAge": "3d"}})
    installed = organisation({"retention": {"logAge": "unlimited"}})
    prune(box)
    assert logs_left(box) == [1, 5, 20, 200]
    installed.unlink()
    machine(box, {"retention": {"logAge": "10d"}})
    box.run("true", {"retention": {"logAge": "1s"}})
    assert logs_left(box) == [1, 5]


@any_view
def test_the_oldest_logs_go_past_the_size_but_no_live_one(box):
    machine(box, {"retention": {"logSize": "250K"}})
    run = box.spawn([box.binary, "run", "--", "sh", "-c", "echo ready; read line"], stdin=-1)
    run.stdout.readline()
    [live] = (state(box) / "audit").iterdir()
    live = live.rename(live.with_name("0-live.jsonl"))
    old_logs(box, 1, 2, 3, 4, size=100_000)
    assert prune(box, "--dry-run").count("removable") == 2 and logs_left(box) == [1, 2, 3, 4]
    prune(box)
    assert logs_left(box) == [1, 2] and live.exists()


def test_prune_asks_only_where_a_home_holds_work(box):
    box.write(box.home / ".gitconfig", "[user]\nname = Someone\n")
    kept, kept_home = used_workspace(box, "kept", CACHE)
    idle, idle_home = used_workspace(box, "idle", CACHE)
    busy, busy_home = used_workspace(box, "busy", f"{CACHE}; echo only copy > ~/notes.md")
    for workspace in (idle, busy):
        shutil.rmtree(workspace)
    items = json.loads(prune(box, "--json", "--dry-run"))
    assert {(item["kind"], item["workspace"], item["outcome"], item["needsYes"], item["bytes"] > 100_000)
            for item in items} == {
        ("home", str(kept), "kept", False, True), ("home", str(idle), "removable", False, True),
        ("cache", str(busy), "removable", False, True), ("home", str(busy), "kept", True, False)}

    assert "prune --yes" in prune(box)
    assert not idle_home.exists() and not (busy_home / ".cache").exists() and (busy_home / "notes.md").exists()
    for answer, stays in (("", True), ("y", False)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        prune(box, stdin=terminal)
        for end in (keyboard, terminal):
            os.close(end)
        assert busy_home.exists() == stays
    prune(box, "--yes")
    assert (kept_home / ".cache/tool/blob").exists()


def test_a_run_removes_a_gone_workspaces_home_only_after_its_time(box):
    homes = {}
    for name, days, script in (("recent", 29, CACHE), ("old", 31, CACHE), ("busy", 31, "echo work > ~/notes.md")):
        workspace, homes[name] = used_workspace(box, name, script)
        shutil.rmtree(workspace)
        age(homes[name].parent.parent / "records" / homes[name].name / "workspace", days)
    age(state(box) / "pruned", 2)
    box.run("true")
    assert {name for name, home in homes.items() if home.exists()} == {"recent", "busy"}


def test_prune_follows_no_link_and_spares_a_live_run(box):
    precious = box.write(box.outside / "registry/precious")
    workspace, home = used_workspace(box, "linked", f"ln -s {box.outside} ~/.cargo; echo work > ~/notes.md")
    run = box.start("echo ready; read line", cwd=workspace, stdin=-1)
    run.stdout.readline()
    shutil.rmtree(workspace)
    prune(box, "--yes")
    assert home.exists()
    box.finish(run)
    prune(box, "--yes")
    assert not home.exists() and precious.exists()


@any_view
def test_a_gone_workspaces_snapshots_go_only_with_a_yes(box):
    for name in ("kept", "gone"):
        workspace = box.write(box.home / name / "file", "only copy").parent
        assert box.run("echo more >> file", flags=["--snapshots", "on"], cwd=workspace).returncode == 0
    shutil.rmtree(workspace)

    def outcomes(*flags):
        return {os.path.basename(item["workspace"]): item["outcome"]
                for item in json.loads(prune(box, "--json", *flags)) if item["kind"] == "snapshots"}
    assert outcomes() == {"kept": "kept", "gone": "kept"}
    assert outcomes("--yes") == {"kept": "kept", "gone": "removed"}
    assert outcomes() == {"kept": "kept"}
    assert box.execgate("undo", "--yes", cwd=box.home / "kept").returncode == 0
    assert (box.home / "kept/file").read_text() == "only copy"
