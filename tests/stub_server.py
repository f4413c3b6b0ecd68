"""An OpenAI-compatible server on loopback, whose model is a function of the prompt."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import log
from threading import Thread


def follow_the_hint(text):
    """The letter of "Yes" if the last screen's hint is positive, and otherwise that of "No"."""
    hints = re.findall(r"hint: ([-+]?[\d.]+)", text.rpartition("Case that counts")[2])
    wanted = "Yes" if hints and float(hints[0]) > 0 else "No"
    return re.findall(rf"([A-Z]) ?[.):=] {wanted}$", text, re.MULTILINE)[-1]


class Stub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.headers = [], []
        self.models = ["stub"]
        self.has_logprobs = True
        self.choose = follow_the_hint
        self.fault = lambda number: None  # or a status, headers and a body, for the call of this number


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(str(self.headers))
        self.reply(200, {}, {"object": "list", "data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        stub = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stub.headers.append(str(self.headers))
        stub.calls.append(request)
        if fault := stub.fault(len(stub.calls)):
            return self.reply(*fault)
        letter = stub.choose(request["messages"][-1]["content"])
        other = "A" if letter == "B" else "B"
        chances = {letter: 0.5, f" {letter}": 0.1, other: 0.2, "The": 0.2} if len(letter) == 1 else {letter: 1}
        likeliest = [{"token": token, "logprob": log(chance)} for token, chance in chances.items()]
        logprobs = {"content": [likeliest[0] | {"top_logprobs": likeliest}]} if stub.has_logprobs else None
        self.reply(200, {}, {"choices": [{"message": {"role": "assistant", "content": letter}, "logprobs": logprobs}]})

    def reply(self, status, headers, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Stub() as stub:
        Thread(target=stub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield stub
        finally:
            stub.shutdown()
