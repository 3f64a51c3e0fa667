"""Start-up, the time added to each exec, real builds, and the supervisor's memory."""
import json
import shutil
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import compare, medians, output_of, seconds, show
from harness import EXAMPLE_POLICY, Sandbox, need

Argv = Sequence[Any]
FLOOR = "the system calls alone, with no policy"


def guard(box: Sandbox, name: str, more_rules: int = 0, allow: Sequence[str] = ()) -> Argv:
    """`execgate run` under the example policy, with confinement and the default audit log."""
    policy = json.loads(json.dumps(EXAMPLE_POLICY))
    policy["commands"]["allow"] += allow
    for index in range(more_rules):
        kind = ("allow", "ask", "deny")[index % 3]
        policy["commands"][kind].append(f"tool{index % 2000} task{index} *" if index % 10 else f"git task{index} *")
    return [box.binary, "run", "--policy", box.write(box.outside / name, json.dumps(policy)), "--"]


def spawn_time(box: Sandbox, wrapper: Argv, command: Argv, count: int, workers: int = 1, depth: int = 0,
               **options: Any) -> float:
    probe = [box.tools / "spawn_many", str(count), str(workers), str(depth)]
    return float(output_of(box, [*wrapper, *probe, *command], **options))


def start_and_exit(box: Sandbox) -> None:
    view = ["--unshare-all", "--dev", "/dev", "--proc", "/proc", "--bind", box.outside, box.home,
            "--bind", box.ws, box.ws]
    for path in ("/usr", "/etc", "/opt", "/sys", "/var/lib/dpkg", "/bin", "/sbin", "/lib", "/lib64"):
        view += ["--symlink", Path(path).readlink(), path] if Path(path).is_symlink() else ["--ro-bind-try", path, path]
    for path in ("/tmp", "/var/tmp", "/dev/shm", str(box.runtime)):
        view += ["--tmpfs", path]
    view += ["--ro-bind-try", box.tools, box.tools]
    guarded = guard(box, "example.json")
    wrappers = {"bubblewrap, making the same view": ["/usr/bin/bwrap", *view, "--"], "execgate": guarded,
                "execgate, shared view": [*guarded[:-1], "--view", "shared", "--"],
                FLOOR: [box.tools / "bare_view", *view, "--", box.tools / "bare_gate"],
                "tini": ["/usr/bin/tini", "-s", "--"], "bare": []}
    compare("Start and exit of `true`", "us",
            {name: partial(spawn_time, box, [], [*wrapper, "/usr/bin/true"], 40) for name, wrapper in wrappers.items()},
            25, "at most 0.5x bubblewrap")


def start_beside_agents_sandboxes(box: Sandbox) -> None:
    codex = next(box.install_from_npm().glob("@openai/codex-linux-*/vendor/*/*/codex"))
    settings = box.write("srt.json", json.dumps({"network": {"allowedDomains": [], "deniedDomains": []},
                                                 "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    box.install_from_npm("srt", folder="peers")
    wrappers = {"codex sandbox": [codex, "sandbox", "--"], "sandbox-runtime": ["srt", "--settings", settings],
                "execgate": guard(box, "example.json")}
    compare("The same, beside the agents' own sandboxes", "ms",
            {name: partial(lambda argv: 1000 * seconds(box, argv), [*wrapper, "/usr/bin/true"])
             for name, wrapper in wrappers.items()}, 15)


def added_per_exec(box: Sandbox) -> None:
    Path("/etc/sudoers").write_text("Defaults intercept, !use_pty, !fqdn, !syslog\nroot ALL=(ALL) ALL\n")
    allow, true = ["true"], ["/usr/bin/true"]
    simple, large = guard(box, "simple.json", allow=allow), guard(box, "large.json", 10_000, allow)
    times = medians({
        "bare": partial(spawn_time, box, [], true, 300),
        "sudo with intercept": partial(spawn_time, box, ["sudo"], true, 300, user=0, group=0),
        "execgate": partial(spawn_time, box, simple, true, 300),
        FLOOR: partial(spawn_time, box, [box.tools / "bare_gate"], true, 300),
        "execgate, shared view": partial(spawn_time, box, [*simple[:-1], "--view", "shared", "--"], true, 300),
        "execgate, 10,000 rules": partial(spawn_time, box, large, true, 300),
        "execgate, 50 processes deep": partial(spawn_time, box, simple, true, 300, 1, 50),
        "bare, 64 at once": partial(spawn_time, box, [], true, 1280, 64),
        "execgate, 64 at once": partial(spawn_time, box, simple, true, 1280, 64),
    }, 15)
    bare, crowded = times.pop("bare"), times.pop("bare, 64 at once")
    show(f"Time added to a spawn of {bare:.0f} us, verified and audited", "us",
         {name: time - (crowded if "at once" in name else bare) for name, time in times.items()},
         "at most 0.35x sudo; the variants within 10% of the first")


def real_work(box: Sandbox) -> None:
    policy = box.policy_file({"default": "allow", "commands": {"deny": ["sudo *"], "ask": ["git push *"]}})
    wrapper = [box.binary, "run", "--policy", policy, "--"]

    def timed(title: str, script: str, leftovers: str, rounds: int, target: str) -> None:
        def once(prefix: Argv) -> float:
            shutil.rmtree(box.ws / leftovers, ignore_errors=True)
            return seconds(box, [*prefix, "bash", "-c", script])

        wrappers: dict[str, Argv] = {"bare": [], "execgate": wrapper, FLOOR: [box.tools / "bare_gate"]}
        compare(title, "s", {name: partial(once, prefix) for name, prefix in wrappers.items()}, rounds, target)

    sources = [f"part{index}.c" for index in range(30)]
    for index, name in enumerate(sources):
        box.write(name, f"#include <stdio.h>\n#include <stdlib.h>\nint part{index}(void) {{ return puts(\"\"); }}\n")
    box.write("configure.ac", """AC_INIT([demo], [1]) AM_INIT_AUTOMAKE([foreign]) AC_PROG_CC LT_INIT
        AC_CHECK_HEADERS([fcntl.h limits.h netdb.h sys/socket.h]) AC_CHECK_FUNCS([fork memchr socket strdup])
        AC_CONFIG_FILES([Makefile]) AC_OUTPUT""")
    box.write("Makefile.am", f"lib_LTLIBRARIES = libdemo.la\nlibdemo_la_SOURCES = {' '.join(sources)}\n")
    output_of(box, ["autoreconf", "--install"])
    timed("./configure && make (autoconf, automake and libtool)", "./configure && make clean all", ".deps", 9,
          "at most 1.07x")

    subprocess.run(["tar", "czf", box.ws / "pnpm.tgz", "-C", box.install_from_npm(), "pnpm"], check=True)
    box.write("package.json", json.dumps({"dependencies": {"pnpm": "file:pnpm.tgz"}}))
    timed("An offline npm install", "npm install --offline --no-audit --no-fund", "node_modules", 7, "at most 1.1x")


def memory(box: Sandbox) -> None:
    wrapper = guard(box, "memory.json", allow=["spawn_many *", "true"])
    process = box.spawn([*wrapper, "sh", "-c", "spawn_many 20000 2 0 /usr/bin/true; read line"], stdin=subprocess.PIPE)
    process.stdout.readline()
    resident = Path(f"/proc/{process.pid}/status").read_text().partition("VmRSS")[2]
    box.finish(process)
    show("The supervisor after 20,000 execs", "MB", {"resident": int(resident.split()[1]) / 1024}, "at most 8 MB")


def run(box: Sandbox) -> None:
    need("bwrap", "tini", "sudo", "autoreconf", "socat", "rg")
    for benchmark in (start_and_exit, start_beside_agents_sandboxes, added_per_exec, memory, real_work):
        benchmark(box)
