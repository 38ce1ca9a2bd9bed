"""A chat through Tersa with the official `anthropic` package.

Two things differ from a direct call: the base URL, and `metadata.user_id`, which lets Tersa remember.

    python examples/messages.py --user ana "I prefer my reports as PDF."
    python examples/messages.py --user ana "Prepare the sales report."
"""

import argparse
import os
import sys
from typing import Any

from anthropic import Anthropic
from anthropic.types import Message, MessageParam


def answer(client: Anthropic, history: list[MessageParam], options: argparse.Namespace) -> Message:
    """Sends the whole history, as any client does, and prints the answer as it arrives."""
    request: dict[str, Any] = {
        "model": options.model,
        "max_tokens": 4096,
        "system": "You are a helpful assistant.",
        "messages": history,
        "metadata": {"user_id": options.user},
        "cache_control": {"type": "ephemeral"},
    }
    if options.no_stream:
        message: Message = client.messages.create(**request)
        print("".join(block.text for block in message.content if block.type == "text"))
        return message

    with client.messages.stream(**request) as stream:
        for piece in stream.text_stream:
            print(piece, end="", flush=True)
        print()
        return stream.get_final_message()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", nargs="*", help="what the user says; by default, each line of standard input")
    parser.add_argument("--base-url", default=os.environ.get("ANTHROPIC_BASE_URL", "http://127.0.0.1:8484"))
    parser.add_argument("--model", default="claude-sonnet-5-5")
    parser.add_argument("--user", default="ana", help="whose memories these are")
    parser.add_argument("--no-stream", action="store_true")
    options = parser.parse_args()

    client = Anthropic(base_url=options.base_url)
    history: list[MessageParam] = []
    for turn in filter(None, map(str.strip, options.turns or sys.stdin)):
        history.append({"role": "user", "content": turn})
        # Every block goes back, thinking included. Tersa removes the thinking that a fold makes invalid.
        history.append({"role": "assistant", "content": answer(client, history, options).content})


if __name__ == "__main__":
    main()
