"""`http` rules in a run: what reaches the host, and what the client, the approver and the log are told."""
import http.server
import json
import re
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import pytest

from credentials.service import KEY, Handler, policy
from harness import need, wait_for
from network.hosts import FIRST, Server, echo

RULES = {"allow": ["GET api.test/**", "* api.test/repos/acme/app/**"], "ask": ["POST api.test/graphql"],
         "deny": ["DELETE api.test/**", "* api.test/admin/**"]}
CURL = "curl -sS --path-as-is -m 30 -w ' %{http_code}\\n' "
one_view = pytest.mark.only(setting="laptop", reason="the relay's work is the same in each view")


def ruled(http=RULES, network="deny", **more):
    return {"default": "allow", "capabilities": {"network": network}, "http": http, **more}


def statuses(result):
    return [int(status) for status in re.findall(r" (\d{3})$", result.stdout, re.M)]


@pytest.fixture
def seen(service):
    """The requests that have arrived, as METHOD PATH."""
    lines = []

    class AnyMethod(Handler):
        def do_GET(self):
            lines.append(f"{self.command} {self.path}")
            super().do_GET()
        do_POST = do_PUT = do_DELETE = do_GET

    service.server.RequestHandlerClass = service.plain_server.RequestHandlerClass = AnyMethod
    return lines


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_only_listed_requests_arrive(box, seen, scheme):
    requests = ["GET /user?key=private", "PUT /repos/acme/app/x", "PUT /repos/acme/apple", "DELETE /repos/acme/app/x",
                "POST /graphql"]
    result = box.run(";".join(CURL + "-X {} '{}://api.test{}'".format(method, scheme, path)
                              for method, path in map(str.split, requests)), ruled())
    assert statuses(result) == [200, 200, 403, 403, 403], result.stderr
    assert seen == requests[:2]
    host = "api.test" if scheme == "https" else "api.test:80"
    assert f'execgate: denied: DELETE {host}/repos/acme/app/x (rule "DELETE api.test/**")' in result.stdout
    assert f"execgate policy allow http 'PUT {host}/repos/acme/apple'" in result.stdout
    assert [(r["method"], r["path"], r["decision"], r["rule"]) for r in box.audit(kind="http")] == [
        ("GET", "/user", "allow", RULES["allow"][0]), ("PUT", "/repos/acme/app/x", "allow", RULES["allow"][1]),
        ("PUT", "/repos/acme/apple", "deny", None), ("DELETE", "/repos/acme/app/x", "deny", RULES["deny"][0]),
        ("POST", "/graphql", "deny", RULES["ask"][0])]
    assert "private" not in json.dumps(box.audit(kind="http"))
    assert f"─ DELETE {host}/repos" in box.execgate("log", "--denied", box.audit_path).stdout


def test_a_credential_does_only_what_is_listed_on_a_kept_connection(box, service, seen):
    need("node")
    script = """for (const method of ['GET', 'GET', 'DELETE']) {
        const reply = await fetch('https://api.test/x', {method, headers: {authorization: process.env.DEPLOY_TOKEN}})
        console.log((await reply.text()).trim(), reply.status) }"""
    result = box.run(["node", "--input-type=module", "-e", script], policy(http={"deny": ["DELETE api.test/**"]}))
    assert statuses(result) == [200, 200, 403] and service.values() == [f"Bearer {KEY}"] * 2


@pytest.mark.parametrize("http, network, more, wanted", [
    ({"allow": ["GET api.test/**"]}, "allow", {}, [200, 403, 403]),
    ({"allow": ["GET api.test/**"]}, "deny", {"allowNetwork": ["api.test"]}, [200, 403, 403]),
    ({"deny": ["DELETE *.test/**"]}, "allow", {}, [200, 200, 403]),
    ({"deny": ["DELETE api.test/**"]}, "deny", {}, [0, 0, 0]),
    ({"ask": ["PUT **/**"]}, "deny", {}, [0, 0, 0]),
    ({"allow": ["* api.test/**"]}, "deny", {"denyNetwork": ["api.test"]}, [0, 0, 0]),
])
def test_rules_and_postures(box, seen, http, network, more, wanted):
    result = box.run(f"for m in GET PUT DELETE; do {CURL} -X $m https://api.test/; done", ruled(http, network, **more))
    assert statuses(result) == wanted and len(seen) == wanted.count(200)


@one_view
def test_a_path_is_judged_and_sent_normalised(box, seen):
    passing = {"/repos/acme/./%61pp//x/": "/repos/acme/app/x/",
               "/a/%2e%2E/repos/acme/app?a=/../b": "/repos/acme/app?a=/../b",
               "/repos/acme/app/@scope%2fname": "/repos/acme/app/@scope%2fname"}
    refused = ["/repos/acme/app/../other", "/repos/acme/app/%2e%2e/other", "/repos/acme/app/..%2fother",
               "/repos/acme/app/..;/other", "/repos/acme/app/%252e%252e/other", "/repos/acme/app/..\\other",
               "/repos/acme/app/%c0%ae%c0%ae/other", "/repos/acme/app/%00", "/repos/acme/app/%zz",
               "/repos/acme%2fapp/x",
               "/../repos/acme/app", "/repos/acme/app/x?_method=DELETE", "http://api.test/repos/acme/app"]
    lines = [f"-X PUT --request-target '{path}'" for path in [*passing, *refused]]
    lines += [f"--request-target '{path}'" for path in ("/ADMIN", "//admin", "/admin;a", "/admin%2Fx", "/x#/../admin")]
    lines += ["-X delete", "-H 'X-HTTP-Method-Override: DELETE'", "-H 'Host: other.test'", "-X CONNECT",
              "-H 'Connection: Upgrade' -H 'Upgrade: websocket'"]
    result = box.run(";".join(f"{CURL} {line} https://api.test/" for line in lines), ruled())
    assert statuses(result) == [200] * len(passing) + [403] * (len(lines) - len(passing)), result.stdout
    assert seen == [f"PUT {path}" for path in passing.values()]
    assert len(box.audit(decision="deny")) == len(lines) - len(passing)


def test_other_protocols_are_refused(box, internet, seen):
    heard = []

    class Listener(socketserver.BaseRequestHandler):
        def handle(self):
            if self.server.server_address[1] == 25:
                self.request.sendall(b"220 mail\r\n")
            heard.append(self.request.recv(100))

    for port in (22, 25):
        internet.serve(Server, FIRST, port, Listener)
    result = box.run(r"""talk() { exec 3<>/dev/tcp/api.test/$1; printf "$2" >&3; timeout 20 head -n 1 <&3; }
        talk 22 'SSH-2.0-x\r\n'; talk 22 '\0\0\0\10'; talk 25 ''; talk 80 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n'
        echo hello >/dev/udp/api.test/443""", ruled(allowUdp=["api.test"]))
    assert result.stdout.splitlines() == ["HTTP/1.1 403 Forbidden"] * 4
    assert not any(heard) and seen == []
    assert box.audit(target="udp:api.test:443")[0]["decision"] == "deny"


def test_the_address_or_another_name_is_no_way_round(box, seen):
    result = box.run(f"""{CURL} -X DELETE --resolve api.test:443:{FIRST} https://api.test/
        {CURL} -X DELETE -H 'Host: api.test' http://{FIRST}/; {CURL} -X DELETE -H 'Host: api.test' http://other.test/
        {CURL} -X DELETE --connect-to ::other.test https://api.test/; {CURL} -X DELETE https://other.test/""",
                     ruled({"deny": ["DELETE api.test/**"]}, "allow"))
    assert statuses(result) == [403] * 4 + [200] and seen == ["DELETE /"]


def test_a_service_on_this_host(box):
    class Local(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Local) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host = f"localhost:{server.server_port}"
        result = box.run(f"{CURL} {host}/open; {CURL} {host}/shut", ruled({"allow": [f"GET {host}/open"]}))
        server.shutdown()
    assert statuses(result) == [404, 403]


def test_questions(box, seen):
    run = box.start(f"for p in graphql graphql other other; do {CURL} -d x https://api.test/$p?q; done",
                    ruled(network="ask"))
    approver = box.approver()
    for path, answer in [("graphql", {}), ("graphql", {"approved": False, "reason": "Not now."}),
                         ("other", {"scope": "run"})]:
        question = approver.question()
        assert (question["approvalId"], question["kind"]) == (f"execgate:http:POST api.test/{path}", "http")
        approver.answer(question, **answer)
    result = box.finish(run)
    assert statuses(result) == [200, 403, 200, 200] and "rejected by the user: Not now." in result.stdout
    assert seen == ["POST /graphql?q", "POST /other?q", "POST /other?q"]


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_an_answer_may_come_after_the_host_has_closed_the_connection(box, service, scheme):
    connections = []

    class Impatient(Handler):
        def setup(self):
            super().setup()
            connections.append(self.connection)

    service.server.RequestHandlerClass = service.plain_server.RequestHandlerClass = Impatient
    run = box.start(f"{CURL} -d body {scheme}://api.test/graphql", ruled())
    approver = box.approver()
    question = approver.question()
    socket.socket.shutdown(wait_for(lambda: connections)[0], socket.SHUT_RDWR)
    approver.answer(question)
    assert statuses(box.finish(run)) == [200] and len(service.requests) == 1 and len(connections) == 2


def test_a_question_ends_with_its_client(box, seen):
    run = box.start(f"{CURL} -d x https://api.test/graphql & read; kill $!; read", ruled(), stdin=subprocess.PIPE)
    approver = box.approver()
    approver.question()
    print(file=run.stdin, flush=True)
    assert next(approver.events("approval-resolved"))["by"] == "withdrawn"
    box.finish(run)
    assert seen == []


def post_and_leave(scheme, path, size):
    """A client that exits without waiting for the reply."""
    return ["python3", "-c", f"import http.client, os; c = http.client.{scheme.upper()}Connection('api.test');"
                             f"c.request('POST', '{path}', bytes({size})); os._exit(0)"]


@pytest.mark.parametrize("scheme", ["https", "http"])
@pytest.mark.parametrize("size", [10, 20_000_000])
def test_a_request_arrives_though_the_command_exits_at_once(box, service, scheme, size):
    sizes = []

    class Slow(Handler):
        def do_POST(self):
            sizes.append(sum(len(piece) for piece in self.body() if not time.sleep(0.02)))

    service.server.RequestHandlerClass = service.plain_server.RequestHandlerClass = Slow
    result = box.run(post_and_leave(scheme, "/repos/acme/app/x", size), ruled())
    assert wait_for(lambda: sizes) == [size] and "was reset" not in result.stderr


def test_a_request_that_needs_an_answer_is_dropped_when_the_command_exits_at_once(box, seen):
    result = box.run(post_and_leave("https", "/graphql", 10), ruled())
    assert result.returncode == 0 and "was reset" not in result.stderr and seen == []


def test_the_end_of_a_run_waits_for_no_reply(box, service):
    class Silent(Handler):
        def on_repos(self):
            self.record.go_on.wait(60)

    service.server.RequestHandlerClass = Silent
    result = box.run(post_and_leave("https", "/repos/acme/app/x", 10), ruled())
    service.go_on.set()
    assert "was reset" not in result.stderr and wait_for(lambda: service.requests)


def test_rules_reach_a_live_run_and_its_open_connections(box, seen):
    script = """import http.client, ssl, sys
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT  # the default from Python 3.13 on
kept = http.client.HTTPSConnection('other.test', context=context)
for _ in sys.stdin:
    try:
        kept.request('DELETE', '/')
        reply = kept.getresponse()
        reply.read()
        print(reply.status, flush=True)
    except OSError:
        kept.close()
        print('reset', flush=True)"""
    run = box.start(["python3", "-c", script], ruled(allowNetwork=["other.test"]), stdin=subprocess.PIPE)

    def send():
        print(file=run.stdin, flush=True)
        return run.stdout.readline().strip()

    assert send() == "200"
    assert box.execgate("policy", "deny", "http", "DELETE other.test/**").returncode == 0
    assert [send(), send()] == ["reset", "403"]
    box.execgate("policy", "rm", "http", "DELETE other.test/**")
    assert send() == "200" and len(seen) == 2


@one_view
def test_a_run_that_cannot_inspect_tls_says_so_and_refuses(box, seen):
    run = box.start(f"echo; read; {CURL} https://api.test/", ruled({}, "allow"), stdin=subprocess.PIPE)
    run.stdout.readline()
    changed = box.execgate("policy", "deny", "http", "DELETE api.test/**")
    assert "needs a restart" in changed.stdout + changed.stderr
    assert statuses(box.finish(run)) == [0] and seen == []


@one_view
def test_a_report_only_file_records_what_it_would_refuse(box, seen):
    Path("/etc/execgate").mkdir()
    Path("/etc/execgate/policy.json").write_text(json.dumps({"mode": "report", "http": RULES}))
    result = box.run(f"for p in '/ -X GET' '/ -X DELETE' /..%2f; do {CURL} https://api.test$p; done",
                     ruled({}, "allow"))
    assert statuses(result) == [200] * 3
    assert [record.get("wouldBe") for record in box.audit(kind="http")] == [None, "deny", "deny"]


@one_view
@pytest.mark.parametrize("has_authority", [False, True])
def test_a_report_only_file_breaks_no_live_run(box, seen, has_authority):
    script = """import http.client, sys
kept = http.client.HTTPSConnection('api.test')
for _ in sys.stdin:
    for connection in http.client.HTTPSConnection('api.test'), kept:
        connection.request('DELETE', '/')
        connection.getresponse().read()
    print('sent', flush=True)"""
    del box.env["DEPLOY_TOKEN"]
    rules = {"deny": ["* other.test/**"]} if has_authority else {}
    run = box.start(["python3", "-c", script], ruled(rules, allowNetwork=["api.test"]), stdin=subprocess.PIPE)
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "sent\n"
    Path("/etc/execgate").mkdir()
    Path("/etc/execgate/policy.json").write_text(json.dumps({"mode": "report", "http": RULES}))
    print(file=run.stdin, flush=True)
    assert run.stdout.readline() == "sent\n" and len(seen) == 4
    assert [record["wouldBe"] for record in box.audit(kind="http")] == ["deny"] * has_authority


def test_through_a_company_proxy(box, internet, service, seen):
    tunnels = []

    class Proxy(socketserver.StreamRequestHandler):
        def handle(self):
            tunnels.append(self.connection)
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with host.tls.wrap_socket(self.connection.dup(), server_side=True) as stream:
                host.RequestHandlerClass(stream, self.client_address, host)

    host = service.server
    internet.serve(Server, FIRST, 3128, Proxy)
    run = box.start(f"{CURL} -d x https://api.test/graphql; {CURL} -X DELETE https://api.test/", ruled(),
                    env={"HTTPS_PROXY": f"http://{FIRST}:3128"})
    approver = box.approver()
    question = approver.question()
    tunnels[0].shutdown(socket.SHUT_RDWR)
    approver.answer(question)
    assert statuses(box.finish(run)) == [200, 403] and seen == ["POST /graphql"]


@one_view
def test_learn_and_policy_test(box, seen):
    work = (f"for p in a b c; do {CURL} https://api.test/docs/$p?q; done; {CURL} -d x https://api.test/graphql;"
            f"{CURL} -X PUT https://api.test/used; {CURL} -X DELETE https://api.test/x")
    base = {"allow": ["PUT api.test/used", "PUT api.test/unused"], "ask": RULES["ask"], "deny": RULES["deny"]}
    learned = box.outside / "learned.json"
    box.execgate("learn", "--policy", box.policy_file(ruled(base, "ask")), "--output", learned,
                 "--", "bash", "-c", work)
    assert json.loads(learned.read_text())["http"] == {
        "allow": ["PUT api.test/used", "GET api.test/docs/*", "POST api.test/graphql"], "deny": RULES["deny"]}
    assert statuses(box.run(work, learned.read_text())) == [200] * 5 + [403]
    assert box.execgate("policy", "test", "--policy", learned, box.audit_path).returncode == 0
    changes = box.execgate("policy", "test", "--json", "--policy", box.policy_file(ruled()), box.audit_path).stdout
    assert [(c["target"], c["after"]) for c in map(json.loads, changes.splitlines())] == [
        ("POST api.test/graphql", "ask"), ("PUT api.test/used", "deny")]


@one_view
def test_the_manuals_recipe_for_github(box, service):
    class GitHub(Handler):
        def do_GET(self):
            if self.headers["Host"] == "github.com":
                self.path = "/git" + self.path
            super().do_GET()
        do_POST = do_DELETE = do_GET

    service.server.RequestHandlerClass, service.git_root = GitHub, box.root
    for name in ("app", "other"):
        subprocess.run(["git", "init", "-q", "--bare", "-b", "main", box.root / f"acme/{name}.git"], check=True)
    recipe = (Path(__file__).parents[2] / "docs/requests.md").read_text().split("```json")[1].split("```")[0]
    result = box.run(f"""for name in app.git other; do git clone -q https://github.com/acme/$name $name && (cd $name &&
          head -c 2M /dev/urandom >big && git add . &&
          git -c user.name=t -c user.email=t@example.com commit -qm pushed &&
          git push -q origin HEAD:main); done; git clone -q https://github.com/acme/app again
        for m in GET DELETE; do {CURL} -X $m https://api.github.com/repos/acme/app; done""",
                     recipe, env={"GH_TOKEN": KEY})
    assert statuses(result) == [200, 403] and (box.ws / "again/big").exists(), result.stderr
    assert (box.ws / "other/big").exists() and "403" in result.stderr
    assert list((box.root / "acme/other.git/refs/heads").iterdir()) == []


@one_view
def test_a_report_only_rule_is_reported_at_an_inspected_host(box, seen):
    report = json.dumps({**ruled({"deny": ["DELETE api.test/**"]}), "mode": "report"})
    result = box.run(CURL + "-X DELETE https://api.test/a", ruled({"allow": ["* api.test/**"]}), ["--policy", report])
    assert statuses(result) == [200] and seen == ["DELETE /a"]
    assert [record.get("wouldBe") for record in box.audit(kind="http")] == ["deny"]


REPORT = ["--policy", json.dumps({"mode": "report", "http": {"deny": ["DELETE api.test/**"]}})]


def reports(box):
    return [record["target"] for record in box.audit(kind="http") if record.get("wouldBe") == "deny"]


@one_view
def test_a_report_only_rule_changes_no_request(box, seen):
    result = box.run(f"{CURL} -X DELETE https://api.test/a//b; {CURL} -X DELETE http://api.test/a/../c; "
                     f"{CURL} -H 'Host: other.test' http://api.test/d", policy(credentials=[]), REPORT)
    assert statuses(result) == [200] * 3 and seen == ["DELETE /a//b", "DELETE /a/../c", "GET /d"]
    assert reports(box) == ["DELETE api.test/a/b", "DELETE api.test:80/c", "* api.test:80/**"]


@one_view
def test_a_report_only_rule_lets_other_protocols_pass(box, internet):
    internet.tcp(FIRST, 443, echo)
    script = ("import socket, ssl\n"
              "context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT); context.set_alpn_protocols(['h2'])\n"
              "hello = ssl.MemoryBIO(); tls = context.wrap_bio(ssl.MemoryBIO(), hello, server_hostname='api.test')\n"
              "try: tls.do_handshake()\n"
              "except ssl.SSLWantReadError: pass\n"
              "for sent in b'SSH-2.0-a\\r\\n', hello.read():\n"
              "    stream = socket.create_connection(('api.test', 443)); stream.sendall(sent)\n"
              "    print(stream.recv(len(sent), socket.MSG_WAITALL) == sent)")
    result = box.run(["python3", "-c", script], policy(credentials=[]), REPORT)
    assert result.stdout == "True\nTrue\n" and reports(box) == ["* api.test/**"] * 2


@one_view
def test_a_report_only_rule_gives_way_to_a_client_with_its_own_trust(box, seen, certificates):
    box.write("own.pem", (certificates / "authority").read_text())
    result = box.run(CURL + "--retry 1 --retry-all-errors --cacert own.pem https://api.test/a",
                     policy(credentials=[]), REPORT)
    assert seen == ["GET /a"] and "leaves it alone" in result.stderr and reports(box) == ["* api.test/**"]
