"""A table booking that waits for approval, can be killed at any point, and books exactly once.

The script keeps nothing itself. Where the task stands is in Tersa's session, so a new run goes on where the last
one stopped. The restaurant is a file with one line for each booking.

    python examples/reservation.py book dinner-1      # waits; kill it and start it again at will
    python examples/reservation.py approve dinner-1   # in another terminal
"""

import argparse
import json
import os
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from openai import OpenAI
from openai.types.chat import ChatCompletionFunctionToolParam

Json = dict[str, Any]

POLL_SECONDS = 0.2
APPROVAL_SECONDS = 3600
PROPOSE: ChatCompletionFunctionToolParam = {
    "type": "function",
    "function": {
        "name": "propose_booking",
        "description": "Put a table booking before the manager.",
        "parameters": {
            "type": "object",
            "properties": {"guests": {"type": "integer"}, "when": {"type": "string"}},
            "required": ["guests", "when"],
        },
    },
}


class Session:
    """One session in Tersa's API, which the provider's key opens."""

    def __init__(self, client: OpenAI, name: str) -> None:
        self.url = urllib.parse.urljoin(str(client.base_url), f"/_tersa/v1/sessions/{urllib.parse.quote(name, '')}")
        self.key = client.api_key

    def send(self, method: str, path: str, body: Json, headers: dict[str, str] | None = None) -> Json:
        """Returns the answer. A claim that was lost is an answer too, with `action` saying why."""
        headers = {"authorization": f"Bearer {self.key}", "content-type": "application/json", **(headers or {})}
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), headers, method=method)
        try:
            with urllib.request.urlopen(request) as response:
                answer: Json = json.load(response)
        except urllib.error.HTTPError as refusal:
            answer = json.load(refusal)
            if "action" not in answer:
                sys.exit(f"Tersa answered {refusal.code}: {answer['error']['message']}")
        return answer


def propose(client: OpenAI, options: argparse.Namespace) -> Json:
    reply = client.chat.completions.create(
        model=options.model, messages=[{"role": "user", "content": options.wish}], tools=[PROPOSE]
    )
    for call in reply.choices[0].message.tool_calls or []:
        if call.type == "function":
            return dict(json.loads(call.function.arguments))
    sys.exit(f"The model proposed no booking: {reply.choices[0].message.content}")


def wait_for_approval(session: Session) -> str:
    """Declaring an event that exists only returns it, so the same request starts the wait and resumes it."""
    approval = {"kind": "approval", "timeout_seconds": APPROVAL_SECONDS}
    state: str = session.send("PUT", "/events/manager", approval)["state"]
    if state == "waiting":
        print("Waiting for approval.", flush=True)
    while state == "waiting":
        time.sleep(POLL_SECONDS)
        state = session.send("PUT", "/events/manager", approval)["state"]
    return state


def restaurant_has(options: argparse.Namespace) -> bool:
    lines = options.restaurant.read_text().splitlines() if options.restaurant.exists() else []
    return any(json.loads(line)["reference"] == options.session for line in lines)


def book_once(session: Session, booking: Json, options: argparse.Namespace) -> None:
    while True:
        claim = {"requires": "manager", "timeout_seconds": options.patience}
        answer = session.send("POST", "/actions", claim, {"idempotency-key": "table"})
        held = answer.get("action")
        if held is None:
            with options.restaurant.open("a") as restaurant:
                print(json.dumps({**booking, "reference": options.session}), file=restaurant)
            if options.die_after_booking:
                os._exit(1)
            session.send("PUT", "/actions/table", {"state": "done"})
            return
        if held["state"] == "done":
            return
        if held["state"] == "unconfirmed":
            # An earlier run died in the middle, and only the restaurant knows how far it got.
            state = "done" if restaurant_has(options) else "failed"
            session.send("PUT", "/actions/table", {"state": state, "tries": held["tries"]})
        time.sleep(POLL_SECONDS)


def book(client: OpenAI, session: Session, options: argparse.Namespace) -> None:
    state = session.send("PATCH", "", {})  # Makes the session if there is none.
    if state["status"] in ("completed", "cancelled"):
        print(f"Already {state['status']}.")
        return
    booking = state["private"].get("booking")
    if booking is None:
        booking = propose(client, options)
        plan = {"task": options.wish, "step": "approval", "private": {"booking": booking}}
        session.send("PATCH", "", plan, {"if-match": f'"{state["version"]}"'})

    decision = wait_for_approval(session)
    if decision != "approved":
        session.send("PATCH", "", {"status": "cancelled"})
        print(f"Not booked: the request was {decision}.")
        return
    book_once(session, booking, options)

    # The model learns of the booking from the session's facts; the message does not mention it.
    session.send("PATCH", "", {"step": "confirmation", "facts": {"table_booked": booking}})
    reply = client.chat.completions.create(
        model=options.model, messages=[{"role": "user", "content": "Do I have a table? Answer in one line."}]
    )
    session.send("PATCH", "", {"status": "completed"})
    print(reply.choices[0].message.content)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["book", "approve", "reject"])
    parser.add_argument("session", help="the name of this booking")
    parser.add_argument("--wish", default="Book a table for four on Friday at 21:00.")
    parser.add_argument("--restaurant", type=Path, default=Path("bookings.jsonl"), help="the file of bookings")
    parser.add_argument("--patience", type=int, default=10, help="the most seconds that booking can take")
    parser.add_argument("--die-after-booking", action="store_true", help="stop dead before telling Tersa")
    parser.add_argument("--base-url", default=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8484/v1"))
    parser.add_argument("--model", default="gpt-5.4-mini")
    options = parser.parse_args()

    client = OpenAI(base_url=options.base_url, default_headers={"x-tersa-session": options.session})
    session = Session(client, options.session)
    if options.command == "book":
        book(client, session, options)
    else:
        decision = {"approved": options.command == "approve"}
        print(session.send("POST", "/events/manager", decision, {"idempotency-key": options.command})["state"])


if __name__ == "__main__":
    main()
