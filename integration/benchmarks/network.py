"""Name-checked throughput and new connections, beside the proxy of sandbox-runtime."""
import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import compare, output_of
from harness import Sandbox, need
from network.hosts import FIRST, Internet, policy

PORT, GIGABYTE, CONNECTIONS = 8080, 10**9, 1000
SOURCE = Path(__file__).parent.parent / "network" / "clients" / "http_load.c"
# The peer's proxy may want the login that it put into the URL.
WITH_PROXY_LOGIN = r"""login=${HTTP_PROXY#*//}
[[ $login == *@* ]] &&
  printf -v PROXY_HEADERS 'Proxy-Authorization: Basic %s\r\n' "$(printf %s "${login%@*}" | base64 -w0)"
PROXY_HEADERS=$PROXY_HEADERS exec "$@"
"""


def run(box: Sandbox) -> None:
    need("gcc", "node", "bwrap", "socat", "rg")
    box.install_from_npm("srt", folder="peers")
    box.install("with-proxy-login", "#!/bin/bash\n" + WITH_PROXY_LOGIN)
    subprocess.run(["gcc", "-O2", "-o", box.bin / "http_load", SOURCE], check=True)
    settings = box.write("srt.json", json.dumps({
        "network": {"allowedDomains": ["a.test"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))

    def seconds(contender: str, size: int, count: int) -> float:
        host = FIRST if contender.endswith("by address") else "a.test"
        argv: list[Any] = ["http_load", str(PORT), host, str(size), str(count)]
        if contender.startswith("execgate"):
            argv = box.run_argv(argv, policy(host))
        elif contender == "sandbox-runtime":
            argv = ["srt", "--settings", settings, "with-proxy-login", *argv]
        return float(output_of(box, argv))

    def rates(amount: float, size: int, count: int) -> dict[str, Any]:
        names = ["sandbox-runtime", "execgate, by name", "execgate, by address", "bare"]
        return {name: partial(lambda name: amount / seconds(name, size, count), name) for name in names}

    net = Internet(box.outside)
    with net.cleanup:
        net.records["a.test"] = [FIRST]
        net.spawn([box.bin / "http_load", str(PORT)], PORT)
        compare("Download", "GB/s", rates(1, GIGABYTE, 1), 5, "3x sandbox-runtime, by name")
        compare("New connections", "per s", rates(CONNECTIONS, 100, CONNECTIONS), 5, "5x sandbox-runtime, by name")
