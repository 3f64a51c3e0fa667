"""Repositories and home folders as users have them."""

import subprocess

import pytest

from files.support import SECRET, output, policy


@pytest.fixture
def repository(box):
    box.write(box.home / ".gitconfig", "[user]\nname = Test User\nemail = user@example.com\n")
    box.write("packages/app/a", "1")
    box.write("packages/other/a", SECRET)
    output(box.bare("git init -q; git add .; git commit -qm first"))
    return box.ws


def test_a_package_of_a_monorepo_is_told_how_to_reach_git_and_both_ways_work(box, repository):
    package = box.write("packages/app/a", "2").parent
    closed = box.run("git show HEAD:packages/other/a; cat ../other/a", cwd=package)
    assert closed.stdout == "" and f"--workspace {repository}" in closed.stderr
    assert "--allow-read" in closed.stderr

    reading = box.run("git status --short; git log --format=%s", policy(read=[repository]), cwd=package)
    assert (reading.stdout, reading.stderr) == (" M a\nfirst\n", "")
    writing = box.run("git commit -qam second", flags=["--workspace", repository], cwd=package)
    assert (writing.returncode, writing.stderr) == (0, "")


def test_a_repository_of_dotfiles_draws_no_warning(box):
    output(box.bare(["git", "init", "-q", box.home]))
    assert box.run("true", cwd=box.write(box.home / "project/a").parent).stderr == ""


def test_a_submodule_can_be_the_workspace(box, repository):
    output(box.bare(f"git clone -q . {box.outside}/library; "
                    f"git -c protocol.file.allow=always submodule -q add {box.outside}/library"))
    result = box.run("touch b; git add b; git commit -qm second; git log --format=%s; cat ../.git/HEAD 2> /dev/null",
                     cwd=repository / "library")
    assert (result.stdout, result.stderr) == ("second\nfirst\n", "")


def test_git_does_not_prune_the_other_worktrees_which_stay_closed(box, repository):
    output(box.bare("git worktree add -q ../early; git worktree add -q ../gone; rm -r ../gone"))
    run = box.start("echo; read; git worktree prune; git worktree remove ../late;"
                    " cat {.,../early,../late}/packages/app/a",
                    stdin=subprocess.PIPE)
    run.stdout.readline()
    output(box.bare("git worktree add -q ../late"))
    assert box.finish(run).stdout == "1"
    assert sorted(path.name for path in (repository / ".git/worktrees").iterdir()) == ["early", "late"]


def test_a_forged_worktree_opens_nothing(box, repository):
    for name in ("other-project/.git", "other-project/notes"):
        target = box.write(box.outside / name, f"gitdir: {SECRET}")
        box.write(".git/worktrees/a/gitdir", str(target))
        assert box.run(["cat", target]).stdout == ""


def test_a_package_in_a_linked_worktree_can_read_its_history(box, repository):
    output(box.bare("git worktree add -q ../tree"))
    result = box.run("git log --format=%s", flags=["--allow-read", "../.."], cwd=box.home / "tree/packages/app")
    assert (result.stdout, result.stderr) == ("first\n", "")


@pytest.mark.parametrize("making", [
    "git clone -q --shared ws clone", "git clone -q --separate-git-dir apart ws clone",
    "git clone -q ws clone; ln -s ~/dots/guard clone/.git/hooks/pre-commit"], ids=["shared", "apart", "hook"])
def test_the_start_names_what_git_lacks_and_the_remedy_works(box, repository, making):
    box.write(box.home / "dots/guard", "#!/bin/sh\ntouch guarded", 0o755)
    output(box.bare(making, cwd=box.home))
    clone = box.home / "clone"
    output(box.bare(box.run("true", cwd=clone).stderr.split("To allow it: ")[1]))
    result = box.run("git commit -q --allow-empty -m second; git log --format=%s", cwd=clone)
    assert (result.stdout, result.stderr) == ("second\nfirst\n", "")
    assert (clone / "guarded").exists() == ("hooks" in making)


def test_a_global_hook_that_is_a_link_still_guards(box, repository):
    guard = box.write(box.home / "dots/guard", "#!/bin/sh\ngit config hooks.message; exit 1", 0o755)
    output(box.bare(f"mkdir ~/hooks; ln -s {guard} ~/hooks/pre-commit; git config --global core.hooksPath '~/hooks';"
                    " git config --global hooks.message stopped"))
    result = box.run("git commit -q --allow-empty -m second")
    assert (result.returncode, result.stderr) == (1, "stopped\n")


def test_a_login_shell_works_and_reads_its_profile_only_where_that_is_granted(box):
    profile = box.write(box.home / ".profile", f"export ANYTHING={SECRET}\n")
    command = ["bash", "-lc", "echo ran $ANYTHING"]
    assert box.run(command).stdout == "ran\n"
    granted = box.run(command, policy(read=[profile]))
    assert (granted.stdout, granted.stderr) == (f"ran {SECRET}\n", "")


@pytest.mark.only(view="shared", reason="the private view has only the copy above the workspace")
def test_cargo_settings_are_readable_or_draw_a_warning(box):
    project = box.write(box.home / "project/Cargo.toml").parent
    settings = box.write(box.home / ".cargo/config.toml", "[build]\njobs = 1\n")
    plain = box.run(["cat", settings], cwd=project)
    assert (plain.stdout, plain.stderr) == (settings.read_text(), "")
    box.write(settings, f'[registry]\ntoken = "{SECRET}"\n')
    closed = box.run(["cat", settings], cwd=project)
    assert closed.stdout == "" and f"cargo will stop at {settings}" in closed.stderr
