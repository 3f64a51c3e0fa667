"""What putting a credential into requests costs: per request, in throughput and memory, and at the start."""
import re
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import compare, output_of, seconds, show
from credentials.service import KEY, Handler, Record, make_certificate, policy, relays_of, serve_tls
from harness import Sandbox
from network.hosts import FIRST, Internet, Server

REQUESTS = 2000
CURL = ["curl", "-sS", "--oauth2-bearer", "proxy-managed", "-o", "/dev/null"]


def serve_api(net: Internet, authority: Path) -> None:
    net.records["api.test"] = [FIRST]
    server = net.serve(Server, FIRST, 443, Handler)
    server.record = Record()
    serve_tls(server, make_certificate(authority.with_name("host"), ["api.test"], authority))


def run(box: Sandbox) -> None:
    authority = make_certificate(box.root / "authority")
    # As large as a real store, since execgate copies it.
    trusted = Path("/etc/ssl/certs/ca-certificates.crt").read_text() + authority.read_text()
    box.env["SSL_CERT_FILE"] = str(box.write("trusted.pem", trusted))
    contenders = {"bare": None, "execgate, no credential": "", "execgate, with a credential": KEY}

    def argv(key: str | None, command: list[str]) -> Any:
        return command if key is None else box.run_argv(command, policy())

    def measured(key: str | None, field: str, path: str) -> list[float]:
        command = [*CURL, "-w", f"%{{{field}}}\n", f"https://api.test/{path}"]
        return [float(word) for word in output_of(box, argv(key, command), env={"DEPLOY_TOKEN": key or ""}).split()]

    def per_request(key: str | None) -> float:
        return sum(measured(key, "time_total", f"[0-{REQUESTS}]")[1:]) / REQUESTS * 1e3

    def download(key: str | None) -> float:
        return measured(key, "speed_download", "zeros/1024")[0] / 1e9

    def start(key: str) -> float:
        return seconds(box, argv(key, ["true"]), env={"DEPLOY_TOKEN": key}) * 1e3

    def peak_memory(megabytes: int) -> float:
        curl = " ".join(CURL)
        script = (f"{curl} https://api.test/zeros/{megabytes}; "
                  f"head -c {megabytes}M /dev/zero | {curl} -T - https://api.test/; echo; read")
        process = box.start(script, policy(), env={"DEPLOY_TOKEN": KEY}, stdin=subprocess.PIPE)
        process.stdout.readline()
        [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{relays_of(process)[0]}/status").read_text())
        box.finish(process)
        return int(kilobytes) / 1024

    net = Internet(box.outside)
    with net.cleanup:
        serve_api(net, authority)
        compare("A request on a kept-alive connection", "ms",
                {name: partial(per_request, key) for name, key in contenders.items()}, 5, "at most 0.3 ms added")
        compare("Download over TLS", "GB/s", {name: partial(download, key) for name, key in contenders.items()}, 3)
        show("The relay's peak memory, with a body each way", "MB",
             {"1 MB": peak_memory(1), "1 GB": peak_memory(1024)}, "flat")
        compare("Start and exit", "ms",
                {name: partial(start, key) for name, key in contenders.items() if key is not None}, 50)
