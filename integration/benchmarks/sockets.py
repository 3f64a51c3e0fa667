"""What one more socket costs the supervisor, with few and with many open."""
import resource
import socket
from pathlib import Path

from benchmarks.measure import show
from harness import Sandbox
from network.hosts import FIRST, Internet, policy

BATCH, BATCHES = 500, 8
OPENERS = {
    "A connection by name": "socket.create_connection(('a.test', 81))",
    "A bound UDP socket": "bound(socket.SOCK_DGRAM, port)",
    "A bound TCP socket": "bound(socket.SOCK_STREAM, port)",
}
CLIENT = f"""import socket
def bound(kind, port):
    made = socket.socket(type=kind)
    made.bind(("127.0.0.1", port))
    return made
kept = []
while input("\\n"):
    kept += [%s for port in range(10000 + len(kept), 10000 + len(kept) + {BATCH})]"""


def microseconds_each(box: Sandbox, opener: str, view: str) -> list[float]:
    run = box.start(["python3", "-c", CLIENT % opener], policy("a.test"), ["--view", view], stdin=-1)
    spent = []
    for batch in range(BATCHES + 1):
        run.stdout.readline()
        spent.append(int(Path(f"/proc/{run.pid}/schedstat").read_text().split()[0]))
        print("more" * (batch < BATCHES), file=run.stdin, flush=True)
    run.wait()
    return [(after - before) / 1000 / BATCH for before, after in zip(spent, spent[1:])]


def run(box: Sandbox) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    net = Internet(box.outside)
    with net.cleanup:
        net.records["a.test"] = [FIRST]
        for view, title in [("private", "A connection by name"), *(("shared", title) for title in OPENERS)]:
            with net.far_side():
                server = socket.create_server((FIRST, 81), backlog=BATCH * BATCHES)
            with server:
                costs = microseconds_each(box, OPENERS[title], view)
            show(f"{title}, in the {view} view", "µs",
                 {f"with {BATCH * batch:,} open": costs[batch] for batch in (1, BATCHES - 1)})
