"""Repositories and home folders as users have them."""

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
    assert "filesystem.read" in closed.stderr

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
