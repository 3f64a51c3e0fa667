"""Exit codes, init duties, users and capabilities, on the host and as PID 1 of a stock container."""
import json
import os
import signal
import subprocess

import pytest

from containers import stock_container
from harness import EXAMPLE_POLICY, USER, need, wait_for

NO_RM = {"default": "allow", "commands": {"deny": ["rm *"]}}
STOCK_LESS_NET_RAW_AND_MKNOD = 0xa80425fb & ~(1 << 13 | 1 << 27)


@pytest.mark.parametrize("command, status", [
    (["true"], 0), ("exit 7", 7), ("kill -TERM $$", 128 + signal.SIGTERM), (["rm", "x"], 126), (["/etc/passwd"], 126),
    (["no-such-program"], 127)])
def test_exit_status(box, command, status):
    assert box.run(command, NO_RM).returncode == status


@pytest.mark.parametrize("arguments", [
    ["run"], ["run", "--"], ["run", "--no-such-option", "--", "true"], ["run", "--ask-timeout", "soon", "--", "true"],
    ["run", "--audit", "/no/such/folder/log", "--", "true"], ["run", "--user", "0", "--", "true"], ["nonsense"], [],
    *(["run", option, "", "--", "true"] for option in ("--user", "--audit", "--workspace", "--control")),
    ["run", "--no-filesystem=false", "--", "true"]])
def test_a_bad_command_line_exits_125(box, arguments):
    result = box.execgate(*arguments)
    assert result.returncode == 125 and result.stderr


def test_help_version_and_doctor(box):
    assert box.execgate("--version").stdout.startswith("execgate 0.")
    assert "--ask-timeout" in box.execgate("run", "--help").stdout
    doctor = box.execgate("doctor")
    assert doctor.returncode == 0 and "MISSING" not in doctor.stdout
    nested = box.run(["execgate", "doctor"])
    assert nested.returncode == 1 and "already has a seccomp listener" in nested.stdout


def test_arguments_pass_byte_for_byte(box):
    words = [b"[a,b]", b"", b"--", b"--policy", b"\xff\n"]
    result = box.run(["printf", "%s|", *words], text=False, errors=None)
    assert result.stdout == b"|".join(words) + b"|"


def test_the_command_inherits_signals_and_limits_but_no_descriptors(box):
    command = ["sh", "-c", "ulimit -n; ls /proc/self/fd; exec grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    with open("/etc/passwd") as extra:
        assert box.run(command, pass_fds=[extra.fileno()]).stdout == box.bare(command).stdout


def test_leftovers_get_term_and_then_kill(box):
    run = box.start("""setsid bash -c 'trap "echo polite; exit" TERM; >one; sleep 100 & wait' &
        setsid bash -c 'trap "" TERM; echo $$; >two; exec sleep 100' &
        until [ -e one -a -e two ]; do sleep 0.01; done; read""", stdin=subprocess.PIPE)
    stubborn = box.host_pid(run.stdout.readline())
    result = box.finish(run, 30, input="\n")
    assert result.stdout == "polite\n" and not os.path.exists(f"/proc/{stubborn}")
    assert (result.returncode, result.stderr) == (0, "")


def test_an_orphan_gets_the_same_verdicts(box):
    box.write("kept")
    box.run("( (sleep 0.1; rm kept; touch made) & ); until [ -e made ]; do sleep 0.01; done", NO_RM)
    assert (box.ws / "kept").exists() and box.audit(target="rm kept", decision="deny")


@pytest.mark.parametrize("place", ["host", "container", "container as root"])
def test_the_example_policy_with_real_pnpm(box, place):
    box.install_from_npm("pnpm")
    box.write("package.json", json.dumps({"name": "demo", "version": "1.0.0", "scripts": {"test": "node --test"}}))
    box.write("a.test.js", 'require("node:test")("ok", () => require("node:fs").writeFileSync("tested", ""))')
    box.write("build/out.o")
    argv = box.run_argv("pnpm test; rm -rf build; pnpm install", EXAMPLE_POLICY)
    env = {"npm_config_update_notifier": "false"}
    run = box.spawn(argv, env) if place == "host" else stock_container(box, argv, USER * (place == "container"), env)
    approver = box.approver()
    question = approver.question()
    assert question["approvalId"] == "execgate:command:pnpm install"
    assert (box.ws / "tested").exists() and not (box.ws / "pnpm-lock.yaml").exists()
    approver.answer(question)
    assert list(approver.events("approval-requested")) == []
    result = box.finish(run)
    assert result.returncode == 0
    assert 'execgate: denied: rm -rf build (rule "rm -rf *"): Use git clean.\n' in result.stderr
    assert (box.ws / "build/out.o").exists() and (box.ws / "pnpm-lock.yaml").exists()


def test_pid_1_reaps_orphans(box):
    script = """for i in {1..200}; do (sleep 0.01 &); done
        for i in {1..200}; do grep -qs '(sleep)' /proc/[0-9]*/stat || { echo $PPID reaped; exit 7; }; sleep 0.1; done"""
    result = box.finish(stock_container(box, box.run_argv(script), USER))
    assert (result.returncode, result.stdout) == (7, "1 reaped\n")


def test_stopping_the_container_reaches_the_command(box):
    run = stock_container(box, box.run_argv("trap 'exit 9' TERM; echo; sleep 100 & wait"), USER)
    run.stdout.readline()
    run.terminate()
    assert box.finish(run, 30).returncode == 9


def capabilities(text):
    return {line[:6]: int(line.split()[1], 16) for line in text.splitlines() if line.startswith("Cap")}


@pytest.mark.parametrize("in_container", [False, True])
def test_root_keeps_a_stock_containers_capabilities_less_two(box, in_container):
    argv = box.run_argv(["cat", "/proc/self/status"])
    status = box.finish(stock_container(box, argv) if in_container else box.spawn(argv, user=0, group=0)).stdout
    kept = STOCK_LESS_NET_RAW_AND_MKNOD
    assert capabilities(status) == {"CapInh": 0, "CapPrm": kept, "CapEff": kept, "CapBnd": kept, "CapAmb": 0}
    assert "NoNewPrivs:\t1" in status


def test_user_switch_in_a_container_and_root_can_answer(box):
    policy = box.policy_file({"default": "allow", "commands": {"ask": ["touch *"]}})
    script = "touch marker; id -un >/dev/stdout; echo $HOME; cat /proc/self/status"
    run = stock_container(box, [box.binary, "run", "--user", "agent", "--policy", policy, "--", "sh", "-c", script],
                          env={"HOME": "/root"})
    as_root = {"user": 0, "group": 0, "env": {"HOME": str(box.root / "nowhere")}}
    wait_for(lambda: box.execgate("approve", "execgate:command:touch marker", **as_root).returncode == 0)
    output = box.finish(run).stdout
    assert output.startswith(f"agent\n{box.home}/") and capabilities(output)["CapPrm"] == 0
    assert (box.ws / "marker").stat().st_uid == USER


@pytest.mark.parametrize("drop", [
    "os.setgroups([]); os.setgid(U); os.setuid(U)",
    "os.setegid(U); os.seteuid(U); os.seteuid(0); os.setegid(0); os.setresgid(U, U, U); os.setresuid(U, U, U)",
    "[threading.Thread(target=time.sleep, args=[9], daemon=True).start() for _ in range(4)];"
    "os.setgid(U); os.setuid(U)",
])
def test_a_process_that_drops_root_in_a_stock_container_is_still_judged(box, drop):
    box.write("kept")
    script = f"import os, threading, time\nU = {USER}\n{drop}\nos.system('id -u; rm kept; touch made')"
    result = box.finish(stock_container(box, box.run_argv(["python3", "-c", script], NO_RM)))
    assert result.stdout == f"{USER}\n" and '(rule "rm *")' in result.stderr
    assert (box.ws / "kept").exists() and (box.ws / "made").stat().st_uid == USER


@pytest.fixture
def sudo_policy(box):
    need("sudo")
    with open("/etc/sudoers", "w") as sudoers, open("/etc/shadow", "a") as shadow:
        sudoers.write("agent ALL=(ALL) NOPASSWD: ALL\n")
        shadow.write("agent:*:19000:0:99999:7:::\n")
    return {"default": "allow", "commands": {"allow": ["sudo *"], "deny": ["rm *"]}}


def test_sudo_fails_with_an_explanation_without_privileges(box, sudo_policy):
    result = box.finish(stock_container(box, box.run_argv("sudo -n id -u", sudo_policy, ["--user", "agent"])))
    assert result.returncode != 0 and result.stdout == ""
    assert "cannot make sudo work: the sandbox runs with no_new_privs" in result.stderr


def test_sudo_works_in_a_privileged_container_and_what_it_starts_is_judged(box, sudo_policy):
    box.write("kept")
    argv = box.run_argv("id -u; sudo -n id -u; sudo -n rm kept; sudo -n cat /proc/self/status", sudo_policy,
                        ["--user", "agent"])
    result = box.finish(stock_container(box, argv, more_capabilities=["CAP_SYS_ADMIN", "CAP_SYS_PTRACE"]))
    assert result.stdout.startswith(f"{USER}\n0\n"), result.stderr
    assert capabilities(result.stdout)["CapEff"] == STOCK_LESS_NET_RAW_AND_MKNOD
    assert (box.ws / "kept").exists() and '(rule "rm *")' in result.stderr and "no_new_privs" not in result.stderr


def test_a_closed_stdout_is_not_replaced_by_one_of_execgates_files(box):
    subprocess.run(["bash", "-c", 'exec "$@" >&-', "-", *box.run_argv("echo forged")],
                   cwd=box.ws, env=box.env, user=USER)
    assert len(box.audit(kind="command")) == 1


def test_children_that_execgate_was_started_with_are_left_alone(box):
    result = box.bare("execgate run -- sh -c 'echo last words; sleep 100 &' > >(tac)", timeout=60)
    assert (result.returncode, result.stdout) == (0, "last words\n")


def test_output_that_cannot_be_written_is_a_failure(box):
    result = box.bare("execgate pending --json >/dev/full")
    assert result.returncode == 125 and "standard output" in result.stderr


def test_a_process_with_mixed_ids_is_told_why_it_is_refused(box):
    argv = box.run_argv(["setpriv", "--euid", str(USER), "id"], NO_RM)
    result = box.finish(stock_container(box, argv))
    assert result.stdout == "" and "give execgate CAP_SYS_PTRACE" in result.stderr
    assert box.finish(stock_container(box, argv, more_capabilities=["CAP_SYS_PTRACE"])).returncode == 0


def test_the_proc_of_another_pid_namespace_stops_the_start(box):
    result = box.bare(["unshare", "--pid", "--fork", *box.run_argv("touch marker")], user=0, group=0, on_host=True)
    assert result.returncode == 125 and "/proc" in result.stderr
    assert not (box.ws / "marker").exists()
