"""The three ways in which providers put a stream of events into bytes, each with its content type."""

import base64
import json
import struct
import zlib
from collections.abc import Iterable

from answers import Json


def server_sent(events: Iterable[Json]) -> tuple[str, bytes]:
    lines = []
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        lines.append(f"{name}data: {json.dumps(event)}\n\n")
    return "text/event-stream", "".join(lines).encode()


def json_lines(events: Iterable[Json]) -> tuple[str, bytes]:
    return "application/x-ndjson", "".join(f"{json.dumps(event)}\n" for event in events).encode()


def aws_events(events: Iterable[Json]) -> tuple[str, bytes]:
    named = {b":message-type": b"event", b":event-type": b"chunk"}
    headers = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(v)) + v for name, v in named.items())

    def checked(data: bytes) -> bytes:
        return data + struct.pack(">I", zlib.crc32(data))

    frames = []
    for event in events:
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
        prelude = checked(struct.pack(">II", 16 + len(headers) + len(payload), len(headers)))
        frames.append(checked(prelude + headers + payload))
    return "application/vnd.amazon.eventstream", b"".join(frames)
