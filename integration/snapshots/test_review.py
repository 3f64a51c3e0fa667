"""`execgate diff`, and the summary at the end of a run."""
import json
import os
import pty
import random

from snapshots.trees import GIT, ON, agent, any_view, changed, ok, repository, shell, state_of, undo

pytestmark = any_view


def test_the_patch_turns_the_start_into_the_end(box):
    chance = random.Random(1)
    for number in range(40):
        for folder in (box.ws, box.outside / "next"):
            lines = chance.choices(["a\n", "b\n", "c\r\n", "\n", "-- d\n"] + ["same\n"] * 20, k=chance.randrange(60))
            box.write(folder / f"random/{number}", "".join(lines) + chance.choice(["", "no end"]))
    shell(box, "seq 100 | tee edited gone 'a b' mode to-link > $'odd\\n\\xff\"'; ln -s edited link; cp -a . ../copy")
    agent(box, f"""cp {box.outside}/next/random/* random; sed -i '5d; 12s/$/x/; 90a new' edited 'a b' odd*; rm gone
               chmod +x mode; ln -sf mode link; ln -sf mode to-link; mkdir new; echo a > new/a; touch new/empty""",
          {"default": "allow", "filesystem": {"read": [str(box.outside / "next")]}})
    end = state_of(box.ws)
    box.write("edited", "the user's, after the run")
    shell(box, "execgate diff > ../patch; cd ../copy; git apply ../patch")
    assert state_of(box.home / "copy") == end


def test_stat_json_and_paths(box):
    repository(box)
    agent(box, f"sed -i '1,2d; $a last' src/a.txt; rm notes; printf '\\0' > binary; mkdir empty; {GIT} commit -qam two")
    changes = changed(box)
    assert {path: each["change"] for path, each in changes.items()} == {
        "binary": "added", "empty": "added", "notes": "deleted", "src/a.txt": "modified"}
    assert (changes["src/a.txt"]["insertions"], changes["src/a.txt"]["deletions"]) == (1, 2)
    assert changes["binary"]["binary"]
    stat = ok(box.execgate("diff", "--stat"))
    assert " src/a.txt | modified +1 -2\n" in stat.stdout
    assert "4 files changed, 1 insertion(+), 3 deletions(-)" in stat.stdout
    assert "git's history changed" in stat.stderr and ".git/refs/heads/main" in changed(box, ".git")
    assert list(changed(box, "src")) == list(changed(box, ".", cwd=box.ws / "src")) == ["src/a.txt"]
    agent(box, "touch second")
    assert list(changed(box)) == ["second"]


def test_names_and_content_stay_text_in_a_terminal(box):
    summary = agent(box, r"printf 'a\tb\033]0;title\007\rc\n' > $'\033[2Jname';"
                         r"git init -q; git config $'a.\033[2J.b' c").stderr
    near, far = pty.openpty()
    for command in (["diff", "\033[2Jname"], ["diff", "--stat"], ["undo"], ["snapshots"]):
        box.execgate(*command, stdout=far, env={"NO_COLOR": "1"})
    os.close(far)
    shown = os.read(near, 65536).decode()
    os.close(near)
    assert "+a\tb\\x1b]0;title\\x07\\x0dc" in shown and "\033" not in shown + summary


def test_nothing_is_printed_if_nothing_happened(box):
    repository(box)
    box.write("node_modules/a")
    assert agent(box, "touch src/a.txt; git status; echo a > temporary; rm temporary").stderr == ""
    assert changed(box) == {}


def test_denials_are_summed_up_without_snapshots(box):
    policy, off = {"default": "allow", "commands": {"deny": ["touch *"]}}, ["--snapshots", "off"]
    for flags in (off, [*off, "--agent", "pi"]):
        last = box.run("touch a; touch b", policy, flags).stderr.splitlines()[-1]
        assert last.startswith("execgate: 2 denials: see `") and "touch b" in box.bare(last.split("`")[1]).stdout
    assert box.run("true", policy, off).stderr == ""


def test_the_summary_starts_with_what_runs_outside(box):
    repository(box)
    box.write("package.json", json.dumps({"scripts": {"test": "a"}}))
    box.write("lib/package.json", json.dumps({"scripts": {"postinstall": "a"}}))
    box.write("tools/check")
    shell(box, "ln -s ../../tools/check .git/hooks/pre-push")
    running = [".git/hooks/pre-commit", ".envrc", "src/.envrc", ".vscode/tasks.json", ".claude/settings.local.json",
               ".mcp.json", ".codex/config.toml", ".husky/pre-commit", "setup.py", "tools/check", "own/post-merge",
               ".claude/agents/a.md"]
    result = box.run(f"""mkdir -p .vscode .claude/agents .codex .husky own; echo a | tee {' '.join(running)} plain
                     git config core.hooksPath own; git branch hooks/config; ln -s elsewhere .gemini; whoami
                     echo '{{"scripts": {{"test": "b", "postinstall": "c"}}}}' > package.json
                     echo '{{"version": "2", "scripts": {{"postinstall": "a"}}}}' > lib/package.json; exit 7""",
                     {"default": "allow", "commands": {"deny": ["whoami"]}}, ON)
    assert result.returncode == 7
    [heading, *listing, files, denials] = result.stderr.splitlines()[2:]
    assert "run by themselves outside" in heading
    assert listing[0].endswith(".git/config (git's settings: core.hookspath)")
    assert {line.split()[1] for line in listing} == {*running, ".git/config", "package.json", ".gemini"}
    assert "17 files changed" in files and "1 denial" in denials
    assert "+\thooksPath = own" in ok(box.execgate("diff")).stdout


def test_a_linked_worktrees_main_checkout(box):
    main, box.ws = box.ws, box.home / "linked"
    shell(box, f"git init -q; {GIT} commit -q --allow-empty -m one; git worktree add -q {box.ws}", cwd=main)
    config = (main / ".git/config").read_text()
    result = agent(box, f"git config core.pager evil; echo a > {main}/.git/hooks/post-checkout; git branch made")
    assert f"{main}/.git/config (git's settings: core.pager)" in result.stderr
    assert set(changed(box)) == {f"{main}/.git/config", f"{main}/.git/hooks/post-checkout"}
    shell(box, "git worktree add -q ../third", cwd=main)
    undo(box)
    assert (main / ".git/config").read_text() == config and not (main / ".git/hooks/post-checkout").exists()
    shell(box, "git rev-parse made; git status; git -C ../third status")


def test_setting_an_upstream_raises_no_alarm(box):
    repository(box)
    shell(box, "git remote add origin ../origin; git update-ref refs/remotes/origin/main main")
    assert "outside" not in agent(box, "git checkout -q -b work/a origin/main").stderr
    assert ".git/config" in changed(box)
    assert "outside" in agent(box, "git checkout -q -b b origin/main; git config branch.b.remote ext::a").stderr
