"""A scripted reply in each format, whole and as a stream of events."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: Json
    namespace: str | None = None


@dataclass(frozen=True)
class Script:
    """A call of a custom tool, whose input is plain text. Only Responses has it."""

    tool: str
    input: str


Reply = str | Call | Script


@dataclass(frozen=True)
class Answer:
    """`reply` as the answer to call `number`, whose prompt had `tokens`, with `cached` of them read from the cache."""

    reply: Reply
    number: int
    model: str
    tokens: int
    cached: int


def pieces(text: str) -> list[str]:
    return [text[start : start + 40] for start in range(0, len(text), 40)]


def chat(answer: Answer) -> Json:
    reply = answer.reply
    message: Json = {"role": "assistant", "content": reply}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        message |= {
            "content": None,
            "tool_calls": [{"id": f"call_{answer.number}", "type": "function", "function": function}],
        }
    ending = "tool_calls" if isinstance(reply, Call) else "stop"
    return {
        "id": f"chatcmpl-{answer.number}",
        "object": "chat.completion",
        "created": 1,
        "model": answer.model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": answer.tokens,
            "completion_tokens": 20,
            "total_tokens": answer.tokens + 20,
            "prompt_tokens_details": {"cached_tokens": answer.cached},
        },
    }


def chat_events(whole: Json) -> Iterator[Json]:
    [choice] = whole["choices"]
    chunk = whole | {"object": "chat.completion.chunk", "usage": None}
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in pieces(choice["message"]["content"] or "")]
    deltas += [{"tool_calls": [call | {"index": 0}]} for call in choice["message"].get("tool_calls", [])]
    for delta in deltas:
        yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    yield chunk | {"choices": [], "usage": whole["usage"]}


def responses(answer: Answer) -> Json:
    reply, number = answer.reply, answer.number
    reasoning = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed-{number}"}
    item: Json = {"id": f"item_{number}", "status": "completed"}
    if isinstance(reply, Call):
        arguments = json.dumps(reply.arguments)
        item |= {"type": "function_call", "call_id": f"call_{number}", "name": reply.tool, "arguments": arguments}
        item |= {"namespace": reply.namespace} if reply.namespace else {}
    elif isinstance(reply, Script):
        item |= {"type": "custom_tool_call", "call_id": f"call_{number}", "name": reply.tool, "input": reply.input}
    else:
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "status": "completed",
        "model": answer.model,
        "output": [reasoning, item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": answer.tokens,
            "input_tokens_details": {"cached_tokens": answer.cached, "cache_write_tokens": 0},
            "output_tokens": 20,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.tokens + 20,
        },
    }


def responses_events(whole: Json) -> Iterator[Json]:
    yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        place = {"item_id": item["id"], "output_index": index, "content_index": 0, "logprobs": []}
        for part in item.get("content", []):
            for piece in pieces(part["text"]):
                yield {"type": "response.output_text.delta", "delta": piece, **place}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}


def messages(answer: Answer, signature: str) -> Json:
    reply = answer.reply
    thinking = {"type": "thinking", "thinking": f"Thought {answer.number}.", "signature": signature}
    block: Json = {"type": "text", "text": reply}
    if isinstance(reply, Call):
        block = {"type": "tool_use", "id": f"toolu_{answer.number}", "name": reply.tool, "input": reply.arguments}
    return {
        "id": f"msg_{answer.number}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [thinking, block],
        "stop_reason": "tool_use" if isinstance(reply, Call) else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": answer.tokens - answer.cached,
            "cache_read_input_tokens": answer.cached,
            "output_tokens": 20,
        },
    }


def messages_events(whole: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
    for index, block in enumerate(whole["content"]):
        empty: Json
        if block["type"] == "thinking":
            empty = {"thinking": "", "signature": ""}
            deltas = [{"type": f"{field}_delta", field: block[field]} for field in empty]
        elif block["type"] == "tool_use":
            empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty, deltas = {"text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces(block["text"])]
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]}
    yield {"type": "message_stop"}


def gemini(answer: Answer) -> Json:
    reply = answer.reply
    part: Json = {"text": reply}
    if isinstance(reply, Call):
        part = {"functionCall": {"name": reply.tool, "args": reply.arguments}, "thoughtSignature": "c2lnbmVk"}
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "modelVersion": answer.model,
        "usageMetadata": {
            "promptTokenCount": answer.tokens,
            "cachedContentTokenCount": answer.cached,
            "candidatesTokenCount": 15,
            "thoughtsTokenCount": 5,
            "totalTokenCount": answer.tokens + 20,
        },
    }


def gemini_events(whole: Json) -> Iterator[Json]:
    [candidate] = whole["candidates"]
    [part] = candidate["content"]["parts"]
    *early, last = [{"text": piece} for piece in pieces(part["text"])] if "text" in part else [part]
    for piece in early:
        yield {"candidates": [{"index": 0, "content": {"role": "model", "parts": [piece]}}]}
    yield whole | {"candidates": [candidate | {"content": {"role": "model", "parts": [last]}}]}


def ollama(answer: Answer) -> Json:
    reply = answer.reply
    message: Json = {"role": "assistant", "content": reply}
    if isinstance(reply, Call):
        call = {"id": f"call_{answer.number}", "function": {"name": reply.tool, "arguments": reply.arguments}}
        message |= {"content": "", "tool_calls": [call]}
    counts = {"prompt_eval_count": answer.tokens, "prompt_eval_cached_count": answer.cached, "eval_count": 20}
    return {"model": answer.model, "message": message, "done": True, "done_reason": "stop", **counts}


def ollama_events(whole: Json) -> Iterator[Json]:
    message = whole["message"]
    for delta in [message | {"content": piece} for piece in pieces(message["content"])] or [message]:
        yield {"model": whole["model"], "message": delta, "done": False}
    yield whole | {"message": {"role": "assistant", "content": ""}}
