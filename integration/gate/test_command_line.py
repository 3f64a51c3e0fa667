"""Where execgate's options end and the command starts."""
import pytest

DENY_TOUCH = '{"default": "allow", "commands": {"deny": ["touch *"]}}'


@pytest.mark.parametrize("options", [[], ["--no-prompt"], ["--ask-timeout", "0"], ["--ask-timeout=0"], ["--"]])
def test_the_command_needs_no_dashes_before_it(box, options):
    result = box.execgate("run", *options, "printf", "%s,", "-h", "--", "[a,b]", "--help", "")
    assert (result.returncode, result.stdout) == (0, "-h,--,[a,b],--help,,"), result.stderr


def test_options_before_it_hold(box):
    assert box.execgate("run", "--policy", DENY_TOUCH, "touch", "m").returncode == 126
    assert box.execgate("check", "--policy", DENY_TOUCH, "touch", "m").returncode == 1
    assert not (box.ws / "m").exists()


@pytest.mark.parametrize("late", [["--policy", DENY_TOUCH], [f"--policy={DENY_TOUCH}"]])
def test_an_option_after_it_is_refused_rather_than_lost(box, late):
    result = box.execgate("run", "sh", "-c", "touch m", *late)
    assert result.returncode == 125 and "--policy comes after the command" in result.stderr
    assert not (box.ws / "m").exists()
    assert box.execgate("run", "--", "sh", "-c", "touch m", *late).returncode == 0


def test_a_misspelt_option_runs_nothing(box):
    assert box.execgate("run", "--polcy", "touch", "m").returncode == 125 and not (box.ws / "m").exists()


def test_a_program_in_place_of_a_subcommand_is_told_of_run(box):
    result = box.execgate("claude", "-p", "hello")
    assert result.returncode == 125 and "execgate run claude" in result.stderr
