"""The balanced preset, with real programs."""
import pytest

from harness import need


@pytest.fixture
def project(box):
    need("git")
    for name in ("src/main.c", "a.txt", "build/out.o", "node_modules/left/index.js"):
        box.write(name, "one\n")
    box.write(".gitignore", "node_modules\nbuild\n")
    assert box.bare("""git init -q -b main && git config user.name t && git config user.email t@example.com &&
        git add . && git commit -qm first && echo two >> a.txt && ln -s ../src node_modules/own""").returncode == 0
    assert box.execgate("policy", "init", "balanced").returncode == 0
    return box


def asked(box):
    return [record["target"] for record in box.audit(asked=True)]


def test_work_is_not_lost_unasked(project):
    lines = ["rm -r .git", "rm -r src", "rm -rf node_modules/own/", "find . -delete", "git restore .",
             "git checkout a.txt", "git checkout -f", "git rm -rf .", "git switch --discard-changes main"]
    project.run("; ".join([*lines, "true"]))
    assert asked(project) == lines
    assert (project.ws / "a.txt").read_text() == "one\ntwo\n" and (project.ws / "src/main.c").exists()


def test_an_ordinary_day_asks_nothing(project):
    need("make")
    project.write("Makefile", "all:\n\tmkdir -p gen && rm -rf gen\n")
    result = project.run("""set -e; make -s; git stash -qu; git stash pop -q; git switch -qc topic; git add .
        git restore --staged a.txt; git commit -qam second; git checkout -q main; git merge -q topic
        git branch -qd topic; git worktree add -q tree; git worktree remove tree; git clean -fdn
        git init -q --bare build/remote; git push -q --dry-run build/remote main
        touch src/a.pyc; find . -name '*.pyc' -delete; rm -rf "$(mktemp -d)" node_modules build; rm a.txt; true""")
    assert (result.returncode, asked(project)) == (0, []), result.stderr
    assert not (project.ws / "build").exists() and (project.ws / "src/main.c").exists()


@pytest.mark.parametrize("tracer", ["strace -f -o /dev/null", "gdb -q -batch -ex run --args"])
def test_debuggers_work(project, tracer):
    need(tracer.split()[0])
    result = project.run(f"{tracer} sh -c 'touch traced; rm -r src'; true")
    assert (project.ws / "traced").exists(), result.stderr
    assert asked(project) == ["rm -r src"]


def test_check_and_policy_test_look_at_the_files(project):
    project.write("public/index.html")
    assert [project.execgate("check", "--", "rimraf", name).returncode for name in ("public", "build")] == [2, 0]
    assert project.execgate("policy", "rm", "command", "git checkout -- *").returncode == 0
    assert project.execgate("run", "--audit", "../log", "--", "sh", "-c", "git checkout a.txt; true").returncode == 0
    tried = project.execgate("policy", "test", "../log", "--policy",
                             '{"default":"allow","commands":{"ask":["git checkout -- *"]}}')
    assert "allow -> ask    git checkout a.txt" in tried.stdout
