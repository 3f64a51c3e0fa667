"""Snapshots beside a shadow git repository, as they grow to a million files, and under a real agent."""
import random
import shutil
import subprocess
from functools import partial

from agents.mock_model import MockModel
from agents.real_agents import set_up
from benchmarks.measure import compare, output_of, seconds, show
from harness import Sandbox

FILES, BYTES, ROUNDS = 28_700, 450_000_000, 3
SIZES = (10_000, 100_000, 1_000_000)
COMMANDS = ["ls", "cat {0}", "grep -c a {0}", "echo more >> {0}", "sed -i s/a/b/ {0}", "wc {0}", "cp {0} copy",
            "rm copy", "mkdir -p d/e; echo a > d/e/f", "rm -r d"]


def write_sources(box: Sandbox, files: int, size: int) -> None:
    """Text that compresses as source code does, in files of very different sizes."""
    chance = random.Random(1)
    words = [chance.randbytes(chance.randint(1, 5)).hex() for _ in range(3000)]
    text = "".join(" ".join(chance.choices(words, k=7)) + "\n" for _ in range(200_000)).encode()
    weights = [chance.lognormvariate(0, 1.5) for _ in range(files)]
    scale = size / sum(weights)
    for number, weight in enumerate(weights):
        start = chance.randrange(len(text) // 2)
        content = b"%d\n" % number + text[start:start + int(weight * scale)]
        box.write(f"{number // 300}/{number // 10}/{number}", content)


def run_argv(box: Sandbox, snapshots: str, *command: str) -> list[str]:
    return [box.binary, "run", "--snapshots", snapshots, "--", *command]


def from_nothing(box: Sandbox, argv: list[str]) -> float:
    for store in (box.home / ".local/state/execgate/snapshots", box.outside / "copy"):
        shutil.rmtree(store, ignore_errors=True)
    output_of(box, ["git", "init", "-q", "--bare", box.outside / "copy"])
    subprocess.run(["sync", "-f", box.ws], check=True)
    return seconds(box, argv)


def beside_git(box: Sandbox) -> None:
    git = ["git", f"--git-dir={box.outside}/copy", "--work-tree=.", "add", "-A"]
    ours = run_argv(box, "on", "true")
    contenders = {"shadow git repository": git, "cp -a": ["cp", "-a", ".", f"{box.outside}/copy/tree"],
                  "execgate, a whole run with both snapshots": ours}
    compare(f"First snapshot of {FILES:,} files and {BYTES // 10**6} MB", "s",
            {name: partial(from_nothing, box, argv) for name, argv in contenders.items()}, ROUNDS, "at most 0.33x")
    compare("Repeat on an unchanged tree", "ms",
            {"shadow git repository": lambda: 1000 * seconds(box, git),
             "execgate, half of a run with two snapshots": lambda: 500 * seconds(box, ours)}, 9, "at most 1x")


def growth(box: Sandbox) -> None:
    figures: dict[str, dict[str, float]] = {"First run": {}, "Repeated run": {}, "Peak memory": {}}
    peak = box.outside / "peak"
    for files in SIZES:
        box.ws = box.outside / str(files)
        write_sources(box, files, 100 * files)
        timed = ["/usr/bin/time", "-f", "%M", "-o", str(peak), *run_argv(box, "on", "true")]
        figures["First run"][f"{files:,} files"] = 1e6 * from_nothing(box, timed) / files
        figures["Repeated run"][f"{files:,} files"] = 1e6 * seconds(box, timed) / files
        figures["Peak memory"][f"{files:,} files"] = 1024 * int(peak.read_text()) / files
    for title, values in figures.items():
        show(f"{title}, for each file", "bytes" if "memory" in title else "us", values, "flat")


def under_an_agent(box: Sandbox, files: int) -> None:
    def session(wrapper: list[str]) -> float:
        with MockModel(box.ws) as model:
            model.commands = [f"{form.format(f'0/0/{n}')} # {n}" for n in range(5) for form in COMMANDS]
            return seconds(box, [*wrapper, *set_up("claude", box, model)])

    wrappers = {"bare": [], "snapshots off": run_argv(box, "off"), "snapshots on": run_argv(box, "on")}
    compare(f"Claude Code running 50 commands, 10 of them destructive, among {files:,} files", "s",
            {name: partial(session, wrapper) for name, wrapper in wrappers.items()}, 9, "at most 1.05x")


def run(box: Sandbox) -> None:
    write_sources(box, FILES, BYTES)
    beside_git(box)
    under_an_agent(box, FILES)
    box.ws = box.home / "usual"
    write_sources(box, FILES // 10, BYTES // 10)
    under_an_agent(box, FILES // 10)
    growth(box)
