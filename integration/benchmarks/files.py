"""What file confinement adds to work on many real files: in each view, with `hide`, and with `ask`."""
import subprocess
from functools import partial
from typing import Any

from benchmarks.measure import compare, output_of
from harness import Sandbox

FILES, ROUNDS = 28_700, 9
HIDE = {"default": "allow", "filesystem": {"hide": [".env"]}}
ASK = {"default": "allow", "capabilities": {"fileWrite": "ask"}}


def timed(command: str) -> list[str]:
    """Prints the command's seconds, without execgate's start or the wait for an answer."""
    line = f"set -eo pipefail; touch started; TIMEFORMAT=%R; {{ time {command} | cat > /dev/null; }} 2>&1"
    return ["bash", "-c", line]


def bare(box: Sandbox, command: str, *wrapper: Any) -> float:
    return float(output_of(box, [*wrapper, *timed(command)]))


def confined(box: Sandbox, command: str, policy: dict[str, Any] | None, *flags: str) -> float:
    process = box.start(timed(command), policy, flags)
    if policy is ASK:
        approver = box.approver()
        approver.answer(approver.question(), scope="run")
    return float(box.finish(process, 1200).stdout)


def measure(box: Sandbox, title: str, command: str, target: str = "", before: str = "true") -> None:
    def sample(contender: partial[float]) -> float:
        subprocess.run(before, shell=True, check=True, cwd=box.ws)
        return 1000 * contender()

    contenders = {"bare": partial(bare, box, command),
                  "shared view": partial(confined, box, command, None, "--view", "shared")}
    for name, policy in (("private view", None), ("fileWrite: ask, approved for the run", ASK), ("hide", HIDE)):
        contenders[name] = partial(confined, box, command, policy)
    for name, flag in (("seccomp and Landlock alone", "--landlock"), ("each open handed over, no policy", "--opens")):
        contenders[name] = partial(bare, box, command, box.tools / "bare_gate", flag)
    compare(title, "ms", {name: partial(sample, run) for name, run in contenders.items()}, ROUNDS, target)


def run(box: Sandbox) -> None:
    box.write(".env")
    output_of(box, ["bash", "-c", f"""
        find /usr/include /usr/share -type f -readable -size -1024k | head -{FILES} | tar cf files.tar -T -
        mkdir tree copy; cd tree; tar xf ../files.tar; git init -q; git add .
        git -c user.name=a -c user.email=a@example.com -c gc.auto=0 -c core.compression=0 commit -qm files"""])
    target = "at most 1.05x; with hide, 2.2x"
    measure(box, f"grep -r, {FILES:,} files", "grep -rI --exclude-dir=.git sandbox tree", target)
    measure(box, "ripgrep", "rg sandbox tree")
    measure(box, "git status", "git -C tree status")
    measure(box, "tar x", "tar xf files.tar -C copy", "at most 1.05x; with hide, 2x", "rm -rf copy/*; sync -f .")
