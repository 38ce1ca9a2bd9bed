"""A chat through Tersa with the official `openai` package.

Two things differ from a direct call: the base URL, and `user`, which lets Tersa remember.

    python examples/chat.py --user ana "I prefer my reports as PDF."
    python examples/chat.py --user ana "Prepare the sales report."
"""

import argparse
import os
import sys

from openai import OpenAI, omit
from openai.types.chat import ChatCompletionMessageParam


def answer(client: OpenAI, history: list[ChatCompletionMessageParam], options: argparse.Namespace) -> str:
    """Sends the whole history, as any client does, and prints the answer as it arrives."""
    model, user, cap = options.model, options.user, options.max_tokens
    if options.no_stream:
        completion = client.chat.completions.create(model=model, messages=history, user=user, max_completion_tokens=cap)
        text = completion.choices[0].message.content or ""
        print(text)
        return text

    text = ""
    for chunk in client.chat.completions.create(
        model=model,
        messages=history,
        user=user,
        max_completion_tokens=cap,
        stream=True,
        stream_options={"include_usage": True},  # Without it, Tersa's report has to estimate.
    ):
        piece = "".join(choice.delta.content or "" for choice in chunk.choices)
        print(piece, end="", flush=True)
        text += piece
    print()
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", nargs="*", help="what the user says; by default, each line of standard input")
    parser.add_argument("--base-url", default=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8484/v1"))
    parser.add_argument("--model", default="gpt-5.4-mini")
    parser.add_argument("--user", default="ana", help="whose memories these are")
    parser.add_argument("--max-tokens", type=int, default=omit, help="the most for one answer")
    parser.add_argument("--no-stream", action="store_true")
    options = parser.parse_args()

    client = OpenAI(base_url=options.base_url)
    history: list[ChatCompletionMessageParam] = [{"role": "system", "content": "You are a helpful assistant."}]
    for turn in filter(None, map(str.strip, options.turns or sys.stdin)):
        history.append({"role": "user", "content": turn})
        history.append({"role": "assistant", "content": answer(client, history, options)})


if __name__ == "__main__":
    main()
