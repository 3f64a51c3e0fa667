"""Each workspace's own home folder."""
import json
import os

import pytest

from files.support import SECRET, output, policy
from harness import HOME_SECRET, need


def private_home(box):
    return next((box.home / ".local/state/execgate-sandbox/homes").glob("ws-*"))


def test_it_lasts_for_its_workspace_alone(box):
    output(box.run("mkdir ~/.tool; echo kept > ~/.tool/state"))
    assert output(box.run("cat ~/.tool/state")) == "kept\n" and not (box.home / ".tool").exists()
    other = box.run(f"cat ~/.tool/state {private_home(box)}/.tool/state", cwd=box.home / "other-project")
    assert other.stdout == ""


def test_a_login_shell_is_quiet_and_the_users_files_are_absent(box):
    result = box.run(["bash", "-lc", f"grep -Rs {HOME_SECRET} ~/; true"])
    assert (result.stdout, result.stderr) == ("", "")


def test_a_granted_path_is_at_its_place_until_the_grant_goes(box):
    box.write(box.home / "notes/a", "note")
    box.write(box.home / ".config/tool/b", "setting")
    assert output(box.run("cat ~/notes/a ~/.config/tool/b; touch ~/.config/new",
                          policy(read=["~/notes", "~/.config/tool"]))) == "notesetting"
    assert box.run("cat ~/notes/a ~/.config/tool/b").stdout == ""


def test_caches_work_where_the_whole_home_folder_is_readable(box):
    result = box.run("cat ~/Documents/taxes.txt; mkdir -p ~/.cache/tool ~/.npm/a", policy(read=["~"]))
    assert output(result) == HOME_SECRET and not (box.home / ".npm").exists()


@pytest.mark.only(setting="laptop", reason="needs both views")
def test_the_views_can_take_turns(box):
    box.write(box.home / "notes/a", "note")
    for view in ("shared", "private", "shared", "private"):
        result = box.run("cat ~/notes/a; ls ~", policy(read=["~/notes"]), env={"EXECGATE_VIEW": view})
        assert (result.stdout, result.stderr) == ("notenotes\nws\n", "")


def test_npm_installs_a_program_last_on_path(box):
    need("npm")
    box.write(box.home / ".npmrc", f"prefix={box.home}/.npm-global\nupdate-notifier=false")
    box.write("tool/package.json", json.dumps({"name": "hello", "version": "1.0.0", "bin": {"hello": "a", "ls": "a"}}))
    box.write("tool/a", "#!/bin/sh\necho hello", 0o755)
    output(box.run("npm ls -g && npm install -g --offline --install-links ./tool"))
    assert output(box.run("hello; ls")) == "hello\ntool\n"
    assert output(box.run(["hello"])) == "hello\n"


def test_pipx_installs_beside_the_users_own_programs(box):
    need("pipx")
    box.write(box.home / ".local/bin/mine", "#!/bin/sh\necho mine", 0o755)
    box.env["PATH"] = f"{box.home}/.local/bin:{box.env['PATH']}"
    result = box.run("mine; d=$(pipx environment --value PIPX_BIN_DIR); mkdir -p $d; cp /bin/echo $d/new; new new")
    assert output(result) == "mine\nnew\n" and os.listdir(box.home / ".local/bin") == ["mine"]


def test_variables_that_name_the_users_folders_lead_into_it(box):
    box.write(box.home / "cfg/pip/pip.conf", "[global]\ntimeout = 7\n")
    box.write(box.outside / "cache/private", SECRET)
    result = box.run("cat $XDG_CONFIG_HOME/pip/pip.conf; mkdir -p $XDG_CACHE_HOME/a; ls $XDG_CACHE_HOME; echo $GOPATH",
                     env={"XDG_CONFIG_HOME": f"{box.home}/cfg", "XDG_CACHE_HOME": f"{box.outside}/cache",
                          "GOPATH": f"{box.ws}/go"})
    assert output(result) == f"[global]\ntimeout = 7\na\n{box.ws}/go\n"


def test_browsers_that_the_sandbox_may_read_stay_where_they_are(box):
    browsers = box.write(box.outside / "browsers/a", "browser").parent
    result = box.run("cat $PLAYWRIGHT_BROWSERS_PATH/a", policy(read=[browsers]),
                     env={"PLAYWRIGHT_BROWSERS_PATH": str(browsers)})
    assert output(result) == "browser"


def test_links_that_the_sandbox_left_are_not_followed(box):
    box.write(box.home / ".npmrc", "fund=false\n")
    box.write(box.home / ".m2/settings.xml", "<settings/>")
    victim = box.write(box.outside / "kept/settings.xml", "untouched")
    output(box.run(f"cd; rm -r .m2 .npmrc; ln -s {victim.parent} .m2; ln -s {victim} .npmrc; chmod 0 .config"))
    assert output(box.run("cat ~/.npmrc ~/.m2/settings.xml")) == "fund=false\n<settings></settings>\n"
    assert victim.read_text() == "untouched"


def test_the_end_names_files_that_the_user_would_look_for(box):
    result = box.run("cd; mkdir -p Desktop .cache; echo 1 | tee Desktop/a report.md .cache/b > .bashrc")
    assert "wrote ~/.bashrc, ~/Desktop, ~/report.md in" in result.stderr and str(private_home(box)) in result.stderr
    assert box.run("cat ~/report.md").stderr == ""


@pytest.mark.only(view="private", reason="elsewhere the folder above the workspace is the user's, and closed")
def test_the_end_names_files_beside_the_workspace(box):
    project = box.write(box.home / "src/app/a").parent
    assert "wrote ~/src/copy in" in box.run("echo 1 > b; cp -r . ../copy", cwd=project).stderr


@pytest.mark.parametrize("plant", ["mkfifo $X", "ln -s {outside}/kept $X", "mkdir -p $X/a/b; chmod 0 $X/a $X",
                                   "truncate -s 1T $X"])
def test_odd_files_that_a_run_left_neither_stop_the_next_nor_lead_it_outside(box, plant):
    kept = box.write(box.outside / "kept/a").parent
    box.write(box.home / ".gitconfig", "[user]\nname = Someone\n")
    box.write(box.home / ".npm/_cacache/a")
    box.run("cd; for X in .gitconfig .config .local .claude .claude.json .cache; do rm -rf $X; "
            f"{plant.format(outside=box.outside)}; done")
    assert box.run("git config user.name", flags=["--agent", "claude-code"]).stdout == "Someone\n"
    assert [path.name for path in kept.iterdir()] == ["a"]


@pytest.mark.only(view="private", reason="only it has overlays")
def test_the_user_can_delete_it(box):
    box.write(box.home / ".npm/_cacache/a")
    output(box.run("rm ~/.npm/_cacache/a"))
    output(box.bare("rm -r ~/.local/state/execgate-sandbox </dev/null"))


def test_zsh_does_not_take_the_user_for_a_new_one(box):
    output(box.run("test -e ~/.zshrc", env={"SHELL": "/usr/bin/zsh"}))


@pytest.mark.only(view="private", reason="only it has a /tmp of its own")
def test_tmux_starts_a_server_of_its_own_from_a_pane_of_the_users(box):
    need("tmux")
    pane = {"TMUX": f"/tmp/tmux-{box.home.stat().st_uid}/default,1,0"}
    assert output(box.run("tmux new -d -s own cat; tmux ls", env=pane)).startswith("own:")
