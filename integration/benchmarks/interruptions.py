"""How often a signal fails a held call with EINTR on a busy machine, which Linux 7.4 ends."""
import os

from benchmarks.measure import output_of, show
from harness import Sandbox

BUSY_LOOPS = 2 * (os.cpu_count() or 1)
TIMER = """
import ctypes, signal, socket
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
"""
CONNECTS = TIMER + """
server, wrong = socket.create_server(("127.0.0.1", 0), backlog=2000), 0
for _ in range(1500):
    try:
        with socket.socket() as client:
            client.connect(server.getsockname())
            client.getpeername()
    except OSError:
        wrong += 1
signal.setitimer(signal.ITIMER_REAL, 0)
print(wrong)"""
CHMODS = TIMER + """
wrong = sum(ctypes.CDLL(None).chmod(b"a.txt", 0o644) != 0 for _ in range(3000))
signal.setitimer(signal.ITIMER_REAL, 0)
print(wrong)"""
GLOBS = """wrong=0
for round in $(seq 600); do
  /bin/true & set -- *.txt; [ "$1" = a.txt ] || wrong=$((wrong + 1)); done; wait; echo $wrong"""
HIDE = {"default": "allow", "filesystem": {"hide": [".env"]}}


def run(box: Sandbox) -> None:
    box.write("a.txt")
    box.write(".env")
    for _ in range(BUSY_LOOPS):
        box.spawn(["timeout", "120", "sh", "-c", "while :; do :; done"])
    for title, command, policy in [("Python's connect under a 1 ms timer, of 1,500", ["python3", "-c", CONNECTS], None),
                                   ("chmod under a 1 ms timer, of 3,000", ["python3", "-c", CHMODS], None),
                                   ("dash's globs under hide, of 600", ["dash", "-c", GLOBS], HIDE)]:
        argv = box.run_argv(command, policy)
        show(title, "wrong", {view: float(output_of(box, argv, env={"EXECGATE_VIEW": view}))
                              for view in ("shared", "private")})
