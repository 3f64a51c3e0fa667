"""What the sandbox can see of secrets: nothing."""
import pytest

from credentials.service import KEY, policy

SEARCH = r"""
import os, sys
key = sys.argv[1][::-1].encode()
def holds_key(path):
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return key in (file.read(1 << 24) or b"")
    except OSError:
        return False
def opens(path):
    try:
        os.close(os.open(path, os.O_RDONLY))
        return True
    except OSError:
        return False
paths = [os.path.join(top, name) for root in [os.environ["TMPDIR"], *sys.argv[2:]]
         for top, _, names in os.walk(root) for name in names]
paths += [f"/proc/self/fd/{fd}" for fd in range(3, 20)]
pid = os.getpid()
while True:
    paths += [f"/proc/{pid}/environ", f"/proc/{pid}/cmdline", f"/proc/{pid}/task/{pid}/environ"]
    if pid != os.getpid() and opens(f"/proc/{pid}/mem"):
        print("memory of", pid)
    if pid in (int(os.environ["TOP_PROCESS"]), 1):
        break
    # In the private view, the parent is out of sight and the init is execgate's.
    pid = int(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()[1]) or 1
print("found:", *filter(holds_key, paths))
"""


def variables(result):
    return dict(line.split("=", 1) for line in result.stdout.splitlines())


def test_secrets_are_removed_and_named_once(box):
    result = box.run(["env"], env={"NPM_TOKEN": KEY, "PGPASSWORD": KEY, "JAVA_OPTS": f"-Ddb.password={KEY}",
                                   "DATABASE_URL": f"postgres://me:{KEY}@db.test/app", "MAX_THINKING_TOKENS": "9"})
    assert KEY not in result.stdout + result.stderr
    assert variables(result)["DATABASE_URL"] == "postgres://db.test/app"
    assert variables(result)["MAX_THINKING_TOKENS"] == "9"
    assert not {"NPM_TOKEN", "PGPASSWORD", "JAVA_OPTS", "SSL_CERT_FILE"} & set(variables(result))
    assert result.stderr == ("execgate: kept out of the sandbox: NPM_TOKEN, PGPASSWORD, JAVA_OPTS, "
                             "the login in DATABASE_URL (--env NAME passes one)\n")


def test_env_passes_one_as_it_is(box):
    result = box.run(["env"], flags=["--env", "NPM_TOKEN", "--env", "GH_TOKEN"],
                     env={"NPM_TOKEN": " a b", "GH_TOKEN": KEY, "OTHER_TOKEN": "c"})
    assert (variables(result)["NPM_TOKEN"], variables(result)["GH_TOKEN"]) == (" a b", KEY)
    assert "OTHER_TOKEN" not in variables(result)


def test_secret_that_the_users_shell_expanded_draws_a_warning(box):
    assert "real value" in box.run(["true", f"Bearer {KEY}"], env={"GH_TOKEN": KEY}).stderr


def test_no_flag_gives_away_an_organisations_credential(box):
    box.write(box.outside / "organisation", '{"credentials": [{"env": "DEPLOY", "hosts": ["api.test"]}]}')
    box.bare(f"install -D -m 644 {box.outside}/organisation /etc/execgate/policy.json", user=0, group=0)
    result = box.run(["env"], flags=["--env", "DEPLOY"], env={"DEPLOY": KEY})
    assert (result.returncode, result.stdout) == (125, "")
    assert "organisation" in result.stderr


@pytest.mark.parametrize("user", [4242, 0])
def test_no_trace_in_files_descriptors_or_proc(box, user):
    """execgate's parent has the key too, in its environment and in an open file."""
    box.user = user
    box.env["HOME"] = str(box.home if user else box.root / "root")
    assert box.bare(f"echo {KEY} | execgate secret set openai").returncode == 0
    leak = box.write(box.outside / "key", KEY)
    search = ["/usr/bin/python3", "-c", SEARCH, KEY[::-1], box.env["HOME"], str(box.outside), str(box.ws)]
    parent = ["bash", "-c", f'exec 7<{leak}; TOP_PROCESS=$$ "$@"; exit', "bash"]
    env = {"DEPLOY_TOKEN": KEY, "NPM_TOKEN": KEY, "INNOCENT": f"x{KEY}", "TMPDIR": str(box.ws)}

    unguarded = box.bare(parent + search, env=env).stdout
    assert all(place in unguarded for place in ("/environ", "/proc/self/fd/7", "/secrets"))
    assert box.bare(parent + box.run_argv(search, policy()), env=env).stdout == "found:\n"
    assert KEY not in box.audit_path.read_text()


def test_trust_is_added_to_and_private_keys_stay_out(box, certificates):
    own = box.write(box.outside / "own.pem", (certificates / "stranger").read_text())
    result = box.run('cat "$NODE_EXTRA_CA_CERTS"; echo ===; cat "$SSL_CERT_FILE"', policy(),
                     env={"DEPLOY_TOKEN": KEY, "NODE_EXTRA_CA_CERTS": str(own)})
    node, bundle = result.stdout.split("===\n")
    assert node.startswith(own.read_text().split("-----BEGIN PRIVATE")[0]) and node.count("BEGIN") == 2
    assert bundle.startswith(open("/etc/ssl/certs/ca-certificates.crt").read())
    assert bundle.endswith(node[node.rindex("-----BEGIN"):]) and "PRIVATE" not in result.stdout
