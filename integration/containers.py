"""Runs a command as PID 1 of a container that has no more than a stock Docker container has."""
import itertools
import json
import os
import subprocess
import threading

from container_limits import CAPABILITIES, seccomp_profile
from harness import need
from machine import SANITIZER_REPORTS

LAPTOP_VARIABLES = {"XDG_RUNTIME_DIR", "EXECGATE_VIEW"}
numbers = itertools.count()


def stock_container(box, argv, user=0, env=None, writable_system=False, more_capabilities=(), **options):
    """Starts the container in the test's network namespace and returns runc's process: see box.finish().

    The test's folders appear at their own paths, and /usr and /etc read-only. With `writable_system`, those and
    /var/lib are throwaway layers instead. Signals to runc go on to PID 1.
    """
    need("runc")
    name = f"stock-{os.getpid()}-{next(numbers)}"
    bundle = box.root / name
    root = bundle / "rootfs"
    root.mkdir(parents=True)
    (root / ".dockerenv").touch()
    for link in ("bin", "sbin", "lib", "lib32", "lib64"):
        (root / link).symlink_to("usr/" + link)
    subprocess.run(["runc", "spec"], cwd=bundle, check=True)
    config = json.loads((bundle / "config.json").read_text())

    def bind(source, mode, destination=None):
        return {"destination": str(destination or source), "type": "bind", "source": str(source),
                "options": ["rbind", mode]}

    def layer(folder):
        upper, work, merged = (bundle / f"{part}{folder.replace('/', '-')}" for part in ("upper", "work", "merged"))
        for made in (upper, work, merged):
            made.mkdir()
        subprocess.run(["mount", "-t", "overlay", "-o", f"lowerdir={folder},upperdir={upper},workdir={work}", "none",
                        merged], check=True)
        return bind(merged, "rw", folder)

    config["root"]["readonly"] = False
    config["mounts"].append({"destination": "/tmp", "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]})
    config["mounts"] += ([layer(folder) for folder in ("/usr", "/etc", "/var/lib")] if writable_system
                         else [bind("/usr", "ro"), bind("/etc", "ro")])
    config["mounts"] += [bind(box.tools, "ro"), *([bind(SANITIZER_REPORTS, "rw")] if SANITIZER_REPORTS else [])]
    config["mounts"] += [bind(folder, "rw") for folder in box.root.iterdir() if not folder.name.startswith("stock-")]
    capabilities = [*(f"CAP_{name}" for name in CAPABILITIES), *more_capabilities]
    usual = {key: value for key, value in box.env.items() if key not in LAPTOP_VARIABLES}
    config["process"] = {
        "args": [str(word) for word in argv], "cwd": str(box.ws), "user": {"uid": user, "gid": user},
        "env": [f"{key}={value}" for key, value in {**usual, **(env or {})}.items()],
        "capabilities": {kind: capabilities for kind in ["bounding"] + ([] if user else ["effective", "permitted"])}}
    config["linux"]["seccomp"] = seccomp_profile()
    for namespace in config["linux"]["namespaces"]:
        if namespace["type"] == "network":
            namespace["path"] = f"/proc/{threading.get_native_id()}/ns/net"
    (bundle / "config.json").write_text(json.dumps(config))
    return box.spawn(["runc", "--root", bundle / "state", "run", name], cwd=bundle, user=0, group=0, on_host=True,
                     **options)
