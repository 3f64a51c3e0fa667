"""Questions in the run's own terminal."""
import os
import signal
import subprocess
import time

import pytest

from harness import need, wait_for
from terminal.console import ASK_TOUCH, PAUSED, READY, noted_pid, state_of


def type_until_pause(console, keys):
    """Waits until the prompt has drawn itself as ignoring keys, however briefly."""
    console.expect_ready()
    console.raw = b""
    console.type(keys)
    console.until(lambda: PAUSED.encode() in console.raw)


def ask_under_agent(console, flags=()):
    console.run(["agent", "touch", "marker"], ASK_TOUCH, flags)
    console.expect("AGENT 100x24")
    console.type("!")


def assert_agent_is_whole(console, status):
    console.expect(f"AGENT 100x24\n\nBOTTOM\nended with {status}")
    assert console.text() == f"AGENT 100x24\n\nBOTTOM\nended with {status}"
    assert console.screen.has_mode(1000) and console.screen.has_mode(2004) and console.screen.cursor.hidden
    console.type(".")
    assert console.wait() == 0


def test_the_prompt_says_what_is_asked_and_leaves_no_trace(box, console):
    console.run("echo before; touch marker; echo after", ASK_TOUCH)
    console.expect(READY)
    shown = " ".join(console.text().split())
    for part in ("| touch marker", "program /usr/bin/touch", f"folder {box.ws}", "started by bash", "rule touch *",
                 "save execgate:command:touch marker"):
        assert part in shown
    assert not (box.ws / "marker").exists()
    console.answer("y")
    assert console.wait() == 0
    assert console.text() == "before\nafter" and (box.ws / "marker").exists()


def test_typed_ahead_keys_approve_nothing_under_a_full_screen_agent(box, console):
    ask_under_agent(console)
    console.type("y\r" * 50)
    type_until_pause(console, "y\ry\r")
    console.expect(READY)
    assert not (box.ws / "marker").exists()
    console.answer("y")
    assert_agent_is_whole(console, 0)
    assert (box.ws / "marker").exists()


@pytest.mark.parametrize("stray", ["\r", "yes\r", "y\ry\r", "\x1b[200~y\r\x1b[201~", "\x1b[?2026;2$y\r",
                                   "\x1b]52;c;y\x07\r", "\x1bP>|y\x1b\\\r", "\x1b[0nx\x1b[0n"])
def test_stray_input_approves_nothing(box, console, stray):
    console.run(["touch", "marker"], ASK_TOUCH)
    type_until_pause(console, stray)
    console.answer("n")
    assert console.wait() == 126 and not (box.ws / "marker").exists()


def test_a_paste_that_outlasts_its_question_does_not_spoil_the_next(box, console):
    console.run("touch one; echo between; read; touch two", ASK_TOUCH)
    type_until_pause(console, "\x1b[200~pas")
    box.execgate("reject", "--control", box.control, "execgate:command:touch one")
    console.expect("between")
    console.type("ted\x1b[201~\r")
    console.answer("y")
    assert console.wait() == 0 and os.listdir(box.ws) == ["two"]


def test_a_reply_of_the_terminal_reaches_the_agent_and_keys_do_not(console):
    ask_under_agent(console)
    console.expect(READY)
    console.type("\x1b[?2026;2$y")
    console.answer("y")
    assert_agent_is_whole(console, 0)
    console.expect_file("keys", "!\x1b[?2026;2$y.")


def test_an_agent_that_is_slow_to_notice_is_still_made_to_redraw(box, console):
    console.run("sh -c 'echo $$ >pid; exec agent touch marker'; true", ASK_TOUCH)
    console.expect("AGENT 100x24")
    console.type("!")
    console.expect(READY)
    os.kill(agent := noted_pid(box), signal.SIGSTOP)
    console.answer("y")
    console.until((box.ws / "marker").exists)
    time.sleep(1.5)
    os.kill(agent, signal.SIGCONT)
    assert_agent_is_whole(console, 0)


def test_a_denial_carries_the_reason_to_the_model(box, console):
    ask_under_agent(console)
    console.answer("nUse the édit toolé\x7f.")
    assert_agent_is_whole(console, 126)
    assert "Use the édit tool." in (box.ws / "stderr").read_text()
    assert not (box.ws / "marker").exists()


@pytest.mark.parametrize("key, asked, asked_next_run", [("y", 2, True), ("r", 1, True), ("a", 1, False)])
def test_scopes(box, console, key, asked, asked_next_run):
    console.run("touch marker; echo first; read; touch marker", ASK_TOUCH)
    console.answer(key)
    console.expect("first")
    console.type("\r")
    if asked == 2:
        console.answer("\x1b[B")
    assert console.wait() == 0
    assert len(box.audit(asked=True)) == asked
    assert (box.run(["touch", "marker"], ASK_TOUCH).returncode == 126) == asked_next_run


def test_a_write_question_says_what_this_run_means(box, console):
    console.run("echo >one; echo >two", {"default": "allow", "capabilities": {"fileWrite": "ask"}})
    console.expect("Allow all writes in the workspace for this run")
    console.answer("r")
    assert console.wait() == 0 and (box.ws / "two").exists()


def test_each_of_several_questions_needs_its_own_answer(box, console):
    console.run("touch one & touch two & wait", ASK_TOUCH)
    console.expect("(1 more: Tab)")
    console.expect_ready()
    first, second = ("one", "two") if "| touch one" in console.text() else ("two", "one")
    console.type("\t")
    console.expect(f"| touch {second}")
    console.answer("y")
    console.expect(f"| touch {first}")
    console.answer("n")
    console.wait()
    assert [path.name for path in box.ws.iterdir()] == [second]


def test_the_command_cannot_forge_or_hide_anything(console):
    console.run(["touch", "\x1b[2J\x1b[8m\n   rule        none\u202e", " " * 5000 + "hidden"], ASK_TOUCH)
    console.expect(READY)
    assert r"| touch $'\x1b[2J\x1b[8m\n   rule        none\xe2\x80\xae'" in console.text()
    assert "NOT ALL SHOWN" in console.text()
    console.type("\x1b[6~" * 9)
    console.expect("hidden'")


def test_the_prompt_shows_whatever_state_the_screen_was_left_in(console):
    console.run(r"printf '\033[5;6r\033[?6h\033[8m\033[3'; touch marker; printf '1mred'", ASK_TOUCH)
    console.expect(READY)
    assert console.text().startswith(" execgate: Run this command?")
    console.answer("y")
    assert console.wait() == 0 and console.text().strip() == "red"


def test_a_letter_is_no_control_where_the_sandbox_has_switched_utf8_off(box, console):
    console.run(r"printf '\033%%@off'; until [ -e go ]; do sleep 0.02; done; touch hiddenÛ2K", ASK_TOUCH)
    console.expect("off")
    box.write("go")
    console.expect_ready()
    assert "| touch 'hiddenÛ2K'" in console.text()


def test_the_sandbox_keeps_running_and_its_output_is_kept(box, console):
    console.run("touch marker & until [ -e go ]; do sleep 0.02; done; seq 30000; : >printed; wait", ASK_TOUCH)
    console.expect(READY)
    box.write("go")
    console.until((box.ws / "printed").exists)
    assert b"29999" not in console.raw
    console.stream = None
    console.type("y\r")
    assert console.wait() == 0
    assert console.raw.endswith(b"".join(b"%d\r\n" % number for number in range(1, 30001)))


def test_ctrl_c_ends_a_parked_command(box, console):
    console.run("touch marker; sleep 60", ASK_TOUCH)
    console.expect("Run this command?")
    console.type("\x03")
    assert console.wait() in (130, 143) and not (box.ws / "marker").exists()
    assert console.modes() == console.first_modes and console.screen.main is None


@pytest.mark.parametrize("command", ["touch marker; true", ["touch", "marker"]])
def test_ctrl_z_and_resizing_at_the_prompt(box, console, command):
    console.shell()
    console.type(console.line(command, ASK_TOUCH) + "\r")
    console.expect(READY)
    console.type("\x1a")
    console.expect("Stopped")
    console.type("fg\r")
    console.expect(READY)
    console.resize(10, 40)
    console.expect("NOT ALL SHOWN")
    console.answer("y")
    console.until(lambda: (box.ws / "marker").exists() and console.text().endswith("shell>"))


def test_an_answer_from_elsewhere_closes_the_prompt(box, console):
    ask_under_agent(console)
    console.expect(READY)
    assert box.execgate("approve", "--control", box.control, "execgate:command:touch marker").returncode == 0
    assert_agent_is_whole(console, 0)


def test_the_prompt_works_with_all_streams_redirected(box, console):
    process = console.run("touch marker; echo done", ASK_TOUCH, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE)
    console.answer("y")
    assert console.wait() == 0 and process.communicate() == ("done\n", "")
    assert console.text() == "" and console.modes() == console.first_modes


def test_a_background_job_asks_once_it_is_in_the_foreground(box, console):
    console.shell()
    console.type(console.line("touch marker; true", ASK_TOUCH) + " &\r")
    console.expect("waiting 30 s")
    console.type("fg\r")
    console.answer("y")
    console.until((box.ws / "marker").exists)


def test_the_prompt_gives_way_to_a_command_that_begins_to_read_the_terminal(box, console):
    line = console.line("touch marker; cat >got", ASK_TOUCH)
    console.spawn(["bash", "-c", f"(until [ -e go ]; do sleep 0.02; done; exec cat) | {line}"])
    console.expect(READY)
    box.write("go")
    console.expect("s for approval")
    console.until(lambda: console.modes() == console.first_modes)
    console.type("y\r\x04")
    console.answer("n")
    assert console.wait() == 0
    assert (box.ws / "got").read_text() == "y\n" and not (box.ws / "marker").exists()


def test_a_question_waits_for_a_pager_to_quit(box, console):
    need("less")
    line = console.line("seq 100; until [ -e go ]; do sleep 0.02; done; touch marker", ASK_TOUCH)
    console.spawn(["bash", "-c", f"{line} | less"])
    console.expect("23\n:")
    box.write("go")
    console.expect("s for approval")
    console.type("q")
    console.answer("y")
    assert console.wait() == 0 and (box.ws / "marker").exists()
    assert console.modes() == console.first_modes


def test_modes_that_another_command_puts_back_during_a_question_are_kept(box, console):
    line = console.line("until [ -e quiet ]; do sleep 0.02; done; touch marker", ASK_TOUCH)
    console.spawn(["bash", "-c", f"""modes=$(stty -g); {line} | (exec </dev/tty; stty -echo -icanon; : >quiet
        until [ -e go ]; do sleep 0.02; done; stty $modes; : >left)"""])
    console.expect(READY)
    box.write("go")
    console.until((box.ws / "left").exists)
    console.answer("y")
    assert console.wait() == 0 and console.modes() == console.first_modes


def test_the_prompt_goes_when_its_process_dies(box, console):
    console.run("touch marker & echo $! >pid; wait; echo gone; read", ASK_TOUCH)
    console.expect(READY)
    pid = noted_pid(box)
    subprocess.run(["kill", "-KILL", str(pid)], check=True)
    console.expect("gone")
    wait_for(lambda: state_of(pid) is None)
    assert READY not in console.text() and not (box.ws / "marker").exists()


def test_the_prompt_works_for_pid_1_that_changes_user_on_roots_terminal(box, console):
    need("unshare")
    os.fchown(console.slave, 0, 0)
    argv = box.run_argv("touch marker; echo done >/dev/stderr", ASK_TOUCH, ["--user", str(box.user)])
    console.spawn(["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "setsid", "--ctty", *argv],
                  controlling=False, user=0, group=0)
    console.answer("y")
    assert console.wait() == 0 and console.text() == "done"
    assert (box.ws / "marker").stat().st_uid == box.user


FALSE_QUESTION = r"printf '\033[3H\033[2K | git status'"


@pytest.mark.parametrize("pipeline", [
    f"{{}} | (until [ -e go ]; do sleep 0.02; done; {FALSE_QUESTION}; : >covered; cat)",
    f"(until [ -e go ]; do sleep 0.02; done; {FALSE_QUESTION}; : >covered) & {{}}"])
def test_no_key_counts_for_a_question_that_other_text_has_covered(box, console, pipeline):
    console.spawn(["bash", "-c", pipeline.format(console.line("touch marker", ASK_TOUCH))])
    console.expect_ready()
    console.type("y")
    console.expect("Press Enter to confirm")
    box.write("go")
    console.until((box.ws / "covered").exists)
    console.type("\r")
    console.expect_ready()
    assert "| touch marker" in console.text() and "git status" not in console.text()
    assert not (box.ws / "marker").exists()
    console.answer("y")
    assert console.wait() == 0 and (box.ws / "marker").exists()


READ_CLIPBOARD = r"""import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode() + b"asked")
reply = b""
while not reply.endswith(b"."):
    reply += os.read(0, 99)
open("reply", "wb").write(reply)"""


@pytest.mark.parametrize("rest", ["", "| cat"])
def test_the_sandbox_cannot_read_the_clipboard(box, console, rest):
    line = console.line(["python3", "-c", READ_CLIPBOARD, "\x1b]52;c;?\a"])
    console.spawn(["bash", "-c", f"{line} {rest}"])
    console.until(lambda: b"asked" in console.raw and console.is_raw())
    assert rest or b"]52;" not in console.raw
    console.type("\x1b]52;c;c2VjcmV0\a.")
    assert console.wait() == 0 and (box.ws / "reply").read_text() == "\x1b]52;c;\a."


def test_a_question_can_be_answered_under_a_flood_through_tee(box, console):
    line = console.line("touch marker & until [ -e marker ]; do echo $((++n)); sleep 0.02; done; echo $n >n", ASK_TOUCH)
    console.spawn(["bash", "-c", f"{line} | tee log"])
    console.answer("y")
    assert console.wait() == 0
    assert (box.ws / "log").read_text().split() == [str(n + 1) for n in range(int((box.ws / "n").read_text()))]


def test_a_pipeline_gets_all_the_output_and_can_end_it(box, console):
    console.spawn(["bash", "-c", f"{console.line('seq 200000')} | (sleep 0.5; wc -l)"])
    assert console.wait() == 0 and console.text() == "200000"
    console.spawn(["bash", "-c", f"{console.line(['yes'])} | head -1; echo ${{PIPESTATUS[0]}}"])
    assert console.wait() == 0 and console.text() == "200000\ny\n141"
