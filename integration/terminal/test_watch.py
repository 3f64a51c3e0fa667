"""`execgate watch`, in a second terminal."""
from policy.policy_helpers import organisation
from terminal.console import ASK_TOUCH, READY


def start_run(box, command):
    """A run with its control socket in the default place."""
    policy = {**ASK_TOUCH, "commands": {"ask": ["touch *"], "deny": ["rm *"]}}
    return box.spawn([box.binary, "run", "--policy", box.policy_file(policy), "--", "bash", "-c", command])


def test_it_serves_old_and_new_runs_and_shows_their_decisions(box, console):
    first = start_run(box, "touch one; rm one; true")
    console.spawn([box.binary, "watch"])
    console.expect("| touch one")
    second = start_run(box, "touch two")
    console.expect("(1 more: Tab)")
    console.answer("y")
    console.expect("| touch two")
    console.answer("nquite wrong")
    assert first.wait(30) == 0 and "quite wrong" in box.finish(second).stderr
    console.expect("0 runs, no open question")
    console.expect('allow  touch one  (approved, rule "touch *")')
    console.expect('deny   rm one  (rule "rm *")')
    assert [path.name for path in box.ws.iterdir()] == ["one"]
    console.type("q")
    assert console.wait() == 0
    assert console.text() == "" and console.modes() == console.first_modes


def test_it_answers_for_a_full_screen_agent_whose_keys_approve_nothing(box, consoles):
    agent, watch = consoles(), consoles()
    watch.spawn([box.binary, "watch", "--control", box.control])
    agent.run(["agent", "touch", "marker"], ASK_TOUCH, ["--no-prompt"])
    watch.expect("1 run,")
    agent.expect("AGENT")
    agent.type("!" + "y" * 50)
    watch.expect(READY)
    assert not (box.ws / "marker").exists()
    watch.answer("y")
    agent.expect("AGENT 100x24\n\nBOTTOM\nended with 0")
    agent.type(".")
    assert agent.wait() == 0 and (box.ws / "marker").exists()


def test_a_question_goes_with_its_run(box, console):
    run = start_run(box, "touch marker")
    console.spawn([box.binary, "watch"])
    console.expect(READY)
    run.kill()
    console.expect("0 runs, no open question")
    console.process.terminate()
    assert console.wait() == 143 and console.modes() == console.first_modes


def test_ctrl_z_and_fg(box, console):
    run = start_run(box, "touch marker")
    console.shell()
    console.type("execgate watch\r")
    console.expect(READY)
    console.type("\x1a")
    console.expect("Stopped")
    console.type("fg\r")
    console.answer("y")
    assert run.wait(30) == 0


def test_it_says_that_it_needs_a_terminal(box):
    result = box.execgate("watch")
    assert result.returncode == 125 and "needs a terminal" in result.stderr


def test_a_reserved_question_opens_no_prompt_and_the_user_cannot_approve_it(box, consoles):
    organisation({"commands": {"ask": ["touch *"]}, "approvers": {"group": "5000"}})
    own, watching = consoles(), consoles()
    own.spawn([box.binary, "run", "--", "sh", "-c", "touch one; true"])
    own.expect("waiting 300 s for approval by another member of the group 5000")
    watching.spawn([box.binary, "watch"])
    watching.expect("for group   5000")
    watching.answer("y")
    watching.expect("the organisation reserves this question")
    assert "Allow once" not in own.text() and not (box.ws / "one").exists()
