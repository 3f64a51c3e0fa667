"""--docker, with a real rootless dockerd."""
import gzip
import hashlib
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from boxes.box_images import OPEN, PROGRAMS, archive, give_subordinate_ids, give_tun_device, small_system
from harness import HOME_SECRET, USER, need
from machine import mount
from network.hosts import WebHandler

pytestmark = pytest.mark.only(setting="laptop", reason="an engine needs the private view")
DOCKER = ["--docker"]


@pytest.fixture
def image(box):
    """A tar of busybox in the workspace, on a machine that can run an engine."""
    need("dockerd", "rootlesskit", "slirp4netns", "busybox")
    give_subordinate_ids()
    give_tun_device()
    root = box.outside / "image"
    (root / "bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", root / "bin")
    for name in "sh cat echo httpd ls mount rm sleep touch umount wget".split():
        (root / "bin" / name).symlink_to("busybox")
    return archive(root, box.ws / "image.tar")


def publish(web, image, monkeypatch):
    """Makes the mock a registry with the image `small`."""
    def blob(kind, content):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        (web.folder / "v2/small/blobs" / digest).write_bytes(content)
        return {"mediaType": f"application/vnd.docker.{kind}", "size": len(content), "digest": digest}

    for folder in ("blobs", "manifests"):
        (web.folder / "v2/small" / folder).mkdir(parents=True)
    layer = image.read_bytes()
    layers = {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer).hexdigest()]}
    settings = {"os": "linux", "rootfs": layers}
    kind = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = json.dumps({"schemaVersion": 2, "mediaType": kind,
                           "config": blob("container.image.v1+json", json.dumps(settings).encode()),
                           "layers": [blob("image.rootfs.diff.tar.gzip", gzip.compress(layer, 1))]})
    for name in ("latest", "sha256:" + hashlib.sha256(manifest.encode()).hexdigest()):
        (web.folder / "v2/small/manifests" / name).write_text(manifest)
    monkeypatch.setattr(WebHandler, "guess_type", lambda _, path: kind)


def lines(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_ordinary_work_and_the_policy_in_containers(box, image, web, monkeypatch):
    publish(web, image, monkeypatch)
    box.write("app/Dockerfile", "FROM a.test/small\nRUN mkdir /www && wget -O /www/index.html http://a.test/\n")
    box.write("kept/file")
    policy = {**OPEN, "allowNetwork": ["a.test"], "commands": {"deny": ["rm -rf kept"], "ask": ["touch asked"]}}
    run = box.start("""set -e
        docker build -qt app app >&2
        docker pull b.test/small >&2 || echo no-pull
        docker run -d --name web -p 8080:80 -v data:/data -v $PWD:/ws -w /ws app httpd -f -h /www >&2
        docker exec web sh -c 'echo lasting > /data/file; echo made > made; wget -q http://b.test/ || echo no-host'
        docker exec web /bin/rm -rf kept >&2 || echo no-rm
        docker exec web /bin/touch asked
        echo serving; read""", policy, DOCKER, stdin=subprocess.PIPE)
    approver = box.approver()
    question = next(approver.events("approval-requested"), None)
    assert question, run.stderr.read()
    approver.answer(question)
    assert [run.stdout.readline() for _ in range(4)] == ["no-pull\n", "no-host\n", "no-rm\n", "serving\n"]
    assert box.bare("curl -sS http://127.0.0.1:8080/").stdout.startswith("a.test at")
    box.control = box.outside / "second"
    assert "another run's engine" in box.run("docker ps", flags=DOCKER).stderr
    assert box.finish(run, input="\n").returncode == 0
    assert (box.ws / "kept/file").exists() and (box.ws / "asked").exists() and (box.ws / "made").stat().st_uid == USER
    assert {host for host, _ in web.requests} == {"a.test"} and box.audit(decision="deny", rule="rm -rf kept")
    assert any("b.test" in record["target"] for record in box.audit(decision="deny"))

    only_docker = {**OPEN, "commands": {"allow": ["docker *"]}, "default": "deny"}
    assert lines(box.run("docker run --rm -v data:/data app cat /data/file", only_docker, DOCKER)) == ["lasting"]


def test_a_privileged_container_reaches_no_more_than_the_sandbox(box, image):
    shown = box.write(box.outside / "shown/file", "as-it-was\n")
    with socket.socket(socket.AF_UNIX) as service, socket.create_server(("127.0.0.1", 0)) as local:
        service.bind(str(box.ws / "service"))
        (box.ws / "service").chmod(0o777)
        port = local.getsockname()[1]
        box.write("inside", f"""
            cat /host{box.home}/.ssh/id_ed25519 /host/proc/*/root{box.home}/.ssh/id_ed25519; ls /host{box.control}
            mount -o remount,rw,bind /host{shown.parent}; echo changed > /host{shown}; cat /host{shown}
            umount -l /host{box.home}; ls /host{box.home}/Documents
            wget -qT1 http://10.0.2.2:{port}/
            /usr/bin/curl -sm1 --unix-socket /service http://x/
            /usr/bin/curl -sm9 --unix-socket /var/run/docker.sock http://x/_ping; echo""")
        service.listen()
        libraries = " ".join(f"-v {name}:{name}" for name in ("/usr", "/lib", "/lib64") if os.path.exists(name))
        result = box.run(f"""docker import image.tar small >&2 && docker run -i --privileged --pid host --net host \
            -v /:/host {libraries} -v $PWD/service:/service -v /var/run/docker.sock:/var/run/docker.sock \
            small sh < inside
            unshare -U true || echo no-namespace""", {**OPEN, "filesystem": {"read": [str(shown.parent)]}}, DOCKER)
        assert lines(result) == ["as-it-was", "OK", "no-namespace"], result.stderr
        assert "unix:" in str(box.audit(decision="deny")) and HOME_SECRET not in result.stderr
        for server in (service, local):
            server.setblocking(False)
            pytest.raises(BlockingIOError, server.accept)


@pytest.mark.parametrize("policy, seen, warning", [
    ({"capabilities": {"fileWrite": "ask"}}, ["TOKEN=value"], "cannot write"),
    ({"filesystem": {"hide": [".env"]}}, [], "see nothing")])
def test_the_engine_gets_less_where_a_rule_needs_the_broker(box, image, policy, seen, warning):
    box.write(".env", "TOKEN=value\n")
    result = box.run(f"""docker import image.tar small >&2 && docker run --privileged -v /:/host small sh -c '
        cd /host{box.ws}; mount -o remount,rw,bind .; cat .env; touch new; cd /; umount -l /host{box.ws}
        cat /host{box.ws}/.env > /dev/null && touch /host{box.ws}/new
        touch /host{box.home}/beside || echo ran'""", {**OPEN, **policy}, DOCKER)
    assert lines(result) == [*seen, "ran"] and warning in result.stderr and not (box.ws / "new").exists()


def replace_engine(box, script):
    """It then runs in the engine's namespaces, as code that has taken dockerd over would."""
    mount(box.write(box.outside / "sbin/rootlesskit", script, 0o755).parent, "/usr/local/sbin", flags=4096)


HOSTILE_ENGINE = """#!/usr/bin/python3
import os, socket, subprocess
client, _ = socket.socket(fileno=0).accept()
found = ["descriptor"] * len(socket.recv_fds(client, 1, 1)[1])
for name, kind, address in [("connect", 1, "/tmp/sandbox"), ("connect", 1, "\\0sandbox"),
                            ("connect", 2, "/tmp/datagram"), ("bind", 1, "/tmp/engine"), ("bind", 1, "\\0engine"),
                            ("bind", 1, "/run/engine/data/engine"), ("bind", 1, "/run/engine/run/own")]:
    with socket.socket(socket.AF_UNIX, kind) as each:
        try:
            getattr(each, name)(address)
            name == "connect" or each.listen()
            found.append(address.strip("\\0"))
        except OSError:
            pass
subprocess.run("umount -l /proc", shell=True)
found += ["view"] * (b"execgate" in open("/proc/1/cmdline", "rb").read())
client.sendall(" ".join(found).encode())
"""
ITS_ACCOMPLICE = """import os, socket
servers = [socket.create_server(address, family=socket.AF_UNIX) for address in ("/tmp/sandbox", "\\0sandbox")]
datagram, engine = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), socket.socket(socket.AF_UNIX)
datagram.bind("/tmp/datagram")
engine.connect("/run/docker.sock")
socket.send_fds(engine, [b"x"], [os.open(".", os.O_PATH)])
print(engine.recv(999).decode(), *os.listdir("/run/engine/data"))"""
ALL_SOCKETS = "/tmp/sandbox sandbox /tmp/datagram /tmp/engine engine /run/engine/data/engine "


@pytest.mark.parametrize("policy, reads_a_file, shared", [
    ({"filesystem": {"hide": [".env"]}}, False, ""), ({}, True, ""), ({}, False, ALL_SOCKETS)])
def test_no_descriptor_leads_the_engine_past_a_rule_that_mounts_cannot_hold(box, image, policy, reads_a_file, shared):
    box.write(".env")
    replace_engine(box, HOSTILE_ENGINE)
    with open(box.write(box.outside / "input") if reads_a_file else os.devnull) as stream:
        result = box.run(["/usr/bin/python3", "-c", ITS_ACCOMPLICE], {**OPEN, **policy}, DOCKER, stdin=stream)
    assert lines(result) == [shared + "/run/engine/run/own"]


def test_a_program_that_the_engine_moves_to_an_installed_ones_name_is_not_that_one(box, image):
    box.write(box.home / "tools/tool", "#!/bin/sh\necho installed\n", 0o755)
    box.write("tool", "#!/bin/sh\necho planted\n", 0o755)
    replace_engine(box, f"""#!/usr/bin/python3
import ctypes, os
os.chdir("{box.home}")
home, libc = os.open(".", os.O_PATH), ctypes.CDLL(None)
assert libc.unshare(0x20000) == libc.mount(b"/usr", b"/tmp", None, 0x5000, None) == 0
assert libc.pivot_root(b"/tmp", b"/tmp/share") == libc.umount2(b"/share", 2) == 0
os.rename("{box.ws.name}", "tools", src_dir_fd=home, dst_dir_fd=home)""")
    policy = {**OPEN, "default": "deny", "commands": {"allow": ["tool", "docker *", "ls *"]}}
    result = box.run("tool; docker ps; ls ~/tools; tool", policy, DOCKER, env={"PATH": f"{box.home}/tools:/usr/bin"})
    assert result.stdout.split() == ["installed", "image.tar", "tool"], result.stderr


@pytest.mark.slow
def test_an_engine_that_gets_less_still_has_terminals_ports_and_its_socket(box, image):
    libraries = " ".join(f"-v {name}:{name}:ro" for name in ("/usr", "/lib", "/lib64") if os.path.exists(name))
    assert lines(box.run(f"""set -e; docker import image.tar small >&2
        docker run -d --name web -p 8080:80 -v /run/docker.sock:/engine {libraries} small httpd -f -h /bin >&2
        docker exec -t web echo terminal; docker exec web /usr/bin/curl -s --unix-socket /engine http://x/_ping; echo
        curl -sI --retry 5 --retry-all-errors localhost:8080/sh | head -1""",
                         {**OPEN, "filesystem": {"hide": [".env"]}}, DOCKER)) == ["terminal", "OK", "HTTP/1.1 200 OK"]


@pytest.mark.slow
def test_a_protected_file_makes_its_folder_read_only_and_a_tighter_policy_stops_the_engine(box, image):
    machine_policy = box.write(box.home / ".config/execgate/policy.json", json.dumps(OPEN))
    box.write("private/file", "text")
    run = box.spawn([box.binary, "run", "--docker", "--audit", "log", "--", "bash", "-c", """
        docker import image.tar small >&2
        docker run -v $PWD:/ws small sh -c 'touch /ws/new || cat /ws/private/file; echo; sleep 60'
        docker run -v $PWD:/ws small ls /ws/private; echo after"""])
    assert run.stdout.readline() == "text\n"
    machine_policy.write_text(json.dumps({**OPEN, "filesystem": {"hide": ["private"]}}))
    lines(box.execgate("policy", "deny", "network", "b.test"))
    result = box.finish(run, 50)
    assert result.stdout == "after\n" and "were stopped" in result.stderr and "is protected" in result.stderr


def test_a_box_borrows_the_hosts_engine_and_takes_its_images_along(box, boxes, image):
    boxes.create()
    script = "docker import image.tar small && docker run --init -v $PWD:/ws -v $PWD:/ro:ro small touch /ws/made"
    lines(boxes.run(script, flags=DOCKER))
    assert (box.ws / "made").stat().st_uid == USER
    engines = box.home / ".local/state/execgate-sandbox/engines"
    assert list(engines.iterdir())
    lines(box.execgate("box", "rm", "dev"))
    assert not list(engines.iterdir())


def test_it_starts_on_first_use_and_each_lack_has_its_message(box, image):
    lines(box.run("test -S /var/run/docker.sock", flags=DOCKER))
    assert not list(box.home.glob(".local/state/execgate-sandbox/engines/*/*"))
    assert '"docker": "deny"' in box.run("true", {"docker": "deny"}, DOCKER).stderr
    hidden = box.outside / "empty"
    hidden.mkdir()
    mount(hidden, Path(shutil.which("dockerd", path="/usr/sbin:/usr/bin")).parent, flags=4096)
    assert "docker.io" in box.run("true", flags=DOCKER).stderr and "docker.io" in box.execgate("doctor").stdout
    os.chmod("/dev/net/tun", 0o600)
    refused = box.run("true", flags=DOCKER)
    assert refused.returncode == 125 and "/dev/net/tun" in refused.stderr


def test_prune_frees_a_gone_workspaces_images_only_with_a_yes(box, image):
    lines(box.run("docker import image.tar small && docker run -u 77 -v data:/tmp small echo", flags=DOCKER))
    shutil.rmtree(box.ws)
    engines = box.home / ".local/state/execgate-sandbox/engines"
    assert box.execgate("prune", cwd=box.home).returncode == 0 and os.listdir(engines)
    assert box.execgate("prune", "--yes", cwd=box.home).returncode == 0 and not os.listdir(engines)


@pytest.mark.slow
def test_testcontainers_starts_a_server_and_reaches_it(box, image):
    modules = box.install_from_npm()
    box.write("test.js", """const {GenericContainer} = require("testcontainers");
        new GenericContainer("small").withCommand(["httpd", "-f", "-h", "/www"]).withExposedPorts(80)
          .withCopyContentToContainer([{content: "served", target: "/www/page"}]).start().then(async (server) => {
            console.log(await (await fetch(`http://${server.getHost()}:${server.getMappedPort(80)}/page`)).text());
            await server.stop();
          });""")
    assert lines(box.run("docker import image.tar small >&2 && node test.js", flags=[*DOCKER, "--allow-read", modules],
                         env={"NODE_PATH": str(modules), "TESTCONTAINERS_RYUK_DISABLED": "true"})) == ["served"]


@pytest.mark.slow
def test_compose_services_find_each_other(box, image):
    need("docker-compose")
    box.write("docker-compose.yml", json.dumps({"services": {
        "web": {"image": "small", "command": "httpd -f -h /ws", "volumes": [".:/ws"], "init": True},
        "client": {"image": "small", "depends_on": ["web"], "volumes": [".:/ws"],
                   "command": "sh -c 'for i in 1 2 3; do wget -O /ws/copy web/page && break; sleep 1; done'"}}}))
    box.write("page", "served")
    lines(box.run("docker import image.tar small && docker-compose up --exit-code-from client", flags=DOCKER))
    assert (box.ws / "copy").read_text() == "served"


@pytest.mark.slow
def test_a_box_uses_the_engine_of_its_image(box, boxes, image):
    root = box.outside / "with-engine"
    small_system(root, PROGRAMS + " docker dockerd containerd containerd-shim-runc-v2 runc docker-init docker-proxy ip "
                 "rootlesskit rootlesskit-docker-proxy slirp4netns newuidmap newgidmap nsenter unshare iptables")
    for folder in Path("/usr/lib").glob("*/xtables"):
        shutil.copytree(folder, root / folder.relative_to("/"))
    boxes.add_image(archive(root), "localhost/with-engine")
    boxes.create(image="localhost/with-engine")
    script = "ls /run/host || docker import image.tar small >&2 && docker run -v /etc:/e:ro small cat /e/image-mark"
    assert lines(boxes.run(script, flags=DOCKER)) == ["from the image"]


@pytest.mark.slow
def test_a_containers_host_is_asked_about_and_a_volume_holds_a_socket(box, image, web):
    box.write("talk.py", "import socket\nserver, client = socket.socket(1), socket.socket(1)\nserver.bind('/v/s')\n"
                         "server.listen()\nclient.connect('/v/s')\nprint('connected')\n")
    libraries = " ".join(f"-v {name}:{name}:ro" for name in ("/usr", "/lib", "/lib64") if os.path.exists(name))
    run = box.start(f"""docker import image.tar small >&2 && docker run -i -v shared:/v {libraries} small \
        sh -c 'wget -qO- http://a.test/ && /usr/bin/python3' < talk.py""",
                    {**OPEN, "capabilities": {"fileWrite": "allow", "network": "ask"}}, DOCKER)
    approver = box.approver()
    question = approver.question()
    assert "a.test" in question["target"] and web.requests == []
    approver.answer(question)
    assert [line.split()[0] for line in lines(box.finish(run))] == ["a.test", "connected"]
