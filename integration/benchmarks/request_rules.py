"""What request rules cost: per request, as the rules grow, and in memory through a large body."""
import re
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.credentials import serve_api
from benchmarks.measure import compare, output_of, show
from credentials.service import make_certificate, relays_of
from harness import Sandbox
from network.hosts import Internet

REQUESTS = 2000
URL = "https://api.test/repos/acme/app"


def policy(rules: int) -> dict[str, Any]:
    """The rule that matches comes last."""
    http: dict[str, list[str]] = {"allow": [], "ask": [], "deny": []}
    for number in range(rules - 1):
        http[list(http)[number % 3]].append(f"GET api.test/repos/*/app{number}/**")
    http["allow"].append("* api.test/**")
    return {"default": "allow", "http": http}


def run(box: Sandbox) -> None:
    authority = make_certificate(box.root / "authority")
    box.env["SSL_CERT_FILE"] = box.env["CURL_CA_BUNDLE"] = str(box.write("trusted.pem", authority.read_text()))

    def per_request(rules: int) -> float:
        command = ["curl", "-fsS", "-o", "/dev/null", "-w", "%{time_total}\n", f"{URL}/[0-{REQUESTS}]"]
        times = output_of(box, box.run_argv(command, policy(rules)) if rules else command).split()
        return sum(map(float, times[1:])) / REQUESTS * 1e3

    def peak_memory(megabytes: int) -> float:
        script = (f"curl -fsS -o /dev/null https://api.test/zeros/{megabytes} && "
                  f"head -c {megabytes}M /dev/zero | curl -fsS -o /dev/null -T - {URL} && echo done; read")
        process = box.start(script, policy(1), stdin=subprocess.PIPE)
        assert process.stdout.readline() == "done\n"
        statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in (process.pid, *relays_of(process)))
        box.finish(process)
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) / 1024

    net = Internet(box.outside)
    with net.cleanup:
        serve_api(net, authority)
        contenders = {"bare": 0, "execgate, 1 rule": 1, "execgate, 1,000 rules": 1000}
        compare("A judged request on a kept-alive connection", "ms",
                {name: partial(per_request, rules) for name, rules in contenders.items()}, 5, "at most 0.15 ms added")
        show("Peak memory of the supervisor and the relay, with a body each way", "MB",
             {"1 MB": peak_memory(1), "1 GB": peak_memory(1024)}, "flat")
