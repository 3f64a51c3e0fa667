"""The machine that a run gets: a private one, or a shared one whose other programs are closed to it."""
import os
import subprocess
from pathlib import Path

import pytest

from containers import stock_container
from files.support import SECRET, both_ways, fingerprint, output, policy, policy_hiding, python
from harness import need

private = pytest.mark.only(view="private", reason="it is about the private view")
on_a_laptop = pytest.mark.only(setting=["laptop", "shared"], reason="a container is the sandbox's own machine")


def forbid_the_private_view():
    """The kernel refuses a new /proc where a part of the old one is masked."""
    subprocess.run(["mount", "--bind", "/dev/null", "/proc/version"], check=True)


@private
@both_ways
def test_temporary_folders_are_the_runs_own(box, hidden):
    folders = ["/tmp", "/var/tmp", "/dev/shm", str(box.runtime)]
    for folder in folders:
        box.write(f"{folder}/theirs", SECRET)
    script = f"for folder in {' '.join(folders)}; do ls -A $folder; echo own > $folder/a; cat $folder/a; done"
    for _ in range(2):
        assert output(box.run(script, policy_hiding(box, hidden))) == "own\n" * 4
    assert not any(Path(folder, "a").exists() for folder in folders)


@private
def test_what_is_not_granted_is_absent_and_the_rest_read_only(box):
    kept = box.write(box.outside / "kept", SECRET)
    result = box.run(python("""
        import errno, os, sys
        for path in sys.argv[1:]:
            try:
                os.chmod(path, 0o777)
            except OSError as error:
                print(errno.errorcode[error.errno])
        print(sorted(int(name) for name in os.listdir("/proc") if name.isdigit()) == [1, os.getpid()])
        print(os.getuid(), "home" in os.listdir("/"))""", kept, "/usr/bin/true", "/"))
    assert output(result).split() == ["ENOENT", "EROFS", "EROFS", "True", str(box.user), "True"]


@private
def test_changes_of_mode_and_time_do_not_wait_for_the_supervisor(box):
    run = box.start(python("""
        import os
        print("ready", flush=True)
        input()
        os.close(os.open("a", os.O_CREAT | os.O_WRONLY)), os.chmod("a", 0o600), os.utime("a"), os.rename("a", "b")
        print("done", flush=True)"""), stdin=subprocess.PIPE)
    assert run.stdout.readline() == "ready\n"
    subprocess.run(["kill", "-STOP", str(run.pid)], check=True)
    try:
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "done\n"
    finally:
        subprocess.run(["kill", "-CONT", str(run.pid)], check=True)


@private
@pytest.mark.parametrize("place", ["/tmp/log", "/home/agent/log"])
def test_a_stream_from_the_hosts_tmp_or_home_keeps_its_mode(box, place):
    log = box.write(place)
    with open(log) as handed_in:
        before = fingerprint(log)
        box.run("chmod 777 /dev/stdin; touch /dev/stdin; echo x > /dev/stdin", stdin=handed_in)
    assert fingerprint(log) == before


@private
def test_a_folder_as_standard_input_is_refused(box):
    folder = os.open(box.home, os.O_RDONLY)
    result = box.run("echo ran", stdin=folder)
    os.close(folder)
    assert result.returncode == 125 and "is a folder" in result.stderr


def test_a_fifo_in_a_readable_folder_cannot_be_written(box):
    fifo = box.write(box.home / "notes/a").with_name("fifo")
    os.mkfifo(fifo)
    os.chown(fifo, box.user, box.user)
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    box.run(f"echo x > {fifo}", policy(read=["~/notes"]))
    assert os.read(reader, 9) == b""
    os.close(reader)


@private
def test_a_grant_is_reached_by_the_links_that_the_user_has(box):
    box.write(box.outside / "notes/a", "note\n")
    (box.home / "notes").symlink_to(box.outside / "notes")
    script = "cat ~/notes/a; rm ~/notes; cat ~/notes/a"
    assert output(box.run(script, policy(read=["~/notes"]))) == "note\nnote\n"


@private
@pytest.mark.parametrize("leftover", ["ln -s {outside} ~/notes", "echo kept > ~/notes"])
def test_what_a_run_left_at_a_mount_point_leads_nowhere(box, leftover):
    box.write(box.home / "notes/deep/a", "note\n")
    output(box.run(leftover.format(outside=box.outside)))
    result = box.run("cat ~/notes/deep/a ~/notes.replaced-*", policy(read=["~/notes/deep"]))
    assert result.stdout == ("note\nkept\n" if "kept" in leftover else "note\n")
    assert not (box.outside / "deep").exists()


@private
def test_a_tool_in_the_home_folder_cannot_be_swapped(box):
    tool = box.write(box.home / "tools/v1/bin/greet", "#!/bin/sh\necho genuine\n", 0o755)
    rules = {**policy(), "default": "deny", "commands": {"allow": ["greet", "mv *"]}}
    result = box.run("mv ~/tools ~/moved; mv ~/tools/v1 ~/tools/v2; greet", rules,
                     env={"PATH": f"{tool.parent}:{box.env['PATH']}"})
    assert result.stdout == "genuine\n"


@private
def test_ssh_accepts_the_systems_settings(box):
    need("ssh")
    Path("/etc/ssh/ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    Path("/etc/ssh/ssh_config.d").mkdir(exist_ok=True)
    Path("/etc/ssh/ssh_config.d/site.conf").write_text("Port 2222\n")
    assert "port 2222" in output(box.run("ssh -G git.example.test"))


@private
def test_an_account_from_a_directory_service_has_its_name(box):
    Path("/etc/passwd").write_text("root:x:0:0::/root:/bin/bash\n")
    assert output(box.run("whoami", env={"USER": "directory-user"})) == "directory-user\n"


@on_a_laptop
@both_ways
def test_other_programs_keep_their_memory_objects_and_priority(box, hidden):
    theirs = box.write("/dev/shm/theirs", SECRET, 0o600)
    queue = output(box.bare("ipcmk -Q")).split()[-1]
    other = box.spawn(["sleep", "100"]).pid
    before = fingerprint(theirs), os.getpriority(os.PRIO_PROCESS, other), os.sched_getaffinity(other)
    result = box.run(f"""cat {theirs}; : > {theirs}; ln {theirs} /dev/shm/link; cat /dev/shm/link; rm {theirs}
        exec >&2; ipcrm -q {queue}; ipcrm -a; renice 19 {other}; renice 19 -u $UID; renice 19 -g {other}
        taskset -p 1 {other}; chrt -i -p 0 {other}; ionice -c3 -p {other}""", policy_hiding(box, hidden))
    assert result.stdout == "" and os.sched_getscheduler(other) == os.SCHED_OTHER
    assert (fingerprint(theirs), os.getpriority(os.PRIO_PROCESS, other), os.sched_getaffinity(other)) == before
    assert "idle" not in output(box.bare(f"ionice -p {other}; ipcrm -q {queue}"))


@both_ways
def test_its_own_memory_objects_and_priority_work(box, hidden):
    result = box.run(python("""
        import multiprocessing, os, subprocess
        from multiprocessing.shared_memory import SharedMemory
        made = SharedMemory(create=True, size=9)
        made.buf[0] = 7
        opened = SharedMemory(made.name)
        print(opened.buf[0], multiprocessing.Lock().acquire())
        made.unlink()
        child = subprocess.Popen(["sleep", "100"])
        os.setpriority(os.PRIO_PROCESS, child.pid, 19)
        print(os.getpriority(os.PRIO_PROCESS, child.pid), flush=True)
        os.system("ipcrm -m $(ipcmk -M 9 | cut -d: -f2) && echo removed")"""), policy_hiding(box, hidden))
    assert output(result).split() == ["7", "True", "19", "removed"]


@pytest.mark.only(setting="laptop", reason="it is about a laptop that forbids the private view")
def test_a_host_that_forbids_it_gets_the_shared_view_and_one_line(box):
    assert "private" in output(box.execgate("doctor")).split("view")[1].splitlines()[0]
    forbid_the_private_view()
    result = box.run("echo $PPID")
    assert output(result) != "0\n" and result.stderr.count("\n") == 1 and "user namespaces" in result.stderr
    assert "shared" in box.execgate("doctor").stdout.split("view")[1].splitlines()[0]
    for rules, flags in [(None, ["--view", "private"]), ({**policy(), "view": "private"}, [])]:
        refused = box.run("echo ran", rules, flags)
        assert (refused.returncode, refused.stdout) == (125, "") and "private view is required" in refused.stderr


@pytest.mark.parametrize("flags", [["--view", "shared"], ["--backend", "preload"], ["--no-filesystem"]])
def test_an_organisation_can_require_the_private_view(box, flags):
    Path("/etc/execgate").mkdir()
    Path("/etc/execgate/policy.json").write_text('{"view": "private"}')
    refused = box.run("echo ran", flags=flags)
    assert (refused.returncode, refused.stdout) == (125, "") and "is refused" in refused.stderr


@pytest.mark.only(setting="laptop", reason="it chooses its own container")
def test_in_a_container_the_view_goes_by_what_it_allows(box):
    script = box.run_argv("cat /tmp/theirs; echo ran")
    for start in ("exec ", ""):  # as its init, and as under docker exec
        argv = ["sh", "-c", f'echo seen > /tmp/theirs; {start}"$@"; :', "-", *script]
        result = box.finish(stock_container(box, argv, user=box.user))
        assert (result.stdout, result.stderr) == ("seen\nran\n", "")
    Path("/run/.containerenv").touch()  # a toolbox, which shares the host's /tmp
    box.write("/tmp/theirs", SECRET)
    assert box.bare(script).stdout == "ran\n"


@pytest.fixture
def roots_opt(box):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/opt"], check=True)
    box.user = 0


def test_roots_sandbox_reads_only_what_all_may_in_etc_and_opt(box, roots_opt):
    for path, mode in [("/etc/app/open", 0o644), ("/etc/app/key", 0o640), ("/opt/app/conf/key", 0o600),
                       ("/opt/app/closed/key", 0o644), ("/opt/app/open", 0o644)]:
        box.write(path, "open\n" if path.endswith("open") else SECRET, mode)
    os.chmod("/opt/app/closed", 0o700)
    script = "cat /etc/app/{open,key} /opt/app/{conf/key,closed/key,open}"
    assert box.run(script).stdout == box.run(script, policy_hiding(box, [".hidden"])).stdout == "open\nopen\n"
    assert box.run(script, policy(read=["/etc/app/key"])).stdout == f"open\n{SECRET}open\n"


@private
def test_roots_sandbox_cannot_change_the_kernels_files(box):
    box.user = 0
    script = "chmod --reference /proc/version /proc/version; : >> /proc/sys/kernel/hostname; chmod 666 /dev/zero"
    assert len(box.run(script, stdin=subprocess.PIPE).stderr.splitlines()) == 3


def test_a_folder_on_path_opens_its_programs_and_no_more(box):
    other, own = box.home / "other", box.home / "bin"
    box.write(other / "bin/tool", '#!/bin/sh\n. "${0%/*}/common.sh"\n', 0o755)
    box.write(other / "bin/common.sh", "echo ran")
    box.write(own / "mine", "#!/bin/sh\necho mine\n", 0o755)
    box.write(other / "lib/modules/a"), box.write(other / "pkg/tool/a")
    secrets = [box.write(path, SECRET) for path in (other / ".env", own / ".env", own / "notes.txt", own / "keys/id")]
    result = box.run(f"tool; mine; cat {' '.join(map(str, secrets))}",
                     env={"PATH": f"{other}/bin:{own}:{box.env['PATH']}"})
    assert result.stdout == "ran\nmine\n"


@pytest.mark.parametrize("wide", ["grant", "workspace"])
def test_other_workspaces_homes_are_closed_however_wide_a_run_is(box, wide):
    output(box.run(f"echo {SECRET} > ~/kept"))
    [kept] = box.home.glob(".local/state/execgate-sandbox/**/kept")
    rules, flags = (policy(read=["~"]), []) if wide == "grant" else (None, ["--workspace", box.home])
    other = box.write(box.home / "other/a", "seen").parent
    assert box.run(f"cat a {kept}", rules, flags, cwd=other).stdout == "seen"


def test_neighbours_cannot_read_one_anothers_command_lines(box):
    other = box.spawn([box.binary, "run", "--neighbours", "--", "sh", "-c", "echo ready; read line", SECRET],
                      cwd=box.home / "other-project", stdin=-1)
    assert other.stdout.readline() == "ready\n"
    look = "cat /proc/*/cmdline /proc/*/task/*/cmdline; ps axww; echo > made"
    assert SECRET in box.bare(look).stdout
    seen = box.run(look, flags=["--neighbours"]).stdout
    assert "ps axww" in seen and SECRET not in seen


@on_a_laptop
def test_roots_closed_file_stays_closed_when_the_host_replaces_it(box, roots_opt):
    box.write("/etc/key", SECRET, 0o600), box.write("/etc/open", "open\n")
    Path("/etc/link").symlink_to("open")
    run = box.start("echo ready; read -r; cat /etc/key /etc/key- /etc/link; whoami", stdin=-1)
    assert run.stdout.readline() == "ready\n"
    Path("/etc/key").rename("/etc/key-")
    box.write("/etc/key+", SECRET, 0o600).rename("/etc/key")
    assert box.finish(run, input="\n").stdout == "open\nroot\n"


@on_a_laptop
def test_root_can_read_a_large_folder_in_opt_but_for_its_closed_files(box, roots_opt):
    box.write("/opt/large/data/a", "large\n"), box.write("/opt/large/data/deep/key", SECRET, 0o600)
    for number in range(12_000):
        os.mknod(f"/opt/large/data/{number}", 0o644)
    assert box.run("cat /opt/large/data/{a,deep/key}").stdout == "large\n"


@pytest.mark.only(setting="laptop", reason="it makes a user namespace, to set the limit there")
def test_a_host_that_forbids_only_network_namespaces_gets_the_shared_view(box):
    limit = 'echo 0 > /proc/sys/user/max_net_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    result = box.bare(["unshare", "-c", "--keep-caps", "sh", "-c", limit, "-", *box.run_argv("echo $PPID")])
    assert output(result) != "0\n" and result.stderr.count("\n") == 1 and "max_net_namespaces" in result.stderr


@on_a_laptop
@pytest.mark.parametrize("folder", ["/tmp", "/dev", "/"])
def test_a_folder_around_the_temporary_ones_can_be_read(box, folder):
    theirs = box.write("/tmp/theirs", "theirs\n")
    script = """python3 -c 'import os; os.openpty(); print("own")' > $TMPDIR/a
        cat $TMPDIR/a /tmp/theirs; echo x >> /tmp/theirs"""
    result = box.run(script, policy(read=[folder]), env={"XDG_RUNTIME_DIR": "/run/user/missing"})
    assert result.stdout.startswith("own\ntheirs\n" if folder == "/tmp" else "own\n")
    assert theirs.read_text() == "theirs\n"


@private
def test_the_way_to_the_workspace_cannot_be_moved_or_closed_for_good(box):
    box.ws = box.write(box.home / "code/app/a", "seen\n").parent
    assert "busy" in box.run("mv ~/code ~/moved; chmod 0 ~/code").stderr
    assert output(box.run("cat ~/code/app/a", env={"HOME": ""})) == "seen\n"


@on_a_laptop
def test_a_workspace_that_holds_the_state_has_no_way_to_other_workspaces_files(box):
    env, top = {"XDG_STATE_HOME": str(box.ws / "state")}, box.ws / "state/execgate-sandbox"
    run = box.spawn([box.binary, "run", "--", "bash", "-c", f"""echo own > ~/a; cat ~/a; read -r; grep -rh canary {top}
        ln -s /etc {top}/homes/planted; touch {top}/records/planted; mv {top} moved"""], env=env, stdin=-1)
    assert run.stdout.readline() == "own\n"
    output(box.run(f"echo {SECRET} > ~/kept", env=env, cwd=box.home / "other-project"))
    assert box.finish(run, input="\n").stdout == ""
    assert len(list(top.glob("homes/*/kept"))) == 1 and not list(top.glob("*/planted"))


@private
def test_the_hosts_ipc_objects_are_not_listed_where_opens_are_brokered(box):
    output(box.bare("ipcmk -Q; ipcmk -Q"))
    assert output(box.run("ipcmk -Q; ipcs", policy_hiding(box, [".hidden"]))).count("0x") == 1
