"""Fixtures for every integration test. The tests need root, to make namespaces and to change user."""
import contextlib
import os
import re
import signal
import sys

import pytest

from harness import installed_tools, new_sandbox
from machine import SANITIZER_REPORTS, VIEWS, enter_machine, kept_folders
from own_processes import refuse_signals_to_strangers

sys.addaudithook(refuse_signals_to_strangers)

# With --setting=all, these are run in the container too. The others do not depend on its marks and limits.
IN_CONTAINER = ("agents/test_real_agents.py::test_with_no_policy_file", "credentials/test_environment.py",
                "credentials/test_injection.py",
                "files/", "gate/test_caller_state.py", "gate/test_exec.py", "gate/test_lifecycle.py",
                "gate/test_supervisor.py", "network/test_local.py", "network/test_names.py", "network/test_sockets.py",
                "tanstack/test_adapter.py::test_sandboxes_are_closed", "terminal/test_relay.py", "test_rig.py")
# And these in one setting only, since the view plays no part in them, or they choose it themselves.
IN_ONE_SETTING = ("agents/test_agent_rules.py", "agents/test_learn.py", "terminal/test_prompt.py",
                  "commands/test_spellings.py", "commands/test_tanstack.py", "credentials/test_protocol.py",
                  "credentials/test_secret_command.py", "gate/test_check.py", "gate/test_command_line.py", "packaging/",
                  "policy/test_editing.py", "policy/test_export.py", "policy/test_import.py", "policy/test_loading.py",
                  "policy/test_registries.py", "policy/test_schema.py", "preload/", "terminal/test_log.py",
                  "terminal/test_watch.py")


def pytest_configure():
    """A background job starts with signals ignored, and every program that the tests start would inherit that."""
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def excluded_because(mark, chosen):
    """The reason of an `only` mark that leaves the chosen setting out."""
    def check(*, reason, view=VIEWS[chosen], setting=chosen):
        settings = [setting] if isinstance(setting, str) else setting
        assert view in VIEWS.values() and set(settings) <= set(VIEWS), f"no such view or setting: {mark}"
        return None if view == VIEWS[chosen] and chosen in settings else reason
    return check(*mark.args, **mark.kwargs)


def pytest_generate_tests(metafunc):
    """With --setting=all, a test runs once in each setting that it is meant for."""
    if metafunc.config.getoption("setting") == "all":
        marks = list(metafunc.definition.iter_markers("only"))
        settings = [setting for setting in VIEWS if not any(excluded_because(mark, setting) for mark in marks)]
        name = metafunc.definition.nodeid.removeprefix("integration/")
        if name.startswith(IN_ONE_SETTING):
            settings = settings[:1]
        elif not name.startswith(IN_CONTAINER):
            settings = [setting for setting in settings if setting != "container"] or settings
        metafunc.parametrize("setting", settings, indirect=True)


@pytest.fixture(autouse=True)
def setting(request):
    chosen = getattr(request, "param", request.config.getoption("setting"))
    for mark in request.node.iter_markers("only"):
        if reason := excluded_because(mark, chosen):
            pytest.skip(f"not in the setting {chosen}: {reason}")
    return chosen


@pytest.fixture(scope="session")
def tools():
    if os.geteuid() != 0:
        pytest.skip("needs root, to make namespaces")
    with installed_tools() as folder:
        yield folder


@pytest.fixture(scope="session", autouse=True)
def keep_pytests_folder(tmp_path_factory):
    kept_folders.add(tmp_path_factory.getbasetemp())


@contextlib.contextmanager
def no_sanitizer_report():
    with SANITIZER_REPORTS.open("w+", errors="replace") as reports:
        SANITIZER_REPORTS.chmod(0o666)
        yield
        if re.search(r"Sanitizer|runtime error", text := reports.read()):
            pytest.fail(text, pytrace=False)


@pytest.fixture(autouse=True)
def machine(tools, setting):
    """No test can reach a real host, or change the real /etc, /home or /tmp."""
    with enter_machine(setting) as entered:
        with no_sanitizer_report() if SANITIZER_REPORTS else contextlib.nullcontext():
            yield entered


@pytest.fixture
def box(machine, tools):
    with new_sandbox(machine, tools) as sandbox:
        yield sandbox
