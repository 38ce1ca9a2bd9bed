"""A shop's chat that redoes its quote from Tersa's operational facts, and never from the transcript.

The customer changes the order three times. The application reads `derived` and does its own arithmetic.

    tersa serve --config config/sales-chat.toml
    python examples/shop.py
"""

import argparse
import json
import os
import sys
import urllib.parse
import urllib.request
import uuid
from typing import Any

from openai import OpenAI
from openai.types.chat import ChatCompletionMessageParam

PRICES = {"Moka Classic": 24, "Moka Grande": 39}
SHIPPING = {"Lima": 5, "Cusco": 12}
CUSTOMER = [
    "hola! quiero 2 de la classic, para lima",
    "uf pues mejor la otra",
    "sabes que, ponme el doble",
    "ah no, mandalas a cusco que estare ahi",
]


def read_order(client: OpenAI, session: str) -> dict[str, Any]:
    """The order as it stands, by field."""

    def send(method: str, path: str) -> bytes:
        url = urllib.parse.urljoin(str(client.base_url), f"/_tersa/v1/{path}")
        request = urllib.request.Request(url, headers={"authorization": f"Bearer {client.api_key}"}, method=method)
        with urllib.request.urlopen(request) as response:
            body: bytes = response.read()
        return body

    # Facts refresh by themselves every few turns. A flush reads the latest turn now, at the price of a model call.
    name = urllib.parse.quote(session, "")
    send("POST", f"flush?session={name}")
    derived = json.loads(send("GET", f"sessions/{name}"))["derived"]
    return {name: fact["value"] for name, fact in derived.items()}


def listed(names: dict[str, int], said: str) -> str | None:
    return next((name for name in names if name.lower() in said.lower()), None)


def quote(order: dict[str, Any]) -> str:
    product, town = listed(PRICES, order.get("product", "")), listed(SHIPPING, order.get("destination", ""))
    if product is None or town is None or "quantity" not in order:
        return f"no quote yet for {order}"
    return f"{order['quantity']} x {product} to {town}: {order['quantity'] * PRICES[product] + SHIPPING[town]} USD"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("turns", nargs="*", default=CUSTOMER, help="what the customer says")
    parser.add_argument("--base-url", default=os.environ.get("OPENAI_BASE_URL", "http://127.0.0.1:8484/v1"))
    parser.add_argument("--model", default="gpt-5.4-mini")
    parser.add_argument("--user", default="ana", help="whose memories these are")
    options = parser.parse_args()

    session = f"shop-{uuid.uuid4().hex[:8]}"
    client = OpenAI(base_url=options.base_url, default_headers={"x-tersa-session": session})
    instructions = f"You sell coffee makers: {', '.join(PRICES)}. Confirm each change briefly. Give no prices."
    history: list[ChatCompletionMessageParam] = [{"role": "system", "content": instructions}]
    for turn in options.turns:
        history.append({"role": "user", "content": turn})
        completion = client.chat.completions.create(model=options.model, messages=history, user=options.user)
        reply = completion.choices[0].message.content or ""
        history.append({"role": "assistant", "content": reply})
        sys.stdout.write(f"customer: {turn}\nshop:     {reply}\nquote:    {quote(read_order(client, session))}\n")


if __name__ == "__main__":
    main()
