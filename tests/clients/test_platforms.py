"""Google's and Ollama's packages, and Anthropic's clients for Vertex and Bedrock, each in a tool loop over a fold."""

import os
from collections.abc import Callable
from typing import Any

import anthropic
import ollama
import pytest
from google import genai
from google.genai import types
from google.oauth2.credentials import Credentials

from answers import Call
from proxy import KEY, Tersa
from upstream import Upstream, signature

ROUNDS = 14
REQUEST = "Survey the depots, and never open the one in Bergen."
CONCLUSION = "Every depot but the one in Bergen has been surveyed, and all is well."
PARAMETERS: dict[str, Any] = {"type": "object", "properties": {"depot": {"type": "integer"}}}


@pytest.fixture(autouse=True)
def no_settings_of_the_users(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "GOOGLE_", "GEMINI_", "ANTHROPIC_", "OLLAMA_")) or "PROXY" in name.upper():
            monkeypatch.delenv(name)


def survey(depot: int) -> str:
    """Lists what a depot holds."""
    return "".join(f"depot {depot}, shelf {shelf}: {depot + shelf} crates\n" for shelf in range(30))


def gemini_job(client: genai.Client, stream: bool) -> str:
    declared = types.FunctionDeclaration(name="survey", parameters_json_schema=PARAMETERS)
    config = types.GenerateContentConfig(tools=[types.Tool(function_declarations=[declared])])
    chat = client.chats.create(model="gemini-3.8-flash", config=config)
    message: Any = REQUEST
    while True:
        chunks = list(chat.send_message_stream(message)) if stream else [chat.send_message(message)]
        calls = [call for chunk in chunks for call in chunk.function_calls or []]
        if not calls:
            return "".join(chunk.text or "" for chunk in chunks)
        outputs = [{"output": survey(**call.args or {})} for call in calls]
        message = [types.Part.from_function_response(name="survey", response=output) for output in outputs]


def gemini(url: str, stream: bool) -> str:
    return gemini_job(genai.Client(api_key=KEY, http_options={"base_url": url}), stream)


def gemini_on_vertex(url: str, stream: bool) -> str:
    login = Credentials(KEY)  # type: ignore[no-untyped-call]
    client = genai.Client(
        vertexai=True, project="shop", location="global", credentials=login, http_options={"base_url": url}
    )
    return gemini_job(client, stream)


def local_model(url: str, stream: bool) -> str:
    client = ollama.Client(host=url)
    messages = [ollama.Message(role="user", content=REQUEST)]
    while True:
        if stream:
            chunks = list(client.chat("qwen3", messages, tools=[survey], stream=True))
        else:
            chunks = [client.chat("qwen3", messages, tools=[survey])]
        calls = [call for chunk in chunks for call in chunk.message.tool_calls or []]
        if not calls:
            return "".join(chunk.message.content or "" for chunk in chunks)
        messages.append(ollama.Message(role="assistant", tool_calls=calls))
        for call in calls:
            messages.append(ollama.Message(role="tool", tool_name="survey", content=survey(**call.function.arguments)))


def claude_job(client: anthropic.AnthropicVertex | anthropic.AnthropicBedrock, model: str, stream: bool) -> str:
    messages: list[Any] = [{"role": "user", "content": REQUEST}]
    tools = [{"name": "survey", "input_schema": PARAMETERS}]
    request: dict[str, Any] = {"model": model, "max_tokens": 256, "messages": messages, "tools": tools}
    while True:
        reply: Any
        if stream:
            with client.messages.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**request)
        last = reply.content[-1]
        if last.type == "text":
            return str(last.text)
        result = {"type": "tool_result", "tool_use_id": last.id, "content": survey(**last.input)}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


def claude_on_vertex(url: str, stream: bool) -> str:
    client = anthropic.AnthropicVertex(project_id="shop", region="us-east5", access_token=KEY, base_url=f"{url}/v1")
    return claude_job(client, "claude-sonnet-5-5", stream)


def claude_on_bedrock(url: str, stream: bool) -> str:
    client = anthropic.AnthropicBedrock(api_key=KEY, aws_region="us-east-1", base_url=url)
    return claude_job(client, "global.anthropic.claude-sonnet-5-5", stream)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("job", [gemini, gemini_on_vertex, local_model, claude_on_vertex, claude_on_bedrock])
def test_a_tool_loop_folds_and_is_billed(
    tersa: Tersa, upstream: Upstream, job: Callable[[str, bool], str], stream: bool
) -> None:
    upstream.script([*(Call("survey", {"depot": depot}) for depot in range(ROUNDS)), CONCLUSION])

    assert job(tersa.url, stream) == CONCLUSION

    assert [request.streams for request in upstream.received] == [stream] * (ROUNDS + 1)
    last = upstream.received[-1]
    assert "<tersa-brief>" in last.prompt and REQUEST in last.prompt and len(last.history) < ROUNDS
    assert f"depot {ROUNDS - 1}, shelf 29" in last.prompt
    for request in upstream.received:
        assert request.prompt.count("thoughtSignature") == request.prompt.count('"functionCall"')
        for at, entry in enumerate(request.history):
            for block in entry["content"] if isinstance(entry.get("content"), list) else []:
                assert block["type"] != "thinking" or block["signature"] == signature(request.history[:at])
    tersa.flush()
    report = tersa.api("GET", "/v1/report")
    assert (report["calls"], report["estimated_share"]) == (ROUNDS + 1, 0)
    assert [model["name"] for model in report["by_model"]] == [last.model]
    assert len(report["by_session"]) == 1


def test_a_client_that_signs_is_told_what_to_do(tersa: Tersa, upstream: Upstream) -> None:
    client = anthropic.AnthropicBedrock(
        aws_access_key="MADEUP", aws_secret_key="made-up", aws_region="us-east-1", base_url=tersa.url
    )

    with pytest.raises(anthropic.BadRequestError, match=r"SigV4.*API key"):
        claude_job(client, "anthropic.claude-sonnet-5-5", stream=False)

    assert upstream.received == []
