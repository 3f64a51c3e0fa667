"""A terminal for tests: a pty, and an emulator that shows what a person would see on it."""
import contextlib
import copy
import fcntl
import os
import re
import select
import shlex
import struct
import termios
import time
from pathlib import Path

import pyte

from harness import Sandbox, wait_for

PAUSED, READY = "Keys count after", "Choose by letter"
ASK_TOUCH = {"commands": {"ask": ["touch *"]}, "default": "allow"}

# Prints the name of each signal that it gets, and ends on SIGUSR2.
SIGNAL_COUNTER = """#!/usr/bin/python3
import os, signal
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2,
          signal.SIGWINCH}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
open("pid", "w").write(str(os.getpid()))
print("counting", flush=True)
while (got := signal.sigwait(wanted)) != signal.SIGUSR2:
    with open("signals", "a") as log:
        print(got.name, *(os.get_terminal_size() if got == signal.SIGWINCH and os.isatty(1) else ()), file=log)
"""

# Behaves as agents do: raw mode, the alternate screen, and a redraw only when the size has changed.
# It runs its arguments when it reads "!", ends on ".", and logs all that it reads.
FULL_SCREEN = r"""#!/usr/bin/python3
import os, select, subprocess, sys, tty
tty.setraw(0)
os.write(1, b"\033[?1049h\033[?25l\033[?2004h\033[?1000h")
drawn, child = None, None
while True:
    if drawn != (size := os.get_terminal_size()):
        os.write(1, b"\033[2J\033[HAGENT %dx%d\033[3HBOTTOM" % (drawn := size))
    if child and child.poll() is not None:
        os.write(1, b"\033[4Hended with %d" % child.returncode)
    if select.select([0], [], [], 0.02)[0]:
        keys = os.read(0, 4096)
        with open("keys", "ab") as log:
            log.write(keys)
        if b"!" in keys:
            child = subprocess.Popen(["sh", "-c", '"$@"', "-", *sys.argv[1:]], stdin=subprocess.DEVNULL,
                                     stderr=open("stderr", "w"))
        if b"." in keys:
            break
"""


class Screen(pyte.Screen):
    """pyte lacks the alternate screen."""
    main = None

    def set_mode(self, *modes, **options):
        if 1049 in modes and self.main is None:
            self.main = copy.deepcopy(dict(self.buffer)), copy.copy(self.cursor)
            self.erase_in_display(2)
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes, **options):
        if 1049 in modes and self.main is not None:
            self.buffer.clear()
            self.buffer.update(self.main[0])
            self.cursor, self.main = self.main[1], None
        super().reset_mode(*modes, **options)

    def has_mode(self, mode):
        return mode << 5 in self.mode


class Console:
    def __init__(self, box, rows=24, columns=100):
        self.box, self.raw = box, b""
        self.master, self.slave = os.openpty()
        os.fchown(self.slave, box.user, -1)
        self.screen = Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.resize(rows, columns)
        self.first_modes = self.modes()

    def spawn(self, argv, controlling=True, **options):
        """Starts a program in a new session on this terminal."""
        def take_terminal():
            fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)
        streams = dict(stdin=self.slave, stdout=self.slave, stderr=self.slave, env={"TERM": "xterm-256color"})
        self.process = self.box.spawn(argv, preexec_fn=take_terminal if controlling else None,
                                      **{**streams, **options})
        return self.process

    def run(self, command, policy=None, flags=(), **options):
        return self.spawn(self.box.run_argv(command, policy, flags), **options)

    def shell(self):
        self.spawn(["bash", "--norc", "-i"], env={"TERM": "xterm-256color", "PS1": "shell> "})
        self.expect("shell>")

    def line(self, command, policy=None, flags=()):
        """A short line of shell for `execgate run`."""
        argv = shlex.join(map(str, self.box.run_argv(command, policy, flags)))
        self.box.install("guarded", f"#!/bin/sh\nexec {argv}\n")
        return "guarded"

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def is_raw(self):
        return not self.modes()[3] & termios.ISIG

    def read(self, seconds=0.02):
        if not select.select([self.master], [], [], seconds)[0]:
            return False
        self.raw += (data := os.read(self.master, 65536))
        if self.stream:
            self.stream.feed(data)
        return True

    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def until(self, condition, what="the condition", seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"timed out waiting for {what}; the screen:\n{self.text()}"
            self.read()

    def expect(self, text):
        self.until(lambda: text in self.text(), repr(text))

    def expect_file(self, name, content):
        path = self.box.ws / name
        self.until(lambda: path.exists() and path.read_text() == content, f"{content!r} in {name}")

    def expect_ready(self):
        """A frame is painted downwards, so a hint below the cursor is left from the one before."""
        self.until(lambda: READY in "".join(self.screen.display[:self.screen.cursor.y + 1]), "keys to count")

    def answer(self, keys):
        self.expect_ready()
        self.type(keys + "\r")

    def wait(self):
        self.until(lambda: self.process.poll() is not None, "the end")
        while self.read(0):
            pass
        return self.process.returncode

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def close(self):
        if self.master is not None:
            self.hang_up()
        os.close(self.slave)


def state_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    return None


def noted_pid(box: Sandbox) -> int:
    """The host's number for the process whose own number the sandbox wrote to the file "pid"."""
    inner = wait_for(lambda: (box.ws / "pid").exists() and (box.ws / "pid").read_text().strip())
    family = [process.pid for process in box.processes if process.poll() is None]
    for pid in family:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if re.search(rf"^NSpid:.*\t{inner}$", Path(f"/proc/{pid}/status").read_text(), re.M):
                return pid
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                family += map(int, children.read_text().split())
    raise ProcessLookupError(f"no process of this test has the number {inner}")
