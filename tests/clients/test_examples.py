"""The official SDKs, through the files in examples/, against a real proxy."""

import pytest

from answers import Call
from proxy import KEY, Tersa
from upstream import Upstream, signature

streamed_and_not = pytest.mark.parametrize("flags", [[], ["--no-stream"]], ids=["streamed", "whole"])

TURNS = ["My order number is ZX-48213.", *(f"Tell me about step {step} of the delivery." for step in range(1, 12))]
REPLIES = [
    f"Reply {n}. " + "The parcel is sorted, weighed and moved to the next dépôt. " * 16 + "Done." for n in range(12)
]


def chat_at_length(tersa: Tersa, upstream: Upstream, example: str, flags: list[str]) -> None:
    """What every long chat must show, whatever the SDK."""
    upstream.script(REPLIES)

    printed = tersa.example(example, *flags, stdin="\n".join(TURNS))

    assert printed.splitlines() == REPLIES
    assert len(upstream.received) == len(TURNS)
    for turn, request in zip(TURNS, upstream.received, strict=True):
        assert turn in str(request.history[-1])
        assert bool(request.body.get("stream")) == (not flags)
        assert KEY in request.headers.get("x-api-key", request.headers.get("authorization", ""))
    last = upstream.received[-1]
    assert REPLIES[1] not in last.prompt
    assert "ZX-48213" in last.prompt
    assert_saved(tersa)


def assert_saved(tersa: Tersa) -> None:
    tersa.flush()
    report = tersa.api("GET", "/v1/report")
    assert 0 < report["forwarded_input_tokens"] < 0.8 * report["original_input_tokens"]


@streamed_and_not
@pytest.mark.parametrize("example", ["chat.py", "node/chat.mjs"])
def test_a_long_openai_chat_is_folded(tersa: Tersa, upstream: Upstream, example: str, flags: list[str]) -> None:
    chat_at_length(tersa, upstream, example, flags)

    last = upstream.received[-1]
    assert (last.path, last.body["user"]) == ("/v1/chat/completions", "ana")
    assert last.history[0] == {"role": "system", "content": "You are a helpful assistant."}


@streamed_and_not
def test_a_long_anthropic_chat_is_folded_and_its_thinking_stays_valid(
    tersa: Tersa, upstream: Upstream, flags: list[str]
) -> None:
    chat_at_length(tersa, upstream, "messages.py", flags)

    signatures = [
        (block["signature"], signature(request.history[:at]))
        for request in upstream.received
        for at, message in enumerate(request.history)
        if message["role"] == "assistant"
        for block in message["content"]
        if block["type"] == "thinking"
    ]
    assert signatures
    assert all(sent == expected for sent, expected in signatures)
    assert upstream.received[-1].path == "/v1/messages"


@streamed_and_not
@pytest.mark.parametrize("api", ["responses", "chat"])
def test_an_agents_tool_loop_is_folded(tersa: Tersa, upstream: Upstream, api: str, flags: list[str]) -> None:
    task, conclusion = "Which aisles have run out of something?", "Three aisles have an empty bay."
    upstream.script([*(Call("count_stock", {"aisle": aisle}) for aisle in range(1, 13)), conclusion])

    printed = tersa.example("agent.py", "--api", api, *flags, task)

    assert printed.strip() == conclusion
    assert len(upstream.received) == 13
    for aisle, request in enumerate(upstream.received[1:], start=1):
        assert task in request.prompt
        assert f"SKU-{aisle:02}29" in str(request.history[-1])
        assert "x-tersa-user" not in request.headers
        if api == "chat":
            calls = [call["id"] for message in request.history for call in message.get("tool_calls", [])]
            assert calls == [message["tool_call_id"] for message in request.history if message["role"] == "tool"]
        else:
            kinds = [item["type"] for item in request.history if item.get("role") != "user"]
            assert kinds == ["reasoning", "function_call", "function_call_output"] * (len(kinds) // 3)
    assert "call_2" not in upstream.received[-1].prompt
    assert_saved(tersa)


@streamed_and_not
def test_a_langchain_agents_tool_loop_is_folded(tersa: Tersa, upstream: Upstream, flags: list[str]) -> None:
    task, conclusion = "Where was parcel ZX-48213 held up?", "It waited longest at the last depot."
    upstream.script([*(Call("read_scans", {"depot": depot}) for depot in range(1, 13)), conclusion])

    printed = tersa.example("langchain_agent.py", *flags, task)

    assert printed.strip() == conclusion
    assert len(upstream.received) == 13
    for depot, request in enumerate(upstream.received[1:], start=1):
        assert task in request.prompt
        assert f"SCAN-{depot:02}29" in str(request.history[-1])
        assert bool(request.body.get("stream")) == (not flags)
    assert "call_2" not in upstream.received[-1].prompt
    assert_saved(tersa)


@pytest.mark.parametrize("example", ["chat.py", "messages.py", "node/chat.mjs"])
def test_a_preference_reaches_the_next_conversation(tersa: Tersa, upstream: Upstream, example: str) -> None:
    tersa.example(example, "--user", "ana", "I prefer my reports as PDF. My e-mail is ana.ruiz@example.com.")
    tersa.flush()

    tersa.example(example, "--user", "ana", "Prepare the sales report.")

    assert "PDF" in upstream.received[-1].prompt
    assert not tersa.has_on_disk("ana.ruiz@example.com")
