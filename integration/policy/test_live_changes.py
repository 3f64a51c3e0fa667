"""What the user or the organisation changes reaches the runs that are live, and a refusal says how."""
import os
import re
import signal
import socket

import pytest

from harness import HOME_SECRET
from policy.policy_helpers import NO_TOUCH, OPEN, machine, machine_path, organisation

private_view = pytest.mark.only(view="private", reason="the shared view's files are fixed")
CONNECT = "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {}))'"


class Shell:
    """A run that takes one line at a time."""

    def __init__(self, box, policy=None, flags=(), **options):
        loop = 'while read -r line; do (eval "$line") </dev/null 2>&1; echo "status $?"; done'
        self.run = box.start(loop, policy, ["--ask-timeout", "0", *flags], stdin=-1, **options)
        assert self("true")

    def __call__(self, line):
        self.run.stdin.write(line + "\n")
        self.run.stdin.flush()
        self.output = ""
        while not (ended := re.search(r"status (\d+)\n$", self.output)):
            more = self.run.stdout.readline()
            assert more, self.run.stderr.read()
            self.output += more
        return ended[1] == "0"


def change(box, *words):
    result = box.execgate("policy", *words)
    assert result.returncode == 0 and f"reached the run of bash in {box.ws}" in result.stdout, result
    return result.stdout


def follow_remedy(box, shell):
    remedy = re.search(r": (execgate policy .*?)( \[started by .*)?$", shell.output, re.MULTILINE)
    assert remedy, shell.output
    assert "reached the run" in box.bare(remedy[1]).stdout


def test_a_deny_holds_at_once_also_for_a_copy_and_can_be_dropped(box):
    shell = Shell(box)
    assert shell("cp /usr/bin/touch other && ./other before")
    change(box, "deny", "command", "touch *")
    assert not shell("./other made") and not shell("touch made")
    assert not (box.ws / "made").exists()
    follow_remedy(box, shell)
    assert shell("touch made")


def test_the_remedy_for_a_command_allows_just_that_one(box):
    shell = Shell(box, {"default": "deny", "capabilities": {"fileWrite": "allow"}})
    assert not shell("mkdir 'a b*' '$x'")
    follow_remedy(box, shell)
    assert shell("mkdir 'a b*' '$x'") and not shell("mkdir 'a bc' '$x'")


def test_a_later_allow_does_not_mean_a_program_that_the_agent_has_planted(box):
    shell = Shell(box, {**OPEN, "default": "deny", "capabilities": {"fileWrite": "allow"},
                        "commands": {"allow": ["mkdir *", "cp *"]}})
    assert shell("mkdir -p .venv/bin && cp /usr/bin/touch .venv/bin/lint")
    change(box, "allow", "command", "lint *")
    assert not shell(".venv/bin/lint made")


def test_the_remedy_for_a_host_works_and_a_deny_follows(box):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        shell = Shell(box)
        assert not shell(CONNECT.format(port))
        follow_remedy(box, shell)
        assert shell(CONNECT.format(port))
        change(box, "deny", "network", f"localhost:{port}")
        assert not shell(CONNECT.format(port))


def test_the_ssh_agent_says_that_its_settings_need_a_restart(box):
    box.env["SSH_AUTH_SOCK"] = str(box.outside / "agent")
    with socket.create_server(box.env["SSH_AUTH_SOCK"], family=socket.AF_UNIX):
        Shell(box)
        assert "restart for ssh's settings" in change(box, "allow", "socket", "$SSH_AUTH_SOCK")
        assert "restart" not in change(box, "allow", "network", "a.test")


def test_a_socket_comes_and_goes(box):
    path = box.outside / "service"
    connect = f"python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"{path}\")'"
    with socket.create_server(str(path), family=socket.AF_UNIX):
        path.chmod(0o777)
        shell = Shell(box)
        assert not shell(connect)
        follow_remedy(box, shell)
        assert shell(connect) and shell(f"test -S {path}")
        change(box, "rm", "socket", str(path))
        assert not shell(connect)


@private_view
@pytest.mark.parametrize("policy", [None, {**OPEN, "filesystem": {"hide": [".env"]}}], ids=["plain", "brokered"])
def test_a_path_is_read_then_written_then_closed(box, policy):
    note = box.write(box.home / "notes/a", "note")
    shell = Shell(box, policy)
    assert not shell("cat ~/notes/a")
    assert "restart" not in change(box, "allow", "read", "~/notes")
    assert shell("grep note ~/notes/a") and not shell("echo more >> ~/notes/a")
    assert "restart" not in change(box, "allow", "write", "~/notes")
    assert shell("echo more >> ~/notes/a")
    assert "restart" not in change(box, "rm", "write", "~/notes")
    assert shell("grep note ~/notes/a") and not shell("echo again >> ~/notes/a")
    assert "restart" not in change(box, "rm", "read", "~/notes")
    assert not shell("cat ~/notes/a")
    assert "restart" not in change(box, "allow", "read", "~/notes")
    assert shell("grep note ~/notes/a")
    assert note.read_text() == "notemore\n"


@private_view
def test_the_workspace_stays_whole_when_the_folder_around_it_comes_and_goes(box):
    box.write(box.home / "code/lib/a", "library")
    box.ws = box.write(box.home / "code/app/first").parent
    shell = Shell(box)
    rename = "python3 -c 'import os; open(\"a\", \"w\"); os.rename(\"a\", os.getcwd() + \"/b\")'"
    for verb, path in [("allow", "~/code/lib"), ("allow", "~/code"), ("rm", "~/code/lib"), ("rm", "~/code")]:
        assert "restart" not in change(box, verb, "read", path)
        assert shell(rename), shell.output
        assert shell("cat ../lib/a") == shell("cat ~/code/lib/a") == ((verb, path) != ("rm", "~/code"))
        assert not shell("touch ../lib/b")


@private_view
@pytest.mark.parametrize("policy", [OPEN, {**OPEN, "filesystem": {"hide": [".env"]}}], ids=["plain", "brokered"])
def test_a_path_is_hidden_at_once(box, policy):
    for name in ("keys/a", "token", box.home / "notes/private/a"):
        box.write(name, "canary")
    shell = Shell(box, policy, ["--allow-read", box.home / "notes"])
    assert shell("cat keys/a token ~/notes/private/a")
    assert "restart" not in change(box, "deny", "read", "keys", "~/notes/private")
    change(box, "deny", "read", "token")
    shell("mv keys moved; cat keys/a moved/a token ~/notes/private/a")
    assert "canary" not in shell.output


@private_view
def test_a_closed_path_is_closed_from_the_current_folder_too_or_the_command_says_so(box):
    box.write("app/keys/a", "canary"), box.write("app/more/a"), box.write(box.home / ".m2/repository/a")
    shell = Shell(box, flags=["--workspace", box.ws], cwd=box.ws / "app")
    assert "restart" not in change(box, "deny", "read", box.ws / "app/keys")
    assert not shell("cat keys/a") and not shell("touch $PWD/keys/b")
    assert "still reaches it from its current folder" in change(box, "deny", "read", box.ws / "app/more")
    assert "needs a restart to hide" in change(box, "deny", "read", "~/.m2/repository")
    assert "needs a restart to read" in change(box, "allow", "read", "/tmp")
    assert shell("touch /tmp/a")


@private_view
def test_a_folder_that_is_closed_to_root_comes_and_goes(box):
    box.write("/etc/keys/a", "key").parent.chmod(0o700)
    box.user = 0
    shell = Shell(box)
    for verb in ("allow", "rm", "allow"):
        assert shell("grep key /etc/keys/a") == (verb == "rm")
        assert "restart" not in change(box, verb, "read", "/etc/keys")
    assert shell("grep key /etc/keys/a")


@private_view
def test_a_folder_that_was_closed_opens_with_the_one_around_it(box):
    box.write(box.home / "notes/old/a", "note")
    shell = Shell(box)
    for verb, path in [("allow", "~/notes/old"), ("rm", "~/notes/old"), ("allow", "~/notes")]:
        assert "restart" not in change(box, verb, "read", path)
    assert shell("grep note ~/notes/old/a")


@private_view
@pytest.mark.parametrize("path", ["~/.config", "~/.local", "~"])
def test_a_folder_that_holds_execgates_own_files_needs_a_restart(box, path):
    shell = Shell(box)
    assert "needs a restart to read" in change(box, "allow", "read", path)
    shell("cat ~/.config/execgate/policy.json; grep -r . ~/.config ~/.local")
    assert HOME_SECRET not in shell.output and "filesystem" not in shell.output


@pytest.mark.only(view="shared", reason="the private view follows")
def test_the_shared_view_says_that_a_path_needs_a_restart(box):
    box.write(box.home / "notes/a")
    Shell(box)
    assert f"needs a restart to read {box.home}/notes" in change(box, "allow", "read", "~/notes")


def test_the_organisations_change_needs_no_command(box):
    shell = Shell(box)
    assert shell("touch first")
    organisation(NO_TOUCH, "policy.d/a.json")
    assert not shell("touch second") and "execgate policy" not in shell.output
    organisation("not a policy", "policy.d/a.json")
    assert not shell("touch second")
    organisation({"commands": {"deny": ["mkdir *"]}}, "policy.d/a.json")
    assert shell("touch second") and not shell("mkdir third")


def test_a_users_broken_policy_does_not_keep_the_organisations_change_out(box):
    shell = Shell(box)
    organisation(NO_TOUCH)
    machine(box, "not a policy")
    assert "earlier policy" in box.bare(f"echo made-up | {box.binary} secret set GITHUB_TOKEN").stdout
    assert not shell("touch made")


def test_no_remedy_is_one_that_the_organisation_has_made_inactive(box):
    organisation({"default": "deny", "commands": {"allow": ["python3 *"]}, "allowNetwork": ["example.com"]})
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = box.run("touch a; " + CONNECT.format(server.getsockname()[1]))
    assert result.stderr.count("Only the organisation can add it") == 2 and "policy allow" not in result.stderr


def test_a_file_that_the_agent_can_write_is_never_read_again(box):
    own = box.write("own.json", '{"default": "allow", "commands": {"deny": ["mkdir *"]}}')
    linked = box.write("machine.json", '{"commands": {"deny": ["touch *"]}}')
    machine(box, "").unlink()
    machine_path(box).symlink_to(linked)
    shell = Shell(box, flags=["--policy", own])
    assert shell("""echo '{"default": "allow"}' | tee own.json machine.json""")
    assert "the agent can write" in change(box, "allow", "network", "example.com")
    assert not shell("touch a") and not shell("mkdir b")


@pytest.mark.only(setting="laptop", reason="waits for the run's answer")
def test_a_suspended_run_takes_a_change_up_when_it_goes_on(box):
    shell = Shell(box)
    os.kill(shell.run.pid, signal.SIGSTOP)
    assert "is stopped" in box.execgate("policy", "deny", "command", "touch *").stdout
    os.kill(shell.run.pid, signal.SIGCONT)
    assert box.execgate("pending").returncode == 0
    assert not shell("touch a")


def test_flags_open_paths_and_sockets(box):
    box.write(box.outside / "in $put/a", "note")
    box.write(box.outside / "out/a")
    with socket.create_server(str(box.outside / "service"), family=socket.AF_UNIX):
        (box.outside / "service").chmod(0o777)
        shell = Shell(box, flags=["--allow-read", "../../outside/in $put", "--allow-write", box.outside / "out",
                                  "--allow-socket", box.outside / "service"])
        assert shell(f"cd {box.outside}; cat in*/a in\\ \\$put/a > out/b; ! touch in\\ \\$put/b")
        assert shell(f"socat /dev/null UNIX-CONNECT:{box.outside}/service")
    assert "note" in (box.outside / "out/b").read_text()
    mistyped = box.run("true", flags=["--allow-read", "nots"])
    assert mistyped.returncode == 125 and "--allow-read nots" in mistyped.stderr
