"""A tool loop through Tersa with the OpenAI Agents SDK: an agent checks a made-up warehouse, aisle by aisle.

The SDK names no user and, behind a base URL, asks for no usage in streams. The settings below add both.

    python examples/agent.py "Which aisles have run out of something?"
"""

import argparse
import asyncio
import os

from agents import (
    Agent,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from openai.types.responses import ResponseTextDeltaEvent

AISLES = 12
MAX_CALLS = 2 * AISLES


@function_tool
def count_stock(aisle: int) -> str:
    """List each product in one aisle with the units left."""
    if not 1 <= aisle <= AISLES:
        return f"Error: the aisles are 1 to {AISLES}."
    return "\n".join(f"SKU-{aisle:02}{bay:02} in bay {bay}: {(aisle * 7 + bay * 13) % 97} units" for bay in range(30))


async def run(options: argparse.Namespace) -> None:
    client = AsyncOpenAI(base_url=options.base_url, default_headers={"x-tersa-user": options.user})
    api = OpenAIChatCompletionsModel if options.api == "chat" else OpenAIResponsesModel
    agent = Agent(
        name="Stock checker",
        instructions=f"You answer questions about a warehouse with {AISLES} aisles. Count one aisle at a time.",
        model=api(options.model, client),
        model_settings=ModelSettings(include_usage=True),
        tools=[count_stock],
    )
    if options.no_stream:
        print((await Runner.run(agent, options.task, max_turns=MAX_CALLS)).final_output)
        return

    async for event in Runner.run_streamed(agent, options.task, max_turns=MAX_CALLS).stream_events():
        if event.type == "raw_response_event" and isinstance(event.data, ResponseTextDeltaEvent):
            print(event.data.delta, end="", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("--base-url", default=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8484/v1"))
    parser.add_argument("--model", default="gpt-5.4-mini")
    parser.add_argument("--user", default="ana", help="whose memories these are")
    parser.add_argument("--api", choices=["responses", "chat"], default="responses")
    parser.add_argument("--no-stream", action="store_true")

    set_tracing_disabled(True)  # Traces hold the transcript, and would go straight to OpenAI.
    asyncio.run(run(parser.parse_args()))


if __name__ == "__main__":
    main()
