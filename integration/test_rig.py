"""The mock machines are what the other tests take them for."""
import os
import signal

import pytest

from own_processes import refuse_signals_to_strangers


@pytest.mark.only(setting=["laptop", "shared"], reason="describes the laptop")
def test_the_laptop(box):
    result = box.bare("""ls /.dockerenv /run/.containerenv 2>/dev/null; pwd; echo $XDG_RUNTIME_DIR
        stat -c '%a %U' /home /tmp /var/tmp /dev/shm ~ $XDG_RUNTIME_DIR; unshare -rm id -u""")
    assert result.stdout.splitlines() == ["/home/agent/ws", "/run/user/4242", "755 root", "1777 root", "1777 root",
                                          "1777 root", "755 agent", "700 agent", "0"], result.stderr


@pytest.mark.only(setting="container", reason="describes the container")
@pytest.mark.parametrize("user", [0, 4242])
def test_the_container(box, user):
    result = box.bare("ls /.dockerenv; grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status; unshare -r true",
                      user=user)
    assert result.stdout.split() == ["/.dockerenv", "CapBnd:", "00000000a80425fb", "NoNewPrivs:", "0", "Seccomp:", "2"]
    assert "Operation not permitted" in result.stderr


@pytest.mark.parametrize("attempt", [1, 2])
def test_nothing_is_left_by_another_test(box, attempt):
    assert box.bare("mkdir /tmp/mine /var/tmp/mine /dev/shm/mine ~/mine").returncode == 0


def test_a_pid_from_the_sandbox_is_translated_or_refused(box):
    run = box.start("echo $$; exec sleep 60")
    os.kill(box.host_pid(run.stdout.readline()), signal.SIGKILL)
    assert run.wait(30) == 128 + signal.SIGKILL
    with pytest.raises(RuntimeError, match="no process of this test"):
        refuse_signals_to_strangers("os.kill", (os.getppid(), 0))
