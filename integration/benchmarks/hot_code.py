"""Rewrites launcher/link/hot_code.ld from a profile of starts, execs and file calls. Not run by default."""
import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.gate import guard
from harness import BUILD, USER, Sandbox, need

SCRIPT = Path(__file__).parents[2] / "launcher/link/hot_code.ld"
HEADER = """/* The code that every start and exec runs, side by side, so that it takes few page faults.
   Written by `scripts/bench hot_code`, the most used first. A stale line does no harm. */
SECTIONS { .text.hot : {
"""
# A name's tail spells out its parameters, which change more often.
LONGEST_NAME = 100


def pattern_for(section: str, file: str) -> str:
    if name := re.search(r"\._Z\w+", section):
        return f"*({section[:min(name.end(), LONGEST_NAME)]}*)"
    if member := re.fullmatch(r".*/(lib\w+)[^/]*\.a\((.*)\)", file):
        return f"*/{member[1]}*.a:{member[2]}({section})"
    return f"*/{Path(file).name}({section})"


def patterns_by_function() -> dict[str, str]:
    layout = (BUILD / "execgate.map").read_text().partition("Linker script and memory map")[2]
    rows = re.findall(r"^ (\.text\S*)\s+0x(\w+)\s+0x(\w+) (\S+)", layout, re.MULTILINE)
    by_block = {block: pattern_for(section, file) for section, start, size, file in rows
                for block in range(int(start, 16), int(start, 16) + int(size, 16), 2)}
    symbols = (line.split() for line in subprocess.check_output(["nm", "--defined-only", BUILD / "execgate"],
                                                                text=True).splitlines())
    return {name: by_block[int(address, 16)] for address, _, name in symbols if int(address, 16) in by_block}


def run(box: Sandbox) -> None:
    need("perf", "nm")
    wrapper = guard(box, "policy.json", allow=["true", "touch *", "chmod *"])
    work = "for _ in $(seq 10000); do /usr/bin/true; touch file; chmod 600 file; done"
    samples: Counter[str] = Counter()
    for command in (["spawn_many", "8000", "1", "0", *wrapper, "true"], [*wrapper, "bash", "-c", work]):
        profile = box.root / "profile"
        as_user = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
        box.bare(["perf", "record", "-q", "-e", "cpu-clock:u", "-F", "20000", "-o", profile, *as_user, *command],
                 user=0, group=0, timeout=600).check_returncode()
        listing = ["perf", "script", "-f", "-i", str(profile), "--comms", "execgate", "--no-demangle", "-F", "ip,sym"]
        samples.update(subprocess.check_output(listing, text=True).split()[1::2])
    patterns = patterns_by_function()
    lines = dict.fromkeys(patterns[name] for name, _ in samples.most_common() if name in patterns)
    SCRIPT.write_text(HEADER + "\n".join(lines) + "\n} } INSERT BEFORE .text;\n")
    print(f"\n{SCRIPT}: {len(lines)} lines")
