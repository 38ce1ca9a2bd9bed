"""examples/shop.py under the sales preset, with a scripted model that reads the order as a good one would."""

import json
from pathlib import Path

from proxy import KEY, ROOT, serving
from upstream import Upstream

EPISODE = {"quote": "quiero 2 de la classic", "text": "Pidió 4 Moka Grande para Cusco; falta pagar.", "cues": "pedido"}


def notes(*values: tuple[str, str, str], **more: object) -> str:
    listed = [{"name": name, "value": value, "quote": quote} for name, value, quote in values]
    return json.dumps({"summary": "La clienta está pidiendo cafeteras.", "values": listed, **more})


def test_the_quote_follows_each_change_and_the_order_is_remembered(upstream: Upstream, tmp_path: Path) -> None:
    upstream.script(
        [
            "Anotado.",
            notes(
                ("product", "Moka Classic", "la classic"),
                ("quantity", "2", "quiero 2"),
                ("destination", "Lima", "para lima"),
            ),
            "Hecho, la cambio.",
            notes(("product", "Moka Grande", "mejor la otra")),
            "Claro.",
            notes(("quantity", "4", "ponme el doble")),
            "Van para allá.",
            notes(("destination", "Cusco", "mándalas a Cusco"), user_episode=EPISODE),
        ]
    )
    preset = (ROOT / "config" / "sales-chat.toml").read_text()
    policy = f"{preset}\n[tenants.shop]\nkeys = ['{KEY}']\ndistill.model = 'same'"
    with serving(tmp_path, upstream.url, policy) as tersa:
        printed = tersa.example("shop.py")
        assert all("Moka Grande" in json.dumps(reading.body) for reading in upstream.received[1::2])
        tersa.example("chat.py", "--user", "ana", "hola, lo mismo de la otra vez")

        assert [line.removeprefix("quote:").strip() for line in printed.splitlines()[2::3]] == [
            "2 x Moka Classic to Lima: 53 USD",
            "2 x Moka Grande to Lima: 83 USD",
            "4 x Moka Grande to Lima: 161 USD",
            "4 x Moka Grande to Cusco: 168 USD",
        ]
        assert EPISODE["text"] in upstream.received[-1].prompt
