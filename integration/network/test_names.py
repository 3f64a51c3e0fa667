"""Rules by name: postures, DNS, and the checks of SNI and Host."""
import subprocess
from pathlib import Path

import pytest

from harness import need, wait_for
from network.hosts import FIRST, FIRST_V6, GATEWAY, OWN, RESOLVER, SECOND, THIRD, echo, policy, python


def test_a_denied_name_sends_nothing_and_says_how_to_allow_it(box, web):
    result = box.run("curl -sS https://b.test/", policy("a.test"))
    assert result.returncode == 7
    assert result.stderr.count("denied: connect to b.test:443") == 1
    assert "policy allow network b.test:443" in result.stderr
    assert web.packets() == []
    assert box.audit(kind="network", target="b.test:443", decision="deny")


@pytest.mark.parametrize("posture", ["deny", "ask"])
def test_a_name_with_two_addresses_is_refused_once(box, posture):
    with open("/etc/hosts", "a") as hosts:
        hosts.write("203.0.113.7 two.test\n203.0.113.8 two.test\n")
    result = box.run("curl -sS two.test; curl -sS elsewhere.test", policy(network=posture))
    assert [record["target"] for record in box.audit(kind="network")] == ["two.test:80", "elsewhere.test:80"]
    assert result.stderr.count("execgate: denied") == 2


def test_with_no_policy_only_the_flag_opens_a_host(box, web):
    assert box.run("curl -sS http://a.test/").returncode == 7
    assert web.packets() == []
    assert box.run("curl -sS http://a.test/", flags=["--allow-network", "a.test"]).stdout == f"a.test at {FIRST}\n"
    assert (FIRST, 6) in web.packets()


def test_a_bare_domain_does_not_cover_subdomains_nor_a_wildcard_look_alikes(box, web):
    web.records.update({"dl.pkg.test": [FIRST], "otherpkg.test": [FIRST]})
    assert "denied: connect to dl.pkg.test:80" in box.run("curl -s dl.pkg.test", policy("pkg.test")).stderr
    result = box.run("curl -s DL.pkg.test.; curl -s otherpkg.test", policy("*.pkg.test"))
    assert FIRST in result.stdout and "denied: connect to otherpkg.test:80" in result.stderr
    assert set(web.queries) == {"dl.pkg.test"}


def test_a_name_follows_its_changing_address_and_opens_no_other(box, web):
    for address in (SECOND, THIRD):
        web.web(address)
    web.records["cdn.test"] = [SECOND]
    script = f"curl -s a.test; for i in $(seq 300); do curl -s a.test | grep {SECOND} && break; sleep .1; done"
    run = box.start(f"{script}; curl -s {THIRD}; curl -s {FIRST}; curl -sS dead.test", policy("a.test", "dead.test"))
    assert run.stdout.readline() == f"a.test at {FIRST}\n"
    web.records["a.test"] = ["CNAME cdn.test"]
    assert run.stdout.read() == f"a.test at {SECOND}\n"
    stderr = run.stderr.read()
    assert f"denied: connect to {THIRD}:80" in stderr and f"denied: connect to {FIRST}:80" in stderr
    assert "Could not resolve" in stderr


@pytest.mark.parametrize("flags", ["", "-4", "-6"])
def test_a_host_with_only_ipv6(box, net, flags):
    net.records["six.test"] = [FIRST_V6]
    net.web(FIRST_V6)
    assert box.run(f"curl -sS {flags} six.test", policy("six.test")).stdout == f"six.test at {FIRST_V6}\n"


def test_a_dead_address_gives_way_to_the_next(box, web):
    web.records["a.test"] = ["192.0.2.99", THIRD, FIRST]
    assert FIRST in box.run("curl -sS a.test", policy("a.test")).stdout


def test_address_rules_ports_and_mapped_spellings(box, web):
    web.web(FIRST_V6)
    rules = policy("203.0.113.0/24:80", "2001:db8:1::/48")
    result = box.run(f"curl -s {FIRST} '[::ffff:{FIRST}]' '[{FIRST_V6}]' https://{FIRST} a.test", rules)
    assert result.stdout.count(" at ") == 3
    assert f"denied: connect to {FIRST}:443" in result.stderr and "denied: connect to a.test:80" in result.stderr
    assert web.queries == []


def test_allow_gives_real_addresses_and_logs_names(box, web):
    result = box.run("dig +short a.test; curl -s a.test", policy(network="allow"))
    assert result.stdout == f"{FIRST}\na.test at {FIRST}\n"
    assert box.audit(target="a.test:80", decision="allow")


def test_deny_wins_under_allow_even_by_address(box, web):
    result = box.run(f"curl -s https://a.test; curl -s b.test; curl -s --resolve b.test:443:{FIRST} https://b.test;"
                     f"curl -s -H 'Host: b.test' {FIRST}", policy(network="allow"), ["--deny-network", "b.test"])
    assert web.requests == [("a.test", "/")] and "b.test" not in web.queries
    assert len(box.audit(kind="network", decision="deny")) == 3, result


def test_a_name_may_not_lead_to_a_denied_range(box, web):
    result = box.run("curl -s a.test", policy("a.test", denyNetwork=["203.0.113.0/28"]))
    assert f"resolves to {FIRST}" in result.stderr and web.requests == []


@pytest.mark.parametrize("rules, reached", [(["**", "localhost"], False), (["inner.test", "127.0.0.1"], True)])
def test_a_name_that_resolves_to_loopback_needs_the_address(box, net, rules, reached):
    net.records["inner.test"] = ["127.0.0.1"]
    net.web("127.0.0.1")
    box.run("curl -s inner.test", policy(*rules))
    assert bool(net.requests) == reached


def test_hosts_file_names_are_judged_and_checked(box, web):
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{FIRST}\tb.test A.test # both\n{SECOND} c.test\n")
    result = box.run("curl -s https://a.test; curl -s https://b.test; curl -s c.test", policy("a.test"))
    assert web.requests == [("a.test", "/")] and web.queries == []
    assert "denied: connect to c.test:80" in result.stderr


@pytest.mark.parametrize("ndots", [1, 5])
def test_search_domains(box, web, ndots):
    Path("/etc/resolv.conf").write_text(f"nameserver {RESOLVER}\nsearch one.test two.test\noptions ndots:{ndots}\n")
    web.records.update({"db.two.test": [FIRST], "cache.two.test": [FIRST]})
    result = box.run("curl -s db cache a.test b.test", policy("db.two.test", "cache", "a.test"))
    assert [host for host, _ in web.requests] == ["db", "cache", "a.test"], result
    assert "denied: connect to b.test:80" in result.stderr
    assert not [name for name in web.queries if name.startswith("b.test")]


@pytest.mark.parametrize("flags", ["", "+tcp", f"@{SECOND}"])
def test_other_record_types_only_for_allowed_names(box, net, flags):
    net.records.update({"a.test": [f"TXT {i}{'x' * 200}" for i in range(9)], "b.test": ["TXT secret"]})
    result = box.run(f"dig {flags} +short TXT A.test; dig {flags} TXT b.test; dig {flags} b.test", policy("a.test"))
    assert result.stdout.count("x" * 200) == 9 and "REFUSED" in result.stdout
    assert set(net.queries) == {"a.test"} and {address for address, _ in net.packets()} == {RESOLVER}
    assert box.audit(target="dns:b.test", decision="deny")


def test_a_service_record_follows_its_host(box, net):
    net.records.update({f"_db._tcp.{host}": [f"TXT of-{host}"] for host in ("a.test", "b.test")})
    result = box.run("dig +short TXT _db._tcp.a.test; dig +short TXT _db._tcp.b.test", policy("a.test:27017"))
    assert result.stdout == '"of-a.test"\n' and net.queries == ["_db._tcp.a.test"]


def test_a_resolver_that_is_down_fails_the_lookup(box, net):
    Path("/etc/resolv.conf").write_text(f"nameserver {THIRD}\n")
    assert box.run("curl -s a.test", policy("a.test")).returncode == 6


def test_a_new_resolver_is_used_in_the_middle_of_a_run(box, web):
    Path("/etc/resolv.conf").write_text(f"nameserver {THIRD}\n")
    run = box.start("curl -s a.test; touch tried; until [ -e go ]; do sleep .05; done; curl -s a.test",
                    policy("a.test"))
    wait_for((box.ws / "tried").exists)
    Path("/etc/resolv.conf").write_text(f"nameserver {RESOLVER}\n")
    box.write("go")
    assert box.finish(run).stdout == f"a.test at {FIRST}\n"


@pytest.mark.parametrize("arguments", [
    "--connect-to b.test:443:a.test:443 https://b.test/",
    f"-k --connect-to {FIRST}:443:a.test:443 https://{FIRST}/",
    "-H 'Host: b.test' http://a.test/",
    "--proxy http://a.test:80 -H 'Host: a.test' http://b.test/",
    "--proxy http://a.test:80 https://b.test/",
    "--http2-prior-knowledge http://a.test/",
])
def test_an_allowed_name_is_no_way_to_another(box, net, arguments):
    received = []
    for port in (80, 443):
        net.tcp(FIRST, port, lambda stream: received.append(stream.recv(1000)))
    assert box.run(f"curl -fs {arguments}", policy("a.test")).returncode != 0
    assert wait_for(lambda: received) == [b""]
    assert box.audit(kind="network", decision="deny")


def test_every_request_of_a_connection_is_checked(box, web):
    result = box.run(python("""
import http.client
connection = http.client.HTTPConnection("a.test")
for host, more in ("a.test", {}), ("a.test", {"Upgrade": "websocket"}), ("b.test", {}):
    connection.request("POST", "/", b"x" * 300000 if host == "a.test" else b"", {"Host": host, **more})
    print(connection.getresponse().read().decode(), end="")
"""), policy("a.test"))
    assert result.stdout.startswith("300000 bytes\n300000 bytes\nexecgate: denied: a.test:80")
    assert "b.test" in result.stdout
    assert web.requests == [("a.test", "/")] * 2


def test_the_relay_works_behind_a_firewall_that_tracks_connections(box, web):
    need("iptables")
    rules = ["-P INPUT DROP", "-A INPUT -m conntrack --ctstate INVALID -j DROP", "-A INPUT -i lo -j ACCEPT",
             "-A INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT", "-t nat -A POSTROUTING -o near -j MASQUERADE"]
    if any(subprocess.run(["iptables", *rule.split()]).returncode for rule in rules):
        pytest.skip("this kernel cannot track connections")
    assert box.run("curl -sm 20 a.test https://a.test", policy("a.test")).stdout == f"a.test at {FIRST}\n" * 2


def test_what_was_sent_arrives_though_the_command_exits_at_once(box, net):
    sizes = []
    net.tcp(FIRST, 9000, lambda stream: sizes.append(len(stream.makefile("rb").read())))
    box.run("head -c 20000000 /dev/zero > /dev/tcp/a.test/9000", policy("a.test"))
    assert wait_for(lambda: sizes) == [20000000]


def test_a_question_comes_before_any_packet_and_once_for_each_host_and_port(box, web):
    run = box.start("curl -s a.test; curl -s a.test; curl -s https://a.test; curl -s https://a.test",
                    policy(network="ask"))
    approver = box.approver()
    question = approver.question()
    assert question["approvalId"] == "execgate:network:a.test:80" and web.packets() == []
    approver.answer(question)
    question = approver.question()
    assert question["target"] == "a.test:443"
    approver.answer(question, approved=False)
    assert box.finish(run).stdout == f"a.test at {FIRST}\n" * 2
    assert len(box.audit(asked=True)) == 2


def test_a_question_is_withdrawn_when_its_client_is_interrupted(box, web):
    run = box.start("curl -s a.test & read; kill $!; read", policy(network="ask"), stdin=subprocess.PIPE)
    approver = box.approver()
    approver.question()
    print(file=run.stdin, flush=True)
    assert not next(approver.events("approval-resolved"))["approved"] and web.packets() == []


def test_an_approved_command_is_not_asked_about_its_own_host(box, web):
    run = box.start("curl -s https://a.test/; true", policy(network="ask", commands={"ask": ["curl *"]}))
    approver = box.approver()
    approver.answer(approver.question())
    assert list(approver.events("approval-requested")) == []
    assert FIRST in box.finish(run).stdout


def test_a_host_that_only_one_command_may_reach(box, web):
    box.install("fetcher", "#!/bin/sh\ncurl -s a.test\n")
    rules = policy(commands={"allow": [{"match": "fetcher", "network": ["a.test"]}]})
    result = box.run("fetcher; curl -s a.test", rules)
    assert len(web.requests) == 1 and "denied: connect to a.test:80" in result.stderr


def test_an_agent_reaches_its_model_host(box, web):
    web.records["api.openai.com"] = [FIRST]
    box.run("curl -s api.openai.com a.test", flags=["--agent", "codex"])
    assert web.requests == [("api.openai.com", "/")]


@pytest.mark.parametrize("host, rules, word", [
    ("a.test:443", policy("*.test"), "allow"),
    ("a.test:22", policy("a.test:443", network="ask"), "ask"),
    ("169.254.169.254:80", policy("**", "localhost", "0.0.0.0/0", network="allow"), "deny"),
    ("169.254.169.254:80", policy("169.254.169.254"), "allow"),
    ("host.docker.internal:5432", policy("localhost:5432"), "allow"),
    ("localhost:2375", policy("localhost"), "deny"),
    ("udp:a.test:123", policy(allowUdp=["a.test:123"]), "allow"),
    ("dns:_db._tcp.c0.a.test", policy("*.a.test"), "allow"),
    ("dns:b.test", policy(network="ask"), "deny"),
    ("listen:0.0.0.0:3000", policy(allowListen=[3000]), "allow"),
])
def test_check_host(box, host, rules, word):
    assert box.execgate("check", "--policy", box.policy_file(rules), "--host", host).stdout.split()[0] == word


def test_check_agrees_with_a_run(box, net):
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{FIRST} listed.test\n{SECOND} by-address.test\n127.0.0.1 here.test\n")
    targets = [f"{FIRST}:7", "by-address.test:7", f"{THIRD}:7", "here.test:7", f"{GATEWAY}:2375", f"{OWN}:2375"]
    for address, port in (FIRST, 7), (SECOND, 7), (THIRD, 7), ("127.0.0.1", 7), (GATEWAY, 2375), (OWN, 2375):
        net.tcp(address, port, echo)
    rules = policy("listed.test", SECOND, "localhost:7", "192.0.2.0/24")
    reached = box.run("".join(f"(: < /dev/tcp/{each.replace(':', '/')}) && echo {each};" for each in targets), rules)
    allowed = [each for each in targets
               if box.execgate("check", "--policy", box.policy_file(rules), "--host", each).returncode == 0]
    assert reached.stdout.split() == allowed == [f"{FIRST}:7", "by-address.test:7", "here.test:7"]
    assert box.execgate("policy", "test", "--policy", box.policy_file(rules), box.audit_path).returncode == 0


def test_docker_ports_of_this_host_and_its_gateway_stay_shut(box, net):
    for address in ("127.0.0.1", OWN, GATEWAY, FIRST):
        net.tcp(address, 2375, echo)
    net.records["daemon.test"] = [GATEWAY]
    script = f"for h in 127.0.0.1 {OWN} {GATEWAY} daemon.test {FIRST}; do (: < /dev/tcp/$h/2375) && echo $h; done"
    result = box.run(script, policy("localhost", "daemon.test", "0.0.0.0/0"))
    assert result.stdout == f"{FIRST}\n" and result.stderr.count("container daemon") == 4


def test_a_denied_name_of_the_hosts_file_gets_no_udp(box, net):
    with open("/etc/hosts", "a") as hosts:
        hosts.write(f"{FIRST} b.test\n")
    result = box.run(python("import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('b.test', 7))"),
                     policy(allowUdp=["**"], denyNetwork=["b.test"]))
    assert "denied: connect to udp:b.test:7" in result.stderr and net.packets() == []
