"""The real full-screen interfaces of Claude Code and Codex, in tmux."""
import os
import re
import shlex
import time

import pytest

from agents.mock_model import MockModel
from agents.real_agents import PROMPT, make_project, set_up
from harness import need, wait_for
from terminal.console import PAUSED, READY

# What each keeps at the top and at the bottom of its screen, and its way out.
AGENTS = {"claude": ("Claude Code v", "bypass permissions", "/exit"), "codex": ("OpenAI Codex", "GPT-5.5", "/quit")}
POLICY = {"commands": {"allow": ["sleep *"]}, "capabilities": {"fileWrite": "allow", "network": "deny"}}


class Tmux:
    def __init__(self, box):
        self.box, self.output = box, box.write(box.outside / "output")
        self("new-session", "-d", "-x", "100", "-y", "40", "PS1='shell> ' exec bash --norc")
        self("pipe-pane", f"cat >>{self.output}")

    def __call__(self, *arguments):
        result = self.box.bare(["tmux", "-u", "-f", "/dev/null", "-S", self.box.outside / "tmux", *arguments])
        assert result.returncode == 0, result.stderr
        return result.stdout

    def keys(self, *keys):
        self("send-keys", *keys)

    def disturb_prompt(self, *command):
        """Gives the prompt stray input, and waits out the pause, which a look at the screen could miss."""
        def hints():
            return re.findall(f"{PAUSED}|{READY}", self.output.read_text(errors="replace"))
        before = wait_for(lambda: (seen := hints())[-1:] == [READY] and len(seen))
        self(*command)
        wait_for(lambda: PAUSED in (seen := hints()[before:]) and seen[-1] == READY)

    def state(self):
        return self("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}").split()

    def expect(self, *parts, without="\0"):
        deadline = time.monotonic() + 60
        while without in (screen := self("capture-pane", "-p")) or not all(part in screen for part in parts):
            assert time.monotonic() < deadline, f"no {parts} on:\n{screen}"
            time.sleep(0.1)
        print(screen)
        return screen


@pytest.fixture
def tmux(box):
    need("tmux")
    server = Tmux(box)
    yield server
    server("kill-server")


def answer_two_questions(box, tmux, top, bottom):
    tmux.expect(top, PROMPT)
    tmux.keys("-l", "draft")
    tmux.expect("draft")
    box.write("go")
    tmux.expect("| touch approved", READY)
    tmux.disturb_prompt("send-keys", "-l", "yyy\ry\r")
    tmux("set-buffer", "y\n")
    tmux.disturb_prompt("paste-buffer", "-p")
    tmux.disturb_prompt("send-keys", "Enter")
    tmux.expect("| touch approved", READY)
    assert not (box.ws / "approved").exists()
    tmux.keys("y", "Enter")
    tmux.expect("| touch refused", READY)
    tmux.keys("n", "Not that one.", "Enter")
    wait_for((box.ws / "note.txt").exists, "the last step")
    screen = tmux.expect(top, PROMPT, " done\n", "draft", bottom, without="Allow once")
    assert "yyy" not in screen and (box.ws / "approved").exists() and not (box.ws / "refused").exists()


@pytest.mark.parametrize("agent", AGENTS)
def test_questions_and_job_control(box, tmux, agent):
    top, bottom, leave = AGENTS[agent]
    make_project(box)
    with MockModel(box.ws, ["until [ -e go ]; do sleep 0.1; done; touch approved", "touch refused"]) as model:
        argv = box.run_argv(set_up(agent, box, model, interactive=True), POLICY)
        settings = [f"{name}={value}" for name, value in box.env.items() if name != "TERM"]
        box.install("guarded", f"#!/bin/sh\nexec env {shlex.join(map(os.fspath, settings + argv))}\n")
        tmux.keys("stty -g >before; guarded", "Enter")
        answer_two_questions(box, tmux, top, bottom)
        assert "Not that one." in model.shown["touch refused"]

        tmux.keys("C-z")
        tmux.expect("Stopped", "shell>")
        assert tmux.state() == ["0", "0", "1"]
        tmux.keys("fg; stty -g | cmp - before; echo same=$?", "Enter")
        tmux.expect(top, "draft", bottom, without="Stopped")
        tmux("resize-window", "-x", "120", "-y", "40")
        tmux.expect(top, "─" * 110, bottom)
        tmux.keys("C-c")
        tmux.expect(top, bottom, without="draft")
        tmux.keys("-l", leave)
        tmux.expect(leave)
        tmux.keys("Enter")
        tmux.expect("same=0")
        assert tmux.state() == ["0", "0", "1"]
