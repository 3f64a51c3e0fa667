"""Small images with sudo and dpkg, made from this system's files, and a user who can run rootless podman."""
import json
import os
import platform
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import USER, need
from machine import BUILD, mount

FIRST_SUBORDINATE_ID = 200000
OPEN = {"default": "allow", "capabilities": {"fileWrite": "allow", "network": "deny"}}
PROGRAMS = ("sh bash cat chmod chown cp diff dpkg dpkg-deb dpkg-split env id ln ls mkdir mount mv rm sleep stat sudo "
            "tar touch true busybox ldconfig start-stop-daemon")


def copy_programs(root, names, more=()):
    programs = [shutil.which(name, path="/usr/bin:/usr/sbin") for name in names.split()]
    listed = subprocess.run(["ldd", *programs, *more], text=True, capture_output=True).stdout
    for file in {*programs, *map(str, more), *re.findall(r"(/\S+) \(0x", listed)}:
        copy = root / re.sub(r"^/(?!usr/)", "/usr/", file)[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)


def small_system(root, programs=PROGRAMS):
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    copy_programs(root, programs, [*Path("/usr/libexec/sudo").glob("sudoers.so"),
                                   *Path("/usr/lib").glob("*/security/pam_permit.so")])
    files = {"etc/passwd": f"root:x:0:0::/root:/bin/sh\nnode:x:{USER}:{USER}::/home/node:/bin/sh\n",
             "etc/group": "root:x:0:\n", "etc/sudoers": "root ALL=(ALL) ALL\n@includedir /etc/sudoers.d\n",
             "etc/pam.d/sudo": "".join(f"{kind} required pam_permit.so\n" for kind in ("auth", "account", "session")),
             "etc/image-mark": "from the image\n", "var/lib/dpkg/status": "", "var/lib/dpkg/updates/.keep": "",
             "var/lib/dpkg/info/.keep": "", "var/log/.keep": "", "root/private": "root's", "app/readme": "in the image"}
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)
    (root / "root").chmod(0o700)
    (root / "etc/sudoers").chmod(0o440)


def archive(root, path=None):
    path = path or Path(f"{root}.tar")
    subprocess.run(["tar", "-C", root, "--exclude=./dev/*", "--exclude=*.deb", "-cf", path, "."], check=True)
    return path


def debian_system():
    """A real Debian with sudo, made once from the mirror that apt uses here. It needs the real network."""
    root = BUILD / "debootstrap"
    if not (root / "usr/bin/sudo").exists() or (root / "debootstrap").exists():
        need("debootstrap")
        suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
        mirror = subprocess.check_output(["apt-get", "indextargets", "--format", "$(REPO_URI)", f"Codename: {suite}"])
        shutil.rmtree(root, ignore_errors=True)
        subprocess.run(["debootstrap", "--variant=minbase", "--include=sudo", suite, root, mirror.split()[0]],
                       check=True, stdout=subprocess.DEVNULL)
    return root


def package(folder, name="greeter"):
    """A .deb that installs a program of this name."""
    files = {"DEBIAN/control": f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: <m@example.com>\n"
                               "Description: greets\n", f"usr/bin/{name}": "#!/bin/sh\necho greetings\n"}
    for path, content in files.items():
        (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / name / path).write_text(content)
        (folder / name / path).chmod(0o755)
    subprocess.run(["dpkg-deb", "-Zgzip", "--build", folder / name], check=True, stdout=subprocess.DEVNULL)
    shutil.rmtree(folder / name)
    return folder / f"{name}.deb"


def give_subordinate_ids():
    need("newuidmap")
    for name in ("subuid", "subgid"):
        Path("/etc", name).write_text(f"agent:{FIRST_SUBORDINATE_ID}:65536\n")


def give_tun_device():
    """A node of the mock machine's own, since the real one may be root's alone."""
    if not os.path.isdir("/dev/net"):
        pytest.skip("this machine has no /dev/net")
    mount("tmpfs", "/dev/net", "tmpfs", options="mode=755")
    os.mknod("/dev/net/tun", stat.S_IFCHR, os.makedev(10, 200))
    os.chmod("/dev/net/tun", 0o666)


class Boxes:
    """The user's own podman, and the `box` subcommand."""

    def __init__(self, box):
        need("podman", "sudo")
        give_subordinate_ids()
        self.box = box
        box.write(box.home / ".config/containers/storage.conf", '[storage]\ndriver = "overlay"\n')
        box.write(box.home / ".config/containers/containers.conf",
                  '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n')

    def podman(self, *args):
        result = self.box.bare(["podman", *args])
        assert result.returncode == 0, result.stderr
        return result.stdout

    def add_image(self, tar, name="localhost/small", *changes):
        self.podman("import", *(f"--change={change}" for change in changes), tar, name)

    def create(self, *flags, name="dev", image="localhost/small"):
        result = self.box.execgate("box", "create", name, "--image", image, *flags)
        assert result.returncode == 0, result.stderr
        return result

    def run(self, command, policy=None, flags=(), name="dev", **options):
        return self.box.run(command, policy and {**OPEN, **policy}, ["--box", name, *flags], **options)

    def listed(self):
        return json.loads(self.box.execgate("box", "ls", "--json").stdout)

    def end_podmans_process(self):
        """It keeps podman's namespaces, and with them the boxes' mounts, as until a reboot."""
        self.podman("system", "migrate")
