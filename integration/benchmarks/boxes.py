"""Starting a box against podman, work in it, and a build in the run's engine against plain rootless Docker."""
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import compare, output_of, seconds
from boxes.box_images import Boxes, archive, give_tun_device, small_system
from harness import Sandbox, need, wait_for

STEP = "RUN i=0; while [ $i -lt 10 ]; do i=$((i + 1)); /bin/busybox gzip -c /bin/busybox > /out; done\n"
# The engine has started by the time that the clock does.
BUILD = ("docker import image.tar small > /dev/null && start=$(date +%s%N) && docker build -q --no-cache app "
         "> /dev/null && echo $(( ($(date +%s%N) - start) / 1000000 ))")


def work_in_a_box(box: Sandbox) -> None:
    for program in (box.tools / "spawn_many", "/bin/busybox"):
        shutil.copy(program, box.ws)
    output_of(box, ["sh", "-c", "tar cf files.tar -C /usr include; tar xf files.tar"])
    wrappers: dict[str, list[Any]] = {"bare": [], "private view": [box.binary, "run", "--"],
                                      "box": [box.binary, "run", "--box", "dev", "--"]}
    for title, count, command in (("A spawn", 300, ["true"]), ("grep -r", 2, ["grep", "-rLF", "", "include"]),
                                  ("tar x", 1, ["tar", "xf", "files.tar"])):
        work = ["./spawn_many", str(count), "1", "0", "./busybox", *command]
        compare(title, "us", {name: partial(lambda argv: float(output_of(box, argv).split()[-1]), [*wrapper, *work])
                              for name, wrapper in wrappers.items()}, 7)


def start_a_box(box: Sandbox) -> None:
    boxes = Boxes(box)
    try:
        small_system(box.outside / "system")
        boxes.add_image(archive(box.outside / "system"))
        boxes.create()
        boxes.podman("create", "--name=peer", "--userns=keep-id", "--network=none", "--ulimit=host",
                     "localhost/small", "sleep", "600")

        def podman() -> float:
            taken = seconds(box, ["sh", "-c", "podman start peer && podman exec peer true"])
            boxes.podman("stop", "--time=0", "peer")
            return taken * 1000

        compare("Start an existing box, and run `true`", "ms", {
            "execgate run --box": lambda: seconds(box, [box.binary, "run", "--box", "dev", "--", "true"]) * 1000,
            "podman start, podman exec": podman}, 5, "podman at least 5x")
        work_in_a_box(box)
    finally:
        boxes.end_podmans_process()


def build_an_image(box: Sandbox) -> None:
    need("dockerd", "rootlesskit", "slirp4netns", "busybox")
    give_tun_device()
    (box.outside / "image/bin").mkdir(parents=True)
    for name in ("busybox", "sh"):
        shutil.copy("/bin/busybox", box.outside / "image/bin" / name)
    archive(box.outside / "image", box.ws / "image.tar")
    box.write("app/Dockerfile", "FROM small\n" + STEP * 3)
    plain = {"DOCKER_HOST": f"unix://{box.runtime}/docker.sock"}
    box.spawn(["rootlesskit", "--net=slirp4netns", "--mtu=65520", "--copy-up=/etc", "--copy-up=/run",
               "--propagation=rslave", "dockerd", "--rootless", "--log-level=fatal"])
    wait_for(Path(box.runtime / "docker.sock").exists, "the plain engine")
    guarded = [box.binary, "run", "--docker", "--", "sh", "-c", BUILD]
    compare("docker build, three steps", "ms", {
        "rootless Docker": lambda: float(output_of(box, ["sh", "-c", BUILD], env=plain)),
        "execgate run --docker": lambda: float(output_of(box, guarded))}, 3, "within 1.15x")


def run(box: Sandbox) -> None:
    start_a_box(box)
    build_an_image(box)
