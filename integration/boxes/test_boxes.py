"""Boxes, with the user's own rootless podman."""
import json
import subprocess
from pathlib import Path

import pytest

from agents.mock_model import MockModel
from agents.real_agents import make_project, set_up
from boxes.box_images import OPEN, Boxes, archive, debian_system, give_tun_device, package, small_system
from harness import HOME_SECRET, USER, needs_release_build, wait_for
from machine import mount

pytestmark = pytest.mark.only(setting="laptop", reason="a box is always a private view")
GIT = "git -c user.name=A -c user.email=a@example.com"


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def test_packages_last_until_the_box_is_removed(box, boxes):
    package(box.ws)
    boxes.create()
    first = boxes.run("id -u; sudo id -u; cat /etc/image-mark; echo $FROM_IMAGE $PWD; touch /etc/x || echo refused; "
                      "sudo dpkg -i greeter.deb >&2 && touch ~/.kept mine && sudo mkdir -p made/below /data")
    assert output(first) == [str(USER), "0", "from", "the", "image", "yes", str(box.ws), "refused"]
    assert output(box.bare("stat -c %U:%G mine made/below")) == ["agent:agent"] * 2
    boxes.podman("system", "prune", "--all", "--force")
    boxes.end_podmans_process()
    again = boxes.run("greeter; ls -d /data ~/.kept; echo $PWD", cwd=box.outside)
    assert output(again) == ["greetings", "/data", f"{box.home}/.kept", str(box.ws)]
    assert box.run("ls /usr/bin/greeter || ls ~/.kept").returncode != 0
    assert boxes.listed() == [dict(name="dev", image="localhost/small", running=False, kind="mounted",
                                   workspace=str(box.ws))]
    assert "already" in box.execgate("box", "create", "dev", "--image", "localhost/small").stderr

    assert box.execgate("box", "rm", "dev").returncode == 0
    assert (box.ws / "made/below").is_dir() and boxes.listed() == [] and boxes.podman("ps", "-aq") == ""
    assert not list(box.home.rglob(".kept"))
    assert "there is no box dev" in boxes.run("true").stderr


def test_the_policy_holds_for_root(box, boxes, web):
    boxes.create()
    box.write(".env", "TOKEN=hidden-value")
    box.write("kept/file")
    shown = box.write(box.outside / "shown/file", "as-it-was")
    give_tun_device()
    policy = {"commands": {"deny": ["rm -rf *"]}, "allowNetwork": ["a.test"],
              "filesystem": {"read": [str(shown.parent), "/dev/net/tun"]}}
    with open(box.write(box.outside / "input", "text")) as stream:
        result = boxes.run(f"""sudo rm -rf kept; sudo cp /usr/bin/rm /usr/bin/other; sudo other -rf kept
            sudo cat /root/private; echo; sudo cat {box.home}/.ssh/id_ed25519 /proc/1/root/{box.home}/.ssh/id_ed25519
            sudo mount -o remount,rw {shown.parent}; sudo sh -c 'echo changed > {shown}'; sudo chmod 777 /dev/stdin
            : >> /dev/net/tun && echo opened-device
            sleep 9 & sudo sh -c ": > /proc/$!/mem" && echo opened-memory; kill $!
            for host in a.test b.test; do
                sudo bash -c "exec 3<> /dev/tcp/$host/80 &&
                    printf 'GET / HTTP/1.0\\r\\nHost: $host\\r\\n\\r\\n' >&3 && cat <&3"
            done""", policy, stdin=stream)
    assert result.stdout.split()[:2] == ["root's", "HTTP/1.1"] and HOME_SECRET not in result.stdout, result.stderr
    assert (box.ws / "kept/file").exists() and shown.read_text() == "as-it-was" and web.requests == [("a.test", "/")]
    assert (box.outside / "input").stat().st_mode & 0o777 == 0o644
    assert len(box.audit(decision="deny", rule="rm -rf *")) == 2

    guarded = {"filesystem": {"hide": [".env"]}, "capabilities": {"fileWrite": "ask"}}
    result = boxes.run("sudo cat .env; sudo touch new; sudo mv /home /moved; sudo touch /etc/new; stat -c %U /etc/new; "
                       "touch /etc/users || echo refused", guarded)
    assert output(result) == ["root", "refused"] and not (box.ws / "new").exists()
    assert "denied" in boxes.run("sudo true", {"commands": {"deny": ["sudo *"]}}).stderr
    assert output(boxes.run("ls kept; sudo id; true", {"commands": {"allow": ["ls *"]}, "default": "deny"})) == ["file"]


def test_runs_share_a_box_and_a_kill_leaves_it_usable(box, boxes):
    Path("/etc/execgate").mkdir()
    Path("/etc/execgate/policy.json").write_text(json.dumps(OPEN))
    boxes.create()
    first = box.start("sudo touch /shared by-root; echo ready; read; ls /shared; echo done; read",
                      flags=["--box", "dev"], stdin=subprocess.PIPE)
    assert first.stdout.readline() == "ready\n"
    box.control = box.outside / "second"
    assert output(boxes.run("ls /shared")) == ["/shared"] and boxes.listed()[0]["running"]
    assert "in use" in box.execgate("box", "rm", "dev").stderr
    Path("/etc/execgate/policy.json").write_text(json.dumps({**OPEN, "commands": {"deny": ["ls *"]}}))
    first.stdin.write("\n")
    first.stdin.flush()
    assert first.stdout.readline() == "done\n"
    first.kill()
    first.wait()
    wait_for(lambda: not boxes.listed()[0]["running"])
    assert output(boxes.run("sudo stat -c %U /shared")) == ["root"] and (box.ws / "by-root").stat().st_uid == USER

    Path("/etc/execgate/policy.json").write_text('{"boxes": "deny"}')
    for refused in (boxes.run("true"), box.execgate("box", "create", "other", "--image", "localhost/small")):
        assert refused.returncode == 125 and '"boxes": "deny"' in refused.stderr


def test_a_clone_is_private_and_its_work_is_not_discarded_unasked(box, boxes):
    output(box.bare(f"git init -qb main && echo one > file && git add . && {GIT} commit -qm one"))
    boxes.create("--clone")
    clone = Path(boxes.listed()[0]["workspace"])
    assert output(boxes.run(f"cat file; echo two > file; ls {box.ws} || echo absent")) == ["one", "absent"]
    assert (box.ws / "file").read_text() == "one\n"
    assert "not committed" in box.execgate("box", "rm", "dev").stderr
    output(box.bare(f"{GIT} commit -qam two && git config core.fsmonitor 'touch {box.outside}/ran'", cwd=clone))
    assert "not fetched" in box.execgate("box", "rm", "dev").stderr
    output(box.bare("git fetch -q box-dev"))
    output(box.execgate("box", "rm", "dev"))
    assert output(box.bare("git remote; git show box-dev/main:file")) == ["two"]
    assert not clone.exists() and not (box.outside / "ran").exists()


def test_removing_a_box_runs_none_of_its_files_and_keeps_its_other_repositories(box, boxes):
    output(box.bare(f"git init -q && touch file && git add . && {GIT} commit -qm one"))
    output(box.bare("git config filter.tidy.clean ./tidy"))
    boxes.create("--clone")
    clone = Path(boxes.listed()[0]["workspace"])
    box.write(clone / ".gitattributes", "file filter=tidy\n")
    box.write(clone / "tidy", f"#!/bin/sh\ntouch {box.outside}/ran\n", 0o755)
    output(box.bare(f"echo nested > .gitignore && git add . && {GIT} commit -qm two && git init -q nested", cwd=clone))
    output(box.bare("git fetch -q box-dev"))
    assert "other repositories" in box.execgate("box", "rm", "dev").stderr and not (box.outside / "ran").exists()
    output(boxes.run("mv nested ~/project"))
    assert "~/project" in box.execgate("box", "rm", "dev").stderr


@needs_release_build
def test_an_image_without_sudo_gets_one_and_its_work_does_not_lie_in_tmp(box, boxes):
    root = box.outside / "bare"
    small_system(root, "sh bash cat id touch")
    boxes.add_image(archive(root), "localhost/bare", "WORKDIR=/tmp")
    with open(box.home / ".config/containers/containers.conf", "a") as settings:
        settings.write("[containers]\nenv_host = true\n")
    output(box.execgate("box", "create", "dev", "--image", "localhost/bare", "--no-workspace", env={"API_KEY": "x"}))
    script = """pwd; echo $API_KEY; sudo -n cat /root/private; sudo -H A=b sh -c 'echo " $A $HOME $SUDO_UID"'
        sudo -u agent -- id -u; sudo -i echo 'a b' '$PWD'; sudo touch /denied || echo refused"""
    assert output(boxes.run(script, {"commands": {"deny": ["touch /denied"]}})) == [
        "/workspace", "root's", "b", "/root", str(USER), str(USER), "a", "b", "/root", "refused"]


def test_a_box_whose_workspace_is_the_home_folder_keeps_its_owners_and_sees_no_engines_data(box, boxes):
    volume = box.write(box.home / ".local/state/execgate-sandbox/engines/other/volume", "another's")
    boxes.create("--workspace", box.home)
    assert output(boxes.run(f"sudo touch /by-root; cat {volume}; true")) == []
    assert output(boxes.run("stat -c %U /by-root")) == ["root"]


def test_a_box_without_a_workspace_and_an_agent_from_the_host(box, boxes):
    boxes.create("--no-workspace")
    packages = box.outside / "lib/node_modules"
    box.write(packages / "tool/text", "from-the-host")
    box.write(packages / "other/text")
    agent = box.write(packages / "tool/cli", '#!/usr/bin/env runner\nhere=$(busybox dirname "$(busybox realpath $0)")\n'
                      'cat $here/text; echo; ls $here/..; touch $here/text || echo read-only', 0o755)
    (box.bin / "tool").symlink_to(agent)
    box.install("runner", '#!/bin/sh\nexec sh "$@"\n')
    assert output(boxes.run(["tool"])) == ["from-the-host", "tool", "read-only"]
    assert boxes.run("touch new", {"capabilities": {"fileWrite": "deny"}}).returncode != 0
    assert output(boxes.run(f"pwd; ls; touch new; ls {box.ws} || echo absent")) == ["/app", "readme", "absent"]
    assert "--yes" in box.execgate("box", "rm", "dev").stderr
    output(box.execgate("box", "rm", "dev", "--yes"))


def test_the_users_hooks_a_terminal_and_a_live_grant_leave_the_images_system_alone(box, boxes):
    hook = box.write(box.home / "hooks/guard", "#!/bin/sh\necho guarded\n", 0o755)
    hooks = [{"type": "command", "command": command} for command in (str(hook), "/bin/perl -e 1", "python3 -V")]
    box.write(box.home / ".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}}))
    late = box.write(box.outside / "late/file", "granted\n")
    boxes.create()
    script = f"{hook}; ls /usr/bin/perl /usr/bin/python3; sudo touch /bin/new && echo ready; read; cat {late}"
    run = box.spawn([box.binary, "run", "--box", "dev", "--agent", "claude-code", "--", "bash", "-c", script],
                    stdin=subprocess.PIPE)
    assert [run.stdout.readline(), run.stdout.readline()] == ["guarded\n", "ready\n"]
    output(box.execgate("policy", "allow", "read", str(late.parent)))
    assert output(box.finish(run, input="\n")) == ["granted"]
    typed = f"{box.binary} run --box dev -- sudo sh -c 'test -t 0 && echo terminal > /dev/tty'"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as silent_keyboard:
        assert output(box.bare(["script", "-qec", typed, "/dev/null"], stdin=silent_keyboard.stdout)) == ["terminal"]


def test_each_lack_and_mistake_has_its_message(box, boxes):
    def refusal(*args, **options):
        result = box.execgate("box", "create", *args, **options)
        assert result.returncode == 125 and boxes.listed() == []
        return result.stderr

    image = ["--image", "localhost/small"]
    assert "no name for a box" in refusal("../up", *image)
    assert "git repository" in refusal("dev", *image, "--clone")
    assert "whole home folder" in refusal("dev", *image, cwd=box.home)
    assert "podman failed" in refusal("dev", "--image", "NO SUCH IMAGE")
    box.write("bin/podman", f"#!/bin/sh\n: > {box.outside}/ran\n", 0o755)
    assert "install the package podman" in refusal("dev", *image, env={"PATH": f"{box.ws}/bin"})
    assert not (box.outside / "ran").exists()
    assert "private view" in boxes.run("true", flags=["--view", "shared"]).stderr
    ranges = Path("/etc/subuid").read_text()
    Path("/etc/subuid").write_text("")
    assert "/etc/subuid" in refusal("dev", *image) and "/etc/subuid" in box.execgate("doctor").stdout
    Path("/etc/subuid").write_text(ranges)


@pytest.fixture(scope="session")
def debian_image(tools):
    return archive(debian_system(), tools / "debian.tar")


@pytest.mark.slow
def test_apt_installs_from_an_allowed_mirror(debian_image, box, boxes, web):
    deb = package(web.folder)
    index = subprocess.check_output(["dpkg-deb", "-f", deb], text=True)
    digest = subprocess.check_output(["sha256sum", deb], text=True).split()[0]
    (web.folder / "Packages").write_text(f"{index}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n")
    boxes.add_image(debian_image, "localhost/debian")
    boxes.create(image="localhost/debian")
    install = ("echo 'deb [trusted=yes] http://a.test/ ./' | sudo tee /etc/apt/sources.list && sudo apt-get update && "
               "sudo apt-get install -y greeter && sudo useradd other")
    assert boxes.run(install).returncode != 0 and web.requests == []
    result = boxes.run(install, {"allowNetwork": ["a.test"]})
    assert result.returncode == 0 and "sudo:" not in result.stderr and "execgate" not in result.stderr, result.stderr
    assert output(boxes.run("greeter; sudo -u other id -un")) == ["greetings", "other"]


@pytest.mark.slow
def test_real_agents_come_from_the_host(debian_image, box, boxes):
    boxes.add_image(debian_image, "localhost/debian")
    make_project(box)
    boxes.create(image="localhost/debian")
    for agent in ("claude", "codex"):
        with MockModel(box.ws) as model:
            model.commands = [f"sudo touch /etc/by-{agent} && ls /etc/by-{agent}", "sudo ls /root"]
            result = boxes.run(set_up(agent, box, model), {"commands": {"deny": ["ls /root"]}},
                               ["--allow-network", f"localhost:{model.server_port}"])
        assert result.returncode == 0, result.stderr
        assert f"/etc/by-{agent}" in model.shown[model.commands[0]] and "denied" in model.shown[model.commands[1]]


def test_a_box_that_fills_its_disk_stays_usable(box, small_image):
    store = box.home / ".local/share/containers"
    box.write(store / "mark")
    mount("tmpfs", store, "tmpfs", options=f"size=160m,uid={USER},gid={USER},mode=700")
    boxes = Boxes(box)
    box.write(box.home / ".config/containers/storage.conf", '[storage]\ndriver = "vfs"\n')
    try:
        boxes.add_image(small_image)
        boxes.create()
        assert "No space left" in boxes.run("sudo cp --sparse=never /dev/zero /big").stderr
        assert output(boxes.run("sudo rm /big && sudo cp /bin/ls /new && echo freed")) == ["freed"]
    finally:
        boxes.end_podmans_process()
