import os
import pty
import signal
import subprocess
import termios

import pytest

from credentials.service import KEY, policy


def store(box):
    return box.home / ".local/state/execgate/secrets"


def test_set_list_use_remove(box, service):
    del box.env["DEPLOY_TOKEN"]
    assert box.bare(rf"printf '\xef\xbb\xbf{KEY}\r\n' | execgate secret set anthropic &&"
                    f"echo {KEY}2 | execgate secret set DEPLOY_TOKEN").returncode == 0
    assert store(box).stat().st_mode & 0o777 == 0o600
    listing = box.execgate("secret", "ls").stdout
    assert [line.split()[0] for line in listing.splitlines()] == ["DEPLOY_TOKEN", "anthropic"] and KEY not in listing

    box.run('curl https://api.anthropic.com/ -H "x-api-key: $ANTHROPIC_API_KEY";'
            'curl https://api.test/ --oauth2-bearer "$DEPLOY_TOKEN"', policy())
    assert (service.values("x-api-key"), service.values()) == ([KEY, None], [None, f"Bearer {KEY}2"])

    assert box.execgate("secret", "rm", "anthropic").returncode == 0
    assert box.run('echo "$ANTHROPIC_API_KEY,$DEPLOY_TOKEN"').stdout == ",\n"
    assert "no secret is stored" in box.execgate("secret", "rm", "anthropic").stderr


@pytest.mark.parametrize("line, cause", [
    ("echo x | execgate secret set antropic", "must be one of anthropic"),
    ("execgate secret set anthropic value", "see --help"),
    ("execgate secret set anthropic", "empty"),
    (r"printf 'a\nb' | execgate secret set anthropic", "one line"),
    ("echo export DEPLOY_TOKEN=x | execgate secret set DEPLOY_TOKEN", "without NAME="),
    ("echo GITHUB_TOKEN=x | execgate secret set github", "without NAME="),
    ("""echo '"x"' | execgate secret set anthropic""", "without quotes"),
    ("echo Bearer x | execgate secret set openai", "key alone"),
    ("yes | execgate secret set anthropic", "65536")])
def test_bad_input_stores_nothing(box, line, cause):
    result = box.bare(line)
    assert result.returncode == 125 and cause in result.stderr
    assert not store(box).exists()


@pytest.mark.parametrize("interrupted", [False, True])
def test_prompt_hides_the_value_and_restores_the_terminal(box, interrupted):
    near, far = pty.openpty()
    process = box.spawn([box.binary, "secret", "set", "xai"], stdin=far, stderr=far)
    assert b"XAI_API_KEY" in os.read(near, 200)
    if interrupted:
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT and not store(box).exists()
    else:
        os.write(near, KEY.encode() + b"\n")
        assert process.wait() == 0 and KEY in store(box).read_text()
        assert os.read(near, 200) == b"\r\n"
    assert termios.tcgetattr(far)[3] & termios.ECHO
    os.close(near)
    os.close(far)


def test_concurrent_and_killed_writers_lose_nothing(box):
    writers = [box.spawn([box.binary, "secret", "set", f"KEY_{n}"], stdin=subprocess.PIPE) for n in range(30)]
    for n, writer in enumerate(writers):
        writer.stdin.write(f"value-{n}")
        writer.stdin.close()
        if n % 3 == 0:
            writer.kill()
    finished = {f"KEY_{n}=value-{n}" for n, writer in enumerate(writers) if writer.wait() == 0}
    assert len(finished) >= 20 and finished <= set(store(box).read_text().splitlines())
    assert box.execgate("secret", "ls").returncode == 0


def test_first_format_opens_and_others_are_refused(box):
    box.write(store(box), f"execgate-secrets 1\nXAI_API_KEY={KEY}\n", 0o600)
    assert box.run("echo $XAI_API_KEY").stdout == "proxy-managed\n"
    store(box).chmod(0o644)
    assert "chmod 600" in box.run("true").stderr
    box.write(store(box), "execgate-secrets 2\n", 0o600)
    assert "later release" in box.bare("echo x | execgate secret set xai").stderr
    assert store(box).read_text() == "execgate-secrets 2\n"


def test_two_variables_of_one_service_keep_their_own_secrets(box, service):
    box.bare(f"echo {KEY}1 | execgate secret set GH_TOKEN; echo {KEY}2 | execgate secret set GITHUB_TOKEN")
    entries = [{"env": "GH_TOKEN", "hosts": ["api.github.com"]}, {"env": "GITHUB_TOKEN", "hosts": ["api.test"]}]
    request = 'curl https://api.github.com/ --oauth2-bearer "$GH_TOKEN";'
    box.run(request + 'curl https://api.test/ --oauth2-bearer "$GITHUB_TOKEN"', policy(credentials=entries))
    box.execgate("secret", "rm", "GH_TOKEN")
    box.run(request, policy())
    assert service.values() == [f"Bearer {KEY}{n}" for n in (1, 2, 2)]
    assert box.execgate("secret", "rm", "github").returncode == 0 and KEY not in store(box).read_text()


@pytest.mark.parametrize("end", [b"", b"\r"])
def test_first_line_of_a_paste_does_not_pass_for_the_key(box, end):
    near, far = pty.openpty()
    process = box.spawn([box.binary, "secret", "set", "xai"], stdin=far, stderr=far)
    os.read(near, 200)
    os.write(near, b"first-half\rsecond-half" + end)
    assert process.wait() == 125 and not store(box).exists()
    os.close(near)
    os.close(far)


def test_name_of_no_service_is_pointed_out(box):
    assert "need no entry are anthropic" in box.bare("echo x | execgate secret set Anthropic").stderr
    assert box.bare("echo x= | execgate secret set anthropic").stderr == ""


def test_store_that_went_through_an_editor(box):
    box.write(store(box), f"\ufeffexecgate-secrets 1\r\n\r\nXAI_API_KEY={KEY}\r\n", 0o600)
    assert box.run("echo $XAI_API_KEY").stdout == "proxy-managed\n"
    box.write(store(box), f"execgate-secrets 1\nXAI_API_KEY=\n{KEY}\n", 0o600)
    result = box.execgate("secret", "ls")
    assert "not NAME=value" in result.stderr and KEY not in result.stdout + result.stderr
