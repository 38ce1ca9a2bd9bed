"""A tool loop through Tersa with LangChain: an agent follows a made-up parcel from depot to depot.

LangChain names no user and, behind a base URL, asks for no usage in streams. The settings below add both.

    python examples/langchain_agent.py "Where was parcel ZX-48213 held up?"
"""

import argparse
import os

from langchain.agents import create_agent
from langchain.messages import AIMessageChunk, HumanMessage
from langchain.tools import tool
from langchain_openai import ChatOpenAI

DEPOTS = 12


@tool
def read_scans(depot: int) -> str:
    """List the parcel's scans at one depot, with the minutes that it waited before each."""
    if not 1 <= depot <= DEPOTS:
        return f"Error: the depots are 1 to {DEPOTS}."
    return "\n".join(f"SCAN-{depot:02}{belt:02} on belt {belt}: {depot * belt % 53} minutes" for belt in range(30))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("--base-url", default=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8484/v1"))
    parser.add_argument("--model", default="gpt-5.4-mini")
    parser.add_argument("--user", default="ana", help="whose memories these are")
    parser.add_argument("--no-stream", action="store_true")
    options = parser.parse_args()

    model = ChatOpenAI(
        model=options.model,
        base_url=options.base_url,
        default_headers={"x-tersa-user": options.user},
        stream_usage=True,
    )
    instructions = f"You trace a parcel through {DEPOTS} depots. Read one depot at a time."
    agent = create_agent(model, tools=[read_scans], system_prompt=instructions)
    task = HumanMessage(options.task)
    if options.no_stream:
        print(agent.invoke({"messages": [task]})["messages"][-1].text)
        return

    for message, _ in agent.stream({"messages": [task]}, stream_mode="messages"):
        if isinstance(message, AIMessageChunk):
            print(message.text, end="", flush=True)
    print()


if __name__ == "__main__":
    main()
