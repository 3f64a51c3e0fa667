"""The audit log under strain, and what killed runs and commands leave behind."""
import json
import os
import subprocess

import pytest

from harness import need, wait_for


def test_long_commands_push_no_record_out_of_the_log(box):
    flood = 'import subprocess\nfor _ in range(45): subprocess.run(["true"] + ["a" * 100000] * 17)'
    assert box.execgate("run", "--", "sh", "-c", 'touch EVID""ENCE; python3 -c "$0"', flood).returncode == 0
    lines = box.execgate("log", "--json").stdout.splitlines()
    assert sum('"target":"touch EVIDENCE"' in line for line in lines) == 1
    assert sum('"truncated":true' in line for line in lines) == 45 and max(map(len, lines)) < 140_000


@pytest.mark.parametrize("destination", ["2>&1", "2>&1 | cat", ">log 2>&1; cat log"])
def test_records_on_stderr_stay_between_the_commands_lines(box, destination):
    script = "printf one; /bin/true; printf two >&2; /bin/true; echo three; printf end"
    lines = box.bare(f"execgate run --audit - -- sh -c '{script}' {destination}").stdout.splitlines()
    assert [json.loads(line)["argv"][0] for line in lines[1:4]] == ["sh", "/bin/true", "/bin/true"]
    assert [line for line in lines[4:] if not line.startswith("{")] == ["onetwothree", "end"]
    assert [json.loads(line)["kind"] for line in lines[4:] if line.startswith("{")] == ["end"]


def test_a_stalled_reader_of_stderr_does_not_keep_a_run_from_ending(box):
    script = "head -c 400000 /dev/zero | tr '\\0' '\\n' >&2 & sleep 0.5; : >stalled; /bin/true; /bin/true; read x"
    run = box.spawn([box.binary, "run", "--audit", "-", "--", "sh", "-c", script], stdin=subprocess.PIPE)
    wait_for((box.ws / "stalled").exists)
    run.terminate()
    assert run.wait(20) == 143


def transient_files(box):
    found = box.bare(f"find /tmp /var/tmp /dev/shm {box.runtime} ~/.local/state/execgate/live -mindepth 1 -maxdepth 2")
    return {path for path in found.stdout.split() if "execgate" in path} - {f"{box.runtime}/execgate"}


@pytest.mark.parametrize("backend", ["seccomp", "preload"])
def test_a_later_run_clears_what_a_killed_one_left_and_nothing_of_a_live_one(box, backend):
    def start():
        run = box.spawn([box.binary, "run", "--backend", backend, "--", "sh", "-c", ': >$TMPDIR/a; echo; read x'],
                        stdin=subprocess.PIPE)
        run.stdout.readline()
        return run
    start()
    of_the_live_run = transient_files(box)
    killed = start()
    killed.kill()
    box.finish(killed)
    assert transient_files(box) > of_the_live_run
    wait_for(lambda: box.execgate("run", "--", "true").returncode == 0 and transient_files(box) == of_the_live_run)


@pytest.mark.parametrize("call, next_command", [("fsync", "true"), ("/^rename", "execgate run -- true"),
                                                ("/^rename", "echo other | execgate secret set openai")])
def test_a_killed_secret_set_leaves_no_copy(box, call, next_command):
    need("strace")
    killed = box.bare(f"echo sk-made-up | strace -o /dev/null -e inject={call}:signal=KILL execgate secret set openai")
    assert killed.returncode == 137
    assert box.bare(f"{next_command} && grep -r sk-made-up ~/.local/state").returncode == 1


@pytest.mark.parametrize("fault", ["full", "read-only", "audit"])
def test_doctor_tries_the_state_folder(box, fault):
    state = box.write(box.home / ".local/state/execgate/audit/old").parent.parent
    assert box.execgate("doctor").returncode == 0
    if fault == "full":
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=4k,uid={box.user}", "none", state], check=True)
        (state / "filler").write_bytes(bytes(4096))
    else:
        os.chmod(state / "audit" if fault == "audit" else state, 0o500)
    result = box.execgate("doctor")
    assert result.returncode == 1 and f"MISSING  state     {state}" in result.stdout


def test_a_cut_record_does_not_spoil_the_next_run(box):
    log = box.write("../cut.jsonl", '{"v":1,"ti')
    assert box.execgate("run", "--audit", log, "--", "true").returncode == 0
    assert json.loads(log.read_text().splitlines()[1])["kind"] == "start"
