"""A provider on loopback that gives scripted replies and keeps what it was sent."""

import hashlib
import json
import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import answers
import framing
from answers import Answer, Json, Reply


@dataclass(frozen=True)
class Received:
    path: str
    headers: dict[str, str]
    body: Json

    @property
    def history(self) -> list[Json]:
        history: list[Json] = self.body.get("messages") or self.body.get("contents") or self.body["input"]
        return history

    @property
    def model(self) -> str:
        in_path = re.search("/models?/([^/:]+)", self.path)
        return in_path[1] if in_path else str(self.body["model"])

    @property
    def streams(self) -> bool:
        return "stream" in self.path or bool(self.body.get("stream", self.path.endswith("/api/chat")))

    @property
    def prompt(self) -> str:
        return json.dumps(self.history, ensure_ascii=False)


def signature(history: list[Json]) -> str:
    """Binds a thinking block to the messages before it, whatever their cache markers, as Claude does."""
    unmarked = json.loads(json.dumps(history), object_hook=lambda block: block | {"cache_control": None})
    return hashlib.sha256(json.dumps(unmarked, sort_keys=True).encode()).hexdigest()


class Upstream(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies: deque[Reply] = deque()
        self.received: list[Received] = []

    def script(self, replies: Iterable[Reply]) -> None:
        """Sets the next replies. Once they are used up, every reply is "Noted."."""
        self.replies = deque(replies)

    def cached_tokens(self) -> int:
        """How much of the newest prompt was read from a cache. This provider has none."""
        return 0

    def answer(self, request: Received) -> tuple[Json, Iterable[Json]]:
        """The next reply, whole and as events."""
        self.received.append(request)
        reply = self.replies.popleft() if self.replies else "Noted."
        answer = Answer(
            reply, len(self.received), request.model, len(json.dumps(request.body)) // 4, self.cached_tokens()
        )
        if request.path.endswith("/chat/completions"):
            whole = answers.chat(answer)
            return whole, answers.chat_events(whole)
        if request.path.endswith("/responses"):
            whole = answers.responses(answer)
            return whole, (event | {"sequence_number": n} for n, event in enumerate(answers.responses_events(whole)))
        if request.path.endswith("enerateContent"):
            whole = answers.gemini(answer)
            return whole, answers.gemini_events(whole)
        if request.path.endswith("/api/chat"):
            whole = answers.ollama(answer)
            return whole, answers.ollama_events(whole)
        whole = answers.messages(answer, signature(request.history))
        return whole, answers.messages_events(whole)


class Handler(BaseHTTPRequestHandler):
    server: Upstream

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Received(self.path.partition("?")[0], headers, body)
        whole, events = self.server.answer(request)
        if not request.streams:
            content_type, data = "application/json", json.dumps(whole).encode()
        elif request.path.endswith("/api/chat"):
            content_type, data = framing.json_lines(events)
        elif request.path.endswith("/invoke-with-response-stream"):
            content_type, data = framing.aws_events(events)
        else:
            content_type, data = framing.server_sent(events)
            data += b"data: [DONE]\n\n" if "choices" in whole else b""
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def listening(server: Upstream) -> Iterator[Upstream]:
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
