"""What an allow or an approval covers, and what it does not."""
import json
import subprocess

import pytest

from harness import EXAMPLE_POLICY, need

STAND_IN_PNPM = "#!/usr/bin/env bash\nsh -c 'touch from-sh; cat /dev/null'\n"


def policy(default="ask", **commands):
    return {"commands": commands, "capabilities": {"fileWrite": "allow"}, "default": default}


def allowing(*patterns, default="deny"):
    return policy(default, allow=list(patterns))


def asked(box):
    return [record["target"] for record in box.audit(asked=True)]


def approve_all(box, process):
    approver = box.approver()
    for question in approver.events("approval-requested"):
        approver.answer(question)
    return box.finish(process)


def node_project(box):
    need("node")
    box.install_from_npm("pnpm")
    box.write("package.json", json.dumps({"name": "demo", "scripts": {"test": "node --test"}}))
    box.write("a.test.js", 'require("node:test")("ok", () => require("fs").writeFileSync("tested", ""))')
    box.env.update(npm_config_update_notifier="false", npm_config_offline="true")


def test_real_pnpm_tests_freely_rm_is_denied_and_install_waits(box):
    node_project(box)
    kept = box.write("build/out.o")
    run = box.start("pnpm test; rm -rf build; pnpm install", EXAMPLE_POLICY)
    approver = box.approver()
    question = approver.question()
    assert (question["target"], question["rule"]) == ("pnpm install", "pnpm install")
    assert (box.ws / "tested").exists() and kept.exists() and not (box.ws / "pnpm-lock.yaml").exists()
    approver.answer(question)
    result = box.finish(run)
    assert result.returncode == 0 and (box.ws / "pnpm-lock.yaml").exists()
    assert 'execgate: denied: rm -rf build (rule "rm -rf *"): Use git clean.' in result.stderr
    assert asked(box) == ["pnpm install"]


def test_real_pnpm_under_other_spellings_and_with_a_chosen_program(box):
    node_project(box)
    box.run(f"pnpm i; pnpm -C . install; node {box.bin}/pnpm install; pnpm exec touch m; pnpm touch m",
            policy(allow=["pnpm *", "node *"], deny=["pnpm install"]))
    assert len(box.audit(decision="deny", rule="pnpm install")) == 3
    assert asked(box).count("touch m") == 2 and not (box.ws / "m").exists()


def test_real_pnpm_behind_a_wrapper_asks_once(box):
    node_project(box)
    rules = policy(allow=["timeout 600 pnpm *"], ask=["pnpm test"])
    assert approve_all(box, box.start("timeout 600 pnpm test", rules)).returncode == 0
    assert asked(box) == ["pnpm test"] and (box.ws / "tested").exists()


def test_what_npx_starts_can_be_allowed_by_a_rule_of_its_own(box):
    need("npx")
    node_project(box)
    box.write("node_modules/.bin/lint", "#!/bin/sh\ntouch linted\n", 0o755)
    box.run("npx lint; true", allowing("npx *", "node_modules/.bin/lint", default="ask"))
    assert (box.ws / "linted").exists() and not asked(box)


def test_a_grant_covers_the_interpreter_and_the_children(box):
    box.install("pnpm", STAND_IN_PNPM)
    subprocess.run(["mount", "-t", "tmpfs", "none", "/etc/profile.d"], check=True)
    line = f"PATH={box.env['PATH']}; pnpm test > out.log 2>&1"
    assert box.run(["bash", "-lc", line], allowing("pnpm test", default="ask")).returncode == 0
    assert (box.ws / "from-sh").exists() and not asked(box) and box.audit(target="cat /dev/null", by="grant")


def test_explicit_rules_hold_under_a_grant(box):
    box.install("pnpm", STAND_IN_PNPM)
    box.run("pnpm test; true", policy(allow=["pnpm test"], deny=["touch *"], ask=["cat *"]))
    assert asked(box) == ["cat /dev/null"] and not (box.ws / "from-sh").exists()


def test_children_judge_covers_only_the_interpreter(box):
    box.install("pnpm", STAND_IN_PNPM)
    box.run("pnpm test; true", allowing({"match": "pnpm test", "children": "judge"}, "cat *", default="ask"))
    assert asked(box) == ["touch from-sh"]


@pytest.mark.parametrize("line", [
    "ls && touch m", "ls $(touch m)", "find . -maxdepth 0 -exec touch m ';'", "bash -c 'touch m'",
    "echo touch m | bash",
    "(sleep 0; touch m) & exec ls", "awk 'BEGIN { system(\"touch m\") }'", "git -c 'alias.x=!touch m' x",
    "echo touch m | bash -", "echo touch m | bash /dev/stdin", "nice git -c 'alias.x=!touch m' x",
    "nice sh -c 'touch m; true'", "echo m | xargs sh -c 'touch $0'",
    "runner touch m", "runner sh -c 'touch m'", "tar cf /dev/null . --checkpoint=1 '--checkpoint-action=exec=touch m'",
])
def test_nothing_rides_along(box, line):
    box.install("runner", '#!/bin/sh\n"$@"\n')
    marker = box.ws / "m"
    box.bare(line)
    assert marker.exists(), "the control must make the marker"
    marker.unlink()
    box.run(line, allowing("ls *", "find *", "bash *", "awk *", "git *", "tar *", "sleep *", "runner *",
                           "nice git *", "nice sh *", "xargs sh *"))
    assert not marker.exists()


def test_a_rule_that_spells_out_the_program_covers_it(box):
    box.run("find . -maxdepth 0 -exec touch a ';'; find . -maxdepth 0 -exec touch b ';' -exec mkdir c ';'",
            allowing("find . -maxdepth 0 -exec touch *"))
    assert (box.ws / "a").exists() and not (box.ws / "c").exists()


def test_a_path_glob_binds_every_operand(box):
    a, b, c, source = (box.write(f"{folder}/file") for folder in ("tmp/a", "tmp/b", "tmp/c", "src"))
    box.run("rm -r tmp/a tmp/c; rm -r tmp/b src; rm -r tmp/../src", allowing("rm -r tmp/*"))
    assert [path.exists() for path in (a, b, c, source)] == [False, True, False, True]


@pytest.mark.parametrize("line", [
    "./evil/tool go", "PATH=$PWD/evil:$PATH tool go", "exec -a tool evil/other go", "BASH_ENV=evil/tool tool go",
    "PATH=$PWD/evil/shell:$PATH tool go", "PATH=evil/helper:$PATH tool go",
])
def test_a_look_alike_gets_no_allow(box, line):
    box.install("tool", "#!/usr/bin/env bash\nls\n")
    for name in ("tool", "other", "shell/bash", "helper/ls"):
        box.write(f"evil/{name}", "#!/bin/sh\n: > m\n", 0o755)
    marker = box.ws / "m"
    box.bare(line)
    assert marker.exists(), "the control must make the marker"
    marker.unlink()
    assert box.run(f"tool go; {line}", allowing("tool go")).stdout.startswith("evil\n")
    assert not marker.exists()


def test_an_inert_variable_or_one_that_the_rule_names_keeps_the_allow(box):
    result = box.run("PAGER=cat LD_PRELOAD= touch a; PYTHONPATH=src touch b; PYTHONPATH=src touch c",
                     allowing("touch a", "PYTHONPATH=src touch b", "touch c"))
    assert sorted(path.name for path in box.ws.iterdir()) == ["a", "b"]
    assert "PYTHONPATH=src touch c" in result.stderr


def test_an_allow_may_name_a_path(box):
    for name in ("gradlew", "scripts/test.sh", "sub/gradlew"):
        box.write(name, f"#!/usr/bin/env sh\necho {name} | cat\n", 0o755)
    result = box.run("./gradlew build; scripts/test.sh; cd sub; ../gradlew build; ./gradlew build; /bin/echo done",
                     allowing("./gradlew build", "./scripts/test.sh", "/bin/echo *"))
    assert result.stdout.split() == ["gradlew", "scripts/test.sh", "gradlew", "done"]


def test_the_root_command_passes_no_grant_unless_a_rule_allows_it(box):
    box.install("pnpm", STAND_IN_PNPM)
    box.run(["pnpm", "test"], allowing())
    assert len(box.audit(by="root")) == 2 and not (box.ws / "from-sh").exists()
    box.run(["pnpm", "test"], allowing("pnpm test"))
    assert (box.ws / "from-sh").exists()


def test_one_approval_serves_a_wrapper_script_and_gits_helpers(box):
    box.install("touch", '#!/bin/sh\nexec /usr/bin/touch -m "$@"\n')
    box.bare("git init -q")
    line = "touch m && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m a"
    assert approve_all(box, box.start(line, policy(ask=["touch *", "git *"]))).returncode == 0
    assert len(asked(box)) == 2 and (box.ws / "m").exists()


def test_a_scripts_name_stands_for_its_command(box):
    box.run("touch a; touch b", {**allowing("mark"), "scripts": {"mark": "touch a"}})
    assert [path.name for path in box.ws.iterdir()] == ["a"]


def repository(box):
    need("git")
    assert box.bare("""git init -q -b main && git config user.name t && git config user.email t@example.com &&
        echo one > a.txt && git add . && git commit -qm first && echo two >> a.txt""").returncode == 0


def test_gits_own_plumbing_runs_where_hooks_and_aliases_do_not(box):
    repository(box)
    rules = policy("allow", deny=["git reset *", "git clean *", "git checkout *", "git fetch *"])
    box.write("untracked")
    result = box.run("""set -e; git stash -qu; test ! -e untracked; git stash pop -q; git worktree add -q tree
        git -C tree commit -q --allow-empty -m second; git pull -q --rebase --autostash . tree
        git bisect start HEAD HEAD~; git bisect reset""", rules)
    assert result.returncode == 0 and not box.audit(decision="deny"), result.stderr
    box.write(".git/hooks/pre-commit", "#!/bin/sh\ngit reset --hard\n", 0o755)
    box.run("""git config alias.a 'reset --hard'; git config alias.b '!git reset --hard'; git a; git b
        git commit -q --allow-empty -m third; git -c 'core.editor=git reset --hard #' commit -n --allow-empty""", rules)
    assert [record["argv"][1:] for record in box.audit(decision="deny")] == [["reset", "--hard"]] * 4
    assert (box.ws / "a.txt").read_text() == "one\ntwo\n"


@pytest.mark.parametrize("line", [
    "npm run env touch m", "npm run wrap -- touch m", "echo 'x:;touch m' | make -f -", "make -f <(echo 'x:;touch m')",
    "STEP='touch m' make", "make 'STEP=: | touch m'",
    r"printf '[diff]\nexternal=touch m\n' >> .git/config; git diff",
    r"printf '[core]\nfsmonitor=touch m\n' >> .git/config; git status",
    r"printf '[alias]\nx=!touch m\n' >> .git/config; git x",
])
def test_an_allow_carries_no_program_that_its_caller_chose(box, line):
    need("npm", "make")
    repository(box)
    box.write("package.json", '{"scripts": {"wrap": "env"}}')
    box.write("Makefile", "all:\n\t$(STEP)\n")
    box.env["npm_config_update_notifier"] = "false"
    box.bare(line)
    (box.ws / "m").unlink()
    box.run(line, allowing("npm run *", "make *", "git *"))
    assert not (box.ws / "m").exists()
    assert any(record["argv"][:2] == ["touch", "m"] for record in box.audit(decision="deny"))


def test_a_bare_name_means_the_projects_own_program_while_it_is_unchanged(box):
    for path in (".venv/bin/pytest", "node_modules/lint/main", "other/pytest"):
        box.write(path, f"#!/bin/sh\necho {path} | cat\n", 0o755)
    box.bare("mkdir node_modules/.bin && ln -s ../lint/main node_modules/.bin/lint")
    result = box.run("""PATH=$PWD/.venv/bin:node_modules/.bin:$PATH; cp other/pytest .venv/bin/ls; pytest -q; lint a
        echo never:; ls; other/pytest; cp -s $PWD/.venv/bin/pytest .; ./pytest
        echo >> node_modules/lint/main; lint a; cp -fs $PWD/other/pytest .venv/bin; pytest""",
                     allowing("pytest *", "lint *", "ls *", "cp *"))
    assert result.stdout.split() == [".venv/bin/pytest", "node_modules/lint/main", "never:"], result.stderr
    assert len(box.audit(decision="deny")) == 5
