"""A scripted model on loopback that speaks Anthropic Messages, OpenAI Responses and Gemini, streaming."""
import contextlib
import json
import re
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PATCH = "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch\n"


def anthropic(req, next_call):
    results = [b.get("content") for m in req["messages"] if isinstance(m["content"], list)
               for b in m["content"] if b["type"] == "tool_result"]
    call = next_call([t.get("name") for t in req.get("tools", [])], results)
    if call:
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    return [{"type": "message_start", "message": {"id": f"msg_{time.time_ns()}", "type": "message",
             "role": "assistant", "model": req["model"], "content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
            {"type": "message_stop"}]


def responses(req, next_call):
    results = [i["output"] for i in req["input"] if i.get("type", "").endswith("call_output")]
    code_mode = any(i.get("type") == "additional_tools" for i in req["input"])  # tools called from JavaScript
    call = next_call(["exec_command"] if code_mode else [t.get("name") for t in req.get("tools", [])], results)
    if call and code_mode:
        call = "exec", f"text(await tools.{call[0]}({json.dumps(call[1])}))"
    call_id = f"call_{len(results)}"
    if not call:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    elif isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": call_id, "name": call[0], "input": call[1]}
    else:
        item = {"type": "function_call", "call_id": call_id, "name": call[0], "arguments": json.dumps(call[1])}
    response = {"id": f"resp_{time.time_ns()}", "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    return [{"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response}]


def gemini(req, next_call):
    results = [p["functionResponse"]["response"] for c in req["contents"] for p in c["parts"]
               if "functionResponse" in p]
    call = next_call([f["name"] for t in req.get("tools", []) for f in t.get("functionDeclarations", [])], results)
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_HEAD(self):
        self.reply(200, "text/plain", b"")

    def do_GET(self):
        self.reply(200 if self.path == "/" else 404, "text/plain", b"pong\n")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = re.search(r"(messages|responses|streamGenerateContent)(\?|$)", self.path)
        if not api:
            return self.reply(404, "application/json", b"{}")
        self.server.requests.append(body.decode())
        speak = {"messages": anthropic, "responses": responses}.get(api[1], gemini)
        events = speak(json.loads(body), self.server.next_call)
        self.reply(200, "text/event-stream", "".join(
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events).encode())

    def log_message(self, *_):
        pass


class MockModel(ThreadingHTTPServer):
    """Has the agent run each of `commands` with its shell tool, and then create note.txt with its edit tool.

    `shown` is what the agent told the model of each command, and `requests` all that it sent.
    """

    daemon_threads = False

    def __init__(self, workspace, commands=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.note, self.commands, self.shown = str(workspace / "note.txt"), list(commands), {}
        self.url = f"http://localhost:{self.server_port}"
        self.connections, self.requests = [], []
        self.thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        self.thread.start()

    def process_request(self, request, address):
        self.connections.append(request)
        super().process_request(request, address)

    def handle_error(self, request, address):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(request, address)

    def __exit__(self, *_):
        """Ends every thread, as one that is left keeps the test from leaving its mount namespace."""
        self.shutdown()
        self.thread.join()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def next_call(self, tools, results):
        """The next (tool, arguments), or None to finish. Side requests have no shell tool."""
        shell = next((t for t in ("Bash", "bash", "exec_command", "run_shell_command") if t in tools), None)
        if not shell or len(results) > len(self.commands):
            return None
        self.shown.update(zip(self.commands, map(str, results)))
        if len(results) < len(self.commands):
            command = self.commands[len(results)]
            if shell == "exec_command":
                return shell, {"cmd": command, "yield_time_ms": 30000}
            return shell, {"command": command, "description": "scripted"}
        return {"Bash": ("Write", {"file_path": self.note, "content": "hello\n"}),
                "bash": ("write", {"filePath": self.note, "content": "hello\n"}),
                "exec_command": ("apply_patch", PATCH),
                "run_shell_command": ("write_file", {"file_path": self.note, "content": "hello\n"})}[shell]
