"""Runs each Python and JavaScript block of docs/clients.md, as it is written there."""

import re

import pytest

from proxy import ROOT, Tersa, interpreter
from upstream import Upstream

PAGE = (ROOT / "docs" / "clients.md").read_text()
RECIPES = [
    pytest.param(block["language"], block["code"], id=section.partition("\n")[0])
    for section in PAGE.split("\n## ")
    for block in re.finditer(r"```(?P<language>python|js)\n(?P<code>.*?)```", section, re.DOTALL)
]
assert RECIPES


@pytest.mark.parametrize(("language", "code"), RECIPES)
def test_a_recipe_names_user_and_session_and_gets_usage(
    tersa: Tersa, upstream: Upstream, language: str, code: str
) -> None:
    command = [interpreter(".py"), "-"] if language == "python" else [interpreter(".mjs"), "--input-type=module"]

    printed = tersa.client(command, stdin=code.replace("http://127.0.0.1:8484", tersa.url), folder="examples/node")

    assert printed.strip() == "Noted."
    [request] = upstream.received
    assert request.body["stream"]
    if request.path.endswith("/chat/completions"):
        assert request.body["stream_options"]["include_usage"]
    tersa.flush()
    report = tersa.api("GET", "/v1/report")
    assert [group["name"] for group in report["by_user"] + report["by_session"]] == ["ana", "ticket-42"]
    assert report["estimated_share"] == 0
