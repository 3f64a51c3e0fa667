"""What reading a policy adds to the start and to `check`, and how that grows with its rules."""
import json
from functools import partial

from benchmarks.measure import compare, seconds
from harness import EXAMPLE_POLICY, Sandbox


def start_milliseconds(box: Sandbox, flags: list[str]) -> float:
    return 1e3 * seconds(box, [box.binary, "run", *flags, "--", "true"])


def check_milliseconds(box: Sandbox, flags: list[str]) -> float:
    allowing = box.policy_file({"commands": {"allow": ["tool7 *"]}})
    return 1e3 * seconds(box, [box.binary, "check", *flags, "--policy", allowing, "--", "tool7", "pull", "origin"])


def run(box: Sandbox) -> None:
    def flags(path: str, policy: object) -> list[str]:
        return ["--policy", str(box.write(path, json.dumps(policy)))]

    small: dict[str, list[str]] = {
        "no policy": [], "the example": flags(f"{box.outside}/example.json", EXAMPLE_POLICY),
        "the example, in the workspace": flags("example.json", EXAMPLE_POLICY)}
    large = {f"{count:,} rules": flags(f"{box.outside}/{count}.json",
                                       {"commands": {"deny": [f"tool{i} push *" for i in range(count)]}})
             for count in (1_000, 10_000, 100_000)}
    for title, policies, rounds in (("Start with a policy", small, 200), ("Start with a large policy", large, 5)):
        starts = {name: partial(start_milliseconds, box, given) for name, given in policies.items()}
        compare(title, "ms", starts, rounds)
    checks = {name: partial(check_milliseconds, box, given) for name, given in (small | large).items()}
    compare("check", "ms", checks, 9)
